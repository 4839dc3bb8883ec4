//! Resources that take turns in one piece of memory.

use std::ops::Range;

use drp2::{backend::BackendKind, *};

use crate::support::{COVER, TRANSFER, open, record, refusal, shader, submit};

const BUFFER: BufferDesc = BufferDesc { size_bytes: 256, usage: TRANSFER };

fn heap_of_two(device: &mut Device) -> Result<(Heap, MemoryNeeds)> {
    let needs = device.memory_needs(BUFFER)?.unwrap();
    let size_bytes = 2 * needs.size_bytes.next_multiple_of(needs.alignment);
    Ok((device.create_heap("heap", &HeapDesc { size_bytes, class: needs.class })?, needs))
}

#[test]
fn using_a_resource_zeroes_only_those_that_it_overlaps() -> Result {
    let mut device = open(BackendKind::Vulkan);
    let (heap, needs) = heap_of_two(&mut device)?;
    let next = needs.size_bytes.next_multiple_of(needs.alignment);
    let [first, rival, neighbour] =
        [0, 0, next].map(|offset| device.create_buffer_in("", &BUFFER, heap, offset).unwrap());
    device.write_buffer(first, 0, &[1; 256])?;
    device.write_buffer(neighbour, 0, &[2; 256])?;
    assert_eq!(device.read_buffer(first)?, [1; 256]);
    assert_eq!(device.read_buffer(rival)?, [0; 256]);
    device.write_buffer(rival, 0, &[3; 256])?;
    assert_eq!(device.read_buffer(first)?, [0; 256]);
    assert_eq!(device.read_buffer(neighbour)?, [2; 256]);
    assert!(record(&device, |encoder| encoder.copy_buffer_to_buffer(first, rival, 0)).is_err());
    Ok(())
}

#[test]
fn a_heap_is_counted_once_and_outlives_what_lies_in_it() -> Result {
    let mut device = open(BackendKind::Vulkan);
    let (heap, needs) = heap_of_two(&mut device)?;
    let before = device.counters().live.size_bytes;
    let placed = device.create_buffer_in("tenant", &BUFFER, heap, 0)?;
    assert_eq!(device.counters().live.size_bytes, before);
    assert!(device.release(heap).unwrap_err().to_string().contains("tenant"));
    for offset in [before, u64::MAX - needs.alignment + 1, 1] {
        assert_eq!(refusal(device.create_buffer_in("", &BUFFER, heap, offset)), "PLACEMENT");
    }
    let foreign = HeapDesc { size_bytes: 256, class: MemoryClass(u32::MAX) };
    assert!(device.create_heap("", &foreign).is_err());
    device.write_buffer(placed, 0, &[1])?;
    device.release(placed)?;
    device.release(heap)?;
    assert!(device.shutdown().is_clean());
    Ok(())
}

#[test]
fn a_dispatch_is_refused_exactly_when_two_of_its_buffers_overlap() -> Result {
    let mut device = open(BackendKind::Vulkan);
    let desc = |size_bytes| BufferDesc { size_bytes, usage: BufferUsage::UNIFORM };
    let needs = device.memory_needs(desc(256))?.unwrap();
    let unit = needs.size_bytes.next_multiple_of(needs.alignment);
    let heap = device.create_heap("", &HeapDesc { size_bytes: 32 * unit, class: needs.class })?;
    let entry =
        |binding| LayoutEntry::new(binding, BindingType::UniformBuffer, ShaderStages::COMPUTE);
    let layout = device.create_bind_group_layout("", &[0, 1, 2, 3].map(entry))?;
    let shader =
        shader(&mut device, ShaderStage::Compute, "@compute @workgroup_size(1) fn main() {}")?;
    let pipeline = device.create_compute_pipeline(
        "",
        &ComputePipelineDesc { shader, bind_group_layouts: &[layout] },
    )?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (mut taken, mut entries, mut is_apart) = (Vec::<Range<u64>>::new(), Vec::new(), true);
        for binding in 0..4 {
            let (desc, start) = (desc(random.u64(1..4) * 256), random.u64(0..24) * unit);
            let end = start + device.memory_needs(desc)?.unwrap().size_bytes;
            is_apart &= taken.iter().all(|other| other.end <= start || end <= other.start);
            taken.push(start..end);
            entries.push(BindGroupEntry::new(
                binding,
                device.create_buffer_in("", &desc, heap, start)?,
            ));
        }
        let group = device.create_bind_group("", layout, &entries)?;
        let work = record(&device, |encoder| {
            let mut pass = encoder.compute_pass("")?;
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            pass.dispatch(1, 1, 1)
        });
        assert_eq!(work.is_ok(), is_apart, "{taken:?}");
    }
    Ok(())
}

#[test]
fn the_next_submit_waits_for_a_slow_rival() -> Result {
    const SLOW: &str = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
        var x = u32(at.x);
        for (var i = 0; i < 30; i++) { x = x * x + 1; }
        return x | 1;
    }";
    let device = &mut open(BackendKind::Vulkan);
    let desc = TextureDesc::d2(512, 512, TextureFormat::R32Uint, TextureUsage::RENDER_ATTACHMENT);
    let MemoryNeeds { size_bytes, class, .. } = device.memory_needs(desc)?.unwrap();
    let heap = device.create_heap("", &HeapDesc { size_bytes, class })?;
    let texture = device.create_texture_in("", &desc, heap, 0)?;
    let buffer =
        device.create_buffer_in("", &BufferDesc { size_bytes: 1 << 20, ..BUFFER }, heap, 0)?;
    let (vertex, fragment) =
        (shader(device, ShaderStage::Vertex, COVER)?, shader(device, ShaderStage::Fragment, SLOW)?);
    let pipeline = device.create_render_pipeline("", &RenderPipelineDesc::new(vertex, fragment))?;
    for _ in 0..10 {
        submit(device, |encoder| {
            let colors = [ColorAttachment::keep(texture)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(pipeline)?;
            pass.draw(0..3, 0..1)
        })?;
        submit(device, |encoder| encoder.clear_buffer(buffer))?;
        device.wait_idle()?;
        assert!(device.read_buffer(buffer)? == vec![0; 1 << 20]);
    }
    Ok(())
}
