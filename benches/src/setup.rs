//! What the benchmarks of one run share: the options, and the adapter.

use std::{
    cell::OnceCell,
    time::{Duration, Instant},
};

use anyhow::Result;
use drp2::{
    AdapterInfo, Device,
    backend::{AnyBackend, BackendKind, Vulkan, VulkanOptions},
};

use crate::Contender;

/// Where benchmarks run, and for how long.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// Part of the name of the Vulkan adapter to use; by default, the best
    #[arg(long, global = true, value_name = "NAME")]
    pub adapter: Option<String>,
    /// How long to sample each row
    #[arg(long, global = true, default_value = "1", value_parser = seconds)]
    pub seconds: Duration,
    /// The fewest samples of each contender, however long they take
    #[arg(long, global = true, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Run only these contenders, as for a profile
    #[arg(long, global = true, value_name = "CONTENDER", value_delimiter = ',')]
    pub only: Vec<Contender>,
    /// Shrinks every workload, which checks the output but measures nothing.
    #[arg(skip)]
    pub is_tiny: bool,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f32>()?.min(1e6).into())?)
}

impl Options {
    /// Every contender at full size, on the best adapter, sampled as little as can be.
    pub const BRIEF: Self = Self {
        adapter: None,
        seconds: Duration::ZERO,
        rounds: 2,
        only: Vec::new(),
        is_tiny: false,
    };

    /// Counts rounds from now until there have been enough, and `patience` has passed.
    pub(crate) fn rounds(&self, patience: Duration) -> impl Iterator<Item = u32> + use<> {
        let (fewest, start) = (self.rounds, Instant::now());
        (0..).take_while(move |&round| round < fewest || start.elapsed() < patience)
    }
}

/// One run of benchmarks.
pub struct Setup {
    pub(crate) options: Options,
    adapter: OnceCell<AdapterInfo>,
}

impl Setup {
    /// Opens no device yet.
    pub fn new(options: Options) -> Self {
        Self { options, adapter: OnceCell::new() }
    }

    /// For tests: every workload is shrunk, and runs a few frames.
    pub fn tiny() -> Self {
        Self::new(Options { is_tiny: true, ..Options::BRIEF })
    }

    /// The size to use for a workload whose real size is `full`.
    pub(crate) fn size(&self, full: u32) -> u32 {
        if self.options.is_tiny { full.div_ceil(50) } else { full }
    }

    pub(crate) fn wants(&self, contender: Contender) -> bool {
        self.options.only.is_empty() || self.options.only.contains(&contender)
    }

    /// The adapter that drp2 chooses, which every contender then takes.
    pub(crate) fn adapter(&self) -> Result<&AdapterInfo> {
        if let Some(adapter) = self.adapter.get() {
            return Ok(adapter);
        }
        let device = self.vulkan()?;
        Ok(self.adapter.get_or_init(|| device.adapter().clone()))
    }

    pub(crate) fn vulkan(&self) -> Result<Device<Vulkan>> {
        Ok(Device::new(Vulkan::new(&VulkanOptions { adapter: self.options.adapter.clone() })?))
    }

    /// drp2 on its wgpu backend.
    pub(crate) fn on_wgpu(&self) -> Result<Device<AnyBackend>> {
        self.device(|name| Ok(Device::new(BackendKind::Wgpu.open(Some(name))?)))
    }

    /// A device that `open` makes from the adapter's name. Each row has new ones, since wgpu and the
    /// floor run up to five times slower on a device that earlier rows have used.
    pub(crate) fn device<T>(&self, open: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        open(&self.adapter()?.name)
    }
}
