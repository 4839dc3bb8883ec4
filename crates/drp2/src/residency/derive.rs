//! Resources that are built from others.

use drp2_core::{AnyHandle, Backend, Handle, ObjectKind, Result, require};

use super::{Derived, LOGICAL_SHAPE, Logical, Needs, Recipe, Residency, logical::Key};
use crate::Device;

/// A pipeline on a layout, or a bind group on a view on a texture, has a depth of 1 or 2.
const MOST_DEPTH: u8 = 8;

impl<B: Backend> Residency<B> {
    /// A view, bind group, sampler, shader, layout or pipeline. `build` makes it when it is asked
    /// for and all that it `needs` is resident, and again whenever one of those has a new copy.
    ///
    /// `build` returns an object that it has created. Any others that it creates on the way, such as
    /// a pipeline's shaders, are released with that one. It may not create buffers or textures.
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

    /// Gives a derived resource its copy, from those of its needs.
    pub(super) fn build(
        &mut self,
        device: &mut Device<B>,
        key: Key,
        needs: &[AnyHandle],
    ) -> Result {
        let entry = &mut self.entries[key];
        let Recipe::Derived(build) = &mut entry.recipe else { return Ok(()) };
        let (built, mut created) = device.watch_creations(|device| build(device, needs));
        let refusal = |why| LOGICAL_SHAPE.on(entry.subject.clone()).detail(why);
        let checked = built.and_then(|copy| {
            require!(created.contains(&copy), {
                let error = refusal("its closure returned an object that it did not create");
                error.hint("add an object that has another owner with `add_external`")
            });
            let has_memory =
                |part: &AnyHandle| matches!(part.kind(), ObjectKind::Buffer | ObjectKind::Texture);
            require!(!created.iter().any(has_memory), {
                let error = refusal("its closure created a buffer or texture outside the budget");
                error.hint("add that with `add_buffer` or `add_texture`, and list it as a need")
            });
            Ok(copy)
        });
        match checked {
            Ok(copy) => {
                created.retain(|&part| part != copy);
                created.shrink_to_fit();
                (entry.copy, entry.parts, entry.was_lost) = (Some(copy), created, false);
            }
            Err(_) => drop(device.release_all(created)),
        }
        checked.map(drop)
    }
}
