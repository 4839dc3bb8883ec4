//! Upload memory that any thread can fill.

use std::{io, ptr::NonNull, sync::Arc};

use drp2_core::{
    AnyHandle, Backend, Buffer, BufferDesc, BufferUsage, Grant, Held, Mapping, Result, Terms,
    TextureUsage, faults::DEVICE_LOST, kind,
};
use drp2_validate::{Objects, buffer};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    Bequest, Device,
    ledger::{Entry, Standing},
};

enum Memory {
    /// A backend's, which may hold anything past what has been written.
    Mapped(Mapping),
    /// For a backend that lends none. As long as what has been written.
    Heap(Vec<u8>),
    /// The device is gone, and has taken its memory along.
    Revoked,
}

/// The lock makes a device that is going wait for a thread that is writing.
type SharedMemory = Arc<Mutex<Memory>>;

/// Bytes on their way to the GPU, which another thread can fill while frames go on.
///
/// On Vulkan they are the very memory that the GPU copies from. They start as zeros. Append to them
/// through [`io::Write`], or [`fill`](Self::fill) them in place; then give them to
/// [`Device::finish_upload`]. Dropping them, on any thread, frees them.
pub struct Upload {
    buffer: Buffer,
    size_bytes: usize,
    written_bytes: usize,
    memory: SharedMemory,
    /// `None` once it is finished.
    bequest: Option<Bequest>,
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(bequest) = &self.bequest {
            bequest.leave([self.buffer.erase()]);
        }
    }
}

impl Upload {
    /// Lends all the bytes. It fails if the device has been dropped or recovered, and dropping or
    /// recovering it waits for `fill` to return, so `fill` itself must do neither.
    ///
    /// ```compile_fail
    /// # fn escape(upload: &mut drp2::Upload) {
    /// let kept: &mut [u8] = upload.fill(|bytes| bytes).unwrap();
    /// # }
    /// ```
    pub fn fill<T>(&mut self, fill: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let (size, mut memory) = (self.size_bytes, self.memory.lock());
        let written = std::mem::replace(&mut self.written_bytes, size);
        Ok(fill(match &mut *memory {
            // SAFETY: the mapping has this size and lasts while we hold the lock, and every byte is
            // initialised before the slice is made.
            Memory::Mapped(mapping) => unsafe {
                mapping.start().add(written).write_bytes(0, size - written);
                NonNull::slice_from_raw_parts(mapping.start(), size).as_mut()
            },
            Memory::Heap(bytes) => {
                bytes.resize(size, 0);
                bytes
            }
            Memory::Revoked => return Err(revoked()),
        }))
    }
}

fn revoked() -> drp2_core::Error {
    DEVICE_LOST.error().detail("the upload's device has been dropped or recovered")
}

impl io::Write for Upload {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let data = &data[..data.len().min(self.size_bytes - self.written_bytes)];
        match &mut *self.memory.lock() {
            // SAFETY: the range is inside the mapping, which lasts while we hold the lock.
            Memory::Mapped(mapping) => unsafe {
                let end = mapping.start().add(self.written_bytes).as_ptr();
                end.copy_from_nonoverlapping(data.as_ptr(), data.len());
            },
            Memory::Heap(bytes) => bytes.extend_from_slice(data),
            Memory::Revoked => return Err(io::Error::other(revoked())),
        }
        self.written_bytes += data.len();
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl std::fmt::Debug for Upload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Upload({} of {} bytes)", self.written_bytes, self.size_bytes)
    }
}

/// The uploads that have been lent out. Each holds its buffer, so nothing can release that.
#[derive(Default)]
pub(super) struct Uploads(HashMap<AnyHandle, (SharedMemory, Held<kind::Buffer>)>);

impl Uploads {
    pub(super) fn revoke_all(&mut self) {
        self.0.drain().for_each(|(_, (memory, _))| *memory.lock() = Memory::Revoked);
    }

    /// Lets go of a buffer, if its upload has been dropped. Anyone can bequeath a handle.
    pub(super) fn forget(&mut self, buffer: AnyHandle) {
        if self.0.get_mut(&buffer).is_some_and(|(memory, _)| Arc::get_mut(memory).is_some()) {
            self.0.remove(&buffer);
        }
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        self.revoke_all();
    }
}

impl<B: Backend> Device<B> {
    /// Sets memory aside for an [`Upload`]. It counts as a buffer from now on.
    ///
    /// ```
    /// # #[cfg(feature = "null")] {
    /// use std::io::Write;
    /// use drp2::{BufferUsage, Device, backend::Null};
    ///
    /// let mut device = Device::new(Null::new());
    /// let mesh = device.create_buffer("mesh", 3, BufferUsage::COPY_DST | BufferUsage::MAP_READ)?;
    /// let mut upload = device.create_upload("mesh bytes", 3)?;
    /// let loader = std::thread::spawn(move || upload.write_all(&[1, 2, 3]).map(|()| upload));
    ///
    /// let filled = device.finish_upload(loader.join().unwrap()?)?;
    /// let mut encoder = device.encoder("uploads")?;
    /// encoder.copy_buffer_to_buffer(filled, mesh, 0)?;
    /// device.submit([encoder.finish()?])?;
    /// device.release(filled)?;
    /// # assert_eq!(device.read_buffer(mesh)?, [1, 2, 3]);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn create_upload(&mut self, label: &str, size_bytes: usize) -> Result<Upload> {
        self.collect();
        let usage = BufferUsage::COPY_SRC | BufferUsage::COPY_DST;
        let desc = BufferDesc { size_bytes: size_bytes as u64, usage };
        let check = |objects: &mut Objects| {
            buffer::check_desc(objects.capabilities(), &desc).map(|()| desc)
        };
        let mut mapped = None;
        let buffer = self.add(label, check, |backend, buffer| {
            // SAFETY: checked. Until the upload is finished, the ledger lets nothing use the buffer
            // and a claim keeps it alive, and the memory is revoked before the backend goes.
            unsafe { backend.create_upload(buffer) }.map(|lent| mapped = lent)
        })?;
        let memory = Arc::new(Mutex::new(mapped.map_or(Memory::Heap(Vec::new()), Memory::Mapped)));
        let held = self.objects.hold(buffer)?;
        let (subject, terms) = ((&held).into(), Terms::of(Grant::empty()));
        let entry =
            Entry { subject, standing: Standing::Filling, terms, usage: TextureUsage::empty() };
        self.ledger.insert(buffer.erase(), entry);
        self.uploads.0.insert(buffer.erase(), (Arc::clone(&memory), held));
        Ok(Upload { buffer, size_bytes, written_bytes: 0, memory, bequest: Some(self.bequest()) })
    }

    /// Turns an upload into a buffer with the usages `COPY_SRC` and `COPY_DST`. Copy from it, and
    /// release it once that is submitted.
    ///
    /// ```compile_fail,E0382
    /// # fn reuse(device: &mut drp2::Device, mut upload: drp2::Upload) {
    /// device.finish_upload(upload);
    /// upload.fill(|bytes| bytes[0] = 1);
    /// # }
    /// ```
    pub fn finish_upload(&mut self, mut upload: Upload) -> Result<Buffer> {
        upload.fill(|_| ())?;
        let buffer = upload.buffer;
        self.objects.get(buffer)?;
        self.ledger.remove(buffer.erase());
        if let Memory::Heap(bytes) = &*upload.memory.lock() {
            self.write_buffer(buffer, 0, bytes)?;
        }
        self.uploads.0.remove(&buffer.erase());
        upload.bequest = None;
        Ok(buffer)
    }
}
