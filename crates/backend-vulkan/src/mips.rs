//! Draws each mip level from the one before. A blit would be shorter, but drivers draw to formats
//! that they cannot blit: lavapipe to `rg11b10ufloat`, for one.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    BindingType, LayoutEntry, Rect, Result, SamplerDesc, ShaderStage, ShaderStages, Slot,
    Subresources, TextureAspect, TextureDesc, ViewDimension,
    info::View,
    kind,
    list::{Attached, AttachmentFormats},
};
use foldhash::HashMap;

use crate::{
    Vulkan,
    barrier::Domain,
    binding::{self, Descriptor},
    builtin::Builtin,
    conv,
    gpu::Gpu,
    pipeline::Key,
};

pub(crate) struct Mips {
    builtin: Builtin,
    sampler: vk::Sampler,
    /// For each texture, a set that samples each level but the last.
    sets: HashMap<Slot<kind::Texture>, Vec<vk::DescriptorSet>>,
}

impl Mips {
    fn new(gpu: &Gpu) -> Result<Self> {
        let entry = |binding, ty| LayoutEntry::new(binding, ty, ShaderStages::FRAGMENT);
        let entries = [entry(0, BindingType::SampledTexture), entry(1, BindingType::Sampler)];
        let program = [(ShaderStage::Vertex, "cover"), (ShaderStage::Fragment, "shrink")];
        let code = include_str!("mips.wgsl");
        let builtin = Builtin::new(gpu, "drp2 mip levels", code, &entries, &[&program])?;
        let sampler = binding::create_sampler(gpu, &SamplerDesc::linear())
            .inspect_err(|_| builtin.destroy(gpu))?;
        Ok(Self { builtin, sampler, sets: HashMap::default() })
    }

    /// Takes back the sets of a texture that is being destroyed.
    pub(crate) fn forget(&mut self, texture: Slot<kind::Texture>) {
        self.builtin.layout.spare_sets.extend(self.sets.remove(&texture).into_iter().flatten());
    }

    pub(crate) fn destroy(self, gpu: &Gpu) {
        self.builtin.destroy(gpu);
        // SAFETY: the queue is idle.
        unsafe { gpu.device.destroy_sampler(self.sampler, None) };
    }
}

fn key(desc: &TextureDesc) -> Key<'static> {
    let mut formats = AttachmentFormats { sample_count: 1, ..Default::default() };
    formats.colors[0] = Some(desc.format);
    Key { formats, unfiltered: &[] }
}

/// One level of every layer.
fn level(desc: &TextureDesc, first_mip: u32) -> Subresources {
    Subresources { first_mip, mip_count: 1, ..desc.subresources() }
}

fn targets(
    texture: Slot<kind::Texture>,
    desc: TextureDesc,
    mip_level: u32,
) -> impl Iterator<Item = Attached> {
    let format = desc.format;
    (0..desc.layer_count()).map(move |layer| Attached { texture, mip_level, layer, format })
}

impl Vulkan {
    pub(crate) fn prepare_mips(&mut self, slot: Slot<kind::Texture>) -> Result {
        let (gpu, texture) = (&self.gpu, &mut self.textures[slot]);
        let mips = match &mut self.mips {
            Some(mips) => mips,
            absent => absent.insert(Mips::new(gpu)?),
        };
        let (desc, sets) = (texture.desc, mips.sets.entry(slot).or_default());
        mips.builtin.pipelines[0].prepare(gpu, &mut self.pipelines.cache, key(&desc))?;
        for larger in sets.len() as u32..desc.mip_level_count - 1 {
            targets(slot, desc, larger + 1)
                .try_for_each(|at| texture.prepare_attachment(gpu, &at))?;
            let view = View {
                format: desc.format,
                dimension: ViewDimension::D2Array,
                aspect: TextureAspect::All,
                subresources: level(&desc, larger),
            };
            let view = texture.view(gpu, view, vk::ImageUsageFlags::SAMPLED)?;
            let image = Descriptor::image(view, texture.shader_layout);
            let sampler_and_twin = Descriptor::sampler(mips.sampler);
            mips.builtin.layout.reserve(gpu, 1)?;
            sets.push(
                mips.builtin.layout.write_set(gpu, &[image, sampler_and_twin, sampler_and_twin]),
            );
        }
        Ok(())
    }

    /// Changes the graphics pipeline, the viewport and the scissor.
    pub(crate) fn generate_mips(&mut self, commands: vk::CommandBuffer, slot: Slot<kind::Texture>) {
        const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
        let Mips { builtin, sets, .. } = self.mips.as_ref().expect("the list has been prepared");
        let (device, barriers) = (&self.gpu.device, &mut self.barriers);
        let texture = &mut self.textures[slot];
        let desc = texture.desc;
        texture.zero(device, commands, barriers, level(&desc, 0));
        let pipeline = builtin.pipelines[0].variant(key(&desc));
        // SAFETY: the variant was compiled for passes on this format.
        unsafe { device.cmd_bind_pipeline(commands, GRAPHICS, pipeline) };
        for (smaller, &set) in (1..).zip(&sets[&slot]) {
            barriers.begin(Domain::Graphics);
            let (drawn, sampled) = (Layout::COLOR_ATTACHMENT_OPTIMAL, texture.shader_layout);
            texture.tracking.access(barriers, level(&desc, smaller), drawn, true);
            texture.tracking.access(barriers, level(&desc, smaller - 1), sampled, false);
            barriers.record(device, commands);
            builtin.bind_set(&self.gpu, commands, GRAPHICS, set);
            let area = Rect::covering(desc.mip_size(smaller));
            // SAFETY: the barrier has set both levels' layouts, and the area is the smaller one's.
            unsafe {
                device.cmd_set_viewport(commands, 0, &[conv::viewport(area.into())]);
                device.cmd_set_scissor(commands, 0, &[conv::rect(area)]);
                for target in targets(slot, desc, smaller) {
                    texture.begin_fresh_pass(device, commands, target.subresources());
                    device.cmd_draw(commands, 3, 1, 0, target.layer);
                    device.cmd_end_rendering(commands);
                }
            }
        }
    }
}
