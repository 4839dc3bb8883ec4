//! blade-graphics, which checks and tracks nothing, and writes a descriptor set at each bind.
//!
//! It takes part in draws, compute passes and submits, so it has no sampling and no replay here.

use std::collections::VecDeque;

use anyhow::{Context as _, Result, anyhow, bail};
use blade_graphics::*;

use super::{At, Binding, Gpu, RenderPass, Resource, SIDE, Script, Usage};
use crate::Setup;

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const SIZE: Extent = Extent { width: SIDE, height: SIDE, depth: 1 };
/// Each encoder has a MiB of scratch memory, so a user keeps a few and takes turns with them.
const MOST_IN_FLIGHT: usize = 64;

pub(crate) struct Blade {
    context: Context,
    /// Started already, so that resetting them is on the same clock as the others' reclaiming.
    idle: Vec<CommandEncoder>,
    in_flight: VecDeque<(SyncPoint, CommandEncoder)>,
    /// What there is to destroy.
    buffers: Vec<Buffer>,
    textures: Vec<(Texture, TextureView)>,
    render_pipelines: Vec<RenderPipeline>,
    compute_pipelines: Vec<ComputePipeline>,
}

/// The buffers of a bind group.
pub(crate) struct Buffers(Vec<BufferPiece>);

impl ShaderData for Buffers {
    /// Unused, as each pipeline is given its own.
    fn layout() -> ShaderDataLayout {
        ShaderDataLayout::default()
    }

    fn fill(&self, mut context: PipelineContext) {
        (0..).zip(&self.0).for_each(|(index, buffer)| buffer.bind_to(&mut context, index));
    }
}

impl Blade {
    pub(crate) fn new(setup: &Setup) -> Result<Self> {
        let open = |name: &str| {
            let reports = Context::enumerate()?;
            let report = reports.iter().find(|report| report.information.device_name == name);
            let device_id = Some(report.context("blade does not offer the adapter")?.device_id);
            // SAFETY: it asks only that the Vulkan loader can be trusted.
            Ok(unsafe { Context::init(ContextDesc { device_id, ..Default::default() }) }?)
        };
        let (idle, in_flight, buffers, textures, render_pipelines, compute_pipelines) =
            Default::default();
        let context = setup.device(open)?;
        Ok(Self {
            context,
            idle,
            in_flight,
            buffers,
            textures,
            render_pipelines,
            compute_pipelines,
        })
    }

    /// blade numbers bindings and attributes itself, by name, and binds buffers only as storage.
    fn shader(&self, wgsl: &str) -> Result<Shader> {
        let changes = [
            ("@group(0) @binding(0)", ""),
            ("@group(0) @binding(1)", ""),
            ("var<uniform>", "var<storage>"),
            ("@location(0) corner: vec2f", "input: Input"),
            ("vec4f(corner,", "vec4f(input.corner,"),
        ];
        let start = format!("struct Input {{ corner: vec2f }}\n{wgsl}");
        let source = &changes.iter().fold(start, |text, (from, to)| text.replace(from, to));
        let shader = self.context.try_create_shader(ShaderDesc { source, naga_module: None });
        shader.map_err(|why| anyhow!(why))
    }

    /// Makes the encoder of the oldest submit idle. It spins, unless the driver needs the core.
    fn reclaim_oldest(&mut self) -> Result<()> {
        let Some((done, mut encoder)) = self.in_flight.pop_front() else { return Ok(()) };
        let is_software = self.context.device_information().is_software_emulated;
        while !self.context.wait_for(&done, if is_software { u32::MAX } else { 0 })? {}
        encoder.start();
        self.idle.push(encoder);
        Ok(())
    }
}

impl Gpu for Blade {
    const ONLY_CLEARS_TO_ZERO: bool = true;

    type Buffer = Buffer;
    type Texture = (Texture, TextureView);
    type Layout = ShaderDataLayout;
    type Group = Buffers;
    /// A place in `render_pipelines`.
    type RenderPipeline = usize;
    type ComputePipeline = usize;
    type Encoder = CommandEncoder;
    type Recording = ();
    type RenderPass<'a> = Pass<'a>;

    fn buffer(&mut self, _: Usage, size: u64) -> Result<Buffer> {
        let desc = BufferDesc { name: "", size, memory: Memory::Shared };
        Ok(*self.buffers.push_mut(self.context.create_buffer(desc)))
    }

    fn texture(&mut self) -> Result<Self::Texture> {
        let texture = self.context.create_texture(TextureDesc {
            name: "",
            format: FORMAT,
            size: SIZE,
            array_layer_count: 1,
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            usage: TextureUsage::TARGET | TextureUsage::RESOURCE | TextureUsage::COPY,
            external: None,
        });
        let (dimension, subresources) = (ViewDimension::D2, &Default::default());
        let desc = TextureViewDesc { name: "", format: FORMAT, dimension, subresources };
        let view = self.context.create_texture_view(texture, desc);
        let mut encoder = self.encoder()?;
        encoder.init_texture(texture);
        self.submit([encoder])?;
        Ok(*self.textures.push_mut((texture, view)))
    }

    fn layout(&mut self, bindings: &[Binding]) -> Result<ShaderDataLayout> {
        let entry = |binding: &Binding| match binding {
            Binding::Uniform => Ok(("tint", ShaderBinding::Buffer)),
            Binding::Input => Ok(("input", ShaderBinding::Buffer)),
            Binding::Output => Ok(("output", ShaderBinding::Buffer)),
            _ => bail!("only whole buffers are bound here"),
        };
        Ok(ShaderDataLayout { bindings: bindings.iter().map(entry).collect::<Result<_>>()? })
    }

    fn group(&mut self, _: &ShaderDataLayout, entries: &[Resource<Self>]) -> Result<Buffers> {
        let piece = |entry: &Resource<Self>| match entry {
            Resource::Buffer(buffer, _) => Ok(buffer.at(0)),
            _ => bail!("only whole buffers are bound here"),
        };
        entries.iter().map(piece).collect::<Result<_>>().map(Buffers)
    }

    fn render_pipeline(&mut self, wgsl: &str, layout: &ShaderDataLayout) -> Result<usize> {
        let shader = self.shader(wgsl)?;
        let corner = VertexAttribute { offset: 0, format: VertexFormat::F32Vec2 };
        let corners = VertexLayout { attributes: vec![("corner", corner)], stride: 8 };
        self.render_pipelines.push(self.context.create_render_pipeline(RenderPipelineDesc {
            name: "",
            data_layouts: &[layout],
            vertex: shader.at("vertex"),
            vertex_fetches: &[VertexFetchState { layout: &corners, instanced: false }],
            primitive: Default::default(),
            depth_stencil: None,
            fragment: Some(shader.at("fragment")),
            color_targets: &[ColorTargetState {
                blend: Some(BlendState::ADDITIVE),
                ..FORMAT.into()
            }],
            multisample_state: Default::default(),
        }));
        Ok(self.render_pipelines.len() - 1)
    }

    fn compute_pipeline(&mut self, wgsl: &str, layout: &ShaderDataLayout) -> Result<usize> {
        let shader = self.shader(wgsl)?;
        let desc =
            ComputePipelineDesc { name: "", data_layouts: &[layout], compute: shader.at("main") };
        self.compute_pipelines.push(self.context.create_compute_pipeline(desc));
        Ok(self.compute_pipelines.len() - 1)
    }

    // Its rows release nothing on the clock, so everything stays until the row ends.

    fn release_buffer(&mut self, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn release_texture(&mut self, _: Self::Texture) -> Result<()> {
        Ok(())
    }

    fn release_group(&mut self, _: Buffers) -> Result<()> {
        Ok(())
    }

    fn encoder(&mut self) -> Result<CommandEncoder> {
        if self.in_flight.len() >= MOST_IN_FLIGHT {
            self.reclaim_oldest()?;
        }
        Ok(self.idle.pop().unwrap_or_else(|| {
            let desc = CommandEncoderDesc { name: "", buffer_count: 1, manual_barriers: false };
            let mut encoder = self.context.create_command_encoder(desc);
            encoder.start();
            encoder
        }))
    }

    fn render_pass<'a>(
        &'a mut self,
        encoder: &'a mut CommandEncoder,
        &(_, view): &Self::Texture,
        _: u8,
    ) -> Result<Pass<'a>> {
        let init_op = InitOp::Clear(TextureColor::TransparentBlack);
        let colors = &[RenderTarget { view, init_op, finish_op: FinishOp::Store }];
        let open = encoder.render("", RenderTargetSet { colors, depth_stencil: None });
        Ok(Pass { bound: None, open, pipelines: &self.render_pipelines })
    }

    fn keep(&mut self, _: &Self::Texture, _: &impl Script<Self>) -> Result<()> {
        bail!("blade cannot keep commands")
    }

    fn replay(&mut self, (): &()) -> Result<()> {
        bail!("blade cannot keep commands")
    }

    fn compute_pass(
        &mut self,
        encoder: &mut CommandEncoder,
        &pipeline: &usize,
        group: &Buffers,
    ) -> Result<()> {
        let mut pass = encoder.compute("");
        let mut bound = pass.with(&self.compute_pipelines[pipeline]);
        bound.bind(0, group);
        bound.dispatch([1; 3]);
        Ok(())
    }

    fn copy(
        &mut self,
        encoder: &mut CommandEncoder,
        (source, from): At<Self>,
        (destination, to): At<Self>,
        size_bytes: u64,
    ) -> Result<()> {
        encoder.transfer("").copy_buffer_to_buffer(source.at(from), destination.at(to), size_bytes);
        Ok(())
    }

    fn copy_texture(
        &mut self,
        encoder: &mut CommandEncoder,
        &(texture, _): &Self::Texture,
        buffer: &Buffer,
    ) -> Result<()> {
        encoder.transfer("").copy_texture_to_buffer(texture.into(), buffer.at(0), 4 * SIDE, SIZE);
        Ok(())
    }

    fn write(&mut self, (buffer, offset_bytes): At<Self>, data: &[u8]) -> Result<()> {
        // SAFETY: the workload is valid, so the range fits and the GPU is not using it.
        unsafe { buffer.at(offset_bytes).data().copy_from(data.as_ptr(), data.len()) };
        Ok(())
    }

    fn read(&mut self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        self.wait()?;
        // SAFETY: the workload is valid, so the range fits, and all work has completed.
        unsafe { buffer.data().copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn submit(&mut self, encoders: impl IntoIterator<Item = CommandEncoder>) -> Result<()> {
        for mut encoder in encoders {
            self.in_flight.push_back((self.context.submit(&mut encoder), encoder));
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        (0..self.in_flight.len()).try_for_each(|_| self.reclaim_oldest())
    }
}

impl Drop for Blade {
    fn drop(&mut self) {
        // If the wait fails, the device is lost and so idle.
        let _ = self.wait();
        let context = &self.context;
        self.idle.iter_mut().for_each(|it| context.destroy_command_encoder(it));
        self.render_pipelines.iter_mut().for_each(|it| context.destroy_render_pipeline(it));
        self.compute_pipelines.iter_mut().for_each(|it| context.destroy_compute_pipeline(it));
        self.buffers.iter().for_each(|&buffer| context.destroy_buffer(buffer));
        for &(texture, view) in &self.textures {
            context.destroy_texture_view(view);
            context.destroy_texture(texture);
        }
    }
}

pub(crate) struct Pass<'a> {
    bound: Option<PipelineEncoder<'a, 'a>>,
    open: RenderCommandEncoder<'a>,
    pipelines: &'a [RenderPipeline],
}

impl<'a> Pass<'a> {
    fn bound(&mut self) -> Result<&mut PipelineEncoder<'a, 'a>> {
        self.bound.as_mut().context("no pipeline is set")
    }
}

impl<'a> RenderPass<Blade> for Pass<'a> {
    #[inline]
    fn set_pipeline(&mut self, &pipeline: &usize) -> Result<()> {
        self.bound = None;
        let bound = self.open.with(&self.pipelines[pipeline]);
        // SAFETY: it points into the command encoder, which is borrowed for `'a`, and not into
        // `open`. That is next used here or when it is dropped, and `bound` is gone before either.
        self.bound = Some(unsafe {
            std::mem::transmute::<PipelineEncoder<'_, 'a>, PipelineEncoder<'a, 'a>>(bound)
        });
        Ok(())
    }

    #[inline]
    fn set_group(&mut self, group: &Buffers, _: Option<u32>) -> Result<()> {
        self.bound().map(|bound| bound.bind(0, group))
    }

    #[inline]
    fn set_vertices(&mut self, buffer: &Buffer) -> Result<()> {
        self.bound().map(|bound| bound.bind_vertex(0, buffer.at(0)))
    }

    #[inline]
    fn draw(&mut self, triangle: u32) -> Result<()> {
        self.bound().map(|bound| bound.draw(3 * triangle, 3, 0, 1))
    }
}
