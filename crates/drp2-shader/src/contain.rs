//! naga recurses on its input and panics on some malformed code, so it runs on a thread of its own.

use std::{
    any::Any,
    panic,
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use drp2_core::{Result, faults};

use crate::rules::SHADER_COMPILER;

const THREAD_NAME: &str = "drp2-shader";
/// Address space only: pages are not committed until they are touched.
const STACK_BYTES_PER_COMPLEXITY: usize = 256 << 20;

/// It never shrinks, since a shader that has been accepted may be translated at any later time.
static STACK_BYTES: AtomicUsize = AtomicUsize::new(STACK_BYTES_PER_COMPLEXITY);

pub(crate) fn make_room_for(complexity: u32) {
    STACK_BYTES.fetch_max(STACK_BYTES_PER_COMPLEXITY * complexity as usize, Relaxed);
}

/// Runs `work` on a stack that is deep enough for any shader within the [`limits`](crate::limits).
/// A panic becomes an error.
pub fn contain<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name(THREAD_NAME.to_owned())
            .stack_size(STACK_BYTES.load(Relaxed));
        let worker = builder.spawn_scoped(scope, || {
            silence_contained_panics();
            work()
        });
        let worker = worker.map_err(|error| faults::OUT_OF_MEMORY.error().detail(error))?;
        worker
            .join()
            .unwrap_or_else(|panic| Err(SHADER_COMPILER.error().detail(panic_message(&panic))))
    })
}

/// What a panic that was caught had to say.
pub fn panic_message(panic: &Box<dyn Any + Send>) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| panic.downcast_ref().copied()).unwrap_or_default()
}

/// A refused shader is not a crash to print or report. Other threads' panics reach the old hook.
fn silence_contained_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if thread::current().name() != Some(THREAD_NAME) {
                previous(info);
            }
        }));
    });
}
