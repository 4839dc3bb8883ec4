//! Creating objects. Each takes a label, which errors and graphics debuggers show.

use std::panic::{self, AssertUnwindSafe};

use drp2_core::{
    AnyHandle, Backend, BindGroup, BindGroupEntry, BindGroupLayout, Buffer, BufferDesc,
    BufferUsage, Code, ComputePipeline, ComputePipelineDesc, Handle, LayoutEntry, Object,
    ObjectKind, Placement, Recording, RenderPipeline, RenderPipelineDesc, Result, Sampler,
    SamplerDesc, ShaderDesc, ShaderModule, Subject, Texture, TextureDesc, TextureView,
    TextureViewDesc, info::TextureViewInfo,
};
use drp2_validate::{
    Objects, Stored, binding, buffer, pipeline, record::Recorder, sampler, shader, texture,
};

use super::Device;
use crate::CommandBuffer;

impl<B: Backend> Device<B> {
    /// A buffer of zeros.
    pub fn create_buffer(
        &mut self,
        label: &str,
        size_bytes: u64,
        usage: BufferUsage,
    ) -> Result<Buffer> {
        let desc = BufferDesc { size_bytes, usage };
        let check = |objects: &mut Objects| {
            buffer::check_desc(objects.capabilities(), &desc).map(|()| desc)
        };
        self.create(label, check, B::create_buffer)
    }

    /// A buffer that holds `data`. It has the usage `COPY_DST` as well.
    pub fn create_buffer_with(
        &mut self,
        label: &str,
        usage: BufferUsage,
        data: &[u8],
    ) -> Result<Buffer> {
        let buffer = self.create_buffer(label, data.len() as u64, usage | BufferUsage::COPY_DST)?;
        match self.write_buffer(buffer, 0, data) {
            Ok(()) => Ok(buffer),
            Err(error) => self.release(buffer).and(Err(error)),
        }
    }

    /// A texture of zeros.
    pub fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<Texture> {
        let check = |objects: &mut Objects| {
            texture::check_desc(objects.capabilities(), desc).map(|()| *desc)
        };
        self.create(label, check, B::create_texture)
    }

    /// A view of part of a texture, or of it in another shape. A whole texture needs none.
    pub fn create_texture_view(
        &mut self,
        label: &str,
        texture: Texture,
        desc: &TextureViewDesc,
    ) -> Result<TextureView> {
        if desc
            .format
            .is_some_and(|format| self.objects.get(texture).is_ok_and(|it| it.format != format))
        {
            self.require_own(texture, "viewed in another format")?;
        }
        let check = |objects: &mut Objects| {
            let texture = objects.hold(texture)?;
            let view = texture::check_view(objects.capabilities(), &texture, desc)?;
            Ok(TextureViewInfo { texture, view })
        };
        if let Ok(object) = self.objects.get(texture) {
            self.ledger.check_view(object, desc)?;
        }
        self.create(label, check, |_, _| Ok(()))
    }

    /// A sampler. Anisotropy needs all three filters linear, and is clamped to the device's limit.
    pub fn create_sampler(&mut self, label: &str, desc: &SamplerDesc) -> Result<Sampler> {
        let check = |objects: &mut Objects| sampler::check_desc(objects.capabilities(), desc);
        self.create(label, check, B::create_sampler)
    }

    /// One entry point of some WGSL, GLSL or SPIR-V.
    pub fn create_shader_module(&mut self, label: &str, desc: &ShaderDesc) -> Result<ShaderModule> {
        let check = |objects: &mut Objects| shader::check_desc(objects.capabilities(), desc);
        self.create(label, check, B::create_shader_module)
    }

    /// The shape of some bind groups.
    pub fn create_bind_group_layout(
        &mut self,
        label: &str,
        entries: &[LayoutEntry],
    ) -> Result<BindGroupLayout> {
        let check = |objects: &mut Objects| binding::check_layout(objects.capabilities(), entries);
        self.create(label, check, B::create_bind_group_layout)
    }

    /// A resource for each binding of `layout`.
    pub fn create_bind_group(
        &mut self,
        label: &str,
        layout: BindGroupLayout,
        entries: &[BindGroupEntry],
    ) -> Result<BindGroup> {
        let check = |objects: &mut Objects| binding::check_group(objects, layout, entries);
        self.ledger.check_group(&self.objects, layout, entries)?;
        self.create(label, check, B::create_bind_group)
    }

    /// A render pipeline. It is refused unless its layouts, vertex buffers and targets give its
    /// shaders all that they use.
    pub fn create_render_pipeline(
        &mut self,
        label: &str,
        desc: &RenderPipelineDesc,
    ) -> Result<RenderPipeline> {
        let check = |objects: &mut Objects| pipeline::check_render(objects, desc);
        self.create(label, check, B::create_render_pipeline)
    }

    /// A compute pipeline. It is refused unless its layouts have each binding that its shader uses.
    pub fn create_compute_pipeline(
        &mut self,
        label: &str,
        desc: &ComputePipelineDesc,
    ) -> Result<ComputePipeline> {
        let check = |objects: &mut Objects| pipeline::check_compute(objects, desc);
        self.create(label, check, B::create_compute_pipeline)
    }

    /// Keeps finished work, for [`Encoder::replay`](crate::Encoder::replay) to run any number of
    /// times without checking it again. Each run sees the contents that its resources have then.
    pub fn create_recording(&mut self, label: &str, work: &CommandBuffer) -> Result<Recording> {
        self.keep(label, &work.0)
    }

    pub(crate) fn keep(&mut self, label: &str, work: &Recorder) -> Result<Recording> {
        let mut textures = work.pinned().filter_map(AnyHandle::downcast);
        textures.try_for_each(|texture| self.require_own(texture, "part of a recording"))?;
        self.ledger.check_work(&self.objects, work)?;
        self.create(label, |objects| work.recording_info(objects), B::create_recording)
    }

    /// Runs the application's `work`, and returns what it created. If it
    /// panics, those are released.
    pub(crate) fn watch_creations<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<AnyHandle>) {
        let outer = self.creations.replace(Vec::new());
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        let created = std::mem::replace(&mut self.creations, outer).unwrap_or_default();
        match outcome {
            Ok(output) => (output, created),
            Err(panic) => {
                self.release_all(created);
                panic::resume_unwind(panic)
            }
        }
    }

    pub(super) fn create<K: Stored>(
        &mut self,
        label: &str,
        check: impl Fn(&mut Objects) -> Result<K::Info>,
        make: unsafe fn(&mut B, &Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        // SAFETY: the object's description is checked, and all that it holds is live.
        self.add(label, check, |backend, object| unsafe { make(backend, object) })
    }

    /// Checks an object, and adds it if `make` creates its native counterpart.
    pub(super) fn add<K: Stored>(
        &mut self,
        label: &str,
        check: impl Fn(&mut Objects) -> Result<K::Info>,
        make: impl FnMut(&mut B, &Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        self.add_placed(label, |objects| Ok((check(objects)?, None)), make)
    }

    /// As [`add`](Self::add), for an object that may lie in a heap.
    pub(super) fn add_placed<K: Stored>(
        &mut self,
        label: &str,
        check: impl Fn(&mut Objects) -> Result<(K::Info, Option<Placement>)>,
        mut make: impl FnMut(&mut B, &Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        profiling::scope!("Device::create", label);
        let mut attempt = |device: &mut Self| {
            let (info, placement) = check(&mut device.objects)?;
            let size_bytes = device.objects.check_budget::<K>(&info, placement.as_ref())?;
            if K::KIND == ObjectKind::Sampler {
                device.require_room_for_sampler()?;
            }
            device.make_room(size_bytes)?;
            device
                .objects
                .insert(label, info, placement, |object| make(&mut device.backend, object))
        };
        let added = match attempt(self) {
            // Whether there is memory must not depend on how far the GPU has come.
            Err(error) if error.code() == Code::OutOfMemory && !self.graveyard.is_empty() => {
                self.catch_up().and_then(|()| attempt(self))
            }
            added => added,
        };
        if let (Some(creations), Ok(handle)) = (&mut self.creations, &added) {
            creations.push(handle.erase());
        }
        added.map_err(|error| error.about(Subject::labelled(K::KIND, label)))
    }
}
