//! When native objects go, with completion and faults under the test's control.

use std::time::Duration;

use drp2::{
    backend::{Completion, Null, NullControl, faults},
    *,
};

use crate::support::*;

fn device(completion: Completion) -> (Device<Null>, NullControl) {
    let null = Null::new();
    let control = null.control();
    control.set_completion(completion);
    (Device::new(null), control)
}

#[test]
fn a_released_object_waits_for_its_last_submission() -> Result {
    let (mut device, control) = device(Completion::Manual);
    let mut serials = Vec::new();
    for _ in 0..100 {
        let buffer = device.create_buffer_with("frame", TRANSFER, &[1; 8])?;
        submit(&mut device, |encoder| {
            encoder.copy_buffer_to_buffer(buffer.slice(0, 4), buffer, 4)
        })?;
        device.release(buffer)?;
        serials.push(device.flush()?);
    }
    assert_eq!((control.object_count(), device.usage().objects), (100, 0));
    assert!(!device.wait_timeout(serials[0], Duration::from_millis(1))?);
    for (done, serial) in serials.into_iter().enumerate() {
        control.complete(serial);
        assert_eq!(device.poll()?, serial);
        assert_eq!([control.object_count(), device.retired_count()], [99 - done; 2]);
    }
    Ok(())
}

#[test]
fn what_work_reaches_through_a_bind_group_waits_too() -> Result {
    let (mut device, control) = device(Completion::Manual);
    let buffer = device.create_buffer("", 16, BufferUsage::UNIFORM)?;
    let entry = LayoutEntry::new(0, BindingType::UniformBuffer, ShaderStages::COMPUTE);
    let layout = device.create_bind_group_layout("", &[entry])?;
    let group = device.create_bind_group("", layout, &[BindGroupEntry::new(0, buffer)])?;
    let shader =
        shader(&mut device, ShaderStage::Compute, "@compute @workgroup_size(1) fn main() {}")?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let pipeline = device.create_compute_pipeline("", &desc)?;
    submit(&mut device, |encoder| {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)
    })?;
    device.release(group)?;
    device.release(buffer)?;
    device.release(pipeline)?;
    device.release(layout)?;
    device.release(shader)?;
    assert_eq!(control.object_count(), 5);
    control.complete(control.submitted());
    device.poll()?;
    assert_eq!(control.object_count(), 0);
    Ok(())
}

#[test]
fn a_readback_arrives_without_blocking() -> Result {
    let (mut device, control) = device(Completion::Manual);
    let buffer = device.create_buffer_with("", TRANSFER, &[4, 5])?;
    let ticket = device.request_buffer(buffer)?;
    assert_eq!(device.poll_readback(ticket)?, None);
    control.complete(control.submitted());
    assert_eq!(device.poll_readback(ticket)?, Some(&[4, 5][..]));
    Ok(())
}

#[test]
fn a_program_that_never_submits_or_waits_stays_flat() -> Result {
    let (mut device, control) = device(Completion::OnWait);
    let data = vec![1; 4 << 20];
    let mut most = 0;
    for _ in 0..400 {
        let buffer = device.create_buffer_with("", TRANSFER, &data)?;
        device.release(buffer)?;
        most = most.max(control.object_count());
    }
    assert!(most * data.len() <= 400 << 20, "{most} buffers were alive at once");
    Ok(())
}

#[test]
fn failing_each_backend_call_in_turn_leaks_and_corrupts_nothing() -> Result {
    for calls in 0.. {
        let (mut device, control) = device(Completion::OnWait);
        control.fail_after(calls, faults::OUT_OF_MEMORY);
        let mut has_failed = false;
        macro_rules! retried {
            ($call:expr) => {
                $call.or_else(|error| {
                    assert_eq!(error.code(), Code::OutOfMemory);
                    has_failed = true;
                    $call
                })?
            };
        }
        let source = retried!(device.create_buffer_with("", TRANSFER, &[1, 2]));
        let copy = retried!(device.create_buffer("", 2, TRANSFER));
        retried!(submit(&mut device, |encoder| encoder.copy_buffer_to_buffer(source, copy, 0)));
        assert_eq!(retried!(device.read_buffer(copy)), [1, 2]);
        device.release(source)?;
        device.release(copy)?;
        retried!(device.wait_idle());
        assert_eq!((control.object_count(), device.usage()), (0, Usage::default()));
        if !has_failed {
            assert!(calls > 5);
            break;
        }
    }
    Ok(())
}

#[test]
fn a_lost_device_stays_lost() -> Result {
    let (mut device, control) = device(Completion::OnWait);
    let buffer = device.create_buffer_with("", TRANSFER, &[1])?;
    let ticket = device.request_buffer(buffer)?;
    control.fail_after(0, faults::DEVICE_LOST);
    let errors = [
        device.flush().map(drop),
        device.wait_readback(ticket).map(drop),
        device.create_buffer("", 1, TRANSFER).map(drop),
    ];
    assert_eq!(errors.map(|error| error.unwrap_err().code()), [Code::DeviceLost; 3]);
    Ok(())
}
