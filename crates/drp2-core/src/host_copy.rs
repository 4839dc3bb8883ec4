//! Copies to and from mapped memory. One thread cannot fill the bus, so large copies use several.

use std::{mem::MaybeUninit, sync::Mutex, thread};

/// Less than this is copied sooner than a thread starts.
const BYTES_PER_THREAD: usize = 4 << 20;
const MAX_THREADS: usize = 8;

/// Fills `destination` from `source`, which has the same length.
#[inline]
pub fn copy_bytes(destination: &mut [MaybeUninit<u8>], source: &[u8]) {
    assert_eq!(destination.len(), source.len());
    if source.len() >= 2 * BYTES_PER_THREAD {
        copy_on_threads(destination, source);
    } else {
        destination.write_copy_of_slice(source);
    }
}

#[cold]
fn copy_on_threads(destination: &mut [MaybeUninit<u8>], source: &[u8]) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = (source.len() / BYTES_PER_THREAD).min(cores).min(MAX_THREADS);
    let parts = destination.chunks_mut(BYTES_PER_THREAD).zip(source.chunks(BYTES_PER_THREAD));
    let parts = Mutex::new(parts);
    let work = || {
        while let Some((to, from)) = parts.lock().ok().and_then(|mut parts| parts.next()) {
            copy_bytes(to, from);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // A thread that cannot start leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}
