//! Rules about a host's Vulkan objects.

#[path = "../../examples/embed/host.rs"]
mod host;

use std::sync::{LazyLock, Mutex};

use drp2::{
    BufferUsage, Device, Result,
    backend::Vulkan,
    interop::{ash::vk, *},
    kind,
};

use self::host::Host;
use crate::Case;

pub(crate) const CASES: &[Case] = &[
    ("HOST_COMMANDS", || with_loan(|host, device, _| dropped(host, device, Device::wait_idle))),
    ("HOST_DEVICE", describe_a_device_with_no_features),
    ("LOAN_ENDED", submit_after_the_loan),
    ("LOAN_GRANT", || with_loan(|_, device, loan| device.write_buffer(loan.handle(), 0, &[1]))),
    ("LOAN_TERMS", lend_with_no_grant),
    ("LOAN_TWICE", borrow_twice),
    ("NOT_OURS", || with_loan(|_, device, loan| device.release(loan.handle()))),
    #[cfg(unix)]
    ("SHARING", || with_loan(|_, device, loan| device.release_external(loan.handle()).map(drop))),
    ("WORK_DROPPED", await_a_dropped_readback),
];

static HOST: LazyLock<Mutex<Host>> = LazyLock::new(|| Mutex::new(Host::new()));

fn with_offer(case: impl FnOnce(&Host, &mut Device<Vulkan>, HostBuffer) -> Result) -> Result {
    let host = HOST.lock().unwrap();
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let buffer = host.buffer(usage, &[0; 4]);
    // SAFETY: the description is the host's own, and the device is dropped first.
    let mut device = host.describe(|device| Device::borrow(unsafe { vouch(device) })).unwrap();
    case(&host, &mut device, buffer.offer(Grant::READ))
}

fn borrow(device: &mut Device<Vulkan>, offer: HostBuffer) -> Result<Loan<kind::Buffer>> {
    // SAFETY: the offer is true, and its buffer outlives the device.
    device.begin_loan("", unsafe { vouch(offer) })
}

/// With a buffer that may only be read.
fn with_loan(
    case: impl FnOnce(&Host, &mut Device<Vulkan>, Loan<kind::Buffer>) -> Result,
) -> Result {
    with_offer(|host, device, offer| {
        let loan = borrow(device, offer).unwrap();
        case(host, device, loan)
    })
}

fn dropped<T>(
    host: &Host,
    device: &mut Device<Vulkan>,
    work: impl FnOnce(&mut Device<Vulkan>) -> T,
) -> T {
    let commands = host.commands();
    // SAFETY: it is recording, and is never submitted.
    let (open, fate) = unsafe { (vouch(HostCommands(commands.raw)), vouch(Fate::Dropped)) };
    let (recorded, output) = device.record_into(open, work).unwrap();
    device.report(recorded, fate).unwrap();
    output
}

fn describe_a_device_with_no_features() -> Result {
    HOST.lock().unwrap().describe(|device| {
        let device = HostDevice { device_info: &Default::default(), ..device };
        // SAFETY: it claims less than is true.
        Device::borrow(unsafe { vouch(device) }).map(drop)
    })
}

fn submit_after_the_loan() -> Result {
    with_loan(|_, device, loan| {
        let copy = device.create_buffer("", 4, BufferUsage::COPY_DST)?;
        let mut encoder = device.encoder("")?;
        encoder.copy_buffer_to_buffer(loan.handle(), copy, 0)?;
        device.give_back(loan)?;
        device.submit([encoder.finish()?]).map(drop)
    })
}

fn lend_with_no_grant() -> Result {
    with_offer(|_, device, _| {
        let ours = device.create_buffer("", 4, BufferUsage::COPY_DST)?;
        device.lend(&[Lend::Buffer(ours, Grant::empty())], |_| ())
    })
}

fn borrow_twice() -> Result {
    with_offer(|_, device, offer| {
        let _first = borrow(device, offer).unwrap();
        borrow(device, offer).map(drop)
    })
}

fn await_a_dropped_readback() -> Result {
    with_loan(|host, device, loan| {
        let readback = dropped(host, device, |device| device.request_buffer(loan.handle()))?;
        device.wait_readback(readback).map(drop)
    })
}
