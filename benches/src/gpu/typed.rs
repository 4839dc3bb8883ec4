//! drp2 through `Device` and `Encoder`.

use anyhow::Result;
use drp2::{backend::Backend, *};
use smallvec::SmallVec;

use super::{At, Binding, Gpu, Resource, SIDE, Script, Usage, encode, unorm};

pub(crate) struct Typed<B: Backend> {
    device: Device<B>,
    sampler: Sampler,
}

impl<B: Backend> Typed<B> {
    pub(crate) fn new(mut device: Device<B>) -> Result<Self> {
        let sampler = device.create_sampler("", &SamplerDesc::default())?;
        Ok(Self { device, sampler })
    }

    fn shader(&mut self, stage: ShaderStage, wgsl: &str, name: &str) -> Result<ShaderModule> {
        Ok(self.device.create_shader_module("", &ShaderDesc::wgsl(stage, wgsl, name))?)
    }
}

// A session describes its objects in these same terms.

pub(super) const TEXTURE: TextureDesc = TextureDesc::d2(
    SIDE,
    SIDE,
    TextureFormat::Rgba8Unorm,
    TextureUsage::RENDER_ATTACHMENT
        .union(TextureUsage::TEXTURE_BINDING)
        .union(TextureUsage::COPY_SRC),
);

pub(super) const TEXELS: TexelLayout = TexelLayout::tight(TEXTURE.format, TEXTURE.size);

pub(super) fn buffer_usage(usage: Usage) -> BufferUsage {
    let readable = BufferUsage::COPY_SRC | BufferUsage::MAP_READ;
    BufferUsage::COPY_DST
        | match usage {
            Usage::Vertex => BufferUsage::VERTEX,
            Usage::Uniform => BufferUsage::UNIFORM,
            Usage::Storage => BufferUsage::STORAGE | readable,
            Usage::Transfer => readable,
        }
}

pub(super) fn layout_entry((number, binding): (u32, &Binding)) -> LayoutEntry {
    let fragment = |binding_type| LayoutEntry::new(number, binding_type, ShaderStages::FRAGMENT);
    let storage = LayoutEntry::new(number, BindingType::StorageBuffer, ShaderStages::COMPUTE);
    match binding {
        Binding::Uniform => fragment(BindingType::UniformBuffer),
        Binding::DynamicUniform => fragment(BindingType::UniformBuffer).dynamic(),
        Binding::Input => storage.read_only(),
        Binding::Output => storage,
        Binding::Texture => fragment(BindingType::SampledTexture),
        Binding::Sampler => fragment(BindingType::Sampler),
    }
}

pub(super) fn render_state() -> RenderState {
    let corners = VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32x2]);
    let target = ColorTarget { blend: Some(BlendState::ADDITIVE), ..TEXTURE.format.into() };
    RenderState { vertex_buffers: vec![corners], color_targets: vec![target], ..Default::default() }
}

pub(super) fn grey(byte: u8) -> Color {
    let value = unorm(byte);
    Color::new(value, value, value, value)
}

impl<B: Backend + 'static> Gpu for Typed<B> {
    type Buffer = Buffer;
    type Texture = Texture;
    type Layout = BindGroupLayout;
    type Group = BindGroup;
    type RenderPipeline = RenderPipeline;
    type ComputePipeline = ComputePipeline;
    type Encoder = Encoder;
    type Recording = Recording;
    type RenderPass<'a> = RenderPass<'a>;

    fn buffer(&mut self, usage: Usage, size_bytes: u64) -> Result<Buffer> {
        Ok(self.device.create_buffer("", size_bytes, buffer_usage(usage))?)
    }

    fn texture(&mut self) -> Result<Texture> {
        Ok(self.device.create_texture("", &TEXTURE)?)
    }

    fn layout(&mut self, bindings: &[Binding]) -> Result<BindGroupLayout> {
        let entries: Vec<_> = (0..).zip(bindings).map(layout_entry).collect();
        Ok(self.device.create_bind_group_layout("", &entries)?)
    }

    fn group(&mut self, layout: &BindGroupLayout, entries: &[Resource<Self>]) -> Result<BindGroup> {
        let entry = |(number, resource): (u32, &Resource<Self>)| match *resource {
            Resource::Buffer(buffer, size) => BindGroupEntry::new(number, buffer.slice(0, size)),
            Resource::Texture(&texture) => BindGroupEntry::new(number, texture),
            Resource::Sampler => BindGroupEntry::new(number, self.sampler),
        };
        let entries: SmallVec<_, 2> = (0..).zip(entries).map(entry).collect();
        Ok(self.device.create_bind_group("", *layout, &entries)?)
    }

    fn render_pipeline(&mut self, wgsl: &str, layout: &BindGroupLayout) -> Result<RenderPipeline> {
        let desc = RenderPipelineDesc {
            vertex: self.shader(ShaderStage::Vertex, wgsl, "vertex")?,
            fragment: Some(self.shader(ShaderStage::Fragment, wgsl, "fragment")?),
            bind_group_layouts: &[*layout],
            state: render_state(),
        };
        Ok(self.device.create_render_pipeline("", &desc)?)
    }

    fn compute_pipeline(
        &mut self,
        wgsl: &str,
        layout: &BindGroupLayout,
    ) -> Result<ComputePipeline> {
        let shader = self.shader(ShaderStage::Compute, wgsl, "main")?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[*layout] };
        Ok(self.device.create_compute_pipeline("", &desc)?)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        Ok(self.device.release(buffer)?)
    }

    fn release_texture(&mut self, texture: Texture) -> Result<()> {
        Ok(self.device.release(texture)?)
    }

    fn release_group(&mut self, group: BindGroup) -> Result<()> {
        Ok(self.device.release(group)?)
    }

    fn encoder(&mut self) -> Result<Encoder> {
        Ok(self.device.encoder("")?)
    }

    fn render_pass<'a>(
        &'a mut self,
        encoder: &'a mut Encoder,
        target: &Texture,
        clear: u8,
    ) -> Result<RenderPass<'a>> {
        let attachments = [ColorAttachment::clear(*target, grey(clear))];
        Ok(encoder.render_pass("", &RenderPassDesc::colors(&attachments))?)
    }

    fn keep(&mut self, target: &Texture, script: &impl Script<Self>) -> Result<Recording> {
        let work = encode(self, target, 0, script)?.finish()?;
        Ok(self.device.create_recording("", &work)?)
    }

    fn replay(&mut self, recording: &Recording) -> Result<()> {
        let mut encoder = self.encoder()?;
        encoder.replay(*recording)?;
        self.submit([encoder])
    }

    fn compute_pass(
        &mut self,
        encoder: &mut Encoder,
        pipeline: &ComputePipeline,
        group: &BindGroup,
    ) -> Result<()> {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(*pipeline)?;
        pass.set_bind_group(0, *group, &[])?;
        Ok(pass.dispatch(1, 1, 1)?)
    }

    fn copy(
        &mut self,
        encoder: &mut Encoder,
        (source, from): At<Self>,
        (destination, to): At<Self>,
        size_bytes: u64,
    ) -> Result<()> {
        Ok(encoder.copy_buffer_to_buffer(source.slice(from, size_bytes), *destination, to)?)
    }

    fn copy_texture(
        &mut self,
        encoder: &mut Encoder,
        source: &Texture,
        destination: &Buffer,
    ) -> Result<()> {
        Ok(encoder.copy_texture_to_buffer(*source, *destination, TEXELS)?)
    }

    fn write(&mut self, (buffer, offset_bytes): At<Self>, data: &[u8]) -> Result<()> {
        Ok(self.device.write_buffer(*buffer, offset_bytes, data)?)
    }

    fn read(&mut self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        Ok(self.device.read_buffer_into(*buffer, 0, bytes)?)
    }

    fn submit(&mut self, encoders: impl IntoIterator<Item = Encoder>) -> Result<()> {
        let finished = encoders.into_iter().map(Encoder::finish);
        self.device.submit(finished.collect::<drp2::Result<SmallVec<_, 1>>>()?)?;
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.device.wait_idle()?)
    }
}

impl<B: Backend + 'static> super::RenderPass<Typed<B>> for RenderPass<'_> {
    #[inline]
    fn set_pipeline(&mut self, pipeline: &RenderPipeline) -> Result<()> {
        Ok(RenderPass::set_pipeline(self, *pipeline)?)
    }

    #[inline]
    fn set_group(&mut self, group: &BindGroup, dynamic_offset: Option<u32>) -> Result<()> {
        Ok(self.set_bind_group(0, *group, dynamic_offset.map(u64::from).as_slice())?)
    }

    #[inline]
    fn set_vertices(&mut self, buffer: &Buffer) -> Result<()> {
        Ok(self.set_vertex_buffer(0, *buffer)?)
    }

    #[inline]
    fn draw(&mut self, triangle: u32) -> Result<()> {
        Ok(RenderPass::draw(self, 3 * triangle..3 * triangle + 3, 0..1)?)
    }
}
