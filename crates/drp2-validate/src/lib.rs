//! Every rule of drp2, written once, with one module for each subject.
//!
//! A check changes nothing. It returns what a backend needs to know about the object or command,
//! with defaults filled in. Within a command, the order is DRP2's: handles, usage, range, layout,
//! capabilities, and last the checks that safety adds.

#![forbid(unsafe_code)]

pub mod attachment;
pub mod binding;
pub mod buffer;
pub mod capability;
pub mod lifetime;
mod objects;
pub mod pipeline;
pub mod pipeline_layout;
pub mod query;
pub mod record;
pub mod sampler;
pub mod shader;
pub mod texture;
pub mod transfer;

pub use objects::{Objects, Stored};

/// The rules that this crate enforces.
pub const RULES: &[&[&drp2_core::Rule]] = &[
    attachment::RULES,
    binding::RULES,
    buffer::RULES,
    capability::RULES,
    lifetime::RULES,
    pipeline::RULES,
    pipeline_layout::RULES,
    query::RULES,
    record::bindings::RULES,
    record::draw::RULES,
    record::placed::RULES,
    record::queries::RULES,
    record::raster::RULES,
    record::replay::RULES,
    record::uses::RULES,
    record::RULES,
    sampler::RULES,
    texture::RULES,
    transfer::RULES,
    drp2_shader::RULES,
];
