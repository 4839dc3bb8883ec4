//! Pipelines: their stages against each other, their fixed state, and the pass they draw in.

use std::fmt::Display;

use drp2_core::{
    BindGroupLayout, BlendFactor, BlendOperation, Capabilities, ColorTarget, ColorWrites,
    CompareFunction, ComputePipelineDesc, DepthStencilState, FormatFeatures, Held, Limits, Object,
    RenderPipelineDesc, RenderState, Result, ScalarKind, ShaderModule, ShaderStage, StepMode,
    TextureFormat, Topology, VertexBufferLayout,
    info::{ComputePipelineInfo, RenderPipelineInfo, VertexReach},
    kind,
    list::AttachmentFormats,
    require,
    shader::{ShaderInterface, Varying},
};

use crate::{
    Objects, attachment, buffer,
    capability::{self, below, offers, within},
    pipeline_layout,
};

drp2_core::rules! {
    SHADER_STAGE: InvalidArgument, Semantic, "the shader module is for another stage",
        "give each stage a module that was created for it";
    VERTEX_LAYOUT: Layout, Semantic, "the vertex attributes do not form a valid layout",
        "keep each attribute within its stride, at a location of its own";
    VERTEX_INPUT: PipelineMismatch, Semantic, "no attribute feeds an input of the vertex shader",
        "add an attribute at that location, with the input's kind of number";
    STAGE_INTERFACE: PipelineMismatch, Semantic,
        "the vertex shader does not write an input of the fragment shader",
        "declare the same type and interpolation at that location in both";
    COLOR_OUTPUT: PipelineMismatch, Semantic, "a fragment output does not suit its colour target",
        "write the format's kind of number to all its channels, and blend only floats";
    PIPELINE_STATE: InvalidArgument, Semantic, "the pipeline's state contradicts itself or its shaders",
        "change the state as the detail says";
    DEPTH_BIAS: InvalidArgument, Semantic, "the depth bias is not valid",
        "give finite values, and only to a pipeline that draws triangles to a format with depth";
    PIPELINE_ATTACHMENTS: PipelineMismatch, Semantic,
        "the pipeline was not made for the attachments of this pass",
        "give the pipeline and the pass the same formats and sample count";
    READ_ONLY_DEPTH_WRITTEN: PipelineMismatch, Semantic,
        "the pipeline writes depth or stencil, which this pass only reads",
        "turn off the writes, or attach the texture for writing";
}

fn hold_shader(
    objects: &Objects,
    module: ShaderModule,
    stage: ShaderStage,
) -> Result<Held<kind::ShaderModule>> {
    let shader = objects.hold(module)?;
    require!(shader.stage == stage, SHADER_STAGE.on(&shader).expected(stage, shader.stage));
    Ok(shader)
}

fn hold_layouts(
    objects: &Objects,
    layouts: &[BindGroupLayout],
) -> Result<Vec<Held<kind::BindGroupLayout>>> {
    layouts.iter().map(|&layout| objects.hold(layout)).collect()
}

/// Checks a new compute pipeline, and claims its shader and layouts.
pub fn check_compute(
    objects: &mut Objects,
    desc: &ComputePipelineDesc,
) -> Result<ComputePipelineInfo> {
    let shader = hold_shader(objects, desc.shader, ShaderStage::Compute)?;
    let layouts = hold_layouts(objects, desc.bind_group_layouts)?;
    let layout = pipeline_layout::check(objects, layouts, &[&shader])?;
    Ok(ComputePipelineInfo { shader, layout })
}

/// Refuses more vertex buffer slots than the device has.
pub fn check_vertex_buffer_count(limits: &Limits, count: usize) -> Result {
    within!(limits, max_vertex_buffers, count)
}

/// Checks a new render pipeline, and claims its shaders and layouts.
pub fn check_render(
    objects: &mut Objects,
    desc: &RenderPipelineDesc,
) -> Result<RenderPipelineInfo> {
    let vertex = hold_shader(objects, desc.vertex, ShaderStage::Vertex)?;
    let hold_fragment = |module| hold_shader(objects, module, ShaderStage::Fragment);
    let fragment = desc.fragment.map(hold_fragment).transpose()?;
    let layouts = hold_layouts(objects, desc.bind_group_layouts)?;
    let capabilities = objects.capabilities();
    capability::sample_count(capabilities, TextureFormat::ALL, desc.state.sample_count)?;
    within!(capabilities.limits, max_color_attachments, desc.state.color_targets.len())?;

    let vertex_reach = check_vertex_buffers(&capabilities.limits, &desc.state.vertex_buffers)?;
    check_vertex_inputs(&desc.state.vertex_buffers, &vertex.interface)
        .map_err(|error| error.with("in", &vertex))?;
    if let Some(fragment) = &fragment {
        check_varyings(&vertex.interface, &fragment.interface)
            .map_err(|error| error.with("in", fragment))?;
    }
    let mut state = desc.state.clone();
    let outputs = fragment.as_ref().map(|fragment| &fragment.interface);
    check_output_state(capabilities, &state, outputs)?;
    for (location, target) in state.color_targets.iter_mut().enumerate() {
        let output = outputs.and_then(|outputs| output_at(outputs, location));
        settle_target(target, output);
        if let Some(format) = target.format {
            check_attachment_format(capabilities, format, state.sample_count, false)?;
            check_target(capabilities, output, target, format)?;
        }
    }

    let shaders: Vec<_> = std::iter::once(&*vertex).chain(fragment.as_deref()).collect();
    let layout = pipeline_layout::check(objects, layouts, &shaders)?;
    let uses_blend_constant = (state.color_targets.iter().filter_map(|target| target.blend))
        .flat_map(|blend| blend.factors())
        .any(|factor| matches!(factor, BlendFactor::Constant | BlendFactor::OneMinusConstant));
    Ok(RenderPipelineInfo { vertex, fragment, layout, state, vertex_reach, uses_blend_constant })
}

fn check_vertex_buffers(
    limits: &Limits,
    buffers: &[VertexBufferLayout],
) -> Result<Vec<VertexReach>> {
    check_vertex_buffer_count(limits, buffers.len())?;
    let mut locations = Vec::new();
    let mut check_buffer = |layout: &VertexBufferLayout| {
        let stride = layout.array_stride;
        within!(limits, max_vertex_buffer_array_stride, stride)?;
        let room = if stride == 0 { limits.max_vertex_buffer_array_stride.into() } else { stride };
        let mut element_bytes = 0;
        for attribute in &layout.attributes {
            let (location, size) = (attribute.shader_location, attribute.format.size_bytes());
            let invalid = || VERTEX_LAYOUT.error().detail(format_args!("location {location}"));
            let end = attribute.offset.saturating_add(size.into());
            require!(end <= room, invalid().expected(format_args!("an end within {room}"), end));
            require!(!locations.contains(&location), invalid().expected("one attribute", "two"));
            below("max_vertex_attributes", limits.max_vertex_attributes, location)?;
            buffer::check_alignment("an attribute's offset", attribute.offset, size.min(4).into())?;
            locations.push(location);
            element_bytes = element_bytes.max(end as u32);
        }
        buffer::check_alignment("array_stride", stride, 4)?;
        let stride_bytes = if element_bytes == 0 { 0 } else { stride as u32 };
        let per_instance = layout.step_mode == StepMode::Instance;
        Ok(VertexReach { stride_bytes, element_bytes, per_instance })
    };
    buffers.iter().map(&mut check_buffer).collect()
}

fn check_vertex_inputs(buffers: &[VertexBufferLayout], vertex: &ShaderInterface) -> Result {
    for input in &vertex.inputs {
        let mut attributes = buffers.iter().flat_map(|buffer| &buffer.attributes);
        let fed = attributes.find(|fed| fed.shader_location == input.location).map(|a| a.format);
        require!(fed.is_some_and(|format| format.scalar_kind() == input.scalar), {
            let error = VERTEX_INPUT.error().detail(format_args!("location {}", input.location));
            error.expected(input, fed.map_or("no attribute", |format| format.token()))
        });
    }
    Ok(())
}

fn check_varyings(vertex: &ShaderInterface, fragment: &ShaderInterface) -> Result {
    for input in &fragment.inputs {
        let output = output_at(vertex, input.location as usize);
        let matches = |output: &Varying| {
            (output.scalar, output.interpolation) == (input.scalar, input.interpolation)
                && output.components >= input.components
        };
        require!(output.is_some_and(matches), {
            let describe = |varying: &Varying| format!("{varying}, {}", varying.interpolation);
            let error = STAGE_INTERFACE.error().detail(format_args!("location {}", input.location));
            error.expected(describe(input), output.map_or("no output".to_owned(), describe))
        });
    }
    Ok(())
}

fn output_at(interface: &ShaderInterface, location: usize) -> Option<&Varying> {
    interface.outputs.iter().find(|output| output.location as usize == location)
}

fn state_needs(holds: bool, need: &str) -> Result {
    require!(holds, PIPELINE_STATE.error().detail(need));
    Ok(())
}

fn check_output_state(
    capabilities: &Capabilities,
    state: &RenderState,
    fragment: Option<&ShaderInterface>,
) -> Result {
    let has_colors = !state.color_targets.is_empty();
    state_needs(fragment.is_some() || !has_colors, "a colour target needs a fragment shader")?;
    match &state.depth_stencil {
        Some(depth) => check_depth_stencil(capabilities, state, depth)?,
        None => state_needs(has_colors, "it needs a colour or depth target")?,
    }
    let has_depth = state.depth_stencil.is_some_and(|depth| depth.format.has_depth());
    let writes_depth = fragment.is_some_and(|fragment| fragment.writes_depth);
    state_needs(has_depth || !writes_depth, "a shader that writes depth needs a depth target")?;
    if state.alpha_to_coverage {
        let has_alpha = (fragment.and_then(|fragment| output_at(fragment, 0)))
            .is_some_and(|output| (output.scalar, output.components) == (ScalarKind::Float, 4));
        state_needs(state.sample_count > 1, "alpha to coverage needs more than one sample")?;
        state_needs(has_alpha, "alpha to coverage needs four floats at output location 0")?;
    }
    Ok(())
}

fn check_depth_stencil(
    capabilities: &Capabilities,
    state: &RenderState,
    tests: &DepthStencilState,
) -> Result {
    let format = tests.format;
    check_attachment_format(capabilities, format, state.sample_count, true)?;
    let uses_depth = tests.depth_write_enabled || tests.depth_compare != CompareFunction::Always;
    state_needs(format.has_depth() || !uses_depth, "a depth test needs a format with depth")?;
    let has_stencil = format.has_stencil() || !tests.uses_stencil();
    state_needs(has_stencil, "a stencil test needs a format with stencil")?;

    let (slope, clamp) = (tests.depth_bias_slope_scale, tests.depth_bias_clamp);
    require!(slope.is_finite() && clamp.is_finite(), {
        DEPTH_BIAS.error().detail(format_args!("slope scale {slope}, clamp {clamp}"))
    });
    if tests.has_bias() || clamp != 0.0 {
        let is_filled = matches!(state.topology, Topology::TriangleList | Topology::TriangleStrip);
        require!(is_filled, DEPTH_BIAS.error().expected("triangles", state.topology));
        require!(format.has_depth(), DEPTH_BIAS.error().expected("a format with depth", format));
    }
    if clamp == 0.0 { Ok(()) } else { offers!(capabilities, supports_depth_bias_clamp) }
}

fn check_attachment_format(
    capabilities: &Capabilities,
    format: TextureFormat,
    sample_count: u32,
    is_depth: bool,
) -> Result {
    attachment::check_format(format, is_depth)?;
    attachment::check_support(capabilities, format, sample_count)
}

/// Takes out state that has no effect, on which the graphics APIs disagree.
fn settle_target(target: &mut ColorTarget, output: Option<&Varying>) {
    if output.is_none() {
        (target.blend, target.write_mask) = (None, ColorWrites::empty());
    }
    for part in target.blend.iter_mut().flat_map(|blend| [&mut blend.color, &mut blend.alpha]) {
        if matches!(part.operation, BlendOperation::Min | BlendOperation::Max) {
            (part.src_factor, part.dst_factor) = (BlendFactor::One, BlendFactor::One);
        }
    }
}

fn check_target(
    capabilities: &Capabilities,
    output: Option<&Varying>,
    target: &ColorTarget,
    format: TextureFormat,
) -> Result {
    use BlendFactor::{OneMinusSrcAlpha, SrcAlpha, SrcAlphaSaturated};
    let Some(output @ Varying { location, .. }) = output else { return Ok(()) };
    let unsuited = || COLOR_OUTPUT.error().detail(format_args!("location {location}, {format}"));
    let reads_alpha = (target.blend.iter())
        .flat_map(|blend| [blend.color.src_factor, blend.color.dst_factor])
        .any(|factor| matches!(factor, SrcAlpha | OneMinusSrcAlpha | SrcAlphaSaturated));
    let (scalar, channels) =
        (format.scalar_kind(), if reads_alpha { 4 } else { format.channels() });
    require!(
        output.scalar == scalar && u32::from(output.components) >= channels,
        unsuited().expected(format_args!("{channels} x {scalar}"), output)
    );
    if target.blend.is_some() {
        require!(scalar == ScalarKind::Float, unsuited().expected("no blending", "a blend state"));
        capability::format(capabilities, format, FormatFeatures::BLEND, "with blending")?;
    }
    Ok(())
}

/// Checks that a pipeline can draw to a pass's attachments.
pub(crate) fn check_pass(
    capabilities: &Capabilities,
    pipeline: &Object<kind::RenderPipeline>,
    pass: &AttachmentFormats,
    is_depth_read_only: bool,
) -> Result {
    let state = &pipeline.state;
    let unlike = |what: &str, of_pass: &dyn Display, own: &dyn Display| {
        let detail = format!("{what}: the pass has {of_pass}, and the pipeline {own}");
        PIPELINE_ATTACHMENTS.on(pipeline).detail(detail)
    };
    let (attached, targets) = (pass.colors().count(), state.color_targets.len());
    require!(attached == targets, unlike("colour targets", &attached, &targets));
    for (location, (target, format)) in state.color_targets.iter().zip(pass.colors()).enumerate() {
        if let Some(declared) = target.format {
            require!(declared == format, {
                unlike(&format!("colour target {location}"), &format, &declared)
            });
        } else if let Some(fragment) = &pipeline.fragment {
            check_target(capabilities, output_at(&fragment.interface, location), target, format)
                .map_err(|error| error.about(pipeline))?;
        }
    }
    let depth = state.depth_stencil.map(|depth| depth.format);
    require!(depth == pass.depth_stencil, {
        let name = |format: Option<TextureFormat>| format.map_or("none", TextureFormat::token);
        unlike("depth and stencil", &name(pass.depth_stencil), &name(depth))
    });
    require!(
        state.sample_count == pass.sample_count,
        unlike("sample_count", &pass.sample_count, &state.sample_count)
    );
    let writes = state.depth_stencil.is_some_and(|depth| depth.writes());
    require!(!(writes && is_depth_read_only), READ_ONLY_DEPTH_WRITTEN.on(pipeline));
    Ok(())
}
