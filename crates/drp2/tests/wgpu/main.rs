//! What is particular to the wgpu backend: its emulations, and adoption.

mod adoption;
mod allocations;
mod areas;
mod arrays;
mod batching;
mod bindings;
mod copies;
mod faults;
mod formats;
mod indirect;
mod points;
mod recordings;
mod shaders;
mod support;
