//! Faults and stalls on any backend, for tests.

use std::time::{Duration, Instant};

use drp2_core::{
    AdapterInfo, AnyHandle, Backend, Capabilities, Control, Extent3d, Mapping, MemoryNeeds, Object,
    Reserves, ResourceDesc, Result, Serial, Slot, SurfaceConfig, SurfaceSupport, TexelLayout, kind,
    list::{CommandList, TextureBox},
};

use super::AnyBackend;

/// A backend that fails, is lost or holds back completion when its [`Control`] says so, and
/// otherwise passes each call on to another.
///
/// ```no_run
/// use drp2::{Device, backend::{AnyBackend, Faulty}};
///
/// let faulty = Faulty::new(AnyBackend::best(None)?);
/// let control = faulty.control();
/// let mut device: Device = Device::new(faulty.into());
/// control.lose_device();
/// assert!(device.is_lost());
/// device.recover()?;
/// # Ok::<(), drp2::Error>(())
/// ```
pub struct Faulty<B = AnyBackend> {
    control: Control,
    inner: B,
}

impl<B: Backend> Faulty<B> {
    /// One that does all that `backend` does, until told otherwise.
    pub fn new(backend: B) -> Self {
        Self { control: Control::default(), inner: backend }
    }

    /// A remote control, which goes on working once a device owns the backend, and after a recovery.
    pub fn control(&self) -> Control {
        self.control.clone()
    }
}

macro_rules! unless_faulted {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty, makes $objects:literal;)*) => {$(
        unsafe fn $name(&mut self, $($argument: $type),*) -> Result<$output> {
            self.control.take_fault()?;
            // SAFETY: the caller's guarantees are about the backend that is inside.
            let output = unsafe { self.inner.$name($($argument),*) }?;
            self.control.count_objects($objects);
            Ok(output)
        }
    )*};
}

impl<B: Backend> Backend for Faulty<B> {
    unless_faulted! {
        create_buffer(buffer: &Object<kind::Buffer>) -> (), makes 1;
        create_upload(buffer: &Object<kind::Buffer>) -> Option<Mapping>, makes 1;
        create_texture(texture: &Object<kind::Texture>) -> (), makes 1;
        create_sampler(sampler: &Object<kind::Sampler>) -> (), makes 1;
        create_shader_module(shader: &Object<kind::ShaderModule>) -> (), makes 1;
        create_bind_group_layout(layout: &Object<kind::BindGroupLayout>) -> (), makes 1;
        create_bind_group(group: &Object<kind::BindGroup>) -> (), makes 1;
        create_render_pipeline(pipeline: &Object<kind::RenderPipeline>) -> (), makes 1;
        create_compute_pipeline(pipeline: &Object<kind::ComputePipeline>) -> (), makes 1;
        create_query_set(set: &Object<kind::QuerySet>) -> (), makes 1;
        create_recording(recording: &Object<kind::Recording>) -> (), makes 1;
        create_heap(heap: &Object<kind::Heap>) -> (), makes 1;
        create_surface(surface: &Object<kind::Surface>) -> SurfaceSupport, makes 1;
        create_surface_texture(of: Slot<kind::Surface>, texture: &Object<kind::Texture>) -> (), makes 1;
        memory_needs(resource: &ResourceDesc) -> Option<MemoryNeeds>, makes 0;
        load_pipelines(data: &[u8]) -> bool, makes 0;
        acquire(surface: Slot<kind::Surface>, config: &SurfaceConfig) -> Option<Extent3d>, makes 0;
        present(surface: Slot<kind::Surface>, texture: Slot<kind::Texture>) -> (), makes 0;
        write_buffer(buffer: Slot<kind::Buffer>, offset_bytes: u64, data: &[u8]) -> (), makes 0;
        write_texture(region: TextureBox, layout: TexelLayout, data: &[u8]) -> (), makes 0;
        run(list: &CommandList) -> (), makes 0;
        read_buffer(to: &Object<kind::Readback>, from: Slot<kind::Buffer>, at: u64) -> (), makes 1;
        read_texture(to: &Object<kind::Readback>, from: TextureBox) -> (), makes 1;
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
        self.control.take_fault()?;
        self.inner.save_pipelines()
    }

    fn reopen(&mut self) -> Result<Self> {
        self.control.take_reopening_fault()?;
        let inner = self.inner.reopen()?;
        Ok(Self { control: self.control.restart(), inner })
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        self.control.count_objects(-1);
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.destroy(object) }
    }

    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]> {
        self.control.progress()?;
        // SAFETY: we report no serial before the backend inside has.
        unsafe { self.inner.readback_bytes(readback) }
    }

    unsafe fn is_exact(&self, readback: Slot<kind::Readback>) -> bool {
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.is_exact(readback) }
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        self.control.take_fault()?;
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.inner.submit(serial) }?;
        self.control.submit(serial);
        Ok(())
    }

    fn poll(&mut self) -> Result<Serial> {
        Ok(self.control.progress()?.min(self.inner.poll()?))
    }

    unsafe fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<Serial> {
        let start = Instant::now();
        let allowed = self.control.wait(serial, timeout)?;
        // SAFETY: the caller's guarantees are about the backend that is inside.
        Ok(allowed
            .min(unsafe { self.inner.wait(serial, timeout.saturating_sub(start.elapsed())) }?))
    }
}
