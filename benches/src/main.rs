//! Runs the benchmarks and prints their figures. It needs no file but a Vulkan driver.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, builder::PossibleValuesParser};
use drp2_benches::{BENCHMARKS, Contender, Options, Report, SWEEP, Scenes, Setup, rounded};
use serde::Serialize;

/// Times drp2 beside its peers and plain Vulkan. Each figure is the median time of a frame.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// What to run; by default, everything
    #[arg(value_name = "WORKLOAD")]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|it| it.name)))]
    workloads: Vec<String>,
    /// Print one JSON object a line instead of a table
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Mode {
    /// Time the first and the steady frames of recordings, on both backends
    Scenes {
        /// A .dvzr recording, or a folder with some under it
        #[arg(required = true)]
        folders: Vec<PathBuf>,
    },
    /// Print the cost of an item at sizes from one to a million
    Sweep {
        /// What to run; by default, everything
        #[arg(value_parser = PossibleValuesParser::new(SWEEP.iter().map(|it| it.name)))]
        series: Vec<String>,
        /// Leave out smaller sizes
        #[arg(long, value_name = "SIZE", default_value_t = 1)]
        from: u32,
        /// Leave out larger sizes
        #[arg(long, value_name = "SIZE", default_value_t = 1_000_000)]
        to: u32,
    },
    /// Turn the saved output of --json into a Markdown table and a chart
    Report {
        /// A file for each adapter. A later row replaces an earlier one of the same adapter
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Replace the table in this page, instead of printing it
        #[arg(long, value_name = "FILE")]
        page: Option<PathBuf>,
        /// Write an SVG chart of the first adapter
        #[arg(long, value_name = "FILE")]
        chart: Option<PathBuf>,
    },
}

/// Prints each row as it comes. A row that fails does not cost the others.
struct Printer {
    is_json: bool,
    failure_count: usize,
}

impl Printer {
    fn line(name: &str, cells: impl IntoIterator<Item: AsRef<str>>, note: &str) -> Result<()> {
        let cells: String = cells.into_iter().map(|it| format!(" {:>10}", it.as_ref())).collect();
        Ok(writeln!(io::stdout(), "{:<30}{cells}  {note}", name.escape_debug().to_string())?)
    }

    fn headings<'a>(&self, name: &str, cells: impl IntoIterator<Item = &'a str>) -> Result<()> {
        if self.is_json { Ok(()) } else { Self::line(name, cells, "") }
    }

    fn row<T: Serialize>(
        &mut self,
        row: Result<T>,
        line: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        match row {
            Ok(row) if self.is_json => writeln!(io::stdout(), "{}", serde_json::to_string(&row)?)?,
            Ok(row) => line(row)?,
            Err(error) => {
                self.failure_count += 1;
                eprintln!("error: {error:#}");
            }
        }
        Ok(())
    }
}

fn cell(number: Option<f64>) -> String {
    number.map_or("-".to_owned(), rounded)
}

fn is_among(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)
}

fn workloads(setup: &Setup, wanted: &[String], printer: &mut Printer) -> Result<()> {
    let headings = Contender::ALL.map(Contender::heading).into_iter().chain(["wgpu/ours"]);
    printer.headings("workload, in ms", headings)?;
    for benchmark in BENCHMARKS.iter().filter(|it| is_among(wanted, it.name)) {
        printer.row(benchmark.run(setup), |row| {
            let times = Contender::ALL.map(|contender| row.ms(contender));
            let numbers = times.into_iter().chain([row.ratio(Contender::Wgpu, Contender::Ours)]);
            Printer::line(&row.workload, numbers.map(cell), &row.adapter)
        })?;
    }
    Ok(())
}

fn scenes(setup: &Setup, folder: &Path, printer: &mut Printer) -> Result<()> {
    let (recordings, scenes) = (Scenes::find(folder)?, Scenes::new(setup));
    ensure!(!recordings.is_empty(), "there is no .dvzr recording under {}", folder.display());
    let sizes = ["backend", "commands", "shaders", "KiB", "repeated"];
    let times = ["first", "worst next", "submitted", "steady"];
    printer.headings("scene, in ms", sizes.into_iter().chain(times))?;
    for path in &recordings {
        for backend in scenes.backends() {
            printer.row(scenes.measure(path, backend), |row| {
                let sizes =
                    [row.commands, row.shaders, row.bytes.div_ceil(1024), row.steady_commands];
                let times = [
                    Some(row.first_ms),
                    row.slowest_later_ms,
                    Some(row.steady_submit_ms),
                    Some(row.steady_ms),
                ];
                let cells =
                    [row.backend.to_owned()].into_iter().chain(sizes.map(|it| it.to_string()));
                let note = if row.is_checked { "" } else { "no picture to compare" };
                Printer::line(&row.scene, cells.chain(times.map(cell)), note)
            })?;
        }
    }
    Ok(())
}

fn sweep(
    setup: &Setup,
    wanted: &[String],
    [from, to]: [u32; 2],
    printer: &mut Printer,
) -> Result<()> {
    printer.headings("series", ["size", "frame, ms", "item, ns"])?;
    for series in SWEEP.iter().filter(|it| is_among(wanted, it.name)) {
        for &size in series.sizes.iter().filter(|size| (from..=to).contains(size)) {
            printer.row(series.run(setup, size), |point| {
                let cells = [size.to_string(), rounded(point.frame_ms), rounded(point.item_ns)];
                Printer::line(
                    series.name,
                    cells,
                    &format!("each {}, {}", series.item, point.adapter),
                )
            })?;
        }
    }
    Ok(())
}

fn report(files: &[PathBuf], page: Option<&Path>, chart: Option<&Path>) -> Result<()> {
    let read = |path: &Path| fs::read_to_string(path).with_context(|| path.display().to_string());
    let write =
        |path: &Path, text| fs::write(path, text).with_context(|| path.display().to_string());
    let mut report = Report::default();
    for path in files {
        report.add(&read(path)?).with_context(|| path.display().to_string())?;
    }
    if let Some(path) = chart {
        write(path, report.chart()?)?;
    }
    let Some(path) = page else { return Ok(write!(io::stdout(), "{}", report.table())?) };
    let page = report.page(&read(path)?)?;
    for name in report.unexplained(&page) {
        eprintln!("warning: `{name}` misses a target, and has no reason under Misses");
    }
    write(path, page)
}

/// The contenders share one heap. If glibc gave back what one frees, whichever came next would pay
/// to fault it in again, which can take longer than its frame.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn keep_freed_memory() {
    // SAFETY: both values are within what glibc allows, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

fn main() -> Result<()> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_freed_memory();
    let arguments = Arguments::parse();
    let setup = Setup::new(arguments.options);
    let printer = &mut Printer { is_json: arguments.json, failure_count: 0 };
    match arguments.mode {
        None => workloads(&setup, &arguments.workloads, printer)?,
        Some(Mode::Scenes { folders }) => {
            folders.iter().try_for_each(|folder| scenes(&setup, folder, printer))?;
        }
        Some(Mode::Sweep { series, from, to }) => sweep(&setup, &series, [from, to], printer)?,
        Some(Mode::Report { files, page, chart }) => {
            report(&files, page.as_deref(), chart.as_deref())?
        }
    }
    ensure!(printer.failure_count == 0, "{} of the rows failed", printer.failure_count);
    Ok(())
}
