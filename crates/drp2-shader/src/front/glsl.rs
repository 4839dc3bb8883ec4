//! GLSL for Vulkan.

use drp2_core::{Result, ShaderSource, ShaderStage, require};
use naga::{
    Module, Span,
    front::glsl::{Frontend, Options},
};
use pp_rs::{
    pp::Preprocessor,
    token::{Punct, Token, TokenValue},
};

use super::{
    clean, expansion,
    misread::Misread,
    tokens::{self, Language, is_word},
};
use crate::{
    diagnostic,
    module::naga_stage,
    portable::unsupported,
    rules::{SHADER_COMBINED_SAMPLER, SHADER_SYNTAX},
};

/// More locations than any device has.
const MAX_VARYING_ELEMENTS: u64 = 1024;

/// How far a look back or ahead goes, so that the screening takes linear time.
const MAX_QUALIFIERS: usize = 16;
const MAX_ARGUMENT_TOKENS: usize = 1024;

/// naga makes these unsigned, so that `gl_VertexIndex - 1` would wrap round.
const SIGNED_BUILT_INS: [&str; 3] = ["gl_VertexIndex", "gl_InstanceIndex", "gl_SampleID"];

pub(super) fn parse(source: &str, stage: ShaderStage) -> Result<Module> {
    let at = |error, span| diagnostic::at(error, ShaderSource::Glsl(source), span);
    let mut text = clean(source);
    let joined = text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    expansion::macros::check(&tokens::split(&joined, Language::Glsl).collect::<Vec<_>>())?;

    let tokens = Preprocessor::new(&text).collect::<Result<Vec<_>, _>>();
    let tokens = tokens.map_err(|(error, place)| {
        at(SHADER_SYNTAX.error().detail(format!("preprocessor: {error:?}")), place.into())
    })?;
    let words: Vec<_> = tokens.iter().map(spelling).collect();
    tokens::check_shape(&words)?;
    tokens::check_glsl_names(&words)?;
    let mut code = Code { tokens: &tokens, words: &words, sized_until: 0 };
    for (index, token) in tokens.iter().enumerate() {
        code.screen(index).map_err(|error| at(error, Span::from(token.location)))?;
        erase(&mut text, &tokens[index..index + code.redundant_tokens(index)]);
    }

    let defines = SIGNED_BUILT_INS.iter().map(|name| (name.to_string(), format!("int({name})")));
    let options = Options { stage: naga_stage(stage), defines: defines.collect() };
    Frontend::default().parse(&options, &text).map_err(|errors| {
        let Some(first) = errors.errors.first() else { return SHADER_SYNTAX.error() };
        at(SHADER_SYNTAX.error().detail(diagnostic::causes(first)), first.meta)
    })
}

/// As much of a token as the screening needs. All numbers and most operators look alike.
fn spelling(token: &Token) -> &str {
    match &token.value {
        TokenValue::Ident(name) => name,
        TokenValue::Punct(Punct::LeftParen) => "(",
        TokenValue::Punct(Punct::RightParen) => ")",
        TokenValue::Punct(Punct::LeftBracket) => "[",
        TokenValue::Punct(Punct::RightBracket) => "]",
        TokenValue::Punct(Punct::LeftBrace) => "{",
        TokenValue::Punct(Punct::RightBrace) => "}",
        TokenValue::Punct(Punct::Comma) => ",",
        TokenValue::Punct(Punct::Semicolon) => ";",
        TokenValue::Punct(Punct::Question) => "?",
        TokenValue::Punct(Punct::Equal) => "=",
        TokenValue::Punct(_) => "+",
        _ => "0",
    }
}

/// Overwrites tokens with spaces, unless some came from a macro and so lie elsewhere in the text.
fn erase(text: &mut String, tokens: &[Token]) {
    if tokens.is_sorted_by_key(|token| token.location.start) {
        for range in tokens.iter().filter_map(|token| Span::from(token.location).to_range()) {
            text.replace_range(range.clone(), &" ".repeat(range.len()));
        }
    }
}

/// Preprocessed tokens, and the spelling of each.
struct Code<'a> {
    tokens: &'a [Token],
    words: &'a [&'a str],
    /// The end of the last input or output whose size has been checked.
    sized_until: usize,
}

impl Code<'_> {
    /// How many tokens from `index` on say something that naga would misread and does not need.
    fn redundant_tokens(&self, index: usize) -> usize {
        let rest = &self.words[index..];
        match rest {
            // Without an id, a specialization constant is a constant.
            ["layout", "(", "constant_id", "=", _, ")", ..] => 6,
            ["out", "gl_PerVertex", "{", ..] => {
                let ends = |pair: &[&str]| pair == ["}", ";"];
                rest.windows(2).take(32).position(ends).map_or(0, |end| end + 2)
            }
            _ => 0,
        }
    }

    /// Refuses a construct that starts at `index`, if naga would misread it or fail to name it.
    fn screen(&mut self, index: usize) -> Result {
        match self.words[index..] {
            ["row_major", ..] => Err(Misread::RowMajor.into()),
            ["texelFetchOffset", "(", ..] => Err(Misread::FetchOffset.into()),
            [function, "(", ty, ..] if is_combined_sampler(ty) && ty.ends_with("Shadow") => {
                let is_chosen = function.contains("Lod") && !self.is_zero(index + 1, 2);
                require!(!is_chosen && !function.contains("Grad"), Misread::ComparisonLevel.into());
                Ok(())
            }
            [ty, name, ..] if is_combined_sampler(ty) && is_word(name) => {
                let place = self.qualifier(index, "binding").map_or_else(String::new, |binding| {
                    let group = self.qualifier(index, "set").unwrap_or(0);
                    format!(" at group {group}, binding {binding}")
                });
                Err(SHADER_COMBINED_SAMPLER.error().detail(format!("{ty} `{name}`{place}")))
            }
            [ty, _, "[", ..] | [ty, "[", ..] if is_opaque(ty, "texture") => {
                let instead = "compile it to SPIR-V, or use `binding_array` in WGSL";
                Err(unsupported("an array of textures in GLSL", instead))
            }
            ["in" | "out", ..] if index >= self.sized_until && !self.is_parameter(index) => {
                self.check_varying_size(index)
            }
            _ => Ok(()),
        }
    }

    fn integer(&self, index: usize) -> Option<u64> {
        match &self.tokens.get(index)?.value {
            TokenValue::Integer(integer) => Some(integer.value),
            _ => None,
        }
    }

    /// The number in `name = number`, earlier in the declaration that holds `index`.
    fn qualifier(&self, index: usize, name: &str) -> Option<u64> {
        let mut earlier = (0..index).rev().take_while(|&at| !matches!(self.words[at], ";" | "}"));
        self.integer(earlier.find(|&at| self.words[at] == name)? + 2)
    }

    /// The positions from `start` to the end of its statement or brackets, each with its depth.
    fn until_end(&self, start: usize) -> impl Iterator<Item = (usize, u32)> {
        (start..self.words.len()).scan(0_u32, |depth, at| {
            *depth = match self.words[at] {
                "(" | "[" | "{" => *depth + 1,
                ")" | "]" | "}" => depth.checked_sub(1)?,
                ";" if *depth == 0 => return None,
                _ => *depth,
            };
            Some((at, *depth))
        })
    }

    /// Whether the call whose parenthesis is at `open` has a literal zero as that argument.
    fn is_zero(&self, open: usize, argument: usize) -> bool {
        let mut commas = self
            .until_end(open + 1)
            .take(MAX_ARGUMENT_TOKENS)
            .filter(|&(at, d)| d == 0 && self.words[at] == ",");
        commas.nth(argument - 1).is_some_and(|(comma, _)| {
            let value = self.tokens.get(comma + 1).map(|token| &token.value);
            let is_zero = matches!(value, Some(TokenValue::Float(float)) if float.value == 0.0);
            (is_zero || self.integer(comma + 1) == Some(0))
                && matches!(self.words.get(comma + 2), Some(&"," | &")"))
        })
    }

    fn is_parameter(&self, index: usize) -> bool {
        let mut earlier = self.words[..index].iter().rev().take(MAX_QUALIFIERS);
        matches!(earlier.find(|word| !is_word(word)), Some(&"(" | &","))
    }

    /// naga makes one argument for each element of an input or output, however many there are.
    fn check_varying_size(&mut self, index: usize) -> Result {
        self.sized_until = index + self.until_end(index).count();
        let sizes = self.until_end(index).filter(|&(at, _)| self.words[at] == "[");
        let elements = sizes.map(|(at, _)| match self.words[at + 1..] {
            ["]", ..] => 1,
            [_, "]", ..] => self.integer(at + 1).unwrap_or(u64::MAX),
            _ => u64::MAX,
        });
        require!(
            elements.fold(1, u64::saturating_mul) <= MAX_VARYING_ELEMENTS,
            unsupported("an input or output array whose size is no small literal", "write one")
        );
        Ok(())
    }
}

fn is_combined_sampler(ty: &str) -> bool {
    is_opaque(ty, "sampler")
}

/// Whether `ty` is one of a family of built-in types, such as `texture2D` and `utextureCube`.
fn is_opaque(ty: &str, family: &str) -> bool {
    let unprefixed = ty.strip_prefix(['i', 'u']).unwrap_or(ty);
    let shape = ty.strip_prefix(family).or(unprefixed.strip_prefix(family)).unwrap_or_default();
    ["1D", "2D", "3D", "Cube"].iter().filter_map(|base| shape.strip_prefix(base)).any(|variant| {
        matches!(variant, "" | "Array" | "Shadow" | "ArrayShadow" | "MS" | "MSArray")
    })
}
