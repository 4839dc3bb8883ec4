//! Random frames against a model that keeps the writer of every byte and subresource.

use std::{collections::BTreeSet, ops::Range};

use drp2::*;
use drp2_graph::{Attach, Contents, Fault, FrameGraph, Part, Region, Report, Root, Scope, Write};
use fastrand::Rng;

use crate::support::*;

const BYTES: u32 = 12;

/// A buffer is one row of bytes. A texture has a row of layers for each mip level.
#[derive(Clone, Debug)]
struct Cells {
    resource: usize,
    rows: Range<u32>,
    columns: Range<u32>,
}

impl Cells {
    fn each(&self) -> impl Iterator<Item = (usize, u32, u32)> {
        self.rows.clone().flat_map(move |row| {
            self.columns.clone().map(move |column| (self.resource, row, column))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Read,
    Store(Write),
    Draw { loads: bool, discards: bool },
}

#[derive(Debug)]
struct Program {
    /// Even ones are buffers. `None` is a transient.
    resources: Vec<(Option<Contents>, Option<Scope>)>,
    passes: Vec<(Vec<(Action, Cells)>, bool)>,
    roots: Vec<Cells>,
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Undefined,
    Imported,
    Discarded,
    WrittenBy(usize),
}

type State = Vec<[[Cell; BYTES as usize]; 3]>;

fn random_cells(random: &mut Rng, resource: usize, one_row: bool, one_column: bool) -> Cells {
    let (rows, columns) = if resource.is_multiple_of(2) { (1, BYTES) } else { (3, 4) };
    let mut span = |length: u32, is_one| match random.u32(..length) {
        start if is_one => start..start + 1,
        _ if random.bool() => 0..length,
        start => start..random.u32(start + 1..=length),
    };
    Cells { resource, rows: span(rows, one_row), columns: span(columns, one_column) }
}

fn needs(action: Action) -> bool {
    !matches!(action, Action::Store(Write::Overwrite) | Action::Draw { loads: false, .. })
}

fn initial(program: &Program) -> State {
    let cell = |contents| {
        if contents == Some(Contents::Defined) { Cell::Imported } else { Cell::Undefined }
    };
    program.resources.iter().map(|&(contents, _)| [[cell(contents); BYTES as usize]; 3]).collect()
}

fn at(state: &State, (resource, row, column): (usize, u32, u32)) -> Cell {
    state[resource][row as usize][column as usize]
}

fn apply(state: &mut State, pass: usize, action: Action, cells: &Cells) {
    for (resource, row, column) in cells.each().filter(|_| action != Action::Read) {
        let discards = matches!(action, Action::Draw { discards: true, .. });
        state[resource][row as usize][column as usize] =
            if discards { Cell::Discarded } else { Cell::WrittenBy(pass) };
    }
}

/// Most of what it declares is defined, so that most programs compile.
fn generate(random: &mut Rng, scope: Scope) -> Program {
    let origins = [None, None, None, None, Some(Contents::Defined), Some(Contents::Undefined)];
    let resource = |_| (random.choice(origins).unwrap(), (random.u8(..5) == 0).then_some(scope));
    let mut program = Program {
        resources: (0..8).map(resource).collect(),
        passes: Vec::new(),
        roots: Vec::new(),
    };
    let mut state = initial(&program);
    let is_wanted = |random: &mut Rng, state: &State, cells: &Cells| {
        cells.each().all(|cell| matches!(at(state, cell), Cell::Imported | Cell::WrittenBy(_)))
            || random.u8(..70) == 0
    };
    for pass in 0..random.usize(..30) {
        let mut accesses: Vec<(Action, Cells)> = Vec::new();
        for _ in 0..random.u8(1..6) {
            let resource = random.usize(..8);
            let action = match random.u8(..8) {
                0..3 => Action::Read,
                3 => Action::Store(Write::Preserve),
                4 | 5 if resource % 2 == 1 => {
                    Action::Draw { loads: random.bool(), discards: random.u8(..3) == 0 }
                }
                _ => Action::Store(Write::Overwrite),
            };
            let cells = random_cells(
                random,
                resource,
                action != Action::Read,
                matches!(action, Action::Draw { .. }),
            );
            let clashes = accesses.iter().any(|(other, those)| {
                (action, *other) != (Action::Read, Action::Read)
                    && cells.each().any(|a| those.each().any(|b| a == b))
            });
            if !clashes && (!needs(action) || is_wanted(random, &state, &cells)) {
                accesses.push((action, cells));
            }
        }
        accesses.iter().for_each(|(action, cells)| apply(&mut state, pass, *action, cells));
        program.passes.push((accesses, random.u8(..10) == 0));
    }
    for _ in 0..4 {
        let resource = random.usize(..8);
        let cells = random_cells(random, resource, false, false);
        program.roots.extend(is_wanted(random, &state, &cells).then_some(cells));
    }
    program
}

struct Prediction {
    kept: BTreeSet<usize>,
    /// The producer, the consumer and the resource.
    flows: BTreeSet<(usize, usize, usize)>,
}

/// An error is its fault, its pass and the first cell at fault.
type Refusal = (Fault, Option<usize>, (usize, u32, u32));

fn predict(program: &Program) -> Result<Prediction, Refusal> {
    let (mut state, mut kept, mut flows) = (initial(program), BTreeSet::new(), BTreeSet::new());
    for (pass, (accesses, has_side_effect)) in program.passes.iter().enumerate() {
        for (action, cells) in accesses.iter().filter(|(action, _)| needs(*action)) {
            for cell in cells.each() {
                match at(&state, cell) {
                    Cell::Imported => {}
                    Cell::WrittenBy(producer) => _ = flows.insert((producer, pass, cell.0)),
                    Cell::Discarded => return Err((Fault::UsesDiscarded, Some(pass), cell)),
                    Cell::Undefined if *action == Action::Read => {
                        return Err((Fault::ReadsUndefined, Some(pass), cell));
                    }
                    Cell::Undefined => return Err((Fault::PreservesUndefined, Some(pass), cell)),
                }
            }
        }
        accesses.iter().for_each(|(action, cells)| apply(&mut state, pass, *action, cells));
        kept.extend(has_side_effect.then_some(pass));
    }
    for cell in program.roots.iter().flat_map(Cells::each) {
        match at(&state, cell) {
            Cell::Imported => {}
            Cell::WrittenBy(producer) => _ = kept.insert(producer),
            _ => return Err((Fault::RootUndefined, None, cell)),
        }
    }
    while let Some(&(producer, ..)) =
        flows.iter().find(|(from, to, _)| kept.contains(to) && !kept.contains(from))
    {
        kept.insert(producer);
    }
    flows.retain(|(_, consumer, _)| kept.contains(consumer));
    Ok(Prediction { kept, flows })
}

fn compile(graph: &mut FrameGraph, program: &Program) -> Result<Report, Refusal> {
    let mut frame = graph.frame();
    let (mut buffers, mut textures) = (Vec::new(), Vec::new());
    let buffer = BufferDesc { size_bytes: BYTES.into(), usage: BufferUsage::STORAGE };
    let texture = TextureDesc { usage: TextureUsage::all(), ..layered() };
    for (index, &(contents, scope)) in program.resources.iter().enumerate() {
        match (index % 2, contents) {
            (0, None) => buffers.push(frame.create_scoped_buffer(index, scope, BYTES.into())),
            (0, Some(contents)) => buffers.push(frame.stand_in_buffer(index, buffer, contents)),
            (_, None) => textures.push(frame.create_scoped_texture(index, scope, texture)),
            (_, Some(contents)) => textures.push(frame.stand_in_texture(index, texture, contents)),
        }
    }
    let part = |Cells { resource, rows, columns }: Cells| match resource % 2 {
        0 => {
            Part::Buffer(buffers[resource / 2].bytes(u64::from(columns.start)..columns.end.into()))
        }
        _ => Part::Texture(textures[resource / 2].mips(rows).layers(columns)),
    };
    for (index, (accesses, has_side_effect)) in program.passes.iter().enumerate() {
        let scratch = frame.create_texture("scratch", rgba(1, 1));
        let mut pass = frame.render_pass(index);
        pass.color(Attach::clear(scratch, Color::BLACK));
        for (action, cells) in accesses {
            match (*action, part(cells.clone())) {
                (Action::Read, Part::Buffer(bytes)) => _ = pass.read(bytes),
                (Action::Read, Part::Texture(texels)) => _ = pass.sample(texels),
                (Action::Store(write), Part::Buffer(bytes)) => _ = pass.write(bytes, write),
                (Action::Store(write), Part::Texture(texels)) => _ = pass.write(texels, write),
                (Action::Draw { loads, discards }, Part::Texture(texels)) => {
                    let attach = if loads {
                        Attach::keep(texels)
                    } else {
                        Attach::clear(texels, Color::BLACK)
                    };
                    pass.color(if discards { attach.discard() } else { attach });
                }
                (Action::Draw { .. }, Part::Buffer(_)) => unreachable!(),
            }
        }
        if *has_side_effect {
            pass.side_effect();
        }
        pass.finish();
    }
    program.roots.iter().for_each(|cells| frame.keep(part(cells.clone()), Root::Output));
    frame.compile().map(|compiled| compiled.report()).map_err(|error| {
        let number = |label: &String| label.parse().unwrap();
        let (row, column) = match error.region.unwrap() {
            Region::Bytes { start, .. } => (0, start as u32),
            Region::Texels(part) => (part.first_mip, part.first_layer),
        };
        (
            error.fault,
            error.pass.as_ref().map(number),
            (error.resource.as_ref().map(number).unwrap(), row, column),
        )
    })
}

/// Checks that no byte has two owners at once or two scopes ever, and returns the most that are live.
pub(crate) fn check_places(report: &Report) -> u64 {
    let placed: Vec<_> = report
        .resources
        .iter()
        .filter_map(|r| Some((r.place?, r.lifetime.clone()?, r.origin)))
        .collect();
    for (index, (place, life, origin)) in placed.iter().enumerate() {
        let allocation = report.memory.allocations[place.allocation];
        assert_eq!(*origin, drp2_graph::Origin::Transient(allocation.scope));
        assert!(place.offset_bytes + place.size_bytes <= allocation.size_bytes);
        for (other, other_life, _) in
            placed[..index].iter().filter(|other| other.0.allocation == place.allocation)
        {
            let share_bytes = place.offset_bytes < other.offset_bytes + other.size_bytes
                && other.offset_bytes < place.offset_bytes + place.size_bytes;
            assert!(
                !(share_bytes && life.clone().any(|pass| other_life.contains(&pass))),
                "{report:#?}"
            );
        }
    }
    let live = |pass| {
        placed
            .iter()
            .filter(|(_, life, _)| life.contains(&pass))
            .map(|(place, ..)| place.size_bytes)
            .sum()
    };
    (0..report.passes.len()).map(live).max().unwrap_or(0)
}

#[test]
fn validity_culling_and_lifetimes_are_those_of_the_model() {
    let (mut graph, scope, mut outcomes) = (FrameGraph::new(), Scope::new(), BTreeSet::new());
    for seed in seeds(1500) {
        let program = generate(&mut Rng::with_seed(seed), scope);
        let (report, expected) = match (compile(&mut graph, &program), predict(&program)) {
            (Ok(report), Ok(expected)) => (report, expected),
            (found, expected) => {
                assert_eq!(
                    found.err(),
                    expected.as_ref().err().copied(),
                    "seed {seed}: {program:#?}"
                );
                outcomes.extend(expected.err().map(|(fault, ..)| fault.code()));
                continue;
            }
        };
        let kept = (0..report.passes.len()).filter(|&pass| report.passes[pass].verdict.is_kept());
        assert!(kept.eq(expected.kept.iter().copied()), "seed {seed}");
        let flows = report.dependencies.iter().filter(|edge| edge.carries_value);
        assert!(
            flows.map(|edge| (edge.from, edge.to, edge.resource)).eq(expected.flows),
            "seed {seed}"
        );
        for (index, (contents, _)) in program.resources.iter().enumerate() {
            let uses = |pass: &&usize| {
                program.passes[**pass].0.iter().any(|(_, cells)| cells.resource == index)
            };
            let (first, last) = (expected.kept.iter().find(uses), expected.kept.iter().rfind(uses));
            let resource = &report.resources[index];
            assert_eq!(
                resource.lifetime,
                first.zip(last).map(|(&first, &last)| first..=last),
                "seed {seed}"
            );
            assert_eq!(
                resource.place.is_some(),
                contents.is_none() && first.is_some(),
                "seed {seed}"
            );
        }
        assert_eq!(check_places(&report), report.memory.lower_bound_bytes, "seed {seed}");
        outcomes.extend(
            (expected.kept.len() > 3 && expected.kept.len() < program.passes.len())
                .then_some("culled"),
        );
    }
    assert!(outcomes.into_iter().eq(["FG1001", "FG1002", "FG1003", "FG1004", "culled"]));
}
