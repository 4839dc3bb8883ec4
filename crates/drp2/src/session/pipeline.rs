//! Commands that create shaders and pipelines.

use drp2_core::{
    AnyHandle, Backend, BindGroupLayout, ColorTarget, ComputePipelineDesc, Handle, Id, ObjectKind,
    RenderPipelineDesc, RenderState, Result, ShaderDesc, ShaderFormat, ShaderModule, ShaderSource,
    ShaderStages, Subject,
    command::*,
    require,
    shader::{ResourceNeed, ShaderInterface},
};
use drp2_validate::{capability::LIMIT, pipeline, shader};

use super::{FIELDS_DISAGREE, GuestSession, PUSH_CONSTANT_RANGES};
use crate::Device;

impl GuestSession {
    pub(super) fn build_shader(
        &self,
        device: &mut Device<impl Backend>,
        c: &CreateShaderModule,
    ) -> Result<AnyHandle> {
        let needs_fp64 = c.required_features.contains(&RequiredFeature::Fp64);
        shader::check_support(device.capabilities(), c.format, needs_fp64)
            .map_err(|error| error.about(Subject::labelled(ObjectKind::ShaderModule, &c.label)))?;
        let source = match (&c.code, c.format) {
            (ShaderCode::Binary(bytes), _) => ShaderSource::Spirv(bytes),
            (ShaderCode::Text(text), ShaderFormat::Glsl) => ShaderSource::Glsl(text),
            (ShaderCode::Text(text), _) => ShaderSource::Wgsl(text),
        };
        let desc = ShaderDesc { stage: c.stage, source, entry_point: &c.entry_point };
        let module = device.create_shader_module(&c.label, &desc)?;
        if let Err(error) =
            check_extensions(&device.objects().get(module)?.interface, self.extensions)
        {
            device.release(module)?;
            return Err(error.about(Subject::labelled(ObjectKind::ShaderModule, &c.label)));
        }
        Ok(module.erase())
    }

    fn layouts(&self, ids: &[Id]) -> Result<Vec<BindGroupLayout>> {
        ids.iter().map(|&id| self.ids.handle(id)).collect()
    }

    pub(super) fn build_render_pipeline(
        &self,
        device: &mut Device<impl Backend>,
        c: &CreateRenderPipeline,
    ) -> Result<AnyHandle> {
        let vertex = self.ids.handle(c.vertex_shader_module_id)?;
        let fragment = c.fragment_shader_module_id.map(|id| self.ids.handle(id)).transpose()?;
        let bind_group_layouts = &self.layouts(&c.bind_group_layout_ids)?;
        let state =
            check_ranges(device, &c.push_constant_ranges, fragment.into_iter().chain([vertex]))
                .and_then(|()| render_state(&device.capabilities().limits, c));
        let state = state.map_err(|error| {
            error.about(Subject::labelled(ObjectKind::RenderPipeline, &c.label))
        })?;
        let desc = RenderPipelineDesc { vertex, fragment, bind_group_layouts, state };
        device.create_render_pipeline(&c.label, &desc).map(Handle::erase)
    }

    pub(super) fn build_compute_pipeline(
        &self,
        device: &mut Device<impl Backend>,
        c: &CreateComputePipeline,
    ) -> Result<AnyHandle> {
        let shader = self.ids.handle(c.compute_shader_module_id)?;
        let bind_group_layouts = &self.layouts(&c.bind_group_layout_ids)?;
        check_ranges(device, &c.push_constant_ranges, [shader]).map_err(|error| {
            error.about(Subject::labelled(ObjectKind::ComputePipeline, &c.label))
        })?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts };
        device.create_compute_pipeline(&c.label, &desc).map(Handle::erase)
    }
}

/// Refuses a shader that only an extension could give what it reads.
fn check_extensions(interface: &ShaderInterface, granted: Extensions) -> Result {
    if interface.push_constant_bytes > 0 {
        granted.require(Extension::PushConstants, "a shader that reads push constants")?;
    }
    let is_array =
        |need| matches!(need, ResourceNeed::SampledTexture { array_length: Some(_), .. });
    if interface.bindings.iter().any(|binding| is_array(binding.need)) {
        granted.require(Extension::TextureArrays, "a shader that reads an array of textures")?;
    }
    Ok(())
}

/// The device takes a pipeline's push constants from its shaders, so only a stream has ranges to check.
fn check_ranges(
    device: &Device<impl Backend>,
    ranges: &[PushConstantRange],
    shaders: impl IntoIterator<Item = ShaderModule>,
) -> Result {
    let end = |range: &PushConstantRange| u64::from(range.offset) + u64::from(range.size);
    let limit = u64::from(device.capabilities().limits.max_push_constant_size);
    let reach = ranges.iter().map(end).max().unwrap_or(0);
    require!(reach <= limit, LIMIT.error().detail("max_push_constant_size").at_most(limit, reach));
    for shader in shaders {
        let shader = device.objects().get(shader)?;
        let own = ranges.iter().filter(|it| it.stages.contains(ShaderStages::from(shader.stage)));
        let is_covered =
            |byte: u32| own.clone().any(|range| range.offset <= byte && end(range) > byte.into());
        let size_bytes = shader.interface.push_constant_bytes;
        if let Some(byte) = (0..size_bytes).step_by(4).find(|&byte| !is_covered(byte)) {
            let gap = format_args!("no {} range has byte {byte} of {size_bytes}", shader.stage);
            return Err(PUSH_CONSTANT_RANGES.error().detail(gap).with("read by", shader));
        }
    }
    Ok(())
}

fn render_state(limits: &drp2_core::Limits, c: &CreateRenderPipeline) -> Result<RenderState> {
    let slots = c.vertex_buffer_slots as usize;
    let described = c.vertex_buffers.as_ref().map_or(slots, Vec::len);
    require!(described == slots, {
        let fields = "`vertex_buffer_slots` and the length of `vertex_buffers`";
        FIELDS_DISAGREE.error().detail(fields).expected(slots, described)
    });
    let nested_count = c.multisample.map(|multisample| multisample.sample_count);
    let sample_count = c.sample_count.or(nested_count).unwrap_or(1);
    require!(nested_count.is_none_or(|count| count == sample_count), {
        let error = FIELDS_DISAGREE.error().detail("`sample_count` and `multisample`");
        error.expected(sample_count, nested_count.unwrap_or(1))
    });
    pipeline::check_vertex_buffer_count(limits, slots)?;
    Ok(RenderState {
        vertex_buffers: c.vertex_buffers.clone().unwrap_or_else(|| vec![Default::default(); slots]),
        topology: c.topology,
        cull_mode: c.cull_mode,
        front_face: c.front_face,
        sample_count,
        alpha_to_coverage: c.multisample.is_some_and(|m| m.alpha_to_coverage_enabled),
        depth_stencil: c.depth_stencil,
        color_targets: c.color_targets.clone().unwrap_or_else(|| {
            Vec::from_iter(c.fragment_shader_module_id.map(|_| ColorTarget::default()))
        }),
    })
}
