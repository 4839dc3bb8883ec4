//! Bytes that are gathered on the host, and uploaded together ahead of the submission that reads
//! them. Each of wgpu's own writes makes a buffer, so one for a whole chunk is far cheaper.

use drp2_core::Result;
use wgpu::BufferUsages;

use super::transfer::Place;
use crate::gpu::Gpu;

/// What the host keeps after a burst.
const MOST_IDLE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Staging<const CHUNK_BYTES: usize> {
    chunks: Vec<wgpu::Buffer>,
    /// The contents of the chunks, end to end.
    bytes: Vec<u8>,
}

impl<const CHUNK_BYTES: usize> Staging<CHUNK_BYTES> {
    /// Adds no more than a chunk holds, and returns its position, which lasts until the upload.
    pub(super) fn push(&mut self, gpu: &Gpu, bytes: &[u8], alignment: usize) -> Result<usize> {
        let mut start = self.bytes.len().next_multiple_of(alignment);
        if start % CHUNK_BYTES + bytes.len() > CHUNK_BYTES {
            start = start.next_multiple_of(CHUNK_BYTES);
        }
        if self.chunks.len() <= start / CHUNK_BYTES {
            let usage = BufferUsages::VERTEX
                | BufferUsages::UNIFORM
                | BufferUsages::STORAGE
                | BufferUsages::COPY_SRC
                | BufferUsages::COPY_DST;
            let chunk = gpu.checked(|| gpu.buffer(Some("staging"), CHUNK_BYTES as u64, usage))?;
            self.chunks.push(chunk);
        }
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(bytes);
        Ok(start)
    }

    /// Where the GPU will find a position.
    pub(super) fn place(&self, position: usize) -> Place<'_> {
        (&self.chunks[position / CHUNK_BYTES], (position % CHUNK_BYTES) as u64)
    }

    /// The queue orders these writes after earlier submissions, so the chunks can be used again.
    pub(super) fn upload(&mut self, gpu: &Gpu, queue: &wgpu::Queue) -> Result {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let size_bytes = self.bytes.len().next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT as usize);
        self.bytes.resize(size_bytes, 0);
        gpu.checked(|| {
            let chunks = self.chunks.iter().zip(self.bytes.chunks(CHUNK_BYTES));
            chunks.for_each(|(chunk, bytes)| queue.write_buffer(chunk, 0, bytes));
            Ok(())
        })?;
        let kept_bytes = MOST_IDLE_BYTES.max(2 * size_bytes);
        self.chunks.truncate(kept_bytes / CHUNK_BYTES);
        self.bytes.clear();
        self.bytes.shrink_to(kept_bytes);
        Ok(())
    }
}
