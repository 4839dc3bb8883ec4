//! Copies between buffers and textures, clears, and copies into readbacks.

use std::ops::Range;

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    Object, Result, Slot, TexelLayout, kind,
    list::{TextureBox, Transfer},
};

use crate::{
    Vulkan,
    barrier::Domain,
    buffer::{Block, Buffer, Fill, WORD_BYTES},
    memory::Purpose,
    resource::Resource,
    texture::Texture,
};

pub(crate) const SOURCE: Layout = Layout::TRANSFER_SRC_OPTIMAL;
pub(crate) const DESTINATION: Layout = Layout::TRANSFER_DST_OPTIMAL;

/// Host memory that one copy fills.
pub(crate) struct Readback {
    pub block: Block,
    pub size_bytes: u64,
}

impl Vulkan {
    pub(crate) fn transfer(&mut self, commands: vk::CommandBuffer, transfer: &Transfer) {
        Resource::of(transfer).for_each(|resource| self.activate(resource));
        match *transfer {
            Transfer::BufferToBuffer {
                source,
                source_offset_bytes: src_offset,
                destination,
                destination_offset_bytes: dst_offset,
                size_bytes: size,
            } => {
                self.define(source, |buffer| buffer.define_to(src_offset + size));
                let destination =
                    self.begin_overwriting(destination, dst_offset..dst_offset + size);
                let region = vk::BufferCopy { src_offset, dst_offset, size };
                self.copy_from_buffer(commands, source, destination, region);
            }
            Transfer::BufferToTexture { source, layout, destination } => {
                let format = self.textures[destination.texture].desc.format;
                let end = layout.offset_bytes + layout.footprint_bytes(format, destination.size);
                self.define(source, |buffer| buffer.define_to(end));
                self.zero_around_box(commands, &destination);
                self.barriers.begin(Domain::Transfer);
                let source = self.access_buffer(source, false);
                self.copy_to_texture(commands, source, layout, &destination);
            }
            Transfer::TextureToBuffer { source, destination, layout } => {
                let format = self.textures[source.texture].desc.format;
                let footprint = |layout: TexelLayout| layout.footprint_bytes(format, source.size);
                let range = layout.offset_bytes..layout.offset_bytes + footprint(layout);
                if footprint(layout) == footprint(TexelLayout::tight(format, source.size)) {
                    self.define(destination, |buffer| buffer.define_around(range));
                } else {
                    self.define(destination, |buffer| buffer.define_to(range.end));
                }
                self.zero_box(commands, &source);
                self.barriers.begin(Domain::Transfer);
                let destination = self.access_buffer(destination, true);
                self.copy_from_texture(commands, &source, destination, layout);
            }
            Transfer::TextureToTexture { source, destination } => {
                self.copy_between_textures(commands, &source, &destination);
            }
            Transfer::ClearBuffer { buffer, offset_bytes, size_bytes } => {
                self.clear_buffer(commands, buffer, offset_bytes..offset_bytes + size_bytes);
            }
            Transfer::GenerateMips(texture) => self.generate_mips(commands, texture),
            Transfer::ResolveQueries { set, queries, destination, offset_bytes } => {
                self.resolve_queries(commands, set, queries, destination, offset_bytes);
            }
        }
    }

    /// A fill takes whole words, so the bytes at either end are copied from the store's zeros.
    fn clear_buffer(
        &mut self,
        commands: vk::CommandBuffer,
        slot: Slot<kind::Buffer>,
        bytes: Range<u64>,
    ) {
        let raw = self.begin_overwriting(slot, bytes.clone());
        let device = &self.gpu.device;
        self.barriers.record(device, commands);
        let start = bytes.start.next_multiple_of(WORD_BYTES).min(bytes.end);
        let end = (bytes.end - bytes.end % WORD_BYTES).max(start);
        if start < end {
            // SAFETY: these are whole words of a range that the validator has checked.
            unsafe { device.cmd_fill_buffer(commands, raw, start, end - start, 0) };
        }
        for edge in [bytes.start..start, end..bytes.end].into_iter().filter(|edge| !edge.is_empty())
        {
            let zeros = self.store.zeros.as_ref().expect("preparing the list has made them").raw;
            let region =
                vk::BufferCopy::default().dst_offset(edge.start).size(edge.end - edge.start);
            // SAFETY: as above, and an edge is shorter than the zeros.
            unsafe { device.cmd_copy_buffer(commands, zeros, raw, &[region]) };
        }
    }

    /// Begins a step that copies over all of `bytes`.
    pub(crate) fn begin_overwriting(
        &mut self,
        slot: Slot<kind::Buffer>,
        bytes: Range<u64>,
    ) -> vk::Buffer {
        self.define(slot, |buffer| buffer.define_around(bytes));
        self.barriers.begin(Domain::Transfer);
        self.access_buffer(slot, true)
    }

    pub(crate) fn read_bytes(
        &mut self,
        readback: &Object<kind::Readback>,
        source: Slot<kind::Buffer>,
        src_offset: u64,
    ) -> Result {
        let (commands, destination) = self.create_readback(readback)?;
        let size = readback.size_bytes;
        self.remember(Resource::Buffer(source));
        self.activate(Resource::Buffer(source));
        self.define(source, |buffer| buffer.define_to(src_offset + size));
        self.barriers.begin(Domain::Transfer);
        let region = vk::BufferCopy { src_offset, dst_offset: 0, size };
        self.copy_from_buffer(commands, source, destination, region);
        Ok(())
    }

    pub(crate) fn read_texels(
        &mut self,
        readback: &Object<kind::Readback>,
        source: &TextureBox,
    ) -> Result {
        let (commands, destination) = self.create_readback(readback)?;
        let layout = TexelLayout::tight(self.textures[source.texture].desc.format, source.size);
        self.remember(Resource::Texture(source.texture));
        self.activate(Resource::Texture(source.texture));
        self.zero_box(commands, source);
        self.barriers.begin(Domain::Transfer);
        self.copy_from_texture(commands, source, destination, layout);
        Ok(())
    }

    fn create_readback(
        &mut self,
        readback: &Object<kind::Readback>,
    ) -> Result<(vk::CommandBuffer, vk::Buffer)> {
        let commands = self.queue.commands(&self.gpu)?;
        let size_bytes = readback.size_bytes;
        let block = self.store.block(&self.gpu, Purpose::Host, size_bytes)?;
        let raw = block.raw;
        self.gpu.name(raw, readback.label());
        self.readbacks.insert(readback.slot(), Readback { block, size_bytes });
        self.host_will_read = true;
        Ok((commands, raw))
    }

    /// Zeroes what `define` finds unwritten, and records it with every other queued write.
    fn define(
        &mut self,
        slot: Slot<kind::Buffer>,
        define: impl FnOnce(&mut Buffer) -> Option<Fill>,
    ) {
        self.writes.define(slot, &mut self.buffers[slot], define);
        self.record_writes();
    }

    fn zero_box(&mut self, commands: vk::CommandBuffer, region: &TextureBox) {
        let texture = &mut self.textures[region.texture];
        texture.zero(&self.gpu.device, commands, &mut self.barriers, texture.subresources(region));
    }

    /// Readies a box for being overwritten.
    pub(crate) fn zero_around_box(&mut self, commands: vk::CommandBuffer, region: &TextureBox) {
        if !self.textures[region.texture].is_covered_by(region) {
            self.zero_box(commands, region);
        }
    }

    fn access_buffer(&mut self, slot: Slot<kind::Buffer>, writes: bool) -> vk::Buffer {
        let buffer = &mut self.buffers[slot];
        self.barriers.access(&mut buffer.history, writes);
        buffer.block.raw
    }

    /// Returns the layout that the box will have.
    fn access_box(&mut self, region: &TextureBox, layout: Layout, writes: bool) -> Layout {
        let texture = &mut self.textures[region.texture];
        let range = texture.subresources(region);
        texture.tracking.access(&mut self.barriers, range, layout, writes);
        texture.tracking.layout(layout)
    }

    /// Finishes a step that has declared its destination.
    fn copy_from_buffer(
        &mut self,
        commands: vk::CommandBuffer,
        source: Slot<kind::Buffer>,
        destination: vk::Buffer,
        region: vk::BufferCopy,
    ) {
        let source = self.access_buffer(source, false);
        self.barriers.record(&self.gpu.device, commands);
        // SAFETY: the validator has found both ranges in bounds and apart.
        unsafe { self.gpu.device.cmd_copy_buffer(commands, source, destination, &[region]) };
    }

    /// Finishes a step that has declared its source.
    pub(crate) fn copy_to_texture(
        &mut self,
        commands: vk::CommandBuffer,
        source: vk::Buffer,
        layout: TexelLayout,
        destination: &TextureBox,
    ) {
        let written = self.access_box(destination, DESTINATION, true);
        let (device, texture) = (&self.gpu.device, &self.textures[destination.texture]);
        self.barriers.record(device, commands);
        let regions = [describe(texture, destination, layout)];
        // SAFETY: the validator has checked the box and the layout, and the barrier is recorded.
        unsafe {
            device.cmd_copy_buffer_to_image(commands, source, texture.raw, written, &regions)
        };
    }

    /// Finishes a step that has declared its destination.
    fn copy_from_texture(
        &mut self,
        commands: vk::CommandBuffer,
        source: &TextureBox,
        destination: vk::Buffer,
        layout: TexelLayout,
    ) {
        let read = self.access_box(source, SOURCE, false);
        let (device, texture) = (&self.gpu.device, &self.textures[source.texture]);
        self.barriers.record(device, commands);
        let regions = [describe(texture, source, layout)];
        // SAFETY: the validator has checked the box and the layout, and the barrier is recorded.
        unsafe {
            device.cmd_copy_image_to_buffer(commands, texture.raw, read, destination, &regions)
        };
    }

    fn copy_between_textures(
        &mut self,
        commands: vk::CommandBuffer,
        source: &TextureBox,
        destination: &TextureBox,
    ) {
        self.zero_box(commands, source);
        self.zero_around_box(commands, destination);
        self.barriers.begin(Domain::Transfer);
        // A subresource that holds part of both boxes can have only one layout.
        let is_one_level =
            (source.texture, source.mip_level) == (destination.texture, destination.mip_level);
        let [read, written] =
            if is_one_level { [Layout::GENERAL; 2] } else { [SOURCE, DESTINATION] };
        let written = self.access_box(destination, written, true);
        let read = self.access_box(source, read, false);
        let device = &self.gpu.device;
        self.barriers.record(device, commands);

        let (from, to) = (&self.textures[source.texture], &self.textures[destination.texture]);
        let locate =
            |texture: &Texture, at: &TextureBox| texture.locate(at.mip_level, at.origin, at.size);
        let region = between(locate(from, source), locate(to, destination));
        // SAFETY: the validator has checked the boxes and formats, and the barrier is recorded.
        unsafe { device.cmd_copy_image(commands, from.raw, read, to.raw, written, &[region]) };
    }
}

/// Describes a copy between two boxes that have been [located](Texture::locate).
pub(crate) fn between(src: vk::BufferImageCopy, dst: vk::BufferImageCopy) -> vk::ImageCopy {
    // Between layers and slices, the extent counts the slices.
    let depth = src.image_extent.depth.max(dst.image_extent.depth);
    vk::ImageCopy {
        src_subresource: src.image_subresource,
        src_offset: src.image_offset,
        dst_subresource: dst.image_subresource,
        dst_offset: dst.image_offset,
        extent: vk::Extent3D { depth, ..src.image_extent },
    }
}

/// Describes a copy between a box and a buffer. The validator keeps strides within 31 bits.
fn describe(texture: &Texture, region: &TextureBox, layout: TexelLayout) -> vk::BufferImageCopy {
    let format = texture.desc.format;
    let (block_width, block_height) = format.block_texels();
    let rows_per_image = if region.size.depth > 1 { layout.rows_per_image } else { 0 };
    vk::BufferImageCopy {
        buffer_offset: layout.offset_bytes,
        buffer_row_length: layout.bytes_per_row as u32 / format.size_bytes() * block_width,
        buffer_image_height: rows_per_image.saturating_mul(block_height),
        ..texture.locate(region.mip_level, region.origin, region.size)
    }
}
