//! Buffers and textures that share memory.

use drp2_core::{
    Backend, Buffer, BufferDesc, Handle, Heap, HeapDesc, MemoryNeeds, Object, Placement,
    ResourceDesc, Result, Subject, Texture, TextureDesc, require,
};
use drp2_validate::{Objects, Stored, buffer, texture};

use super::Device;

drp2_core::rules! {
    PLACEMENT: InvalidArgument, Semantic, "the heap, or the place in it, is not what is needed",
        "use the class, size and alignment that memory_needs gives";
}

impl<B: Backend> Device<B> {
    /// What a buffer or texture would need of a heap. `None` if it cannot lie in one, as on every
    /// backend but Vulkan.
    pub fn memory_needs(&mut self, desc: impl Into<ResourceDesc>) -> Result<Option<MemoryNeeds>> {
        let desc = desc.into();
        match &desc {
            ResourceDesc::Buffer(desc) => buffer::check_desc(self.capabilities(), desc)?,
            ResourceDesc::Texture(desc) => texture::check_desc(self.capabilities(), desc)?,
        }
        // SAFETY: the description has been checked.
        unsafe { self.backend.memory_needs(&desc) }
    }

    /// Memory for buffers and textures to take turns in.
    ///
    /// A resource in a heap keeps its contents until one that overlaps it is used, and then reads as
    /// zero. Two that overlap cannot be used in one pass, dispatch or copy.
    pub fn create_heap(&mut self, label: &str, desc: &HeapDesc) -> Result<Heap> {
        let check = |_: &mut Objects| {
            require!(desc.size_bytes > 0, PLACEMENT.error().detail("a heap cannot be empty"));
            Ok(*desc)
        };
        self.create(label, check, B::create_heap)
    }

    /// A buffer of zeros that lies in a [heap](Self::create_heap).
    pub fn create_buffer_in(
        &mut self,
        label: &str,
        desc: &BufferDesc,
        heap: Heap,
        offset_bytes: u64,
    ) -> Result<Buffer> {
        self.place(label, *desc, (heap, offset_bytes), B::create_buffer)
    }

    /// A texture of zeros that lies in a [heap](Self::create_heap).
    pub fn create_texture_in(
        &mut self,
        label: &str,
        desc: &TextureDesc,
        heap: Heap,
        offset_bytes: u64,
    ) -> Result<Texture> {
        self.place(label, *desc, (heap, offset_bytes), B::create_texture)
    }

    fn place<K: Stored<Info: Copy + Into<ResourceDesc>>>(
        &mut self,
        label: &str,
        desc: K::Info,
        (heap, offset_bytes): (Heap, u64),
        make: unsafe fn(&mut B, &Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        let needs = self
            .memory_needs(desc)
            .map_err(|error| error.about(Subject::labelled(K::KIND, label)))?;
        let check = |objects: &mut Objects| {
            check_place(objects, needs, heap, offset_bytes).map(|place| (desc, Some(place)))
        };
        // SAFETY: the description and the place are checked, and the heap is live.
        self.add_placed(label, check, |backend, object| unsafe { make(backend, object) })
    }
}

fn check_place(
    objects: &Objects,
    needs: Option<MemoryNeeds>,
    heap: Heap,
    offset_bytes: u64,
) -> Result<Placement> {
    let heap = objects.hold(heap)?;
    let wrong = |what: &str| PLACEMENT.error().with("in", &heap).detail(what);
    let Some(MemoryNeeds { size_bytes, alignment, class }) = needs else {
        return Err(wrong("it cannot lie in a heap").hint("create it on its own"));
    };
    require!(class == heap.class, wrong("the class").expected(class.0, heap.class.0));
    require!(offset_bytes.is_multiple_of(alignment), {
        wrong("the offset").expected(format_args!("a multiple of {alignment}"), offset_bytes)
    });
    let end = offset_bytes.saturating_add(size_bytes);
    require!(end <= heap.size_bytes, wrong("its end").at_most(heap.size_bytes, end));
    Ok(Placement { heap, bytes: offset_bytes..end })
}
