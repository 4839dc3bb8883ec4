//! Writes, copies, clears, mip generation and queries outside a pass.

use drp2::{
    BufferUsage, Extent3d, FormatFeatures, Id, Origin3d, QueryType, TexelLayout, TextureDesc,
    TextureDimension, TextureFormat, TextureUsage,
};
use serde_json::json;

use super::{Generator, dice::base64};

/// A box of texels.
#[derive(Clone, Copy)]
pub struct Region {
    pub texture: Id,
    pub format: TextureFormat,
    pub mip_level: u32,
    pub origin: Origin3d,
    pub size: Extent3d,
}

pub fn is_copyable(desc: &TextureDesc) -> bool {
    desc.sample_count == 1 && !desc.format.has_private_layout()
}

impl Generator<'_> {
    pub fn write_buffer(&mut self) -> Option<()> {
        let (id, size) = self.buffer(BufferUsage::COPY_DST, 1)?;
        self.write_to_buffer(id, size)
    }

    pub fn write_to_buffer(&mut self, id: Id, size_bytes: u64) -> Option<()> {
        let (offset, size) = self.dice.span(size_bytes);
        let size = if self.dice.one_in(20) { size } else { size.min(1500) };
        let data = base64(&self.dice.bytes(size));
        self.send(json!({"cmd": "WriteBuffer", "buffer_id": id, "offset": offset, "size": size, "data": data}))
    }

    pub fn write_texture(&mut self) -> Option<()> {
        let to = self.region(TextureUsage::COPY_DST)?;
        let (layout, footprint) = self.layout(to);
        let data = base64(&self.dice.bytes(footprint));
        self.send(json!({
            "cmd": "WriteTexture", "texture_id": to.texture, "mip_level": to.mip_level,
            "origin": to.origin, "size": to.size, "bytes_per_row": layout.bytes_per_row,
            "rows_per_image": layout.rows_per_image, "data": data,
        }))
    }

    pub fn transfer(&mut self, encoder: Id) -> Option<()> {
        match self.dice.below(12) {
            0..2 => self.copy_buffer(encoder),
            2..4 => self.copy_to_texture(encoder),
            4..6 => {
                let from = self.region(TextureUsage::COPY_SRC)?;
                let (layout, footprint) = self.layout(from);
                let to = self.place(BufferUsage::COPY_DST, footprint, from.format.size_bytes())?;
                self.copy_to_buffer(encoder, from, layout, to)
            }
            6..9 => self.copy_texture(encoder),
            9 => {
                let (id, size) = self.buffer(BufferUsage::COPY_DST, 1)?;
                let (offset, size) = self.dice.span(size);
                let size = self.dice.maybe(2, &[size]);
                self.send(json!({"cmd": "ClearBuffer", "encoder_id": encoder, "buffer_id": id, "offset": offset, "size": size}))
            }
            10 => self.generate_mips(encoder),
            _ => {
                let (id, _) = self.buffer(BufferUsage::STORAGE | BufferUsage::COPY_SRC, 1)?;
                self.send(json!({
                    "cmd": "ResourceBarrier", "encoder_id": encoder, "buffer_id": id,
                    "src_stage": "COMPUTE", "src_access": "STORAGE_WRITE",
                    "dst_stage": "COPY", "dst_access": "COPY_READ",
                }))
            }
        }
    }

    pub fn query(&mut self, encoder: Id) -> Option<()> {
        let query_type = self.dice.pick(QueryType::ALL);
        let (set, count) = self.query_set(query_type)?;
        if query_type == QueryType::Timestamp && !self.dice.one_in(3) {
            let index = self.dice.below(count);
            self.send(json!({"cmd": "WriteTimestamp", "encoder_id": encoder, "query_set_id": set, "query_index": index}));
        }
        self.resolve(encoder, set, count)
    }

    pub fn resolve(&mut self, encoder: Id, set: Id, count: u32) -> Option<()> {
        let (first, count) = self.dice.span(count.into());
        let (buffer, offset) = self.place(BufferUsage::QUERY_RESOLVE, count * 8, 8)?;
        self.send(json!({
            "cmd": "ResolveQuerySet", "encoder_id": encoder, "query_set_id": set,
            "first_query": first, "query_count": count, "dst_buffer_id": buffer, "dst_offset": offset,
        }))
    }

    /// A buffer, and an aligned offset in it that has room for `size_bytes`.
    pub fn place(
        &mut self,
        usage: BufferUsage,
        size_bytes: u64,
        alignment: u32,
    ) -> Option<(Id, u64)> {
        let ((id, total), alignment) = (self.buffer(usage, size_bytes)?, u64::from(alignment));
        Some((id, self.dice.up_to((total - size_bytes) / alignment) * alignment))
    }

    fn region(&mut self, usage: TextureUsage) -> Option<Region> {
        let format = self.format(FormatFeatures::TEXTURE, |format| !format.has_private_layout())?;
        let desc = self.shape(format, usage);
        let (texture, desc) = self.texture(desc, |_, old| is_copyable(old))?;
        let mip_level = self.dice.below(desc.mip_level_count);
        let (whole, (columns, rows)) = (desc.mip_size(mip_level), desc.format.block_texels());
        let mut side = |length: u32, block: u32| {
            let (first, count) = self.dice.span32(length.div_ceil(block));
            let part = (first * block, (count * block).min(length - first * block));
            if desc.format.is_color() { part } else { (0, length) }
        };
        let ((x, width), (y, height)) = (side(whole.width, columns), side(whole.height, rows));
        let (z, depth) = self.dice.span32(whole.depth);
        let (origin, size) = (Origin3d { x, y, z }, Extent3d { width, height, depth });
        Some(Region { texture, format: desc.format, mip_level, origin, size })
    }

    /// A layout with padding or none, and the bytes that the region spans in it.
    fn layout(&mut self, Region { format, size, .. }: Region) -> (TexelLayout, u64) {
        let mut layout = TexelLayout::tight(format, size);
        let texel = u64::from(format.size_bytes());
        let row = layout.bytes_per_row;
        layout.bytes_per_row = self.dice.pick(&[row, row, row + texel, row.next_multiple_of(256)]);
        layout.rows_per_image += self.dice.pick(&[0, 0, 1]);
        (layout, layout.footprint_bytes(format, size))
    }

    fn copy_buffer(&mut self, encoder: Id) -> Option<()> {
        let (source, total) = self.buffer(BufferUsage::COPY_SRC, 1)?;
        let (from, size) = self.dice.span(total);
        let (destination, to) = self.place(BufferUsage::COPY_DST, size, 1)?;
        self.send(json!({
            "cmd": "CopyBufferToBuffer", "encoder_id": encoder, "src_buffer_id": source,
            "src_offset": from, "dst_buffer_id": destination, "dst_offset": to, "size": size,
        }))
    }

    fn copy_to_texture(&mut self, encoder: Id) -> Option<()> {
        let to = self.region(TextureUsage::COPY_DST)?;
        let (layout, footprint) = self.layout(to);
        let (buffer, offset) =
            self.place(BufferUsage::COPY_SRC, footprint, to.format.size_bytes())?;
        self.send(json!({
            "cmd": "CopyBufferToTexture", "encoder_id": encoder, "src_buffer_id": buffer,
            "src_offset": offset, "bytes_per_row": layout.bytes_per_row,
            "rows_per_image": layout.rows_per_image, "dst_texture_id": to.texture,
            "dst_mip_level": to.mip_level, "dst_origin": to.origin, "size": to.size,
        }))
    }

    pub fn copy_to_buffer(
        &mut self,
        encoder: Id,
        from: Region,
        layout: TexelLayout,
        (buffer, offset): (Id, u64),
    ) -> Option<()> {
        self.send(json!({
            "cmd": "CopyTextureToBuffer", "encoder_id": encoder, "src_texture_id": from.texture,
            "src_mip_level": from.mip_level, "src_origin": from.origin, "size": from.size,
            "dst_buffer_id": buffer, "dst_offset": offset, "bytes_per_row": layout.bytes_per_row,
            "rows_per_image": layout.rows_per_image,
        }))
    }

    fn copy_texture(&mut self, encoder: Id) -> Option<()> {
        let from = self.region(TextureUsage::COPY_SRC)?;
        let fits = |room: Extent3d| {
            room.width >= from.size.width
                && room.height >= from.size.height
                && room.depth >= from.size.depth
        };
        let source = *self.state.textures.get(&from.texture)?;
        let format = from.format.srgb_twin().filter(|_| self.dice.one_in(3)).unwrap_or(from.format);
        let like = TextureDesc { format, usage: TextureUsage::COPY_DST, ..source };
        let (texture, desc) =
            self.texture(like, |_, old| old.format == format && fits(old.size))?;
        let mip_level =
            self.dice.any((0..desc.mip_level_count).filter(|&mip| fits(desc.mip_size(mip))))?;
        let (room, (columns, rows)) = (desc.mip_size(mip_level), format.block_texels());
        let mut start =
            |spare: u32, block: u32| self.dice.up_to((spare / block).into()) as u32 * block;
        let origin = Origin3d {
            x: start(room.width - from.size.width, columns),
            y: start(room.height - from.size.height, rows),
            z: start(room.depth - from.size.depth, 1),
        };
        self.send(json!({
            "cmd": "CopyTextureToTexture", "encoder_id": encoder, "src_texture_id": from.texture,
            "src_mip_level": from.mip_level, "src_origin": from.origin, "dst_texture_id": texture,
            "dst_mip_level": mip_level, "dst_origin": origin, "size": from.size,
        }))
    }

    fn generate_mips(&mut self, encoder: Id) -> Option<()> {
        let format = self
            .format(FormatFeatures::ATTACHMENT | FormatFeatures::FILTER, TextureFormat::is_color)?;
        let usage = TextureUsage::TEXTURE_BINDING | TextureUsage::RENDER_ATTACHMENT;
        let desc = TextureDesc { dimension: TextureDimension::D2, ..self.shape(format, usage) };
        let (id, _) = self.texture(desc.mipmapped(), |_, old| old.mip_level_count > 1)?;
        self.send(json!({"cmd": "GenerateMips", "encoder_id": encoder, "texture_id": id}))
    }
}
