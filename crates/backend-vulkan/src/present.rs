//! A frame's way through the queue: from acquiring its image to showing it.

use ash::vk;
use drp2_core::{Code, Extent3d, Object, Result, Slot, Subresources, SurfaceConfig, faults, kind};

use crate::{
    Vulkan,
    barrier::Domain,
    surface::{Setback, Surface},
    swapchain::Image,
    texture::Texture,
    zeroing::Zeroing,
};

/// A window that is being dragged can put each new swapchain out of date before its first frame.
const ATTEMPTS: usize = 3;

const ACQUIRED: &str = "the device has acquired an image";

/// An image that is shown once the queued work has been sent.
pub(crate) struct Presentation {
    surface: Slot<kind::Surface>,
    swapchain: vk::SwapchainKHR,
    image: Image,
}

impl Vulkan {
    pub(crate) fn acquire_image(
        &mut self,
        slot: Slot<kind::Surface>,
        config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        self.queue.poll(&self.gpu)?;
        self.surfaces[slot].release(&self.gpu, self.queue.completed());
        let mut was_lost = false;
        for _ in 0..ATTEMPTS {
            // Once an image is acquired nothing may fail, since something has to wait for it.
            self.queue.commands(&self.gpu)?;
            let surface = &mut self.surfaces[slot];
            match surface.acquire(&self.gpu, config, self.barriers.step(), self.queue.completed()) {
                Ok(None) => break,
                Ok(Some(arrival)) => {
                    self.queue.wait_for(arrival, 0);
                    self.barriers.follow_outside_work();
                    return Ok(surface.swapchain.as_ref().map(|swapchain| swapchain.shape.size));
                }
                Err(Setback::OutOfDate) => {}
                Err(Setback::Lost(_)) if !was_lost => {
                    was_lost = true;
                    self.finish_frames()?;
                    self.surfaces[slot].disconnect(&self.gpu);
                }
                Err(Setback::Failed(error)) if error.code() == Code::DeviceLost => {
                    return Err(self.queue.lose(error));
                }
                Err(Setback::Lost(error) | Setback::Failed(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    pub(crate) fn borrow_acquired(
        &mut self,
        surface: Slot<kind::Surface>,
        texture: &Object<kind::Texture>,
    ) -> Result<Texture> {
        let image = self.surfaces[surface].acquired.expect(ACQUIRED).raw;
        Texture::borrowed(&self.gpu, &mut self.store.memory, image, texture, Zeroing::Pass)
    }

    pub(crate) fn queue_presentation(
        &mut self,
        slot: Slot<kind::Surface>,
        texture: Slot<kind::Texture>,
    ) -> Result {
        let commands = self.queue.commands(&self.gpu)?;
        let (device, barriers) = (&self.gpu.device, &mut self.barriers);
        let texture = &mut self.textures[texture];
        texture.zero(device, commands, barriers, Subresources::FIRST);
        barriers.begin(Domain::Transfer);
        texture.tracking.access(
            barriers,
            Subresources::FIRST,
            vk::ImageLayout::PRESENT_SRC_KHR,
            false,
        );
        barriers.record(device, commands);

        let Surface { acquired, swapchain, .. } = &mut self.surfaces[slot];
        let (image, swapchain) = acquired.take().zip(swapchain.as_ref()).expect(ACQUIRED);
        self.queue.signal(image.drawn, 0);
        self.presentations.push(Presentation { surface: slot, swapchain: swapchain.raw, image });
        Ok(())
    }

    /// Shows the images whose work has just been sent. Only the loss of the device is an error: the
    /// next acquire meets any other again, on a new swapchain.
    pub(crate) fn show_frames(&mut self) -> Result {
        for Presentation { surface, swapchain, image } in self.presentations.drain(..) {
            let (waits, swapchains, indices) = ([image.drawn], [swapchain], [image.index]);
            let info = vk::PresentInfoKHR::default()
                .wait_semaphores(&waits)
                .swapchains(&swapchains)
                .image_indices(&indices);
            // SAFETY: the image is acquired, and sent work sets its layout and signals the semaphore.
            let present = || unsafe { self.gpu.swapchains.queue_present(self.queue.raw, &info) };
            match self.gpu.on_queue(present) {
                Ok(false) => {}
                Err(vk::Result::ERROR_DEVICE_LOST) => {
                    return Err(self.queue.lose(faults::DEVICE_LOST.error()));
                }
                Ok(true) | Err(_) => {
                    self.surfaces[surface].swapchain.iter_mut().for_each(|old| old.is_stale = true);
                }
            }
        }
        Ok(())
    }

    /// Sends and waits for all that could use a surface's semaphores or images.
    fn finish_frames(&mut self) -> Result {
        let sent = self.send().and_then(|()| self.show_frames());
        self.queue.drain(&self.gpu);
        sent
    }

    /// The window may be closed or given a new surface at once, so this one cannot linger.
    pub(crate) fn destroy_surface(&mut self, slot: Slot<kind::Surface>) {
        if let Err(error) = self.finish_frames() {
            // Unsent work may wait for a semaphore that is about to go.
            self.queue.lose(error);
        }
        self.presentations.clear();
        if let Some(mut surface) = self.surfaces.remove(slot) {
            surface.disconnect(&self.gpu);
        }
    }
}
