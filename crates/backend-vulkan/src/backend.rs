//! The [`Backend`] trait, each method handed to the part that does its work.

use std::time::Duration;

use drp2_core::{
    AdapterInfo, AnyHandle, Backend, Capabilities, Extent3d, Mapping, MemoryNeeds, Object,
    Reserves, ResourceDesc, Result, Serial, Slot, SurfaceConfig, SurfaceSupport, TexelLayout,
    faults::CANNOT_REOPEN,
    kind,
    list::{CommandList, TextureBox},
    require,
};

use crate::{
    Vulkan, buffer::Buffer, memory::Purpose, query::QuerySet, resource::Resource, surface::Surface,
    transfer::Readback,
};

/// A spare object is destroyed after lying unused for between one and two times this many submits.
pub(crate) const SUBMITS_PER_SWEEP: u64 = 256;

impl Backend for Vulkan {
    fn adapter(&self) -> &AdapterInfo {
        &self.gpu.adapter.info
    }

    fn capabilities(&self) -> &Capabilities {
        &self.gpu.adapter.capabilities
    }

    fn reserves(&self) -> Reserves {
        Reserves {
            pooled: self.store.pooled(),
            staging_bytes: self.ring.busy_bytes(self.queue.completed()),
            allocated_bytes: Some(self.store.memory.allocated_bytes() + self.heaps.size_bytes),
        }
    }

    fn reopen(&mut self) -> Result<Self> {
        require!(self.gpu.lender.is_none(), CANNOT_REOPEN.error());
        Self::new(&self.options)
    }

    unsafe fn create_upload(&mut self, buffer: &Object<kind::Buffer>) -> Result<Option<Mapping>> {
        self.queue.check()?;
        let block = self.store.block(&self.gpu, Purpose::Host, buffer.size_bytes)?;
        self.gpu.name(block.raw, buffer.label());
        let (native, mapping) = Buffer::lent(block, buffer.size_bytes);
        self.buffers.insert(buffer.slot(), native);
        Ok(mapping)
    }

    unsafe fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result {
        self.queue.check()?;
        let size_bytes = buffer.size_bytes;
        let native = match buffer.placement() {
            Some(placement) => self.place_buffer(buffer, placement)?,
            None => {
                Buffer::new(self.store.block(&self.gpu, Purpose::Buffer, size_bytes)?, size_bytes)
            }
        };
        self.gpu.name(native.block.raw, buffer.label());
        self.buffers.insert(buffer.slot(), native);
        Ok(())
    }

    unsafe fn create_texture(&mut self, texture: &Object<kind::Texture>) -> Result {
        self.queue.check()?;
        let native = match texture.placement() {
            Some(placement) => self.place_texture(texture, placement)?,
            None => self.store.texture(&self.gpu, texture)?,
        };
        self.gpu.name(native.raw, texture.label());
        self.textures.insert(texture.slot(), native);
        Ok(())
    }

    unsafe fn create_sampler(&mut self, sampler: &Object<kind::Sampler>) -> Result {
        self.queue.check()?;
        self.bindings.create_sampler(&self.gpu, sampler)
    }

    unsafe fn create_shader_module(&mut self, _: &Object<kind::ShaderModule>) -> Result {
        self.queue.check()
    }

    unsafe fn create_bind_group_layout(
        &mut self,
        layout: &Object<kind::BindGroupLayout>,
    ) -> Result {
        self.queue.check()?;
        self.bindings.create_layout(&self.gpu, layout)
    }

    unsafe fn create_bind_group(&mut self, group: &Object<kind::BindGroup>) -> Result {
        self.queue.check()?;
        self.bindings.create_group(&self.gpu, &self.buffers, &mut self.textures, group)
    }

    unsafe fn create_render_pipeline(&mut self, pipeline: &Object<kind::RenderPipeline>) -> Result {
        self.queue.check()?;
        self.pipelines.create_render(&self.gpu, &self.bindings, pipeline)
    }

    unsafe fn create_compute_pipeline(
        &mut self,
        pipeline: &Object<kind::ComputePipeline>,
    ) -> Result {
        self.queue.check()?;
        self.pipelines.create_compute(&self.gpu, &self.bindings, pipeline)
    }

    unsafe fn create_query_set(&mut self, set: &Object<kind::QuerySet>) -> Result {
        self.queue.check()?;
        self.queries.sets.insert(set.slot(), QuerySet::new(&self.gpu, &mut self.store, set)?);
        Ok(())
    }

    unsafe fn create_recording(&mut self, recording: &Object<kind::Recording>) -> Result {
        self.queue.check()?;
        self.create_replayable(recording)
    }

    fn timestamp_period_ns(&self) -> f32 {
        self.gpu.adapter.properties.limits.timestamp_period
    }

    fn save_pipelines(&mut self) -> Result<Vec<u8>> {
        self.queue.check()?;
        self.pipelines.cache.save(&self.gpu)
    }

    unsafe fn load_pipelines(&mut self, data: &[u8]) -> Result<bool> {
        self.queue.check()?;
        // SAFETY: the device has checked that the data is what was saved.
        unsafe { self.pipelines.cache.load(&self.gpu, data) }
    }

    unsafe fn memory_needs(&mut self, resource: &ResourceDesc) -> Result<Option<MemoryNeeds>> {
        self.queue.check()?;
        Ok(self.heaps.needs(&self.gpu, resource))
    }

    unsafe fn create_heap(&mut self, heap: &Object<kind::Heap>) -> Result {
        self.queue.check()?;
        self.allocate_heap(heap)
    }

    unsafe fn create_surface(&mut self, surface: &Object<kind::Surface>) -> Result<SurfaceSupport> {
        self.queue.check()?;
        let (native, support) = Surface::new(&self.gpu, surface.label(), surface.window.clone())?;
        self.surfaces.insert(surface.slot(), native);
        Ok(support)
    }

    unsafe fn acquire(
        &mut self,
        surface: Slot<kind::Surface>,
        config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        self.acquire_image(surface, config)
    }

    unsafe fn create_surface_texture(
        &mut self,
        surface: Slot<kind::Surface>,
        texture: &Object<kind::Texture>,
    ) -> Result {
        self.queue.check()?;
        let native = self.borrow_acquired(surface, texture)?;
        self.gpu.name(native.raw, texture.label());
        self.textures.insert(texture.slot(), native);
        Ok(())
    }

    unsafe fn present(
        &mut self,
        surface: Slot<kind::Surface>,
        texture: Slot<kind::Texture>,
    ) -> Result {
        self.queue_presentation(surface, texture)
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        self.repeats.forget(object);
        let resource = Resource::named(object).inspect(|&resource| self.heaps.remove(resource));
        if let Some(Resource::Texture(texture)) = resource {
            self.mips.iter_mut().for_each(|mips| mips.forget(texture));
            self.stand_ins.forget(&self.gpu, &mut self.store, texture);
        }
        if resource.is_some_and(|resource| self.destroy_foreign(resource)) {
            return;
        }
        if let Some(buffer) = self.buffers.remove_any(object) {
            self.store.recycle_block(&self.gpu, buffer.block);
        } else if let Some(readback) = self.readbacks.remove_any(object) {
            self.store.recycle_block(&self.gpu, readback.block);
        } else if let Some(texture) = self.textures.remove_any(object) {
            self.store.recycle_texture(&self.gpu, texture);
        } else if let Some(set) = self.queries.sets.remove_any(object) {
            set.destroy(&self.gpu, &mut self.store);
        } else if let Some(recording) = self.recordings.remove_any(object) {
            self.destroy_recording(recording);
        } else if let Some(surface) = object.downcast() {
            self.destroy_surface(surface.slot());
        } else {
            self.bindings.destroy(&self.gpu, object);
            self.pipelines.destroy(&self.gpu, object);
            self.heaps.destroy(&self.gpu, object);
        }
    }

    #[inline]
    unsafe fn write_buffer(
        &mut self,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        self.upload_bytes(buffer, offset_bytes, data)
    }

    unsafe fn write_texture(
        &mut self,
        region: TextureBox,
        layout: TexelLayout,
        data: &[u8],
    ) -> Result {
        self.upload_texels(region, layout, data)
    }

    unsafe fn run(&mut self, list: &CommandList) -> Result {
        self.prepare(list)?;
        let commands = self.queue.commands(&self.gpu)?;
        self.remember_list(list);
        // A host may drop its commands, or run them at a time that no step stands for.
        self.record(commands, list, self.journal.is_none());
        Ok(())
    }

    unsafe fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) -> Result {
        self.read_bytes(readback, buffer, offset_bytes)
    }

    unsafe fn read_texture(
        &mut self,
        readback: &Object<kind::Readback>,
        region: TextureBox,
    ) -> Result {
        self.read_texels(readback, &region)
    }

    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]> {
        self.queue.check()?;
        let Readback { block, size_bytes } = &mut self.readbacks[readback];
        // SAFETY: the caller has seen the copy complete, and it wrote every one of these bytes.
        Ok(unsafe { &*(std::ptr::from_ref(block.bytes(0..*size_bytes)) as *const [u8]) })
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        self.send()?;
        self.show_frames()?;
        self.queue.close_serial(serial);
        self.release_ring();
        self.indirect.release(&self.gpu, &mut self.store, self.queue.completed());
        self.repeats.release(&self.gpu, self.queue.completed());
        if serial.0.is_multiple_of(SUBMITS_PER_SWEEP) {
            self.repeats.sweep();
            self.store.sweep(&self.gpu);
            self.indirect.shed_scratch();
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Serial> {
        self.queue.poll(&self.gpu)
    }

    unsafe fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<Serial> {
        self.queue.wait(&self.gpu, serial, timeout)
    }
}
