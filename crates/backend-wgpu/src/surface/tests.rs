//! Presenting to a real window, with results that a quiet display never gives.

use std::{cell::RefCell, collections::VecDeque, io::Write, sync::Arc};

use drp2::*;
use wgpu::rwh::{DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle};
use winit::{dpi::PhysicalSize, event_loop::EventLoop, window::Window};

use super::Outcome;
use crate::Wgpu;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Suboptimal,
    Outdated,
    Lost,
    Timeout,
    Occluded,
}

thread_local! {
    /// What this thread's next requests for an image give.
    static FAULTS: RefCell<VecDeque<Fault>> = RefCell::default();
}

pub(super) struct Unreliable<'a>(pub(super) &'a wgpu::Surface<'static>);

impl Unreliable<'_> {
    pub(super) fn get_current_texture(&self) -> Outcome {
        match FAULTS.with_borrow_mut(VecDeque::pop_front) {
            None => self.0.get_current_texture(),
            Some(Fault::Suboptimal) => match self.0.get_current_texture() {
                Outcome::Success(image) => Outcome::Suboptimal(image),
                other => other,
            },
            Some(Fault::Outdated) => Outcome::Outdated,
            Some(Fault::Lost) => Outcome::Lost,
            Some(Fault::Timeout) => Outcome::Timeout,
            Some(Fault::Occluded) => Outcome::Occluded,
        }
    }
}

fn inject(faults: &[Fault]) {
    FAULTS.with_borrow_mut(|queue| queue.extend(faults));
}

fn open() -> Result<Device<Wgpu>> {
    Wgpu::new(&Default::default()).map(Device::new)
}

/// Tests run beside the main thread, which not every platform lets windows do.
fn event_loop() -> Option<EventLoop<()>> {
    #[cfg(target_os = "linux")]
    return {
        use winit::platform::x11::EventLoopBuilderExtX11;
        EventLoop::builder().with_x11().with_any_thread(true).build().ok()
    };
    #[cfg(not(target_os = "linux"))]
    None
}

struct Screen {
    device: Device<Wgpu>,
    surface: Surface,
    window: Arc<Window>,
}

impl Screen {
    fn new(window: &Arc<Window>) -> Result<Self> {
        let mut device = open()?;
        let surface = device.create_surface("window", Arc::clone(window), 1, 1)?;
        let mut screen = Self { device, surface, window: Arc::clone(window) };
        screen.resize([64, 48]).map(|()| screen)
    }

    fn resize(&mut self, size: [u32; 2]) -> Result {
        self.resize_window(size);
        self.device.resize_surface(self.surface, size[0], size[1])
    }

    fn resize_window(&self, size: [u32; 2]) {
        let size = PhysicalSize::<u32>::from(size);
        let _ = self.window.request_inner_size(size);
        let has_size = |_| self.window.inner_size() == size;
        assert!((0..100_000).any(has_size), "a window manager refused {size:?}");
    }

    /// Presents what `draw` draws, and gives it as it was just before. `None` if it was skipped.
    fn frame(
        &mut self,
        draw: impl FnOnce(&mut Encoder, Texture) -> Result,
    ) -> Result<Option<Picture>> {
        let Some(image) = self.device.acquire(self.surface)? else { return Ok(None) };
        let mut encoder = self.device.encoder("")?;
        draw(&mut encoder, image)?;
        self.device.enqueue([encoder.finish()?])?;
        let picture = self.device.read_texture(image)?;
        self.device.present(self.surface).map(|_| Some(picture))
    }

    /// The size of a frame that is all green.
    fn green_frame(&mut self) -> Result<Option<[u32; 2]>> {
        let picture = self.frame(|encoder, image| clear(encoder, green(image), None))?;
        Ok(picture.map(|Picture { size, texels, .. }| {
            assert!(texels.chunks(4).all(|texel| texel == GREEN));
            [size.width, size.height]
        }))
    }
}

const GREEN: [u8; 4] = [0, 255, 0, 255];

fn green(image: Texture) -> ColorAttachment {
    ColorAttachment::clear(image, Color::new(0.0, 1.0, 0.0, 1.0))
}

fn clear(encoder: &mut Encoder, color: ColorAttachment, render_area: Option<Rect>) -> Result {
    let colors = [color];
    let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
    encoder.render_pass("", &desc).map(drop)
}

/// A process can have only one event loop, so its cases are one test.
#[test]
fn frames_reach_a_window() -> Result {
    let Some(event_loop) = event_loop() else {
        let is_expected = cfg!(target_os = "linux") && std::env::var_os("CI").is_some();
        assert!(!is_expected, "there is no X display");
        writeln!(std::io::stderr(), "skipped: there is no X display").unwrap();
        return Ok(());
    };
    #[allow(deprecated, reason = "nothing here waits for an event")]
    let window = Arc::new(event_loop.create_window(Window::default_attributes()).unwrap());
    let cases = [
        resizes_among_faults_end_at_the_last_size,
        each_fault_skips_a_frame_or_is_mended,
        the_window_dictates_its_size,
        images_read_as_zero_and_may_be_left_so,
        emulations_work_on_an_image,
        every_configuration_presents,
        an_open_frame_goes_with_its_surface,
    ];
    cases.iter().try_for_each(|case| case(&mut Screen::new(&window)?))
}

fn resizes_among_faults_end_at_the_last_size(screen: &mut Screen) -> Result {
    for step in 0..500 {
        screen.resize([16 + step * 7 % 90, 16 + step * 11 % 70])?;
        inject([&[][..], &[Fault::Outdated], &[Fault::Suboptimal]][step as usize % 3]);
        let image = screen.device.acquire(screen.surface)?.expect("the window has an area");
        let mut encoder = screen.device.encoder("")?;
        clear(&mut encoder, green(image), None)?;
        screen.device.enqueue([encoder.finish()?])?;
        screen.device.present(screen.surface)?;
    }
    screen.resize([123, 45])?;
    assert_eq!(screen.green_frame()?, Some([123, 45]));
    Ok(())
}

fn each_fault_skips_a_frame_or_is_mended(screen: &mut Screen) -> Result {
    use Fault::*;
    let shown = Some([64, 48]);
    let cases: [(&[Fault], _); 7] = [
        (&[Suboptimal], shown),
        (&[Outdated, Outdated], shown),
        (&[Outdated; 3], None),
        (&[Lost], shown),
        (&[Lost, Outdated, Suboptimal], shown),
        (&[Timeout], None),
        (&[Occluded], None),
    ];
    for (faults, frame) in cases {
        inject(faults);
        assert_eq!(screen.green_frame()?, frame, "{faults:?}");
        let is_kept = screen.device.backend().surfaces[screen.surface.slot()].swapchain.is_some();
        assert_eq!(is_kept, !faults.contains(&Suboptimal) && faults != [Outdated; 3], "{faults:?}");
        assert_eq!(screen.green_frame()?, shown, "after {faults:?}");
    }
    inject(&[Lost; 3]);
    assert_eq!(screen.green_frame().unwrap_err().rule.id, "CANNOT_PRESENT");
    screen.device.resize_surface(screen.surface, 0, 48)?;
    assert_eq!(screen.green_frame()?, None);
    screen.resize([64, 48])?;
    assert_eq!(screen.green_frame()?, shown);
    Ok(())
}

fn the_window_dictates_its_size(screen: &mut Screen) -> Result {
    screen.device.resize_surface(screen.surface, 30, 20)?;
    assert_eq!(screen.green_frame()?, Some([64, 48]));
    screen.resize_window([30, 20]);
    assert_eq!(screen.green_frame()?, Some([30, 20]));
    Ok(())
}

fn images_read_as_zero_and_may_be_left_so(screen: &mut Screen) -> Result {
    for _ in 0..8 {
        screen.green_frame()?;
    }
    for _ in 0..8 {
        assert!(screen.frame(|_, _| Ok(()))?.unwrap().texels.iter().all(|&byte| byte == 0));
        screen.device.acquire(screen.surface)?.unwrap();
        screen.device.present(screen.surface)?;
    }
    Ok(())
}

fn emulations_work_on_an_image(screen: &mut Screen) -> Result {
    let format = screen.device.surface_config(screen.surface)?.format;
    let desc = TextureDesc::d2(64, 48, format, TextureUsage::RENDER_ATTACHMENT);
    let samples = screen.device.create_texture("", &TextureDesc { sample_count: 4, ..desc })?;
    let area = |x| Some(Rect { x, y: 0, width: 2, height: 1 });
    let picture = screen.frame(|encoder, image| {
        clear(encoder, green(image), area(1))?;
        clear(encoder, green(samples).resolved_to(image), area(4))?;
        clear(encoder, ColorAttachment { store: StoreOp::Discard, ..green(image) }, area(5))
    })?;
    let texels = picture.unwrap().texels;
    let painted = (0..).zip(texels.chunks(4)).filter(|(_, texel)| *texel != [0; 4]);
    assert_eq!(painted.collect::<Vec<_>>(), [1, 2, 4].map(|x| (x, &GREEN[..])));

    let image = screen.device.acquire(screen.surface)?.unwrap();
    let texels = GREEN.repeat(64 * 48);
    screen.device.write_texture(image, &texels)?;
    assert_eq!(screen.device.read_texture(image)?.texels, texels);
    screen.device.present(screen.surface).map(drop)
}

fn every_configuration_presents(screen: &mut Screen) -> Result {
    let support = screen.device.surface_support(screen.surface)?.clone();
    assert!(support.present_modes.contains(&PresentMode::Fifo));
    for format in support.formats {
        for (&present_mode, frames_in_flight) in support.present_modes.iter().zip([1, 8, 2, 3]) {
            let config =
                SurfaceConfig { width: 64, height: 48, format, present_mode, frames_in_flight };
            screen.device.configure_surface(screen.surface, &config)?;
            for _ in 0..10 {
                let picture = screen.frame(|encoder, image| clear(encoder, green(image), None))?;
                assert_eq!(picture.unwrap().format, format);
            }
        }
    }
    Ok(())
}

fn an_open_frame_goes_with_its_surface(screen: &mut Screen) -> Result {
    for is_drawn in [false, true] {
        let image = screen.device.acquire(screen.surface)?.unwrap();
        if is_drawn {
            screen.device.write_texture(image, &GREEN.repeat(64 * 48))?;
        }
        screen.device.release(screen.surface)?;
        screen.device.wait_idle()?;
        screen.surface = screen.device.create_surface("", Arc::clone(&screen.window), 64, 48)?;
        assert_eq!(screen.green_frame()?, Some([64, 48]));
    }
    // The device goes with a frame open too.
    screen.device.acquire(screen.surface).map(drop)
}

struct Nowhere;

impl HasDisplayHandle for Nowhere {
    fn display_handle(&self) -> std::result::Result<DisplayHandle<'_>, HandleError> {
        Err(HandleError::Unavailable)
    }
}

impl HasWindowHandle for Nowhere {
    fn window_handle(&self) -> std::result::Result<WindowHandle<'_>, HandleError> {
        Err(HandleError::Unavailable)
    }
}

#[test]
fn a_refusal_to_present_names_its_cause() -> Result {
    let own = Wgpu::new(&Default::default())?;
    let adapter = &own.origin.as_ref().unwrap().adapter.native;
    let adopted = Wgpu::adopt(adapter, own.device(), own.queue())?;
    for (backend, words) in [(own, "handle is not available"), (adopted, "adopt each frame's")] {
        let error = Device::new(backend).create_surface("", Nowhere, 1, 1).unwrap_err();
        assert_eq!(error.rule.id, "CANNOT_PRESENT");
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}
