//! Recording: each command is checked, and added to a [`CommandList`] if it has an effect.
//!
//! The hot commands allocate nothing, take no lock and touch no atomic, except when they meet an
//! object for the first time.

pub mod bindings;
mod compute;
mod copy;
pub mod draw;
mod forecast;
mod indirect;
mod lease;
mod pins;
pub mod placed;
pub mod queries;
pub mod raster;
mod render_pass;
pub mod replay;
mod shared;
mod sparse;
pub mod uses;

use std::{mem, sync::Arc};

use drp2_core::{
    AnyHandle, Error, ObjectKind, Result, Serial, Subject,
    list::{CommandList, Run},
    require,
    state::Scope,
};
pub use lease::Lease;
pub(crate) use lease::Spares;
pub(crate) use shared::Shared;

use self::{
    bindings::Bindings, forecast::Forecast, pins::Pins, render_pass::RenderPassState,
    uses::UseTracker,
};
use crate::Objects;

drp2_core::rules! {
    NO_PIPELINE: InvalidState, Semantic, "the pass has no pipeline", "set a pipeline first";
    FOREIGN_COMMAND_BUFFER: InvalidHandle, Semantic, "the command buffer belongs to another device",
        "submit it to the device that made its encoder, and after a recovery record it again";
    ENCODER_BUDGET: OutOfMemory, Execution, "too much work is recorded and not submitted",
        "submit it in smaller pieces";
}

/// The state behind an encoder, and then behind its command buffer.
///
/// It claims each object that a command names until its [`Lease`] ends. A refused command leaves it as
/// it was.
pub struct Recorder {
    list: CommandList,
    pins: Pins,
    uses: UseTracker,
    forecast: Forecast,
    scope: Scope,
    bindings: Bindings,
    /// Meaningful only in a render pass.
    pass: RenderPassState,
    /// How many more commands the limit allows.
    budget: u32,
    replayed_ops: usize,
    shared: Arc<Shared>,
    ticket: shared::Ticket,
    /// The memory of its last label.
    label_storage: String,
}

impl Recorder {
    /// An empty recording for the device that owns `objects`.
    #[allow(clippy::new_ret_no_self, reason = "the lease dereferences to it")]
    pub fn new(objects: &Objects, label: &str) -> Result<Lease> {
        let mut this = objects.spares.take().unwrap_or_else(|| Self::blank(&objects.shared));
        this.ticket = this.shared.check_out(label, mem::take(&mut this.label_storage))?;
        this.budget = this.shared.capabilities.limits.max_recorded_commands;
        this.forecast.fetch(objects);
        Ok(Lease { recorder: Some(this), home: Arc::clone(&objects.spares) })
    }

    #[cold]
    fn blank(shared: &Arc<Shared>) -> Box<Self> {
        let (list, pins, forecast, scope, bindings, pass, budget, ticket, label_storage) =
            Default::default();
        let uses = UseTracker::new(shared.capabilities.limits.max_recorded_commands);
        let shared = Arc::clone(shared);
        Box::new(Self {
            list,
            pins,
            uses,
            forecast,
            scope,
            bindings,
            pass,
            budget,
            replayed_ops: 0,
            shared,
            ticket,
            label_storage,
        })
    }

    /// Empties it, and keeps its memory.
    fn close(&mut self) {
        self.forecast.remember(&self.pins);
        self.list.clear();
        self.pins.clear();
        self.uses.clear();
        (self.scope, self.bindings.pass, self.replayed_ops) = (Scope::Encoder, 0, 0);
        self.label_storage = self.shared.check_in(self.ticket);
    }

    /// Which kind of pass is open, if any.
    #[inline]
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The name that it was given.
    pub fn label(&self) -> String {
        self.shared.label(self.ticket)
    }

    /// The recorded work, if every pass has ended and it is for the device that owns `objects`.
    pub fn list_for(&self, objects: &Objects) -> Result<&CommandList> {
        require!(Arc::ptr_eq(&self.shared, &objects.shared), {
            FOREIGN_COMMAND_BUFFER.on(Subject::labelled(ObjectKind::CommandBuffer, &self.label()))
        });
        self.scope.require(Scope::Encoder)?;
        Ok(&self.list)
    }

    /// How many ops it runs, those of its replays included.
    pub fn op_count(&self) -> usize {
        self.list.ops.len() + self.replayed_ops
    }

    /// The objects that its commands name.
    pub fn pinned(&self) -> impl Iterator<Item = AnyHandle> {
        self.pins.handles()
    }

    /// Whether `object` is one of those.
    pub fn names(&self, object: AnyHandle) -> bool {
        self.pins.contains(object)
    }

    /// Notes on each of those objects that a submission uses it.
    pub fn used_by(&self, serial: Serial) {
        self.pins.used_by(serial);
    }

    /// Runs one command that belongs in `scope`, and takes back its claims if it is refused.
    #[inline(always)]
    fn command(&mut self, scope: Scope, record: impl FnOnce(&mut Self) -> Result) -> Result {
        self.scope.require(scope)?;
        require!(self.budget > 0, self.over_budget());
        match record(self) {
            Ok(()) => {
                self.budget -= 1;
                Ok(())
            }
            Err(error) => {
                self.pins.release_from(self.budget);
                Err(error)
            }
        }
    }

    fn over_budget(&self) -> Error {
        let limit = self.shared.capabilities.limits.max_recorded_commands;
        let error = ENCODER_BUDGET.on(Subject::labelled(ObjectKind::Encoder, &self.label()));
        error.detail(format_args!("an encoder holds at most {limit} commands"))
    }

    fn add_label(&mut self, label: &str) -> Run {
        // Debuggers show no more, and a run's ends must fit in 32 bits however many passes there are.
        const MOST_BYTES: usize = 120;
        let start = self.list.labels.len();
        let end = (0..=label.len().min(MOST_BYTES)).rfind(|&end| label.is_char_boundary(end));
        self.list.labels.push_str(&label[..end.unwrap_or(0)]);
        Run::since(start, self.list.labels.as_bytes())
    }
}
