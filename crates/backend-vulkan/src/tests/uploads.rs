//! Direct writes, staged writes, and the ring that stages them.

use std::time::Duration;

use drp2::{Extent3d, TexelLayout, TextureDimension, Waited};

use super::*;

const RING_BYTES: u64 = 64 * KIB;

fn small_ring(vulkan: &mut Vulkan) {
    vulkan.ring.max_bytes = RING_BYTES;
}

fn staged_through_a_small_ring(vulkan: &mut Vulkan) {
    stage_everything(vulkan);
    small_ring(vulkan);
}

#[test]
fn an_idle_mapped_buffer_is_written_with_no_gpu_work() -> Result {
    let device = &mut open();
    let is_mapped = device.backend().store.memory.window != Window::CLOSED;
    let buffer = buffer(device, "", 4)?;
    device.write_buffer(buffer, 1, &[5, 6])?;
    device.flush()?;
    assert_eq!(device.backend().queue.sent() == 0, is_mapped);
    assert_eq!(device.read_buffer(buffer)?, [0, 5, 6, 0]);
    Ok(())
}

#[test]
fn frames_queue_up_behind_a_busy_gpu_and_each_sees_its_own_data() -> Result {
    for device in &mut both_memory_paths() {
        let (uniform, log) = (buffer(device, "", 1)?, buffer(device, "", 32)?);
        let stall = Stall::new(device);
        for frame in 0..32 {
            device.write_buffer(uniform, 0, &[frame])?;
            let copy =
                |encoder: &mut Encoder| encoder.copy_buffer_to_buffer(uniform, log, frame.into());
            let serial = submit(device, copy)?;
            assert_eq!(device.wait_timeout(serial, Duration::from_micros(200))?, Waited::TimedOut);
        }
        device.release(uniform)?;
        assert_eq!((device.poll()?, device.counters().retired.objects), (Serial(0), 1));
        drop(stall);
        assert_eq!(device.read_buffer(log)?, Vec::from_iter(0..32));
        assert_eq!(device.counters().retired.objects, 0);
    }
    Ok(())
}

#[test]
fn the_ring_grows_while_the_gpu_still_reads_it() -> Result {
    let device = &mut open_with(stage_everything);
    let (buffer, data) = (buffer(device, "", 6 * MIB)?, noise(2, 6 * MIB));
    let stall = Stall::new(device);
    for (part, offset_bytes) in data.chunks(300_001).zip((0..).step_by(300_001)) {
        device.write_buffer(buffer, offset_bytes, part)?;
        if offset_bytes % 3 == 0 {
            device.flush()?;
        }
    }
    assert_eq!(device.backend().ring.capacity_bytes(), 4 * MIB);
    drop(stall);
    assert!(device.read_buffer(buffer)? == data);
    Ok(())
}

#[test]
fn a_buffer_upload_may_be_larger_than_the_ring() -> Result {
    let device = &mut open_with(staged_through_a_small_ring);
    let data = noise(3, 10 * RING_BYTES + 3);
    let buffer = buffer(device, "", data.len() as u64 + 3)?;
    device.write_buffer(buffer, 1, &data)?;
    assert!(device.read_buffer(buffer)? == [&[0], &data[..], &[0, 0]].concat());
    assert_eq!(device.backend().ring.capacity_bytes(), RING_BYTES);
    Ok(())
}

#[test]
fn a_texture_upload_may_be_larger_than_the_ring() -> Result {
    let device = &mut open_with(small_ring);
    let format = TextureFormat::Rgba8Unorm;
    // Cut into bands of rows, and into runs of whole images.
    for (width, height, depth) in [(101, 99, 3), (31, 33, 50)] {
        for dimension in [TextureDimension::D2, TextureDimension::D3] {
            let size = Extent3d { width, height, depth };
            let desc = TextureDesc::d2(1, 1, format, TextureUsage::COPY_DST);
            let texture = device.create_texture("", &TextureDesc { dimension, size, ..desc })?;
            let (bytes_per_row, rows_per_image) = (u64::from(width) * 4 + 3, height + 2);
            let layout = TexelLayout { offset_bytes: 5, bytes_per_row, rows_per_image };
            let data = noise(4, 5 + layout.footprint_bytes(format, size));
            device.write_texture_strided(texture, layout, &data)?;
            let rows = layout.rows(format, size).map(|row| &data[row.start as _..row.end as _]);
            assert!(device.read_texture(texture)?.texels == rows.collect::<Vec<_>>().concat());
        }
    }
    Ok(())
}

#[test]
fn a_large_write_is_shared_among_threads() -> Result {
    let data = noise(5, 9 * MIB + 1);
    for device in &mut both_memory_paths() {
        let buffer = buffer(device, "", data.len() as u64)?;
        device.write_buffer(buffer, 0, &data)?;
        assert!(device.read_buffer(buffer)? == data);
    }
    Ok(())
}

/// Small enough to wrap the ring many times, with sizes on both sides of what the host will zero.
#[test]
fn random_writes_copies_and_recycling_match_plain_memory() -> Result {
    const SIZES: [usize; 6] = [1, 7, 250, 256, 5_001, 150_002];
    for mut device in [open_with(small_ring), open_with(staged_through_a_small_ring)] {
        let (device, mut random) = (&mut device, fastrand::Rng::with_seed(6));
        let mut buffers = SIZES.map(|size| buffer(device, "", size as u64).unwrap());
        let mut model = SIZES.map(|size| vec![0; size]);
        let mut reads = Vec::new();
        for step in 0..3000 {
            let (to, from) = (random.usize(..SIZES.len()), random.usize(..SIZES.len()));
            let length = random.usize(1..=SIZES[to].min(SIZES[from]).min(30_000));
            let mut place = |size| if random.bool() { 0 } else { random.usize(..=size - length) };
            let (start, source) = (place(SIZES[to]), place(SIZES[from]));
            let slice = buffers[from].slice(source as u64, length as u64);
            match random.u8(..16) {
                0..7 => {
                    let data = noise(step, length as u64);
                    device.write_buffer(buffers[to], start as u64, &data)?;
                    model[to][start..][..length].copy_from_slice(&data);
                }
                7..10 if to != from || start.abs_diff(source) >= length => {
                    let mut encoder = device.encoder("")?;
                    encoder.copy_buffer_to_buffer(slice, buffers[to], start as u64)?;
                    device.enqueue([encoder.finish()?])?;
                    let bytes = model[from][source..][..length].to_vec();
                    model[to][start..][..length].copy_from_slice(&bytes);
                }
                10 | 11 => {
                    let expected = model[from][source..][..length].to_vec();
                    reads.push((step, device.request_buffer(slice)?, expected));
                }
                12 | 13 => {
                    device.release(buffers[to])?;
                    buffers[to] = buffer(device, "", SIZES[to] as u64)?;
                    model[to].fill(0);
                }
                14 => device.wait_idle()?,
                _ => device.flush().map(drop)?,
            }
        }
        for (step, readback, expected) in reads {
            assert!(device.wait_readback(readback)? == expected, "the read at step {step}");
        }
    }
    Ok(())
}
