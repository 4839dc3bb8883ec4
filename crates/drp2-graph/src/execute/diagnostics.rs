//! What an execution can be asked to tell.

use std::time::Duration;

use drp2::{Backend, Bequest, Code, Device, Encoder, QuerySet, Readback, Serial};

use crate::{
    PassKind, PoolCounters, Report, Result, memory::Pool, plan::Plan, recording::Recording,
    snapshot,
};

bitflags::bitflags! {
    /// What to gather during an execution. Each costs nothing unless it is named.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Diagnostics: u8 {
        /// [`Execution::report`]
        const REPORT = 1;
        /// [`Execution::pool`]
        const POOL = 2;
        /// [`Execution::cpu`]
        const CPU_TIME = 4;
        /// [`Execution::gpu`]
        const GPU_TIME = 8;
    }
}

/// The outcome of one execution, with whichever [`Diagnostics`] were asked for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Execution {
    /// That of its last submission.
    pub serial: Serial,
    /// How many executions its graph had accepted before.
    pub frame_index: u64,
    /// The plan, with the places that its transients had.
    pub report: Option<Report>,
    /// The pool as the execution left it.
    pub pool: Option<PoolCounters>,
    /// Elapsed time on the executing thread.
    pub cpu: Option<CpuTimes>,
    /// Time on the GPU, which arrives later.
    pub gpu: Option<GpuTiming>,
}

impl Execution {
    /// All of this as JSON, if it has a report. GPU times are in it once they have been polled.
    pub fn snapshot(&self) -> Option<String> {
        Some(snapshot::export(self.report.as_ref()?, Some(self)))
    }
}

/// How long one pass took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassTime {
    /// Its place among all that were declared, as in [`Report::passes`].
    pub pass: usize,
    /// From its start to its end.
    pub duration: Duration,
}

/// Elapsed time on the executing thread, waits included. It overlaps the GPU's, so do not add them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuTimes {
    /// With acquiring transients and submitting.
    pub total: Duration,
    /// Each retained pass.
    pub passes: Vec<PassTime>,
}

/// Time on the GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuTimes {
    /// From the start of the first timed pass to the end of the last.
    pub span: Duration,
    /// Each retained render and compute pass.
    pub passes: Vec<PassTime>,
}

/// Why a [`GpuTiming`] has no times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoTimes {
    /// They have yet to arrive. Every other reason is final.
    Pending,
    /// The device has no timestamps.
    Unsupported,
    /// The frame has more passes than a query set can time.
    TooManyPasses,
    /// The device was lost before they arrived.
    DeviceLost,
}

impl NoTimes {
    /// How a snapshot spells it.
    pub(crate) fn token(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Unsupported => "unsupported",
            Self::TooManyPasses => "too-many-passes",
            Self::DeviceLost => "device-lost",
        }
    }
}

/// GPU times on their way to the host. Dropping it gives them up.
pub struct GpuTiming {
    pending: Option<Pending>,
    times: Result<GpuTimes, NoTimes>,
}

struct Pending {
    readback: Readback,
    passes: Vec<usize>,
    home: Bequest,
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.home.leave([self.readback.erase()]);
    }
}

impl GpuTiming {
    pub(super) fn unavailable(reason: NoTimes) -> Self {
        Self { pending: None, times: Err(reason) }
    }

    /// The times, or why there are none.
    pub fn times(&self) -> Result<&GpuTimes, NoTimes> {
        self.times.as_ref().map_err(|&reason| reason)
    }

    /// Takes the times if they have arrived, as they have after a wait for the execution's serial.
    /// It never blocks. If the device has been lost, it gives that error once, and no times ever.
    pub fn poll<B: Backend>(&mut self, device: &mut Device<B>) -> Result<Option<&GpuTimes>> {
        self.fetch(device).inspect_err(|error| {
            if error.code() == Code::DeviceLost {
                *self = Self::unavailable(NoTimes::DeviceLost);
            }
        })?;
        Ok(self.times().ok())
    }

    fn fetch<B: Backend>(&mut self, device: &mut Device<B>) -> drp2::Result {
        let period_ns = f64::from(device.timestamp_period_ns());
        if let Some(Pending { readback, passes, .. }) = &self.pending
            && let Some(bytes) = device.poll_readback(*readback)?
        {
            let ticks: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
            let between = |start: usize, end: usize| {
                Duration::from_nanos(
                    (ticks[end].saturating_sub(ticks[start]) as f64 * period_ns) as u64,
                )
            };
            let time =
                |(index, &pass)| PassTime { pass, duration: between(2 * index, 2 * index + 1) };
            let passes = passes.iter().enumerate().map(time).collect();
            (self.times, self.pending) =
                (Ok(GpuTimes { span: between(0, ticks.len() - 1), passes }), None);
        }
        Ok(())
    }
}

impl std::fmt::Debug for GpuTiming {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("GpuTiming").field(&self.times).finish()
    }
}

/// Writes a timestamp before and after each timed pass.
pub(super) struct GpuClock {
    set: QuerySet,
    passes: Vec<usize>,
    written: u32,
}

impl GpuClock {
    pub(super) fn times(kind: PassKind) -> bool {
        matches!(kind, PassKind::Render | PassKind::Compute)
    }

    /// The inner error is why this frame cannot be timed, which does not stop it.
    pub(super) fn new<B: Backend>(
        device: &mut Device<B>,
        pool: &mut Pool,
        recording: &Recording,
        plan: &Plan,
    ) -> Result<Result<Self, NoTimes>> {
        let retained = plan.order.iter().map(|&pass| pass as usize);
        let passes: Vec<_> =
            retained.filter(|&pass| Self::times(recording.passes[pass].kind)).collect();
        let capabilities = device.capabilities();
        Ok(if !capabilities.supports_timestamp_queries {
            Err(NoTimes::Unsupported)
        } else if passes.len() > capabilities.limits.max_queries_per_set as usize / 2 {
            Err(NoTimes::TooManyPasses)
        } else {
            let set = pool.timestamps(device, 2 * passes.len().max(1) as u32)?;
            Ok(Self { set, passes, written: 0 })
        })
    }

    pub(super) fn stamp(&mut self, encoder: &mut Encoder) -> Result {
        self.written += 1;
        Ok(encoder.write_timestamp(self.set, self.written - 1)?)
    }

    pub(super) fn request<B: Backend>(self, device: &mut Device<B>) -> Result<GpuTiming> {
        if self.passes.is_empty() {
            return Ok(GpuTiming { pending: None, times: Ok(GpuTimes::default()) });
        }
        let readback = device.request_queries(self.set, 0..self.written)?;
        let pending = Pending { readback, passes: self.passes, home: device.bequest() };
        Ok(GpuTiming { pending: Some(pending), times: Err(NoTimes::Pending) })
    }
}
