//! What compiling found, worked out from the plan only when it is asked for.

use std::{collections::BTreeSet, fmt, ops::RangeInclusive};

use drp2::ResourceDesc;
use foldhash::HashSet;
use rangemap::RangeMap;

use crate::{
    MemoryReport, Origin, PassKind, Place, Region, Role, Root, Write,
    memory::Layout,
    pass::Step,
    plan::{Plan, Source},
    recording::{Access, NONE, Recording, Rooted, rows},
    snapshot,
};

/// One compiled frame. Passes and resources are named by their places in its lists, which are in the
/// order of declaration. It displays as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// All that were declared.
    pub passes: Vec<PassReport>,
    /// All that were declared.
    pub resources: Vec<ResourceReport>,
    /// Between retained passes.
    pub dependencies: Vec<Dependency>,
    /// Each resource, reason and region once.
    pub roots: Vec<RootReport>,
    /// What the transients take.
    pub memory: MemoryReport,
}

/// A pass, kept or culled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PassReport {
    /// As it was declared.
    pub label: String,
    /// Which call declared it.
    pub kind: PassKind,
    /// Whether it runs, and why.
    pub verdict: Verdict,
    /// In the order of declaration.
    pub accesses: Vec<AccessReport>,
}

/// Why a pass was kept or culled. Of several reasons, it is the first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Kept, as it has a side effect.
    SideEffect,
    /// Kept, as it wrote what a root keeps.
    Rooted {
        /// What it wrote.
        resource: usize,
        /// What that is kept for.
        reason: Root,
    },
    /// Kept, as a retained pass needs what it wrote.
    Feeds {
        /// What it wrote.
        resource: usize,
        /// The first such pass.
        pass: usize,
    },
    /// Culled, as only culled passes need what it wrote.
    FeedsCulled {
        /// What it wrote.
        resource: usize,
        /// The first such pass.
        pass: usize,
    },
    /// Culled, as nothing needs what it wrote.
    Unneeded,
}

impl Verdict {
    /// Whether the pass runs.
    pub fn is_kept(self) -> bool {
        !matches!(self, Self::FeedsCulled { .. } | Self::Unneeded)
    }
}

/// One declared use of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessReport {
    /// In [`Report::resources`].
    pub resource: usize,
    /// The part that is used.
    pub region: Region,
    /// How it is used.
    pub role: Role,
    /// `None` only reads.
    pub write: Option<Write>,
    /// Whether it is a write that the pass asked to discard.
    pub discards: bool,
    /// Whether it is a write that reaches memory. An attachment that nothing needs does not.
    pub is_stored: bool,
}

/// A resource, used or not.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResourceReport {
    /// As it was declared, or an import's on its device.
    pub label: String,
    /// With the usage that the retained passes need.
    pub desc: ResourceDesc,
    /// Whose it is.
    pub origin: Origin,
    /// The first and last retained passes that use it.
    pub lifetime: Option<RangeInclusive<usize>>,
    /// Only a transient that has a lifetime has one.
    pub place: Option<Place>,
}

/// A reason for one pass to come before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Dependency {
    /// The earlier pass.
    pub from: usize,
    /// The later pass.
    pub to: usize,
    /// What both use.
    pub resource: usize,
    /// Whether `to` needs what `from` wrote. If not, it only overwrites what `from` used.
    pub carries_value: bool,
}

/// A root, and where its contents come from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RootReport {
    /// In [`Report::resources`].
    pub resource: usize,
    /// The part that is kept.
    pub region: Region,
    /// What it is kept for.
    pub reason: Root,
    /// The passes that wrote some of it last.
    pub producers: Vec<usize>,
    /// Whether some of it is still as it was imported.
    pub uses_import: bool,
}

impl Report {
    pub(crate) fn new(recording: &Recording, plan: &Plan, layout: &Layout) -> Self {
        let passes = recording.passes.iter().zip(verdicts(recording, plan)).zip(0..);
        let passes = passes.map(|((pass, verdict), index)| {
            let access = |index: u32| {
                let Access { resource, region, role, effect, .. } =
                    recording.accesses[index as usize];
                let is_drawn = |step: &Step| step.attachment() == Some(index);
                let may_skip = pass.kind == PassKind::Render
                    && recording.steps[rows(&pass.steps)].iter().any(is_drawn);
                let is_stored =
                    effect.write.is_some() && (!may_skip || plan.stores(recording, index));
                let (resource, write, discards) =
                    (resource as usize, effect.write, effect.discards);
                AccessReport { resource, region, role, write, discards, is_stored }
            };
            let (label, accesses) = (
                recording.pass_label(index).to_owned(),
                pass.accesses.clone().map(access).collect(),
            );
            PassReport { label, kind: pass.kind, verdict, accesses }
        });
        let resources = recording.resources.iter().zip(&plan.uses).zip(0..);
        let pass_at = |place: u32| plan.order[place as usize] as usize;
        let mut resources: Vec<_> = resources
            .map(|((resource, usage), index)| ResourceReport {
                label: recording.resource_label(index).to_owned(),
                desc: usage.complete(resource.desc),
                origin: resource.origin,
                lifetime: (usage.first != NONE).then(|| pass_at(usage.first)..=pass_at(usage.last)),
                place: None,
            })
            .collect();
        for (transient, &place) in plan.transients.iter().zip(&layout.places) {
            resources[transient.resource as usize].place = Some(place);
        }
        let mut seen = HashSet::default();
        let roots = recording.roots.iter().filter(|&root| seen.insert(root));
        Self {
            passes: passes.collect(),
            resources,
            dependencies: dependencies(recording, plan),
            roots: roots.map(|root| resolve_root(recording, plan, root)).collect(),
            memory: layout.memory.clone(),
        }
    }

    /// It as JSON. [`Execution::snapshot`](crate::Execution::snapshot) adds counters and times.
    pub fn snapshot(&self) -> String {
        snapshot::export(self, None)
    }

    /// A verdict in words.
    pub fn explain(&self, verdict: Verdict) -> String {
        let name =
            |resource: usize| self.resources.get(resource).map_or("", |resource| &resource.label);
        let reader = |pass: usize| self.passes.get(pass).map_or("", |pass| &pass.label);
        match verdict {
            Verdict::SideEffect => "it has a side effect".to_owned(),
            Verdict::Rooted { resource, reason } => {
                format!("{:?} is a root ({})", name(resource), reason.token())
            }
            Verdict::Feeds { resource, pass } => {
                format!("{:?} needs {:?}", reader(pass), name(resource))
            }
            Verdict::FeedsCulled { resource, pass } => {
                format!("only culled work, such as {:?}, needs {:?}", reader(pass), name(resource))
            }
            Verdict::Unneeded => "no root or pass needs what it writes".to_owned(),
        }
    }
}

/// Each kind of verdict replaces the weaker ones before it.
fn verdicts(recording: &Recording, plan: &Plan) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::Unneeded; recording.passes.len()];
    let pass_of = |access: u32| recording.accesses[access as usize].pass as usize;
    for flow in plan.flows.iter().rev() {
        let (resource, pass) =
            (recording.accesses[flow.producer as usize].resource as usize, pass_of(flow.consumer));
        let verdict = &mut verdicts[pass_of(flow.producer)];
        if plan.is_retained[pass] {
            *verdict = Verdict::Feeds { resource, pass };
        } else if !verdict.is_kept() {
            *verdict = Verdict::FeedsCulled { resource, pass };
        }
    }
    for flow in plan.root_flows.iter().rev() {
        let Rooted { resource, reason, .. } = recording.roots[flow.consumer as usize];
        verdicts[pass_of(flow.producer)] = Verdict::Rooted { resource: resource as usize, reason };
    }
    for (verdict, _) in
        verdicts.iter_mut().zip(&recording.passes).filter(|(_, pass)| pass.has_side_effect)
    {
        *verdict = Verdict::SideEffect;
    }
    verdicts
}

fn dependencies(recording: &Recording, plan: &Plan) -> Vec<Dependency> {
    let edge = |from: &Access, to: u32, carries_value| Dependency {
        from: from.pass as usize,
        to: to as usize,
        resource: from.resource as usize,
        carries_value,
    };
    let flows = plan.flows.iter().map(|flow| {
        edge(
            &recording.accesses[flow.producer as usize],
            recording.accesses[flow.consumer as usize].pass,
            true,
        )
    });
    let mut edges: BTreeSet<_> = flows.filter(|edge| plan.is_retained[edge.to]).collect();

    let mut next_writers = vec![RangeMap::new(); recording.resources.len()];
    for access in
        recording.accesses.iter().rev().filter(|access| plan.is_retained[access.pass as usize])
    {
        let writers = &mut next_writers[access.resource as usize];
        for cells in access.region.cells() {
            for (_, &writer) in writers.overlapping(&cells) {
                if !edges.contains(&edge(access, writer, true)) {
                    edges.insert(edge(access, writer, false));
                }
            }
            if access.effect.write.is_some() {
                writers.insert(cells, access.pass);
            }
        }
    }
    edges.into_iter().collect()
}

fn resolve_root(recording: &Recording, plan: &Plan, root: &Rooted) -> RootReport {
    let (&Rooted { resource, region, reason }, mut producers, mut uses_import) =
        (root, BTreeSet::new(), false);
    _ = plan.sources.visit(resource, region, |source, _| {
        match source {
            Source::Written(access) => {
                _ = producers.insert(recording.accesses[access as usize].pass as usize)
            }
            _ => uses_import = true,
        }
        Ok(())
    });
    RootReport {
        resource: resource as usize,
        region,
        reason,
        producers: producers.into_iter().collect(),
        uses_import,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for PassReport { label, verdict, .. } in &self.passes {
            let fate = if verdict.is_kept() { "kept" } else { "culled" };
            writeln!(
                f,
                "{fate:<6} {:<24} {}",
                drp2::Error::printable(label),
                self.explain(*verdict)
            )?;
        }
        write!(f, "Transients take {}", self.memory)
    }
}

/// A size for people to read.
pub(crate) struct Bytes(pub(crate) u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..1024 => write!(f, "{bytes} B"),
            bytes @ ..0x10_0000 => write!(f, "{:.1} KiB", bytes as f64 / 1024.0),
            bytes => write!(f, "{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        }
    }
}
