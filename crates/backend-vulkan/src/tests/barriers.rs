//! How many barriers there are, which the layer cannot judge.

use super::*;

/// How many barriers some work takes, once its buffers have been zeroed.
fn count(device: &mut Device, record: impl Fn(&mut Encoder) -> Result) -> Result<usize> {
    submit(device, &record)?;
    let before = device.backend().barriers.recorded;
    submit(device, &record)?;
    Ok(device.backend().barriers.recorded - before)
}

#[test]
fn independent_dispatches_share_a_barrier_and_a_chain_has_one_per_link() -> Result {
    let device = &mut open();
    let kernel = Kernel::increment(device)?;
    let buffers = [(); 10].map(|()| buffer(device, "", 4).unwrap());
    let groups = buffers.map(|buffer| kernel.bind(device, buffer).unwrap());
    let run = |groups: [BindGroup; 10], encoder: &mut Encoder| {
        groups.into_iter().try_for_each(|group| kernel.run(encoder, group))
    };
    assert_eq!(count(device, |encoder| run(groups, encoder))?, 1);
    assert_eq!(count(device, |encoder| run([groups[0]; 10], encoder))?, 10);
    assert_eq!(device.read_buffer(buffers[0])?, 22_u32.to_le_bytes());
    Ok(())
}

#[test]
fn many_staged_writes_share_a_barrier() -> Result {
    let device = &mut open_with(stage_everything);
    let (buffer, data) = (buffer(device, "", 4 * KIB)?, noise(1, 4 * KIB));
    device.write_buffer(buffer, 0, &[7; 4096])?;
    device.flush()?;
    for (index, part) in data.chunks(16).enumerate().rev() {
        device.write_buffer(buffer, 16 * index as u64, part)?;
    }
    device.flush()?;
    assert_eq!(device.backend().barriers.recorded, 1);
    assert_eq!(device.read_buffer(buffer)?, data);
    Ok(())
}

/// The layer takes passes on one attachment to be ordered, though Vulkan does not.
#[test]
fn passes_on_one_target_have_a_barrier_between_them() -> Result {
    let device = &mut open();
    let texture = target(device, "", 4)?;
    let twice =
        |encoder: &mut Encoder| (0..2).try_for_each(|_| clear_to_white(encoder, "", texture));
    assert_eq!(count(device, twice)?, 2);
    Ok(())
}
