//! Samplers, set layouts and descriptor sets.
//!
//! Each layout owns the pools of its sets, so pools cannot fragment. A released set goes back to
//! its layout, and is rewritten in full before it is bound again.
//!
//! Each sampler has a second binding, for a *twin* with nearest filters. Shaders sample through it
//! those textures that cannot be filtered.

use ash::vk;
use drp2_core::{
    BindingType, FilterMode, LayoutEntry, Object, Result, SamplerDesc, Slot, Table,
    info::{Bound, LayoutInfo},
    kind,
};

use crate::{buffer::Buffer, conv, fault, gpu::Gpu, texture::Texture};

/// One entry of the data that a layout's update template reads.
#[derive(Clone, Copy)]
#[repr(C)]
union Descriptor {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
}

impl Descriptor {
    fn sampler(sampler: vk::Sampler) -> Self {
        Self { image: vk::DescriptorImageInfo::default().sampler(sampler) }
    }
}

struct Sampler {
    raw: vk::Sampler,
    /// The same with nearest filters, if it has others.
    nearest: Option<vk::Sampler>,
}

#[derive(Default)]
struct Layout {
    raw: vk::DescriptorSetLayout,
    /// Absent when there are no entries.
    template: Option<vk::DescriptorUpdateTemplate>,
    types: Vec<vk::DescriptorType>,
    pools: Vec<vk::DescriptorPool>,
    spare_sets: Vec<vk::DescriptorSet>,
}

struct Group {
    set: vk::DescriptorSet,
    layout: Slot<kind::BindGroupLayout>,
}

#[derive(Default)]
pub(crate) struct Bindings {
    samplers: Table<kind::Sampler, Sampler>,
    layouts: Table<kind::BindGroupLayout, Layout>,
    groups: Table<kind::BindGroup, Group>,
    scratch: Vec<Descriptor>,
}

impl Bindings {
    pub(crate) fn create_sampler(&mut self, gpu: &Gpu, desc: &Object<kind::Sampler>) -> Result {
        let mut sampler = Sampler { raw: create_sampler(gpu, desc)?, nearest: None };
        if desc.filters().contains(&FilterMode::Linear) {
            let nearest = create_sampler(gpu, &desc.filtered(FilterMode::Nearest));
            sampler.nearest = Some(nearest.inspect_err(|_| sampler.destroy(gpu))?);
        }
        gpu.name(sampler.raw, desc.label());
        self.samplers.insert(desc.slot(), sampler);
        Ok(())
    }

    pub(crate) fn create_layout(
        &mut self,
        gpu: &Gpu,
        info: &Object<kind::BindGroupLayout>,
    ) -> Result {
        let mut layout = Layout::default();
        layout.create(gpu, info).inspect_err(|_| layout.destroy(gpu))?;
        gpu.name(layout.raw, info.label());
        self.layouts.insert(info.slot(), layout);
        Ok(())
    }

    pub(crate) fn create_group(
        &mut self,
        gpu: &Gpu,
        buffers: &Table<kind::Buffer, Buffer>,
        textures: &mut Table<kind::Texture, Texture>,
        info: &Object<kind::BindGroup>,
    ) -> Result {
        self.scratch.clear();
        for (entry, bound) in info.entries() {
            let descriptor = match *bound {
                Bound::Buffer { ref buffer, offset_bytes: offset, size_bytes: range } => {
                    let buffer = buffers[buffer.slot()].block.raw;
                    Descriptor { buffer: vk::DescriptorBufferInfo { buffer, offset, range } }
                }
                Bound::Texture { ref texture, view, .. } => {
                    let usage = match entry.binding_type {
                        BindingType::StorageTexture => vk::ImageUsageFlags::STORAGE,
                        _ => vk::ImageUsageFlags::SAMPLED,
                    };
                    let texture = &mut textures[texture.slot()];
                    let image = vk::DescriptorImageInfo::default()
                        .image_view(texture.view(gpu, view, usage)?)
                        .image_layout(texture.shader_layout);
                    Descriptor { image }
                }
                Bound::Array(_) => return Err(drp2_core::faults::NOT_OFFERED.error()),
                Bound::Sampler(ref sampler) => {
                    let Sampler { raw, nearest } = self.samplers[sampler.slot()];
                    self.scratch.push(Descriptor::sampler(raw));
                    Descriptor::sampler(nearest.unwrap_or(raw))
                }
            };
            self.scratch.push(descriptor);
        }
        let layout = info.layout.slot();
        let set = self.layouts[layout].write_set(gpu, &self.scratch)?;
        gpu.name(set, info.label());
        self.groups.insert(info.slot(), Group { set, layout });
        Ok(())
    }

    pub(crate) fn set_layout(
        &self,
        layout: Slot<kind::BindGroupLayout>,
    ) -> vk::DescriptorSetLayout {
        self.layouts[layout].raw
    }

    #[inline]
    pub(crate) fn set(&self, group: Slot<kind::BindGroup>) -> vk::DescriptorSet {
        self.groups[group].set
    }

    #[cfg(test)]
    pub(crate) fn pool_count(&self, layout: Slot<kind::BindGroupLayout>) -> usize {
        self.layouts[layout].pools.len()
    }

    /// Does nothing to an object of another kind.
    pub(crate) fn destroy(&mut self, gpu: &Gpu, object: drp2_core::AnyHandle) {
        if let Some(group) = self.groups.remove_any(object) {
            self.layouts[group.layout].spare_sets.push(group.set);
        } else if let Some(layout) = self.layouts.remove_any(object) {
            layout.destroy(gpu);
        } else if let Some(sampler) = self.samplers.remove_any(object) {
            sampler.destroy(gpu);
        }
    }

    pub(crate) fn destroy_all(&mut self, gpu: &Gpu) {
        self.layouts.drain().for_each(|layout| layout.destroy(gpu));
        self.samplers.drain().for_each(|sampler| sampler.destroy(gpu));
    }
}

/// What to add to a sampler's binding number for its twin's.
pub(crate) fn twin_distance(layout: &LayoutInfo) -> u32 {
    layout.entries.last().map_or(0, |last| last.binding + 1)
}

impl Layout {
    fn create(&mut self, gpu: &Gpu, info: &LayoutInfo) -> Result {
        let with_twin = |entry: &LayoutEntry| {
            let twin = LayoutEntry { binding: entry.binding + twin_distance(info), ..*entry };
            [*entry].into_iter().chain((entry.binding_type == BindingType::Sampler).then_some(twin))
        };
        let entries: Vec<_> = info.entries.iter().flat_map(with_twin).collect();
        self.types = entries.iter().map(conv::descriptor_type).collect();
        let (bindings, updates): (Vec<_>, Vec<_>) = (entries.iter().zip(&self.types))
            .enumerate()
            .map(|(position, (entry, &descriptor_type))| {
                let binding = vk::DescriptorSetLayoutBinding::default()
                    .binding(entry.binding)
                    .descriptor_type(descriptor_type)
                    .descriptor_count(1)
                    .stage_flags(conv::shader_stages(entry.stages()));
                let update = vk::DescriptorUpdateTemplateEntry::default()
                    .dst_binding(entry.binding)
                    .descriptor_type(descriptor_type)
                    .descriptor_count(1)
                    .offset(position * size_of::<Descriptor>())
                    .stride(size_of::<Descriptor>());
                (binding, update)
            })
            .unzip();
        let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the validator has found the binding numbers distinct.
        self.raw = unsafe { gpu.device.create_descriptor_set_layout(&layout, None) }
            .map_err(fault::from("vkCreateDescriptorSetLayout"))?;
        if !updates.is_empty() {
            let template = vk::DescriptorUpdateTemplateCreateInfo::default()
                .descriptor_update_entries(&updates)
                .descriptor_set_layout(self.raw);
            // SAFETY: each update is of one binding of the layout that has just been made.
            let template = unsafe { gpu.device.create_descriptor_update_template(&template, None) };
            self.template =
                Some(template.map_err(fault::from("vkCreateDescriptorUpdateTemplate"))?);
        }
        Ok(())
    }

    /// A set that holds `descriptors`, one for each entry and twin.
    fn write_set(&mut self, gpu: &Gpu, descriptors: &[Descriptor]) -> Result<vk::DescriptorSet> {
        let set = loop {
            match self.spare_sets.pop() {
                Some(set) => break set,
                None => self.add_pool(gpu)?,
            }
        };
        if let Some(template) = self.template {
            let data = descriptors.as_ptr().cast();
            // SAFETY: no work uses a spare set, and the validator has matched resources to entries.
            unsafe { gpu.device.update_descriptor_set_with_template(set, template, data) };
        }
        Ok(set)
    }

    /// Pools grow from 4 sets to 1024.
    #[cold]
    fn add_pool(&mut self, gpu: &Gpu) -> Result {
        let set_count = 4 << (2 * self.pools.len().min(4));
        let size = |&ty| vk::DescriptorPoolSize { ty, descriptor_count: set_count };
        let sizes: Vec<_> = self.types.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
        // SAFETY: every count is above zero.
        let pool = unsafe { gpu.device.create_descriptor_pool(&info, None) }
            .map_err(fault::from("vkCreateDescriptorPool"))?;
        let layouts = vec![self.raw; set_count as usize];
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is new, and was made for exactly these sets.
        let sets = unsafe {
            let sets = gpu.device.allocate_descriptor_sets(&info);
            sets.inspect_err(|_| gpu.device.destroy_descriptor_pool(pool, None))
        };
        self.spare_sets.extend(sets.map_err(fault::from("vkAllocateDescriptorSets"))?);
        self.pools.push(pool);
        Ok(())
    }

    fn destroy(&self, gpu: &Gpu) {
        // SAFETY: the layout's groups and pipelines have gone before it, and their work is complete.
        unsafe {
            self.pools.iter().for_each(|&pool| gpu.device.destroy_descriptor_pool(pool, None));
            gpu.device.destroy_descriptor_update_template(self.template.unwrap_or_default(), None);
            gpu.device.destroy_descriptor_set_layout(self.raw, None);
        }
    }
}

impl Sampler {
    fn destroy(&self, gpu: &Gpu) {
        for sampler in self.nearest.into_iter().chain([self.raw]) {
            // SAFETY: all work that uses the sampler has completed.
            unsafe { gpu.device.destroy_sampler(sampler, None) };
        }
    }
}

fn create_sampler(gpu: &Gpu, desc: &SamplerDesc) -> Result<vk::Sampler> {
    let [u, v, w] = desc.address_modes.map(conv::address_mode);
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(conv::filter(desc.mag_filter))
        .min_filter(conv::filter(desc.min_filter))
        .mipmap_mode(conv::mipmap_mode(desc.mipmap_filter))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .anisotropy_enable(desc.max_anisotropy > 1)
        .max_anisotropy(desc.max_anisotropy as f32)
        .compare_enable(desc.compare.is_some())
        .compare_op(vk::CompareOp::from_raw(desc.compare.unwrap_or_default() as i32))
        .min_lod(desc.lod_min_clamp)
        .max_lod(desc.lod_max_clamp);
    // SAFETY: the validator has checked the description and counted the live samplers.
    unsafe { gpu.device.create_sampler(&info, None) }.map_err(fault::from("vkCreateSampler"))
}
