//! Captures of a typed [`Device`](crate::Device): what reaches its backend, as DRP2 commands.

mod objects;
mod present;
mod tape;
mod work;

use std::{io::Write, time::Duration};

use drp2_core::{
    AdapterInfo, AnyHandle, Backend, Capabilities, Command, Extent3d, Id, Kind, Object, ObjectKind,
    Reserves, Result, Serial, Slot, SurfaceConfig, SurfaceSupport, Table, TexelLayout, TextureDesc,
    command::{Features, HelloRenderer, Version},
    kind,
    list::{CommandList, TextureBox},
};
use drp2_wire::Target;
use foldhash::HashMap;
pub(crate) use tape::Tape;

use crate::{Profile, backend::AnyBackend, command::Extension};

drp2_core::rules! {
    CAPTURE_LATE: InvalidState, Semantic, "a recording would lack the commands that have run",
        "start recording before the session's first command";
    CAPTURE_WRITE: Internal, Execution, "the capture could not be written, and has ended",
        "make room for it, or write it elsewhere; its whole frames still replay";
}

/// A backend that writes down all that it is asked to do, and passes it on to another.
///
/// The capture replays on any backend, with `drp2 run` or `drp2 compare`, and each read comes back
/// as a reply. Each submission ends a frame, which is flushed before the GPU sees it, so a crash
/// leaves the work that caused it. If writing fails, one submit returns the failure, and its work
/// goes with the next.
///
/// A surface's image is an ordinary texture in the capture, and presenting copies it to the target.
/// It offers no heaps, so each resource has memory of its own.
///
/// ```no_run
/// use drp2::{Device, backend::{AnyBackend, Capture}};
///
/// let capture = Capture::new(AnyBackend::best(None)?, std::fs::File::create("bug.jsonl")?)?;
/// let device: Device = Device::new(capture.into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Capture<B = AnyBackend> {
    scribe: Scribe,
    inner: B,
}

impl<B: Backend> Capture<B> {
    /// Begins a capture of `backend`.
    pub fn new(backend: B, output: impl Write + Send + 'static) -> Result<Self> {
        let profile = Profile::Tracked;
        let extensions = Extension::ALL.iter().map(|extension| extension.token());
        let features = profile.feature().into_iter().chain(extensions);
        let hello = HelloRenderer {
            version: Version::CURRENT,
            client_name: format!("capture on {}", backend.adapter().name),
            requested_features: Features::Names(features.map(str::to_owned).collect()),
        };
        let reply = profile.answer(&hello);
        let mut tape = Tape::new(output, Some(profile))?;
        tape.write(&Command::HelloRenderer(Box::new(hello)));
        tape.write(&Command::RendererHelloReply(Box::new(reply)));
        Ok(Self { scribe: Scribe { tape, ..Scribe::default() }, inner: backend })
    }
}

/// Gives objects ids, and writes the commands.
#[derive(Default)]
struct Scribe {
    tape: Tape,
    last_id: Id,
    /// By slot.
    ids: HashMap<(ObjectKind, usize), Id>,
    textures: Table<kind::Texture, TextureDesc>,
    /// What the last presented frame was copied to.
    target: Option<Target>,
    /// The views that were made for each bind group, recording and command list.
    views: HashMap<Id, Vec<Id>>,
}

impl Scribe {
    fn fresh_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn name<K: Kind>(&mut self, object: &Object<K>) -> (Id, String) {
        let id = self.fresh_id();
        self.ids.insert((K::KIND, object.slot().index()), id);
        (id, object.label().to_owned())
    }

    fn id<K: Kind>(&self, slot: Slot<K>) -> Id {
        self.ids[&(K::KIND, slot.index())]
    }

    fn write(&mut self, command: Command) {
        self.tape.write(&command);
    }
}

macro_rules! written_once_done {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        unsafe fn $name(&mut self, $($argument: $type),*) -> Result {
            // SAFETY: the caller's guarantees are about the backend that is inside.
            unsafe { self.inner.$name($($argument),*) }?;
            self.scribe.$name($($argument),*);
            Ok(())
        }
    )*};
}

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        unsafe fn $name(&mut self, $($argument: $type),*) -> $output {
            // SAFETY: the caller's guarantees are about the backend that is inside.
            unsafe { self.inner.$name($($argument),*) }
        }
    )*};
}

impl<B: Backend> Backend for Capture<B> {
    written_once_done! {
        create_buffer(buffer: &Object<kind::Buffer>);
        create_texture(texture: &Object<kind::Texture>);
        create_sampler(sampler: &Object<kind::Sampler>);
        create_shader_module(shader: &Object<kind::ShaderModule>);
        create_bind_group_layout(layout: &Object<kind::BindGroupLayout>);
        create_bind_group(group: &Object<kind::BindGroup>);
        create_render_pipeline(pipeline: &Object<kind::RenderPipeline>);
        create_compute_pipeline(pipeline: &Object<kind::ComputePipeline>);
        create_query_set(set: &Object<kind::QuerySet>);
        create_recording(recording: &Object<kind::Recording>);
        create_surface_texture(surface: Slot<kind::Surface>, image: &Object<kind::Texture>);
        present(surface: Slot<kind::Surface>, image: Slot<kind::Texture>);
        write_buffer(buffer: Slot<kind::Buffer>, offset_bytes: u64, data: &[u8]);
        write_texture(region: TextureBox, layout: TexelLayout, data: &[u8]);
        run(list: &CommandList);
        read_buffer(readback: &Object<kind::Readback>, buffer: Slot<kind::Buffer>, offset: u64);
        read_texture(readback: &Object<kind::Readback>, region: TextureBox);
    }

    passed_on! {
        create_surface(surface: &Object<kind::Surface>) -> Result<SurfaceSupport>;
        acquire(surface: Slot<kind::Surface>, config: &SurfaceConfig) -> Result<Option<Extent3d>>;
        load_pipelines(data: &[u8]) -> Result<bool>;
        readback_bytes(readback: Slot<kind::Readback>) -> Result<&[u8]>;
        wait(serial: Serial, timeout: Duration) -> Result<Serial>;
    }

    fn adapter(&self) -> &AdapterInfo {
        self.inner.adapter()
    }

    fn capabilities(&self) -> &Capabilities {
        self.inner.capabilities()
    }

    fn reserves(&self) -> Reserves {
        self.inner.reserves()
    }

    fn timestamp_period_ns(&self) -> f32 {
        self.inner.timestamp_period_ns()
    }

    fn save_pipelines(&mut self) -> Result<Vec<u8>> {
        self.inner.save_pipelines()
    }

    /// The capture goes on. In a replay, the objects of the lost device live on unused.
    fn reopen(&mut self) -> Result<Self> {
        Ok(Self { inner: self.inner.reopen()?, scribe: std::mem::take(&mut self.scribe) })
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        self.scribe.destroy(object);
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.destroy(object) }
    }

    unsafe fn is_exact(&self, readback: Slot<kind::Readback>) -> bool {
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.is_exact(readback) }
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        self.scribe.tape.end_frame()?;
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.submit(serial) }
    }

    fn poll(&mut self) -> Result<Serial> {
        self.inner.poll()
    }
}
