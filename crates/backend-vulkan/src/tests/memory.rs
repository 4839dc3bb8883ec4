//! Recycling: it happens, it shows nothing of a former owner, and it keeps long runs flat.

use drp2::{Extent3d, TextureRegion};

use super::*;
use crate::backend::SUBMITS_PER_SWEEP;

fn allocation_count(device: &Device) -> usize {
    device.backend().store.memory.leased.objects
}

#[test]
fn a_recycled_buffer_reads_as_zero_to_copies_and_shaders() -> Result {
    for device in &mut both_memory_paths() {
        let kernel = Kernel::increment(device)?;
        for (size_bytes, runs_shader) in [(8, false), (8, true), (MIB, false), (MIB, true)] {
            let old = buffer(device, "", size_bytes)?;
            let raw = device.backend().buffers[old.slot()].block.raw;
            device.write_buffer(old, 0, &vec![0xff; size_bytes as usize])?;
            device.release(old).and(device.wait_idle())?;

            let new = buffer(device, "", size_bytes)?;
            assert_eq!(device.backend().buffers[new.slot()].block.raw, raw);
            if runs_shader {
                let group = kernel.bind(device, new)?;
                submit(device, |encoder| kernel.run(encoder, group))?;
            }
            let mut expected = vec![0; size_bytes as usize];
            expected[0] = runs_shader.into();
            assert!(device.read_buffer(new)? == expected);
        }
    }
    Ok(())
}

#[test]
fn a_recycled_texture_reads_as_zero_however_it_is_first_used() -> Result {
    type FirstUse = fn(&mut Device, Texture) -> Result;
    let uses: [FirstUse; 4] = [
        |_, _| Ok(()),
        |device, texture| {
            let corner = TextureRegion { size: Some(Extent3d::d2(1, 1)), ..texture.into() };
            device.write_texture(corner, &[0; 4])
        },
        |device, texture| load(device, texture, None),
        |device, texture| {
            load(device, texture, Some(drp2::Rect { x: 1, y: 1, width: 2, height: 2 }))
        },
    ];
    fn load(device: &mut Device, texture: Texture, render_area: Option<drp2::Rect>) -> Result {
        let colors = [ColorAttachment::keep(texture)];
        let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
        submit(device, |encoder| encoder.render_pass("", &desc).map(drop)).map(drop)
    }
    let device = &mut open();
    for first_use in uses {
        let old = target(device, "", 4)?;
        let raw = device.backend().textures[old.slot()].raw;
        submit(device, |encoder| clear_to_white(encoder, "", old))?;
        device.release(old).and(device.wait_idle())?;

        let new = target(device, "", 4)?;
        assert_eq!(device.backend().textures[new.slot()].raw, raw);
        first_use(device, new)?;
        assert_eq!(device.read_texture(new)?.texels, [0; 64]);
    }
    Ok(())
}

#[test]
fn a_recycled_descriptor_set_names_only_its_new_buffer() -> Result {
    let device = &mut open();
    let kernel = Kernel::increment(device)?;
    let buffers = [(); 2].map(|()| buffer(device, "", 4).unwrap());
    let mut sets = Vec::new();
    for buffer in buffers {
        let group = kernel.bind(device, buffer)?;
        sets.push(device.backend().bindings.set(group.slot()));
        submit(device, |encoder| kernel.run(encoder, group))?;
        device.release(group).and(device.wait_idle())?;
    }
    assert_eq!(sets[0], sets[1]);
    assert_eq!(buffers.map(|buffer| device.read_buffer(buffer).unwrap()), [[1, 0, 0, 0]; 2]);
    Ok(())
}

#[test]
fn frames_that_create_and_release_everything_stay_flat() -> Result {
    for device in &mut both_memory_paths() {
        let kernel = Kernel::increment(device)?;
        let mut counts = Vec::new();
        for _ in 0..2 * SUBMITS_PER_SWEEP + 50 {
            let (buffer, texture) = (buffer(device, "", 8 * KIB)?, target(device, "", 32)?);
            let group = kernel.bind(device, buffer)?;
            device.write_buffer(buffer, 0, &[1; 8192])?;
            device.write_texture(texture, &[1; 4096])?;
            let readback = device.request_buffer(buffer)?;
            submit(device, |encoder| kernel.run(encoder, group))?;
            device.release(group).and(device.release(buffer))?;
            device.release(texture).and(device.release(readback))?;
            device.wait_idle()?;
            let Vulkan { queue, bindings, ring, .. } = device.backend();
            let pools = (queue.batch_count(), bindings.pool_count(kernel.layout.slot()));
            counts.push((allocation_count(device), pools, ring.capacity_bytes()));
        }
        counts.dedup();
        assert_eq!(counts, [(4, (1, 1), MIB)]);
    }
    Ok(())
}

#[test]
fn spares_that_nobody_wants_are_destroyed() -> Result {
    let device = &mut open();
    let (spare_buffer, spare_texture) = (buffer(device, "", KIB)?, target(device, "", 4)?);
    device.release(spare_buffer).and(device.release(spare_texture))?;
    assert_eq!(allocation_count(device), 2);
    for _ in 0..2 * SUBMITS_PER_SWEEP {
        submit(device, |_| Ok(()))?;
    }
    assert_eq!(allocation_count(device), 0);
    Ok(())
}
