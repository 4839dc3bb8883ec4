//! Windows. A swapchain is made, and made again, only on the way to an image.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use drp2_core::{
    Error, Extent3d, FormatFeatures, PresentMode, Result, SurfaceConfig, SurfaceSupport,
    TextureUsage, Window,
    faults::{CANNOT_PRESENT, DEVICE_LOST, INTERNAL},
    require,
};
use wgpu::CurrentSurfaceTexture as Outcome;

use crate::{adapter::Adapter, conv, gpu::Gpu};

/// A window that is being dragged can outdate one new swapchain after another.
const ATTEMPTS: u32 = 3;

pub(crate) struct Surface {
    /// From being acquired until it is shown.
    image: Option<wgpu::SurfaceTexture>,
    /// `None` when there is none, or it no longer suits the window.
    swapchain: Option<Swapchain>,
    /// `None` once it is lost.
    native: Option<wgpu::Surface<'static>>,
    pub(crate) support: SurfaceSupport,
    adapter: Adapter,
    window: Arc<dyn Window>,
}

#[derive(Clone, Copy)]
struct Swapchain {
    config: SurfaceConfig,
    /// The window may have dictated another than the configured one.
    size: [u32; 2],
}

impl Surface {
    pub(crate) fn new(gpu: &Gpu, adapter: &Adapter, window: Arc<dyn Window>) -> Result<Self> {
        let native = connect(gpu, adapter, &window)?;
        let support = support(gpu, &native.get_capabilities(&adapter.native));
        require!(!support.formats.is_empty(), {
            let name = adapter.native.get_info().name;
            CANNOT_PRESENT.error().detail(format!("{name} offers no sRGB images on its display"))
        });
        let (native, adapter) = (Some(native), adapter.clone());
        Ok(Self { image: None, swapchain: None, native, support, adapter, window })
    }

    pub(crate) fn acquire(
        &mut self,
        gpu: &Gpu,
        config: &SurfaceConfig,
    ) -> Result<Option<Extent3d>> {
        let mut failure = None;
        for _ in 0..ATTEMPTS {
            failure = None;
            let image = match self.next_image(gpu, config) {
                Ok(Outcome::Success(image)) => image,
                // On Vulkan, only presenting gives an image back.
                Ok(Outcome::Suboptimal(image)) => {
                    self.swapchain = None;
                    image
                }
                Ok(Outcome::Timeout | Outcome::Occluded) => return Ok(None),
                Ok(Outcome::Outdated) => {
                    self.swapchain = None;
                    continue;
                }
                Ok(Outcome::Lost) => {
                    failure = Some(CANNOT_PRESENT.error().detail("its surface is lost"));
                    self.disconnect(gpu);
                    continue;
                }
                // A lost device is the one error that no error scope sees.
                Ok(Outcome::Validation) => {
                    return Err(DEVICE_LOST.error().detail("it failed to acquire an image"));
                }
                Err(error) => {
                    failure = Some(error);
                    self.disconnect(gpu);
                    continue;
                }
            };
            let (width, height) = (image.texture.width(), image.texture.height());
            self.image = Some(image);
            return Ok(Some(Extent3d { width, height, depth: 1 }));
        }
        failure.map_or(Ok(None), Err)
    }

    fn next_image(&mut self, gpu: &Gpu, config: &SurfaceConfig) -> Result<Outcome> {
        let native = match &mut self.native {
            Some(native) => native,
            lost => lost.insert(connect(gpu, &self.adapter, &self.window)?),
        };
        let wanted = [config.width, config.height];
        let current = self.swapchain.filter(|swapchain| swapchain.config == *config);
        // Asking the window costs a round trip to its server, so it is done only while in doubt.
        if current.is_none_or(|swapchain| swapchain.size != wanted) {
            let size = dictated_size(&self.adapter.native, native).unwrap_or(wanted);
            if size.contains(&0) {
                return Ok(Outcome::Occluded);
            }
            if current.is_none_or(|swapchain| swapchain.size != size) {
                let desc = configuration(config, size, self.support.usage);
                let configure = || {
                    native.configure(&gpu.device, &desc);
                    Ok(())
                };
                gpu.checked(configure).map_err(blame_window)?;
                self.swapchain = Some(Swapchain { config: *config, size });
            }
        }
        #[cfg(test)]
        let native = tests::Unreliable(native);
        gpu.checked(|| Ok(native.get_current_texture())).map_err(blame_window)
    }

    pub(crate) fn image(&self) -> Result<&wgpu::Texture> {
        let image = self.image.as_ref().map(|image| &image.texture);
        image.ok_or_else(|| INTERNAL.error().detail("no image is acquired"))
    }

    /// wgpu clears an image that nothing has written. The frame's work has been sent by now, so a
    /// failure is left for the next frame to meet.
    pub(crate) fn present(&mut self, gpu: &Gpu, queue: &wgpu::Queue) {
        if gpu.checked(|| Ok(self.image.take().map(|image| queue.present(image)))).is_err() {
            self.disconnect(gpu);
        }
    }

    /// Must come before it is dropped, since wgpu objects to that on a lost device.
    pub(crate) fn disconnect(&mut self, gpu: &Gpu) {
        self.swapchain = None;
        let _ = gpu.checked(|| {
            self.image = None;
            self.native = None;
            Ok(())
        });
    }
}

fn connect(
    gpu: &Gpu,
    adapter: &Adapter,
    window: &Arc<dyn Window>,
) -> Result<wgpu::Surface<'static>> {
    let refusal = |error| CANNOT_PRESENT.error().detail(error);
    gpu.checked(|| adapter.instance.create_surface(Arc::clone(window)).map_err(refusal))
        .map_err(blame_window)
}

/// What wgpu calls invalid, or panics at, is here a window that has gone or changed.
fn blame_window(error: Error) -> Error {
    match &error.detail {
        Some(words) if error.rule.id == INTERNAL.id => CANNOT_PRESENT.error().detail(words),
        _ => error,
    }
}

fn support(gpu: &Gpu, native: &wgpu::SurfaceCapabilities) -> SurfaceSupport {
    let formats = (native.format_capabilities.iter())
        .filter(|offer| offer.color_spaces.contains(wgpu::SurfaceColorSpaces::SRGB))
        .filter_map(|offer| conv::format_of(offer.format))
        .filter(|&it| gpu.capabilities.format(it).features.contains(FormatFeatures::ATTACHMENT));
    let present_modes = (PresentMode::ALL.iter().copied())
        .filter(|&mode| native.present_modes.contains(&conv::present_mode(mode)));
    let useful = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
    SurfaceSupport {
        formats: formats.collect(),
        present_modes: present_modes.collect(),
        usage: conv::usage_of(native.usages) & useful,
    }
}

fn configuration(
    config: &SurfaceConfig,
    [width, height]: [u32; 2],
    usage: TextureUsage,
) -> wgpu::SurfaceConfiguration {
    wgpu::SurfaceConfiguration {
        usage: conv::texture_usage(usage),
        format: conv::texture_format(config.format),
        color_space: wgpu::SurfaceColorSpace::Srgb,
        width,
        height,
        present_mode: conv::present_mode(config.present_mode),
        desired_maximum_frame_latency: config.frames_in_flight,
        alpha_mode: wgpu::CompositeAlphaMode::Auto,
        view_formats: Vec::new(),
    }
}

/// Vulkan may allow no size but the window's, which wgpu neither applies nor reports.
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
fn dictated_size(adapter: &wgpu::Adapter, surface: &wgpu::Surface) -> Option<[u32; 2]> {
    use wgpu::hal::{Adapter as _, api::Vulkan};
    // SAFETY: both are live and of one instance, and this only asks about them.
    let capabilities = unsafe {
        let (adapter, surface) = (adapter.as_hal::<Vulkan>()?, surface.as_hal::<Vulkan>()?);
        adapter.surface_capabilities(&surface)
    };
    capabilities?.current_extent.map(|size| [size.width, size.height])
}

#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
fn dictated_size(_: &wgpu::Adapter, _: &wgpu::Surface) -> Option<[u32; 2]> {
    None
}
