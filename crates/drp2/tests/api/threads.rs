//! Recording and filling uploads on other threads.

use std::{io::Write, sync::mpsc, thread};

use drp2::*;

use crate::support::*;

#[test]
fn forty_thousand_draws_give_one_picture_from_one_thread_and_from_four() {
    const SIDE: u32 = 101;
    const DOT: &str = "
    struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) draw: u32 }
    @vertex fn main(@builtin(instance_index) draw: u32) -> Out {
        let pixel = vec2f(f32(draw % 101), f32(draw / 101 % 101)) + 0.5;
        return Out(vec4f((pixel / 50.5 - 1) * vec2f(1, -1), 0, 1), draw);
    }";
    const NUMBER: &str = "
    @fragment fn main(@location(0) @interpolate(flat) draw: u32) -> @location(0) u32 { return draw; }";

    on_each_gpu(|device| {
        let vertex = shader(device, ShaderStage::Vertex, DOT)?;
        let mut desc =
            RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, NUMBER)?);
        desc.state.topology = Topology::PointList;
        let pipeline = device.create_render_pipeline("", &desc)?;
        let pixels = SIDE * SIDE;
        let last_draws: Vec<_> =
            (0..pixels).map(|pixel| pixel + (39_999 - pixel) / pixels * pixels).collect();
        for is_threaded in [false, true] {
            let desc = TextureDesc::d2(
                SIDE,
                SIDE,
                TextureFormat::R32Uint,
                TextureUsage::RENDER_ATTACHMENT,
            );
            let target = device.create_texture("", &desc)?;
            let jobs = [0, 1, 2, 3].map(|part| {
                let mut encoder = device.encoder("part").unwrap();
                move || {
                    let colors = [ColorAttachment::keep(target)];
                    let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
                    pass.set_pipeline(pipeline)?;
                    (part * 10_000..(part + 1) * 10_000)
                        .try_for_each(|n| pass.draw(0..1, n..n + 1))?;
                    pass.end();
                    encoder.finish()
                }
            });
            let work = match is_threaded {
                true => jobs.map(thread::spawn).map(|job| job.join().unwrap()),
                false => jobs.map(|job| job()),
            };
            device.submit(work.map(Result::unwrap))?;
            assert!(words(&device.read_texture(target)?.texels) == last_draws);
        }
        Ok(())
    });
}

#[test]
fn a_release_that_races_an_encoder_is_refused_or_comes_first() {
    on_each_backend(|device| {
        let copy = device.create_buffer("", 1, TRANSFER)?;
        for value in 1..100 {
            let source = device.create_buffer_with("", TRANSFER, &[value])?;
            let mut encoder = device.encoder("")?;
            let recorder = thread::spawn(move || {
                encoder.copy_buffer_to_buffer(source, copy, 0).and(encoder.finish())
            });
            (0..value).for_each(|_| thread::yield_now());
            let (released, recorded) = (device.release(source), recorder.join().unwrap());
            assert_ne!(released.is_ok(), recorded.is_ok());
            if let Ok(work) = recorded {
                device.submit([work])?;
                assert_eq!(device.read_buffer(copy)?, [value]);
            }
        }
        Ok(())
    });
}

#[test]
fn other_threads_fill_uploads_while_frames_go_on() {
    on_each_backend(|device| {
        let destination = device.create_buffer("", 1001, TRANSFER)?;
        let (sender, filled) = mpsc::channel();
        // Later rounds find the memory of earlier ones.
        for (value, length) in [(9, 1001), (7, 1001), (5, 3), (3, 0)] {
            let (mut upload, sender) = (device.create_upload("", 1001)?, sender.clone());
            thread::spawn(move || {
                match value {
                    7 => upload.fill(|bytes| bytes.iter_mut().for_each(|byte| *byte += 7)).unwrap(),
                    _ => upload.write_all(&vec![value; length]).unwrap(),
                }
                sender.send(upload).unwrap();
            });
            let upload = loop {
                submit(device, |_| Ok(()))?;
                if let Ok(upload) = filled.try_recv() {
                    break upload;
                }
            };
            let source = device.finish_upload(upload)?;
            submit(device, |encoder| encoder.copy_buffer_to_buffer(source, destination, 0))?;
            device.release(source)?;
            let mut expected = vec![value; length];
            expected.resize(1001, 0);
            assert_eq!(device.read_buffer(destination)?, expected);
        }
        Ok(())
    });
}

#[test]
fn an_upload_that_is_dropped_or_outlives_its_device_is_harmless() -> Result {
    for &kind in backend::BackendKind::ALL {
        let mut device = open(kind);
        let mut small = device.create_upload("", 2)?;
        assert_eq!(small.write_all(&[0; 3]).unwrap_err().kind(), std::io::ErrorKind::WriteZero);
        thread::spawn(|| drop(small)).join().unwrap();
        device.poll()?;
        assert_eq!(device.counters().live.objects, 0);

        let recovered = device.create_upload("", 8)?;
        device.recover()?;
        assert_eq!(refusal(device.finish_upload(recovered)), "DEVICE_LOST");
        let foreign = device.create_upload("", 8)?;
        assert_eq!(refusal(open(kind).finish_upload(foreign)), "INVALID_HANDLE");

        let mut busy = device.create_upload("", 1 << 20)?;
        let filler = thread::spawn(move || {
            std::iter::repeat_with(|| busy.fill(|bytes| bytes.fill(1))).find_map(Result::err)
        });
        thread::spawn(|| drop(device)).join().unwrap();
        assert_eq!(filler.join().unwrap().unwrap().code(), Code::DeviceLost);
    }
    Ok(())
}
