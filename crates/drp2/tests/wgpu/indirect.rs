//! Indirect work, which is checked by us whether or not wgpu checks it too.

use bytemuck::cast_slice;
use drp2::{backend::wgpu::InstanceFlags, *};

use crate::support::*;

/// In a viewport of 8 by 2 pixels, a vertex is a pixel in the column that it holds and the row of its
/// instance. Its letter counts vertices from `a`.
const DOT: &str = "#version 450
    layout(location = 0) in float column;
    layout(location = 0) out float letter;
    void main() {
        gl_Position = vec4(vec2(column + 0.5, gl_InstanceIndex + 0.5) / vec2(4, 1) - 1.0, 0, 1);
        letter = float(97 + gl_VertexIndex);
    }";
const LETTER: &str = "#version 450
    layout(location = 0) in float letter;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(letter / 255.0); }";

/// On a device of our own, and on one that has wgpu's check as well, as Direct3D's do.
fn with_each_check(test: impl Fn(&mut Gpu) -> Result) -> Result {
    test(&mut best()?)?;
    test(&mut best_of(adapter(InstanceFlags::VALIDATION_INDIRECT_CALL))?)
}

fn words(device: &mut Gpu, words: &[u32]) -> Result<Buffer> {
    let usage = BufferUsage::INDIRECT | BufferUsage::INDEX | BufferUsage::STORAGE;
    device.create_buffer_with("", usage | BufferUsage::MAP_READ, cast_slice(words))
}

fn dots(device: &mut Gpu, record: impl FnOnce(&mut RenderPass) -> Result) -> Result<Vec<String>> {
    let vertex_buffers =
        vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32])];
    let state = RenderState { vertex_buffers, topology: Topology::PointList, ..Default::default() };
    let pipeline = pipeline(device, [DOT, LETTER], &[], state)?;
    let columns = [0_f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let columns = device.create_buffer_with("", BufferUsage::VERTEX, cast_slice(&columns))?;
    draw(device, [8, 2], |pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_vertex_buffer(0, columns)?;
        record(pass)
    })
}

#[test]
fn draws_that_reach_too_far_or_are_not_counted_are_skipped() -> Result {
    with_each_check(|device| {
        let draws = [[2, 1, 0, 0], [9, 1, 0, 0], [2, 1, u32::MAX, 0], [1, 1, 3, 1], [1, 2, 7, 0]];
        let arguments = words(device, &[&[0; 65], draws.as_flattened()].concat())?;
        let counter = words(device, &[u32::MAX, 4])?;
        let all = IndirectDraws::new(arguments, 5).at(260);
        let counted =
            |at| move |pass: &mut RenderPass| pass.draw_indirect(all.counted_by(counter, at));
        assert_eq!(dots(device, counted(0))?, ["ab.....h", "...d...h"]);
        assert_eq!(dots(device, counted(4))?, ["ab......", "...d...."]);
        let one_by_one = dots(device, |pass| {
            let each = |nth: u64| IndirectDraws::new(arguments, 1).at(260 + 16 * nth);
            [4, 0, 1, 2, 3].into_iter().try_for_each(|nth| pass.draw_indirect(each(nth)))
        })?;
        assert_eq!(one_by_one, ["ab.....h", "...d...h"]);
        Ok(())
    })
}

#[test]
fn indexed_draws_are_held_to_the_indices_that_are_bound_at_the_time() -> Result {
    with_each_check(|device| {
        let indices = words(device, &[5, 1, 3])?;
        let arguments = words(device, &[2, 1, 1, 1, 0, 2, 1, 1, 0, 1])?;
        let rows = dots(device, |pass| {
            pass.set_index_buffer(indices, IndexFormat::Uint32)?;
            pass.draw_indexed_indirect(arguments)?;
            pass.set_index_buffer(indices.slice(0, 8), IndexFormat::Uint32)?;
            pass.draw_indexed_indirect(IndirectDraws::from(arguments).at(20))
        })?;
        assert_eq!(rows, ["..c.e...", "........"]);
        Ok(())
    })
}

#[test]
fn the_most_draws_are_checked_in_one_command() -> Result {
    let device = &mut best()?;
    let count = device.capabilities().limits.max_indirect_draws;
    let usage = BufferUsage::INDIRECT | BufferUsage::COPY_DST;
    let arguments = device.create_buffer("", 16 * u64::from(count), usage)?;
    device.write_buffer(arguments, 16 * u64::from(count - 1), cast_slice(&[1_u32, 1, 2, 0]))?;
    let rows = dots(device, |pass| pass.draw_indirect(IndirectDraws::new(arguments, count)))?;
    assert_eq!(rows, ["..c.....", "........"]);
    Ok(())
}

#[test]
fn a_dispatch_keeps_its_state_across_the_check_of_what_the_last_one_wrote() -> Result {
    let code = "@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
        var<immediate> step: u32;
        @compute @workgroup_size(1) fn main(@builtin(num_workgroups) size: vec3u) {
            atomicAdd(&words[0], step * size.x);
        }";
    with_each_check(|device| {
        let (arguments, total) = (words(device, &[0, 1, 1, u32::MAX, 1, 1])?, words(device, &[0])?);
        let storage = (BindingType::StorageBuffer, arguments.into());
        let (layout, to_arguments) = group(device, ShaderStages::COMPUTE, &[storage])?;
        let to_total = device.create_bind_group("", layout, &[BindGroupEntry::new(0, total)])?;
        let shader = shader(device, ShaderStage::Compute, code)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        let pipeline = device.create_compute_pipeline("", &desc)?;
        submit(device, |encoder| {
            let mut pass = encoder.compute_pass("")?;
            pass.set_pipeline(pipeline)?;
            pass.set_push_constants(0, &3_u32.to_ne_bytes())?;
            pass.set_bind_group(0, to_arguments, &[])?;
            pass.dispatch(1, 1, 1)?;
            pass.set_bind_group(0, to_total, &[])?;
            pass.dispatch_indirect(arguments, 0)?;
            pass.dispatch_indirect(arguments, 12)?;
            pass.dispatch(1, 1, 1)
        })?;
        assert_eq!(device.read_buffer(total)?, (3_u32 * 3 * 3 + 3).to_ne_bytes());
        Ok(())
    })
}

#[test]
fn indices_count_from_where_they_are_bound() -> Result {
    with_each_check(|device| {
        let indices = words(device, &bytemuck::cast::<_, [u32; 2]>([0_u16, 2, 4, 6]))?;
        let arguments =
            words(device, [[1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [2, 1, 1, 0, 1]].as_flattened())?;
        let rows = dots(device, |pass| {
            pass.set_index_buffer(indices.slice(2, 6), IndexFormat::Uint16)?;
            pass.draw_indexed_indirect(arguments)?;
            pass.set_index_buffer(indices.slice(4, 4), IndexFormat::Uint16)?;
            pass.draw_indexed_indirect(IndirectDraws::new(arguments, 2).at(20))?;
            pass.draw_indexed(1..2, 0, 0..1)
        })?;
        assert_eq!(rows, ["..c.e.g.", "........"]);
        Ok(())
    })
}
