//! Splits SPIR-V's words into instructions.

use drp2_core::{Error, Result};
use spirv::Op;

use crate::rules::SHADER_SYNTAX;

pub(crate) const HEADER_WORDS: usize = 5;

/// An opcode and its operands.
pub(crate) type Instruction<'a> = (Op, &'a [u32]);

pub(crate) fn malformed(detail: impl std::fmt::Display) -> Error {
    SHADER_SYNTAX.error().detail(detail)
}

pub(crate) fn instructions(mut words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut instructions = Vec::new();
    while let Some(&first) = words.first() {
        let (length, opcode, index) = (first as usize >> 16, first & 0xffff, instructions.len());
        let operands = words.get(1..length);
        let operands =
            operands.ok_or_else(|| malformed(format!("instruction {index} is cut short")))?;
        let op =
            Op::from_u32(opcode).ok_or_else(|| malformed(format!("unknown opcode {opcode}")))?;
        instructions.push((op, operands));
        words = &words[length..];
    }
    Ok(instructions)
}
