//! Generated programs give the same bytes and errors on every backend, and in a naive model.

mod generate;
mod model;
mod program;
mod run;

use drp2::backend::BackendKind;

use self::{generate::generate, model::Model, program::Step, run::Rig};
use crate::support::open;

const STEPS: usize = 150;

/// `DRP2_SEEDS` asks for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("DRP2_SEEDS").map_or(24, |count| count.parse().unwrap())
}

/// Compares the reads that a backend claims to know with the model's.
#[track_caller]
fn assert_reads(actual: &[Option<Vec<u8>>], expected: &[Vec<u8>], case: &str) {
    assert_eq!(actual.len(), expected.len(), "{case}");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        if let Some(actual) = actual {
            assert_eq!(actual, expected, "read {index} of {case}");
        }
    }
}

/// Runs each program everywhere, and returns how many steps were refused.
fn compare(program: impl Fn(u64) -> Vec<Step>) -> usize {
    let mut rigs: Vec<_> = BackendKind::ALL.iter().map(|&kind| Rig::new(open(kind))).collect();
    let mut refusals = 0;
    for seed in seeds() {
        let (steps, mut first_errors) = (program(seed), None);
        for (rig, kind) in rigs.iter_mut().zip(BackendKind::ALL) {
            let (case, outcome) = (format!("seed {seed} on {kind}"), rig.run(&steps));
            let first_errors = first_errors.get_or_insert_with(|| outcome.errors.clone());
            for (step, (error, first)) in steps.iter().zip(outcome.errors.iter().zip(first_errors))
            {
                assert_eq!(error, first, "{case}: {step:?}");
                let is_ours = error.as_ref().is_some_and(|error| error.contains("INTERNAL"));
                assert!(!is_ours, "{case}: {step:?}: {error:?}");
            }
            let accepted = steps.iter().zip(&outcome.errors).filter(|(_, error)| error.is_none());
            assert_reads(&outcome.reads, &Model::run(accepted.map(|(step, _)| step)), &case);
            assert!(!kind.can_draw() || outcome.reads.iter().all(Option::is_some), "{case}");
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
    assert!(compare(|seed| generate(seed, STEPS, 0.05)) > seeds().count() * 10);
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
    for seed in seeds().step_by(3) {
        let steps = generate(seed, STEPS, 0.0);
        rig.run(&steps);
        expected.extend(Model::run(&steps).into_iter().filter(|bytes| !bytes.is_empty()));
    }
    assert_reads(&replay(replaying, input(&path)).unwrap().1, &expected, "the replay");
}
