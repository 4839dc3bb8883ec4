//! Draws that share one bind group, each at a new offset.

use anyhow::Result;

use super::{Workload, picture::*, shuffle};
use crate::{
    case::Clock,
    gpu::{Binding, Gpu, RenderPass, Resource, Usage},
};

/// No device asks for more alignment.
const STRIDE_BYTES: u32 = 256;

#[derive(Clone, Copy)]
pub(crate) struct DynamicOffsets {
    pub(crate) count: u32,
    /// Whether the draws come in another order in every frame.
    pub(crate) is_shuffled: bool,
}

pub(crate) struct Scene<G: Gpu> {
    target: G::Texture,
    pipeline: G::RenderPipeline,
    group: G::Group,
    vertices: G::Buffer,
    order: Vec<u32>,
}

impl Workload for DynamicOffsets {
    const CLOCK: Clock = Clock::Cpu;
    type State<G: Gpu> = Scene<G>;

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Scene<G>> {
        let mut tints = vec![0; (self.count * STRIDE_BYTES) as usize];
        for (draw, bytes) in (0..).zip(tints.chunks_mut(STRIDE_BYTES as usize)) {
            bytes[..TINT_BYTES as usize].copy_from_slice(&uniform(tint(draw)));
        }
        let tints = gpu.buffer_with(Usage::Uniform, &tints)?;
        let layout = gpu.layout(&[Binding::DynamicUniform])?;
        Ok(Scene {
            target: gpu.texture()?,
            pipeline: gpu.render_pipeline(&tinting_shaders(1), &layout)?,
            group: gpu.group(&layout, &[Resource::Buffer(&tints, TINT_BYTES)])?,
            vertices: triangles(gpu, 0..PIXELS)?,
            order: (0..self.count).collect(),
        })
    }

    fn plan<G: Gpu>(self, scene: &mut Scene<G>, number: u32) {
        if self.is_shuffled {
            shuffle(&mut scene.order, number);
        }
    }

    fn frame<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        let mut encoder = gpu.encoder()?;
        let mut pass = gpu.render_pass(&mut encoder, &scene.target, background(number))?;
        pass.set_pipeline(&scene.pipeline)?;
        pass.set_vertices(&scene.vertices)?;
        for &draw in &scene.order {
            pass.set_group(&scene.group, Some(draw * STRIDE_BYTES))?;
            pass.draw(draw % PIXELS)?;
        }
        drop(pass);
        gpu.submit([encoder])
    }

    fn check<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        let tints = (0..self.count).map(|draw| (draw % PIXELS, tint(draw)));
        expect_picture(gpu, &scene.target, background(number), tints)
    }
}
