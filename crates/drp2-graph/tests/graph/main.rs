//! The frame graph through its public API. Planning needs no device; the rest runs on each backend.

mod contents;
mod culling;
mod deferred;
mod diagnostics;
mod engine;
mod execution;
mod model;
mod pool;
mod random;
mod refusals;
mod snapshot;
mod support;
