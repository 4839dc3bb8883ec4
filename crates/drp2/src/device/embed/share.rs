//! Memory and semaphores that two devices share, through file descriptors.

use drp2_backend_vulkan::{
    Vulkan,
    interop::{SemaphoreFd, SharedMemory, Vouched, ash::vk},
};
use drp2_core::{
    AnyHandle, Buffer, BufferDesc, Grant, Handle, Object, Result, Serial, Terms, Texture,
    TextureDesc, TextureUsage, loans::SHARING, require,
};
use drp2_validate::{Objects, Stored, buffer, texture};

use crate::{Device, device::ledger::Standing};

/// A semaphore of this device's that another device has too. It lasts until it is
/// [closed](Device::close_semaphore), or the device is dropped.
#[derive(Debug)]
pub struct SharedSemaphore {
    raw: vk::Semaphore,
    device_tag: u32,
}

impl SharedSemaphore {
    /// For a [`HostSemaphore`](crate::interop::HostSemaphore).
    pub fn raw(&self) -> vk::Semaphore {
        self.raw
    }
}

type Check<T> = fn(&drp2_core::Capabilities, &T) -> Result;
type Export<K, D> = unsafe fn(&mut Vulkan, &Object<K>) -> Result<SharedMemory<D>>;
type Import<K, D> = unsafe fn(&mut Vulkan, &Object<K>, &SharedMemory<D>) -> Result;

impl Device<Vulkan> {
    /// A buffer of zeros, and its memory for another device to [import](Self::import_buffer). It is
    /// this device's turn to use it.
    pub fn export_buffer(
        &mut self,
        label: &str,
        desc: &BufferDesc,
    ) -> Result<(Buffer, SharedMemory<BufferDesc>)> {
        self.export(label, *desc, buffer::check_desc, Vulkan::export_buffer)
    }

    /// As [`export_buffer`](Self::export_buffer), for a texture.
    pub fn export_texture(
        &mut self,
        label: &str,
        desc: &TextureDesc,
    ) -> Result<(Texture, SharedMemory<TextureDesc>)> {
        self.export(label, *desc, texture::check_desc, Vulkan::export_texture)
    }

    /// A buffer in another device's memory. [Acquire](Self::acquire_external) it to use it.
    pub fn import_buffer(
        &mut self,
        label: &str,
        memory: Vouched<SharedMemory<BufferDesc>>,
    ) -> Result<Buffer> {
        self.import(label, &memory, buffer::check_desc, Vulkan::import_buffer)
    }

    /// As [`import_buffer`](Self::import_buffer), for a texture.
    pub fn import_texture(
        &mut self,
        label: &str,
        memory: Vouched<SharedMemory<TextureDesc>>,
    ) -> Result<Texture> {
        self.import(label, &memory, texture::check_desc, Vulkan::import_texture)
    }

    /// Gives the other device its turn with a shared object, once the serial has completed or a
    /// later [signal](Self::signal) has arrived. An image is then in the layout `GENERAL`.
    pub fn release_external<K: Stored>(&mut self, handle: Handle<K>) -> Result<Serial> {
        self.take_turn(handle, [Standing::Acquired, Standing::Released], Vulkan::release_external)?;
        self.flush()
    }

    /// Takes this device's turn with a shared object. The host vouches that the other device has
    /// released it, and that this has completed or is [waited for](Self::wait_for).
    pub fn acquire_external<K: Stored>(&mut self, released: Vouched<Handle<K>>) -> Result {
        self.take_turn(
            *released,
            [Standing::Released, Standing::Acquired],
            Vulkan::acquire_external,
        )
    }

    /// A new semaphore, unsignalled or at 0, and a descriptor for another device to import.
    pub fn export_semaphore(
        &mut self,
        kind: vk::SemaphoreType,
    ) -> Result<(SharedSemaphore, SemaphoreFd)> {
        let (raw, fd) = self.backend.export_semaphore(kind)?;
        Ok((SharedSemaphore { raw, device_tag: self.objects.tag() }, fd))
    }

    /// The semaphore that another device exported.
    pub fn import_semaphore(&mut self, fd: Vouched<SemaphoreFd>) -> Result<SharedSemaphore> {
        let raw = self.backend.import_semaphore(&fd)?;
        Ok(SharedSemaphore { raw, device_tag: self.objects.tag() })
    }

    /// Waits for this device's work, and destroys its end of a shared semaphore.
    pub fn close_semaphore(&mut self, semaphore: SharedSemaphore) -> Result {
        require!(semaphore.device_tag == self.objects.tag(), {
            SHARING.error().detail("the semaphore is another device's")
        });
        self.wait_idle()?;
        // SAFETY: it is this device's, its one token is spent, and no work is unfinished.
        unsafe { self.backend.close_semaphore(semaphore.raw) };
        Ok(())
    }

    fn export<K: Stored<Info: Copy>>(
        &mut self,
        label: &str,
        desc: K::Info,
        check: Check<K::Info>,
        make: Export<K, K::Info>,
    ) -> Result<(Handle<K>, SharedMemory<K::Info>)> {
        let mut memory = None;
        let handle = self.share(label, desc, check, Standing::Acquired, |backend, object| {
            // SAFETY: the description is checked.
            unsafe { make(backend, object) }.map(|made| memory = Some(made))
        })?;
        Ok((handle, memory.expect("the backend made the object")))
    }

    fn import<K: Stored<Info: Copy>>(
        &mut self,
        label: &str,
        memory: &Vouched<SharedMemory<K::Info>>,
        check: Check<K::Info>,
        make: Import<K, K::Info>,
    ) -> Result<Handle<K>> {
        // SAFETY: the description is checked, and the host vouches that it is the memory's.
        self.share(label, memory.desc, check, Standing::Released, |backend, object| unsafe {
            make(backend, object, memory)
        })
    }

    fn share<K: Stored<Info: Copy>>(
        &mut self,
        label: &str,
        desc: K::Info,
        check: Check<K::Info>,
        standing: Standing,
        make: impl FnMut(&mut Vulkan, &Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        self.queue.require_open()?;
        let check = |objects: &mut Objects| check(objects.capabilities(), &desc).map(|()| desc);
        let handle = self.add(label, check, make)?;
        let copies = TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
        let texture = handle.erase().downcast().and_then(|it| self.texture_desc(it).ok());
        let usage = texture.map_or(copies, |desc| desc.usage | copies);
        self.enter(handle, standing, Terms::of(Grant::all()), usage)
    }

    fn take_turn<K: Stored>(
        &mut self,
        handle: Handle<K>,
        [before, after]: [Standing; 2],
        transfer: unsafe fn(&mut Vulkan, AnyHandle) -> Result,
    ) -> Result {
        self.queue.require_our_turn("a turn cannot pass in it")?;
        let (subject, object) = (self.objects.get(handle)?, handle.erase());
        require!(self.ledger.standing(object) == Some(before), SHARING.on(subject));
        // SAFETY: it is live and shared, stamped next, and the turn is where it has to be.
        unsafe { transfer(&mut self.backend, object) }?;
        self.ledger.set_standing(object, after);
        self.stamp(object)
    }
}
