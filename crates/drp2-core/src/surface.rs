//! Windows, and how pictures reach them.

use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use crate::{TextureFormat, TextureUsage};

/// A window of any toolkit that has `raw-window-handle`'s traits, such as `Arc<winit::window::Window>`.
pub trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync + 'static {}

impl<T: HasWindowHandle + HasDisplayHandle + Send + Sync + 'static> Window for T {}

tokens! {
    /// When a frame reaches the screen. `fifo` waits its turn at the display's refresh, and is always
    /// offered. `fifo-relaxed` shows a late frame at once. `mailbox` replaces the frame that is
    /// waiting. `immediate` does not wait, and may tear.
    #[derive(Default)]
    PresentMode {
        #[default] Fifo => "fifo",
        FifoRelaxed => "fifo-relaxed",
        Mailbox => "mailbox",
        Immediate => "immediate",
    }
}

/// What a device can do with a window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SurfaceSupport {
    /// Never empty. The screen takes the stored values of each as sRGB.
    pub formats: Vec<TextureFormat>,
    /// `Fifo` is always among them.
    pub present_modes: Vec<PresentMode>,
    /// What its images can be used for: `RENDER_ATTACHMENT`, and copies where they are offered.
    pub usage: TextureUsage,
}

/// How a surface's images are made and shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SurfaceConfig {
    /// The window's size in pixels. While either is zero, frames are skipped.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// One of [`SurfaceSupport::formats`]. By default an sRGB one, if there is one.
    pub format: TextureFormat,
    /// One of [`SurfaceSupport::present_modes`]. By default, `Fifo`.
    pub present_mode: PresentMode,
    /// How many frames may be unfinished, the one being recorded included.
    pub frames_in_flight: u32,
}

impl SurfaceConfig {
    /// The most `frames_in_flight`.
    pub const MOST_FRAMES_IN_FLIGHT: u32 = 8;
}
