//! One pass in which every draw changes the bind group and the vertex buffer.

use anyhow::Result;

use super::{Workload, picture::*, shuffle};
use crate::{
    case::Clock,
    gpu::{Binding, Gpu, RenderPass, Resource, Script, Usage, encode},
};

const DRAWS_PER_PIPELINE: usize = 100;
const DRAWN_PIXELS: u32 = 1_000;

#[derive(Clone, Copy)]
pub(crate) struct Draws {
    pub(crate) count: u32,
    /// How many bind groups, uniform buffers and vertex buffers there are.
    pub(crate) objects: u32,
    pub(crate) pipelines: u32,
    /// Whether the draws come in another order in every frame.
    pub(crate) is_shuffled: bool,
}

pub(crate) struct Scene<G: Gpu> {
    draws: Draws,
    pub(super) target: G::Texture,
    /// The uniform buffer of each group.
    pub(super) tints: Vec<G::Buffer>,
    pipelines: Vec<G::RenderPipeline>,
    groups: Vec<G::Group>,
    vertices: Vec<G::Buffer>,
    /// For each draw, its group and its vertex buffer.
    order: Vec<[u32; 2]>,
}

fn alpha(pipeline: u32) -> u8 {
    1 + pipeline as u8 % 2
}

impl Workload for Draws {
    const CLOCK: Clock = Clock::Cpu;
    type State<G: Gpu> = Scene<G>;

    fn suits_blade(self) -> bool {
        true
    }

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Scene<G>> {
        let layout = gpu.layout(&[Binding::Uniform])?;
        let pipelines = (0..self.pipelines)
            .map(|number| gpu.render_pipeline(&tinting_shaders(alpha(number)), &layout))
            .collect::<Result<_>>()?;
        let (mut tints, mut groups, mut vertices) = (Vec::new(), Vec::new(), Vec::new());
        for number in 0..self.objects {
            let tint = gpu.buffer_with(Usage::Uniform, &uniform(tint(number)))?;
            groups.push(gpu.group(&layout, &[Resource::Buffer(&tint, TINT_BYTES)])?);
            tints.push(tint);
            // With few buffers, each has many triangles, so that no pixel saturates.
            let pixels = (number % DRAWN_PIXELS..DRAWN_PIXELS).step_by(self.objects as usize);
            vertices.push(triangles(gpu, pixels)?);
        }
        // Prime steps visit every object, in an order that is not that of their creation.
        let order = (0..self.count).map(|draw| [37, 101].map(|step| draw * step % self.objects));
        let (target, order) = (gpu.texture()?, order.collect());
        Ok(Scene { draws: self, target, tints, pipelines, groups, vertices, order })
    }

    fn plan<G: Gpu>(self, scene: &mut Scene<G>, number: u32) {
        if self.is_shuffled {
            shuffle(&mut scene.order, number);
        }
    }

    fn frame<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        let encoder = encode(gpu, &scene.target, background(number), scene)?;
        gpu.submit([encoder])
    }

    fn check<G: Gpu>(self, gpu: &mut G, scene: &mut Scene<G>, number: u32) -> Result<()> {
        scene.expect(gpu, background(number), tint)
    }
}

impl<G: Gpu> Script<G> for Scene<G> {
    #[inline]
    fn run(&self, pass: &mut impl RenderPass<G>) -> Result<()> {
        let runs = self.order.chunks(DRAWS_PER_PIPELINE).zip(self.pipelines.iter().cycle());
        for (run, (draws, pipeline)) in runs.enumerate() {
            let triangle = self.draws.triangle(run);
            pass.set_pipeline(pipeline)?;
            for &[group, vertices] in draws {
                pass.set_group(&self.groups[group as usize], None)?;
                pass.set_vertices(&self.vertices[vertices as usize])?;
                pass.draw(triangle)?;
            }
        }
        Ok(())
    }
}

impl<G: Gpu> Scene<G> {
    /// Fails unless the target holds these draws, where each group has the tint given for it.
    pub(super) fn expect(
        &self,
        gpu: &mut G,
        background: u8,
        tint: impl Fn(u32) -> Tint,
    ) -> Result<()> {
        let tints = self.order.iter().enumerate().map(|(draw, &[group, vertices])| {
            let (run, [red, green, blue, _]) = (draw / DRAWS_PER_PIPELINE, tint(group));
            let pixel = vertices % DRAWN_PIXELS + self.draws.triangle(run) * self.draws.objects;
            (pixel, [red, green, blue, alpha(run as u32 % self.draws.pipelines)])
        });
        expect_picture(gpu, &self.target, background, tints)
    }
}

impl Draws {
    /// Which triangle of its buffer each draw of a run takes.
    fn triangle(self, run: usize) -> u32 {
        run as u32 % (DRAWN_PIXELS / self.objects).max(1)
    }
}
