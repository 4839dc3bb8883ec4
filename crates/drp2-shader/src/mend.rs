//! Corrects two things that naga writes as invalid SPIR-V. Neither can be avoided in its IR.
//!
//! - A sample mask must be an array, and naga declares a scalar:
//!   <https://github.com/gfx-rs/wgpu/issues/7311>
//! - A storage texture has no mip levels, and naga asks level 0 for the count of its layers.

use std::collections::{HashMap, HashSet};

use drp2_core::Result;
use spirv::{BuiltIn, Decoration, Op};

use crate::front::binary::{HEADER_WORDS, instructions};

/// The word of the header that is above every id.
const BOUND: usize = 3;
/// The `Sampled` operand of a storage image's type.
const STORAGE: u32 = 2;

struct Output(Vec<u32>);

impl Output {
    fn push(&mut self, op: Op, operands: &[u32]) {
        self.0.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.0.extend(operands);
    }

    fn new_ids<const N: usize>(&mut self) -> [u32; N] {
        let first = self.0[BOUND];
        self.0[BOUND] += N as u32;
        std::array::from_fn(|index| first + index as u32)
    }

    /// A pointer to the only word of a mask.
    fn first_word(&mut self, variable: u32, &Mask { word_pointer, zero }: &Mask) -> u32 {
        let [word] = self.new_ids();
        self.push(Op::AccessChain, &[word_pointer, word, variable, zero]);
        word
    }
}

/// The ids that it takes to index a mask.
struct Mask {
    word_pointer: u32,
    zero: u32,
}

/// One pass will do, since SPIR-V declares each of these things before its uses.
pub(crate) fn mend(words: &[u32]) -> Result<Vec<u32>> {
    const SAMPLE_MASK: [u32; 2] = [Decoration::BuiltIn as u32, BuiltIn::SampleMask as u32];
    let (header, body) = words.split_at(HEADER_WORDS);
    let mut out = Output(header.to_vec());
    let (mut pointees, mut masks) = (HashMap::new(), HashMap::new());
    // The second holds the types of storage images, and the values of those types.
    let (mut decorated, mut storage) = (HashSet::new(), HashSet::new());
    for (op, operands) in instructions(body)? {
        match (op, operands) {
            (Op::Decorate, [id, rest @ ..]) if rest == SAMPLE_MASK => _ = decorated.insert(id),
            (Op::TypePointer, [id, _, pointee]) => _ = pointees.insert(id, *pointee),
            (Op::TypeImage, [id, _, _, _, _, _, STORAGE, ..]) => _ = storage.insert(id),
            (Op::Load | Op::FunctionParameter, [ty, id, ..]) if storage.contains(ty) => {
                storage.insert(id);
            }
            _ => {}
        }
        match (op, operands) {
            (Op::ImageQuerySizeLod, &[ty, id, image, _]) if storage.contains(&image) => {
                out.push(Op::ImageQuerySize, &[ty, id, image]);
            }
            (Op::Variable, &[word_pointer, id, class]) if decorated.contains(&id) => {
                let (word, [zero, one, array, pointer]) = (pointees[&word_pointer], out.new_ids());
                out.push(Op::Constant, &[word, zero, 0]);
                out.push(Op::Constant, &[word, one, 1]);
                out.push(Op::TypeArray, &[array, word, one]);
                out.push(Op::TypePointer, &[pointer, class, array]);
                out.push(op, &[pointer, id, class]);
                masks.insert(id, Mask { word_pointer, zero });
            }
            (Op::Load, &[ty, id, from]) if masks.contains_key(&from) => {
                let from = out.first_word(from, &masks[&from]);
                out.push(op, &[ty, id, from]);
            }
            (Op::Store, &[to, value]) if masks.contains_key(&to) => {
                let to = out.first_word(to, &masks[&to]);
                out.push(op, &[to, value]);
            }
            _ => out.push(op, operands),
        }
    }
    Ok(out.0)
}
