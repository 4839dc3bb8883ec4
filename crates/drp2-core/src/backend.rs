//! The boundary between the checks and a graphics API.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut},
    ptr::NonNull,
    time::Duration,
};

use crate::{
    AnyHandle, Capabilities, Extent3d, MemoryNeeds, Object, ResourceDesc, Result, Serial, Slot,
    SurfaceConfig, SurfaceSupport, TexelLayout, kind,
    list::{CommandList, TextureBox},
};

/// What a backend can report: only things that no check could have foreseen.
pub mod faults {
    rules! {
        NO_ADAPTER: UnsupportedCapability, Execution, "no usable adapter was found",
            "install a Vulkan 1.3 driver (on Debian, mesa-vulkan-drivers and libvulkan1 give a software one), or name another adapter";
        OUT_OF_MEMORY: OutOfMemory, Execution, "the device or the host is out of memory",
            "release resources that are no longer needed, or make them smaller";
        DEVICE_LOST: DeviceLost, Execution, "the device was lost",
            "recover the device or create a new one, and look for shaders that run too long";
        CANNOT_REOPEN: UnsupportedCapability, Execution, "the backend cannot open a new device by itself",
            "open one, and pass it to `Device::recover_on`";
        NOT_OFFERED: UnsupportedCapability, Capability, "the backend does not offer this",
            "use another backend";
        CANNOT_PRESENT: UnsupportedCapability, Execution, "the device cannot present to the window",
            "use a window that is still open, on a display that the adapter can reach";
        INTERNAL: Internal, Execution, "the backend failed at something that had passed every check",
            "report this as a bug in drp2, with the input that caused it";
    }
}

tokens! {
    /// The sort of hardware behind an adapter, best first.
    #[derive(PartialOrd, Ord)]
    AdapterKind {
        Discrete => "discrete",
        Integrated => "integrated",
        Virtual => "virtual",
        Software => "software",
        Other => "other",
    }
}

/// What a backend runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct AdapterInfo {
    /// The backend's name, such as `vulkan`.
    pub backend: &'static str,
    /// The driver's name for it. Choosing an adapter matches part of this.
    pub name: String,
    /// The sort of hardware, by which adapters are ranked.
    pub kind: AdapterKind,
    /// The driver's name and version, for people to read.
    pub driver: String,
}

impl AdapterInfo {
    /// The place of the first of `usable` whose name contains `wanted`, in any case. `unusable`
    /// describes the other adapters, for the error.
    #[doc(hidden)]
    pub fn choose(usable: &[Self], unusable: &[String], wanted: Option<&str>) -> Result<usize> {
        let part = wanted.unwrap_or_default().to_lowercase();
        usable.iter().position(|it| it.name.to_lowercase().contains(&part)).ok_or_else(|| {
            let names = usable.iter().map(|adapter| format!("{:?}", adapter.name));
            let found: Vec<_> = names.chain(unusable.iter().cloned()).collect();
            crate::faults::NO_ADAPTER.error().expected(
                wanted.map_or("a usable adapter".into(), |name| format!("a name with {name:?}")),
                if found.is_empty() { "none".into() } else { found.join(", ") },
            )
        })
    }
}

/// Some objects, and the memory that they take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there are.
    pub objects: usize,
    /// The sum of their sizes.
    pub size_bytes: u64,
}

/// What a backend keeps besides the device's objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reserves {
    /// Native objects that wait to be used again.
    pub pooled: Tally,
    /// Written bytes that the GPU is not known to have taken.
    pub staging_bytes: u64,
    /// All the memory that it has from the driver, if it knows.
    pub allocated_bytes: Option<u64>,
}

/// The memory of a buffer, as [`Backend::create_upload`] lends it.
#[derive(Debug)]
pub struct Mapping(NonNull<u8>);

// SAFETY: whoever makes one promises that any thread may use it.
unsafe impl Send for Mapping {}

impl Mapping {
    /// # Safety
    ///
    /// Any thread may read and write the buffer's size from `start`, until the buffer is used or
    /// destroyed or its backend is dropped. Nothing else touches those bytes meanwhile.
    pub unsafe fn new(start: NonNull<u8>) -> Self {
        Self(start)
    }

    /// Its first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.0
    }
}

/// A graphics API, seen as tables of objects and one ordered queue.
///
/// **Objects.** Each `create_*` makes a native object for the [`Slot`] of the object it is given.
/// The slot is not given again until [`destroy`](Self::destroy). Buffers and textures read as zero
/// until written.
///
/// **The queue.** Writes, command lists and reads take effect in call order, each seeing all that
/// came before it; barriers are the backend's business. Work may be held back until
/// [`submit`](Self::submit), which gives everything since the previous submit a serial. Serials
/// complete in order.
///
/// **Failure.** A backend reports only [`faults`]. A call that fails has no effect, except that a
/// lost device stays lost. Dropping a backend waits for submitted work and frees all that is left.
///
/// # Safety
///
/// `drp2::Device` is the only caller of the `unsafe` methods, and guarantees for each that:
///
/// - its arguments have passed validation against [`capabilities`](Self::capabilities);
/// - each slot and object that they mention was created on this backend and is not destroyed;
/// - an object is destroyed once, after its dependents, when all work that uses it has completed.
#[allow(clippy::missing_safety_doc, reason = "one contract covers every method")]
pub trait Backend {
    /// What it runs on.
    fn adapter(&self) -> &AdapterInfo;

    /// What it can do. This never changes.
    fn capabilities(&self) -> &Capabilities;

    /// What it keeps besides the device's objects.
    fn reserves(&self) -> Reserves {
        Reserves::default()
    }

    /// Another backend like this one, on a new native device with no objects. This one is dropped
    /// straight afterwards.
    fn reopen(&mut self) -> Result<Self>
    where
        Self: Sized,
    {
        Err(faults::CANNOT_REOPEN.error())
    }

    /// The size may be zero.
    unsafe fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result;
    /// Creates a buffer for copies, and lends its memory if it can. Before anything uses the buffer,
    /// some thread then writes every byte there.
    unsafe fn create_upload(&mut self, buffer: &Object<kind::Buffer>) -> Result<Option<Mapping>> {
        // SAFETY: the two methods have one contract.
        unsafe { self.create_buffer(buffer) }.map(|()| None)
    }
    /// Whatever its usage, a texture must work with [`read_texture`](Self::read_texture).
    unsafe fn create_texture(&mut self, texture: &Object<kind::Texture>) -> Result;
    /// Its anisotropy is within the limit.
    unsafe fn create_sampler(&mut self, sampler: &Object<kind::Sampler>) -> Result;
    /// The work may be left to the pipelines that use it.
    unsafe fn create_shader_module(&mut self, shader: &Object<kind::ShaderModule>) -> Result;
    /// The layout may have no entries.
    unsafe fn create_bind_group_layout(&mut self, layout: &Object<kind::BindGroupLayout>)
    -> Result;
    /// The backend makes whatever native views the group needs.
    unsafe fn create_bind_group(&mut self, group: &Object<kind::BindGroup>) -> Result;
    /// A target with no format takes that of each pass that the pipeline is used in.
    unsafe fn create_render_pipeline(&mut self, pipeline: &Object<kind::RenderPipeline>) -> Result;
    /// Workgroup memory starts as zeros.
    unsafe fn create_compute_pipeline(
        &mut self,
        pipeline: &Object<kind::ComputePipeline>,
    ) -> Result;

    /// Its queries have no result yet.
    unsafe fn create_query_set(&mut self, _set: &Object<kind::QuerySet>) -> Result {
        Err(faults::NOT_OFFERED.error().detail("queries"))
    }
    /// Prepares a list to be run any number of times, several at once included.
    unsafe fn create_recording(&mut self, _recording: &Object<kind::Recording>) -> Result {
        Err(faults::NOT_OFFERED.error().detail("recordings"))
    }

    /// Nanoseconds in one tick of a timestamp.
    fn timestamp_period_ns(&self) -> f32 {
        1.0
    }

    /// What the driver has compiled so far, in its own format. Empty if it has nothing to keep.
    fn save_pipelines(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    /// Takes what [`save_pipelines`](Self::save_pipelines) gave, undamaged and not empty, on an
    /// adapter that described itself alike. Returns false if the driver has no use for it.
    unsafe fn load_pipelines(&mut self, _data: &[u8]) -> Result<bool> {
        Ok(false)
    }

    /// What a resource would need of a heap, or `None` if it cannot lie in one.
    ///
    /// A buffer or texture that has a [placement](Object::placement) is created there. Whenever queued
    /// work uses one, all those that it overlaps go back to reading as zero.
    unsafe fn memory_needs(&mut self, _resource: &ResourceDesc) -> Result<Option<MemoryNeeds>> {
        Ok(None)
    }
    /// Its size is not zero. Its class may be one that the backend does not have.
    unsafe fn create_heap(&mut self, _heap: &Object<kind::Heap>) -> Result {
        Err(faults::NOT_OFFERED.error().detail("heaps"))
    }

    /// Connects to a window. Destroying the surface drops an image that is acquired.
    unsafe fn create_surface(
        &mut self,
        _surface: &Object<kind::Surface>,
    ) -> Result<SurfaceSupport> {
        Err(faults::NOT_OFFERED.error().detail("presentation"))
    }
    /// Waits for an image to draw the next frame to, and returns its size, which the window may
    /// dictate. It remakes the swapchain when `config` or the window has changed. `None` skips the
    /// frame: the window has no area, or gave no image within a second.
    ///
    /// The size in `config` is not zero. No image is acquired, and no work is queued.
    unsafe fn acquire(
        &mut self,
        _surface: Slot<kind::Surface>,
        _config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        Err(faults::NOT_OFFERED.error().detail("presentation"))
    }
    /// Creates `texture` as the image that is acquired, which reads as zero until it is written.
    /// Destroying it frees no image. Reading it back is refused unless it has `COPY_SRC`, and no view
    /// of it has another format.
    unsafe fn create_surface_texture(
        &mut self,
        _surface: Slot<kind::Surface>,
        _texture: &Object<kind::Texture>,
    ) -> Result {
        Err(faults::NOT_OFFERED.error().detail("presentation"))
    }
    /// Queues showing the acquired image, which `texture` stands for and no later work uses. It is
    /// shown at the next [`submit`](Self::submit). A window that has changed meanwhile is no error.
    unsafe fn present(
        &mut self,
        _surface: Slot<kind::Surface>,
        _texture: Slot<kind::Texture>,
    ) -> Result {
        Err(faults::NOT_OFFERED.error().detail("presentation"))
    }

    /// Frees an object of any kind but a texture view, which backends never see.
    unsafe fn destroy(&mut self, object: AnyHandle);

    /// Queues a write of `data`, which is not empty, at any alignment.
    unsafe fn write_buffer(
        &mut self,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result;

    /// Queues a write of texels that lie in `data` at any alignment. The box is not empty.
    unsafe fn write_texture(
        &mut self,
        region: TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result;

    /// Queues recorded work.
    unsafe fn run(&mut self, list: &CommandList) -> Result;

    /// Creates `readback`, and queues a copy into it from `offset_bytes` of a buffer. Its size is
    /// not zero, and neither it nor the offset need be aligned.
    unsafe fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) -> Result;

    /// Creates `readback`, and queues a copy into it of tightly packed texels, top row first.
    unsafe fn read_texture(
        &mut self,
        readback: &Object<kind::Readback>,
        region: TextureBox,
    ) -> Result;

    /// The bytes of a readback whose submission has completed.
    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]>;

    /// Whether those bytes are what a GPU would give. Only a backend that skips work says no.
    unsafe fn is_exact(&self, _readback: Slot<kind::Readback>) -> bool {
        true
    }

    /// Sends all queued work, if any, to the GPU. `serial` is one more than the last that succeeded;
    /// the first may be any.
    unsafe fn submit(&mut self, serial: Serial) -> Result;

    /// The latest serial known to have completed. Never blocks.
    fn poll(&mut self) -> Result<Serial>;

    /// Blocks until `serial`, which has been submitted, completes or `timeout` passes. Returns the
    /// latest completed serial.
    unsafe fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<Serial>;
}

/// A backend's native objects of one kind. Indexing an empty slot panics.
pub struct Table<K, T> {
    slots: Vec<Option<T>>,
    kind: PhantomData<K>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self { slots: Vec::new(), kind: PhantomData }
    }
}

impl<K, T> Table<K, T> {
    /// Fills a slot.
    pub fn insert(&mut self, slot: Slot<K>, value: T) {
        let index = slot.index();
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        self.slots[index] = Some(value);
    }

    /// Empties a slot.
    pub fn remove(&mut self, slot: Slot<K>) -> Option<T> {
        self.slots.get_mut(slot.index())?.take()
    }

    /// Empties the slot of `object`, if it is of this table's kind.
    pub fn remove_any(&mut self, object: AnyHandle) -> Option<T>
    where
        K: crate::Kind,
    {
        self.remove(object.downcast::<K>()?.slot())
    }

    /// Empties every slot.
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.slots.drain(..).flatten()
    }
}

impl<K, T> Index<Slot<K>> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: Slot<K>) -> &T {
        self.slots[slot.index()].as_ref().expect("the device passes only live slots")
    }
}

impl<K, T> IndexMut<Slot<K>> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot<K>) -> &mut T {
        self.slots[slot.index()].as_mut().expect("the device passes only live slots")
    }
}
