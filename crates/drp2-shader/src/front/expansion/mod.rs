//! An upper bound on the size of code once each name is replaced by its definition. The
//! preprocessor does that to macros and naga to constants and structs, and thirty definitions that
//! each use the one before twice would keep either busy for hours.

#[cfg(feature = "glsl-in")]
pub(super) mod macros;

use std::collections::HashMap;

use drp2_core::{Result, require};

use super::tokens::is_word;
use crate::{
    limits::{EXPANDED_TOKENS, NESTING},
    portable::unsupported,
};

#[derive(Clone, Copy, Default)]
struct Definition<'a> {
    name: &'a str,
    parameters: &'a [&'a str],
    body: &'a [&'a str],
}

#[derive(Clone, Copy)]
struct Cost {
    tokens: u64,
    /// The most times that any one argument appears. At least 1.
    copies: u64,
}

impl Cost {
    const TOKEN: Self = Self { tokens: 1, copies: 1 };
}

#[derive(Default)]
struct Names<'a> {
    /// Scopes and conditionals are ignored, so a name costs as much as its dearest definition.
    definitions: HashMap<&'a str, Vec<Definition<'a>>>,
    /// `None` while it is being found.
    costs: HashMap<&'a str, Option<Cost>>,
    /// Macros that refer to each other in a circle nest without end. Among other names a circle only
    /// comes from ignoring scopes.
    are_macros: bool,
}

impl<'a> Names<'a> {
    fn define(&mut self, definition: Definition<'a>) {
        self.definitions.entry(definition.name).or_default().push(definition);
    }

    fn cost_of_name(&mut self, name: &'a str, depth: u64) -> Result<Cost> {
        let Some(definitions) = self.definitions.get(name) else { return Ok(Cost::TOKEN) };
        match self.costs.get(name) {
            Some(&Some(cost)) => return Ok(cost),
            Some(None) if self.are_macros => NESTING.check(NESTING.most() + 1)?,
            Some(None) => return Ok(Cost::TOKEN),
            None => NESTING.check(depth)?,
        }
        let mut most = Cost::TOKEN;
        self.costs.insert(name, None);
        for definition in definitions.clone() {
            let Cost { tokens, copies } = self.cost(definition, depth + 1)?;
            most = Cost { tokens: most.tokens.max(tokens), copies: most.copies.max(copies) };
        }
        self.costs.insert(name, Some(most));
        Ok(most)
    }

    fn cost(&mut self, definition: Definition<'a>, depth: u64) -> Result<Cost> {
        let Definition { name, parameters, body } = definition;
        let parameters = parameters.iter().filter(|token| is_word(token));
        let mut copies: HashMap<_, u64> = parameters.map(|&name| (name, 0)).collect();
        // How many times the expansion repeats what is inside each open parenthesis.
        let mut repeats = Vec::new();
        let (mut tokens, mut callee) = (0_u64, Cost::TOKEN);
        // In a GLSL struct, `Type a, b;` holds the type twice.
        let lists_members = !self.are_macros && !name.is_empty() && body.contains(&";");
        let mut member = Cost::TOKEN;
        for (index, &token) in body.iter().enumerate() {
            let repeat: u64 = repeats.last().copied().unwrap_or(1);
            match token {
                "(" => repeats.push(repeat.saturating_mul(callee.copies)),
                ")" => drop(repeats.pop()),
                _ => {}
            }
            callee = match copies.get_mut(token) {
                Some(count) => {
                    *count = count.saturating_add(repeat);
                    Cost::TOKEN
                }
                None if token == "," && lists_members => member,
                None if token == name || !is_word(token) => Cost::TOKEN,
                None => self.cost_of_name(token, depth)?,
            };
            if token == ";" || callee.tokens > member.tokens {
                member = callee;
            }
            // Where its arguments come from elsewhere, there is no telling what it repeats.
            require!(
                callee.copies == 1 || body.get(index + 1) == Some(&"("),
                unsupported(format!("the macro `{token}` without arguments"), "call it directly")
            );
            tokens = tokens.saturating_add(repeat.saturating_mul(callee.tokens));
            EXPANDED_TOKENS.check(tokens)?;
            if self.are_macros {
                NESTING.check(repeats.len() as u64)?;
            }
        }
        Ok(Cost { tokens: tokens + 1, copies: copies.into_values().fold(1, u64::max) })
    }

    fn expanded_tokens(&mut self, body: &'a [&'a str]) -> Result<u64> {
        Ok(self.cost(Definition { body, ..Definition::default() }, 0)?.tokens)
    }
}

/// Bounds the work of evaluating constants and laying out structs.
pub(super) fn check_declarations(tokens: &[&str]) -> Result {
    let mut names = Names::default();
    let mut rest = tokens;
    while let Some(start) = rest.iter().position(|&token| matches!(token, "const" | "struct")) {
        let is_struct = rest[start] == "struct";
        let ends = |token: &&str| *token == if is_struct { "}" } else { ";" };
        let declaration = rest[start + 1..].split(ends).next().unwrap_or_default();
        rest = &rest[start + 1 + declaration.len()..];
        // The name is the last word before the type annotation, array size, value or members.
        let head = declaration.iter().position(|&token| matches!(token, ":" | "=" | "{" | ")"));
        let (head, body) = declaration.split_at(head.unwrap_or(0));
        let is_name = |token: &&&str| token.starts_with(|c: char| c.is_alphabetic() || c == '_');
        if let Some(name) = head.iter().rfind(is_name) {
            names.define(Definition { name, parameters: &[], body });
        }
    }
    names.expanded_tokens(tokens).map(drop)
}
