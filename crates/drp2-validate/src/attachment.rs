//! The attachments of a render pass, against each other and the render area.

use drp2_core::{
    Attachment, Capabilities, Channel, Color, ColorAttachment, DepthStencilAttachment, Extent3d,
    FormatFeatures, Load, Object, Rect, RenderPassDesc, Result, ScalarKind, Subject, TextureAspect,
    TextureFormat, TextureUsage, kind,
    list::{Attached, AttachmentFormats},
    require,
};
use smallvec::SmallVec;

use crate::{
    capability::{self, within},
    texture,
};

drp2_core::rules! {
    ATTACHMENT_SET: InvalidArgument, Semantic, "the pass needs one or more distinct attachments",
        "attach each mip level of each layer once";
    ATTACHMENT_VIEW: InvalidArgument, Semantic, "the view cannot be an attachment",
        "attach a view of one mip level and one layer, with all its aspects";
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

/// Requires a depth or stencil format for depth, and a colour format for colour.
pub(crate) fn check_format(format: TextureFormat, is_depth: bool) -> Result {
    require!(format.is_color() != is_depth, {
        let expected = if is_depth { "a depth or stencil format" } else { "a colour format" };
        ATTACHMENT_FORMAT.error().expected(expected, format)
    });
    Ok(())
}

/// Requires that the device can draw to `format` with this many samples.
pub(crate) fn check_support(
    capabilities: &Capabilities,
    format: TextureFormat,
    sample_count: u32,
) -> Result {
    capability::format(capabilities, format, FormatFeatures::ATTACHMENT, "as an attachment")?;
    capability::sample_count(capabilities, &[format], sample_count)
}

/// Every attachment of a pass: the colours, each followed by its resolve target, and then depth.
pub(crate) fn all(desc: &RenderPassDesc) -> impl Iterator<Item = Attachment> {
    let colors = desc.color_attachments.iter();
    (colors.flat_map(|color| [Some(color.target), color.resolve_target]).flatten())
        .chain(desc.depth_stencil_attachment.map(|depth| depth.target))
}

/// The objects behind an [`Attachment`].
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) texture: &'a Object<kind::Texture>,
    pub(crate) through: Option<&'a Object<kind::TextureView>>,
}

impl Target<'_> {
    pub(crate) fn attached(self) -> Attached {
        let (mip_level, layer) = self.through.map_or((0, 0), |through| {
            (through.view.subresources.first_mip, through.view.subresources.first_layer)
        });
        Attached { texture: self.texture.slot(), mip_level, layer, format: self.format() }
    }

    fn format(self) -> TextureFormat {
        self.through.map_or(self.texture.format, |through| through.view.format)
    }

    fn size(self) -> Extent3d {
        Extent3d { depth: 1, ..self.texture.mip_size(self.attached().mip_level) }
    }

    fn check(self, capabilities: &Capabilities) -> Result {
        texture::check_usage(self.texture, TextureUsage::RENDER_ATTACHMENT)?;
        let Some(view) = self.through.map(|through| through.view) else { return Ok(()) };
        let (mips, layers) = (view.subresources.mip_count, view.subresources.layer_count);
        require!((mips, layers) == (1, 1), {
            let actual = format!("{mips} and {layers}");
            ATTACHMENT_VIEW.on(self).expected("1 mip level and 1 layer", actual)
        });
        let has_two_aspects = view.format.has_depth() && view.format.has_stencil();
        require!(view.aspect == TextureAspect::All || !has_two_aspects, {
            ATTACHMENT_VIEW.on(self).expected("both aspects", view.aspect)
        });
        // The texture's own format was checked when it was created, but not its twin.
        check_support(capabilities, view.format, self.texture.sample_count)
            .map_err(|error| error.about(self))
    }
}

impl From<Target<'_>> for Subject {
    fn from(target: Target) -> Self {
        target.through.map_or_else(|| target.texture.into(), Self::from)
    }
}

/// What the attachments of a pass have in common.
pub(crate) struct Framebuffer {
    pub(crate) formats: AttachmentFormats,
    pub(crate) size: Extent3d,
    pub(crate) render_area: Rect,
}

/// Checks a pass, given a way to see [`all`] its attachments.
pub(crate) fn check<'a>(
    capabilities: &Capabilities,
    desc: &RenderPassDesc,
    find: impl Fn(Attachment) -> Target<'a>,
) -> Result<Framebuffer> {
    all(desc).try_for_each(|attachment| find(attachment).check(capabilities))?;
    within!(capabilities.limits, max_color_attachments, desc.color_attachments.len())?;
    let first = find(all(desc).next().ok_or_else(|| ATTACHMENT_SET.error())?);
    let (size, sample_count) = (first.size(), first.texture.sample_count);
    let mut seen = SmallVec::<_, 8>::new();
    for target in all(desc).map(&find) {
        let Attached { texture, mip_level, layer, .. } = target.attached();
        require!(!seen.contains(&(texture, mip_level, layer)), {
            ATTACHMENT_SET.on(target).detail("it is attached twice")
        });
        seen.push((texture, mip_level, layer));
        require!(target.size() == size, {
            let pixels = |size: Extent3d| format!("{}x{}", size.width, size.height);
            let error = ATTACHMENT_SIZE.on(target).with("beside", first);
            error.expected(pixels(size), pixels(target.size()))
        });
    }

    let drawn_to = |attachment: Attachment, is_depth: bool| {
        let target = find(attachment);
        check_format(target.format(), is_depth).map_err(|error| error.about(target))?;
        require!(target.texture.sample_count == sample_count, {
            let error = ATTACHMENT_SAMPLES.on(target).with("beside", first);
            error.expected(sample_count, target.texture.sample_count)
        });
        Ok(target)
    };
    let mut formats = AttachmentFormats { sample_count, ..Default::default() };
    for (format, color) in formats.colors.iter_mut().zip(desc.color_attachments) {
        let target = drawn_to(color.target, false)?;
        check_color(color, target, color.resolve_target.map(&find))?;
        *format = Some(target.format());
    }
    if let Some(depth) = &desc.depth_stencil_attachment {
        let target = drawn_to(depth.target, true)?;
        check_depth(depth, target)?;
        formats.depth_stencil = Some(target.format());
    }

    let render_area = desc.render_area.unwrap_or(Rect::covering(size));
    require!(Rect::covering(size).intersection(render_area) == render_area, {
        let expected = format!("an area within {}x{}", size.width, size.height);
        RENDER_AREA.on(first).expected(expected, render_area)
    });
    Ok(Framebuffer { formats, size, render_area })
}

fn check_color(color: &ColorAttachment, drawn: Target, resolved: Option<Target>) -> Result {
    if let Load::Clear(value) = color.load {
        require!(
            value.channels().iter().all(|channel| channel.is_finite()),
            CLEAR_VALUE.on(drawn).detail(format_args!("{:?}", value.channels()))
        );
    }
    let Some(resolved) = resolved else { return Ok(()) };
    require!(drawn.texture.sample_count > 1, {
        ATTACHMENT_SAMPLES.on(drawn).with("resolved to", resolved).expected("more than 1", 1)
    });
    require!(resolved.texture.sample_count == 1, {
        let error = ATTACHMENT_SAMPLES.on(resolved).with("resolved from", drawn);
        error.expected(1, resolved.texture.sample_count)
    });
    let unresolvable = || ATTACHMENT_FORMAT.on(resolved).with("resolved from", drawn);
    let format = resolved.format();
    require!(format == drawn.format(), unresolvable().expected(drawn.format(), format));
    require!(
        format.scalar_kind() == ScalarKind::Float,
        unresolvable().expected("a format that can be averaged", format)
    );
    Ok(())
}

fn check_depth(depth: &DepthStencilAttachment, target: Target) -> Result {
    let format = target.format();
    if let Load::Clear(value) = depth.depth_load
        && format.has_depth()
    {
        require!((0.0..=1.0).contains(&value), CLEAR_VALUE.on(target).expected("0 to 1", value));
    }
    let clears = format.has_depth() && depth.depth_load != Load::Keep
        || format.has_stencil() && depth.stencil_load != Load::Keep;
    require!(!(depth.read_only && clears), CLEAR_VALUE.on(target).detail("it is read-only"));
    Ok(())
}

/// The nearest colour that `format` can hold. Drivers differ on values beyond it, and on rounding
/// to small floats.
pub(crate) fn representable(color: Color, format: TextureFormat) -> Color {
    let [r, g, b, a] = std::array::from_fn(|index| {
        let (value, bits) = (color.channels()[index], format.channel_bits(index));
        let values = || (1_u64 << bits) as f64;
        match (format.channel(), bits) {
            (Channel::Unorm | Channel::Srgb, _) => value.clamp(0.0, 1.0),
            (Channel::Snorm, _) => value.clamp(-1.0, 1.0),
            (Channel::Uint, _) => value.trunc().clamp(0.0, values() - 1.0),
            (Channel::Sint, _) => value.trunc().clamp(-values() / 2.0, values() / 2.0 - 1.0),
            (Channel::Float, 10 | 11) => small_float(value.max(0.0), bits as i32 - 5),
            (Channel::Float, 16) => small_float(value.abs(), 10).copysign(value),
            (Channel::Float, _) => value.clamp(f32::MIN.into(), f32::MAX.into()),
        }
    });
    Color { r, g, b, a }
}

/// The nearest finite float with five bits of exponent, to a value that is not negative.
fn small_float(value: f64, mantissa_bits: i32) -> f64 {
    let exponent = value.log2().floor().clamp(-14.0, 15.0) as i32;
    let step = 2_f64.powi(exponent - mantissa_bits);
    ((value / step).round_ties_even() * step).min(65536.0 - step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_values_are_brought_into_packed_and_small_formats() {
        let held = |format, [r, g, b, a]: [f64; 4]| representable(Color { r, g, b, a }, format);
        let cases = [
            (TextureFormat::Rgb10a2Uint, [1e4, 1e4, 7.9, 1e4], [1023.0, 1023.0, 7.0, 3.0]),
            (TextureFormat::Rg11b10Ufloat, [1e9, -1.0, 1e9, 1.0], [65024.0, 0.0, 64512.0, 1.0]),
            (TextureFormat::Rg11b10Ufloat, [1.01, 1.0, 1.01, 1.0], [1.015625, 1.0, 1.0, 1.0]),
            (TextureFormat::Rgba16Float, [-1e9, 2049.0, 1e-9, 0.0], [-65504.0, 2048.0, 0.0, 0.0]),
        ];
        for (format, asked, expected) in cases {
            assert_eq!(held(format, asked).channels(), expected, "{format}");
        }
    }
}
