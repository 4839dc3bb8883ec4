//! What a renderer needs beyond DRP2 2.0, in bytes and pixels, on every backend in the build.

mod arrays;
mod constants;
mod formats;
mod heaps;
mod indirect;
mod kit;
mod mixed;
mod passes;
mod queries;
mod recordings;
#[allow(dead_code, reason = "the api tests use the rest")]
#[path = "../api/support.rs"]
mod support;
