//! Shader modules, pipeline layouts, and the pipelines compiled from them.

use ash::vk;
use drp2_core::{
    AnyHandle, Object, RenderState, Result, Slot, Table, Topology, info::PipelineLayout, kind,
    list::AttachmentFormats,
};
use drp2_shader::SpirvOptions;
use smallvec::SmallVec;

use crate::{binding::Bindings, fault, gpu::Gpu, render_state};

const ENTRY_POINT: &std::ffi::CStr = c"main";
const _: () = assert!(matches!(drp2_shader::ENTRY_POINT.as_bytes(), b"main"));

/// What binding a pipeline and its groups takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

struct RenderPipeline {
    layout: vk::PipelineLayout,
    /// One for each kind of pass that it has drawn in.
    variants: SmallVec<[(AttachmentFormats, vk::Pipeline); 1]>,
    vertex: vk::ShaderModule,
    fragment: vk::ShaderModule,
    /// Without the attributes that the vertex shader does not read.
    state: RenderState,
    label: Box<str>,
}

#[derive(Default)]
pub(crate) struct Pipelines {
    cache: vk::PipelineCache,
    /// Without and with a forced point size. Each is made when a pipeline first needs it.
    modules: Table<kind::ShaderModule, [Option<vk::ShaderModule>; 2]>,
    render: Table<kind::RenderPipeline, RenderPipeline>,
    compute: Table<kind::ComputePipeline, Pipeline>,
}

impl Pipelines {
    pub(crate) fn create_cache(&mut self, gpu: &Gpu) -> Result {
        // SAFETY: the cache starts empty.
        self.cache = unsafe { gpu.device.create_pipeline_cache(&Default::default(), None) }
            .map_err(fault::from("vkCreatePipelineCache"))?;
        Ok(())
    }

    pub(crate) fn add_shader(&mut self, shader: Slot<kind::ShaderModule>) {
        self.modules.insert(shader, [None; 2]);
    }

    fn module(
        &mut self,
        gpu: &Gpu,
        shader: &Object<kind::ShaderModule>,
        force_point_size: bool,
    ) -> Result<vk::ShaderModule> {
        let known = &mut self.modules[shader.slot()][usize::from(force_point_size)];
        if let Some(module) = *known {
            return Ok(module);
        }
        let robust_buffers = gpu.adapter.features.checks_buffer_bounds();
        let code = drp2_shader::spirv(shader, &SpirvOptions { force_point_size, robust_buffers })
            .map_err(|error| error.about(shader))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: naga wrote the code from a module that it had validated.
        let module = unsafe { gpu.device.create_shader_module(&info, None) }
            .map_err(fault::from("vkCreateShaderModule"))?;
        gpu.name(module, shader.label());
        Ok(*known.insert(module))
    }

    pub(crate) fn create_compute(
        &mut self,
        gpu: &Gpu,
        bindings: &Bindings,
        info: &Object<kind::ComputePipeline>,
    ) -> Result {
        let stage = stage(vk::ShaderStageFlags::COMPUTE, self.module(gpu, &info.shader, false)?);
        let layout = create_layout(gpu, bindings, &info.layout)?;
        let create = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the validator has matched the shader to the layout and to the device's limits.
        let raw = unsafe { gpu.device.create_compute_pipelines(self.cache, &[create], None) }
            .map_err(|(_, result)| fault::from("vkCreateComputePipelines")(result))
            .inspect_err(|_| destroy(gpu, layout, []))?[0];
        gpu.name(raw, info.label());
        self.compute.insert(info.slot(), Pipeline { raw, layout });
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
        let mut pipeline = RenderPipeline {
            vertex: self.module(gpu, &info.vertex, state.topology == Topology::PointList)?,
            fragment: self.module(gpu, &info.fragment, false)?,
            layout: create_layout(gpu, bindings, &info.layout)?,
            variants: SmallVec::new(),
            state,
            label: info.label().into(),
        };
        // Compiling now, where the formats are known, keeps the stall out of the first frame.
        if let Some(formats) = declared_formats(&info.state) {
            pipeline.compile(gpu, self.cache, &formats).inspect_err(|_| pipeline.destroy(gpu))?;
        }
        self.render.insert(info.slot(), pipeline);
        Ok(())
    }

    /// Compiles the variant that [`render`](Self::render) will give for these arguments.
    #[inline]
    pub(crate) fn prepare(
        &mut self,
        gpu: &Gpu,
        pipeline: Slot<kind::RenderPipeline>,
        formats: &AttachmentFormats,
    ) -> Result {
        let pipeline = &mut self.render[pipeline];
        match pipeline.variant(formats) {
            Some(_) => Ok(()),
            None => pipeline.compile(gpu, self.cache, formats),
        }
    }

    #[inline]
    pub(crate) fn render(
        &self,
        pipeline: Slot<kind::RenderPipeline>,
        formats: &AttachmentFormats,
    ) -> Pipeline {
        let pipeline = &self.render[pipeline];
        let raw = pipeline.variant(formats).expect("variants are compiled before recording");
        Pipeline { raw, layout: pipeline.layout }
    }

    #[inline]
    pub(crate) fn compute(&self, pipeline: Slot<kind::ComputePipeline>) -> Pipeline {
        self.compute[pipeline]
    }

    /// Does nothing to an object of another kind.
    pub(crate) fn destroy(&mut self, gpu: &Gpu, object: AnyHandle) {
        if let Some(pipeline) = self.render.remove_any(object) {
            pipeline.destroy(gpu);
        } else if let Some(Pipeline { raw, layout }) = self.compute.remove_any(object) {
            destroy(gpu, layout, [raw]);
        } else if let Some(modules) = self.modules.remove_any(object) {
            destroy_modules(gpu, modules);
        }
    }

    pub(crate) fn destroy_all(&mut self, gpu: &Gpu) {
        self.render.drain().for_each(|pipeline| pipeline.destroy(gpu));
        self.compute.drain().for_each(|Pipeline { raw, layout }| destroy(gpu, layout, [raw]));
        self.modules.drain().for_each(|modules| destroy_modules(gpu, modules));
        // SAFETY: nothing is being compiled.
        unsafe { gpu.device.destroy_pipeline_cache(self.cache, None) };
    }
}

impl RenderPipeline {
    #[inline]
    fn variant(&self, formats: &AttachmentFormats) -> Option<vk::Pipeline> {
        self.variants.iter().find(|(known, _)| known == formats).map(|&(_, raw)| raw)
    }

    #[cold]
    fn compile(
        &mut self,
        gpu: &Gpu,
        cache: vk::PipelineCache,
        formats: &AttachmentFormats,
    ) -> Result {
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, self.vertex),
            stage(vk::ShaderStageFlags::FRAGMENT, self.fragment),
        ];
        let program = vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(self.layout);
        let raw = render_state::compile(gpu, cache, program, &self.state, formats)?;
        gpu.name(raw, &self.label);
        self.variants.push((*formats, raw));
        Ok(())
    }

    fn destroy(&self, gpu: &Gpu) {
        destroy(gpu, self.layout, self.variants.iter().map(|&(_, raw)| raw));
    }
}

/// The attachments that a pipeline describes, if it gives every format.
fn declared_formats(state: &RenderState) -> Option<AttachmentFormats> {
    let mut formats = AttachmentFormats {
        depth_stencil: state.depth_stencil.map(|depth| depth.format),
        sample_count: state.sample_count,
        ..Default::default()
    };
    for (format, target) in formats.colors.iter_mut().zip(&state.color_targets) {
        *format = Some(target.format?);
    }
    Some(formats)
}

fn stage(
    stage: vk::ShaderStageFlags,
    module: vk::ShaderModule,
) -> vk::PipelineShaderStageCreateInfo<'static> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(ENTRY_POINT)
}

fn create_layout(
    gpu: &Gpu,
    bindings: &Bindings,
    layout: &PipelineLayout,
) -> Result<vk::PipelineLayout> {
    let sets: Vec<_> =
        layout.groups.iter().map(|group| bindings.set_layout(group.layout.slot())).collect();
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
    // SAFETY: the validator has counted the layouts' bindings against the device's limits.
    unsafe { gpu.device.create_pipeline_layout(&info, None) }
        .map_err(fault::from("vkCreatePipelineLayout"))
}

fn destroy(
    gpu: &Gpu,
    layout: vk::PipelineLayout,
    pipelines: impl IntoIterator<Item = vk::Pipeline>,
) {
    // SAFETY: all work that uses the pipelines has completed, and the layout is theirs alone.
    unsafe {
        pipelines.into_iter().for_each(|pipeline| gpu.device.destroy_pipeline(pipeline, None));
        gpu.device.destroy_pipeline_layout(layout, None);
    }
}

fn destroy_modules(gpu: &Gpu, modules: [Option<vk::ShaderModule>; 2]) {
    for module in modules.into_iter().flatten() {
        // SAFETY: the pipelines that could compile a variant from it have gone before it.
        unsafe { gpu.device.destroy_shader_module(module, None) };
    }
}
