//! Textures and their views.

use drp2_core::{
    Capabilities, Extent3d, FormatFeatures, Object, Result, Span, Subresources, TextureAspect,
    TextureDesc, TextureDimension, TextureUsage, TextureViewDesc, ViewDimension, info::View, kind,
    require,
};

use crate::capability::{self, one_of, within};

drp2_core::rules! {
    TEXTURE_USAGE: Usage, Semantic, "the texture lacks a usage that the command needs",
        "add the usage when creating the texture";
    TEXTURE_SHAPE: InvalidArgument, Semantic, "no texture can have this description",
        "change the dimension, size, mip levels, samples or usage to suit each other";
    VIEW_RANGE: OutOfRange, Semantic, "the view reaches past the texture's mip levels or layers",
        "lower the base or count";
    VIEW_SHAPE: InvalidArgument, Semantic, "the view's dimension or aspect does not suit the texture",
        "choose one that the texture's shape and format allow";
    VIEW_FORMAT: FormatMismatch, Semantic, "the view's format does not suit the texture",
        "use the texture's format or its sRGB twin";
}

/// Checks a new texture.
pub fn check_desc(capabilities: &Capabilities, desc: &TextureDesc) -> Result {
    check_support(capabilities, desc)?;
    check_shape(desc)?;
    if desc.usage.contains(TextureUsage::RENDER_ATTACHMENT) {
        let feature = FormatFeatures::ATTACHMENT;
        capability::format(capabilities, desc.format, feature, "as an attachment")?;
    }
    if desc.usage.contains(TextureUsage::STORAGE_BINDING) {
        capability::format(capabilities, desc.format, FormatFeatures::STORAGE, "as storage")?;
    }
    Ok(())
}

fn check_support(capabilities: &Capabilities, desc: &TextureDesc) -> Result {
    capability::format(capabilities, desc.format, FormatFeatures::TEXTURE, "as a texture")?;
    capability::sample_count(capabilities, &[desc.format], desc.sample_count)?;
    let (limits, Extent3d { width, height, depth }) = (&capabilities.limits, desc.size);
    match desc.dimension {
        TextureDimension::D1 => within!(limits, max_texture_dimension_1d, width),
        TextureDimension::D2 => within!(limits, max_texture_dimension_2d, width.max(height))
            .and_then(|()| within!(limits, max_texture_array_layers, depth)),
        TextureDimension::D3 => {
            within!(limits, max_texture_dimension_3d, width.max(height).max(depth))
        }
    }
}

/// Checks what no device could accept.
pub fn check_shape(desc: &TextureDesc) -> Result {
    let shape = |holds: bool, need: &str| {
        require!(holds, TEXTURE_SHAPE.error().detail(need));
        Ok(())
    };
    let Extent3d { width, height, depth } = desc.size;
    let is_attachment = desc.usage.contains(TextureUsage::RENDER_ATTACHMENT);
    shape(!desc.size.is_empty(), "each dimension must be at least 1")?;
    shape(!desc.usage.is_empty(), "it needs a usage")?;
    let most_mips = desc.mipmapped().mip_level_count;
    require!((1..=most_mips).contains(&desc.mip_level_count), {
        let error = TEXTURE_SHAPE.error().detail("mip levels");
        error.expected(format_args!("1 to {most_mips}"), desc.mip_level_count)
    });
    if desc.dimension == TextureDimension::D1 {
        shape(height == 1 && depth == 1, "a 1D texture has a height and depth of 1")?;
    }
    if desc.dimension != TextureDimension::D2 {
        shape(desc.format.is_color(), "a depth or stencil texture must be 2D")?;
        shape(!desc.format.is_compressed(), "a compressed texture must be 2D")?;
        shape(!is_attachment, "an attachment must be 2D")?;
    }
    let (columns, rows) = desc.format.block_texels();
    require!(width.is_multiple_of(columns) && height.is_multiple_of(rows), {
        let expected = format!("whole blocks of {columns}x{rows}");
        TEXTURE_SHAPE.error().detail(desc.format).expected(expected, format!("{width}x{height}"))
    });
    if desc.sample_count > 1 {
        let is_single = desc.mip_level_count == 1 && depth == 1;
        let is_storage = desc.usage.contains(TextureUsage::STORAGE_BINDING);
        shape(is_attachment, "a multisampled texture needs the usage RENDER_ATTACHMENT")?;
        shape(is_single, "a multisampled texture has one mip level and one layer")?;
        shape(!is_storage, "a multisampled texture cannot be storage")?;
    }
    Ok(())
}

/// Requires `usage`.
#[inline]
pub(crate) fn check_usage(texture: &Object<kind::Texture>, usage: TextureUsage) -> Result {
    require!(
        texture.usage.contains(usage),
        TEXTURE_USAGE.on(texture).expected(usage, texture.usage)
    );
    Ok(())
}

/// Checks a view of `texture`, and fills in its defaults.
pub fn check_view(
    capabilities: &Capabilities,
    texture: &Object<kind::Texture>,
    desc: &TextureViewDesc,
) -> Result<View> {
    let span = |what: &str, span: Option<Span>, available: u32| {
        let Span { base, count } = span.unwrap_or(Span { base: 0, count: available });
        require!(count > 0 && u64::from(base) + u64::from(count) <= available.into(), {
            let error = VIEW_RANGE.error().with("in", texture).detail(what);
            error.expected(
                format_args!("a range in 0..{available}"),
                format_args!("{count} from {base}"),
            )
        });
        Ok((base, count))
    };
    let (first_mip, mip_count) = span("mip levels", desc.mip_range, texture.mip_level_count)?;
    let (first_layer, layer_count) = span("layers", desc.layer_range, texture.layer_count())?;

    let suits = |dimension: &ViewDimension| can_view(texture, layer_count, *dimension);
    let dimensions = || ViewDimension::ALL.iter().copied().filter(suits);
    let dimension = desc.dimension.or_else(|| dimensions().next()).unwrap_or(ViewDimension::D2);
    require!(suits(&dimension), {
        let Extent3d { width, height, .. } = texture.size;
        let shape = format!("{width}x{height} texels, layer count {layer_count}");
        let error = VIEW_SHAPE.error().with("in", texture).detail(shape);
        error.expected(one_of(dimensions()), dimension)
    });
    let has_aspect = match desc.aspect {
        TextureAspect::All => true,
        TextureAspect::DepthOnly => texture.format.has_depth(),
        TextureAspect::StencilOnly => texture.format.has_stencil(),
    };
    require!(has_aspect, {
        let error = VIEW_SHAPE.error().with("in", texture);
        error.expected(format_args!("an aspect of {}", texture.format), desc.aspect)
    });

    let format = desc.format.unwrap_or(texture.format);
    let formats = std::iter::once(texture.format).chain(texture.format.srgb_twin());
    require!(formats.clone().any(|allowed| allowed == format), {
        VIEW_FORMAT.error().with("in", texture).expected(one_of(formats), format)
    });
    capability::format(capabilities, format, FormatFeatures::TEXTURE, "as a texture")?;
    let subresources = Subresources { first_mip, mip_count, first_layer, layer_count };
    Ok(View { format, dimension, aspect: desc.aspect, subresources })
}

fn can_view(texture: &TextureDesc, layers: u32, dimension: ViewDimension) -> bool {
    let is_2d = texture.dimension == TextureDimension::D2;
    let is_square = is_2d && texture.size.width == texture.size.height;
    match dimension {
        ViewDimension::D1 => texture.dimension == TextureDimension::D1,
        ViewDimension::D2 => is_2d && layers == 1,
        ViewDimension::D2Array => is_2d && texture.sample_count == 1,
        ViewDimension::Cube => is_square && layers == 6,
        ViewDimension::CubeArray => is_square && layers.is_multiple_of(6),
        ViewDimension::D3 => texture.dimension == TextureDimension::D3,
    }
}
