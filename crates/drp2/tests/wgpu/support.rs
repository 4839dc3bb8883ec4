//! Devices, and pictures that can be read as text: each pixel is one `r8unorm` byte.

use drp2::{
    backend::{
        Backend, Wgpu,
        wgpu::{self, hal},
    },
    *,
};
use pollster::block_on;

pub(crate) type Gpu = Device<Wgpu>;

pub(crate) const TEXT: TextureFormat = TextureFormat::R8Unorm;

/// Covers the viewport at depth 0.5.
pub(crate) const COVER: &str = "#version 450
    void main() {
        gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0.5, 1);
    }";

/// An application that has a wgpu device of its own.
pub(crate) struct Host {
    pub(crate) adapter: wgpu::Adapter,
    pub(crate) gpu: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
}

impl Host {
    /// No features, and WebGPU's default limits.
    pub(crate) fn new() -> Self {
        Self::with(&Default::default())
    }

    pub(crate) fn with(desc: &wgpu::DeviceDescriptor) -> Self {
        Self::on(adapter(wgpu::InstanceFlags::empty()), desc)
    }

    pub(crate) fn on(adapter: wgpu::Adapter, desc: &wgpu::DeviceDescriptor) -> Self {
        let (gpu, queue) = block_on(adapter.request_device(desc)).unwrap();
        Self { adapter, gpu, queue }
    }

    pub(crate) fn adopt(&self) -> Result<Gpu> {
        Device::adopt(&self.adapter, &self.gpu, &self.queue)
    }

    pub(crate) fn texture(&self, desc: &wgpu::TextureDescriptor) -> wgpu::Texture {
        self.gpu.create_texture(desc)
    }
}

pub(crate) fn adapter(flags: wgpu::InstanceFlags) -> wgpu::Adapter {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    block_on(instance.request_adapter(&Default::default())).unwrap()
}

/// An adapter that offers everything and runs nothing, though wgpu still checks every call.
pub(crate) fn idle_adapter() -> wgpu::Adapter {
    let noop = wgpu::NoopBackendOptions { enable: true, ..Default::default() };
    let desc = hal::InstanceDescriptor {
        name: "",
        flags: wgpu::InstanceFlags::empty(),
        memory_budget_thresholds: Default::default(),
        backend_options: wgpu::BackendOptions { noop, ..Default::default() },
        telemetry: None,
        display: None,
    };
    // SAFETY: there is no driver behind this backend.
    let instance =
        unsafe { wgpu::Instance::from_hal::<hal::api::Noop>(hal::Instance::init(&desc).unwrap()) };
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::NOOP)).remove(0)
}

/// Adopts a device with all that `adapter` offers.
pub(crate) fn best_of(adapter: wgpu::Adapter) -> Result<Gpu> {
    let desc = Wgpu::device_descriptor(&adapter);
    Host::on(adapter, &desc).adopt()
}

/// Four by two pixels of [`TEXT`].
pub(crate) fn native_desc(usage: wgpu::TextureUsages) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 4, height: 2, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R8Unorm,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A device with all that the adapter offers.
pub(crate) fn best() -> Result<Gpu> {
    Wgpu::new(&Default::default()).map(Device::new)
}

/// Runs a test on [`best`] and on a device with only core WebGPU, where more is emulated.
pub(crate) fn on_both(test: impl Fn(&mut Gpu) -> Result) -> Result {
    test(&mut best()?)?;
    eprintln!("passed with every feature; now with none");
    test(&mut Host::new().adopt()?)
}

/// GLSL if it starts with a version, and otherwise WGSL. The entry point is `main`.
pub(crate) fn shader(
    device: &mut Device<impl Backend>,
    stage: ShaderStage,
    code: &str,
) -> Result<ShaderModule> {
    let is_glsl = code.starts_with("#version");
    let source = if is_glsl { ShaderSource::Glsl(code) } else { ShaderSource::Wgsl(code) };
    device.create_shader_module("", &ShaderDesc { stage, source, entry_point: "main" })
}

pub(crate) fn pipeline(
    device: &mut Device<impl Backend>,
    [vertex, fragment]: [&str; 2],
    bind_group_layouts: &[BindGroupLayout],
    state: RenderState,
) -> Result<RenderPipeline> {
    let vertex = shader(device, ShaderStage::Vertex, vertex)?;
    let fragment = Some(shader(device, ShaderStage::Fragment, fragment)?);
    let desc = RenderPipelineDesc { vertex, fragment, bind_group_layouts, state };
    device.create_render_pipeline("", &desc)
}

/// A fragment shader that writes one letter.
pub(crate) fn write(letter: char) -> String {
    format!(
        "@fragment fn main() -> @location(0) vec4f {{ return vec4f({}.0 / 255); }}",
        letter as u8
    )
}

/// A fragment shader that writes the letter in its push constants.
pub(crate) const PUSHED: &str = "var<immediate> letter: u32;
    @fragment fn main() -> @location(0) vec4f { return vec4f(f32(letter) / 255); }";

pub(crate) fn push(pass: &mut RenderPass, letter: char) -> Result {
    pass.set_push_constants(0, &u32::from(letter).to_ne_bytes())
}

pub(crate) fn ink(letter: char) -> Color {
    Color::new(f64::from(letter as u8) / 255.0, 0.0, 0.0, 1.0)
}

/// A layout whose bindings are numbered from 0, and a group of it.
pub(crate) fn group(
    device: &mut Device<impl Backend>,
    stages: ShaderStages,
    resources: &[(BindingType, BindingResource)],
) -> Result<(BindGroupLayout, BindGroup)> {
    let (declared, entries): (Vec<_>, Vec<_>) = (0..)
        .zip(resources)
        .map(|(n, &(ty, bound))| (LayoutEntry::new(n, ty, stages), BindGroupEntry::new(n, bound)))
        .unzip();
    let layout = device.create_bind_group_layout("", &declared)?;
    Ok((layout, device.create_bind_group("", layout, &entries)?))
}

/// Something to draw to and to sample.
pub(crate) fn target(
    device: &mut Device<impl Backend>,
    [width, height]: [u32; 2],
    format: TextureFormat,
    sample_count: u32,
) -> Result<Texture> {
    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
    let desc = TextureDesc { sample_count, ..TextureDesc::d2(width, height, format, usage) };
    device.create_texture("", &desc)
}

pub(crate) fn submit(
    device: &mut Device<impl Backend>,
    record: impl FnOnce(&mut Encoder) -> Result,
) -> Result {
    let mut encoder = device.encoder("")?;
    record(&mut encoder)?;
    device.submit([encoder.finish()?]).map(drop)
}

pub(crate) fn render(
    device: &mut Device<impl Backend>,
    desc: &RenderPassDesc,
    record: impl FnOnce(&mut RenderPass) -> Result,
) -> Result {
    submit(device, |encoder| record(&mut encoder.render_pass("", desc)?))
}

/// The rows that a pass draws over dots.
pub(crate) fn draw(
    device: &mut Device<impl Backend>,
    size: [u32; 2],
    record: impl FnOnce(&mut RenderPass) -> Result,
) -> Result<Vec<String>> {
    let texture = target(device, size, TEXT, 1)?;
    render(device, &RenderPassDesc::colors(&[ColorAttachment::clear(texture, ink('.'))]), record)?;
    rows(device, texture)
}

/// A texture, and a recording of a pass that draws to it over dots.
pub(crate) fn record(
    device: &mut Gpu,
    size: [u32; 2],
    record: impl FnOnce(&mut RenderPass) -> Result,
) -> Result<(Texture, Recording)> {
    let texture = target(device, size, TEXT, 1)?;
    let colors = [ColorAttachment::clear(texture, ink('.'))];
    let mut encoder = device.encoder("")?;
    record(&mut encoder.render_pass("", &RenderPassDesc::colors(&colors))?)?;
    Ok((texture, device.create_recording("", &encoder.finish()?)?))
}

/// Draws one triangle with these groups.
pub(crate) fn cover(pass: &mut RenderPass, with: RenderPipeline, groups: &[BindGroup]) -> Result {
    pass.set_pipeline(with)?;
    (0..).zip(groups).try_for_each(|(slot, &group)| pass.set_bind_group(slot, group, &[]))?;
    pass.draw(0..3, 0..1)
}

/// A zero reads as an underscore.
pub(crate) fn rows(
    device: &mut Device<impl Backend>,
    texture: impl Into<TextureRegion>,
) -> Result<Vec<String>> {
    let picture = device.read_texture(texture)?;
    let letter = |&byte: &u8| if byte == 0 { '_' } else { char::from(byte) };
    let rows = picture.texels.chunks(picture.size.width as usize);
    Ok(rows.map(|row| row.iter().map(letter).collect()).collect())
}

/// One mip level of one layer.
pub(crate) fn level(
    device: &Gpu,
    texture: Texture,
    mip_level: u32,
    z: u32,
) -> Result<TextureRegion> {
    let size = Some(Extent3d { depth: 1, ..device.texture_desc(texture)?.mip_size(mip_level) });
    Ok(TextureRegion { texture, mip_level, origin: Origin3d { x: 0, y: 0, z }, size })
}

/// Whether each of a set's first queries has a result that is not zero.
pub(crate) fn passed(device: &mut Gpu, set: QuerySet, count: u32) -> Result<Vec<bool>> {
    let readback = device.request_queries(set, 0..count)?;
    Ok(device.wait_readback(readback)?.chunks(8).map(|result| result != [0; 8]).collect())
}

/// No byte is zero, and the period is no power of two.
pub(crate) fn pattern(size_bytes: u64) -> Vec<u8> {
    (1..=251).cycle().take(size_bytes as usize).collect()
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Result<T>, rule: &str, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.rule.id, rule, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}
