//! The commands that record and submit work.

use drp2_core::{
    BufferUsage, Color, Command, Id, Load, Object, Rect, Slot, TexelLayout, Viewport,
    command::*,
    kind,
    list::{CommandList, Op, PassColor, PassDepthStencil, RenderPass, TextureBox, Transfer},
};

use super::Scribe;

impl Scribe {
    pub(super) fn run(&mut self, list: &CommandList) {
        self.submit(None, |scribe, encoder_id| {
            let mut pass_id = 0;
            for &op in &list.ops {
                if matches!(op, Op::BeginRenderPass(_) | Op::BeginComputePass { .. }) {
                    pass_id = scribe.fresh_id();
                }
                if let Some(command) = scribe.command(list, op, encoder_id, pass_id) {
                    scribe.write(command);
                }
            }
        });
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
        let layout = TexelLayout::tight(self.formats[source.texture], source.size);
        self.write(Command::CreateBuffer(CreateBuffer { id, size, usage, label }));
        let request = ReadbackRequest { buffer_id: id, offset: 0, size };
        self.submit(Some(request), |scribe, encoder_id| {
            scribe.write(scribe.texture_to_buffer(encoder_id, source, id, layout));
        });
        self.write(Command::DestroyBuffer(DestroyBuffer { buffer_id: id }));
    }

    fn submit(&mut self, readback: Option<ReadbackRequest>, record: impl FnOnce(&mut Self, Id)) {
        let (id, command_buffer_id) = (self.fresh_id(), self.fresh_id());
        self.write(Command::BeginCommandEncoder(BeginCommandEncoder { id, label: String::new() }));
        record(self, id);
        let finish = FinishCommandEncoder { encoder_id: id, command_buffer_id };
        self.write(Command::FinishCommandEncoder(finish));
        self.write(Command::QueueSubmit(Box::new(QueueSubmit {
            command_buffer_ids: vec![command_buffer_id],
            submission_id: readback.and(Some(command_buffer_id)),
            readbacks: readback.into_iter().collect(),
        })));
    }

    fn command(
        &self,
        list: &CommandList,
        op: Op,
        encoder_id: Id,
        pass_id: Id,
    ) -> Option<Command<'static>> {
        let pipeline = |pipeline_id| Command::SetPipeline(SetPipeline { pass_id, pipeline_id });
        Some(match op {
            // A replay derives it again.
            Op::SetUnfiltered(_) => return None,
            Op::BeginRenderPass(index) => {
                let pass = self.render_pass(list, &list.render_passes[index as usize]);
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
            Op::Transfer(index) => self.transfer(encoder_id, list.transfers[index as usize])?,
            _ => return None,
        })
    }

    fn render_pass(&self, list: &CommandList, pass: &RenderPass) -> BeginRenderPass {
        let color = |color: &PassColor| {
            let (load_op, clear_value) = load(color.load);
            PassColorAttachment {
                texture_id: self.id(color.target.texture),
                resolve_target_texture_id: color.resolve_target.map(|to| self.id(to.texture)),
                load_op,
                clear_value,
                store_op: store(color.store),
                access: None,
            }
        };
        let depth_stencil = |depth: PassDepthStencil| {
            let (depth_load_op, depth_clear_value) = load(depth.depth_load);
            let (stencil_load_op, stencil_clear_value) = load(depth.stencil_load);
            PassDepthStencilAttachment {
                texture_id: self.id(depth.target.texture),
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
            color_attachments: list.pass_colors[pass.colors.range()].iter().map(color).collect(),
            depth_stencil_attachment: pass.depth_stencil.map(depth_stencil),
            render_area: (!pass.covers_attachments()).then_some(pass.render_area),
            label: list.labels[pass.label.range()].to_owned(),
            ..BeginRenderPass::default()
        }
    }

    fn transfer(&self, encoder_id: Id, transfer: Transfer) -> Option<Command<'static>> {
        Some(match transfer {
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
            _ => return None,
        })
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
