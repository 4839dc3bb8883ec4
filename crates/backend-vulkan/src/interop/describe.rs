//! A host's images and buffers in drp2's terms, and what each layout is good for.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    BufferDesc, BufferUsage, Error, Extent3d, FormatFeatures, Grant, Result, Terms, TextureDesc,
    TextureDimension, TextureFormat, TextureUsage,
    loans::{LOAN_TERMS, LOAN_TWICE},
    require,
};

use super::{HostBuffer, HostImage, loan::Native};
use crate::{Vulkan, buffer::WORD_BYTES, conv};

/// The flags that leave an image fit for all that an ordinary one is. Others, such as `PROTECTED`,
/// bring rules of their own.
const HARMLESS_FLAGS: vk::ImageCreateFlags = {
    use vk::ImageCreateFlags as Flags;
    Flags::from_raw(
        Flags::MUTABLE_FORMAT.as_raw()
            | Flags::CUBE_COMPATIBLE.as_raw()
            | Flags::ALIAS.as_raw()
            | Flags::EXTENDED_USAGE.as_raw()
            | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE.as_raw()
            | Flags::TYPE_2D_ARRAY_COMPATIBLE.as_raw()
            | Flags::TYPE_2D_VIEW_COMPATIBLE_EXT.as_raw()
            | Flags::SPARSE_BINDING.as_raw()
            | Flags::VIDEO_PROFILE_INDEPENDENT_KHR.as_raw(),
    )
};

fn refuse(reason: impl std::fmt::Display) -> Error {
    LOAN_TERMS.error().detail(reason)
}

/// The usages through which an image in `layout` can be read, and written.
pub(super) fn served_by(layout: Layout, format: TextureFormat) -> [TextureUsage; 2] {
    use TextureUsage as Usage;
    let (none, is_color) = (Usage::empty(), format.is_color());
    match (layout, is_color) {
        (Layout::GENERAL, _) => [Usage::all(); 2],
        (Layout::TRANSFER_SRC_OPTIMAL, _) => [Usage::COPY_SRC, none],
        (Layout::TRANSFER_DST_OPTIMAL, _) => [none, Usage::COPY_DST],
        (Layout::SHADER_READ_ONLY_OPTIMAL, _) | (Layout::READ_ONLY_OPTIMAL, true) => {
            [Usage::TEXTURE_BINDING, none]
        }
        (Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL | Layout::READ_ONLY_OPTIMAL, false) => {
            [Usage::TEXTURE_BINDING | Usage::RENDER_ATTACHMENT, none]
        }
        (Layout::ATTACHMENT_OPTIMAL, _)
        | (Layout::COLOR_ATTACHMENT_OPTIMAL, true)
        | (Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, false) => [Usage::RENDER_ATTACHMENT; 2],
        _ => [none; 2],
    }
}

/// The usages of a lent texture through which it could be filled with zeros.
pub(super) fn ways_to_zero(desc: &TextureDesc, terms: &Terms) -> TextureUsage {
    let ways = desc.usage & (TextureUsage::COPY_DST | TextureUsage::RENDER_ATTACHMENT);
    ways.iter().filter(|&way| terms.grant.contains(terms.needed_for(Grant::WRITE, way))).collect()
}

pub(super) fn image_terms(host: &HostImage, format: TextureFormat) -> Terms {
    let has = |flag| host.info.flags.contains(flag);
    let terms = Terms {
        has_twin_views: has(vk::ImageCreateFlags::MUTABLE_FORMAT),
        has_cube_views: has(vk::ImageCreateFlags::CUBE_COMPATIBLE),
        ..Terms::of(host.grant)
    };
    let layout = match (host.state.layout, format.has_stencil()) {
        (Layout::DEPTH_ATTACHMENT_OPTIMAL, false) => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        (Layout::DEPTH_READ_ONLY_OPTIMAL, false) => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (layout, _) => layout,
    };
    let [readable_as_it_is, writable_as_it_is] = served_by(layout, format);
    Terms { readable_as_it_is, writable_as_it_is, ..terms }
}

#[doc(hidden)]
impl Vulkan {
    pub fn describe_image(&self, host: &HostImage) -> Result<(TextureDesc, Terms)> {
        let HostImage { state, hand_back, has_contents, grant, .. } = *host;
        let families = [state.queue_family, hand_back.queue_family];
        self.check_loan(Native::Image(host.image), families, has_contents, grant)?;
        let desc = self.texture_desc(&host.info)?;
        let terms = image_terms(host, desc.format);

        let is_real = |layout| ![Layout::UNDEFINED, Layout::PREINITIALIZED].contains(&layout);
        require!(is_real(hand_back.layout), {
            refuse(format_args!("no image can be handed back as {:?}", hand_back.layout))
        });
        require!(is_real(state.layout) || !has_contents, {
            refuse(format_args!("contents cannot be kept from {:?}", state.layout))
        });
        require!(state.layout == hand_back.layout || grant.contains(Grant::TRANSITION), {
            refuse("another layout to hand back needs TRANSITION")
        });
        require!(has_contents || !ways_to_zero(&desc, &terms).is_empty(), {
            refuse("zeroing it needs TRANSFER_DST or an attachment's usage, and a layout for that")
        });
        Ok((desc, terms))
    }

    pub fn describe_buffer(&self, host: &HostBuffer) -> Result<(BufferDesc, Terms)> {
        use vk::BufferUsageFlags as Raw;
        let HostBuffer { size_bytes, has_contents, grant, .. } = *host;
        let families = [host.queue_family, host.hand_back];
        self.check_loan(Native::Buffer(host.buffer), families, has_contents, grant)?;
        let can_fill =
            host.usage.contains(Raw::TRANSFER_DST) && size_bytes.is_multiple_of(WORD_BYTES);
        require!(has_contents || can_fill, {
            refuse("zeroing it needs TRANSFER_DST, and a size that is a multiple of 4")
        });
        let written = BufferUsage::COPY_DST | BufferUsage::MAP_WRITE | BufferUsage::QUERY_RESOLVE;
        let usages = [
            (Raw::TRANSFER_SRC, BufferUsage::COPY_SRC | BufferUsage::MAP_READ),
            (Raw::TRANSFER_DST, written),
            (Raw::VERTEX_BUFFER, BufferUsage::VERTEX),
            (Raw::INDEX_BUFFER, BufferUsage::INDEX),
            (Raw::UNIFORM_BUFFER, BufferUsage::UNIFORM),
            (Raw::STORAGE_BUFFER, BufferUsage::STORAGE),
            (Raw::INDIRECT_BUFFER | Raw::STORAGE_BUFFER, BufferUsage::INDIRECT),
        ];
        let usages = usages.into_iter().filter(|(raw, _)| host.usage.contains(*raw));
        let usage = usages.map(|(_, usage)| usage).collect();
        Ok((BufferDesc { size_bytes, usage }, Terms::of(grant)))
    }

    /// Checks that an image with these usages can have `layout`, for the host to do `grant` in it.
    pub fn check_layout(
        format: TextureFormat,
        usage: TextureUsage,
        layout: Layout,
        grant: Grant,
    ) -> Result {
        let [readable, writable] = served_by(layout, format);
        let served = if grant.contains(Grant::WRITE) { writable } else { readable };
        // Shaders can read in this layout, but only an attachment can have it.
        let served = match layout {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL => served & TextureUsage::RENDER_ATTACHMENT,
            _ => served,
        };
        require!(served.intersects(usage), {
            refuse(format_args!("{layout:?} does not serve {grant} with the usages {usage}"))
        });
        Ok(())
    }

    /// What is the same for images and buffers.
    fn check_loan(
        &self,
        native: Native,
        families: [Option<u32>; 2],
        has_contents: bool,
        grant: Grant,
    ) -> Result {
        require!(!self.foreigners.is_on_loan(native), LOAN_TWICE.error());
        require!(has_contents || grant.contains(Grant::WRITE), refuse("zeroing it needs WRITE"));
        let is_foreign = |family| self.other_family(family).is_some();
        require!(!families.into_iter().any(is_foreign) || grant.contains(Grant::TRANSITION), {
            refuse("another queue family needs TRANSITION")
        });
        Ok(())
    }

    /// Leaves out the usages that drp2 has no use for in an image of this shape and format.
    fn texture_desc(&self, info: &vk::ImageCreateInfo) -> Result<TextureDesc> {
        use vk::ImageUsageFlags as Raw;
        require!(info.tiling == vk::ImageTiling::OPTIMAL, refuse("its tiling is not optimal"));
        let unusual = info.flags & !HARMLESS_FLAGS;
        require!(unusual.is_empty(), refuse(format_args!("it was created with {unusual:?}")));
        let adapter = &self.gpu.adapter;
        let same = TextureFormat::from_number(info.format.as_raw() as u32);
        let mut formats = same.into_iter().chain(TextureFormat::ALL.iter().copied());
        let format = (formats.find(|&format| adapter.formats.raw(format) == info.format))
            .ok_or_else(|| refuse(format_args!("drp2 has no format {:?}", info.format)))?;
        let mut dimensions = TextureDimension::ALL.iter().copied();
        let dimension = (dimensions.find(|&it| conv::image_type(it) == info.image_type))
            .ok_or_else(|| refuse("its type is unknown"))?;

        let can = |feature| adapter.capabilities.format(format).features.contains(feature);
        let is_flat = dimension == TextureDimension::D2;
        let is_storage = can(FormatFeatures::STORAGE) && info.samples.as_raw() == 1;
        let attachment = Raw::COLOR_ATTACHMENT | Raw::DEPTH_STENCIL_ATTACHMENT;
        let usages = [
            (Raw::TRANSFER_SRC, TextureUsage::COPY_SRC, true),
            (Raw::TRANSFER_DST, TextureUsage::COPY_DST, true),
            (Raw::SAMPLED, TextureUsage::TEXTURE_BINDING, true),
            (Raw::STORAGE, TextureUsage::STORAGE_BINDING, is_storage),
            (attachment, TextureUsage::RENDER_ATTACHMENT, is_flat),
        ];
        let usages =
            usages.into_iter().filter(|&(raw, _, suits)| suits && info.usage.intersects(raw));
        let vk::Extent3D { width, height, depth } = info.extent;
        Ok(TextureDesc {
            dimension,
            size: Extent3d { width, height, depth: depth.max(info.array_layers) },
            format,
            usage: usages.map(|(_, usage, _)| usage).collect(),
            mip_level_count: info.mip_levels,
            sample_count: info.samples.as_raw(),
        })
    }
}
