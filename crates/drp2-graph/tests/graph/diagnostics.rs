//! Each diagnostic is gathered only when it is asked for.

use std::time::Duration;

use drp2::{backend::*, *};
use drp2_graph::{Attach, Diagnostics, Execution, FrameGraph, NoTimes, PassTime};

use crate::support::*;

const NAP: Duration = Duration::from_millis(5);

/// A render pass, a culled one, a copy pass, an external pass that sleeps, and compute passes.
fn run(
    graph: &mut FrameGraph,
    device: &mut Device,
    dispatches: u32,
    wanted: Diagnostics,
) -> Execution {
    let mut frame = graph.frame();
    let color = frame.create_texture("color", rgba(256, 256));
    let copy = frame.create_texture("copy", rgba(256, 256));
    let mut pass = frame.render_pass("clear");
    pass.color(Attach::clear(color, Color::BLACK));
    pass.finish();
    frame.compute_pass("culled").run(|_| Ok(()));
    let mut pass = frame.copy_pass("copy");
    pass.copy_texture_to_texture(color, copy);
    pass.finish();
    let mut pass = frame.external_pass("sleep");
    pass.side_effect();
    pass.run(|_| {
        std::thread::sleep(NAP);
        Ok(())
    });
    (0..dispatches).for_each(|_| reads(&mut frame, "read", copy));
    frame.compile().unwrap().execute_with(device, wanted).unwrap()
}

fn passes(times: &[PassTime]) -> Vec<usize> {
    times.iter().map(|time| time.pass).collect()
}

#[test]
fn each_is_independent_of_the_others() {
    for wanted in (0..16).map(Diagnostics::from_bits_retain) {
        let device = &mut null();
        let mut graph = FrameGraph::new();
        let found = run(&mut graph, device, 1, wanted);
        let present = [
            found.report.is_some(),
            found.pool.is_some(),
            found.cpu.is_some(),
            found.gpu.is_some(),
        ];
        assert!(Diagnostics::all().iter().map(|flag| wanted.contains(flag)).eq(present));
        assert_eq!(found.snapshot().is_some(), wanted.contains(Diagnostics::REPORT));
        assert_eq!(
            device.counters().live_of(ObjectKind::QuerySet).objects,
            usize::from(found.gpu.is_some())
        );
    }
}

#[test]
fn the_cpu_times_every_pass_and_the_gpu_render_and_compute_passes() {
    on_each(all(), |graph, device| {
        // Both are in flight at once, and the second needs more timestamps.
        let executions =
            [1, 2].map(|dispatches| run(graph, device, dispatches, Diagnostics::all()));
        for (mut execution, count) in executions.into_iter().zip([2, 3]) {
            let cpu = execution.cpu.unwrap();
            assert_eq!(passes(&cpu.passes), [0, 2, 3, 4, 5][..count + 2]);
            assert!(cpu.passes[2].duration >= NAP, "it is elapsed time");
            assert!(cpu.total >= cpu.passes.iter().map(|time| time.duration).sum());

            device.wait(execution.serial)?;
            let timing = execution.gpu.as_mut().unwrap();
            if !device.capabilities().supports_timestamp_queries {
                assert_eq!(timing.times(), Err(NoTimes::Unsupported));
                continue;
            }
            assert_eq!(timing.times(), Err(NoTimes::Pending));
            let gpu = timing.poll(device)?.unwrap();
            assert_eq!(passes(&gpu.passes), [0, 4, 5][..count]);
            assert!(gpu.span >= gpu.passes.iter().map(|time| time.duration).sum());
            assert!(
                device.adapter().backend == "null"
                    || (Duration::from_nanos(1)..Duration::from_secs(30)).contains(&gpu.span),
                "{gpu:?}"
            );
        }
        drop(run(graph, device, 1, Diagnostics::GPU_TIME));
        graph.clear(device);
        device.poll()?;
        assert_eq!(device.counters().live.objects, 0, "no ticket is left");
        Ok(())
    });
}

#[test]
fn a_frame_that_cannot_be_timed_still_runs() {
    let restrictions =
        Restrictions { supports_timestamp_queries: Some(false), ..Default::default() };
    let lesser = Device::restricted(Null::new().into(), &restrictions);
    for (mut device, dispatches, reason, token) in [
        (lesser, 1, NoTimes::Unsupported, "unsupported"),
        (null(), 2048, NoTimes::TooManyPasses, "too-many-passes"),
    ] {
        let execution = run(&mut FrameGraph::new(), &mut device, dispatches, Diagnostics::all());
        assert_eq!(execution.gpu.as_ref().unwrap().times(), Err(reason));
        assert!(execution.snapshot().unwrap().contains(token) && execution.cpu.is_some());
    }
}

#[test]
fn times_that_went_with_their_device_are_given_up() {
    for is_recovered in [false, true] {
        let (mut device, control) = steered(BackendKind::Null);
        control.set_completion(Completion::Manual);
        let execution = run(&mut FrameGraph::new(), &mut device, 1, Diagnostics::GPU_TIME);
        let mut timing = execution.gpu.unwrap();
        control.lose_device();
        if is_recovered {
            device.recover().unwrap();
        }
        let error = timing.poll(&mut device).unwrap_err();
        assert_eq!(error.device_error().unwrap().code(), Code::DeviceLost);
        assert_eq!(timing.poll(&mut device).unwrap(), None);
        assert_eq!(timing.times(), Err(NoTimes::DeviceLost));
    }
}
