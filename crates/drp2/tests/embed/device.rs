//! A borrowed device.

use std::sync::{Arc, Mutex};

use drp2::backend::Vulkan;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use crate::rig::*;

/// Leaves work in flight, and many kinds of object alive.
fn busy(device: &mut Device, target: Texture) -> Result {
    let (brush, increment) = (Brush::new(device)?, Kernel::increment(device)?);
    let count = storage(device, 4)?;
    increment.run(device, &[count.into()])?;
    device.request_buffer(count)?;
    device.write_texture(target, &HOSTS)?;
    submit(device, |encoder| brush.draw(encoder, target))
}

#[test]
fn the_host_lends_device_image_and_semaphore_drops_us_and_then_uses_and_destroys_them() {
    on_new_host(Host::new, |rig| {
        let (image, timeline) =
            (rig.image(SAMPLED), rig.host.semaphore(vk::SemaphoreType::TIMELINE));
        let mut device = rig.device();
        let offer = HostImage { hand_back: SOURCE.into(), ..image.offer(SAMPLED, Grant::all()) };
        let target = device.borrow_for_frame("host's", truly(offer))?;
        let brush = Brush::new(&mut device)?;
        submit(&mut device, |encoder| brush.draw(encoder, target))?;
        device.end_frame()?;
        device.signal(truly(Signal(HostSemaphore::Timeline(timeline.raw, 1))))?;
        drop(device);
        assert_eq!(spy::deeds(timeline.raw), [Deed::Signal]);

        let commands = rig.host.commands();
        commands.submit(&[(&timeline, 1)], &[(&timeline, 2)]);
        commands.wait();
        assert_eq!(image.read(SOURCE), HALF_WHITE);
        Ok(())
    });
}

#[test]
fn fifty_devices_on_one_host_leave_nothing_behind() {
    on_host(|rig| {
        let image = rig.image(SAMPLED);
        for _ in 0..50 {
            let mut device = rig.device();
            let target = device.borrow_for_frame("", truly(image.offer(SAMPLED, Grant::all())))?;
            busy(&mut device, target)?;
            assert!(spy::owned_count() > 10);
            drop(device);
            assert_eq!(spy::owned_count(), 0);
        }
        assert_eq!(image.read(SAMPLED), HALF_WHITE);
        Ok(())
    });
}

#[test]
fn two_devices_share_a_host_and_pass_an_image_between_them_with_no_wait() {
    on_host(|rig| {
        let image = rig.image(SAMPLED);
        let (mut first, mut second) = (rig.device(), rig.device());
        let (brush, sampler) = (Brush::new(&mut first)?, Kernel::sampler(&mut second)?);
        let seen = storage(&mut second, 8)?;

        let drawn = first.begin_loan("", truly(image.offer(SAMPLED, Grant::all())))?;
        submit(&mut first, |encoder| brush.draw(encoder, drawn.handle()))?;
        assert_eq!(second.read_texture(drawn.handle()).unwrap_err().code(), Code::InvalidHandle);
        assert_eq!(second.give_back(drawn).unwrap_err().code(), Code::InvalidHandle);
        first.end_frame()?;

        let sampled = second.borrow_for_frame("", truly(image.offer(SAMPLED, Grant::READ)))?;
        sampler.run(&mut second, &[sampled.into(), seen.into()])?;
        drop(first);
        assert_eq!(second.read_buffer(seen)?, HALF_WHITE);
        Ok(())
    });
}

#[test]
fn waiting_and_dropping_do_not_wait_for_later_work_of_the_hosts() {
    on_host(|rig| {
        let gate = rig.host.semaphore(vk::SemaphoreType::TIMELINE);
        let mut device = rig.device();
        let ours = texture(&mut device)?;
        submit(&mut device, |encoder| pass(encoder, ColorAttachment::clear(ours, WHITE)))?;
        let stuck = rig.host.commands();
        stuck.submit(&[(&gate, 1)], &[]);
        let is_software = device.adapter().kind == AdapterKind::Software;
        let (is_done, _device) = rig.before_opening(&gate, || {
            device.wait_idle().unwrap();
            let kept = (!is_software).then_some(device);
            // SAFETY: the fence is this device's.
            (unsafe { rig.host.device.get_fence_status(stuck.fence) }, kept)
        });
        if !is_software {
            not_run("a drop behind stuck work, since a GPU's driver may wait to free memory");
        }
        assert_eq!(is_done, Ok(false));
        stuck.wait();
        Ok(())
    });
}

#[test]
fn capabilities_follow_what_the_host_enabled() {
    let frugal = || Host::with(&[], |_| Features::needed());
    on_new_host(frugal, |rig| {
        let device = &mut rig.device();
        let can = device.capabilities();
        assert!(
            !can.supports_fp64 && !can.supports_indirect_draws && !can.supports_depth_bias_clamp
        );
        assert_eq!(can.limits.max_sampler_anisotropy, 1);
        assert_eq!(can.limits.max_indirect_draws, 1);
        assert_eq!(can.limits.max_binding_array_textures_per_stage, 0);
        #[cfg(unix)]
        {
            let memory = device.export_texture("", &desc()).unwrap_err();
            assert!(memory.to_string().contains("VK_KHR_external_memory_fd"), "{memory}");
            let semaphore = device.export_semaphore(vk::SemaphoreType::BINARY).unwrap_err();
            assert!(semaphore.to_string().contains("VK_KHR_external_semaphore_fd"), "{semaphore}");
            assert_eq!([memory.code(), semaphore.code()], [Code::UnsupportedCapability; 2]);
        }
        let ours = texture(device)?;
        busy(device, ours)?;
        assert_eq!(device.read_texture(ours)?.texels, HALF_WHITE);
        Ok(())
    });
}

#[test]
fn features_are_found_in_any_structure_and_a_missing_one_is_named() {
    on_host(|rig| {
        let borrow = |info: vk::DeviceCreateInfo| {
            rig.describe(|host| Device::borrow(truly(HostDevice { device_info: &info, ..host })))
        };
        let mut fewer = Features::needed();
        fewer.v13.synchronization2 = vk::FALSE;
        let error = borrow(fewer.add_to(Default::default())).unwrap_err();
        assert!(error.to_string().contains("synchronization2"), "{error}");

        let mut needed = Features::needed();
        let mut core = vk::PhysicalDeviceFeatures2::default().features(needed.core);
        let mut timelines =
            vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
        let mut layouts = vk::PhysicalDeviceUniformBufferStandardLayoutFeatures::default()
            .uniform_buffer_standard_layout(true);
        let info = vk::DeviceCreateInfo::default().push_next(&mut core).push_next(&mut needed.v13);
        borrow(info.push_next(&mut timelines).push_next(&mut layouts))?;

        let old = rig.describe(|host| {
            Device::borrow(truly(HostDevice { instance_info: &Default::default(), ..host }))
        });
        assert!(old.unwrap_err().to_string().contains("an instance for Vulkan 1.3"));
        Ok(())
    });
}

#[test]
fn the_hosts_allocator_supplies_the_memory_and_gets_it_back() {
    on_host(|rig| {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: rig.host.instance.clone(),
            device: rig.host.device.clone(),
            physical_device: rig.host.adapter,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: gpu_allocator::AllocationSizes::new(4 << 20, 4 << 20),
        });
        let shared = Arc::new(Mutex::new(allocator.unwrap()));
        let allocation_count = || shared.lock().unwrap().generate_report().allocations.len();
        let allocator = Some(shared.clone());
        let mut device =
            rig.describe(|host| Device::borrow(truly(HostDevice { allocator, ..host })))?;
        let ours = texture(&mut device)?;
        assert_eq!(allocation_count(), 1);
        busy(&mut device, ours)?;
        assert_eq!(device.read_texture(ours)?.texels, HALF_WHITE);
        drop(device);
        assert_eq!(allocation_count(), 0);
        Ok(())
    });
}

#[test]
fn a_borrowed_device_recovers_only_on_a_backend_that_the_host_gives() {
    on_host(|rig| {
        let image = rig.image(SAMPLED);
        let device = &mut rig.device();
        let loan = device.begin_loan("", truly(image.offer(SAMPLED, Grant::all())))?;
        busy(device, loan.handle())?;
        assert_eq!(refusal(device.recover()), "CANNOT_REOPEN");
        device.recover_on(rig.describe(|host| Vulkan::try_from(truly(host)))?);
        assert_eq!(device.give_back(loan).unwrap_err().code(), Code::InvalidHandle);
        let again = device.borrow_for_frame("", truly(image.offer(SAMPLED, Grant::all())))?;
        assert_eq!(device.read_texture(again)?.texels, HALF_WHITE);
        Ok(())
    });
}
