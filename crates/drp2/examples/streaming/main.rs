//! Flies over a world ten times the size of its memory budget, and loses the device half way.
//!
//! Each picture under `target/` has a map in its corner: resident tiles are green, those on their
//! way are yellow, and lost ones are red.

mod picture;
#[path = "../common/save.rs"]
mod save;
mod terrain;
mod world;

use drp2::{
    Device,
    backend::{AnyBackend, Faulty},
    residency::{Budget, Residency},
};

use self::world::World;

const FRAMES: u32 = 240;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let backend = Faulty::new(AnyBackend::best(None)?);
    let control = backend.control();
    let mut device: Device = Device::new(backend.into());
    let budget = Budget { memory_bytes: terrain::WORLD_BYTES / 10, frame_bytes: 3 << 19 };
    let mut residency = Residency::new(budget);
    let world = World::new(&mut residency)?;

    // As behind a loading screen.
    world.draw(&mut device, &mut residency, 0.0)?;
    residency.load_requested(&mut device)?;

    let mut most_bytes = 0;
    for frame in 0..=FRAMES {
        let progress = frame as f32 / FRAMES as f32;
        let previous = device.flush()?;
        let target = world.draw(&mut device, &mut residency, progress)?;
        // Two frames in flight, as a window would allow.
        device.wait(previous)?;
        match frame {
            0 => picture::save("start", &device.read_texture(target)?, &world.map(&residency)?)?,
            FRAMES => picture::save("end", &device.read_texture(target)?, &world.map(&residency)?)?,
            _ if frame == FRAMES / 2 => {
                // With nothing on its way, the two frames can be compared.
                residency.load_requested(&mut device)?;
                let target = world.draw(&mut device, &mut residency, progress)?;
                let before = device.read_texture(target)?;
                control.lose_device();
                println!("{}", residency.update(&mut device).unwrap_err());
                picture::save("lost", &before, &world.map(&residency)?)?;

                residency.recover(&mut device)?;
                let target = world.draw(&mut device, &mut residency, progress)?;
                let after = device.read_texture(target)?;
                picture::save("recovered", &after, &world.map(&residency)?)?;
                assert!(after == before, "the frame after the loss is not the one before it");
            }
            _ => {}
        }
        residency.update(&mut device)?;
        let counters = device.counters();
        most_bytes = most_bytes.max(counters.live.size_bytes + counters.retired.size_bytes);
        assert!(most_bytes <= budget.memory_bytes);
    }

    let (stats, mib) = (residency.stats(), |bytes| bytes as f64 / f64::from(1 << 20));
    println!(
        "On {}: a world of {:.1} MiB, a budget of {:.1} MiB, at most {:.1} MiB in use",
        device.adapter().name,
        mib(terrain::WORLD_BYTES),
        mib(budget.memory_bytes),
        mib(most_bytes),
    );
    println!("{:.1} MiB uploaded, {} evictions", mib(stats.uploaded_bytes), stats.evictions);
    residency.evict_all(&mut device)?;
    println!("At shutdown, {}", device.shutdown());
    Ok(())
}
