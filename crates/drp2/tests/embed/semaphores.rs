//! The host's semaphores.

use std::time::Duration;

use crate::rig::*;

#[test]
fn a_binary_semaphore_is_waited_for_and_signalled_once_for_each_authority() {
    on_host(|rig| {
        let [ready, done] = [(); 2].map(|()| rig.host.semaphore(vk::SemaphoreType::BINARY));
        let device = &mut rig.device();
        let ours = texture(device)?;
        for has_work in [true, false] {
            let (before, after) = (rig.host.commands(), rig.host.commands());
            before.submit(&[], &[(&ready, 0)]);
            device.wait_for(truly(Wait(HostSemaphore::Binary(ready.raw))))?;
            for _ in (0..3).filter(|_| has_work) {
                submit(device, |encoder| pass(encoder, ColorAttachment::clear(ours, WHITE)))?;
            }
            device.signal(truly(Signal(HostSemaphore::Binary(done.raw))))?;
            after.submit(&[(&done, 0)], &[]);
            device.read_texture(ours)?;
            after.wait();
            assert_eq!(
                [spy::deeds(ready.raw), spy::deeds(done.raw)],
                [[Deed::Wait], [Deed::Signal]]
            );
        }
        Ok(())
    });
}

#[test]
fn a_wait_that_was_never_sent_is_consumed_when_the_device_is_dropped() {
    on_host(|rig| {
        let (ready, commands) =
            (rig.host.semaphore(vk::SemaphoreType::BINARY), rig.host.commands());
        commands.submit(&[], &[(&ready, 0)]);
        rig.device().wait_for(truly(Wait(HostSemaphore::Binary(ready.raw))))?;
        commands.wait();
        assert_eq!(spy::deeds(ready.raw), [Deed::Wait]);
        Ok(())
    });
}

#[test]
fn work_starts_when_the_hosts_timeline_says_and_moves_it_on() {
    on_host(|rig| {
        let (timeline, buffer) =
            (rig.host.semaphore(vk::SemaphoreType::TIMELINE), rig.buffer(&[1; 4]));
        let device = &mut rig.device();
        let at = |value| HostSemaphore::Timeline(timeline.raw, value);
        let early = rig.before_opening(&timeline, || {
            device.wait_for(truly(Wait(at(1))))?;
            let lent = device.begin_loan("", truly(buffer.offer(Grant::WRITE)))?;
            device.write_buffer(lent.handle(), 0, &[2; 4])?;
            device.give_back(lent)?;
            let serial = device.signal(truly(Signal(at(2))))?;
            Ok::<_, Error>((device.wait_timeout(serial, Duration::from_millis(5))?, buffer.read()))
        })?;
        let timelines = [timeline.raw];
        let moved = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&[2]);
        // SAFETY: it is a timeline of this device.
        unsafe { rig.host.device.wait_semaphores(&moved, u64::MAX) }.unwrap();
        assert_eq!((early, buffer.read()), ((Waited::TimedOut, vec![1; 4]), vec![2; 4]));
        Ok(())
    });
}

#[test]
fn a_wait_does_not_hold_up_the_work_before_it() {
    on_host(|rig| {
        let gate = rig.host.semaphore(vk::SemaphoreType::TIMELINE);
        let device = &mut rig.device();
        let ours = texture(device)?;
        device.write_texture(ours, &HOSTS)?;
        let readback = device.request_texture(ours)?;
        let arrived = rig.before_opening(&gate, || {
            device.wait_for(truly(Wait(HostSemaphore::Timeline(gate.raw, 1))))?;
            let bytes = device.wait_readback_timeout(readback, Duration::from_secs(5))?;
            Ok::<_, Error>(bytes.map(<[u8]>::to_vec))
        });
        assert_eq!(arrived?, Some(HOSTS.into()));
        Ok(())
    });
}
