//! What must hold on every backend, through the public API alone.

#[cfg(feature = "wire")]
mod capture;
mod differential;
mod handles;
mod lifetimes;
mod loss;
mod model;
mod order;
#[cfg(feature = "wire")]
mod own_backend;
mod repeats;
mod residency;
mod scene;
#[cfg(feature = "wire")]
mod sessions;
mod support;
mod threads;
#[cfg(feature = "wire")]
mod tracking;
mod transfers;
