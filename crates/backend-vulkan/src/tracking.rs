//! The layout and history of each subresource of an image.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::Subresources;
use smallvec::SmallVec;

use crate::{
    barrier::{Barriers, History, Step},
    conv,
};

/// In a recording, the layout of what it has not yet touched. No image of ours ever has it.
const INHERITED: Layout = Layout::PREINITIALIZED;

/// A subresource in the undefined layout is unwritten, and must read as zero.
#[derive(Clone, Copy)]
struct State {
    layout: Layout,
    history: History,
}

/// What a recording expects of an image, and how it leaves it.
#[derive(Default)]
pub(crate) struct Boundary {
    /// What it reads, or writes only part of.
    pub kept: Vec<Subresources>,
    pub entries: Vec<(Subresources, Layout)>,
    pub exits: Vec<(Subresources, Layout)>,
}

pub(crate) struct Tracking {
    image: vk::Image,
    aspects: vk::ImageAspectFlags,
    all: Subresources,
    /// The one layout of an image whose layout we may not change, even while it is unwritten.
    pub fixed: Option<Layout>,
    /// One for all subresources, or one for each, layer by layer within mip level by mip level.
    states: SmallVec<State, 1>,
    /// Only in a recording.
    boundary: Option<Box<Boundary>>,
}

impl Tracking {
    pub(crate) fn new(image: vk::Image, aspects: vk::ImageAspectFlags, all: Subresources) -> Self {
        let states = [State { layout: Layout::UNDEFINED, history: History::default() }].into();
        Self { image, aspects, all, fixed: None, states, boundary: None }
    }

    /// The layout that it has after an [access](Self::access) that asks for `wanted`.
    #[inline]
    pub(crate) fn layout(&self, wanted: Layout) -> Layout {
        self.fixed.unwrap_or(wanted)
    }

    /// Visits the states of `range`, each with the subresources that it stands for.
    #[inline]
    fn visit(
        &mut self,
        range: Subresources,
        mut visit: impl FnMut(&mut State, Subresources, &mut Option<Box<Boundary>>),
    ) {
        let all = self.all;
        if let [state] = &mut self.states[..] {
            if range == all {
                return visit(state, all, &mut self.boundary);
            }
            let state = *state;
            self.states.resize((all.mip_count * all.layer_count) as usize, state);
        }
        for first_mip in range.mips() {
            for first_layer in range.layers() {
                let state = &mut self.states[(first_mip * all.layer_count + first_layer) as usize];
                let part = Subresources { first_mip, first_layer, ..Subresources::FIRST };
                visit(state, part, &mut self.boundary);
            }
        }
    }

    /// Declares an access by the current step. What is unwritten counts as written from here on, so
    /// the step must overwrite it, or it must have been zeroed.
    #[inline]
    pub(crate) fn access(
        &mut self,
        barriers: &mut Barriers,
        range: Subresources,
        layout: Layout,
        writes: bool,
    ) {
        let (image, aspects) = (self.image, self.aspects);
        let (layout, may_change) = (self.layout(layout), self.fixed.is_none());
        self.visit(range, |state, part, boundary| {
            let old = std::mem::replace(&mut state.layout, layout);
            if let (INHERITED, Some(boundary)) = (old, boundary) {
                boundary.entries.push((part, layout));
            } else if old != layout && may_change {
                let part = conv::subresource_range(part, aspects);
                barriers.transition(&mut state.history, image, part, (old, layout));
            }
            barriers.access(&mut state.history, writes);
        });
        // One state again, so that a large array costs a pass no more than a single layer does.
        if self.states.len() > 1 && range == self.all {
            let written = self.states.iter().map(|state| state.history.written).max();
            self.states.truncate(1);
            self.states[0].history.written = written.unwrap_or_default();
        }
    }

    /// Says that the next step needs what `range` holds, and visits the parts that are unwritten.
    #[inline]
    pub(crate) fn keep(&mut self, range: Subresources, mut unwritten: impl FnMut(Subresources)) {
        if let [State { layout, .. }] = self.states[..]
            && layout != Layout::UNDEFINED
            && layout != INHERITED
        {
            return;
        }
        self.visit(range, |state, part, boundary| match (state.layout, boundary) {
            (Layout::UNDEFINED, _) => unwritten(part),
            (INHERITED, Some(boundary)) => boundary.kept.push(part),
            _ => {}
        });
    }

    /// Takes `range` to be in `layout`, with no barrier. The undefined layout makes it unwritten.
    pub(crate) fn assume(&mut self, range: Subresources, layout: Layout) {
        self.visit(range, |state, _, _| state.layout = layout);
    }

    /// Declares an access to all of it that leaves its layouts as they are.
    pub(crate) fn touch(&mut self, barriers: &mut Barriers, writes: bool) {
        self.states.iter_mut().for_each(|state| barriers.access(&mut state.history, writes));
    }

    /// A copy, made outside a recording.
    pub(crate) fn snapshot(&self) -> Self {
        Self { states: self.states.clone(), boundary: None, ..*self }
    }

    /// The last step that used any of it.
    pub(crate) fn last_use(&self) -> Step {
        self.states.iter().map(|state| state.history.used).max().unwrap_or_default()
    }

    /// Makes it unwritten, in memory that steps up to `last_step` have used.
    pub(crate) fn forget(&mut self, last_step: Step) {
        self.states.truncate(1);
        self.states[0] =
            State { layout: Layout::UNDEFINED, history: History::written_by(last_step) };
    }

    /// Takes the image to be in whatever layouts a recording first needs. Returns the truth.
    pub(crate) fn inherit(&mut self) -> Self {
        let states = [State { layout: INHERITED, history: History::default() }].into();
        let inherited = Self { states, boundary: Some(Box::default()), ..*self };
        std::mem::replace(self, inherited)
    }

    /// Undoes [`inherit`](Self::inherit), and says what has been recorded since.
    pub(crate) fn restore(&mut self, truth: Self) -> Boundary {
        let mut boundary = *self.boundary.take().unwrap_or_default();
        self.visit(self.all, |state, part, _| {
            if state.layout != INHERITED {
                boundary.exits.push((part, state.layout));
            }
        });
        *self = truth;
        boundary
    }
}
