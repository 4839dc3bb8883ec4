//! Textures and their views.

use drp2_core::{
    Object, Result, TextureDesc, TextureFormat, TextureUsage, ViewDimension, info::View, kind,
    require,
};
use foldhash::HashMap;
use wgpu::TextureUsages;

use crate::{conv, gpu::Gpu, rules};

/// On Vulkan, wgpu lets a texture be seen as a cube only if its layers are a multiple of this.
pub(crate) const CUBE_FACES: u32 = 6;

pub(crate) struct Texture {
    pub(crate) native: wgpu::Texture,
    pub(crate) format: TextureFormat,
    /// Without those that pad it for cubes.
    pub(crate) layer_count: u32,
    pub(crate) is_surface_image: bool,
    /// Whether a view can have the format's sRGB twin.
    has_twin: bool,
    /// Each is made at its first use.
    views: HashMap<(View, Role), wgpu::TextureView>,
}

/// What a view is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Attachment,
    Sampled,
    Storage,
    /// Of another texture like its mip level, which takes a resolve that cannot go there directly.
    ResolveScratch,
}

impl Texture {
    pub(crate) fn new(gpu: &Gpu, desc: &Object<kind::Texture>) -> Self {
        let twin = desc.format.srgb_twin().map(conv::texture_format);
        let is_sampled = desc.usage.contains(TextureUsage::TEXTURE_BINDING);
        let twin =
            twin.filter(|_| is_sampled || desc.usage.contains(TextureUsage::RENDER_ATTACHMENT));
        let mut size = conv::extent(desc.size);
        if is_sampled && size.width == size.height && desc.layer_count() > CUBE_FACES {
            size.depth_or_array_layers = desc.layer_count().next_multiple_of(CUBE_FACES);
        }
        let native = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: conv::label(desc.label()),
            size,
            mip_level_count: desc.mip_level_count,
            sample_count: desc.sample_count,
            dimension: conv::dimension(desc.dimension),
            format: conv::texture_format(desc.format),
            usage: conv::texture_usage(desc.usage) | conv::copy_usages(desc.format),
            view_formats: twin.as_slice(),
            texture_binding_view_dimension: None,
        });
        Self::of(native, desc, twin.is_some())
    }

    pub(crate) fn of(native: wgpu::Texture, desc: &TextureDesc, has_twin: bool) -> Self {
        let (format, layer_count) = (desc.format, desc.layer_count());
        Self {
            native,
            format,
            layer_count,
            is_surface_image: false,
            has_twin,
            views: HashMap::default(),
        }
    }

    pub(crate) fn view(&mut self, gpu: &Gpu, view: &View, role: Role) -> Result<wgpu::TextureView> {
        if let Some(known) = self.views.get(&(*view, role)) {
            return Ok(known.clone());
        }
        let native = gpu.checked(|| match role {
            Role::Attachment => self.new_view(view, TextureUsages::RENDER_ATTACHMENT),
            Role::Sampled => self.new_view(view, TextureUsages::TEXTURE_BINDING),
            Role::Storage => self.new_view(view, TextureUsages::STORAGE_BINDING),
            Role::ResolveScratch => {
                Ok(self.scratch_like(gpu, view).create_view(&Default::default()))
            }
        })?;
        self.views.insert((*view, role), native.clone());
        Ok(native)
    }

    fn scratch_like(&self, gpu: &Gpu, view: &View) -> wgpu::Texture {
        let dimension = wgpu::TextureDimension::D2;
        let size = self.native.size().mip_level_size(view.subresources.first_mip, dimension);
        gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("scratch for a resolve"),
            size: wgpu::Extent3d { depth_or_array_layers: 1, ..size },
            mip_level_count: 1,
            sample_count: 1,
            dimension,
            format: conv::texture_format(view.format),
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    fn new_view(&self, view: &View, usage: TextureUsages) -> Result<wgpu::TextureView> {
        let refusal = || rules::ADOPTED_TEXTURE_VIEW.error();
        require!(view.format == self.format || self.has_twin, refusal().detail(view.format));
        let is_cube = matches!(view.dimension, ViewDimension::Cube | ViewDimension::CubeArray);
        require!(
            !is_cube || self.native.depth_or_array_layers().is_multiple_of(CUBE_FACES),
            refusal().detail(view.dimension)
        );
        Ok(self.native.create_view(&wgpu::TextureViewDescriptor {
            // The format of one aspect is wgpu's to name.
            format: (view.format != self.format).then(|| conv::texture_format(view.format)),
            dimension: Some(conv::view_dimension(view.dimension)),
            usage: Some(usage),
            aspect: conv::aspect(view.aspect),
            base_mip_level: view.subresources.first_mip,
            mip_level_count: Some(view.subresources.mip_count),
            base_array_layer: view.subresources.first_layer,
            array_layer_count: Some(view.subresources.layer_count),
            ..Default::default()
        }))
    }
}
