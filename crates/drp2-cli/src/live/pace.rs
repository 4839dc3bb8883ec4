//! When each frame is due.

use std::time::{Duration, Instant};

pub(super) struct Pace {
    /// Overrides the input's own times.
    frame_time: Option<Duration>,
    /// When the last frame was due, and the time that the input gave it.
    last: Option<(Instant, Option<f64>)>,
}

impl Pace {
    const USUAL_SECONDS: f64 = 1.0 / 60.0;
    const LONGEST_SECONDS: f64 = 1.0;

    pub(super) fn new(frame_time: Option<Duration>) -> Self {
        Self { frame_time, last: None }
    }

    /// A frame that is late is due now, and those after it do not hurry to catch up.
    pub(super) fn due(&mut self, now: Instant, time_seconds: Option<f64>) -> Instant {
        let due = self.last.map_or(now, |(last_due, last_time)| {
            let recorded = time_seconds.zip(last_time).map(|(this, last)| this - last);
            let gap = recorded.filter(|&gap| gap > 0.0).unwrap_or(Self::USUAL_SECONDS);
            let gap = Duration::from_secs_f64(gap.min(Self::LONGEST_SECONDS));
            now.max(last_due + self.frame_time.unwrap_or(gap))
        });
        self.last = Some((due, time_seconds));
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_keep_their_recorded_gaps_within_reason() {
        let (start, mut pace) = (Instant::now(), Pace::new(None));
        let times = [Some(5.0), Some(5.25), Some(1e300), Some(0.0), None, Some(f64::NAN)];
        let due = times.map(|time| (pace.due(start, time) - start).as_millis());
        assert_eq!(due, [0, 250, 1250, 1266, 1283, 1300]);

        let late = start + Duration::from_secs(9);
        let due = [None; 2].map(|time| (pace.due(late, time) - late).as_millis());
        assert_eq!(due, [0, 16]);
    }
}
