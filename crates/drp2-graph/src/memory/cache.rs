//! Objects that have no memory of their own: placed resources, views and bind groups.
//!
//! Each is made once and found again by what it was made from. It goes when any of that goes, or
//! when it has been idle for a while, since a frame that changes leaves some behind.

use std::hash::{Hash, Hasher};

use drp2::{
    AnyHandle, Backend, BindGroup, BindGroupEntry, BindGroupLayout, BindingResource, Device,
    Handle, Heap, Kind, ResourceDesc, Span, Subresources, Texture, TextureView, TextureViewDesc,
};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::handle::Look;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Bound(BindGroupEntry);

impl Bound {
    fn object(&self) -> AnyHandle {
        bound_object(self.0.resource)
    }
}

pub(crate) fn bound_object(resource: BindingResource) -> AnyHandle {
    match resource {
        BindingResource::Buffer(slice) => slice.buffer.erase(),
        BindingResource::Texture(texture) => texture.erase(),
        BindingResource::TextureView(view) => view.erase(),
        BindingResource::Sampler(sampler) => sampler.erase(),
    }
}

impl Hash for Bound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.object().hash(state);
        if let BindingResource::Buffer(slice) = self.0.resource {
            slice.offset_bytes.hash(state);
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "finding a bind group must not allocate")]
enum Recipe {
    Placed(Heap, u64, ResourceDesc),
    View(Texture, Subresources, Look),
    Group(BindGroupLayout, SmallVec<Bound, 8>),
}

impl Recipe {
    fn needs_any(&self, objects: &HashSet<AnyHandle>) -> bool {
        match self {
            Self::Placed(heap, ..) => objects.contains(&heap.erase()),
            Self::View(texture, ..) => objects.contains(&texture.erase()),
            Self::Group(layout, entries) => {
                objects.contains(&layout.erase())
                    || entries.iter().any(|entry| objects.contains(&entry.object()))
            }
        }
    }
}

struct Cached {
    object: AnyHandle,
    last_used: u64,
}

#[derive(Default)]
pub(crate) struct Cache {
    objects: HashMap<Recipe, Cached>,
    /// How many executions have been accepted.
    pub(super) clock: u64,
}

impl Cache {
    /// An object goes after between one and two times this many executions that do not use it.
    const PATIENCE: u64 = 16;

    pub(super) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(super) fn placed<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        label: &str,
        desc: ResourceDesc,
        heap: Heap,
        offset_bytes: u64,
    ) -> drp2::Result<AnyHandle> {
        self.find_or(Recipe::Placed(heap, offset_bytes, desc), || match &desc {
            ResourceDesc::Buffer(desc) => {
                device.create_buffer_in(label, desc, heap, offset_bytes).map(Handle::erase)
            }
            ResourceDesc::Texture(desc) => {
                device.create_texture_in(label, desc, heap, offset_bytes).map(Handle::erase)
            }
        })
    }

    pub(crate) fn view<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        label: &str,
        texture: Texture,
        part: Subresources,
        look: Look,
    ) -> drp2::Result<TextureView> {
        let desc = TextureViewDesc {
            format: look.format,
            dimension: look.dimension,
            aspect: look.aspect,
            mip_range: Some(Span { base: part.first_mip, count: part.mip_count }),
            layer_range: Some(Span { base: part.first_layer, count: part.layer_count }),
        };
        let create =
            || device.create_texture_view(&cached(label), texture, &desc).map(Handle::erase);
        self.find_or(Recipe::View(texture, part, look), create).map(typed)
    }

    pub(crate) fn group<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        label: &str,
        layout: BindGroupLayout,
        entries: &[BindGroupEntry],
    ) -> drp2::Result<BindGroup> {
        let recipe = Recipe::Group(layout, entries.iter().copied().map(Bound).collect());
        let create =
            || device.create_bind_group(&cached(label), layout, entries).map(Handle::erase);
        self.find_or(recipe, create).map(typed)
    }

    /// What one of our views is of. It searches, so it is only for errors.
    pub(crate) fn viewed(&self, view: AnyHandle) -> Option<(Texture, Subresources)> {
        self.objects.iter().find_map(|(recipe, cached)| match *recipe {
            Recipe::View(texture, part, _) if cached.object == view => Some((texture, part)),
            _ => None,
        })
    }

    fn find_or(
        &mut self,
        recipe: Recipe,
        create: impl FnOnce() -> drp2::Result<AnyHandle>,
    ) -> drp2::Result<AnyHandle> {
        if let Some(cached) = self.objects.get_mut(&recipe) {
            cached.last_used = self.clock;
            return Ok(cached.object);
        }
        let object = create()?;
        self.objects.insert(recipe, Cached { object, last_used: self.clock });
        Ok(object)
    }

    /// Removes all that is made from any of `objects`, however indirectly, and returns it.
    pub(super) fn take_dependents(
        &mut self,
        objects: impl IntoIterator<Item = AnyHandle>,
    ) -> Vec<AnyHandle> {
        let (mut going, mut taken): (HashSet<_>, _) = (objects.into_iter().collect(), Vec::new());
        while !going.is_empty() {
            let next = self.objects.extract_if(|recipe, _| recipe.needs_any(&going));
            going = next.map(|(_, cached)| cached.object).collect();
            taken.extend(&going);
        }
        taken
    }

    pub(super) fn take_idle(&mut self) -> Vec<AnyHandle> {
        if !self.clock.is_multiple_of(Self::PATIENCE) {
            return Vec::new();
        }
        let idle =
            self.objects.extract_if(|_, cached| self.clock - cached.last_used > Self::PATIENCE);
        let mut taken: Vec<_> = idle.map(|(_, cached)| cached.object).collect();
        taken.extend(self.take_dependents(taken.clone()));
        taken
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = AnyHandle> {
        self.objects.drain().map(|(_, cached)| cached.object)
    }
}

/// The device gives this label when it refuses to release what the object holds.
fn cached(label: &str) -> String {
    format!("{label} (cached until FrameGraph::forget)")
}

/// A handle whose kind follows from what it was made from.
pub(crate) fn typed<K: Kind>(object: AnyHandle) -> Handle<K> {
    object.downcast().expect("an object is of the kind that its description makes")
}
