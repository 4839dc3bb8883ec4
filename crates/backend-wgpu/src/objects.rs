//! The native objects behind each slot.

use std::{num::NonZeroU64, sync::Arc};

use drp2_core::{
    AnyHandle, BindingType, FilterMode, Object, ObjectKind, Result, Table, TextureAspect,
    ViewDimension,
    info::{Bound, View},
    kind,
    list::{Attached, TextureBox},
};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::{
    conv,
    gpu::Gpu,
    layout::{Entry, GroupLayout},
    pipeline::{ComputePipeline, RenderPipeline},
    readback::{Readback, Spare},
    record::Recording,
    spare::{Shape, SpareBuffers},
    texture::{Role, Texture},
};

#[derive(Default)]
pub(crate) struct Objects {
    pub(crate) buffers: Table<kind::Buffer, wgpu::Buffer>,
    pub(crate) shapes: Table<kind::Buffer, Option<Shape>>,
    pub(crate) spare_buffers: SpareBuffers,
    pub(crate) textures: Table<kind::Texture, Texture>,
    pub(crate) samplers: Table<kind::Sampler, Sampler>,
    pub(crate) bind_groups: Table<kind::BindGroup, BindGroup>,
    pub(crate) render_pipelines: Table<kind::RenderPipeline, RenderPipeline>,
    pub(crate) compute_pipelines: Table<kind::ComputePipeline, ComputePipeline>,
    pub(crate) query_sets: Table<kind::QuerySet, wgpu::QuerySet>,
    pub(crate) recordings: Table<kind::Recording, Arc<Recording>>,
    pub(crate) readbacks: Table<kind::Readback, Readback>,
    pub(crate) spare: Spare,
    /// The latest handle of each texture that an application has lent.
    pub(crate) adopted: HashMap<wgpu::Texture, drp2_core::Texture>,
}

impl Objects {
    /// Lets go of an object. wgpu frees it unless an application holds it too.
    pub(crate) fn remove(&mut self, gpu: &Gpu, object: AnyHandle) {
        match object.kind() {
            ObjectKind::Buffer => {
                if let (Some(buffer), Some(Some(shape))) =
                    (self.buffers.remove_any(object), self.shapes.remove_any(object))
                {
                    self.spare_buffers.keep(shape, buffer);
                }
            }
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
            ObjectKind::QuerySet => drop(self.query_sets.remove_any(object)),
            ObjectKind::Recording => drop(self.recordings.remove_any(object)),
            ObjectKind::Readback => {
                if let Some(readback) = self.readbacks.remove_any(object) {
                    self.spare.keep(gpu, readback);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn view(
        &mut self,
        gpu: &Gpu,
        at: Attached,
        role: Role,
    ) -> Result<wgpu::TextureView> {
        let (dimension, aspect) = (ViewDimension::D2, TextureAspect::All);
        let view = View { format: at.format, dimension, aspect, subresources: at.subresources() };
        self.textures[at.texture].view(gpu, &view, role)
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
    Views(Vec<wgpu::TextureView>),
    Sampler(Sampler),
}

/// A group's resources, and a native group for each native layout that it has met.
pub(crate) struct BindGroup {
    label: Box<str>,
    resources: SmallVec<Resource, 2>,
    natives: SmallVec<(Arc<GroupLayout>, wgpu::BindGroup), 1>,
}

impl BindGroup {
    pub(crate) fn new(
        gpu: &Gpu,
        objects: &mut Objects,
        group: &Object<kind::BindGroup>,
    ) -> Result<Self> {
        let mut view = |bound: &Bound, role| {
            let Bound::Texture { texture, view, .. } = bound else {
                unreachable!("arrays hold only textures")
            };
            let native = objects.textures[texture.slot()].view(gpu, view, role);
            native.map_err(|error| error.with("in", texture))
        };
        let resources = group.entries().map(|(entry, bound)| match bound {
            Bound::Buffer { buffer, offset_bytes, size_bytes } => Ok(Resource::Buffer {
                buffer: objects.buffers[buffer.slot()].clone(),
                offset: *offset_bytes,
                size: NonZeroU64::new(*size_bytes),
            }),
            Bound::Texture { .. } => {
                let role = match entry.binding_type {
                    BindingType::StorageTexture => Role::Storage,
                    _ => Role::Sampled,
                };
                view(bound, role).map(Resource::View)
            }
            Bound::Array(elements) => {
                let views = elements.iter().map(|bound| view(bound, Role::Sampled));
                views.collect::<Result<_>>().map(Resource::Views)
            }
            Bound::Sampler(sampler) => {
                Ok(Resource::Sampler(objects.samplers[sampler.slot()].clone()))
            }
        });
        let (label, resources) = (group.label().into(), resources.collect::<Result<_>>()?);
        Ok(Self { label, resources, natives: SmallVec::new() })
    }

    #[inline]
    pub(crate) fn native(
        &mut self,
        gpu: &Gpu,
        layout: &Arc<GroupLayout>,
    ) -> Result<&wgpu::BindGroup> {
        let known = self.natives.iter().position(|(known, _)| Arc::ptr_eq(known, layout));
        let position = known.map_or_else(|| self.add_native(gpu, layout), Ok)?;
        Ok(&self.natives[position].1)
    }

    #[cold]
    fn add_native(&mut self, gpu: &Gpu, layout: &Arc<GroupLayout>) -> Result<usize> {
        let native = gpu.checked(|| Ok(self.create_native(gpu, layout)))?;
        self.natives.push((Arc::clone(layout), native));
        Ok(self.natives.len() - 1)
    }

    fn create_native(&self, gpu: &Gpu, layout: &GroupLayout) -> wgpu::BindGroup {
        let views = |entry: &Entry| match &self.resources[entry.position] {
            Resource::Views(views) => views.iter().collect(),
            _ => Vec::new(),
        };
        let arrays: SmallVec<_, 8> = layout.entries.iter().map(views).collect();
        let entries = layout.entries.iter().zip(&arrays);
        let resources = entries.map(|(entry, array)| match self.resources[entry.position] {
            Resource::Buffer { ref buffer, offset, size } => {
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
            }
            Resource::View(ref view) => wgpu::BindingResource::TextureView(view),
            Resource::Views(_) => wgpu::BindingResource::TextureViewArray(array),
            Resource::Sampler(Sampler { ref native, ref nearest }) => {
                wgpu::BindingResource::Sampler(if entry.nearest { nearest } else { native })
            }
        });
        gpu.bind_group(conv::label(&self.label), &layout.native, resources)
    }
}
