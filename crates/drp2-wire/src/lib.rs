//! DRP2's wire formats, to and from [`Command`](drp2_core::Command): strict JSON, binary packets,
//! Datoviz's DVZR recordings, and captures.
//!
//! [`Input`] opens any of them and yields [`Frame`]s. Every decoded command is within its schema;
//! whether it is legal in its stream is for a session to say.

#![forbid(unsafe_code)]

#[macro_use]
mod datoviz;

pub mod dvzr;
pub mod error;
mod frame;
mod input;
pub mod json;
pub mod packet;
mod source;
mod target;

pub use error::{Error, Place, Position, RULES, Result};
pub use frame::Frame;
pub use input::{Input, Overrides};
pub use json::{Metadata, Recorder};
pub use source::MAX_FRAME_BYTES;
pub use target::{Target, TargetFormat, is_target};
