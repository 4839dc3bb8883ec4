//! Presenting on the host's queue.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use ash::khr;
use winit::{event_loop::EventLoop, platform::x11::EventLoopBuilderExtX11};

use crate::rig::*;

/// The spy cannot see an extension's functions, so presentations show only in this count.
struct CountingLock(Arc<Mutex<()>>, AtomicUsize);

impl QueueLock for CountingLock {
    fn hold(&self, call: &mut dyn FnMut()) {
        self.1.fetch_add(1, Relaxed);
        self.0.hold(call);
    }
}

fn presenting_host() -> Host {
    Host::with(&[khr::surface::NAME, khr::xlib_surface::NAME], |mut wanted| {
        wanted.swapchain = true;
        wanted
    })
}

#[test]
fn frames_are_presented_under_the_lock_and_surfaces_go_with_no_idle_wait() {
    let events = match EventLoop::builder().with_x11().with_any_thread(true).build() {
        Ok(events) => events,
        Err(error) => return not_run(format_args!("presenting on a borrowed device: {error}")),
    };
    #[allow(deprecated, reason = "the test handles no events")]
    let window = Arc::new(events.create_window(Default::default()).unwrap());
    on_new_host(presenting_host, |rig| {
        let lock = Arc::new(CountingLock(rig.host.queue_lock.clone(), AtomicUsize::new(0)));
        let queue_lock = Some(lock.clone() as _);
        let mut device =
            rig.describe(|host| Device::borrow(truly(HostDevice { queue_lock, ..host })))?;
        for is_released in [true, false] {
            let surface = match device.create_surface("window", window.clone(), 64, 64) {
                Err(error) if error.rule.id == "CANNOT_PRESENT" => {
                    not_run(format_args!("presenting on a borrowed device: {error}"));
                    return Ok(());
                }
                surface => surface?,
            };
            for is_submitted in [true, false, true] {
                let image = device.acquire(surface)?.unwrap();
                rig.hosted(&mut device, is_submitted, |device| {
                    assert_eq!(refusal(device.present(surface)), "HOST_COMMANDS");
                    submit(device, |encoder| pass(encoder, ColorAttachment::clear(image, WHITE)))
                })?;
                device.present(surface)?;
            }
            if is_released {
                device.release(surface).and(device.wait_idle())?;
            }
        }
        drop(device);
        assert_eq!(lock.1.load(Relaxed), spy::submit_count() + 6);
        Ok(())
    });
}
