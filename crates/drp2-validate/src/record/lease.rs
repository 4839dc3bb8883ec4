//! Recorders are lent and taken back, so that a steady frame allocates nothing.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use parking_lot::Mutex;

use super::Recorder;

/// Empty recorders, with the memory that they have grown.
#[derive(Default)]
#[allow(clippy::vec_box, reason = "a lease moves the box, and the box is what is kept")]
pub(crate) struct Spares(Mutex<Vec<Box<Recorder>>>);

impl Spares {
    /// Enough for a batch of small submits. Only the first few keep large tables.
    const MOST: usize = 1024;
    const MOST_LARGE: usize = 64;
    const LARGE_OPS: usize = 256;

    pub(super) fn take(&self) -> Option<Box<Recorder>> {
        self.0.lock().pop()
    }
}

/// A [`Recorder`] in use. Dropping it gives up the recorder's claims.
pub struct Lease {
    /// `None` only while it is dropped.
    pub(super) recorder: Option<Box<Recorder>>,
    pub(super) home: Arc<Spares>,
}

impl Deref for Lease {
    type Target = Recorder;

    #[inline]
    fn deref(&self) -> &Recorder {
        self.recorder.as_ref().expect("it has not been dropped")
    }
}

impl DerefMut for Lease {
    #[inline]
    fn deref_mut(&mut self) -> &mut Recorder {
        self.recorder.as_mut().expect("it has not been dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut recorder) = self.recorder.take() else { return };
        recorder.close();
        let is_large = recorder.list.ops.capacity() > Spares::LARGE_OPS;
        let mut spares = self.home.0.lock();
        if spares.len() < if is_large { Spares::MOST_LARGE } else { Spares::MOST } {
            spares.push(recorder);
        }
    }
}
