//! A rough reading of shader text: enough to bound what parsing it will cost.

use std::iter;

use drp2_core::Result;

use super::expansion;
use crate::limits::{DECLARATIONS, OPEN_TOKENS, TOKENS};

/// The token that ends a line of GLSL, and so a directive.
pub(super) const NEWLINE: &str = "\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Wgsl,
    Glsl,
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Language {
    fn ends_line(self, character: char) -> bool {
        matches!(character, '\n' | '\r')
            || self == Self::Wgsl
                && matches!(character, '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
    }

    /// What follows the block comment that `text` starts inside. Only WGSL's comments nest.
    fn after_comment(self, text: &str) -> &str {
        let (mut depth, mut at) = (1, 0);
        while depth > 0 {
            (depth, at) = match text.as_bytes().get(at..at + 2) {
                Some(b"*/") => (depth - 1, at + 2),
                Some(b"/*") if self == Self::Wgsl => (depth + 1, at + 2),
                Some(_) => (depth, at + 1),
                None => return "",
            };
        }
        &text[at..]
    }
}

/// Words, numbers and single characters of punctuation, without comments.
pub(super) fn split(mut text: &str, language: Language) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        loop {
            let first = text.chars().next()?;
            if let Some(comment) = text.strip_prefix("//") {
                text = comment.trim_start_matches(|character| !language.ends_line(character));
            } else if let Some(comment) = text.strip_prefix("/*") {
                text = language.after_comment(comment);
            } else {
                let word = text.find(|next| !is_word_character(next)).unwrap_or(text.len());
                let token;
                (token, text) = text.split_at(word.max(first.len_utf8()));
                if language == Language::Glsl && language.ends_line(first) {
                    return Some(NEWLINE);
                } else if !first.is_whitespace() {
                    return Some(token);
                }
            }
        }
    })
}

/// Bounds how deep a parser recurses and how much it builds, for tokens that have no macros left.
pub(super) fn check_shape(tokens: &[&str]) -> Result {
    TOKENS.check(tokens.len() as u64)?;
    check_open_tokens(tokens)?;
    expansion::check_declarations(tokens)
}

/// naga copies every global name of GLSL into every function, and one declaration can hold many: a
/// list of variables, or the members of a block.
#[cfg(feature = "glsl-in")]
pub(super) fn check_glsl_names(tokens: &[&str]) -> Result {
    let (mut names, mut depth, mut listing_depth) = (0, 0_u32, 0);
    for &[before, token] in tokens.array_windows() {
        match token {
            "{" if depth == 0 && is_word(before) => (depth, listing_depth) = (1, 1),
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => {
                depth = depth.saturating_sub(1);
                listing_depth = listing_depth.min(depth);
                names += u64::from(token == "}" && depth == 0);
            }
            "," | ";" => names += u64::from(depth == listing_depth),
            _ => {}
        }
    }
    DECLARATIONS.check(names)
}

/// The tokens since a statement began, inside one pair of brackets.
#[derive(Default)]
struct Open {
    /// Those since the last comma.
    operands: u64,
    /// Those that govern all that follows, commas or not.
    controls: u64,
}

/// A parser goes at most one level deeper for each token of a construct that has not yet ended.
fn check_open_tokens(tokens: &[&str]) -> Result {
    let (mut open, mut enclosing) = (Open::default(), Vec::new());
    let (mut outside, mut declarations) = (0, 0);
    for (index, &token) in tokens.iter().enumerate() {
        match token {
            "(" | "[" | "{" => {
                let outer = std::mem::take(&mut open);
                let total = outside + outer.operands + outer.controls + 1;
                enclosing.push((outer, std::mem::replace(&mut outside, total)));
            }
            ")" | "]" | "}" => {
                (open, outside) = enclosing.pop().unwrap_or_default();
                open.operands += 1;
            }
            "," => open.operands = 0,
            "?" | "if" | "for" | "while" | "do" => open.controls += 1,
            _ => open.operands += 1,
        }
        if matches!(token, ";" | "}") {
            declarations += u64::from(enclosing.is_empty());
            open.operands = 0;
            if !matches!(tokens.get(index + 1), Some(&"else" | &"while")) {
                open.controls = 0;
            }
        }
        OPEN_TOKENS.check(outside + open.operands + open.controls)?;
    }
    DECLARATIONS.check(declarations)
}
