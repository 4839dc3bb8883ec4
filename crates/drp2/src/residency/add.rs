//! Adding and removing logical resources.

use std::marker::PhantomData;

use drp2_core::{
    AnyHandle, Backend, BufferDesc, BufferUsage, Handle, Kind, Result, Subject, TextureDesc,
    TextureUsage, kind, require,
};
use drp2_validate::{Stored, lifetime::OBJECT_HELD, texture};

use super::{
    Class, Contents, Derived, Entry, LOGICAL_SHAPE, Logical, Needs, RESIDENCY_BUDGET, Recipe,
    Residency,
    logical::{Id, Key, Source},
    shape::Shape,
};
use crate::Device;

/// A pipeline on a layout, or a bind group on a view on a texture, has a depth of 1 or 2.
const MOST_DEPTH: u8 = 8;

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
        self.add_memory(label, Shape::Buffer(desc), contents)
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
                !desc.format.has_depth() && desc.sample_count == 1,
                LOGICAL_SHAPE.on(subject).detail(why)
            );
            desc.usage |= TextureUsage::COPY_DST;
        }
        texture::check_shape(&desc).map_err(|error| error.about(subject))?;
        self.add_memory(label, Shape::Texture(desc), contents)
    }

    /// A view, bind group, sampler, shader, layout or pipeline. `build` makes it when it is asked
    /// for and all that it `needs` is resident, and again whenever one of those has a new copy.
    ///
    /// ```
    /// # use drp2::{*, residency::*};
    /// # fn add(residency: &mut Residency, page: Logical<kind::Texture>) -> Result {
    /// let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT);
    /// let layout = residency.derive((), move |device, ()| device.create_bind_group_layout("", &[entry]))?;
    /// let group = residency.derive((layout, page), |device, (layout, page)| {
    ///     device.create_bind_group("page", layout, &[BindGroupEntry::new(0, page)])
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn derive<K: Derived, N: Needs>(
        &mut self,
        needs: N,
        mut build: impl FnMut(&mut Device<B>, N::Handles) -> Result<Handle<K>> + Send + 'static,
    ) -> Result<Logical<K>> {
        let mut ids = Vec::new();
        needs.list(&mut ids);
        let keys: Vec<Key> =
            ids.into_iter().map(|id| self.checked_key(id)).collect::<Result<_>>()?;
        let depth = keys.iter().map(|&key| self.entries[key].depth + 1).max().unwrap_or(0);
        require!(depth <= MOST_DEPTH, {
            LOGICAL_SHAPE
                .error()
                .detail("the length of a chain of needs")
                .at_most(MOST_DEPTH, depth)
        });
        let build = move |device: &mut Device<B>, copies: &[AnyHandle]| {
            build(device, needs.handles(&mut copies.iter())).map(Handle::erase)
        };
        let logical = self.add("", Recipe::Derived(Box::new(build)), 0);
        for &need in &keys {
            self.entries[need].dependents.insert(logical.id.key);
        }
        let entry = &mut self.entries[logical.id.key];
        (entry.needs, entry.depth) = (keys.into(), depth);
        Ok(logical)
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
        self.follow(device);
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
        shape: Shape,
        contents: Contents,
    ) -> Result<Logical<K>> {
        let (size_bytes, limit) = (shape.size_bytes(), self.budget.memory_bytes);
        require!(size_bytes <= limit, {
            RESIDENCY_BUDGET.on(Subject::labelled(K::KIND, label)).at_most(limit, size_bytes)
        });
        Ok(self.add(label, Recipe::Memory(shape, contents.0), size_bytes))
    }

    fn add<K: Kind>(&mut self, label: &str, recipe: Recipe<B>, size_bytes: u64) -> Logical<K> {
        let key = self.entries.insert(Entry {
            subject: Subject::labelled(K::KIND, label),
            recipe,
            size_bytes,
            needs: Default::default(),
            dependents: Default::default(),
            depth: 0,
            copy: None,
            pending: None,
            is_queued: false,
            was_lost: false,
            last_used: 0,
            is_pinned: false,
            pins: 0,
        });
        Logical { id: Id { key, tag: self.tag }, kind: PhantomData }
    }
}
