//! What only this backend does, driven through a real `Device`. These are unit tests so that the
//! switches that they turn exist in no other build.

mod barriers;
mod canaries;
pub(crate) mod driver;
mod exhaustion;
mod failure;
mod heaps;
mod indirect;
mod memory;
mod pipeline_cache;
pub(crate) mod presenter;
mod queries;
mod recordings;
mod repeats;
mod shaders;
mod textures;
mod uploads;
#[cfg(target_os = "linux")]
mod windows;

use std::io::Write;

use ash::vk;
use drp2::{
    BindGroup, BindGroupEntry, BindGroupLayout, BindingType, Buffer, BufferUsage, Color,
    ColorAttachment, ComputePipeline, ComputePipelineDesc, Encoder, LayoutEntry, RenderPassDesc,
    Result, Serial, ShaderDesc, ShaderSource, ShaderStage, ShaderStages, Texture, TextureDesc,
    TextureFormat, TextureUsage,
};

use self::driver::Stall;
use crate::{Vulkan, memory::Window};

type Device = drp2::Device<Vulkan>;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

const COVER: &str = "@vertex fn main(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
    return vec4f(f32(n % 2) * 4 - 1, f32(n / 2) * 4 - 1, 0, 1);
}";

const INCREMENT: &str = "@group(0) @binding(0) var<storage, read_write> count: u32;
    @compute @workgroup_size(1) fn main() { count += 1; }";

fn open_with(adjust: impl FnOnce(&mut Vulkan)) -> Device {
    let mut vulkan = Vulkan::new(&Default::default()).unwrap();
    adjust(&mut vulkan);
    Device::new(vulkan)
}

fn open() -> Device {
    open_with(|_| {})
}

/// Says that the test cannot run here. Unlike `eprintln!`, this is not hidden by the test harness.
fn skip(reason: impl std::fmt::Display) -> Result {
    let thread = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipped: {}: {reason}", thread.name().unwrap_or_default());
    Ok(())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// As on a discrete GPU whose memory the host cannot map.
fn stage_everything(vulkan: &mut Vulkan) {
    vulkan.store.memory.window = Window::CLOSED;
}

/// A device that writes directly where it can, and one that never does.
fn both_memory_paths() -> [Device; 2] {
    [open(), open_with(stage_everything)]
}

fn buffer(device: &mut Device, label: &str, size_bytes: u64) -> Result<Buffer> {
    let copies = BufferUsage::COPY_SRC | BufferUsage::COPY_DST;
    device.create_buffer(label, size_bytes, copies | BufferUsage::MAP_READ | BufferUsage::STORAGE)
}

fn target(device: &mut Device, label: &str, side: u32) -> Result<Texture> {
    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_DST;
    device.create_texture(label, &TextureDesc::d2(side, side, TextureFormat::Rgba8Unorm, usage))
}

fn submit(device: &mut Device, record: impl FnOnce(&mut Encoder) -> Result) -> Result<Serial> {
    let mut encoder = device.encoder("")?;
    record(&mut encoder)?;
    device.submit([encoder.finish()?])
}

fn clear_to_white(encoder: &mut Encoder, label: &str, texture: Texture) -> Result {
    let white = ColorAttachment::clear(texture, Color { r: 1.0, g: 1.0, b: 1.0, a: 1.0 });
    encoder.render_pass(label, &RenderPassDesc::colors(&[white])).map(drop)
}

fn noise(seed: u64, size_bytes: u64) -> Vec<u8> {
    let mut bytes = vec![0; size_bytes as usize];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A compute shader with one bind group.
struct Kernel {
    layout: BindGroupLayout,
    pipeline: ComputePipeline,
}

impl Kernel {
    fn new(device: &mut Device, types: &[BindingType], source: ShaderSource) -> Result<Self> {
        let entry = |(binding, &ty)| LayoutEntry::new(binding, ty, ShaderStages::COMPUTE);
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        let layout = device.create_bind_group_layout("", &entries)?;
        let shader = ShaderDesc { stage: ShaderStage::Compute, source, entry_point: "main" };
        let shader = device.create_shader_module("", &shader)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        Ok(Self { layout, pipeline: device.create_compute_pipeline("", &desc)? })
    }

    /// Adds one to the first word of a buffer.
    fn increment(device: &mut Device) -> Result<Self> {
        Self::new(device, &[BindingType::StorageBuffer], ShaderSource::Wgsl(INCREMENT))
    }

    fn bind(&self, device: &mut Device, buffer: Buffer) -> Result<BindGroup> {
        device.create_bind_group("", self.layout, &[BindGroupEntry::new(0, buffer)])
    }

    fn run(&self, encoder: &mut Encoder, group: BindGroup) -> Result {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(self.pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)
    }
}
