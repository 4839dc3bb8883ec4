//! Bytes on their way to the host. They are copied with whatever margins wgpu needs, which are cut
//! off afterwards.

use std::{ops::Range, sync::mpsc};

use drp2_core::{Result, faults};

use crate::gpu::Gpu;

pub(crate) struct Readback {
    pub(crate) buffer: wgpu::Buffer,
    /// The buffer may be larger.
    size_bytes: u64,
    margins: Margins,
    /// Hangs up once wgpu has mapped the buffer, or has given up.
    mapped: mpsc::Receiver<()>,
    bytes: Option<Bytes>,
}

/// The buffer of the last readback to be destroyed. Fresh memory takes longer to fault in than to fill.
#[derive(Default)]
pub(crate) struct Spare {
    buffer: Option<wgpu::Buffer>,
    idle_submissions: u32,
}

impl Spare {
    const MOST_IDLE_SUBMISSIONS: u32 = 16;

    /// Only a buffer whose bytes were fetched is known to be mapped, and so can be unmapped.
    pub(crate) fn keep(&mut self, gpu: &Gpu, Readback { buffer, bytes, .. }: Readback) {
        if bytes.map(drop).is_some() {
            let unmapped = gpu.checked(|| {
                buffer.unmap();
                Ok(buffer)
            });
            *self = Self { buffer: unmapped.ok(), idle_submissions: 0 };
        }
    }

    pub(crate) fn note_submission(&mut self) {
        self.idle_submissions = self.idle_submissions.saturating_add(1);
        self.buffer.take_if(|_| self.idle_submissions > Self::MOST_IDLE_SUBMISSIONS);
    }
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
        spare: &mut Spare,
        encoder: &wgpu::CommandEncoder,
        size_bytes: u64,
        margins: Margins,
    ) -> Result<Self> {
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let size_bytes = size_bytes.next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        let buffer =
            (spare.buffer.take_if(|spare| (size_bytes..=2 * size_bytes).contains(&spare.size())))
                .map_or_else(|| gpu.buffer(Some("a readback"), size_bytes, usage), Ok)?;
        let (sender, mapped) = mpsc::sync_channel(0);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, ..size_bytes, move |_| {
            drop(sender)
        });
        Ok(Self { buffer, size_bytes, margins, mapped, bytes: None })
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
        let view = self.buffer.get_mapped_range(..self.size_bytes);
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
