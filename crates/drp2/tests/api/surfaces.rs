//! The life of a frame, with no window. `tests/window` has real ones.

use std::{sync::mpsc, thread, time::Duration};

use drp2::{
    backend::{Completion, Control, Null, faults},
    *,
};

use crate::{
    no_window::NoWindow,
    support::{record, refusal, submit},
};

fn open() -> Result<(Device<Null>, Control, Surface)> {
    let null = Null::new();
    let control = null.control();
    let mut device = Device::new(null);
    let surface = device.create_surface("window", NoWindow, 2, 2)?;
    Ok((device, control, surface))
}

fn clear(encoder: &mut Encoder, image: Texture) -> Result {
    let colors = [ColorAttachment::clear(image, Color::BLACK)];
    encoder.render_pass("", &RenderPassDesc::colors(&colors)).map(drop)
}

fn frame(device: &mut Device<Null>, surface: Surface) -> Result<Serial> {
    let image = device.acquire(surface)?.unwrap();
    submit(device, |encoder| clear(encoder, image))?;
    device.present(surface)
}

#[test]
fn an_image_lasts_one_frame_and_nothing_may_hold_it_longer() -> Result {
    let (mut device, control, surface) = open()?;
    let image = device.acquire(surface)?.unwrap();
    let work = record(&device, |encoder| clear(encoder, image))?;
    assert_eq!(refusal(device.create_recording("", &work)), "SURFACE_IMAGE");
    let twin = TextureViewDesc { format: Some(TextureFormat::Bgra8Unorm), ..Default::default() };
    assert_eq!(refusal(device.create_texture_view("", image, &twin)), "SURFACE_IMAGE");
    assert_eq!(refusal(device.present(surface)), "OBJECT_HELD");
    assert_eq!(refusal(device.release(surface)), "OBJECT_HELD");
    device.submit([work])?;
    device.present(surface)?;
    assert_eq!(refusal(device.texture_desc(image)), "INVALID_HANDLE");

    let unpresented = device.acquire(surface)?.unwrap();
    device.release(surface)?;
    assert_eq!(refusal(device.texture_desc(unpresented)), "INVALID_HANDLE");
    assert_eq!(refusal(device.acquire(surface)), "INVALID_HANDLE");
    assert_eq!(control.object_count(), 0);
    Ok(())
}

#[test]
fn acquiring_waits_for_the_oldest_frame_in_flight() -> Result {
    let (mut device, control, surface) = open()?;
    control.set_completion(Completion::Manual);
    let first = frame(&mut device, surface)?;
    let second = frame(&mut device, surface)?;
    let (done, acquired) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| done.send(device.acquire(surface)));
        assert!(acquired.recv_timeout(Duration::from_millis(50)).is_err());
        control.complete(first);
        assert!(acquired.recv().unwrap().unwrap().is_some());
    });
    assert!(device.poll()? < second);
    control.set_completion(Completion::OnSubmit);
    Ok(())
}

#[test]
fn a_frame_goes_on_after_any_call_in_it_has_failed() -> Result {
    for healthy_calls in 0..6 {
        let (mut device, control, surface) = open()?;
        control.fail_after(healthy_calls, faults::OUT_OF_MEMORY);
        let failure = frame(&mut device, surface).unwrap_err();
        assert_eq!(failure.code(), Code::OutOfMemory);
        // This ends the frame if it was left open.
        let _ = device.present(surface);
        frame(&mut device, surface)?;
        device.release(surface)?;
        device.wait_idle()?;
        assert_eq!(control.object_count(), 0, "after {healthy_calls} calls");
    }
    Ok(())
}

#[test]
fn shutdown_and_recovery_end_an_open_frame() -> Result {
    let (mut device, _, surface) = open()?;
    device.acquire(surface)?;
    device.recover()?;
    assert_eq!(refusal(device.present(surface)), "INVALID_HANDLE");

    let (mut device, control, surface) = open()?;
    device.acquire(surface)?;
    assert_eq!(device.shutdown().left_alive[0].label, "window");
    assert_eq!(control.object_count(), 0);
    Ok(())
}
