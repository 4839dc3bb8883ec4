//! Memory that several buffers and textures take turns in.

use std::ops::Range;

use crate::{BufferDesc, Held, TextureDesc, kind};

/// A buffer or a texture, such as one that is to lie in a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceDesc {
    /// For `Device::create_buffer_in`.
    Buffer(BufferDesc),
    /// For `Device::create_texture_in`.
    Texture(TextureDesc),
}

impl ResourceDesc {
    /// The memory that it needs, before a driver's padding.
    pub fn size_bytes(&self) -> u64 {
        match self {
            Self::Buffer(buffer) => buffer.size_bytes,
            Self::Texture(texture) => texture.size_bytes(),
        }
    }
}

impl From<BufferDesc> for ResourceDesc {
    fn from(desc: BufferDesc) -> Self {
        Self::Buffer(desc)
    }
}

impl From<TextureDesc> for ResourceDesc {
    fn from(desc: TextureDesc) -> Self {
        Self::Texture(desc)
    }
}

/// A sort of memory on one device. Only resources of one class can share a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemoryClass(pub u32);

/// What a resource needs of a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryNeeds {
    /// Not zero. It includes any padding that must part the resource from its neighbours.
    pub size_bytes: u64,
    /// A power of two.
    pub alignment: u64,
    /// That of the heaps that can hold it.
    pub class: MemoryClass,
}

/// A heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapDesc {
    /// Enough to reach the end of each resource that will lie in it.
    pub size_bytes: u64,
    /// From the [`MemoryNeeds`] of those resources.
    pub class: MemoryClass,
}

/// Where a resource lies. Using it makes every resource that it overlaps read as zero again.
pub struct Placement {
    /// It cannot be released before the resource.
    pub heap: Held<kind::Heap>,
    /// Inside the heap, and as the resource's [`MemoryNeeds`] ask.
    pub bytes: Range<u64>,
}

impl Placement {
    /// Whether the two share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.heap.handle() == other.heap.handle()
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}
