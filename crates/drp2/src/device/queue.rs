//! The queue: writes, submissions and waiting.

use std::{
    collections::VecDeque,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use drp2_core::{
    Backend, Buffer, Grant, Readback, Result, Serial, TexelLayout, TextureRegion, TextureUsage,
    faults::DEVICE_LOST, loans::HOST_COMMANDS, require,
};
use drp2_validate::{buffer, transfer};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::Device;
use crate::CommandBuffer;

drp2_core::rules! {
    SERIAL_UNKNOWN: InvalidArgument, Semantic, "there has been no such submission",
        "wait for a serial that this device returned";
}

/// How a wait with a timeout ended, if not with the error [`DeviceLost`](crate::Code::DeviceLost).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the work may not be done"]
pub enum Waited {
    /// The work has completed.
    Done,
    /// The time ran out first, and the work goes on.
    TimedOut,
}

/// Who sends the next submission.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
pub(super) enum Turn {
    #[default]
    Ours,
    /// Work goes into a command buffer of the host's.
    HostRecords,
    /// The host has that command buffer back, and has yet to say what became of it.
    HostDecides,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) turn: Turn,
    /// The readbacks in the host's command buffer.
    pub(super) host_reads: Vec<Readback>,
    /// The live ones whose command buffer the host dropped.
    pub(super) dropped_reads: HashSet<Readback>,
    pub(super) submitted: Serial,
    pub(super) completed: Serial,
    /// The weight of the work that waits for the next submission, if there is any.
    unsent: Option<u64>,
    /// The weight of each submission that is not known to be complete.
    in_flight: VecDeque<u64>,
    in_flight_weight: u64,
    /// The submissions that went with each lost device.
    lost: Vec<RangeInclusive<Serial>>,
}

/// Work weighs the bytes that a backend must keep for it until it completes.
impl Queue {
    const WEIGHT_OF_A_CALL: u64 = 256;
    const WEIGHT_OF_AN_OP: u64 = 32;
    /// More is sent without being asked for.
    const MOST_UNSENT: u64 = 64 << 20;
    /// With more than either, a producer waits for the GPU.
    const MOST_IN_FLIGHT: u64 = 256 << 20;
    const MOST_SUBMISSIONS: usize = 256;

    /// Notes queued work, and returns the serial that it will have.
    pub(super) fn add(&mut self, bytes: u64) -> Serial {
        *self.unsent.get_or_insert(0) += bytes + Self::WEIGHT_OF_A_CALL;
        self.submitted.next()
    }

    /// Gives up all unfinished work, sent or not, for a new backend.
    pub(super) fn restart(&mut self) {
        let mut lost = std::mem::take(&mut self.lost);
        lost.push(self.completed.next()..=self.submitted.next());
        // One serial stands for the recovery, so that the latest is never a lost one.
        let serial = self.submitted.next().next();
        *self = Self { submitted: serial, completed: serial, lost, ..Self::default() };
    }

    /// Refuses to do `what` during the host's turn.
    pub(super) fn require_our_turn(&self, what: &str) -> Result {
        require!(self.turn == Turn::Ours, HOST_COMMANDS.error().detail(what));
        Ok(())
    }

    /// Refuses work that would come after a command buffer of unknown fate.
    #[inline]
    pub(super) fn require_open(&self) -> Result {
        require!(self.turn != Turn::HostDecides, HOST_COMMANDS.error());
        Ok(())
    }

    fn is_congested(&self) -> bool {
        self.in_flight.len() >= Self::MOST_SUBMISSIONS
            || self.in_flight_weight > Self::MOST_IN_FLIGHT
    }
}

impl<B: Backend> Device<B> {
    /// Writes bytes, at any alignment, after the work submitted so far and before any later work.
    pub fn write_buffer(&mut self, buffer: Buffer, offset_bytes: u64, data: &[u8]) -> Result {
        self.send_if_heavy()?;
        let object = self.objects.get(buffer)?;
        buffer::check_write(object, offset_bytes, data.len() as u64)?;
        self.ledger.check_buffer(buffer.slot(), Grant::WRITE)?;
        if !data.is_empty() {
            // SAFETY: checked and live, and stamped below.
            unsafe { self.backend.write_buffer(buffer.slot(), offset_bytes, data) }?;
            object.used_by(self.queue.add(data.len() as u64));
        }
        Ok(())
    }

    /// Writes tightly packed texels, top row first, in the same order as a buffer write.
    pub fn write_texture(&mut self, region: impl Into<TextureRegion>, data: &[u8]) -> Result {
        self.write_texels(&region.into(), None, data)
    }

    /// Writes texels that lie in `data` as `layout` says, at any alignment.
    pub fn write_texture_strided(
        &mut self,
        region: impl Into<TextureRegion>,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        self.write_texels(&region.into(), Some(layout), data)
    }

    fn write_texels(
        &mut self,
        region: &TextureRegion,
        layout: Option<TexelLayout>,
        data: &[u8],
    ) -> Result {
        self.send_if_heavy()?;
        let texture = self.objects.get(region.texture)?;
        let (region, layout) = transfer::check_texture_write(texture, region, layout, data.len())?;
        self.ledger.check_texture(region.texture, Grant::WRITE, TextureUsage::COPY_DST)?;
        if !region.size.is_empty() {
            // SAFETY: checked and live, and stamped below.
            unsafe { self.backend.write_texture(region, layout, data) }?;
            texture.used_by(self.queue.add(layout.footprint_bytes(texture.format, region.size)));
        }
        Ok(())
    }

    /// Sends command buffers to the GPU, to run in this order, with all the writes before them.
    ///
    /// It does not wait, unless the GPU is far behind. It frees what earlier work no longer needs.
    pub fn submit(&mut self, work: impl IntoIterator<Item = CommandBuffer>) -> Result<Serial> {
        self.enqueue(work)?;
        self.flush()
    }

    /// Gives command buffers their place in the queue, but leaves sending them to the next
    /// [`flush`](Self::flush), submit or wait. Many small pieces of work then cost one submission.
    pub fn enqueue(&mut self, work: impl IntoIterator<Item = CommandBuffer>) -> Result {
        profiling::scope!("Device::enqueue");
        let work: SmallVec<_, 4> = work.into_iter().collect();
        work.iter().try_for_each(|each| self.check_work(each))?;
        self.send_if_heavy()?;
        for CommandBuffer(recording) in work {
            let list = recording.list_for(&self.objects)?;
            // SAFETY: checked as it was recorded for this device, live because the recording holds
            // all that it names, and stamped below.
            unsafe { self.backend.run(list) }?;
            recording.used_by(self.queue.add(recording.op_count() as u64 * Queue::WEIGHT_OF_AN_OP));
        }
        Ok(())
    }

    /// Refuses what [`enqueue`](Self::enqueue) would, and keeps the work.
    pub(crate) fn check_work(&self, work: &CommandBuffer) -> Result {
        self.queue.require_open()?;
        self.ledger.check_work(&self.objects, &work.0)
    }

    /// Sends all that is queued, if anything is, and returns the latest submission's serial.
    ///
    /// While work goes into a host's command buffer it sends nothing, and returns that one's serial.
    pub fn flush(&mut self) -> Result<Serial> {
        self.queue.require_open()?;
        if self.queue.turn == Turn::HostRecords {
            return self.poll().map(|_| self.latest());
        }
        if let Some(weight) = self.queue.unsent {
            profiling::scope!("Device::flush");
            while self.queue.is_congested() {
                self.wait(self.queue.completed.next())?;
            }
            let serial = self.queue.submitted.next();
            // SAFETY: the serial is one more than the last that succeeded.
            unsafe { self.backend.submit(serial) }?;
            (self.queue.submitted, self.queue.unsent) = (serial, None);
            self.queue.in_flight.push_back(weight);
            self.queue.in_flight_weight += weight;
        }
        self.poll()?;
        Ok(self.queue.submitted)
    }

    /// As [`flush`](Self::flush), but it sends nothing if the GPU is far behind for all of `timeout`.
    pub(crate) fn flush_timeout(&mut self, timeout: Duration) -> Result<Waited> {
        let start = Instant::now();
        while self.queue.unsent.is_some() && self.queue.is_congested() {
            let time_left = timeout.saturating_sub(start.elapsed());
            if self.wait_timeout(self.queue.completed.next(), time_left)? == Waited::TimedOut {
                return Ok(Waited::TimedOut);
            }
        }
        self.flush().map(|_| Waited::Done)
    }

    /// As [`wait_timeout`](Self::wait_timeout), for work that may have yet to be sent.
    pub(crate) fn send_and_wait(&mut self, serial: Serial, timeout: Duration) -> Result<Waited> {
        let start = Instant::now();
        let is_hosts = self.queue.turn != Turn::Ours;
        if serial > self.queue.submitted
            && !is_hosts
            && self.flush_timeout(timeout)? == Waited::TimedOut
        {
            return Ok(Waited::TimedOut);
        }
        self.wait_timeout(serial, timeout.saturating_sub(start.elapsed()))
    }

    /// Comes before anything is queued.
    pub(super) fn send_if_heavy(&mut self) -> Result {
        self.queue.require_open()?;
        if self.queue.unsent.is_some_and(|weight| weight >= Queue::MOST_UNSENT) {
            self.flush()?;
        }
        Ok(())
    }

    /// The latest submission that has completed. It never blocks.
    pub fn poll(&mut self) -> Result<Serial> {
        let completed = self.backend.poll()?;
        Ok(self.advance(completed))
    }

    /// Blocks until a submission has completed.
    pub fn wait(&mut self, serial: Serial) -> Result {
        while self.wait_timeout(serial, Duration::MAX)? == Waited::TimedOut {}
        Ok(())
    }

    /// Blocks until a submission has completed or `timeout` has passed.
    pub fn wait_timeout(&mut self, serial: Serial, timeout: Duration) -> Result<Waited> {
        let submitted = self.queue.submitted;
        if serial == submitted.next() && self.queue.turn != Turn::Ours {
            require!(timeout.is_zero(), HOST_COMMANDS.error().detail("it cannot be waited for"));
            return Ok(Waited::TimedOut);
        }
        require!(serial <= submitted, SERIAL_UNKNOWN.error().at_most(submitted.0, serial.0));
        let is_lost = self.queue.lost.iter().any(|lost| lost.contains(&serial));
        require!(!is_lost, DEVICE_LOST.error().detail("before this submission completed"));
        if serial > self.queue.completed {
            profiling::scope!("Device::wait");
            // SAFETY: the serial has been submitted.
            let completed = unsafe { self.backend.wait(serial, timeout) }?;
            self.advance(completed);
        }
        Ok(if serial <= self.queue.completed { Waited::Done } else { Waited::TimedOut })
    }

    /// Sends all that is queued, and blocks until it has completed.
    pub fn wait_idle(&mut self) -> Result {
        let serial = self.flush()?;
        self.wait(serial)
    }

    /// Waits for all that can be waited for, which a host's command buffer cannot yet.
    pub(super) fn catch_up(&mut self) -> Result {
        match self.queue.turn {
            Turn::Ours => self.wait_idle(),
            _ => self.wait(self.queue.submitted),
        }
    }

    /// The latest submission that is known to have completed.
    pub(crate) fn completed(&self) -> Serial {
        self.queue.completed
    }

    /// The submission that the latest work has, or will have.
    pub(crate) fn latest(&self) -> Serial {
        if self.queue.unsent.is_some() { self.queue.submitted.next() } else { self.queue.submitted }
    }

    fn advance(&mut self, completed: Serial) -> Serial {
        let queue = &mut self.queue;
        while queue.completed < completed
            && let Some(weight) = queue.in_flight.pop_front()
        {
            queue.completed = queue.completed.next();
            queue.in_flight_weight -= weight;
        }
        self.collect();
        self.queue.completed
    }
}
