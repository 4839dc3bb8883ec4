//! The `drp2` program.

#![forbid(unsafe_code)]

mod args;
mod compare;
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
mod live;
mod markup;
mod outcome;
mod output;
mod picture;
mod play;
mod run;
mod serve;
mod sizing;
mod terminal;
mod verdict;

use std::process::ExitCode;

use args::{Action, Arguments};
use clap::Parser;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", feature = "wgpu"))]
    headless::quieten_mesa();
    let result = match Arguments::parse().action {
        Action::Validate(arguments) => run::validate(&arguments),
        Action::Run(arguments) => run::run(&arguments),
        Action::Conformance(arguments) => conformance::conformance(&arguments),
        Action::Compare(arguments) => compare::compare(&arguments),
        Action::Convert(arguments) => convert::convert(&arguments),
        Action::Serve(arguments) => serve::serve(&arguments),
        Action::Graph(arguments) => graph::graph(&arguments),
        Action::Info(arguments) => info::info(&arguments),
    };
    ExitCode::from(result.unwrap_or_else(|stop| stop.report()) as u8)
}
