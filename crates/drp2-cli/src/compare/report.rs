//! The comparison as one HTML page, which needs no other file and runs no script.

use std::{collections::BTreeSet, fs, path::Path};

use drp2::AdapterInfo;

use super::comparison::Comparison;
use crate::{
    args::Tolerance,
    markup::Escaped,
    outcome::{Result, Stop},
    output::{Kind, Output},
    picture::Picture,
    terminal::counted,
};

const PAGE: Kind =
    Kind { name: "a report from drp2", signature: b"<!doctype html><!-- drp2 compare -->" };

struct Entry {
    has_passed: bool,
    row: String,
    section: String,
}

pub(super) struct Report {
    output: Output,
    tolerance: Tolerance,
    adapters: BTreeSet<String>,
    entries: Vec<Entry>,
}

fn figure(picture: &Picture, title: &str, remark: &str) -> Result<String> {
    let data = base64_simd::STANDARD.encode_to_string(picture.png()?);
    let (width, height, title) = (picture.size.width, picture.size.height, Escaped(title));
    // Tiny test pictures are enlarged, and should stay sharp.
    let class = if width < 256 { "tiny" } else { "" };
    Ok(format!(
        r#"<figure><img class="{class}" alt="{title}" width="{width}" height="{height}" src="data:image/png;base64,{data}"><figcaption><b>{title}</b> {}</figcaption></figure>"#,
        Escaped(remark)
    ))
}

fn describe(AdapterInfo { backend, name, driver, .. }: &AdapterInfo) -> String {
    let separator = if driver.is_empty() { "" } else { ", driver " };
    format!("{backend}: {name}{separator}{driver}")
}

fn each(tag: &str, texts: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    texts.into_iter().map(|text| format!("<{tag}>{}</{tag}>", Escaped(text))).collect()
}

impl Report {
    pub(super) fn new(folder: &Path, tolerance: Tolerance) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Stop::writing(folder))?;
        let (adapters, entries) = Default::default();
        let output = Output::new(&folder.join("index.html"), PAGE)?;
        Ok(Self { output, tolerance, adapters, entries })
    }

    pub(super) fn add(&mut self, comparison: &Comparison) -> Result {
        let adapters = comparison.trials.iter().filter_map(|trial| trial.adapter.as_ref());
        self.adapters.extend(adapters.map(describe));
        let (id, name, has_passed) =
            (self.entries.len(), Escaped(&comparison.name), comparison.problems.is_empty());
        let badge = if has_passed {
            r#"<span class="pass">same</span>"#
        } else {
            r#"<span class="fail">fail</span>"#
        };
        let summary = Escaped(comparison.summary());
        let row = format!(
            r##"<tr><td>{badge}</td><td><a href="#input-{id}">{name}</a></td><td>{summary}</td></tr>"##
        );
        let verdicts =
            comparison.trials.iter().map(|trial| format!("{}: {}", trial.backend, trial.verdict()));
        let section = format!(
            r#"<section id="input-{id}"><h2>{badge} {name}</h2><ul class="verdicts">{}</ul><div class="problems">{}</div>{}<div class="pictures">{}</div></section>"#,
            each("li", verdicts),
            each("p", &comparison.problems),
            each("pre", comparison.diagnostics()),
            self.figures(comparison)?,
        );
        self.entries.push(Entry { has_passed, row, section });
        Ok(())
    }

    fn figures(&self, comparison: &Comparison) -> Result<String> {
        let mut figures = String::new();
        for trial in &comparison.trials {
            let Some(picture) = &trial.picture else { continue };
            figures += &figure(picture, &trial.backend.to_string(), &picture.size.to_string())?;
        }
        for pair in &comparison.pictures {
            let Some((first, second)) = comparison.pictures_of(pair.trials) else { continue };
            let title = format!("difference of {}", comparison.names(pair.trials));
            let difference = first.difference(second, self.tolerance.levels);
            figures += &figure(&difference, &title, &pair.likeness.to_string())?;
        }
        Ok(figures)
    }

    pub(super) fn save(mut self) -> Result {
        self.entries.sort_by_key(|entry| entry.has_passed);
        let failed = self.entries.iter().filter(|entry| !entry.has_passed).count();
        let inputs = counted(self.entries.len(), "input");
        let title = match failed {
            0 => format!("The backends agree on {inputs}"),
            _ => format!("{failed} of {inputs} failed"),
        };
        let sections = |entries: &[Entry]| -> String {
            entries.iter().flat_map(|entry| [&entry.section, "\n"]).collect()
        };
        let page = format!(
            include_str!("report.html"),
            style = include_str!("report.css"),
            title = title,
            adapters = each("li", &self.adapters),
            levels = self.tolerance.levels,
            min_match = self.tolerance.min_match,
            rows = self.entries.iter().flat_map(|entry| [&entry.row, "\n"]).collect::<String>(),
            failures = sections(&self.entries[..failed]),
            passes = sections(&self.entries[failed..]),
        );
        self.output.save(page)
    }
}
