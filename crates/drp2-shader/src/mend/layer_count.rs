//! A storage texture has no mip levels, and naga asks level 0 for the count of its layers.

use std::collections::HashSet;

use spirv::Op;

use super::{Instruction, Output};

/// The `Sampled` operand of a storage image's type.
const STORAGE: u32 = 2;

pub(super) fn mend(code: &[Instruction], out: &mut Output) {
    // The types of storage images, and the values of those types.
    let mut storage = HashSet::new();
    for &(op, operands) in code {
        match (op, operands) {
            (Op::TypeImage, &[id, _, _, _, _, _, STORAGE, ..]) => _ = storage.insert(id),
            (Op::Load | Op::FunctionParameter, &[ty, id, ..]) if storage.contains(&ty) => {
                storage.insert(id);
            }
            (Op::ImageQuerySizeLod, &[ty, id, image, _]) if storage.contains(&image) => {
                out.push(Op::ImageQuerySize, &[ty, id, image]);
                continue;
            }
            _ => {}
        }
        out.push(op, operands);
    }
}
