//! Memory that one command fills and the next reads. wgpu's barriers keep its users apart.

use drp2_core::Result;
use wgpu::BufferUsages;

use crate::gpu::Gpu;

const LEAST_BYTES: u64 = 64 << 10;
/// Anything larger is freed after its one use.
const MOST_KEPT_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(super) struct Scratch(Option<wgpu::Buffer>);

impl Scratch {
    pub(super) fn at_least(&mut self, gpu: &Gpu, size_bytes: u64) -> Result<wgpu::Buffer> {
        if let Some(kept) = self.0.as_ref().filter(|kept| kept.size() >= size_bytes) {
            return Ok(kept.clone());
        }
        let usage = BufferUsages::STORAGE
            | BufferUsages::INDIRECT
            | BufferUsages::QUERY_RESOLVE
            | BufferUsages::COPY_SRC;
        let create = |size_bytes| gpu.checked(|| gpu.buffer(Some("scratch"), size_bytes, usage));
        if size_bytes > MOST_KEPT_BYTES {
            return create(size_bytes);
        }
        Ok(self.0.insert(create(size_bytes.next_power_of_two().max(LEAST_BYTES))?).clone())
    }
}
