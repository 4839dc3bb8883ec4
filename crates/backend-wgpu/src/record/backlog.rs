//! Small work on buffers, which waits here to share an encoder with whatever follows it: first the
//! zeroing of recycled buffers, then plain copies, and then writes.
//!
//! wgpu puts a barrier between any two copies into one buffer, so a shader scatters a crowd of them.

use drp2_core::{
    Result, Slot, kind,
    list::{CommandList, Op, Transfer},
};
use foldhash::HashSet;
use wgpu::{COPY_BUFFER_ALIGNMENT as WORD_BYTES, CommandEncoder};

use super::{
    Recorder, is_whole_words,
    kernel::{BINDING_ALIGNMENT, Kernel, WORKGROUP_SIZE, Window},
    staging::Staging,
};
use crate::gpu::Gpu;

const CHUNK_BYTES: usize = 1 << 20;
/// As in the shader.
const LANES: u64 = 8;
/// A dispatch costs about as much as this many copies.
const LEAST_SCATTERED: usize = 32;
/// So many fit in a chunk, and in a dispatch.
const MOST_SCATTERED: usize = 16 << 10;
/// A few invocations would take longer than a copy over more.
const MOST_SCATTERED_BYTES: u64 = 1 << 10;
/// One dispatch reaches this much of a buffer, which any device can bind.
const SPAN_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
struct Write {
    buffer: Slot<kind::Buffer>,
    offset_bytes: u64,
    size_bytes: u64,
    /// In the staging, and so higher for a later write.
    position: usize,
}

impl Write {
    fn end_bytes(&self) -> u64 {
        self.offset_bytes + self.size_bytes
    }

    /// The buffers that it copies between.
    fn route(&self) -> (usize, usize) {
        (self.buffer.index(), self.position / CHUNK_BYTES)
    }

    fn leads_to(&self, next: &Self) -> bool {
        self.route() == next.route()
            && self.end_bytes() == next.offset_bytes
            && self.position + self.size_bytes as usize == next.position
    }

    fn can_scatter(&self) -> bool {
        self.size_bytes <= MOST_SCATTERED_BYTES
            && is_whole_words([self.offset_bytes, self.size_bytes])
    }
}

#[derive(Default)]
pub(crate) struct Backlog {
    pub(super) staging: Staging<CHUNK_BYTES>,
    /// The recycled buffers that nothing has filled yet.
    unzeroed: HashSet<Slot<kind::Buffer>>,
    /// Those whose old contents last until the next submission.
    recycled: HashSet<Slot<kind::Buffer>>,
    copies: Vec<Transfer>,
    writes: Vec<Write>,
    destinations: HashSet<Slot<kind::Buffer>>,
    /// Kept for its memory.
    table: Vec<[u32; 3]>,
}

impl Backlog {
    /// Staging more would take longer than a write of wgpu's own.
    pub(crate) const MOST_WRITTEN_BYTES: usize = 64 << 10;

    pub(crate) fn zero(&mut self, recycled: Slot<kind::Buffer>) {
        self.unzeroed.insert(recycled);
        self.recycled.insert(recycled);
    }

    /// For a buffer that is destroyed.
    pub(crate) fn forget(&mut self, buffer: Slot<kind::Buffer>) {
        self.unzeroed.remove(&buffer);
        self.recycled.remove(&buffer);
    }

    /// Takes a list that only copies whole words from one buffer to another, since that cannot fail.
    pub(crate) fn take_copies(&mut self, list: &CommandList) -> bool {
        let plain = |op: &Op| match *op {
            Op::Transfer(index) => Some(list.transfers[index as usize]).filter(is_plain_copy),
            _ => None,
        };
        let takes = self.writes.is_empty() && list.ops.iter().all(|op| plain(op).is_some());
        if takes {
            self.copies.extend(list.ops.iter().filter_map(plain));
        }
        takes
    }

    pub(crate) fn write(
        &mut self,
        gpu: &Gpu,
        (buffer, native): (Slot<kind::Buffer>, &wgpu::Buffer),
        offset_bytes: u64,
        data: &[u8],
    ) -> Result {
        let position = self.staging.push(gpu, data, WORD_BYTES as usize)?;
        let write = Write { buffer, offset_bytes, size_bytes: data.len() as u64, position };
        match self.writes.last_mut() {
            Some(last) if last.leads_to(&write) => last.size_bytes += write.size_bytes,
            _ => self.writes.push(write),
        }
        self.destinations.insert(buffer);
        if !self.unzeroed.is_empty() && self.copies.is_empty() && write.size_bytes == native.size()
        {
            self.unzeroed.remove(&buffer);
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.unzeroed.is_empty() && self.copies.is_empty() && self.writes.is_empty()
    }

    /// Of a buffer that is too large to be recycled.
    pub(crate) fn may_touch(&self, buffer: Slot<kind::Buffer>) -> bool {
        !self.copies.is_empty() || self.destinations.contains(&buffer)
    }

    /// For when the commands that carry it out are held.
    pub(crate) fn clear(&mut self) {
        self.writes.clear();
        self.destinations.clear();
        self.copies.clear();
        self.unzeroed.clear();
    }

    /// A submission that fails drops its commands, and then the zeroing is due again.
    pub(crate) fn note_submission(&mut self, is_sent: bool) {
        match is_sent {
            true => self.recycled.clear(),
            false => self.unzeroed.extend(&self.recycled),
        }
    }
}

fn is_plain_copy(transfer: &Transfer) -> bool {
    matches!(*transfer,
        Transfer::BufferToBuffer {
            source, source_offset_bytes: from, destination, destination_offset_bytes: to, size_bytes
        } if source != destination && is_whole_words([from, to, size_bytes]))
}

impl Recorder<'_> {
    /// Carries it out, and leaves it as it is in case the encoder is dropped.
    pub(crate) fn backlog(&mut self, encoder: &mut CommandEncoder) -> Result {
        for &buffer in &self.helpers.backlog.unzeroed {
            encoder.clear_buffer(&self.objects.buffers[buffer], 0, None);
        }
        for nth in 0..self.helpers.backlog.copies.len() {
            let copy = self.helpers.backlog.copies[nth];
            self.transfer(encoder, &copy)?;
        }
        let mut all = std::mem::take(&mut self.helpers.backlog.writes);
        all.sort_unstable_by_key(|write| (write.route(), write.offset_bytes));
        let mut routes = all.chunk_by_mut(|one, next| one.route() == next.route());
        let result = routes.try_for_each(|writes| self.write_route(encoder, writes));
        self.helpers.backlog.writes = all;
        result
    }

    /// `writes` are sorted by offset.
    fn write_route(&mut self, encoder: &mut CommandEncoder, writes: &mut [Write]) -> Result {
        if writes.array_windows().any(|[one, next]| one.end_bytes() > next.offset_bytes) {
            writes.sort_unstable_by_key(|write| write.position);
            return self.copy_each(encoder, writes);
        }
        writes.sort_unstable_by_key(|write| (!write.can_scatter(), write.offset_bytes));
        let (small, others) = writes.split_at(writes.partition_point(Write::can_scatter));
        let spans = small
            .chunk_by(|one, next| one.offset_bytes / SPAN_BYTES == next.offset_bytes / SPAN_BYTES);
        for batch in spans.flat_map(|span| span.chunks(MOST_SCATTERED)) {
            match batch.len() {
                ..LEAST_SCATTERED => self.copy_each(encoder, batch)?,
                _ => self.scatter(encoder, batch)?,
            }
        }
        self.copy_each(encoder, others)
    }

    fn copy_each(&mut self, encoder: &mut CommandEncoder, writes: &[Write]) -> Result {
        writes.iter().try_for_each(|write| {
            let (chunk, from) = self.helpers.backlog.staging.place(write.position);
            let (chunk, buffer) = (chunk.clone(), self.objects.buffers[write.buffer].clone());
            self.copy_bytes(
                encoder,
                (&chunk, from),
                (&buffer, write.offset_bytes),
                write.size_bytes,
            )
        })
    }

    /// `writes` share a route, and are sorted by offset.
    fn scatter(&mut self, encoder: &mut CommandEncoder, writes: &[Write]) -> Result {
        let (first, last) = (writes[0], writes[writes.len() - 1]);
        let buffer = self.objects.buffers[first.buffer].clone();
        let destination = Window::around(&buffer, first.offset_bytes..last.end_bytes());
        let origin = first.offset_bytes - u64::from(destination.start_bytes);

        let Backlog { staging, table, .. } = &mut self.helpers.backlog;
        let mut source_end = 0;
        table.clear();
        table.extend(writes.iter().map(|write| {
            let from = staging.place(write.position).1;
            source_end = source_end.max(from + write.size_bytes);
            [from, write.offset_bytes - origin, write.size_bytes].map(|it| (it / WORD_BYTES) as u32)
        }));
        let table = bytemuck::cast_slice(table);
        let position = staging.push(self.gpu, table, BINDING_ALIGNMENT as usize)?;
        let (listing, start) = staging.place(position);
        let (listing, listed) = (listing.clone(), start..start + table.len() as u64);
        let source = staging.place(first.position).0.clone();

        let windows = [
            &destination,
            &Window::around(&source, 0..source_end),
            &Window::around(&listing, listed),
        ];
        let workgroups = (writes.len() as u64 * LANES).div_ceil(WORKGROUP_SIZE) as u32;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.dispatch_kernel(&mut pass, Kernel::Scatter, &windows, &[], workgroups)
    }
}
