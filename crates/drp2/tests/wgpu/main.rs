//! What is particular to the wgpu backend: its emulations, and adoption.

mod adoption;
mod areas;
mod bindings;
mod copies;
mod faults;
mod points;
mod shaders;
mod support;
