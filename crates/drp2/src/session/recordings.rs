//! Command buffers that have become recordings.

use drp2_core::{
    Backend, ObjectKind, Result, Subject,
    command::{CreateRecording, ReplayRecording},
    require,
};

use super::{GuestSession, RECORDING_STALE, dependents::Recipe, record::EncoderKey};
use crate::Device;

impl GuestSession {
    pub(super) fn create_recording(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &CreateRecording,
    ) -> Result {
        let key = self.command_buffer(c.command_buffer_id)?;
        self.require_fresh(ObjectKind::Recording, c.id)?;
        let work = &self.encoders.work[key];
        // No id leads to what has been replaced, so nothing could ever take it from the recording.
        require!(self.orphans_in([key]).is_empty(), {
            RECORDING_STALE.on(Subject::numbered(ObjectKind::CommandBuffer, c.command_buffer_id))
        });
        let recording = device.create_recording(&c.label, &work.recorded)?;
        let needs =
            work.recorded.0.pinned().filter_map(|it| Some((self.ids.id_of(it)?, it.kind())));
        let recipe = Recipe::Recording { needs: needs.collect(), drawn: work.drawn };
        self.name_object(device, c.id, recording.erase(), Some(recipe));
        self.drop_work(device, key);
        Ok(())
    }

    pub(super) fn replay(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &ReplayRecording,
    ) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let recording = self.object(device, c.recording_id)?;
        self.encoders.recorder(key).replay(recording)?;
        if let Some(&Recipe::Recording { drawn, .. }) = self.dependents.recipe(c.recording_id) {
            self.encoders.work[key].drawn.follow_with(drawn);
        }
        Ok(())
    }

    /// Pins what submitted work names. A recording may go stale, so what it names is pinned too.
    pub(super) fn pin(&mut self, device: &Device<impl Backend>, key: EncoderKey) {
        for object in self.encoders.work[key].recorded.0.pinned() {
            if self.pinned.insert(object) && object.kind() == ObjectKind::Recording {
                self.pinned.extend(device.objects().dependencies(object));
            }
        }
    }
}
