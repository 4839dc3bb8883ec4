//! Plain Vulkan through ash, with no checks, no tracking and no robust access.
//!
//! Each pass starts with one barrier, images stay in the general layout, and writes go straight
//! into mapped memory, except for bulk data.
//!
//! The `unsafe` calls here rest on one fact: **the workloads are valid**. They keep the rules in
//! [`super`], drp2 and wgpu accept the same calls, and the tests run them under the Khronos layer.

mod context;
mod objects;
mod pipelines;
mod record;

use anyhow::{Context as _, Result};
use ash::vk;
use gpu_allocator::MemoryLocation;
use smallvec::SmallVec;

use self::{
    context::Context,
    objects::{Buffer, Key, Layout, Objects, Texture},
    pipelines::Pipeline,
    record::Pass,
};
use super::{At, Binding, Gpu, Resource, Script, Usage};
use crate::Setup;

pub(crate) struct Floor {
    /// How many of the context's command buffers have been begun since their pool's last reset.
    used_count: usize,
    /// Work that is kept back until the next wait, if submitting is to stay off the clock.
    held_back: Option<Vec<vk::CommandBuffer>>,
    released: Vec<Key>,
    /// Kept from one transfer to the next.
    staging: Option<Buffer>,
    objects: Objects,
    /// Last, as all else needs its device.
    context: Context,
}

impl Floor {
    pub(crate) fn new(setup: &Setup) -> Result<Self> {
        let context = setup.device(Context::new)?;
        Ok(Self {
            used_count: 0,
            held_back: None,
            released: Vec::new(),
            staging: None,
            objects: Objects::new(&context)?,
            context,
        })
    }

    /// The same, but `submit` only ends the command buffers, so that a frame is just its recording.
    pub(crate) fn recording_only(self) -> Self {
        Self { held_back: Some(Vec::new()), ..self }
    }

    fn send(&mut self, command_buffers: &[vk::CommandBuffer]) -> Result<()> {
        if command_buffers.is_empty() {
            return Ok(());
        }
        self.context.submit_count += 1;
        let (timelines, values) = ([self.context.timeline], [self.context.submit_count]);
        let mut signal =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let submit = vk::SubmitInfo::default()
            .command_buffers(command_buffers)
            .signal_semaphores(&timelines)
            .push_next(&mut signal);
        let Context { device, queue, .. } = &self.context;
        // SAFETY: the command buffers have ended, and the value is above all earlier ones.
        Ok(unsafe { device.queue_submit(*queue, &[submit], vk::Fence::null()) }?)
    }

    fn staging(&mut self, size_bytes: u64) -> Result<Buffer> {
        if let Some(kept) = self.staging.filter(|kept| kept.size_bytes >= size_bytes) {
            return Ok(kept);
        }
        // Unlike `CpuToGpu`, this is the host's own memory.
        let new = self.objects.buffer(Default::default(), size_bytes, MemoryLocation::GpuToCpu)?;
        Ok(*self.staging.insert(new))
    }

    /// Submits one copy, after all earlier work and before all later work.
    fn transfer(&mut self, source: At<Self>, destination: At<Self>, size: u64) -> Result<()> {
        let mut commands = self.encoder()?;
        record::order_everything(&self.context.device, commands);
        self.copy(&mut commands, source, destination, size)?;
        record::order_everything(&self.context.device, commands);
        self.submit([commands])
    }
}

impl Gpu for Floor {
    type Buffer = Buffer;
    type Texture = Texture;
    type Layout = Layout;
    type Group = (vk::DescriptorSet, Key);
    type RenderPipeline = Pipeline;
    type ComputePipeline = Pipeline;
    type Encoder = vk::CommandBuffer;
    type Recording = vk::CommandBuffer;
    type RenderPass<'a> = Pass<'a>;

    fn buffer(&mut self, usage: Usage, size_bytes: u64) -> Result<Buffer> {
        let (usage, location) = match usage {
            Usage::Vertex => (vk::BufferUsageFlags::VERTEX_BUFFER, MemoryLocation::CpuToGpu),
            Usage::Uniform => (vk::BufferUsageFlags::UNIFORM_BUFFER, MemoryLocation::CpuToGpu),
            Usage::Storage => (vk::BufferUsageFlags::STORAGE_BUFFER, MemoryLocation::CpuToGpu),
            Usage::Transfer => (vk::BufferUsageFlags::empty(), MemoryLocation::GpuOnly),
        };
        self.objects.buffer(usage, size_bytes, location)
    }

    fn texture(&mut self) -> Result<Texture> {
        self.objects.texture()
    }

    fn layout(&mut self, bindings: &'static [Binding]) -> Result<Layout> {
        self.objects.layout(bindings)
    }

    fn group(&mut self, layout: &Layout, entries: &[Resource<Self>]) -> Result<Self::Group> {
        self.objects.group(layout, entries)
    }

    fn render_pipeline(&mut self, wgsl: &str, layout: &Layout) -> Result<Pipeline> {
        pipelines::render(&mut self.objects, wgsl, layout.pipelines)
    }

    fn compute_pipeline(&mut self, wgsl: &str, layout: &Layout) -> Result<Pipeline> {
        pipelines::compute(&mut self.objects, wgsl, layout.pipelines)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        self.released.push(buffer.key);
        Ok(())
    }

    fn release_texture(&mut self, texture: Texture) -> Result<()> {
        self.released.push(texture.key);
        Ok(())
    }

    fn release_group(&mut self, (_, key): Self::Group) -> Result<()> {
        self.released.push(key);
        Ok(())
    }

    fn encoder(&mut self) -> Result<vk::CommandBuffer> {
        let Context { device, pool, command_buffers, .. } = &mut self.context;
        if self.used_count == command_buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool);
            // SAFETY: the pool is this device's.
            let new = unsafe { device.allocate_command_buffers(&info.command_buffer_count(1)) }?;
            command_buffers.extend(new);
        }
        let commands = command_buffers[self.used_count];
        self.used_count += 1;
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let info = vk::CommandBufferBeginInfo::default().flags(once);
        // SAFETY: it is new, or its pool has been reset.
        unsafe { device.begin_command_buffer(commands, &info) }?;
        Ok(commands)
    }

    fn render_pass(
        &mut self,
        encoder: &mut vk::CommandBuffer,
        target: &Texture,
        clear: u8,
    ) -> Result<Pass<'_>> {
        Ok(Pass::begin(&self.context.device, *encoder, target, clear))
    }

    fn keep(&mut self, target: &Texture, script: &impl Script<Self>) -> Result<vk::CommandBuffer> {
        let Context { device, kept_pool, .. } = &self.context;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(*kept_pool);
        // SAFETY: the pool is this device's, and the pass ends before the command buffer does.
        unsafe {
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            device.begin_command_buffer(commands, &Default::default())?;
            script.run(&mut Pass::begin(device, commands, target, 0))?;
            device.end_command_buffer(commands)?;
            Ok(commands)
        }
    }

    fn replay(&mut self, &commands: &vk::CommandBuffer) -> Result<()> {
        self.send(&[commands])
    }

    fn compute_pass(
        &mut self,
        encoder: &mut vk::CommandBuffer,
        pipeline: &Pipeline,
        &(set, _): &Self::Group,
    ) -> Result<()> {
        record::dispatch(&self.context.device, *encoder, pipeline, set);
        Ok(())
    }

    fn copy(
        &mut self,
        encoder: &mut vk::CommandBuffer,
        (source, src_offset): At<Self>,
        (destination, dst_offset): At<Self>,
        size: u64,
    ) -> Result<()> {
        let (device, region) =
            (&self.context.device, vk::BufferCopy { src_offset, dst_offset, size });
        // SAFETY: the workload is valid.
        unsafe { device.cmd_copy_buffer(*encoder, source.raw, destination.raw, &[region]) };
        Ok(())
    }

    fn copy_texture(
        &mut self,
        encoder: &mut vk::CommandBuffer,
        source: &Texture,
        destination: &Buffer,
    ) -> Result<()> {
        record::copy_texture(&self.context.device, *encoder, source, destination);
        Ok(())
    }

    fn write(&mut self, (buffer, offset_bytes): At<Self>, data: &[u8]) -> Result<()> {
        if let Some(mapped) = buffer.mapped {
            // SAFETY: the workload is valid, so the range fits and the GPU is not using it.
            unsafe {
                mapped.as_ptr().add(offset_bytes as usize).copy_from(data.as_ptr(), data.len())
            };
            return Ok(());
        }
        let size_bytes = data.len() as u64;
        let upload = self.staging(size_bytes)?;
        self.write((&upload, 0), data)?;
        self.transfer((&upload, 0), (buffer, offset_bytes), size_bytes)?;
        self.wait()
    }

    fn read(&mut self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        let size_bytes = bytes.len() as u64;
        let download = self.staging(size_bytes)?;
        self.transfer((buffer, 0), (&download, 0), size_bytes)?;
        self.wait()?;
        let mapped = download.mapped.context("the staging buffer is not mapped")?;
        // SAFETY: the copy of this many bytes has completed, into coherent memory.
        unsafe { mapped.as_ptr().copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn submit(&mut self, encoders: impl IntoIterator<Item = vk::CommandBuffer>) -> Result<()> {
        let command_buffers: SmallVec<_, 1> = encoders.into_iter().collect();
        for &commands in &command_buffers {
            // SAFETY: it is recording, and an open pass would still borrow it.
            unsafe { self.context.device.end_command_buffer(commands) }?;
        }
        match &mut self.held_back {
            Some(held_back) => held_back.extend(command_buffers),
            None => self.send(&command_buffers)?,
        }
        Ok(())
    }

    fn discard(&mut self) -> Result<()> {
        self.held_back.iter_mut().for_each(Vec::clear);
        self.wait()
    }

    fn wait(&mut self) -> Result<()> {
        let held_back = self.held_back.as_mut().map(std::mem::take);
        self.send(&held_back.unwrap_or_default())?;
        let Context { device, pool, timeline, .. } = &self.context;
        let (timelines, values) = ([*timeline], [self.context.submit_count]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&values);
        // SAFETY: the last submit signals this value, and then no command buffer is in use.
        unsafe {
            device.wait_semaphores(&info, u64::MAX)?;
            device.reset_command_pool(*pool, vk::CommandPoolResetFlags::empty())?;
        }
        self.used_count = 0;
        self.released.drain(..).try_for_each(|key| self.objects.destroy(key))
    }
}
