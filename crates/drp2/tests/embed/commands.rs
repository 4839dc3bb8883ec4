//! Work in a command buffer of the host's.

use std::{panic, time::Duration};

use crate::rig::*;

#[test]
fn each_way_to_learn_of_completion_brings_readbacks_and_retirement() {
    on_host(|rig| {
        let timeline = rig.host.semaphore(vk::SemaphoreType::TIMELINE);
        let device = &mut rig.device();
        for value in 1..=3 {
            let commands = rig.host.commands();
            let (fate, own_submits) = [
                (Fate::Submitted, 1),
                (Fate::SubmittedWithFence(commands.fence), 0),
                (Fate::SubmittedWithTimeline(timeline.raw, value), 0),
            ][value as usize - 1];
            let (ours, before) = (texture(device)?, spy::submit_count());
            let (recorded, readback) =
                device.record_into(truly(HostCommands(commands.raw)), |device| {
                    device.write_texture(ours, &[value as u8; 8])?;
                    let readback = device.request_texture(ours)?;
                    device.flush()?;
                    device.release(ours).map(|()| readback)
                })?;
            let (readback, reserved) = (readback?, recorded.serial());
            assert_eq!(device.poll_readback(readback)?, None);
            assert_eq!((device.counters().retired.objects, spy::submit_count()), (1, before));

            commands.submit(&[], &[(&timeline, value)]);
            assert_eq!(device.report(recorded, truly(fate))?, reserved);
            assert_eq!(device.wait_readback(readback)?, [value as u8; 8]);
            assert_eq!(device.counters().retired.objects, 0);
            assert_eq!(spy::submit_count(), before + own_submits);
            commands.wait();
        }
        assert_eq!(spy::deeds(timeline.raw), []);
        Ok(())
    });
}

#[test]
fn the_hosts_submissions_and_ours_complete_in_order() {
    on_host(|rig| {
        let gate = rig.host.semaphore(vk::SemaphoreType::TIMELINE);
        let device = &mut rig.device();
        let (increment, count) = (Kernel::increment(device)?, storage(device, 4)?);
        let add = |device: &mut Device| increment.run(device, &[count.into()]);
        let first = add(device).and_then(|()| device.flush())?;
        let commands = rig.host.commands();
        let (recorded, added) = device.record_into(truly(HostCommands(commands.raw)), add)?;
        commands.submit(&[(&gate, 1)], &[]);
        let waits = rig.before_opening(&gate, || {
            let hosts = device.report(recorded, truly(Fate::SubmittedWithFence(commands.fence)))?;
            added.and(device.wait(first))?;
            Ok::<_, Error>((device.wait_timeout(hosts, Duration::from_millis(5))?, device.poll()?))
        });
        assert_eq!(waits?, (Waited::TimedOut, first));
        add(device)?;
        assert_eq!(read_words(device, count)?, [3]);
        Ok(())
    });
}

#[test]
fn nothing_overtakes_or_waits_for_a_command_buffer_of_unknown_fate() {
    on_host(|rig| {
        let semaphore = rig.host.semaphore(vk::SemaphoreType::BINARY);
        let device = &mut rig.device();
        let (ours, commands) = (storage(device, 4)?, rig.host.commands());
        let (open, binary) =
            (|| truly(HostCommands(commands.raw)), HostSemaphore::Binary(semaphore.raw));
        let (recorded, inside) = device.record_into(open(), |device| {
            [
                device.wait_idle(),
                device.read_buffer(ours).map(drop),
                device.signal(truly(Signal(binary))).map(drop),
                device.wait_for(truly(Wait(binary))).map(drop),
                device.record_into(open(), |_| ()).map(drop),
            ]
        })?;
        let after = [
            device.wait(recorded.serial()),
            device.flush().map(drop),
            device.write_buffer(ours, 0, &[1]),
            device.request_buffer(ours).map(drop),
            submit(device, |encoder| encoder.clear_buffer(ours)),
        ];
        inside.into_iter().chain(after).for_each(|it| assert_eq!(refusal(it), "HOST_COMMANDS"));
        assert_eq!(spy::submit_count(), 0);
        device.report(recorded, truly(Fate::Dropped))?;
        assert_eq!(device.read_buffer(ours)?, [0; 4]);
        Ok(())
    });
}

#[test]
fn a_drop_takes_back_work_layouts_and_zeroing_but_not_writes() {
    on_host(|rig| {
        let device = &mut rig.device();
        let increment = Kernel::increment(device)?;
        // Recycled memory, which shows if it is not zeroed.
        let (dirty, soiled) = (storage(device, 1 << 20)?, texture(device)?);
        device.write_buffer(dirty, 0, &[9; 1 << 20])?;
        device.write_texture(soiled, &[9; 8])?;
        device.wait_idle()?;
        device.release(dirty).and(device.release(soiled))?;
        let (count, fresh) = (storage(device, 1 << 20)?, texture(device)?);
        let (kept, written) = (texture(device)?, texture(device)?);
        device.write_texture(kept, &HOSTS)?;

        let readback = rig.hosted(device, false, |device| {
            increment.run(device, &[count.into()])?;
            for target in [fresh, kept, written] {
                submit(device, |encoder| pass(encoder, ColorAttachment::clear(target, WHITE)))?;
            }
            device.write_buffer(count, 4, &[5])?;
            let first = TextureRegion { size: Some(Extent3d::d2(1, 1)), ..written.into() };
            device.write_texture(first, &[1, 2, 3, 4])?;
            device.request_texture(kept)
        })?;
        assert_eq!(refusal(device.wait_readback(readback)), "WORK_DROPPED");
        device.release(readback)?;
        let counts = read_words(device, count)?;
        assert!(counts[..2] == [0, 5] && counts[2..].iter().all(|&word| word == 0));
        assert_eq!(device.read_texture(fresh)?.texels, [0; 8]);
        assert_eq!(device.read_texture(kept)?.texels, HOSTS);
        assert_eq!(device.read_texture(written)?.texels, [1, 2, 3, 4, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_drop_voids_the_loans_that_began_in_it_and_still_ends_those_that_ended_in_it() {
    on_host(|rig| {
        let (earlier, inner) = (rig.image(SAMPLED), rig.image(SAMPLED));
        let device = &mut rig.device();
        let offer = |image: &Image| {
            truly(HostImage { hand_back: DRAWN.into(), ..image.offer(SAMPLED, Grant::all()) })
        };
        let ending = device.begin_loan("", offer(&earlier))?;
        let void = rig.hosted(device, false, |device| {
            let loan = device.begin_loan("", offer(&inner))?;
            device.write_texture(loan.handle(), &[1; 8])?;
            device.write_texture(ending.handle(), &[2; 8])?;
            device.give_back(ending).map(|_| loan)
        })?;
        assert_eq!(device.read_texture(void.handle()).unwrap_err().code(), Code::InvalidHandle);
        device.give_back(void)?;
        assert_eq!((inner.read(SAMPLED), earlier.read(DRAWN)), (HOSTS.into(), vec![2; 8]));
        Ok(())
    });
}

#[test]
fn recordings_indirect_draws_and_queries_run_in_it_and_survive_a_drop() {
    on_host(|rig| {
        let device = &mut rig.device();
        let (brush, increment) = (Brush::new(device)?, Kernel::increment(device)?);
        let (target, count) = (texture(device)?, storage(device, 1 << 17)?);
        let seen = device.create_query_set("", QueryType::Occlusion, 1)?;
        let arguments = bytemuck::cast_slice(&[3_u32, 1, 0, 0]);
        let arguments = device.create_buffer_with("", BufferUsage::INDIRECT, arguments)?;
        let group = increment.bind(device, &[count.into()])?;
        let work = record(device, |encoder| {
            increment.dispatch(encoder, group)?;
            pass(encoder, ColorAttachment::keep(target))
        })?;
        let recording = device.create_recording("", &work)?;
        for (is_submitted, runs) in [(false, 0), (true, 1), (false, 1), (true, 2)] {
            rig.hosted(device, is_submitted, |device| {
                submit(device, |encoder| {
                    encoder.replay(recording)?;
                    let mut pass = brush.pass(encoder, target)?;
                    pass.begin_occlusion_query(seen, 0)?;
                    pass.draw_indirect(arguments)?;
                    pass.end_occlusion_query()
                })
            })?;
            let samples = device.request_queries(seen, 0..1)?;
            assert_eq!(device.wait_readback(samples)? != [0; 8], runs > 0);
            // A read would zero the buffer, which is for the first replay that is submitted to do.
            assert!(runs == 0 || read_words(device, count)?[0] == runs);
            assert_eq!(words(&device.read_texture(target)?.texels), [u32::MAX * runs.min(1), 0]);
        }
        Ok(())
    });
}

#[test]
fn a_drop_gives_a_heap_back_to_what_lay_in_it() {
    on_host(|rig| {
        let device = &mut rig.device();
        let desc = BufferDesc { size_bytes: 4, usage: TRANSFER };
        let MemoryNeeds { size_bytes, class, .. } = device.memory_needs(desc)?.unwrap();
        let heap = device.create_heap("", &HeapDesc { size_bytes, class })?;
        let [tenant, rival] =
            [(); 2].map(|()| device.create_buffer_in("", &desc, heap, 0).unwrap());
        let evict = |device: &mut Device| submit(device, |encoder| encoder.clear_buffer(rival));
        for (is_submitted, left) in [(false, [7; 4]), (true, [0; 4])] {
            device.write_buffer(tenant, 0, &[7; 4])?;
            rig.hosted(device, is_submitted, evict)?;
            assert_eq!(device.read_buffer(tenant)?, left);
        }
        // One that is evicted and destroyed cannot come back.
        rig.hosted(device, false, |device| evict(device).and(device.release(tenant)))?;
        assert_eq!(device.read_buffer(rival)?, [0; 4]);
        Ok(())
    });
}

#[test]
fn it_takes_more_writes_than_the_upload_ring_holds() {
    const SIZE: usize = 40 << 20;
    on_host(|rig| {
        let device = &mut rig.device();
        let (ours, mut bytes) = (storage(device, SIZE as u64)?, vec![1; SIZE]);
        rig.hosted(device, false, |device| {
            // Work in front of them keeps the writes from going straight to mapped memory.
            submit(device, |encoder| encoder.clear_buffer(ours))?;
            (0..8).try_for_each(|round| {
                bytes[SIZE - 1 - round] = 2 + round as u8;
                device.write_buffer(ours, 0, &bytes[..SIZE - round])
            })?;
            assert_eq!(spy::submit_count(), 0);
            Ok(())
        })?;
        assert!(device.read_buffer(ours)? == bytes);
        Ok(())
    });
}

#[test]
fn a_device_that_is_never_told_the_fate_still_drops_safely() {
    on_host(|rig| {
        for panics in [false, true] {
            let (commands, mut device) = (rig.host.commands(), rig.device());
            let ours = texture(&mut device)?;
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                device.record_into(truly(HostCommands(commands.raw)), |device| {
                    device.write_texture(ours, &HOSTS).unwrap();
                    assert!(!panics, "on purpose");
                })
            }));
            assert_eq!((outcome.is_err(), refusal(device.flush())), (panics, "HOST_COMMANDS"));
            commands.submit(&[], &[]);
            drop(device);
            commands.wait();
        }
        Ok(())
    });
}
