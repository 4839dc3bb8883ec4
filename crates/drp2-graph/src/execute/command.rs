//! Work on the graph's encoder, outside a render or compute pass.

use std::ops::Range;

use drp2::{
    Backend, BufferSlice, Color, Encoder, Extent3d, Origin3d, QuerySet, QuerySetDesc, Recording,
    TexelLayout, TextureDimension, TextureFormat, backend::AnyBackend,
};
use smallvec::SmallVec;

use super::{BufferArg, ComputeContext, RenderContext, resolve::Resolver};
use crate::{
    Attach, Result, Token,
    pass::{Texels, Transfer},
    role::{Attachment, BufferDestination, BufferSource, TextureDestination, TextureSource},
};

/// The graph's encoder, with no way to finish or submit it.
pub struct CommandContext<'a, B: Backend = AnyBackend> {
    pub(super) encoder: &'a mut Encoder,
    pub(super) resolver: Resolver<'a, B>,
}

impl<B: Backend> CommandContext<'_, B> {
    /// Opens a render pass, which ends when it is dropped.
    pub fn render_pass(
        &mut self,
        label: &str,
        colors: &[Attach<Token<Attachment>, Color>],
        depth: Option<Attach<Token<Attachment>, f32>>,
    ) -> Result<RenderContext<'_, B>> {
        let spend = |token, _| self.resolver.spend(token);
        let colors: SmallVec<_, 8> =
            colors.iter().map(|color| color.try_map(spend)).collect::<Result<_>>()?;
        let depth =
            depth.map(|depth| depth.try_map(|token, _| self.resolver.spend(token))).transpose()?;
        RenderContext::open(self.encoder, label, self.resolver.reborrow(), &colors, depth)
    }

    /// Opens a compute pass, which ends when it is dropped.
    pub fn compute_pass(&mut self, label: &str) -> Result<ComputeContext<'_, B>> {
        ComputeContext::open(self.encoder, label, self.resolver.reborrow())
    }

    /// Writes zeros.
    pub fn clear_buffer<'f>(
        &mut self,
        buffer: impl Into<BufferArg<'f, BufferDestination>>,
    ) -> Result {
        Ok(self.encoder.clear_buffer(self.resolver.slice(buffer.into(), 0)?)?)
    }

    /// Copies all of `source` to the start of `destination`.
    pub fn copy_buffer_to_buffer<'f>(
        &mut self,
        source: impl Into<BufferArg<'f, BufferSource>>,
        destination: impl Into<BufferArg<'f, BufferDestination>>,
    ) -> Result {
        let source = self.resolver.slice(source.into(), 0)?;
        let rest = self
            .resolver
            .device
            .buffer_desc(source.buffer)?
            .size_bytes
            .saturating_sub(source.offset_bytes);
        let to = self.resolver.slice(destination.into(), source.size_bytes.unwrap_or(rest))?;
        Ok(self.encoder.copy_buffer_to_buffer(source, to.buffer, to.offset_bytes)?)
    }

    /// Fills all of `destination` with tightly packed texels.
    pub fn copy_buffer_to_texture<'f>(
        &mut self,
        source: impl Into<BufferArg<'f, BufferSource>>,
        destination: Token<TextureDestination>,
    ) -> Result {
        let (to, format) = self.all_texels(destination)?;
        let (from, layout) = self.tight(source.into(), format, to.size)?;
        Ok(self.encoder.copy_buffer_to_texture(from.buffer, layout, self.resolver.texels(to))?)
    }

    /// Packs all of `source` tightly at the start of `destination`.
    pub fn copy_texture_to_buffer<'f>(
        &mut self,
        source: Token<TextureSource>,
        destination: impl Into<BufferArg<'f, BufferDestination>>,
    ) -> Result {
        let (from, format) = self.all_texels(source)?;
        let (to, layout) = self.tight(destination.into(), format, from.size)?;
        Ok(self.encoder.copy_texture_to_buffer(self.resolver.texels(from), to.buffer, layout)?)
    }

    /// Copies all of `source` to all of `destination`.
    pub fn copy_texture_to_texture(
        &mut self,
        source: Token<TextureSource>,
        destination: Token<TextureDestination>,
    ) -> Result {
        let ((from, _), (to, _)) = (self.all_texels(source)?, self.all_texels(destination)?);
        transfer(
            self.encoder,
            &self.resolver,
            Transfer::between(self.resolver.recording, from, to)?,
        )
    }

    /// As [`Encoder::write_timestamp`].
    pub fn write_timestamp(&mut self, set: QuerySet, index: u32) -> Result {
        Ok(self.encoder.write_timestamp(set, index)?)
    }

    /// As [`Encoder::resolve_queries`], into a buffer that the graph does not know.
    pub fn resolve_queries(
        &mut self,
        set: QuerySet,
        queries: Range<u32>,
        destination: impl Into<BufferSlice>,
    ) -> Result {
        let size_bytes = queries.len() as u64 * QuerySetDesc::RESULT_BYTES;
        let to = self.resolver.slice(BufferArg::<()>::Private(destination.into()), size_bytes)?;
        Ok(self.encoder.resolve_queries(set, queries, to.buffer, to.offset_bytes)?)
    }

    /// As [`Encoder::replay`]. The pass must declare the imports that the recording uses.
    pub fn replay(&mut self, recording: Recording) -> Result {
        Ok(self.encoder.replay(recording)?)
    }

    fn all_texels<R>(&self, token: Token<R>) -> Result<(Texels, TextureFormat)> {
        let access = self.resolver.spend(token)?;
        let desc = self.resolver.device.texture_desc(self.resolver.object(access))?;
        let part = self.resolver.access(access).subresources();
        let mut size = desc.mip_size(part.first_mip);
        if desc.dimension != TextureDimension::D3 {
            size.depth = part.layer_count;
        }
        Ok((
            Texels { access, origin: Origin3d { x: 0, y: 0, z: part.first_layer }, size },
            desc.format,
        ))
    }

    fn tight<R>(
        &self,
        buffer: BufferArg<R>,
        format: TextureFormat,
        size: Extent3d,
    ) -> Result<(BufferSlice, TexelLayout)> {
        let layout = TexelLayout::tight(format, size);
        let slice = self.resolver.slice(buffer, layout.footprint_bytes(format, size))?;
        Ok((slice, TexelLayout { offset_bytes: slice.offset_bytes, ..layout }))
    }
}

pub(super) fn transfer<B: Backend>(
    encoder: &mut Encoder,
    resolver: &Resolver<B>,
    transfer: Transfer,
) -> Result {
    let (recorded, written) = match transfer {
        Transfer::Clear(to) => (encoder.clear_buffer(resolver.bytes(to)), to),
        Transfer::Bytes { from, to } => {
            let BufferSlice { buffer, offset_bytes, .. } = resolver.bytes(to);
            (encoder.copy_buffer_to_buffer(resolver.bytes(from), buffer, offset_bytes), to)
        }
        Transfer::Upload { from, layout, to } => (
            encoder.copy_buffer_to_texture(resolver.object(from), layout, resolver.texels(to)),
            to.access,
        ),
        Transfer::Download { from, to, layout } => {
            (encoder.copy_texture_to_buffer(resolver.texels(from), resolver.object(to), layout), to)
        }
        Transfer::Texels { from, to } => {
            (encoder.copy_texture_to_texture(resolver.texels(from), resolver.texels(to)), to.access)
        }
        Transfer::Mips(to) => (encoder.generate_mips(resolver.object(to)), to),
    };
    recorded.map_err(|error| resolver.recording.blame(error.into(), resolver.access(written)))
}
