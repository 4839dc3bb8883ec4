//! What must cost nothing: idle objects, the entries of a bind group, and more threads. These rows
//! are compared with each other, so only drp2 takes part.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use drp2::{backend::Vulkan, *};

use crate::Case;

const SIDE: u32 = 64;
const GROUPS: u32 = 10;
const SHADER: &str = "
@group(0) @binding(0) var<uniform> number: u32;
@vertex fn vertex(@builtin(instance_index) draw: u32) -> @builtin(position) vec4f {
    let pixel = vec2f(vec2u(draw % 64, draw / 64 % 64)) + 0.5;
    return vec4f((pixel / 32 - 1) * vec2f(1, -1), 0, 1);
}
@fragment fn fragment() -> @location(0) u32 { return number; }";

/// A frame in which each draw changes the bind group, and writes that group's number to a pixel.
#[derive(Clone, Copy)]
pub(crate) struct Scaling {
    pub(crate) draws: u32,
    /// Buffers, groups and textures that no frame uses.
    pub(crate) idle_objects: u32,
    /// Whether each group has as many entries as a stage can see, or one.
    pub(crate) has_full_groups: bool,
    /// If given, the frame has 16 encoders, and only recording them on this many threads is timed.
    pub(crate) threads: Option<u32>,
}

struct Scene {
    workload: Scaling,
    device: Device<Vulkan>,
    target: Texture,
    pipeline: RenderPipeline,
    groups: Vec<BindGroup>,
    frame_count: u32,
}

impl Scaling {
    pub(crate) fn of(draws: u32) -> Self {
        Self { draws, idle_objects: 0, has_full_groups: false, threads: None }
    }

    pub(crate) fn prepare(self, mut device: Device<Vulkan>) -> Result<Box<dyn Case>> {
        let entries = self.layout_entries(&device.capabilities().limits);
        let layout = device.create_bind_group_layout("", &entries)?;
        let sampler = device.create_sampler("", &SamplerDesc::default())?;
        let mut group = |number: u32| {
            let usage = BufferUsage::UNIFORM | BufferUsage::STORAGE;
            let mut resource = |entry: &LayoutEntry| -> drp2::Result<BindingResource> {
                Ok(match entry.binding_type {
                    BindingType::Sampler => sampler.into(),
                    BindingType::SampledTexture => {
                        texture(&mut device, 1, TextureUsage::TEXTURE_BINDING)?.into()
                    }
                    _ => device.create_buffer_with("", usage, &number.to_ne_bytes())?.into(),
                })
            };
            let bound = entries
                .iter()
                .map(|entry| Ok(BindGroupEntry::new(entry.binding, resource(entry)?)));
            let bound = bound.collect::<drp2::Result<Vec<_>>>()?;
            device.create_bind_group("", layout, &bound)
        };
        // The idle ones come first, so that the busy ones lie at the far end of every table.
        (0..self.idle_objects * 2 / 5).try_for_each(|number| group(number).map(drop))?;
        let groups = (0..GROUPS.min(self.draws)).map(group).collect::<drp2::Result<_>>()?;
        for _ in 0..self.idle_objects.div_ceil(5) {
            texture(&mut device, 1, TextureUsage::TEXTURE_BINDING)?;
        }
        let target = texture(&mut device, SIDE, TextureUsage::RENDER_ATTACHMENT)?;

        let mut shader =
            |stage, name| device.create_shader_module("", &ShaderDesc::wgsl(stage, SHADER, name));
        let (vertex, fragment) =
            (shader(ShaderStage::Vertex, "vertex")?, shader(ShaderStage::Fragment, "fragment")?);
        let state = RenderState { topology: Topology::PointList, ..RenderState::default() };
        let desc = RenderPipelineDesc {
            vertex,
            fragment: Some(fragment),
            bind_group_layouts: &[layout],
            state,
        };
        let pipeline = device.create_render_pipeline("", &desc)?;
        device.wait_idle()?;
        Ok(Box::new(Scene { workload: self, device, target, pipeline, groups, frame_count: 0 }))
    }

    fn layout_entries(self, limits: &Limits) -> Vec<LayoutEntry> {
        let most = [
            (BindingType::UniformBuffer, limits.max_uniform_buffers_per_stage),
            (BindingType::StorageBuffer, limits.max_storage_buffers_per_stage),
            (BindingType::SampledTexture, limits.max_sampled_textures_per_stage),
            (BindingType::Sampler, limits.max_samplers_per_stage),
        ];
        let types = most.into_iter().flat_map(|(kind, count)| (0..count).map(move |_| kind));
        let count = if self.has_full_groups { limits.max_bindings_per_bind_group } else { 1 };
        let entry =
            |(binding, kind)| LayoutEntry::new(binding, kind, ShaderStages::FRAGMENT).read_only();
        (0..count).zip(types).map(entry).collect()
    }
}

fn texture(device: &mut Device<Vulkan>, side: u32, usage: TextureUsage) -> drp2::Result<Texture> {
    device.create_texture("", &TextureDesc::d2(side, side, TextureFormat::R32Uint, usage))
}

impl Scene {
    fn group_of(&self, draw: u32) -> usize {
        (draw + self.frame_count) as usize % self.groups.len()
    }

    fn record(&mut self) -> Result<Vec<CommandBuffer>> {
        self.frame_count += 1;
        let Scaling { draws, threads, .. } = self.workload;
        let (parts, target, pipeline) =
            (if threads.is_some() { 16 } else { 1 }, self.target, self.pipeline);
        let (groups, shift) = (&self.groups, self.group_of(0));
        // The same pixels from other instances, so that no frame is served by a kept pass.
        let first = self.frame_count % (1 << 16) * SIDE * SIDE;
        let record = |(part, mut encoder): (u32, Encoder)| {
            let colors = [ColorAttachment::keep(target)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(pipeline)?;
            let own = part * draws / parts..(part + 1) * draws / parts;
            let groups = groups.iter().cycle().skip((own.start as usize + shift) % groups.len());
            for (draw, &group) in own.zip(groups) {
                pass.set_bind_group(0, group, &[])?;
                pass.draw(0..1, first + draw..first + draw + 1)?;
            }
            pass.end();
            encoder.finish()
        };
        let mut jobs = (0..parts).map(|part| (part, self.device.encoder("").unwrap()));
        let Some(threads) = threads else {
            return Ok(jobs.map(record).collect::<drp2::Result<_>>()?);
        };
        std::thread::scope(|scope| {
            let spawn = |_| {
                let share: Vec<_> = jobs.by_ref().take((parts / threads) as usize).collect();
                scope.spawn(|| share.into_iter().map(record).collect::<Vec<_>>())
            };
            let workers: Vec<_> = (0..threads).map(spawn).collect();
            let work = workers.into_iter().flat_map(|worker| worker.join().unwrap());
            Ok(work.collect::<drp2::Result<_>>()?)
        })
    }
}

impl Case for Scene {
    fn warm_up(&mut self) -> Result<()> {
        self.sample().map(drop)
    }

    fn sample(&mut self) -> Result<Duration> {
        let start = Instant::now();
        let work = self.record()?;
        if self.workload.threads.is_some() {
            return Ok(start.elapsed());
        }
        self.device.submit(work)?;
        let elapsed = start.elapsed();
        self.device.wait_idle()?;
        Ok(elapsed)
    }

    fn check(&mut self) -> Result<()> {
        let work = self.record()?;
        self.device.submit(work)?;
        let mut expected = vec![0; (SIDE * SIDE) as usize];
        for draw in 0..self.workload.draws {
            expected[(draw % (SIDE * SIDE)) as usize] = self.group_of(draw) as u32;
        }
        let picture = self.device.read_texture(self.target)?;
        ensure!(
            picture.texels == bytemuck::cast_slice::<u32, u8>(&expected),
            "the picture is wrong"
        );
        Ok(())
    }
}
