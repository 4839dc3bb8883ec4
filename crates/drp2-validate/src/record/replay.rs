//! Turning recorded work into a reusable recording, and running one.

use std::sync::Arc;

use drp2_core::{
    Held, Kind, Object, Recording, Result,
    info::{Bound, Named, RecordingInfo},
    list::Op,
    require,
    state::Scope,
};

use super::{
    Recorder,
    pins::{Notes, PinTable},
};
use crate::{Objects, Stored};

drp2_core::rules! {
    RECORDING_NESTED: InvalidArgument, Semantic, "a recording cannot replay another",
        "replay the two from one encoder, in turn";
    RECORDING_PLACED: Usage, Semantic, "a recording cannot use a resource that lies in a heap",
        "give the resource memory of its own, or record the work each time";
}

fn check_unplaced<K: Kind>(resource: &Object<K>) -> Result {
    require!(resource.placement().is_none(), RECORDING_PLACED.on(resource));
    Ok(())
}

fn hold_all<K: Stored, N: Notes<K>>(
    objects: &Objects,
    pins: &PinTable<K, N>,
) -> Result<Vec<Held<K>>> {
    pins.handles().map(|handle| objects.hold(handle)).collect()
}

impl Recorder {
    /// Between passes, runs a recording. Its commands are not looked at again.
    pub fn replay(&mut self, recording: Recording) -> Result {
        self.command(Scope::Encoder, |this| {
            let (_, pin) =
                this.pins.recordings.pin(&this.shared.recordings, recording, this.budget)?;
            // Some backends go through its list each time, so it counts in full.
            let op_count = pin.object.list.ops.len();
            drp2_core::require!(op_count < this.budget as usize, this.over_budget());
            this.budget -= op_count as u32;
            this.replayed_ops += op_count;
            this.list.ops.push(Op::Replay(recording.slot()));
            Ok(())
        })
    }

    /// Checks that its work can be a recording, and claims the objects that it names once more.
    pub fn recording_info(&self, objects: &Objects) -> Result<RecordingInfo> {
        let (list, pins) = (self.list_for(objects)?, &self.pins);
        if let Some(inner) = pins.recordings.objects().next() {
            return Err(RECORDING_NESTED.error().with("which is", inner));
        }
        pins.buffers.objects().try_for_each(check_unplaced)?;
        pins.textures.objects().try_for_each(check_unplaced)?;
        for group in pins.groups.objects() {
            let mut resources = group.resources.iter().flat_map(Bound::elements);
            let checked = resources.try_for_each(|bound| match bound {
                Bound::Buffer { buffer, .. } => check_unplaced(buffer),
                Bound::Texture { texture, .. } => check_unplaced(texture),
                _ => Ok(()),
            });
            checked.map_err(|error| error.with("through", group))?;
        }
        let named = Named {
            buffers: hold_all(objects, &pins.buffers)?,
            textures: hold_all(objects, &pins.textures)?,
            views: hold_all(objects, &pins.views)?,
            groups: hold_all(objects, &pins.groups)?,
            render_pipelines: hold_all(objects, &pins.render_pipelines)?,
            compute_pipelines: hold_all(objects, &pins.compute_pipelines)?,
            query_sets: hold_all(objects, &pins.query_sets)?,
        };
        Ok(RecordingInfo { list: Arc::new(list.clone()), named })
    }
}
