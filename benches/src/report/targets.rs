//! What each row should reach.

use crate::{
    Contender::{self, *},
    Figures, rounded,
};

/// How many times as fast as wgpu the Vulkan backend should be: on a GPU, and on a software adapter.
const AGAINST_WGPU: &[(&str, f64, Option<f64>)] = &[
    ("draws-10k", 4.0, Some(2.0)),
    ("draws-100k", 3.5, None),
    ("dynamic-offsets", 3.5, None),
    ("static-replay", 50.0, Some(50.0)),
    ("compute-chain", 10.0, Some(3.0)),
    ("compute-chain-wall", 1.0, None),
    ("render-chain", 6.0, Some(3.0)),
    ("render-chain-wall", 1.0, None),
    ("churn", 8.0, Some(3.0)),
    ("small-writes", 10.0, Some(3.0)),
    ("upload", 4.0, None),
    ("readback", 2.5, None),
    ("submits", 4.0, None),
    ("round-trip", 2.0, None),
];

/// Where the wgpu backend can batch, and so should beat wgpu.
const BATCHABLE: &[&str] = &["compute-chain", "render-chain", "small-writes", "submits"];

/// The least for wgpu's time over ours.
pub(super) fn against_wgpu(row: &Figures) -> Option<f64> {
    let &(_, on_gpu, on_software) = AGAINST_WGPU.iter().find(|(name, ..)| *name == row.workload)?;
    if row.is_software { on_software } else { Some(on_gpu) }
}

/// Each target that the row misses, in words.
pub(super) fn misses(row: &Figures) -> Vec<String> {
    let above = |contender: Contender, other: Contender, most: f64| {
        let ratio = row.ratio(contender, other).filter(|&ratio| ratio > most)?;
        Some(format!("{} is {}x {}", contender.heading(), rounded(ratio), other.heading()))
    };
    let speedup = row.ratio(Wgpu, Ours).zip(against_wgpu(row));
    let most_on_wgpu = if BATCHABLE.contains(&row.workload.as_str()) { 1.0 } else { 1.2 };
    let misses = [
        match speedup {
            Some((actual, least)) => (actual < least).then(|| "under the target".to_owned()),
            None => above(Ours, Wgpu, 1.0),
        },
        above(Ours, TunedWgpu, 1.0),
        above(Ours, Blade, 1.0),
        above(Session, Ours, 1.3),
        above(OnWgpu, Wgpu, most_on_wgpu),
    ];
    misses.into_iter().flatten().collect()
}

/// The chart has the rows with a speedup to reach, and their shuffled twins.
pub(super) fn is_charted(workload: &str) -> bool {
    let twin = workload.trim_end_matches("-shuffled");
    AGAINST_WGPU.iter().any(|&(name, least, _)| name == twin && least > 1.0)
}
