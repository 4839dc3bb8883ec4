//! Runs programs on a device, one after another, so that each finds the memory of the last.

use drp2::*;

use super::program::{self, Step, Texels, VARIABLES, Work};
use crate::support::shader;

const COMPUTE: &str = "
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    destination[id.x] = destination[id.x] * 3 + id.x + source[arrayLength(&source) - 1];
}";

const VERTEX: &str = "
struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
@vertex fn main(@builtin(vertex_index) i: u32, @location(0) value: u32) -> Out {
    return Out(vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1), value);
}";

const FRAGMENT: &str = "
@group(0) @binding(0) var sampled: texture_2d<u32>;
struct Out { @location(0) color: u32,
    @builtin(frag_depth) depth: f32,
}
@fragment fn main(@builtin(position) at: vec4f, @location(0) @interpolate(flat) given: u32) -> Out {
    let value = given + textureLoad(sampled, vec2u(), 0).x;
    return Out(value + u32(at.x) + 16 * u32(at.y),
        f32(value & 15) / 16, // depth
    );
}";

pub(super) struct Outcome {
    /// For each step.
    pub(super) errors: Vec<Option<String>>,
    /// `None` where the backend skipped a shader.
    pub(super) reads: Vec<Option<Vec<u8>>>,
}

/// An encoder, and what was made for its work alone.
struct Recording {
    encoder: Encoder,
    groups: Vec<(BindGroup, Option<TextureView>)>,
}

pub(super) struct Rig {
    device: Device,
    compute: (BindGroupLayout, ComputePipeline),
    /// Without depth, and with it.
    render: (BindGroupLayout, [RenderPipeline; 2]),
    /// A variable keeps a stale handle once it has been released.
    buffers: [Buffer; VARIABLES],
    textures: [Texture; VARIABLES],
    recordings: [Option<Recording>; VARIABLES],
    tickets: Vec<Readback>,
}

impl Rig {
    pub(super) fn new(device: Device) -> Self {
        Self::build(device).unwrap()
    }

    fn build(mut device: Device) -> Result<Self> {
        let storage = |n| LayoutEntry::new(n, BindingType::StorageBuffer, ShaderStages::COMPUTE);
        let layout =
            device.create_bind_group_layout("", &[storage(0).read_only(), storage(1).dynamic()])?;
        let code = shader(&mut device, ShaderStage::Compute, COMPUTE)?;
        let desc = ComputePipelineDesc { shader: code, bind_group_layouts: &[layout] };
        let compute = (layout, device.create_compute_pipeline("", &desc)?);

        let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT);
        let layout = device.create_bind_group_layout("", &[entry])?;
        let vertex = shader(&mut device, ShaderStage::Vertex, VERTEX)?;
        let mut pipeline = |depth_stencil: Option<DepthStencilState>| {
            let is_kept = |line: &&str| depth_stencil.is_some() || !line.contains("depth");
            let code = FRAGMENT.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
            let fragment = shader(&mut device, ShaderStage::Fragment, &code)?;
            let values = VertexBufferLayout::packed(StepMode::Instance, 0, &[VertexFormat::Uint32]);
            let state =
                RenderState { vertex_buffers: vec![values], depth_stencil, ..Default::default() };
            let desc = RenderPipelineDesc {
                vertex,
                fragment: Some(fragment),
                bind_group_layouts: &[layout],
                state,
            };
            device.create_render_pipeline("", &desc)
        };
        let test = DepthStencilState::depth(TextureFormat::Depth32Float, CompareFunction::Less);
        let render = (layout, [pipeline(None)?, pipeline(Some(test))?]);

        let buffer = device.create_buffer("", 0, BufferUsage::all())?;
        let desc = TextureDesc::d2(1, 1, TextureFormat::R32Uint, TextureUsage::COPY_DST);
        let texture = device.create_texture("", &desc)?;
        device.release(buffer)?;
        device.release(texture)?;
        let (buffers, textures) = ([buffer; VARIABLES], [texture; VARIABLES]);
        let (recordings, tickets) = Default::default();
        Ok(Self { device, compute, render, buffers, textures, recordings, tickets })
    }

    pub(super) fn run(&mut self, steps: &[Step]) -> Outcome {
        let before = self.device.counters().live;
        let errors = steps.iter().map(|step| self.step(step).err().map(describe)).collect();
        let take = |ticket| {
            let bytes = self.device.wait_readback(ticket).unwrap().to_vec();
            let is_exact = self.device.is_readback_exact(ticket).unwrap();
            self.device.release(ticket).unwrap();
            is_exact.then_some(bytes)
        };
        let reads = self.tickets.drain(..).map(take).collect();
        for variable in 0..VARIABLES {
            self.step(&Step::Discard(variable)).unwrap();
        }
        for variable in 0..VARIABLES {
            let _already_released = [Step::ReleaseBuffer(variable), Step::ReleaseTexture(variable)]
                .map(|s| self.step(&s));
        }
        self.device.wait_idle().unwrap();
        assert_eq!(
            (self.device.counters().live, self.device.counters().retired.objects),
            (before, 0)
        );
        Outcome { errors, reads }
    }

    fn slice(&self, bytes: program::Bytes) -> BufferSlice {
        self.buffers[bytes.buffer].slice(bytes.offset, bytes.size)
    }

    fn region(&self, Texels { texture, mip_level, origin, size }: Texels) -> TextureRegion {
        TextureRegion { texture: self.textures[texture], mip_level, origin, size: Some(size) }
    }

    fn step(&mut self, step: &Step) -> Result {
        match *step {
            // Only a program that has been shrunk fills a variable twice.
            Step::CreateBuffer(n, _) if self.device.label(self.buffers[n]).is_ok() => {
                return Err(session::DUPLICATE_ID.error());
            }
            Step::CreateTexture(n, _) if self.device.label(self.textures[n]).is_ok() => {
                return Err(session::DUPLICATE_ID.error());
            }
            Step::CreateBuffer(variable, size) => {
                let label = format!("b{variable}");
                self.buffers[variable] =
                    self.device.create_buffer(&label, size, BufferUsage::all())?;
            }
            Step::CreateTexture(variable, desc) => {
                self.textures[variable] =
                    self.device.create_texture(&format!("t{variable}"), &desc)?;
            }
            Step::ReleaseBuffer(variable) => self.device.release(self.buffers[variable])?,
            Step::ReleaseTexture(variable) => self.device.release(self.textures[variable])?,
            Step::WriteBuffer(to, ref data) => {
                self.device.write_buffer(self.buffers[to.buffer], to.offset, data)?;
            }
            Step::WriteTexture(to, layout, ref data) => {
                self.device.write_texture_strided(self.region(to), layout, data)?;
            }
            Step::ReadBuffer(from) => {
                self.tickets.push(self.device.request_buffer(self.slice(from))?)
            }
            Step::ReadTexture(from) => {
                self.tickets.push(self.device.request_texture(self.region(from))?)
            }
            Step::Record(variable, work) => {
                let begin =
                    || Recording { encoder: self.device.encoder("").unwrap(), groups: Vec::new() };
                let mut recording = self.recordings[variable].take().unwrap_or_else(begin);
                let outcome = self.record(&mut recording, work);
                self.recordings[variable] = Some(recording);
                outcome?;
            }
            Step::Submit { ref encoders, flushes } => {
                let recordings = encoders.iter().filter_map(|&n| self.recordings[n].take());
                let (work, groups): (Vec<_>, Vec<_>) =
                    recordings.map(|each| (each.encoder.finish().unwrap(), each.groups)).unzip();
                self.device.enqueue(work)?;
                if flushes {
                    self.device.flush()?;
                }
                self.release(groups.concat())?;
            }
            Step::Discard(variable) => {
                let groups = self.recordings[variable].take().map(|recording| recording.groups);
                self.release(groups.unwrap_or_default())?;
            }
            Step::WaitIdle => self.device.wait_idle()?,
        }
        Ok(())
    }

    fn release(&mut self, groups: Vec<(BindGroup, Option<TextureView>)>) -> Result {
        groups.into_iter().try_for_each(|(group, view)| {
            self.device.release(group)?;
            view.map_or(Ok(()), |view| self.device.release(view))
        })
    }

    fn record(&mut self, recording: &mut Recording, work: Work) -> Result {
        let encoder = &mut recording.encoder;
        match work {
            Work::BufferToBuffer(from, to) => {
                encoder.copy_buffer_to_buffer(self.slice(from), self.buffers[to.buffer], to.offset)
            }
            Work::BufferToTexture(from, layout, to) => {
                encoder.copy_buffer_to_texture(self.buffers[from], layout, self.region(to))
            }
            Work::TextureToBuffer(from, to, layout) => {
                encoder.copy_texture_to_buffer(self.region(from), self.buffers[to], layout)
            }
            Work::TextureToTexture(from, to) => {
                encoder.copy_texture_to_texture(self.region(from), self.region(to))
            }
            Work::Dispatch { source, destination } => {
                let (layout, pipeline) = self.compute;
                let moved = self.slice(program::Bytes { offset: 0, ..destination });
                let entries =
                    [BindGroupEntry::new(0, self.slice(source)), BindGroupEntry::new(1, moved)];
                let group = self.device.create_bind_group("", layout, &entries)?;
                recording.groups.push((group, None));
                let mut pass = encoder.compute_pass("")?;
                pass.set_pipeline(pipeline)?;
                pass.set_bind_group(0, group, &[destination.offset])?;
                pass.dispatch(destination.size as u32 / 4, 1, 1)
            }
            Work::Draw(draw) => {
                let group = self.sampling(draw.sampled)?;
                recording.groups.push(group);
                // A pass whose draw is refused would still clear, so a rehearsal goes first.
                self.draw(&mut self.device.encoder("")?, draw, group.0)?;
                self.draw(encoder, draw, group.0)
            }
        }
    }

    fn sampling(&mut self, texels: Texels) -> Result<(BindGroup, Option<TextureView>)> {
        let desc = TextureViewDesc {
            dimension: Some(ViewDimension::D2),
            mip_range: Some(Span { base: texels.mip_level, count: 1 }),
            layer_range: Some(Span { base: texels.origin.z, count: 1 }),
            ..TextureViewDesc::default()
        };
        let view = self.device.create_texture_view("", self.textures[texels.texture], &desc)?;
        let group =
            self.device.create_bind_group("", self.render.0, &[BindGroupEntry::new(0, view)]);
        Ok((group.inspect_err(|_| self.device.release(view).unwrap())?, Some(view)))
    }

    fn draw(&self, encoder: &mut Encoder, draw: program::Draw, group: BindGroup) -> Result {
        fn convert<T>(load: Load<u32>, value: impl Fn(u32) -> T) -> Load<T> {
            if let Load::Clear(given) = load { Load::Clear(value(given)) } else { Load::Keep }
        }
        let color = ColorAttachment {
            load: convert(draw.load, |red| Color::new(red.into(), 0.0, 0.0, 0.0)),
            store: draw.store,
            ..ColorAttachment::keep(self.textures[draw.target])
        };
        let depth = draw.depth.map(|(texture, load, depth_store)| DepthStencilAttachment {
            depth_load: convert(load, |sixteenths| sixteenths as f32 / 16.0),
            depth_store,
            ..DepthStencilAttachment::keep(self.textures[texture])
        });
        let desc = RenderPassDesc {
            color_attachments: &[color],
            depth_stencil_attachment: depth,
            render_area: Some(draw.area),
        };
        let mut pass = encoder.render_pass("", &desc)?;
        pass.set_pipeline(self.render.1[usize::from(depth.is_some())])?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_vertex_buffer(0, self.slice(draw.vertices))?;
        pass.set_scissor(draw.scissor)?;
        pass.draw(0..3, 0..1)
    }
}

/// All but the handles, whose slots depend on how soon the GPU let earlier ones go.
fn describe(error: Error) -> String {
    let ErrorDetails { rule, expected, actual, detail, .. } = &*error;
    format!("{} {}: {detail:?}, {expected:?}, {actual:?}", rule.code, rule.id)
}
