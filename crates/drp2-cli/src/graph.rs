//! `drp2 graph`.

use std::{fs::File, io::Read};

use crate::{
    args::Graph,
    outcome::{Result, Status, Stop},
    output::{Kind, Output},
    terminal::{self, shown},
};

const PAGE: Kind = Kind {
    name: "a page from drp2 graph",
    signature: b"<!doctype html>\n<html lang=en><meta charset=utf-8>",
};

pub(crate) fn graph(Graph { snapshot, output, max_input_size }: &Graph) -> Result<Status> {
    let (name, output) = (shown(snapshot), Output::new(output, PAGE)?);
    let (mut json, most_bytes) = (Vec::new(), max_input_size.saturating_add(1));
    let read = File::open(snapshot).and_then(|file| file.take(most_bytes).read_to_end(&mut json));
    read.map_err(|error| Stop::because(format_args!("cannot read {name}: {error}")))?;
    if json.len() as u64 > *max_input_size {
        let cure = "raise the limit with `--max-input-size SIZE`";
        terminal::note(format_args!("error: {name}: it is over {max_input_size} bytes; {cure}"));
        return Ok(Status::Failure);
    }
    match drp2_graph::snapshot_page(&String::from_utf8_lossy(&json)) {
        Ok(page) => {
            output.save(page)?;
            terminal::say(format_args!("{name}: saved {}", shown(&output.path)))?;
            Ok(Status::Success)
        }
        Err(error) => {
            terminal::note(format_args!("error: {name}: {error}"));
            Ok(Status::Failure)
        }
    }
}
