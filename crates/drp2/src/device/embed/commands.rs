//! Recording into a command buffer of the host's.

use std::{
    io::{self, Write},
    panic::{self, AssertUnwindSafe},
    process,
};

use drp2_backend_vulkan::{
    Vulkan,
    interop::{Fate, HostCommands, Vouched},
};
use drp2_core::{Result, Serial, faults::DEVICE_LOST, require};
use drp2_validate::record::FOREIGN_COMMAND_BUFFER;

use crate::{
    Device,
    device::{SERIAL_UNKNOWN, ledger::Standing, queue::Turn},
};

/// Work that lies in a command buffer of the host's. The device queues nothing more until this has
/// been [reported](Device::report).
#[derive(Debug)]
#[must_use = "the device queues nothing more until this is reported"]
pub struct Recorded {
    serial: Serial,
    device_tag: u32,
}

impl Recorded {
    /// The serial that is reserved for it.
    pub fn serial(&self) -> Serial {
        self.serial
    }
}

impl Device<Vulkan> {
    /// Sends what is queued, and then puts all that `work` writes, submits and reads into the host's
    /// command buffer, as one [frame](Self::end_frame). `work` cannot wait for that, use semaphores
    /// or present.
    ///
    /// Afterwards the host must bind again all the state that its own commands need. If this fails,
    /// the command buffer is untouched, unless `work` has recovered or dropped the device: then it
    /// can only be reset or freed.
    ///
    /// # Aborts
    ///
    /// If `work` moves the device elsewhere and leaves it there, since it would go on recording into
    /// a command buffer that the host has back.
    pub fn record_into<T>(
        &mut self,
        commands: Vouched<HostCommands>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<(Recorded, T)> {
        self.queue.require_our_turn("there can be only one")?;
        self.flush()?;
        self.backend.begin_hosted(commands)?;
        let recorded = Recorded { serial: self.queue.add(0), device_tag: self.objects.tag() };
        self.queue.turn = Turn::HostRecords;

        let bequest = self.bequest();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        let is_same_device = self.objects.tag() == recorded.device_tag;
        if is_same_device {
            // Only the loss of the device fails here, which the report finds too.
            let _ = self.end_frame_loans();
            self.backend.end_hosted();
            self.queue.turn = Turn::HostDecides;
        } else if bequest.has_heir() {
            // Neither returning nor unwinding would stop it.
            let _ = writeln!(io::stderr(), "drp2: a device was moved out of `record_into`");
            process::abort();
        }
        let output = outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
        require!(is_same_device, DEVICE_LOST.error().detail("do not submit the command buffer"));
        Ok((recorded, output))
    }

    /// What is still to be [reported](Self::report), for a host that has lost its token, as it does
    /// when `work` panics. The command buffer then holds all the work before the panic.
    pub fn unreported(&self) -> Option<Recorded> {
        let recorded = Recorded { serial: self.latest(), device_tag: self.objects.tag() };
        (self.queue.turn == Turn::HostDecides).then_some(recorded)
    }

    /// Says what became of the host's command buffer. Its serial can be waited for from now on.
    ///
    /// If it was [dropped](Fate::Dropped), the device is as if no work had been submitted into it.
    /// Writes still take effect, readbacks fail, and loans that began in it are over.
    ///
    /// ```compile_fail,E0382
    /// # use drp2::{Device, backend::Vulkan, interop::*};
    /// # fn waver(device: &mut Device<Vulkan>, recorded: Recorded, fates: [Vouched<Fate>; 2]) {
    /// let [submitted, dropped] = fates;
    /// device.report(recorded, submitted);
    /// device.report(recorded, dropped);
    /// # }
    /// ```
    pub fn report(&mut self, recorded: Recorded, fate: Vouched<Fate>) -> Result<Serial> {
        require!(recorded.device_tag == self.objects.tag(), FOREIGN_COMMAND_BUFFER.error());
        require!(self.unreported().is_some_and(|it| it.serial == recorded.serial), {
            SERIAL_UNKNOWN.error().detail("it has been reported already").hint("report it once")
        });
        let mut reads = std::mem::take(&mut self.queue.host_reads);
        if matches!(*fate, Fate::Dropped) {
            reads.retain(|&readback| self.objects.get(readback).is_ok());
            self.queue.dropped_reads.extend(reads);
        }
        self.queue.turn = Turn::Ours;
        for object in self.backend.settle_hosted(fate)? {
            if self.ledger.standing(object) == Some(Standing::Borrowed) {
                self.expire(object);
            }
        }
        self.flush()
    }
}
