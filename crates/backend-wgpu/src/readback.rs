//! Bytes on their way to the host. They are copied with whatever margins wgpu needs, which are cut
//! off afterwards.

use std::{ops::Range, sync::mpsc};

use drp2_core::{Result, faults};

use crate::gpu::Gpu;

pub(crate) struct Readback {
    pub(crate) buffer: wgpu::Buffer,
    margins: Margins,
    /// Hangs up once wgpu has mapped the buffer, or has given up.
    mapped: mpsc::Receiver<()>,
    bytes: Option<Bytes>,
}

pub(crate) enum Margins {
    /// Only this range is wanted.
    Around(Range<usize>),
    /// Only the start of each row is wanted.
    AfterRows { row_bytes: usize, pitch_bytes: usize },
}

enum Bytes {
    Mapped(wgpu::BufferView, Range<usize>),
    Packed(Vec<u8>),
}

impl Readback {
    /// The buffer is mapped once the work of `encoder`, which is to fill it, has completed.
    pub(crate) fn new(
        gpu: &Gpu,
        encoder: &wgpu::CommandEncoder,
        size_bytes: u64,
        margins: Margins,
    ) -> Result<Self> {
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let buffer = gpu.buffer(Some("a readback"), size_bytes, usage)?;
        let (sender, mapped) = mpsc::sync_channel(0);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |_| drop(sender));
        Ok(Self { buffer, margins, mapped, bytes: None })
    }

    pub(crate) fn bytes(&mut self) -> Result<&[u8]> {
        let bytes = self.bytes.take().map_or_else(|| self.fetch(), Ok)?;
        Ok(match self.bytes.insert(bytes) {
            Bytes::Mapped(view, range) => &view[range.clone()],
            Bytes::Packed(bytes) => bytes,
        })
    }

    fn fetch(&self) -> Result<Bytes> {
        // An application's thread that polls may still be mapping it. A failure shows below.
        let _ = self.mapped.recv();
        let view = self.buffer.get_mapped_range(..);
        let view = view.map_err(|error| faults::INTERNAL.error().detail(error))?;
        Ok(match self.margins {
            Margins::Around(ref range) => Bytes::Mapped(view, range.clone()),
            Margins::AfterRows { row_bytes, pitch_bytes } => {
                let rows: Vec<_> = view.chunks(pitch_bytes).map(|row| &row[..row_bytes]).collect();
                Bytes::Packed(rows.concat())
            }
        })
    }
}
