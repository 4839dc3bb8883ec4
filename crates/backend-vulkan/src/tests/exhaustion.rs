//! Each driver call of a scene runs out of memory in turn. The layer reports any object that leaks.

use std::collections::BTreeSet;

use drp2::{
    BindingResource, Code, DepthStencilAttachment, Readback, RenderPipeline, RenderPipelineDesc,
    SamplerDesc,
};

use super::{
    driver::{FAILED, FUNCTIONS, SHORTAGE, Shortage},
    *,
};

/// Sampling depth through a linear sampler takes a variant of the pipeline.
const PAINT: &str = "
    @group(0) @binding(0) var<uniform> count: u32;
    @group(0) @binding(1) var linear: sampler;
    @group(0) @binding(2) var image: texture_2d<f32>;
    @group(0) @binding(3) var depth: texture_2d<f32>;
    @fragment fn main() -> @location(0) vec4f {
        let color = textureSample(image, linear, vec2(0.5)).rg;
        return vec4f(color, f32(count) / 255, textureSample(depth, linear, vec2(0.5)).r);
    }";

const RING_BYTES: u64 = 4 * KIB;

/// Makes a call. If it is out of memory it must have changed nothing, and is made again with plenty.
fn retry<T>(device: &mut Device, mut call: impl FnMut(&mut Device) -> Result<T>) -> Result<T> {
    let before = device.counters().live;
    match call(device) {
        Err(error) if error.code() == Code::OutOfMemory => {
            assert_eq!(device.counters().live, before, "{error}");
            SHORTAGE.set(None);
            call(device)
        }
        result => result,
    }
}

struct Scene {
    kernel: Kernel,
    pipeline: RenderPipeline,
    groups: [BindGroup; 2],
    image: Texture,
    depth: Texture,
    picture: Texture,
}

impl Scene {
    fn new(device: &mut Device) -> Result<Self> {
        use BindingType::{SampledTexture, Sampler, UniformBuffer};
        let mut texture = |format, usage| {
            let desc = TextureDesc::d2(1, 1, format, usage | TextureUsage::TEXTURE_BINDING);
            retry(device, |device| device.create_texture("", &desc))
        };
        let image = texture(TextureFormat::Rg8Unorm, TextureUsage::COPY_DST)?;
        let depth = texture(TextureFormat::Depth32Float, TextureUsage::RENDER_ATTACHMENT)?;
        let picture = texture(TextureFormat::Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT)?;
        let view = retry(device, |d| d.create_texture_view("", image, &Default::default()))?;
        let usage = BufferUsage::STORAGE | BufferUsage::UNIFORM;
        let count = retry(device, |device| device.create_buffer_with("", usage, &[10, 0, 0, 0]))?;
        let sampler = retry(device, |device| device.create_sampler("", &SamplerDesc::linear()))?;

        let mut layout = |stages, types: &[BindingType]| {
            let entries = (0..).zip(types).map(|(n, &ty)| LayoutEntry::new(n, ty, stages));
            let entries: Vec<_> = entries.collect();
            retry(device, |device| device.create_bind_group_layout("", &entries))
        };
        let counting = layout(ShaderStages::COMPUTE, &[BindingType::StorageBuffer])?;
        let types = [UniformBuffer, Sampler, SampledTexture, SampledTexture];
        let painting = layout(ShaderStages::FRAGMENT, &types)?;
        let mut module =
            |stage, code| device.create_shader_module("", &ShaderDesc::wgsl(stage, code, "main"));
        let shader = module(ShaderStage::Compute, INCREMENT)?;
        let stages = (module(ShaderStage::Vertex, COVER)?, module(ShaderStage::Fragment, PAINT)?);

        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[counting] };
        let pipeline = retry(device, |device| device.create_compute_pipeline("", &desc))?;
        let kernel = Kernel { layout: counting, pipeline };
        // Its target has no format, so it is compiled at its first use.
        let desc = RenderPipelineDesc::new(stages.0, stages.1);
        let desc = RenderPipelineDesc { bind_group_layouts: &[painting], ..desc };
        let pipeline = retry(device, |device| device.create_render_pipeline("", &desc))?;

        let bound: [BindingResource; 4] = [count.into(), sampler.into(), view.into(), depth.into()];
        let entries: Vec<_> = (0..).zip(bound).map(|(n, r)| BindGroupEntry::new(n, r)).collect();
        let groups = [
            retry(device, |device| kernel.bind(device, count))?,
            retry(device, |device| device.create_bind_group("", painting, &entries))?,
        ];
        Ok(Self { kernel, pipeline, groups, image, depth, picture })
    }

    /// Counts, and paints the count. Work that ran twice, or not at all, shows in every later frame.
    fn frame(&self, device: &mut Device, number: u8) -> Result<Readback> {
        retry(device, |device| device.write_texture(self.image, &[number, 7]))?;
        retry(device, |device| {
            let mut encoder = device.encoder("")?;
            self.kernel.run(&mut encoder, self.groups[0])?;
            let depth_stencil_attachment = Some(DepthStencilAttachment::clear(self.depth, 0.2));
            let clear = RenderPassDesc { depth_stencil_attachment, ..Default::default() };
            encoder.render_pass("", &clear)?.end();
            let colors = [ColorAttachment::keep(self.picture)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(self.pipeline)?;
            pass.set_bind_group(0, self.groups[1], &[])?;
            pass.draw(0..3, 0..1)?;
            pass.end();
            device.enqueue([encoder.finish()?])
        })?;
        let readback = retry(device, |device| device.request_texture(self.picture))?;
        retry(device, Device::flush).map(|_| readback)
    }
}

fn frames(device: &mut Device) -> Result {
    let scene = Scene::new(device)?;
    for number in 1..=3 {
        let readback = scene.frame(device, number)?;
        assert_eq!(device.wait_readback(readback)?, [number, 7, 10 + number, 51]);
    }
    Ok(())
}

/// Lent memory, writes that fill the ring, and last a write of several pieces.
fn uploads(device: &mut Device) -> Result {
    let data = noise(1, 4 * RING_BYTES);
    let (lent, rest) = data.split_at(100);
    let (small, large) = rest.split_at(2 * RING_BYTES as usize);
    let whole = retry(device, |device| buffer(device, "", data.len() as u64))?;

    let mut upload = retry(device, |device| device.create_upload("", lent.len()))?;
    upload.fill(|bytes| bytes.copy_from_slice(lent))?;
    let source = device.finish_upload(upload)?;
    retry(device, |device| {
        let mut encoder = device.encoder("")?;
        encoder.copy_buffer_to_buffer(source, whole, 0)?;
        device.enqueue([encoder.finish()?])
    })?;
    let mut offset_bytes = lent.len() as u64;
    for part in small.chunks(RING_BYTES as usize / 4).chain([large]) {
        retry(device, |device| device.write_buffer(whole, offset_bytes, part))?;
        offset_bytes += part.len() as u64;
    }
    assert!(retry(device, |device| device.read_buffer(whole))? == data);
    Ok(())
}

/// Runs `scene` on a new device for each call that it makes, with `length` calls failing from there.
/// Returns the functions that failed first, and those among them that lost the device.
fn exhaust(length: usize, scene: fn(&mut Device) -> Result) -> [BTreeSet<&'static str>; 2] {
    let [mut failed, mut fatal] = [BTreeSet::new(), BTreeSet::new()];
    for after in 0.. {
        SHORTAGE.set(Some(Shortage { after, length }));
        let outcome = Vulkan::new(&Default::default()).and_then(|mut vulkan| {
            stage_everything(&mut vulkan);
            vulkan.ring.max_bytes = RING_BYTES;
            let device = &mut Device::new(vulkan);
            scene(device).inspect_err(|error| assert!(device.is_lost(), "call {after}: {error}"))
        });
        SHORTAGE.set(None);
        let failures = FAILED.take();
        let Some(&first) = failures.first() else {
            outcome.unwrap();
            break;
        };
        failed.insert(first);
        match outcome.map_err(|error| error.code()) {
            Ok(()) => {}
            Err(Code::OutOfMemory) => {
                assert_eq!(first, "create_semaphore", "only opening gives up")
            }
            Err(Code::DeviceLost) => drop(fatal.insert(first)),
            Err(code) => panic!("{code:?} when {failures:?} failed"),
        }
    }
    [failed, fatal]
}

#[test]
fn frames_survive_every_failure_but_that_of_a_recorded_command_buffer() {
    let [failed, fatal] = exhaust(usize::MAX, frames);
    assert_eq!(failed, FUNCTIONS.iter().copied().collect());
    assert_eq!(fatal, ["end_command_buffer"].into());
}

/// Half of a write cannot be taken back, so between its pieces the queue has to go on working.
#[test]
fn uploads_survive_every_failure_but_that_of_the_queue_between_pieces() {
    let queue = BTreeSet::from(["begin_command_buffer", "end_command_buffer", "queue_submit2"]);
    let [failed, fatal] = exhaust(1, uploads);
    assert!(failed.contains("create_command_pool") && fatal.is_subset(&queue), "{fatal:?}");
    let [failed, fatal] = exhaust(usize::MAX, uploads);
    assert!(failed.contains("allocate_memory") && !fatal.contains("allocate_memory"));
}
