//! The backend that needs no GPU.
//!
//! It moves real bytes for writes, copies, clears, resolves and readbacks. It runs no shader, and
//! knows which bytes one would have changed: see [`Backend::is_exact`].

mod contents;
mod texel;

use std::time::Duration;

use contents::{Contents, Memory};
use drp2_core::{
    AdapterInfo, AdapterKind, AnyHandle, Backend, Capabilities, Control, Extent3d, FormatFeatures,
    FormatSupport, Limits, Object, PresentMode, Result, ScalarKind, Serial, Slot, SurfaceConfig,
    SurfaceSupport, Table, TexelLayout, TextureFormat, TextureUsage, kind,
    list::{CommandList, TextureBox},
};

/// A backend with no GPU, for tests and for checking streams.
pub struct Null {
    adapter: AdapterInfo,
    capabilities: Capabilities,
    contents: Option<Contents>,
    readbacks: Table<kind::Readback, Memory>,
    control: Control,
}

impl Default for Null {
    fn default() -> Self {
        Self::new()
    }
}

impl Null {
    /// One that keeps the contents of buffers and textures, and completes work on submit.
    pub fn new() -> Self {
        Self::with(Limits::default(), Some(Contents::default()))
    }

    /// One that keeps no contents, and so has no limit on memory. Its readbacks are empty.
    pub fn without_contents() -> Self {
        Self::with(Limits { max_memory_size: u64::MAX, ..Limits::default() }, None)
    }

    /// The same, giving the verdicts of a device with these capabilities.
    #[must_use]
    pub fn with_capabilities(self, capabilities: Capabilities) -> Self {
        Self { capabilities, ..self }
    }

    fn with(limits: Limits, contents: Option<Contents>) -> Self {
        let (name, driver) = ("no GPU".to_owned(), String::new());
        let adapter = AdapterInfo { backend: "null", name, kind: AdapterKind::Other, driver };
        let mut capabilities = Capabilities::new(limits, desktop_support);
        capabilities.supports_fp64 = true;
        let (readbacks, control) = Default::default();
        Self { adapter, capabilities, contents, readbacks, control }
    }

    /// A remote control, which goes on working once a device owns the backend.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// A backend call that can fail, with `work` to do on the contents.
    fn call(&mut self, work: impl FnOnce(&mut Contents) -> Result) -> Result {
        self.control.take_fault()?;
        self.contents.as_mut().map_or(Ok(()), work)
    }

    fn create(&mut self, work: impl FnOnce(&mut Contents) -> Result) -> Result {
        self.call(work)?;
        self.control.count_objects(1);
        Ok(())
    }

    fn read(
        &mut self,
        readback: &Object<kind::Readback>,
        fill: impl FnOnce(&Contents) -> Result<Memory>,
    ) -> Result {
        let mut memory = Memory { bytes: Vec::new(), is_exact: false };
        self.create(|contents| fill(contents).map(|filled| memory = filled))?;
        self.readbacks.insert(readback.slot(), memory);
        Ok(())
    }
}

/// What an ordinary GPU that has a format can do with it.
fn desktop_support(format: TextureFormat) -> FormatSupport {
    if format.is_compressed() || format == TextureFormat::Rgb9e5Ufloat {
        return FormatSupport {
            features: FormatFeatures::TEXTURE | FormatFeatures::FILTER,
            sample_counts: 1,
        };
    }
    let is_color = format.is_color();
    let is_storage = is_color && format.channel() != drp2_core::Channel::Srgb;
    let mut features = FormatFeatures::TEXTURE | FormatFeatures::ATTACHMENT;
    let is_blendable = is_color && format.scalar_kind() == ScalarKind::Float;
    features.set(FormatFeatures::FILTER | FormatFeatures::BLEND, is_blendable);
    features.set(FormatFeatures::STORAGE | FormatFeatures::STORAGE_READ_WRITE, is_storage);
    FormatSupport { features, sample_counts: 1 | 2 | 4 | 8 }
}

impl Backend for Null {
    fn adapter(&self) -> &AdapterInfo {
        &self.adapter
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn reopen(&mut self) -> Result<Self> {
        let (limits, contents) = (self.capabilities.limits, self.contents.as_ref());
        let blank = Self::with(limits, contents.map(|_| Contents::default()));
        Ok(Self {
            control: self.control.restart(),
            ..blank.with_capabilities(self.capabilities.clone())
        })
    }

    unsafe fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result {
        self.create(|contents| contents.add_buffer(buffer))
    }

    unsafe fn create_texture(&mut self, texture: &Object<kind::Texture>) -> Result {
        self.create(|contents| contents.add_texture(texture))
    }

    unsafe fn create_sampler(&mut self, _: &Object<kind::Sampler>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_shader_module(&mut self, _: &Object<kind::ShaderModule>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_bind_group_layout(&mut self, _: &Object<kind::BindGroupLayout>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_bind_group(&mut self, _: &Object<kind::BindGroup>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_render_pipeline(&mut self, _: &Object<kind::RenderPipeline>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_compute_pipeline(&mut self, _: &Object<kind::ComputePipeline>) -> Result {
        self.create(|_| Ok(()))
    }

    unsafe fn create_query_set(&mut self, set: &Object<kind::QuerySet>) -> Result {
        self.create(|contents| {
            contents.add_query_set(set);
            Ok(())
        })
    }

    unsafe fn create_recording(&mut self, recording: &Object<kind::Recording>) -> Result {
        self.create(|contents| {
            contents.add_recording(recording);
            Ok(())
        })
    }

    /// It never touches the window, and its frames go nowhere.
    unsafe fn create_surface(&mut self, _: &Object<kind::Surface>) -> Result<SurfaceSupport> {
        self.create(|_| Ok(()))?;
        Ok(SurfaceSupport {
            formats: vec![TextureFormat::Bgra8UnormSrgb, TextureFormat::Bgra8Unorm],
            present_modes: PresentMode::ALL.to_vec(),
            usage: TextureUsage::RENDER_ATTACHMENT
                | TextureUsage::COPY_SRC
                | TextureUsage::COPY_DST,
        })
    }

    unsafe fn acquire(
        &mut self,
        _: Slot<kind::Surface>,
        config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        self.call(|_| Ok(())).map(|()| Some(Extent3d::d2(config.width, config.height)))
    }

    unsafe fn create_surface_texture(
        &mut self,
        _: Slot<kind::Surface>,
        texture: &Object<kind::Texture>,
    ) -> Result {
        self.create(|contents| contents.add_texture(texture))
    }

    unsafe fn present(&mut self, _: Slot<kind::Surface>, _: Slot<kind::Texture>) -> Result {
        self.call(|_| Ok(()))
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        self.control.count_objects(-1);
        self.readbacks.remove_any(object);
        if let Some(contents) = &mut self.contents {
            contents.remove(object);
        }
    }

    unsafe fn write_buffer(
        &mut self,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        self.call(|contents| {
            contents.write_buffer(buffer, offset_bytes, data);
            Ok(())
        })
    }

    unsafe fn write_texture(
        &mut self,
        region: TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        self.call(|contents| {
            contents.write_texture(region, layout, data);
            Ok(())
        })
    }

    unsafe fn run(&mut self, list: &CommandList) -> Result {
        self.call(|contents| contents.run(list))
    }

    unsafe fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) -> Result {
        self.read(readback, |all| all.read_buffer(buffer, offset_bytes, readback.size_bytes))
    }

    unsafe fn read_texture(
        &mut self,
        readback: &Object<kind::Readback>,
        region: TextureBox,
    ) -> Result {
        self.read(readback, |contents| contents.read_texture(region))
    }

    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]> {
        self.control.progress().map(|_| &*self.readbacks[readback].bytes)
    }

    unsafe fn is_exact(&self, readback: Slot<kind::Readback>) -> bool {
        self.readbacks[readback].is_exact
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        self.control.take_fault()?;
        self.control.submit(serial);
        Ok(())
    }

    fn poll(&mut self) -> Result<Serial> {
        self.control.progress()
    }

    unsafe fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<Serial> {
        self.control.wait(serial, timeout)
    }
}
