//! The contenders of one benchmark, measured in turn on one adapter.

use std::time::Duration;

use anyhow::{Context, Result};
use drp2::{AdapterInfo, AdapterKind, Device, backend::Null};

use crate::{
    Contender, Figures, Setup,
    case::{Case, Clock, prepare},
    figures::median_ms,
    gpu::{Floor, Numbering, Protocol, Typed, Wgpu},
    scaling::Scaling,
    workloads::Workload,
};

/// One workload, prepared on each contender that takes part.
pub struct Lineup<'a> {
    setup: &'a Setup,
    /// `None` where no contender needs one.
    adapter: Option<&'a AdapterInfo>,
    entrants: Vec<Entrant>,
    warm_up_frames: u32,
    /// How many frames a contender runs off the clock before each sample.
    lead_in_frames: u32,
    /// How long to go on sampling.
    patience: Duration,
}

impl<'a> Lineup<'a> {
    fn new(setup: &'a Setup, adapter: Option<&'a AdapterInfo>) -> Self {
        let warm_up_frames = if setup.options.is_tiny { 1 } else { 4 };
        let (entrants, patience) = (Vec::new(), setup.options.seconds);
        Self { setup, adapter, entrants, warm_up_frames, lead_in_frames: 0, patience }
    }

    /// Adds a contender, unless the options leave it out.
    fn with(
        mut self,
        contender: Contender,
        case: impl FnOnce() -> Result<Box<dyn Case>>,
    ) -> Result<Self> {
        if self.setup.wants(contender) {
            let case = case().context(contender.heading())?;
            self.entrants.push(Entrant { contender, case, samples: Vec::new() });
        }
        Ok(self)
    }

    /// Every contender that suits the workload.
    pub(crate) fn on_gpu<W: Workload>(setup: &'a Setup, workload: W) -> Result<Self> {
        Self::on_gpu_by(setup, workload, W::CLOCK)
    }

    /// The same, with another clock than the workload's own.
    pub(crate) fn on_gpu_by<W: Workload>(setup: &'a Setup, work: W, clock: Clock) -> Result<Self> {
        let clock = clock.on(setup.adapter()?);
        let mut lineup = Self::typed(setup, work, clock)?
            .with(Contender::OnWgpu, || prepare(work, Typed::new(setup.on_wgpu()?)?, clock))?;
        if W::SUITS_SESSION {
            let session = || prepare(work, Protocol::new(setup.vulkan()?)?, clock);
            lineup = lineup.with(Contender::Session, session)?;
        }
        lineup.with_peers(work, clock)
    }

    /// As [`on_gpu`](Self::on_gpu), but drp2 gets each frame as one batch of a session.
    pub(crate) fn in_batches<W: Workload>(setup: &'a Setup, work: W) -> Result<Self> {
        Self::new(setup, Some(setup.adapter()?))
            .with(Contender::Ours, || prepare(work, Protocol::new(setup.vulkan()?)?, W::CLOCK))?
            .with(Contender::OnWgpu, || prepare(work, Protocol::new(setup.on_wgpu()?)?, W::CLOCK))?
            .with_peers(work, W::CLOCK)
    }

    fn with_peers<W: Workload>(mut self, work: W, clock: Clock) -> Result<Self> {
        let setup = self.setup;
        self = self.with(Contender::Wgpu, || prepare(work, Wgpu::ordinary(setup)?, clock))?;
        if W::SUITS_TUNED_WGPU {
            let tuned = || prepare(work, Wgpu::tuned(setup)?, clock);
            self = self.with(Contender::TunedWgpu, tuned)?;
        }
        #[cfg(feature = "blade")]
        if work.suits_blade() {
            let blade = || prepare(work, crate::gpu::Blade::new(setup)?, clock);
            self = self.with(Contender::Blade, blade)?;
        }
        self.with(Contender::Floor, || prepare(work, Floor::new(setup)?, clock))
    }

    /// The typed API alone.
    pub(crate) fn typed(setup: &'a Setup, work: impl Workload, clock: Clock) -> Result<Self> {
        Self::new(setup, Some(setup.adapter()?))
            .with(Contender::Ours, || prepare(work, Typed::new(setup.vulkan()?)?, clock))
    }

    /// The typed API alone, on a new device, since what the device has held is part of the question.
    pub(crate) fn scaling(setup: &'a Setup, workload: Scaling) -> Result<Self> {
        Self::new(setup, Some(setup.adapter()?))
            .with(Contender::Ours, || workload.prepare(setup.vulkan()?))
    }

    /// A session on the null backend.
    pub(crate) fn without_gpu(
        setup: &'a Setup,
        null: Null,
        numbering: Numbering,
        workload: impl Workload,
    ) -> Result<Self> {
        let session = Protocol::numbered(Device::new(null), numbering)?;
        Self::new(setup, None).with(Contender::Ours, || prepare(workload, session, Clock::Record))
    }

    /// A session that only checks the work, beside the floor recording it if there is an adapter.
    pub(crate) fn validating(setup: &'a Setup, workload: impl Workload) -> Result<Self> {
        let lineup =
            Self::without_gpu(setup, Null::without_contents(), Numbering::Dense, workload)?;
        let floor = || prepare(workload, Floor::new(setup)?.recording_only(), Clock::DryRun);
        match setup.adapter() {
            Ok(adapter) => Self { adapter: Some(adapter), ..lineup }.with(Contender::Floor, floor),
            Err(error) if setup.options.adapter.is_some() => Err(error),
            Err(_) => Ok(lineup),
        }
    }

    /// Samples only the few frames that follow frame `number`.
    pub(crate) fn at_frame(self, number: u32) -> Self {
        Self { warm_up_frames: number, patience: Duration::ZERO, ..self }
    }

    /// Keeps off the clock the time that a GPU takes to turn from one device's work to another's.
    pub(crate) fn with_lead_in(self, frames: u32) -> Self {
        Self { lead_in_frames: frames, ..self }
    }

    /// The prepared workload of one contender, if it takes part.
    pub fn case(&mut self, contender: Contender) -> Option<&mut (dyn Case + 'static)> {
        let entrant = self.entrants.iter_mut().find(|entrant| entrant.contender == contender)?;
        Some(entrant.case.as_mut())
    }

    /// Runs each contender's first frames, and checks their output.
    pub fn warm_up(&mut self) -> Result<()> {
        for entrant in &mut self.entrants {
            entrant.run(|case| (0..self.warm_up_frames).try_for_each(|_| case.warm_up()))?;
            entrant.run(|case| case.check())?;
        }
        Ok(())
    }

    /// Samples the contenders in turn, and checks the output of each before and after.
    pub(crate) fn measure(mut self) -> Result<Figures> {
        self.warm_up()?;
        let mut random = fastrand::Rng::with_seed(0);
        let patience = if self.entrants.is_empty() { Duration::ZERO } else { self.patience };
        for _ in self.setup.options.rounds(patience) {
            random.shuffle(&mut self.entrants);
            for entrant in &mut self.entrants {
                entrant.run(|case| (0..self.lead_in_frames).try_for_each(|_| case.warm_up()))?;
                let sample = entrant.run(|case| case.sample())?;
                entrant.samples.push(sample);
            }
        }
        let mut times_ms = [None; Contender::ALL.len()];
        for mut entrant in self.entrants {
            entrant.run(|case| case.check())?;
            times_ms[entrant.contender as usize] = median_ms(&mut entrant.samples);
        }
        let name = self.adapter.map_or(Figures::NO_ADAPTER, |adapter| &adapter.name);
        let is_software = self.adapter.is_some_and(|it| it.kind == AdapterKind::Software);
        Ok(Figures::new(name.to_owned(), is_software, times_ms))
    }
}

struct Entrant {
    contender: Contender,
    case: Box<dyn Case>,
    samples: Vec<Duration>,
}

impl Entrant {
    fn run<T>(&mut self, step: impl FnOnce(&mut dyn Case) -> Result<T>) -> Result<T> {
        step(self.case.as_mut()).context(self.contender.heading())
    }
}
