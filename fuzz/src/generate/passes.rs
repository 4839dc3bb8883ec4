//! Render and compute passes. Each is planned whole, since nothing can be created inside one.

use drp2::{
    BufferUsage, Id, IndexFormat, Profile, QueryType, ScalarKind, StepMode, TextureDesc,
    TextureDimension, TextureFormat, TextureUsage, command::TARGET_ID,
};
use serde_json::{Value, json};

use super::{
    Generator,
    dice::base64,
    pipelines::{Pipeline, Targets},
};

/// The vertices, instances and indices that every bound buffer has room for.
const ELEMENTS: u32 = 8;

#[derive(Default)]
struct Plan {
    /// They lack only a `pass_id`.
    commands: Vec<Value>,
    /// What the pass writes.
    taken: Vec<Id>,
}

impl Generator<'_> {
    pub fn render_pass(&mut self, encoder: Id) -> Option<()> {
        let (targets, mut plan) = (self.targets()?, Plan::default());
        let target = self.state.textures.get(&TARGET_ID).filter(|_| self.dice.one_in(2));
        let area =
            target.map_or_else(|| self.dice.area(), |desc| (desc.size.width, desc.size.height));
        let begin = self.begin_render_pass(encoder, &targets, area, &mut plan.taken)?;
        let queries = self.dice.one_in(4).then(|| self.query_set(QueryType::Occlusion)).flatten();
        let first_query = queries.map_or(0, |(_, count)| self.dice.below(count));
        for index in first_query..first_query + self.dice.pick(&[0, 1, 1, 1, 2, 3]) {
            let set = queries.filter(|&(_, count)| index < count).map(|(set, _)| set);
            plan.commands.extend(set.map(|set| json!({"cmd": "BeginOcclusionQuery", "query_set_id": set, "query_index": index})));
            self.plan_draws(&targets, area, &mut plan);
            plan.commands.extend(
                set.filter(|_| !self.dice.one_in(8)).map(|_| json!({"cmd": "EndOcclusionQuery"})),
            );
        }
        self.run_pass(begin, plan, "EndRenderPass")?;
        let (set, count) = queries.filter(|_| self.dice.one_in(2))?;
        self.resolve(encoder, set, count)
    }

    pub fn compute_pass(&mut self, encoder: Id) -> Option<()> {
        let mut plan = Plan::default();
        for _ in 0..self.dice.pick(&[1, 1, 2, 3]) {
            let pipeline = self.pipeline(None)?;
            plan.taken.clear();
            self.plan_bindings(&pipeline, &mut plan)?;
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                let [x, y, z] = [(); 3].map(|()| self.dice.pick(&[1, 1, 2, 3]));
                plan.commands.push(if self.dice.one_in(3) {
                    let x = self.dice.pick(&[x, x, 0, u32::MAX]);
                    let buffer = self.argument_buffer(&[1, x, y, z])?;
                    json!({"cmd": "DispatchWorkgroupsIndirect", "buffer_id": buffer, "offset": 4})
                } else {
                    json!({"cmd": "DispatchWorkgroups", "x": x, "y": y, "z": z})
                });
            }
        }
        self.run_pass(
            json!({"cmd": "BeginComputePass", "encoder_id": encoder}),
            plan,
            "EndComputePass",
        )
    }

    fn run_pass(&mut self, begin: Value, plan: Plan, end: &str) -> Option<()> {
        let pass = self.create(begin)?;
        for mut command in plan.commands {
            command["pass_id"] = json!(pass);
            let is_pipeline = command["cmd"] == "SetPipeline";
            // Indirect arguments that one pipeline bounds may be endless for the one before it.
            if self.send(command).is_none() && is_pipeline && self.damage_odds.is_none() {
                break;
            }
            if self.dice.one_in(60) {
                self.disturb();
            }
        }
        self.send(json!({"cmd": end, "pass_id": pass}))
    }

    fn begin_render_pass(
        &mut self,
        encoder: Id,
        targets: &Targets,
        area: (u32, u32),
        taken: &mut Vec<Id>,
    ) -> Option<Value> {
        let mut colors = Vec::new();
        for &format in &targets.colors {
            let texture = self.attachment(format, targets.samples, area, taken)?;
            let resolves = targets.samples > 1
                && format.scalar_kind() == ScalarKind::Float
                && !self.dice.one_in(3);
            let resolve =
                if resolves { Some(self.attachment(format, 1, area, taken)?) } else { None };
            // Every format holds these exactly, or clamps or refuses them.
            let [r, g, b, a] = [(); 4].map(|()| {
                self.dice.maybe(40, &[-1, 2, 127]).unwrap_or_else(|| self.dice.pick(&[0, 1]))
            });
            let (load, store) = self.operations();
            colors.push(json!({
                "texture_id": texture, "resolve_target_texture_id": resolve, "load_op": load,
                "store_op": store, "clear_value": {"r": r, "g": g, "b": b, "a": a},
            }));
        }
        let mut begin =
            json!({"cmd": "BeginRenderPass", "encoder_id": encoder, "color_attachments": colors});
        if let Some(format) = targets.depth {
            let is_supplied =
                format == TextureFormat::Depth32Float && !colors.is_empty() && self.dice.one_in(2);
            let texture = if is_supplied {
                0
            } else {
                self.attachment(format, targets.samples, area, taken)?
            };
            let depth = &mut begin["depth_stencil_attachment"];
            *depth = json!({"texture_id": texture});
            if targets.is_depth_read_only {
                depth["access"] = json!("read");
                taken.retain(|&id| id != texture);
            }
            if !targets.is_depth_read_only || self.dice.one_in(8) {
                (depth["depth_load_op"], depth["depth_store_op"]) = self.operations();
                (depth["stencil_load_op"], depth["stencil_store_op"]) = self.operations();
                depth["depth_clear_value"] = json!(self.dice.maybe(2, &[0.0, 1.0]));
                depth["stencil_clear_value"] = json!(self.dice.maybe(2, &[1, 255]));
            }
        }
        match self.dice.below(12) {
            0..3 => begin["render_area"] = self.rect(area),
            3 => begin["viewport"] = self.rect(area),
            4 => begin["scissor"] = self.rect(area),
            5 if self.profile == Profile::Datoviz => {
                let [x, y, width, height] =
                    [(); 4].map(|()| self.dice.pick(&[0.0, 0.25, 0.6, 1.0]));
                begin["render_area_fraction"] =
                    json!({"x": x, "y": y, "width": width, "height": height});
            }
            _ => {}
        }
        Some(begin)
    }

    fn operations(&mut self) -> (Value, Value) {
        let load = self.dice.pick(&["clear", "load"]);
        let store = self.dice.pick(&["store", "store", "store", "discard"]);
        let is_careless = self.profile == Profile::Datoviz && self.dice.one_in(8);
        (json!(if is_careless { "dont_care" } else { load }), json!(store))
    }

    fn rect(&mut self, (width, height): (u32, u32)) -> Value {
        let ((x, width), (y, height)) = (self.dice.span32(width), self.dice.span32(height));
        json!({"x": x, "y": y, "width": width, "height": height})
    }

    /// A texture of this size, or a view of a level that has it.
    fn attachment(
        &mut self,
        format: TextureFormat,
        samples: u32,
        (width, height): (u32, u32),
        taken: &mut Vec<Id>,
    ) -> Option<Id> {
        let usage = TextureUsage::RENDER_ATTACHMENT;
        let mut like =
            TextureDesc { sample_count: samples, ..TextureDesc::d2(width, height, format, usage) };
        if samples == 1 && self.dice.one_in(3) {
            like = TextureDesc::d2(width * 2, height * 2, format, usage).mipmapped();
            like.size.depth = self.dice.pick(&[1, 2, 6]);
            like.format = format.srgb_twin().filter(|_| self.dice.one_in(2)).unwrap_or(format);
        }
        let level = |desc: &TextureDesc| {
            (0..desc.mip_level_count).find(|&mip| {
                (desc.mip_size(mip).width, desc.mip_size(mip).height) == (width, height)
            })
        };
        let (texture, desc) = self.texture(like, |id, old| {
            (old.format, old.sample_count, old.dimension) == (format, samples, TextureDimension::D2)
                && level(old).is_some()
                && !taken.contains(&id)
        })?;
        taken.push(texture);
        let mip = level(&desc)?;
        if (mip, desc.size.depth, desc.format) == (0, 1, format) && !self.dice.one_in(6) {
            return Some(texture);
        }
        let layer = self.dice.below(desc.size.depth);
        self.create(json!({
            "cmd": "CreateTextureView", "texture_id": texture, "format": format, "dimension": "2d",
            "aspect": "all", "mip_range": {"base": mip, "count": 1}, "layer_range": {"base": layer, "count": 1},
        }))
    }

    fn plan_bindings(&mut self, pipeline: &Pipeline, plan: &mut Plan) -> Option<()> {
        plan.commands.push(json!({"cmd": "SetPipeline", "pipeline_id": pipeline.id}));
        for (slot, layout) in pipeline.layouts.iter().enumerate() {
            let group = self.group(layout, &mut plan.taken)?;
            let offsets = group
                .dynamic
                .iter()
                .map(|&(alignment, room)| self.dice.up_to(room / alignment) * alignment);
            let offsets = Some(offsets.collect::<Vec<_>>()).filter(|offsets| !offsets.is_empty());
            plan.commands.push(json!({"cmd": "SetBindGroup", "slot": slot, "bind_group_id": group.id, "dynamic_offsets": offsets}));
        }
        if self.dice.one_in(3) {
            let words = self.dice.pick(&[4, 32]);
            let (first, count) = self.dice.span(words);
            let data = base64(&self.dice.bytes(count * 4));
            plan.commands
                .push(json!({"cmd": "SetPushConstants", "offset": first * 4, "data": data}));
        }
        Some(())
    }

    fn plan_draws(&mut self, targets: &Targets, area: (u32, u32), plan: &mut Plan) -> Option<()> {
        let pipeline = self.pipeline(Some(targets))?;
        self.plan_bindings(&pipeline, plan)?;
        for (slot, layout) in pipeline.vertex_buffers.iter().enumerate() {
            let last = layout.attributes.last()?;
            let size = layout.array_stride * u64::from(ELEMENTS - 1)
                + last.offset
                + u64::from(last.format.size_bytes());
            let (buffer, offset) = self.input(BufferUsage::VERTEX, size, 4, plan)?;
            plan.commands.push(json!({"cmd": "SetVertexBuffer", "slot": slot, "buffer_id": buffer, "offset": offset, "size": size}));
        }
        let is_indexed = self.dice.one_in(2);
        if is_indexed {
            let format = self.dice.pick(IndexFormat::ALL);
            let size = format.size_bytes() * u64::from(ELEMENTS);
            let (buffer, offset) =
                self.input(BufferUsage::INDEX, size, format.size_bytes() as u32, plan)?;
            plan.commands.push(json!({"cmd": "SetIndexBuffer", "buffer_id": buffer, "index_format": format, "offset": offset, "size": size}));
        }
        for _ in 0..self.dice.pick(&[1, 1, 2, 6]) {
            if self.dice.one_in(4) {
                plan.commands.push(self.dynamic_state(area));
            }
            plan.commands.push(match self.dice.one_in(4) {
                true => self.indirect_draw(&pipeline, is_indexed)?,
                false => self.draw(is_indexed),
            });
        }
        Some(())
    }

    /// A place in a buffer that the pass does not write.
    fn input(
        &mut self,
        usage: BufferUsage,
        size_bytes: u64,
        alignment: u32,
        plan: &Plan,
    ) -> Option<(Id, u64)> {
        let place =
            self.place(usage, size_bytes, alignment).filter(|(id, _)| !plan.taken.contains(id));
        place.or_else(|| Some((self.new_buffer(usage, size_bytes)?.0, 0)))
    }

    fn dynamic_state(&mut self, area: (u32, u32)) -> Value {
        let mut command = self.rect(area);
        match self.dice.below(4) {
            0 => {
                command["cmd"] = json!("SetViewport");
                command["x"] = json!(self.dice.pick(&[0.0, 0.0, 0.5, -3.0, 100.0]));
                command["min_depth"] = json!(self.dice.pick(&[0.0, 0.0, 1.0]));
                command["max_depth"] = json!(self.dice.pick(&[1.0, 1.0, 0.0]));
            }
            1 => {
                command["cmd"] = json!("SetScissor");
                command["y"] = json!(self.dice.pick(&[0, 0, 1, -2, i32::MAX]));
            }
            2 => {
                command = json!({"cmd": "SetBlendConstant", "color": {"r": 0.5, "g": -1.0, "b": 2.0, "a": 1.0}})
            }
            _ => {
                command =
                    json!({"cmd": "SetStencilReference", "reference": self.dice.pick(&[0, 1, 256])})
            }
        }
        command
    }

    fn draw(&mut self, is_indexed: bool) -> Value {
        let ((first, count), (first_instance, instances)) =
            (self.dice.span32(ELEMENTS), self.dice.span32(ELEMENTS));
        let mut draw = if is_indexed {
            let base = self.dice.pick(&[0, 0, 0, 1, -1, i32::MIN, i32::MAX]);
            json!({"cmd": "DrawIndexed", "index_count": count, "first_index": first, "base_vertex": base})
        } else {
            json!({"cmd": "Draw", "vertex_count": count, "first_vertex": first})
        };
        draw["instance_count"] = json!(self.dice.pick(&[1, 1, 1, instances, instances, 0]));
        draw["first_instance"] = json!(first_instance);
        draw
    }

    fn indirect_draw(&mut self, pipeline: &Pipeline, is_indexed: bool) -> Option<Value> {
        // Huge counts only where the bound buffers are sure to rule them out.
        let bounds = |mode| {
            pipeline.vertex_buffers.iter().any(|b| b.step_mode == mode && b.array_stride > 0)
        };
        let is_bounded =
            self.damage_odds.is_none() && bounds(StepMode::Vertex) && bounds(StepMode::Instance);
        let words = [0, 0, 1, 1, 3, 3, 4, 9, 1 << 31, u32::MAX];
        let words = &words[..if is_bounded { 10 } else { 8 }];
        let count = self.dice.pick(&[1, 1, 2, 5]);
        let length = 1 + count * if is_indexed { 5 } else { 4 };
        let words: Vec<_> = (0..length).map(|_| self.dice.pick(words)).collect();
        let buffer = self.argument_buffer(&words)?;
        Some(json!({
            "cmd": if is_indexed { "DrawIndexedIndirect" } else { "DrawIndirect" },
            "buffer_id": buffer, "offset": 4, "count": count,
            "count_buffer_id": self.dice.maybe(3, &[buffer]),
        }))
    }
}
