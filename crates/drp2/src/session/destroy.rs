//! Destroying and replacing objects.
//!
//! DRP2 lets a buffer or texture go while views and bind groups still name it; the device does not.
//! So those are released first and left dormant. At their next use they are built again from their
//! commands, which finds the replacement or reports the destroyed resource. A recording is released
//! in the same way, but cannot be built again.

use drp2_core::{
    AnyHandle, Backend, Command, Handle, Id, ObjectKind, Result, Subject, command::TARGET_ID, kind,
    require,
};
use drp2_validate::{
    Stored,
    lifetime::{OBJECT_HELD, release_order},
};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::{
    GuestSession, PINNED_BY_SUBMISSION, Profile, RESERVED_ID,
    dependents::{Dependents, Recipe},
    ids::{Ids, Named},
    record::{EncoderKey, Encoders},
};
use crate::Device;

type Handles = SmallVec<AnyHandle, 8>;

/// The objects that go together, in memory that each destroy reuses.
#[derive(Default)]
pub(super) struct Going {
    objects: Vec<(Id, AnyHandle)>,
    as_set: HashSet<AnyHandle>,
}

impl Going {
    /// Becomes all that is built on `id`, each after its own dependents.
    fn gather(&mut self, ids: &Ids, dependents: &Dependents, id: Id) {
        let direct =
            |id| dependents.built_on(id).filter_map(|id| Some((id, ids.get(id)?.object()?)));
        let (objects, mut next) = (&mut self.objects, 0);
        objects.clear();
        objects.extend(direct(id));
        // The longest chain is a view, a group that binds it, and a recording that sets the group.
        while let Some(&(id, _)) = objects.get(next) {
            // A group that binds something many times is listed that often, in a row.
            if next == 0 || objects[next - 1].0 != id {
                objects.extend(direct(id));
            }
            next += 1;
        }
        objects.sort_unstable_by_key(|&(id, handle)| (release_order(handle.kind()), id));
        objects.dedup();
    }

    fn handles(&self) -> impl Iterator<Item = AnyHandle> {
        self.objects.iter().map(|&(_, object)| object)
    }

    /// The encoder or command buffer, if any, that names one of them. It searches only when they
    /// have a claim that is not from each other.
    fn unsubmitted_holder(
        &mut self,
        device: &Device<impl Backend>,
        encoders: &Encoders,
    ) -> Option<Subject> {
        if encoders.work.is_empty() {
            return None;
        }
        self.as_set.clear();
        // Clearing takes as long as the set has ever been large.
        self.as_set.shrink_to(self.objects.len().max(256));
        self.as_set.extend(self.objects.iter().map(|&(_, object)| object));
        if device.can_release_all(&self.as_set) {
            return None;
        }
        encoders.find(|work| self.handles().any(|object| work.names(object)))
    }
}

impl GuestSession {
    /// Runs a command if it is one that destroys.
    pub(super) fn destroy(
        &mut self,
        device: &mut Device<impl Backend>,
        command: &Command,
    ) -> Option<Result> {
        Some(match command {
            Command::DestroyBuffer(c) => self.destroy_object::<kind::Buffer>(device, c.buffer_id),
            Command::DestroyTexture(c) if c.texture_id == TARGET_ID => {
                Err(RESERVED_ID.error().detail("only the host can replace it"))
            }
            Command::DestroyTexture(c) => {
                self.destroy_object::<kind::Texture>(device, self.texture_id(c.texture_id))
            }
            Command::DestroySampler(c) => self.destroy_object::<kind::Sampler>(device, c.id),
            Command::DestroyTextureView(c) => {
                self.destroy_object::<kind::TextureView>(device, c.id)
            }
            Command::DestroyBindGroupLayout(c) => {
                self.destroy_object::<kind::BindGroupLayout>(device, c.bind_group_layout_id)
            }
            Command::DestroyBindGroup(c) => {
                self.destroy_object::<kind::BindGroup>(device, c.bind_group_id)
            }
            Command::DestroyShaderModule(c) => {
                self.destroy_object::<kind::ShaderModule>(device, c.shader_module_id)
            }
            Command::DestroyRenderPipeline(c) => {
                self.destroy_object::<kind::RenderPipeline>(device, c.render_pipeline_id)
            }
            Command::DestroyComputePipeline(c) => {
                self.destroy_object::<kind::ComputePipeline>(device, c.compute_pipeline_id)
            }
            Command::DestroyQuerySet(c) => {
                self.destroy_object::<kind::QuerySet>(device, c.query_set_id)
            }
            Command::DestroyRecording(c) => {
                self.destroy_object::<kind::Recording>(device, c.recording_id)
            }
            _ => return None,
        })
    }

    fn destroy_object<K: Stored>(&mut self, device: &mut Device<impl Backend>, id: Id) -> Result {
        let is_dormant = self.ids.get(id) == Some(Named::Dormant(K::KIND));
        let handle = if is_dormant { None } else { Some(self.ids.handle::<K>(id)?) };
        let subject = || {
            let label = handle.and_then(|handle| device.label(handle).ok());
            Subject { id: Some(id), ..Subject::labelled(K::KIND, label.unwrap_or_default()) }
        };
        require!(!self.lent.contains_key(&id), {
            OBJECT_HELD
                .on(subject())
                .detail("by the host, which lent it")
                .hint("leave it to the host")
        });
        if let Some(holder) = self.dependents.keeper_of(id) {
            let kind = self.ids.get(holder).map_or(ObjectKind::BindGroup, Named::kind);
            return Err(OBJECT_HELD.on(subject()).with("held by", Subject::numbered(kind, holder)));
        }
        if let Some(handle) = handle {
            self.going.gather(&self.ids, &self.dependents, id);
            self.going.objects.push((id, handle.erase()));
            if let Some(holder) = self.going.unsubmitted_holder(device, &self.encoders) {
                return Err(OBJECT_HELD.on(subject()).with("held by unsubmitted", holder));
            }
            let is_pinned = self.going.handles().any(|object| self.pinned.contains(&object));
            require!(!is_pinned, PINNED_BY_SUBMISSION.on(subject()).hint(Profile::Tracked.hint()));
            if let Some(pipeline) = pipeline_holding(device, handle) {
                return Err(OBJECT_HELD.on(subject()).with("held by", pipeline));
            }
            self.going.objects.pop();
            self.leave_dormant(device);
            self.let_go(device, handle.erase());
        }
        self.dependents.remove(id);
        self.ids.remove(id);
        Ok(())
    }

    /// Gives `id` to a new object, in place of any that had it.
    pub(super) fn name_object(
        &mut self,
        device: &mut Device<impl Backend>,
        id: Id,
        object: AnyHandle,
        recipe: Option<Recipe>,
    ) {
        if let Some(old) = self.ids.get(id) {
            self.let_dependents_go(device, id);
            old.object().into_iter().for_each(|old| self.let_go(device, old));
            self.dependents.remove(id);
        }
        self.ids.set(id, Named::Object(object));
        if let Some(recipe) = recipe {
            self.dependents.add(id, recipe);
        }
    }

    /// Leaves all that is built on `id` dormant.
    pub(super) fn let_dependents_go(&mut self, device: &mut Device<impl Backend>, id: Id) {
        self.going.gather(&self.ids, &self.dependents, id);
        self.leave_dormant(device);
    }

    /// Releases the dependents that were gathered last.
    fn leave_dormant(&mut self, device: &mut Device<impl Backend>) {
        for index in 0..self.going.objects.len() {
            let (dependent, object) = self.going.objects[index];
            self.ids.set(dependent, Named::Dormant(object.kind()));
            self.dependents.mark_dormant(dependent);
            self.let_go(device, object);
        }
    }

    /// Releases an object now, or else once what holds it has been submitted or released.
    pub(super) fn let_go(&mut self, device: &mut Device<impl Backend>, object: AnyHandle) {
        if self.orphans.is_empty() && device.try_release_any(object).is_some() {
            if !self.pinned.is_empty() {
                self.pinned.remove(&object);
            }
            return;
        }
        self.orphans.insert(object);
        self.release_orphans(device, [object].into());
    }

    /// Drops an encoder, with its open pass, or a command buffer.
    pub(super) fn drop_work(&mut self, device: &mut Device<impl Backend>, key: EncoderKey) {
        let orphans = self.orphans_in([key]);
        self.encoders.discard(key).for_each(|id| self.ids.remove(id));
        self.release_orphans(device, orphans);
    }

    /// The orphans that this work holds, to be released when it is gone.
    pub(super) fn orphans_in(&self, work: impl IntoIterator<Item = EncoderKey>) -> Handles {
        if self.orphans.is_empty() {
            return Handles::new();
        }
        let named = work.into_iter().flat_map(|key| self.encoders.work[key].recorded.0.pinned());
        named.filter(|object| self.orphans.contains(object)).collect()
    }

    /// Releases those that nothing holds any more, and then the orphans that they held.
    pub(super) fn release_orphans(
        &mut self,
        device: &mut Device<impl Backend>,
        mut candidates: Handles,
    ) {
        while let Some(object) = candidates.pop() {
            if !self.orphans.contains(&object) {
                continue;
            }
            self.pinned.remove(&object);
            let held = device.objects().dependencies(object);
            if device.try_release_any(object).is_some() {
                self.orphans.remove(&object);
                candidates.extend(held);
            }
        }
        // What is left may be held by the host, and only the device will see that end.
        if self.encoders.work.is_empty() && !self.orphans.is_empty() {
            self.bequest.leave(self.orphans.drain());
        }
    }
}

fn pipeline_holding<K: Stored>(
    device: &Device<impl Backend>,
    handle: Handle<K>,
) -> Option<Subject> {
    let is_part = matches!(K::KIND, ObjectKind::ShaderModule | ObjectKind::BindGroupLayout);
    let is_claimed = || device.objects().claims(handle).is_ok_and(|claims| claims > 0);
    (is_part && is_claimed()).then(|| device.objects().pipeline_holding(handle.erase()))?
}
