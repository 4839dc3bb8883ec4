//! Small SPIR-V compute modules, written as instructions.

use drp2_core::{Result, ShaderSource, ShaderStage, shader::Shader};
use spirv::Op;

pub(crate) const MAIN: u32 = 1;
pub(crate) const FLOAT: u32 = 4;
pub(crate) const UINT: u32 = 5;
/// The constants 1 and 2, as `UINT`.
pub(crate) const ONE: u32 = 6;
pub(crate) const TWO: u32 = 7;

pub(crate) type Instruction<'a> = (Op, &'a [u32]);

/// The parts that a test adds to an empty shader. Ids from 10 up are free.
#[derive(Default)]
pub(crate) struct Parts<'a> {
    /// Execution modes, names and decorations.
    pub(crate) annotations: &'a [Instruction<'a>],
    pub(crate) declarations: &'a [Instruction<'a>],
    pub(crate) body: &'a [Instruction<'a>],
}

impl Parts<'_> {
    pub(crate) fn words(&self) -> Vec<u32> {
        let sections: [&[Instruction]; 7] = [
            &[
                (Op::Capability, &[1]),
                (Op::MemoryModel, &[0, 1]),
                (Op::EntryPoint, &[5, MAIN, u32::from_le_bytes(*b"main"), 0]),
                (Op::ExecutionMode, &[MAIN, 17, 1, 1, 1]),
            ],
            self.annotations,
            &[
                (Op::TypeVoid, &[2]),
                (Op::TypeFunction, &[3, 2]),
                (Op::TypeFloat, &[FLOAT, 32]),
                (Op::TypeInt, &[UINT, 32, 0]),
                (Op::Constant, &[UINT, ONE, 1]),
                (Op::Constant, &[UINT, TWO, 2]),
            ],
            self.declarations,
            &[(Op::Function, &[2, MAIN, 0, 3]), (Op::Label, &[8])],
            self.body,
            &[(Op::Return, &[]), (Op::FunctionEnd, &[])],
        ];
        let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 100, 0];
        for &(op, operands) in sections.into_iter().flatten() {
            words.push((operands.len() as u32 + 1) << 16 | op as u32);
            words.extend(operands);
        }
        words
    }

    pub(crate) fn check(&self) -> Result<Shader> {
        check_words(ShaderStage::Compute, &self.words())
    }
}

pub(crate) fn check_words(stage: ShaderStage, words: &[u32]) -> Result<Shader> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    crate::check(stage, ShaderSource::Spirv(&bytes))
}
