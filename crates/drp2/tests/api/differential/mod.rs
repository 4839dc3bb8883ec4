//! Generated programs give the same bytes and errors on every backend, and in a naive model.

mod generate;
mod model;
mod program;
mod run;

use drp2::backend::BackendKind;

use self::{
    generate::generate,
    model::Model,
    program::Step,
    run::{Outcome, Rig},
};
use crate::support::{open, seeds};

const SEEDS: u64 = 24;
const STEPS: usize = 150;

/// The first read that a backend claims to know, and that is not as expected.
fn wrong_read(actual: &[Option<Vec<u8>>], expected: &[Vec<u8>]) -> Option<String> {
    assert_eq!(actual.len(), expected.len());
    actual.iter().zip(expected).find_map(|(actual, expected)| {
        let actual = actual.as_ref().filter(|&actual| actual != expected)?;
        Some(format!("read     {actual:02x?}\nexpected {expected:02x?}"))
    })
}

fn fault(steps: &[Step], outcome: &Outcome) -> Option<String> {
    let accepted = steps.iter().zip(&outcome.errors).filter(|(_, error)| error.is_none());
    let internal = outcome.errors.iter().flatten().find(|error| error.contains("INTERNAL"));
    let expected = Model::run(accepted.map(|(step, _)| step));
    internal.cloned().or_else(|| wrong_read(&outcome.reads, &expected))
}

/// Drops every step that the fault does not need, and describes what is left.
fn shrink(rig: &mut Rig, mut steps: Vec<Step>) -> String {
    for _ in 0..2 {
        for index in (0..steps.len()).rev() {
            let step = steps.remove(index);
            if fault(&steps, &rig.run(&steps)).is_none() {
                steps.insert(index, step);
            }
        }
    }
    let lines = steps.iter().map(|step| format!("{step:?}"));
    lines.chain(fault(&steps, &rig.run(&steps))).collect::<Vec<_>>().join("\n")
}

/// Runs each program everywhere, and returns how many steps were refused.
fn compare(program: impl Fn(u64) -> Vec<Step>) -> usize {
    let mut rigs: Vec<_> = BackendKind::ALL.iter().map(|&kind| Rig::new(open(kind))).collect();
    let mut refusals = 0;
    for seed in seeds(SEEDS) {
        let (steps, mut first_errors) = (program(seed), None);
        for (rig, kind) in rigs.iter_mut().zip(BackendKind::ALL) {
            let (case, outcome) = (format!("seed {seed} on {kind}"), rig.run(&steps));
            assert!(fault(&steps, &outcome).is_none(), "{case}:\n{}", shrink(rig, steps));
            assert!(!kind.can_draw() || outcome.reads.iter().all(Option::is_some), "{case}");
            let first_errors = first_errors.get_or_insert_with(|| outcome.errors.clone());
            for (index, step) in steps.iter().enumerate() {
                assert_eq!(outcome.errors[index], first_errors[index], "{case}: {step:?}");
            }
        }
        refusals += first_errors.iter().flatten().flatten().count();
    }
    refusals
}

#[test]
fn valid_programs_give_the_bytes_of_the_model() {
    assert_eq!(compare(|seed| generate(seed, STEPS, 0.0)), 0);
}

#[test]
fn invalid_steps_give_one_error_and_change_nothing() {
    assert!(compare(|seed| generate(seed, STEPS, 0.05)) > seeds(SEEDS).count() * 10);
}

/// The same programs as DRP2 commands, through JSON and a session.
#[cfg(feature = "wire")]
#[test]
fn captures_of_them_replay_on_another_backend() {
    use drp2::{Device, backend::Capture};

    use crate::{
        capture::{input, scratch},
        support::replay,
    };

    let (file, path) = scratch();
    let [replaying, capturing] = [BackendKind::ALL.first(), BackendKind::ALL.last()]
        .map(|kind| kind.unwrap().open(None).unwrap());
    let mut rig = Rig::new(Device::new(Capture::new(capturing, file).unwrap().into()));
    let mut expected = Vec::new();
    for seed in seeds(SEEDS).step_by(3) {
        let steps = generate(seed, STEPS, 0.0);
        rig.run(&steps);
        expected.extend(Model::run(&steps).into_iter().filter(|bytes| !bytes.is_empty()));
    }
    assert_eq!(wrong_read(&replay(replaying, input(&path)).unwrap().1, &expected), None);
}
