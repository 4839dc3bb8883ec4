//! A host whose handles are true, but whose code panics, forgets or meddles.

use std::{
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    process,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
    time::Duration,
};

use drp2::backend::Vulkan;

use crate::rig::*;

/// The host's lock, which panics once when it is told to.
struct Tripwire {
    lock: Arc<Mutex<()>>,
    moment: AtomicU8,
}

impl Tripwire {
    const BEFORE_THE_CALL: u8 = 1;
    const AFTER_THE_CALL: u8 = 2;

    fn device(rig: &Rig) -> Result<(Device, Arc<Self>)> {
        let wire = Arc::new(Self { lock: rig.host.queue_lock.clone(), moment: AtomicU8::new(0) });
        let queue_lock = Some(wire.clone() as _);
        Ok((rig.describe(|host| Device::borrow(truly(HostDevice { queue_lock, ..host })))?, wire))
    }
}

impl QueueLock for Tripwire {
    fn hold(&self, call: &mut dyn FnMut()) {
        let moment = self.moment.swap(0, Relaxed);
        assert_ne!(moment, Self::BEFORE_THE_CALL, "on purpose");
        self.lock.hold(call);
        assert_ne!(moment, Self::AFTER_THE_CALL, "on purpose");
    }
}

#[test]
fn a_lock_that_panics_after_a_submit_does_not_have_it_made_twice() {
    on_host(|rig| {
        let (device, wire) = &mut Tripwire::device(rig)?;
        let (increment, count) = (Kernel::increment(device)?, storage(device, 4)?);
        wire.moment.store(Tripwire::AFTER_THE_CALL, Relaxed);
        let _ = catch_unwind(AssertUnwindSafe(|| increment.run(device, &[count.into()])));
        assert_eq!(read_words(device, count)?, [1]);
        assert_eq!(spy::submit_count(), 2);
        Ok(())
    });
}

#[test]
fn a_device_that_gives_up_still_waits_for_the_hosts_command_buffer_when_it_is_dropped() {
    on_host(|rig| {
        let (gate, commands) =
            (rig.host.semaphore(vk::SemaphoreType::TIMELINE), rig.host.commands());
        let (mut device, wire) = Tripwire::device(rig)?;
        let ours = texture(&mut device)?;
        let write = |device: &mut Device| device.write_texture(ours, &HOSTS);
        let (recorded, written) = device.record_into(truly(HostCommands(commands.raw)), write)?;
        commands.submit(&[(&gate, 1)], &[]);
        wire.moment.store(Tripwire::BEFORE_THE_CALL, Relaxed);
        assert_eq!(refusal(device.report(recorded, truly(Fate::Submitted))), "DEVICE_LOST");

        let (host, gate, fence) = (&rig.host.device, gate.raw, commands.fence);
        let is_done = std::thread::scope(|scope| {
            scope.spawn(move || {
                std::thread::sleep(Duration::from_millis(50));
                let opening = vk::SemaphoreSignalInfo::default().semaphore(gate).value(1);
                // SAFETY: the timeline is at 0.
                unsafe { host.signal_semaphore(&opening) }.unwrap();
            });
            drop(device);
            // SAFETY: the fence is this device's.
            unsafe { host.get_fence_status(fence) }
        });
        assert_eq!(is_done, Ok(true));
        written
    });
}

#[test]
fn after_a_panic_or_a_forgotten_token_the_fate_can_still_be_reported_once() {
    on_host(|rig| {
        let image = rig.image(SAMPLED);
        let device = &mut rig.device();
        for (panics, texel) in [(true, 1), (false, 2)] {
            let commands = rig.host.commands();
            assert!(device.unreported().is_none());
            let frame = |device: &mut Device| {
                let offer = truly(image.offer(SAMPLED, Grant::all()));
                let target = device.borrow_for_frame("", offer).unwrap();
                device.write_texture(target, &[texel; 8]).unwrap();
                assert!(device.unreported().is_none() && !panics, "on purpose");
            };
            let open = truly(HostCommands(commands.raw));
            let outcome = catch_unwind(AssertUnwindSafe(|| device.record_into(open, frame)));
            assert_eq!(outcome.is_err(), panics);
            mem::forget(outcome);

            let [first, second] = [(); 2].map(|()| device.unreported().unwrap());
            commands.submit(&[], &[]);
            let serial = device.report(first, truly(Fate::Submitted))?;
            assert_eq!(refusal(device.report(second, truly(Fate::Dropped))), "SERIAL_UNKNOWN");
            device.wait(serial)?;
            commands.wait();
            assert_eq!(image.read(SAMPLED), [texel; 8]);
        }
        Ok(())
    });
}

#[test]
fn a_device_that_ends_inside_the_hosts_command_buffer_says_not_to_submit_it() {
    on_host(|rig| {
        let device = &mut rig.device();
        for is_recovered in [true, false] {
            let commands = rig.host.commands();
            let ended = device.record_into(truly(HostCommands(commands.raw)), |device| {
                texture(device).and_then(|ours| device.write_texture(ours, &HOSTS)).unwrap();
                let backend = rig.describe(|host| Vulkan::try_from(truly(host))).unwrap();
                match is_recovered {
                    true => device.recover_on(backend),
                    false => *device = Device::new(backend),
                }
            });
            assert_eq!(refusal(ended), "DEVICE_LOST");
            let ours = texture(device)?;
            assert_eq!(device.read_texture(ours)?.texels, [0; 8]);
        }
        Ok(())
    });
}

#[test]
fn a_device_that_is_smuggled_out_of_the_hosts_command_buffer_ends_the_process() {
    const CHILD: &str = "DRP2_TEST_SMUGGLES";
    if std::env::var_os(CHILD).is_some() {
        return on_host(|rig| {
            let (mut device, mut other) = (rig.device(), rig.device());
            let commands = rig.host.commands();
            let swap = |device: &mut Device| mem::swap(device, &mut other);
            device.record_into(truly(HostCommands(commands.raw)), swap).unwrap_err();
            drop(commands);
            texture(&mut other).and_then(|ours| other.write_texture(ours, &HOSTS))
        });
    }
    let mut child = process::Command::new(std::env::current_exe().unwrap());
    let output = child.args(["is_smuggled_out", "--nocapture"]).env(CHILD, "").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && errors.contains("was moved out of"), "{output:?}");
}
