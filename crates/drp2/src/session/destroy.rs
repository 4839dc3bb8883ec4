//! Destroying and replacing objects.
//!
//! DRP2 lets a buffer or texture go while views and bind groups still name it; the device does not.
//! So those are released first and left dormant. At their next use they are built again from their
//! commands, which finds the replacement or reports the destroyed resource.

use drp2_core::{
    AnyHandle, Backend, Command, Handle, Id, ObjectKind, Result, Subject, command::TARGET_ID, kind,
    require,
};
use drp2_validate::{Stored, lifetime::OBJECT_HELD};

use super::{
    PINNED_BY_SUBMISSION, Profile, RESERVED_ID, Session, dependents::Recipe, ids::Named,
    record::EncoderKey, submit::Outgoing,
};
use crate::Device;

impl<B: Backend> Session<B> {
    /// Runs a command if it is one that destroys.
    pub(super) fn destroy(&mut self, command: &Command) -> Option<Result> {
        Some(match command {
            Command::DestroyBuffer(c) => self.destroy_object::<kind::Buffer>(c.buffer_id),
            Command::DestroyTexture(c) if c.texture_id == TARGET_ID => {
                Err(RESERVED_ID.error().detail("only the host can replace it"))
            }
            Command::DestroyTexture(c) => {
                self.destroy_object::<kind::Texture>(self.texture_id(c.texture_id))
            }
            Command::DestroySampler(c) => self.destroy_object::<kind::Sampler>(c.id),
            Command::DestroyTextureView(c) => self.destroy_object::<kind::TextureView>(c.id),
            Command::DestroyBindGroupLayout(c) => {
                self.destroy_object::<kind::BindGroupLayout>(c.bind_group_layout_id)
            }
            Command::DestroyBindGroup(c) => self.destroy_object::<kind::BindGroup>(c.bind_group_id),
            Command::DestroyShaderModule(c) => {
                self.destroy_object::<kind::ShaderModule>(c.shader_module_id)
            }
            Command::DestroyRenderPipeline(c) => {
                self.destroy_object::<kind::RenderPipeline>(c.render_pipeline_id)
            }
            Command::DestroyComputePipeline(c) => {
                self.destroy_object::<kind::ComputePipeline>(c.compute_pipeline_id)
            }
            _ => return None,
        })
    }

    fn destroy_object<K: Stored>(&mut self, id: Id) -> Result {
        let is_dormant = self.ids.get(id) == Some(Named::Dormant(K::KIND));
        let handle = if is_dormant { None } else { Some(self.ids.handle::<K>(id)?) };
        let subject = |session: &Self| {
            let label = handle.and_then(|handle| session.device.label(handle).ok());
            Subject { id: Some(id), ..Subject::labelled(K::KIND, label.unwrap_or_default()) }
        };
        if let Some(holder) = self.dependents.keeper_of(id) {
            let kind = self.ids.get(holder).map_or(ObjectKind::BindGroup, Named::kind);
            return Err(OBJECT_HELD
                .on(subject(self))
                .with("held by", Subject::numbered(kind, holder)));
        }
        if let Some(handle) = handle {
            let mut going = self.built_dependents(id);
            going.push((id, handle.erase()));
            if let Some(holder) = self.unsubmitted_holder(handle, &going) {
                return Err(OBJECT_HELD.on(subject(self)).with("held by unsubmitted", holder));
            }
            let is_pinned = going.iter().any(|(_, object)| self.pinned.contains(object));
            require!(
                !is_pinned,
                PINNED_BY_SUBMISSION.on(subject(self)).hint(Profile::Tracked.hint())
            );
            if let Some(pipeline) = self.pipeline_holding(handle) {
                return Err(OBJECT_HELD.on(subject(self)).with("held by", pipeline));
            }
            self.vacate(id);
        }
        self.dependents.remove(id);
        self.ids.remove(id);
        Ok(())
    }

    fn is_claimed<K: Stored>(&self, handle: Handle<K>) -> bool {
        self.device.objects().claims(handle).is_ok_and(|claims| claims > 0)
    }

    fn pipeline_holding<K: Stored>(&self, handle: Handle<K>) -> Option<Subject> {
        let is_part = matches!(K::KIND, ObjectKind::ShaderModule | ObjectKind::BindGroupLayout);
        (is_part && self.is_claimed(handle))
            .then(|| self.device.objects().pipeline_holding(handle.erase()))?
    }

    /// The views and groups that are built on an object, each after its own dependents.
    fn built_dependents(&self, id: Id) -> Vec<(Id, AnyHandle)> {
        let direct = || self.dependents.built_on(id);
        let indirect = direct().flat_map(|view| self.dependents.built_on(view));
        let mut built: Vec<_> = (indirect.chain(direct()))
            .filter_map(|id| match self.ids.get(id)? {
                Named::Object(handle) => Some((id, handle)),
                _ => None,
            })
            .collect();
        built.sort_unstable_by_key(|&(id, handle)| (handle.kind() == ObjectKind::TextureView, id));
        built.dedup();
        built
    }

    /// The encoder or command buffer, if any, that names one of `going`. It searches only when
    /// they have a claim that is not from each other.
    fn unsubmitted_holder<K: Stored>(
        &self,
        handle: Handle<K>,
        going: &[(Id, AnyHandle)],
    ) -> Option<Subject> {
        let (objects, going) = (self.device.objects(), going.iter().map(|&(_, object)| object));
        let held = going.clone().flat_map(|object| objects.dependencies(object));
        let own_claims = held.filter(|&object| object == handle.erase()).count();
        let has_more = objects.claims(handle).is_ok_and(|claims| claims > own_claims);
        let mut groups = going.filter_map(|object| object.downcast::<kind::BindGroup>());
        let group = groups.find(|&group| self.is_claimed(group)).map(Handle::erase);
        let named = group.or(has_more.then(|| handle.erase()))?;
        self.encoders.find(|work| work.names(named))
    }

    /// Gives `id` to a new object, in place of any that had it.
    pub(super) fn name_object(&mut self, id: Id, object: AnyHandle, recipe: Option<Recipe>) {
        if self.ids.get(id).is_some() {
            self.vacate(id);
            self.dependents.remove(id);
        }
        self.ids.set(id, Named::Object(object));
        if let Some(recipe) = recipe {
            self.dependents.add(id, recipe);
        }
    }

    /// Lets go of the object that has `id`, and leaves its dependents dormant.
    fn vacate(&mut self, id: Id) {
        for (dependent, object) in self.built_dependents(id) {
            self.ids.set(dependent, Named::Dormant(object.kind()));
            self.dependents.mark_dormant(dependent);
            self.let_go(object);
        }
        if let Some(Named::Object(object)) = self.ids.get(id) {
            self.let_go(object);
        }
    }

    /// Releases an object now, or else once the work that holds it has been submitted.
    pub(super) fn let_go(&mut self, object: AnyHandle) {
        self.pinned.remove(&object);
        if self.device.try_release_any(object).is_none() {
            self.orphans.insert(object);
        }
    }

    /// Ends the connection, and releases all that it created. The device is ready for another
    /// session, once it has been [recovered](Device::recover) if it was lost.
    pub fn close(mut self) -> Device<B> {
        self.encoders.work.clear();
        let tickets = self.outgoing.iter().flat_map(Outgoing::tickets).map(Handle::erase);
        let unnamed = self.surfaces.depths().map(Handle::erase).chain(self.orphans);
        self.device.release_all(self.ids.handles().chain(tickets).chain(unnamed).collect());
        self.device
    }

    /// The orphans that this work holds, to be released when it is gone.
    pub(super) fn orphans_in(&self, work: &[EncoderKey]) -> Vec<AnyHandle> {
        if self.orphans.is_empty() {
            return Vec::new();
        }
        let named = work.iter().flat_map(|&key| self.encoders.work[key].recorder.pinned());
        named.filter(|object| self.orphans.contains(object)).collect()
    }

    /// Releases those that nothing holds any more, and then the orphans that they held.
    pub(super) fn release_orphans(&mut self, mut candidates: Vec<AnyHandle>) {
        while let Some(object) = candidates.pop() {
            let held = self.device.objects().dependencies(object);
            if self.orphans.contains(&object) && self.device.try_release_any(object).is_some() {
                self.orphans.remove(&object);
                candidates.extend(held);
            }
        }
    }
}
