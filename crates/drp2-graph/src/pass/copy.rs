//! Copies and clears. The graph sees exactly what they touch, so it declares their accesses itself.

use drp2::{Backend, Extent3d, Origin3d, TexelLayout, TextureDesc, TextureDimension};

use super::{PassBuilder, Step, kind};
use crate::{
    BufferPart, Fault, GraphBuffer, GraphTexture, Part, Region, Result, Role, Write,
    error::require,
    recording::{Effect, Recording},
};

/// A box of texels in one mip level. A [`GraphTexture`] converts to the whole of its first level.
#[derive(Clone, Copy, Debug)]
pub struct TexelBox<'f> {
    /// The texture that it is in.
    pub texture: GraphTexture<'f>,
    /// Counted from 0, which is the largest.
    pub mip_level: u32,
    /// Its first texel. `z` is a layer, or a slice of a 3D texture.
    pub origin: Origin3d,
    /// `None` reaches to the far corner of the mip level.
    pub size: Option<Extent3d>,
}

impl<'f> From<GraphTexture<'f>> for TexelBox<'f> {
    fn from(texture: GraphTexture<'f>) -> Self {
        Self { texture, mip_level: 0, origin: Origin3d::default(), size: None }
    }
}

/// A box in the mip level that an access declares.
#[derive(Clone, Copy)]
pub(crate) struct Texels {
    pub(crate) access: u32,
    pub(crate) origin: Origin3d,
    pub(crate) size: Extent3d,
}

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Clear(u32),
    Bytes { from: u32, to: u32 },
    Upload { from: u32, layout: TexelLayout, to: Texels },
    Download { from: Texels, to: u32, layout: TexelLayout },
    Texels { from: Texels, to: Texels },
    Mips(u32),
}

impl Transfer {
    pub(crate) fn between(recording: &Recording, from: Texels, to: Texels) -> Result<Self> {
        require!(from.size == to.size, {
            let error = Fault::Operation
                .because(format_args!("a copy of {} texels to {}", from.size, to.size));
            recording.blame(error, &recording.accesses[to.access as usize])
        });
        Ok(Self::Texels { from, to })
    }
}

impl<'f, B: Backend> PassBuilder<'_, 'f, kind::Copy, B> {
    /// Writes zeros.
    pub fn clear_buffer(&mut self, buffer: impl Into<BufferPart<'f>>) {
        self.add(|recording| write(recording, buffer.into(), true).map(Transfer::Clear));
    }

    /// Copies all of `source` to an offset in `destination`.
    pub fn copy_buffer_to_buffer(
        &mut self,
        source: impl Into<BufferPart<'f>>,
        destination: GraphBuffer<'f>,
        offset_bytes: u64,
    ) {
        self.add(|recording| {
            let from = read(recording, source.into())?;
            let cells = recording.accesses[from as usize].region.cells();
            let size_bytes = cells.map(|bytes| bytes.end - bytes.start).sum();
            let to = write(recording, bytes_at(destination, offset_bytes, size_bytes), true)?;
            Ok(Transfer::Bytes { from, to })
        });
    }

    /// Fills `destination` with texels that lie in `source` as `layout` says.
    pub fn copy_buffer_to_texture(
        &mut self,
        source: GraphBuffer<'f>,
        layout: TexelLayout,
        destination: impl Into<TexelBox<'f>>,
    ) {
        self.add(|recording| {
            let (to, desc) = destination.into().declare(recording, Role::CopyDestination)?;
            let size_bytes = layout.footprint_bytes(desc.format, to.size);
            let from = read(recording, bytes_at(source, layout.offset_bytes, size_bytes))?;
            Ok(Transfer::Upload { from, layout, to })
        });
    }

    /// Lays the texels of `source` out in `destination`. Padding between rows is left alone, so a
    /// layout that has any preserves the bytes that it spans.
    pub fn copy_texture_to_buffer(
        &mut self,
        source: impl Into<TexelBox<'f>>,
        destination: GraphBuffer<'f>,
        layout: TexelLayout,
    ) {
        self.add(|recording| {
            let (from, TextureDesc { format, .. }) =
                source.into().declare(recording, Role::CopySource)?;
            let size_bytes = layout.footprint_bytes(format, from.size);
            let tight_bytes =
                TexelLayout::tight(format, from.size).footprint_bytes(format, from.size);
            let bytes = bytes_at(destination, layout.offset_bytes, size_bytes);
            let to = write(recording, bytes, size_bytes == tight_bytes)?;
            Ok(Transfer::Download { from, to, layout })
        });
    }

    /// Copies all of `source` to the origin of `destination`, whose size is the same if it has one.
    pub fn copy_texture_to_texture(
        &mut self,
        source: impl Into<TexelBox<'f>>,
        destination: impl Into<TexelBox<'f>>,
    ) {
        self.add(|recording| {
            let (from, _) = source.into().declare(recording, Role::CopySource)?;
            let mut destination = destination.into();
            destination.size.get_or_insert(from.size);
            let (to, _) = destination.declare(recording, Role::CopyDestination)?;
            Transfer::between(recording, from, to)
        });
    }

    /// Overwrites every mip level after the first, if it has any, each by filtering the one before.
    pub fn generate_mips(&mut self, texture: GraphTexture<'f>) {
        // A window of one pixel has such a chain.
        if self.frame.texture_desc(texture).is_some_and(|desc| desc.mip_level_count == 1) {
            return;
        }
        self.add(|recording| {
            recording.add_access(texture.mip(0).into(), Role::Sampled, Effect::READ)?;
            let rest = texture.mips(1..).into();
            recording
                .add_access(rest, Role::Attachment, Write::Overwrite.into())
                .map(Transfer::Mips)
        });
    }

    /// Ends the declaration.
    pub fn finish(self) {
        self.close(|executor| executor.transfers());
    }

    fn add(&mut self, declare: impl FnOnce(&mut Recording) -> Result<Transfer>) {
        self.add_step(|recording| declare(recording).map(Step::Transfer));
    }
}

fn bytes_at(buffer: GraphBuffer<'_>, offset_bytes: u64, size_bytes: u64) -> BufferPart<'_> {
    buffer.bytes(offset_bytes..offset_bytes.saturating_add(size_bytes))
}

fn read<'f>(recording: &mut Recording, part: impl Into<Part<'f>>) -> Result<u32> {
    recording.add_access(part.into(), Role::CopySource, Effect::READ)
}

fn write<'f>(recording: &mut Recording, part: impl Into<Part<'f>>, is_full: bool) -> Result<u32> {
    let write = if is_full { Write::Overwrite } else { Write::Preserve };
    recording.add_access(part.into(), Role::CopyDestination, write.into())
}

impl TexelBox<'_> {
    /// Declares the subresources that the box touches.
    fn declare(self, recording: &mut Recording, role: Role) -> Result<(Texels, TextureDesc)> {
        let (desc, Self { texture, mip_level, origin, .. }) =
            (recording.texture_desc(self.texture.0)?, self);
        let level = desc.mip_size(mip_level);
        let room = level.beyond(origin);
        // As on the device, a box may name all of a block that the edge of the level cuts.
        let (size, (columns, rows)) = (self.size.unwrap_or(room), desc.format.block_texels());
        let cut = |length: u32, room: u32, block| {
            if room.checked_next_multiple_of(block) == Some(length) { room } else { length }
        };
        let (width, height) =
            (cut(size.width, room.width, columns), cut(size.height, room.height, rows));
        let size = Extent3d { width, height, ..size };
        let fits =
            size.width <= room.width && size.height <= room.height && size.depth <= room.depth;
        require!(fits && !size.is_empty(), {
            let Origin3d { x, y, z } = origin;
            let detail =
                format!("{size} texels at ({x}, {y}, {z}) are not a box in a level of {level}");
            let error = Fault::Operation.because(detail).at(Region::Texels(desc.subresources()));
            error.about(recording.resource_label(texture.0.index))
        });
        let (part, subresource) = match desc.dimension {
            TextureDimension::D3 => (texture.mip(mip_level), level),
            _ => {
                let layers = origin.z..origin.z + size.depth;
                (texture.mip(mip_level).layers(layers), Extent3d { depth: size.depth, ..level })
            }
        };
        let access = match role {
            Role::CopySource => read(recording, part)?,
            _ => write(recording, part, size == subresource)?,
        };
        Ok((Texels { access, origin, size }, desc))
    }
}
