//! Memory and semaphores that go from the host's device to a second one, by file descriptor.

use drp2::backend::{Vulkan, VulkanOptions};

use crate::rig::*;

/// `None`, with a notice, if the driver cannot do it and the error says so.
fn offered<T>(what: &str, outcome: Result<T>) -> Option<T> {
    let notice = |error: &Error| {
        assert_eq!((error.rule.id, error.code()), ("NOT_OFFERED", Code::UnsupportedCapability));
        not_run(format_args!("sharing {what}, of which only the refusal was checked: {error}"));
    };
    outcome.inspect_err(notice).ok()
}

fn hand_over<K: Stored>(
    (from, released): (&mut Device, Handle<K>),
    (to, acquired): (&mut Device, Handle<K>),
) -> Result {
    from.release_external(released).and_then(|serial| from.wait(serial))?;
    to.acquire_external(truly(acquired))
}

#[test]
fn two_devices_take_turns_with_shared_memory_and_signal_each_other() {
    on_host(|rig| {
        let first = &mut rig.device();
        let adapter = Some(first.adapter().name.clone());
        let second = &mut Device::new(Vulkan::new(&VulkanOptions { adapter })?);
        share_a_texture(first, second)?;
        share_a_buffer(first, second)?;
        share_semaphores(first, second)
    });
}

fn share_a_texture(first: &mut Device, second: &mut Device) -> Result {
    let Some((ours, memory)) = offered("a texture", first.export_texture("", &desc())) else {
        return Ok(());
    };
    let theirs = second.import_texture("", truly(memory))?;
    assert_eq!(refusal(second.read_texture(theirs)), "SHARING");
    first.write_texture(ours, &HOSTS)?;
    hand_over((first, ours), (second, theirs))?;
    assert_eq!(refusal(first.read_texture(ours)), "SHARING");
    let brush = Brush::new(second)?;
    submit(second, |encoder| brush.draw(encoder, theirs))?;
    hand_over((second, theirs), (first, ours))?;
    assert_eq!(first.read_texture(ours)?.texels, HALF_WHITE);
    second.release(theirs).and(first.release(ours))
}

fn share_a_buffer(first: &mut Device, second: &mut Device) -> Result {
    let desc = BufferDesc { size_bytes: 6, usage: TRANSFER };
    let Some((ours, memory)) = offered("a buffer", first.export_buffer("", &desc)) else {
        return Ok(());
    };
    let copy = || SharedMemory { fd: memory.fd.try_clone().unwrap(), ..memory };
    let foreign = SharedMemory { uuids: [[0xff; 16]; 2], ..copy() };
    let larger = SharedMemory { desc: BufferDesc { size_bytes: 1 << 24, ..desc }, ..copy() };
    for wrong in [foreign, larger] {
        assert_eq!(refusal(second.import_buffer("", truly(wrong))), "SHARING");
    }
    let theirs = second.import_buffer("", truly(memory))?;
    first.write_buffer(ours, 1, &[7])?;
    hand_over((first, ours), (second, theirs))?;
    first.release(ours)?;
    assert_eq!(second.read_buffer(theirs)?, [0, 7, 0, 0, 0, 0]);
    Ok(())
}

/// A buffer goes there and back with no wait on the host, so only the semaphore orders the turns.
fn share_semaphores(first: &mut Device, second: &mut Device) -> Result {
    const SIZE_BYTES: usize = 32 << 20;
    for kind in [vk::SemaphoreType::BINARY, vk::SemaphoreType::TIMELINE] {
        let what = format!("a {kind:?} semaphore");
        let Some((ours, fd)) = offered(&what, first.export_semaphore(kind)) else { continue };
        let theirs = second.import_semaphore(truly(fd))?;
        let desc = BufferDesc { size_bytes: SIZE_BYTES as u64, usage: TRANSFER };
        let (exported, memory) = first.export_buffer("", &desc)?;
        let imported = second.import_buffer("", truly(memory))?;

        let mut sides = [(&mut *first, exported, &ours), (&mut *second, imported, &theirs)];
        for turn in 1..=4 {
            let at = |shared: &SharedSemaphore| match kind {
                vk::SemaphoreType::BINARY => HostSemaphore::Binary(shared.raw()),
                _ => HostSemaphore::Timeline(shared.raw(), turn.into()),
            };
            let [(writer, written, signalled), (reader, read, awaited)] = &mut sides;
            let bytes = vec![turn; SIZE_BYTES];
            writer.write_buffer(*written, 0, &bytes)?;
            writer.release_external(*written)?;
            writer.signal(truly(Signal(at(signalled))))?;
            reader.wait_for(truly(Wait(at(awaited))))?;
            reader.acquire_external(truly(*read))?;
            assert!(reader.read_buffer(*read)? == bytes, "turn {turn} with {what}");
            sides.reverse();
        }
        second.close_semaphore(theirs).and(first.close_semaphore(ours))?;
    }
    Ok(())
}
