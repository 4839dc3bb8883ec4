//! A frame graph on objects that a Vulkan host lends, inside the host's command buffer.

#![cfg(feature = "vulkan")]

#[path = "../../drp2/examples/embed/host.rs"]
mod host;

use drp2::{
    backend::Vulkan,
    interop::{ash::vk, *},
    *,
};
use drp2_graph::{Attach, Contents, FrameGraph, Root, Write};

use self::host::Host;

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

const MEASURE: &str = "
@group(0) @binding(0) var scene: texture_2d<f32>;
@group(0) @binding(1) var output: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> reds: array<u32, 2>;
@compute @workgroup_size(1) fn main() {
    reds = array(u32(textureLoad(scene, vec2u(), 0).r), u32(textureLoad(output, vec2u(), 0).r) + 1);
}";

#[test]
fn borrowed_objects_are_imported_as_any_others_frame_after_frame() -> drp2_graph::Result {
    use vk::ImageUsageFlags as Usage;
    let host = Host::new();
    let image = host.image(1, 1, Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC);
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_SRC;
    let buffer = host.buffer(usage, &[0; 8]);
    host.run(|commands| commands.transition(&image, vk::ImageLayout::UNDEFINED, LAYOUT));
    // SAFETY: the description is the host's own, and the device is dropped first.
    let mut device = host.describe(|device| Device::borrow(unsafe { vouch(device) }))?;

    let types =
        [BindingType::SampledTexture, BindingType::SampledTexture, BindingType::StorageBuffer];
    let entries =
        [0, 1, 2].map(|at| LayoutEntry::new(at, types[at as usize], ShaderStages::COMPUTE));
    let layout = device.create_bind_group_layout("", &entries)?;
    let shader = ShaderDesc::wgsl(ShaderStage::Compute, MEASURE, "main");
    let shader = device.create_shader_module("", &shader)?;
    let pipeline = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let pipeline = device.create_compute_pipeline("", &pipeline)?;
    let mut graph = FrameGraph::<Vulkan>::default();

    let mut counts = Vec::new();
    for (red, grant) in [(1, Grant::all()), (0, Grant::all()), (1, Grant::all()), (0, Grant::READ)]
    {
        let commands = host.commands();
        // SAFETY: the offers are true, and the command buffer is recording and is waited for.
        let (open, output, reds) = unsafe {
            let output = vouch(image.offer(LAYOUT, grant));
            (vouch(HostCommands(commands.raw)), output, vouch(buffer.offer(Grant::all())))
        };
        let (recorded, executed) = device.record_into(open, |device| {
            let output = device.borrow_for_frame("output", output)?;
            let reds = device.borrow_for_frame("reds", reds)?;
            let (lent_image, lent_buffer, mut frame) = (output, reds, graph.frame());
            let desc = TextureDesc::d2(1, 1, TextureFormat::Rgba8Unorm, TextureUsage::empty());
            let scene = frame.create_texture("scene", desc);
            let output = frame.import_texture(device, output, Contents::Undefined);
            let reds = frame.import_buffer(device, reds, Contents::Undefined);
            for target in [scene, output] {
                let mut pass = frame.render_pass("clear");
                pass.color(Attach::clear(target, Color::new(red.into(), 0.0, 0.0, 1.0)));
                pass.finish();
            }
            let mut pass = frame.compute_pass("measure");
            let bindings =
                (pass.sample(scene), pass.sample(output), pass.write(reds, Write::Overwrite));
            pass.run(move |pass| {
                pass.set_pipeline(pipeline)?;
                pass.bind(0, layout, bindings)?;
                Ok(pass.dispatch(1, 1, 1)?)
            });
            frame.keep(reds, Root::Readback);
            let executed = frame.compile()?.execute(device);
            graph.forget(device, lent_image);
            graph.forget(device, lent_buffer);
            executed
        })?;
        commands.submit(&[], &[]);
        // SAFETY: it has just been submitted with this fence.
        let serial =
            device.report(recorded, unsafe { vouch(Fate::SubmittedWithFence(commands.fence)) })?;
        device.wait(serial)?;
        counts.push(device.counters().live.objects);

        let shown = if grant.is_all() {
            assert_eq!(executed?, serial);
            red
        } else {
            let refusal = executed.unwrap_err().to_string();
            assert!(refusal.contains("more than the host has granted"), "{refusal}");
            1
        };
        assert_eq!(image.read(LAYOUT), [255 * shown, 0, 0, 255]);
        assert_eq!(buffer.read(), [shown, 0, 0, 0, shown + 1, 0, 0, 0]);
    }
    assert_eq!(counts[1], counts[2], "loans that have ended do not pile up");
    Ok(())
}
