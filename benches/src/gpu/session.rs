//! drp2 through `Session`, by client id.
//!
//! This is the client: it gathers commands, and hands each frame over as one batch. Only the
//! session's time counts.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use drp2::{
    Device, Origin3d, Peer, Profile, Session, SessionOptions, ShaderFormat, ShaderStage,
    backend::Backend, command::*,
};

use super::{
    At, Binding, Gpu, RenderPass, Resource, Script, Usage, encode,
    typed::{TEXELS, TEXTURE, buffer_usage, grey, layout_entry, render_state},
};

/// How a client chooses its ids.
#[derive(Clone, Copy)]
pub(crate) enum Numbering {
    /// 1, 2, 3 and so on.
    Dense,
    /// All over the range, as hashes are.
    Scattered,
    Descending,
}

pub(crate) struct Protocol<B: Backend> {
    session: Session<B>,
    batch: Vec<Command<'static>>,
    numbering: Numbering,
    id_count: u64,
    sampler: Id,
    /// The time spent inside the session.
    busy: Duration,
}

/// Adds a command to the batch. Those that name an `id` get a new one, which is returned.
macro_rules! send {
    ($client:expr, $name:ident { id $(, $($fields:tt)*)? }) => {{
        let new = $client.new_id();
        send!($client, $name { id: new, label: String::new(), $($($fields)*)? });
        new
    }};
    ($client:expr, $name:ident { $($fields:tt)* }) => {
        $client.batch.push(Command::$name($name { $($fields)* }.into()))
    };
}

impl<B: Backend> Protocol<B> {
    pub(crate) fn new(device: Device<B>) -> Result<Self> {
        Self::numbered(device, Numbering::Dense)
    }

    pub(crate) fn numbered(device: Device<B>, numbering: Numbering) -> Result<Self> {
        let options = SessionOptions { profile: Some(Profile::Tracked), peer: Peer::Live };
        let session = Session::new(device, options);
        let (batch, id_count, sampler, busy) = Default::default();
        let mut client = Self { session, batch, numbering, id_count, sampler, busy };
        let recordings = Extension::Recordings.token().to_owned();
        let (client_name, requested_features) = (String::new(), Features::Names(vec![recordings]));
        send!(client, HelloRenderer { version: Version::CURRENT, client_name, requested_features });
        client.sampler = send!(client, CreateSampler { id, ..Default::default() });
        client.after_batch(Session::wait_reply)?;
        Ok(client)
    }

    fn new_id(&mut self) -> Id {
        self.id_count += 1;
        match self.numbering {
            Numbering::Dense => self.id_count,
            // Neither step maps two numbers to one.
            Numbering::Scattered => {
                self.id_count.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32)
            }
            Numbering::Descending => (1 << 52) - self.id_count,
        }
    }

    /// Runs the batch and then `call`, on the clock.
    fn after_batch<T>(&mut self, call: fn(&mut Session<B>) -> drp2::Result<T>) -> Result<T> {
        let start = Instant::now();
        self.session.execute_batch(&self.batch)?;
        let outcome = call(&mut self.session)?;
        self.busy += start.elapsed();
        self.batch.clear();
        Ok(outcome)
    }

    fn shader(&mut self, stage: ShaderStage, wgsl: &str, name: &str) -> Id {
        send!(
            self,
            CreateShaderModule {
                id,
                stage,
                format: ShaderFormat::Wgsl,
                entry_point: name.to_owned(),
                code: ShaderCode::Text(wgsl.to_owned().into()),
                required_features: Vec::new(),
                builtin_family: None,
                builtin_variant: None,
                builtin_version: None,
            }
        )
    }

    fn finish(&mut self, encoder_id: Id) -> Id {
        let command_buffer_id = self.new_id();
        send!(self, FinishCommandEncoder { encoder_id, command_buffer_id });
        command_buffer_id
    }
}

impl<B: Backend + 'static> Gpu for Protocol<B> {
    type Buffer = Id;
    type Texture = Id;
    type Layout = (Id, &'static [Binding]);
    type Group = Id;
    type RenderPipeline = Id;
    type ComputePipeline = Id;
    type Encoder = Id;
    type Recording = Id;
    type RenderPass<'a> = Pass<'a>;

    fn buffer(&mut self, usage: Usage, size: u64) -> Result<Id> {
        Ok(send!(self, CreateBuffer { id, size, usage: buffer_usage(usage) }))
    }

    fn texture(&mut self) -> Result<Id> {
        Ok(send!(
            self,
            CreateTexture {
                id,
                dimension: TEXTURE.dimension,
                width: TEXTURE.size.width,
                height: TEXTURE.size.height,
                depth: 1,
                format: TEXTURE.format,
                usage: TEXTURE.usage,
                mip_level_count: 1,
                sample_count: 1,
                color_role: None,
            }
        ))
    }

    fn layout(&mut self, bindings: &'static [Binding]) -> Result<Self::Layout> {
        let entries = (0..).zip(bindings).map(layout_entry).collect();
        Ok((send!(self, CreateBindGroupLayout { id, entries }), bindings))
    }

    fn group(&mut self, &(layout, bindings): &Self::Layout, all: &[Resource<Self>]) -> Result<Id> {
        let entries = (0..).zip(bindings).map(layout_entry).zip(all).map(|(entry, resource)| {
            let (resource_kind, resource_id, size) = match *resource {
                Resource::Buffer(&id, size) => (ResourceKind::Buffer, id, Some(size)),
                Resource::Texture(&id) => (ResourceKind::Texture, id, None),
                Resource::Sampler => (ResourceKind::Sampler, self.sampler, None),
            };
            let (binding, binding_type, offset) =
                (entry.binding, entry.binding_type, size.and(Some(0)));
            GroupEntry {
                binding,
                element: 0,
                binding_type,
                resource_kind,
                resource_id,
                offset,
                size,
            }
        });
        let entries = entries.collect();
        Ok(send!(self, CreateBindGroup { id, bind_group_layout_id: layout, entries }))
    }

    fn render_pipeline(&mut self, wgsl: &str, &(layout, _): &Self::Layout) -> Result<Id> {
        let vertex_shader_module_id = self.shader(ShaderStage::Vertex, wgsl, "vertex");
        let fragment_shader_module_id = Some(self.shader(ShaderStage::Fragment, wgsl, "fragment"));
        let state = render_state();
        Ok(send!(
            self,
            CreateRenderPipeline {
                id,
                vertex_shader_module_id,
                fragment_shader_module_id,
                bind_group_layout_ids: vec![layout],
                vertex_buffer_slots: 1,
                vertex_buffers: Some(state.vertex_buffers),
                color_targets: Some(state.color_targets),
                ..Default::default()
            }
        ))
    }

    fn compute_pipeline(&mut self, wgsl: &str, &(layout, _): &Self::Layout) -> Result<Id> {
        let compute_shader_module_id = self.shader(ShaderStage::Compute, wgsl, "main");
        let (bind_group_layout_ids, push_constant_ranges) = (vec![layout], Vec::new());
        Ok(send!(
            self,
            CreateComputePipeline {
                id,
                compute_shader_module_id,
                bind_group_layout_ids,
                push_constant_ranges
            }
        ))
    }

    fn release_buffer(&mut self, buffer_id: Id) -> Result<()> {
        send!(self, DestroyBuffer { buffer_id });
        Ok(())
    }

    fn release_texture(&mut self, texture_id: Id) -> Result<()> {
        send!(self, DestroyTexture { texture_id });
        Ok(())
    }

    fn release_group(&mut self, bind_group_id: Id) -> Result<()> {
        send!(self, DestroyBindGroup { bind_group_id });
        Ok(())
    }

    fn encoder(&mut self) -> Result<Id> {
        Ok(send!(self, BeginCommandEncoder { id }))
    }

    fn render_pass(
        &mut self,
        &mut encoder_id: &mut Id,
        target: &Id,
        clear: u8,
    ) -> Result<Pass<'_>> {
        let color_attachments = vec![PassColorAttachment {
            texture_id: *target,
            load_op: LoadOp::Clear,
            store_op: StoreOp::Store,
            clear_value: Some(grey(clear)),
            resolve_target_texture_id: None,
            access: None,
        }];
        let id = send!(
            self,
            BeginRenderPass { id, encoder_id, color_attachments, ..Default::default() }
        );
        Ok(Pass { batch: &mut self.batch, id })
    }

    fn keep(&mut self, target: &Id, script: &impl Script<Self>) -> Result<Id> {
        let encoder = encode(self, target, 0, script)?;
        let command_buffer_id = self.finish(encoder);
        Ok(send!(self, CreateRecording { id, command_buffer_id }))
    }

    fn replay(&mut self, &recording_id: &Id) -> Result<()> {
        let encoder_id = self.encoder()?;
        send!(self, ReplayRecording { encoder_id, recording_id });
        self.submit([encoder_id])
    }

    fn compute_pass(&mut self, &mut encoder_id: &mut Id, pipeline: &Id, group: &Id) -> Result<()> {
        let pass_id = send!(self, BeginComputePass { id, encoder_id });
        let (bind_group_id, dynamic_offsets) = (*group, Vec::new());
        send!(self, SetPipeline { pass_id, pipeline_id: *pipeline });
        send!(self, SetBindGroup { pass_id, slot: 0, bind_group_id, dynamic_offsets });
        send!(self, DispatchWorkgroups { pass_id, x: 1, y: 1, z: 1 });
        send!(self, EndComputePass { pass_id });
        Ok(())
    }

    fn copy(
        &mut self,
        &mut encoder_id: &mut Id,
        (&src_buffer_id, src_offset): At<Self>,
        (&dst_buffer_id, dst_offset): At<Self>,
        size: u64,
    ) -> Result<()> {
        send!(
            self,
            CopyBufferToBuffer {
                encoder_id,
                src_buffer_id,
                src_offset,
                dst_buffer_id,
                dst_offset,
                size,
            }
        );
        Ok(())
    }

    fn copy_texture(&mut self, encoder: &mut Id, source: &Id, destination: &Id) -> Result<()> {
        send!(
            self,
            CopyTextureToBuffer {
                encoder_id: *encoder,
                src_texture_id: *source,
                src_mip_level: 0,
                src_origin: Origin3d::default(),
                size: TEXTURE.size,
                dst_buffer_id: *destination,
                dst_offset: 0,
                bytes_per_row: TEXELS.bytes_per_row,
                rows_per_image: TEXELS.rows_per_image,
            }
        );
        Ok(())
    }

    fn write(&mut self, (&buffer_id, offset): At<Self>, data: &[u8]) -> Result<()> {
        let size = data.len() as u64;
        send!(self, WriteBuffer { buffer_id, offset, size, data: data.to_vec().into() });
        Ok(())
    }

    fn read(&mut self, &buffer_id: &Id, bytes: &mut [u8]) -> Result<()> {
        let encoder = self.encoder()?;
        let (command_buffer_ids, submission_id) = (vec![self.finish(encoder)], Some(encoder));
        let readbacks = vec![ReadbackRequest { buffer_id, offset: 0, size: bytes.len() as u64 }];
        send!(self, QueueSubmit { command_buffer_ids, submission_id, readbacks });
        let reply = self.after_batch(Session::wait_reply)?.map(|reply| reply.command);
        let Some(Command::QueueSubmitReply(reply)) = reply else { bail!("the reply is {reply:?}") };
        bytes.copy_from_slice(reply.readbacks[0].data.bytes().context("the reply has no bytes")?);
        Ok(())
    }

    fn submit(&mut self, encoders: impl IntoIterator<Item = Id>) -> Result<()> {
        let command_buffer_ids: Vec<_> = encoders.into_iter().map(|id| self.finish(id)).collect();
        if !command_buffer_ids.is_empty() {
            send!(self, QueueSubmit { command_buffer_ids, submission_id: None, readbacks: vec![] });
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.after_batch(Session::wait_idle)
    }

    fn runs_shaders(&self) -> bool {
        self.session.device().adapter().backend != "null"
    }

    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Duration> {
        let before = self.busy;
        work(self)?;
        self.after_batch(|_| Ok(()))?;
        Ok(self.busy - before)
    }
}

pub(crate) struct Pass<'a> {
    batch: &'a mut Vec<Command<'static>>,
    id: Id,
}

impl<B: Backend + 'static> RenderPass<Protocol<B>> for Pass<'_> {
    fn set_pipeline(&mut self, &pipeline_id: &Id) -> Result<()> {
        send!(self, SetPipeline { pass_id: self.id, pipeline_id });
        Ok(())
    }

    fn set_group(&mut self, &bind_group_id: &Id, dynamic_offset: Option<u32>) -> Result<()> {
        let dynamic_offsets = dynamic_offset.into_iter().map(u64::from).collect();
        send!(self, SetBindGroup { pass_id: self.id, slot: 0, bind_group_id, dynamic_offsets });
        Ok(())
    }

    fn set_vertices(&mut self, &buffer_id: &Id) -> Result<()> {
        send!(
            self,
            SetVertexBuffer { pass_id: self.id, slot: 0, buffer_id, offset: 0, size: None }
        );
        Ok(())
    }

    fn draw(&mut self, triangle: u32) -> Result<()> {
        send!(
            self,
            Draw {
                pass_id: self.id,
                vertex_count: 3,
                instance_count: 1,
                first_vertex: 3 * triangle,
                first_instance: 0,
            }
        );
        Ok(())
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        send!(self, EndRenderPass { pass_id: self.id });
    }
}
