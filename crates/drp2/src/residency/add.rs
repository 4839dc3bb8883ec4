//! Adding and removing logical resources.

use std::marker::PhantomData;

use drp2_core::{
    Backend, BufferDesc, BufferUsage, Handle, Kind, ResourceDesc, Result, Subject, TextureDesc,
    TextureUsage, kind, require,
};
use drp2_validate::{Stored, lifetime::OBJECT_HELD, texture};

use super::{
    Class, Contents, Entry, LOGICAL_SHAPE, Logical, RESIDENCY_BUDGET, Recipe, Residency,
    logical::{Id, Source},
};
use crate::Device;

impl<B: Backend> Residency<B> {
    /// A buffer, with no copy yet. It has the usage `COPY_DST` as well.
    pub fn add_buffer(
        &mut self,
        label: &str,
        size_bytes: u64,
        usage: BufferUsage,
        contents: Contents,
    ) -> Result<Logical<kind::Buffer>> {
        let desc = BufferDesc { size_bytes, usage: usage | BufferUsage::COPY_DST };
        self.add_memory(label, desc.into(), contents)
    }

    /// A texture, with no copy yet. One whose bytes are supplied has the usage `COPY_DST` as well.
    pub fn add_texture(
        &mut self,
        label: &str,
        desc: &TextureDesc,
        contents: Contents,
    ) -> Result<Logical<kind::Texture>> {
        let (mut desc, subject) = (*desc, Subject::labelled(kind::Texture::KIND, label));
        if let Source::Supplied(_) = contents.0 {
            let why = "bytes cannot be supplied for depth, or for several samples";
            require!(
                desc.format.is_color() && desc.sample_count == 1,
                LOGICAL_SHAPE.on(subject).detail(why)
            );
            desc.usage |= TextureUsage::COPY_DST;
        }
        texture::check_shape(&desc).map_err(|error| error.about(subject))?;
        self.add_memory(label, desc.into(), contents)
    }

    /// A stand-in for an object that is someone else's, such as the image of a window. It is never
    /// counted, evicted, released or recreated; [`set_external`](Self::set_external) gives it a copy.
    pub fn add_external<K: Kind>(&mut self, label: &str) -> Logical<K> {
        self.add(label, Recipe::External, 0)
    }

    /// Gives an external resource another object, or none. What was derived from the old one is
    /// released, so that its owner can release it too.
    pub fn set_external<K: Stored>(
        &mut self,
        device: &mut Device<B>,
        logical: Logical<K>,
        object: Option<Handle<K>>,
    ) -> Result {
        let key = self.key(logical)?;
        let entry = &self.entries[key];
        require!(
            entry.class() == Class::External,
            LOGICAL_SHAPE.on(entry.subject.clone()).detail("it is not external")
        );
        self.on(device, |this, device| {
            object.map(|object| device.label(object)).transpose()?;
            let copy = object.map(Handle::erase);
            if this.entries[key].copy != copy {
                this.require_evicted(device, key)?;
                (this.entries[key].copy, this.entries[key].was_lost) = (copy, false);
            }
            Ok(())
        })
    }

    /// Forgets a resource, and releases its copy. Those derived from it must be removed first.
    pub fn remove<K: Kind>(&mut self, device: &mut Device<B>, logical: Logical<K>) -> Result {
        let key = self.key(logical)?;
        let entry = &self.entries[key];
        if let Some(&dependent) = entry.dependents.iter().next() {
            let holder = self.entries[dependent].subject.clone();
            return Err(OBJECT_HELD.on(entry.subject.clone()).with("held by a derived", holder));
        }
        self.follow(device)?;
        self.require_evicted(device, key)?;
        self.set_pinned(key, false);
        self.cancel(key);
        for need in self.entries.remove(key).into_iter().flat_map(|entry| entry.needs) {
            self.entries[need].dependents.remove(&key);
        }
        Ok(())
    }

    fn add_memory<K: Kind>(
        &mut self,
        label: &str,
        shape: ResourceDesc,
        contents: Contents,
    ) -> Result<Logical<K>> {
        let (size_bytes, limit) = (shape.size_bytes(), self.budget.memory_bytes);
        require!(size_bytes <= limit, {
            RESIDENCY_BUDGET.on(Subject::labelled(K::KIND, label)).at_most(limit, size_bytes)
        });
        Ok(self.add(label, Recipe::Memory(shape, contents.0), size_bytes))
    }

    pub(super) fn add<K: Kind>(
        &mut self,
        label: &str,
        recipe: Recipe<B>,
        size_bytes: u64,
    ) -> Logical<K> {
        let key = self.entries.insert(Entry {
            subject: Subject::labelled(K::KIND, label),
            recipe,
            size_bytes,
            needs: Default::default(),
            dependents: Default::default(),
            depth: 0,
            copy: None,
            parts: Vec::new(),
            pending: None,
            was_lost: false,
            last_used: 0,
            is_pinned: false,
            pins: 0,
        });
        Logical { id: Id { key, tag: self.tag }, kind: PhantomData }
    }
}
