//! Streaming, the budget, and eviction.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use drp2::{backend::Completion, residency::*, *};

use crate::{scene::Scene, support::*};

type Page = Logical<kind::Buffer>;

fn residency(memory_bytes: u64, frame_bytes: u64) -> Residency {
    Residency::new(Budget { memory_bytes, frame_bytes })
}

/// Buffers of 10 bytes, each full of its own number.
fn pages<const N: usize>(residency: &mut Residency) -> [Page; N] {
    let page = |n| residency.add_buffer("page", 10, TRANSFER, Contents::bytes([n as u8; 10]));
    std::array::from_fn(page).map(Result::unwrap)
}

fn frame(residency: &mut Residency, device: &mut Device, wanted: &[Page]) -> Result {
    wanted.iter().try_for_each(|&page| residency.get(device, page).map(drop))?;
    residency.update(device)
}

/// The first letter of each page's state.
fn states(residency: &Residency, pages: &[Page]) -> String {
    let letter = |&page| match residency.state(page).unwrap() {
        State::Requested => 'q',
        state => format!("{state:?}").remove(0),
    };
    pages.iter().map(letter).collect()
}

#[test]
fn a_resource_goes_through_each_state_as_its_bytes_arrive() {
    on_each_backend(|device| {
        let (mut residency, (loader, loaded)) = (residency(100, 4), mpsc::channel());
        let contents = Contents::supplied(move || Ok(loaded.try_recv().ok()));
        let page = [residency.add_buffer("", 10, TRANSFER, contents)?];
        let mut seen = states(&residency, &page);
        for step in 0..5 {
            if step == 2 {
                loader.send(Vec::from_iter(0..10)).unwrap();
            }
            frame(&mut residency, device, &page)?;
            seen += &states(&residency, &page);
        }
        assert_eq!((&*seen, residency.stats().waiting), ("EqqPPR", 0));
        let copy = residency.get(device, page[0])?.unwrap();
        assert_eq!(device.read_buffer(copy)?, Vec::from_iter(0..10));
        Ok(())
    });
}

#[test]
fn textures_stream_in_rows_under_any_limit() {
    on_each_backend(|device| {
        for (dimension, frame_bytes) in [TextureDimension::D2, TextureDimension::D3]
            .into_iter()
            .flat_map(|d| [1, 25, 70, 130, 9999].map(|n| (d, n)))
        {
            let size = Extent3d { width: 5, height: 6, depth: 4 };
            let desc = TextureDesc::d2(1, 1, TextureFormat::Rg8Uint, TextureUsage::TEXTURE_BINDING);
            let desc = TextureDesc { dimension, size, mip_level_count: 3, ..desc };
            let bytes: Vec<_> = (0..desc.size_bytes()).map(|n| (n % 251) as u8).collect();
            let mut residency = residency(1000, frame_bytes);
            let logical = residency.add_texture("", &desc, Contents::bytes(bytes.clone()))?;
            let texture = loop {
                let before = residency.stats().uploaded_bytes;
                if let Some(texture) = residency.get(device, logical)? {
                    break texture;
                }
                residency.update(device)?;
                assert!(
                    (1..=frame_bytes.max(10))
                        .contains(&(residency.stats().uploaded_bytes - before))
                );
            };
            let level = |mip_level| {
                device.read_texture(TextureRegion { mip_level, ..texture.into() }).unwrap().texels
            };
            assert_eq!([0, 1, 2].map(level).concat(), bytes);
        }
        Ok(())
    });
}

#[test]
fn the_least_recently_used_goes_unless_it_is_pinned_or_in_use() {
    on_each_backend(|device| {
        let mut residency = residency(30, 100);
        let all @ [a, b, c, d, e] = pages(&mut residency);
        let mut after = |residency: &mut Residency, wanted: &[Page]| {
            device.wait_idle().and_then(|()| frame(residency, device, wanted)).unwrap();
            states(residency, &all)
        };
        assert_eq!(after(&mut residency, &[a, b, c]), "RRREE");
        assert_eq!(after(&mut residency, &[a]), "RRREE");
        assert_eq!(after(&mut residency, &[c]), "RRREE");
        assert_eq!(after(&mut residency, &[d]), "RERRE");
        residency.pin(a)?;
        assert_eq!(after(&mut residency, &[e]), "REERR");
        assert_eq!(after(&mut residency, &[b, d, e]), "RqERR");
        // A request that is not repeated takes no one's room.
        assert_eq!(after(&mut residency, &[]), "REERR");
        residency.unpin(a)?;
        residency.set_budget(Budget { memory_bytes: 15, frame_bytes: 100 });
        assert_eq!(after(&mut residency, &[e]), "EEEER");
        Ok(())
    });
}

#[test]
fn an_evicted_copy_counts_until_the_gpu_has_finished_with_it() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let mut residency = residency(20, 100);
        let all = pages::<4>(&mut residency);
        frame(&mut residency, &mut device, &all[..2])?;
        for _ in 0..3 {
            frame(&mut residency, &mut device, &all[2..])?;
            assert_eq!((&*states(&residency, &all), residency.stats().memory_bytes), ("EEPP", 20));
        }
        control.complete(control.submitted());
        device.wait_idle()?;
        frame(&mut residency, &mut device, &all[2..])?;
        assert_eq!(states(&residency, &all), "EERR");
        Ok(())
    });
}

#[test]
fn recorded_work_keeps_what_it_needs_and_dependents_are_rebuilt() {
    on_each_backend(|device| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(device)?;
        scene.residency.unpin(scene.group)?;
        let first_group = scene.residency.get(device, scene.group)?;
        let (_, work) = scene.record(device)?;
        let hog =
            scene.residency.add_buffer("hog", 1 << 10, TRANSFER, Contents::bytes([0; 1 << 10]))?;
        (0..3).try_for_each(|_| frame(&mut scene.residency, device, &[hog]))?;
        assert_eq!(scene.residency.state(scene.image)?, State::Resident);
        assert_eq!(refusal(scene.residency.evict(device, scene.image)), "OBJECT_HELD");

        device.submit([work])?;
        scene.residency.get(device, hog)?;
        scene.residency.load_requested(device)?;
        assert_eq!(scene.residency.state(hog)?, State::Resident);
        assert_eq!(scene.residency.state(scene.group)?, State::Evicted);
        assert_eq!(refusal(scene.residency.get(device, scene.target)), "RESIDENCY_BUDGET");

        scene.residency.update(device)?;
        assert_eq!(scene.residency.get(device, scene.group)?, None);
        assert_eq!(scene.residency.state(scene.group)?, State::Requested);
        scene.residency.load_requested(device)?;
        assert_ne!(scene.residency.get(device, scene.group)?, first_group);
        scene.check_frame(device)
    });
}

#[test]
fn the_application_is_asked_only_for_what_can_be_uploaded() {
    on_each_backend(|device| {
        let (mut residency, calls) = (residency(50, 20), Arc::new(AtomicUsize::new(0)));
        let page = |_| {
            let calls = Arc::clone(&calls);
            let contents =
                Contents::supplied(move || Ok(Some([calls.fetch_add(1, Relaxed) as u8; 10])));
            residency.add_buffer("", 10, TRANSFER, contents).unwrap()
        };
        let all: Vec<_> = (0..100).map(page).collect();
        let counts = [(); 4]
            .map(|()| frame(&mut residency, device, &all).map(|()| calls.load(Relaxed)).unwrap());
        assert_eq!(counts, [2, 4, 5, 5]);
        Ok(())
    });
}

#[test]
fn a_bad_resource_is_named_and_holds_up_no_other() {
    on_each_backend(|device| {
        let mut residency = residency(100, 100);
        let missing =
            Contents::supplied(|| Err::<Option<Vec<u8>>, _>(io::Error::other("no such file")));
        for (contents, cause) in
            [(missing, "no such file"), (Contents::bytes([0; 3]), "expected 10 bytes, got 3")]
        {
            let (bad, [good]) =
                (residency.add_buffer("bad", 10, TRANSFER, contents)?, pages(&mut residency));
            let error = frame(&mut residency, device, &[bad, good]).unwrap_err().to_string();
            assert!(error.contains("buffer \"bad\"") && error.contains(cause), "{error}");
            assert_eq!(states(&residency, &[bad, good]), "ER");
            residency.update(device)?;
        }
        assert_eq!(
            refusal(residency.add_buffer("", 101, TRANSFER, Contents::zeros())),
            "RESIDENCY_BUDGET"
        );
        Ok(())
    });
}

#[test]
fn transients_and_externals_are_not_kept() {
    on_each_backend(|device| {
        let mut residency = residency(100, 100);
        let scratch = residency.add_buffer("", 10, TRANSFER, Contents::transient())?;
        frame(&mut residency, device, &[scratch])?;
        assert_eq!(states(&residency, &[scratch]), "R");
        frame(&mut residency, device, &[])?;
        assert_eq!(states(&residency, &[scratch]), "E");

        let window = residency.add_external("window");
        let view = residency.derive(window, |device, image| {
            device.create_texture_view("", image, &Default::default())
        })?;
        for _ in 0..2 {
            let desc =
                TextureDesc::d2(64, 64, TextureFormat::R8Unorm, TextureUsage::TEXTURE_BINDING);
            let image = device.create_texture("", &desc)?;
            assert_eq!(residency.get(device, view)?, None);
            residency.set_external(device, window, Some(image))?;
            assert!(residency.get(device, view)?.is_some());
            assert_eq!(residency.stats().memory_bytes, 0);
            residency.set_external(device, window, None)?;
            device.release(image)?;
        }
        assert_eq!(refusal(residency.remove(device, window)), "OBJECT_HELD");
        residency.remove(device, view)?;
        residency.remove(device, window)?;
        assert_eq!(refusal(residency.get(device, window)), "LOGICAL_UNKNOWN");
        Ok(())
    });
}

#[test]
fn a_request_that_held_resources_keep_out_holds_up_no_other() {
    on_each_backend(|device| {
        let mut residency = residency(30, 10);
        let [held, small] = pages(&mut residency);
        let large = residency.add_buffer("", 25, TRANSFER, Contents::bytes([0; 25]))?;
        frame(&mut residency, device, &[held])?;
        let (from, to) =
            (residency.get(device, held)?.unwrap(), device.create_buffer("", 10, TRANSFER)?);
        let work = record(device, |encoder| encoder.copy_buffer_to_buffer(from, to, 0))?;
        residency.update(device)?;
        (0..2).try_for_each(|_| frame(&mut residency, device, &[large, small]))?;
        assert_eq!(states(&residency, &[held, large, small]), "RPR");

        drop(work);
        residency.get(device, large)?;
        residency.load_requested(device)?;
        assert_eq!(states(&residency, &[held, large, small]), "ERE");
        Ok(())
    });
}

#[test]
fn a_refused_eviction_changes_nothing() {
    on_each_backend(|device| {
        let mut scene = Scene::new()?;
        scene.residency.load_requested(device)?;
        let group = scene.residency.get(device, scene.group)?;
        let image = scene.residency.get(device, scene.image)?.unwrap();
        let theirs = device.create_texture_view("", image, &Default::default())?;
        assert_eq!(refusal(scene.residency.evict(device, scene.image)), "OBJECT_HELD");
        assert_eq!(scene.residency.get(device, scene.group)?, group);
        device.release(theirs)?;
        scene.residency.evict(device, scene.image)
    });
}

#[test]
fn a_supplier_that_panics_loses_no_request() {
    on_each_backend(|device| {
        let (mut residency, mut is_first) = (residency(100, 100), true);
        let touchy = Contents::supplied(move || {
            assert!(!std::mem::take(&mut is_first), "as planned");
            Ok(Some([0; 10]))
        });
        let all = [residency.add_buffer("", 10, TRANSFER, touchy)?, pages::<1>(&mut residency)[0]];
        assert!(catch_unwind(AssertUnwindSafe(|| frame(&mut residency, device, &all))).is_err());
        frame(&mut residency, device, &all)?;
        assert_eq!(states(&residency, &all), "RR");
        Ok(())
    });
}

#[test]
fn what_a_closure_creates_on_the_way_goes_with_its_copy() {
    on_each_backend(|device| {
        let mut residency = residency(100, 100);
        let desc = TextureDesc::d2(1, 1, TextureFormat::R8Unorm, TextureUsage::TEXTURE_BINDING);
        let image = residency.add_texture("", &desc, Contents::zeros())?;
        let mut calls = 0;
        let group = residency.derive(image, move |device, image| {
            let view = device.create_texture_view("", image, &Default::default())?;
            let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT);
            let layout = device.create_bind_group_layout("", &[entry])?;
            calls += 1;
            assert!(calls > 1, "as planned");
            // The second call names a binding that the layout lacks.
            device.create_bind_group("", layout, &[BindGroupEntry::new((calls == 2).into(), view)])
        })?;
        let live = |device: &Device| device.counters().live.objects;
        assert!(catch_unwind(AssertUnwindSafe(|| residency.get(device, group))).is_err());
        assert_eq!(live(device), 1);
        assert_eq!((residency.get(device, group).is_err(), live(device)), (true, 1));
        assert_eq!((residency.get(device, group)?.is_some(), live(device)), (true, 4));
        residency.evict(device, image)?;
        assert_eq!(live(device), 0);
        Ok(())
    });
}

#[test]
fn a_closure_can_neither_give_away_an_object_nor_go_round_the_budget() {
    on_each_backend(|device| {
        let mut residency = residency(100, 100);
        let theirs = device.create_sampler("theirs", &Default::default())?;
        let (sender, smuggled) = mpsc::channel();
        let borrower = residency.derive((), move |_, ()| Ok(theirs))?;
        let spender = residency.derive((), move |device, ()| {
            device.create_buffer("", 1000, TRANSFER)?;
            sender.send(device.create_upload("", 4)?).unwrap();
            device.create_sampler("", &Default::default())
        })?;
        for logical in [borrower, spender] {
            assert_eq!(refusal(residency.get(device, logical)), "LOGICAL_SHAPE");
        }
        residency.evict_all(device)?;
        assert_eq!(device.label(theirs)?, "theirs");
        // An upload keeps its memory, whoever would release it.
        assert_eq!(device.counters().live, Tally { objects: 2, size_bytes: 4 });
        device.finish_upload(smuggled.recv().unwrap()).map(drop)
    });
}

#[test]
fn a_dropped_residency_leaves_its_copies_to_the_device() {
    on_each_backend(|device| {
        let mut scene = Scene::new()?;
        let (theirs, window) =
            (device.create_buffer("", 1, TRANSFER)?, scene.residency.add_external(""));
        scene.residency.set_external(device, window, Some(theirs))?;
        scene.residency.load_requested(device)?;
        let (_, work) = scene.record(device)?;
        drop(scene);
        device.poll()?;
        device.submit([work])?;
        assert_eq!(device.counters().live.objects, 1);
        device.release(theirs)
    });
}

#[test]
fn a_residency_moves_to_another_device_only_when_its_own_is_gone() -> Result {
    let [mut first, mut second] = [(); 2].map(|()| open(backend::BackendKind::ALL[0]));
    let mut residency = residency(100, 100);
    let page = pages::<1>(&mut residency);
    frame(&mut residency, &mut first, &page)?;
    assert_eq!(refusal(frame(&mut residency, &mut second, &page)), "LOGICAL_SHAPE");
    assert_eq!(refusal(residency.recover(&mut second)), "LOGICAL_SHAPE");
    assert_eq!(states(&residency, &page), "R");
    drop(first);
    residency.load_requested(&mut second)?;
    assert_eq!((&*states(&residency, &page), second.counters().live.objects), ("R", 1));
    Ok(())
}

#[test]
fn a_need_that_is_reached_in_many_ways_is_looked_at_once() {
    on_each_backend(|device| {
        let mut residency = residency(100, 100);
        let [page] = pages(&mut residency);
        let sampler = |device: &mut Device| device.create_sampler("", &Default::default());
        let mut top = residency.derive((page, page), move |device, _| sampler(device))?;
        for _ in 0..7 {
            top = residency.derive(vec![top; 100], move |device, _| sampler(device))?;
        }
        assert_eq!((residency.state(top)?, residency.get(device, top)?), (State::Evicted, None));
        residency.pin(top)?;
        residency.update(device)?;
        assert!(residency.get(device, top)?.is_some());
        residency.remove(device, top)?;
        residency.set_budget(Budget { memory_bytes: 0, frame_bytes: 0 });
        (0..2).try_for_each(|_| residency.update(device))?;
        assert_eq!(device.counters().live.objects, 0);
        Ok(())
    });
}

#[test]
fn sizes_and_limits_may_be_zero_or_huge() {
    on_each_backend(|device| {
        let mut residency = residency(u64::MAX, 0);
        let empty = residency.add_buffer("", 0, TRANSFER, Contents::bytes([]))?;
        let all @ [page, removed] = pages(&mut residency);
        frame(&mut residency, device, &all)?;
        assert_eq!((&*states(&residency, &all), residency.stats().uploaded_bytes), ("qq", 0));
        residency.pin(removed)?;
        residency.remove(device, removed)?;
        assert_eq!(residency.stats().waiting, 1);

        let huge = residency.add_buffer("", u64::MAX, TRANSFER, Contents::zeros())?;
        assert_eq!(residency.get(device, huge).unwrap_err().code(), Code::UnsupportedCapability);
        let size = Extent3d { width: u32::MAX, height: u32::MAX, depth: u32::MAX };
        let desc = TextureDesc::d2(1, 1, TextureFormat::Rgba32Float, TextureUsage::COPY_DST);
        let desc = TextureDesc { size, mip_level_count: 32, ..desc };
        let huge = residency.add_texture("", &desc, Contents::transient())?;
        assert_eq!(residency.get(device, huge).unwrap_err().code(), Code::UnsupportedCapability);

        residency.set_budget(Budget { memory_bytes: u64::MAX, frame_bytes: u64::MAX });
        frame(&mut residency, device, &[empty, page])?;
        assert_eq!(states(&residency, &[empty, page]), "RR");
        Ok(())
    });
}
