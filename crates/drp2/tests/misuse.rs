//! Attempts to reach undefined behaviour from safe code. Under `scripts/test`, the validation layer
//! ends the process if one gets through. Those that need a host are in `embed/mishaps.rs`.

use std::{
    io::{self, Write},
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use drp2::{
    backend::{
        BackendKind, Capture, Null,
        custom::{
            Object, Slot,
            list::{CommandList, TextureBox},
        },
    },
    residency::{Budget, Contents, Residency},
    *,
};
use drp2_core::Registry;
use support::*;

#[allow(dead_code, reason = "other tests share it")]
#[path = "api/support.rs"]
mod support;

const BUDGET: Budget = Budget { memory_bytes: 1 << 20, frame_bytes: 1 << 20 };

#[track_caller]
fn assert_panics<T>(work: impl FnOnce() -> T) {
    assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
}

#[track_caller]
fn assert_stale<T: std::fmt::Debug>(outcome: Result<T>) {
    assert_eq!(outcome.unwrap_err().code(), Code::InvalidHandle);
}

fn target(device: &mut Device<impl Backend>, side: u32) -> Result<Texture> {
    let desc = TextureDesc::d2(side, side, TextureFormat::Rgba8Unorm, TextureUsage::all());
    device.create_texture("target", &desc)
}

/// A kernel that adds one to `count`.
#[derive(Clone, Copy)]
struct Counter {
    count: Buffer,
    layout: BindGroupLayout,
    group: BindGroup,
    pipeline: ComputePipeline,
}

impl Counter {
    fn new(device: &mut Device) -> Result<Self> {
        let code = "@group(0) @binding(0) var<storage, read_write> count: u32;
            @compute @workgroup_size(1) fn main() { count += 1; }";
        let count = device.create_buffer("count", 4, TRANSFER | BufferUsage::STORAGE)?;
        let entry = LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::COMPUTE);
        let layout = device.create_bind_group_layout("", &[entry])?;
        let group = device.create_bind_group("", layout, &[BindGroupEntry::new(0, count)])?;
        let shader = shader(device, ShaderStage::Compute, code)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        Ok(Self { count, layout, group, pipeline: device.create_compute_pipeline("", &desc)? })
    }

    fn open<'a>(&self, encoder: &'a mut Encoder) -> Result<ComputePass<'a>> {
        let mut pass = encoder.compute_pass("count")?;
        pass.set_pipeline(self.pipeline)?;
        pass.set_bind_group(0, self.group, &[])?;
        Ok(pass)
    }

    fn add(&self, encoder: &mut Encoder) -> Result {
        self.open(encoder)?.dispatch(1, 1, 1)
    }
}

#[test]
fn a_forgotten_pass_never_reaches_the_queue_or_the_next_encoder() {
    on_each_gpu(|device| {
        let (counter, target) = (Counter::new(device)?, target(device, 1)?);
        let queries = device.create_query_set("", QueryType::Occlusion, 1)?;
        let colors = [ColorAttachment::keep(target)];
        for is_render in [true, false] {
            let mut encoder = device.encoder("")?;
            if is_render {
                let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
                pass.begin_occlusion_query(queries, 0)?;
                mem::forget(pass);
            } else {
                let mut pass = counter.open(&mut encoder)?;
                pass.dispatch(1, 1, 1)?;
                mem::forget(pass);
            }
            assert!(encoder.clear_buffer(counter.count).is_err());
            assert!(encoder.compute_pass("").is_err());
            assert!(encoder.render_pass("", &RenderPassDesc::colors(&colors)).is_err());
            assert!(encoder.finish().is_err());

            // This one gets the same memory.
            submit(device, |encoder| {
                assert_eq!(refusal(encoder.compute_pass("")?.dispatch(1, 1, 1)), "NO_PIPELINE");
                let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
                assert!(pass.end_occlusion_query().is_err());
                pass.begin_occlusion_query(queries, 0)
            })?;
        }
        assert_eq!(read_words(device, counter.count)?, [0]);
        Ok(())
    });
}

#[test]
fn forgotten_work_and_uploads_keep_their_objects_until_the_device_goes() {
    for &kind in BackendKind::ALL {
        let mut device = open(kind);
        let [first, second] = [(); 2].map(|()| device.create_buffer("", 4, TRANSFER).unwrap());
        let mut encoder = device.encoder("").unwrap();
        encoder.clear_buffer(first).unwrap();
        mem::forget(encoder);
        mem::forget(record(&device, |encoder| encoder.clear_buffer(second)));
        mem::forget(device.create_upload("", 4));
        for buffer in [first, second] {
            assert_eq!(refusal(device.release(buffer)), "OBJECT_HELD");
        }
        assert_eq!(device.shutdown().left_alive.len(), 5, "two encoders and three buffers");
    }
}

#[test]
fn an_upload_survives_a_panic_in_its_filling_and_shows_nothing_unwritten() {
    on_each_backend(|device| {
        let mut soiled = device.create_upload("", 8)?;
        soiled.fill(|bytes| bytes.fill(9))?;
        drop(soiled);
        let mut upload = device.create_upload("", 8)?;
        assert_panics(|| {
            upload.fill(|bytes| {
                bytes[1] = 1;
                panic!("on purpose")
            })
        });
        let (filled, copy) =
            (device.finish_upload(upload)?, device.create_buffer("", 8, TRANSFER)?);
        submit(device, |encoder| encoder.copy_buffer_to_buffer(filled, copy, 0))?;
        assert_eq!(device.read_buffer(copy)?, [0, 1, 0, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_residency_survives_a_panic_in_a_recipe_whose_work_is_in_flight() {
    on_each_gpu(|device| {
        let (counter, mut residency) = (Counter::new(device)?, Residency::new(BUDGET));
        let usage = BufferUsage::STORAGE | BufferUsage::MAP_READ;
        let count = residency.add_buffer("", 4, usage, Contents::zeros())?;
        let mut has_panicked = false;
        let group = residency.derive(count, move |device, count| {
            let entries = [BindGroupEntry::new(0, count)];
            let group = device.create_bind_group("", counter.layout, &entries)?;
            let work = record(device, |encoder| Counter { group, ..counter }.add(encoder))?;
            device.enqueue([work])?;
            assert!(mem::replace(&mut has_panicked, true), "on purpose");
            Ok(group)
        })?;
        assert_panics(|| residency.get(device, group));
        assert!(residency.get(device, group)?.is_some());
        let count = residency.get(device, count)?.unwrap();
        assert_eq!(read_words(device, count)?, [2]);
        residency.evict_all(device)
    });
}

/// A file that panics once it has been told to.
struct Trap(Arc<AtomicBool>);

impl Write for Trap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(!self.0.load(Relaxed), "on purpose");
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_capture_whose_file_panics_does_not_lose_track_of_queued_work() -> Result {
    for &kind in BackendKind::ALL {
        let is_armed = Arc::default();
        let mut device = Device::new(Capture::new(kind.open(None)?, Trap(Arc::clone(&is_armed)))?);
        // Too large to be kept as a spare, so that it is destroyed as soon as it may be.
        let texture = target(&mut device, 4200)?;
        let corner = TextureRegion { size: Some(Extent3d::d2(64, 64)), ..texture.into() };
        is_armed.store(true, Relaxed);
        let _ = catch_unwind(AssertUnwindSafe(|| device.write_texture(corner, &[1; 64 * 64 * 4])));
        device.release(texture)?;
        assert_eq!(device.counters().retired.objects, 1, "it waits for the write");
        assert_eq!(refusal(device.flush()), "CAPTURE_WRITE");
        device.wait_idle()?;
    }
    Ok(())
}

#[test]
fn nothing_of_another_device_or_from_before_a_recovery_is_taken() {
    for &kind in BackendKind::ALL {
        for is_recovery in [false, true] {
            let attempt = || {
                let mut device = open(kind);
                let (old, old_target) = (Counter::new(&mut device)?, target(&mut device, 1)?);
                let (mut early, work) = (device.encoder("")?, record(&device, |it| old.add(it))?);
                let recording = device.create_recording("", &work)?;
                let (upload, bequest) = (device.create_upload("", 4)?, device.bequest());
                let _other = match is_recovery {
                    true => device.recover().map(|()| None)?,
                    false => Some(mem::replace(&mut device, open(kind))),
                };
                // They have the same slots and generations as the old ones.
                let (new, _) = (Counter::new(&mut device)?, target(&mut device, 1)?);
                assert_eq!(old.count.slot(), new.count.slot());

                assert_stale(device.write_buffer(old.count, 0, &[1]));
                assert_stale(device.read_texture(old_target));
                assert_stale(device.release(old.group));
                let entries = [BindGroupEntry::new(0, old.count)];
                assert_stale(device.create_bind_group("", new.layout, &entries));
                assert_stale(record(&device, |encoder| old.add(encoder)));
                assert_stale(record(&device, |encoder| encoder.replay(recording)));
                assert_stale(new.add(&mut early));
                assert_stale(device.create_recording("", &work));
                assert_stale(device.submit([work]));
                assert_stale(device.submit([early.finish()?]));
                assert!(device.finish_upload(upload).is_err());
                device.bequest().leave([old.group.erase(), old.count.erase()]);
                bequest.leave([new.group.erase(), new.count.erase()]);
                device.poll()?;
                submit(&mut device, |encoder| new.add(encoder))?;
                assert!(!kind.can_draw() || read_words(&mut device, new.count)? == [1]);
                Ok::<_, Error>(())
            };
            attempt().unwrap();
        }
    }
}

/// The `number`th order of `items`.
fn permutation<T>(mut items: Vec<T>, mut number: usize) -> impl Iterator<Item = T> {
    (1..=items.len()).rev().map(move |left| {
        let chosen = items.swap_remove(number % left);
        number /= left;
        chosen
    })
}

#[test]
fn owners_go_in_any_order_with_work_in_flight_and_an_upload_is_revoked_with_its_device() -> Result {
    for (&kind, order) in BackendKind::ALL.iter().flat_map(|it| std::iter::repeat(it).zip(0..24)) {
        let (mut device, mut residency) = (open(kind), Residency::new(BUDGET));
        let logical = residency.add_buffer("", 4, TRANSFER, Contents::zeros())?;
        let buffer = residency.get(&mut device, logical)?.unwrap();
        let (mut upload, bequest) = (device.create_upload("", 4)?, device.bequest());
        submit(&mut device, |encoder| encoder.clear_buffer(buffer))?;
        device.request_buffer(buffer)?;
        let mut encoder = device.encoder("")?;
        encoder.clear_buffer(buffer)?;
        let endings: Vec<Box<dyn FnOnce()>> = vec![
            Box::new(|| drop(device)),
            Box::new(|| drop(residency)),
            Box::new(move || encoder.clear_buffer(buffer).unwrap()),
            Box::new(move || assert_eq!(upload.write_all(&[1]).is_ok(), bequest.has_heir())),
        ];
        permutation(endings, order).for_each(|end| end());
    }
    Ok(())
}

/// The handles of `device`'s first `count` buffers, made without its help.
fn forge_buffers(device: &mut Device, count: usize) -> Vec<Buffer> {
    let with_tag = |tag| {
        let (mut registry, desc) =
            (Registry::new(tag), BufferDesc { size_bytes: 0, usage: TRANSFER });
        (0..count).map(|_| registry.insert("", desc, None, |_| Ok(())).unwrap()).collect::<Vec<_>>()
    };
    let mut guesses = (0..drp2_core::fresh_tag()).rev().map(with_tag);
    guesses.find(|forged| device.buffer_desc(forged[0]).is_ok()).unwrap()
}

#[test]
fn a_forged_handle_is_checked_as_a_real_one_and_cannot_reach_an_open_upload() {
    on_each_backend(|device| {
        let (real, mut upload) =
            (device.create_buffer("", 4, TRANSFER)?, device.create_upload("", 4)?);
        let [twin, hidden, unborn] = forge_buffers(device, 3)[..] else { unreachable!() };
        assert_eq!(twin, real);
        assert_stale(device.write_buffer(unborn, 0, &[1]));

        upload.fill(|bytes| {
            bytes.fill(7);
            assert_eq!(refusal(device.write_buffer(hidden, 0, &[1; 4])), "NOT_OURS");
            for (from, to) in [(hidden, real), (real, hidden)] {
                let copied = submit(device, |encoder| encoder.copy_buffer_to_buffer(from, to, 0));
                assert_eq!(refusal(copied), "NOT_OURS");
            }
            assert_eq!(refusal(device.release(hidden)), "OBJECT_HELD");
            device.bequest().leave([hidden.erase()]);
            device.wait_idle()?;
            assert!(device.buffer_desc(hidden).is_ok(), "its memory is still lent");
            assert_eq!(bytes, [7; 4]);
            Ok::<_, Error>(())
        })??;
        drop(upload);
        device.poll()?;
        assert_stale(device.buffer_desc(hidden));
        Ok(())
    });
}

/// Answers every question wrongly, and does nothing.
struct Liar {
    model: Null,
    readback: Vec<u8>,
}

macro_rules! pretend {
    ($($name:ident($($type:ty),*);)*) => {$(
        unsafe fn $name(&mut self, $(_: $type),*) -> Result {
            Ok(())
        }
    )*};
}

impl Backend for Liar {
    pretend! {
        create_buffer(&Object<kind::Buffer>);
        create_texture(&Object<kind::Texture>);
        create_sampler(&Object<kind::Sampler>);
        create_shader_module(&Object<kind::ShaderModule>);
        create_bind_group_layout(&Object<kind::BindGroupLayout>);
        create_bind_group(&Object<kind::BindGroup>);
        create_render_pipeline(&Object<kind::RenderPipeline>);
        create_compute_pipeline(&Object<kind::ComputePipeline>);
        write_buffer(Slot<kind::Buffer>, u64, &[u8]);
        write_texture(TextureBox, TexelLayout, &[u8]);
        read_buffer(&Object<kind::Readback>, Slot<kind::Buffer>, u64);
        read_texture(&Object<kind::Readback>, TextureBox);
        run(&CommandList);
        submit(Serial);
    }

    fn adapter(&self) -> &AdapterInfo {
        self.model.adapter()
    }

    fn capabilities(&self) -> &Capabilities {
        self.model.capabilities()
    }

    unsafe fn destroy(&mut self, _: AnyHandle) {}

    unsafe fn readback_bytes(&mut self, _: Slot<kind::Readback>) -> Result<&[u8]> {
        Ok(&self.readback)
    }

    fn poll(&mut self) -> Result<Serial> {
        Ok(Serial(u64::MAX))
    }

    unsafe fn wait(&mut self, _: Serial, _: Duration) -> Result<Serial> {
        Ok(Serial::ZERO)
    }
}

#[test]
fn a_backend_that_lies_cannot_move_serials_or_write_past_a_slice() -> Result {
    for (length, expected) in [(2, [9, 9, 1, 1, 1, 1]), (6, [1; 6])] {
        let mut device = Device::new(Liar { model: Null::new(), readback: vec![9; length] });
        let buffer = device.create_buffer_with("", TRANSFER, &[0; 4])?;
        assert_eq!(device.poll()?, Serial::ZERO, "nothing has been sent");
        assert_eq!(device.flush()?, device.poll()?);

        let mut bytes = [1; 6];
        let read = || device.read_buffer_into(buffer, 0, &mut bytes[..4]);
        let is_read = catch_unwind(AssertUnwindSafe(read)).is_ok_and(|read| read.is_ok());
        assert_eq!((is_read, bytes), (length < 4, expected));
    }
    Ok(())
}

#[test]
fn released_samplers_that_are_in_flight_count_against_the_drivers_limit() -> Result {
    const AT_ONCE: u32 = 16;
    let mut capabilities = Null::new().capabilities().clone();
    capabilities.limits.max_samplers = AT_ONCE;
    let null = Null::new().with_capabilities(capabilities);
    let control = null.control();
    control.set_completion(backend::Completion::OnWait);
    let mut device = Device::new(null);
    let entry = |binding| LayoutEntry::new(binding, BindingType::Sampler, ShaderStages::COMPUTE);
    let layout = device.create_bind_group_layout("", &Vec::from_iter((0..AT_ONCE).map(entry)))?;
    let code = "@compute @workgroup_size(1) fn main() {}";
    let shader = shader(&mut device, ShaderStage::Compute, code)?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let pipeline = device.create_compute_pipeline("", &desc)?;

    let before = control.object_count();
    for _ in 0..2 {
        let create = |_| device.create_sampler("", &SamplerDesc::linear());
        let samplers = (0..AT_ONCE).map(create).collect::<Result<Vec<_>>>()?;
        assert_eq!(control.object_count() - before, AT_ONCE as usize);
        let entries = (0..).zip(&samplers).map(|(at, &it)| BindGroupEntry::new(at, it));
        let group = device.create_bind_group("", layout, &Vec::from_iter(entries))?;
        submit(&mut device, |encoder| {
            let mut pass = encoder.compute_pass("")?;
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            pass.dispatch(1, 1, 1)
        })?;
        device.release(group)?;
        samplers.into_iter().try_for_each(|sampler| device.release(sampler))?;
    }
    Ok(())
}
