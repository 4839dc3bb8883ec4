//! Driver results as drp2 errors.

use ash::vk;
use drp2_core::{Error, faults, loans};

/// For `map_err`: the fault that a result of the driver's function `call` stands for.
pub(crate) fn from(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| {
        let rule = match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_OUT_OF_POOL_MEMORY
            | vk::Result::ERROR_FRAGMENTATION
            | vk::Result::ERROR_TOO_MANY_OBJECTS => faults::OUT_OF_MEMORY,
            vk::Result::ERROR_DEVICE_LOST => faults::DEVICE_LOST,
            vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED => {
                faults::NO_ADAPTER
            }
            vk::Result::ERROR_SURFACE_LOST_KHR | vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR => {
                faults::CANNOT_PRESENT
            }
            vk::Result::ERROR_INVALID_EXTERNAL_HANDLE => loans::SHARING,
            _ => faults::INTERNAL,
        };
        rule.error().detail(format_args!("{call} gave {result:?}"))
    }
}
