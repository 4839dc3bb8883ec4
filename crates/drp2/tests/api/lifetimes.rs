//! When native objects go, with completion under the test's control.

use std::time::Duration;

use drp2::{backend::Completion, *};

use crate::{scene::Scene, support::*};

#[test]
fn nothing_is_freed_or_reused_while_completion_is_held_for_100_frames() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let log = device.create_buffer("log", 100, TRANSFER)?;
        let mut serials = Vec::new();
        for frame in 0..100 {
            let buffer = device.create_buffer_with("frame", TRANSFER, &[frame])?;
            submit(&mut device, |encoder| {
                encoder.copy_buffer_to_buffer(buffer, log, frame.into())
            })?;
            device.release(buffer)?;
            serials.push(device.flush()?);
        }
        let counters = device.counters();
        assert_eq!((control.object_count(), counters.live.objects), (101, 1));
        assert_eq!(counters.retired, Tally { objects: 100, size_bytes: 100 });
        assert_eq!(counters.reserves.pooled, Tally::default());
        assert_eq!((counters.submitted, counters.completed), (Serial(100), Serial(0)));
        assert_eq!(device.wait_timeout(serials[0], Duration::from_millis(1))?, Waited::TimedOut);
        for (done, serial) in serials.into_iter().enumerate() {
            control.complete(serial);
            assert_eq!(device.wait_timeout(serial, Duration::from_secs(60))?, Waited::Done);
            assert_eq!(
                [control.object_count() - 1, device.counters().retired.objects],
                [99 - done; 2]
            );
        }
        control.set_completion(Completion::OnSubmit);
        assert_eq!(device.read_buffer(log)?, Vec::from_iter(0..100));
        Ok(())
    });
}

#[test]
fn ten_thousand_small_submits_with_random_delays_give_the_right_bytes() {
    const SUBMITS: u32 = 10_000;
    on_each_steered(Completion::OnWait, |mut device, control| {
        let mut rng = fastrand::Rng::with_seed(1);
        let log = device.create_buffer("log", u64::from(SUBMITS) * 4, TRANSFER)?;
        let mut source = device.create_buffer("source", 4, TRANSFER)?;
        for n in 0..SUBMITS {
            device.write_buffer(source, 0, &n.to_le_bytes())?;
            submit(&mut device, |e| e.copy_buffer_to_buffer(source, log, u64::from(n) * 4))?;
            if rng.u8(..4) == 0 {
                device.release(source)?;
                source = device.create_buffer("source", 4, TRANSFER)?;
            }
            if rng.u8(..16) == 0 {
                control.complete(Serial(control.submitted().0.saturating_sub(rng.u64(..40))));
            }
        }
        assert_eq!(read_words(&mut device, log)?, Vec::from_iter(0..SUBMITS));
        assert_eq!(control.object_count(), 2);
        Ok(())
    });
}

#[test]
fn what_work_reaches_only_through_its_dependents_waits_too() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(&mut device)?;
        scene.draw(&mut device)?;
        let objects = control.object_count();
        scene.residency.evict_all(&mut device)?;
        assert_eq!((control.object_count(), device.counters().live.objects), (objects, 0));
        control.complete(control.submitted());
        device.wait_idle()?;
        assert_eq!(control.object_count(), 0);
        Ok(())
    });
}

#[test]
fn a_readback_arrives_without_blocking() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let buffer = device.create_buffer_with("", TRANSFER, &[4, 5])?;
        let ticket = device.request_buffer(buffer)?;
        assert_eq!(device.poll_readback(ticket)?, None);
        assert_eq!(device.wait_readback_timeout(ticket, Duration::from_millis(1))?, None);
        control.complete(control.submitted());
        while device.poll_readback(ticket)?.is_none() {
            std::thread::yield_now();
        }
        assert_eq!(device.poll_readback(ticket)?, Some(&[4, 5][..]));
        Ok(())
    });
}

#[test]
fn a_producer_that_outruns_the_gpu_is_held_back() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let buffer = device.create_buffer("", 4, TRANSFER)?;
        let producer = std::thread::spawn(move || {
            (0..300).try_for_each(|_| {
                device.write_buffer(buffer, 0, &[1; 4]).and(device.flush()).map(drop)
            })
        });
        while control.submitted() < Serial(256) {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(20));
        assert_eq!(control.submitted(), Serial(256));
        control.complete(Serial(256));
        producer.join().unwrap()
    });
}

#[test]
fn counters_count_by_kind() {
    on_each_backend(|device| {
        let desc = TextureDesc::d2(4, 2, TextureFormat::Rgba8Unorm, TextureUsage::COPY_DST);
        let texture = device.create_texture("", &desc)?;
        device.create_buffer("", 10, TRANSFER)?;
        device.create_buffer("", 5, TRANSFER)?;
        device.write_texture(texture, &[0; 32])?;
        let (counters, backend) = (device.counters(), device.adapter().backend);
        assert_eq!(counters.live, Tally { objects: 3, size_bytes: 47 });
        assert_eq!(counters.live_of(ObjectKind::Buffer), Tally { objects: 2, size_bytes: 15 });
        assert_eq!(counters.reserves.staging_bytes, if backend == "null" { 0 } else { 32 });
        device.release(texture)?;
        device.wait_idle()?;
        let reserves = device.counters().reserves;
        assert_eq!(
            (reserves.staging_bytes, reserves.pooled.objects),
            (0, usize::from(backend == "vulkan"))
        );
        Ok(())
    });
}

#[test]
fn a_shutdown_names_what_was_left_alive_and_frees_it() {
    on_each_steered(Completion::OnWait, |mut device, control| {
        let buffer = device.create_buffer_with("forgotten", BufferUsage::UNIFORM, &[0; 16])?;
        let entry = LayoutEntry::new(0, BindingType::UniformBuffer, ShaderStages::COMPUTE);
        let layout = device.create_bind_group_layout("shape", &[entry])?;
        device.create_bind_group("holder", layout, &[BindGroupEntry::new(0, buffer)])?;
        let released = device.create_buffer_with("released", TRANSFER, &[1])?;
        device.release(released)?;
        let _unsubmitted = device.encoder("half done")?;

        let report = device.shutdown();
        let labels: Vec<_> = report.left_alive.iter().map(|object| &object.label).collect();
        assert_eq!(labels, ["half done", "holder", "forgotten", "shape"]);
        assert!(report.to_string().contains("left alive: buffer \"forgotten\""), "{report}");
        assert_eq!((report.failure, control.object_count()), (None, 0));
        Ok(())
    });
    assert!(open(backend::BackendKind::ALL[0]).shutdown().is_clean());
}

#[test]
fn a_plain_drop_is_safe_with_work_in_flight() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(&mut device)?;
        let target = scene.draw(&mut device)?;
        device.request_texture(target)?;
        drop(device);
        assert_eq!(control.submitted(), Serial(1));
        Ok(())
    });
}

#[test]
fn a_gpu_that_is_far_behind_blocks_neither_a_ticket_nor_an_update() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(&mut device)?;
        let buffer = device.create_buffer("", 1, TRANSFER)?;
        for value in 0..=255 {
            device.write_buffer(buffer, 0, &[value])?;
            device.flush()?;
        }
        let ticket = device.request_buffer(buffer)?;
        assert_eq!(device.poll_readback(ticket)?, None);
        assert_eq!(device.wait_readback_timeout(ticket, Duration::from_millis(1))?, None);
        scene.residency.evict(&mut device, scene.image)?;
        scene.residency.update(&mut device)?;

        // Letting work complete again wakes a wait that has begun.
        let waiter = std::thread::spawn(move || device.wait_readback(ticket).map(<[u8]>::to_vec));
        std::thread::sleep(Duration::from_millis(10));
        control.set_completion(Completion::OnSubmit);
        assert_eq!(waiter.join().unwrap()?, [255]);
        Ok(())
    });
}

#[test]
fn what_was_left_to_the_device_does_not_stand_in_the_way_of_a_release() -> Result {
    for &kind in backend::BackendKind::ALL {
        let mut device = open(kind);
        let desc = TextureDesc::d2(1, 1, TextureFormat::R8Unorm, TextureUsage::TEXTURE_BINDING);
        let viewed = |device: &mut Device| {
            let texture = device.create_texture("", &desc)?;
            let view = device.create_texture_view("", texture, &TextureViewDesc::default())?;
            device.bequest().leave([view.erase()]);
            Result::<_>::Ok(texture)
        };
        let texture = viewed(&mut device)?;
        device.release(texture)?;
        let texture = viewed(&mut device)?;
        assert_eq!(device.release_all(vec![texture.erase()]), []);
        assert!(device.shutdown().is_clean());
    }
    Ok(())
}
