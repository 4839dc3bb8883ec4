//! The bytes of buffers and textures, and what a command list does to them without shaders.

use std::{ops::Range, sync::Arc};

use drp2_core::{
    AnyHandle, Color, Extent3d, Load, Object, Origin3d, QuerySetDesc, Rect, Result, Slot, StoreOp,
    Table, TexelLayout, TextureDesc, TextureFormat,
    faults::OUT_OF_MEMORY,
    kind,
    list::{Access, Attached, CommandList, Op, RenderPass, TextureBox, Transfer, Uses},
};

use crate::texel;

/// A buffer, a mip level or a readback.
pub(crate) struct Memory {
    pub(crate) bytes: Vec<u8>,
    /// No shader would have changed any of it.
    pub(crate) is_exact: bool,
}

impl Memory {
    fn zeroed(size_bytes: u64) -> Result<Self> {
        let size = usize::try_from(size_bytes).ok();
        let bytes = size.and_then(|size| bytemuck::try_zeroed_vec(size).ok());
        let failed =
            || OUT_OF_MEMORY.error().detail(format_args!("{size_bytes} bytes on the host"));
        Ok(Self { bytes: bytes.ok_or_else(failed)?, is_exact: true })
    }

    /// Copies each range of `source` to the range of this memory that it is paired with.
    fn copy(
        &mut self,
        (source, is_exact): (&[u8], bool),
        ranges: impl IntoIterator<Item = (Range<u64>, Range<u64>)>,
    ) {
        let span = |range: Range<u64>| range.start as usize..range.end as usize;
        let mut copied = 0;
        for (from, to) in ranges {
            copied += to.end - to.start;
            self.bytes[span(to)].copy_from_slice(&source[span(from)]);
        }
        self.note_write(copied, is_exact);
    }

    fn zero(&mut self, range: Range<u64>, is_exact: bool) {
        self.bytes[range.start as usize..range.end as usize].fill(0);
        self.note_write(range.end - range.start, is_exact);
    }

    fn note_write(&mut self, size_bytes: u64, is_exact: bool) {
        self.is_exact = is_exact && (self.is_exact || size_bytes == self.bytes.len() as u64);
    }

    fn view(&self) -> (&[u8], bool) {
        (&self.bytes, self.is_exact)
    }
}

/// Each level is tightly packed, with one sample to a texel.
struct Image {
    desc: TextureDesc,
    levels: Vec<Memory>,
}

impl Image {
    /// Where the rows of a box are in its level.
    fn rows(&self, region: TextureBox) -> impl Iterator<Item = Range<u64>> + use<> {
        let (format, Origin3d { x, y, z }) = (self.desc.format, region.origin);
        let level = TexelLayout::tight(format, self.desc.mip_size(region.mip_level));
        let rows_before =
            u64::from(z) * u64::from(level.rows_per_image) + u64::from(format.rows(y));
        let offset_bytes = rows_before * level.bytes_per_row + format.row_bytes(x);
        TexelLayout { offset_bytes, ..level }.rows(format, region.size)
    }

    fn write(&mut self, region: TextureBox, layout: TexelLayout, source: (&[u8], bool)) {
        let rows = layout.rows(self.desc.format, region.size).zip(self.rows(region));
        self.levels[region.mip_level as usize].copy(source, rows);
    }

    fn read(&self, region: TextureBox, layout: TexelLayout, destination: &mut Memory) {
        let rows = self.rows(region).zip(layout.rows(self.desc.format, region.size));
        destination.copy(self.levels[region.mip_level as usize].view(), rows);
    }
}

#[derive(Default)]
pub(crate) struct Contents {
    buffers: Table<kind::Buffer, Memory>,
    textures: Table<kind::Texture, Image>,
    /// Whether a GPU would have given each query a result.
    query_sets: Table<kind::QuerySet, Vec<bool>>,
    recordings: Table<kind::Recording, Arc<CommandList>>,
    /// For a piece of a copy or a clear.
    scratch: Vec<u8>,
}

impl Contents {
    pub(crate) fn add_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result {
        self.buffers.insert(buffer.slot(), Memory::zeroed(buffer.size_bytes)?);
        Ok(())
    }

    pub(crate) fn add_texture(&mut self, texture: &Object<kind::Texture>) -> Result {
        let (desc, format) = (**texture, texture.format);
        let levels = (0..desc.mip_level_count)
            .map(|level| desc.mip_size(level))
            .map(|size| {
                Memory::zeroed(TexelLayout::tight(format, size).footprint_bytes(format, size))
            })
            .collect::<Result<_>>()?;
        self.textures.insert(texture.slot(), Image { desc, levels });
        Ok(())
    }

    pub(crate) fn add_query_set(&mut self, set: &Object<kind::QuerySet>) {
        self.query_sets.insert(set.slot(), vec![false; set.count as usize]);
    }

    pub(crate) fn add_recording(&mut self, recording: &Object<kind::Recording>) {
        self.recordings.insert(recording.slot(), Arc::clone(&recording.list));
    }

    pub(crate) fn remove(&mut self, object: AnyHandle) {
        self.query_sets.remove_any(object);
        self.recordings.remove_any(object);
        self.buffers.remove_any(object);
        self.textures.remove_any(object);
    }

    pub(crate) fn write_buffer(&mut self, buffer: Slot<kind::Buffer>, offset: u64, data: &[u8]) {
        let size = data.len() as u64;
        self.buffers[buffer].copy((data, true), [(0..size, offset..offset + size)]);
    }

    pub(crate) fn write_texture(&mut self, region: TextureBox, layout: TexelLayout, data: &[u8]) {
        self.textures[region.texture].write(region, layout, (data, true));
    }

    pub(crate) fn read_buffer(
        &self,
        buffer: Slot<kind::Buffer>,
        offset: u64,
        size: u64,
    ) -> Result<Memory> {
        let mut memory = Memory::zeroed(size)?;
        memory.copy(self.buffers[buffer].view(), [(offset..offset + size, 0..size)]);
        Ok(memory)
    }

    pub(crate) fn read_texture(&self, region: TextureBox) -> Result<Memory> {
        let image = &self.textures[region.texture];
        let layout = TexelLayout::tight(image.desc.format, region.size);
        let mut memory = Memory::zeroed(layout.footprint_bytes(image.desc.format, region.size))?;
        image.read(region, layout, &mut memory);
        Ok(memory)
    }

    pub(crate) fn run(&mut self, list: &CommandList) -> Result {
        let (mut pass, mut has_drawn) = (0, false);
        for op in &list.ops {
            match *op {
                Op::BeginRenderPass(index) => (pass, has_drawn) = (index as usize, false),
                Op::Draw { .. } | Op::DrawIndexed { .. } | Op::DrawIndirect(_) => has_drawn = true,
                Op::EndRenderPass => self.render(list, &list.render_passes[pass], has_drawn)?,
                Op::Dispatch { uses, .. } | Op::DispatchIndirect { uses, .. } => {
                    self.shade(list, list.dispatch_uses[uses as usize])
                }
                Op::Transfer(index) => self.transfer(list.transfers[index as usize])?,
                Op::WriteTimestamp { set, index } => self.query_sets[set][index as usize] = true,
                Op::BeginOcclusionQuery(index) => {
                    let set = list.render_passes[pass].occlusion_queries;
                    self.query_sets[set.expect("a pass names its set")][index as usize] = true;
                }
                Op::Replay(recording) => self.run(&Arc::clone(&self.recordings[recording]))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer) -> Result {
        match transfer {
            Transfer::BufferToBuffer {
                source,
                source_offset_bytes,
                destination,
                destination_offset_bytes: offset,
                size_bytes: size,
            } => {
                const PIECE_BYTES: usize = 64 << 10;
                let (from, to, size) =
                    (source_offset_bytes as usize, offset as usize, size as usize);
                // The two may be one buffer, whose ranges then do not overlap.
                for start in (0..size).step_by(PIECE_BYTES) {
                    let length = PIECE_BYTES.min(size - start);
                    self.buffers[source].bytes[from + start..][..length]
                        .clone_into(&mut self.scratch);
                    self.buffers[destination].bytes[to + start..][..length]
                        .copy_from_slice(&self.scratch);
                }
                let is_exact = self.buffers[source].is_exact;
                self.buffers[destination].note_write(size as u64, is_exact);
            }
            Transfer::BufferToTexture { source, layout, destination } => {
                let source = self.buffers[source].view();
                self.textures[destination.texture].write(destination, layout, source);
            }
            Transfer::TextureToBuffer { source, destination, layout } => {
                self.textures[source.texture].read(source, layout, &mut self.buffers[destination]);
            }
            Transfer::TextureToTexture { source, destination } => {
                let (staged, image) =
                    (self.read_texture(source)?, &mut self.textures[destination.texture]);
                let layout = TexelLayout::tight(image.desc.format, source.size);
                image.write(destination, layout, staged.view());
            }
            Transfer::ClearBuffer { buffer, offset_bytes, size_bytes } => {
                self.buffers[buffer].zero(offset_bytes..offset_bytes + size_bytes, true);
            }
            // Filtering rounds differently on each GPU.
            Transfer::GenerateMips(texture) => {
                self.textures[texture].levels[1..]
                    .iter_mut()
                    .for_each(|level| level.is_exact = false);
            }
            Transfer::ResolveQueries { set, queries, destination, offset_bytes } => {
                let written = &self.query_sets[set][queries.range()];
                let end = offset_bytes + written.len() as u64 * QuerySetDesc::RESULT_BYTES;
                self.buffers[destination].zero(offset_bytes..end, !written.contains(&true));
            }
        }
        Ok(())
    }

    fn render(&mut self, list: &CommandList, pass: &RenderPass, has_drawn: bool) -> Result {
        let Rect { x, y, width, height } = pass.render_area;
        let area = |Attached { texture, mip_level, layer: z, .. }| {
            let (origin, size) = (Origin3d { x, y, z }, Extent3d::d2(width, height));
            TextureBox { texture, mip_level, origin, size }
        };
        let colors = &list.pass_colors[pass.colors.range()];
        let red = |r| Load::Clear(Color { r, ..Color::TRANSPARENT });
        let depth = pass.depth_stencil.map(|depth| {
            let load = match (depth.depth_load, depth.stencil_load) {
                (Load::Clear(value), _) => red(value.into()),
                (_, Load::Clear(value)) if !depth.target.format.has_depth() => red(value.into()),
                _ => Load::Keep,
            };
            (depth.target, load, depth.store)
        });
        let attachments =
            colors.iter().map(|color| (color.target, color.load, color.store)).chain(depth);
        for (target, load, _) in attachments.clone() {
            if let Load::Clear(color) = load {
                self.clear(area(target), target.format, color);
            }
        }
        if has_drawn {
            self.shade(list, pass.uses);
        }
        for (color, target) in colors.iter().filter_map(|c| Some((c.target, c.resolve_target?))) {
            let (source, destination) = (area(color), area(target));
            self.transfer(Transfer::TextureToTexture { source, destination })?;
        }
        for (target, ..) in attachments.filter(|&(.., store)| store == StoreOp::Discard) {
            self.clear(area(target), target.format, Color::TRANSPARENT);
        }
        Ok(())
    }

    fn clear(&mut self, region: TextureBox, format: TextureFormat, color: Color) {
        let image = &mut self.textures[region.texture];
        let (texel, row) = (texel::encode(color, format), &mut self.scratch);
        row.clear();
        (0..region.size.width).for_each(|_| row.extend(&texel[..format.size_bytes() as usize]));
        let every_row = TexelLayout { offset_bytes: 0, bytes_per_row: 0, rows_per_image: 0 };
        image.write(region, every_row, (row, true));
    }

    /// Notes what shaders would have written.
    fn shade(&mut self, list: &CommandList, uses: Uses) {
        for used in &list.buffer_uses[uses.buffers.range()] {
            self.buffers[used.buffer].is_exact &= !used.access.intersects(Access::WRITES);
        }
        for used in &list.texture_uses[uses.textures.range()] {
            for level in used.subresources.mips() {
                let level = &mut self.textures[used.texture].levels[level as usize];
                level.is_exact &= !used.access.intersects(Access::WRITES);
            }
        }
    }
}
