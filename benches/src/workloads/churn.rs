//! A frame that creates, uses and releases buffers, bind groups and textures.
//!
//! Each texture is cleared by a pass of its own. Then each group, which holds a freshly filled
//! buffer and one of the textures, is drawn with once.

use anyhow::Result;

use super::{Workload, picture::*};
use crate::{
    case::Clock,
    gpu::{Binding, Gpu, RenderPass, Resource, Usage},
};

const GROUPS_PER_TEXTURE: u32 = 10;
const SHADER: &str = "
    @group(0) @binding(0) var<uniform> tint: vec4f;
    @group(0) @binding(1) var shade: texture_2d<f32>;
    @fragment fn fragment() -> @location(0) vec4f {
        return tint / 255 + textureLoad(shade, vec2(0), 0);
    }";

/// The number of buffers, and of groups.
#[derive(Clone, Copy)]
pub(crate) struct Churn(pub(crate) u32);

impl Churn {
    pub(crate) fn of_about(objects: u32) -> Self {
        Self(objects.div_ceil(2 * GROUPS_PER_TEXTURE + 1) * GROUPS_PER_TEXTURE)
    }

    /// How many a frame creates.
    pub(crate) fn objects(self) -> u32 {
        2 * self.0 + self.0 / GROUPS_PER_TEXTURE
    }
}

pub(crate) struct Scene<G: Gpu> {
    target: G::Texture,
    layout: G::Layout,
    pipeline: G::RenderPipeline,
    vertices: G::Buffer,
}

impl Workload for Churn {
    const CLOCK: Clock = Clock::Cpu;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = Scene<G>;

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Scene<G>> {
        let layout = gpu.layout(&[Binding::Uniform, Binding::Texture])?;
        let pipeline = gpu.render_pipeline(&with_vertex_shader(SHADER), &layout)?;
        Ok(Scene { target: gpu.texture()?, layout, pipeline, vertices: triangles(gpu, 0..PIXELS)? })
    }

    fn frame<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        let (mut textures, mut buffers, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for draws in (0..self.0).step_by(GROUPS_PER_TEXTURE as usize) {
            let texture = gpu.texture()?;
            for draw in draws..draws + GROUPS_PER_TEXTURE {
                let buffer = gpu.buffer_with(Usage::Uniform, &uniform(tint(number + draw)))?;
                let entries = [Resource::Buffer(&buffer, TINT_BYTES), Resource::Texture(&texture)];
                groups.push(gpu.group(&scene.layout, &entries)?);
                buffers.push(buffer);
            }
            textures.push(texture);
        }

        let mut encoder = gpu.encoder()?;
        for (shade, texture) in (number..).zip(&textures) {
            gpu.render_pass(&mut encoder, texture, background(shade))?;
        }
        let mut pass = gpu.render_pass(&mut encoder, &scene.target, 0)?;
        pass.set_pipeline(&scene.pipeline)?;
        pass.set_vertices(&scene.vertices)?;
        for (draw, group) in (0..).zip(&groups) {
            pass.set_group(group, None)?;
            pass.draw(draw % PIXELS)?;
        }
        drop(pass);
        gpu.submit([encoder])?;

        groups.into_iter().try_for_each(|group| gpu.release_group(group))?;
        buffers.into_iter().try_for_each(|buffer| gpu.release_buffer(buffer))?;
        textures.into_iter().try_for_each(|texture| gpu.release_texture(texture))
    }

    fn check<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        let tints = (0..self.0).flat_map(|draw| {
            let shade = background(number + draw / GROUPS_PER_TEXTURE);
            [tint(number + draw), [shade; 4]].map(|tint| (draw % PIXELS, tint))
        });
        expect_picture(gpu, &scene.target, 0, tints)
    }
}
