//! Where the runs of one input agree, and where they do not.

use drp2::{AdapterInfo, Reply, backend::BackendKind};

use crate::{
    args::Tolerance,
    expected::hex_excerpt,
    outcome::Result,
    picture::{Likeness, Picture},
    play::{Player, readbacks},
    terminal::{Progress, counted},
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
    pub(super) fn run(backend: BackendKind, player: Result<Player>, progress: &Progress) -> Self {
        let (mut adapter, mut replies, mut picture) = (None, Vec::new(), None);
        let result = player.and_then(|mut player| {
            adapter = Some(player.session.device().adapter().clone());
            player.play_into(progress, &mut replies)?;
            picture = Picture::of(&mut player.session)?.ok();
            Ok(())
        });
        Self { backend, adapter, result, replies, picture }
    }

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
        parts.extend(worst.map(|worst| format!("pictures: {worst}")));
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

/// Backends that work do not differ, so these stand runs of unlike streams in for them.
#[cfg(test)]
mod tests {
    use clap::Parser;
    use drp2_wire::{Input, Overrides, json::Document};

    use super::*;
    use crate::{
        args::{Action, Arguments},
        connect::Source,
    };

    /// Clears `rows` of a black 1x200 target to this `red`, and reads back `data`.
    fn trial(rows: u32, red: u8, data: &str) -> Trial {
        let red = f32::from(red) / 255.0;
        let text = format!(
            r#"{{"target": {{"width": 1, "height": 200}}, "commands": [
            {{"cmd": "HelloRenderer", "version": {{"major": 2, "minor": 0}}}},
            {{"cmd": "RendererHelloReply", "version": {{"major": 2, "minor": 0}}, "status": "ok"}},
            {{"cmd": "CreateBuffer", "id": 1, "size": 3, "usage": ["COPY_DST", "MAP_READ"]}},
            {{"cmd": "WriteBuffer", "buffer_id": 1, "offset": 0, "size": 3, "data": "{data}"}},
            {{"cmd": "BeginCommandEncoder", "id": 2}},
            {{"cmd": "BeginRenderPass", "id": 3, "encoder_id": 2,
              "render_area": {{"x": 0, "y": 0, "width": 1, "height": {rows}}},
              "color_attachments": [{{"texture_id": 0, "load_op": "clear", "store_op": "store",
                "clear_value": {{"r": {red}, "g": 0, "b": 0, "a": 0}}}}]}},
            {{"cmd": "EndRenderPass", "pass_id": 3}},
            {{"cmd": "FinishCommandEncoder", "encoder_id": 2, "command_buffer_id": 4}},
            {{"cmd": "QueueSubmit", "command_buffer_ids": [4], "submission_id": 7,
              "readbacks": [{{"buffer_id": 1, "offset": 0, "size": 3}}]}}]}}"#
        );
        let words = ["drp2", "run", "-", "--backend", "null"];
        let Action::Run(run) = Arguments::parse_from(words).action else { unreachable!() };
        let input = Input::from_document(Document::parse(text).unwrap(), &Overrides::default());
        let player = Player::new(input, Source::for_running(&run.device), &run.playback);
        Trial::run(BackendKind::Null, player, &Progress::new())
    }

    /// How a trial compares with one that leaves the target black and reads back zeros.
    fn failure(other: Trial) -> Option<String> {
        let tolerance = Tolerance { levels: 2, min_match: 99.0 };
        Comparison::new(String::new(), vec![trial(1, 0, "AAAA"), other], tolerance, false).failure()
    }

    #[test]
    fn pictures_differ_just_past_the_tolerance() {
        assert_eq!(failure(trial(200, 2, "AAAA")), None);
        assert_eq!(failure(trial(2, 255, "AAAA")), None);
        let failure = failure(trial(3, 3, "AAAA")).unwrap();
        assert!(failure.ends_with("98.5% of pixels match, largest difference 3/255"), "{failure}");
    }

    #[test]
    fn replies_differ_at_their_first_unequal_byte() {
        let failure = failure(trial(1, 0, "AAAB")).unwrap();
        assert!(failure.contains("at byte 2 of submission 7"), "{failure}");
        assert!(failure.ends_with("has 000000 and null has 000001"), "{failure}");
    }

    #[test]
    fn verdicts_differ_when_only_one_refuses() {
        let failure = failure(trial(201, 0, "AAAA")).unwrap();
        assert!(failure.contains("success on null, RENDER_AREA at command 5"), "{failure}");
    }
}
