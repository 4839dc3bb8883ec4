//! The rules of DRP2's schemas that the command types cannot express.
//!
//! Decoders and sessions both apply them, so a command built in Rust meets the same schema as JSON.

use super::*;
use crate::{BindingType, Color, Extent3d, Result, ShaderFormat};

rules! {
    UNKNOWN_COMMAND: UnknownCommand, Schema, "DRP2 2.0 has no such command",
        "use one of the active commands, spelled as the specification does";
    COMMAND_SHAPE: InvalidArgument, Schema, "the command does not match its schema",
        "give every required field and no unknown one, each with a value of its type";
    FIELD_VALUE: InvalidArgument, Schema, "a field has a value that its schema forbids",
        "correct the field";
    DIALECT: InvalidArgument, Schema, "the command uses Datoviz's dialect, which is outside the DRP2 2.0 schema",
        "use the standard form, or the datoviz profile";
}

#[inline]
fn field(holds: bool, name: &str, must: &str) -> Result {
    require!(holds, FIELD_VALUE.error().detail(format_args!("`{name}` must {must}")));
    Ok(())
}

fn positive(name: &str, value: impl Into<u64>) -> Result {
    field(value.into() > 0, name, "be at least 1")
}

fn filled(name: &str, is_empty: bool) -> Result {
    field(!is_empty, name, "not be empty")
}

fn finite(name: &str, values: &[f32]) -> Result {
    field(values.iter().all(|value| value.is_finite()), name, "be finite as a 32-bit float")
}

fn color(name: &str, color: Color) -> Result {
    finite(name, &color.channels().map(|channel| channel as f32))
}

fn extent(size: Extent3d) -> Result {
    field(!size.is_empty(), "size", "be at least 1 in each dimension")
}

fn builtin(names: &[&Option<String>], version: Option<u32>) -> Result {
    let together = names.iter().all(|name| name.is_some() == version.is_some());
    field(together, "builtin_*", "be given together")?;
    filled("builtin_*", names.iter().any(|name| name.as_deref() == Some("")))?;
    positive("builtin_version", version.unwrap_or(1))
}

impl Command<'_> {
    /// Checks minimum values, non-empty lists and the conditional rules of the schemas.
    #[inline]
    pub fn check_schema(&self) -> Result {
        match self {
            // Most of any stream is these, and their types say all.
            Self::SetBindGroup(_)
            | Self::SetVertexBuffer(_)
            | Self::SetIndexBuffer(_)
            | Self::Draw(_)
            | Self::DrawIndexed(_) => Ok(()),
            _ => self.check_fields(),
        }
    }

    fn check_fields(&self) -> Result {
        match self {
            Self::CreateTexture(c) => {
                positive("width", c.width)?;
                positive("height", c.height)?;
                positive("depth", c.depth)?;
                positive("mip_level_count", c.mip_level_count)?;
                positive("sample_count", c.sample_count)?;
                filled("usage", c.usage.is_empty())
            }
            Self::WriteTexture(c) => extent(c.size),
            Self::CreateSampler(c) => {
                let clamps = [c.lod_min_clamp, c.lod_max_clamp.unwrap_or(0.0)];
                finite("lod_*_clamp", &clamps)?;
                field(clamps.iter().all(|&lod| lod >= 0.0), "lod_*_clamp", "not be negative")?;
                positive("max_anisotropy", c.max_anisotropy.unwrap_or(1))
            }
            Self::CreateTextureView(c) => {
                positive("mip_range.count", c.mip_range.map_or(1, |range| range.count))?;
                positive("layer_range.count", c.layer_range.map_or(1, |range| range.count))
            }
            Self::CreateBindGroupLayout(c) => layout(c),
            Self::CreateBindGroup(c) => group(c),
            Self::CreateShaderModule(c) => shader_module(c),
            Self::CreateRenderPipeline(c) => render_pipeline(c),
            Self::CreateComputePipeline(c) => push_constant_ranges(&c.push_constant_ranges),
            Self::BeginRenderPass(c) => render_pass(c),
            Self::SetViewport(c) => {
                finite("x, y, width, height", &[c.x, c.y, c.width, c.height])?;
                field(c.width > 0.0 && c.height > 0.0, "width, height", "be above 0")?;
                let depths = [c.min_depth, c.max_depth];
                field(depths.iter().all(|z| (0.0..=1.0).contains(z)), "*_depth", "be in 0..1")
            }
            Self::SetScissor(c) => positive("width, height", c.width.min(c.height)),
            Self::SetBlendConstant(c) => color("color", c.color),
            Self::DispatchWorkgroups(c) => positive("x, y, z", c.x.min(c.y).min(c.z)),
            Self::DrawIndirect(c) | Self::DrawIndexedIndirect(c) => {
                positive("count", c.count.unwrap_or(1))?;
                let has_buffer = c.count_offset == 0 || c.count_buffer_id.is_some();
                field(has_buffer, "count_offset", "come with `count_buffer_id`")
            }
            Self::ResourceBarrier(c) => {
                let vertex_stage = c.dst_stage == ConsumerStage::VertexInput;
                let matches = vertex_stage == (c.dst_access == ConsumerAccess::VertexRead);
                field(matches, "dst_access", "be VERTEX_READ for VERTEX_INPUT, COPY_READ for COPY")
            }
            Self::CopyBufferToTexture(c) => extent(c.size),
            Self::CopyTextureToBuffer(c) => extent(c.size),
            Self::CopyTextureToTexture(c) => extent(c.size),
            Self::QueueSubmit(c) => {
                filled("command_buffer_ids", c.command_buffer_ids.is_empty())?;
                let named = c.readbacks.is_empty() || c.submission_id.is_some();
                field(named, "submission_id", "be given when there are readbacks")?;
                c.readbacks.iter().try_for_each(|read| positive("readbacks.size", read.size))
            }
            Self::QueueSubmitReply(c) => {
                c.readbacks.iter().try_for_each(|read| positive("readbacks.size", read.size))
            }
            _ => Ok(()),
        }
    }

    /// Refuses the omissions that the schemas forbid and the typed API allows.
    pub(super) fn check_complete(&self) -> Result {
        match self {
            Self::CreateBuffer(c) => filled("usage", c.usage.is_empty()),
            Self::CreateBindGroupLayout(c) => filled("entries", c.entries.is_empty()),
            Self::CreateBindGroup(c) => filled("entries", c.entries.is_empty()),
            Self::CreateRenderPipeline(c) => c.color_targets.iter().try_for_each(|targets| {
                filled("color_targets", targets.is_empty() && c.depth_stencil.is_none())?;
                let named = targets.iter().all(|target| target.format.is_some());
                field(named, "color_targets.format", "be given")
            }),
            _ => Ok(()),
        }
    }

    /// Refuses the tokens and fields that only Datoviz's dialect has.
    #[doc(hidden)]
    pub fn check_standard(&self, granted: Extensions) -> Result {
        let foreign = match self {
            Self::CreateRenderPipeline(c) if !granted.contains(Extension::Relaxed) => {
                let mut buffers = c.vertex_buffers.iter().flatten();
                buffers.any(|buffer| buffer.attributes.is_empty()).then_some("\"attributes\": []")
            }
            Self::BeginRenderPass(c) if c.render_area_fraction.is_some() => {
                Some("render_area_fraction")
            }
            Self::BeginRenderPass(c) => {
                let colors =
                    c.color_attachments.iter().map(|a| (Some(a.load_op), Some(a.store_op)));
                let depth = c.depth_stencil_attachment.iter().flat_map(|a| {
                    [(a.depth_load_op, a.depth_store_op), (a.stencil_load_op, a.stencil_store_op)]
                });
                let dont_care = |(load, store)| {
                    load == Some(LoadOp::DontCare) || store == Some(StoreOp::DontCare)
                };
                colors.chain(depth).any(dont_care).then_some("dont_care")
            }
            _ => None,
        };
        foreign.map_or(Ok(()), |token| Err(DIALECT.error().detail(format_args!("`{token}`"))))
    }
}

fn layout(layout: &CreateBindGroupLayout) -> Result {
    layout.entries.iter().try_for_each(|entry| {
        filled("visibility", entry.stages().is_empty())?;
        let allowed = !entry.has_dynamic_offset || entry.binding_type.is_buffer();
        field(allowed, "has_dynamic_offset", "be set only on buffer bindings")
    })
}

fn group(group: &CreateBindGroup) -> Result {
    for entry in &group.entries {
        let suits = match entry.resource_kind {
            ResourceKind::Buffer => entry.binding_type.is_buffer(),
            ResourceKind::Sampler => entry.binding_type == BindingType::Sampler,
            ResourceKind::Texture | ResourceKind::TextureView => {
                matches!(
                    entry.binding_type,
                    BindingType::SampledTexture | BindingType::StorageTexture
                )
            }
        };
        require!(suits, {
            let error = FIELD_VALUE.error();
            let error = error.detail(format_args!("`resource_kind` of binding {}", entry.binding));
            error.expected(format_args!("a kind for {}", entry.binding_type), entry.resource_kind)
        });
    }
    Ok(())
}

fn shader_module(module: &CreateShaderModule) -> Result {
    filled("entry_point", module.entry_point.is_empty())?;
    let binary = matches!(module.code, ShaderCode::Binary(_));
    field(binary == (module.format == ShaderFormat::Spirv), "code", "be binary for SPIR-V alone")?;
    let features = &module.required_features;
    let repeats = (1..features.len()).any(|index| features[..index].contains(&features[index]));
    field(!repeats, "required_features", "not repeat a feature")?;
    builtin(&[&module.builtin_family, &module.builtin_variant], module.builtin_version)
}

fn render_pipeline(pipeline: &CreateRenderPipeline) -> Result {
    positive("sample_count", pipeline.sample_count.unwrap_or(1))?;
    positive("multisample.sample_count", pipeline.multisample.map_or(1, |m| m.sample_count))?;
    if let Some(depth) = &pipeline.depth_stencil {
        finite("depth_bias_*", &[depth.depth_bias_slope_scale, depth.depth_bias_clamp])?;
    }
    push_constant_ranges(&pipeline.push_constant_ranges)?;
    builtin(&[&pipeline.builtin_pipeline], pipeline.builtin_version)
}

fn push_constant_ranges(ranges: &[PushConstantRange]) -> Result {
    ranges.iter().try_for_each(|&PushConstantRange { stages, offset, size }| {
        filled("push_constant_ranges.stages", stages.is_empty())?;
        positive("push_constant_ranges.size", size)?;
        let is_aligned = offset.is_multiple_of(4) && size.is_multiple_of(4);
        field(is_aligned, "push_constant_ranges", "have offsets and sizes that are multiples of 4")
    })
}

fn render_pass(pass: &BeginRenderPass) -> Result {
    let has_depth = pass.depth_stencil_attachment.is_some();
    filled("color_attachments", pass.color_attachments.is_empty() && !has_depth)?;
    for attachment in &pass.color_attachments {
        color("clear_value", attachment.clear_value.unwrap_or_default())?;
    }
    let depth = pass.depth_stencil_attachment.and_then(|depth| depth.depth_clear_value);
    finite("depth_clear_value", depth.as_slice())?;
    if let Some(v) = pass.viewport {
        let depths = [v.min_depth, v.max_depth].map(Option::unwrap_or_default);
        finite("viewport", &[v.x, v.y, v.width, v.height, depths[0], depths[1]])?;
    }
    for (name, rect) in
        [("scissor", pass.scissor), ("render_area_fraction", pass.render_area_fraction)]
    {
        rect.map_or(Ok(()), |rect| finite(name, &[rect.x, rect.y, rect.width, rect.height]))?;
    }
    let both = pass.render_area.is_some() && pass.render_area_fraction.is_some();
    field(!both, "render_area_fraction", "not be given with `render_area`")
}
