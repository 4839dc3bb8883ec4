//! A winit window, and the frames presented to it.

use std::{sync::Arc, time::Instant};

use drp2::{Device, Surface, Texture};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::NamedKey,
    window::{Window, WindowId},
};

use super::{App, Outcome};

type Draw<'a> = &'a mut dyn FnMut(&mut Device, Texture, f32) -> Outcome;

pub(super) fn show(app: App, draw: Draw) -> Outcome {
    let events = EventLoop::new().map_err(|why| format!("there is no display to open: {why}"))?;
    let mut viewer = Viewer { app, draw, window: None, start: Instant::now(), outcome: Ok(()) };
    events.run_app(&mut viewer)?;
    viewer.outcome
}

struct Viewer<'a> {
    app: App,
    draw: Draw<'a>,
    window: Option<(Arc<Window>, Surface)>,
    start: Instant,
    outcome: Outcome,
}

impl Viewer<'_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Outcome {
        let App { device, name, options } = &mut self.app;
        let size = PhysicalSize::new(options.width, options.height);
        let attributes = Window::default_attributes().with_title(*name).with_inner_size(size);
        let window = Arc::new(events.create_window(attributes)?);
        let PhysicalSize { width, height } = window.inner_size();
        let surface = device.create_surface(name, window.clone(), width, height)?;
        self.window = Some((window, surface));
        Ok(())
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Outcome {
        let (device, Some((window, surface))) = (&mut self.app.device, &self.window) else {
            return Ok(());
        };
        match event {
            WindowEvent::Resized(size) => {
                device.resize_surface(*surface, size.width, size.height)?;
                window.request_redraw();
            }
            WindowEvent::RedrawRequested => {
                let seconds = self.start.elapsed().as_secs_f32();
                // A window with no area gives no image.
                if let Some(target) = device.acquire(*surface)? {
                    (self.draw)(device, target, seconds)?;
                    window.pre_present_notify();
                    device.present(*surface)?;
                }
                let config = device.surface_config(*surface)?;
                if config.width > 0 && config.height > 0 {
                    window.request_redraw();
                }
                if self.app.options.seconds.is_some_and(|last| seconds >= last) {
                    events.exit();
                }
            }
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit();
            }
            _ => {}
        }
        Ok(())
    }

    fn stop_if_failed(&mut self, outcome: Outcome, events: &ActiveEventLoop) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            events.exit();
        }
    }
}

impl ApplicationHandler for Viewer<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.window.is_none() {
            let outcome = self.open(events);
            self.stop_if_failed(outcome, events);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let outcome = self.handle(events, event);
        self.stop_if_failed(outcome, events);
    }
}
