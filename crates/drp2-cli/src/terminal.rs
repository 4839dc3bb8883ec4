//! Standard output, standard error and the progress bar.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::outcome::{Result, Stop};

/// Text from an input, with nothing left in it that could drive a terminal.
pub(crate) fn printable(text: impl Display) -> String {
    drp2::Error::printable(&text.to_string())
}

pub(crate) fn shown(path: &Path) -> String {
    printable(path.display())
}

/// `1 frame`, `2 frames`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Prints a line of results. If nobody reads them any more, the work goes on, so that its files
/// and its exit status are the same.
pub(crate) fn say(line: impl Display) -> Result {
    unless_unread(writeln!(io::stdout(), "{line}"))
}

/// The outcome of a write to standard output, where having no reader is no failure.
pub(crate) fn unless_unread(written: io::Result<()>) -> Result {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Stop::because(format_args!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn say_json(value: &impl Serialize) -> Result {
    say(serde_json::to_string(value).map_err(Stop::because)?)
}

/// Prints on standard error, where a failure has nowhere to be reported.
pub(crate) fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// A bar on standard error, if that is a terminal, once the work has proved long.
#[derive(Clone)]
pub(crate) struct Progress {
    bar: ProgressBar,
    /// The part of the bar that this work fills.
    start: f64,
    share: f64,
}

impl Progress {
    const STEPS: f64 = 1000.0;
    const DELAY: Duration = Duration::from_millis(400);

    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>3}  {wide_msg}");
        let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
        bar.set_style(style.expect("the template is valid"));
        bar.set_length(Self::STEPS as u64);
        // On a thread, as reading one large file is long work that reports nothing.
        let waiting = bar.downgrade();
        thread::spawn(move || {
            thread::sleep(Self::DELAY);
            if let Some(bar) = waiting.upgrade() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Self::DELAY);
            }
        });
        Self { bar, start: 0.0, share: 1.0 }
    }

    /// The progress of one of `count` equal parts of this work.
    pub(crate) fn part(&self, index: usize, count: usize) -> Self {
        let share = self.share / count as f64;
        Self { bar: self.bar.clone(), start: self.start + share * index as f64, share }
    }

    pub(crate) fn name(&self, input: &Path) {
        self.bar.set_message(shown(input));
    }

    pub(crate) fn set(&self, fraction: f64) {
        self.bar.set_position(((self.start + self.share * fraction) * Self::STEPS) as u64);
    }

    /// Takes the bar away while `print` runs.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}
