//! The attachments of a render pass.

use drp2::{Color, Load, StoreOp};

use super::Step;
use crate::{
    Fault, Result, Role, TexturePart, Write,
    error::require,
    recording::{Effect, Recording},
};

/// One mip level of one layer that a pass draws to. `V` is what clears it: a [`Color`], or a depth.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Attach<T, V> {
    pub(crate) target: T,
    pub(crate) resolve_target: Option<T>,
    pub(crate) load: Load<V>,
    pub(crate) stencil_load: Load<u32>,
    pub(crate) store: StoreOp,
    pub(crate) is_read_only: bool,
}

impl<T, V> Attach<T, V> {
    /// Draws over what it holds, which must be defined.
    pub fn keep(target: impl Into<T>) -> Self {
        Self {
            target: target.into(),
            resolve_target: None,
            load: Load::Keep,
            stencil_load: Load::Keep,
            store: StoreOp::Store,
            is_read_only: false,
        }
    }

    /// Starts from `value`, and from a stencil value of 0.
    pub fn clear(target: impl Into<T>, value: V) -> Self {
        Self { load: Load::Clear(value), stencil_load: Load::Clear(0), ..Self::keep(target) }
    }

    /// Leaves it undefined. A transient that no later pass reads is not stored in any case.
    pub fn discard(self) -> Self {
        Self { store: StoreOp::Discard, ..self }
    }

    pub(crate) fn try_map<U>(
        self,
        mut map: impl FnMut(T, bool) -> Result<U>,
    ) -> Result<Attach<U, V>> {
        let Self { target, resolve_target, load, stencil_load, store, is_read_only } = self;
        let target = map(target, false)?;
        let resolve_target = resolve_target.map(|target| map(target, true)).transpose()?;
        Ok(Attach { target, resolve_target, load, stencil_load, store, is_read_only })
    }
}

impl<T> Attach<T, Color> {
    /// Also overwrites `target` with the average of the samples, which are stored only if needed.
    pub fn resolved_to(self, target: impl Into<T>) -> Self {
        Self { resolve_target: Some(target.into()), ..self }
    }
}

impl<T> Attach<T, f32> {
    /// Tests against what it holds, and leaves it as it is. The same pass may sample it.
    pub fn read_only(target: impl Into<T>) -> Self {
        Self { is_read_only: true, ..Self::keep(target) }
    }

    /// Starts the stencil values otherwise than the depth. Keeping either needs defined contents.
    pub fn stencil(self, stencil_load: Load<u32>) -> Self {
        Self { stencil_load, ..self }
    }
}

impl<V> Attach<TexturePart<'_>, V> {
    pub(super) fn declare(self, recording: &mut Recording) -> Result<Attach<u32, V>> {
        let format = recording.texture_desc(self.target.id)?.format;
        let keeps = matches!(self.load, Load::Keep) && (format.is_color() || format.has_depth())
            || self.stencil_load == Load::Keep && format.has_stencil();
        let write = if keeps { Write::Preserve } else { Write::Overwrite };
        let discards = self.store == StoreOp::Discard;
        require!(!(self.is_read_only && discards), {
            let error = Fault::Operation.because("a read-only attachment cannot be discarded");
            error.about(recording.resource_label(self.target.id.index))
        });
        let effect = Effect { write: (!self.is_read_only).then_some(write), discards };
        self.try_map(|part, is_resolve| {
            let effect = if is_resolve { Write::Overwrite.into() } else { effect };
            let index = recording.add_access(part.into(), Role::Attachment, effect)?;
            let access = &recording.accesses[index as usize];
            let part = access.subresources();
            require!((part.mip_count, part.layer_count) == (1, 1), {
                let error = Fault::View.because("an attachment is one mip level of one layer");
                recording.blame(error, access)
            });
            Ok(index)
        })
    }
}

/// Checks the attachments of the open pass. The device checks that they go together.
pub(super) fn check_pass(recording: &mut Recording) -> Result {
    let first = recording.latest_pass().steps.start as usize;
    let steps = &recording.steps[first..];
    require!(!steps.is_empty(), Fault::Operation.because("a render pass needs an attachment"));
    let depths = steps.iter().filter(|step| matches!(step, Step::Depth(_))).count();
    require!(depths <= 1, Fault::Operation.because("a render pass has one depth attachment"));
    for step in steps {
        let (target, is_color, noun) = match step {
            Step::Color(attach) => (attach.target, true, "colour"),
            Step::Depth(attach) => (attach.target, false, "depth"),
            Step::Transfer(_) => continue,
        };
        let access = &recording.accesses[target as usize];
        let format = recording.texture_desc(recording.id(access.resource))?.format;
        require!(format.is_color() == is_color, {
            recording.blame(
                Fault::Format.because(format_args!("{format} as a {noun} attachment")),
                access,
            )
        });
    }
    Ok(())
}
