//! Devices, and short ways to declare passes.

use std::ops::Range;

use drp2::{backend::*, *};
use drp2_graph::{Error, Frame, FrameGraph, GraphBuffer, Part, Result, Write, role::Resource};

/// `DRP2_SEEDS` asks for a longer search. A shorter one would not reach every outcome.
pub(crate) fn seeds(usual: u64) -> Range<u64> {
    0..std::env::var("DRP2_SEEDS").map_or(usual, |count| usual.max(count.parse().unwrap()))
}

pub(crate) fn open(kind: BackendKind) -> Device {
    println!("on {kind}");
    Device::new(kind.open(None).unwrap())
}

pub(crate) fn null() -> Device {
    open(BackendKind::Null)
}

/// A device whose completion and faults the test steers.
pub(crate) fn steered(kind: BackendKind) -> (Device, Control) {
    println!("on {kind}");
    let faulty = Faulty::new(kind.open(None).unwrap());
    let control = faulty.control();
    (Device::new(faulty.into()), control)
}

pub(crate) fn gpus() -> impl Iterator<Item = BackendKind> {
    all().filter(|kind| kind.can_draw())
}

/// Runs `test` with a new graph on a new device of each of `kinds`.
pub(crate) fn on_each(
    kinds: impl IntoIterator<Item = BackendKind>,
    test: impl Fn(&mut FrameGraph, &mut Device) -> Result,
) {
    kinds.into_iter().for_each(|kind| test(&mut FrameGraph::new(), &mut open(kind)).unwrap());
}

pub(crate) fn all() -> impl Iterator<Item = BackendKind> {
    BackendKind::ALL.iter().copied()
}

pub(crate) fn has_heaps(device: &Device) -> bool {
    device.adapter().backend == "vulkan"
}

pub(crate) fn rgba(width: u32, height: u32) -> TextureDesc {
    TextureDesc::d2(width, height, TextureFormat::Rgba8Unorm, TextureUsage::empty())
}

/// Three mip levels of four layers.
pub(crate) fn layered() -> TextureDesc {
    TextureDesc {
        size: Extent3d { width: 4, height: 4, depth: 4 },
        mip_level_count: 3,
        ..rgba(4, 4)
    }
}

pub(crate) fn readable(device: &mut Device, size_bytes: u64) -> Buffer {
    device.create_buffer("result", size_bytes, BufferUsage::all() - BufferUsage::MAP_WRITE).unwrap()
}

pub(crate) fn writes<'f>(
    frame: &mut Frame<'f>,
    label: &str,
    part: impl Resource<'f>,
    write: Write,
) {
    let mut pass = frame.compute_pass(label);
    pass.write(part, write);
    pass.run(|_| Ok(()));
}

/// A pass that is always kept.
pub(crate) fn reads<'f>(frame: &mut Frame<'f>, label: &str, part: impl Into<Part<'f>>) {
    let mut pass = frame.compute_pass(label);
    match part.into() {
        Part::Buffer(bytes) => _ = pass.read(bytes),
        Part::Texture(texels) => _ = pass.sample(texels),
    }
    pass.side_effect();
    pass.run(|_| Ok(()));
}

pub(crate) fn derives<'f>(
    frame: &mut Frame<'f>,
    label: &str,
    from: GraphBuffer<'f>,
    to: GraphBuffer<'f>,
) {
    let mut pass = frame.compute_pass(label);
    pass.read(from);
    pass.write(to, Write::Overwrite);
    pass.run(|_| Ok(()));
}

/// The labels of the passes that are kept, or why the frame does not compile.
pub(crate) fn compile(declare: impl FnOnce(&mut Frame)) -> Result<Vec<String>> {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    declare(&mut frame);
    Ok(frame.compile()?.retained().map(str::to_owned).collect())
}

/// An error's code, pass, resource and region.
pub(crate) fn summary(error: &Error) -> String {
    let region = error.region.map(|region| region.to_string());
    let parts = [
        Some(error.fault.code()),
        error.pass.as_deref(),
        error.resource.as_deref(),
        region.as_deref(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" | ")
}

#[track_caller]
pub(crate) fn refusal(declare: impl FnOnce(&mut Frame)) -> String {
    summary(&compile(declare).unwrap_err())
}

/// A compute pipeline with one bind group.
pub(crate) fn kernel(
    device: &mut Device,
    code: &str,
    entries: &[LayoutEntry],
) -> (ComputePipeline, BindGroupLayout) {
    let layout = device.create_bind_group_layout("kernel", entries).unwrap();
    let shader = device
        .create_shader_module("kernel", &ShaderDesc::wgsl(ShaderStage::Compute, code, "main"));
    let desc = ComputePipelineDesc { shader: shader.unwrap(), bind_group_layouts: &[layout] };
    (device.create_compute_pipeline("kernel", &desc).unwrap(), layout)
}

pub(crate) fn entry(binding: u32, kind: BindingType) -> LayoutEntry {
    LayoutEntry::new(binding, kind, ShaderStages::COMPUTE)
}
