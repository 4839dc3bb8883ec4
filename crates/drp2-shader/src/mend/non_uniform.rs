//! Vulkan wants `NonUniform` on the very operand that is sampled (VUID-RuntimeSpirv-NonUniform-06274).
//! naga puts it on the texture, but not on the texture combined with its sampler. Nor does it declare
//! the capabilities for indexing arrays of textures.

use std::collections::HashSet;

use spirv::{Capability, Decoration, Op};

use super::Output;
use crate::instruction::Instruction;

const NON_UNIFORM: u32 = Decoration::NonUniform as u32;

pub(super) fn mend(instructions: &[Instruction], out: &mut Output) {
    let (mut decorated, mut combined) = (HashSet::new(), Vec::new());
    for instruction in instructions {
        match *instruction {
            (Op::Decorate, &[id, NON_UNIFORM]) => drop(decorated.insert(id)),
            (Op::SampledImage, &[_, id, image, _]) if decorated.contains(&image) => {
                combined.push(id);
            }
            _ => {}
        }
    }
    for &(op, operands) in instructions {
        out.push(op, operands);
        if (op, operands) == (Op::Capability, &[Capability::ShaderNonUniform as u32]) {
            out.push(op, &[Capability::SampledImageArrayDynamicIndexing as u32]);
            out.push(op, &[Capability::SampledImageArrayNonUniformIndexing as u32]);
        } else if op == Op::Decorate {
            combined.drain(..).for_each(|id| out.push(Op::Decorate, &[id, NON_UNIFORM]));
        }
    }
}
