//! A few words for one of our own draws or dispatches. They are gathered on the host, and uploaded
//! together ahead of the submission that reads them.

use drp2_core::Result;
use wgpu::BufferUsages;

use crate::gpu::Gpu;

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Constants {
    chunks: Vec<wgpu::Buffer>,
    /// The contents of the chunks, end to end.
    bytes: Vec<u8>,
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

    /// `words` is no larger than `alignment`, so it never straddles two chunks.
    fn push(
        &mut self,
        gpu: &Gpu,
        words: &[u32],
        alignment: usize,
    ) -> Result<wgpu::BufferSlice<'_>> {
        let start = self.bytes.len().next_multiple_of(alignment);
        if self.chunks.len() <= start / CHUNK_BYTES {
            let usage = BufferUsages::VERTEX | BufferUsages::UNIFORM | BufferUsages::COPY_DST;
            let chunk = gpu.checked(|| gpu.buffer(Some("constants"), CHUNK_BYTES as u64, usage))?;
            self.chunks.push(chunk);
        }
        self.bytes.resize(start, 0);
        self.bytes.extend(bytemuck::cast_slice(words));
        let offset = (start % CHUNK_BYTES) as u64;
        Ok(self.chunks[start / CHUNK_BYTES].slice(offset..offset + size_of_val(words) as u64))
    }

    /// The queue orders these writes after earlier submissions, so the chunks can be used again.
    pub(super) fn upload(&mut self, gpu: &Gpu, queue: &wgpu::Queue) -> Result {
        for (chunk, bytes) in self.chunks.iter().zip(self.bytes.chunks(CHUNK_BYTES)) {
            gpu.checked(|| {
                queue.write_buffer(chunk, 0, bytes);
                Ok(())
            })?;
        }
        self.chunks.truncate(self.bytes.len() / CHUNK_BYTES + 1);
        self.bytes.clear();
        Ok(())
    }
}
