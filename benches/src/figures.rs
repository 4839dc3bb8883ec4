//! Who takes part, and what was measured.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One way to run a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Contender {
    /// drp2 on its Vulkan backend
    Ours,
    /// The same through a session
    Session,
    /// drp2 on its wgpu backend
    OnWgpu,
    /// wgpu, called as its examples call it
    Wgpu,
    /// wgpu, used the fastest way that it offers
    TunedWgpu,
    /// blade-graphics
    Blade,
    /// Plain Vulkan with no checks
    Floor,
}

impl Contender {
    /// In the order of the table's columns.
    pub const ALL: [Self; 7] = {
        use Contender::*;
        [Ours, Session, OnWgpu, Wgpu, TunedWgpu, Blade, Floor]
    };

    /// The heading of its column.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ours => "ours",
            Self::Session => "session",
            Self::OnWgpu => "on wgpu",
            Self::Wgpu => "wgpu",
            Self::TunedWgpu => "tuned wgpu",
            Self::Blade => "blade",
            Self::Floor => "floor",
        }
    }
}

/// Median times of a frame, as in a JSON line. `None` is a contender that took no part.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Figures {
    /// The name of the row.
    pub workload: String,
    /// The name of the adapter.
    pub adapter: String,
    /// Whether the adapter draws on the CPU, where the targets are lower.
    pub is_software: bool,
    ours_ms: Option<f64>,
    session_ms: Option<f64>,
    on_wgpu_ms: Option<f64>,
    wgpu_ms: Option<f64>,
    tuned_wgpu_ms: Option<f64>,
    blade_ms: Option<f64>,
    floor_ms: Option<f64>,
}

impl Figures {
    /// The adapter of a row that needs none.
    pub(crate) const NO_ADAPTER: &str = "no GPU";

    pub(crate) fn new(adapter: String, is_software: bool, times_ms: [Option<f64>; 7]) -> Self {
        let [ours_ms, session_ms, on_wgpu_ms, wgpu_ms, tuned_wgpu_ms, blade_ms, floor_ms] =
            times_ms;
        Self {
            workload: String::new(),
            adapter,
            is_software,
            ours_ms,
            session_ms,
            on_wgpu_ms,
            wgpu_ms,
            tuned_wgpu_ms,
            blade_ms,
            floor_ms,
        }
    }

    /// One contender's time.
    pub fn ms(&self, contender: Contender) -> Option<f64> {
        match contender {
            Contender::Ours => self.ours_ms,
            Contender::Session => self.session_ms,
            Contender::OnWgpu => self.on_wgpu_ms,
            Contender::Wgpu => self.wgpu_ms,
            Contender::TunedWgpu => self.tuned_wgpu_ms,
            Contender::Blade => self.blade_ms,
            Contender::Floor => self.floor_ms,
        }
    }

    /// How many times as long `contender` took as `other`.
    pub fn ratio(&self, contender: Contender, other: Contender) -> Option<f64> {
        Some(self.ms(contender)? / self.ms(other)?)
    }
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

pub(crate) fn median_ms(samples: &mut [Duration]) -> Option<f64> {
    samples.sort_unstable();
    samples.get(samples.len() / 2).copied().map(milliseconds)
}

/// A positive number to three significant digits, or all of its whole ones.
pub fn rounded(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{number:.decimals$}")
}
