//! A window with a surface, and a picture in which each pixel says where it is.

use std::{ptr::NonNull, sync::Arc};

use drp2::{
    backend::BackendKind,
    raw_window_handle::{
        DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle,
        XcbDisplayHandle, XcbWindowHandle,
    },
    *,
};
use x11rb::{
    connection::Connection,
    protocol::xproto::{ConnectionExt, CreateWindowAux, WindowClass},
    xcb_ffi::XCBConnection,
};

use crate::display::Display;

/// Red and green count from the far corner, so that a frame of another size has wrong colours.
const SHADER: &str = "
struct Frame { size: vec2f, mark: f32, is_srgb: f32 }
var<immediate> frame: Frame;
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let stored = vec3f(frame.size - floor(at.xy), frame.mark) / 255;
    let linear = select(pow((stored + 0.055) / 1.055, vec3f(2.4)), stored / 12.92, stored < vec3f(0.04045));
    return vec4f(mix(stored, linear, frame.is_srgb), 1);
}";

pub(crate) struct XWindow {
    connection: Arc<XCBConnection>,
    screen: usize,
    id: u32,
}

impl HasWindowHandle for XWindow {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        let handle = XcbWindowHandle::new(self.id.try_into().unwrap());
        // SAFETY: the window exists until this value is dropped.
        Ok(unsafe { WindowHandle::borrow_raw(handle.into()) })
    }
}

impl HasDisplayHandle for XWindow {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        let connection = NonNull::new(self.connection.get_raw_xcb_connection());
        let handle = XcbDisplayHandle::new(connection, self.screen as i32);
        // SAFETY: this value keeps the connection open.
        Ok(unsafe { DisplayHandle::borrow_raw(handle.into()) })
    }
}

impl Drop for XWindow {
    fn drop(&mut self) {
        self.connection.destroy_window(self.id).unwrap().check().unwrap();
    }
}

pub(crate) struct Stage<'a> {
    pub(crate) device: Device,
    pub(crate) surface: Surface,
    pub(crate) display: &'a Display,
    pub(crate) window: u32,
    pub(crate) native: Arc<XWindow>,
    pipeline: RenderPipeline,
}

/// Runs `test` on a new window of 64 by 48 pixels for each backend that can draw.
pub(crate) fn on_each_gpu(test: impl Fn(&mut Stage) -> Result) {
    let display = Display::connect();
    for &kind in BackendKind::ALL.iter().filter(|kind| kind.can_draw()) {
        println!("on {kind}");
        let mut stage = Stage::new(&display, kind).unwrap();
        test(&mut stage).unwrap();
        let Stage { device, native, .. } = stage;
        drop(device);
        assert_eq!(Arc::strong_count(&native), 1, "the device kept the window");
    }
}

impl<'a> Stage<'a> {
    fn new(display: &'a Display, kind: BackendKind) -> Result<Self> {
        let (connection, screen) = (display.connection.clone(), display.screen);
        let (window, class) = (connection.generate_id().unwrap(), WindowClass::INPUT_OUTPUT);
        // No window manager is to move it or frame it.
        let aux = CreateWindowAux::new().override_redirect(1).background_pixel(0x808080);
        connection
            .create_window(0, window, display.root(), 0, 0, 64, 48, 0, class, 0, &aux)
            .unwrap();
        connection.map_window(window).unwrap().check().unwrap();
        let native = Arc::new(XWindow { connection, screen, id: window });

        let mut device = Device::new(kind.open(None)?);
        let surface = device.create_surface("window", native.clone(), 64, 48)?;
        let mut shader =
            |stage, name| device.create_shader_module(name, &ShaderDesc::wgsl(stage, SHADER, name));
        let vertex = shader(ShaderStage::Vertex, "cover")?;
        let desc = RenderPipelineDesc::new(vertex, shader(ShaderStage::Fragment, "paint")?);
        let pipeline = device.create_render_pipeline("pattern", &desc)?;
        Ok(Self { device, surface, display, window, native, pipeline })
    }

    /// Draws the pattern, with `mark` as its blue.
    pub(crate) fn draw(&mut self, image: Texture, mark: u8) -> Result {
        let mut encoder = self.device.encoder("frame")?;
        let colors = [ColorAttachment::keep(image)];
        let mut pass = encoder.render_pass("pattern", &RenderPassDesc::colors(&colors))?;
        let TextureDesc { size, format, .. } = self.device.texture_desc(image)?;
        let frame =
            [size.width, size.height, mark.into(), (format.channel() == Channel::Srgb).into()];
        pass.set_pipeline(self.pipeline)?;
        pass.set_push_constants(0, bytemuck::cast_slice(&frame.map(|n| n as f32)))?;
        pass.draw(0..3, 0..1)?;
        pass.end();
        self.device.submit([encoder.finish()?]).map(drop)
    }

    pub(crate) fn frame(&mut self, mark: u8) -> Result {
        let image = self.device.acquire(self.surface)?.expect("the frame was skipped");
        self.draw(image, mark)?;
        self.device.present(self.surface).map(drop)
    }

    /// Presents one frame, and waits to see it.
    #[track_caller]
    pub(crate) fn assert_shows(&mut self, width: u32, height: u32, mark: u8) -> Result {
        self.frame(mark)?;
        // Encoding sRGB may be off by one, which a frame of another size would be in most pixels.
        self.display.wait_for(self.window, |shot| {
            let errors = shot.pixels.iter().zip(0..).map(|(pixel, n)| {
                let wanted = [(width - n % width) as u8, (height - n / width) as u8, mark];
                (0..3).map(|channel| pixel[channel].abs_diff(wanted[channel])).fold(0, u8::max)
            });
            shot.size == (width, height)
                && errors.clone().all(|error| error <= 1)
                && errors.filter(|&error| error > 0).count() <= shot.pixels.len() / 2
        });
        Ok(())
    }
}
