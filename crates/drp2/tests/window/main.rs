//! Presentation on each GPU backend, as screenshots of an X display show it.

#![cfg(target_os = "linux")]

mod display;
mod stage;

use drp2::*;

use self::stage::on_each_gpu;

#[test]
fn five_hundred_resizes_end_in_a_frame_of_the_last_size() {
    on_each_gpu(|stage| {
        let (mut random, mut size, mut shown) = (fastrand::Rng::with_seed(1), (0, 0), 0);
        let live = stage.device.counters().live;
        for step in 0..500 {
            size = (random.u32(1..=160), random.u32(1..=120));
            let resize = |stage: &stage::Stage| stage.display.resize(stage.window, size.0, size.1);
            // A program may hear of a resize at once, late, or in the middle of a frame.
            if step % 3 != 2 {
                resize(stage);
            }
            if step % 3 == 0 {
                stage.device.resize_surface(stage.surface, size.0, size.1)?;
            }
            let image = stage.device.acquire(stage.surface)?;
            resize(stage);
            if let Some(image) = image {
                stage.draw(image, step as u8)?;
                stage.device.present(stage.surface)?;
                shown += 1;
            }
            stage.device.resize_surface(stage.surface, size.0, size.1)?;
        }
        assert_eq!(shown, 500, "a window that has an area gives an image");
        stage.assert_shows(size.0, size.1, 255)?;
        stage.device.wait_idle()?;
        let counters = stage.device.counters();
        assert_eq!((counters.live, counters.retired), (live, Tally::default()));
        Ok(())
    });
}

#[test]
fn at_zero_size_frames_are_skipped_and_memory_stays_flat() {
    const UPLOAD_BYTES: usize = 1 << 20;
    on_each_gpu(|stage| {
        stage.assert_shows(64, 48, 1)?;
        let (device, surface, mut data) = (&mut stage.device, stage.surface, vec![0; UPLOAD_BYTES]);
        let usage = BufferUsage::COPY_DST | BufferUsage::MAP_READ;
        let kept = device.create_buffer_with("kept", usage, &data)?;
        // The program neither submits nor waits: a skipped frame is all that it does.
        let mut resident_after = |frames: u32| -> Result<usize> {
            for frame in 1..=frames {
                let (width, height) = [(0, 0), (64, 0), (0, 48)][frame as usize % 3];
                device.resize_surface(surface, width, height)?;
                data[0] = frame as u8;
                device.write_buffer(kept, 0, &data)?;
                let passing = device.create_buffer_with("passing", usage, &data)?;
                device.release(passing)?;
                assert_eq!(device.acquire(surface)?, None);
            }
            Ok(memory_stats::memory_stats().unwrap().physical_mem)
        };
        let (before, after) = (resident_after(100)?, resident_after(500)?);
        assert!(after < before + 64 * UPLOAD_BYTES, "memory grew from {before} to {after}");
        let counters = device.counters();
        let waiting = counters.retired.size_bytes + counters.reserves.staging_bytes;
        assert!(waiting < 64 * UPLOAD_BYTES as u64, "{counters:?}");
        assert_eq!(device.present(surface).unwrap_err().rule.id, "NO_FRAME");
        assert_eq!(device.read_buffer(kept.slice(0, 1))?, [(500 % 256) as u8]);

        stage.display.resize(stage.window, 90, 30);
        stage.device.resize_surface(surface, 90, 30)?;
        stage.assert_shows(90, 30, 2)
    });
}

#[test]
fn every_offered_present_mode_and_format_reaches_the_screen() {
    on_each_gpu(|stage| {
        let support = stage.device.surface_support(stage.surface)?.clone();
        assert!(support.present_modes.contains(&PresentMode::Fifo));
        let usual = stage.device.surface_config(stage.surface)?;
        assert_eq!(usual.format.channel(), Channel::Srgb);
        let modes = support.present_modes.iter().flat_map(|&present_mode| {
            [1, 2, SurfaceConfig::MOST_FRAMES_IN_FLIGHT].map(|frames_in_flight| SurfaceConfig {
                present_mode,
                frames_in_flight,
                ..usual
            })
        });
        let formats = support.formats.iter().map(|&format| SurfaceConfig { format, ..usual });
        for (config, mark) in modes.chain(formats).zip(1..) {
            println!("{config:?}");
            stage.device.configure_surface(stage.surface, &config)?;
            (0..10).try_for_each(|_| stage.frame(0))?;
            stage.assert_shows(64, 48, mark)?;
        }
        Ok(())
    });
}

#[test]
fn an_image_starts_black_and_is_stale_once_presented() {
    on_each_gpu(|stage| {
        (0..8).try_for_each(|_| stage.assert_shows(64, 48, 200))?;
        let old = stage.device.acquire(stage.surface)?.unwrap();
        assert_eq!(stage.device.acquire(stage.surface).unwrap_err().rule.id, "FRAME_OPEN");
        assert_eq!(stage.device.release(old).unwrap_err().rule.id, "SURFACE_IMAGE");
        stage.device.present(stage.surface)?;
        stage.display.wait_for(stage.window, |shot| shot.is(64, 48, |_, _| [0, 0, 0, 255]));

        let new = stage.device.acquire(stage.surface)?.unwrap();
        assert_ne!(new, old);
        assert_eq!(stage.draw(old, 1).unwrap_err().code(), Code::InvalidHandle);
        assert_eq!(stage.device.read_texture(old).unwrap_err().code(), Code::InvalidHandle);
        stage.device.present(stage.surface)?;
        stage.assert_shows(64, 48, 3)
    });
}

#[test]
fn a_window_takes_a_new_surface_after_its_old_one_is_released() {
    on_each_gpu(|stage| {
        stage.assert_shows(64, 48, 1)?;
        let image = stage.device.acquire(stage.surface)?.unwrap();
        stage.draw(image, 2)?;
        stage.device.release(stage.surface)?;
        assert_eq!(stage.draw(image, 2).unwrap_err().code(), Code::InvalidHandle);
        stage.surface = stage.device.create_surface("again", stage.native.clone(), 64, 48)?;
        stage.assert_shows(64, 48, 3)
    });
}
