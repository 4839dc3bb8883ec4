//! The fixed-function state of a graphics pipeline.

use ash::vk;
use drp2_core::{
    BlendComponent, ColorTarget, DepthStencilState, RenderState, Result, StencilFace, Topology,
    list::AttachmentFormats,
};

use crate::{fault, gpu::Gpu};

/// The same in every pipeline, so that binding one never disturbs what a pass has set.
const DYNAMIC: [vk::DynamicState; 4] = [
    vk::DynamicState::VIEWPORT,
    vk::DynamicState::SCISSOR,
    vk::DynamicState::BLEND_CONSTANTS,
    vk::DynamicState::STENCIL_REFERENCE,
];

/// Compiles `program`, which has its stages and layout, with `state` for a pass of `formats`.
pub(crate) fn compile(
    gpu: &Gpu,
    cache: vk::PipelineCache,
    program: vk::GraphicsPipelineCreateInfo,
    state: &RenderState,
    formats: &AttachmentFormats,
) -> Result<vk::Pipeline> {
    let (buffers, attributes) = vertex_input(state);
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let is_strip = matches!(state.topology, Topology::LineStrip | Topology::TriangleStrip);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology as i32))
        .primitive_restart_enable(is_strip);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    // Vulkan judges winding in the finished picture, as drp2 does, whichever way clip space points.
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(vk::CullModeFlags::from_raw(state.cull_mode as u32))
        .front_face(vk::FrontFace::from_raw(state.front_face as i32))
        .line_width(1.0);
    let rasterization = match state.depth_stencil.filter(DepthStencilState::has_bias) {
        Some(depth) => rasterization
            .depth_bias_enable(true)
            .depth_bias_constant_factor(depth.depth_bias as f32)
            .depth_bias_slope_factor(depth.depth_bias_slope_scale)
            .depth_bias_clamp(depth.depth_bias_clamp),
        None => rasterization,
    };
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(formats.sample_count))
        .alpha_to_coverage_enable(state.alpha_to_coverage);
    let depth_stencil = state.depth_stencil.map(depth_stencil).unwrap_or_default();
    let targets: Vec<_> = state.color_targets.iter().map(color_target).collect();
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&DYNAMIC);

    let (colors, depth, stencil) = native_formats(gpu, *formats);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&colors)
        .depth_attachment_format(depth)
        .stencil_attachment_format(stencil);

    let info = program
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .push_next(&mut rendering);
    // SAFETY: the validator has matched the shaders, layout, state and formats to each other.
    match unsafe { gpu.device.create_graphics_pipelines(cache, &[info], None) } {
        Ok(pipelines) => Ok(pipelines[0]),
        Err((_, result)) => Err(fault::from("vkCreateGraphicsPipelines")(result)),
    }
}

fn vertex_input(
    state: &RenderState,
) -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
    let (mut buffers, mut attributes) = (Vec::new(), Vec::new());
    for (binding, buffer) in (0..).zip(&state.vertex_buffers) {
        if buffer.attributes.is_empty() {
            continue;
        }
        buffers.push(vk::VertexInputBindingDescription {
            binding,
            stride: buffer.array_stride as u32,
            input_rate: vk::VertexInputRate::from_raw(buffer.step_mode as i32),
        });
        attributes.extend(buffer.attributes.iter().map(|attribute| {
            vk::VertexInputAttributeDescription {
                location: attribute.shader_location,
                binding,
                format: vk::Format::from_raw(attribute.format.number() as i32),
                offset: attribute.offset as u32,
            }
        }));
    }
    (buffers, attributes)
}

fn depth_stencil(state: DepthStencilState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let [read_mask, write_mask] = state.stencil_masks().map(u32::from);
    let face = |face: StencilFace| vk::StencilOpState {
        fail_op: vk::StencilOp::from_raw(face.fail_op as i32),
        pass_op: vk::StencilOp::from_raw(face.pass_op as i32),
        depth_fail_op: vk::StencilOp::from_raw(face.depth_fail_op as i32),
        compare_op: vk::CompareOp::from_raw(face.compare as i32),
        compare_mask: read_mask,
        write_mask: if state.writes() { write_mask } else { 0 },
        reference: 0,
    };
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.format.has_depth())
        .depth_write_enable(state.depth_write_enabled)
        .depth_compare_op(vk::CompareOp::from_raw(state.depth_compare as i32))
        .stencil_test_enable(state.uses_stencil())
        .front(face(state.stencil_front))
        .back(face(state.stencil_back))
}

fn color_target(target: &ColorTarget) -> vk::PipelineColorBlendAttachmentState {
    let mask = vk::ColorComponentFlags::from_raw(target.write_mask.bits().into());
    let plain = vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask);
    let Some(blend) = target.blend else { return plain };
    let source = |of: BlendComponent| vk::BlendFactor::from_raw(of.src_factor as i32);
    let destination = |of: BlendComponent| vk::BlendFactor::from_raw(of.dst_factor as i32);
    let operation = |of: BlendComponent| vk::BlendOp::from_raw(of.operation as i32);
    plain
        .blend_enable(true)
        .src_color_blend_factor(source(blend.color))
        .dst_color_blend_factor(destination(blend.color))
        .color_blend_op(operation(blend.color))
        .src_alpha_blend_factor(source(blend.alpha))
        .dst_alpha_blend_factor(destination(blend.alpha))
        .alpha_blend_op(operation(blend.alpha))
}

/// Those of the colour, depth and stencil attachments.
pub(crate) fn native_formats(
    gpu: &Gpu,
    formats: AttachmentFormats,
) -> (Vec<vk::Format>, vk::Format, vk::Format) {
    let raw = |format| gpu.adapter.formats.raw(format);
    let depth = formats.depth_stencil.filter(|format| format.has_depth()).map(raw);
    let stencil = formats.depth_stencil.filter(|format| format.has_stencil()).map(raw);
    (formats.colors().map(raw).collect(), depth.unwrap_or_default(), stencil.unwrap_or_default())
}
