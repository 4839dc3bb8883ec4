//! The page's drawing. Each pass is a column through three bands: its dependencies, the resources
//! that it uses, and the memory that those lie in.
//!
//! `data-keys` names the passes and resources that a shape belongs to, for the page's script.

use std::fmt::{Formatter, Result};

use super::{
    format::Access,
    page::{Linked, Text},
};
use crate::report::Bytes;

const LEFT: f64 = 200.0;
const RIGHT: f64 = 150.0;
const ARCS: f64 = 110.0;
const NAMES: f64 = 130.0;
const ROW: f64 = 22.0;
const MEMORY: f64 = 320.0;
const GAP: f64 = 44.0;
/// About the width of a character.
const LETTER: f64 = 6.6;

struct Picture<'a> {
    linked: &'a Linked<'a>,
    column: f64,
    right: f64,
    memory_top: f64,
}

pub(super) fn draw(f: &mut Formatter<'_>, linked: &Linked) -> Result {
    let graph = &linked.snapshot.graph;
    let column = (900.0 / graph.nodes.len().max(1) as f64).clamp(24.0, 120.0).floor();
    let (right, memory_top) =
        (LEFT + column * graph.nodes.len() as f64, row(graph.resources.len()) + GAP);
    let picture = Picture { linked, column, right, memory_top };
    write!(f, "<svg width={} height={} role=img>", right + RIGHT, memory_top + MEMORY + 16.0)?;
    picture.passes(f)?;
    picture.dependencies(f)?;
    picture.resources(f)?;
    picture.memory(f)?;
    f.write_str("</svg>")
}

fn row(resource: usize) -> f64 {
    ARCS + NAMES + ROW * (resource as f64 + 0.5)
}

fn hue(resource: usize) -> usize {
    (200 + resource * 47) % 360
}

/// As much of `label` as fits in `width`.
fn fitted(label: &str, width: f64) -> String {
    let room = (width / LETTER) as usize;
    match label.chars().nth(room) {
        Some(_) => label.chars().take(room.saturating_sub(1)).chain(['…']).collect(),
        None => label.to_owned(),
    }
}

impl Picture<'_> {
    fn x(&self, node: usize) -> f64 {
        LEFT + self.column * (node as f64 + 0.5)
    }

    fn passes(&self, f: &mut Formatter<'_>) -> Result {
        for (index, node) in self.linked.snapshot.graph.nodes.iter().enumerate() {
            let (x, width, fate) =
                (self.x(index), self.column - 2.0, if node.is_kept() { "kept" } else { "culled" });
            let (height, short) =
                (self.memory_top + MEMORY - ARCS, fitted(node.name(), NAMES - 16.0));
            let [name, kind, why, short] =
                [node.name(), &node.kind, self.linked.verdict(node), &short].map(Text);
            write!(
                f,
                "<g class='pass {fate}' data-keys=p{index}><title>{name} ({kind}), {fate}: {why}</title>\
                 <rect x={} y={ARCS} width={width} height={height} /><circle cx={x} cy={ARCS} r=5 />\
                 <text transform='translate({x} {}) rotate(-90)' text-anchor=end>{short}</text></g>",
                x - width / 2.0,
                ARCS + 12.0,
            )?;
        }
        Ok(())
    }

    fn dependencies(&self, f: &mut Formatter<'_>) -> Result {
        let graph = &self.linked.snapshot.graph;
        write!(f, "<text class=band x=0 y={}>Dependencies</text>", ARCS - 10.0)?;
        let longest =
            self.linked.dependencies.iter().map(|(from, to, ..)| to - from).max().unwrap_or(1);
        for &(from, to, resource, carries_value) in &self.linked.dependencies {
            let (start, end, foot) = (self.x(from), self.x(to), ARCS - 5.0);
            // Arcs between the same two passes differ a little, so that each can be seen.
            let rise = 14.0
                + 100.0 * ((to - from) as f64 / longest.max(4) as f64).sqrt()
                + (resource % 4) as f64 * 6.0;
            let (top, class) = (foot - rise, if carries_value { "value" } else { "order" });
            let [early, late, name] = [
                graph.nodes[from].name(),
                graph.nodes[to].name(),
                graph.resources[resource].name(),
            ]
            .map(Text);
            write!(
                f,
                "<path class={class} style='--hue:{}' data-keys='r{resource} p{from} p{to}' \
                 d='M{start} {foot}C{start} {top:.0} {end} {top:.0} {end} {foot}'>\
                 <title>{early} → {late}: {name}</title></path>",
                hue(resource),
            )?;
        }
        Ok(())
    }

    fn resources(&self, f: &mut Formatter<'_>) -> Result {
        let graph = &self.linked.snapshot.graph;
        write!(f, "<text class=band x=0 y={}>Resources</text>", ARCS + NAMES - 14.0)?;
        for (index, resource) in graph.resources.iter().enumerate() {
            let (y, lifetime) = (row(index), self.linked.lifetimes[index]);
            let fate = if lifetime.is_some() { "kept" } else { "culled" };
            let origin = (resource.origin != "transient").then_some(resource.origin.as_str());
            let notes: Vec<_> = origin.iter().chain(&self.linked.roots[index]).copied().collect();
            write!(
                f,
                "<g class='resource {fate}' style='--hue:{}' data-keys=r{index}><title>{}: {}</title>\
                 <text x={} y={y} text-anchor=end>{}</text><text class=note x={} y={y}>{}</text>",
                hue(index),
                Text(resource.name()),
                Text(&resource.shape()),
                LEFT - 10.0,
                Text(&fitted(resource.name(), LEFT - 10.0)),
                self.right + 8.0,
                Text(&fitted(&notes.join(", "), RIGHT)),
            )?;
            if let Some((first, last)) = lifetime {
                let (x, width) = (self.x(first) - 9.0, self.x(last) - self.x(first) + 18.0);
                write!(f, "<rect x={x} y={} width={width} height=16 rx=8 />", y - 8.0)?;
            }
            f.write_str("</g>")?;
        }
        for &(node, resource, access) in &self.linked.accesses {
            let class = match access.contents.as_deref() {
                None => "read",
                Some(_) if !access.produces_value => "drop",
                Some("preserve") => "keep",
                Some(_) => "write",
            };
            // A pass may read one part and write another: the write is drawn inside the read's ring.
            let radius = if class == "read" { 6 } else { 5 };
            write!(
                f,
                "<circle class='access {class} {}' data-keys='p{node} r{resource}' cx={} cy={} r={radius}>\
                 <title>{}{}</title></circle>",
                if graph.nodes[node].is_kept() { "kept" } else { "culled" },
                self.x(node),
                row(resource),
                Text(&access.access),
                part(access),
            )?;
        }
        Ok(())
    }

    fn memory(&self, f: &mut Formatter<'_>) -> Result {
        let Linked { snapshot, places, lifetimes, .. } = self.linked;
        write!(f, "<text class=band x=0 y={}>Transient memory</text>", self.memory_top - 16.0)?;
        let ends = places
            .iter()
            .flatten()
            .map(|place| place.offset_bytes.saturating_add(place.size_bytes));
        let (total, floor) = (ends.max().unwrap_or(0), self.memory_top + MEMORY);
        let scale = MEMORY / total.max(1) as f64;
        for (index, resource) in snapshot.graph.resources.iter().enumerate() {
            let (Some(place), Some((first, last))) = (&places[index], lifetimes[index]) else {
                continue;
            };
            let (x, width) = (
                self.x(first) - self.column / 2.0 + 1.0,
                self.column * (last - first + 1) as f64 - 2.0,
            );
            let height = (place.size_bytes as f64 * scale).max(1.5);
            let y = floor - place.offset_bytes as f64 * scale - height;
            let (name, size, offset) =
                (Text(resource.name()), Bytes(place.size_bytes), Bytes(place.offset_bytes));
            write!(
                f,
                "<g class=block style='--hue:{}' data-keys=r{index}><title>{name}: {size} at {offset}</title>\
                 <rect x={x} y={y:.1} width={width} height={height:.1} />",
                hue(index),
            )?;
            if height >= 12.0 {
                let short = fitted(resource.name(), width - 4.0);
                write!(f, "<text x={} y={:.1}>{}</text>", x + 4.0, y + height / 2.0, Text(&short))?;
            }
            f.write_str("</g>")?;
        }
        for bytes in [0, total / 2, total] {
            let y = floor - bytes as f64 * scale;
            write!(
                f,
                "<text class=note x={} y={y:.1} text-anchor=end>{}</text>",
                LEFT - 10.0,
                Bytes(bytes)
            )?;
        }
        if let Some(frame) = snapshot.extensions.frame.as_ref().filter(|_| total > 0) {
            let (y, right) =
                (floor - frame.lower_bound_bytes.min(total) as f64 * scale, self.right);
            write!(
                f,
                "<path class=bound d='M{LEFT} {y:.1}H{right}' /><text class=note x={} y={y:.1}>lower bound</text>",
                right + 8.0
            )?;
        }
        Ok(())
    }
}

fn part(access: &Access) -> String {
    match (&access.buffer_range, &access.texture_region) {
        (Some(range), _) => match range.size {
            Some(size) => format!(", {size} bytes from {}", range.offset),
            None => format!(", from byte {}", range.offset),
        },
        (_, Some(region)) => {
            let layers = region.array_layer_count.zip(region.base_array_layer);
            let layers =
                layers.map(|(count, first)| format!(", {count} of its layers from {first}"));
            format!(
                ", {} of its mips from {}{}",
                region.mip_level_count,
                region.base_mip_level,
                layers.unwrap_or_default()
            )
        }
        _ => String::new(),
    }
}
