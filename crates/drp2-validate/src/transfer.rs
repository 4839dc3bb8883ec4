//! Copies, and the writes and reads of textures that the host asks for.

use drp2_core::{
    BufferUsage, Capabilities, Extent3d, FormatFeatures, Object, Origin3d, Result, ScalarKind,
    TexelLayout, TextureDimension, TextureFormat, TextureRegion, TextureUsage, kind,
    list::{TextureBox, Transfer},
    require,
};

use crate::{buffer, capability, texture};

drp2_core::rules! {
    MIP_LEVEL: OutOfRange, Semantic, "the texture has no such mip level",
        "name a level that the texture was created with";
    TEXTURE_BOX: OutOfRange, Semantic, "the box of texels reaches outside the mip level",
        "lower the origin or size";
    TEXEL_BLOCK: Alignment, Semantic, "the box of texels splits a compressed block",
        "start on a block, and end on one or at the edge of the mip level";
    TEXEL_LAYOUT: Layout, Semantic, "the rows or images of the layout are too short for the box",
        "raise bytes_per_row or rows_per_image";
    TEXEL_STRIDE: Layout, Semantic, "the row stride splits a texel",
        "make bytes_per_row a multiple of the size of a texel or block";
    TEXEL_DATA: Layout, Semantic, "the data is too short for the box and its layout",
        "supply every row, or make the box or the strides smaller";
    TEXTURE_NOT_COPYABLE: Usage, Semantic, "the texture's contents cannot be transferred in this way",
        "resolve or draw it to another texture, and transfer that";
    COPY_OVERLAP: InvalidArgument, Semantic, "the source and destination of the copy overlap",
        "copy between separate ranges or boxes, or go through another resource";
    COPY_FORMAT: FormatMismatch, Semantic, "the two textures are of different sorts",
        "copy between equal formats or sRGB twins, and 1D textures only to 1D textures";
    MIP_FORMAT: FormatMismatch, Semantic, "mip levels of this format cannot be generated",
        "use a colour format that holds no integers, or draw each level";
}

type Buffer = Object<kind::Buffer>;
type Texture = Object<kind::Texture>;

/// Places `region` in `texture`. The box may be empty.
fn check_box(texture: &Texture, region: &TextureRegion) -> Result<TextureBox> {
    let TextureRegion { mip_level, origin, .. } = *region;
    require!(mip_level < texture.mip_level_count, {
        MIP_LEVEL.on(texture).at_most(texture.mip_level_count - 1, mip_level)
    });
    let level = texture.mip_size(mip_level);
    let Origin3d { x, y, z } = origin;
    let size = region.size.unwrap_or(level.beyond(origin));
    let actual = || format!("{size} at ({x}, {y}, {z})");
    // As in WebGPU, a box may name all of a block that the edge of the level cuts.
    let side = |start: u32, length: u32, edge: u32, block: u32| {
        let end = start.checked_add(length).filter(|&end| end <= edge.next_multiple_of(block));
        let end = end.ok_or_else(|| {
            TEXTURE_BOX.on(texture).expected(format_args!("a box within {level}"), actual())
        })?;
        require!(start.is_multiple_of(block) && (end.is_multiple_of(block) || end == edge), {
            let (columns, rows) = texture.format.block_texels();
            TEXEL_BLOCK.on(texture).expected(format_args!("blocks of {columns}x{rows}"), actual())
        });
        Ok(end.min(edge).saturating_sub(start))
    };
    let (columns, rows) = texture.format.block_texels();
    let size = Extent3d {
        width: side(x, size.width, level.width, columns)?,
        height: side(y, size.height, level.height, rows)?,
        depth: side(z, size.depth, level.depth, 1)?,
    };
    Ok(TextureBox { texture: texture.slot(), mip_level, origin, size })
}

/// Checks strides, and returns a layout in which those that have no effect are tight.
fn check_layout(texture: &Texture, layout: TexelLayout, size: Extent3d) -> Result<TexelLayout> {
    let tight = TexelLayout::tight(texture.format, size);
    let too_short = |field: &str, least: u64, actual: u64| {
        TEXEL_LAYOUT.on(texture).detail(field).expected(format_args!("at least {least}"), actual)
    };
    require!(
        layout.bytes_per_row >= tight.bytes_per_row,
        too_short("bytes_per_row", tight.bytes_per_row, layout.bytes_per_row)
    );
    let least_rows = if size.depth > 1 { tight.rows_per_image } else { 1 };
    require!(
        layout.rows_per_image >= least_rows || size.is_empty(),
        too_short("rows_per_image", least_rows.into(), layout.rows_per_image.into())
    );
    // A stride that is never taken may be any size, which no graphics API would accept.
    let rows_per_image = if size.depth > 1 { layout.rows_per_image } else { tight.rows_per_image };
    let is_one_row = size.depth == 1 && tight.rows_per_image == 1;
    let bytes_per_row = if is_one_row { tight.bytes_per_row } else { layout.bytes_per_row };
    Ok(TexelLayout { offset_bytes: layout.offset_bytes, bytes_per_row, rows_per_image })
}

/// Refuses what the graphics APIs cannot move. `from_bytes` says that it is filled from memory.
fn check_copyable(texture: &Texture, region: &TextureBox, from_bytes: bool) -> Result {
    let level = texture.mip_size(region.mip_level);
    let is_whole = (region.size.width, region.size.height) == (level.width, level.height);
    let obstacle = if texture.sample_count > 1 {
        "it is multisampled"
    } else if texture.format.has_private_layout() {
        "the bytes of its format are the driver's own; depth32float and stencil8 can be read"
    } else if from_bytes && texture.format == TextureFormat::Depth32Float {
        "depth32float cannot be filled from bytes"
    } else if !texture.format.is_color() && !is_whole {
        "depth and stencil move only as whole layers"
    } else {
        return Ok(());
    };
    Err(TEXTURE_NOT_COPYABLE.on(texture).detail(obstacle))
}

/// Checks a write of `data_bytes` from the host. The box may be empty.
pub fn check_texture_write(
    texture: &Texture,
    region: &TextureRegion,
    layout: Option<TexelLayout>,
    data_bytes: usize,
) -> Result<(TextureBox, TexelLayout)> {
    texture::check_usage(texture, TextureUsage::COPY_DST)?;
    let region = check_box(texture, region)?;
    let layout = layout.unwrap_or(TexelLayout::tight(texture.format, region.size));
    let layout = check_layout(texture, layout, region.size)?;
    let end =
        layout.footprint_bytes(texture.format, region.size).saturating_add(layout.offset_bytes);
    require!(end <= data_bytes as u64, {
        TEXEL_DATA.on(texture).expected(format_args!("at least {end} bytes"), data_bytes)
    });
    check_copyable(texture, &region, true)?;
    Ok((region, layout))
}

/// Checks a read by the host, which needs no usage. The box may be empty.
pub fn check_texture_read(texture: &Texture, region: &TextureRegion) -> Result<TextureBox> {
    let region = check_box(texture, region)?;
    check_copyable(texture, &region, false).map(|()| region)
}

/// The buffer's side of a copy to or from `size` texels of `texture`.
fn check_texels_in_buffer(
    buffer: &Buffer,
    texture: &Texture,
    layout: TexelLayout,
    size: Extent3d,
) -> Result<TexelLayout> {
    let layout = check_layout(texture, layout, size)?;
    let footprint = layout.footprint_bytes(texture.format, size);
    buffer::check_range(buffer, layout.offset_bytes, Some(footprint))?;
    let texel_bytes = u64::from(texture.format.size_bytes());
    require!(layout.bytes_per_row.is_multiple_of(texel_bytes), {
        let expected = format!("a multiple of {texel_bytes}");
        TEXEL_STRIDE.on(texture).expected(expected, layout.bytes_per_row)
    });
    // Vulkan takes the strides as 32-bit numbers, and a row's as a signed one.
    capability::at_most("bytes_per_row", i32::MAX as u64, layout.bytes_per_row)?;
    let alignment = if texture.format.is_color() { texel_bytes } else { 4 };
    buffer::check_alignment("the offset of the texels", layout.offset_bytes, alignment)
        .map_err(|error| error.about(buffer))?;
    Ok(layout)
}

/// This and those that follow return `None` when there is nothing to do.
pub(crate) fn buffer_to_buffer(
    (source, source_offset_bytes): (&Buffer, u64),
    (destination, destination_offset_bytes): (&Buffer, u64),
    size_bytes: Option<u64>,
) -> Result<Option<Transfer>> {
    buffer::check_usage(source, BufferUsage::COPY_SRC)?;
    buffer::check_usage(destination, BufferUsage::COPY_DST)?;
    let size_bytes = buffer::check_range(source, source_offset_bytes, size_bytes)?;
    buffer::check_range(destination, destination_offset_bytes, Some(size_bytes))?;
    let distance = source_offset_bytes.abs_diff(destination_offset_bytes);
    require!(source.slot() != destination.slot() || distance >= size_bytes, {
        let expected = format!("offsets at least {size_bytes} apart");
        COPY_OVERLAP.on(source).expected(expected, distance)
    });
    Ok((size_bytes > 0).then_some(Transfer::BufferToBuffer {
        source: source.slot(),
        source_offset_bytes,
        destination: destination.slot(),
        destination_offset_bytes,
        size_bytes,
    }))
}

pub(crate) fn buffer_to_texture(
    (buffer, layout): (&Buffer, TexelLayout),
    (texture, region): (&Texture, &TextureRegion),
) -> Result<Option<Transfer>> {
    buffer::check_usage(buffer, BufferUsage::COPY_SRC)?;
    texture::check_usage(texture, TextureUsage::COPY_DST)?;
    let destination = check_box(texture, region)?;
    let layout = check_texels_in_buffer(buffer, texture, layout, destination.size)?;
    check_copyable(texture, &destination, true)?;
    let transfer = Transfer::BufferToTexture { source: buffer.slot(), layout, destination };
    Ok((!destination.size.is_empty()).then_some(transfer))
}

pub(crate) fn texture_to_buffer(
    (texture, region): (&Texture, &TextureRegion),
    (buffer, layout): (&Buffer, TexelLayout),
) -> Result<Option<Transfer>> {
    texture::check_usage(texture, TextureUsage::COPY_SRC)?;
    let source = check_box(texture, region)?;
    buffer::check_usage(buffer, BufferUsage::COPY_DST)?;
    let layout = check_texels_in_buffer(buffer, texture, layout, source.size)?;
    check_copyable(texture, &source, false)?;
    let transfer = Transfer::TextureToBuffer { source, destination: buffer.slot(), layout };
    Ok((!source.size.is_empty()).then_some(transfer))
}

/// The destination takes the source's size unless it has one, which must then be the same.
pub(crate) fn texture_to_texture(
    (from, from_region): (&Texture, &TextureRegion),
    (to, to_region): (&Texture, &TextureRegion),
) -> Result<Option<Transfer>> {
    texture::check_usage(from, TextureUsage::COPY_SRC)?;
    let source = check_box(from, from_region)?;
    texture::check_usage(to, TextureUsage::COPY_DST)?;
    let size = source.size;
    let destination =
        check_box(to, &TextureRegion { size: to_region.size.or(Some(size)), ..*to_region })?;
    require!(destination.size == size, TEXTURE_BOX.on(to).expected(size, destination.size));

    let unlike = || COPY_FORMAT.on(to).with("copied from", from);
    let is_alike = to.format == from.format || to.format.srgb_twin() == Some(from.format);
    require!(is_alike, unlike().expected(from.format, to.format));
    let is_1d = |texture: &Texture| texture.dimension == TextureDimension::D1;
    require!(is_1d(from) == is_1d(to), unlike().expected(from.dimension, to.dimension));
    check_copyable(from, &source, false)?;
    check_copyable(to, &destination, false)?;
    if size.is_empty() {
        return Ok(None);
    }
    let is_same_level = (source.texture, source.mip_level) == (to.slot(), destination.mip_level);
    let (a, b) = (source.origin, destination.origin);
    let is_apart = a.x.abs_diff(b.x) >= size.width
        || a.y.abs_diff(b.y) >= size.height
        || a.z.abs_diff(b.z) >= size.depth;
    require!(!is_same_level || is_apart, COPY_OVERLAP.on(from).detail("the boxes share texels"));
    Ok(Some(Transfer::TextureToTexture { source, destination }))
}

pub(crate) fn clear_buffer(
    buffer: &Buffer,
    offset_bytes: u64,
    size_bytes: Option<u64>,
) -> Result<Option<Transfer>> {
    let size_bytes = buffer::check_access(buffer, BufferUsage::COPY_DST, offset_bytes, size_bytes)?;
    let transfer = Transfer::ClearBuffer { buffer: buffer.slot(), offset_bytes, size_bytes };
    Ok((size_bytes > 0).then_some(transfer))
}

pub(crate) fn generate_mips(
    capabilities: &Capabilities,
    texture: &Texture,
) -> Result<Option<Transfer>> {
    texture::check_usage(texture, TextureUsage::TEXTURE_BINDING | TextureUsage::RENDER_ATTACHMENT)?;
    let format = texture.format;
    require!(format.is_color() && format.scalar_kind() == ScalarKind::Float, {
        MIP_FORMAT.on(texture).detail(format)
    });
    capability::format(capabilities, format, FormatFeatures::FILTER, "with linear filters")
        .map_err(|error| error.about(texture))?;
    Ok((texture.mip_level_count > 1).then_some(Transfer::GenerateMips(texture.slot())))
}
