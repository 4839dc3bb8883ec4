//! Images, their views, and the layout of each subresource.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    Result, Subresources, TextureAspect, TextureDesc, TextureDimension, TextureUsage,
    ViewDimension,
    info::View,
    list::{Access, TextureBox},
};
use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use crate::{
    barrier::{Barriers, Domain, History},
    conv, fault,
    gpu::Gpu,
    memory::{Lease, Memory, Purpose},
};

/// A subresource in the undefined layout is unwritten, and must read as zero.
#[derive(Clone, Copy, Default)]
struct State {
    layout: Layout,
    history: History,
}

pub(crate) struct Texture {
    pub raw: vk::Image,
    pub desc: TextureDesc,
    pub aspects: vk::ImageAspectFlags,
    /// Null unless it can be an attachment.
    pub attachment: vk::ImageView,
    /// The one layout in which shaders see it, since descriptors have to name it beforehand.
    pub shader_layout: Layout,
    /// One for all subresources, or one for each, layer by layer within mip level by mip level.
    states: SmallVec<[State; 1]>,
    views: HashMap<(View, vk::ImageUsageFlags), vk::ImageView>,
    lease: Lease,
}

impl Texture {
    pub(crate) fn new(gpu: &Gpu, memory: &mut Memory, desc: &TextureDesc) -> Result<Self> {
        memory.check_size(desc.size_bytes())?;
        let (device, raw) = (&gpu.device, create_image(gpu, desc)?);
        // SAFETY: the image is new and unused, and the memory meets its requirements.
        let lease = unsafe {
            let bind = |memory, offset| {
                let bound = device.bind_image_memory(raw, memory, offset);
                bound.map_err(fault::from("vkBindImageMemory"))
            };
            memory
                .allocate(Purpose::Texture, device.get_image_memory_requirements(raw), bind)
                .inspect_err(|_| device.destroy_image(raw, None))?
        };
        let shader_layout = if desc.usage.contains(TextureUsage::STORAGE_BINDING) {
            Layout::GENERAL
        } else if desc.format.has_depth() {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        } else {
            Layout::SHADER_READ_ONLY_OPTIMAL
        };
        let mut texture = Self {
            raw,
            desc: *desc,
            aspects: conv::aspects(desc.format, TextureAspect::All),
            attachment: vk::ImageView::null(),
            shader_layout,
            states: smallvec![State::default()],
            views: HashMap::default(),
            lease,
        };
        match texture.create_attachment(gpu) {
            Ok(()) => Ok(texture),
            Err(error) => {
                texture.destroy(gpu, memory);
                Err(error)
            }
        }
    }

    fn create_attachment(&mut self, gpu: &Gpu) -> Result {
        let TextureDesc { format, usage, .. } = self.desc;
        if usage.contains(TextureUsage::RENDER_ATTACHMENT) {
            let (dimension, aspect) = (ViewDimension::D2, TextureAspect::All);
            let view = View { format, dimension, aspect, subresources: Subresources::FIRST };
            let usage = conv::image_usage(TextureUsage::RENDER_ATTACHMENT, format);
            self.attachment = self.view(gpu, view, usage)?;
        }
        Ok(())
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

    /// What it takes from its heap.
    pub(crate) fn footprint_bytes(&self) -> u64 {
        self.lease.allocation.size()
    }

    /// The layout that a pass or dispatch needs.
    #[inline]
    pub(crate) fn layout_for(&self, access: Access) -> Layout {
        if access.contains(Access::COLOR_ATTACHMENT) {
            Layout::COLOR_ATTACHMENT_OPTIMAL
        } else if access.contains(Access::DEPTH_WRITE) {
            Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        } else {
            self.shader_layout
        }
    }

    /// Visits the states of `range`, each with the subresources that it stands for.
    #[inline]
    fn visit(&mut self, range: Subresources, mut visit: impl FnMut(&mut State, Subresources)) {
        let all = self.desc.subresources();
        if let [state] = &mut self.states[..] {
            if range == all {
                return visit(state, all);
            }
            let state = *state;
            self.states.resize((all.mip_count * all.layer_count) as usize, state);
        }
        for first_mip in range.mips() {
            for first_layer in range.layers() {
                let state = &mut self.states[(first_mip * all.layer_count + first_layer) as usize];
                visit(state, Subresources { first_mip, first_layer, ..Subresources::FIRST });
            }
        }
    }

    /// Declares an access by the current step. What is unwritten counts as written from here on, so
    /// the step must overwrite it, or [`zero`](Self::zero) must have come first.
    #[inline]
    pub(crate) fn access(
        &mut self,
        barriers: &mut Barriers,
        range: Subresources,
        layout: Layout,
        writes: bool,
    ) {
        let (image, aspects) = (self.raw, self.aspects);
        self.visit(range, |state, part| {
            state.enter(barriers, image, conv::subresource_range(part, aspects), layout, writes);
        });
        // One state again, so that a large array costs a pass no more than a single layer does.
        if self.states.len() > 1 && range == self.desc.subresources() {
            let written = self.states.iter().map(|state| state.history.written).max();
            self.states.truncate(1);
            self.states[0].history.written = written.unwrap_or_default();
        }
    }

    /// Clears the unwritten parts of `range`, if there are any, in a step of their own.
    #[inline]
    pub(crate) fn zero(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        barriers: &mut Barriers,
        range: Subresources,
    ) {
        if self.states.len() == 1 && self.is_attachment_written() {
            return;
        }
        let (image, aspects, layout) = (self.raw, self.aspects, Layout::TRANSFER_DST_OPTIMAL);
        let mut begun = false;
        self.visit(range, |state, part| {
            if state.layout == Layout::UNDEFINED {
                if !std::mem::replace(&mut begun, true) {
                    barriers.begin(Domain::Transfer);
                }
                state.enter(barriers, image, conv::subresource_range(part, aspects), layout, true);
            }
        });
        if !begun {
            return;
        }
        barriers.record(device, commands);
        for part in barriers.transitioned() {
            // SAFETY: the barrier has just put this part in the layout, outside any pass.
            unsafe {
                if self.desc.format.has_depth() {
                    let zero = vk::ClearDepthStencilValue::default();
                    device.cmd_clear_depth_stencil_image(commands, image, layout, &zero, &[part]);
                } else {
                    let zero = vk::ClearColorValue::default();
                    device.cmd_clear_color_image(commands, image, layout, &zero, &[part]);
                }
            }
        }
    }

    /// Whether the subresource that passes attach holds anything.
    #[inline]
    pub(crate) fn is_attachment_written(&self) -> bool {
        self.states[0].layout != Layout::UNDEFINED
    }

    /// Makes `range` unwritten.
    pub(crate) fn discard(&mut self, range: Subresources) {
        self.visit(range, |state, _| state.layout = Layout::UNDEFINED);
    }

    /// Makes it as good as new, once all work that uses it has completed.
    pub(crate) fn forget(&mut self) {
        self.states.clear();
        self.states.push(State::default());
    }

    /// The subresources that a box touches.
    pub(crate) fn subresources(&self, region: &TextureBox) -> Subresources {
        let (first_layer, layer_count) = match self.desc.dimension {
            TextureDimension::D3 => (0, 1),
            _ => (region.origin.z, region.size.depth),
        };
        Subresources { first_mip: region.mip_level, mip_count: 1, first_layer, layer_count }
    }

    /// Whether a box is the whole of the subresources that it touches.
    pub(crate) fn is_covered_by(&self, region: &TextureBox) -> bool {
        let extent = |size| conv::extent(size, self.desc.dimension);
        extent(region.size) == extent(self.desc.mip_size(region.mip_level))
    }

    /// Where a box starts, as copies say it.
    pub(crate) fn locate(&self, region: &TextureBox) -> (vk::ImageSubresourceLayers, vk::Offset3D) {
        let range = self.subresources(region);
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: self.aspects,
            mip_level: range.first_mip,
            base_array_layer: range.first_layer,
            layer_count: range.layer_count,
        };
        let [x, y, z] = [region.origin.x, region.origin.y, region.origin.z - range.first_layer];
        (layers, vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 })
    }

    pub(crate) fn destroy(self, gpu: &Gpu, memory: &mut Memory) {
        // SAFETY: a texture is given up only when all work that uses it has completed.
        unsafe {
            self.views.into_values().for_each(|view| gpu.device.destroy_image_view(view, None));
            gpu.device.destroy_image(self.raw, None);
        }
        memory.free(self.lease);
    }
}

impl State {
    #[inline]
    fn enter(
        &mut self,
        barriers: &mut Barriers,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        layout: Layout,
        writes: bool,
    ) {
        if self.layout != layout {
            barriers.transition(&mut self.history, image, range, (self.layout, layout));
            self.layout = layout;
        }
        barriers.access(&mut self.history, writes);
    }
}

fn create_image(gpu: &Gpu, desc: &TextureDesc) -> Result<vk::Image> {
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
    if is_square && desc.size.depth >= 6 {
        info.flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
    }
    // Listing the view formats lets drivers keep the image compressed.
    let twins = desc.format.srgb_twin().map(|twin| [info.format, formats.raw(twin)]);
    let mut listed = vk::ImageFormatListCreateInfo::default();
    if let Some(twins) = &twins
        && desc.usage.intersects(TextureUsage::TEXTURE_BINDING | TextureUsage::STORAGE_BINDING)
    {
        listed = listed.view_formats(twins);
        info.flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        info = info.push_next(&mut listed);
    }
    // SAFETY: the validator has checked the description against this device's capabilities.
    unsafe { gpu.device.create_image(&info, None) }.map_err(fault::from("vkCreateImage"))
}
