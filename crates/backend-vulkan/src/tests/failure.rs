//! Running out of memory, and losing the device.

use drp2::Code;

use super::*;
use crate::VulkanOptions;

#[test]
fn out_of_memory_is_an_error_that_changes_nothing() -> Result {
    let device = &mut open_with(|vulkan| {
        stage_everything(vulkan);
        vulkan.store.memory.max_allocation_bytes = MIB;
    });
    assert_eq!(buffer(device, "", 2 * MIB).unwrap_err().code(), Code::OutOfMemory);
    assert_eq!(target(device, "", 1024).unwrap_err().code(), Code::OutOfMemory);
    assert_eq!(device.counters().live.size_bytes, 0);

    // The ring cannot grow, so it waits for room instead.
    let (buffer, data) = (buffer(device, "", MIB)?, noise(1, MIB));
    for _ in 0..3 {
        data.chunks(1 << 18)
            .zip((0..).step_by(1 << 18))
            .try_for_each(|(part, offset_bytes)| device.write_buffer(buffer, offset_bytes, part))?;
    }
    assert!(device.read_buffer(buffer)? == data);
    Ok(())
}

#[test]
fn a_lost_device_fails_every_later_call() -> Result {
    let device = &mut open();
    let (texture, buffer) = (target(device, "", 4)?, buffer(device, "", 4)?);
    let stall = Stall::new(device);
    let serial = submit(device, |encoder| clear_to_white(encoder, "", texture))?;
    drop(stall);
    let Vulkan { gpu, queue, .. } = device.backend();
    let beyond_all_work = vk::SemaphoreSignalInfo::default().semaphore(queue.timeline).value(1000);
    // SAFETY: the queue is idle, and has signalled only smaller values.
    unsafe { gpu.device.signal_semaphore(&beyond_all_work) }.unwrap();

    let results = [
        device.wait(serial),
        device.write_buffer(buffer, 0, &[1]),
        device.read_texture(texture).map(drop),
        target(device, "", 4).map(drop),
        submit(device, |_| Ok(())).map(drop),
    ];
    assert_eq!(results.map(|result| result.unwrap_err().code()), [Code::DeviceLost; 5]);
    Ok(())
}

#[test]
fn an_unknown_adapter_is_refused_with_the_names_of_the_known() -> Result {
    let error = Vulkan::new(&VulkanOptions { adapter: Some("no such".into()) }).unwrap_err();
    let name = &Vulkan::adapters()?[0].0.name;
    assert!(error.to_string().contains(name), "{error}");
    let chosen = Vulkan::new(&VulkanOptions { adapter: Some(name.to_uppercase()) })?;
    assert_eq!(&chosen.gpu.adapter.info.name, name);
    Ok(())
}
