//! Resources of ours, in the host's hands for a while.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{AnyHandle, Result, Slot, kind};

use super::loan::RESOURCE;
use crate::{Vulkan, resource::Resource};

#[doc(hidden)]
#[allow(clippy::missing_safety_doc, reason = "the module states the contract")]
impl Vulkan {
    /// Zeroes what is unwritten, and puts an image in `layout`.
    pub unsafe fn show(&mut self, object: AnyHandle, layout: Option<Layout>) -> Result {
        let commands = self.queue.commands(&self.gpu)?;
        let resource = Resource::named(object).expect(RESOURCE);
        self.remember(resource);
        self.settle_in(commands, resource, layout.unwrap_or_default());
        Ok(())
    }

    /// Lets the host's next commands do without a barrier.
    pub fn make_way(&mut self) -> Result {
        self.queue.commands(&self.gpu).map(|commands| self.open_to_all(commands))
    }

    /// Makes our next use of a resource follow the host's.
    pub unsafe fn count_host_use(&mut self, object: AnyHandle, writes: bool) -> Result {
        self.meet_host()?;
        match Resource::named(object).expect(RESOURCE) {
            Resource::Buffer(slot) => self.barriers.access(&mut self.buffers[slot].history, writes),
            Resource::Texture(slot) => {
                self.textures[slot].tracking.touch(&mut self.barriers, writes)
            }
        }
        Ok(())
    }

    pub fn native_buffer(&self, buffer: Slot<kind::Buffer>) -> vk::Buffer {
        self.buffers[buffer].block.raw
    }

    pub fn native_image(&self, texture: Slot<kind::Texture>) -> vk::Image {
        self.textures[texture].raw
    }
}
