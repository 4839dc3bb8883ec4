//! What a program means, a byte at a time.

use std::ops::Range;

use drp2::{Load, Rect, StoreOp, TexelLayout, TextureDesc};

use super::program::*;

#[derive(Default)]
pub(super) struct Model {
    buffers: [Vec<u8>; VARIABLES],
    /// The bytes of each mip level.
    textures: [Option<(TextureDesc, Vec<Vec<u8>>)>; VARIABLES],
    encoders: [Vec<Work>; VARIABLES],
    reads: Vec<Vec<u8>>,
}

fn word(bytes: &[u8]) -> u32 {
    bytemuck::pod_read_unaligned(&bytes[..4])
}

fn pixels(rect: Rect) -> impl Iterator<Item = (u32, u32)> {
    (rect.y..rect.y + rect.height)
        .flat_map(move |y| (rect.x..rect.x + rect.width).map(move |x| (x, y)))
}

impl Model {
    /// The bytes of each read, for steps that were all accepted.
    pub(super) fn run<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<Vec<u8>> {
        let mut model = Self::default();
        steps.into_iter().for_each(|step| model.step(step));
        model.reads
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::CreateBuffer(buffer, size) => self.buffers[buffer] = vec![0; size as usize],
            Step::CreateTexture(texture, desc) => {
                let levels = (0..desc.mip_level_count).map(|level| {
                    let size = desc.mip_size(level);
                    vec![
                        0;
                        (size.width * size.height * size.depth * desc.format.size_bytes()) as usize
                    ]
                });
                self.textures[texture] = Some((desc, levels.collect()));
            }
            Step::WriteBuffer(bytes, ref data) => self.bytes(bytes).copy_from_slice(data),
            Step::WriteTexture(texels, layout, ref data) => self.upload(data, layout, texels),
            Step::ReadBuffer(bytes) => {
                let read = self.bytes(bytes).to_vec();
                self.reads.push(read);
            }
            Step::ReadTexture(texels) => {
                let read = self.texels(texels).concat();
                self.reads.push(read);
            }
            Step::Record(encoder, work) => self.encoders[encoder].push(work),
            Step::Submit { ref encoders, .. } => {
                for &encoder in encoders {
                    std::mem::take(&mut self.encoders[encoder])
                        .into_iter()
                        .for_each(|w| self.work(w));
                }
            }
            Step::Discard(encoder) => self.encoders[encoder].clear(),
            Step::ReleaseBuffer(_) | Step::ReleaseTexture(_) | Step::WaitIdle => {}
        }
    }

    fn work(&mut self, work: Work) {
        match work {
            Work::BufferToBuffer(from, to) => {
                let data = self.bytes(from).to_vec();
                self.bytes(Bytes { size: from.size, ..to }).copy_from_slice(&data);
            }
            Work::BufferToTexture(buffer, layout, to) => {
                self.upload(&self.buffers[buffer].clone(), layout, to);
            }
            Work::TextureToBuffer(from, buffer, layout) => {
                for (range, texel) in self.laid_out(from, layout).into_iter().zip(self.texels(from))
                {
                    self.buffers[buffer][range].copy_from_slice(&texel);
                }
            }
            Work::TextureToTexture(from, to) => self.set_texels(to, self.texels(from)),
            Work::Dispatch { source, destination } => {
                let last = word(&self.bytes(source)[source.size as usize - 4..]);
                for (bytes, index) in
                    self.bytes(destination).as_chunks_mut::<4>().0.iter_mut().zip(0..)
                {
                    let value = word(bytes).wrapping_mul(3).wrapping_add(index).wrapping_add(last);
                    bytes.copy_from_slice(&value.to_le_bytes());
                }
            }
            Work::Draw(draw) => self.draw(draw),
        }
    }

    fn draw(&mut self, draw: Draw) {
        let Texels { texture, mip_level, origin, .. } = draw.sampled;
        let format = self.textures[texture].as_ref().unwrap().0.format;
        let red_bytes = (format.size_bytes() / format.channels()) as usize;
        let red = &self.texel(texture, mip_level, [0, 0, origin.z])[..red_bytes];
        let sampled = word(&[red, &[0; 3]].concat());
        let value = word(self.bytes(draw.vertices)).wrapping_add(sampled);
        let sixteenths = |count: u32| (count as f32 / 16.0).to_bits();
        for (x, y) in pixels(draw.area) {
            let is_covered =
                !draw.scissor.intersection(Rect { x, y, width: 1, height: 1 }).is_empty();
            let mut attach = |texture, load, store, drawn: &dyn Fn(u32) -> Option<u32>| {
                let texel = self.texel(texture, 0, [x, y, 0]);
                let loaded = if let Load::Clear(value) = load { value } else { word(texel) };
                let drawn = drawn(loaded);
                let stored = if store == StoreOp::Store { drawn.unwrap_or(loaded) } else { 0 };
                texel.copy_from_slice(&stored.to_le_bytes());
                drawn.is_some()
            };
            let passes = draw.depth.map_or(is_covered, |(texture, load, store)| {
                let load =
                    if let Load::Clear(n) = load { Load::Clear(sixteenths(n)) } else { load };
                // Floats that are not negative are in the order of their bits.
                let depth = sixteenths(value & 15);
                attach(texture, load, store, &|old| (is_covered && depth < old).then_some(depth))
            });
            let color = passes.then_some(value.wrapping_add(x + 16 * y));
            attach(draw.target, draw.load, draw.store, &|_| color);
        }
    }

    fn bytes(&mut self, bytes: Bytes) -> &mut [u8] {
        &mut self.buffers[bytes.buffer][bytes.offset as usize..][..bytes.size as usize]
    }

    fn texel_range(&self, texture: usize, level: u32, [x, y, z]: [u32; 3]) -> Range<usize> {
        let (desc, _) = self.textures[texture].as_ref().unwrap();
        let (size, bytes) = (desc.mip_size(level), desc.format.size_bytes() as usize);
        let start = ((z * size.height + y) * size.width + x) as usize * bytes;
        start..start + bytes
    }

    fn texel(&mut self, texture: usize, level: u32, at: [u32; 3]) -> &mut [u8] {
        let range = self.texel_range(texture, level, at);
        &mut self.textures[texture].as_mut().unwrap().1[level as usize][range]
    }

    /// Positions from the corner of the box.
    fn offsets(texels: Texels) -> impl Iterator<Item = [u32; 3]> {
        let layer = move |z| pixels(Rect::covering(texels.size)).map(move |(x, y)| [x, y, z]);
        (0..texels.size.depth).flat_map(layer)
    }

    fn positions(texels: Texels) -> impl Iterator<Item = [u32; 3]> {
        let origin = texels.origin;
        Self::offsets(texels).map(move |[x, y, z]| [x + origin.x, y + origin.y, z + origin.z])
    }

    fn texels(&self, texels: Texels) -> Vec<Vec<u8>> {
        let level = &self.textures[texels.texture].as_ref().unwrap().1[texels.mip_level as usize];
        let texel = |at| level[self.texel_range(texels.texture, texels.mip_level, at)].to_vec();
        Self::positions(texels).map(texel).collect()
    }

    fn set_texels(&mut self, texels: Texels, values: Vec<Vec<u8>>) {
        for (at, value) in Self::positions(texels).zip(values) {
            self.texel(texels.texture, texels.mip_level, at).copy_from_slice(&value);
        }
    }

    fn laid_out(&self, texels: Texels, layout: TexelLayout) -> Vec<Range<usize>> {
        let bytes = self.texel_range(texels.texture, 0, [0; 3]).len();
        let range = |[x, y, z]: [u32; 3]| {
            let row = u64::from(z) * u64::from(layout.rows_per_image) + u64::from(y);
            let start =
                (layout.offset_bytes + row * layout.bytes_per_row) as usize + x as usize * bytes;
            start..start + bytes
        };
        Self::offsets(texels).map(range).collect()
    }

    fn upload(&mut self, data: &[u8], layout: TexelLayout, to: Texels) {
        let values = self.laid_out(to, layout).into_iter().map(|range| data[range].to_vec());
        self.set_texels(to, values.collect());
    }
}
