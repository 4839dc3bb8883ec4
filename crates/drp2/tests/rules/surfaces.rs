//! Rules of presentation.

use drp2::{
    Device, Result, Surface,
    backend::{BackendKind, Null},
};

use crate::{Case, no_window::NoWindow};

pub(crate) const CASES: &[Case] = &[
    ("CANNOT_PRESENT", || {
        Device::new(BackendKind::Wgpu.open(None)?).create_surface("", NoWindow, 1, 1).map(drop)
    }),
    ("FRAME_OPEN", || on_a_surface(|d, s| d.acquire(s).and_then(|_| d.acquire(s)).map(drop))),
    ("NO_FRAME", || on_a_surface(|d, s| d.present(s).map(drop))),
    ("SURFACE_CONFIG", || on_a_surface(|d, s| d.resize_surface(s, u32::MAX, 1))),
    ("SURFACE_IMAGE", || on_a_surface(|d, s| d.acquire(s).and_then(|it| d.release(it.unwrap())))),
];

fn on_a_surface(misuse: fn(&mut Device<Null>, Surface) -> Result) -> Result {
    let mut device = Device::new(Null::new());
    let surface = device.create_surface("", NoWindow, 1, 1)?;
    misuse(&mut device, surface)
}
