//! Samplers, set layouts and descriptor sets.
//!
//! Each layout owns the pools of its sets, so pools cannot fragment. A released set goes back to
//! its layout, and is rewritten in full before it is bound again.
//!
//! Each sampler has a second binding, for a *twin* with nearest filters. Shaders sample through it
//! those textures that cannot be filtered.

use std::iter::repeat;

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
pub(crate) union Descriptor {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
}

impl Descriptor {
    pub(crate) fn buffer(buffer: vk::Buffer, offset: u64, range: u64) -> Self {
        Self { buffer: vk::DescriptorBufferInfo { buffer, offset, range } }
    }

    pub(crate) fn image(view: vk::ImageView, layout: vk::ImageLayout) -> Self {
        Self { image: vk::DescriptorImageInfo::default().image_view(view).image_layout(layout) }
    }

    pub(crate) fn sampler(sampler: vk::Sampler) -> Self {
        Self { image: vk::DescriptorImageInfo::default().sampler(sampler) }
    }
}

struct Sampler {
    raw: vk::Sampler,
    /// The same with nearest filters, if it has others.
    nearest: Option<vk::Sampler>,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub raw: vk::DescriptorSetLayout,
    /// Absent when there are no entries.
    template: Option<vk::DescriptorUpdateTemplate>,
    /// What one set takes from a pool.
    sizes: Vec<vk::DescriptorPoolSize>,
    pools: Vec<vk::DescriptorPool>,
    pub spare_sets: Vec<vk::DescriptorSet>,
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
        let layout = Layout::new(gpu, info)?;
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
        let elements =
            info.entries().flat_map(|(entry, bound)| repeat(entry).zip(bound.elements()));
        for (entry, bound) in elements {
            let descriptor = match *bound {
                Bound::Buffer { ref buffer, offset_bytes, size_bytes } => {
                    Descriptor::buffer(buffers[buffer.slot()].block.raw, offset_bytes, size_bytes)
                }
                Bound::Texture { ref texture, view, .. } => {
                    let usage = match entry.binding_type {
                        BindingType::StorageTexture => vk::ImageUsageFlags::STORAGE,
                        _ => vk::ImageUsageFlags::SAMPLED,
                    };
                    let texture = &mut textures[texture.slot()];
                    Descriptor::image(texture.view(gpu, view, usage)?, texture.shader_layout)
                }
                Bound::Array(_) => unreachable!("arrays do not nest"),
                Bound::Sampler(ref sampler) => {
                    let Sampler { raw, nearest } = self.samplers[sampler.slot()];
                    self.scratch.push(Descriptor::sampler(raw));
                    Descriptor::sampler(nearest.unwrap_or(raw))
                }
            };
            self.scratch.push(descriptor);
        }
        let layout = info.layout.slot();
        self.layouts[layout].reserve(gpu, 1)?;
        let set = self.layouts[layout].write_set(gpu, &self.scratch);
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
    pub(crate) fn new(gpu: &Gpu, info: &LayoutInfo) -> Result<Self> {
        let mut layout = Self::default();
        layout.create(gpu, info).inspect_err(|_| layout.destroy(gpu))?;
        Ok(layout)
    }

    fn create(&mut self, gpu: &Gpu, info: &LayoutInfo) -> Result {
        let with_twin = |entry: &LayoutEntry| {
            let twin = LayoutEntry { binding: entry.binding + twin_distance(info), ..*entry };
            [*entry].into_iter().chain((entry.binding_type == BindingType::Sampler).then_some(twin))
        };
        let (mut bindings, mut updates, mut position) = (Vec::new(), Vec::new(), 0);
        for entry in info.entries.iter().flat_map(with_twin) {
            let (ty, descriptor_count) = (conv::descriptor_type(&entry), entry.count.unwrap_or(1));
            self.sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
            bindings.push(
                vk::DescriptorSetLayoutBinding::default()
                    .binding(entry.binding)
                    .descriptor_type(ty)
                    .descriptor_count(descriptor_count)
                    .stage_flags(conv::shader_stages(entry.stages())),
            );
            updates.push(
                vk::DescriptorUpdateTemplateEntry::default()
                    .dst_binding(entry.binding)
                    .descriptor_type(ty)
                    .descriptor_count(descriptor_count)
                    .offset(position * size_of::<Descriptor>())
                    .stride(size_of::<Descriptor>()),
            );
            position += descriptor_count as usize;
        }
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

    /// Makes sure of `count` spare sets.
    #[inline]
    pub(crate) fn reserve(&mut self, gpu: &Gpu, count: usize) -> Result {
        while self.spare_sets.len() < count {
            self.add_pool(gpu)?;
        }
        Ok(())
    }

    /// A [reserved](Self::reserve) set that holds `descriptors`, one for each element and twin.
    pub(crate) fn write_set(&mut self, gpu: &Gpu, descriptors: &[Descriptor]) -> vk::DescriptorSet {
        let set = self.spare_sets.pop().expect("a set has been reserved");
        if let Some(template) = self.template {
            let data = descriptors.as_ptr().cast();
            // SAFETY: no work uses a spare set, and the validator has matched resources to entries.
            unsafe { gpu.device.update_descriptor_set_with_template(set, template, data) };
        }
        set
    }

    /// Pools grow from 4 sets to 1024, or fewer if the sets are large.
    #[cold]
    fn add_pool(&mut self, gpu: &Gpu) -> Result {
        const DESCRIPTORS_PER_POOL: u32 = 1 << 14;
        let per_set: u32 = self.sizes.iter().map(|size| size.descriptor_count).sum();
        let set_count = 4_u32 << (2 * self.pools.len().min(4));
        let set_count = set_count.min(DESCRIPTORS_PER_POOL.div_ceil(per_set.max(1)));
        let for_all =
            |one: &vk::DescriptorPoolSize| one.descriptor_count(one.descriptor_count * set_count);
        let sizes: Vec<_> = self.sizes.iter().map(for_all).collect();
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

    pub(crate) fn destroy(&self, gpu: &Gpu) {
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

pub(crate) fn create_sampler(gpu: &Gpu, desc: &SamplerDesc) -> Result<vk::Sampler> {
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
