//! Indirect work on devices with and without counters, and the memory that checks it.

use drp2::{IndexFormat, IndirectDraws, RenderPass, RenderPipelineDesc};

use super::*;

const COUNT: &str = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
    @fragment fn main() -> @location(0) vec4f { atomicAdd(&count, 1); return vec4f(); }";

/// Counts the triangles that `draw` makes from the vertices 0, 1 and 2.
fn count_triangles(
    device: &mut Device,
    draw: impl FnOnce(&mut RenderPass) -> Result,
) -> Result<u32> {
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
    submit(device, |encoder| {
        let colors = [ColorAttachment::keep(pixel)];
        let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        draw(&mut pass)
    })?;
    Ok(words(&device.read_buffer(count)?)[0])
}

fn arguments(device: &mut Device, words: &[u32]) -> Result<Buffer> {
    device.create_buffer_with("", BufferUsage::INDIRECT, bytemuck::cast_slice(words))
}

#[test]
fn a_hostile_counter_is_clamped_whether_or_not_the_device_reads_it() -> Result {
    let without = |vulkan: &mut Vulkan| vulkan.gpu.adapter.features.v12.draw_indirect_count = 0;
    for device in &mut [open(), open_with(without)] {
        // One word comes first, so that no draw starts where a binding can.
        let draws = arguments(device, &[[0].as_slice(), &[3, 1, 0, 0].repeat(200)].concat())?;
        let counters = arguments(device, &[0, 7, 101, u32::MAX])?;
        let draws = IndirectDraws::new(draws, 100).at(4 + 16 * 50);
        let triangles = count_triangles(device, |pass| {
            (0..4).try_for_each(|index| pass.draw_indirect(draws.counted_by(counters, 4 * index)))
        });
        assert_eq!(triangles?, 7 + 100 + 100);
    }
    Ok(())
}

#[test]
fn the_offset_of_the_indices_holds_for_an_indirect_draw_and_after_it() -> Result {
    let device = &mut open();
    let indices = bytemuck::bytes_of(&[0_u16, 0, 0, 0, 0, 0, 1, 2]);
    let indices = device.create_buffer_with("", BufferUsage::INDEX, indices)?;
    let draws = arguments(device, &[3, 10, 1, 0, 0, 3, 100, 2, 0, 0])?;
    let triangles = count_triangles(device, |pass| {
        pass.set_index_buffer(indices.slice(8, 8), IndexFormat::Uint16)?;
        pass.draw_indexed_indirect(IndirectDraws::new(draws, 2))?;
        pass.draw_indexed(1..4, 0, 0..1)
    });
    assert_eq!(triangles?, 11);
    Ok(())
}

#[test]
fn checks_reuse_their_sets_and_scratch_memory() -> Result {
    let device = &mut open();
    let (kernel, count) = (Kernel::increment(device)?, buffer(device, "", 4)?);
    let group = kernel.bind(device, count)?;
    let arguments = arguments(device, &[1, 1, 1, u32::MAX])?;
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
        levels.push((store.memory.leased.objects, indirect.set_count()));
    }
    assert!(
        levels.iter().all(|&(blocks, sets)| blocks <= levels[0].0 + 1 && sets <= 20),
        "{levels:?}"
    );
    assert_eq!(words(&device.read_buffer(count)?), [600]);
    Ok(())
}
