//! Submissions and their completion.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use drp2_core::{Result, Serial, faults};
use wgpu::{PollError, PollType};

use crate::gpu::Gpu;

pub(crate) struct Queue {
    pub(crate) native: wgpu::Queue,
    /// Recorded and not yet sent.
    pub(crate) held: Vec<wgpu::CommandBuffer>,
    /// How many writes wgpu itself has taken since anything was sent.
    pub(crate) native_writes: u32,
    /// wgpu polls as it submits, so the first poll after that would learn nothing.
    is_just_sent: bool,
    /// What has been written since the last serial.
    pub(crate) unsent_bytes: u64,
    /// Each with what was written for it.
    in_flight: VecDeque<(Serial, wgpu::SubmissionIndex, u64)>,
    /// What wgpu's callbacks report, from whichever thread polls the device.
    completed: Arc<AtomicU64>,
}

impl Queue {
    pub(crate) fn new(native: wgpu::Queue) -> Self {
        Self {
            native,
            held: Vec::new(),
            native_writes: 0,
            is_just_sent: false,
            unsent_bytes: 0,
            in_flight: VecDeque::new(),
            completed: Arc::default(),
        }
    }

    /// Sends what is held, after wgpu's own pending writes.
    pub(crate) fn send(&mut self, gpu: &Gpu) -> Result<wgpu::SubmissionIndex> {
        self.native_writes = 0;
        let index = gpu.checked(|| Ok(self.native.submit(self.held.drain(..))))?;
        index.ok_or_else(|| gpu.lose("it refused a submission"))
    }

    /// Marks the end of a serial.
    pub(crate) fn sent(&mut self, serial: Serial, index: wgpu::SubmissionIndex) {
        self.in_flight.push_back((serial, index, std::mem::take(&mut self.unsent_bytes)));
        self.is_just_sent = true;
        let completed = Arc::clone(&self.completed);
        self.native.on_submitted_work_done(move || {
            completed.fetch_max(serial.0, Ordering::Release);
        });
    }

    pub(crate) fn staging_bytes(&self) -> u64 {
        self.in_flight.iter().map(|(.., bytes)| bytes).sum::<u64>() + self.unsent_bytes
    }

    pub(crate) fn poll(&mut self, gpu: &Gpu) -> Result<Serial> {
        if !std::mem::take(&mut self.is_just_sent) && !self.in_flight.is_empty() {
            Self::drive(gpu, PollType::Poll)?;
        }
        self.completed(gpu)
    }

    pub(crate) fn wait(&mut self, gpu: &Gpu, serial: Serial, timeout: Duration) -> Result<Serial> {
        if let Some((_, index, _)) = self.in_flight.iter().find(|(sent, ..)| *sent == serial) {
            // Drivers count nanoseconds in 64 bits.
            let timeout = Some(timeout).filter(|timeout| timeout.as_nanos() < i64::MAX as u128);
            if Self::drive(gpu, PollType::Wait { submission_index: Some(index.clone()), timeout })?
            {
                // Another thread that polls may have taken the callback and not yet run it.
                self.completed.fetch_max(serial.0, Ordering::Release);
            }
        }
        self.completed(gpu)
    }

    pub(crate) fn wait_for_all(&mut self, gpu: &Gpu) -> Result<Serial> {
        let last = self.in_flight.back().map_or(Serial::ZERO, |(serial, ..)| *serial);
        self.wait(gpu, last, Duration::MAX)
    }

    /// False if it timed out.
    fn drive(gpu: &Gpu, how: PollType) -> Result<bool> {
        gpu.require_alive()?;
        // wgpu has no error for a device that fails while it is polled, and panics.
        match catch_unwind(AssertUnwindSafe(|| gpu.device.poll(how))) {
            Ok(Ok(_)) => Ok(true),
            Ok(Err(PollError::Timeout)) => Ok(false),
            Ok(Err(error)) => Err(faults::INTERNAL.error().detail(error)),
            Err(_) => Err(gpu.lose("it failed while it was polled")),
        }
    }

    fn completed(&mut self, gpu: &Gpu) -> Result<Serial> {
        gpu.require_alive()?;
        let completed = Serial(self.completed.load(Ordering::Acquire));
        self.in_flight.drain(..self.in_flight.partition_point(|(sent, ..)| *sent <= completed));
        Ok(completed)
    }
}
