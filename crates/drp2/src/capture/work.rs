//! The commands that record and submit work.

use drp2_core::{
    BufferUsage, Color, Command, Id, Load, Object, Rect, Slot, Subresources, TexelLayout,
    TextureAspect, ViewDimension, Viewport,
    command::*,
    info::View,
    kind,
    list::{
        Attached, CommandList, IndirectDraw, Op, PassColor, PassDepthStencil, RenderPass,
        TextureBox, Transfer,
    },
};

use super::Scribe;

/// The ids that an operation's command takes from where it stands.
#[derive(Clone, Copy)]
struct Place {
    encoder_id: Id,
    pass_id: Id,
    /// The set of the pass's occlusion queries.
    query_set_id: Id,
    /// Whose views the attachments are.
    owner: Id,
}

impl Scribe {
    pub(super) fn run(&mut self, list: &CommandList) {
        let owner = self.fresh_id();
        self.submit(None, |scribe, encoder_id| scribe.write_list(list, encoder_id, owner));
        self.destroy_views(owner);
    }

    pub(super) fn create_recording(&mut self, recording: &Object<kind::Recording>) {
        let (id, label) = self.name(recording);
        let command_buffer_id =
            self.encode(|scribe, encoder_id| scribe.write_list(&recording.list, encoder_id, id));
        self.write(Command::CreateRecording(CreateRecording { id, command_buffer_id, label }));
    }

    /// The views that its passes attach are made for `owner`.
    fn write_list(&mut self, list: &CommandList, encoder_id: Id, owner: Id) {
        let mut place = Place { encoder_id, pass_id: 0, query_set_id: 0, owner };
        for &op in &list.ops {
            if matches!(op, Op::BeginRenderPass(_) | Op::BeginComputePass { .. }) {
                place.pass_id = self.fresh_id();
            }
            if let Op::BeginRenderPass(index) = op {
                let set = list.render_passes[index as usize].occlusion_queries;
                place.query_set_id = set.map_or(0, |set| self.id(set));
            }
            if let Some(command) = self.command(list, op, place) {
                self.write(command);
            }
        }
    }

    pub(super) fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        offset: u64,
    ) {
        let (buffer_id, size) = (self.id(buffer), readback.size_bytes);
        self.submit(Some(ReadbackRequest { buffer_id, offset, size }), |_, _| {});
    }

    /// DRP2 reads only buffers, so the texels go through one.
    pub(super) fn read_texture(&mut self, readback: &Object<kind::Readback>, source: TextureBox) {
        let (id, size) = (self.fresh_id(), readback.size_bytes);
        let (usage, label) = (BufferUsage::COPY_DST | BufferUsage::MAP_READ, "texels".to_owned());
        let layout = TexelLayout::tight(self.textures[source.texture].format, source.size);
        self.write(Command::CreateBuffer(CreateBuffer { id, size, usage, label }));
        let request = ReadbackRequest { buffer_id: id, offset: 0, size };
        self.submit(Some(request), |scribe, encoder_id| {
            scribe.write(scribe.texture_to_buffer(encoder_id, source, id, layout));
        });
        self.write(Command::DestroyBuffer(DestroyBuffer { buffer_id: id }));
    }

    /// Returns the id of the command buffer.
    fn encode(&mut self, record: impl FnOnce(&mut Self, Id)) -> Id {
        let (id, command_buffer_id) = (self.fresh_id(), self.fresh_id());
        self.write(Command::BeginCommandEncoder(BeginCommandEncoder { id, label: String::new() }));
        record(self, id);
        let finish = FinishCommandEncoder { encoder_id: id, command_buffer_id };
        self.write(Command::FinishCommandEncoder(finish));
        command_buffer_id
    }

    pub(super) fn submit(
        &mut self,
        readback: Option<ReadbackRequest>,
        record: impl FnOnce(&mut Self, Id),
    ) {
        let command_buffer_id = self.encode(record);
        self.write(Command::QueueSubmit(Box::new(QueueSubmit {
            command_buffer_ids: vec![command_buffer_id],
            submission_id: readback.and(Some(command_buffer_id)),
            readbacks: readback.into_iter().collect(),
        })));
    }

    fn command<'a>(&mut self, list: &'a CommandList, op: Op, place: Place) -> Option<Command<'a>> {
        let Place { encoder_id, pass_id, query_set_id, owner } = place;
        let pipeline = |pipeline_id| Command::SetPipeline(SetPipeline { pass_id, pipeline_id });
        Some(match op {
            // A replay derives it again.
            Op::SetUnfiltered(_) => return None,
            Op::BeginRenderPass(index) => {
                let pass = self.render_pass(list, &list.render_passes[index as usize], owner);
                let pass = BeginRenderPass { id: pass_id, encoder_id, ..pass };
                Command::BeginRenderPass(Box::new(pass))
            }
            Op::BeginComputePass { label } => {
                let label = list.labels[label.range()].to_owned();
                Command::BeginComputePass(BeginComputePass { id: pass_id, encoder_id, label })
            }
            Op::EndRenderPass => Command::EndRenderPass(EndRenderPass { pass_id }),
            Op::EndComputePass => Command::EndComputePass(EndComputePass { pass_id }),
            Op::SetRenderPipeline(slot) => pipeline(self.id(slot)),
            Op::SetComputePipeline(slot) => pipeline(self.id(slot)),
            Op::SetBindGroup { index, group, offset_count, first_offset, .. } => {
                let offsets = &list.dynamic_offsets[first_offset as usize..][..offset_count.into()];
                Command::SetBindGroup(SetBindGroup {
                    pass_id,
                    slot: index.into(),
                    bind_group_id: self.id(group),
                    dynamic_offsets: offsets.iter().map(|&offset| offset.into()).collect(),
                })
            }
            Op::SetVertexBuffer { index, buffer, offset_bytes: offset, size_bytes } => {
                let (slot, buffer_id, size) = (index.into(), self.id(buffer), Some(size_bytes));
                Command::SetVertexBuffer(SetVertexBuffer { pass_id, slot, buffer_id, offset, size })
            }
            Op::SetIndexBuffer { format, buffer, offset_bytes, size_bytes } => {
                Command::SetIndexBuffer(SetIndexBuffer {
                    pass_id,
                    buffer_id: self.id(buffer),
                    index_format: format,
                    offset: offset_bytes,
                    size: Some(size_bytes),
                })
            }
            Op::SetViewport(index) => {
                let Viewport { x, y, width, height, min_depth, max_depth } =
                    list.viewports[index as usize];
                let viewport = SetViewport { pass_id, x, y, width, height, min_depth, max_depth };
                Command::SetViewport(viewport)
            }
            Op::SetScissor(Rect { x, y, width, height }) => {
                Command::SetScissor(SetScissor { pass_id, x: x as i32, y: y as i32, width, height })
            }
            Op::SetBlendConstant(channels) => {
                let [r, g, b, a] = channels.map(f64::from);
                Command::SetBlendConstant(SetBlendConstant { pass_id, color: Color { r, g, b, a } })
            }
            Op::SetStencilReference(reference) => {
                Command::SetStencilReference(SetStencilReference { pass_id, reference })
            }
            Op::Draw { vertex_count, instance_count, first_vertex, first_instance } => {
                let draw =
                    Draw { pass_id, vertex_count, instance_count, first_vertex, first_instance };
                Command::Draw(draw)
            }
            Op::DrawIndexed {
                index_count,
                instance_count,
                first_index,
                base_vertex,
                first_instance,
            } => Command::DrawIndexed(DrawIndexed {
                pass_id,
                index_count,
                instance_count,
                first_index,
                base_vertex,
                first_instance,
            }),
            Op::Dispatch { workgroups: [x, y, z], .. } => {
                Command::DispatchWorkgroups(DispatchWorkgroups { pass_id, x, y, z })
            }
            Op::SetPushConstants(bytes) => {
                let data = list.push_constants[bytes.range()].into();
                Command::SetPushConstants(SetPushConstants { pass_id, offset: 0, data })
            }
            Op::BeginOcclusionQuery(query_index) => {
                Command::BeginOcclusionQuery(BeginOcclusionQuery {
                    pass_id,
                    query_set_id,
                    query_index,
                })
            }
            Op::EndOcclusionQuery => Command::EndOcclusionQuery(EndOcclusionQuery { pass_id }),
            Op::DrawIndirect(index) => {
                self.draw_indirect(pass_id, list.indirect_draws[index as usize])
            }
            Op::DispatchIndirect { buffer, offset_bytes: offset, .. } => {
                let dispatch =
                    DispatchWorkgroupsIndirect { pass_id, buffer_id: self.id(buffer), offset };
                Command::DispatchWorkgroupsIndirect(dispatch)
            }
            Op::Transfer(index) => self.transfer(encoder_id, list.transfers[index as usize]),
            Op::WriteTimestamp { set, index: query_index } => {
                let query_set_id = self.id(set);
                Command::WriteTimestamp(WriteTimestamp { encoder_id, query_set_id, query_index })
            }
            Op::Replay(recording) => {
                let recording_id = self.id(recording);
                Command::ReplayRecording(ReplayRecording { encoder_id, recording_id })
            }
        })
    }

    fn draw_indirect(&self, pass_id: Id, draws: IndirectDraw) -> Command<'static> {
        let command =
            if draws.is_indexed { Command::DrawIndexedIndirect } else { Command::DrawIndirect };
        command(Box::new(DrawIndirect {
            pass_id,
            buffer_id: self.id(draws.buffer),
            offset: draws.offset_bytes,
            count: Some(draws.count),
            count_buffer_id: draws.counter.map(|(buffer, _)| self.id(buffer)),
            count_offset: draws.counter.map_or(0, |(_, offset_bytes)| offset_bytes),
        }))
    }

    /// The id of the texture where that means the same, and otherwise of a new view.
    fn attachment_id(&mut self, attached: Attached, owner: Id) -> Id {
        let (Attached { texture, format, .. }, subresources) = (attached, attached.subresources());
        if subresources == Subresources::FIRST && format == self.textures[texture].format {
            return self.id(texture);
        }
        let (dimension, aspect) = (ViewDimension::D2, TextureAspect::All);
        self.create_view(owner, texture, View { format, dimension, aspect, subresources })
    }

    fn render_pass(&mut self, list: &CommandList, pass: &RenderPass, owner: Id) -> BeginRenderPass {
        let color = |color: &PassColor| {
            let (load_op, clear_value) = load(color.load);
            PassColorAttachment {
                texture_id: self.attachment_id(color.target, owner),
                resolve_target_texture_id: color
                    .resolve_target
                    .map(|to| self.attachment_id(to, owner)),
                load_op,
                clear_value,
                store_op: store(color.store),
                access: None,
            }
        };
        let color_attachments = list.pass_colors[pass.colors.range()].iter().map(color).collect();
        let depth_stencil = |depth: PassDepthStencil| {
            let (depth_load_op, depth_clear_value) = load(depth.depth_load);
            let (stencil_load_op, stencil_clear_value) = load(depth.stencil_load);
            PassDepthStencilAttachment {
                texture_id: self.attachment_id(depth.target, owner),
                access: depth.read_only.then_some(AttachmentAccess::Read),
                depth_load_op: Some(depth_load_op),
                depth_clear_value,
                depth_store_op: Some(store(depth.store)),
                stencil_load_op: Some(stencil_load_op),
                stencil_clear_value: stencil_clear_value.unwrap_or(0).into(),
                stencil_store_op: Some(store(depth.store)),
            }
        };
        BeginRenderPass {
            color_attachments,
            depth_stencil_attachment: pass.depth_stencil.map(depth_stencil),
            render_area: (!pass.covers_attachments()).then_some(pass.render_area),
            label: list.labels[pass.label.range()].to_owned(),
            ..BeginRenderPass::default()
        }
    }

    fn transfer(&self, encoder_id: Id, transfer: Transfer) -> Command<'static> {
        match transfer {
            Transfer::BufferToBuffer {
                source,
                source_offset_bytes,
                destination,
                destination_offset_bytes,
                size_bytes,
            } => Command::CopyBufferToBuffer(CopyBufferToBuffer {
                encoder_id,
                src_buffer_id: self.id(source),
                src_offset: source_offset_bytes,
                dst_buffer_id: self.id(destination),
                dst_offset: destination_offset_bytes,
                size: size_bytes,
            }),
            Transfer::BufferToTexture { source, layout, destination } => {
                Command::CopyBufferToTexture(Box::new(CopyBufferToTexture {
                    encoder_id,
                    src_buffer_id: self.id(source),
                    src_offset: layout.offset_bytes,
                    bytes_per_row: layout.bytes_per_row,
                    rows_per_image: layout.rows_per_image,
                    dst_texture_id: self.id(destination.texture),
                    dst_mip_level: destination.mip_level,
                    dst_origin: destination.origin,
                    size: destination.size,
                }))
            }
            Transfer::TextureToBuffer { source, destination, layout } => {
                self.texture_to_buffer(encoder_id, source, self.id(destination), layout)
            }
            Transfer::TextureToTexture { source, destination } => {
                Command::CopyTextureToTexture(Box::new(CopyTextureToTexture {
                    encoder_id,
                    src_texture_id: self.id(source.texture),
                    src_mip_level: source.mip_level,
                    src_origin: source.origin,
                    dst_texture_id: self.id(destination.texture),
                    dst_mip_level: destination.mip_level,
                    dst_origin: destination.origin,
                    size: source.size,
                }))
            }
            Transfer::ClearBuffer { buffer, offset_bytes: offset, size_bytes } => {
                let (buffer_id, size) = (self.id(buffer), Some(size_bytes));
                Command::ClearBuffer(ClearBuffer { encoder_id, buffer_id, offset, size })
            }
            Transfer::GenerateMips(texture) => {
                Command::GenerateMips(GenerateMips { encoder_id, texture_id: self.id(texture) })
            }
            Transfer::ResolveQueries { set, queries, destination, offset_bytes } => {
                Command::ResolveQuerySet(ResolveQuerySet {
                    encoder_id,
                    query_set_id: self.id(set),
                    first_query: queries.range().start as u32,
                    query_count: queries.range().len() as u32,
                    dst_buffer_id: self.id(destination),
                    dst_offset: offset_bytes,
                })
            }
        }
    }

    fn texture_to_buffer(
        &self,
        encoder_id: Id,
        source: TextureBox,
        dst_buffer_id: Id,
        layout: TexelLayout,
    ) -> Command<'static> {
        Command::CopyTextureToBuffer(Box::new(CopyTextureToBuffer {
            encoder_id,
            src_texture_id: self.id(source.texture),
            src_mip_level: source.mip_level,
            src_origin: source.origin,
            size: source.size,
            dst_buffer_id,
            dst_offset: layout.offset_bytes,
            bytes_per_row: layout.bytes_per_row,
            rows_per_image: layout.rows_per_image,
        }))
    }
}

fn load<T>(load: Load<T>) -> (LoadOp, Option<T>) {
    match load {
        Load::Keep => (LoadOp::Load, None),
        Load::Clear(value) => (LoadOp::Clear, Some(value)),
    }
}

fn store(store: drp2_core::StoreOp) -> StoreOp {
    match store {
        drp2_core::StoreOp::Store => StoreOp::Store,
        drp2_core::StoreOp::Discard => StoreOp::Discard,
    }
}
