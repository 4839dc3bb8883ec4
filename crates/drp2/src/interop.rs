//! Running inside another program's Vulkan. `docs/embedding.md` is the manual.
//!
//! This is the only module with native types. Each authority is a value that the *host* hands over:
//!
//! | The host [vouches](vouch) for | And calls | Which lets drp2 |
//! |---|---|---|
//! | [`HostDevice`] | [`Device::borrow`] | Make objects of its own, and submit to one queue |
//! | [`HostImage`], [`HostBuffer`] | [`Device::begin_loan`], [`Device::borrow_for_frame`] | Do what the [`Grant`] says |
//! | [`HostMemory`] | [`Device::take_ownership`] | Destroy a lent object |
//! | [`HostCommands`] | [`Device::record_into`] | Record, but not begin, end or submit |
//! | [`Wait`], [`Signal`] | [`Device::wait_for`], [`Device::signal`] | Wait once, or signal once |
//!
//! The other way round, [`Device::lend`] shows the host objects of ours, and
//! [`Device::export_texture`] and its like share memory with another device or process.
//!
//! [`Device::borrow`]: crate::Device::borrow
//! [`Device::begin_loan`]: crate::Device::begin_loan
//! [`Device::borrow_for_frame`]: crate::Device::borrow_for_frame
//! [`Device::take_ownership`]: crate::Device::take_ownership
//! [`Device::record_into`]: crate::Device::record_into
//! [`Device::wait_for`]: crate::Device::wait_for
//! [`Device::signal`]: crate::Device::signal
//! [`Device::lend`]: crate::Device::lend
//! [`Device::export_texture`]: crate::Device::export_texture

pub use drp2_backend_vulkan::interop::{
    Fate, Features, HostAdapter, HostBuffer, HostCommands, HostDevice, HostImage, HostMemory,
    HostSemaphore, ImageState, NativeDevice, QueueLock, Signal, Vouched, Wait, ash, gpu_allocator,
    vouch,
};
#[cfg(unix)]
pub use drp2_backend_vulkan::interop::{SemaphoreFd, SharedMemory};
pub use drp2_core::Grant;

#[cfg(unix)]
pub use crate::device::embed::SharedSemaphore;
pub use crate::device::embed::{Lend, Lendable, Lent, Loan, Recorded};
