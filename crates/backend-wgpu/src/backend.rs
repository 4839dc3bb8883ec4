//! The [`Backend`] trait. wgpu checks everything again, so no call here can be unsound; whatever it
//! refuses is a bug of ours, and is reported as one.

use std::{sync::Arc, time::Duration};

use drp2_core::{
    AdapterInfo, AnyHandle, Backend, Capabilities, Extent3d, Object, Reserves, Result, Serial,
    Slot, SurfaceConfig, SurfaceSupport, TexelLayout, faults, kind,
    list::{CommandList, TextureBox},
    require,
};

use crate::{
    Wgpu, conv,
    objects::{BindGroup, Sampler},
    pipeline::{ComputePipeline, RenderPipeline},
    record::Recorder,
    rules,
    spare::Shape,
    surface::Surface,
    texture::Texture,
};

impl Backend for Wgpu {
    fn adapter(&self) -> &AdapterInfo {
        &self.adapter
    }

    fn capabilities(&self) -> &Capabilities {
        &self.gpu.capabilities
    }

    /// wgpu does not say what it pools itself, and finds what it has allocated only by walking it all.
    fn reserves(&self) -> Reserves {
        let (pooled, staging_bytes) =
            (self.objects.spare_buffers.tally(), self.queue.staging_bytes());
        Reserves { pooled, staging_bytes, ..Reserves::default() }
    }

    fn reopen(&mut self) -> Result<Self> {
        let adopted =
            || faults::CANNOT_REOPEN.error().detail("its wgpu device is the application's");
        Self::new(&self.origin.as_ref().ok_or_else(adopted)?.options)
    }

    unsafe fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result {
        let (label, usage) = (conv::label(buffer.label()), conv::buffer_usage(buffer.usage));
        let shape = Shape::of(buffer.size_bytes, usage, buffer.label());
        let spare = shape.and_then(|shape| self.objects.spare_buffers.take(shape));
        if spare.is_some() {
            self.helpers.backlog.zero(buffer.slot());
        }
        let create = || self.gpu.checked(|| self.gpu.buffer(label, buffer.size_bytes, usage));
        let native = spare.map_or_else(create, Ok)?;
        self.objects.shapes.insert(buffer.slot(), shape);
        self.objects.buffers.insert(buffer.slot(), native);
        Ok(())
    }

    unsafe fn create_texture(&mut self, texture: &Object<kind::Texture>) -> Result {
        let native = self.gpu.checked(|| Ok(Texture::new(&self.gpu, texture)))?;
        self.objects.textures.insert(texture.slot(), native);
        Ok(())
    }

    unsafe fn create_sampler(&mut self, sampler: &Object<kind::Sampler>) -> Result {
        let native = self.gpu.checked(|| Ok(Sampler::new(&self.gpu, sampler)))?;
        self.objects.samplers.insert(sampler.slot(), native);
        Ok(())
    }

    /// Each pipeline rewrites its own copy.
    unsafe fn create_shader_module(&mut self, _: &Object<kind::ShaderModule>) -> Result {
        Ok(())
    }

    /// Each pipeline derives its own.
    unsafe fn create_bind_group_layout(&mut self, _: &Object<kind::BindGroupLayout>) -> Result {
        Ok(())
    }

    unsafe fn create_bind_group(&mut self, group: &Object<kind::BindGroup>) -> Result {
        let native = BindGroup::new(&self.gpu, &mut self.objects, group)?;
        self.objects.bind_groups.insert(group.slot(), native);
        Ok(())
    }

    unsafe fn create_render_pipeline(&mut self, pipeline: &Object<kind::RenderPipeline>) -> Result {
        let native = RenderPipeline::new(&self.gpu, pipeline)?;
        self.objects.render_pipelines.insert(pipeline.slot(), native);
        Ok(())
    }

    unsafe fn create_compute_pipeline(
        &mut self,
        pipeline: &Object<kind::ComputePipeline>,
    ) -> Result {
        let native = ComputePipeline::new(&self.gpu, pipeline)?;
        self.objects.compute_pipelines.insert(pipeline.slot(), native);
        Ok(())
    }

    unsafe fn create_query_set(&mut self, set: &Object<kind::QuerySet>) -> Result {
        let (label, ty) = (conv::label(set.label()), conv::query_type(set.query_type));
        let desc = wgpu::QuerySetDescriptor { label, ty, count: set.count.max(1) };
        let native = self.gpu.checked(|| Ok(self.gpu.device.create_query_set(&desc)))?;
        self.objects.query_sets.insert(set.slot(), native);
        Ok(())
    }

    unsafe fn create_recording(&mut self, recording: &Object<kind::Recording>) -> Result {
        let Self { gpu, objects, helpers, .. } = self;
        let native =
            gpu.checked(|| Recorder { gpu, objects, helpers }.recording(&recording.list))?;
        objects.recordings.insert(recording.slot(), Arc::new(native));
        Ok(())
    }

    fn timestamp_period_ns(&self) -> f32 {
        self.queue.native.get_timestamp_period()
    }

    fn save_pipelines(&mut self) -> Result<Vec<u8>> {
        let cache = self.gpu.cache.as_ref();
        self.gpu.checked(|| Ok(cache.and_then(wgpu::PipelineCache::get_data).unwrap_or_default()))
    }

    unsafe fn load_pipelines(&mut self, data: &[u8]) -> Result<bool> {
        // SAFETY: the trait's contract is that `save_pipelines` gave these bytes.
        Ok(unsafe { self.gpu.start_cache(Some(data)) })
    }

    unsafe fn create_surface(&mut self, surface: &Object<kind::Surface>) -> Result<SurfaceSupport> {
        let Some(origin) = &self.origin else {
            let why = "the wgpu device is adopted, and only its own instance can make a surface";
            let fix = "make the surface with wgpu and adopt each frame's texture, or open a device with Wgpu::new";
            return Err(faults::CANNOT_PRESENT.error().detail(why).hint(fix));
        };
        let native = Surface::new(&self.gpu, &origin.adapter, Arc::clone(&surface.window))?;
        let support = native.support.clone();
        self.surfaces.insert(surface.slot(), native);
        Ok(support)
    }

    unsafe fn acquire(
        &mut self,
        surface: Slot<kind::Surface>,
        config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        self.surfaces[surface].acquire(&self.gpu, config)
    }

    unsafe fn create_surface_texture(
        &mut self,
        surface: Slot<kind::Surface>,
        texture: &Object<kind::Texture>,
    ) -> Result {
        let mut image = Texture::of(self.surfaces[surface].image()?.clone(), texture, false);
        image.is_surface_image = true;
        self.objects.textures.insert(texture.slot(), image);
        Ok(())
    }

    unsafe fn present(&mut self, surface: Slot<kind::Surface>, _: Slot<kind::Texture>) -> Result {
        self.presents.push(surface);
        Ok(())
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        if let Some(surface) = object.downcast::<kind::Surface>() {
            self.presents.retain(|&due| due != surface.slot());
            self.surfaces[surface.slot()].disconnect(&self.gpu);
            self.surfaces.remove(surface.slot());
        }
        if let Some(buffer) = object.downcast::<kind::Buffer>() {
            self.helpers.backlog.forget(buffer.slot());
        }
        self.objects.remove(&self.gpu, object);
    }

    unsafe fn write_buffer(
        &mut self,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        self.write_bytes(buffer, offset_bytes, data)?;
        self.queue.unsent_bytes += data.len() as u64;
        Ok(())
    }

    unsafe fn write_texture(
        &mut self,
        region: TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        self.write_texels(&region, layout, data)?;
        let (format, size) = (self.objects.textures[region.texture].format, region.size);
        self.queue.unsent_bytes += TexelLayout::tight(format, size).footprint_bytes(format, size);
        Ok(())
    }

    unsafe fn run(&mut self, list: &CommandList) -> Result {
        if self.helpers.backlog.take_copies(list) {
            return Ok(());
        }
        self.record(|recorder, encoder| recorder.list(encoder, list))
    }

    unsafe fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) -> Result {
        let range = offset_bytes..offset_bytes + readback.size_bytes;
        let native =
            self.record(|recorder, encoder| recorder.read_buffer(encoder, buffer, range))?;
        self.objects.readbacks.insert(readback.slot(), native);
        Ok(())
    }

    unsafe fn read_texture(
        &mut self,
        readback: &Object<kind::Readback>,
        region: TextureBox,
    ) -> Result {
        let usage = self.objects.textures[region.texture].native.usage();
        require!(
            usage.contains(wgpu::TextureUsages::COPY_SRC),
            rules::ADOPTED_TEXTURE_READ.error()
        );
        let native = self.record(|recorder, encoder| recorder.read_texture(encoder, &region))?;
        self.objects.readbacks.insert(readback.slot(), native);
        Ok(())
    }

    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]> {
        self.objects.readbacks[readback].bytes()
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        let index = self.send()?;
        self.queue.sent(serial, index);
        for surface in self.presents.drain(..) {
            self.surfaces[surface].present(&self.gpu, &self.queue.native);
        }
        self.objects.spare.note_submission();
        self.objects.spare_buffers.note_submission(serial);
        Ok(())
    }

    fn poll(&mut self) -> Result<Serial> {
        self.queue.poll(&self.gpu)
    }

    unsafe fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<Serial> {
        self.queue.wait(&self.gpu, serial, timeout)
    }
}

impl Drop for Wgpu {
    fn drop(&mut self) {
        // A lost device has nothing left to wait for.
        let _ = self.queue.wait_for_all(&self.gpu);
        self.surfaces.drain().for_each(|mut surface| surface.disconnect(&self.gpu));
    }
}
