//! Makes programs that are valid, but for a chosen share of numbers and variables gone astray.

use drp2::{
    Extent3d, Load, Origin3d, Rect, StoreOp, TexelLayout, TextureDesc, TextureDimension,
    TextureFormat::{self, *},
    TextureUsage,
};
use fastrand::Rng;

use super::program::*;

const FORMATS: [TextureFormat; 7] =
    [R8Uint, Rg8Uint, Rgba8Unorm, Rgba8UnormSrgb, R32Uint, Rg32Uint, Rgba32Uint];

/// The offset that storage bindings are aligned to.
const ALIGNMENT: u64 = 256;

struct Generator {
    rng: Rng,
    fault_rate: f32,
    buffers: [Option<u64>; VARIABLES],
    textures: [Option<TextureDesc>; VARIABLES],
    /// The buffers and the textures that each encoder may hold.
    held: [[[bool; VARIABLES]; 2]; VARIABLES],
    /// Those that the step being made has named.
    named: [[bool; VARIABLES]; 2],
    /// The size of most attachments, so that they fit together.
    canvas: Extent3d,
}

pub(super) fn generate(seed: u64, length: usize, fault_rate: f32) -> Vec<Step> {
    let mut rng = Rng::with_seed(seed);
    let canvas = Extent3d::d2(rng.u32(1..12), rng.u32(1..12));
    let (buffers, textures, held, named) = Default::default();
    let mut generator = Generator { rng, fault_rate, buffers, textures, held, named, canvas };
    let steps = std::iter::repeat_with(|| generator.step()).flatten();
    let mut steps: Vec<_> = steps.take(length).collect();
    steps.push(Step::Submit { encoders: (0..VARIABLES).collect(), flushes: true });
    for variable in 0..VARIABLES {
        let whole = |size| Step::ReadBuffer(Bytes { buffer: variable, offset: 0, size });
        steps.extend(generator.buffers[variable].map(whole));
        for desc in generator.textures[variable].iter() {
            steps.extend((0..desc.mip_level_count).map(|mip_level| {
                let (origin, size) = (Origin3d::default(), desc.mip_size(mip_level));
                Step::ReadTexture(Texels { texture: variable, mip_level, origin, size })
            }));
        }
    }
    steps
}

impl Generator {
    fn strays(&mut self) -> bool {
        self.rng.f32() < self.fault_rate
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.rng.u32(..one_in) == 0
    }

    /// `value`, or something near it, or something huge.
    fn maybe_wrong(&mut self, value: u64, huge: u64) -> u64 {
        match self.strays() {
            true if self.chance(4) => huge - self.rng.u64(0..2),
            true => value.saturating_add_signed(self.rng.i64(-3..9)),
            false => value,
        }
    }

    fn small(&mut self, value: u32) -> u32 {
        self.maybe_wrong(value.into(), u32::MAX.into()) as u32
    }

    fn variable(&mut self, kind: usize, suits: impl Fn(&Self, usize) -> bool) -> Option<usize> {
        let candidates: Vec<_> = (0..VARIABLES).filter(|&n| suits(self, n)).collect();
        let chosen = self.rng.choice(candidates)?;
        self.named[kind][chosen] = true;
        Some(chosen)
    }

    fn maybe_another(&mut self, kind: usize, variable: usize) -> usize {
        if self.strays() { self.variable(kind, |_, _| true).unwrap() } else { variable }
    }

    fn data(&mut self, size: u64) -> Vec<u8> {
        (0..size).map(|_| self.rng.u8(..)).collect()
    }

    /// `size` bytes of some buffer, at a multiple of `alignment`.
    fn bytes(&mut self, size: u64, alignment: u64) -> Option<Bytes> {
        let buffer = self.variable(0, |all, n| all.buffers[n] >= Some(size))?;
        let offset = self.rng.u64(0..=(self.buffers[buffer]? - size) / alignment) * alignment;
        let (buffer, offset) = (self.maybe_another(0, buffer), self.maybe_wrong(offset, u64::MAX));
        Some(Bytes { buffer, offset, size })
    }

    fn some_size(&mut self) -> u64 {
        if self.chance(2) { self.rng.u64(0..12) } else { self.rng.u64(0..600) }
    }

    /// A box in a texture that suits, of `size` if that is given.
    fn texels(
        &mut self,
        size: Option<Extent3d>,
        suits: impl Fn(&TextureDesc) -> bool,
    ) -> Option<(Texels, TextureDesc)> {
        let texture = self.variable(1, |all, n| all.textures[n].as_ref().is_some_and(&suits))?;
        let desc = self.textures[texture]?;
        let mip_level = self.rng.u32(..desc.mip_level_count);
        let level = desc.mip_size(mip_level);
        let is_whole = desc.format.has_depth() || self.chance(4);
        let mut span = |limit: u32, wanted: Option<u32>| {
            let length = wanted.unwrap_or(if is_whole { limit } else { self.rng.u32(1..=limit) });
            let start = self.rng.u32(..=limit.checked_sub(length)?);
            Some((self.small(start), length))
        };
        let (x, width) = span(level.width, size.map(|size| size.width))?;
        let (y, height) = span(level.height, size.map(|size| size.height))?;
        let (z, depth) = span(level.depth, size.map(|size| size.depth))?;
        let (origin, size) = (Origin3d { x, y, z }, Extent3d { width, height, depth });
        let is_partial_depth = desc.format.has_depth() && size != level;
        let (texture, mip_level) = (self.maybe_another(1, texture), self.small(mip_level));
        (!is_partial_depth).then_some((Texels { texture, mip_level, origin, size }, desc))
    }

    /// A layout from offset 0 whose rows are padded by multiples of `unit`, and its size.
    fn layout(&mut self, format: TextureFormat, size: Extent3d, unit: u64) -> (TexelLayout, u64) {
        let mut layout = TexelLayout::tight(format, size);
        match self.rng.u8(..5) {
            0 => layout.bytes_per_row = layout.bytes_per_row.next_multiple_of(256),
            1 | 2 => layout.bytes_per_row += unit * self.rng.u64(..4),
            _ => {}
        }
        layout.rows_per_image += self.rng.u32(..4).saturating_sub(1);
        let footprint = layout.footprint_bytes(format, size);
        layout.bytes_per_row = self.maybe_wrong(layout.bytes_per_row, u64::MAX);
        layout.rows_per_image = self.small(layout.rows_per_image);
        (layout, footprint)
    }

    fn texture_desc(&mut self) -> TextureDesc {
        let copies =
            TextureUsage::COPY_SRC | TextureUsage::COPY_DST | TextureUsage::TEXTURE_BINDING;
        let drawn = copies | TextureUsage::RENDER_ATTACHMENT;
        let format = self.rng.choice(FORMATS).unwrap();
        let [width, height, depth] = [20, 9, 4].map(|most| self.rng.u32(1..=most));
        let (canvas, any) = (self.canvas, Extent3d { width, height, depth });
        let (dimension, size, format, usage) = match self.rng.u8(..10) {
            0..4 => (TextureDimension::D2, Extent3d { depth, ..canvas }, R32Uint, drawn),
            4 | 5 => (TextureDimension::D2, canvas, Depth32Float, drawn),
            6 => (TextureDimension::D1, Extent3d::d2(width, 1), format, copies),
            7 => (TextureDimension::D3, any, format, copies),
            _ => (TextureDimension::D2, any, format, copies),
        };
        let longest =
            if dimension == TextureDimension::D1 { 1 } else { size.width.max(size.height) };
        let mip_level_count = self.rng.u32(1..=longest.ilog2() + 1);
        TextureDesc { dimension, size, format, usage, mip_level_count, sample_count: 1 }
    }

    fn step(&mut self) -> Option<Step> {
        self.named = Default::default();
        let variable = self.rng.usize(..VARIABLES);
        let is_held = |kind: usize| self.held.iter().any(|held| held[kind][variable]);
        let (holds_buffer, holds_texture) = (is_held(0), is_held(1));
        Some(match self.rng.u8(..40) {
            0..6 if self.buffers[variable].is_none() => {
                let size = self.some_size() * self.rng.u64(1..12);
                Step::CreateBuffer(variable, *self.buffers[variable].insert(size))
            }
            6..12 if self.textures[variable].is_none() => {
                let desc = self.texture_desc();
                Step::CreateTexture(variable, *self.textures[variable].insert(desc))
            }
            0 if !holds_buffer => {
                self.buffers[variable].take().map(|_| Step::ReleaseBuffer(variable))?
            }
            6 if !holds_texture => {
                self.textures[variable].take().map(|_| Step::ReleaseTexture(variable))?
            }
            12..16 => {
                let size = self.some_size();
                Step::WriteBuffer(self.bytes(size, 1)?, self.data(size))
            }
            16..19 => {
                let (to, desc) = self.texels(None, |desc| !desc.format.has_depth())?;
                let (layout, size) = self.layout(desc.format, to.size, 1);
                let offset_bytes = self.rng.u64(..3);
                Step::WriteTexture(
                    to,
                    TexelLayout { offset_bytes, ..layout },
                    self.data(offset_bytes + size),
                )
            }
            19 => {
                let size = self.some_size();
                Step::ReadBuffer(self.bytes(size, 1)?)
            }
            20 => Step::ReadTexture(self.texels(None, |_| true)?.0),
            21..24 => {
                let mut encoders = vec![0, 1, 2];
                self.rng.shuffle(&mut encoders);
                encoders.truncate(self.rng.usize(1..=3));
                encoders.iter().for_each(|&encoder| self.held[encoder] = Default::default());
                Step::Submit { encoders, flushes: self.rng.bool() }
            }
            24 if self.chance(4) => {
                self.held[variable] = Default::default();
                Step::Discard(variable)
            }
            24 if self.chance(2) => Step::WaitIdle,
            25.. => {
                let (encoder, work) = (variable % 3, self.work()?);
                let held = self.held[encoder].as_flattened_mut().iter_mut();
                held.zip(self.named.as_flattened()).for_each(|(held, named)| *held |= named);
                Step::Record(encoder, work)
            }
            _ => return None,
        })
    }

    fn work(&mut self) -> Option<Work> {
        let is_allowed = |generator: &mut Self, is_valid: bool| is_valid || generator.strays();
        match self.rng.u8(..10) {
            0 => {
                let size = self.some_size();
                let (from, to) = (self.bytes(size, 1)?, self.bytes(size, 1)?);
                let is_apart = from.buffer != to.buffer || from.offset.abs_diff(to.offset) >= size;
                is_allowed(self, is_apart).then_some(Work::BufferToBuffer(from, to))
            }
            direction @ (1 | 2) => {
                let (texels, desc) =
                    self.texels(None, |desc| direction == 2 || !desc.format.has_depth())?;
                let unit = desc.format.size_bytes().into();
                let (layout, size) = self.layout(desc.format, texels.size, unit);
                let Bytes { buffer, offset: offset_bytes, .. } = self.bytes(size, unit)?;
                let layout = TexelLayout { offset_bytes, ..layout };
                Some(match direction {
                    1 => Work::BufferToTexture(buffer, layout, texels),
                    _ => Work::TextureToBuffer(texels, buffer, layout),
                })
            }
            3 | 4 => {
                let (from, source) = self.texels(None, |_| true)?;
                let is_1d = |desc: &TextureDesc| desc.dimension == TextureDimension::D1;
                let (to, _) = self.texels(Some(from.size), |desc| {
                    [Some(desc.format), desc.format.srgb_twin()].contains(&Some(source.format))
                        && is_1d(desc) == is_1d(&source)
                })?;
                let is_apart = (from.texture, from.mip_level) != (to.texture, to.mip_level)
                    || from.origin.x.abs_diff(to.origin.x) >= from.size.width
                    || from.origin.y.abs_diff(to.origin.y) >= from.size.height
                    || from.origin.z.abs_diff(to.origin.z) >= from.size.depth;
                is_allowed(self, is_apart).then_some(Work::TextureToTexture(from, to))
            }
            5 => {
                let [from, to] = [(); 2].map(|()| 4 * self.rng.u64(1..40));
                let (source, destination) =
                    (self.bytes(from, ALIGNMENT)?, self.bytes(to, ALIGNMENT)?);
                is_allowed(self, source.buffer != destination.buffer)
                    .then_some(Work::Dispatch { source, destination })
            }
            _ => {
                let draw = self.draw()?;
                let Texels { texture, mip_level, origin, .. } = draw.sampled;
                is_allowed(self, (texture, mip_level, origin.z) != (draw.target, 0, 0))
                    .then_some(Work::Draw(draw))
            }
        }
    }

    fn rect(&mut self) -> Rect {
        let Extent3d { width, height, .. } = self.canvas;
        if self.chance(2) {
            return Rect::covering(self.canvas);
        }
        let (x, y) = (self.rng.u32(..width), self.rng.u32(..height));
        let (width, height) = (self.rng.u32(..=width - x), self.rng.u32(..=height - y));
        Rect { x, y, width: self.small(width), height }
    }

    fn operations(&mut self, most: u32) -> (Load<u32>, StoreOp) {
        let load = if self.chance(2) { Load::Keep } else { Load::Clear(self.rng.u32(..=most)) };
        (load, if self.chance(5) { StoreOp::Discard } else { StoreOp::Store })
    }

    fn draw(&mut self) -> Option<Draw> {
        let attachment = |format| {
            move |desc: &TextureDesc| {
                desc.format == format && desc.usage.contains(TextureUsage::RENDER_ATTACHMENT)
            }
        };
        let target = self.texels(None, attachment(R32Uint))?.0.texture;
        let sampled = self.texels(None, attachment(R32Uint))?.0;
        let depth = self.texels(None, attachment(Depth32Float)).filter(|_| self.rng.bool());
        let depth = depth.map(|(texels, _)| {
            let (load, store) = self.operations(16);
            (texels.texture, load, store)
        });
        let ((load, store), vertices) = (self.operations(u32::MAX), self.bytes(4, 4)?);
        let (area, scissor) = (self.rect(), self.rect());
        Some(Draw { target, load, store, depth, area, scissor, vertices, sampled })
    }
}
