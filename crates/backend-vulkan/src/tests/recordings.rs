//! Replays that are unfinished, and what a replay adds to its recording.

use drp2::{Recording, TextureRegion};

use super::*;

fn record(device: &mut Device, record: impl FnOnce(&mut Encoder) -> Result) -> Result<Recording> {
    let mut encoder = device.encoder("")?;
    record(&mut encoder)?;
    device.create_recording("", &encoder.finish()?)
}

#[test]
fn a_write_waits_its_turn_behind_unfinished_replays_and_is_direct_after_them() -> Result {
    for device in &mut both_memory_paths() {
        let (kernel, count) = (Kernel::increment(device)?, buffer(device, "", 4)?);
        let group = kernel.bind(device, count)?;
        let recording = record(device, |encoder| kernel.run(encoder, group))?;
        let stall = Stall::new(device);
        let mut frames = Vec::new();
        for start in [10_u32, 20, 30] {
            device.write_buffer(count, 0, &start.to_le_bytes())?;
            submit(device, |encoder| encoder.replay(recording).and(encoder.replay(recording)))?;
            // Only replays have used the buffer when the second write comes.
            if start > 10 {
                frames.push(device.request_buffer(count)?);
            }
        }
        device.flush()?;
        drop(stall);
        for (frame, expected) in frames.into_iter().zip([22, 32]) {
            assert_eq!(words(device.wait_readback(frame)?), [expected]);
        }
        device.write_buffer(count, 0, &[1])?;
        let Vulkan { writes, store, .. } = device.backend();
        assert_eq!(writes.is_empty(), store.memory.window != Window::CLOSED);
    }
    Ok(())
}

#[test]
fn making_a_recording_leaves_queued_work_and_unwritten_resources_as_they_were() -> Result {
    let device = &mut open_with(stage_everything);
    let dirty = buffer(device, "", 64)?;
    device.write_buffer(dirty, 0, &[9; 64])?;
    device.release(dirty).and(device.wait_idle())?;
    let (source, copy) = (buffer(device, "", 64)?, buffer(device, "", 64)?);
    device.write_buffer(source, 0, &[5; 8])?;
    let recording = record(device, |encoder| encoder.copy_buffer_to_buffer(source, copy, 0))?;
    assert_eq!(device.read_buffer(copy)?, [0; 64]);
    submit(device, |encoder| encoder.replay(recording))?;
    assert_eq!(device.read_buffer(copy)?, [[5; 8].as_slice(), &[0; 56]].concat());
    Ok(())
}

#[test]
fn a_replay_zeroes_only_what_it_keeps_and_then_adds_no_barrier() -> Result {
    let device = &mut open();
    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
    let desc = TextureDesc::d2(2, 2, TextureFormat::Rgba8Unorm, usage).mipmapped();
    let (cleared, kept) = (device.create_texture("", &desc)?, device.create_texture("", &desc)?);
    let barriers = |device: &mut Device, recording| {
        let before = device.backend().barriers.recorded;
        submit(device, |encoder| encoder.replay(recording))?;
        Result::<_>::Ok(device.backend().barriers.recorded - before)
    };
    let clear = record(device, |encoder| clear_to_white(encoder, "", cleared))?;
    assert_eq!([barriers(device, clear)?, barriers(device, clear)?], [1, 0]);

    let colors = [ColorAttachment::keep(kept)];
    let keep = record(device, |encoder| {
        encoder.render_pass("", &RenderPassDesc::colors(&colors)).map(drop)
    })?;
    assert_eq!([barriers(device, keep)?, barriers(device, keep)?], [2, 0]);
    device.write_texture(kept, &[3; 16])?;
    assert_eq!(barriers(device, keep)?, 1);
    assert_eq!(device.read_texture(kept)?.texels, [3; 16]);
    assert_eq!(device.read_texture(cleared)?.texels, [255; 16]);
    let untouched = TextureRegion { mip_level: 1, ..cleared.into() };
    assert_eq!(device.read_texture(untouched)?.texels, [0; 4]);
    Ok(())
}
