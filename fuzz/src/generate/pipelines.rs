//! Render and compute pipelines.

use drp2::{
    BlendFactor, BlendOperation, ColorWrites, CompareFunction, CullMode, FormatFeatures, FrontFace,
    Id, ShaderStage, ShaderStages, StencilOperation, StepMode, TextureFormat, Topology,
    VertexAttribute, VertexBufferLayout, VertexFormat,
};
use serde_json::{Value, json};

use super::{Generator, bindings::Layout, shaders::Interface};

/// What a render pass and its pipelines agree on.
#[derive(Clone, PartialEq)]
pub struct Targets {
    pub colors: Vec<TextureFormat>,
    pub depth: Option<TextureFormat>,
    pub is_depth_read_only: bool,
    pub samples: u32,
}

#[derive(Clone)]
pub struct Pipeline {
    pub id: Id,
    pub layouts: Vec<Layout>,
    pub vertex_buffers: Vec<VertexBufferLayout>,
    /// `None` for a compute pipeline.
    pub targets: Option<Targets>,
}

impl Generator<'_> {
    /// Those of an earlier pipeline, most often, since compiling takes most of a GPU run's time.
    pub fn targets(&mut self) -> Option<Targets> {
        let old = self.state.pipelines.iter().filter_map(|pipeline| pipeline.targets.as_ref());
        if let Some(targets) = self.dice.any(old)
            && !self.dice.one_in(3)
        {
            return Some(targets.clone());
        }
        let count = self.dice.pick(&[0, 1, 1, 1, 2, 2, 3]);
        let colors =
            (0..count).map(|_| self.format(FormatFeatures::ATTACHMENT, TextureFormat::is_color));
        let colors: Vec<_> = colors.collect::<Option<_>>()?;
        let depth = self.format(FormatFeatures::ATTACHMENT, |format| !format.is_color());
        let depth = depth.filter(|_| count == 0 || self.dice.one_in(2));
        let (capabilities, samples) =
            (self.sessions.capabilities(), self.dice.pick(&[1, 1, 1, 4, 4, 8]));
        let is_supported = colors
            .iter()
            .chain(&depth)
            .all(|&format| capabilities.format(format).has_sample_count(samples));
        let samples = if is_supported { samples } else { 1 };
        Some(Targets { colors, depth, is_depth_read_only: self.dice.one_in(4), samples })
    }

    pub fn pipeline(&mut self, targets: Option<&Targets>) -> Option<Pipeline> {
        let old = self.state.pipelines.iter().filter(|old| old.targets.as_ref() == targets);
        if let Some(pipeline) = self.dice.any(old)
            && !self.dice.one_in(5)
        {
            return Some(pipeline.clone());
        }
        let render = ShaderStages::VERTEX | ShaderStages::FRAGMENT;
        let stages = if targets.is_some() { render } else { ShaderStages::COMPUTE };
        let count = self.dice.pick(&[0, 1, 1, 2]);
        let layouts: Vec<_> = (0..count).map(|_| self.layout_for(stages)).collect::<Option<_>>()?;
        let vertex_buffers = if targets.is_some() { self.vertex_buffers() } else { Vec::new() };
        let attributes: Vec<_> =
            vertex_buffers.iter().flat_map(|buffer| buffer.attributes.clone()).collect();
        let interface = Interface {
            layouts: &layouts,
            has_constants: self.dice.one_in(3),
            attributes: &attributes,
            targets: targets.map_or(&[], |targets| &targets.colors),
            unwritten: self.dice.maybe(8, &[0, 1]),
            writes_depth: targets.is_some_and(|targets| {
                targets.depth.is_some_and(TextureFormat::has_depth) && self.dice.one_in(6)
            }),
        };
        let mut command = match targets {
            Some(targets) => self.render_pipeline(&interface, targets, &vertex_buffers)?,
            None => {
                let shader = self.shader(
                    ShaderStage::Compute,
                    "wgsl",
                    interface.wgsl(ShaderStage::Compute),
                )?;
                json!({"cmd": "CreateComputePipeline", "compute_shader_module_id": shader})
            }
        };
        if !layouts.is_empty() {
            command["bind_group_layout_ids"] = layouts.iter().map(|layout| layout.id).collect();
        }
        if interface.has_constants {
            let size = self.dice.pick(&[16, 128]);
            command["push_constant_ranges"] =
                json!([{"stages": stages, "offset": 0, "size": size}]);
        }
        let id = self.create(command)?;
        let pipeline = Pipeline { id, layouts, vertex_buffers, targets: targets.cloned() };
        self.state.pipelines.push(pipeline.clone());
        Some(pipeline)
    }

    /// Layouts that every stage sees are shared between pipelines, and so are their groups.
    fn layout_for(&mut self, stages: ShaderStages) -> Option<Layout> {
        let live =
            self.state.shared_layouts.iter().filter(|old| self.state.live.contains_key(&old.id));
        match (self.dice.any(live), self.dice.below(3)) {
            (Some(old), 0) => Some(old.clone()),
            (_, 1) => self.new_layout(stages),
            _ => {
                let layout = self.new_layout(ShaderStages::all())?;
                self.state.shared_layouts.push(layout.clone());
                Some(layout)
            }
        }
    }

    fn shader(&mut self, stage: ShaderStage, format: &str, code: String) -> Option<Id> {
        self.create(json!({"cmd": "CreateShaderModule", "stage": stage, "format": format, "entry_point": "main", "code": code}))
    }

    fn vertex_buffers(&mut self) -> Vec<VertexBufferLayout> {
        let (dice, mut location) = (&mut self.dice, 0);
        let buffers = (0..dice.pick(&[0, 1, 2, 2, 3])).map(|slot| {
            let (mut attributes, mut end) = (Vec::new(), 0_u64);
            for _ in 0..1 + dice.below(2) {
                let format = dice.pick(VertexFormat::ALL);
                let size = u64::from(format.size_bytes());
                let offset = end.next_multiple_of(size.min(4)) + dice.pick(&[0, 0, 4]);
                attributes.push(VertexAttribute { format, offset, shader_location: location });
                (end, location) = (offset + size, location + dice.pick(&[1, 1, 2]));
            }
            let packed = end.next_multiple_of(4);
            let array_stride = dice.pick(&[packed, packed, packed, packed + 4, 256, 0]);
            let step_mode =
                if slot == 1 || dice.one_in(8) { StepMode::Instance } else { StepMode::Vertex };
            VertexBufferLayout { array_stride, attributes, step_mode }
        });
        buffers.collect()
    }

    fn render_pipeline(
        &mut self,
        interface: &Interface,
        targets: &Targets,
        vertex_buffers: &[VertexBufferLayout],
    ) -> Option<Value> {
        let topology = self.dice.maybe(2, Topology::ALL).unwrap_or_default();
        let has_sprites = topology == Topology::PointList && !self.dice.one_in(4);
        let shader = |this: &mut Self, stage| match this.dice.one_in(if has_sprites {
            1 + u32::from(stage != ShaderStage::Vertex)
        } else {
            6
        }) {
            true => this.shader(stage, "glsl", interface.glsl(stage, has_sprites)),
            false => this.shader(stage, "wgsl", interface.wgsl(stage)),
        };
        let vertex = shader(self, ShaderStage::Vertex)?;
        let has_fragment = !targets.colors.is_empty() || self.dice.one_in(2);
        let fragment = if has_fragment { Some(shader(self, ShaderStage::Fragment)?) } else { None };
        let mut colors: Vec<_> =
            targets.colors.iter().map(|&format| self.color_target(format)).collect();
        if let Some(target) = interface.unwritten.and_then(|at| colors.get_mut(at)) {
            target["write_mask"] = json!([]);
        }
        let depth = targets
            .depth
            .map(|format| self.depth_stencil(format, !targets.is_depth_read_only, topology));
        let dice = &mut self.dice;
        Some(json!({
            "cmd": "CreateRenderPipeline", "vertex_shader_module_id": vertex,
            "fragment_shader_module_id": fragment, "vertex_buffer_slots": vertex_buffers.len(),
            "vertex_buffers": Some(vertex_buffers).filter(|all| !all.is_empty()), "topology": topology,
            "cull_mode": dice.maybe(4, CullMode::ALL), "front_face": dice.maybe(4, FrontFace::ALL),
            "multisample": {"sample_count": targets.samples, "alpha_to_coverage_enabled": targets.samples > 1 && dice.one_in(4)},
            "depth_stencil": depth, "color_targets": colors,
        }))
    }

    fn color_target(&mut self, format: TextureFormat) -> Value {
        let can_blend =
            self.sessions.capabilities().format(format).features.contains(FormatFeatures::BLEND);
        let dice = &mut self.dice;
        let blends = can_blend && dice.one_in(3);
        let mut component = || {
            json!({
                "src_factor": dice.pick(BlendFactor::ALL), "dst_factor": dice.pick(BlendFactor::ALL),
                "operation": dice.pick(BlendOperation::ALL),
            })
        };
        let blend = blends.then(|| json!({"color": component(), "alpha": component()}));
        let mask = dice.one_in(4).then(|| ColorWrites::from_bits_truncate(dice.below(16) as u8));
        json!({"format": (!dice.one_in(6)).then_some(format), "blend": blend, "write_mask": mask})
    }

    fn depth_stencil(
        &mut self,
        format: TextureFormat,
        may_write: bool,
        topology: Topology,
    ) -> Value {
        let (dice, mut state) = (&mut self.dice, json!({"format": format}));
        if format.has_depth() {
            state["depth_write_enabled"] = json!(may_write && !dice.one_in(3));
            state["depth_compare"] = json!(dice.maybe(2, CompareFunction::ALL));
        }
        if format.has_stencil() && !dice.one_in(3) {
            let operations =
                if may_write { StencilOperation::ALL } else { &[StencilOperation::Keep] };
            state[dice.pick(&["stencil_front", "stencil_back"])] = json!({
                "compare": dice.pick(CompareFunction::ALL), "fail_op": dice.pick(operations),
                "depth_fail_op": dice.pick(operations), "pass_op": dice.pick(operations),
            });
            state["stencil_read_mask"] = json!(dice.maybe(3, &[0, 1, 256]));
            state["stencil_write_mask"] = json!(dice.maybe(3, &[0, 1, 256]));
        }
        if dice.one_in(if topology == Topology::TriangleList { 4 } else { 20 }) {
            state["depth_bias"] = json!(dice.pick(&[1, i32::MIN, i32::MAX]));
            state["depth_bias_slope_scale"] = json!(dice.maybe(2, &[-1.0, 3e38]));
            state["depth_bias_clamp"] = json!(dice.maybe(3, &[-0.5, 0.5]));
        }
        state
    }
}
