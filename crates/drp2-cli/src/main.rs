//! The `drp2` program.

#![forbid(unsafe_code)]

mod args;
mod compare;
mod completions;
mod conformance;
mod connect;
mod convert;
mod expected;
mod frames;
mod graph;
#[cfg(all(target_os = "linux", feature = "wgpu"))]
mod headless;
mod info;
mod junit;
mod limits;
mod live;
mod markup;
mod outcome;
mod output;
mod picture;
mod play;
mod run;
mod serve;
mod sizing;
mod staging;
mod terminal;
mod verdict;

use std::process::ExitCode;

use args::{Action, Arguments};
use clap::Parser;

/// glibc would give each frame's memory back to the system, and faulting it in again can take as
/// long as decoding. Once a block has been freed, it keeps twice that much: see mallopt(3).
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn keep_freed_frames() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}

fn main() -> ExitCode {
    let Arguments { action } = Arguments::parse();
    #[cfg(all(target_os = "linux", feature = "wgpu"))]
    if action.may_use_gpu() {
        headless::quieten_mesa();
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_freed_frames();
    let result = match action {
        Action::Validate(arguments) => run::validate(&arguments),
        Action::Run(arguments) => run::run(&arguments),
        Action::Conformance(arguments) => conformance::conformance(&arguments),
        Action::Compare(arguments) => compare::compare(&arguments),
        Action::Convert(arguments) => convert::convert(&arguments),
        Action::Serve(arguments) => serve::serve(&arguments),
        Action::Graph(arguments) => graph::graph(&arguments),
        Action::Info(arguments) => info::info(&arguments),
        Action::Completions { shell } => completions::completions(shell),
    };
    ExitCode::from(result.unwrap_or_else(|stop| stop.report()) as u8)
}
