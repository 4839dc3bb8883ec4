//! Reuse, scopes, ageing and eviction.

use std::panic::{AssertUnwindSafe, catch_unwind};

use drp2::{backend::*, *};
use drp2_graph::{Aliasing, Contents, Error, FrameGraph, Result, Root, Scope, Storage, Write};

use crate::support::*;

/// Executes a frame that clears a buffer of each size, one after another, and then calls `last`.
fn run_then(
    graph: &mut FrameGraph,
    device: &mut Device,
    buffers: &[(Option<Scope>, u64)],
    last: impl FnOnce() -> Result,
) -> Result<Serial> {
    let mut frame = graph.frame();
    for &(scope, size_bytes) in buffers {
        let buffer = frame.create_scoped_buffer("scratch", scope, size_bytes);
        let mut pass = frame.copy_pass("clear");
        pass.clear_buffer(buffer);
        pass.side_effect();
        pass.finish();
    }
    let mut pass = frame.command_pass("last");
    pass.side_effect();
    pass.run(|_| last());
    frame.compile()?.execute(device)
}

fn run(graph: &mut FrameGraph, device: &mut Device, buffers: &[(Option<Scope>, u64)]) {
    run_then(graph, device, buffers, || Ok(())).unwrap();
}

/// The scope, size and age of each instance.
fn census(graph: &mut FrameGraph, device: &mut Device) -> Vec<(Option<Scope>, u64, u64)> {
    let mut seen = Vec::new();
    graph.evict(device, |entry| {
        seen.push((entry.scope, entry.storage.size_bytes(), entry.age));
        false
    });
    seen.sort();
    seen
}

#[test]
fn scopes_part_the_pool_within_a_frame_and_between_frames() {
    on_each(all(), |graph, device| {
        let [left, right] = [Scope::new(), Scope::new()].map(Some);
        run(graph, device, &[(None, 4096), (None, 4096), (left, 4096), (left, 4096)]);
        run(graph, device, &[(right, 4096), (None, 4096)]);
        let ages: Vec<_> =
            census(graph, device).into_iter().map(|(scope, _, age)| (scope, age)).collect();
        assert_eq!(ages, [(None, 0), (left, 1), (right, 0)]);
        assert_eq!((graph.pool_counters().created, graph.pool_counters().reused), (3, 1));

        graph.evict(device, |entry| entry.scope.is_none());
        assert_eq!(graph.pool_counters().retained, 2);
        graph.clear(device);
        assert_eq!(device.counters().live.objects, 0);
        run(graph, device, &[(left, 4096)]);
        assert_eq!(census(graph, device)[0].0, left);
        Ok(())
    });
}

#[test]
fn each_accepted_execution_ages_the_pool_once_and_nothing_else_does() {
    let (graph, device) = (&mut FrameGraph::new(), &mut null());
    run(graph, device, &[(None, 4)]);
    let age = |graph: &mut _, device: &mut _| census(graph, device)[0].2;
    assert_eq!(age(graph, device), 0);

    drop(graph.frame().compile().unwrap());
    graph.evict(device, |_| false);
    device.wait_idle().unwrap();
    let buffer = readable(device, 4);
    for is_stand_in in [true, false] {
        let mut frame = graph.frame();
        let import = match is_stand_in {
            true => frame.stand_in_buffer(
                "result",
                device.buffer_desc(buffer).unwrap(),
                Contents::Defined,
            ),
            false => frame.import_buffer(device, buffer, Contents::Defined),
        };
        reads(&mut frame, "read", import);
        if !is_stand_in {
            device.release(buffer).unwrap();
        }
        let error = frame.compile().unwrap().execute(device).unwrap_err();
        assert_eq!(
            summary(&error),
            format!("FG400{} | read | result", if is_stand_in { 2 } else { 3 })
        );
    }
    assert_eq!(age(graph, device), 0);

    graph.frame().compile().unwrap().execute(device).unwrap();
    assert_eq!(age(graph, device), 1, "an empty execution counts");
    run_then(graph, device, &[], || Err(Error::other("no"))).unwrap_err();
    assert_eq!(age(graph, device), 2, "so does one that fails");
    run_then(graph, device, &[(None, u64::MAX)], || Ok(())).unwrap_err();
    assert_eq!(age(graph, device), 3, "even for want of memory");
    run(graph, device, &[(None, 4)]);
    assert_eq!((age(graph, device), graph.pool_counters().executions), (0, 5));
}

#[test]
fn transients_come_back_after_a_failure_or_a_panic() {
    on_each(all(), |graph, device| {
        let buffers = [(None, 256), (None, 512)];
        let error =
            run_then(graph, device, &buffers, || Err(Error::other("out of tea"))).unwrap_err();
        assert_eq!(error.to_string(), "FG4007 in pass \"last\": a callback failed: out of tea");
        let created = graph.pool_counters().created;
        catch_unwind(AssertUnwindSafe(|| {
            run_then(graph, device, &buffers, || panic!("on purpose"))
        }))
        .unwrap_err();
        run(graph, device, &buffers);
        assert_eq!(
            (graph.pool_counters().created, graph.pool_counters().reused),
            (created, 2 * created)
        );
        graph.clear(device);
        assert_eq!(device.counters().live.objects, 0, "no dropped work holds them");
        Ok(())
    });
}

#[test]
fn eviction_sees_each_instance_once_and_changes_nothing_if_it_unwinds() {
    let (graph, device) = (&mut FrameGraph::new(), &mut null());
    graph.set_aliasing(Aliasing::Off);
    run(graph, device, &[(None, 4), (None, 4), (None, 8)]);
    run(graph, device, &[(None, 4)]);
    let before = census(graph, device);
    assert_eq!(before, [(None, 4, 0), (None, 4, 1), (None, 8, 1)]);

    let mut visits = 0;
    let choose_then_panic = |_: drp2_graph::PoolEntry| {
        visits += 1;
        visits < 3 || panic!("on purpose")
    };
    catch_unwind(AssertUnwindSafe(|| graph.evict(device, choose_then_panic))).unwrap_err();
    assert_eq!((visits, census(graph, device)), (3, before));

    graph.evict(device, |entry| matches!(entry.storage, Storage::Buffer(desc) if desc.size_bytes == 4 && entry.age > 0));
    assert_eq!(census(graph, device), [(None, 4, 0), (None, 8, 1)]);
    assert_eq!((graph.pool_counters().retained_bytes, device.counters().live.objects), (12, 2));
}

#[test]
fn eviction_does_not_wait_for_the_gpu() {
    for kind in all() {
        let (graph, (mut device, control)) = (&mut FrameGraph::new(), steered(kind));
        control.set_completion(Completion::Manual);
        let serial = run_then(graph, &mut device, &[(None, 256)], || Ok(())).unwrap();
        graph.evict(&mut device, |_| true);
        assert_eq!(device.counters().live.objects, 0);
        assert!(device.counters().completed < serial && control.object_count() > 0);
        control.complete(serial);
        device.wait(serial).unwrap();
        assert_eq!(control.object_count(), 0);
    }
}

#[test]
fn nothing_is_evicted_unasked() {
    on_each(all(), |graph, device| {
        run(graph, device, &[(None, 256)]);
        (0..100).for_each(|_| run(graph, device, &[]));
        assert_eq!(census(graph, device).iter().map(|entry| entry.2).collect::<Vec<_>>(), [100]);
        assert_eq!(graph.pool_counters().cached, 0, "but for what has no memory of its own");
        Ok(())
    });
}

/// Binds a view of `texture`, as an import or as a surface.
fn bind_view(
    graph: &mut FrameGraph,
    device: &mut Device,
    texture: Texture,
    is_surface: bool,
    fails: bool,
) -> Result {
    let (pipeline, layout) = kernel(
        device,
        "@compute @workgroup_size(1) fn main() {}",
        &[entry(0, BindingType::StorageTexture)],
    );
    let mut frame = graph.frame();
    let texture = match is_surface {
        true => frame.import_surface(device, texture),
        false => frame.import_texture(device, texture, Contents::Undefined),
    };
    let mut pass = frame.compute_pass("fill");
    let token = pass.write(texture.mip(1).layer(2), Write::Overwrite);
    pass.run(move |pass| {
        pass.set_pipeline(pipeline)?;
        pass.bind(0, layout, [token])?;
        assert!(!fails, "on purpose");
        Ok(())
    });
    frame.keep(texture.mip(1).layer(2), Root::Output);
    frame.compile()?.execute(device).map(drop)
}

#[test]
fn imports_and_surfaces_are_never_pooled_or_destroyed() {
    on_each(all(), |graph, device| {
        let desc = TextureDesc { usage: TextureUsage::STORAGE_BINDING, ..layered() };
        for fails in [false, true] {
            let window = device.create_texture("window", &desc)?;
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                bind_view(graph, device, window, true, fails).unwrap()
            }));
            assert_eq!(outcome.is_err(), fails);
            device.release(window)?;
        }

        let import = device.create_texture("import", &desc)?;
        bind_view(graph, device, import, false, false)?;
        assert_eq!((graph.pool_counters().retained, graph.pool_counters().cached), (0, 2));
        assert!(device.release(import).is_err(), "its view is cached");
        graph.forget(device, import);
        assert_eq!(graph.pool_counters().cached, 0);
        bind_view(graph, device, import, false, false)?;
        graph.clear(device);
        Ok(device.release(import)?)
    });
}

#[test]
fn a_dropped_graph_leaves_its_objects_to_the_device() {
    for kind in all() {
        let (mut graph, mut device) = (FrameGraph::new(), open(kind));
        run(&mut graph, &mut device, &[(None, 256), (None, 512)]);
        drop(graph);
        assert!(device.shutdown().is_clean());
    }
}

#[test]
fn the_pool_starts_again_after_a_loss_and_on_another_device() {
    for kind in all() {
        let (graph, (mut device, control)) = (&mut FrameGraph::new(), steered(kind));
        run(graph, &mut device, &[(None, 256)]);
        control.lose_device();
        let error = run_then(graph, &mut device, &[(None, 256)], || Ok(())).unwrap_err();
        assert_eq!(error.device_error().map(drp2::Error::code), Some(Code::DeviceLost));
        assert_eq!(graph.pool_counters().retained, 0);
        for _ in 0..2 {
            device.recover().unwrap();
            assert_eq!(graph.pool_counters().retained, 0);
            run(graph, &mut device, &[(None, 256)]);
        }
        run(graph, &mut null(), &[(None, 256)]);
        assert_eq!(graph.pool_counters().created, 4);
        assert!(device.shutdown().is_clean());
    }
}

#[test]
fn a_failed_creation_leaves_a_graph_that_works() {
    for kind in all() {
        let (graph, (mut device, control)) = (&mut FrameGraph::new(), steered(kind));
        let buffers = [(None, 256), (Some(Scope::new()), 512)];
        for calls in 0..2 {
            control.fail_after(calls, faults::INTERNAL);
            let error = run_then(graph, &mut device, &buffers, || Ok(())).unwrap_err();
            assert_eq!(summary(&error), "FG4100 | scratch");
            run(graph, &mut device, &buffers);
            graph.clear(&mut device);
            assert_eq!(device.counters().live.objects, 0);
        }
    }
}
