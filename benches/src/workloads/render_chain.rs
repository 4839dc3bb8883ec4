//! Render passes that each sample what the one before drew, back and forth between two textures.

use anyhow::Result;

use super::{Workload, picture::*};
use crate::{
    case::Clock,
    gpu::{Binding, Gpu, RenderPass, Resource},
};

/// The first pixel counts the passes, up to a prime.
const SHADER: &str = "
    @group(0) @binding(0) var before: texture_2d<f32>;
    @group(0) @binding(1) var nearest: sampler;
    @fragment fn fragment() -> @location(0) vec4f {
        let count = vec4u(round(255 * textureSample(before, nearest, vec2f(0.001))));
        return vec4f((count + 1) % 251) / 255;
    }";

/// The number of passes, which is even.
#[derive(Clone, Copy)]
pub(crate) struct RenderChain(pub(crate) u32);

pub(crate) struct Chain<G: Gpu> {
    pipeline: G::RenderPipeline,
    vertices: G::Buffer,
    /// A target, and a group with the other texture.
    links: [(G::Texture, G::Group); 2],
}

impl Workload for RenderChain {
    const CLOCK: Clock = Clock::Cpu;
    type State<G: Gpu> = Chain<G>;

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Chain<G>> {
        let layout = gpu.layout(&[Binding::Texture, Binding::Sampler])?;
        let (other, result) = (gpu.texture()?, gpu.texture()?);
        let there = gpu.group(&layout, &[Resource::Texture(&result), Resource::Sampler])?;
        let back = gpu.group(&layout, &[Resource::Texture(&other), Resource::Sampler])?;
        let mut encoder = gpu.encoder()?;
        gpu.render_pass(&mut encoder, &result, 0)?;
        gpu.submit([encoder])?;
        Ok(Chain {
            pipeline: gpu.render_pipeline(&with_vertex_shader(SHADER), &layout)?,
            vertices: triangles(gpu, [0])?,
            links: [(other, there), (result, back)],
        })
    }

    fn frame<G: Gpu>(self, gpu: &mut G, chain: &mut Chain<G>, _: u32) -> Result<()> {
        let mut encoder = gpu.encoder()?;
        for (target, group) in chain.links.iter().cycle().take(self.0 as usize) {
            let mut pass = gpu.render_pass(&mut encoder, target, 0)?;
            pass.set_pipeline(&chain.pipeline)?;
            pass.set_group(group, None)?;
            pass.set_vertices(&chain.vertices)?;
            pass.draw(0)?;
        }
        gpu.submit([encoder])
    }

    fn check<G: Gpu>(self, gpu: &mut G, chain: &mut Chain<G>, number: u32) -> Result<()> {
        let count = (number * self.0 % 251) as u8;
        expect_picture(gpu, &chain.links[1].0, 0, [(0, [count; 4])])
    }
}
