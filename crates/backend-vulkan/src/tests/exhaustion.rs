//! Each driver call of a scene runs out of memory in turn. The layer reports any object that leaks.

use std::collections::BTreeSet;

use drp2::{
    BindingResource, BufferDesc, Code, DepthStencilAttachment, HeapDesc, MemoryNeeds, QueryType,
    Readback, RenderPipeline, RenderPipelineDesc, SamplerDesc,
};

use super::{
    driver::{FAILED, FUNCTIONS, SHORTAGE, Shortage},
    *,
};
use crate::gpu::Gpu;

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

/// Indirect work, queries, a recording, a heap, mip levels and a clear.
fn features(device: &mut Device) -> Result {
    let layout = [LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::COMPUTE)];
    let layout = retry(device, |device| device.create_bind_group_layout("", &layout))?;
    let shader = ShaderDesc::wgsl(ShaderStage::Compute, INCREMENT, "main");
    let shader = device.create_shader_module("", &shader)?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let kernel =
        Kernel { layout, pipeline: retry(device, |d| d.create_compute_pipeline("", &desc))? };
    let count = retry(device, |device| buffer(device, "", 4))?;
    let group = retry(device, |device| kernel.bind(device, count))?;
    let one = bytemuck::bytes_of(&[1_u32; 3]);
    let one = retry(device, |device| device.create_buffer_with("", BufferUsage::INDIRECT, one))?;
    let queries = retry(device, |device| device.create_query_set("", QueryType::Timestamp, 1))?;
    let usage = TextureUsage::TEXTURE_BINDING | TextureUsage::RENDER_ATTACHMENT;
    let desc = TextureDesc::d2(4, 4, TextureFormat::Rgba8Unorm, usage).mipmapped();
    let image = retry(device, |device| device.create_texture("", &desc))?;

    let work = |device: &mut Device| {
        let mut encoder = device.encoder("")?;
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(kernel.pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch_indirect(one, 0)?;
        pass.end();
        clear_to_white(&mut encoder, "", image)?;
        encoder.generate_mips(image)?;
        encoder.write_timestamp(queries, 0)?;
        encoder.clear_buffer(count.slice(1, 2))?;
        encoder.finish()
    };
    let recording =
        retry(device, |device| work(device).and_then(|work| device.create_recording("", &work)))?;
    retry(device, |device| work(device).and_then(|work| device.enqueue([work])))?;

    let desc = BufferDesc { size_bytes: 4, usage: BufferUsage::COPY_DST | BufferUsage::MAP_READ };
    let MemoryNeeds { size_bytes, class, .. } = device.memory_needs(desc)?.unwrap();
    let heap = retry(device, |device| device.create_heap("", &HeapDesc { size_bytes, class }))?;
    let placed = retry(device, |device| device.create_buffer_in("", &desc, heap, 0))?;
    retry(device, |device| {
        let mut encoder = device.encoder("")?;
        encoder.replay(recording)?;
        encoder.copy_buffer_to_buffer(count, placed, 0)?;
        device.enqueue([encoder.finish()?])
    })?;
    assert_eq!(retry(device, |device| device.read_buffer(placed))?, [2, 0, 0, 0]);
    Ok(())
}

/// Runs `scene` on a new backend for each call that it makes, with `length` calls failing from there.
/// Returns the functions that failed first, and those among them that lost the device.
fn exhaust(length: usize, scene: fn(&mut Device) -> Result) -> [BTreeSet<&'static str>; 2] {
    let [mut failed, mut fatal] = [BTreeSet::new(), BTreeSet::new()];
    // Opening a native device takes longer than all the rest. The layer looks for leaks at its end.
    let owner = Vulkan::new(&Default::default()).unwrap();
    for after in 0.. {
        let gpu = Gpu::borrow(
            owner.gpu.instance.clone(),
            owner.gpu.adapter.clone(),
            owner.gpu.device.clone(),
            None,
        );
        SHORTAGE.set(Some(Shortage { after, length }));
        let outcome = Vulkan::on(gpu, &owner.options).and_then(|mut vulkan| {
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
    let all = FUNCTIONS.iter().copied();
    assert_eq!(failed, all.filter(|&function| function != "create_query_pool").collect());
    assert_eq!(fatal, ["end_command_buffer"].into());
}

#[test]
fn so_do_the_features_beyond_plain_frames() {
    let [failed, fatal] = exhaust(usize::MAX, features);
    assert!(failed.contains("create_query_pool") && failed.contains("create_sampler"));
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
