//! What a host hands over, in Vulkan's own terms. Applications reach it as `drp2::interop`.
//!
//! The hidden methods of [`Vulkan`](crate::Vulkan) in these modules are for `drp2::Device`, on the
//! terms of [`Backend`](drp2_core::Backend).

mod describe;
mod device;
mod hosted;
mod lend;
mod loan;
#[cfg(unix)]
mod share;

use std::ops::Deref;

pub use ash;
use ash::vk;
pub use device::{HostAdapter, HostDevice, NativeDevice, QueueLock};
use drp2_core::Grant;
pub use gpu_allocator;
pub(crate) use hosted::{Event, Journal};
pub(crate) use loan::Foreigners;
#[cfg(unix)]
pub use share::{SemaphoreFd, SharedMemory};

pub use crate::features::Features;

/// A statement about native handles that the host has [vouched](vouch) for. It is an authority: it
/// cannot be copied or changed, and using it uses it up.
#[derive(Debug)]
#[must_use = "it does nothing until it is handed to a device"]
pub struct Vouched<T>(T);

impl<T> Deref for Vouched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Says that the handles in `statement` are what it says they are.
///
/// # Safety
///
/// All that the statement's fields and its type's documentation say is true, for as long as they
/// say, of the device that it is then handed to.
pub unsafe fn vouch<T>(statement: T) -> Vouched<T> {
    Vouched(statement)
}

/// Where all of an image is, at one end of a loan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageState {
    /// Of every level, layer and aspect.
    pub layout: vk::ImageLayout,
    /// Another family than that of our queue, or `QUEUE_FAMILY_EXTERNAL`. The host records its half
    /// of the transfer, with no change of layout. `None` for our own, and for concurrent sharing.
    pub queue_family: Option<u32>,
}

impl From<vk::ImageLayout> for ImageState {
    fn from(layout: vk::ImageLayout) -> Self {
        Self { layout, queue_family: None }
    }
}

/// An image with memory bound to it, which lives until the serial that ends its loan has completed,
/// or else as long as the borrower.
///
/// Meanwhile nothing else uses it or its memory, but to read it if the grant is only `READ`.
#[derive(Clone, Copy, Debug)]
pub struct HostImage<'a> {
    /// Of the borrower's device.
    pub image: vk::Image,
    /// As it was created, or with fewer usages. The chain is not read, so leave out `MUTABLE_FORMAT`
    /// if a list of formats there lacks the sRGB twin.
    pub info: vk::ImageCreateInfo<'a>,
    /// At the point in the queue where the loan begins.
    pub state: ImageState,
    /// If not, it reads as zero.
    pub has_contents: bool,
    /// Without `TRANSITION` this is `state`, and work must suit that layout, as all does `GENERAL`.
    pub hand_back: ImageState,
    /// What may be done to it.
    pub grant: Grant,
}

/// A buffer, on the terms of a [`HostImage`].
#[derive(Clone, Copy, Debug)]
pub struct HostBuffer {
    /// Of the borrower's device, not protected, and with memory bound to all of it.
    pub buffer: vk::Buffer,
    /// All of it.
    pub size_bytes: u64,
    /// As it was created, or fewer. Indirect arguments need `STORAGE_BUFFER` too, to be checked.
    pub usage: vk::BufferUsageFlags,
    /// As in an [`ImageState`].
    pub queue_family: Option<u32>,
    /// If not, it reads as zero.
    pub has_contents: bool,
    /// The queue family to hand it back to.
    pub hand_back: Option<u32>,
    /// What may be done to it.
    pub grant: Grant,
}

/// The memory of a lent object, which holds nothing else. The host made both with no allocation
/// callbacks, and will touch neither again. A null handle leaves the memory with the host, which
/// keeps it for as long as the object.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory(pub vk::DeviceMemory);

/// A primary command buffer that is recording, outside any render pass, query or conditional
/// rendering.
///
/// The host submits it at most once, to the device's queue, before the device is dropped or
/// recovered. It lasts until its [`Fate`] is reported, or the device is gone.
#[derive(Clone, Copy, Debug)]
pub struct HostCommands(pub vk::CommandBuffer);

/// What became of [`HostCommands`], and how to learn that they have completed.
///
/// A fence or a semaphore stays alive, and is not reset, until a poll or a wait has reached their
/// serial or the device is gone.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    /// They have been submitted. An empty submission of ours follows them, to tell.
    Submitted,
    /// They have been submitted with this fence.
    SubmittedWithFence(vk::Fence),
    /// They have been submitted, and this timeline reaches this value after all their stages.
    SubmittedWithTimeline(vk::Semaphore, u64),
    /// They have not been submitted, and never will be.
    Dropped,
}

/// A semaphore, which lives until the submission that uses it has completed.
#[derive(Clone, Copy, Debug)]
pub enum HostSemaphore {
    /// Each signal of it has one wait.
    Binary(vk::Semaphore),
    /// With the value to wait for or to signal.
    Timeline(vk::Semaphore, u64),
}

impl HostSemaphore {
    fn parts(self) -> (vk::Semaphore, u64) {
        match self {
            Self::Binary(raw) => (raw, 0),
            Self::Timeline(raw, value) => (raw, value),
        }
    }
}

/// A semaphore that will be signalled, whatever the device does. A binary one's signal has been
/// submitted, and nothing else waits for it.
#[derive(Clone, Copy, Debug)]
pub struct Wait(pub HostSemaphore);

/// A semaphore that may be signalled: a binary one that will be unsignalled by then, or a timeline
/// with a value above all earlier ones.
#[derive(Clone, Copy, Debug)]
pub struct Signal(pub HostSemaphore);
