//! Random frames that mix the features, run directly and as recordings. All must give the same bytes.

use std::collections::{HashMap, hash_map::Entry};

use drp2::{backend::BackendKind, *};
use fastrand::Rng;

use crate::{kit::*, support::*};

const SIDE: u32 = 4;
const LEVELS: u32 = 3;
const LAYERS: u32 = 2;
const QUERIES: u32 = 4;
const DRAWS: u32 = 4;
/// Enough draws for the Vulkan backend to keep the commands of a pass that comes again.
const MANY: u32 = 160;
const COLOR: TextureFormat = TextureFormat::Rgba8Unorm;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

/// Each instance covers the viewport, in a colour and at a depth of its own.
const SHADER: &str = "
var<immediate> shade: u32;
@group(0) @binding(0) var source: texture_2d<f32>;
struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
@vertex fn cover(@location(0) corner: u32, @location(1) value: u32) -> Out {
    let depth = f32((value + shade) % 8) / 8;
    return Out(vec4f(f32(corner & 1) * 4 - 1, f32(corner >> 1) * 4 - 1, depth, 1), value + shade);
}
@fragment fn paint(in: Out) -> @location(0) vec4f {
    return vec4f(f32(in.value % 16 * 16) / 255, textureLoad(source, vec2u(), 0).rg, 1);
}";

/// Writes the arguments of a draw, a counter and a grid. Some of the draws reach too far.
const PLANNER: &str = "
var<immediate> seed: u32;
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@compute @workgroup_size(1) fn main() {
    let at = seed % 4 * 4;
    words[at] = 3;
    words[at + 1] = seed / 4 % 3;
    words[at + 2] = 0;
    words[at + 3] = seed / 12 % 5;
    words[16] = seed / 60 % 6;
    words[17] = 1;
    words[18] = 1;
}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Spot {
    texture: usize,
    mip: u32,
    layer: u32,
}

#[derive(Clone, Debug)]
struct Pass {
    target: Spot,
    source: Spot,
    is_resolved: bool,
    color: (Load<Color>, StoreOp),
    /// With whether it is read-only.
    depth: Option<(Load<f32>, StoreOp, bool)>,
    area: Option<Rect>,
    /// Each with its push constant, how it is made, and its occlusion query.
    draws: Vec<(u32, u8, Option<u32>)>,
}

#[derive(Clone, Debug)]
enum Step {
    Draw(Pass),
    Plan(u32),
    Count(u32),
    Mips(usize),
    Copy(Spot, Spot),
    ClearArguments(u64, u64),
    Resolve,
}

fn spot(random: &mut Rng) -> Spot {
    Spot { texture: random.usize(..2), mip: random.u32(..LEVELS), layer: random.u32(..LAYERS) }
}

fn pass(random: &mut Rng) -> Pass {
    let target = spot(random);
    let source = std::iter::repeat_with(|| spot(random)).find(|&it| it != target).unwrap();
    let store = |random: &mut Rng| [StoreOp::Store, StoreOp::Discard][random.usize(..4) / 3];
    let red = f64::from(random.u8(..16) * 16) / 255.0;
    let load = if random.bool() { Load::Keep } else { Load::Clear(Color::new(red, 0.0, 0.0, 1.0)) };
    let depth_load = if random.bool() { Load::Keep } else { Load::Clear(0.5) };
    let is_read_only = depth_load == Load::Keep && random.bool();
    let side = SIDE >> target.mip;
    let (x, y) = (random.u32(..side), random.u32(..side));
    let area = Rect { x, y, width: random.u32(..=side - x), height: random.u32(1..=side - y) };
    let count = [0, 1, 2, 6, MANY][random.usize(..5)];
    let (is_direct, queries) = if count == MANY { (true, 0) } else { (random.bool(), QUERIES) };
    let draw = |n| {
        let how = if is_direct { 0 } else { random.u8(..3) };
        (random.u32(..16), how, (n < queries && random.u8(..4) == 0).then_some(n))
    };
    Pass {
        draws: (0..count).map(draw).collect(),
        is_resolved: random.u8(..3) == 0,
        color: (load, store(random)),
        depth: random.bool().then(|| (depth_load, store(random), is_read_only)),
        area: (random.u8(..3) == 0).then_some(area),
        target,
        source,
    }
}

fn step(random: &mut Rng) -> Step {
    match random.u8(..12) {
        0 | 1 => Step::Plan(random.u32(..360)),
        2 => Step::Count(random.u32(1..9)),
        3 => Step::Mips(random.usize(..2)),
        4 => {
            let from = spot(random);
            Step::Copy(from, Spot { texture: random.usize(..2), layer: 1 - from.layer, ..from })
        }
        5 => Step::ClearArguments(random.u64(..64), random.u64(..12)),
        6 => Step::Resolve,
        _ => Step::Draw(pass(random)),
    }
}

/// What lasts from one program to the next.
struct Rig {
    device: Device,
    layout: BindGroupLayout,
    /// By sample count, and then for no depth, depth that is written and depth that is only read.
    pipelines: [[RenderPipeline; 3]; 2],
    corners: Buffer,
    values: Buffer,
    arguments: Buffer,
    planner: (ComputePipeline, BindGroup),
    adder: Adder,
}

/// What each program has to itself. It lies in memory that the one before has written.
struct Scene {
    colors: [Texture; 2],
    depth: Texture,
    /// By mip level: colour and depth.
    samples: Vec<[Texture; 2]>,
    queries: QuerySet,
    results: Buffer,
    /// A pass is the same as an earlier one only if its group is.
    groups: HashMap<Spot, BindGroup>,
    made: Vec<AnyHandle>,
}

impl Rig {
    fn new(kind: BackendKind) -> Result<Self> {
        let mut rig = open(kind);
        let device = &mut rig;
        let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT);
        let layout = device.create_bind_group_layout("source", &[entry])?;
        let mut module =
            |stage, name| device.create_shader_module(name, &ShaderDesc::wgsl(stage, SHADER, name));
        let (vertex, fragment) =
            (module(ShaderStage::Vertex, "cover")?, module(ShaderStage::Fragment, "paint")?);
        let written = DepthStencilState::depth(DEPTH, CompareFunction::GreaterEqual);
        let read = DepthStencilState { depth_write_enabled: false, ..written };
        let pipelines = [1, 4].map(|sample_count| {
            [None, Some(written), Some(read)].map(|depth_stencil| {
                let mut desc = RenderPipelineDesc::new(vertex, fragment);
                let layouts = [layout];
                desc.bind_group_layouts = &layouts;
                desc.state = RenderState { sample_count, depth_stencil, ..desc.state };
                desc.state.vertex_buffers = vec![
                    VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Uint32]),
                    VertexBufferLayout::packed(StepMode::Instance, 1, &[VertexFormat::Uint32]),
                ];
                device.create_render_pipeline("cover", &desc).unwrap()
            })
        });
        let arguments = buffer(device, BufferUsage::STORAGE | BufferUsage::INDIRECT, &[0_u32; 19])?;
        let (planned, group) = bind(device, &[(BindingType::StorageBuffer, arguments.into())])?;
        Ok(Self {
            corners: buffer(device, BufferUsage::VERTEX, &[0_u32, 1, 2])?,
            values: buffer(device, BufferUsage::VERTEX, &[1_u32, 2, 3, 4])?,
            planner: (kernel(device, PLANNER, &[planned])?, group),
            adder: Adder::new(device)?,
            device: rig,
            layout,
            pipelines,
            arguments,
        })
    }

    fn scene(&mut self) -> Result<Scene> {
        let (device, mut made) = (&mut self.device, Vec::new());
        let mut texture = |desc: TextureDesc| {
            let texture = device.create_texture("part of the scene", &desc).unwrap();
            made.push(texture.erase());
            texture
        };
        let chain =
            |format| layered(TextureDesc::d2(SIDE, SIDE, format, DRAWN).mipmapped(), LAYERS);
        let multisampled = |side, format| TextureDesc {
            sample_count: 4,
            ..TextureDesc::d2(side, side, format, TextureUsage::RENDER_ATTACHMENT)
        };
        let (colors, depth) = ([COLOR; 2].map(chain).map(&mut texture), texture(chain(DEPTH)));
        let samples = (0..LEVELS)
            .map(|mip| [COLOR, DEPTH].map(|format| texture(multisampled(SIDE >> mip, format))))
            .collect();
        let queries = device.create_query_set("seen", QueryType::Occlusion, QUERIES)?;
        let usage = BufferUsage::QUERY_RESOLVE | TRANSFER;
        let results = device.create_buffer("seen", 8 * u64::from(QUERIES), usage)?;
        made.extend([queries.erase(), results.erase()]);
        Ok(Scene { colors, depth, samples, queries, results, groups: HashMap::new(), made })
    }

    fn draw(&mut self, scene: &mut Scene, encoder: &mut Encoder, pass: &Pass) -> Result {
        let mut at = |texture, Spot { mip, layer, .. }| {
            view(&mut self.device, texture, mip, layer).inspect(|it| scene.made.push(it.erase()))
        };
        let target = at(scene.colors[pass.target.texture], pass.target)?;
        let source = at(scene.colors[pass.source.texture], pass.source)?;
        let mut depth = Attachment::from(at(scene.depth, pass.target)?);
        let group = match scene.groups.entry(pass.source) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let entries = [BindGroupEntry::new(0, source)];
                *new.insert(self.device.create_bind_group("source", self.layout, &entries)?)
            }
        };

        let mut color = ColorAttachment::keep(target);
        if pass.is_resolved {
            let [colors, depths] = scene.samples[pass.target.mip as usize];
            (color, depth) = (ColorAttachment::keep(colors).resolved_to(target), depths.into());
        }
        (color.load, color.store) = pass.color;
        let depth_stencil_attachment = pass.depth.map(|(depth_load, depth_store, read_only)| {
            let kept = DepthStencilAttachment::keep(depth);
            DepthStencilAttachment { depth_load, depth_store, read_only, ..kept }
        });
        let (color_attachments, render_area) = (&[color], pass.area);
        let desc = RenderPassDesc { color_attachments, depth_stencil_attachment, render_area };
        let mut open = encoder.render_pass("mixed", &desc)?;
        let tests = pass.depth.map_or(0, |(.., is_read_only)| 1 + usize::from(is_read_only));
        open.set_pipeline(self.pipelines[usize::from(pass.is_resolved)][tests])?;
        open.set_bind_group(0, group, &[])?;
        open.set_vertex_buffer(0, self.corners)?;
        open.set_vertex_buffer(1, self.values)?;
        let all = IndirectDraws::new(self.arguments, DRAWS);
        for (&(shade, how, query), made) in pass.draws.iter().zip(1..) {
            open.set_push_constants(0, &shade.to_le_bytes())?;
            query.map(|index| open.begin_occlusion_query(scene.queries, index)).transpose()?;
            match how {
                0 => open.draw(0..3, 0..1)?,
                1 => open.draw_indirect(all)?,
                _ => open.draw_indirect(all.counted_by(self.arguments, 64))?,
            }
            // The end of the pass ends the last.
            query
                .filter(|_| made < pass.draws.len())
                .map(|_| open.end_occlusion_query())
                .transpose()?;
        }
        Ok(())
    }

    fn encode(&mut self, scene: &mut Scene, steps: &[Step]) -> Result<CommandBuffer> {
        let mut encoder = self.device.encoder("mixed")?;
        let colors = scene.colors;
        let region = |Spot { texture, mip, layer }| TextureRegion {
            origin: Origin3d { x: 0, y: 0, z: layer },
            size: Some(Extent3d::d2(SIDE >> mip, SIDE >> mip)),
            ..level(colors[texture], mip)
        };
        for step in steps {
            match *step {
                Step::Draw(ref pass) => self.draw(scene, &mut encoder, pass)?,
                Step::Plan(seed) => {
                    let mut pass = encoder.compute_pass("plan")?;
                    pass.set_pipeline(self.planner.0)?;
                    pass.set_bind_group(0, self.planner.1, &[])?;
                    pass.set_push_constants(0, &seed.to_le_bytes())?;
                    pass.dispatch(1, 1, 1)?;
                }
                Step::Count(amount) => {
                    let mut pass = encoder.compute_pass("count")?;
                    self.adder.set(&mut pass, amount)?;
                    pass.dispatch_indirect(self.arguments, 64)?;
                }
                Step::Mips(texture) => encoder.generate_mips(colors[texture])?,
                Step::Copy(from, to) => {
                    encoder.copy_texture_to_texture(region(from), region(to))?
                }
                Step::ClearArguments(at, size) => {
                    encoder.clear_buffer(self.arguments.slice(at, size))?;
                }
                Step::Resolve => {
                    encoder.resolve_queries(scene.queries, 0..QUERIES, scene.results, 0)?;
                }
            }
        }
        encoder.finish()
    }

    /// Runs the pieces in `order`, and returns all that can be seen afterwards.
    fn run(
        &mut self,
        pieces: &[Vec<Step>],
        order: &[usize],
        replays: bool,
    ) -> Result<Vec<Vec<u8>>> {
        let mut scene = self.scene()?;
        self.device.write_buffer(self.arguments, 0, &[0; 76])?;
        self.device.write_buffer(self.adder.sum, 0, &[0; 4])?;
        let mut recordings = Vec::new();
        for steps in pieces.iter().filter(|_| replays) {
            let work = self.encode(&mut scene, steps)?;
            recordings.push(self.device.create_recording("piece", &work)?);
        }
        scene.made.extend(recordings.iter().map(|recording| recording.erase()));
        for (turn, &piece) in order.iter().enumerate() {
            let work = match recordings.get(piece).filter(|_| turn % 4 != 3) {
                Some(&recording) => record(&self.device, |encoder| encoder.replay(recording))?,
                None => self.encode(&mut scene, &pieces[piece])?,
            };
            self.device.enqueue([work])?;
            if turn % 3 == 2 {
                self.device.write_buffer(self.arguments, 64, &[turn as u8])?;
                self.device.flush()?;
            }
        }

        let (device, mut seen) = (&mut self.device, Vec::new());
        for texture in scene.colors.into_iter().chain([scene.depth]) {
            for mip in 0..LEVELS {
                seen.push(device.read_texture(level(texture, mip))?.texels);
            }
        }
        let latest = device.request_queries(scene.queries, 0..QUERIES)?;
        scene.made.push(latest.erase());
        for counts in [device.read_buffer(scene.results)?, device.wait_readback(latest)?.to_vec()] {
            seen.push(counts.chunks(8).map(|count| u8::from(count != [0; 8])).collect());
        }
        seen.push(device.read_buffer(self.adder.sum)?);
        scene.made.extend(scene.groups.values().map(|group| group.erase()));
        assert_eq!(device.release_all(scene.made), []);
        Ok(seen)
    }
}

#[test]
fn replays_and_backends_agree_on_random_frames() -> Result {
    let gpus = BackendKind::ALL.iter().filter(|kind| kind.can_draw());
    let mut rigs = gpus.map(|&kind| Rig::new(kind)).collect::<Result<Vec<_>>>()?;
    for seed in seeds(12) {
        let random = &mut Rng::with_seed(seed);
        let piece = |_| (0..random.u8(1..5)).map(|_| step(random)).collect();
        let pieces: Vec<Vec<_>> = (0..4).map(piece).collect();
        let order: Vec<_> = (0..7).map(|_| random.usize(..pieces.len())).collect();
        let mut first = None;
        for rig in &mut rigs {
            for replays in [false, true] {
                let seen = rig.run(&pieces, &order, replays)?;
                let first = first.get_or_insert_with(|| seen.clone());
                for (part, (a, b)) in first.iter().zip(&seen).enumerate() {
                    // The colours come first. Two backends may round a filtered level differently.
                    let tolerance = if part < 2 * LEVELS as usize { 3 } else { 0 };
                    let is_near = |(a, b): (&u8, &u8)| a.abs_diff(*b) <= tolerance;
                    assert!(
                        a.len() == b.len() && a.iter().zip(b).all(is_near),
                        "seed {seed} on {}, replays {replays}, part {part}: {b:?} is not {a:?}\n\
                         {pieces:?} in the order {order:?}",
                        rig.device.adapter().backend
                    );
                }
            }
        }
    }
    Ok(())
}
