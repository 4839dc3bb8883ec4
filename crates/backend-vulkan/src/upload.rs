//! Bytes from the host: straight into an idle buffer's memory, or else through the upload ring.

use std::{mem::MaybeUninit, ops::Range, time::Duration};

use ash::vk;
use drp2_core::{
    Code, Extent3d, Origin3d, Result, Slot, TexelLayout, TextureFormat, copy_bytes, kind,
    list::TextureBox,
};

use crate::{Vulkan, barrier::Domain, memory::Purpose, resource::Resource, writes::Write};

/// A multiple of every texel size.
const TEXEL_ALIGNMENT: u64 = 16;

/// Room in the ring, and the command buffer that is to copy from it.
struct Staging {
    commands: vk::CommandBuffer,
    source: vk::Buffer,
    offset_bytes: u64,
}

/// A write whose bytes lie in the ring.
#[derive(Clone, Copy)]
pub(crate) enum Staged {
    Bytes(Write),
    /// The first piece of a write comes with the whole of it.
    Texels {
        layout: TexelLayout,
        piece: TextureBox,
        whole: Option<TextureBox>,
    },
}

impl Staged {
    #[inline]
    pub(crate) fn destination(&self) -> Resource {
        match self {
            Self::Bytes(write) => Resource::Buffer(write.buffer),
            Self::Texels { piece, .. } => Resource::Texture(piece.texture),
        }
    }
}

impl Vulkan {
    #[inline]
    pub(crate) fn upload_bytes(
        &mut self,
        slot: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        self.queue.check()?;
        let buffer = &mut self.buffers[slot];
        if buffer.takes_direct_write(offset_bytes)
            && self.queue.has_completed(&self.gpu, buffer.last_use(self.last_replay))?
        {
            let range = offset_bytes..offset_bytes + data.len() as u64;
            let fill = buffer.define_around(range.clone());
            debug_assert!(fill.is_none(), "the host zeroes around a direct write");
            // SAFETY: the last step that used the buffer has completed, and nothing is queued.
            copy_bytes(unsafe { buffer.block.bytes(range) }, data);
            return Ok(());
        }
        let piece_bytes = self.ring.piece_bytes() as usize;
        let pieces = data.chunks(piece_bytes).zip((offset_bytes..).step_by(piece_bytes));
        self.in_pieces(pieces, |this, (data, offset_bytes)| {
            let size_bytes = data.len() as u64;
            let staging = this.stage(size_bytes, 4, |room| copy_bytes(room, data))?;
            let write =
                Write { buffer: slot, from: staging.offset_bytes, to: offset_bytes, size_bytes };
            this.write_staged(staging.commands, staging.source, Staged::Bytes(write));
            Ok(())
        })
    }

    pub(crate) fn upload_texels(
        &mut self,
        region: TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        let format = self.textures[region.texture].desc.format;
        let pieces = split(region.size, format, self.ring.piece_bytes());
        self.in_pieces(pieces, |this, (start, size)| {
            let rows_before = u64::from(start.z) * u64::from(layout.rows_per_image)
                + u64::from(format.rows(start.y));
            let offset_bytes = layout.offset_bytes + rows_before * layout.bytes_per_row;
            let from = TexelLayout { offset_bytes, ..layout };
            let tight = TexelLayout::tight(format, size);
            let staging =
                this.stage(tight.footprint_bytes(format, size), TEXEL_ALIGNMENT, |room| {
                    pack_rows(room, data, from, format, size);
                })?;
            let Staging { commands, source, offset_bytes } = staging;
            let Origin3d { x, y, z } = region.origin;
            let origin = Origin3d { x, y: y + start.y, z: z + start.z };
            let texels = Staged::Texels {
                layout: TexelLayout { offset_bytes, ..tight },
                piece: TextureBox { origin, size, ..region },
                whole: (start == Origin3d::default()).then_some(region),
            };
            this.write_staged(commands, source, texels);
            Ok(())
        })
    }

    #[inline(always)]
    pub(crate) fn write_staged(
        &mut self,
        commands: vk::CommandBuffer,
        source: vk::Buffer,
        staged: Staged,
    ) {
        if self.journal.is_some() {
            self.remember_write(source, staged);
        }
        self.activate(staged.destination());
        match staged {
            Staged::Bytes(write) => {
                self.writes.push(&mut self.buffers[write.buffer], source, write)
            }
            Staged::Texels { layout, piece, whole } => {
                whole.inspect(|whole| self.zero_around_box(commands, whole));
                self.barriers.begin(Domain::Transfer);
                self.copy_to_texture(commands, source, layout, &piece);
            }
        }
    }

    /// Uploads each piece, sending the one before so that the GPU copies while the host does.
    fn in_pieces<T>(
        &mut self,
        mut pieces: impl Iterator<Item = T>,
        mut upload: impl FnMut(&mut Self, T) -> Result,
    ) -> Result {
        pieces.next().map_or(Ok(()), |first| upload(self, first))?;
        pieces.try_for_each(|piece| {
            // What cannot be sent now goes with a later piece, and a lost device fails the upload.
            let _ = self.send();
            // Half an upload cannot be taken back.
            upload(self, piece).map_err(|error| self.queue.lose(error))
        })
    }

    /// Finds room in the ring, and has `fill` write all of it.
    #[inline]
    fn stage(
        &mut self,
        size_bytes: u64,
        alignment: u64,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]),
    ) -> Result<Staging> {
        loop {
            let commands = self.queue.commands(&self.gpu)?;
            if let Some(range) = self.ring.take(size_bytes, alignment)
                && let Some(block) = &mut self.ring.block
            {
                let staging = Staging { commands, source: block.raw, offset_bytes: range.start };
                // SAFETY: the ring hands out only bytes that no unfinished work uses.
                fill(unsafe { block.bytes(range) });
                return Ok(staging);
            }
            self.make_room(size_bytes)?;
        }
    }

    /// Frees part of the ring: by what has completed, else by growing, else by waiting.
    #[cold]
    fn make_room(&mut self, size_bytes: u64) -> Result {
        if let Some(oldest) = self.ring.oldest()
            && self.queue.has_completed(&self.gpu, oldest)?
        {
            self.release_ring();
            return Ok(());
        }
        // What fills the ring from a host's command buffer cannot be sent or waited for.
        let can_wait = self.journal.is_none() || self.ring.oldest().is_some();
        let another = (!can_wait).then_some(self.ring.max_bytes);
        if let Some(capacity_bytes) = self.ring.next_capacity(size_bytes).or(another) {
            match self.store.block(&self.gpu, Purpose::Upload, capacity_bytes) {
                Ok(block) => {
                    self.gpu.name(block.raw, "drp2 upload ring");
                    self.record_writes();
                    self.ring.replace(Some(block), self.barriers.step());
                    return Ok(());
                }
                Err(error)
                    if error.code() == Code::OutOfMemory
                        && can_wait
                        && size_bytes <= self.ring.capacity_bytes() => {}
                Err(error) => return Err(error),
            }
        }
        self.send()?;
        let oldest = self.ring.oldest().unwrap_or(self.queue.sent());
        self.queue.wait_for_step(&self.gpu, oldest, Duration::MAX)?;
        self.release_ring();
        Ok(())
    }

    pub(crate) fn release_ring(&mut self) {
        for outgrown in self.ring.release(self.queue.completed()) {
            self.store.recycle_block(&self.gpu, outgrown);
        }
    }
}

/// Cuts a box into whole images, or into bands of rows, of at most `max_bytes` or one row each.
pub(crate) fn split(
    size: Extent3d,
    format: TextureFormat,
    max_bytes: u64,
) -> impl Iterator<Item = (Origin3d, Extent3d)> {
    let rows = (max_bytes / format.row_bytes(size.width)).max(1) as u32;
    let images = (rows / format.rows(size.height)).max(1);
    let band = rows.min(format.rows(size.height)) * format.block_texels().1;
    (0..size.depth).step_by(images as usize).flat_map(move |z| {
        (0..size.height).step_by(band as usize).map(move |y| {
            let (height, depth) = (band.min(size.height - y), images.min(size.depth - z));
            (Origin3d { x: 0, y, z }, Extent3d { width: size.width, height, depth })
        })
    })
}

fn pack_rows(
    packed: &mut [MaybeUninit<u8>],
    data: &[u8],
    layout: TexelLayout,
    format: TextureFormat,
    size: Extent3d,
) {
    let part = |range: Range<u64>| &data[range.start as usize..range.end as usize];
    let footprint_bytes = layout.footprint_bytes(format, size);
    if footprint_bytes == packed.len() as u64 {
        return copy_bytes(
            packed,
            part(layout.offset_bytes..layout.offset_bytes + footprint_bytes),
        );
    }
    let rows = packed.chunks_exact_mut(format.row_bytes(size.width) as usize);
    rows.zip(layout.rows(format, size)).for_each(|(row, range)| copy_bytes(row, part(range)));
}
