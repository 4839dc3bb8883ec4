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

fn main() -> ExitCode {
    let Arguments { action } = Arguments::parse();
    #[cfg(all(target_os = "linux", feature = "wgpu"))]
    if action.may_use_gpu() {
        headless::quieten_mesa();
    }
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
