//! Corrects what naga writes as invalid SPIR-V, where its IR gives no way around it.

mod layer_count;
mod non_uniform;
mod sample_mask;
mod workgroup;

use drp2_core::Result;
use spirv::Op;

use crate::instruction::{HEADER_WORDS, Instruction, instructions};

/// The word of the header that is above every id.
const BOUND: usize = 3;

/// A module being written.
struct Output(Vec<u32>);

impl Output {
    fn push(&mut self, op: Op, operands: &[u32]) {
        self.0.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.0.extend(operands);
    }

    fn new_id(&mut self) -> u32 {
        self.0[BOUND] += 1;
        self.0[BOUND] - 1
    }
}

pub(crate) fn mend(words: Vec<u32>) -> Result<Vec<u32>> {
    let passes: [fn(&[Instruction], &mut Output); 4] =
        [layer_count::mend, non_uniform::mend, sample_mask::mend, workgroup::mend];
    passes.into_iter().try_fold(words, |words, pass| {
        let (header, body) = words.split_at(HEADER_WORDS);
        let mut out = Output(header.to_vec());
        pass(&instructions(body)?, &mut out);
        Ok(out.0)
    })
}
