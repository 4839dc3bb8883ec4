//! Faults at any backend call, the loss of a device, and recovery.

use std::time::Duration;

use drp2::{
    backend::{BackendKind, Completion, faults},
    residency::*,
    *,
};

use crate::{scene::Scene, support::*};

fn code<T>(outcome: Result<T>) -> Option<Code> {
    outcome.err().map(|error| error.code())
}

#[test]
fn a_loss_ends_each_pending_readback_once_and_the_next_frame_matches() {
    on_each_steered(Completion::OnWait, |mut device, control| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(&mut device)?;
        scene.check_frame(&mut device)?;
        let done = device.flush()?;
        let target = scene.draw(&mut device)?;
        let tickets = [(); 3].map(|()| device.request_texture(target).unwrap());
        let unfinished = device.flush()?;
        let (_, stale_work) = scene.record(&mut device)?;

        control.lose_device();
        assert!(device.is_lost());
        assert_eq!(code(device.poll_readback(tickets[0])), Some(Code::DeviceLost));
        assert_eq!(code(device.wait_readback(tickets[1])), Some(Code::DeviceLost));
        assert_eq!(code(scene.residency.update(&mut device)), Some(Code::DeviceLost));
        assert_eq!(scene.residency.state(scene.image)?, State::Lost);
        assert_eq!(scene.residency.state(scene.group)?, State::Lost);

        scene.residency.recover(&mut device)?;
        assert_eq!(code(device.wait_readback(tickets[2])), Some(Code::DeviceLost));
        for ticket in tickets {
            assert_eq!(code(device.poll_readback(ticket)), Some(Code::InvalidHandle));
        }
        assert_eq!(code(device.read_texture(target)), Some(Code::InvalidHandle));
        assert_eq!(code(device.submit([stale_work])), Some(Code::InvalidHandle));
        assert_eq!(code(device.wait(unfinished)), Some(Code::DeviceLost));
        assert_eq!(device.wait_timeout(done, Duration::ZERO)?, Waited::Done);
        assert!(!device.is_lost() && device.flush()? > unfinished);

        scene.check_frame(&mut device)?;
        scene.residency.evict_all(&mut device)?;
        assert!(device.shutdown().is_clean());
        Ok(())
    });
}

#[test]
fn a_loss_wakes_a_blocked_wait() {
    on_each_steered(Completion::Manual, |mut device, control| {
        device.create_buffer_with("", TRANSFER, &[1])?;
        let serial = device.flush()?;
        let waiter = std::thread::spawn(move || (device.wait(serial), device.shutdown()));
        std::thread::sleep(Duration::from_millis(10));
        control.lose_device();
        let (waited, report) = waiter.join().unwrap();
        assert_eq!(
            [code(waited), report.failure.map(|error| error.code())],
            [Some(Code::DeviceLost); 2]
        );
        Ok(())
    });
}

#[test]
fn each_class_of_resource_comes_through_a_loss_in_its_own_way() {
    on_each_steered(Completion::OnSubmit, |mut device, control| {
        let mut residency = Residency::new(Budget { memory_bytes: 100, frame_bytes: 100 });
        let mut add = |contents| residency.add_buffer("", 2, TRANSFER, contents);
        let (old, recent) = (add(Contents::bytes([1, 2]))?, add(Contents::bytes([3, 4]))?);
        let transient = add(Contents::transient())?;
        let external = residency.add_external("window");
        let theirs = device.create_buffer("", 2, TRANSFER)?;
        residency.set_external(&mut device, external, Some(theirs))?;
        for wanted in [old, recent, recent] {
            residency.get(&mut device, wanted)?;
            residency.get(&mut device, transient)?;
            residency.update(&mut device)?;
        }

        control.lose_device();
        device.recover()?;
        let all = [old, recent, transient, external];
        let states = |residency: &Residency| all.map(|each| residency.state(each).unwrap());
        assert_eq!(states(&residency), [State::Lost, State::Lost, State::Evicted, State::Lost]);
        assert_eq!(residency.get(&mut device, external)?, None);
        assert_eq!(
            states(&residency),
            [State::Lost, State::Recreating, State::Evicted, State::Lost]
        );
        residency.get(&mut device, old)?;
        residency.update(&mut device)?;
        assert_eq!(
            states(&residency),
            [State::Resident, State::Resident, State::Evicted, State::Lost]
        );
        let copy = residency.get(&mut device, old)?.unwrap();
        assert_eq!(device.read_buffer(copy)?, [1, 2]);
        let classes = all.map(|each| residency.class(each).unwrap());
        assert_eq!(classes[1..], [Class::Recreatable, Class::Transient, Class::External]);
        Ok(())
    });
}

#[test]
fn failing_each_call_of_a_scene_in_turn_never_leaks_or_spoils_later_frames() {
    for fault in [faults::OUT_OF_MEMORY, faults::DEVICE_LOST] {
        on_each_steered(Completion::OnWait, |mut device, control| {
            for calls in 0.. {
                let mut scene = Scene::new()?;
                let mut frame = |device: &mut Device| {
                    scene.residency.load_requested(device)?;
                    scene.check_frame(device)
                };
                control.fail_after(calls, fault);
                match frame(&mut device) {
                    Err(error) => assert_eq!(error.rule, fault, "call {calls}"),
                    Ok(()) if control.cancel_fault() => {
                        assert!(calls > 12);
                        break;
                    }
                    // The device made room and tried again.
                    Ok(()) => assert_eq!(fault, faults::OUT_OF_MEMORY),
                }
                if device.is_lost() {
                    device.recover()?;
                }
                frame(&mut device)?;
                scene.residency.evict_all(&mut device)?;
                device.wait_idle()?;
                assert_eq!(
                    (control.object_count(), device.counters().live.objects),
                    (0, 0),
                    "call {calls}"
                );
            }
            Ok(())
        });
    }
}

#[test]
fn a_recovered_device_keeps_its_restrictions() -> Result {
    let restrictions = serde_json::from_str(r#"{"max_buffer_size": 16}"#).unwrap();
    let mut device = Device::restricted(BackendKind::ALL[0].open(None)?, &restrictions);
    device.recover()?;
    assert_eq!(code(device.create_buffer("", 17, TRANSFER)), Some(Code::UnsupportedCapability));
    Ok(())
}

#[cfg(feature = "wgpu")]
#[test]
fn a_wgpu_device_that_is_really_gone_is_recovered() -> Result {
    let mut device = Device::new(backend::Wgpu::new(&Default::default())?);
    let buffer = device.create_buffer_with("", TRANSFER, &[1])?;
    device.backend().device().destroy();
    assert_eq!(code(device.read_buffer(buffer)), Some(Code::DeviceLost));
    assert!(device.is_lost());
    device.recover()?;
    let buffer = device.create_buffer_with("", TRANSFER, &[2])?;
    assert_eq!(device.read_buffer(buffer)?, [2]);
    Ok(())
}

#[test]
fn a_recovery_that_fails_at_any_call_can_be_tried_again() {
    on_each_steered(Completion::OnWait, |mut device, control| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(&mut device)?;
        for fault in [faults::OUT_OF_MEMORY, faults::DEVICE_LOST] {
            // The first is the opening of the device; the others bring back two resources.
            for calls in 0..5 {
                let target = scene.draw(&mut device)?;
                let ticket = device.request_texture(target)?;
                control.lose_device();
                control.fail_after(calls, fault);
                assert_eq!(refusal(scene.residency.recover(&mut device)), fault.id);
                assert_eq!(device.is_lost(), calls == 0 || fault == faults::DEVICE_LOST);
                scene.residency.recover(&mut device)?;
                let endings = [(); 2].map(|()| code(device.poll_readback(ticket)));
                assert_eq!(endings, [Some(Code::DeviceLost), Some(Code::InvalidHandle)]);
                scene.check_frame(&mut device)?;
            }
        }
        Ok(())
    });
}

#[test]
fn what_comes_back_does_not_crowd_out_the_next_frame() {
    on_each_steered(Completion::OnSubmit, |mut device, control| {
        let mut residency = Residency::new(Budget { memory_bytes: 2, frame_bytes: 2 });
        let mut add = |contents| residency.add_buffer("", 2, TRANSFER, contents);
        let (page, target) = (add(Contents::bytes([1, 2]))?, add(Contents::transient())?);
        residency.get(&mut device, page)?;
        residency.update(&mut device)?;
        control.lose_device();
        residency.recover(&mut device)?;
        assert_eq!(residency.state(page)?, State::Resident);
        assert!(residency.get(&mut device, target)?.is_some());
        Ok(())
    });
}

#[test]
fn a_closure_that_reports_another_loss_costs_no_copies() {
    on_each_backend(|device| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(device)?;
        let mistaken: Logical<kind::Sampler> =
            scene.residency.derive((), |_, ()| Err(faults::DEVICE_LOST.error()))?;
        assert_eq!(refusal(scene.residency.get(device, mistaken)), "DEVICE_LOST");
        scene.check_frame(device)
    });
}
