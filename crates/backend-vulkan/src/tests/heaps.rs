//! Placed resources against a model, with all their work in one command buffer.

use std::ops::Range;

use drp2::{BufferDesc, HeapDesc, MemoryClass, ResourceDesc};

use super::*;

const HEAP_BYTES: u64 = 256 * KIB;

#[derive(Clone, Copy)]
enum Placed {
    Buffer(Buffer),
    Texture(Texture),
}

#[test]
fn overlapping_buffers_and_textures_take_turns() -> Result {
    let (device, mut rng) = (&mut open(), fastrand::Rng::with_seed(1));
    let kernel = Kernel::increment(device)?;
    let mut heaps = std::collections::HashMap::new();
    let mut model: Vec<(Placed, MemoryClass, Range<u64>, Vec<u8>)> = Vec::new();
    for _ in 0..24 {
        let side = rng.u32(1..100);
        let size_bytes = u64::from(4 * side * side);
        let desc: ResourceDesc = if rng.bool() {
            let usage = BufferUsage::COPY_DST | BufferUsage::MAP_READ | BufferUsage::STORAGE;
            BufferDesc { size_bytes, usage }.into()
        } else {
            let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_DST;
            TextureDesc::d2(side, side, TextureFormat::Rgba8Unorm, usage).into()
        };
        let needs = device.memory_needs(desc)?.unwrap();
        let heap = HeapDesc { size_bytes: HEAP_BYTES, class: needs.class };
        let heap =
            *heaps.entry(needs.class).or_insert_with(|| device.create_heap("", &heap).unwrap());
        let start = rng.u64(..=HEAP_BYTES - needs.size_bytes) & !(needs.alignment - 1);
        let placed = match desc {
            ResourceDesc::Buffer(desc) => {
                Placed::Buffer(device.create_buffer_in("", &desc, heap, start)?)
            }
            ResourceDesc::Texture(desc) => {
                Placed::Texture(device.create_texture_in("", &desc, heap, start)?)
            }
        };
        model.push((
            placed,
            needs.class,
            start..start + needs.size_bytes,
            vec![0; size_bytes as usize],
        ));
    }

    let mut reads = Vec::new();
    for step in 0..400 {
        let chosen = rng.usize(..model.len());
        let (placed, class, range, _) = model[chosen].clone();
        for (index, (_, other_class, other, bytes)) in model.iter_mut().enumerate() {
            if index != chosen
                && *other_class == class
                && other.start < range.end
                && range.start < other.end
            {
                bytes.fill(0);
            }
        }
        let (bytes, mut encoder) = (&mut model[chosen].3, device.encoder("")?);
        match (placed, rng.u8(..3)) {
            (Placed::Buffer(buffer), 0) => {
                reads.push((device.request_buffer(buffer)?, bytes.clone()))
            }
            (Placed::Texture(image), 0) => {
                reads.push((device.request_texture(image)?, bytes.clone()))
            }
            (Placed::Buffer(buffer), 1) => {
                let start = rng.usize(..bytes.len());
                rng.fill(&mut bytes[start..]);
                device.write_buffer(buffer, start as u64, &bytes[start..])?;
            }
            (Placed::Texture(image), 1) => {
                *bytes = noise(step, bytes.len() as u64);
                device.write_texture(image, bytes)?;
            }
            (Placed::Buffer(buffer), _) => {
                kernel.run(&mut encoder, kernel.bind(device, buffer)?)?;
                let next = words(&bytes[..4])[0].wrapping_add(1);
                bytes[..4].copy_from_slice(&next.to_le_bytes());
            }
            (Placed::Texture(image), _) => {
                clear_to_white(&mut encoder, "", image)?;
                bytes.fill(255);
            }
        }
        device.enqueue([encoder.finish()?])?;
    }
    assert!(reads.iter().filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0)).count() > 10);
    for (index, (readback, expected)) in reads.into_iter().enumerate() {
        assert!(device.wait_readback(readback)? == expected, "read {index}");
    }
    Ok(())
}

#[test]
fn a_texture_shares_no_page_with_its_neighbours() -> Result {
    const PAGE_BYTES: u64 = 1 << 20;
    let device = &mut open_with(|vulkan| {
        vulkan.gpu.adapter.properties.limits.buffer_image_granularity = PAGE_BYTES;
    });
    let desc = TextureDesc::d2(1, 1, TextureFormat::R8Unorm, TextureUsage::COPY_DST);
    let needs = device.memory_needs(desc)?.unwrap();
    assert_eq!([needs.size_bytes, needs.alignment], [PAGE_BYTES; 2]);
    Ok(())
}

#[test]
fn a_heap_counts_as_allocated_and_an_impossible_one_is_refused() -> Result {
    let device = &mut open();
    let desc = BufferDesc { size_bytes: 1, usage: BufferUsage::STORAGE };
    let class = device.memory_needs(desc)?.unwrap().class;
    let allocated =
        |device: &Device| drp2_core::Backend::reserves(device.backend()).allocated_bytes;
    let heap = device.create_heap("", &HeapDesc { size_bytes: MIB, class })?;
    assert_eq!(allocated(device), Some(MIB));
    device.release(heap).and(device.wait_idle())?;
    let unknown = HeapDesc { size_bytes: MIB, class: MemoryClass(32) };
    assert_eq!(device.create_heap("", &unknown).unwrap_err().rule, drp2_core::faults::NOT_OFFERED);
    assert!(device.create_heap("", &HeapDesc { size_bytes: u64::MAX, class }).is_err());
    assert_eq!(allocated(device), Some(0));
    Ok(())
}

#[cfg(unix)]
#[test]
fn heaps_and_shared_objects_keep_within_the_drivers_count_of_allocations() -> Result {
    use drp2_core::{Backend, Registry, faults, kind};

    let mut vulkan = Vulkan::new(&Default::default())?;
    vulkan.gpu.adapter.properties.limits.max_memory_allocation_count = 4;
    let desc = BufferDesc { size_bytes: 1, usage: BufferUsage::STORAGE };
    let mut buffers = Registry::<kind::Buffer>::new(0);
    let mut export = |vulkan: &mut Vulkan| {
        // SAFETY: the description is valid, and the slot is new.
        buffers.insert("", desc, None, |buffer| unsafe { vulkan.export_buffer(buffer) }.map(drop))
    };
    let first = match export(&mut vulkan) {
        Err(error) if error.rule == faults::NOT_OFFERED => return skip(error),
        exported => exported?,
    };
    export(&mut vulkan)?;
    assert_eq!(export(&mut vulkan).unwrap_err().rule, faults::OUT_OF_MEMORY);
    // SAFETY: no work has used it.
    unsafe { vulkan.destroy(first.erase()) };

    let mut device = Device::new(vulkan);
    let heap = HeapDesc { size_bytes: MIB, class: device.memory_needs(desc)?.unwrap().class };
    device.create_heap("", &heap)?;
    assert_eq!(device.create_heap("", &heap).unwrap_err().rule, faults::OUT_OF_MEMORY);
    Ok(())
}
