//! Pipelines. Each has one layout, and a native variant for every way in which it is used.

use ash::vk;
use drp2_core::{
    AnyHandle, Limits, Object, RenderState, Result, ShaderStage, Table, Topology,
    info::PipelineLayout,
    kind,
    list::AttachmentFormats,
    shader::{BindingPoint, Shader},
};
use drp2_shader::{Ir, SpirvOptions};
use smallvec::SmallVec;

use crate::{
    binding::{self, Bindings},
    cache::Cache,
    conv, fault,
    gpu::Gpu,
    render_state,
};

const ENTRY_POINT: &std::ffi::CStr = c"main";
const _: () = assert!(matches!(drp2_shader::ENTRY_POINT.as_bytes(), b"main"));

/// What tells the variants of a pipeline apart.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Key<'a> {
    pub formats: AttachmentFormats,
    /// The textures that are sampled through the nearest twins of their samplers.
    pub unfiltered: &'a [BindingPoint],
}

struct Variant {
    formats: AttachmentFormats,
    unfiltered: Box<[BindingPoint]>,
    raw: vk::Pipeline,
}

pub(crate) struct Pipeline {
    pub layout: vk::PipelineLayout,
    variants: SmallVec<Variant, 1>,
    source: Box<Source>,
}

/// What a variant is compiled from.
pub(crate) struct Source {
    pub label: Box<str>,
    /// Each with its label.
    pub shaders: Vec<(Shader, Box<str>)>,
    /// By group, how far each sampler's twin lies from it.
    pub twin_distances: Vec<u32>,
    /// Absent for compute. Without the attributes that the vertex shader does not read.
    pub state: Option<RenderState>,
}

#[derive(Default)]
pub(crate) struct Pipelines {
    pub cache: Cache,
    pub render: Table<kind::RenderPipeline, Pipeline>,
    pub compute: Table<kind::ComputePipeline, Pipeline>,
    /// How many render pipelines leave a target's format to the pass.
    open_format_count: usize,
}

impl Pipelines {
    /// If not, every pipeline already has its variant for the passes that it may draw in.
    pub(crate) fn have_open_formats(&self) -> bool {
        self.open_format_count > 0
    }

    pub(crate) fn create_compute(
        &mut self,
        gpu: &Gpu,
        bindings: &Bindings,
        info: &Object<kind::ComputePipeline>,
    ) -> Result {
        let source = Source::new(info.label(), &[&info.shader], &info.layout, None)?;
        let pipeline = self.create(gpu, bindings, &info.layout, source, Some(Key::default()))?;
        self.compute.insert(info.slot(), pipeline);
        Ok(())
    }

    pub(crate) fn create_render(
        &mut self,
        gpu: &Gpu,
        bindings: &Bindings,
        info: &Object<kind::RenderPipeline>,
    ) -> Result {
        let mut state = info.state.clone();
        let is_read =
            |location| info.vertex.interface.inputs.iter().any(|i| i.location == location);
        for buffer in &mut state.vertex_buffers {
            buffer.attributes.retain(|attribute| is_read(attribute.shader_location));
        }
        let likeliest =
            AttachmentFormats::declared_by(&state).map(|formats| Key { formats, unfiltered: &[] });
        let shaders: Vec<_> = info.shaders().map(|shader| &**shader).collect();
        let source = Source::new(info.label(), &shaders, &info.layout, Some(state))?;
        let pipeline = self.create(gpu, bindings, &info.layout, source, likeliest)?;
        self.open_format_count += usize::from(pipeline.has_open_format());
        self.render.insert(info.slot(), pipeline);
        Ok(())
    }

    /// Compiling the likeliest variant now keeps the stall out of the first frame.
    fn create(
        &mut self,
        gpu: &Gpu,
        bindings: &Bindings,
        layout: &PipelineLayout,
        source: Source,
        likeliest: Option<Key>,
    ) -> Result<Pipeline> {
        let sets: Vec<_> =
            layout.groups.iter().map(|group| bindings.set_layout(group.layout.slot())).collect();
        let mut pipeline = Pipeline::new(gpu, &sets, source)?;
        if let Some(key) = likeliest {
            pipeline.prepare(gpu, &mut self.cache, key).inspect_err(|_| pipeline.destroy(gpu))?;
        }
        Ok(pipeline)
    }

    /// Does nothing to an object of another kind.
    pub(crate) fn destroy(&mut self, gpu: &Gpu, object: AnyHandle) {
        let pipeline = self.render.remove_any(object).or_else(|| self.compute.remove_any(object));
        if let Some(pipeline) = pipeline {
            pipeline.destroy(gpu);
            self.open_format_count -= usize::from(pipeline.has_open_format());
            self.cache.outlive(gpu, pipeline.variants.len());
        }
    }

    pub(crate) fn destroy_all(&mut self, gpu: &Gpu) {
        self.render.drain().chain(self.compute.drain()).for_each(|pipeline| pipeline.destroy(gpu));
        self.cache.clear(gpu);
    }
}

impl Pipeline {
    /// A pipeline with no variant yet.
    pub(crate) fn new(gpu: &Gpu, sets: &[vk::DescriptorSetLayout], source: Source) -> Result<Self> {
        let point = match source.state {
            Some(_) => vk::PipelineBindPoint::GRAPHICS,
            None => vk::PipelineBindPoint::COMPUTE,
        };
        // Layouts that differ here are incompatible, so each has all that any shader could read.
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(conv::stages_at(point))
            .size(Limits::PUSH_CONSTANT_BYTES as u32)];
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges);
        // SAFETY: the validator has counted the layouts' bindings against the device's limits.
        let layout = unsafe { gpu.device.create_pipeline_layout(&info, None) }
            .map_err(fault::from("vkCreatePipelineLayout"))?;
        Ok(Self { layout, variants: SmallVec::new(), source: Box::new(source) })
    }

    fn has_open_format(&self) -> bool {
        self.source
            .state
            .as_ref()
            .is_some_and(|state| AttachmentFormats::declared_by(state).is_none())
    }

    pub(crate) fn group_count(&self) -> usize {
        self.source.twin_distances.len()
    }

    /// A variant that has been [prepared](Self::prepare).
    #[inline]
    pub(crate) fn variant(&self, key: Key) -> vk::Pipeline {
        self.find(key).expect("variants are compiled before recording")
    }

    #[inline]
    fn find(&self, key: Key) -> Option<vk::Pipeline> {
        let is_it = |v: &&Variant| key == Key { formats: v.formats, unfiltered: &v.unfiltered };
        self.variants.iter().find(is_it).map(|variant| variant.raw)
    }

    #[inline]
    pub(crate) fn prepare(&mut self, gpu: &Gpu, cache: &mut Cache, key: Key) -> Result {
        self.find(key).map_or_else(|| self.add_variant(gpu, cache, key), |_| Ok(()))
    }

    #[cold]
    fn add_variant(&mut self, gpu: &Gpu, cache: &mut Cache, key: Key) -> Result {
        let cache = cache.raw(gpu)?;
        let mut stages = Vec::new();
        let compiled = (self.source.add_stages(gpu, key, &mut stages))
            .and_then(|()| self.compile(gpu, cache, &stages, &key.formats));
        for stage in stages {
            // SAFETY: a pipeline has no further need of its modules.
            unsafe { gpu.device.destroy_shader_module(stage.module, None) };
        }
        let raw = compiled?;
        gpu.name(raw, &self.source.label);
        self.variants.push(Variant {
            formats: key.formats,
            unfiltered: key.unfiltered.into(),
            raw,
        });
        Ok(())
    }

    fn compile(
        &self,
        gpu: &Gpu,
        cache: vk::PipelineCache,
        stages: &[vk::PipelineShaderStageCreateInfo],
        formats: &AttachmentFormats,
    ) -> Result<vk::Pipeline> {
        if let Some(state) = &self.source.state {
            let info = vk::GraphicsPipelineCreateInfo::default().stages(stages).layout(self.layout);
            return render_state::compile(gpu, cache, info, state, formats);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.layout);
        // SAFETY: the validator has matched the shader to the layout and to the device's limits.
        match unsafe { gpu.device.create_compute_pipelines(cache, &[info], None) } {
            Ok(pipelines) => Ok(pipelines[0]),
            Err((_, result)) => Err(fault::from("vkCreateComputePipelines")(result)),
        }
    }

    pub(crate) fn destroy(&self, gpu: &Gpu) {
        // SAFETY: all work that uses the pipeline has completed, and the layout is its alone.
        unsafe {
            self.variants.iter().for_each(|variant| gpu.device.destroy_pipeline(variant.raw, None));
            gpu.device.destroy_pipeline_layout(self.layout, None);
        }
    }
}

impl Source {
    fn new(
        label: &str,
        shaders: &[&Object<kind::ShaderModule>],
        layout: &PipelineLayout,
        state: Option<RenderState>,
    ) -> Result<Self> {
        let sized = |shader: &&Object<kind::ShaderModule>| {
            Ok((
                drp2_shader::with_array_lengths(shader, layout)?.into_owned(),
                shader.label().into(),
            ))
        };
        let shaders = shaders.iter().map(sized).collect::<Result<_>>()?;
        let twin_distances =
            layout.groups.iter().map(|group| binding::twin_distance(&group.layout)).collect();
        Ok(Self { label: label.into(), shaders, twin_distances, state })
    }

    /// The caller destroys the modules that are added, even after a failure.
    fn add_stages(
        &self,
        gpu: &Gpu,
        key: Key,
        stages: &mut Vec<vk::PipelineShaderStageCreateInfo>,
    ) -> Result {
        for (shader, label) in &self.shaders {
            let shader = match shader.stage {
                ShaderStage::Fragment => &drp2_shader::with_first_output(shader, &key.formats)?,
                _ => shader,
            };
            let code = self.spirv(gpu, shader, key.unfiltered)?;
            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            // SAFETY: naga wrote the code from a module that it had validated.
            let module = unsafe { gpu.device.create_shader_module(&info, None) }
                .map_err(fault::from("vkCreateShaderModule"))?;
            gpu.name(module, label);
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(conv::shader_stages(shader.stage.into()))
                    .module(module)
                    .name(ENTRY_POINT),
            );
        }
        Ok(())
    }

    /// Whether a stage's output goes anywhere. The validation layer warns of those that do not.
    fn is_read(&self, stage: ShaderStage, location: u32) -> bool {
        match (stage, &self.state, &self.shaders[..]) {
            (ShaderStage::Vertex, _, [_, (fragment, _)]) => {
                fragment.interface.inputs.iter().any(|input| input.location == location)
            }
            (ShaderStage::Fragment, Some(state), _) => {
                location < drp2_shader::edit::color_output_count(state)
            }
            _ => false,
        }
    }

    fn spirv(&self, gpu: &Gpu, shader: &Shader, unfiltered: &[BindingPoint]) -> Result<Vec<u32>> {
        let draws_points = self.state.as_ref().is_some_and(|s| s.topology == Topology::PointList);
        let outputs = shader.interface.outputs.iter().map(|output| output.location);
        let options = SpirvOptions {
            unread_outputs: &outputs
                .filter(|&at| !self.is_read(shader.stage, at))
                .collect::<Vec<_>>(),
            force_point_size: draws_points && shader.stage == ShaderStage::Vertex,
            robust_buffers: gpu.adapter.features.checks_buffer_bounds(),
        };
        if unfiltered.is_empty() {
            return drp2_shader::spirv(shader, &options);
        }
        let twin = |at: BindingPoint| at.binding + self.twin_distances[at.group as usize];
        let code = drp2_shader::sample_nearest(Ir::of(shader)?, unfiltered, twin)?;
        drp2_shader::spirv(&Shader { code: std::sync::Arc::new(code), ..shader.clone() }, &options)
    }
}
