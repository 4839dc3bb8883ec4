//! Buffers, textures and descriptor sets. Memory comes from gpu-allocator, and nothing is recycled.

use std::ptr::NonNull;

use anyhow::Result;
use ash::vk;
use gpu_allocator::{
    MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc},
};
use slotmap::SlotMap;

use super::{Floor, context::Context};
use crate::gpu::{Binding, Resource, SIDE};

pub(super) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(super) const SIZE: vk::Extent2D = vk::Extent2D { width: SIDE, height: SIDE };
pub(super) const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};
const MOST_SETS: u32 = 4096;

pub(crate) type Key = slotmap::DefaultKey;

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub(super) raw: vk::Buffer,
    pub(super) mapped: Option<NonNull<u8>>,
    pub(super) size_bytes: u64,
    pub(super) key: Key,
}

pub(crate) struct Texture {
    pub(super) image: vk::Image,
    pub(super) view: vk::ImageView,
    pub(super) key: Key,
}

pub(crate) struct Layout {
    bindings: &'static [Binding],
    sets: vk::DescriptorSetLayout,
    pub(super) pipelines: vk::PipelineLayout,
}

/// Something to destroy.
pub(super) enum Native {
    Buffer(vk::Buffer, Allocation),
    Texture(vk::Image, vk::ImageView, Allocation),
    Set(vk::DescriptorSet),
    Layout(vk::DescriptorSetLayout, vk::PipelineLayout),
    Shader(vk::ShaderModule),
    Pipeline(vk::Pipeline),
}

pub(super) struct Objects {
    pub(super) device: ash::Device,
    pub(super) live: SlotMap<Key, Native>,
    allocator: Allocator,
    descriptors: vk::DescriptorPool,
    sampler: vk::Sampler,
}

fn descriptor_type(binding: Binding) -> vk::DescriptorType {
    match binding {
        Binding::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
        Binding::DynamicUniform => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        Binding::Input | Binding::Output => vk::DescriptorType::STORAGE_BUFFER,
        Binding::Texture => vk::DescriptorType::SAMPLED_IMAGE,
        Binding::Sampler => vk::DescriptorType::SAMPLER,
    }
}

impl Objects {
    pub(super) fn new(context: &Context) -> Result<Self> {
        use Binding::*;
        let device = context.device.clone();
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: context.instance.clone(),
            device: device.clone(),
            physical_device: context.adapter,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: gpu_allocator::AllocationSizes::new(32 << 20, 32 << 20),
        })?;
        let sizes = [Uniform, DynamicUniform, Input, Texture, Sampler].map(|binding| {
            vk::DescriptorPoolSize { ty: descriptor_type(binding), descriptor_count: MOST_SETS }
        });
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)
            .max_sets(MOST_SETS)
            .pool_sizes(&sizes);
        // SAFETY: neither description needs a feature.
        let (descriptors, sampler) = unsafe {
            let sampler = device.create_sampler(&vk::SamplerCreateInfo::default(), None)?;
            (device.create_descriptor_pool(&pool, None)?, sampler)
        };
        Ok(Self { device, live: SlotMap::new(), allocator, descriptors, sampler })
    }

    fn allocate(
        &mut self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let desc =
            AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        Ok(self.allocator.allocate(&desc)?)
    }

    pub(super) fn buffer(
        &mut self,
        usage: vk::BufferUsageFlags,
        size_bytes: u64,
        location: MemoryLocation,
    ) -> Result<Buffer> {
        let copies = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size_bytes).usage(usage | copies);
        // SAFETY: the memory meets the requirements of the new buffer.
        let (raw, memory) = unsafe {
            let raw = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(raw);
            let memory = self.allocate(needs, location, true)?;
            self.device.bind_buffer_memory(raw, memory.memory(), memory.offset())?;
            (raw, memory)
        };
        let mapped = memory.mapped_ptr().map(NonNull::cast);
        Ok(Buffer { raw, mapped, size_bytes, key: self.live.insert(Native::Buffer(raw, memory)) })
    }

    pub(super) fn texture(&mut self) -> Result<Texture> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(SIZE.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(WHOLE);
        // SAFETY: every device can do this with the format, and the memory meets the requirements.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(image);
            let memory = self.allocate(needs, MemoryLocation::GpuOnly, false)?;
            self.device.bind_image_memory(image, memory.memory(), memory.offset())?;
            let view = self.device.create_image_view(&view.image(image), None)?;
            Ok(Texture { image, view, key: self.live.insert(Native::Texture(image, view, memory)) })
        }
    }

    pub(super) fn layout(&mut self, bindings: &'static [Binding]) -> Result<Layout> {
        let entry = |(number, &binding): (u32, &Binding)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(descriptor_type(binding))
                .descriptor_count(1)
                .stage_flags(match binding {
                    Binding::Input | Binding::Output => vk::ShaderStageFlags::COMPUTE,
                    _ => vk::ShaderStageFlags::FRAGMENT,
                })
        };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
        // SAFETY: the workload is valid.
        let ([sets], pipelines) = unsafe {
            let sets = [self.device.create_descriptor_set_layout(&info, None)?];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            (sets, self.device.create_pipeline_layout(&info, None)?)
        };
        self.live.insert(Native::Layout(sets, pipelines));
        Ok(Layout { bindings, sets, pipelines })
    }

    pub(super) fn group(
        &mut self,
        layout: &Layout,
        entries: &[Resource<Floor>],
    ) -> Result<(vk::DescriptorSet, Key)> {
        let layouts = [layout.sets];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors);
        // SAFETY: the pool and the layout are this device's.
        let set = unsafe { self.device.allocate_descriptor_sets(&info.set_layouts(&layouts)) }?[0];
        for ((number, &binding), resource) in (0..).zip(layout.bindings).zip(entries) {
            // The descriptor's type says which of the two is read.
            let mut buffer = vk::DescriptorBufferInfo::default();
            let mut image =
                vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
            match *resource {
                Resource::Buffer(bound, size) => buffer = buffer.buffer(bound.raw).range(size),
                Resource::Texture(texture) => image.image_view = texture.view,
                Resource::Sampler => image.sampler = self.sampler,
            }
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(number)
                .descriptor_type(descriptor_type(binding))
                .buffer_info(std::slice::from_ref(&buffer))
                .image_info(std::slice::from_ref(&image));
            // SAFETY: the workload is valid, and the set is new.
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        }
        Ok((set, self.live.insert(Native::Set(set))))
    }

    /// Destroys an object that the GPU has finished with.
    pub(super) fn destroy(&mut self, key: Key) -> Result<()> {
        let (Some(native), device) = (self.live.remove(key), &self.device) else { return Ok(()) };
        // SAFETY: both callers have waited for all submitted work.
        unsafe {
            match native {
                Native::Buffer(buffer, memory) => {
                    device.destroy_buffer(buffer, None);
                    self.allocator.free(memory)?;
                }
                Native::Texture(image, view, memory) => {
                    device.destroy_image_view(view, None);
                    device.destroy_image(image, None);
                    self.allocator.free(memory)?;
                }
                Native::Set(set) => device.free_descriptor_sets(self.descriptors, &[set])?,
                Native::Layout(sets, pipelines) => {
                    device.destroy_pipeline_layout(pipelines, None);
                    device.destroy_descriptor_set_layout(sets, None);
                }
                Native::Shader(shader) => device.destroy_shader_module(shader, None),
                Native::Pipeline(pipeline) => device.destroy_pipeline(pipeline, None),
            }
        }
        Ok(())
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // SAFETY: the queue has no other user. If the wait fails, the device is lost and so idle.
        let _ = unsafe { self.device.device_wait_idle() };
        for key in self.live.keys().collect::<Vec<_>>() {
            let _ = self.destroy(key);
        }
        // SAFETY: the device is idle.
        unsafe {
            self.device.destroy_descriptor_pool(self.descriptors, None);
            self.device.destroy_sampler(self.sampler, None);
        }
    }
}
