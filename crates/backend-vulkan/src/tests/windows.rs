//! Presentation to real windows, on the private X display of `scripts/test`.

use std::{env, sync::Arc, thread, time::Duration};

use drp2::{AdapterKind, Code, Extent3d, Surface, SurfaceConfig};
use drp2_core::{
    faults,
    raw_window_handle::{
        DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle,
    },
};
use vk::Result as Gives;
use winit::{
    dpi::{PhysicalPosition, PhysicalSize},
    event_loop::EventLoop,
    platform::x11::EventLoopBuilderExtX11,
    window::Window,
};
use x11rb::{
    connection::Connection,
    protocol::xproto::{ConnectionExt, ImageFormat},
};

use super::{driver::DRAINS, presenter::PRESENTER, *};
use crate::swapchain::Shape;

/// As the screen's pixels are: red in the third byte.
const RED: u32 = 0xff_0000;
const GREEN: u32 = 0xff00;
const WHITE: u32 = 0xff_ffff;

struct Stage {
    device: Device,
    surface: Surface,
    window: Arc<Window>,
}

impl Stage {
    fn resize(&mut self, width: u32, height: u32) -> Result {
        let _ = self.window.request_inner_size(PhysicalSize::new(width, height));
        self.device.resize_surface(self.surface, width, height)
    }

    fn acquire(&mut self) -> Result<Texture> {
        Ok(self.device.acquire(self.surface)?.expect("the window has an area"))
    }

    fn paint(&mut self, image: Texture, pixel: u32) -> Result<Serial> {
        let [b, g, r, _] = pixel.to_le_bytes().map(|byte| f64::from(byte) / 255.0);
        let colors = [ColorAttachment::clear(image, Color::new(r, g, b, 1.0))];
        submit(&mut self.device, |e| e.render_pass("", &RenderPassDesc::colors(&colors)).map(drop))
    }

    fn frame(&mut self, pixel: u32) -> Result {
        let image = self.acquire()?;
        self.paint(image, pixel)?;
        self.device.present(self.surface).map(drop)
    }

    /// Waits for the top left of the screen to show `expected`.
    fn expect_screen(&self, width: u16, height: u16, expected: impl Fn(u16, u16) -> u32) {
        let (x, screen) = x11rb::connect(None).unwrap();
        let root = x.setup().roots[screen].root;
        let expected: Vec<_> = (0..height)
            .flat_map(|y| (0..width).map(move |x| (x, y)))
            .map(|(x, y)| expected(x, y))
            .collect();
        let is_shown = (0..500).any(|_| {
            thread::sleep(Duration::from_millis(10));
            let image = x.get_image(ImageFormat::Z_PIXMAP, root, 0, 0, width, height, !0).unwrap();
            let pixels = words(&image.reply().unwrap().data);
            pixels.iter().map(|pixel| pixel & WHITE).eq(expected.iter().copied())
        });
        assert!(is_shown, "the screen never showed the frame");
    }
}

fn inject(acquires: &[Gives], presents: &[Gives]) {
    PRESENTER.with_borrow_mut(|seen| {
        seen.acquires.extend(acquires);
        seen.presents.extend(presents);
    });
}

fn swapchains_made() -> usize {
    PRESENTER.with_borrow(|seen| seen.created)
}

/// One test, since winit allows a process one event loop.
#[test]
fn frames_reach_the_screen_whatever_happens_to_the_window() -> Result {
    if env::var_os("DRP2_VALIDATION").is_none() || env::var_os("DISPLAY").is_none() {
        assert!(env::var_os("CI").is_none(), "CI must run the tests through scripts/test");
        return skip("it needs the display of scripts/test");
    }
    let events = EventLoop::builder().with_x11().with_any_thread(true).build().unwrap();
    let attributes = Window::default_attributes()
        .with_position(PhysicalPosition::new(0, 0))
        .with_inner_size(PhysicalSize::new(32, 32));
    #[allow(deprecated, reason = "X11 needs no running loop")]
    let window = Arc::new(events.create_window(attributes).unwrap());
    let mut device = open();
    let surface = match device.create_surface("window", window.clone(), 32, 32) {
        // A GPU's driver may need more of an X server than Xvfb has.
        Err(error)
            if error.rule == faults::CANNOT_PRESENT
                && device.adapter().kind != AdapterKind::Software =>
        {
            return skip(error);
        }
        surface => surface?,
    };
    let stage = &mut Stage { device, surface, window };
    steady_frames_share_a_swapchain(stage)?;
    many_resizes_end_in_a_frame_of_the_last_size(stage)?;
    an_image_starts_as_zeros_and_may_take_several_submits(stage)?;
    each_result_of_the_driver_has_its_answer(stage)?;
    a_window_takes_a_new_surface_in_the_middle_of_a_frame(stage)?;
    PRESENTER.with_borrow(|seen| assert!(seen.presented > 500 && seen.early_reuses == 0));
    Ok(())
}

fn steady_frames_share_a_swapchain(stage: &mut Stage) -> Result {
    (0..20).try_for_each(|_| stage.frame(RED))?;
    stage.expect_screen(32, 32, |_, _| RED);
    assert_eq!(swapchains_made(), 1);
    Ok(())
}

fn many_resizes_end_in_a_frame_of_the_last_size(stage: &mut Stage) -> Result {
    let (mut rng, drains, made) = (fastrand::Rng::with_seed(1), DRAINS.get(), swapchains_made());
    for _ in 0..500 {
        stage.resize(rng.u32(1..100), rng.u32(1..100))?;
        let results = [Gives::SUCCESS, Gives::SUBOPTIMAL_KHR, Gives::ERROR_OUT_OF_DATE_KHR];
        for _ in 0..rng.usize(1..=2) {
            inject(&[results[rng.usize(..3)]], &[results[rng.usize(..3)]]);
            stage.frame(RED)?;
            PRESENTER.with_borrow(|seen| assert!(seen.live <= 5, "{} swapchains", seen.live));
        }
    }
    stage.resize(77, 55)?;
    // The window may have taken the size only after the first of these had begun.
    (0..4).try_for_each(|_| stage.frame(GREEN))?;
    stage.expect_screen(100, 100, |x, y| if x < 77 && y < 55 { GREEN } else { 0 });
    assert!(swapchains_made() > made + 500 && DRAINS.get() == drains);
    PRESENTER.with_borrow(|seen| assert_eq!(seen.live, 1));
    Ok(())
}

fn an_image_starts_as_zeros_and_may_take_several_submits(stage: &mut Stage) -> Result {
    stage.acquire()?;
    stage.device.present(stage.surface)?;
    stage.expect_screen(77, 55, |_, _| 0);

    let image = stage.acquire()?;
    assert_eq!(stage.device.read_texture(image)?.texels, [0; 4 * 77 * 55]);
    let painted = stage.paint(image, RED)?;
    stage.device.wait(painted)?;
    let corner = drp2::TextureRegion { size: Some(Extent3d::d2(2, 1)), ..image.into() };
    stage.device.write_texture(corner, &[255; 8])?;
    stage.device.flush()?;
    stage.device.present(stage.surface)?;
    stage.expect_screen(77, 55, |x, y| if x < 2 && y < 1 { WHITE } else { RED });
    Ok(())
}

fn each_result_of_the_driver_has_its_answer(stage: &mut Stage) -> Result {
    let made = swapchains_made();
    inject(&[Gives::TIMEOUT], &[]);
    assert_eq!((stage.device.acquire(stage.surface)?, swapchains_made()), (None, made));
    inject(&[Gives::ERROR_OUT_OF_DATE_KHR; 3], &[]);
    assert_eq!(stage.device.acquire(stage.surface)?, None);
    inject(&[Gives::ERROR_OUT_OF_DEVICE_MEMORY], &[]);
    assert_eq!(stage.device.acquire(stage.surface).unwrap_err().code(), Code::OutOfMemory);

    inject(&[Gives::ERROR_SURFACE_LOST_KHR], &[Gives::ERROR_SURFACE_LOST_KHR]);
    stage.frame(WHITE)?;
    stage.expect_screen(77, 55, |_, _| WHITE);
    inject(&[Gives::ERROR_SURFACE_LOST_KHR; 2], &[]);
    let error = stage.device.acquire(stage.surface).unwrap_err();
    assert!(error.rule == faults::CANNOT_PRESENT && error.to_string().contains("SURFACE_LOST"));
    stage.frame(GREEN)?;
    stage.expect_screen(77, 55, |_, _| GREEN);
    Ok(())
}

fn a_window_takes_a_new_surface_in_the_middle_of_a_frame(stage: &mut Stage) -> Result {
    stage.acquire()?;
    stage.device.release(stage.surface)?;
    stage.device.wait_idle()?;
    PRESENTER.with_borrow(|seen| assert_eq!(seen.live, 0));
    stage.surface = stage.device.create_surface("", stage.window.clone(), 77, 55)?;
    stage.frame(RED)?;
    stage.expect_screen(77, 55, |_, _| RED);
    // The device is dropped with this image acquired.
    stage.acquire().map(drop)
}

#[test]
fn a_window_with_no_display_is_refused_with_the_cause() {
    struct Headless;
    impl HasDisplayHandle for Headless {
        fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
            Err(HandleError::Unavailable)
        }
    }
    impl HasWindowHandle for Headless {
        fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
            Err(HandleError::Unavailable)
        }
    }
    let error = open().create_surface("", Headless, 1, 1).unwrap_err();
    assert!(error.rule == faults::CANNOT_PRESENT && error.to_string().contains("no display"));
}

/// X11 has no window of zero size, and none that leaves its size to the swapchain.
#[test]
fn a_swapchain_takes_the_size_that_the_window_allows() -> Result {
    let device = open();
    let (format, present_mode) = (TextureFormat::Bgra8Unorm, Default::default());
    let config = SurfaceConfig { width: 5, height: 900, format, present_mode, frames_in_flight: 2 };
    let extent = |width, height| vk::Extent2D { width, height };
    let window = vk::SurfaceCapabilitiesKHR::default()
        .min_image_extent(extent(8, 8))
        .max_image_extent(extent(500, 500));
    let size = |width, height| {
        let window = window.current_extent(extent(width, height));
        Shape::new(&device.backend().gpu, &window, &config).map(|shape| Some(shape?.size))
    };
    assert_eq!(size(30, 20)?, Some(Extent3d::d2(30, 20)));
    assert_eq!(size(u32::MAX, u32::MAX)?, Some(Extent3d::d2(8, 500)));
    assert_eq!([size(0, 0)?, size(30, 0)?], [None; 2]);
    assert_eq!(size(1 << 20, 1).unwrap_err().rule, faults::CANNOT_PRESENT);
    Ok(())
}
