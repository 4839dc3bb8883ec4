//! Bringing bytes back to the host.

use std::{collections::VecDeque, mem::MaybeUninit, time::Duration};

use drp2_core::{
    Backend, Buffer, BufferSlice, BufferUsage, Code, Error, Extent3d, Grant, Object, Readback,
    Result, TexelLayout, TextureRegion, TextureUsage, copy_bytes, faults::DEVICE_LOST,
    info::ReadbackInfo, kind, loans::WORK_DROPPED, require,
};
use drp2_validate::{buffer, transfer};

use super::{Device, Waited, queue::Turn};
use crate::Picture;

impl<B: Backend> Device<B> {
    /// Blocks until the work so far is done, and returns the bytes of a buffer with `MAP_READ`.
    pub fn read_buffer(&mut self, slice: impl Into<BufferSlice>) -> Result<Vec<u8>> {
        self.queue.require_our_turn("reading would wait for it")?;
        let readback = self.request_buffer(slice)?;
        self.take_readback(readback).map(|(bytes, _)| bytes)
    }

    /// As [`read_buffer`](Self::read_buffer), into `bytes`, from an offset. It is the quickest way
    /// to read a lot: several threads copy each piece while the GPU sends the next.
    pub fn read_buffer_into(
        &mut self,
        buffer: Buffer,
        offset_bytes: u64,
        bytes: &mut [u8],
    ) -> Result {
        const PIECE_BYTES: usize = 32 << 20;
        const PIECES_AHEAD: usize = 4;
        self.queue.require_our_turn("reading would wait for it")?;
        self.check_buffer_read(buffer.slice(offset_bytes, bytes.len() as u64))?;
        let starts = (offset_bytes..).step_by(PIECE_BYTES);
        let (mut pieces, mut asked) = (bytes.chunks_mut(PIECE_BYTES).zip(starts), VecDeque::new());
        let outcome = (|| loop {
            for (piece, start) in pieces.by_ref().take(PIECES_AHEAD - asked.len()) {
                asked.push_back((
                    self.request_buffer(buffer.slice(start, piece.len() as u64))?,
                    piece,
                ));
                self.flush()?;
            }
            let Some((readback, piece)) = asked.pop_front() else { return Ok(()) };
            // SAFETY: the types have one layout, and `copy_bytes` writes only initialised bytes.
            let piece = unsafe { &mut *(std::ptr::from_mut(piece) as *mut [MaybeUninit<u8>]) };
            // A backend that keeps no contents gives no bytes.
            let copied = self
                .wait_readback(readback)
                .map(|arrived| copy_bytes(&mut piece[..arrived.len()], arrived));
            self.try_release_any(readback.erase());
            copied?;
        })();
        asked.into_iter().for_each(|(readback, _)| _ = self.try_release_any(readback.erase()));
        outcome
    }

    /// Blocks until the work so far is done, and returns texels. The texture needs no usage for it.
    pub fn read_texture(&mut self, region: impl Into<TextureRegion>) -> Result<Picture> {
        self.queue.require_our_turn("reading would wait for it")?;
        let region = region.into();
        let format = self.objects.get(region.texture)?.format;
        let (readback, size) = self.request_texels(&region)?;
        let (texels, is_exact) = self.take_readback(readback)?;
        Ok(Picture { size, format, texels, is_exact })
    }

    /// Captures bytes of a buffer with `MAP_READ`, as they are after the work so far, without
    /// blocking. Later writes and releases do not change them. Release the ticket when done.
    pub fn request_buffer(&mut self, slice: impl Into<BufferSlice>) -> Result<Readback> {
        let slice = slice.into();
        let size_bytes = self.check_buffer_read(slice)?;
        let readback = self.request(size_bytes, |backend, readback| {
            // SAFETY: checked and live, and stamped below.
            unsafe { backend.read_buffer(readback, slice.buffer.slot(), slice.offset_bytes) }
        })?;
        self.objects.get(slice.buffer)?.used_by(self.objects.get(readback)?.last_use());
        Ok(readback)
    }

    /// As [`request_buffer`](Self::request_buffer), for tightly packed texels.
    pub fn request_texture(&mut self, region: impl Into<TextureRegion>) -> Result<Readback> {
        self.request_texels(&region.into()).map(|(readback, _)| readback)
    }

    /// The bytes of a readback, or `None` if the GPU has not come to it yet. It never blocks.
    pub fn poll_readback(&mut self, readback: Readback) -> Result<Option<&[u8]>> {
        self.wait_readback_timeout(readback, Duration::ZERO)
    }

    /// Blocks until the bytes of a readback have arrived, and lends them without a copy.
    ///
    /// If the device is lost, the first call to ask gets that error, and it ends the ticket.
    ///
    /// ```compile_fail,E0499
    /// # fn outlive(device: &mut drp2::Device, ticket: drp2::Readback) -> drp2::Result<u8> {
    /// let bytes = device.wait_readback(ticket)?;
    /// device.release(ticket)?;
    /// Ok(bytes[0])
    /// # }
    /// ```
    pub fn wait_readback(&mut self, readback: Readback) -> Result<&[u8]> {
        while self.await_readback(readback, Duration::MAX)? == Waited::TimedOut {}
        self.arrived_bytes(readback)
    }

    /// As [`wait_readback`](Self::wait_readback), or `None` once `timeout` has passed.
    pub fn wait_readback_timeout(
        &mut self,
        readback: Readback,
        timeout: Duration,
    ) -> Result<Option<&[u8]>> {
        match self.await_readback(readback, timeout)? {
            Waited::Done => self.arrived_bytes(readback).map(Some),
            Waited::TimedOut => Ok(None),
        }
    }

    fn await_readback(&mut self, readback: Readback, timeout: Duration) -> Result<Waited> {
        require!(!self.lost_readbacks.remove(&readback), DEVICE_LOST.on(readback));
        let serial = self.objects.get(readback)?.last_use();
        require!(!self.queue.dropped_reads.contains(&readback), WORK_DROPPED.on(readback));
        let mut wait = || {
            let waited = self.send_and_wait(serial, timeout)?;
            if waited == Waited::Done {
                self.arrived_bytes(readback)?;
            }
            Ok::<_, Error>(waited)
        };
        wait().inspect_err(|error| {
            if error.code() == Code::DeviceLost {
                self.try_release_any(readback.erase());
            }
        })
    }

    /// Only for a readback whose submission has completed.
    fn arrived_bytes(&mut self, readback: Readback) -> Result<&[u8]> {
        if self.objects.get(readback)?.size_bytes == 0 {
            return Ok(&[]);
        }
        // SAFETY: it is live and not empty, and each caller has seen its submission complete.
        unsafe { self.backend.readback_bytes(readback.slot()) }
    }

    /// Blocks until a readback has arrived. False if the backend skipped a shader that would have
    /// changed its bytes, as the null backend does.
    pub fn is_readback_exact(&mut self, readback: Readback) -> Result<bool> {
        self.wait_readback(readback)?;
        let is_empty = self.objects.get(readback)?.size_bytes == 0;
        // SAFETY: it is live and not empty, and its submission has completed.
        Ok(is_empty || unsafe { self.backend.is_exact(readback.slot()) })
    }

    pub(crate) fn check_buffer_read(&self, slice: BufferSlice) -> Result<u64> {
        let object = self.objects.get(slice.buffer)?;
        self.ledger.check_buffer(slice.buffer.slot(), Grant::READ)?;
        buffer::check_access(object, BufferUsage::MAP_READ, slice.offset_bytes, slice.size_bytes)
    }

    /// Waits for a readback and releases it. Returns its bytes, and whether they are exact.
    pub(crate) fn take_readback(&mut self, readback: Readback) -> Result<(Vec<u8>, bool)> {
        let bytes = self.wait_readback(readback).map(<[u8]>::to_vec);
        let taken = bytes.and_then(|bytes| Ok((bytes, self.is_readback_exact(readback)?)));
        self.try_release_any(readback.erase());
        taken
    }

    fn request_texels(&mut self, region: &TextureRegion) -> Result<(Readback, Extent3d)> {
        let texture = self.objects.get(region.texture)?;
        if !texture.usage.contains(TextureUsage::COPY_SRC) {
            self.require_own(region.texture, "read on this surface")?;
        }
        self.ledger.check_texture(texture.slot(), Grant::READ, TextureUsage::COPY_SRC)?;
        let (texels, format) = (transfer::check_texture_read(texture, region)?, texture.format);
        let size_bytes =
            TexelLayout::tight(format, texels.size).footprint_bytes(format, texels.size);
        let readback = self.request(size_bytes, |backend, readback| {
            // SAFETY: checked and live, and stamped below.
            unsafe { backend.read_texture(readback, texels) }
        })?;
        self.objects.get(region.texture)?.used_by(self.objects.get(readback)?.last_use());
        Ok((readback, texels.size))
    }

    /// Adds a readback, which `read` queues unless it is empty.
    fn request(
        &mut self,
        size_bytes: u64,
        mut read: impl FnMut(&mut B, &Object<kind::Readback>) -> Result,
    ) -> Result<Readback> {
        self.send_if_heavy()?;
        let info = |_: &mut _| Ok(ReadbackInfo { size_bytes });
        if size_bytes == 0 {
            return self.add("", info, |_, _| Ok(()));
        }
        let readback = self.add("", info, &mut read)?;
        self.objects.get(readback)?.used_by(self.queue.add(0));
        if self.queue.turn == Turn::HostRecords {
            self.queue.host_reads.push(readback);
        }
        Ok(readback)
    }
}
