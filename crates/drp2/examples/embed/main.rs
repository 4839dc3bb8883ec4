//! Replays a DRP2 stream into a host's own images, inside its command buffers and between its own
//! draws, with two frames in flight. Then it hands the last frame to a second device through shared
//! memory, and saves it as `target/embed.png`.

pub(crate) mod host;
mod painter;
#[path = "../common/save.rs"]
mod save;

use std::error::Error;

use drp2::{
    Command, Device, Extent3d, GuestSession, Peer, Profile, SessionOptions,
    backend::Vulkan,
    interop::{ash::vk, *},
    wire::json::{Dialect, read_command},
};

use self::{
    host::{Commands, Host, Image},
    painter::{LAYOUT, Layer, Painter},
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub(crate) const SIZE: Extent3d = Extent3d::d2(960, 540);
const FRAME_COUNT: usize = 12;
/// The id under which the stream finds the host's buffer.
const CLOCK_ID: drp2::Id = 1;

/// What the host has for each frame in flight.
struct Slot<'a> {
    image: Image<'a>,
    clock: host::Buffer<'a>,
    commands: Commands<'a>,
}

fn main() -> Outcome {
    let host = Host::new();
    // SAFETY: the description is the host's own, and `draw` drops the device.
    let borrow = || host.describe(|description| Device::borrow(unsafe { vouch(description) }));
    save::png("embed", SIZE, &draw(&host, borrow)?)
}

fn stream(lines: &str) -> Outcome<Vec<Command<'static>>> {
    lines.lines().map(|line| Ok(read_command(line, Dialect::Standard, None)?)).collect()
}

/// Returns the last frame.
pub(crate) fn draw(
    host: &Host,
    borrow: impl FnOnce() -> drp2::Result<Device<Vulkan>>,
) -> Outcome<Vec<u8>> {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    let slots = [(); 2].map(|()| Slot {
        image: host.image(SIZE.width, SIZE.height, usage),
        clock: host.buffer(vk::BufferUsageFlags::UNIFORM_BUFFER, &[0; 16]),
        commands: host.commands(),
    });
    let painter = Painter::new(host, &[&slots[0].image, &slots[1].image]);

    // Last, so that it is dropped before all that it borrows.
    let mut device = borrow()?;
    let options = SessionOptions { profile: Some(Profile::Datoviz), peer: Peer::Live };
    let mut session = GuestSession::new(&device, options);
    let mut setup = stream(include_str!("setup.jsonl"))?;
    let frame = stream(include_str!("frame.jsonl"))?;

    for (number, index) in (0..FRAME_COUNT).zip((0..slots.len()).cycle()) {
        let Slot { image, clock, commands } = &slots[index];
        if number >= slots.len() {
            commands.wait();
            // The device has to see the fence before it is reset.
            device.poll()?;
            commands.restart();
        }
        clock.write(&(number as f32 / 10.0).to_le_bytes());
        commands.transition(image, vk::ImageLayout::UNDEFINED, LAYOUT);
        painter.draw(commands, index, Layer::Paper);

        // SAFETY: the command buffer is recording, has just put the image in this layout, and is
        // waited for before the image or the buffer is used again.
        let (open, target, clock) = unsafe {
            let target = image.offer(LAYOUT, Grant::READ | Grant::WRITE);
            (vouch(HostCommands(commands.raw)), vouch(target), vouch(clock.offer(Grant::READ)))
        };
        let (recorded, replayed) = device.record_into(open, |device| {
            let target = device.borrow_for_frame("host's image", target)?;
            let clock = device.borrow_for_frame("host's clock", clock)?;
            session.attach_target(device, target)?;
            session.attach_buffer(device, CLOCK_ID, clock)?;
            session.enqueue_batch(device, std::mem::take(&mut setup).iter().chain(&frame))?;
            session.detach_all(device)
        })?;

        painter.draw(commands, index, Layer::Frame);
        commands.submit(&[], &[]);
        // SAFETY: it has just been submitted with this fence.
        device.report(recorded, unsafe { vouch(Fate::SubmittedWithFence(commands.fence)) })?;
        replayed?;
    }
    println!("Drew {FRAME_COUNT} frames on {}", device.adapter().name);

    let last = &slots[(FRAME_COUNT - 1) % slots.len()].image;
    let picture = last.read(LAYOUT);
    #[cfg(unix)]
    match pass_to_another_device(&mut device, last) {
        Ok(copy) if copy == picture => println!("A second device read it from shared memory"),
        Ok(_) => return Err("the second device read another picture".into()),
        Err(error) if error.rule == drp2::backend::faults::NOT_OFFERED => {
            println!("NOT RUN: sharing memory: {error}")
        }
        Err(error) => return Err(error.into()),
    }
    Ok(picture)
}

#[cfg(unix)]
fn pass_to_another_device(device: &mut Device<Vulkan>, image: &Image) -> drp2::Result<Vec<u8>> {
    let usage = drp2::TextureUsage::COPY_DST;
    let desc =
        drp2::TextureDesc::d2(SIZE.width, SIZE.height, drp2::TextureFormat::Rgba8Unorm, usage);
    let (shared, memory) = device.export_texture("shared", &desc)?;
    // SAFETY: the host has left the image in this layout, and keeps it.
    let frame = unsafe { vouch(image.offer(LAYOUT, Grant::READ | Grant::TRANSITION)) };
    let frame = device.begin_loan("last frame", frame)?;
    let mut encoder = device.encoder("share")?;
    encoder.copy_texture_to_texture(frame.handle(), shared)?;
    device.enqueue([encoder.finish()?])?;
    device.give_back(frame)?;
    let released = device.release_external(shared)?;
    device.wait(released)?;

    let adapter = Some(device.adapter().name.clone());
    let mut other = Device::new(Vulkan::new(&drp2::backend::VulkanOptions { adapter })?);
    // SAFETY: the memory is as it was exported.
    let imported = other.import_texture("imported", unsafe { vouch(memory) })?;
    // SAFETY: the exporter's release has completed.
    other.acquire_external(unsafe { vouch(imported) })?;
    Ok(other.read_texture(imported)?.texels)
}
