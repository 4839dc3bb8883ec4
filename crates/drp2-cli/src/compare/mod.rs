//! `drp2 compare`.

mod comparison;
mod report;

use std::{path::Path, time::Instant};

use comparison::{Comparison, Trial};
use drp2::backend::BackendKind;
use drp2_wire::json::Document;
use report::Report;
use serde_json::json;

use crate::{
    args::{Compare, DeviceOptions},
    connect::Source,
    expected::Expected,
    junit::{self, Case},
    outcome::{Result, Status, Stop},
    output::Output,
    play::Player,
    terminal::{self, Progress, shown},
};

pub(crate) fn compare(arguments: &Compare) -> Result<Status> {
    let Compare { inputs, backends, tolerance, junit, json, .. } = arguments;
    let backends = if backends.is_empty() { BackendKind::ALL } else { backends };
    if backends.len() < 2 {
        return Err(Stop::because("name two or more backends, such as `--backends vulkan,wgpu`"));
    }
    inputs.iter().try_for_each(|path| require_rereadable(path))?;
    let junit = Output::optional(junit.as_deref(), junit::XML)?;
    let drivers =
        backends.iter().map(|&kind| Source::for_running(&device(kind, arguments)).keep_loaded());
    let _drivers = drivers.collect::<Result<Vec<_>>>()?;
    let mut report =
        arguments.report.as_deref().map(|folder| Report::new(folder, *tolerance)).transpose()?;
    let (mut cases, whole) = (Vec::new(), Progress::new());
    for (index, path) in inputs.iter().enumerate() {
        let (progress, start) = (whole.part(index, inputs.len()), Instant::now());
        progress.name(path);
        let trials = backends.iter().enumerate().map(|(index, &backend)| {
            try_on(backend, path, arguments, &progress.part(index, backends.len()))
        });
        let trials = trials.collect::<Result<Vec<_>>>()?;
        let is_refusal_expected = trials[0].result.is_err() && expects(path, &trials[0], arguments);
        let comparison = Comparison::new(shown(path), trials, *tolerance, is_refusal_expected);
        progress.aside(|| print(path, &comparison, *json))?;
        report.iter_mut().try_for_each(|report| report.add(&comparison))?;
        let failure = comparison.failure();
        cases.push(Case { name: comparison.name, duration: start.elapsed(), failure });
    }
    drop(whole);
    report.map(Report::save).transpose()?;
    junit::conclude("drp2 compare", &cases, junit, *json)
}

fn require_rereadable(path: &Path) -> Result {
    let metadata = path.metadata().map_err(drp2_wire::Error::io(path))?;
    let reason = "each backend reads it again, so save it as a file first";
    (metadata.is_file() || metadata.is_dir())
        .then_some(())
        .ok_or_else(|| Stop::because(format_args!("{}: {reason}", shown(path))))
}

fn device(backend: BackendKind, arguments: &Compare) -> DeviceOptions {
    DeviceOptions { backend: Some(backend), adapter: arguments.adapter.clone() }
}

fn try_on(
    backend: BackendKind,
    path: &Path,
    arguments: &Compare,
    progress: &Progress,
) -> Result<Trial> {
    let device = device(backend, arguments);
    let player = Player::open(path, Source::for_running(&device), &arguments.playback);
    let trial = Trial::run(backend, player, progress);
    match trial.result {
        Err(stop @ Stop::CouldNotTry(_)) => Err(stop),
        _ => Ok(trial),
    }
}

/// Whether the input is a fixture that expects this verdict.
fn expects(path: &Path, trial: &Trial, arguments: &Compare) -> bool {
    let document =
        Document::open_within(path, arguments.playback.session.overrides().limit_bytes());
    let expected = document.and_then(|document| document.expected::<Expected>());
    expected.ok().flatten().is_some_and(|e| e.verdict_mismatch(&trial.verdict()).is_none())
}

fn print(path: &Path, comparison: &Comparison, is_json: bool) -> Result {
    if !is_json {
        return match comparison.failure() {
            Some(failure) => terminal::say(format_args!("FAIL {}: {failure}", comparison.name)),
            None => {
                terminal::say(format_args!("same {}: {}", comparison.name, comparison.summary()))
            }
        };
    }
    let trials = comparison.trials.iter();
    let verdicts: Vec<_> =
        trials.map(|t| json!({"backend": t.backend.to_string(), "verdict": t.verdict()})).collect();
    let pictures = comparison.pictures.iter().map(|pair| {
        json!({
            "backends": pair.trials.map(|index| comparison.trials[index].backend.to_string()),
            "matching_percent": pair.likeness.matching_percent(),
            "differing_pixels": pair.likeness.differing,
            "largest_difference": pair.likeness.largest,
        })
    });
    let is_success = comparison.problems.is_empty();
    terminal::say_json(&json!({
        "input": path.to_string_lossy(),
        "outcome": if is_success { "success" } else { "error" },
        "message": comparison.summary(),
        "verdicts": verdicts,
        "pictures": pictures.collect::<Vec<_>>(),
    }))
}
