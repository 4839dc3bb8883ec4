//! wgpu always asks Vulkan for Wayland surfaces. Mesa's device-ordering layer then looks for a
//! desktop session, and prints an error each time that there is none.

use std::{env, os::unix::process::CommandExt, process::Command};

/// Turns that layer off where it has nothing to go by. A running program cannot safely change its
/// own environment, so this starts it again.
pub(crate) fn quieten_mesa() {
    const OFF: &str = "NODEVICE_SELECT";
    let settings = [OFF, "XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"];
    if settings.iter().all(|name| env::var_os(name).is_none())
        && let Ok(program) = env::current_exe()
    {
        // If it fails, the program goes on as it is.
        let _ = Command::new(program).args(env::args_os().skip(1)).env(OFF, "1").exec();
    }
}
