//! An X display, as its user sees it. The tests of the examples and of the command line use it too.

#![allow(dead_code, reason = "no test program needs all of it")]

use std::{
    process::{Child, Command},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use x11rb::{
    connection::Connection,
    protocol::xproto::{
        AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt, EventMask, ImageFormat,
        MapState, Window,
    },
    xcb_ffi::XCBConnection,
};

pub(crate) struct Display {
    pub(crate) connection: Arc<XCBConnection>,
    pub(crate) screen: usize,
    /// Windows would cover each other, so tests take turns.
    _turn: MutexGuard<'static, ()>,
}

/// A running program, which a failing test does not leave behind.
pub(crate) struct Program {
    child: Child,
    pub(crate) window: Window,
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct Screenshot {
    pub(crate) size: (u32, u32),
    pub(crate) pixels: Vec<[u8; 4]>,
}

impl Screenshot {
    pub(crate) fn at(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels[(y * self.size.0 + x) as usize]
    }

    /// Whether it has this size, and this colour at each pixel.
    pub(crate) fn is(&self, width: u32, height: u32, color: impl Fn(u32, u32) -> [u8; 4]) -> bool {
        self.size == (width, height)
            && (0..height).all(|y| (0..width).all(|x| self.at(x, y) == color(x, y)))
    }
}

/// Tries again until there is an answer.
#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(answer) => return answer,
            Err(why) => assert!(start.elapsed() < Duration::from_secs(60), "{why}"),
        }
        thread::sleep(Duration::from_millis(10));
    }
}

impl Display {
    pub(crate) fn connect() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (connection, screen) = XCBConnection::connect(None).unwrap_or_else(|why| {
            panic!("this test needs an X display, which `scripts/test -- COMMAND` gives it: {why}")
        });
        Self { connection: Arc::new(connection), screen, _turn: turn }
    }

    pub(crate) fn root(&self) -> Window {
        self.connection.setup().roots[self.screen].root
    }

    /// Starts a program, and waits for its window to appear.
    #[track_caller]
    pub(crate) fn start(&self, command: &mut Command, title: &str) -> Program {
        let x = &self.connection;
        let is_it = |window| {
            let name = x.get_property(false, window, AtomEnum::WM_NAME, AtomEnum::ANY, 0, 256);
            let state = x.get_window_attributes(window).ok()?.reply().ok()?.map_state;
            Some(name.ok()?.reply().ok()?.value == title.as_bytes() && state == MapState::VIEWABLE)
        };
        let mut program = Program { child: command.spawn().unwrap(), window: x11rb::NONE };
        program.window = eventually(|| {
            assert_eq!(program.child.try_wait().unwrap(), None, "{command:?} has ended");
            let windows = x.query_tree(self.root()).unwrap().reply().unwrap().children;
            let found = windows.into_iter().find(|&window| is_it(window) == Some(true));
            found.ok_or(format!("no window is called {title}"))
        });
        program
    }

    /// Returns once the server has done it.
    pub(crate) fn resize(&self, window: Window, width: u32, height: u32) {
        let size = ConfigureWindowAux::new().width(width).height(height);
        self.connection.configure_window(window, &size).unwrap().check().unwrap();
    }

    /// Presses the window's close button, and expects the program to end well.
    #[track_caller]
    pub(crate) fn close(&self, mut program: Program) {
        let (x, window) = (&self.connection, program.window);
        let atom =
            |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let data = [atom("WM_DELETE_WINDOW"), 0, 0, 0, 0];
        let event = ClientMessageEvent::new(32, window, atom("WM_PROTOCOLS"), data);
        x.send_event(false, window, EventMask::NO_EVENT, event).unwrap().check().unwrap();
        let status = eventually(|| program.child.try_wait().unwrap().ok_or("it runs on".into()));
        assert!(status.success(), "{status}");
    }

    /// Waits until the screen shows the window as wanted.
    #[track_caller]
    pub(crate) fn wait_for(
        &self,
        window: Window,
        wanted: impl Fn(&Screenshot) -> bool,
    ) -> Screenshot {
        let x = &self.connection;
        eventually(|| {
            let at = x.get_geometry(window).unwrap().reply().expect("the window has gone");
            let (format, root) = (ImageFormat::Z_PIXMAP, self.root());
            let image = x.get_image(format, root, at.x, at.y, at.width, at.height, !0).unwrap();
            let bgrx = image.reply().unwrap().data;
            let pixels = bgrx.as_chunks().0.iter().map(|&[b, g, r, _]| [r, g, b, 255]).collect();
            let shot = Screenshot { size: (at.width.into(), at.height.into()), pixels };
            let (size, first, last) = (shot.size, shot.pixels[0], shot.pixels.last().copied());
            let seen = format!("the window is {size:?}, with corners {first:?} and {last:?}");
            wanted(&shot).then_some(shot).ok_or(seen)
        })
    }
}
