//! A window's surface, and the swapchains that come and go on it.

use std::{collections::VecDeque, ffi::CStr, sync::Arc, time::Duration};

use ash::vk;
use drp2_core::{
    Error, FormatFeatures, PresentMode, Result, SurfaceConfig, SurfaceSupport, TextureFormat,
    TextureUsage, Window, faults,
};

use crate::{
    barrier::Step,
    conv, fault,
    gpu::Gpu,
    queue::{create_semaphore, destroy_semaphore},
    swapchain::{Image, Shape, Swapchain},
};

const PATIENCE: Duration = Duration::from_secs(1);

/// Why a call on a surface or a swapchain gave nothing.
pub(crate) enum Setback {
    /// A new swapchain may do.
    OutOfDate,
    /// A new surface may do.
    Lost(Error),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// For `map_err`.
pub(crate) fn setback(call: &'static str) -> impl Fn(vk::Result) -> Setback {
    move |result| match result {
        vk::Result::ERROR_OUT_OF_DATE_KHR => Setback::OutOfDate,
        vk::Result::ERROR_SURFACE_LOST_KHR => Setback::Lost(refusal(call)(result)),
        _ => Setback::Failed(refusal(call)(result)),
    }
}

/// For `map_err`. Whatever is not the device's fault is the window system's.
fn refusal(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| {
        let mut error = fault::from(call)(result);
        if ![faults::OUT_OF_MEMORY, faults::DEVICE_LOST].contains(&error.rule) {
            error.rule = faults::CANNOT_PRESENT;
        }
        error
    }
}

fn cannot_present(cause: impl std::fmt::Display) -> Error {
    faults::CANNOT_PRESENT.error().detail(cause)
}

pub(crate) struct Surface {
    /// Null while it is lost.
    raw: vk::SurfaceKHR,
    pub swapchain: Option<Swapchain>,
    pub acquired: Option<Image>,
    /// Each with a step that the queue reaches only after its last presentation.
    retired: Vec<(Step, Swapchain)>,
    /// The semaphores that acquiring signals, each with the step that waits for it.
    arrivals: VecDeque<(Step, vk::Semaphore)>,
    label: Box<str>,
    window: Arc<dyn Window>,
}

impl Surface {
    pub(crate) fn new(
        gpu: &Gpu,
        label: &str,
        window: Arc<dyn Window>,
    ) -> Result<(Self, SurfaceSupport)> {
        let raw = connect(gpu, &*window)?;
        let (retired, arrivals, label) = (Vec::new(), VecDeque::new(), label.into());
        let mut surface =
            Self { raw, swapchain: None, acquired: None, retired, arrivals, label, window };
        let support = support(gpu, raw).inspect_err(|_| surface.disconnect(gpu))?;
        Ok((surface, support))
    }

    /// Acquires an image, and gives the semaphore that the step after `last_step` must wait for.
    /// `None` skips the frame.
    pub(crate) fn acquire(
        &mut self,
        gpu: &Gpu,
        config: &SurfaceConfig,
        last_step: Step,
        completed: Step,
    ) -> Result<Option<vk::Semaphore>, Setback> {
        if self.raw == vk::SurfaceKHR::null() {
            self.raw = connect(gpu, &*self.window)?;
        }
        // Some drivers never report a resize, so the window is asked every time.
        let window = capabilities(gpu, self.raw).map_err(setback(GET_CAPABILITIES))?;
        let Some(shape) = Shape::new(gpu, &window, config)? else { return Ok(None) };
        // An image that was never presented goes back only with its swapchain.
        let is_abandoned = self.acquired.take().is_some();
        let swapchain = match self.swapchain.take() {
            Some(old) if old.shape == shape && !old.is_stale && !is_abandoned => old,
            old => {
                let old_raw = old.as_ref().map_or(vk::SwapchainKHR::null(), |old| old.raw);
                let new = Swapchain::new(gpu, self.raw, shape, old_raw);
                self.retired
                    .extend(old.map(|old| (if old.is_used { last_step + 1 } else { 0 }, old)));
                self.release(gpu, completed);
                new.inspect(|new| gpu.name(new.raw, &self.label))?
            }
        };
        let swapchain = self.swapchain.insert(swapchain);

        if self.arrivals.front().is_none_or(|&(step, _)| step > completed) {
            self.arrivals.push_front((0, create_semaphore(gpu, vk::SemaphoreType::BINARY)?));
        }
        let (arrival, timeout_ns) = (self.arrivals[0].1, PATIENCE.as_nanos() as u64);
        // SAFETY: no image is acquired, and the last wait for the semaphore has completed.
        let acquired = unsafe {
            gpu.swapchains.acquire_next_image(swapchain.raw, timeout_ns, arrival, vk::Fence::null())
        };
        let (index, is_suboptimal) = match acquired {
            Ok(acquired) => acquired,
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => return Ok(None),
            Err(result) => {
                swapchain.is_stale = true;
                return Err(setback("vkAcquireNextImageKHR")(result));
            }
        };
        (swapchain.is_used, swapchain.is_stale) = (true, is_suboptimal);
        self.acquired = Some(swapchain.images[index as usize]);
        self.arrivals.pop_front();
        self.arrivals.push_back((last_step + 1, arrival));
        Ok(Some(arrival))
    }

    /// Destroys the retired swapchains that the queue is past.
    pub(crate) fn release(&mut self, gpu: &Gpu, completed: Step) {
        let done = self.retired.extract_if(.., |(step, _)| *step <= completed);
        done.for_each(|(_, swapchain)| swapchain.destroy(gpu));
    }

    /// Destroys all that is native. The queue must be idle.
    pub(crate) fn disconnect(&mut self, gpu: &Gpu) {
        self.release(gpu, Step::MAX);
        self.acquired = None;
        self.swapchain.take().inspect(|swapchain| swapchain.destroy(gpu));
        self.arrivals.drain(..).for_each(|(_, semaphore)| destroy_semaphore(gpu, semaphore));
        // SAFETY: its swapchains have gone.
        unsafe { gpu.instance.surfaces.destroy_surface(std::mem::take(&mut self.raw), None) };
    }
}

/// A surface that the device's queue can present to.
fn connect(gpu: &Gpu, window: &dyn Window) -> Result<vk::SurfaceKHR> {
    let display = (window.display_handle())
        .map_err(|error| cannot_present(format_args!("it has no display: {error}")))?;
    let handle = (window.window_handle())
        .map_err(|error| cannot_present(format_args!("it has no native window: {error}")))?;
    let extensions = ash_window::enumerate_required_extensions(display.as_raw())
        .map_err(|_| cannot_present("Vulkan has no surfaces on its kind of display"))?;
    // SAFETY: ash-window gives the names of ash's constants.
    let mut extensions = extensions.iter().map(|&name| unsafe { CStr::from_ptr(name) });
    let (instance, adapter) = (&gpu.instance, &gpu.adapter);
    let lacking = extensions.find(|name| !instance.has(name));
    if let Some(name) =
        lacking.or((!adapter.features.swapchain).then_some(ash::khr::swapchain::NAME))
    {
        return Err(cannot_present(format_args!("the driver lacks {}", name.to_string_lossy())));
    }
    // SAFETY: the extensions are enabled, and `Surface` keeps the window for as long as the surface.
    unsafe {
        let (display, handle) = (display.as_raw(), handle.as_raw());
        let raw = ash_window::create_surface(&instance.entry, &instance.raw, display, handle, None)
            .map_err(refusal("creating a surface"))?;
        let surfaces = &instance.surfaces;
        match surfaces.get_physical_device_surface_support(adapter.raw, adapter.queue_family, raw) {
            Ok(true) => Ok(raw),
            Ok(false) => Err(cannot_present(format_args!(
                "{:?} cannot reach its display",
                adapter.info.name
            ))),
            Err(result) => Err(refusal("vkGetPhysicalDeviceSurfaceSupportKHR")(result)),
        }
        .inspect_err(|_| surfaces.destroy_surface(raw, None))
    }
}

const GET_CAPABILITIES: &str = "vkGetPhysicalDeviceSurfaceCapabilitiesKHR";

fn capabilities(gpu: &Gpu, raw: vk::SurfaceKHR) -> Result<vk::SurfaceCapabilitiesKHR, vk::Result> {
    // SAFETY: the adapter can present to the surface.
    unsafe { gpu.instance.surfaces.get_physical_device_surface_capabilities(gpu.adapter.raw, raw) }
}

fn support(gpu: &Gpu, raw: vk::SurfaceKHR) -> Result<SurfaceSupport> {
    let (surfaces, adapter) = (&gpu.instance.surfaces, &gpu.adapter);
    // SAFETY: the adapter can present to the surface.
    let (formats, modes) = unsafe {
        (
            surfaces.get_physical_device_surface_formats(adapter.raw, raw),
            surfaces.get_physical_device_surface_present_modes(adapter.raw, raw),
        )
    };
    let formats = formats.map_err(refusal("vkGetPhysicalDeviceSurfaceFormatsKHR"))?;
    let modes = modes.map_err(refusal("vkGetPhysicalDeviceSurfacePresentModesKHR"))?;
    let offered = capabilities(gpu, raw).map_err(refusal(GET_CAPABILITIES))?.supported_usage_flags;

    let formats: Vec<_> = (formats.iter())
        .filter(|offer| offer.color_space == vk::ColorSpaceKHR::SRGB_NONLINEAR)
        .filter_map(|offer| TextureFormat::from_number(offer.format.as_raw() as u32))
        .filter(|&format| {
            adapter.capabilities.format(format).features.contains(FormatFeatures::ATTACHMENT)
        })
        .collect();
    if formats.is_empty() {
        return Err(cannot_present("it takes no format that drp2 can draw to"));
    }
    let is_offered = |mode: &PresentMode| modes.contains(&conv::present_mode(*mode));
    let present_modes = PresentMode::ALL.iter().copied().filter(is_offered).collect();
    let mut usage = TextureUsage::RENDER_ATTACHMENT;
    usage.set(TextureUsage::COPY_SRC, offered.contains(vk::ImageUsageFlags::TRANSFER_SRC));
    usage.set(TextureUsage::COPY_DST, offered.contains(vk::ImageUsageFlags::TRANSFER_DST));
    Ok(SurfaceSupport { formats, present_modes, usage })
}
