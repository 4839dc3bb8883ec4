//! drp2 inside a host that is written in plain ash.
//!
//! Every test's devices call Vulkan through a [spy](spy), which fails the test for any call that no
//! grant allows, and for anything that is left behind.

#![allow(unreachable_pub, reason = "the example is a program of its own")]

mod clients;
mod commands;
mod device;
#[allow(dead_code, reason = "its `main` saves a file")]
#[path = "../../examples/embed/main.rs"]
mod example;
mod grants;
mod lending;
mod loans;
mod mishaps;
mod rig;
mod semaphores;
#[cfg(unix)]
mod sharing;
mod spy;
#[allow(dead_code, reason = "other tests share it")]
#[path = "../api/support.rs"]
mod support;
#[cfg(target_os = "linux")]
mod windows;
