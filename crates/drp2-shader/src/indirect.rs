//! The kernel that checks indirect arguments on the GPU, for every backend.
//!
//! It copies them to a buffer of the backend's own, and writes zeros for work that must be skipped.

use bytemuck::{Pod, Zeroable};
use drp2_core::list::IndirectDraw;

/// WGSL with the entry point `main`. It lacks only a declaration of `job: Job`, which a backend adds
/// as a uniform buffer or as push constants.
pub const KERNEL: &str = include_str!("indirect.wgsl");

/// What one dispatch of the kernel does. Positions are in words from the start of their binding.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    source: u32,
    counter: u32,
    destination: u32,
    count: u32,
    stride: u32,
    element_limit: u32,
    instance_limit: u32,
    index_shift: u32,
}

impl Job {
    const NO_COUNTER: u32 = u32::MAX;

    /// Checks draws. Offsets are in bytes from the start of their binding, and `counter` is ignored
    /// if the draws have none.
    pub fn draws(draws: &IndirectDraw, source: u64, counter: u64, destination: u64) -> Self {
        Self {
            counter: draws.counter.map_or(Self::NO_COUNTER, |_| (counter / 4) as u32),
            count: draws.count,
            stride: draws.stride_bytes() / 4,
            instance_limit: draws.instance_limit,
            ..Self::dispatch(draws.element_limit, source, destination)
        }
    }

    /// Checks a dispatch against the most workgroups in a dimension.
    pub fn dispatch(limit: u32, source: u64, destination: u64) -> Self {
        let [source, destination] = [source, destination].map(|offset| (offset / 4) as u32);
        let (counter, element_limit) = (Self::NO_COUNTER, limit);
        Self { source, counter, destination, count: 1, stride: 3, element_limit, ..Self::zeroed() }
    }

    /// Adds to the first index of each draw once it is checked, for an index buffer that is bound
    /// that many indices earlier than the pass asked.
    #[must_use]
    pub fn shifting_indices(self, index_shift: u32) -> Self {
        Self { index_shift, ..self }
    }

    /// How many workgroups to dispatch along X.
    pub fn workgroups(&self) -> u32 {
        self.count.div_ceil(64)
    }
}
