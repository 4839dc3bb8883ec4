//! What the protocol's extensions and guest sessions do that no fixture can show.

#![cfg(all(feature = "null", feature = "wire"))]

mod captures;
mod guests;
mod negotiation;
#[path = "../api/no_window.rs"]
mod no_window;
mod recordings;
mod streams;
#[allow(dead_code, reason = "the API tests use the rest")]
#[path = "../api/support.rs"]
mod support;
