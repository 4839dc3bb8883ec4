//! Textures and buffers that the host owns, and lends to a stream under an id.

use drp2_core::{
    AnyHandle, Backend, Buffer, Handle, Id, ObjectKind, Result, Subject, Texture,
    command::TARGET_ID, require,
};
use drp2_validate::Stored;

use super::{DUPLICATE_ID, GuestSession, RESERVED_ID};
use crate::Device;

impl GuestSession {
    /// Makes a texture of the host's the presentation target, in place of any other.
    ///
    /// It may be another each frame, such as a surface's image. The session never releases it, and
    /// the stream cannot destroy it or create its id again. [`detach`](Self::detach) gives it back.
    pub fn attach_target(&mut self, device: &mut Device<impl Backend>, texture: Texture) -> Result {
        self.attach(device, TARGET_ID, texture)
    }

    /// Lends a texture as [`attach_target`](Self::attach_target) does, under an id that names none
    /// of the stream's objects. It detaches what the host had there, unless that is the same.
    pub fn attach_texture(
        &mut self,
        device: &mut Device<impl Backend>,
        id: Id,
        texture: Texture,
    ) -> Result {
        self.attach(device, id, texture)
    }

    /// As [`attach_texture`](Self::attach_texture), for a buffer.
    pub fn attach_buffer(
        &mut self,
        device: &mut Device<impl Backend>,
        id: Id,
        buffer: Buffer,
    ) -> Result {
        self.attach(device, id, buffer)
    }

    /// Gives back what the host attached under `id`, if anything, so that it can be released or
    /// presented at once. The target's id is [`TARGET_ID`].
    ///
    /// Unsubmitted work that uses it is discarded, and recordings that do become stale. Views and
    /// bind groups are built again on whatever is attached there next.
    pub fn detach(&mut self, device: &mut Device<impl Backend>, id: Id) -> Result {
        self.require_home(device).map(|()| self.give_back(device, self.texture_id(id)))
    }

    /// Detaches all that the host has attached.
    pub fn detach_all(&mut self, device: &mut Device<impl Backend>) -> Result {
        self.require_home(device)?;
        while let Some(&id) = self.lent.keys().next() {
            self.give_back(device, id);
        }
        Ok(())
    }

    fn attach<K: Stored>(
        &mut self,
        device: &mut Device<impl Backend>,
        id: Id,
        handle: Handle<K>,
    ) -> Result {
        self.require_home(device)?;
        let (id, object) = (self.texture_id(id), handle.erase());
        let subject = device.objects().get(handle)?;
        let subject = || Subject { id: Some(id), ..subject.into() };
        if self.lent.get(&id) == Some(&object) {
            return Ok(());
        }
        require!(id != TARGET_ID || K::KIND == ObjectKind::Texture, RESERVED_ID.on(subject()));
        let is_free = id == TARGET_ID || self.lent.contains_key(&id) || self.ids.get(id).is_none();
        require!(is_free, {
            let error = DUPLICATE_ID.on(subject()).detail("it names an object of the stream's");
            error.hint("attach it under an id that the stream leaves to the host")
        });
        let other = self.ids.id_of(object);
        require!(other.is_none() && !self.orphans.contains(&object), {
            let error = DUPLICATE_ID.on(subject()).detail("the session has the object already");
            error.hint("attach only the host's own objects, each under one id")
        });
        self.give_back(device, id);
        self.name_object(device, id, object, None);
        self.lent.insert(id, object);
        Ok(())
    }

    pub(super) fn give_back(&mut self, device: &mut Device<impl Backend>, id: Id) {
        let Some(object) = self.lent.remove(&id) else { return };
        self.let_dependents_go(device, id);
        let holders = self.encoders.work.iter().filter(|(_, work)| {
            work.recorded.0.pinned().any(|named| self.leads_to(device, named, object))
        });
        for key in holders.map(|(key, _)| key).collect::<Vec<_>>() {
            self.drop_work(device, key);
        }
        self.pinned.remove(&object);
        self.ids.remove(id);
    }

    /// Whether `named` is `object` or holds it. All of its dependents are orphans by now.
    fn leads_to(&self, device: &Device<impl Backend>, named: AnyHandle, object: AnyHandle) -> bool {
        let held = || device.objects().dependencies(named).into_iter();
        named == object
            || self.orphans.contains(&named) && held().any(|it| self.leads_to(device, it, object))
    }
}
