//! A few words for one of our own draws or dispatches.

use drp2_core::Result;
use wgpu::BufferUsages;

use super::staging::Staging;
use crate::gpu::Gpu;

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Constants {
    pub(super) staging: Staging<CHUNK_BYTES>,
    zeros: Option<wgpu::Buffer>,
}

impl Constants {
    pub(super) fn vertex(&mut self, gpu: &Gpu, words: [u32; 4]) -> Result<wgpu::BufferSlice<'_>> {
        self.push(gpu, &words, size_of_val(&words))
    }

    pub(super) fn uniform(&mut self, gpu: &Gpu, words: &[u32]) -> Result<wgpu::BufferSlice<'_>> {
        self.push(gpu, words, gpu.limits.min_uniform_buffer_offset_alignment.max(256) as usize)
    }

    /// Stands in where wgpu needs a buffer and there is none.
    pub(super) fn zeros(&mut self, gpu: &Gpu) -> Result<wgpu::Buffer> {
        if let Some(zeros) = &self.zeros {
            return Ok(zeros.clone());
        }
        let size_bytes = gpu.limits.max_vertex_buffer_array_stride.min(CHUNK_BYTES as u32).into();
        let usage = BufferUsages::VERTEX | BufferUsages::STORAGE;
        let zeros = gpu.checked(|| gpu.buffer(Some("zeros"), size_bytes, usage))?;
        Ok(self.zeros.insert(zeros).clone())
    }

    fn push(
        &mut self,
        gpu: &Gpu,
        words: &[u32],
        alignment: usize,
    ) -> Result<wgpu::BufferSlice<'_>> {
        let position = self.staging.push(gpu, bytemuck::cast_slice(words), alignment)?;
        let (chunk, offset) = self.staging.place(position);
        Ok(chunk.slice(offset..offset + size_of_val(words) as u64))
    }
}
