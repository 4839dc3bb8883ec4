//! `drp2 completions`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{
    args::Arguments,
    outcome::{Result, Status},
    terminal,
};

pub(crate) fn completions(shell: Shell) -> Result<Status> {
    // The generator panics when it cannot write, so it gets memory, and not a pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "drp2", &mut script);
    terminal::unless_unread(io::stdout().write_all(&script)).map(|()| Status::Success)
}
