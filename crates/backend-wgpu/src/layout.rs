//! Native layouts. DRP2's give no sample types, dimensions or formats, so each native one is made
//! from what a pipeline's shaders use. Its bindings are numbered afresh, which lets two stages see
//! one resource in different ways.

use std::sync::Arc;

use drp2_core::{
    FormatFeatures, LayoutEntry, Limits, Result, ScalarKind, ShaderStage,
    info::PipelineLayout,
    shader::{BindingPoint, ResourceNeed, SamplingPair, Shader},
};
use drp2_shader::Ir;
use wgpu::{
    BindingType, BufferBindingType, SamplerBindingType, StorageTextureAccess, TextureSampleType,
};

use crate::{conv, gpu::Gpu, rewrite};

/// By slot, the `nearest_samplers` of each bound group.
pub(crate) type NearestSamplers = [u64; Limits::BIND_GROUPS];

/// One native binding, whose number is its place in [`GroupLayout::entries`].
#[derive(PartialEq, Eq)]
pub(crate) struct Entry {
    /// Which of the group's resources it holds.
    pub(crate) position: usize,
    /// Which of the group's dynamic offsets moves it.
    pub(crate) dynamic_offset: Option<usize>,
    /// It is a sampler that must not filter.
    pub(crate) nearest: bool,
    ty: BindingType,
    visibility: wgpu::ShaderStages,
}

/// Two with equal entries take the same native groups.
#[derive(Eq)]
pub(crate) struct GroupLayout {
    pub(crate) entries: Vec<Entry>,
    pub(crate) native: wgpu::BindGroupLayout,
}

impl PartialEq for GroupLayout {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

/// By slot. `None` where the shaders use nothing.
pub(crate) type GroupLayouts = Vec<Option<Arc<GroupLayout>>>;

/// A pipeline's shaders and the layouts that DRP2 gave it.
pub(crate) struct Program {
    pub(crate) shaders: Vec<Shader>,
    groups: Vec<Vec<LayoutEntry>>,
    sampling_pairs: Vec<SamplingPair>,
    can_widen_storage: bool,
}

impl Program {
    pub(crate) fn new(shaders: Vec<Shader>, layout: &PipelineLayout) -> Result<Self> {
        let groups = layout.groups.iter().map(|group| group.layout.entries.clone()).collect();
        let mut can_widen_storage = true;
        for shader in &shaders {
            can_widen_storage &= rewrite::can_widen_storage(&Ir::of(shader)?.module);
        }
        let sampling_pairs = layout.sampling_pairs.clone();
        Ok(Self { shaders, groups, sampling_pairs, can_widen_storage })
    }

    pub(crate) fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn layouts(
        &self,
        gpu: &Gpu,
        nearest: &NearestSamplers,
    ) -> (wgpu::PipelineLayout, GroupLayouts) {
        let slots = 0..self.groups.len() as u32;
        let groups: Vec<_> = slots.map(|slot| self.group_layout(gpu, slot, nearest)).collect();
        let natives: Vec<_> = groups.iter().map(|group| Some(&group.as_ref()?.native)).collect();
        let desc =
            wgpu::PipelineLayoutDescriptor { bind_group_layouts: &natives, ..Default::default() };
        (gpu.device.create_pipeline_layout(&desc), groups)
    }

    /// The number and type of the native binding that a stage sees at `point`.
    pub(crate) fn find(
        &self,
        groups: &GroupLayouts,
        stage: ShaderStage,
        point: BindingPoint,
    ) -> Option<(u32, BindingType)> {
        let entries = &groups.get(point.group as usize)?.as_ref()?.entries;
        let declared = &self.groups[point.group as usize];
        (0..).zip(entries).find_map(|(number, entry)| {
            let is_it = declared[entry.position].binding == point.binding
                && entry.visibility.contains(conv::stage(stage));
            is_it.then_some((number, entry.ty))
        })
    }

    fn group_layout(
        &self,
        gpu: &Gpu,
        group: u32,
        nearest: &NearestSamplers,
    ) -> Option<Arc<GroupLayout>> {
        let mut entries = Vec::<Entry>::new();
        let mut dynamic_offsets = 0..;
        for (position, declared) in self.groups[group as usize].iter().enumerate() {
            let point = BindingPoint { group, binding: declared.binding };
            let dynamic_offset =
                declared.has_dynamic_offset.then(|| dynamic_offsets.next()).flatten();
            for (stage, need) in self.needs(point) {
                let ty = self.binding_type(gpu, point, declared, need, nearest);
                let visibility = conv::stage(stage);
                match entries.last_mut() {
                    Some(last) if last.position == position && last.ty == ty => {
                        last.visibility |= visibility;
                    }
                    _ => {
                        let nearest = matches!(need, ResourceNeed::Sampler { .. })
                            && self.is_nearest(point, nearest);
                        entries.push(Entry { position, dynamic_offset, nearest, ty, visibility });
                    }
                }
            }
        }
        if entries.is_empty() {
            return None;
        }
        let natives = (0..).zip(&entries).map(|(binding, &Entry { ty, visibility, .. })| {
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        });
        let desc =
            wgpu::BindGroupLayoutDescriptor { label: None, entries: &natives.collect::<Vec<_>>() };
        Some(Arc::new(GroupLayout { native: gpu.device.create_bind_group_layout(&desc), entries }))
    }

    fn needs(&self, point: BindingPoint) -> impl Iterator<Item = (ShaderStage, ResourceNeed)> {
        self.shaders.iter().filter_map(move |shader| {
            let binding = shader.interface.bindings.iter().find(|used| used.point == point)?;
            Some((shader.stage, binding.need))
        })
    }

    fn binding_type(
        &self,
        gpu: &Gpu,
        point: BindingPoint,
        declared: &LayoutEntry,
        need: ResourceNeed,
        nearest: &NearestSamplers,
    ) -> BindingType {
        let has_dynamic_offset = declared.has_dynamic_offset;
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
        match need {
            ResourceNeed::UniformBuffer { .. } => buffer(BufferBindingType::Uniform),
            // Storage has the layout's access rather than the shader's, since wgpu lets a pass use a
            // resource in only one way.
            ResourceNeed::StorageBuffer { .. } => {
                buffer(BufferBindingType::Storage { read_only: !declared.is_writable() })
            }
            ResourceNeed::SampledTexture { dimension, scalar, depth, multisampled } => {
                let filters = |pair: &SamplingPair| {
                    pair.texture == point && !self.is_nearest(pair.sampler, nearest)
                };
                let filterable = self.sampling_pairs.iter().any(filters);
                let sample_type = match scalar {
                    _ if depth => TextureSampleType::Depth,
                    ScalarKind::Float => TextureSampleType::Float { filterable },
                    ScalarKind::Uint => TextureSampleType::Uint,
                    ScalarKind::Sint => TextureSampleType::Sint,
                };
                let view_dimension = conv::view_dimension(dimension);
                BindingType::Texture { sample_type, view_dimension, multisampled }
            }
            ResourceNeed::StorageTexture { dimension, format, writable, .. } => {
                let features = gpu.capabilities.format(format).features;
                let is_read_only =
                    !(declared.is_writable() && (writable || self.can_widen_storage));
                BindingType::StorageTexture {
                    access: if is_read_only {
                        StorageTextureAccess::ReadOnly
                    } else if features.contains(FormatFeatures::STORAGE_READ_WRITE) {
                        StorageTextureAccess::ReadWrite
                    } else {
                        StorageTextureAccess::WriteOnly
                    },
                    format: conv::texture_format(format),
                    view_dimension: conv::view_dimension(dimension),
                }
            }
            ResourceNeed::Sampler { comparison } => BindingType::Sampler(if comparison {
                SamplerBindingType::Comparison
            } else if self.is_nearest(point, nearest) {
                SamplerBindingType::NonFiltering
            } else {
                SamplerBindingType::Filtering
            }),
        }
    }

    /// Whether a sampler meets a texture that cannot be filtered. For integers, that is known
    /// before anything is bound.
    fn is_nearest(&self, sampler: BindingPoint, nearest: &NearestSamplers) -> bool {
        let is_earlier = |entry: &&LayoutEntry| {
            entry.binding < sampler.binding && entry.binding_type == drp2_core::BindingType::Sampler
        };
        let bit = self.groups[sampler.group as usize].iter().filter(is_earlier).count();
        let pairs = self.sampling_pairs.iter().filter(|pair| pair.sampler == sampler);
        nearest[sampler.group as usize] >> bit & 1 != 0
            || pairs.flat_map(|pair| self.needs(pair.texture)).any(|(_, need)| {
                matches!(need, ResourceNeed::SampledTexture { scalar, .. } if scalar != ScalarKind::Float)
            })
    }
}
