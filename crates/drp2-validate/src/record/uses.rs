//! The resources of one render pass or one dispatch, and feedback between them.

use drp2_core::{
    BindingType, Error, LayoutEntry, Object, Result, ShaderStages, Subject, Subresources,
    info::Bound,
    kind,
    list::{Access, BufferUse, CommandList, Run, TextureUse, Uses},
    require,
};

use super::{ENCODER_BUDGET, placed::Placed, sparse::Guesses};

drp2_core::rules! {
    FEEDBACK: Usage, Semantic,
        "a resource is written and also used in another way in one render pass or dispatch",
        "split the work into two passes or dispatches, or read from a copy";
}

/// Chains the uses of one texture, so that a read is compared only with the writes.
#[derive(Clone, Copy)]
struct Link {
    previous: Option<u32>,
    /// The latest write, up to and including this use.
    last_write: Option<u32>,
}

/// Gathers uses at the end of a command list's tables.
#[derive(Default)]
pub(super) struct UseTracker {
    /// One command can add thousands of uses, so they have a budget of their own.
    most_uses: usize,
    first_buffer: usize,
    first_texture: usize,
    buffer_at: Guesses,
    /// The latest use of each texture.
    texture_at: Guesses,
    /// One for each of the list's texture uses.
    links: Vec<Link>,
    /// Buffer uses as they were before the current step widened them.
    undo: Vec<(usize, BufferUse)>,
    pub(super) placed: Placed,
}

impl UseTracker {
    pub(super) fn new(most_uses: u32) -> Self {
        Self { most_uses: most_uses as usize, ..Self::default() }
    }

    pub(super) fn clear(&mut self) {
        self.links.clear();
    }

    /// Starts a render pass, dispatch or copy.
    pub(super) fn begin(&mut self, list: &CommandList) {
        self.placed.clear();
        (self.first_buffer, self.first_texture) = (list.buffer_uses.len(), list.texture_uses.len());
    }

    /// All that was added since [`begin`](Self::begin).
    pub(super) fn gathered(&self, list: &CommandList) -> Uses {
        Uses {
            buffers: Run::since(self.first_buffer, &list.buffer_uses),
            textures: Run::since(self.first_texture, &list.texture_uses),
        }
    }

    /// Keeps all the uses that `add` adds, or none of them. Steps do not nest.
    #[inline(never)]
    pub(super) fn step(
        &mut self,
        list: &mut CommandList,
        add: impl FnOnce(&mut Self, &mut CommandList) -> Result,
    ) -> Result {
        let counts = (list.buffer_uses.len(), list.texture_uses.len(), self.placed.len());
        require!(counts.0 + counts.1 < self.most_uses, {
            let limit = self.most_uses;
            ENCODER_BUDGET.error().detail(format_args!(
                "its passes use resources over {limit} times (max_recorded_commands)"
            ))
        });
        self.undo.clear();
        add(self, list).inspect_err(|_| self.roll_back(list, counts))
    }

    /// Adds every resource of `groups`, as seen from the stages of a pass. It belongs in a step.
    #[inline]
    pub(super) fn add_groups<'a>(
        &mut self,
        list: &mut CommandList,
        groups: impl IntoIterator<Item = &'a Object<kind::BindGroup>>,
        pass_stages: ShaderStages,
    ) -> Result {
        groups.into_iter().try_for_each(|group| {
            (group.entries())
                .try_for_each(|(entry, bound)| self.add_binding(list, entry, bound, pass_stages))
                .map_err(|e| if e.related.is_none() { e.with("through", group) } else { e })
        })
    }

    #[inline]
    fn add_binding(
        &mut self,
        list: &mut CommandList,
        entry: &LayoutEntry,
        bound: &Bound,
        pass_stages: ShaderStages,
    ) -> Result {
        let access = match entry.binding_type {
            BindingType::UniformBuffer => Access::UNIFORM,
            BindingType::SampledTexture => Access::SAMPLED,
            _ if entry.is_writable() => Access::STORAGE_WRITE,
            _ => Access::STORAGE_READ,
        };
        // As in WebGPU, a binding counts even where this pass cannot see it.
        let visible = entry.stages() & pass_stages;
        let stages = if visible.is_empty() { pass_stages } else { visible };
        if let Bound::Buffer { buffer, .. } = bound {
            return self.add_buffer(list, buffer, access, stages);
        }
        for element in bound.elements() {
            if let Bound::Texture { texture, view, .. } = element {
                self.add_texture(list, texture, view.subresources, access, stages)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn add_buffer(
        &mut self,
        list: &mut CommandList,
        object: &Object<kind::Buffer>,
        access: Access,
        stages: ShaderStages,
    ) -> Result {
        let buffer = object.slot();
        let position = self.buffer_at.get(buffer.index());
        match list.buffer_uses.get_mut(position) {
            Some(known) if known.buffer == buffer && position >= self.first_buffer => {
                let (access, stages) = (known.access | access, known.stages | stages);
                if (access, stages) != (known.access, known.stages) {
                    require!(!access.is_conflict(), feedback(object, access));
                    self.undo.push((position, *known));
                    *known = BufferUse { buffer, access, stages };
                }
            }
            _ => {
                self.placed.add(object)?;
                self.buffer_at.set(buffer.index(), list.buffer_uses.len());
                list.buffer_uses.push(BufferUse { buffer, access, stages });
            }
        }
        Ok(())
    }

    pub(super) fn add_texture(
        &mut self,
        list: &mut CommandList,
        object: &Object<kind::Texture>,
        subresources: Subresources,
        access: Access,
        stages: ShaderStages,
    ) -> Result {
        let (texture, uses) = (object.slot(), &mut list.texture_uses);
        let new = TextureUse { texture, subresources, access, stages };
        let guess = self.texture_at.get(texture.index());
        let latest =
            uses.get(guess).filter(|u| u.texture == texture && guess >= self.first_texture);
        if latest == Some(&new) {
            return Ok(());
        }
        let previous = latest.map(|_| guess as u32);
        if previous.is_none() {
            self.placed.add(object)?;
        }
        let is_write = access.intersects(Access::WRITES);
        let last_write = |from: Option<u32>| self.links[from? as usize].last_write;
        let rival = |from: Option<u32>| if is_write { from } else { last_write(from) };
        let earlier = |&position: &u32| rival(self.links[position as usize].previous);
        for position in std::iter::successors(rival(previous), earlier) {
            let other = uses[position as usize];
            let both = other.access | access;
            require!(
                !(both.is_conflict() && other.subresources.overlaps(subresources)),
                feedback(object, both)
            );
            // That one was compared with all before it, and all after it have been now.
            if other == new {
                return Ok(());
            }
        }
        let last_write = if is_write { Some(uses.len() as u32) } else { last_write(previous) };
        self.links.push(Link { previous, last_write });
        self.texture_at.set(texture.index(), uses.len());
        uses.push(new);
        Ok(())
    }

    /// Adds the one use of a texture in a pass that has nothing but attachments.
    pub(super) fn add_alone(&mut self, list: &mut CommandList, attachment: TextureUse) {
        self.links.push(Link { previous: None, last_write: None });
        list.texture_uses.push(attachment);
    }

    #[cold]
    fn roll_back(&mut self, list: &mut CommandList, counts: (usize, usize, usize)) {
        let (buffer_count, texture_count, placed_count) = counts;
        self.placed.truncate(placed_count);
        for (position, before) in self.undo.drain(..).rev() {
            list.buffer_uses[position] = before;
        }
        list.buffer_uses.truncate(buffer_count);
        let undone =
            list.texture_uses.drain(texture_count..).zip(self.links.drain(texture_count..));
        for (undone, link) in undone.rev() {
            if let Some(previous) = link.previous {
                self.texture_at.set(undone.texture.index(), previous as usize);
            }
        }
    }
}

fn feedback(resource: impl Into<Subject>, access: Access) -> Error {
    let names: Vec<_> = access.iter_names().map(|(name, _)| name).collect();
    let uses = names.join(" and ").to_lowercase().replace('_', " ");
    FEEDBACK.on(resource).detail(format_args!("used for {uses}"))
}
