//! Copies between buffers and textures, and into readbacks.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    Extent3d, Object, Origin3d, Result, Slot, TexelLayout, TextureDimension, kind,
    list::{TextureBox, Transfer},
};

use crate::{
    Vulkan,
    barrier::Domain,
    buffer::{Block, Buffer, Fill},
    conv,
    memory::Purpose,
    texture::Texture,
};

const SOURCE: Layout = Layout::TRANSFER_SRC_OPTIMAL;
const DESTINATION: Layout = Layout::TRANSFER_DST_OPTIMAL;

/// Host memory that one copy fills.
pub(crate) struct Readback {
    pub block: Block,
    pub size_bytes: u64,
}

impl Vulkan {
    pub(crate) fn transfer(&mut self, commands: vk::CommandBuffer, transfer: &Transfer) {
        match *transfer {
            Transfer::BufferToBuffer {
                source,
                source_offset_bytes: src_offset,
                destination,
                destination_offset_bytes: dst_offset,
                size_bytes: size,
            } => {
                self.define(source, |buffer| buffer.define_to(src_offset + size));
                self.define(destination, |buffer| {
                    buffer.define_around(dst_offset..dst_offset + size)
                });
                self.barriers.begin(Domain::Transfer);
                let destination = self.access_buffer(destination, true);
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
        }
    }

    pub(crate) fn read_bytes(
        &mut self,
        readback: &Object<kind::Readback>,
        source: Slot<kind::Buffer>,
        src_offset: u64,
    ) -> Result {
        let (commands, destination) = self.create_readback(readback)?;
        let size = readback.size_bytes;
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
        let block = self.store.block(&self.gpu, Purpose::Readback, size_bytes)?;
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

    fn access_box(&mut self, region: &TextureBox, layout: Layout) {
        let texture = &mut self.textures[region.texture];
        let range = texture.subresources(region);
        texture.access(&mut self.barriers, range, layout, layout == DESTINATION);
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
        self.access_box(destination, DESTINATION);
        let (device, texture) = (&self.gpu.device, &self.textures[destination.texture]);
        self.barriers.record(device, commands);
        // SAFETY: the validator has checked the box and the layout, and the barrier is recorded.
        for_each_region(texture, destination, layout, |region| unsafe {
            device.cmd_copy_buffer_to_image(commands, source, texture.raw, DESTINATION, &[region]);
        });
    }

    /// Finishes a step that has declared its destination.
    fn copy_from_texture(
        &mut self,
        commands: vk::CommandBuffer,
        source: &TextureBox,
        destination: vk::Buffer,
        layout: TexelLayout,
    ) {
        self.access_box(source, SOURCE);
        let (device, texture) = (&self.gpu.device, &self.textures[source.texture]);
        self.barriers.record(device, commands);
        // SAFETY: the validator has checked the box and the layout, and the barrier is recorded.
        for_each_region(texture, source, layout, |region| unsafe {
            device.cmd_copy_image_to_buffer(commands, texture.raw, SOURCE, destination, &[region]);
        });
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
        self.access_box(destination, DESTINATION);
        self.access_box(source, SOURCE);
        let device = &self.gpu.device;
        self.barriers.record(device, commands);

        let (from, to) = (&self.textures[source.texture], &self.textures[destination.texture]);
        let (src_subresource, src_offset) = from.locate(source);
        let (dst_subresource, dst_offset) = to.locate(destination);
        // Between layers and slices, the extent counts the slices.
        let deepest = if to.desc.dimension == TextureDimension::D3 { to } else { from };
        let extent = conv::extent(source.size, deepest.desc.dimension);
        let region =
            vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
        // SAFETY: the validator has checked the boxes and formats, and the barrier is recorded.
        unsafe {
            device.cmd_copy_image(commands, from.raw, SOURCE, to.raw, DESTINATION, &[region])
        };
    }
}

/// Describes a copy between a box and a buffer: in one region, or row by row where the stride is
/// more than Vulkan can express.
fn for_each_region(
    texture: &Texture,
    region: &TextureBox,
    layout: TexelLayout,
    mut copy: impl FnMut(vk::BufferImageCopy),
) {
    let (format, size) = (texture.desc.format, region.size);
    let (block_width, block_height) = format.block_texels();
    let tight = |region: &TextureBox, buffer_offset| {
        let (image_subresource, image_offset) = texture.locate(region);
        vk::BufferImageCopy::default()
            .buffer_offset(buffer_offset)
            .image_subresource(image_subresource)
            .image_offset(image_offset)
            .image_extent(conv::extent(region.size, texture.desc.dimension))
    };
    if let Ok(bytes_per_row) = i32::try_from(layout.bytes_per_row) {
        let row_length = bytes_per_row as u32 / format.size_bytes() * block_width;
        let image_height = if size.depth > 1 { layout.rows_per_image * block_height } else { 0 };
        let whole = tight(region, layout.offset_bytes);
        return copy(whole.buffer_row_length(row_length).buffer_image_height(image_height));
    }
    let rows = format.rows(size.height);
    for (index, bytes) in (0..).zip(layout.rows(format, size)) {
        let (Origin3d { x, y, z }, down) = (region.origin, index % rows * block_height);
        let origin = Origin3d { x, y: y + down, z: z + index / rows };
        let size = Extent3d::d2(size.width, block_height.min(size.height - down));
        copy(tight(&TextureBox { origin, size, ..*region }, bytes.start));
    }
}
