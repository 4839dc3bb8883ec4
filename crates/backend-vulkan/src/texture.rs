//! Images and their views.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    Extent3d, Origin3d, Result, Subresources, TextureAspect, TextureDesc, TextureDimension,
    TextureFormat, TextureUsage, ViewDimension,
    info::View,
    list::{Access, Attached, TextureBox},
};
use foldhash::HashMap;

use crate::{
    conv, fault,
    gpu::Gpu,
    memory::{Address, Lease, Memory, Purpose},
    tracking::Tracking,
    zeroing::Zeroing,
};

/// Whose an image and its memory are. Its views are always ours.
enum Backing {
    Own(Lease),
    /// Our image, in a heap's memory.
    Placed,
    /// Somebody else's image, such as a swapchain's.
    Borrowed,
}

pub(crate) struct Texture {
    pub raw: vk::Image,
    pub desc: TextureDesc,
    pub tracking: Tracking,
    /// Of the first level of the first layer. Null unless it can be an attachment.
    pub attachment: vk::ImageView,
    /// The one layout in which shaders see it, since descriptors have to name it beforehand.
    pub shader_layout: Layout,
    pub zeroing: Zeroing,
    /// Whether it lies in a heap, and must be activated before its next use.
    pub is_dormant: bool,
    views: HashMap<(View, vk::ImageUsageFlags), vk::ImageView>,
    backing: Backing,
}

impl Texture {
    pub(crate) fn new(
        gpu: &Gpu,
        memory: &mut Memory,
        desc: &TextureDesc,
        zeroing: Zeroing,
    ) -> Result<Self> {
        memory.check_size(desc.size_bytes())?;
        let raw = create_image(gpu, desc)?;
        // SAFETY: the image is of this device.
        let needs = unsafe { gpu.device.get_image_memory_requirements(raw) };
        let lease = (memory.allocate(Purpose::Texture, needs, |address| bind(gpu, raw, address)))
            .inspect_err(|_| destroy_image(gpu, raw))?;
        Self::over(gpu, memory, raw, desc, zeroing, Backing::Own(lease))
    }

    /// A texture in a heap.
    pub(crate) fn placed(
        gpu: &Gpu,
        memory: &mut Memory,
        desc: &TextureDesc,
        zeroing: Zeroing,
        address: Address,
    ) -> Result<Self> {
        let raw = create_image(gpu, desc)?;
        bind(gpu, raw, address).inspect_err(|_| destroy_image(gpu, raw))?;
        Self::over(gpu, memory, raw, desc, zeroing, Backing::Placed)
    }

    /// A texture that stands for an image which it never destroys. It starts unwritten.
    pub(crate) fn borrowed(
        gpu: &Gpu,
        memory: &mut Memory,
        raw: vk::Image,
        desc: &TextureDesc,
        zeroing: Zeroing,
    ) -> Result<Self> {
        Self::over(gpu, memory, raw, desc, zeroing, Backing::Borrowed)
    }

    fn over(
        gpu: &Gpu,
        memory: &mut Memory,
        raw: vk::Image,
        desc: &TextureDesc,
        zeroing: Zeroing,
        backing: Backing,
    ) -> Result<Self> {
        let shader_layout = if desc.usage.contains(TextureUsage::STORAGE_BINDING) {
            Layout::GENERAL
        } else if desc.format.is_color() || !desc.usage.contains(TextureUsage::RENDER_ATTACHMENT) {
            Layout::SHADER_READ_ONLY_OPTIMAL
        } else {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        };
        let aspects = conv::aspects(desc.format, TextureAspect::All);
        let mut texture = Self {
            raw,
            desc: *desc,
            tracking: Tracking::new(raw, aspects, desc.subresources()),
            attachment: vk::ImageView::null(),
            shader_layout,
            zeroing,
            is_dormant: matches!(backing, Backing::Placed),
            views: HashMap::default(),
            backing,
        };
        if !desc.usage.contains(TextureUsage::RENDER_ATTACHMENT) {
            return Ok(texture);
        }
        let (view, usage) = attachment_view(desc.format, Subresources::FIRST);
        match texture.view(gpu, view, usage) {
            Ok(attachment) => Ok(Self { attachment, ..texture }),
            Err(error) => {
                texture.destroy(gpu, memory);
                Err(error)
            }
        }
    }

    /// Has all work use it in `layout`, with no transition. Comes before any bind group.
    pub(crate) fn fix_layout(&mut self, layout: Layout) {
        (self.tracking.fixed, self.shader_layout) = (Some(layout), layout);
    }

    #[inline]
    fn is_first(&self, target: &Attached) -> bool {
        (target.mip_level, target.layer, target.format) == (0, 0, self.desc.format)
    }

    #[inline]
    pub(crate) fn prepare_attachment(&mut self, gpu: &Gpu, target: &Attached) -> Result {
        if self.is_first(target) {
            return Ok(());
        }
        let (view, usage) = attachment_view(target.format, target.subresources());
        self.view(gpu, view, usage).map(drop)
    }

    /// A view that has been [prepared](Self::prepare_attachment).
    #[inline]
    pub(crate) fn attachment_at(&self, target: &Attached) -> vk::ImageView {
        match self.is_first(target) {
            true => self.attachment,
            false => self.views[&attachment_view(target.format, target.subresources())],
        }
    }

    /// Makes the views that [`Zeroing::Pass`] needs.
    pub(crate) fn prepare_zeroing(&mut self, gpu: &Gpu) -> Result {
        each_of(self.desc.subresources()).try_for_each(|part| {
            let (view, usage) = attachment_view(self.desc.format, part);
            self.view(gpu, view, usage).map(drop)
        })
    }

    /// The view of one subresource: the first, or any that has been prepared.
    pub(crate) fn attachment_of(&self, part: Subresources) -> vk::ImageView {
        self.views[&attachment_view(self.desc.format, part)]
    }

    /// A view for one usage: an sRGB twin may lack the image's others.
    pub(crate) fn view(
        &mut self,
        gpu: &Gpu,
        view: View,
        usage: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView> {
        if let Some(&known) = self.views.get(&(view, usage)) {
            return Ok(known);
        }
        let mut only = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let aspects = conv::aspects(self.desc.format, view.aspect);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(conv::view_type(view.dimension))
            .format(gpu.adapter.formats.raw(view.format))
            .subresource_range(conv::subresource_range(view.subresources, aspects))
            .push_next(&mut only);
        // SAFETY: the validator has checked the view against the texture.
        let raw = unsafe { gpu.device.create_image_view(&info, None) }
            .map_err(fault::from("vkCreateImageView"))?;
        self.views.insert((view, usage), raw);
        Ok(raw)
    }

    /// The size of its memory, if it has any of its own.
    pub(crate) fn footprint_bytes(&self) -> Option<u64> {
        let Backing::Own(lease) = &self.backing else { return None };
        Some(lease.allocation.size())
    }

    /// The layout that a pass or dispatch needs.
    #[inline]
    pub(crate) fn layout_for(&self, access: Access) -> Layout {
        if access.contains(Access::COLOR_ATTACHMENT) {
            self.tracking.layout(Layout::COLOR_ATTACHMENT_OPTIMAL)
        } else if access.contains(Access::DEPTH_WRITE) {
            self.tracking.layout(Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        } else {
            self.shader_layout
        }
    }

    /// The subresources that a box touches.
    pub(crate) fn subresources(&self, region: &TextureBox) -> Subresources {
        let (first_layer, layer_count) = self.layers(region.origin, region.size);
        Subresources { first_mip: region.mip_level, mip_count: 1, first_layer, layer_count }
    }

    fn layers(&self, origin: Origin3d, size: Extent3d) -> (u32, u32) {
        match self.desc.dimension {
            TextureDimension::D3 => (0, 1),
            _ => (origin.z, size.depth),
        }
    }

    /// Whether a box is the whole of the subresources that it touches.
    pub(crate) fn is_covered_by(&self, region: &TextureBox) -> bool {
        let extent = |size| conv::extent(size, self.desc.dimension);
        extent(region.size) == extent(self.desc.mip_size(region.mip_level))
    }

    /// A box as copies say it, tightly packed at the start of a buffer.
    pub(crate) fn locate(
        &self,
        mip_level: u32,
        origin: Origin3d,
        size: Extent3d,
    ) -> vk::BufferImageCopy {
        let aspect_mask = conv::aspects(self.desc.format, TextureAspect::All);
        let (base_array_layer, layer_count) = self.layers(origin, size);
        let [x, y, z] = [origin.x, origin.y, origin.z - base_array_layer].map(|at| at as i32);
        let layers =
            vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count };
        vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_offset(vk::Offset3D { x, y, z })
            .image_extent(conv::extent(size, self.desc.dimension))
    }

    pub(crate) fn destroy(self, gpu: &Gpu, memory: &mut Memory) {
        for view in self.views.into_values() {
            // SAFETY: a texture is given up only when all work that uses it has completed.
            unsafe { gpu.device.destroy_image_view(view, None) };
        }
        if !matches!(self.backing, Backing::Borrowed) {
            destroy_image(gpu, self.raw);
        }
        if let Backing::Own(lease) = self.backing {
            memory.free(lease);
        }
    }
}

/// The single subresources of a range.
pub(crate) fn each_of(range: Subresources) -> impl Iterator<Item = Subresources> {
    range.mips().flat_map(move |first_mip| {
        let part =
            move |first_layer| Subresources { first_mip, first_layer, ..Subresources::FIRST };
        range.layers().map(part)
    })
}

fn attachment_view(
    format: TextureFormat,
    subresources: Subresources,
) -> (View, vk::ImageUsageFlags) {
    let view =
        View { format, dimension: ViewDimension::D2, aspect: TextureAspect::All, subresources };
    let usage = match format.is_color() {
        true => vk::ImageUsageFlags::COLOR_ATTACHMENT,
        false => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
    };
    (view, usage)
}

/// Lends `with` the description of a texture's image.
pub(crate) fn describe<T>(
    gpu: &Gpu,
    desc: &TextureDesc,
    with: impl FnOnce(&vk::ImageCreateInfo) -> T,
) -> T {
    let formats = gpu.adapter.formats;
    let mut info = vk::ImageCreateInfo::default()
        .image_type(conv::image_type(desc.dimension))
        .format(formats.raw(desc.format))
        .extent(conv::extent(desc.size, desc.dimension))
        .mip_levels(desc.mip_level_count)
        .array_layers(desc.layer_count())
        .samples(vk::SampleCountFlags::from_raw(desc.sample_count))
        .usage(conv::image_usage(desc.usage, desc.format));
    let is_square = desc.dimension == TextureDimension::D2 && desc.size.width == desc.size.height;
    if is_square && desc.size.depth >= 6 && desc.sample_count == 1 {
        info.flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
    }
    // Listing the view formats lets drivers keep the image compressed.
    let twins = desc.format.srgb_twin().map(|twin| [info.format, formats.raw(twin)]);
    let mut listed = vk::ImageFormatListCreateInfo::default();
    if let Some(twins) = &twins
        && !(TextureUsage::COPY_SRC | TextureUsage::COPY_DST).contains(desc.usage)
    {
        listed = listed.view_formats(twins);
        info.flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        info = info.push_next(&mut listed);
    }
    with(&info)
}

fn create_image(gpu: &Gpu, desc: &TextureDesc) -> Result<vk::Image> {
    // SAFETY: the validator has checked the description against this device's capabilities.
    describe(gpu, desc, |info| unsafe { gpu.device.create_image(info, None) })
        .map_err(fault::from("vkCreateImage"))
}

fn bind(gpu: &Gpu, image: vk::Image, Address { memory, offset_bytes }: Address) -> Result {
    // SAFETY: the image is new, and the allocator or the device has met its requirements.
    unsafe { gpu.device.bind_image_memory(image, memory, offset_bytes) }
        .map_err(fault::from("vkBindImageMemory"))
}

fn destroy_image(gpu: &Gpu, image: vk::Image) {
    // SAFETY: an image is given up only when all work that uses it has completed.
    unsafe { gpu.device.destroy_image(image, None) };
}
