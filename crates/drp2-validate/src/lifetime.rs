//! When an object may be added and released: budgets, and dependents first.

use drp2_core::{
    AnyHandle, Error, Handle, Held, Kind, Object, ObjectKind, Placement, Result, Serial, Subject,
    Tally,
    info::{Bound, Named, PipelineLayout},
    kind, require,
};
use smallvec::SmallVec;

use crate::{Objects, Stored};

drp2_core::rules! {
    OBJECT_HELD: Usage, Semantic, "the object is still needed",
        "first release what depends on it, and submit or drop the work that uses it";
    OBJECT_BUDGET: OutOfMemory, Execution, "the device's budget for live objects is used up",
        "release what is no longer needed, or make it smaller";
}

/// Something to do with each object that another one holds.
pub trait Visitor {
    #[doc(hidden)]
    fn visit<K: Kind>(&mut self, held: &Held<K>);
}

/// What an object of some kind takes up, and what it holds.
pub trait Footprint: Kind {
    #[doc(hidden)]
    fn size_bytes(_: &Self::Info) -> u64 {
        0
    }

    #[doc(hidden)]
    fn dependencies(_: &Self::Info, _: &mut impl Visitor) {}
}

impl Footprint for kind::Sampler {}
impl Footprint for kind::ShaderModule {}
impl Footprint for kind::BindGroupLayout {}
impl Footprint for kind::QuerySet {}
impl Footprint for kind::Surface {}

impl Footprint for kind::Heap {
    fn size_bytes(heap: &Self::Info) -> u64 {
        heap.size_bytes
    }
}

impl Footprint for kind::Buffer {
    fn size_bytes(buffer: &Self::Info) -> u64 {
        buffer.size_bytes
    }
}

impl Footprint for kind::Texture {
    fn size_bytes(texture: &Self::Info) -> u64 {
        texture.size_bytes()
    }
}

impl Footprint for kind::Readback {
    fn size_bytes(readback: &Self::Info) -> u64 {
        readback.size_bytes
    }
}

impl Footprint for kind::TextureView {
    fn dependencies(view: &Self::Info, visitor: &mut impl Visitor) {
        visitor.visit(&view.texture);
    }
}

impl Footprint for kind::BindGroup {
    fn dependencies(group: &Self::Info, visitor: &mut impl Visitor) {
        visitor.visit(&group.layout);
        for bound in group.resources.iter().flat_map(Bound::elements) {
            match bound {
                Bound::Array(_) => unreachable!("arrays do not nest"),
                Bound::Buffer { buffer, .. } => visitor.visit(buffer),
                Bound::Sampler(sampler) => visitor.visit(sampler),
                Bound::Texture { texture, through, .. } => {
                    visitor.visit(texture);
                    through.iter().for_each(|view| visitor.visit(view));
                }
            }
        }
    }
}

impl Footprint for kind::RenderPipeline {
    fn dependencies(pipeline: &Self::Info, visitor: &mut impl Visitor) {
        pipeline.shaders().for_each(|shader| visitor.visit(shader));
        visit_layouts(&pipeline.layout, visitor);
    }
}

impl Footprint for kind::ComputePipeline {
    fn dependencies(pipeline: &Self::Info, visitor: &mut impl Visitor) {
        visitor.visit(&pipeline.shader);
        visit_layouts(&pipeline.layout, visitor);
    }
}

impl Footprint for kind::Recording {
    fn dependencies(recording: &Self::Info, visitor: &mut impl Visitor) {
        let Named {
            buffers,
            textures,
            views,
            groups,
            render_pipelines,
            compute_pipelines,
            query_sets,
        } = &recording.named;
        buffers.iter().for_each(|held| visitor.visit(held));
        textures.iter().for_each(|held| visitor.visit(held));
        views.iter().for_each(|held| visitor.visit(held));
        groups.iter().for_each(|held| visitor.visit(held));
        render_pipelines.iter().for_each(|held| visitor.visit(held));
        compute_pipelines.iter().for_each(|held| visitor.visit(held));
        query_sets.iter().for_each(|held| visitor.visit(held));
    }
}

/// Shows `visitor` each claim that an object makes.
pub fn visit_claims<K: Footprint>(object: &Object<K>, visitor: &mut impl Visitor) {
    K::dependencies(object, visitor);
    object.placement().iter().for_each(|placement| visitor.visit(&placement.heap));
}

/// The memory that an object adds. That of a placed one is counted with its heap.
fn own_bytes<K: Footprint>(info: &K::Info, placement: Option<&Placement>) -> u64 {
    placement.map_or_else(|| K::size_bytes(info), |_| 0)
}

fn visit_layouts(layout: &PipelineLayout, visitor: &mut impl Visitor) {
    layout.groups.iter().for_each(|group| visitor.visit(&group.layout));
}

/// What some objects take up, in all and by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// Those of every kind.
    pub total: Tally,
    by_kind: [Tally; ObjectKind::Encoder as usize],
}

impl Census {
    /// The objects of one kind.
    pub fn of(&self, kind: ObjectKind) -> Tally {
        self.by_kind.get(kind as usize).copied().unwrap_or_default()
    }

    /// Counts one more object.
    #[inline]
    pub fn add(&mut self, kind: ObjectKind, size_bytes: u64) {
        for tally in self.tallies(kind) {
            tally.objects += 1;
            tally.size_bytes += size_bytes;
        }
    }

    /// Takes back an [`add`](Self::add).
    #[inline]
    pub fn remove(&mut self, kind: ObjectKind, size_bytes: u64) {
        for tally in self.tallies(kind) {
            tally.objects -= 1;
            tally.size_bytes -= size_bytes;
        }
    }

    #[inline]
    fn tallies(&mut self, kind: ObjectKind) -> [&mut Tally; 2] {
        [&mut self.total, &mut self.by_kind[kind as usize]]
    }
}

/// Sorts objects so that each comes before those that it can hold.
pub fn release_order(kind: ObjectKind) -> u8 {
    match kind {
        ObjectKind::Recording => 0,
        ObjectKind::BindGroup | ObjectKind::RenderPipeline | ObjectKind::ComputePipeline => 1,
        ObjectKind::TextureView => 2,
        // It takes its image with it.
        ObjectKind::Surface => 3,
        ObjectKind::Heap => 5,
        _ => 4,
    }
}

/// An object whose handle is dead, and whose native counterpart may still be in use.
#[derive(Clone, Copy)]
pub struct Retired {
    /// It is stale, but its slot is still taken.
    pub handle: AnyHandle,
    /// The last submission that uses it, in any way.
    pub last_use: Serial,
    /// The memory that destroying it gives back.
    pub size_bytes: u64,
}

fn budget(name: &str, limit: u64, wanted: u64) -> Result {
    require!(wanted <= limit, OBJECT_BUDGET.error().detail(name).at_most(limit, wanted));
    Ok(())
}

impl Objects {
    /// What the live objects take up.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// Checks the budgets for one more object, and returns its size.
    pub fn check_budget<K: Stored>(
        &self,
        info: &K::Info,
        placement: Option<&Placement>,
    ) -> Result<u64> {
        let (limits, size_bytes) = (&self.capabilities().limits, own_bytes::<K>(info, placement));
        if K::KIND == ObjectKind::Sampler {
            let samplers = self.census.of(K::KIND).objects as u64;
            budget("max_samplers", limits.max_samplers.into(), samplers + 1)?;
        }
        self.check_room(1, size_bytes).map(|()| size_bytes)
    }

    /// Checks the budgets for `count` more objects, of `size_bytes` in all.
    pub fn check_room(&self, count: usize, size_bytes: u64) -> Result {
        let (limits, total) = (&self.capabilities().limits, self.census.total);
        budget("max_objects", limits.max_objects.into(), (total.objects + count) as u64)?;
        let total_bytes = total.size_bytes.saturating_add(size_bytes);
        budget("max_memory_size", limits.max_memory_size, total_bytes)
    }

    /// Adds an object that is within the budgets, if `create` makes its native counterpart.
    pub fn insert<K: Stored>(
        &mut self,
        label: &str,
        info: K::Info,
        placement: Option<Placement>,
        create: impl FnOnce(&Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        let size_bytes = own_bytes::<K>(&info, placement.as_ref());
        let handle = K::table_mut(&mut self.tables).insert(label, info, placement, create)?;
        self.census.add(K::KIND, size_bytes);
        Ok(handle)
    }

    /// Kills a handle. Returns `None`, changing nothing, if anything holds the object.
    pub fn retire<K: Stored>(&mut self, handle: Handle<K>) -> Result<Option<Retired>> {
        struct UsedBy(Serial);
        impl Visitor for UsedBy {
            fn visit<K: Kind>(&mut self, held: &Held<K>) {
                held.used_by(self.0);
            }
        }
        let Some(object) = K::table_mut(&mut self.tables).retire(handle)? else { return Ok(None) };
        // A submission stamps only what it names. What it reaches through those inherits the stamp.
        let (last_use, size_bytes) =
            (object.last_use(), own_bytes::<K>(&object, object.placement()));
        visit_claims(&object, &mut UsedBy(last_use));
        self.census.remove(K::KIND, size_bytes);
        Ok(Some(Retired { handle: handle.erase(), last_use, size_bytes }))
    }

    /// Makes the slot of a retired object available again.
    pub fn free(&mut self, object: AnyHandle) {
        if let Some(layout) = object.downcast() {
            self.needs_ids.forget(layout);
        }
        self.tables.free(object);
    }

    /// Every live object, dependents first.
    pub fn subjects(&self) -> Vec<Subject> {
        let mut subjects = self.tables.subjects();
        subjects.sort_by_key(|subject| release_order(subject.kind));
        subjects
    }

    /// How many claims dependents and unsubmitted work have on an object.
    pub fn claims<K: Stored>(&self, handle: Handle<K>) -> Result<usize> {
        K::table(&self.tables).holders(handle)
    }

    /// What a live view, bind group or recording holds, once for each claim.
    pub fn dependencies(&self, object: AnyHandle) -> SmallVec<AnyHandle, 8> {
        struct List(SmallVec<AnyHandle, 8>);
        impl Visitor for List {
            fn visit<K: Kind>(&mut self, held: &Held<K>) {
                self.0.push(held.handle().erase());
            }
        }
        let mut list = List(SmallVec::new());
        if let Some(Ok(view)) = object.downcast::<kind::TextureView>().map(|view| self.get(view)) {
            kind::TextureView::dependencies(view, &mut list);
        }
        if let Some(Ok(group)) = object.downcast::<kind::BindGroup>().map(|group| self.get(group)) {
            kind::BindGroup::dependencies(group, &mut list);
        }
        if let Some(Ok(recording)) = object.downcast::<kind::Recording>().map(|it| self.get(it)) {
            kind::Recording::dependencies(recording, &mut list);
        }
        list.0
    }

    /// Says who holds an object. It searches, so it is only for when a release has been refused.
    #[cold]
    pub fn held<K: Stored>(&self, handle: Handle<K>) -> Error {
        const MOST_NAMED: usize = 8;
        let error = self.get(handle).map_or_else(|stale| stale, |object| OBJECT_HELD.on(object));
        let object = handle.erase();
        let dependent = (self.dependent::<kind::BindGroup>(object))
            .or_else(|| self.dependent::<kind::TextureView>(object))
            .or_else(|| self.pipeline_holding(object))
            .or_else(|| self.recording_holding(object))
            .or_else(|| self.dependent::<kind::Buffer>(object))
            .or_else(|| self.dependent::<kind::Texture>(object));
        match (dependent, self.unsubmitted_labels(MOST_NAMED).as_slice()) {
            (Some(dependent), _) => error.with("held by", dependent),
            (None, [only]) => {
                error.with("held by unsubmitted", Subject::labelled(ObjectKind::Encoder, only))
            }
            // What an encoder holds is known only on its own thread.
            (None, labels) => error.detail(format_args!("by unsubmitted work, such as {labels:?}")),
        }
    }

    /// Searches for a pipeline that holds a shader or a layout.
    pub fn pipeline_holding(&self, object: AnyHandle) -> Option<Subject> {
        (self.dependent::<kind::RenderPipeline>(object))
            .or_else(|| self.dependent::<kind::ComputePipeline>(object))
    }

    /// Searches for a recording whose commands name an object.
    pub fn recording_holding(&self, object: AnyHandle) -> Option<Subject> {
        self.dependent::<kind::Recording>(object)
    }

    fn dependent<K: Stored>(&self, object: AnyHandle) -> Option<Subject> {
        struct Find(AnyHandle, bool);
        impl Visitor for Find {
            fn visit<K: Kind>(&mut self, held: &Held<K>) {
                self.1 |= held.handle().erase() == self.0;
            }
        }
        let holds = |candidate: &&Object<K>| {
            let mut find = Find(object, false);
            visit_claims(candidate, &mut find);
            find.1
        };
        K::table(&self.tables).iter().find(holds).map(Subject::from)
    }
}
