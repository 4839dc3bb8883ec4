//! The structs of pipelines.

use drp2_core::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, ColorTarget, ColorWrites,
    CompareFunction, CullMode, DepthStencilState, FrontFace, Limits, Result, StepMode,
    TextureFormat, Topology, VertexAttribute, VertexBufferLayout, VertexFormat, command::*,
};

use super::{
    Body, Payload,
    field::{fits, slots, unknown, used},
    objects::{given, texture_format},
    pass::COLOR_ATTACHMENTS,
};

/// What Datoviz draws with when a pipeline has no raster state. DRP2's JSON defaults to `ccw`.
const DEFAULT_RASTER: (CullMode, FrontFace) = (CullMode::None, FrontFace::Cw);

const BIND_GROUPS: usize = 4;
const VERTEX_SLOTS: usize = 16;

/// The only depth format that a struct can mean.
const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

structs! {
    ComputePipeline, align 8 {
        id: Id,
        compute_shader_module_id: Id,
        bind_group_layout_count: u32,
        bind_group_layout_ids: [Id; BIND_GROUPS] = "bgl#_id",
    };
    #[derive(Default)]
    TargetSlot, align 4 {
        format: u32,
        blend_enabled: bool,
        src_color_blend_factor: u32,
        dst_color_blend_factor: u32,
        color_blend_op: u32,
        src_alpha_blend_factor: u32,
        dst_alpha_blend_factor: u32,
        alpha_blend_op: u32,
        color_write_mask: u32,
    };
    VertexInput, align 4 {
        binding_count: u32,
        strides: [u32; VERTEX_SLOTS] = "binding#_stride",
        step_modes: [u32; VERTEX_SLOTS] = "binding#_step_mode",
        attr_count: u32,
        bindings: [u32; VERTEX_SLOTS] = "attr#_binding",
        locations: [u32; VERTEX_SLOTS] = "attr#_location",
        formats: [u32; VERTEX_SLOTS] = "attr#_format",
        offsets: [u32; VERTEX_SLOTS] = "attr#_offset",
    };
    RenderPipeline, align 8 {
        id: Id,
        vertex_shader_module_id: Id,
        fragment_shader_module_id: Id,
        vertex_buffer_slots: u32,
        bind_group_layout_count: u32,
        bind_group_layout_ids: [Id; BIND_GROUPS] = "bgl#_id",
        has_depth_attachment: bool,
        depth_write_enabled: bool,
        depth_compare_op: u32,
        has_raster_state: Option<bool>,
        cull_mode: Option<u32>,
        front_face: Option<u32>,
        sample_count: Option<u32>,
        alpha_to_coverage_enabled: Option<bool>,
        color_target_count: u32,
        color_targets: [TargetSlot; COLOR_ATTACHMENTS] = "ct#_",
        topology: u32,
        vertex_input: VertexInput = "",
        builtin_pipeline: Option<String>,
        builtin_version: Option<u32>,
    };
}

fn layout_ids(ids: &[Id], count: u32) -> Result<Vec<Id>> {
    used(ids, count, "bind_group_layout_count").map(<[Id]>::to_vec)
}

fn layout_slots(ids: &[Id]) -> Result<(u32, [Id; BIND_GROUPS])> {
    slots(ids.iter().copied().map(Ok), "bind_group_layout_ids")
}

impl Body<'_, CreateComputePipeline> for ComputePipeline {
    fn into_command(self, _: Payload) -> Result<CreateComputePipeline> {
        Ok(CreateComputePipeline {
            id: self.id,
            compute_shader_module_id: self.compute_shader_module_id,
            bind_group_layout_ids: layout_ids(
                &self.bind_group_layout_ids,
                self.bind_group_layout_count,
            )?,
            push_constant_ranges: Vec::new(),
            label: String::new(),
        })
    }

    fn from_command(pipeline: &CreateComputePipeline) -> Result<Self> {
        let &CreateComputePipeline { id, compute_shader_module_id, .. } = pipeline;
        fits(pipeline.label.is_empty(), "label")?;
        let (bind_group_layout_count, bind_group_layout_ids) =
            layout_slots(&pipeline.bind_group_layout_ids)?;
        Ok(Self { id, compute_shader_module_id, bind_group_layout_count, bind_group_layout_ids })
    }
}

fn blend_component(src_factor: u32, dst_factor: u32, operation: u32) -> Result<BlendComponent> {
    Ok(BlendComponent {
        src_factor: numbered!(BlendFactor, "src_*_blend_factor", src_factor)?,
        dst_factor: numbered!(BlendFactor, "dst_*_blend_factor", dst_factor)?,
        operation: numbered!(BlendOperation, "*_blend_op", operation)?,
    })
}

impl TargetSlot {
    fn blend(&self) -> Result<BlendState> {
        Ok(BlendState {
            color: blend_component(
                self.src_color_blend_factor,
                self.dst_color_blend_factor,
                self.color_blend_op,
            )?,
            alpha: blend_component(
                self.src_alpha_blend_factor,
                self.dst_alpha_blend_factor,
                self.alpha_blend_op,
            )?,
        })
    }

    fn target(&self) -> Result<ColorTarget> {
        let mask = self.color_write_mask.try_into().ok().and_then(ColorWrites::from_bits);
        let mask = mask.ok_or_else(|| unknown("color_write_mask", self.color_write_mask))?;
        Ok(ColorTarget {
            format: Some(texture_format(self.format)?),
            blend: self.blend_enabled.then(|| self.blend()).transpose()?,
            write_mask: if mask.is_empty() { ColorWrites::all() } else { mask },
        })
    }

    fn new(target: &ColorTarget) -> Result<Self> {
        fits(!target.write_mask.is_empty(), "color_targets.write_mask")?;
        let plain = Self {
            format: target.format.map_or(0, TextureFormat::number),
            color_write_mask: target.write_mask.bits().into(),
            ..Self::default()
        };
        let Some(BlendState { color, alpha }) = target.blend else { return Ok(plain) };
        Ok(Self {
            blend_enabled: true,
            src_color_blend_factor: color.src_factor as u32,
            dst_color_blend_factor: color.dst_factor as u32,
            color_blend_op: color.operation as u32,
            src_alpha_blend_factor: alpha.src_factor as u32,
            dst_alpha_blend_factor: alpha.dst_factor as u32,
            alpha_blend_op: alpha.operation as u32,
            ..plain
        })
    }
}

impl VertexInput {
    fn buffers(&self) -> Result<Vec<VertexBufferLayout>> {
        let strides = used(&self.strides, self.binding_count, "binding_count")?;
        let buffers = strides.iter().zip(self.step_modes).map(|(&stride, step_mode)| {
            let step_mode = numbered!(StepMode, "step_mode", step_mode)?;
            Ok(VertexBufferLayout {
                array_stride: stride.into(),
                attributes: Vec::new(),
                step_mode,
            })
        });
        let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
        for (index, &slot) in
            used(&self.bindings, self.attr_count, "attr_count")?.iter().enumerate()
        {
            let buffer =
                buffers.get_mut(slot as usize).ok_or_else(|| unknown("attr_binding", slot))?;
            let number = self.formats[index];
            buffer.attributes.push(VertexAttribute {
                format: VertexFormat::from_number(number)
                    .ok_or_else(|| unknown("attr_format", number))?,
                offset: self.offsets[index].into(),
                shader_location: self.locations[index],
            });
        }
        Ok(buffers)
    }

    fn new(buffers: &[VertexBufferLayout]) -> Result<Self> {
        let narrow =
            |bytes: u64| fits(bytes <= u32::MAX.into(), "vertex_buffers").map(|()| bytes as u32);
        let of_buffers = |get: &dyn Fn(&VertexBufferLayout) -> u64| {
            slots(buffers.iter().map(|buffer| narrow(get(buffer))), "vertex_buffers")
        };
        let of_attributes = |get: &dyn Fn(u64, &VertexAttribute) -> u64| {
            let all = (0..).zip(buffers).flat_map(|(slot, buffer)| {
                buffer.attributes.iter().map(move |attribute| narrow(get(slot, attribute)))
            });
            slots(all, "attributes")
        };
        let (binding_count, strides) = of_buffers(&|buffer| buffer.array_stride)?;
        let (attr_count, bindings) = of_attributes(&|slot, _| slot)?;
        Ok(Self {
            binding_count,
            strides,
            step_modes: of_buffers(&|buffer| buffer.step_mode as u64)?.1,
            attr_count,
            bindings,
            locations: of_attributes(&|_, attribute| attribute.shader_location.into())?.1,
            formats: of_attributes(&|_, attribute| attribute.format.number().into())?.1,
            offsets: of_attributes(&|_, attribute| attribute.offset)?.1,
        })
    }
}

impl RenderPipeline {
    fn depth_stencil(&self) -> Result<DepthStencilState> {
        let compare = numbered!(CompareFunction, "depth_compare_op", self.depth_compare_op)?;
        let state = DepthStencilState::depth(DEPTH_FORMAT, compare);
        Ok(DepthStencilState { depth_write_enabled: self.depth_write_enabled, ..state })
    }

    /// A layout for each slot, or `None` if the struct describes none.
    fn vertex_buffers(&self) -> Result<Option<Vec<VertexBufferLayout>>> {
        let mut buffers = self.vertex_input.buffers()?;
        let slots = (self.vertex_buffer_slots as usize).min(Limits::VERTEX_BUFFERS);
        let is_described = !buffers.is_empty();
        buffers.resize_with(buffers.len().max(slots), VertexBufferLayout::default);
        Ok(is_described.then_some(buffers))
    }
}

impl Body<'_, CreateRenderPipeline> for RenderPipeline {
    fn into_command(self, _: Payload) -> Result<CreateRenderPipeline> {
        let vertex_buffers = self.vertex_buffers()?;
        let raster = |field: Option<u32>| field.filter(|_| self.has_raster_state == Some(true));
        let (cull_mode, front_face) = (
            raster(self.cull_mode).unwrap_or(DEFAULT_RASTER.0 as u32),
            raster(self.front_face).unwrap_or(DEFAULT_RASTER.1 as u32),
        );
        let multisample = Multisample {
            sample_count: given(self.sample_count).unwrap_or(1),
            alpha_to_coverage_enabled: self.alpha_to_coverage_enabled.unwrap_or(false),
        };
        let targets =
            used(&self.color_targets, self.color_target_count.max(1), "color_target_count")?;
        let builtin = given(self.builtin_pipeline.clone()).zip(given(self.builtin_version));
        let (builtin_pipeline, builtin_version) = builtin.unzip();
        Ok(CreateRenderPipeline {
            id: self.id,
            vertex_shader_module_id: self.vertex_shader_module_id,
            fragment_shader_module_id: Some(self.fragment_shader_module_id),
            push_constant_ranges: Vec::new(),
            vertex_buffer_slots: self.vertex_buffer_slots.max(self.vertex_input.binding_count),
            bind_group_layout_ids: layout_ids(
                &self.bind_group_layout_ids,
                self.bind_group_layout_count,
            )?,
            // Without vertex buffers Datoviz draws triangles, whatever the field says.
            topology: match vertex_buffers {
                Some(_) => numbered!(Topology, "topology", self.topology)?,
                None => Topology::TriangleList,
            },
            vertex_buffers,
            cull_mode: numbered!(CullMode, "cull_mode", cull_mode)?,
            front_face: numbered!(FrontFace, "front_face", front_face)?,
            sample_count: None,
            multisample: Some(multisample),
            depth_stencil: self.has_depth_attachment.then(|| self.depth_stencil()).transpose()?,
            color_targets: Some(targets.iter().map(TargetSlot::target).collect::<Result<_>>()?),
            builtin_pipeline,
            builtin_version,
            label: String::new(),
        })
    }

    fn from_command(pipeline: &CreateRenderPipeline) -> Result<Self> {
        let &CreateRenderPipeline {
            cull_mode, front_face, multisample, depth_stencil: depth, ..
        } = pipeline;
        let buffers = pipeline.vertex_buffers.as_deref().unwrap_or_default();
        let sample_count = multisample.map(|m| m.sample_count).or(pipeline.sample_count);
        fits(pipeline.label.is_empty(), "label")?;
        fits(
            pipeline.sample_count.is_none_or(|count| Some(count) == sample_count),
            "sample_count",
        )?;
        fits(!buffers.is_empty() || pipeline.topology == Topology::TriangleList, "topology")?;
        fits(depth.is_none_or(|d| d.format == DEPTH_FORMAT && !d.uses_stencil()), "depth_stencil")?;
        // A struct cannot say "any format", which is what leaving the targets out means.
        fits(pipeline.color_targets.is_some(), "color_targets, when absent")?;
        let targets = pipeline.color_targets.iter().flatten().map(TargetSlot::new);
        let (color_target_count, color_targets) = slots(targets, "color_targets")?;
        let (bind_group_layout_count, bind_group_layout_ids) =
            layout_slots(&pipeline.bind_group_layout_ids)?;
        Ok(Self {
            id: pipeline.id,
            vertex_shader_module_id: pipeline.vertex_shader_module_id,
            fragment_shader_module_id: pipeline.fragment_shader_module_id.unwrap_or_default(),
            vertex_buffer_slots: pipeline.vertex_buffer_slots,
            bind_group_layout_count,
            bind_group_layout_ids,
            has_depth_attachment: depth.is_some(),
            depth_write_enabled: depth.is_some_and(|depth| depth.depth_write_enabled),
            depth_compare_op: depth.map_or(0, |depth| depth.depth_compare as u32),
            has_raster_state: Some((cull_mode, front_face) != DEFAULT_RASTER),
            cull_mode: Some(cull_mode as u32),
            front_face: Some(front_face as u32),
            sample_count: Some(sample_count.unwrap_or(1)),
            alpha_to_coverage_enabled: Some(
                multisample.is_some_and(|m| m.alpha_to_coverage_enabled),
            ),
            color_target_count,
            color_targets,
            topology: pipeline.topology as u32,
            vertex_input: VertexInput::new(buffers)?,
            builtin_pipeline: pipeline.builtin_pipeline.clone(),
            builtin_version: pipeline.builtin_version,
        })
    }
}
