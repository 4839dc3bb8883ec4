//! The native objects behind each slot.

use std::{num::NonZeroU64, sync::Arc};

use drp2_core::{
    AnyHandle, BindingType, FilterMode, Object, ObjectKind, Result, Table, TextureFormat,
    TextureUsage, ViewDimension,
    info::{Bound, View},
    kind,
    list::TextureBox,
    require,
};
use foldhash::HashMap;
use smallvec::SmallVec;
use wgpu::TextureUsages;

use crate::{
    conv,
    gpu::Gpu,
    layout::GroupLayout,
    pipeline::{ComputePipeline, RenderPipeline},
    readback::{Readback, Spare},
    rules,
};

/// On Vulkan, wgpu lets a texture be seen as a cube only if its layers are a multiple of this.
pub(crate) const CUBE_FACES: u32 = 6;

#[derive(Default)]
pub(crate) struct Objects {
    pub(crate) buffers: Table<kind::Buffer, wgpu::Buffer>,
    pub(crate) textures: Table<kind::Texture, Texture>,
    pub(crate) samplers: Table<kind::Sampler, Sampler>,
    pub(crate) bind_groups: Table<kind::BindGroup, BindGroup>,
    pub(crate) render_pipelines: Table<kind::RenderPipeline, RenderPipeline>,
    pub(crate) compute_pipelines: Table<kind::ComputePipeline, ComputePipeline>,
    pub(crate) readbacks: Table<kind::Readback, Readback>,
    pub(crate) spare: Spare,
    /// The latest handle of each texture that an application has lent.
    pub(crate) adopted: HashMap<wgpu::Texture, drp2_core::Texture>,
}

impl Objects {
    /// Lets go of an object. wgpu frees it unless an application holds it too.
    pub(crate) fn remove(&mut self, gpu: &Gpu, object: AnyHandle) {
        match object.kind() {
            ObjectKind::Buffer => drop(self.buffers.remove_any(object)),
            ObjectKind::Texture => {
                if let Some(Texture { native, .. }) = self.textures.remove_any(object)
                    && self.adopted.get(&native).is_some_and(|latest| latest.erase() == object)
                {
                    self.adopted.remove(&native);
                }
            }
            ObjectKind::Sampler => drop(self.samplers.remove_any(object)),
            ObjectKind::BindGroup => drop(self.bind_groups.remove_any(object)),
            ObjectKind::RenderPipeline => drop(self.render_pipelines.remove_any(object)),
            ObjectKind::ComputePipeline => drop(self.compute_pipelines.remove_any(object)),
            ObjectKind::Readback => {
                if let Some(readback) = self.readbacks.remove_any(object) {
                    self.spare.keep(gpu, readback);
                }
            }
            _ => {}
        }
    }

    /// The corner of a box.
    pub(crate) fn texels(&self, region: &TextureBox) -> wgpu::TexelCopyTextureInfo<'_> {
        let drp2_core::Origin3d { x, y, z } = region.origin;
        wgpu::TexelCopyTextureInfo {
            texture: &self.textures[region.texture].native,
            mip_level: region.mip_level,
            origin: wgpu::Origin3d { x, y, z },
            aspect: wgpu::TextureAspect::All,
        }
    }
}

pub(crate) struct Texture {
    pub(crate) native: wgpu::Texture,
    pub(crate) format: TextureFormat,
    /// Whether a view can have the format's sRGB twin.
    has_twin: bool,
    attachment: Option<wgpu::TextureView>,
    /// Takes a resolve of which only a part is wanted.
    pub(crate) resolve_scratch: Option<wgpu::TextureView>,
}

impl Texture {
    pub(crate) fn new(gpu: &Gpu, desc: &Object<kind::Texture>) -> Self {
        let twin = desc.format.srgb_twin().map(conv::texture_format);
        let is_sampled = desc.usage.contains(TextureUsage::TEXTURE_BINDING);
        let twin = twin.filter(|_| is_sampled);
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
        Self::of(native, desc.format, twin.is_some())
    }

    pub(crate) fn of(native: wgpu::Texture, format: TextureFormat, has_twin: bool) -> Self {
        let attaches = native.usage().contains(TextureUsages::RENDER_ATTACHMENT)
            && native.dimension() == wgpu::TextureDimension::D2;
        let attachment = attaches.then(|| {
            native.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                usage: Some(TextureUsages::RENDER_ATTACHMENT),
                mip_level_count: Some(1),
                array_layer_count: Some(1),
                ..Default::default()
            })
        });
        Self { native, format, has_twin, attachment, resolve_scratch: None }
    }

    pub(crate) fn attachment(&self) -> &wgpu::TextureView {
        self.attachment.as_ref().expect("the device attaches only what can be attached")
    }

    fn view(&self, view: &View, usage: TextureUsages) -> Result<wgpu::TextureView> {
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

#[derive(Clone)]
pub(crate) struct Sampler {
    native: wgpu::Sampler,
    /// For textures that cannot be filtered.
    nearest: wgpu::Sampler,
}

impl Sampler {
    pub(crate) fn new(gpu: &Gpu, desc: &Object<kind::Sampler>) -> Self {
        let create = |state| gpu.device.create_sampler(&conv::sampler(state, desc.label()));
        let (native, unfiltered) = (create(desc), desc.filtered(FilterMode::Nearest));
        let nearest = if unfiltered == **desc { native.clone() } else { create(&unfiltered) };
        Self { native, nearest }
    }
}

enum Resource {
    Buffer { buffer: wgpu::Buffer, offset: u64, size: Option<NonZeroU64> },
    View(wgpu::TextureView),
    Sampler(Sampler),
}

/// A group's resources, and a native group for each native layout that it has met.
pub(crate) struct BindGroup {
    label: Box<str>,
    resources: Vec<Resource>,
    natives: SmallVec<[(Arc<GroupLayout>, wgpu::BindGroup); 1]>,
}

impl BindGroup {
    pub(crate) fn new(objects: &Objects, group: &Object<kind::BindGroup>) -> Result<Self> {
        let resources = group.entries().map(|(entry, bound)| match bound {
            Bound::Buffer { buffer, offset_bytes, size_bytes } => Ok(Resource::Buffer {
                buffer: objects.buffers[buffer.slot()].clone(),
                offset: *offset_bytes,
                size: NonZeroU64::new(*size_bytes),
            }),
            Bound::Texture { texture, view, .. } => {
                let usage = match entry.binding_type {
                    BindingType::StorageTexture => TextureUsages::STORAGE_BINDING,
                    _ => TextureUsages::TEXTURE_BINDING,
                };
                let native = objects.textures[texture.slot()].view(view, usage);
                native.map(Resource::View).map_err(|error| error.with("in", texture))
            }
            Bound::Sampler(sampler) => {
                Ok(Resource::Sampler(objects.samplers[sampler.slot()].clone()))
            }
        });
        let (label, resources) = (group.label().into(), resources.collect::<Result<_>>()?);
        Ok(Self { label, resources, natives: SmallVec::new() })
    }

    pub(crate) fn native(
        &mut self,
        gpu: &Gpu,
        layout: &Arc<GroupLayout>,
    ) -> Result<&wgpu::BindGroup> {
        let known = self.natives.iter().position(|(known, _)| known == layout);
        if known.is_none() {
            let native = gpu.checked(|| Ok(self.create_native(gpu, layout)))?;
            self.natives.push((Arc::clone(layout), native));
        }
        Ok(&self.natives[known.unwrap_or(self.natives.len() - 1)].1)
    }

    fn create_native(&self, gpu: &Gpu, layout: &GroupLayout) -> wgpu::BindGroup {
        let resources = layout.entries.iter().map(|entry| match self.resources[entry.position] {
            Resource::Buffer { ref buffer, offset, size } => {
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
            }
            Resource::View(ref view) => wgpu::BindingResource::TextureView(view),
            Resource::Sampler(Sampler { ref native, ref nearest }) => {
                wgpu::BindingResource::Sampler(if entry.nearest { nearest } else { native })
            }
        });
        gpu.bind_group(conv::label(&self.label), &layout.native, resources)
    }
}
