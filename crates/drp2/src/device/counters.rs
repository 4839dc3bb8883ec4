//! What a device holds, in numbers.

use drp2_core::{Backend, ObjectKind, Reserves, Serial, Tally};
use drp2_validate::lifetime::Census;

use super::Device;

/// A device's counters at one moment. Sizes are before a driver's padding, but for `reserves`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The objects that have a handle.
    pub live: Tally,
    /// Those that have been released, and that the GPU may still be using.
    pub retired: Tally,
    /// What the backend keeps besides.
    pub reserves: Reserves,
    /// The latest submission that has been sent.
    pub submitted: Serial,
    /// As of the last submit, poll or wait.
    pub completed: Serial,
    census: Census,
}

impl Counters {
    /// The live objects of one kind.
    pub fn live_of(&self, kind: ObjectKind) -> Tally {
        self.census.of(kind)
    }
}

impl<B: Backend> Device<B> {
    /// What it holds now. This asks nothing of the GPU, and is cheap enough for every frame.
    pub fn counters(&self) -> Counters {
        let census = *self.objects.census();
        Counters {
            live: census.total,
            retired: self.graveyard.census.total,
            reserves: self.backend.reserves(),
            submitted: self.queue.submitted,
            completed: self.queue.completed,
            census,
        }
    }
}
