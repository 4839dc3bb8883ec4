//! Bringing bytes back to the host.

use drp2_core::{
    Backend, BufferSlice, BufferUsage, Extent3d, Object, Readback, Result, TexelLayout,
    TextureRegion, info::ReadbackInfo, kind,
};
use drp2_validate::{buffer, transfer};

use super::Device;
use crate::Picture;

impl<B: Backend> Device<B> {
    /// Blocks until the work so far is done, and returns the bytes of a buffer with `MAP_READ`.
    pub fn read_buffer(&mut self, slice: impl Into<BufferSlice>) -> Result<Vec<u8>> {
        let readback = self.request_buffer(slice)?;
        self.take_readback(readback).map(|(bytes, _)| bytes)
    }

    /// Blocks until the work so far is done, and returns texels. The texture needs no usage for it.
    pub fn read_texture(&mut self, region: impl Into<TextureRegion>) -> Result<Picture> {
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

    /// The bytes of a readback, or `None` if the GPU has not come to it yet.
    pub fn poll_readback(&mut self, readback: Readback) -> Result<Option<&[u8]>> {
        let serial = self.objects.get(readback)?.last_use();
        if serial > self.queue.submitted {
            self.flush()?;
        }
        if serial > self.queue.completed && serial > self.poll()? {
            return Ok(None);
        }
        self.wait_readback(readback).map(Some)
    }

    /// Blocks until the bytes of a readback have arrived, and lends them without a copy.
    pub fn wait_readback(&mut self, readback: Readback) -> Result<&[u8]> {
        let object = self.objects.get(readback)?;
        let serial = object.last_use();
        if object.size_bytes == 0 {
            return Ok(&[]);
        }
        if serial > self.queue.submitted {
            self.flush()?;
        }
        self.wait(serial)?;
        // SAFETY: it is live and not empty, and its submission has completed.
        unsafe { self.backend.readback_bytes(readback.slot()) }
    }

    /// Blocks until a readback has arrived. False if the backend skipped a shader that would have
    /// changed its bytes, as the null backend does.
    pub fn is_exact(&mut self, readback: Readback) -> Result<bool> {
        self.wait_readback(readback)?;
        let is_empty = self.objects.get(readback)?.size_bytes == 0;
        // SAFETY: it is live and not empty, and its submission has completed.
        Ok(is_empty || unsafe { self.backend.is_exact(readback.slot()) })
    }

    pub(crate) fn check_buffer_read(&self, slice: BufferSlice) -> Result<u64> {
        let object = self.objects.get(slice.buffer)?;
        buffer::check_access(object, BufferUsage::MAP_READ, slice.offset_bytes, slice.size_bytes)
    }

    /// Waits for a readback and releases it. Returns its bytes, and whether they are exact.
    pub(crate) fn take_readback(&mut self, readback: Readback) -> Result<(Vec<u8>, bool)> {
        let bytes = self.wait_readback(readback).map(<[u8]>::to_vec);
        let taken = bytes.and_then(|bytes| Ok((bytes, self.is_exact(readback)?)));
        self.release(readback).and(taken)
    }

    fn request_texels(&mut self, region: &TextureRegion) -> Result<(Readback, Extent3d)> {
        let texture = self.objects.get(region.texture)?;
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
        Ok(readback)
    }
}
