//! How writes and recorded work keep their order on the way to the queue.
//!
//! A submission runs wgpu's own writes first, then the command buffers that are held, and last the
//! [`Backlog`]. So a write is left to wgpu only if nothing unsent has to precede it.

use drp2_core::{BufferUsage, Result, Slot, TexelLayout, kind, list::TextureBox};

use crate::{
    Wgpu, conv,
    record::{Backlog, Direction, Recorder, is_whole_words, linear_layout},
    texture::Texture,
};

/// For so few writes in a submission, staging of our own costs more than it saves.
const FEW_WRITES: u32 = 2;

impl Wgpu {
    /// Holds what `work` records for the next submission, or drops it all if any of it fails.
    pub(crate) fn record<T>(
        &mut self,
        work: impl FnOnce(&mut Recorder, &mut wgpu::CommandEncoder) -> Result<T>,
    ) -> Result<T> {
        let Self { gpu, objects, helpers, queue, .. } = self;
        let (value, commands) = gpu.checked(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            let mut recorder = Recorder { gpu, objects, helpers };
            recorder.backlog(&mut encoder)?;
            Ok((work(&mut recorder, &mut encoder)?, encoder.finish()))
        })?;
        queue.held.push(commands);
        helpers.backlog.clear();
        Ok(value)
    }

    pub(crate) fn send(&mut self) -> Result<wgpu::SubmissionIndex> {
        if !self.helpers.backlog.is_empty() {
            self.record(|_, _| Ok(()))?;
        }
        self.helpers.upload(&self.gpu, &self.queue.native)?;
        let sent = self.queue.send(&self.gpu);
        self.helpers.backlog.note_submission(sent.is_ok());
        sent
    }

    pub(crate) fn write_bytes(
        &mut self,
        slot: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        let size_bytes = data.len() as u64;
        let is_aligned = is_whole_words([offset_bytes, size_bytes]);
        let is_early = self.queue.native_writes < FEW_WRITES
            && self.queue.held.is_empty()
            && self.helpers.backlog.is_empty();
        if data.len() <= Backlog::MOST_WRITTEN_BYTES && !(is_aligned && is_early) {
            let buffer = (slot, &self.objects.buffers[slot]);
            return self.helpers.backlog.write(&self.gpu, buffer, offset_bytes, data);
        }
        let buffer = self.objects.buffers[slot].clone();
        if !is_aligned {
            let staging = self.stage(data.len() as u64, [(0, data)])?;
            return self.record(|recorder, encoder| {
                recorder.copy_bytes(encoder, (&staging, 0), (&buffer, offset_bytes), size_bytes)
            });
        }
        if self.helpers.backlog.may_touch(slot) {
            self.send()?;
        }
        self.write_natively(|this| this.queue.native.write_buffer(&buffer, offset_bytes, data))
    }

    pub(crate) fn write_texels(
        &mut self,
        region: &TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        let Texture { format, is_surface_image, .. } = self.objects.textures[region.texture];
        let size = region.size;
        // After a write of its own, wgpu leaves a surface's image in the wrong layout for other work.
        // It also stages the rows between images, and its row pitch has only 32 bits.
        let suits_wgpu = !is_surface_image
            && (size.depth == 1 || layout.rows_per_image <= format.rows(size.height))
            && layout.bytes_per_row <= u32::MAX.into();
        if suits_wgpu {
            let (layout, size) =
                (linear_layout(layout, format, size), conv::copy_extent(format, size));
            return self.write_natively(|this| {
                this.queue.native.write_texture(this.objects.texels(region), data, layout, size);
            });
        }
        let padded = self.gpu.padded_layout(format, size);
        let rows = padded.rows(format, size).zip(layout.rows(format, size));
        let rows = rows.map(|(to, from)| (to.start, &data[from.start as usize..from.end as usize]));
        let staging = self.stage(padded.footprint_bytes(format, size), rows)?;
        self.record(|recorder, encoder| {
            recorder.copy_texels(encoder, &staging, padded, region, Direction::ToTexture)
        })
    }

    fn write_natively(&mut self, write: impl FnOnce(&Self)) -> Result {
        if !self.queue.held.is_empty() {
            self.send()?;
        }
        self.queue.native_writes += 1;
        self.gpu.checked(|| {
            write(self);
            Ok(())
        })
    }

    /// A buffer to copy from, with each part at its offset. Nothing earlier uses it, so its write
    /// may jump the queue.
    fn stage<'a>(
        &self,
        size_bytes: u64,
        parts: impl IntoIterator<Item = (u64, &'a [u8])>,
    ) -> Result<wgpu::Buffer> {
        self.gpu.checked(|| {
            let usage = conv::buffer_usage(BufferUsage::empty());
            let staging = self.gpu.buffer(Some("a write"), size_bytes, usage)?;
            let size = wgpu::BufferSize::new(staging.size());
            // Where there is no view, wgpu has reported why.
            if let Some(mut view) =
                size.and_then(|size| self.queue.native.write_buffer_with(&staging, 0, size))
            {
                view.slice(..).fill(0);
                for (start, part) in parts {
                    view.slice(start as usize..start as usize + part.len()).copy_from_slice(part);
                }
            }
            Ok(staging)
        })
    }
}
