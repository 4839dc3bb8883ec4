//! Devices and small helpers.

use std::fmt::Debug;

use drp2::{
    Backend, Buffer, BufferUsage, CommandBuffer, Device, Encoder, Result, ShaderDesc, ShaderModule,
    ShaderStage,
    backend::{BackendKind, Completion, Control, Faulty},
};

/// Lets a buffer be written, copied both ways and read.
pub(crate) const TRANSFER: BufferUsage =
    BufferUsage::COPY_SRC.union(BufferUsage::COPY_DST).union(BufferUsage::MAP_READ);

/// A vertex shader whose three vertices cover the viewport.
pub(crate) const COVER: &str = "
@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}";

/// `DRP2_SEEDS` asks for a longer search.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DRP2_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub(crate) fn open(kind: BackendKind) -> Device {
    println!("on {kind}");
    Device::new(kind.open(None).unwrap())
}

/// A device whose completion and faults the test steers.
pub(crate) fn steered(kind: BackendKind, completion: Completion) -> (Device, Control) {
    println!("on {kind}");
    let faulty = Faulty::new(kind.open(None).unwrap());
    let control = faulty.control();
    control.set_completion(completion);
    (Device::new(faulty.into()), control)
}

pub(crate) fn on_each_steered(completion: Completion, test: impl Fn(Device, Control) -> Result) {
    for &kind in BackendKind::ALL {
        let (device, control) = steered(kind, completion);
        test(device, control).unwrap();
    }
}

/// Runs `test` on a new device of each backend in this build.
pub(crate) fn on_each_backend(test: impl Fn(&mut Device) -> Result) {
    BackendKind::ALL.iter().for_each(|&kind| test(&mut open(kind)).unwrap());
}

/// As [`on_each_backend`], for those that run shaders.
pub(crate) fn on_each_gpu(test: impl Fn(&mut Device) -> Result) {
    let gpus = BackendKind::ALL.iter().filter(|kind| kind.can_draw());
    gpus.for_each(|&kind| test(&mut open(kind)).unwrap());
}

pub(crate) fn record(
    device: &Device<impl Backend>,
    work: impl FnOnce(&mut Encoder) -> Result,
) -> Result<CommandBuffer> {
    let mut encoder = device.encoder("work")?;
    work(&mut encoder)?;
    encoder.finish()
}

pub(crate) fn submit(
    device: &mut Device<impl Backend>,
    work: impl FnOnce(&mut Encoder) -> Result,
) -> Result {
    device.submit([record(device, work)?]).map(drop)
}

pub(crate) fn shader(
    device: &mut Device<impl Backend>,
    stage: ShaderStage,
    code: &str,
) -> Result<ShaderModule> {
    device.create_shader_module("shader", &ShaderDesc::wgsl(stage, code, "main"))
}

pub(crate) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

pub(crate) fn read_words(device: &mut Device<impl Backend>, buffer: Buffer) -> Result<Vec<u32>> {
    device.read_buffer(buffer).map(|bytes| words(&bytes))
}

/// The id of the rule that refused a call.
#[track_caller]
pub(crate) fn refusal(outcome: Result<impl Debug>) -> &'static str {
    outcome.unwrap_err().rule.id
}

/// What each readback held, where the backend knows.
#[cfg(feature = "wire")]
type Readbacks = Vec<Option<Vec<u8>>>;

/// Runs all of a file.
#[cfg(feature = "wire")]
pub(crate) fn replay<B: Backend>(
    backend: B,
    input: drp2::wire::Input,
) -> drp2::wire::Result<(drp2::Session<B>, Readbacks)> {
    use drp2::{Command, Session, SessionOptions, TextureFormat};

    let metadata = input.metadata.clone();
    let device = Device::restricted(backend, &metadata.capabilities.unwrap_or_default());
    let profile = metadata.profile.map(|name| name.parse().unwrap());
    let mut session = Session::new(device, SessionOptions { profile, ..Default::default() });
    let mut first_target = metadata.target;
    for frame in input {
        let frame = frame?;
        if let Some(target) = frame.target.or(first_target.take()) {
            let format = target.format.unwrap_or(TextureFormat::Rgba8Unorm);
            session.set_target(target.width, target.height, format)?;
        }
        session.execute_batch(frame.commands())?;
    }
    let mut readbacks = Vec::new();
    while let Some(reply) = session.wait_reply()? {
        let Command::QueueSubmitReply(command) = reply.command else { continue };
        for (result, is_exact) in command.readbacks.iter().zip(reply.is_exact) {
            readbacks.push(result.data.bytes().filter(|_| is_exact).map(<[u8]>::to_vec));
        }
    }
    Ok((session, readbacks))
}
