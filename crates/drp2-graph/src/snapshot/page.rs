//! A snapshot as a page. Every string from the file reaches it through [`Text`].

use std::fmt::{self, Display, Write};

use foldhash::HashMap;

use super::{
    SnapshotError,
    format::{Access, CompileState, Descriptor, Node, NodeTime, Place, Resource, Snapshot},
    picture,
};
use crate::report::Bytes;

/// Stays text, in an element or in a quoted attribute.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        drp2::Error::printable(self.0).chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => f.write_char(character),
        })
    }
}

/// A snapshot whose references have been checked, and turned into places in its lists.
pub(super) struct Linked<'a> {
    pub(super) snapshot: &'a Snapshot,
    /// The retained nodes, in the order of execution.
    pub(super) order: Vec<usize>,
    /// With the node and the resource.
    pub(super) accesses: Vec<(usize, usize, &'a Access)>,
    /// From, to, the resource, and whether it carries a value.
    pub(super) dependencies: Vec<(usize, usize, usize, bool)>,
    /// By resource: its first and last nodes.
    pub(super) lifetimes: Vec<Option<(usize, usize)>>,
    /// By resource: the reasons for which it is a root.
    pub(super) roots: Vec<Vec<&'a str>>,
    /// By resource, with all allocations laid end to end.
    pub(super) places: Vec<Option<Place>>,
}

/// Finds the things of one kind by id.
fn index<'a>(
    noun: &'static str,
    ids: impl Iterator<Item = &'a String>,
) -> Result<impl Fn(&str) -> Result<usize, SnapshotError>, SnapshotError> {
    let mut places = HashMap::default();
    for (place, id) in ids.enumerate() {
        if places.insert(id.as_str(), place).is_some() {
            return Err(SnapshotError::Damaged(format!("there are two of {noun} {id:?}")));
        }
    }
    Ok(move |id: &str| {
        places
            .get(id)
            .copied()
            .ok_or_else(|| SnapshotError::Damaged(format!("it names {noun} {id:?}, and has none")))
    })
}

impl<'a> Linked<'a> {
    fn new(snapshot: &'a Snapshot) -> Result<Self, SnapshotError> {
        let graph = &snapshot.graph;
        let node = index("node", graph.nodes.iter().map(|node| &node.id))?;
        let resource = index("resource", graph.resources.iter().map(|resource| &resource.id))?;
        let order: Vec<_> =
            (0..graph.nodes.len()).filter(|&node| graph.nodes[node].is_kept()).collect();
        let mut linked = Self {
            snapshot,
            accesses: Vec::new(),
            dependencies: Vec::new(),
            lifetimes: Vec::new(),
            roots: vec![Vec::new(); graph.resources.len()],
            places: places(snapshot)?,
            order,
        };
        for access in &graph.accesses {
            linked.accesses.push((node(&access.node_id)?, resource(&access.resource_id)?, access));
        }
        for edge in &graph.dependencies {
            let (from, to) = (node(&edge.from_node_id)?, node(&edge.to_node_id)?);
            if from >= to {
                return Err(SnapshotError::Damaged(format!(
                    "a dependency of {:?} does not lead forwards",
                    edge.to_node_id
                )));
            }
            linked.dependencies.push((
                from,
                to,
                resource(&edge.resource_id)?,
                edge.kind == "value",
            ));
        }
        for Resource { id, lifetime, .. } in &graph.resources {
            let nodes = lifetime.as_ref().map(|lifetime| {
                match linked.order.get(lifetime.first_use..=lifetime.last_use) {
                    Some(nodes @ [first, ..]) => Ok((*first, nodes[nodes.len() - 1])),
                    _ => Err(SnapshotError::Damaged(format!(
                        "the lifetime of {id:?} is not a run of retained nodes"
                    ))),
                }
            });
            linked.lifetimes.push(nodes.transpose()?);
        }
        for root in &graph.roots {
            if let Some(id) = &root.resource_id {
                linked.roots[resource(id)?].push(&root.reason);
            }
        }
        Ok(linked)
    }

    pub(super) fn verdict(&self, node: &'a Node) -> &'a str {
        let frame = self.snapshot.extensions.frame.as_ref();
        match (frame.and_then(|frame| frame.verdicts.get(&node.id)), &node.compile_state) {
            (Some(reason), _) | (None, CompileState::Culled { reason }) => reason,
            (None, CompileState::Retained { .. }) => "",
        }
    }
}

/// From our extension. With none, each resource starts where its allocation does.
fn places(snapshot: &Snapshot) -> Result<Vec<Option<Place>>, SnapshotError> {
    let resources = snapshot.graph.resources.iter();
    if let Some(frame) = &snapshot.extensions.frame {
        return Ok(resources
            .map(|resource| frame.places.get(&resource.id).map(|place| Place { ..*place }))
            .collect());
    }
    let Some(report) = snapshot.memory.allocation_report.get() else {
        return Ok(resources.map(|_| None).collect());
    };
    let allocation =
        index("allocation", report.allocations.iter().map(|allocation| &allocation.id))?;
    let bases = report.allocations.iter().scan(0_u64, |end, allocation| {
        Some(std::mem::replace(
            end,
            end.saturating_add(allocation.estimated_byte_size.unwrap_or(0)),
        ))
    });
    let bases: Vec<_> = bases.collect();
    let place = |resource: &Resource, id: &str| {
        Ok(Place {
            offset_bytes: bases[allocation(id)?],
            size_bytes: resource.estimated_byte_size.unwrap_or(0),
        })
    };
    resources
        .map(|resource| resource.allocation_id.as_ref().map(|id| place(resource, id)).transpose())
        .collect()
}

impl Node {
    pub(super) fn is_kept(&self) -> bool {
        matches!(self.compile_state, CompileState::Retained { .. })
    }

    pub(super) fn name(&self) -> &str {
        self.label.as_ref().unwrap_or(&self.id)
    }
}

impl Resource {
    pub(super) fn name(&self) -> &str {
        self.label.as_ref().unwrap_or(&self.id)
    }

    pub(super) fn shape(&self) -> String {
        let Some(Descriptor::Texture { format, size, mip_level_count, sample_count, .. }) =
            &self.descriptor
        else {
            return self.kind.clone();
        };
        let counts = [
            (size.depth_or_array_layers, "deep"),
            (*mip_level_count, "mips"),
            (*sample_count, "samples"),
        ];
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 1)
            .map(|(count, noun)| format!(", {count} {noun}"));
        format!("{}×{} {format}{}", size.width, size.height, counts.collect::<String>())
    }
}

pub(super) fn render(snapshot: &Snapshot) -> Result<String, SnapshotError> {
    Ok(Linked::new(snapshot)?.to_string())
}

impl Display for Linked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Snapshot { producer, capture, .. } = self.snapshot;
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        let (frame, producer) = (capture.frame_index, Text(&producer.name));
        write!(
            f,
            "<!doctype html>\n<html lang=en><meta charset=utf-8>\
             <meta name=viewport content='width=device-width'>\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; \
             style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\
             <title>Frame {frame}</title><style>{style}</style>\
             <h1>Frame {frame} <small>from {producer}</small></h1>"
        )?;
        self.summary(f)?;
        f.write_str(
            "<h2>Passes, resources and memory</h2><p class=legend>\
             <b class=write>●</b> overwrites <b class=keep>●</b> preserves <b class=read>○</b> reads \
             <b class=drop>●</b> discards <b>⌒</b> value <b>⋯</b> order only. Grey is culled. \
             Click a pass or a resource to see what it touches.</p><div class=scroll>",
        )?;
        picture::draw(f, self)?;
        f.write_str("</div>")?;
        self.pass_table(f)?;
        self.resource_table(f)?;
        writeln!(f, "<script>{script}</script></html>")
    }
}

impl Linked<'_> {
    fn summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Snapshot { graph, memory, timings, extensions, .. } = self.snapshot;
        f.write_str("<dl>")?;
        let mut figure =
            |name: &str, value: &dyn Display| write!(f, "<div><dd>{value}<dt>{name}</div>");
        figure("passes kept", &self.order.len())?;
        figure("culled", &(graph.nodes.len() - self.order.len()))?;
        if let Some(frame) = &extensions.frame {
            figure(frame.aliasing.phrase(), &Bytes(frame.allocated_bytes))?;
            figure("lower bound", &Bytes(frame.lower_bound_bytes))?;
            figure("object reuse", &Bytes(frame.object_reuse_bytes))?;
            figure("no aliasing", &Bytes(frame.unaliased_bytes))?;
        }
        if let Some(pool) = memory.pool_report.get() {
            let name =
                format!("in the pool: {} created, {} reused", pool.created_count, pool.reuse_count);
            figure(&name, &Bytes(pool.estimated_retained_bytes.unwrap_or(0)))?;
        }
        if let Some(cpu) = timings.cpu.get() {
            figure("on the CPU", &Micros(Some(cpu.execution_duration_micros)))?;
        }
        if let Some(gpu) = timings.gpu.get() {
            figure("on the GPU", &Micros(Some(gpu.frame_span_micros)))?;
        }
        f.write_str("</dl>")
    }

    fn pass_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn by_node(times: Option<&Vec<NodeTime>>) -> HashMap<&String, f64> {
            times.into_iter().flatten().map(|time| (&time.node_id, time.duration_micros)).collect()
        }
        let timings = &self.snapshot.timings;
        let cpu = by_node(timings.cpu.get().map(|cpu| &cpu.nodes));
        let gpu = by_node(timings.gpu.get().map(|gpu| &gpu.nodes));
        f.write_str("<h2>Passes</h2><table><tr><th>Pass<th>Kind<th>Fate<th>Why<th class=n>CPU<th class=n>GPU")?;
        for (index, node) in self.snapshot.graph.nodes.iter().enumerate() {
            let fate = if node.is_kept() { "kept" } else { "culled" };
            let [cpu, gpu] = [&cpu, &gpu].map(|times| Micros(times.get(&node.id).copied()));
            let [name, kind, why] = [node.name(), &node.kind, self.verdict(node)].map(Text);
            write!(
                f,
                "<tr class={fate} data-keys=p{index}><td>{name}<td>{kind}<td>{fate}<td>{why}<td class=n>{cpu}<td class=n>{gpu}"
            )?;
        }
        f.write_str("</table>")
    }

    fn resource_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = &self.snapshot.graph;
        f.write_str("<h2>Resources</h2><table><tr><th>Resource<th>Origin<th>Shape<th>Usage<th>Lives<th>Root<th class=n>Size")?;
        for (index, resource) in graph.resources.iter().enumerate() {
            let (fate, lives) = match self.lifetimes[index] {
                Some((first, last)) => (
                    "kept",
                    format!("{} → {}", graph.nodes[first].name(), graph.nodes[last].name()),
                ),
                None => ("culled", "unused".to_owned()),
            };
            write!(f, "<tr class={fate} data-keys=r{index}>")?;
            let (shape, usage, roots) =
                (resource.shape(), resource.usage_flags.join(", "), self.roots[index].join(", "));
            for cell in [resource.name(), &resource.origin, &shape, &usage, &lives, &roots] {
                write!(f, "<td>{}", Text(cell))?;
            }
            write!(f, "<td class=n>{}", Bytes(resource.estimated_byte_size.unwrap_or(0)))?;
        }
        f.write_str("</table>")
    }
}

struct Micros(Option<f64>);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(micros @ ..1000.0) => write!(f, "{micros:.0} µs"),
            Some(micros) => write!(f, "{:.2} ms", micros / 1000.0),
            None => Ok(()),
        }
    }
}
