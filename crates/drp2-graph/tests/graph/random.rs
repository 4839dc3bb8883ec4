//! Random frames that move real bytes, which must not depend on the backend or on what is shared.

use drp2::{TextureFormat::*, *};
use drp2_graph::{
    Aliasing, Attach, Contents, Diagnostics, Frame, FrameGraph, GraphBuffer, GraphTexture, Root,
    Write,
};
use fastrand::Rng;

use crate::{model::check_places, support::*};

const SEED_BYTES: u64 = 1 << 16;
const FLIP: &str = "
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> flipped: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { flipped[id.x] = ~source[id.x]; }";

/// Declares passes, and works out on the host what each resource then holds.
struct Builder<'f> {
    frame: Frame<'f>,
    random: Rng,
    flip: Option<(ComputePipeline, BindGroupLayout)>,
    buffers: Vec<(GraphBuffer<'f>, Vec<u8>)>,
    textures: Vec<(GraphTexture<'f>, Vec<u8>)>,
}

impl<'f> Builder<'f> {
    /// Mostly a recent one, so that lifetimes are of every length.
    fn pick(&mut self, count: usize) -> usize {
        let reach = if self.random.u8(..4) == 0 { count } else { count.min(2) };
        count - 1 - self.random.usize(..reach)
    }

    fn buffer(&mut self, contents: Vec<u8>) -> GraphBuffer<'f> {
        let buffer = self
            .frame
            .create_buffer(format_args!("buffer {}", self.buffers.len()), contents.len() as u64);
        self.buffers.push((buffer, contents));
        buffer
    }

    fn texture(&mut self, desc: TextureDesc, contents: Vec<u8>) -> GraphTexture<'f> {
        let texture =
            self.frame.create_texture(format_args!("texture {}", self.textures.len()), desc);
        self.textures.push((texture, contents));
        texture
    }

    fn step(&mut self) {
        let (format, side) = (
            self.random.choice([R8Uint, Rg16Uint, Rgba8Uint, Rgba32Uint]).unwrap(),
            16 << self.random.u8(..3),
        );
        let desc = TextureDesc { format, ..rgba(side, side) };
        let size = desc.size_bytes() as usize;
        let picked = self.pick(self.buffers.len());
        let (source, bytes) = self.buffers[picked].clone();
        match self.random.u8(..7) {
            0 => {
                let value = self.random.u8(..);
                let channel_bytes = (format.size_bytes() / format.channels()) as usize;
                let target = self.texture(
                    desc,
                    (0..size).map(|at| if at % channel_bytes == 0 { value } else { 0 }).collect(),
                );
                let unread = self
                    .frame
                    .create_texture("unread", TextureDesc { format: Depth32Float, ..desc });
                let mut pass = self.frame.render_pass("clear");
                pass.color(Attach::clear(
                    target,
                    Color::new(value.into(), value.into(), value.into(), value.into()),
                ));
                pass.depth(Attach::clear(unread, 0.5));
                pass.finish();
            }
            1 | 2 if size <= bytes.len() => {
                let target = self.texture(desc, bytes[..size].to_vec());
                let mut pass = self.frame.copy_pass("upload");
                pass.copy_buffer_to_texture(source, TexelLayout::tight(format, desc.size), target);
                pass.finish();
            }
            1..4 if !self.textures.is_empty() => {
                let picked = self.pick(self.textures.len());
                let (texture, texels) = self.textures[picked].clone();
                let target = self.buffer(texels);
                let mut pass = self.frame.command_pass("download");
                let (from, to) = (pass.copy_from(texture), pass.copy_to(target, Write::Overwrite));
                pass.run(move |encoder| encoder.copy_texture_to_buffer(from, to));
            }
            4 if self.flip.is_some() => {
                let ((pipeline, layout), groups) = (self.flip.unwrap(), bytes.len() as u32 / 256);
                let target = self.buffer(bytes.iter().map(|byte| !byte).collect());
                let mut pass = self.frame.compute_pass("flip");
                let bindings = (pass.read(source), pass.write(target, Write::Overwrite));
                pass.run(move |pass| {
                    pass.set_pipeline(pipeline)?;
                    pass.bind(0, layout, bindings)?;
                    Ok(pass.dispatch(groups, 1, 1)?)
                });
            }
            5 => {
                let target = self.buffer(bytes);
                let mut pass = self.frame.external_pass("elsewhere");
                let (from, to) = (pass.copy_from(source), pass.copy_to(target, Write::Overwrite));
                pass.run(move |host| {
                    let mut encoder = host.device().encoder("own")?;
                    encoder.copy_buffer_to_buffer(
                        host.buffer(from)?,
                        host.buffer(to)?.buffer,
                        0,
                    )?;
                    Ok(host.device().enqueue([encoder.finish()?])?)
                });
            }
            _ => {
                // Zeros, with part of a buffer at an odd offset.
                let length = self.random.usize(1..=bytes.len().min(size));
                let (from, to) = (
                    self.random.usize(..=bytes.len() - length),
                    self.random.usize(..=size - length),
                );
                let mut contents = vec![0; size];
                contents[to..to + length].copy_from_slice(&bytes[from..from + length]);
                let target = self.buffer(contents);
                let mut pass = self.frame.copy_pass("zero");
                pass.clear_buffer(target);
                pass.finish();
                let mut pass = self.frame.copy_pass("splice");
                pass.copy_buffer_to_buffer(
                    source.bytes(from as u64..(from + length) as u64),
                    target,
                    to as u64,
                );
                pass.finish();
            }
        }
    }
}

#[test]
fn bytes_are_the_same_on_every_backend_and_with_any_aliasing() {
    let mut random = Rng::with_seed(1);
    let noise: Vec<_> = (0..SEED_BYTES).map(|_| random.u8(..)).collect();
    for kind in all() {
        let (mut device, mut graph, mut saved_by_heaps) = (open(kind), FrameGraph::new(), 0);
        let storage = [
            entry(0, BindingType::StorageBuffer).read_only(),
            entry(1, BindingType::StorageBuffer),
        ];
        let flip = kind.can_draw().then(|| kernel(&mut device, FLIP, &storage));
        let input = device
            .create_buffer_with("noise", BufferUsage::COPY_SRC | BufferUsage::STORAGE, &noise)
            .unwrap();
        let output = readable(&mut device, 14 * SEED_BYTES);
        let modes = [Aliasing::Memory, Aliasing::Memory, Aliasing::Objects, Aliasing::Off];
        for (seed, aliasing) in seeds(12).flat_map(|seed| modes.map(|aliasing| (seed, aliasing))) {
            graph.set_aliasing(aliasing);
            let mut frame = graph.frame();
            let buffers =
                vec![(frame.import_buffer(&device, input, Contents::Defined), noise.clone())];
            let result = frame.import_buffer(&device, output, Contents::Undefined);
            let mut builder = Builder {
                frame,
                random: Rng::with_seed(seed),
                flip,
                buffers,
                textures: Vec::new(),
            };
            let mut expected = Vec::<u8>::new();
            for step in 0..40 {
                builder.step();
                if step % 3 == 0 {
                    let picked = builder.pick(builder.buffers.len());
                    let (buffer, bytes) = &builder.buffers[picked];
                    let mut pass = builder.frame.copy_pass("collect");
                    pass.copy_buffer_to_buffer(*buffer, result, expected.len() as u64);
                    pass.finish();
                    expected.extend(bytes);
                }
            }
            let mut frame = { builder }.frame;
            frame.keep(result.bytes(..expected.len() as u64), Root::Readback);
            let execution =
                frame.compile().unwrap().execute_with(&mut device, Diagnostics::REPORT).unwrap();
            let found = device.read_buffer(output.slice(0, expected.len() as u64)).unwrap();
            assert!(found == expected, "seed {seed} with {aliasing:?}");

            let report = execution.report.unwrap();
            let (memory, lower_bound) = (&report.memory, check_places(&report));
            assert_eq!(memory.lower_bound_bytes, lower_bound);
            match memory.aliasing {
                Aliasing::Memory => {
                    saved_by_heaps +=
                        memory.object_reuse_bytes as i64 - memory.allocated_bytes as i64
                }
                Aliasing::Objects => assert_eq!(memory.allocated_bytes, memory.object_reuse_bytes),
                Aliasing::Off => assert_eq!(memory.saved_bytes(), 0),
                other => panic!("say what {other:?} saves"),
            }
            assert_eq!(
                memory.aliasing == Aliasing::Memory,
                aliasing == Aliasing::Memory && has_heaps(&device)
            );
            graph.evict(&mut device, |entry| entry.age > 4);
        }
        assert_eq!(saved_by_heaps > 0, has_heaps(&device));
    }
}
