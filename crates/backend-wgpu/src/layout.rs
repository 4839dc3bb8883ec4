//! Native layouts. DRP2's give no sample types, dimensions or formats, so each native one is made
//! from what a pipeline's shaders use. Its bindings are numbered afresh, which lets two stages see
//! one resource in different ways.

use std::{
    borrow::Cow,
    num::NonZeroU32,
    sync::{Arc, Weak},
};

use drp2_core::{
    FormatFeatures, Held, LayoutEntry, Result, ScalarKind, ShaderStage,
    info::PipelineLayout,
    kind,
    shader::{BindingPoint, ResourceNeed, SamplingPair, Shader},
};
use drp2_shader::{Ir, naga::Module, sample_nearest, with_array_lengths};
use foldhash::HashMap;
use parking_lot::Mutex;
use wgpu::{
    BindingType, BufferBindingType, SamplerBindingType, StorageTextureAccess, TextureSampleType,
};

use crate::{conv, gpu::Gpu, rewrite};

/// The textures that must be sampled with nearest filters, as a command list gives them.
pub(crate) type Unfiltered = [BindingPoint];

/// In a shader, this bit of a sampler's binding number stands for its nearest twin.
const TWIN: u32 = 1 << 31;

/// One native binding, whose number is its place in [`GroupLayout::entries`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    /// Which of the group's resources it holds.
    pub(crate) position: usize,
    /// Which of the group's dynamic offsets moves it.
    dynamic_offset: Option<usize>,
    /// It is the twin of a sampler, for the textures that cannot be filtered.
    pub(crate) nearest: bool,
    ty: BindingType,
    /// The length of an array.
    count: Option<NonZeroU32>,
    visibility: wgpu::ShaderStages,
}

impl Entry {
    /// wgpu keeps uniform buffers and dynamic offsets out of any group that has an array.
    fn shuns_arrays(&self) -> bool {
        let is_uniform =
            matches!(self.ty, BindingType::Buffer { ty: BufferBindingType::Uniform, .. });
        is_uniform || self.dynamic_offset.is_some()
    }
}

pub(crate) struct GroupLayout {
    pub(crate) entries: Vec<Entry>,
    /// Which of the group's dynamic offsets it takes, in order.
    pub(crate) dynamic_offsets: Vec<usize>,
    pub(crate) native: wgpu::BindGroupLayout,
}

impl GroupLayout {
    fn new(gpu: &Gpu, entries: Vec<Entry>) -> Self {
        let natives = (0..).zip(&entries).map(|(binding, &Entry { ty, count, visibility, .. })| {
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count }
        });
        let desc =
            wgpu::BindGroupLayoutDescriptor { label: None, entries: &natives.collect::<Vec<_>>() };
        let dynamic_offsets = entries.iter().filter_map(|entry| entry.dynamic_offset).collect();
        Self { native: gpu.device.create_bind_group_layout(&desc), dynamic_offsets, entries }
    }
}

/// The layouts in use. Equal ones are one, so that an address tells which native group fits.
#[derive(Default)]
pub(crate) struct KnownLayouts(Mutex<HashMap<Vec<Entry>, Weak<GroupLayout>>>);

impl KnownLayouts {
    fn get(&self, gpu: &Gpu, entries: Vec<Entry>) -> Result<Arc<GroupLayout>> {
        let mut known = self.0.lock();
        if let Some(layout) = known.get(&entries).and_then(Weak::upgrade) {
            return Ok(layout);
        }
        if known.len() == known.capacity() {
            known.retain(|_, layout| layout.strong_count() > 0);
        }
        let layout = Arc::new(gpu.checked(|| Ok(GroupLayout::new(gpu, entries.clone())))?);
        known.insert(entries, Arc::downgrade(&layout));
        Ok(layout)
    }
}

/// What a pipeline takes in one native slot.
pub(crate) struct NativeGroup {
    /// The slot of the group that its resources come from.
    pub(crate) source: u32,
    pub(crate) layout: Arc<GroupLayout>,
}

/// By native slot: first a pipeline's own slots, with `None` where the shaders use nothing, and then
/// the arrays that had to leave their groups.
pub(crate) type GroupLayouts = Vec<Option<NativeGroup>>;

/// A pipeline's shaders and the layouts that DRP2 gave it.
pub(crate) struct Program {
    pub(crate) shaders: Vec<Shader>,
    /// What is unfiltered whatever is bound: depth and integer textures.
    pub(crate) never_filtered: Vec<BindingPoint>,
    groups: Vec<Vec<LayoutEntry>>,
    sampling_pairs: Vec<SamplingPair>,
    can_widen_storage: bool,
    push_constant_bytes: u32,
}

impl Program {
    pub(crate) fn new<'a>(
        shaders: impl IntoIterator<Item = &'a Held<kind::ShaderModule>>,
        layout: &PipelineLayout,
    ) -> Result<Self> {
        let sized = |shader: &'a Held<kind::ShaderModule>| {
            with_array_lengths(shader, layout).map(Cow::into_owned)
        };
        let shaders: Vec<_> = shaders.into_iter().map(sized).collect::<Result<_>>()?;
        let groups = layout.groups.iter().map(|group| group.layout.entries.clone()).collect();
        let mut can_widen_storage = true;
        for shader in &shaders {
            can_widen_storage &= rewrite::can_widen_storage(&Ir::of(shader)?.module);
        }
        let mut program = Self {
            shaders,
            never_filtered: Vec::new(),
            groups,
            sampling_pairs: layout.sampling_pairs.clone(),
            can_widen_storage,
            push_constant_bytes: layout.push_constant_bytes,
        };
        program.never_filtered = program.find_never_filtered();
        Ok(program)
    }

    fn find_never_filtered(&self) -> Vec<BindingPoint> {
        let is_unfilterable = |(_, need)| {
            matches!(need, ResourceNeed::SampledTexture { scalar, depth, .. }
                if depth || scalar != ScalarKind::Float)
        };
        let is_plain = |(_, need)| need == ResourceNeed::Sampler { comparison: false };
        let pairs = self.sampling_pairs.iter().filter(|pair| {
            self.needs(pair.texture).any(is_unfilterable) && self.needs(pair.sampler).any(is_plain)
        });
        pairs.map(|pair| pair.texture).collect()
    }

    pub(crate) fn layouts(
        &self,
        gpu: &Gpu,
        unfiltered: &Unfiltered,
    ) -> Result<(wgpu::PipelineLayout, GroupLayouts)> {
        let (mut groups, mut moved) = (Vec::new(), Vec::new());
        for source in 0..self.groups.len() as u32 {
            let mut entries = self.entries(gpu, source, unfiltered);
            let must_split = entries.iter().any(Entry::shuns_arrays);
            let arrays = entries.extract_if(.., |it| must_split && it.count.is_some()).collect();
            let [rest, arrays] = [entries, arrays].map(|entries| {
                let layout = (!entries.is_empty()).then(|| gpu.layouts.get(gpu, entries))?;
                Some(layout.map(|layout| NativeGroup { source, layout }))
            });
            groups.push(rest.transpose()?);
            moved.extend(arrays.transpose()?);
        }
        groups.extend(moved.into_iter().map(Some));
        let natives: Vec<_> = groups.iter().map(|it| Some(&it.as_ref()?.layout.native)).collect();
        let desc = wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &natives,
            immediate_size: self.push_constant_bytes,
        };
        Ok((gpu.device.create_pipeline_layout(&desc), groups))
    }

    /// A shader's code, with its resources where `groups` has them.
    pub(crate) fn module(
        &self,
        shader: &Shader,
        groups: &GroupLayouts,
        unfiltered: &Unfiltered,
    ) -> Result<Module> {
        let code = Ir::of(shader)?;
        let code = match unfiltered {
            [] => code,
            _ => &sample_nearest(code, unfiltered, |sampler| sampler.binding | TWIN)?,
        };
        let mut module = rewrite::without_matrix_built_ins(code);
        rewrite::bindings(&mut module, |point| self.find(groups, shader.stage, point));
        Ok(module)
    }

    /// The place and type of the native binding that a stage sees at `point`.
    fn find(
        &self,
        groups: &GroupLayouts,
        stage: ShaderStage,
        point: BindingPoint,
    ) -> Option<(BindingPoint, BindingType)> {
        let declared = self.groups.get(point.group as usize)?;
        let is_it = |entry: &Entry| {
            let binding = declared[entry.position].binding | if entry.nearest { TWIN } else { 0 };
            binding == point.binding && entry.visibility.contains(conv::stage(stage))
        };
        (0..).zip(groups).find_map(|(group, native)| {
            let native = native.as_ref().filter(|native| native.source == point.group)?;
            let (binding, entry) = (0..).zip(&native.layout.entries).find(|(_, it)| is_it(it))?;
            Some((BindingPoint { group, binding }, entry.ty))
        })
    }

    fn entries(&self, gpu: &Gpu, group: u32, unfiltered: &Unfiltered) -> Vec<Entry> {
        let mut entries = Vec::<Entry>::new();
        let mut dynamic_offsets = 0..;
        for (position, declared) in self.groups[group as usize].iter().enumerate() {
            let point = BindingPoint { group, binding: declared.binding };
            let dynamic_offset =
                declared.has_dynamic_offset.then(|| dynamic_offsets.next()).flatten();
            let (first, count) = (entries.len(), declared.count.and_then(NonZeroU32::new));
            let mut add = |stage, ty, nearest| {
                let visibility = conv::stage(stage);
                match entries[first..].iter_mut().find(|entry| entry.ty == ty) {
                    Some(entry) => entry.visibility |= visibility,
                    None => entries.push(Entry {
                        position,
                        dynamic_offset,
                        nearest,
                        ty,
                        count,
                        visibility,
                    }),
                }
            };
            let has_twin = (self.sampling_pairs.iter())
                .any(|pair| pair.sampler == point && unfiltered.contains(&pair.texture));
            for (stage, need) in self.needs(point) {
                add(stage, self.binding_type(gpu, point, declared, need, unfiltered), false);
                if has_twin && need == (ResourceNeed::Sampler { comparison: false }) {
                    add(stage, BindingType::Sampler(SamplerBindingType::NonFiltering), true);
                }
            }
        }
        entries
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
        unfiltered: &Unfiltered,
    ) -> BindingType {
        let has_dynamic_offset = declared.has_dynamic_offset;
        // Without a size here, wgpu checks it at every draw.
        let sizes = self.needs(point).map(|(_, need)| match need {
            ResourceNeed::UniformBuffer { min_size_bytes }
            | ResourceNeed::StorageBuffer { min_size_bytes, .. } => min_size_bytes,
            _ => 0,
        });
        let min_binding_size = sizes.max().and_then(wgpu::BufferSize::new);
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset, min_binding_size };
        match need {
            ResourceNeed::UniformBuffer { .. } => buffer(BufferBindingType::Uniform),
            // Storage has the layout's access rather than the shader's, since wgpu lets a pass use a
            // resource in only one way.
            ResourceNeed::StorageBuffer { .. } => {
                buffer(BufferBindingType::Storage { read_only: !declared.is_writable() })
            }
            ResourceNeed::SampledTexture { dimension, scalar, depth, multisampled, .. } => {
                let filterable = !unfiltered.contains(&point)
                    && self.sampling_pairs.iter().any(|pair| pair.texture == point);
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
            } else {
                SamplerBindingType::Filtering
            }),
        }
    }
}
