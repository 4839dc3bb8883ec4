//! wgpu on Vulkan, with no debugging flag: called as its examples call it, or [tuned](tuning).

mod tuning;

use anyhow::{Context, Result};
use pollster::block_on;
use smallvec::SmallVec;
use wgpu::{
    util::{BufferInitDescriptor, DeviceExt},
    *,
};

use self::tuning::Tuning;
use super::{At, Binding, Gpu, Resource, SIDE, Script, Usage, unorm};
use crate::Setup;

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const SIZE: Extent3d = Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };

pub(crate) struct Wgpu {
    device: Device,
    queue: Queue,
    sampler: Sampler,
    /// Kept from one read to the next.
    download: Option<Buffer>,
    tuning: Option<Tuning>,
}

impl Wgpu {
    pub(crate) fn ordinary(setup: &Setup) -> Result<Self> {
        let (device, queue) = setup.device(|name| Self::open(name, Features::empty()))?;
        Ok(Self::new(None, device, queue))
    }

    pub(crate) fn tuned(setup: &Setup) -> Result<Self> {
        let (device, queue) = setup.device(|name| Self::open(name, Tuning::FEATURES))?;
        Ok(Self::new(Some(Tuning::new(&device)), device, queue))
    }

    fn new(tuning: Option<Tuning>, device: Device, queue: Queue) -> Self {
        let sampler = device.create_sampler(&SamplerDescriptor::default());
        Self { device, queue, sampler, download: None, tuning }
    }

    fn open(adapter_name: &str, required_features: Features) -> Result<(Device, Queue)> {
        let instance = Instance::new(InstanceDescriptor {
            backends: Backends::VULKAN,
            flags: InstanceFlags::empty(),
            ..InstanceDescriptor::new_without_display_handle()
        });
        let adapters = block_on(instance.enumerate_adapters(Backends::VULKAN));
        let adapter = (adapters.iter().find(|adapter| adapter.get_info().name == adapter_name))
            .with_context(|| format!("wgpu does not offer {adapter_name}"))?;
        let desc = DeviceDescriptor { required_features, ..Default::default() };
        Ok(block_on(adapter.request_device(&desc))?)
    }

    fn program(&self, wgsl: &str, layout: &BindGroupLayout) -> (ShaderModule, PipelineLayout) {
        let shader =
            ShaderModuleDescriptor { label: None, source: ShaderSource::Wgsl(wgsl.into()) };
        let layout =
            PipelineLayoutDescriptor { bind_group_layouts: &[Some(layout)], ..Default::default() };
        (self.device.create_shader_module(shader), self.device.create_pipeline_layout(&layout))
    }

    fn unmapped(&self, usage: BufferUsages, size: u64) -> Buffer {
        let desc = BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&desc)
    }

    fn buffer_usage(&self, usage: Usage, size_bytes: u64) -> BufferUsages {
        let mappings = self.tuning.as_ref().map(|tuning| tuning.mappings(usage, size_bytes));
        BufferUsages::COPY_DST
            | mappings.unwrap_or(BufferUsages::empty())
            | match usage {
                Usage::Vertex => BufferUsages::VERTEX,
                Usage::Uniform => BufferUsages::UNIFORM,
                Usage::Storage => BufferUsages::STORAGE | BufferUsages::COPY_SRC,
                Usage::Transfer => BufferUsages::COPY_SRC,
            }
    }
}

fn layout_entry((number, &binding): (u32, &Binding)) -> BindGroupLayoutEntry {
    // With the size in the layout, wgpu does not check it at each draw.
    let buffer = |ty| BindingType::Buffer {
        ty,
        has_dynamic_offset: binding == Binding::DynamicUniform,
        min_binding_size: BufferSize::new(16),
    };
    let (visibility, ty) = match binding {
        Binding::Uniform | Binding::DynamicUniform => {
            (ShaderStages::FRAGMENT, buffer(BufferBindingType::Uniform))
        }
        Binding::Input | Binding::Output => {
            let read_only = binding == Binding::Input;
            (ShaderStages::COMPUTE, buffer(BufferBindingType::Storage { read_only }))
        }
        Binding::Texture => {
            let (sample_type, view_dimension, multisampled) = Default::default();
            let texture = BindingType::Texture { sample_type, view_dimension, multisampled };
            (ShaderStages::FRAGMENT, texture)
        }
        Binding::Sampler => {
            (ShaderStages::FRAGMENT, BindingType::Sampler(SamplerBindingType::Filtering))
        }
    };
    BindGroupLayoutEntry { binding: number, visibility, ty, count: None }
}

impl Gpu for Wgpu {
    type Buffer = Buffer;
    type Texture = TextureView;
    type Layout = BindGroupLayout;
    type Group = BindGroup;
    type RenderPipeline = RenderPipeline;
    type ComputePipeline = ComputePipeline;
    type Encoder = CommandEncoder;
    type Recording = (TextureView, RenderBundle);
    type RenderPass<'a> = RenderPass<'a>;

    fn buffer(&mut self, usage: Usage, size_bytes: u64) -> Result<Buffer> {
        Ok(self.unmapped(self.buffer_usage(usage, size_bytes), size_bytes))
    }

    fn buffer_with(&mut self, usage: Usage, contents: &[u8]) -> Result<Buffer> {
        let usage = self.buffer_usage(usage, contents.len() as u64);
        let desc = BufferInitDescriptor { label: None, contents, usage };
        Ok(self.device.create_buffer_init(&desc))
    }

    fn texture(&mut self) -> Result<TextureView> {
        let texture = self.device.create_texture(&TextureDescriptor {
            label: None,
            size: SIZE,
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Ok(texture.create_view(&TextureViewDescriptor::default()))
    }

    fn layout(&mut self, bindings: &[Binding]) -> Result<BindGroupLayout> {
        let entries: Vec<_> = (0..).zip(bindings).map(layout_entry).collect();
        let desc = BindGroupLayoutDescriptor { label: None, entries: &entries };
        Ok(self.device.create_bind_group_layout(&desc))
    }

    fn group(&mut self, layout: &BindGroupLayout, entries: &[Resource<Self>]) -> Result<BindGroup> {
        let entries = (0..).zip(entries).map(|(binding, resource)| {
            let resource = match *resource {
                Resource::Buffer(buffer, size) => {
                    let size = BufferSize::new(size);
                    BindingResource::Buffer(BufferBinding { buffer, offset: 0, size })
                }
                Resource::Texture(view) => BindingResource::TextureView(view),
                Resource::Sampler => BindingResource::Sampler(&self.sampler),
            };
            BindGroupEntry { binding, resource }
        });
        let entries = &entries.collect::<SmallVec<_, 2>>();
        Ok(self.device.create_bind_group(&BindGroupDescriptor { label: None, layout, entries }))
    }

    fn render_pipeline(&mut self, wgsl: &str, layout: &BindGroupLayout) -> Result<RenderPipeline> {
        let (module, layout) = self.program(wgsl, layout);
        let sum = BlendComponent { dst_factor: BlendFactor::One, ..BlendComponent::REPLACE };
        let blend = Some(BlendState { color: sum, alpha: sum });
        Ok(self.device.create_render_pipeline(&RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: VertexState {
                module: &module,
                entry_point: Some("vertex"),
                compilation_options: Default::default(),
                buffers: &[Some(VertexBufferLayout {
                    array_stride: 8,
                    step_mode: VertexStepMode::Vertex,
                    attributes: &vertex_attr_array![0 => Float32x2],
                })],
            },
            fragment: Some(FragmentState {
                module: &module,
                entry_point: Some("fragment"),
                compilation_options: Default::default(),
                targets: &[Some(ColorTargetState { blend, ..FORMAT.into() })],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        }))
    }

    fn compute_pipeline(
        &mut self,
        wgsl: &str,
        layout: &BindGroupLayout,
    ) -> Result<ComputePipeline> {
        let (module, layout) = self.program(wgsl, layout);
        Ok(self.device.create_compute_pipeline(&ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        }))
    }

    // wgpu releases on drop.

    fn release_buffer(&mut self, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn release_texture(&mut self, _: TextureView) -> Result<()> {
        Ok(())
    }

    fn release_group(&mut self, _: BindGroup) -> Result<()> {
        Ok(())
    }

    fn encoder(&mut self) -> Result<CommandEncoder> {
        Ok(self.device.create_command_encoder(&CommandEncoderDescriptor::default()))
    }

    fn render_pass<'a>(
        &'a mut self,
        encoder: &'a mut CommandEncoder,
        view: &TextureView,
        clear: u8,
    ) -> Result<RenderPass<'a>> {
        let [r, g, b, a] = [unorm(clear); 4];
        let ops = Operations { load: LoadOp::Clear(Color { r, g, b, a }), store: StoreOp::Store };
        let target =
            RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let desc =
            RenderPassDescriptor { color_attachments: &[Some(target)], ..Default::default() };
        Ok(encoder.begin_render_pass(&desc))
    }

    fn keep(
        &mut self,
        target: &TextureView,
        script: &impl Script<Self>,
    ) -> Result<Self::Recording> {
        let color_formats = &[Some(FORMAT)];
        let desc =
            RenderBundleEncoderDescriptor { color_formats, sample_count: 1, ..Default::default() };
        let mut bundle = self.device.create_render_bundle_encoder(&desc);
        script.run(&mut bundle)?;
        Ok((target.clone(), bundle.finish(&RenderBundleDescriptor::default())))
    }

    fn replay(&mut self, (target, bundle): &Self::Recording) -> Result<()> {
        let mut encoder = self.encoder()?;
        self.render_pass(&mut encoder, target, 0)?.execute_bundles([bundle]);
        self.submit([encoder])
    }

    fn compute_pass(
        &mut self,
        encoder: &mut CommandEncoder,
        pipeline: &ComputePipeline,
        group: &BindGroup,
    ) -> Result<()> {
        let dispatch = |pass: &mut ComputePass| {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        };
        match &mut self.tuning {
            Some(tuning) => dispatch(tuning.compute_pass(encoder)),
            None => dispatch(&mut encoder.begin_compute_pass(&ComputePassDescriptor::default())),
        }
        Ok(())
    }

    fn copy(
        &mut self,
        encoder: &mut CommandEncoder,
        (source, from): At<Self>,
        (destination, to): At<Self>,
        size_bytes: u64,
    ) -> Result<()> {
        encoder.copy_buffer_to_buffer(source, from, destination, to, size_bytes);
        Ok(())
    }

    fn copy_texture(
        &mut self,
        encoder: &mut CommandEncoder,
        source: &TextureView,
        buffer: &Buffer,
    ) -> Result<()> {
        let layout = TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        let destination = TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(source.texture().as_image_copy(), destination, SIZE);
        Ok(())
    }

    fn write(&mut self, (buffer, offset_bytes): At<Self>, data: &[u8]) -> Result<()> {
        match &mut self.tuning {
            Some(tuning) => tuning.write(buffer, offset_bytes, data)?,
            None => self.queue.write_buffer(buffer, offset_bytes, data),
        }
        Ok(())
    }

    fn read(&mut self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        if buffer.usage().contains(BufferUsages::MAP_READ) {
            // Its contents may still be among wgpu's pending writes.
            self.queue.submit([]);
            buffer.map_async(MapMode::Read, .., drop);
            self.wait()?;
            bytes.copy_from_slice(&buffer.get_mapped_range(..bytes.len() as u64)?);
            buffer.unmap();
            return Ok(());
        }
        let (usage, size) = (BufferUsages::COPY_DST | BufferUsages::MAP_READ, bytes.len() as u64);
        let kept = self.download.take().filter(|kept| kept.size() == size);
        let download = kept.unwrap_or_else(|| self.unmapped(usage, size));
        let mut encoder = self.encoder()?;
        encoder.copy_buffer_to_buffer(buffer, 0, &download, 0, size);
        // A failure to map shows in `get_mapped_range`.
        encoder.map_buffer_on_submit(&download, MapMode::Read, .., drop);
        self.submit([encoder])?;
        self.wait()?;
        bytes.copy_from_slice(&download.get_mapped_range(..)?);
        self.download.insert(download).unmap();
        Ok(())
    }

    fn submit(&mut self, encoders: impl IntoIterator<Item = CommandEncoder>) -> Result<()> {
        if let Some(tuning) = &mut self.tuning {
            tuning.gather(encoders);
            return Ok(());
        }
        let finished = encoders.into_iter().map(CommandEncoder::finish);
        self.queue.submit(finished.collect::<SmallVec<_, 1>>());
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(tuning) = self.tuning.as_mut().filter(|tuning| !tuning.batch.is_empty()) {
            self.queue.submit(tuning.batch.drain(..));
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.flush()?;
        match &self.tuning {
            Some(tuning) => tuning.wait(),
            None => Ok(self.device.poll(PollType::wait_indefinitely()).map(drop)?),
        }
    }
}

macro_rules! draws_with {
    ($pass:ident) => {
        impl super::RenderPass<Wgpu> for $pass<'_> {
            #[inline]
            fn set_pipeline(&mut self, pipeline: &RenderPipeline) -> Result<()> {
                $pass::set_pipeline(self, pipeline);
                Ok(())
            }

            #[inline]
            fn set_group(&mut self, group: &BindGroup, dynamic_offset: Option<u32>) -> Result<()> {
                self.set_bind_group(0, group, dynamic_offset.as_slice());
                Ok(())
            }

            #[inline]
            fn set_vertices(&mut self, buffer: &Buffer) -> Result<()> {
                self.set_vertex_buffer(0, buffer.slice(..));
                Ok(())
            }

            #[inline]
            fn draw(&mut self, triangle: u32) -> Result<()> {
                $pass::draw(self, 3 * triangle..3 * triangle + 3, 0..1);
                Ok(())
            }
        }
    };
}

draws_with!(RenderPass);
draws_with!(RenderBundleEncoder);
