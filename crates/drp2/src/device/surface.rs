//! Presenting frames to windows.

use std::{collections::VecDeque, sync::Arc};

use drp2_core::{
    Backend, Channel, ObjectKind, PresentMode, Result, Serial, Surface, SurfaceConfig,
    SurfaceSupport, Texture, TextureDesc, Window, info::SurfaceInfo, require,
};
use drp2_validate::{Objects, lifetime::Retired};
use foldhash::HashMap;

use super::Device;

drp2_core::rules! {
    SURFACE_CONFIG: UnsupportedCapability, Capability, "the surface cannot be configured so",
        "choose from what surface_support lists, within the device's limits";
    FRAME_OPEN: InvalidState, Semantic, "the surface's last image has not been presented",
        "present it first";
    NO_FRAME: InvalidState, Semantic, "the surface has no image to present",
        "acquire one, and present only if that gives a texture";
    SURFACE_IMAGE: Usage, Semantic, "a surface's image belongs to the window, and lasts one frame",
        "draw to a texture of your own, and copy or draw that to the image";
}

/// What changes about each live surface.
pub(super) type Screens = HashMap<Surface, Screen>;

pub(super) struct Screen {
    support: SurfaceSupport,
    config: SurfaceConfig,
    /// The submissions of the latest frames, oldest first.
    presented: VecDeque<Serial>,
    frame: Frame,
}

/// How far a frame has come. It rests in `Acquired` or `Ended` only if the backend fails there.
#[derive(Clone, Copy, Default)]
enum Frame {
    #[default]
    None,
    Acquired(TextureDesc),
    Open(Texture),
    Ended(Retired),
}

impl<B: Backend> Device<B> {
    /// A surface on a window of this size in pixels. It keeps `window` until it is destroyed.
    ///
    /// It starts with an sRGB format if there is one, [`PresentMode::Fifo`] and two frames in flight.
    pub fn create_surface(
        &mut self,
        label: &str,
        window: impl Window,
        width: u32,
        height: u32,
    ) -> Result<Surface> {
        // A window has one swapchain at a time, and a released surface may be on this one.
        if self.graveyard.census.of(ObjectKind::Surface).objects > 0 {
            self.wait_idle()?;
        }
        let (window, mut support) = (Arc::new(window), None);
        let check = |objects: &mut Objects| {
            check_size(objects, width, height).map(|()| SurfaceInfo { window: window.clone() })
        };
        let surface = self.add(label, check, |backend, surface| {
            // SAFETY: there is nothing to check about a window.
            unsafe { backend.create_surface(surface) }.map(|found| support = Some(found))
        })?;
        let support = support.expect("the backend made the surface");
        let srgb = support.formats.iter().find(|format| format.channel() == Channel::Srgb);
        let (format, present_mode) = (*srgb.unwrap_or(&support.formats[0]), PresentMode::Fifo);
        let config = SurfaceConfig { width, height, format, present_mode, frames_in_flight: 2 };
        let (presented, frame) = Default::default();
        self.screens.insert(surface, Screen { support, config, presented, frame });
        Ok(surface)
    }

    /// The formats, present modes and usages that a surface offers.
    pub fn surface_support(&self, surface: Surface) -> Result<&SurfaceSupport> {
        self.screen(surface).map(|screen| &screen.support)
    }

    /// How a surface is configured.
    pub fn surface_config(&self, surface: Surface) -> Result<SurfaceConfig> {
        self.screen(surface).map(|screen| screen.config)
    }

    /// Configures the images that are acquired from now on. It costs nothing until then.
    pub fn configure_surface(&mut self, surface: Surface, config: &SurfaceConfig) -> Result {
        let screen = self.screen(surface)?;
        let about = |error: drp2_core::Error| error.about(surface);
        check_config(&self.objects, &screen.support, config).map_err(about)?;
        self.screen_mut(surface).config = *config;
        Ok(())
    }

    /// Tells a surface the window's new size, which may be zero.
    pub fn resize_surface(&mut self, surface: Surface, width: u32, height: u32) -> Result {
        let config = SurfaceConfig { width, height, ..self.surface_config(surface)? };
        self.configure_surface(surface, &config)
    }

    /// Begins a frame, and gives its image, which reads as zero. It waits while the surface has
    /// its fill of frames in flight. The image's size is the window's, which may be newer than the
    /// configured one.
    ///
    /// `None` means that the frame is skipped, as the window has no area or is hidden. Either way
    /// it sends queued work and frees what has finished.
    pub fn acquire(&mut self, surface: Surface) -> Result<Option<Texture>> {
        profiling::scope!("Device::acquire");
        self.queue.require_our_turn("no image can be acquired in it")?;
        let object = self.objects.get(surface)?;
        require!(!matches!(self.screen(surface)?.frame, Frame::Open(_)), FRAME_OPEN.on(object));
        self.show(surface)?;
        let screen = self.screen(surface)?;
        let (config, usage) = (screen.config, screen.support.usage);
        let oldest =
            screen.presented.iter().nth_back(config.frames_in_flight as usize - 1).copied();
        self.flush()?;
        oldest.map_or(Ok(()), |serial| self.wait(serial))?;
        if matches!(self.screen(surface)?.frame, Frame::None)
            && config.width > 0
            && config.height > 0
        {
            // SAFETY: checked and live, with no image acquired, and the queue was flushed above.
            let size = unsafe { self.backend.acquire(surface.slot(), &config) }?;
            let desc =
                size.map(|size| TextureDesc::d2(size.width, size.height, config.format, usage));
            self.screen_mut(surface).frame = desc.map_or(Frame::None, Frame::Acquired);
        }
        let Frame::Acquired(desc) = self.screen(surface)?.frame else { return Ok(None) };
        let image = self.add(
            "surface image",
            |_| Ok(desc),
            |backend, image| {
                // SAFETY: the surface is live, and has an image of this description and no texture.
                unsafe { backend.create_surface_texture(surface.slot(), image) }
            },
        )?;
        self.screen_mut(surface).frame = Frame::Open(image);
        Ok(Some(image))
    }

    /// Ends a frame: sends queued work, shows the image after it, and kills the image's handle.
    ///
    /// It is refused while a view or unsubmitted work needs the image.
    pub fn present(&mut self, surface: Surface) -> Result<Serial> {
        profiling::scope!("Device::present");
        self.queue.require_our_turn("no image can be presented in it")?;
        let Frame::Open(image) = self.screen(surface)?.frame else {
            return Err(NO_FRAME.on(self.objects.get(surface)?));
        };
        // Retiring first keeps an encoder on another thread from claiming the image after this.
        self.screen_mut(surface).frame = Frame::Ended(self.retire_image(image)?);
        self.show(surface)?;
        self.flush()
    }

    /// Queues the presentation of an ended frame, if there is one. After a failure it can be retried.
    fn show(&mut self, surface: Surface) -> Result {
        let screen = self.screens.get_mut(&surface).expect("each live surface has a screen");
        let Frame::Ended(retired) = screen.frame else { return Ok(()) };
        let image: Texture = retired.handle.downcast().expect("an image is a texture");
        // SAFETY: the image is acquired, and its texture is retired but not yet destroyed.
        unsafe { self.backend.present(surface.slot(), image.slot()) }?;
        let serial = self.queue.add(0);
        screen.frame = Frame::None;
        screen.presented.push_back(serial);
        if screen.presented.len() > SurfaceConfig::MOST_FRAMES_IN_FLIGHT as usize {
            screen.presented.pop_front();
        }
        self.bury(Retired { last_use: serial, ..retired });
        self.objects.get(surface).map(|surface| surface.used_by(serial))
    }

    /// Lets go of a surface's image, ahead of the surface.
    pub(super) fn close_screen(&mut self, surface: Surface) -> Result {
        let retired = match self.screen(surface)?.frame {
            Frame::None | Frame::Acquired(_) => None,
            Frame::Ended(retired) => Some(retired),
            Frame::Open(image) => Some(self.retire_image(image)?),
        };
        if let Some(retired) = retired {
            self.objects.get(surface)?.used_by(retired.last_use);
            self.bury(retired);
        }
        self.screens.remove(&surface);
        Ok(())
    }

    fn retire_image(&mut self, image: Texture) -> Result<Retired> {
        self.objects.retire(image)?.ok_or_else(|| self.objects.held(image))
    }

    /// Refuses to do `what` to the image of an open frame.
    pub(super) fn require_own(&self, texture: Texture, what: &str) -> Result {
        let shows =
            |screen: &Screen| matches!(screen.frame, Frame::Open(image) if image == texture);
        require!(!self.screens.values().any(shows), {
            self.objects
                .get(texture)
                .map_or_else(|stale| stale, |image| SURFACE_IMAGE.on(image))
                .detail(format_args!("it cannot be {what}"))
        });
        Ok(())
    }

    fn screen(&self, surface: Surface) -> Result<&Screen> {
        self.objects.get(surface).map(|_| &self.screens[&surface])
    }

    fn screen_mut(&mut self, surface: Surface) -> &mut Screen {
        self.screens.get_mut(&surface).expect("each live surface has a screen")
    }
}

fn check_size(objects: &Objects, width: u32, height: u32) -> Result {
    let (limit, longest) =
        (objects.capabilities().limits.max_texture_dimension_2d, width.max(height));
    require!(longest <= limit, SURFACE_CONFIG.error().detail("its size").at_most(limit, longest));
    Ok(())
}

fn check_config(objects: &Objects, support: &SurfaceSupport, config: &SurfaceConfig) -> Result {
    fn offered<T: PartialEq + std::fmt::Display>(choices: &[T], choice: T) -> Result {
        require!(choices.contains(&choice), {
            let choices: Vec<_> = choices.iter().map(T::to_string).collect();
            SURFACE_CONFIG.error().expected(choices.join(" or "), choice)
        });
        Ok(())
    }
    offered(&support.formats, config.format)?;
    offered(&support.present_modes, config.present_mode)?;
    let (frames, most) = (config.frames_in_flight, SurfaceConfig::MOST_FRAMES_IN_FLIGHT);
    require!((1..=most).contains(&frames), {
        SURFACE_CONFIG
            .error()
            .detail("frames_in_flight")
            .expected(format_args!("1 to {most}"), frames)
    });
    check_size(objects, config.width, config.height)
}
