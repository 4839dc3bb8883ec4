//! The pipelines, and the frame that uses them.

use std::fmt::Display;

use drp2::{TextureFormat::*, *};
use drp2_graph::{Attach, Frame, GraphTexture, Write};

use super::scene::Scene;

const SHADER: &str = concat!(include_str!("scene.wgsl"), include_str!("screen.wgsl"));
const BLOOM_LEVELS: u32 = 6;

/// A pipeline whose second bind group holds textures.
#[derive(Clone, Copy)]
struct Effect<P = RenderPipeline> {
    pipeline: P,
    layout: BindGroupLayout,
}

pub(crate) struct Renderer {
    pub(crate) scene: Scene,
    shadows: RenderPipeline,
    surfaces: RenderPipeline,
    occlude: Effect<ComputePipeline>,
    mask: Effect,
    soften: Effect,
    light: Effect,
    shrink: Effect,
    spread: Effect,
    tone_map: Effect,
    inspect: Effect,
    overlay: Effect,
}

fn module(device: &mut Device, stage: ShaderStage, name: &str) -> Result<ShaderModule> {
    device.create_shader_module(name, &ShaderDesc::wgsl(stage, SHADER, name))
}

fn textures(
    device: &mut Device,
    stage: ShaderStages,
    kinds: &[BindingType],
) -> Result<BindGroupLayout> {
    let entries: Vec<_> =
        (0..).zip(kinds).map(|(binding, &kind)| LayoutEntry::new(binding, kind, stage)).collect();
    device.create_bind_group_layout("textures", &entries)
}

impl Renderer {
    pub(crate) fn new(device: &mut Device) -> Result<Self> {
        use BindingType::{SampledTexture, StorageTexture};
        let scene = Scene::new(device)?;
        let depth = DepthStencilState::depth(Depth32Float, CompareFunction::Less);
        let bind_group_layouts = &[scene.layout];

        let desc = RenderPipelineDesc::depth_only(
            module(device, ShaderStage::Vertex, "cast_shadow")?,
            depth,
        );
        let shadows = device.create_render_pipeline(
            "shadows",
            &RenderPipelineDesc { bind_group_layouts, ..desc },
        )?;
        let color_targets = vec![ColorTarget::default(); 2];
        let desc = RenderPipelineDesc {
            vertex: module(device, ShaderStage::Vertex, "place")?,
            fragment: Some(module(device, ShaderStage::Fragment, "surface")?),
            bind_group_layouts,
            state: RenderState { depth_stencil: Some(depth), color_targets, ..Default::default() },
        };
        let surfaces = device.create_render_pipeline("surfaces", &desc)?;

        let layout = textures(
            device,
            ShaderStages::COMPUTE,
            &[SampledTexture, SampledTexture, StorageTexture],
        )?;
        let shader = module(device, ShaderStage::Compute, "occlude")?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[scene.layout, layout] };
        let occlude =
            Effect { pipeline: device.create_compute_pipeline("occlude", &desc)?, layout };

        let vertex = module(device, ShaderStage::Vertex, "cover")?;
        let mut effect = |name, inputs, blend| -> Result<Effect> {
            let layout = textures(device, ShaderStages::FRAGMENT, &vec![SampledTexture; inputs])?;
            let color_targets = vec![ColorTarget { blend, ..Default::default() }];
            let desc = RenderPipelineDesc {
                vertex,
                fragment: Some(module(device, ShaderStage::Fragment, name)?),
                bind_group_layouts: &[scene.layout, layout],
                state: RenderState { color_targets, ..Default::default() },
            };
            Ok(Effect { pipeline: device.create_render_pipeline(name, &desc)?, layout })
        };
        Ok(Self {
            mask: effect("mask", 3, None)?,
            soften: effect("soften", 2, None)?,
            light: effect("light", 5, None)?,
            shrink: effect("shrink", 1, None)?,
            spread: effect("spread", 1, Some(BlendState::ADDITIVE))?,
            tone_map: effect("tone_map", 2, None)?,
            inspect: effect("inspect", 4, None)?,
            overlay: effect("overlay", 1, None)?,
            scene,
            shadows,
            surfaces,
            occlude,
        })
    }

    /// Declares every pass. The debug view's is culled unless something shows it.
    pub(crate) fn declare<'f>(
        &'f self,
        frame: &mut Frame<'f>,
        target: GraphTexture<'f>,
        shows_debug_view: bool,
    ) {
        let size = frame.texture_desc(target).map_or(Extent3d::d2(1, 1), |desc| desc.size);
        let sized = |halvings: u32, format| {
            let [width, height] =
                [size.width, size.height].map(|length| (length >> halvings).max(1));
            TextureDesc::d2(width, height, format, TextureUsage::empty())
        };

        let albedo = frame.create_texture("albedo", sized(0, Rgba8UnormSrgb));
        let normals = frame.create_texture("normals", sized(0, Rgb10a2Unorm));
        let depth = frame.create_texture("depth", sized(0, Depth32Float));
        let mut pass = frame.render_pass("G-buffer");
        pass.color(Attach::clear(albedo, Color::TRANSPARENT));
        pass.color(Attach::clear(normals, Color::TRANSPARENT));
        pass.depth(Attach::clear(depth, 1.0));
        pass.run(|pass| Ok(self.scene.draw(pass, self.surfaces)?));

        let side = size.width.next_power_of_two().min(2048);
        let desc = TextureDesc::d2(side, side, Depth32Float, TextureUsage::empty());
        let shadow_map = frame.create_texture("shadow map", desc);
        let mut pass = frame.render_pass("shadows");
        pass.depth(Attach::clear(shadow_map, 1.0));
        pass.run(|pass| Ok(self.scene.draw(pass, self.shadows)?));
        let sunlight = frame.create_texture("sunlight", sized(0, R8Unorm));
        self.apply(frame, "shadow mask", self.mask, [depth, normals, shadow_map], fresh(sunlight));

        let desc = sized(0, R32Float);
        let noisy = frame.create_texture("noisy occlusion", desc);
        let mut pass = frame.compute_pass("ambient occlusion");
        let bindings =
            (pass.sample(depth), pass.sample(normals), pass.write(noisy, Write::Overwrite));
        pass.run(move |pass| {
            pass.set_pipeline(self.occlude.pipeline)?;
            pass.set_bind_group(0, self.scene.group, &[])?;
            pass.bind(1, self.occlude.layout, bindings)?;
            Ok(pass.dispatch(desc.size.width.div_ceil(8), desc.size.height.div_ceil(8), 1)?)
        });
        let occlusion = frame.create_texture("occlusion", sized(0, R8Unorm));
        self.apply(frame, "soften occlusion", self.soften, [depth, noisy], fresh(occlusion));

        let radiance = frame.create_texture("radiance", sized(0, Rgba16Float));
        self.apply(
            frame,
            "lighting",
            self.light,
            [depth, normals, albedo, occlusion, sunlight],
            fresh(radiance),
        );

        let debug_view = frame.create_texture("debug view", sized(0, Rgba8UnormSrgb));
        self.apply(
            frame,
            "debug view",
            self.inspect,
            [depth, normals, albedo, occlusion],
            fresh(debug_view),
        );

        let mut chain = vec![radiance];
        for level in 1..=BLOOM_LEVELS {
            let smaller =
                frame.create_texture(format_args!("bloom {level}"), sized(level, Rgba16Float));
            self.apply(
                frame,
                format_args!("shrink to {level}"),
                self.shrink,
                [chain[chain.len() - 1]],
                fresh(smaller),
            );
            chain.push(smaller);
        }
        for level in (1..BLOOM_LEVELS as usize).rev() {
            self.apply(
                frame,
                format_args!("spread to {level}"),
                self.spread,
                [chain[level + 1]],
                Attach::keep(chain[level]),
            );
        }

        self.apply(frame, "tone mapping", self.tone_map, [radiance, chain[1]], fresh(target));
        if shows_debug_view {
            self.apply(frame, "show debug view", self.overlay, [debug_view], Attach::keep(target));
        }
    }

    /// A pass that covers `output` with a function of `inputs`.
    fn apply<'f, const N: usize>(
        &'f self,
        frame: &mut Frame<'f>,
        label: impl Display,
        effect: Effect,
        inputs: [GraphTexture<'f>; N],
        output: Output<'f>,
    ) {
        let mut pass = frame.render_pass(label);
        let inputs = inputs.map(|input| pass.sample(input));
        pass.color(output);
        pass.run(move |pass| {
            pass.set_pipeline(effect.pipeline)?;
            pass.set_bind_group(0, self.scene.group, &[])?;
            pass.bind(1, effect.layout, inputs)?;
            Ok(pass.draw(0..3, 0..1)?)
        });
    }
}

type Output<'f> = Attach<drp2_graph::TexturePart<'f>, Color>;

fn fresh(texture: GraphTexture<'_>) -> Output<'_> {
    Attach::clear(texture, Color::BLACK)
}
