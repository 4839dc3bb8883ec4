//! A sample mask must be an array, and naga declares a scalar:
//! <https://github.com/gfx-rs/wgpu/issues/7311>

use std::collections::{HashMap, HashSet};

use spirv::{BuiltIn, Decoration, Op};

use super::{Instruction, Output};

const SAMPLE_MASK: [u32; 2] = [Decoration::BuiltIn as u32, BuiltIn::SampleMask as u32];

/// The ids that it takes to index a mask.
struct Mask {
    variable: u32,
    word_pointer: u32,
    zero: u32,
}

impl Mask {
    /// A pointer to its only word.
    fn word(&self, out: &mut Output) -> u32 {
        let word = out.new_id();
        out.push(Op::AccessChain, &[self.word_pointer, word, self.variable, self.zero]);
        word
    }
}

pub(super) fn mend(code: &[Instruction], out: &mut Output) {
    let (mut decorated, mut pointees, mut masks) = (HashSet::new(), HashMap::new(), HashMap::new());
    for &(op, operands) in code {
        match (op, operands) {
            (Op::Decorate, &[id, ref rest @ ..]) if rest == SAMPLE_MASK => {
                decorated.insert(id);
                out.push(op, operands);
            }
            (Op::TypePointer, &[id, _, pointee]) => {
                pointees.insert(id, pointee);
                out.push(op, operands);
            }
            (Op::Variable, &[word_pointer, variable, class]) if decorated.contains(&variable) => {
                let word = pointees[&word_pointer];
                let [zero, one, array, pointer] = [(); 4].map(|()| out.new_id());
                out.push(Op::Constant, &[word, zero, 0]);
                out.push(Op::Constant, &[word, one, 1]);
                out.push(Op::TypeArray, &[array, word, one]);
                out.push(Op::TypePointer, &[pointer, class, array]);
                out.push(op, &[pointer, variable, class]);
                masks.insert(variable, Mask { variable, word_pointer, zero });
            }
            (Op::Load, &[ty, id, from]) if masks.contains_key(&from) => {
                let from = masks[&from].word(out);
                out.push(op, &[ty, id, from]);
            }
            (Op::Store, &[to, value]) if masks.contains_key(&to) => {
                let to = masks[&to].word(out);
                out.push(op, &[to, value]);
            }
            _ => out.push(op, operands),
        }
    }
}
