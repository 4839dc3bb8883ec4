//! Memory stays flat however long a program runs. `scripts/soak` runs these at full length.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::{
        Mutex,
        atomic::{AtomicIsize, Ordering::Relaxed},
    },
};

use drp2::{
    backend::{BackendKind, Completion, Faulty},
    command::*,
    *,
};

const MOST_HEAP_GROWTH: isize = 32 << 10;

struct Counting;

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn is_full_length() -> bool {
    std::env::var_os("DRP2_SOAK").is_some()
}

fn length(short: u64, full: u64) -> u64 {
    if is_full_length() { full } else { short }
}

/// Rust's heap, and all that the process has in memory, which takes in the driver's.
fn memory() -> [isize; 2] {
    let resident = memory_stats::memory_stats().unwrap().physical_mem;
    [HEAP_BYTES.load(Relaxed), resident as isize]
}

/// One test at a time, as they measure the whole process.
fn on_each_backend(name: &str, test: impl Fn(BackendKind, &dyn Fn([isize; 2])) -> Result) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();
    for &kind in BackendKind::ALL {
        let assert_flat = |before: [isize; 2]| {
            let [heap, resident] = [0, 1].map(|n| memory()[n] - before[n]);
            println!("{name} on {kind}: heap {heap:+} bytes, resident {resident:+} bytes");
            assert!(heap < MOST_HEAP_GROWTH);
            // The validation layer of a short run has records of its own.
            assert!(resident < length(64, 16) as isize * (1 << 20));
        };
        test(kind, &assert_flat).unwrap();
    }
}

/// A device on which work completes only when something waits, as on a GPU that is always behind.
fn lagging(kind: BackendKind) -> Result<Device> {
    let faulty = Faulty::new(kind.open(None)?);
    faulty.control().set_completion(Completion::OnWait);
    Ok(Device::new(faulty.into()))
}

#[test]
fn empty_frames_with_fresh_ids() {
    // Strict must know every id for ever, which is free only for ids without gaps.
    for (profile, stride) in [(Profile::Strict, 2), (Profile::Tracked, 7)] {
        on_each_backend(&format!("{profile} frames"), |kind, assert_flat| {
            let options = SessionOptions { profile: Some(profile), peer: Peer::Live };
            let mut session = Session::new(lagging(kind)?, options);
            let (client_name, requested_features) = Default::default();
            let hello =
                HelloRenderer { version: Version::CURRENT, client_name, requested_features };
            session.execute(&Command::HelloRenderer(Box::new(hello)))?;
            let mut frame = |n: u64| {
                let (id, command_buffer_id) = (n * stride + 1, n * stride + 2);
                session.execute_batch(&[
                    Command::BeginCommandEncoder(BeginCommandEncoder { id, label: String::new() }),
                    Command::FinishCommandEncoder(FinishCommandEncoder {
                        encoder_id: id,
                        command_buffer_id,
                    }),
                    Command::QueueSubmit(Box::new(QueueSubmit {
                        command_buffer_ids: vec![command_buffer_id],
                        submission_id: Some(n),
                        readbacks: Vec::new(),
                    })),
                ])
            };
            // Ids with gaps are remembered up to a limit, which a full run must reach first.
            let warm = if stride > 2 { length(5000, 200_000) } else { 600 };
            (0..warm).try_for_each(&mut frame)?;
            let before = memory();
            (warm..warm + length(3000, 1_000_000)).try_for_each(frame)?;
            assert_flat(before);
            Ok(())
        });
    }
}

#[test]
fn frames_that_create_and_release() {
    on_each_backend("churn", |kind, assert_flat| {
        let mut device = lagging(kind)?;
        let types = [BindingType::UniformBuffer, BindingType::SampledTexture];
        let entries =
            [0, 1].map(|n| LayoutEntry::new(n, types[n as usize], ShaderStages::FRAGMENT));
        let layout = device.create_bind_group_layout("", &entries)?;
        let mut frames = |count| {
            for _ in 0..count {
                let buffer = device.create_buffer_with("", BufferUsage::UNIFORM, &[1; 256])?;
                let usage = TextureUsage::TEXTURE_BINDING | TextureUsage::RENDER_ATTACHMENT;
                let texture = device
                    .create_texture("", &TextureDesc::d2(8, 8, TextureFormat::Rgba8Unorm, usage))?;
                let entries = [BindGroupEntry::new(0, buffer), BindGroupEntry::new(1, texture)];
                let group = device.create_bind_group("", layout, &entries)?;
                let mut encoder = device.encoder("")?;
                let colors = [ColorAttachment::clear(texture, Color::BLACK)];
                encoder.render_pass("", &RenderPassDesc::colors(&colors))?.end();
                let ticket = device.request_texture(texture)?;
                device.submit([encoder.finish()?])?;
                device.release(ticket)?;
                device.release(group)?;
                device.release(texture)?;
                device.release(buffer)?;
            }
            // This asks the backend to catch up, and leaves as much in flight as there was.
            device.poll()?;
            let counters = device.counters();
            Ok::<_, Error>((
                counters.retired.objects + counters.reserves.pooled.objects,
                counters.reserves.allocated_bytes,
            ))
        };
        // A backend's pool of command buffers grows to the furthest that the driver has really lagged,
        // which may come late on a busy machine. That ends, as each of at most 64 grows twice,
        // and a leak does not.
        let (warm, mut before) = (frames(length(600, 5000))?, memory());
        for round in 0..=128 {
            before = memory();
            assert_eq!(frames(length(600, 100_000))?, warm);
            if memory()[0] - before[0] < MOST_HEAP_GROWTH {
                break;
            }
            println!("churn on {kind}: the heap grew in round {round}");
        }
        assert_flat(before);
        Ok(())
    });
}

#[test]
fn writes_that_are_never_submitted() {
    const STAGING_CAP: u64 = 400 << 20;
    on_each_backend("writes", |kind, _| {
        let mut device = lagging(kind)?;
        let usage = BufferUsage::COPY_DST | BufferUsage::MAP_READ;
        let (buffer, mut data) = (device.create_buffer("", 1 << 20, usage)?, vec![0; 1 << 20]);
        // A pending read keeps a backend from writing in place.
        device.request_buffer(buffer)?;
        let (before, mut most) = (memory()[1], [0; 2]);
        for n in 0..length(700, 10_000) {
            data[..8].copy_from_slice(&n.to_le_bytes());
            device.write_buffer(buffer, 0, &data)?;
            let now =
                [device.counters().reserves.staging_bytes, (memory()[1] - before).max(0) as u64];
            most = [0, 1].map(|n| most[n].max(now[n]));
        }
        println!("writes on {kind}: staging and growth at most {most:?} bytes");
        assert!(most[0] <= STAGING_CAP && most[1] <= STAGING_CAP + (128 << 20));
        assert!(device.read_buffer(buffer)? == data);
        Ok(())
    });
}

#[test]
fn devices_dropped_with_unsent_uploads() {
    on_each_backend("devices", |kind, assert_flat| {
        let data = vec![1; 4 << 20];
        let cycle = |_| {
            let mut device = Device::new(kind.open(None)?);
            let desc =
                TextureDesc::d2(1024, 1024, TextureFormat::Rgba8Unorm, TextureUsage::COPY_DST);
            let texture = device.create_texture("", &desc)?;
            device.write_texture(texture, &data)?;
            device.create_buffer_with("", BufferUsage::VERTEX, &data).map(drop)
        };
        (0..3).try_for_each(cycle)?;
        let before = memory();
        (0..50).try_for_each(cycle)?;
        assert_flat(before);
        Ok(())
    });
}
