//! The owner of every GPU object, and the only caller of a backend.
//!
//! The `unsafe` calls in this module rest on three facts, which [`Backend`] asks for:
//!
//! - **Checked**: the arguments come from `drp2_validate`, against the backend's own capabilities.
//! - **Live**: an object that `Objects` returns, or that anything holds, has not been destroyed.
//! - **Stamped**: each object that queued work names is stamped with that work's serial, and is
//!   destroyed only once that serial has completed.

#[cfg(feature = "wgpu")]
mod adopt;
mod counters;
mod create;
#[cfg(feature = "vulkan")]
pub(crate) mod embed;
mod heap;
mod ledger;
mod pipeline_cache;
mod query;
mod queue;
mod readback;
mod recover;
mod release;
mod surface;
mod upload;

pub use counters::Counters;
use drp2_core::{
    AdapterInfo, AnyHandle, Backend, BindGroupLayout, Buffer, BufferDesc, Capabilities, Handle,
    LayoutEntry, ObjectKind, Readback, Restrictions, Result, Subject, Texture, TextureDesc,
};
use drp2_validate::{Objects, Stored, record::Recorder};
use foldhash::HashSet;
pub(crate) use queue::SERIAL_UNKNOWN;
pub use queue::Waited;
pub use recover::ShutdownReport;
pub use release::Bequest;
pub use upload::Upload;

use self::{
    ledger::Ledger,
    queue::Queue,
    release::{Graveyard, Orphans},
    surface::Screens,
    upload::Uploads,
};
use crate::{Encoder, backend::AnyBackend};

pub(crate) const RULES: &[&[&drp2_core::Rule]] = &[heap::RULES, queue::RULES, surface::RULES];

/// A GPU, with every call checked.
///
/// Objects are named by small `Copy` handles, and live until they are [released](Self::release)
/// or the device is dropped. A refused call changes nothing. Writes, submitted work and reads take
/// effect in the order of the calls, with no barriers to write.
///
/// ```
/// # #[cfg(feature = "null")] {
/// use drp2::{BufferUsage, Device, backend::Null};
///
/// let mut device = Device::new(Null::new());
/// let source = device.create_buffer_with("source", BufferUsage::COPY_SRC, &[1, 2, 3])?;
/// let copy = device.create_buffer("copy", 4, BufferUsage::COPY_DST | BufferUsage::MAP_READ)?;
///
/// let mut encoder = device.encoder("move")?;
/// encoder.copy_buffer_to_buffer(source, copy, 1)?;
/// device.submit([encoder.finish()?])?;
/// device.release(source)?;
///
/// assert_eq!(device.read_buffer(copy)?, [0, 1, 2, 3]);
/// # }
/// # Ok::<(), drp2::Error>(())
/// ```
pub struct Device<B: Backend = AnyBackend> {
    /// First, so that a drop takes the lent memory back before the backend frees it.
    uploads: Uploads,
    backend: B,
    restrictions: Restrictions,
    objects: Objects,
    queue: Queue,
    graveyard: Graveyard,
    orphans: Orphans,
    screens: Screens,
    ledger: Ledger,
    /// What has been created since [`watch_creations`](Self::watch_creations) began.
    creations: Option<Vec<AnyHandle>>,
    /// Tickets from before a recovery, which have yet to be told of the loss.
    lost_readbacks: HashSet<Readback>,
}

fn objects_for(backend: &impl Backend, restrictions: &Restrictions) -> Objects {
    let mut capabilities = backend.capabilities().clone();
    capabilities.restrict(restrictions);
    let languages = drp2_validate::shader::FORMATS;
    capabilities.supported_shader_formats.retain(|format| languages.contains(format));
    Objects::new(capabilities)
}

impl Device {
    /// A device on the best backend and adapter that can draw.
    pub fn open() -> Result<Self> {
        AnyBackend::best(None).map(Self::new)
    }
}

impl<B: Backend> Device<B> {
    /// A device on `backend`.
    pub fn new(backend: B) -> Self {
        Self::restricted(backend, &Restrictions::default())
    }

    /// A device that refuses whatever a lesser one, as `restrictions` describes it, would.
    pub fn restricted(backend: B, restrictions: &Restrictions) -> Self {
        let (objects, restrictions) = (objects_for(&backend, restrictions), restrictions.clone());
        let (uploads, queue, graveyard, orphans, creations, lost_readbacks) = Default::default();
        Self {
            uploads,
            backend,
            restrictions,
            objects,
            queue,
            graveyard,
            orphans,
            screens: Screens::default(),
            ledger: Ledger::default(),
            creations,
            lost_readbacks,
        }
    }

    /// The backend, for what is particular to it.
    pub fn backend(&self) -> &B {
        &self.backend
    }

    /// What it runs on.
    pub fn adapter(&self) -> &AdapterInfo {
        self.backend.adapter()
    }

    /// What it can do.
    pub fn capabilities(&self) -> &Capabilities {
        self.objects.capabilities()
    }

    /// The label that a live object was created with.
    pub fn label<K: Stored>(&self, handle: Handle<K>) -> Result<&str> {
        self.objects.get(handle).map(|object| object.label())
    }

    /// The description of a live buffer.
    pub fn buffer_desc(&self, buffer: Buffer) -> Result<BufferDesc> {
        self.objects.get(buffer).map(|buffer| **buffer)
    }

    /// The description of a live texture.
    pub fn texture_desc(&self, texture: Texture) -> Result<TextureDesc> {
        self.objects.get(texture).map(|texture| **texture)
    }

    /// The entries of a live layout, by binding number.
    pub fn layout_entries(&self, layout: BindGroupLayout) -> Result<&[LayoutEntry]> {
        self.objects.get(layout).map(|layout| &*layout.entries)
    }

    /// Starts recording.
    pub fn encoder(&self, label: &str) -> Result<Encoder> {
        (Recorder::new(&self.objects, label).map(Encoder))
            .map_err(|error| error.about(Subject::labelled(ObjectKind::Encoder, label)))
    }

    pub(crate) fn objects(&self) -> &Objects {
        &self.objects
    }
}

impl<B: Backend> std::fmt::Debug for Device<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Device").field(self.adapter()).field(&self.objects.census().total).finish()
    }
}
