//! What must hold on every backend, through the public API alone.

#[cfg(feature = "wire")]
mod capture;
mod differential;
mod handles;
#[cfg(feature = "vulkan")]
mod heaps;
mod lifetimes;
mod loss;
mod model;
#[cfg(feature = "null")]
mod no_window;
mod order;
#[cfg(feature = "wire")]
mod own_backend;
mod pipeline_cache;
mod repeats;
mod residency;
mod scene;
#[cfg(feature = "wire")]
mod sessions;
mod support;
#[cfg(feature = "null")]
mod surfaces;
mod threads;
#[cfg(feature = "wire")]
mod tracking;
mod transfers;
