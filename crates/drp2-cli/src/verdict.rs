//! A verdict on an input, as a diagnostic for people and as JSON for programs.

use std::fmt;

use drp2::{Error, ErrorDetails, Profile, ShaderLocation, session::NO_TARGET};
use drp2_wire::{Place, Position, error::CANVAS_SIZE};
use serde::Serialize;

use crate::{
    limits::option_for,
    outcome::{Result, Stop},
    terminal::printable,
};

/// How many characters of a shader's line are shown on each side of the fault.
const EXCERPT_CHARACTERS: usize = 60;

/// How much of each text that an error quotes from the input is shown.
const QUOTE_CHARACTERS: usize = 1000;

fn abridge(text: &mut String) {
    if let Some((end, _)) = text.char_indices().nth(QUOTE_CHARACTERS) {
        text.replace_range(end.., "...");
    }
}

/// A broken rule, and where it was broken.
pub(crate) struct Refusal {
    pub(crate) error: Error,
    pub(crate) place: Option<Place>,
    /// The option that would cure it.
    pub(crate) cure: Option<String>,
}

impl Refusal {
    pub(crate) fn new(mut error: Error, place: Option<Place>) -> Self {
        let ErrorDetails { object, related, detail, expected, actual, .. } = &mut *error;
        let subjects = object.iter_mut().chain(related.iter_mut().map(|(_, subject)| subject));
        let quotes = [detail, expected, actual].into_iter().flatten();
        subjects.map(|subject| &mut subject.label).chain(quotes).for_each(abridge);
        let advice = format!("{} {}", error.rule.fix, error.hint.as_deref().unwrap_or_default());
        let profile = Profile::ALL.iter().find(|name| advice.contains(&format!("{name} profile")));
        let cure = match profile {
            Some(profile) => Some(format!("choose that profile with `--profile {profile}`")),
            None if [CANVAS_SIZE, NO_TARGET].contains(&error.rule) => {
                Some("give the target a size with `--size WxH`".to_owned())
            }
            None => option_for(&error).map(|option| format!("raise the limit with `{option}`")),
        };
        Self { error, place, cure }
    }

    /// The problem and every way out, on one line.
    pub(crate) fn message(&self) -> String {
        let cure = self.cure.iter().map(|cure| format!("; {cure}"));
        cure.fold(self.error.message(), |message, cure| message + &cure)
    }
}

/// One line of text with carets under a part of it.
fn excerpt(f: &mut fmt::Formatter<'_>, line: usize, parts: [&str; 3]) -> fmt::Result {
    let [before, marked, after] = parts.map(|part| printable(part.replace('\t', " ")));
    let before = before.trim_start();
    let indent = " ".repeat(before.chars().count());
    let carets = "^".repeat(marked.chars().count().max(1));
    write!(f, "\n{line:>6} | {before}{marked}{after}\n{:>6} | {indent}{carets}", "")
}

fn shader_excerpt(f: &mut fmt::Formatter<'_>, location: &ShaderLocation) -> fmt::Result {
    let start = (location.column as usize).saturating_sub(1);
    let mut characters = location.text.chars().skip(start.saturating_sub(EXCERPT_CHARACTERS));
    let [before, marked, after] = [start, location.length as usize, EXCERPT_CHARACTERS]
        .map(|count| characters.by_ref().take(count.min(EXCERPT_CHARACTERS)).collect::<String>());
    write!(f, "\n     --> the shader, line {}, column {}", location.line, location.column)?;
    excerpt(f, location.line as usize, [&before, &marked, &after])
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { error, place, cure } = self;
        write!(f, "error[{}]: {}", error.rule.id, error.problem())?;
        if let Some(place) = place {
            write!(f, "\n     --> {place}")?;
            if let Position::Text { line, before, after, .. } = &place.position {
                let first = after.chars().next().map_or(0, char::len_utf8);
                excerpt(f, *line, [before, &after[..first], &after[first..]])?;
            }
        }
        if let Some(location) = &error.shader_location {
            shader_excerpt(f, location)?;
        }
        write!(f, "\n       = {} in {}", error.code(), error.phase())?;
        if let Some(index) = error.command_index {
            write!(f, " at command {index}")?;
        }
        if let Some(name) = error.command {
            write!(f, " ({name})")?;
        }
        write!(f, "\n       = fix: {}", error.rule.fix)?;
        if let Some(hint) = &error.hint {
            write!(f, "\n       = or: {}", printable(hint))?;
        }
        cure.iter().try_for_each(|cure| write!(f, "\n       = help: {cure}"))
    }
}

/// Shaped like a fixture's `expected`.
#[derive(Serialize)]
pub(crate) struct Verdict {
    pub(crate) outcome: &'static str,
    #[serde(flatten)]
    pub(crate) class: Option<ErrorClass>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

/// What every backend must agree on about an error.
#[derive(PartialEq, Eq, Serialize)]
pub(crate) struct ErrorClass {
    pub(crate) phase: &'static str,
    pub(crate) code: &'static str,
    pub(crate) command_index: Option<usize>,
    pub(crate) rule: &'static str,
}

impl Verdict {
    pub(crate) fn of<T>(result: &Result<T>) -> Self {
        let none = Self { outcome: "error", class: None, message: None, place: None };
        match result {
            Ok(_) => Self { outcome: "success", ..none },
            Err(Stop::CouldNotTry(reason)) => Self { message: Some(reason.clone()), ..none },
            Err(Stop::Refused(refusal)) => Self {
                class: Some(ErrorClass {
                    phase: refusal.error.phase().token(),
                    code: refusal.error.code().token(),
                    command_index: refusal.error.command_index,
                    rule: refusal.error.rule.id,
                }),
                message: Some(refusal.message()),
                place: refusal.place.as_ref().map(Place::to_string),
                ..none
            },
        }
    }
}

/// A few words, such as `BUFFER_RANGE at command 4`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class {
            Some(ErrorClass { rule, command_index: Some(index), .. }) => {
                write!(f, "{rule} at command {index}")
            }
            Some(ErrorClass { rule, .. }) => f.write_str(rule),
            None => f.write_str(self.outcome),
        }
    }
}

/// One line of `--json`.
#[derive(Serialize)]
pub(crate) struct Line<'a, T> {
    #[serde(flatten)]
    pub(crate) verdict: &'a Verdict,
    pub(crate) input: &'a str,
    #[serde(flatten)]
    pub(crate) more: T,
}
