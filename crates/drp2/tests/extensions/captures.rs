//! A capture of a device replays to the same bytes, whatever the device was asked to do.

use std::{fs, path::Path};

use drp2::{
    backend::{AnyBackend, BackendKind, Capture},
    wire::Input,
    *,
};
use tempfile::{NamedTempFile, TempPath};

use crate::{no_window::NoWindow, streams::RED, support::*};

fn capture(kind: BackendKind) -> Result<(AnyBackend, TempPath)> {
    let (file, path) = NamedTempFile::new().unwrap().into_parts();
    Ok((Capture::new(kind.open(None)?, file)?.into(), path))
}

fn input(path: &Path) -> Input {
    Input::open(path, &Default::default()).unwrap()
}

/// A session makes the typed API's calls, so its fixtures reach every operation of a backend.
#[test]
fn the_device_under_each_extensions_fixtures_replays_alike() -> Result {
    let accepted = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/accepted");
    let folders = [
        "passes",
        "push_constants",
        "formats",
        "indirect",
        "texture_arrays",
        "queries",
        "recordings",
    ];
    for entry in folders.iter().flat_map(|folder| fs::read_dir(accepted.join(folder)).unwrap()) {
        let fixture = entry.unwrap().path();
        // Null offers everything, so it takes those that the adapter refuses.
        let run = |kind| {
            let (backend, path) = capture(kind).unwrap();
            replay(backend, input(&fixture)).map(|(session, bytes)| (kind, session, bytes, path))
        };
        let (kind, session, bytes, path) = run(BackendKind::ALL[0]).unwrap_or_else(|error| {
            let is_lacking =
                matches!(&error, wire::Error::Refused { error, .. } if error.phase() == Phase::Capability);
            assert!(is_lacking, "{error}");
            run(BackendKind::Null).unwrap()
        });
        println!("{} on {kind}", fixture.display());
        let mut device = session.close();
        device.wait_idle()?;
        drop(device);
        let (replayed, again) = replay(kind.open(None)?, input(&path)).unwrap();
        assert_eq!(again, bytes);
        assert_eq!(replayed.device().counters().live.objects, 0);
    }
    Ok(())
}

#[test]
fn the_output_of_a_replay_is_the_last_frame_that_was_presented() -> Result {
    let (backend, path) = capture(BackendKind::Null)?;
    let mut device = Device::new(backend);
    let surface = device.create_surface("window", NoWindow, 1, 1)?;
    let clear = |device: &mut Device, texture: Texture, [r, g]: [f64; 2]| {
        let colors = [ColorAttachment::clear(texture, Color { r, g, b: 0.0, a: 1.0 })];
        submit(device, |encoder| {
            encoder.render_pass("", &RenderPassDesc::colors(&colors)).map(drop)
        })
    };
    for (width, color) in [(1, [0.0, 1.0]), (3, [0.0, 1.0]), (3, [1.0, 0.0])] {
        device.resize_surface(surface, width, 2)?;
        let image = device.acquire(surface)?.unwrap();
        clear(&mut device, image, color)?;
        device.present(surface)?;
    }
    let never_presented = device.acquire(surface)?.unwrap();
    clear(&mut device, never_presented, [1.0, 1.0])?;
    drop(device);

    for &kind in BackendKind::ALL {
        let (mut session, _) = replay(kind.open(None)?, input(&path)).unwrap();
        let picture = session.read_output()?.unwrap();
        assert_eq!((picture.size, picture.to_rgba8()), (Extent3d::d2(3, 2), RED.repeat(6)));
    }
    Ok(())
}

#[test]
fn queries_that_the_host_read_come_back_as_replies() -> Result {
    let kind = BackendKind::ALL[0];
    let (backend, path) = capture(kind)?;
    let mut device = Device::new(backend);
    let set = device.create_query_set("", QueryType::Occlusion, 3)?;
    device.request_queries(set, 1..3)?;
    device.flush()?;
    assert_eq!(replay(kind.open(None)?, input(&path)).unwrap().1, [Some(vec![0; 16])]);
    Ok(())
}

#[test]
fn a_capture_offers_no_heaps_and_passes_the_rest_on() -> Result {
    for &kind in BackendKind::ALL {
        let (backend, _path) = capture(kind)?;
        let (mut captured, mut plain) = (Device::new(backend), open(kind));
        let desc = BufferDesc { size_bytes: 4, usage: TRANSFER };
        assert_eq!(captured.memory_needs(desc)?, None);
        assert_eq!(captured.timestamp_period_ns(), plain.timestamp_period_ns());
        let cache = plain.save_pipeline_cache()?;
        assert_eq!(captured.save_pipeline_cache()?.len(), cache.len());
        assert_eq!(captured.load_pipeline_cache(&cache)?, plain.load_pipeline_cache(&cache)?);
    }
    Ok(())
}
