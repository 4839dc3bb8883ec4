//! The attachments of a render pass, against each other and the render area.

use drp2_core::{
    Channel, Color, ColorAttachment, DepthStencilAttachment, Extent3d, Limits, Load, Object, Rect,
    RenderPassDesc, Result, ScalarKind, Texture, TextureFormat, TextureUsage, kind,
    list::AttachmentFormats, require,
};
use half::f16;
use smallvec::SmallVec;

use crate::{capability::within, texture};

drp2_core::rules! {
    ATTACHMENT_SET: InvalidArgument, Semantic, "the pass needs one or more distinct attachments",
        "attach each texture once";
    ATTACHMENT_SIZE: InvalidArgument, Semantic, "the attachments differ in size",
        "create all attachments of a pass at one size";
    ATTACHMENT_SAMPLES: InvalidArgument, Semantic, "the attachment has the wrong sample count",
        "give attachments one count, and resolve from several samples to one";
    ATTACHMENT_FORMAT: FormatMismatch, Semantic, "the format does not suit the attachment",
        "use a colour format for colour, a depth format for depth, and resolve between equal formats that are not integers";
    CLEAR_VALUE: InvalidArgument, Semantic, "the attachment cannot be cleared to this value",
        "clear to finite colours and to depths from 0 to 1, and load a read-only attachment";
    RENDER_AREA: OutOfRange, Semantic, "the render area reaches outside the attachments",
        "make the area smaller, or the attachments larger";
}

/// Requires a depth format for depth, and a colour format for colour.
pub(crate) fn check_format(format: TextureFormat, is_depth: bool) -> Result {
    require!(format.has_depth() == is_depth, {
        let expected = if is_depth { "a depth format" } else { "a colour format" };
        ATTACHMENT_FORMAT.error().expected(expected, format)
    });
    Ok(())
}

/// Every texture of a pass: the colours, each followed by its resolve target, and then depth.
pub(crate) fn textures(desc: &RenderPassDesc) -> impl Iterator<Item = Texture> {
    let colors = desc.color_attachments.iter();
    (colors.flat_map(|color| [Some(color.texture), color.resolve_target]).flatten())
        .chain(desc.depth_stencil_attachment.map(|depth| depth.texture))
}

/// What the attachments of a pass have in common.
pub(crate) struct Framebuffer {
    pub(crate) formats: AttachmentFormats,
    pub(crate) size: Extent3d,
    pub(crate) render_area: Rect,
}

/// Checks a pass, given a way to see each of its [`textures`].
pub(crate) fn check<'a>(
    limits: &Limits,
    desc: &RenderPassDesc,
    object: impl Fn(Texture) -> &'a Object<kind::Texture>,
) -> Result<Framebuffer> {
    for attached in textures(desc) {
        texture::check_usage(object(attached), TextureUsage::RENDER_ATTACHMENT)?;
    }
    within!(limits, max_color_attachments, desc.color_attachments.len())?;
    let first = object(textures(desc).next().ok_or_else(|| ATTACHMENT_SET.error())?);
    let layer = |texture: &Object<kind::Texture>| Extent3d { depth: 1, ..texture.size };
    let mut seen = SmallVec::<[Texture; 8]>::new();
    for attached in textures(desc).map(&object) {
        require!(!seen.contains(&attached.handle()), {
            ATTACHMENT_SET.on(attached).detail("it is attached twice")
        });
        seen.push(attached.handle());
        require!(layer(attached) == layer(first), {
            let pixels = |size: Extent3d| format!("{}x{}", size.width, size.height);
            let error = ATTACHMENT_SIZE.on(attached).with("beside", first);
            error.expected(pixels(first.size), pixels(attached.size))
        });
    }

    let (size, sample_count) = (layer(first), first.sample_count);
    let drawn_to = |texture: Texture, is_depth: bool| {
        let texture = object(texture);
        check_format(texture.format, is_depth).map_err(|error| error.about(texture))?;
        require!(texture.sample_count == sample_count, {
            let error = ATTACHMENT_SAMPLES.on(texture).with("beside", first);
            error.expected(sample_count, texture.sample_count)
        });
        Ok(texture)
    };
    let mut formats = AttachmentFormats { sample_count, ..Default::default() };
    for (format, color) in formats.colors.iter_mut().zip(desc.color_attachments) {
        let texture = drawn_to(color.texture, false)?;
        check_color(color, texture, color.resolve_target.map(&object))?;
        *format = Some(texture.format);
    }
    if let Some(depth) = &desc.depth_stencil_attachment {
        let texture = drawn_to(depth.texture, true)?;
        check_depth(depth, texture)?;
        formats.depth_stencil = Some(texture.format);
    }

    let render_area = desc.render_area.unwrap_or(Rect::covering(size));
    require!(Rect::covering(size).intersection(render_area) == render_area, {
        let expected = format!("an area within {}x{}", size.width, size.height);
        RENDER_AREA.on(first).expected(expected, render_area)
    });
    Ok(Framebuffer { formats, size, render_area })
}

fn check_color(
    color: &ColorAttachment,
    texture: &Object<kind::Texture>,
    resolve_target: Option<&Object<kind::Texture>>,
) -> Result {
    if let Load::Clear(value) = color.load {
        require!(
            value.channels().iter().all(|channel| channel.is_finite()),
            CLEAR_VALUE.on(texture).detail(format_args!("{:?}", value.channels()))
        );
    }
    let Some(target) = resolve_target else { return Ok(()) };
    require!(texture.sample_count > 1, {
        ATTACHMENT_SAMPLES.on(texture).with("resolved to", target).expected("more than 1", 1)
    });
    require!(target.sample_count == 1, {
        ATTACHMENT_SAMPLES
            .on(target)
            .with("resolved from", texture)
            .expected(1, target.sample_count)
    });
    let unresolvable = || ATTACHMENT_FORMAT.on(target).with("resolved from", texture);
    require!(
        target.format == texture.format,
        unresolvable().expected(texture.format, target.format)
    );
    require!(
        target.format.scalar_kind() == ScalarKind::Float,
        unresolvable().expected("a format that can be averaged", target.format)
    );
    Ok(())
}

fn check_depth(depth: &DepthStencilAttachment, texture: &Object<kind::Texture>) -> Result {
    if let Load::Clear(value) = depth.depth_load {
        require!((0.0..=1.0).contains(&value), CLEAR_VALUE.on(texture).expected("0 to 1", value));
    }
    let clears = depth.depth_load != Load::Keep
        || texture.format.has_stencil() && depth.stencil_load != Load::Keep;
    require!(!(depth.read_only && clears), CLEAR_VALUE.on(texture).detail("it is read-only"));
    Ok(())
}

/// The nearest colour that `format` can hold. Drivers differ on values beyond it, and on rounding
/// to half floats.
pub(crate) fn representable(color: Color, format: TextureFormat) -> Color {
    let bits = format.size_bytes() * 8 / format.channels();
    let values = || (1_u64 << bits) as f64;
    let [r, g, b, a] = color.channels().map(|value| match format.channel() {
        Channel::Unorm | Channel::Srgb => value.clamp(0.0, 1.0),
        Channel::Snorm => value.clamp(-1.0, 1.0),
        Channel::Uint => value.trunc().clamp(0.0, values() - 1.0),
        Channel::Sint => value.trunc().clamp(-values() / 2.0, values() / 2.0 - 1.0),
        Channel::Float if bits == 16 => f16::from_f64(value.clamp(-65504.0, 65504.0)).into(),
        Channel::Float => value.clamp(f32::MIN.into(), f32::MAX.into()),
    });
    Color { r, g, b, a }
}
