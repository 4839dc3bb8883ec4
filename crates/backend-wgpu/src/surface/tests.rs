//! Presenting to a real window, with results that a quiet display never gives.

use std::{cell::RefCell, collections::VecDeque};

use super::Outcome;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Suboptimal,
    Outdated,
    Lost,
    Timeout,
    Occluded,
}

thread_local! {
    /// What this thread's next requests for an image give.
    static FAULTS: RefCell<VecDeque<Fault>> = RefCell::default();
}

pub(super) struct Unreliable<'a>(pub(super) &'a wgpu::Surface<'static>);

impl Unreliable<'_> {
    pub(super) fn get_current_texture(&self) -> Outcome {
        match FAULTS.with_borrow_mut(VecDeque::pop_front) {
            None => self.0.get_current_texture(),
            Some(Fault::Suboptimal) => match self.0.get_current_texture() {
                Outcome::Success(image) => Outcome::Suboptimal(image),
                other => other,
            },
            Some(Fault::Outdated) => Outcome::Outdated,
            Some(Fault::Lost) => Outcome::Lost,
            Some(Fault::Timeout) => Outcome::Timeout,
            Some(Fault::Occluded) => Outcome::Occluded,
        }
    }
}
