//! What must hold on every backend, through the public API alone.

#[cfg(feature = "wire")]
mod capture;
mod differential;
mod handles;
#[cfg(feature = "null")]
mod lifetimes;
mod order;
#[cfg(feature = "wire")]
mod own_backend;
mod repeats;
#[cfg(feature = "wire")]
mod sessions;
mod support;
mod transfers;
