//! Commands that an encoder takes outside a pass: copies, clears, mips and queries.

use drp2_core::{
    BufferSlice, BufferUsage, Extent3d, Id, Origin3d, Result, TexelLayout, TextureRegion,
    command::*, kind,
};

use super::{GuestSession, target::Drawn};

impl GuestSession {
    pub(super) fn mark_barrier(&mut self, c: &ResourceBarrier) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let (buffer, size_bytes) = (self.ids.handle(c.buffer_id)?, (c.size > 0).then_some(c.size));
        let consumer = match c.dst_stage {
            ConsumerStage::VertexInput => BufferUsage::VERTEX,
            ConsumerStage::Copy => BufferUsage::COPY_SRC,
        };
        let slice = BufferSlice { buffer, offset_bytes: c.offset, size_bytes };
        self.encoders.recorder(key).mark_barrier(slice, consumer)
    }

    pub(super) fn copy_buffer_to_buffer(&mut self, c: &CopyBufferToBuffer) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let source = self.ids.handle::<kind::Buffer>(c.src_buffer_id)?.slice(c.src_offset, c.size);
        let destination = self.ids.handle(c.dst_buffer_id)?;
        self.encoders.recorder(key).copy_buffer_to_buffer(source, destination, c.dst_offset)
    }

    fn region(
        &self,
        id: Id,
        mip_level: u32,
        origin: Origin3d,
        size: Extent3d,
    ) -> Result<TextureRegion> {
        Ok(TextureRegion { texture: self.texture(id)?, mip_level, origin, size: Some(size) })
    }

    pub(super) fn copy_buffer_to_texture(&mut self, c: &CopyBufferToTexture) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let CopyBufferToTexture { src_offset: offset_bytes, bytes_per_row, rows_per_image, .. } =
            *c;
        let source = self.ids.handle(c.src_buffer_id)?;
        let destination = self.region(c.dst_texture_id, c.dst_mip_level, c.dst_origin, c.size)?;
        let layout = TexelLayout { offset_bytes, bytes_per_row, rows_per_image };
        self.encoders.recorder(key).copy_buffer_to_texture(source, layout, destination)
    }

    pub(super) fn copy_texture_to_buffer(&mut self, c: &CopyTextureToBuffer) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let CopyTextureToBuffer { dst_offset: offset_bytes, bytes_per_row, rows_per_image, .. } =
            *c;
        let source = self.region(c.src_texture_id, c.src_mip_level, c.src_origin, c.size)?;
        let destination = self.ids.handle(c.dst_buffer_id)?;
        let layout = TexelLayout { offset_bytes, bytes_per_row, rows_per_image };
        self.encoders.recorder(key).copy_texture_to_buffer(source, destination, layout)
    }

    pub(super) fn copy_texture_to_texture(&mut self, c: &CopyTextureToTexture) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let source = self.region(c.src_texture_id, c.src_mip_level, c.src_origin, c.size)?;
        let destination = self.region(c.dst_texture_id, c.dst_mip_level, c.dst_origin, c.size)?;
        self.encoders.recorder(key).copy_texture_to_texture(source, destination)?;
        let target = Some(self.texture_id(c.dst_texture_id)).filter(|&id| id == TARGET_ID);
        self.encoders.work[key].drawn.follow_with(Drawn(target));
        Ok(())
    }

    pub(super) fn clear_buffer(&mut self, c: &ClearBuffer) -> Result {
        let (key, buffer) = (self.encoder(c.encoder_id)?, self.ids.handle(c.buffer_id)?);
        let slice = BufferSlice { buffer, offset_bytes: c.offset, size_bytes: c.size };
        self.encoders.recorder(key).clear_buffer(slice)
    }

    pub(super) fn generate_mips(&mut self, c: &GenerateMips) -> Result {
        let (key, texture) = (self.encoder(c.encoder_id)?, self.texture(c.texture_id)?);
        self.encoders.recorder(key).generate_mips(texture)
    }

    pub(super) fn write_timestamp(&mut self, c: &WriteTimestamp) -> Result {
        let (key, set) = (self.encoder(c.encoder_id)?, self.ids.handle(c.query_set_id)?);
        self.encoders.recorder(key).write_timestamp(set, c.query_index)
    }

    pub(super) fn resolve_queries(&mut self, c: &ResolveQuerySet) -> Result {
        let (key, set) = (self.encoder(c.encoder_id)?, self.ids.handle(c.query_set_id)?);
        let destination = self.ids.handle(c.dst_buffer_id)?;
        // No set is so large, so a range that saturates is still refused.
        let queries = c.first_query..c.first_query.saturating_add(c.query_count);
        self.encoders.recorder(key).resolve_queries(set, queries, destination, c.dst_offset)
    }
}
