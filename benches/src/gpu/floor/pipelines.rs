//! Pipelines, from the same WGSL that the other contenders get.

use anyhow::Result;
use ash::vk;
use drp2::{ShaderDesc, ShaderStage};
use drp2_shader::SpirvOptions;

use super::objects::{FORMAT, Native, Objects, SIZE};
use crate::gpu::SIDE;

#[derive(Clone, Copy, Default)]
pub(crate) struct Pipeline {
    pub(super) raw: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
}

fn stage(
    objects: &mut Objects,
    wgsl: &str,
    stage: ShaderStage,
) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
    let (flag, name) = match stage {
        ShaderStage::Vertex => (vk::ShaderStageFlags::VERTEX, "vertex"),
        ShaderStage::Fragment => (vk::ShaderStageFlags::FRAGMENT, "fragment"),
        ShaderStage::Compute => (vk::ShaderStageFlags::COMPUTE, "main"),
    };
    let shader = drp2_shader::check(&ShaderDesc::wgsl(stage, wgsl, name))?;
    let options = SpirvOptions { robust_buffers: true, ..Default::default() };
    let code = drp2_shader::spirv(&shader, &options)?;
    let info = vk::ShaderModuleCreateInfo::default().code(&code);
    // SAFETY: naga wrote the code from a module that it validated.
    let module = unsafe { objects.device.create_shader_module(&info, None) }?;
    objects.live.insert(Native::Shader(module));
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(flag).module(module).name(c"main"))
}

fn keep(
    objects: &mut Objects,
    made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    layout: vk::PipelineLayout,
) -> Result<Pipeline> {
    let raw = made.map_err(|(_, error)| error)?[0];
    objects.live.insert(Native::Pipeline(raw));
    Ok(Pipeline { raw, layout })
}

pub(super) fn compute(
    objects: &mut Objects,
    wgsl: &str,
    layout: vk::PipelineLayout,
) -> Result<Pipeline> {
    let stage = stage(objects, wgsl, ShaderStage::Compute)?;
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
    // SAFETY: the workload is valid.
    let made =
        unsafe { objects.device.create_compute_pipelines(Default::default(), &[info], None) };
    keep(objects, made, layout)
}

pub(super) fn render(
    objects: &mut Objects,
    wgsl: &str,
    layout: vk::PipelineLayout,
) -> Result<Pipeline> {
    let stages =
        [stage(objects, wgsl, ShaderStage::Vertex)?, stage(objects, wgsl, ShaderStage::Fragment)?];
    let buffers = [vk::VertexInputBindingDescription::default().stride(8)];
    let corners =
        [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32_SFLOAT)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&corners);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
    let scissors = [SIZE.into()];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let sum = [vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE)
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&sum);
    let mut formats =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .layout(layout)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .push_next(&mut formats);
    // SAFETY: the workload is valid.
    let made =
        unsafe { objects.device.create_graphics_pipelines(Default::default(), &[info], None) };
    keep(objects, made, layout)
}
