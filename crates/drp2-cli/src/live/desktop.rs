//! The display, one window on it, and that window's events.

use std::{fmt::Display, mem, sync::Arc, time::Duration};

use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    error::OsError,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::NamedKey,
    platform::pump_events::{EventLoopExtPumpEvents, PumpStatus},
    window::{Window, WindowId},
};

use crate::{
    args::Size,
    outcome::{Result, Stop},
};

pub(super) struct Desktop {
    state: State,
    events: EventLoop<()>,
}

#[derive(Default)]
struct State {
    title: String,
    /// Asks for a window for a picture of this size, as only an event handler can open one.
    wanted: Option<Size>,
    opened: Option<Result<Window, OsError>>,
    size: PhysicalSize<u32>,
    is_damaged: bool,
    is_closed: bool,
}

impl Desktop {
    pub(super) fn connect(title: String) -> Result<Self> {
        let events = EventLoop::new().map_err(no_window)?;
        Ok(Self { state: State { title, ..State::default() }, events })
    }

    /// Opens a window that suits a picture of this size.
    pub(super) fn open(&mut self, picture: Size) -> Result<Arc<Window>> {
        self.state.wanted = Some(picture);
        while self.state.opened.is_none() && !self.is_closed() {
            self.wait(Some(Duration::ZERO));
        }
        let opened = self.state.opened.take().ok_or_else(|| no_window("the display has gone"))?;
        let window = opened.map_err(no_window)?;
        self.state.size = window.inner_size();
        Ok(Arc::new(window))
    }

    /// Waits for some events, and returns whether the window must be drawn again.
    pub(super) fn wait(&mut self, timeout: Option<Duration>) -> bool {
        let status = self.events.pump_app_events(timeout, &mut self.state);
        self.state.is_closed |= matches!(status, PumpStatus::Exit(_));
        mem::take(&mut self.state.is_damaged)
    }

    pub(super) fn size(&self) -> Size {
        Size { width: self.state.size.width, height: self.state.size.height }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.is_closed
    }
}

impl ApplicationHandler for State {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let Some(picture) = self.wanted.take() else { return };
        let monitor = events.primary_monitor().or_else(|| events.available_monitors().next());
        let size = window_size(picture, monitor.map(|monitor| monitor.size()));
        let attributes = Window::default_attributes().with_title(&self.title).with_inner_size(size);
        self.opened = Some(events.create_window(attributes));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested => self.is_damaged = true,
            WindowEvent::Resized(size) => (self.size, self.is_damaged) = (size, true),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closed = true,
            WindowEvent::KeyboardInput { event, .. } => {
                self.is_closed |= event.logical_key == NamedKey::Escape;
            }
            _ => {}
        }
    }
}

/// The picture's own size, but for a whole multiple of a tiny one, and less of one that is too large.
fn window_size(
    Size { width, height }: Size,
    monitor: Option<PhysicalSize<u32>>,
) -> PhysicalSize<u32> {
    const SHORTEST: u32 = 256;
    let [width, height] =
        [width, height].map(|n| f64::from(n * SHORTEST.div_ceil(width.max(height))));
    let room = monitor.filter(|room| room.width > 0 && room.height > 0).map(|it| it.cast::<f64>());
    let scale = room.map_or(1.0, |room| (room.width / width).min(room.height / height).min(1.0));
    PhysicalSize::new((width * scale).max(1.0), (height * scale).max(1.0)).cast()
}

fn no_window(cause: impl Display) -> Stop {
    // winit starts its message with a place in its own source.
    let cause = cause.to_string();
    let place = cause.split_once(": ").filter(|(place, _)| place.starts_with("os error at "));
    let cause = place.map_or(&*cause, |(_, cause)| cause).trim_end_matches('.');
    Stop::because(format_args!(
        "cannot open a window: {cause}; run on a desktop, or save the picture with `-o` instead"
    ))
}
