//! What a device on Vulkan can do with a host. [`interop`](crate::interop) names the types.

mod commands;
mod lend;
mod loan;
#[cfg(unix)]
mod share;

pub use commands::Recorded;
use drp2_backend_vulkan::{
    Vulkan,
    interop::{HostDevice, NativeDevice, Signal, Vouched, Wait},
};
use drp2_core::{AnyHandle, Result, Serial, kind};
pub use lend::{Lend, Lent};
pub use loan::{Lendable, Loan};
#[cfg(unix)]
pub use share::SharedSemaphore;

use super::Device;

impl Device<Vulkan> {
    /// A device that runs on the host's, and can do what the host has enabled. Dropping it waits
    /// for its own work, hands back what is on loan, and destroys only what it made.
    ///
    /// To [recover](Self::recover_on) it, make a backend with [`Vulkan::try_from`].
    pub fn borrow(host: Vouched<HostDevice<'_>>) -> Result<Self> {
        Vulkan::try_from(host).map(Self::new)
    }

    /// The Vulkan objects that it runs on, whether it borrowed or made them.
    pub fn native(&self) -> NativeDevice<'_> {
        self.backend.native()
    }

    /// Sends what is queued, and makes all later work wait for a semaphore. Returns the submission
    /// that holds the wait, which the next [`flush`](Self::flush) sends. If this fails, the semaphore
    /// is untouched.
    ///
    /// The authority is used up, so a binary semaphore is waited for once:
    ///
    /// ```compile_fail,E0382
    /// # use drp2::{Device, backend::Vulkan, interop::*};
    /// # fn twice(device: &mut Device<Vulkan>, acquired: Vouched<Wait>) {
    /// device.wait_for(acquired);
    /// device.wait_for(acquired);
    /// # }
    /// ```
    ///
    /// Nor is it an authority to signal:
    ///
    /// ```compile_fail,E0308
    /// # use drp2::{Device, backend::Vulkan, interop::*};
    /// # fn confuse(device: &mut Device<Vulkan>, acquired: Vouched<Wait>) {
    /// device.signal(acquired);
    /// # }
    /// ```
    pub fn wait_for(&mut self, wait: Vouched<Wait>) -> Result<Serial> {
        self.queue.require_our_turn("only the host can make it wait")?;
        // A wait holds up all of its submission.
        self.flush()?;
        self.backend.wait_for_host(wait)?;
        Ok(self.queue.add(0))
    }

    /// Sends all that is queued, and signals a semaphore when that has completed.
    ///
    /// If there is no memory to send it, the signal may stay queued for the next flush.
    pub fn signal(&mut self, signal: Vouched<Signal>) -> Result<Serial> {
        self.queue.require_our_turn("only the host can make it signal")?;
        self.backend.signal_host(signal)?;
        self.queue.add(0);
        self.flush()
    }

    /// Notes that the backend has queued work on a live buffer or texture.
    fn stamp(&mut self, object: AnyHandle) -> Result {
        let serial = self.queue.add(0);
        if let Some(buffer) = object.downcast::<kind::Buffer>() {
            self.objects.get(buffer)?.used_by(serial);
        }
        if let Some(texture) = object.downcast::<kind::Texture>() {
            self.objects.get(texture)?.used_by(serial);
        }
        Ok(())
    }
}
