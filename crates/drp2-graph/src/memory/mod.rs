//! Where transients lie, and the pool that keeps that memory between frames.

mod cache;
mod layout;
mod packing;
mod pool;

use std::{
    num::NonZeroU64,
    sync::atomic::{AtomicU64, Ordering},
};

pub(crate) use cache::{Cache, bound_object, typed};
use drp2::{BufferDesc, HeapDesc, ResourceDesc, TextureDesc};
pub(crate) use layout::Layout;
pub use layout::{Allocation, MemoryReport, Place};
pub(crate) use pool::Pool;
pub use pool::{PoolCounters, PoolEntry};

/// What transients share when their lifetimes do not meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Aliasing {
    /// Memory, whatever their formats and sizes. Where a backend has no heaps, this is `Objects`.
    #[default]
    Memory,
    /// A whole buffer or texture, if they are described alike.
    Objects,
    /// Nothing within a frame. Later frames still reuse the objects.
    Off,
}

/// A part of the pool. Its transients share memory with no others, in a frame or between frames.
///
/// A scope is only a name: it owns nothing, and stays good when a pool is cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope(NonZeroU64);

impl Scope {
    /// A scope that is equal to no other.
    #[expect(clippy::new_without_default, reason = "the default scope is `None`")]
    pub fn new() -> Self {
        static SCOPES: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(SCOPES.fetch_add(1, Ordering::Relaxed)))
    }
}

/// An object that has memory of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// It stands for one transient buffer at a time.
    Buffer(BufferDesc),
    /// It stands for one transient texture at a time.
    Texture(TextureDesc),
    /// Transients of any kind take turns in it.
    Heap(HeapDesc),
}

impl Storage {
    /// Its size, before a driver's padding. This is not what the driver keeps resident.
    pub fn size_bytes(&self) -> u64 {
        match self {
            Self::Buffer(desc) => desc.size_bytes,
            Self::Texture(desc) => desc.size_bytes(),
            Self::Heap(desc) => desc.size_bytes,
        }
    }
}

impl From<ResourceDesc> for Storage {
    fn from(desc: ResourceDesc) -> Self {
        match desc {
            ResourceDesc::Buffer(desc) => Self::Buffer(desc),
            ResourceDesc::Texture(desc) => Self::Texture(desc),
        }
    }
}

/// A sum that a description too large for any device cannot overflow.
fn total(bytes: impl IntoIterator<Item = u64>) -> u64 {
    bytes.into_iter().fold(0, u64::saturating_add)
}
