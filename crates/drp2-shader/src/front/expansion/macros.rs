//! GLSL's macros, as definitions whose expansion is bounded.

use drp2_core::{Result, require};

use super::{Definition, Names};
use crate::{
    front::tokens::{NEWLINE, is_word},
    limits::{EXPANDED_TOKENS, OPEN_TOKENS},
    portable::unsupported,
};

/// Bounds the work of preprocessing GLSL.
pub(in crate::front) fn check(tokens: &[&str]) -> Result {
    let mut macros = Names { are_macros: true, ..Names::default() };
    let (mut code, mut conditions) = (Vec::new(), Vec::new());
    for line in tokens.split(|&token| token == NEWLINE) {
        match line {
            ["#", "define", name, rest @ ..] => macros.define(macro_definition(name, rest)?),
            ["#", "if" | "elif" | "line", ..] => conditions.push(without_defined_names(line)),
            ["#", ..] => {}
            _ => code.extend(line),
        }
    }
    let mut total = macros.expanded_tokens(&code)?;
    for condition in &conditions {
        let tokens = macros.expanded_tokens(condition)?;
        OPEN_TOKENS.check(tokens)?;
        total += tokens;
    }
    EXPANDED_TOKENS.check(total)
}

fn macro_definition<'a>(name: &'a str, rest: &'a [&'a str]) -> Result<Definition<'a>> {
    let count = |bracket| rest.iter().filter(|&&token| token == bracket).count();
    require!(
        count("(") == count(")"),
        unsupported(format!("unbalanced parentheses in the macro `{name}`"), "balance them")
    );
    let touches_name = |token: &str| token.as_ptr() == name.as_bytes().as_ptr_range().end;
    let takes_arguments = rest.first().is_some_and(|&first| first == "(" && touches_name(first));
    let end = rest.iter().position(|&token| token == ")").filter(|_| takes_arguments);
    let (parameters, body) = rest.split_at(end.map_or(0, |end| end + 1));
    Ok(Definition { name, parameters, body })
}

/// A condition without the operands of `defined`, which are not expanded.
fn without_defined_names<'a>(line: &[&'a str]) -> Vec<&'a str> {
    let is_operand = |at: usize| matches!(line[..at], [.., "defined"] | [.., "defined", "("]);
    (0..line.len())
        .filter(|&at| !(is_word(line[at]) && is_operand(at)))
        .map(|at| line[at])
        .collect()
}
