//! Indirect work on devices with and without counters, and the memory that checks it.

use drp2::{IndirectDraws, RenderPipelineDesc};

use super::*;

const COUNT: &str = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
    @fragment fn main() -> @location(0) vec4f { atomicAdd(&count, 1); return vec4f(); }";

#[test]
fn a_hostile_counter_is_clamped_whether_or_not_the_device_reads_it() -> Result {
    let without = |vulkan: &mut Vulkan| vulkan.gpu.adapter.features.v12.draw_indirect_count = 0;
    for device in &mut [open(), open_with(without)] {
        let entry = LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::FRAGMENT);
        let layout = device.create_bind_group_layout("", &[entry])?;
        let mut module =
            |stage, code| device.create_shader_module("", &ShaderDesc::wgsl(stage, code, "main"));
        let desc = RenderPipelineDesc::new(
            module(ShaderStage::Vertex, COVER)?,
            module(ShaderStage::Fragment, COUNT)?,
        );
        let pipeline = device.create_render_pipeline(
            "",
            &RenderPipelineDesc { bind_group_layouts: &[layout], ..desc },
        )?;
        let (count, pixel) = (buffer(device, "", 4)?, target(device, "", 1)?);
        let group = device.create_bind_group("", layout, &[BindGroupEntry::new(0, count)])?;
        let mut arguments = |words: &[u32]| {
            device.create_buffer_with("", BufferUsage::INDIRECT, bytemuck::cast_slice(words))
        };
        // One word comes first, so that no draw starts where a binding can.
        let draws = arguments(&[[0].as_slice(), &[3, 1, 0, 0].repeat(200)].concat())?;
        let counters = arguments(&[0, 7, 101, u32::MAX])?;

        submit(device, |encoder| {
            let colors = [ColorAttachment::keep(pixel)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            let draws = IndirectDraws::new(draws, 100).at(4 + 16 * 50);
            (0..4).try_for_each(|index| pass.draw_indirect(draws.counted_by(counters, 4 * index)))
        })?;
        assert_eq!(words(&device.read_buffer(count)?), [7 + 100 + 100]);
    }
    Ok(())
}

#[test]
fn checks_reuse_their_sets_and_scratch_memory() -> Result {
    let device = &mut open();
    let (kernel, count) = (Kernel::increment(device)?, buffer(device, "", 4)?);
    let group = kernel.bind(device, count)?;
    let arguments = bytemuck::bytes_of(&[1, 1, 1, u32::MAX]);
    let arguments = device.create_buffer_with("", BufferUsage::INDIRECT, arguments)?;
    let mut levels = Vec::new();
    for _ in 0..600 {
        let serial = submit(device, |encoder| {
            let mut pass = encoder.compute_pass("")?;
            pass.set_pipeline(kernel.pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            [4, 0].into_iter().try_for_each(|at| pass.dispatch_indirect(arguments, at))
        })?;
        device.wait(serial)?;
        let Vulkan { store, indirect, .. } = device.backend();
        levels.push((
            store.memory.allocator.generate_report().allocations.len(),
            indirect.set_count(),
        ));
    }
    assert!(
        levels.iter().all(|&(blocks, sets)| blocks <= levels[0].0 + 1 && sets <= 20),
        "{levels:?}"
    );
    assert_eq!(words(&device.read_buffer(count)?), [600]);
    Ok(())
}
