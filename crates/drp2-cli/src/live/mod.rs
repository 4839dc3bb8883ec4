//! `drp2 run --window`: each frame is shown when its time comes.

mod desktop;
mod pace;
mod screen;

use std::{
    ops::ControlFlow,
    path::Path,
    time::{Duration, Instant},
};

use drp2::{Device, Session};

use self::{desktop::Desktop, pace::Pace, screen::Screen};
use crate::{
    args::{Size, WindowOptions},
    connect::Source,
    outcome::{Result, Stop},
    picture::{NO_PICTURE, Picture},
    terminal::shown,
};

pub(crate) struct Live {
    /// There is no window until there is a picture, which gives it its size.
    screen: Option<Screen>,
    /// For an input that makes its own device pose as one too small to present.
    spare: Option<Device>,
    desktop: Desktop,
    pace: Pace,
    hold: Option<Duration>,
}

impl Live {
    /// How soon to try again after a frame was skipped.
    const RETRY: Duration = Duration::from_millis(50);

    pub(crate) fn new(input: &Path, options: &WindowOptions) -> Result<Self> {
        let desktop = Desktop::connect(format!("{} - drp2", shown(input)))?;
        let (pace, hold) = (Pace::new(options.frame_time), options.hold);
        Ok(Self { screen: None, spare: None, desktop, pace, hold })
    }

    pub(crate) fn use_own_device(&mut self, source: Source) -> Result {
        self.spare = Some(Device::new(source.open()?));
        Ok(())
    }

    /// Shows what a frame has drawn, once it is due. Breaks when the window has been closed.
    pub(crate) fn show(
        &mut self,
        session: &mut Session,
        time_seconds: Option<f64>,
    ) -> Result<ControlFlow<()>> {
        let due = self.pace.due(Instant::now(), time_seconds);
        self.wait(session, Some(due))?;
        if self.desktop.is_closed() {
            return Ok(ControlFlow::Break(()));
        }
        let Some(output) = session.output() else { return Ok(ControlFlow::Continue(())) };
        let desc = session.device().texture_desc(output)?;
        let must_read = self.spare.is_some() || !Screen::can_sample(&desc);
        let picture =
            must_read.then(|| Picture::of(session)?.map_err(Stop::because)).transpose()?;

        let device = self.spare.as_mut().unwrap_or(session.device_mut());
        let screen = match &mut self.screen {
            Some(screen) => screen,
            None => {
                let size = Size { width: desc.size.width, height: desc.size.height };
                let screen = Screen::new(device, self.desktop.open(size)?);
                self.screen.insert(screen.map_err(cannot_show)?)
            }
        };
        let taken = match picture {
            Some(picture) => screen.upload(device, &picture),
            None => screen.copy(device, output),
        };
        taken.and_then(|()| screen.present(device, self.desktop.size())).map_err(cannot_show)?;
        Ok(ControlFlow::Continue(()))
    }

    /// Keeps the last frame on the screen.
    pub(crate) fn hold(&mut self, session: &mut Session) -> Result {
        if self.screen.is_none() {
            return Err(Stop::because(NO_PICTURE));
        }
        self.wait(session, self.hold.and_then(|hold| Instant::now().checked_add(hold)))
    }

    /// Looks after the window until `end`, or until it is closed.
    fn wait(&mut self, session: &mut Session, end: Option<Instant>) -> Result {
        let device = self.spare.as_mut().unwrap_or(session.device_mut());
        let Some(screen) = &mut self.screen else { return Ok(()) };
        while !self.desktop.is_closed() {
            let left = end.map(|end| end.saturating_duration_since(Instant::now()));
            let retry = screen.is_behind().then_some(Self::RETRY);
            let is_damaged = self.desktop.wait(left.into_iter().chain(retry).min());
            if (is_damaged || screen.is_behind()) && !self.desktop.is_closed() {
                screen.present(device, self.desktop.size()).map_err(cannot_show)?;
            }
            if end.is_some_and(|end| Instant::now() >= end) {
                break;
            }
        }
        Ok(())
    }
}

/// A failure of the window says nothing about the input.
fn cannot_show(error: drp2::Error) -> Stop {
    Stop::because(format_args!("cannot show the picture: {}", error.message()))
}
