//! What is particular to the wgpu backend: its emulations, and adoption.

mod adoption;
mod areas;
mod arrays;
mod bindings;
mod copies;
mod faults;
mod formats;
mod indirect;
mod points;
mod recordings;
mod shaders;
mod support;
