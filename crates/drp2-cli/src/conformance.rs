//! `drp2 conformance`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Instant,
};

use drp2_wire::{Input, json::Document};
use serde_json::json;

use crate::{
    args::{Conformance, Playback},
    connect::Source,
    expected::Expected,
    junit::{self, Case},
    outcome::{Result, Status, Stop},
    output::Output,
    play::Player,
    terminal::{self, Progress, shown},
    verdict::{Line, Verdict},
};

pub(crate) fn conformance(arguments: &Conformance) -> Result<Status> {
    let Conformance { paths, junit, device, playback, json } = arguments;
    let fixtures = find_fixtures(paths)?;
    let junit = Output::optional(junit.as_deref(), junit::XML)?;
    let (source, whole) = (Source::for_running(device), Progress::new());
    let _driver = source.keep_loaded()?;
    let mut cases = Vec::new();
    for (index, path) in fixtures.iter().enumerate() {
        let (progress, start) = (whole.part(index, fixtures.len()), Instant::now());
        progress.name(path);
        let Checked { verdict, failure, lacks } = check(path, source, playback, &progress)?;
        let name = match &lacks {
            Some(lacks) => format!("{} (the adapter lacks {lacks})", shown(path)),
            None => shown(path),
        };
        let case = Case { name, duration: start.elapsed(), failure };
        progress.aside(|| match &case.failure {
            failure if *json => {
                let more = json!({"passed": failure.is_none(), "failure": failure, "lacks": lacks});
                terminal::say_json(&Line {
                    verdict: &verdict,
                    input: &path.to_string_lossy(),
                    more,
                })
            }
            Some(failure) => terminal::say(format_args!("FAIL {}: {failure}\n", case.name)),
            None if lacks.is_some() => {
                terminal::say(format_args!("NOT RUN {}: rightly refused with {verdict}", case.name))
            }
            None => Ok(()),
        })?;
        cases.push(case);
    }
    drop(whole);
    junit::conclude("drp2 conformance", &cases, junit, *json)
}

fn find_fixtures(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut fixtures = Vec::new();
    for path in paths {
        let count = fixtures.len();
        if path.is_file() {
            fixtures.push(path.clone());
        } else {
            search(path, &mut fixtures).map_err(drp2_wire::Error::io(path))?;
        }
        if fixtures.len() == count {
            return Err(Stop::because(format_args!("{} holds no .json fixture", shown(path))));
        }
    }
    Ok(fixtures)
}

fn search(folder: &Path, fixtures: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        if entry.file_type()?.is_dir() {
            search(&entry.path(), fixtures)?;
        } else if name.ends_with(".json") && !name.ends_with(".schema.json") {
            fixtures.push(entry.path());
        }
    }
    Ok(())
}

fn open(path: &Path, playback: &Playback) -> Result<(Option<Expected>, Document)> {
    let document = Document::open_within(path, playback.session.overrides().limit_bytes())?;
    Ok((document.expected()?, document))
}

struct Checked {
    verdict: Verdict,
    /// Why the fixture fails, if it does.
    failure: Option<String>,
    /// What it needs and the adapter lacks, so that only its refusal was checked.
    lacks: Option<String>,
}

fn check(path: &Path, source: Source, playback: &Playback, progress: &Progress) -> Result<Checked> {
    let (mut replies, mut lacks) = (Vec::new(), Ok(None));
    let (expected, result) = match open(path, playback) {
        Ok((mut expected, document)) => {
            let input = Input::from_document(document, &playback.session.overrides());
            let player = Player::new(input, source, playback);
            let result = player.and_then(|mut player| {
                if let Some(expected) = &mut expected {
                    lacks = expected.adapt_to(player.session.device().capabilities());
                }
                player.play_into(progress, &mut replies)
            });
            (expected.ok_or("it has no `expected`"), result)
        }
        Err(stop) => (Err("it is not a fixture"), Err(stop)),
    };
    if let Err(stop @ Stop::CouldNotTry(_)) = result {
        return Err(stop);
    }
    let verdict = Verdict::of(&result);
    let mismatch =
        expected.map_or_else(|why| Some(why.to_owned()), |e| e.mismatch(&verdict, &replies));
    let diagnostic =
        result.err().map_or_else(String::new, |stop| format!("\n{}", stop.diagnostic()));
    let failure = lacks.clone().err().or(mismatch).map(|mismatch| mismatch + &diagnostic);
    Ok(Checked { verdict, failure, lacks: lacks.unwrap_or_default() })
}
