//! A steady frame allocates nothing. A driver's own `malloc` does not pass through Rust's allocator,
//! so all that is seen here is ours.
#![cfg(all(feature = "null", feature = "vulkan", feature = "wire"))]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    backtrace::Backtrace,
    cell::RefCell,
    collections::BTreeMap,
};

use drp2::{
    backend::BackendKind,
    wire::json::{Dialect, read_command},
    *,
};
use serde_json::{Value, json};

thread_local! {
    /// Where this thread has allocated, while it is watched.
    static SEEN: RefCell<Option<Vec<Backtrace>>> = const { RefCell::new(None) };
}

struct Watching;

#[global_allocator]
static ALLOCATOR: Watching = Watching;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Taking a backtrace allocates too, and then finds the list borrowed.
        let _ = SEEN.try_with(|seen| {
            if let Ok(Some(seen)) = seen.try_borrow_mut().as_deref_mut() {
                seen.push(Backtrace::force_capture());
            }
        });
        // SAFETY: the caller has the same duties to us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// How often each place in the project's code allocates during `work`.
fn allocations(work: impl FnOnce() -> Result) -> Result<BTreeMap<String, usize>> {
    SEEN.set(Some(Vec::new()));
    let outcome = work();
    let mut counts = BTreeMap::new();
    for trace in SEEN.take().unwrap_or_default() {
        let trace = trace.to_string();
        let places = trace.lines().filter_map(|line| line.trim().strip_prefix("at "));
        let ours = places.filter(|at| at.starts_with("./src") || at.contains("/crates/"));
        let ours: Vec<_> = ours.take(2).collect();
        *counts.entry(ours.join(" from ")).or_default() += 1;
    }
    outcome.map(|()| counts)
}

/// Pools and caches may fill during these.
const EARLY_FRAMES: u64 = 40;
const STEADY_FRAMES: u64 = 12;
const DRAWS: u64 = 12;
const PASSES: u64 = 4;

const SHADER: &str = "
@group(0) @binding(0) var<uniform> tint: vec4f;
@group(0) @binding(1) var before: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> count: u32;
@vertex fn vertex(@location(0) at: vec4f) -> @builtin(position) vec4f { return at; }
@fragment fn fragment() -> @location(0) vec4f { return tint + textureLoad(before, vec2(0), 0); }
@compute @workgroup_size(1) fn compute() { count += 1; }";

/// One kind of work that a frame does.
#[derive(Clone, Copy, Debug)]
enum Work {
    /// Passes that each sample the one before, with draws that differ from frame to frame.
    Draws,
    /// The same, with the same draws in every frame.
    SameDraws,
    Dispatches,
    Copies,
    Writes,
    Replay,
}

const ALL_WORK: [Work; 6] =
    [Work::Draws, Work::SameDraws, Work::Dispatches, Work::Copies, Work::Writes, Work::Replay];

struct Scene {
    device: Device,
    /// A target, and a group that samples the other one.
    links: [(Texture, BindGroup); 2],
    render: RenderPipeline,
    compute: (ComputePipeline, BindGroup),
    /// Uniforms and vertices.
    data: Buffer,
    count: Buffer,
    recording: Option<Recording>,
}

impl Scene {
    fn new(kind: BackendKind) -> Result<Self> {
        use {BindingType::*, BufferUsage as B, ShaderStages as S, TextureUsage as T};
        let mut device = Device::new(kind.open(None)?);
        let data = device.create_buffer("", 1024, B::UNIFORM | B::VERTEX | B::COPY_DST)?;
        let count = device.create_buffer("", 4, B::STORAGE | B::COPY_SRC)?;
        let usage = T::RENDER_ATTACHMENT | T::TEXTURE_BINDING | T::COPY_DST;
        let desc = TextureDesc::d2(2, 2, TextureFormat::Rgba8Unorm, usage);
        let textures = [device.create_texture("", &desc)?, device.create_texture("", &desc)?];
        let entries = [
            LayoutEntry::new(0, UniformBuffer, S::FRAGMENT).dynamic(),
            LayoutEntry::new(1, SampledTexture, S::FRAGMENT),
        ];
        let drawing = device.create_bind_group_layout("", &entries)?;
        let counting = device
            .create_bind_group_layout("", &[LayoutEntry::new(2, StorageBuffer, S::COMPUTE)])?;
        let mut link = |n: usize| {
            let entries = [
                BindGroupEntry::new(0, data.slice(0, 16)),
                BindGroupEntry::new(1, textures[1 - n]),
            ];
            device.create_bind_group("", drawing, &entries).map(|group| (textures[n], group))
        };
        let links = [link(0)?, link(1)?];

        let mut shader =
            |stage, name| device.create_shader_module("", &ShaderDesc::wgsl(stage, SHADER, name));
        let mut render = RenderPipelineDesc::new(
            shader(ShaderStage::Vertex, "vertex")?,
            shader(ShaderStage::Fragment, "fragment")?,
        );
        let shader = shader(ShaderStage::Compute, "compute")?;
        let points = VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32x4]);
        render.state.vertex_buffers.push(points);
        let render = RenderPipelineDesc { bind_group_layouts: &[drawing], ..render };
        let compute = ComputePipelineDesc { shader, bind_group_layouts: &[counting] };
        let render = device.create_render_pipeline("", &render)?;
        let compute = (
            device.create_compute_pipeline("", &compute)?,
            device.create_bind_group("", counting, &[BindGroupEntry::new(2, count)])?,
        );
        let mut scene = Self { device, links, render, compute, data, count, recording: None };
        let work = scene.record(Work::SameDraws, 0)?;
        scene.recording = Some(scene.device.create_recording("", &work)?);
        Ok(scene)
    }

    fn record(&mut self, work: Work, frame: u64) -> Result<CommandBuffer> {
        let mut encoder = self.device.encoder("frame")?;
        for step in 0..PASSES {
            let (target, group) = self.links[step as usize % 2];
            match work {
                Work::Draws | Work::SameDraws => {
                    let colors = [ColorAttachment::clear(target, Color::BLACK)];
                    let mut pass = encoder.render_pass("link", &RenderPassDesc::colors(&colors))?;
                    pass.set_pipeline(self.render)?;
                    for draw in 0..DRAWS {
                        let (offset, instance) = (256 * (draw % 4), work.instance(frame));
                        pass.set_bind_group(0, group, &[offset])?;
                        pass.set_vertex_buffer(0, self.data.slice(offset, 48))?;
                        pass.draw(0..3, instance..instance + 1)?;
                    }
                }
                Work::Dispatches => {
                    let mut pass = encoder.compute_pass("count")?;
                    pass.set_pipeline(self.compute.0)?;
                    pass.set_bind_group(0, self.compute.1, &[])?;
                    pass.dispatch(1, 1, 1)?;
                }
                Work::Copies => encoder.copy_buffer_to_buffer(self.count, self.data, 8 * step)?,
                Work::Writes => {
                    self.device.write_buffer(self.data, 8 * step, &[0; 4])?;
                    self.device.write_texture(target, &[0; 16])?;
                }
                Work::Replay => encoder.replay(self.recording.unwrap())?,
            }
        }
        encoder.finish()
    }

    fn frame(&mut self, work: Work, frame: u64) -> Result {
        let commands = self.record(work, frame)?;
        let serial = self.device.submit([commands])?;
        self.device.wait(serial)
    }
}

impl Work {
    fn instance(self, frame: u64) -> u32 {
        if matches!(self, Self::Draws) { frame as u32 } else { 0 }
    }

    /// The same work as [`Scene::record`], in the command buffer `id + 1`.
    fn commands(self, id: Id, frame: u64) -> Vec<Value> {
        let mut commands = vec![json!({"cmd": "BeginCommandEncoder", "id": id})];
        for step in 0..PASSES {
            let (pass, target, group) = (id + 2 + step, 3 + step % 2, 7 + step % 2);
            match self {
                Self::Draws | Self::SameDraws => {
                    let color = json!({"texture_id": target, "load_op": "clear", "store_op": "store",
                        "clear_value": {"r": 0, "g": 0, "b": 0, "a": 1}});
                    commands.extend([
                        json!({"cmd": "BeginRenderPass", "id": pass, "encoder_id": id,
                            "color_attachments": [color]}),
                        json!({"cmd": "SetPipeline", "pass_id": pass, "pipeline_id": 13}),
                    ]);
                    commands.extend((0..DRAWS).map(|draw| 256 * (draw % 4)).flat_map(|offset| [
                        json!({"cmd": "SetBindGroup", "pass_id": pass, "slot": 0,
                            "bind_group_id": group, "dynamic_offsets": [offset]}),
                        json!({"cmd": "SetVertexBuffer", "pass_id": pass, "slot": 0, "buffer_id": 1,
                            "offset": offset}),
                        json!({"cmd": "Draw", "pass_id": pass, "vertex_count": 3, "instance_count": 1,
                            "first_vertex": 0, "first_instance": self.instance(frame)}),
                    ]));
                    commands.push(json!({"cmd": "EndRenderPass", "pass_id": pass}));
                }
                Self::Dispatches => commands.extend([
                    json!({"cmd": "BeginComputePass", "id": pass, "encoder_id": id}),
                    json!({"cmd": "SetPipeline", "pass_id": pass, "pipeline_id": 14}),
                    json!({"cmd": "SetBindGroup", "pass_id": pass, "slot": 0, "bind_group_id": 9}),
                    json!({"cmd": "DispatchWorkgroups", "pass_id": pass, "x": 1, "y": 1, "z": 1}),
                    json!({"cmd": "EndComputePass", "pass_id": pass}),
                ]),
                Self::Copies => commands.push(json!({"cmd": "CopyBufferToBuffer", "encoder_id": id,
                    "src_buffer_id": 2, "src_offset": 0, "dst_buffer_id": 1, "dst_offset": 8 * step,
                    "size": 4})),
                Self::Writes => commands.extend([
                    json!({"cmd": "WriteBuffer", "buffer_id": 1, "offset": 8 * step, "size": 4,
                        "data": "AAAAAA=="}),
                    json!({"cmd": "WriteTexture", "texture_id": target, "mip_level": 0,
                        "origin": {"x": 0, "y": 0, "z": 0}, "size": {"width": 1, "height": 1, "depth": 1},
                        "bytes_per_row": 4, "rows_per_image": 1, "data": "AAAAAA=="}),
                ]),
                Self::Replay => commands
                    .push(json!({"cmd": "ReplayRecording", "encoder_id": id, "recording_id": 15})),
            }
        }
        commands.push(
            json!({"cmd": "FinishCommandEncoder", "encoder_id": id, "command_buffer_id": id + 1}),
        );
        commands
    }
}

fn decoded(commands: Vec<Value>) -> Vec<Command<'static>> {
    let decode = |it: &Value| read_command(&it.to_string(), Dialect::Standard, None).unwrap();
    commands.iter().map(decode).collect()
}

/// A session that has the objects of a [`Scene`].
fn session(kind: BackendKind) -> Result<Session> {
    let texture = |id: Id| {
        json!({"cmd": "CreateTexture", "id": id, "dimension": "2d", "width": 2, "height": 2, "depth": 1,
            "format": "rgba8unorm", "usage": ["RENDER_ATTACHMENT", "TEXTURE_BINDING", "COPY_DST"],
            "mip_level_count": 1, "sample_count": 1})
    };
    let link = |id: Id, texture: Id| {
        json!({"cmd": "CreateBindGroup", "id": id, "bind_group_layout_id": 5, "entries": [
            {"binding": 0, "binding_type": "uniform_buffer", "resource_kind": "buffer", "resource_id": 1,
                "offset": 0, "size": 16},
            {"binding": 1, "binding_type": "sampled_texture", "resource_kind": "texture",
                "resource_id": texture}]})
    };
    let shader = |id: Id, name: &str| {
        json!({"cmd": "CreateShaderModule", "id": id, "stage": name.to_uppercase(), "format": "wgsl",
            "entry_point": name, "code": SHADER})
    };
    let mut commands = vec![
        json!({"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0},
            "requested_features": ["drp2rs.recordings.v1"]}),
        json!({"cmd": "CreateBuffer", "id": 1, "size": 1024, "usage": ["UNIFORM", "VERTEX", "COPY_DST"]}),
        json!({"cmd": "CreateBuffer", "id": 2, "size": 4, "usage": ["STORAGE", "COPY_SRC"]}),
        texture(3),
        texture(4),
        json!({"cmd": "CreateBindGroupLayout", "id": 5, "entries": [
            {"binding": 0, "binding_type": "uniform_buffer", "has_dynamic_offset": true},
            {"binding": 1, "binding_type": "sampled_texture"}]}),
        json!({"cmd": "CreateBindGroupLayout", "id": 6, "entries": [
            {"binding": 2, "binding_type": "storage_buffer"}]}),
        link(7, 4),
        link(8, 3),
        json!({"cmd": "CreateBindGroup", "id": 9, "bind_group_layout_id": 6, "entries": [
            {"binding": 2, "binding_type": "storage_buffer", "resource_kind": "buffer", "resource_id": 2}]}),
        shader(10, "vertex"),
        shader(11, "fragment"),
        shader(12, "compute"),
        json!({"cmd": "CreateRenderPipeline", "id": 13, "vertex_shader_module_id": 10,
            "fragment_shader_module_id": 11, "bind_group_layout_ids": [5], "vertex_buffer_slots": 1,
            "vertex_buffers": [{"array_stride": 16,
                "attributes": [{"format": "float32x4", "offset": 0, "shader_location": 0}]}]}),
        json!({"cmd": "CreateComputePipeline", "id": 14, "compute_shader_module_id": 12,
            "bind_group_layout_ids": [6]}),
    ];
    commands.extend(Work::SameDraws.commands(20, 0));
    commands.push(json!({"cmd": "CreateRecording", "id": 15, "command_buffer_id": 21}));
    let options = SessionOptions { profile: Some(Profile::Tracked), peer: Peer::Live };
    let mut session = Session::new(Device::new(kind.open(None)?), options);
    session.execute_batch(&decoded(commands))?;
    session.wait_reply()?;
    Ok(session)
}

/// Runs each kind of work until it is steady. `frame` passes the part that must not allocate to a
/// [`Watch`].
fn assert_steady(mut frame: impl FnMut(Work, u64, Watch) -> Result) -> Result {
    let (mut found, mut numbers) = (BTreeMap::<_, usize>::new(), 0..);
    for work in ALL_WORK {
        for number in numbers.by_ref().take(EARLY_FRAMES as usize) {
            frame(work, number, &mut |part| part())?;
        }
        for number in numbers.by_ref().take(STEADY_FRAMES as usize) {
            frame(work, number, &mut |part| {
                for (place, count) in allocations(part)? {
                    *found.entry(format!("{work:?}: {place}")).or_default() += count;
                }
                Ok(())
            })?;
        }
    }
    assert!(found.is_empty(), "in {STEADY_FRAMES} steady frames: {found:#?}");
    Ok(())
}

type Watch<'a> = &'a mut dyn FnMut(&mut dyn FnMut() -> Result) -> Result;

fn typed(kind: BackendKind) -> Result {
    let mut scene = Scene::new(kind)?;
    assert_steady(|work, number, watch| watch(&mut || scene.frame(work, number)))
}

fn by_id(kind: BackendKind) -> Result {
    let mut session = session(kind)?;
    assert_steady(|work, number, watch| {
        let id = 100 + number * (PASSES + 2);
        let mut commands = work.commands(id, number);
        commands.push(json!({"cmd": "QueueSubmit", "command_buffer_ids": [id + 1]}));
        let commands = decoded(commands);
        watch(&mut || session.execute_batch(&commands).and_then(|()| session.wait_idle()))
    })
}

#[test]
fn an_allocation_is_seen() -> Result {
    let mut device = Device::new(BackendKind::Null.open(None)?);
    let seen = allocations(|| device.create_buffer("a label", 4, BufferUsage::COPY_DST).map(drop))?;
    assert!(!seen.is_empty());
    Ok(())
}

#[test]
fn typed_frames_on_null() -> Result {
    typed(BackendKind::Null)
}

#[test]
fn typed_frames_on_vulkan() -> Result {
    typed(BackendKind::Vulkan)
}

#[test]
fn session_frames_on_null() -> Result {
    by_id(BackendKind::Null)
}

#[test]
fn session_frames_on_vulkan() -> Result {
    by_id(BackendKind::Vulkan)
}
