//! Streaming, the budget, and eviction.

use std::{
    io,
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
