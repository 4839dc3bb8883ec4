//! The contenders of one benchmark, measured in turn on one adapter.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use drp2::{
    AdapterKind, Device,
    backend::{Backend, Null, Vulkan, VulkanOptions},
};
use serde::Serialize;

use crate::{
    case::{Case, Clock, prepare},
    gpu::{Floor, Protocol, Typed, Wgpu},
    scaling::Scaling,
    workloads::Workload,
};

/// Where benchmarks run, and how large they are.
#[derive(Clone, Default)]
pub struct Setup {
    /// Part of an adapter's name. `None` takes the best adapter.
    pub adapter: Option<String>,
    /// Shrinks every workload and runs few frames, which checks the output but measures nothing.
    pub is_tiny: bool,
}

impl Setup {
    /// The size to use for a workload whose real size is `full`.
    pub(crate) fn size(&self, full: u32) -> u32 {
        if self.is_tiny { full.div_ceil(50) } else { full }
    }

    fn vulkan(&self) -> drp2::Result<Vulkan> {
        Vulkan::new(&VulkanOptions { adapter: self.adapter.clone() })
    }
}

/// Median times of a frame. `None` is a contender that takes no part.
#[derive(Serialize)]
pub struct Figures {
    pub adapter: String,
    pub ours_ms: f64,
    pub session_ms: Option<f64>,
    pub wgpu_ms: Option<f64>,
    pub floor_ms: Option<f64>,
}

/// One workload, prepared on each contender that takes part.
pub struct Lineup {
    adapter: String,
    pub ours: Box<dyn Case>,
    session: Option<Box<dyn Case>>,
    wgpu: Option<Box<dyn Case>>,
    floor: Option<Box<dyn Case>>,
    warm_up_frames: u32,
    /// How long to go on sampling after the fewest rounds.
    patience: Duration,
}

impl Lineup {
    const FEWEST_ROUNDS: usize = 15;

    /// The typed API, a session, wgpu and the floor.
    pub(crate) fn on_gpu<W: Workload>(setup: &Setup, workload: W) -> Result<Self> {
        let vulkan = setup.vulkan()?;
        let adapter = vulkan.adapter().clone();
        let clock = match W::CLOCK {
            // There, reclaiming is the driver freeing its copy of each command, whoever sent it.
            Clock::Cpu if adapter.kind == AdapterKind::Software => Clock::Record,
            clock => clock,
        };
        let session = || prepare(workload, Protocol::new(setup.vulkan()?)?, clock);
        Ok(Self {
            session: W::SUITS_SESSION.then(session).transpose()?,
            wgpu: Some(prepare(workload, Wgpu::new(&adapter.name)?, clock)?),
            floor: Some(prepare(workload, Floor::new(&adapter.name)?, clock)?),
            ..Self::alone(setup, adapter.name, prepare(workload, Typed::new(vulkan)?, clock)?)
        })
    }

    /// The typed API alone.
    pub(crate) fn scaling(setup: &Setup, workload: Scaling) -> Result<Self> {
        let device = Device::new(setup.vulkan()?);
        let adapter = device.adapter().name.clone();
        Ok(Self::alone(setup, adapter, workload.prepare(device)?))
    }

    /// A session on the null backend.
    pub(crate) fn without_gpu(setup: &Setup, null: Null, workload: impl Workload) -> Result<Self> {
        let ours = prepare(workload, Protocol::new(null)?, Clock::Record)?;
        Ok(Self::alone(setup, "no GPU".to_owned(), ours))
    }

    /// A session that only checks the work, beside the floor recording it if there is an adapter.
    pub(crate) fn validating(setup: &Setup, workload: impl Workload) -> Result<Self> {
        let mut lineup = Self::without_gpu(setup, Null::without_contents(), workload)?;
        match setup.vulkan() {
            Ok(vulkan) => {
                lineup.adapter.clone_from(&vulkan.adapter().name);
                let floor = Floor::new(&lineup.adapter)?.recording_only();
                lineup.floor = Some(prepare(workload, floor, Clock::DryRun)?);
            }
            Err(error) if setup.adapter.is_some() => return Err(error.into()),
            Err(_) => {}
        }
        Ok(lineup)
    }

    fn alone(setup: &Setup, adapter: String, ours: Box<dyn Case>) -> Self {
        let (warm_up_frames, seconds) = if setup.is_tiny { (1, 0) } else { (4, 3) };
        let (session, wgpu, floor) = Default::default();
        let patience = Duration::from_secs(seconds);
        Self { adapter, ours, session, wgpu, floor, warm_up_frames, patience }
    }

    /// Makes the session the contender that counts as ours.
    pub(crate) fn by_session(mut self) -> Self {
        Self { ours: self.session.take().unwrap_or(self.ours), ..self }
    }

    /// Samples only the few frames that follow frame `number`.
    pub(crate) fn at_frame(self, number: u32) -> Self {
        Self { warm_up_frames: number, patience: Duration::ZERO, ..self }
    }

    /// Samples the contenders in turn, and checks the output of each before and after.
    pub(crate) fn measure(mut self, setup: &Setup) -> Result<Figures> {
        let cases = [
            ("drp2", Some(&mut self.ours)),
            ("drp2's session", self.session.as_mut()),
            ("wgpu", self.wgpu.as_mut()),
            ("the floor", self.floor.as_mut()),
        ];
        let mut entrants = cases.map(|(name, case)| Entrant { name, case, samples: Vec::new() });
        for entrant in &mut entrants {
            entrant.run(|case| (0..self.warm_up_frames).try_for_each(|_| case.warm_up()))?;
            entrant.run(|case| case.check())?;
        }
        let fewest_rounds = if setup.is_tiny { 2 } else { Self::FEWEST_ROUNDS };
        let end = Instant::now() + self.patience;
        for round in (0..).take_while(|&round| round < fewest_rounds || Instant::now() < end) {
            // Over four rounds, each contender follows each other one.
            for position in [0, 1, 3, 2] {
                let entrant = &mut entrants[(round + position) % 4];
                let sample = entrant.run(|case| case.sample())?;
                entrant.samples.extend(sample);
            }
        }
        for entrant in &mut entrants {
            entrant.run(|case| case.check())?;
        }
        let [ours_ms, session_ms, wgpu_ms, floor_ms] = entrants.map(Entrant::median_ms);
        let ours_ms = ours_ms.context("no frame was measured")?;
        Ok(Figures { adapter: self.adapter, ours_ms, session_ms, wgpu_ms, floor_ms })
    }
}

struct Entrant<'a> {
    name: &'static str,
    case: Option<&'a mut Box<dyn Case>>,
    samples: Vec<Duration>,
}

impl Entrant<'_> {
    fn run<T>(&mut self, step: impl FnOnce(&mut dyn Case) -> Result<T>) -> Result<Option<T>> {
        self.case.as_mut().map(|case| step(case.as_mut()).context(self.name)).transpose()
    }

    fn median_ms(mut self) -> Option<f64> {
        self.samples.sort_unstable();
        self.samples.get(self.samples.len() / 2).map(|median| median.as_nanos() as f64 / 1e6)
    }
}
