//! One swapchain, and the semaphores that its images are presented with.

use ash::vk;
use drp2_core::{Extent3d, PresentMode, Result, SurfaceConfig, TextureFormat, faults};

use crate::{
    conv,
    gpu::Gpu,
    queue::{create_semaphore, destroy_semaphore},
    surface::{Setback, setback},
};

/// What a swapchain is made from. When any of it changes, so must the swapchain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub size: Extent3d,
    format: TextureFormat,
    present_mode: PresentMode,
    image_count: u32,
    transform: vk::SurfaceTransformFlagsKHR,
    alpha: vk::CompositeAlphaFlagsKHR,
    usage: vk::ImageUsageFlags,
}

impl Shape {
    /// `None` while the window has no area.
    pub(crate) fn new(
        gpu: &Gpu,
        window: &vk::SurfaceCapabilitiesKHR,
        config: &SurfaceConfig,
    ) -> Result<Option<Self>> {
        use vk::{ImageUsageFlags as Usage, SurfaceTransformFlagsKHR as Transform};
        let (least, most) = (window.min_image_extent, window.max_image_extent);
        let (width, height) = match window.current_extent {
            // The window takes the size of its images.
            vk::Extent2D { width: u32::MAX, .. } => (
                config.width.max(least.width).min(most.width),
                config.height.max(least.height).min(most.height),
            ),
            vk::Extent2D { width, height } => (width, height),
        };
        let longest = gpu.adapter.capabilities.limits.max_texture_dimension_2d;
        if width.max(height) > longest {
            let error = faults::CANNOT_PRESENT.error().detail("pixels along the window's side");
            return Err(error.at_most(longest, width.max(height)));
        }
        let most_images =
            if window.max_image_count == 0 { u32::MAX } else { window.max_image_count };
        // Opaque is the lowest bit.
        let alpha = window.supported_composite_alpha.as_raw();
        Ok((width > 0 && height > 0).then(|| Self {
            size: Extent3d { width, height, depth: 1 },
            format: config.format,
            present_mode: config.present_mode,
            // One more is on the screen.
            image_count: (config.frames_in_flight + 1).max(window.min_image_count).min(most_images),
            transform: match window.supported_transforms.contains(Transform::IDENTITY) {
                true => Transform::IDENTITY,
                false => window.current_transform,
            },
            alpha: vk::CompositeAlphaFlagsKHR::from_raw(alpha.isolate_lowest_one()),
            usage: window.supported_usage_flags
                & (Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST),
        }))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub raw: vk::Image,
    pub index: u32,
    /// What presenting this image waits for. Only acquiring the image again shows that the wait is
    /// over, so no other image may use it.
    pub drawn: vk::Semaphore,
}

pub(crate) struct Swapchain {
    pub raw: vk::SwapchainKHR,
    pub shape: Shape,
    pub images: Vec<Image>,
    /// Whether any image has been acquired.
    pub is_used: bool,
    /// Whether the driver has asked for a new swapchain.
    pub is_stale: bool,
}

impl Swapchain {
    /// `old` is retired, even by a failure.
    pub(crate) fn new(
        gpu: &Gpu,
        surface: vk::SurfaceKHR,
        shape: Shape,
        old: vk::SwapchainKHR,
    ) -> Result<Self, Setback> {
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(shape.image_count)
            .image_format(gpu.adapter.formats.raw(shape.format))
            .image_color_space(vk::ColorSpaceKHR::SRGB_NONLINEAR)
            .image_extent(vk::Extent2D { width: shape.size.width, height: shape.size.height })
            .image_array_layers(1)
            .image_usage(shape.usage)
            .pre_transform(shape.transform)
            .composite_alpha(shape.alpha)
            .present_mode(conv::present_mode(shape.present_mode))
            // Pixels that another window hides may be read back.
            .clipped(false)
            .old_swapchain(old);
        // SAFETY: the surface has just allowed this shape, and `old` is null or its latest swapchain.
        let raw = unsafe { gpu.swapchains.create_swapchain(&info, None) }
            .map_err(setback("vkCreateSwapchainKHR"))?;
        let mut swapchain =
            Self { raw, shape, images: Vec::new(), is_used: false, is_stale: false };
        swapchain.find_images(gpu).inspect_err(|_| swapchain.destroy(gpu))?;
        Ok(swapchain)
    }

    fn find_images(&mut self, gpu: &Gpu) -> Result<(), Setback> {
        // SAFETY: the swapchain is of this device.
        let images = unsafe { gpu.swapchains.get_swapchain_images(self.raw) }
            .map_err(setback("vkGetSwapchainImagesKHR"))?;
        for (index, raw) in (0..).zip(images) {
            let drawn = create_semaphore(gpu, vk::SemaphoreType::BINARY)?;
            self.images.push(Image { raw, index, drawn });
        }
        Ok(())
    }

    pub(crate) fn destroy(&self, gpu: &Gpu) {
        // SAFETY: a swapchain is given up only when the queue is past its last presentation.
        unsafe { gpu.swapchains.destroy_swapchain(self.raw, None) };
        self.images.iter().for_each(|image| destroy_semaphore(gpu, image.drawn));
    }
}
