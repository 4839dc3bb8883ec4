//! Copies. wgpu moves whole words between two different buffers, and may want rows 256 bytes apart.
//! Anything else goes through scratch memory or a shader.

use std::ops::Range;

use drp2_core::{
    BufferUsage, Extent3d, QuerySetDesc, Result, Slot, TexelLayout, TextureFormat, kind,
    list::{TextureBox, Transfer},
};
use wgpu::{COPY_BUFFER_ALIGNMENT as WORD_BYTES, CommandEncoder};

use super::{
    Recorder,
    kernel::{BATCH_BYTES, Kernel, Window},
};
use crate::{
    conv,
    readback::{Margins, Readback},
};

/// A buffer and an offset in bytes.
pub(super) type Place<'a> = (&'a wgpu::Buffer, u64);

pub(crate) fn is_whole_words<const N: usize>(lengths_bytes: [u64; N]) -> bool {
    lengths_bytes.iter().all(|length| length % WORD_BYTES == 0)
}

/// Leaves out a stride that is never taken, which wgpu would still want aligned.
pub(crate) fn linear_layout(
    layout: TexelLayout,
    format: TextureFormat,
    size: Extent3d,
) -> wgpu::TexelCopyBufferLayout {
    let has_rows = format.rows(size.height) > 1 || size.depth > 1;
    wgpu::TexelCopyBufferLayout {
        offset: layout.offset_bytes,
        bytes_per_row: layout.bytes_per_row.try_into().ok().filter(|_| has_rows),
        rows_per_image: (size.depth > 1).then_some(layout.rows_per_image),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    ToTexture,
    ToBuffer,
}

impl Recorder<'_> {
    pub(super) fn transfer(&mut self, encoder: &mut CommandEncoder, transfer: &Transfer) -> Result {
        let native = |buffer: Slot<kind::Buffer>| self.objects.buffers[buffer].clone();
        match *transfer {
            Transfer::BufferToBuffer {
                source,
                source_offset_bytes,
                destination,
                destination_offset_bytes,
                size_bytes,
            } => {
                let source = (&native(source), source_offset_bytes);
                let destination = (&native(destination), destination_offset_bytes);
                self.copy_bytes(encoder, source, destination, size_bytes)
            }
            Transfer::BufferToTexture { source, layout, destination } => self.copy_texels(
                encoder,
                &native(source),
                layout,
                &destination,
                Direction::ToTexture,
            ),
            Transfer::TextureToBuffer { source, destination, layout } => self.copy_texels(
                encoder,
                &native(destination),
                layout,
                &source,
                Direction::ToBuffer,
            ),
            Transfer::TextureToTexture { source, destination } => {
                self.copy_between_textures(encoder, &source, &destination);
                Ok(())
            }
            Transfer::ClearBuffer { buffer, offset_bytes, size_bytes } => {
                self.clear_bytes(encoder, &native(buffer), offset_bytes..offset_bytes + size_bytes)
            }
            Transfer::GenerateMips(texture) => self.generate_mips(encoder, texture),
            Transfer::ResolveQueries { set, queries, destination, offset_bytes } => {
                // wgpu resolves only at multiples of 256. It writes zeros where there is no result.
                let size_bytes = queries.range().len() as u64 * QuerySetDesc::RESULT_BYTES;
                let results = self.helpers.scratch.at_least(self.gpu, size_bytes)?;
                let set = &self.objects.query_sets[set];
                encoder.resolve_query_set(set, queries.start..queries.end, &results, 0);
                let destination = (&native(destination), offset_bytes);
                self.copy_bytes(encoder, (&results, 0), destination, size_bytes)
            }
        }
    }

    fn clear_bytes(
        &mut self,
        encoder: &mut CommandEncoder,
        buffer: &wgpu::Buffer,
        Range { start, end }: Range<u64>,
    ) -> Result {
        let first_word = start.next_multiple_of(WORD_BYTES).min(end);
        let words_end = (end - end % WORD_BYTES).max(first_word);
        if first_word < words_end {
            encoder.clear_buffer(buffer, first_word, Some(words_end - first_word));
        }
        for edge in [start..first_word, words_end..end].into_iter().filter(|it| !it.is_empty()) {
            let zeros = self.helpers.constants.zeros(self.gpu)?;
            self.copy_bytes(encoder, (&zeros, 0), (buffer, edge.start), edge.end - edge.start)?;
        }
        Ok(())
    }

    pub(crate) fn copy_bytes(
        &mut self,
        encoder: &mut CommandEncoder,
        (source, from): Place,
        (destination, to): Place,
        size_bytes: u64,
    ) -> Result {
        if source == destination {
            let words = whole_words(from..from + size_bytes);
            let scratch = self.scratch(words.end - words.start)?;
            encoder.copy_buffer_to_buffer(source, words.start, &scratch, 0, scratch.size());
            let source = (&scratch, from - words.start);
            return self.copy_bytes(encoder, source, (destination, to), size_bytes);
        }
        if is_whole_words([from, to, size_bytes]) {
            encoder.copy_buffer_to_buffer(source, from, destination, to, size_bytes);
            return Ok(());
        }
        for start in (0..size_bytes).step_by(BATCH_BYTES as usize) {
            let end = size_bytes.min(start + BATCH_BYTES);
            let source = Window::around(source, from + start..from + end);
            let destination = Window::around(destination, to + start..to + end);
            let job = [source.start_bytes, destination.start_bytes, (end - start) as u32, 0];
            self.run_kernel(encoder, Kernel::CopyBytes, &[&destination, &source], &job)?;
        }
        Ok(())
    }

    pub(crate) fn copy_texels(
        &mut self,
        encoder: &mut CommandEncoder,
        buffer: &wgpu::Buffer,
        layout: TexelLayout,
        region: &TextureBox,
        direction: Direction,
    ) -> Result {
        let (format, size) = (self.objects.textures[region.texture].format, region.size);
        let is_one_row = format.rows(size.height) == 1 && size.depth == 1;
        if is_one_row || layout.bytes_per_row.is_multiple_of(self.gpu.pitch_alignment(format)) {
            self.copy_aligned_texels(encoder, buffer, layout, region, direction);
            return Ok(());
        }

        let padded = self.gpu.padded_layout(format, size);
        let scratch = self.scratch(padded.footprint_bytes(format, size))?;
        if let Direction::ToBuffer = direction {
            self.copy_aligned_texels(encoder, &scratch, padded, region, direction);
        }
        for (row, padded_row) in layout.rows(format, size).zip(padded.rows(format, size)) {
            let (theirs, ours) = ((buffer, row.start), (&scratch, padded_row.start));
            let (source, destination) = match direction {
                Direction::ToTexture => (theirs, ours),
                Direction::ToBuffer => (ours, theirs),
            };
            self.copy_bytes(encoder, source, destination, row.end - row.start)?;
        }
        if let Direction::ToTexture = direction {
            self.copy_aligned_texels(encoder, &scratch, padded, region, direction);
        }
        Ok(())
    }

    fn copy_aligned_texels(
        &self,
        encoder: &mut CommandEncoder,
        buffer: &wgpu::Buffer,
        layout: TexelLayout,
        region: &TextureBox,
        direction: Direction,
    ) {
        let format = self.objects.textures[region.texture].format;
        let layout = linear_layout(layout, format, region.size);
        let linear = wgpu::TexelCopyBufferInfo { buffer, layout };
        let (texels, size) = (self.objects.texels(region), conv::copy_extent(format, region.size));
        match direction {
            Direction::ToTexture => encoder.copy_buffer_to_texture(linear, texels, size),
            Direction::ToBuffer => encoder.copy_texture_to_buffer(texels, linear, size),
        }
    }

    fn copy_between_textures(
        &self,
        encoder: &mut CommandEncoder,
        source: &TextureBox,
        destination: &TextureBox,
    ) {
        let (from, to) = (self.objects.texels(source), self.objects.texels(destination));
        let size = conv::copy_extent(self.objects.textures[source.texture].format, source.size);
        let dimension = from.texture.dimension();
        let shares_subresource = (from.texture, from.mip_level) == (to.texture, to.mip_level)
            && (from.origin.z == to.origin.z || dimension == wgpu::TextureDimension::D3);
        if !shares_subresource {
            return copy_box(encoder, from, to, size);
        }
        let scratch = self.gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("scratch for a copy"),
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension,
            format: from.texture.format(),
            usage: wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        copy_box(encoder, from, scratch.as_image_copy(), size);
        copy_box(encoder, scratch.as_image_copy(), to, size);
    }

    pub(crate) fn read_buffer(
        &mut self,
        encoder: &mut CommandEncoder,
        buffer: Slot<kind::Buffer>,
        bytes: Range<u64>,
    ) -> Result<Readback> {
        let words = whole_words(bytes.clone());
        let wanted = (bytes.start - words.start) as usize..(bytes.end - words.start) as usize;
        let size_bytes = words.end - words.start;
        let readback = Readback::new(
            self.gpu,
            &mut self.objects.spare,
            encoder,
            size_bytes,
            Margins::Around(wanted),
        )?;
        let source = &self.objects.buffers[buffer];
        encoder.copy_buffer_to_buffer(source, words.start, &readback.buffer, 0, size_bytes);
        Ok(readback)
    }

    pub(crate) fn read_texture(
        &mut self,
        encoder: &mut CommandEncoder,
        region: &TextureBox,
    ) -> Result<Readback> {
        let format = self.objects.textures[region.texture].format;
        let padded = self.gpu.padded_layout(format, region.size);
        let size_bytes = padded.footprint_bytes(format, region.size);
        let row_bytes = format.row_bytes(region.size.width) as usize;
        let margins = match padded.bytes_per_row as usize {
            pitch_bytes if pitch_bytes == row_bytes => Margins::Around(0..size_bytes as usize),
            pitch_bytes => Margins::AfterRows { row_bytes, pitch_bytes },
        };
        let readback =
            Readback::new(self.gpu, &mut self.objects.spare, encoder, size_bytes, margins)?;
        self.copy_aligned_texels(encoder, &readback.buffer, padded, region, Direction::ToBuffer);
        Ok(readback)
    }

    fn scratch(&self, size_bytes: u64) -> Result<wgpu::Buffer> {
        let usage = conv::buffer_usage(BufferUsage::empty());
        self.gpu.buffer(Some("scratch for a copy"), size_bytes, usage)
    }
}

/// Between layers and slices, wgpu copies only the first correctly. It panics on several layers
/// that were last used in different ways.
fn copy_box(
    encoder: &mut CommandEncoder,
    mut from: wgpu::TexelCopyTextureInfo,
    mut to: wgpu::TexelCopyTextureInfo,
    mut size: wgpu::Extent3d,
) {
    let are_volumes =
        [from.texture, to.texture].iter().all(|it| it.dimension() == wgpu::TextureDimension::D3);
    let copies =
        if are_volumes { 1 } else { std::mem::replace(&mut size.depth_or_array_layers, 1) };
    for _ in 0..copies {
        encoder.copy_texture_to_texture(from, to, size);
        from.origin.z += 1;
        to.origin.z += 1;
    }
}

/// Every buffer ends on a word, so this stays inside it.
fn whole_words(bytes: Range<u64>) -> Range<u64> {
    bytes.start - bytes.start % WORD_BYTES..bytes.end.next_multiple_of(WORD_BYTES)
}
