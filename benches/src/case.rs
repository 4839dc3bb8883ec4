//! One workload on one contender, and what is on the clock.

use std::time::{Duration, Instant};

use anyhow::Result;
use drp2::{AdapterInfo, AdapterKind};

use crate::{gpu::Gpu, workloads::Workload};

/// What a sample counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    /// From the first call of a frame until its work is done and reclaimed.
    Wall,
    /// Recording, submitting and reclaiming, but not waiting.
    Cpu,
    /// Recording and submitting.
    Record,
    /// The same, where only frames that are checked have to run.
    DryRun,
}

impl Clock {
    /// On a software adapter, reclaiming is the driver freeing its copy of each command, whoever
    /// sent it.
    pub(crate) fn on(self, adapter: &AdapterInfo) -> Self {
        if self == Self::Cpu && adapter.kind == AdapterKind::Software { Self::Record } else { self }
    }
}

/// A workload that is ready to run on one contender.
pub trait Case {
    /// Runs a frame that is not measured.
    fn warm_up(&mut self) -> Result<()>;

    /// Runs a frame to its end, and returns the time that counts.
    fn sample(&mut self) -> Result<Duration>;

    /// Fails unless the latest frame has left what it should.
    fn check(&mut self) -> Result<()>;
}

struct Prepared<W: Workload, G: Gpu> {
    workload: W,
    state: W::State<G>,
    gpu: G,
    clock: Clock,
    frame_count: u32,
    /// The longest that a frame has gone on after it was submitted.
    longest_wait: Duration,
}

pub(crate) fn prepare<W: Workload, G: Gpu>(
    workload: W,
    mut gpu: G,
    clock: Clock,
) -> Result<Box<dyn Case>> {
    let state = workload.prepare(&mut gpu)?;
    gpu.submit([])?;
    gpu.wait()?;
    let (frame_count, longest_wait) = Default::default();
    Ok(Box::new(Prepared { workload, state, gpu, clock, frame_count, longest_wait }))
}

impl<W: Workload, G: Gpu> Prepared<W, G> {
    /// The time of a frame up to its last submit.
    fn frame(&mut self) -> Result<Duration> {
        // glibc merges small freed blocks at the next large allocation. Those are some other
        // frame's, and often another contender's.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4096)));
        self.frame_count += 1;
        self.workload.plan::<G>(&mut self.state, self.frame_count);
        self.gpu.time(|gpu| {
            self.workload.frame(gpu, &mut self.state, self.frame_count)?;
            gpu.flush()
        })
    }
}

impl<W: Workload, G: Gpu> Case for Prepared<W, G> {
    fn warm_up(&mut self) -> Result<()> {
        self.frame()?;
        let wait = self.gpu.time(G::wait)?;
        // The driver may compile shaders during the first frame.
        if self.frame_count > 1 {
            self.longest_wait = self.longest_wait.max(wait);
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<Duration> {
        let frame = self.frame()?;
        match self.clock {
            Clock::Wall => {}
            Clock::Record => return self.gpu.wait().map(|()| frame),
            Clock::DryRun => return self.gpu.discard().map(|()| frame),
            Clock::Cpu => {
                // No API separates waiting from reclaiming, so the GPU gets ample time to finish first.
                // Sleeping through it would slow the core down.
                let end = Instant::now() + 2 * self.longest_wait + Duration::from_millis(1);
                while Instant::now() < end {
                    std::hint::spin_loop();
                }
            }
        }
        Ok(frame + self.gpu.time(G::wait)?)
    }

    fn check(&mut self) -> Result<()> {
        if self.clock == Clock::DryRun {
            self.warm_up()?;
        }
        self.workload.check(&mut self.gpu, &mut self.state, self.frame_count)
    }
}
