//! `drp2 graph`.

use std::fs;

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

pub(crate) fn graph(Graph { snapshot, output }: &Graph) -> Result<Status> {
    let (name, output) = (shown(snapshot), Output::new(output, PAGE)?);
    let json = fs::read(snapshot);
    let json = json.map_err(|error| Stop::because(format_args!("cannot read {name}: {error}")))?;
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
