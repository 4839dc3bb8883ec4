//! Rules that take the typed API, a failing backend or an unusual device.

use std::io;

use drp2::{
    BindingType, Buffer, BufferDesc, BufferUsage, Color, ColorAttachment, Command, Device,
    GuestSession, HeapDesc, LayoutEntry, MemoryClass, QueryType, RenderPassDesc,
    RenderPipelineDesc, Result, Rule, Serial, Session, SessionOptions, ShaderDesc, ShaderSource,
    ShaderStage, ShaderStages, TextureDesc, TextureFormat, TextureUsage,
    backend::{BackendKind, Null, custom::Placement, faults},
    command::EndRenderPass,
    residency::{Budget, Contents, Residency},
};
use drp2_validate::{Objects, binding, pipeline, record::Recorder, shader};

use crate::Case;

pub(crate) const CASES: &[Case] = &[
    ("BLEND_CONSTANT", blend_with_nan),
    ("CAPTURE_LATE", record_after_a_command),
    ("CAPTURE_WRITE", || session().capture_to(io::Cursor::new([0; 0]))),
    ("DEVICE_LOST", || backend_fails_with(faults::DEVICE_LOST)),
    ("ENCODER_BUDGET", hoard_encoders),
    ("FOREIGN_COMMAND_BUFFER", submit_to_another_device),
    ("HEAP_OVERLAP", || with_rivals(|work, _, [a, b]| work.copy_buffer_to_buffer(a.into(), b, 0))),
    ("INTERNAL", || backend_fails_with(faults::INTERNAL)),
    ("INVALID_HANDLE", release_twice),
    ("LOGICAL_SHAPE", supply_depth),
    ("LOGICAL_UNKNOWN", || residency().pin(residency().add_external::<drp2::kind::Buffer>(""))),
    ("NO_ADAPTER", || "glide".parse::<BackendKind>().map(drop)),
    ("NOT_OFFERED", || heap(256)),
    ("OUT_OF_MEMORY", || backend_fails_with(faults::OUT_OF_MEMORY)),
    ("PLACEMENT", || heap(0)),
    ("QUERY_SET_EMPTY", || device().create_query_set("", QueryType::Occlusion, 0).map(drop)),
    ("RECORDING_PLACED", || {
        with_rivals(|work, objects, [a, _]| {
            work.clear_buffer(a.into()).and(work.recording_info(objects)).map(drop)
        })
    }),
    ("RESIDENCY_BUDGET", || stream(9, &[0; 9])),
    ("SERIAL_UNKNOWN", || device().wait(Serial(1))),
    ("SESSION_DEVICE", || {
        GuestSession::new(&device(), Default::default()).execute_batch(&mut device(), [])
    }),
    ("SHADER_FEATURE_SUPPORT", sample_mask_on_a_lesser_device),
    ("SUPPLY_FAILED", || stream(4, &[0; 3])),
    ("VERTEX_STORAGE_SUPPORT", writable_vertex_storage_on_a_lesser_device),
];

fn device() -> Device<Null> {
    Device::new(Null::new())
}

fn session() -> Session<Null> {
    Session::new(device(), SessionOptions::default())
}

fn heap(size_bytes: u64) -> Result {
    device().create_heap("", &HeapDesc { size_bytes, class: MemoryClass(0) }).map(drop)
}

/// Two buffers in the same bytes of a heap, which the null backend cannot make.
fn with_rivals(misuse: fn(&mut Recorder, &Objects, [Buffer; 2]) -> Result) -> Result {
    let mut objects = Objects::new(device().capabilities().clone());
    let desc = HeapDesc { size_bytes: 4, class: MemoryClass(0) };
    let heap = objects.insert("", desc, None, |_| Ok(()))?;
    let mut place = || {
        let placement = Placement { heap: objects.hold(heap)?, bytes: 0..4 };
        let desc = BufferDesc { size_bytes: 4, usage: BufferUsage::all() };
        objects.insert("", desc, Some(placement), |_| Ok(()))
    };
    let buffers = [place()?, place()?];
    misuse(&mut *Recorder::new(&objects, "")?, &objects, buffers)
}

fn residency() -> Residency<Null> {
    Residency::new(Budget { memory_bytes: 8, frame_bytes: 8 })
}

fn stream(size_bytes: u64, bytes: &[u8]) -> Result {
    let mut residency = residency();
    let buffer =
        residency.add_buffer("", size_bytes, BufferUsage::VERTEX, Contents::bytes(bytes))?;
    residency.pin(buffer)?;
    residency.update(&mut device())
}

fn supply_depth() -> Result {
    let desc = TextureDesc::d2(1, 1, TextureFormat::Depth32Float, TextureUsage::TEXTURE_BINDING);
    residency().add_texture("", &desc, Contents::bytes([0; 4])).map(drop)
}

fn blend_with_nan() -> Result {
    let mut device = device();
    let desc = TextureDesc::d2(1, 1, TextureFormat::Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT);
    let colors = [ColorAttachment::keep(device.create_texture("", &desc)?)];
    let mut encoder = device.encoder("")?;
    let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
    pass.set_blend_constant(Color::new(f64::NAN, 0.0, 0.0, 1.0))
}

fn record_after_a_command() -> Result {
    let mut session = session();
    let stray = Command::EndRenderPass(EndRenderPass { pass_id: 1 });
    session.execute(&stray).unwrap_err();
    session.capture_to(io::sink())
}

fn backend_fails_with(fault: &'static Rule) -> Result {
    let mut device = device();
    device.backend().control().fail_after(0, fault);
    device.create_buffer("", 4, BufferUsage::VERTEX).map(drop)
}

fn hoard_encoders() -> Result {
    let device = device();
    let limit = device.capabilities().limits.max_unsubmitted_encoders;
    let _allowed: Vec<_> = (0..limit).map(|_| device.encoder("").unwrap()).collect();
    device.encoder("one more").map(drop)
}

fn submit_to_another_device() -> Result {
    let (first, mut second) = (device(), device());
    second.submit([first.encoder("")?.finish()?]).map(drop)
}

fn release_twice() -> Result {
    let mut device = device();
    let buffer = device.create_buffer("", 4, BufferUsage::VERTEX)?;
    device.release(buffer).unwrap();
    device.release(buffer)
}

/// No backend here lacks the capability, so this calls the validator as a device would.
fn writable_vertex_storage_on_a_lesser_device() -> Result {
    const VERTEX: &str = "#version 450
        layout(binding = 0) buffer Data { vec4 position; };
        void main() { gl_Position = position; }";
    let mut capabilities = device().capabilities().clone();
    capabilities.supports_writable_vertex_storage = false;
    let mut objects = Objects::new(capabilities.clone());
    let mut module =
        |desc| objects.insert("", shader::check_desc(&capabilities, &desc)?, None, |_| Ok(()));
    let source = ShaderSource::Glsl(VERTEX);
    let vertex = module(ShaderDesc { stage: ShaderStage::Vertex, source, entry_point: "main" })?;
    let fragment =
        module(ShaderDesc::wgsl(ShaderStage::Fragment, "@fragment fn main() {}", "main"))?;
    let entry = LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::VERTEX);
    let layout =
        objects.insert("", binding::check_layout(&capabilities, &[entry])?, None, |_| Ok(()))?;
    let desc = RenderPipelineDesc {
        bind_group_layouts: &[layout],
        ..RenderPipelineDesc::new(vertex, fragment)
    };
    pipeline::check_render(&mut objects, &desc).map(drop)
}

fn sample_mask_on_a_lesser_device() -> Result {
    let mut capabilities = device().capabilities().clone();
    capabilities.supports_sample_mask = false;
    let code = "@fragment fn main() -> @builtin(sample_mask) u32 { return 1; }";
    let desc = ShaderDesc::wgsl(ShaderStage::Fragment, code, "main");
    shader::check_desc(&capabilities, &desc).map(drop)
}
