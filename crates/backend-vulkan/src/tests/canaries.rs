//! Proof that the validation layer would notice: each test makes one mistake, in a child process.

use std::{env, process::Command, thread};

use super::*;

const CHILD: &str = "DRP2_CANARY";

/// Runs `scene` as it should be, then again with its mistake, which must be reported in `words`.
fn canary(words: &[&str], scene: impl Fn(&mut Device, bool) -> Result) -> Result {
    scene(&mut open(), env::var_os(CHILD).is_some())?;
    if env::var_os(CHILD).is_some() {
        return Ok(());
    }
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    if env::var("DRP2_VALIDATION").as_deref() != Ok("full") {
        assert!(env::var_os("CI").is_none(), "CI must run the tests through scripts/test");
        return skip("it needs the layer of scripts/test");
    }
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args(["--exact", &name]).env(CHILD, "").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success(), "the mistake was not fatal:\n{report}");
    words.iter().for_each(|word| assert!(report.contains(word), "no {word:?} in:\n{report}"));
    Ok(())
}

fn omit_barriers(device: &Device, omit: bool) {
    device.backend().barriers.omit.set(omit);
}

#[test]
fn no_barrier_after_rendering_is_reported_with_labels() -> Result {
    canary(&["SYNC-HAZARD-WRITE-AFTER-WRITE", "the target", "the pass"], |device, errs| {
        let texture = target(device, "the target", 4)?;
        omit_barriers(device, errs);
        let mut encoder = device.encoder("")?;
        clear_to_white(&mut encoder, "the pass", texture)?;
        device.enqueue([encoder.finish()?])?;
        device.read_texture(texture).map(drop)
    })
}

#[test]
fn no_barrier_after_a_dispatch_is_reported() -> Result {
    canary(&["SYNC-HAZARD-READ-AFTER-WRITE", "vkCmdDispatch", "the count"], |device, errs| {
        let (count, copy) = (buffer(device, "the count", 4)?, buffer(device, "", 4)?);
        let kernel = Kernel::increment(device)?;
        let group = kernel.bind(device, count)?;
        submit(device, |encoder| kernel.run(encoder, group))?;
        device.wait_idle()?;
        omit_barriers(device, errs);
        submit(device, |encoder| {
            kernel.run(encoder, group)?;
            encoder.copy_buffer_to_buffer(count, copy, 0)
        })
        .map(drop)
    })
}

#[test]
fn no_barrier_between_submits_is_reported() -> Result {
    canary(&["SYNC-HAZARD-READ-AFTER-WRITE", "submitted on", "the middle"], |device, errs| {
        let first = device.create_buffer_with("", BufferUsage::COPY_SRC, &[1; 4])?;
        let (middle, last) = (buffer(device, "the middle", 4)?, buffer(device, "", 4)?);
        device.wait_idle()?;
        omit_barriers(device, errs);
        // Work that was seen to complete would need no barrier.
        let _stall = Stall::new(device);
        submit(device, |encoder| encoder.copy_buffer_to_buffer(first, middle, 0))?;
        submit(device, |encoder| encoder.copy_buffer_to_buffer(middle, last, 0)).map(drop)
    })
}

#[test]
fn a_leaked_object_is_reported() -> Result {
    canary(&["VUID-vkDestroyDevice-device", "VkSemaphore"], |device, errs| {
        if errs {
            crate::queue::create_semaphore(&device.backend().gpu, vk::SemaphoreType::BINARY)?;
        }
        // Dropping the device must free what is live, retired, spare, unsent and in flight.
        let kernel = Kernel::increment(device)?;
        let [live, retired, spare] = [(); 3].map(|()| buffer(device, "", 4).unwrap());
        let (group, texture) = (kernel.bind(device, live)?, target(device, "", 4)?);
        device.create_sampler("", &drp2::SamplerDesc::linear())?;
        submit(device, |encoder| kernel.run(encoder, group))?;
        device.write_texture(texture, &[1; 64])?;
        device.request_buffer(retired)?;
        device.release(retired).and(device.release(spare))
    })
}

/// The message that is filtered out for wgpu, whose newer SPIR-V forbids naga's layouts on locals.
#[test]
fn a_layout_on_a_local_variable_is_reported() -> Result {
    const VERSION_1_6: u32 = 0x0001_0600;
    canary(&["VUID-StandaloneSpirv-None-10684"], |device, errs| {
        let code = "@compute @workgroup_size(1) fn main() { var pair: array<u32, 2>; pair[0]++; }";
        let shader = drp2_shader::check(&ShaderDesc::wgsl(ShaderStage::Compute, code, "main"))?;
        let mut words = drp2_shader::spirv(&shader, &Default::default())?;
        if errs {
            words[1] = VERSION_1_6;
        }
        let (raw, info) = (&device.backend().gpu.device, vk::ShaderModuleCreateInfo::default());
        // SAFETY: the code is valid, or else the layer ends the process before the driver sees it.
        unsafe {
            let module = raw.create_shader_module(&info.code(&words), None).unwrap();
            raw.destroy_shader_module(module, None);
        }
        Ok(())
    })
}
