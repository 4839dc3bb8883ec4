//! Showing the host buffers and textures of ours.

use drp2_backend_vulkan::{
    Vulkan,
    interop::{NativeDevice, ash::vk},
};
use drp2_core::{
    AnyHandle, Buffer, Grant, Object, Result, Texture, TextureUsage, loans::LOAN_TERMS, require,
};
use drp2_validate::Stored;

use crate::Device;

/// An object of ours, and what the host may do to it: read, write or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lend {
    /// All of it.
    Buffer(Buffer, Grant),
    /// The host finds all of it in this layout, and must leave it so.
    Texture(Texture, Grant, vk::ImageLayout),
}

impl Lend {
    fn object(&self) -> AnyHandle {
        match self {
            Self::Buffer(buffer, _) => buffer.erase(),
            Self::Texture(texture, ..) => texture.erase(),
        }
    }
}

/// The native objects behind what is [lent](Device::lend).
pub struct Lent<'a> {
    backend: &'a Vulkan,
    objects: &'a [Lend],
}

impl Lent<'_> {
    /// What they belong to.
    pub fn device(&self) -> NativeDevice<'_> {
        self.backend.native()
    }

    /// `None` if it is not lent. It may be longer than the buffer.
    pub fn buffer(&self, buffer: Buffer) -> Option<vk::Buffer> {
        self.has(buffer.erase()).then(|| self.backend.native_buffer(buffer.slot()))
    }

    /// `None` if it is not lent.
    pub fn image(&self, texture: Texture) -> Option<vk::Image> {
        self.has(texture.erase()).then(|| self.backend.native_image(texture.slot()))
    }

    fn has(&self, object: AnyHandle) -> bool {
        self.objects.iter().any(|lend| lend.object() == object)
    }
}

impl Device<Vulkan> {
    /// Lets `host` use objects of ours, after our work so far and before our later work, with no
    /// barriers of its own at either end.
    ///
    /// Inside [`record_into`](Self::record_into), `host` records into that command buffer.
    /// Otherwise it submits to the device's queue before it returns.
    ///
    /// ```compile_fail
    /// # use drp2::{Device, backend::Vulkan, interop::*};
    /// # fn keep(device: &mut Device<Vulkan>, objects: &[Lend]) {
    /// let kept = device.lend(objects, |lent| lent);
    /// # }
    /// ```
    pub fn lend<T>(&mut self, objects: &[Lend], host: impl FnOnce(&Lent) -> T) -> Result<T> {
        self.queue.require_open()?;
        for (index, lend) in objects.iter().enumerate() {
            self.check_lend(lend)?;
            let is_repeated = objects[..index].iter().any(|other| other.object() == lend.object());
            require!(!is_repeated, LOAN_TERMS.error().detail("an object is listed twice"));
        }
        for lend in objects {
            let layout = if let Lend::Texture(.., layout) = lend { Some(*layout) } else { None };
            // SAFETY: it is live, ours and stamped next, and the layout suits it.
            unsafe { self.backend.show(lend.object(), layout) }?;
            self.stamp(lend.object())?;
        }
        self.backend.make_way()?;
        self.queue.add(0);
        self.flush()?;
        // The host's work is counted before it is done, so that a panic leaves the tracking right.
        for lend in objects {
            let (Lend::Buffer(_, grant) | Lend::Texture(_, grant, _)) = lend;
            // SAFETY: as above. Our next submission completes after the host's work.
            unsafe { self.backend.count_host_use(lend.object(), grant.contains(Grant::WRITE)) }?;
            self.stamp(lend.object())?;
        }
        Ok(host(&Lent { backend: &self.backend, objects }))
    }

    fn check_lend(&self, lend: &Lend) -> Result {
        self.ledger.require_own(lend.object(), "lent on")?;
        match *lend {
            Lend::Buffer(buffer, grant) => {
                check_lendable(self.objects.get(buffer)?, grant)?;
                self.ledger.check_buffer(buffer.slot(), grant)
            }
            Lend::Texture(texture, grant, layout) => {
                let object = self.objects.get(texture)?;
                check_lendable(object, grant)?;
                self.require_own(texture, "lent")?;
                self.ledger.check_texture(texture.slot(), grant, TextureUsage::empty())?;
                let copies = TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
                let entry = self.ledger.get(texture.erase());
                let usage = entry.map_or(object.usage | copies, |entry| entry.usage);
                Vulkan::check_layout(object.format, usage, layout, grant)
                    .map_err(|error| error.about(object))
            }
        }
    }
}

fn check_lendable<K: Stored>(object: &Object<K>, grant: Grant) -> Result {
    require!(object.placement().is_none(), LOAN_TERMS.on(object).detail("it lies in a heap"));
    require!(!grant.is_empty() && !grant.contains(Grant::TRANSITION), {
        LOAN_TERMS.on(object).expected("READ, WRITE or both", grant)
    });
    Ok(())
}
