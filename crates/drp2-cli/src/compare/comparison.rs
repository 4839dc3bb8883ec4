//! Where the runs of one input agree, and where they do not.

use drp2::{AdapterInfo, Reply, backend::BackendKind};

use crate::{
    args::Tolerance,
    expected::hex_excerpt,
    outcome::Result,
    picture::{Likeness, Picture},
    play::readbacks,
    terminal::counted,
    verdict::Verdict,
};

/// One input's run on one backend.
pub(super) struct Trial {
    pub(super) backend: BackendKind,
    pub(super) adapter: Option<AdapterInfo>,
    pub(super) result: Result,
    pub(super) replies: Vec<Reply>,
    pub(super) picture: Option<Picture>,
}

impl Trial {
    pub(super) fn verdict(&self) -> Verdict {
        Verdict::of(&self.result)
    }
}

pub(super) struct PicturePair {
    /// Indices of two trials.
    pub(super) trials: [usize; 2],
    pub(super) likeness: Likeness,
}

pub(super) struct Comparison {
    pub(super) name: String,
    pub(super) trials: Vec<Trial>,
    pub(super) pictures: Vec<PicturePair>,
    /// Each reason for which the input fails.
    pub(super) problems: Vec<String>,
}

impl Comparison {
    /// Backends that all refuse an input agree, but that only passes if the input says they should.
    pub(super) fn new(
        name: String,
        trials: Vec<Trial>,
        tolerance: Tolerance,
        is_refusal_expected: bool,
    ) -> Self {
        let mut comparison = Self { name, trials, pictures: Vec::new(), problems: Vec::new() };
        let first = comparison.trials[0].verdict();
        if comparison.trials.iter().any(|trial| trial.verdict().class != first.class) {
            let each =
                comparison.trials.iter().map(|t| format!("{} on {}", t.verdict(), t.backend));
            comparison
                .problems
                .push(format!("verdicts differ: {}", Vec::from_iter(each).join(", ")));
            return comparison;
        }
        if first.class.is_some() && !is_refusal_expected {
            comparison.problems.push(format!("every backend refuses it: {first}"));
        }
        for second in 1..comparison.trials.len() {
            for first in 0..second {
                let difference =
                    reply_difference(&comparison.trials[first], &comparison.trials[second]);
                comparison.problems.extend(difference);
                comparison.compare_pictures([first, second], tolerance);
            }
        }
        comparison
    }

    pub(super) fn pictures_of(&self, trials: [usize; 2]) -> Option<(&Picture, &Picture)> {
        self.trials[trials[0]].picture.as_ref().zip(self.trials[trials[1]].picture.as_ref())
    }

    /// `vulkan and wgpu`.
    pub(super) fn names(&self, [first, second]: [usize; 2]) -> String {
        format!("{} and {}", self.trials[first].backend, self.trials[second].backend)
    }

    fn compare_pictures(&mut self, trials: [usize; 2], tolerance: Tolerance) {
        let Some((first, second)) = self.pictures_of(trials) else { return };
        let likeness = first.likeness(second, tolerance.levels);
        if likeness.matching_percent() < tolerance.min_match {
            self.problems.push(format!("pictures differ on {}: {likeness}", self.names(trials)));
        }
        self.pictures.push(PicturePair { trials, likeness });
    }

    /// One line: the first problem, or what was found to agree.
    pub(super) fn summary(&self) -> String {
        if let Some(problem) = self.problems.first() {
            return problem.clone();
        }
        let mut parts = vec![self.trials[0].verdict().to_string()];
        let known = |trial: &Trial| readbacks(&trial.replies).filter(|r| r.bytes.is_some()).count();
        let mut counts: Vec<_> = self.trials.iter().map(known).collect();
        counts.sort_unstable();
        // A readback was compared if two backends know its bytes.
        let compared = counts[counts.len() - 2];
        parts.extend((compared > 0).then(|| format!("{} equal", counted(compared, "readback"))));
        let likenesses = self.pictures.iter().map(|pair| pair.likeness);
        let worst = likenesses.max_by_key(|likeness| (likeness.differing, likeness.largest));
        parts.push(
            worst.map_or("no pictures to compare".to_owned(), |worst| format!("pictures: {worst}")),
        );
        parts.join("; ")
    }

    /// The diagnostic of each distinct refusal.
    pub(super) fn diagnostics(&self) -> Vec<String> {
        let refusals = self.trials.iter().filter_map(|trial| trial.result.as_ref().err());
        let mut diagnostics: Vec<_> = refusals.map(|stop| stop.diagnostic()).collect();
        diagnostics.dedup();
        diagnostics
    }

    pub(super) fn failure(&self) -> Option<String> {
        (!self.problems.is_empty())
            .then(|| [self.problems.clone(), self.diagnostics()].concat().join("\n"))
    }
}

/// The first byte that both backends know, and disagree on.
fn reply_difference(first: &Trial, second: &Trial) -> Option<String> {
    let (a, b) = (first.backend, second.backend);
    let counts = [first, second].map(|trial| readbacks(&trial.replies).count());
    if counts[0] != counts[1] {
        return Some(format!(
            "{a} gave {}, {b} gave {}",
            counted(counts[0], "readback"),
            counts[1]
        ));
    }
    readbacks(&first.replies).zip(readbacks(&second.replies)).find_map(|(one, other)| {
        let bytes = [one.bytes?, other.bytes?];
        let at = bytes[0].iter().zip(bytes[1]).position(|(a, b)| a != b)?;
        let (start, request) = (at - at % 4, one.result.request());
        let [on_a, on_b] = bytes.map(|bytes| hex_excerpt(bytes.iter().copied(), start));
        Some(format!(
            "replies differ, first at byte {at} of submission {} ({request}): \
             from byte {start}, {a} has {on_a} and {b} has {on_b}",
            one.submission_id
        ))
    })
}
