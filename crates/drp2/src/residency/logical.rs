//! The names of logical resources, and what the application says about them.

use std::{fmt, io, marker::PhantomData, sync::Arc};

use drp2_core::{AnyHandle, Handle, Kind, kind};
use drp2_validate::Stored;

slotmap::new_key_type! {
    pub(super) struct Key;
}

/// A logical resource of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub(super) key: Key,
    pub(super) tag: u32,
}

/// A resource of one [`Residency`](super::Residency). It holds nothing of the GPU's, and stays
/// valid through eviction and device loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Logical<K> {
    pub(super) id: Id,
    pub(super) kind: PhantomData<K>,
}

/// How far a resource is from being usable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// It has no copy, and none is on its way.
    Evicted,
    /// It waits for its bytes, or for its turn to be asked for them.
    Requested,
    /// Its bytes are here, and wait for room or are being uploaded.
    PendingUpload,
    /// Its copy is on the device, ready to be used.
    Resident,
    /// Its copy went with a device.
    Lost,
    /// It was lost, and is on its way back.
    Recreating,
}

/// What becomes of a resource without its copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// It is made again from what the application supplies.
    Recreatable,
    /// Nothing: its contents matter within one frame only.
    Transient,
    /// Only its owner can give it a new one.
    External,
}

pub(super) type Bytes = Box<dyn AsRef<[u8]> + Send>;

pub(super) enum Source {
    Supplied(Box<dyn FnMut() -> io::Result<Option<Bytes>> + Send>),
    Zeros,
    Transient,
}

/// What a buffer or texture holds each time that it gets a copy. What the GPU writes to a copy goes
/// with it, so pin a resource that must keep that.
///
/// A texture's bytes are tightly packed: each mip level in turn, with all its layers.
pub struct Contents(pub(super) Source);

impl Contents {
    /// Bytes from `supply`, which is called on the residency's thread when there is room for them,
    /// and they are dropped once uploaded. While it returns `None`, say because another thread is
    /// still reading them, it is called again at each update.
    pub fn supplied<T: AsRef<[u8]> + Send + 'static>(
        mut supply: impl FnMut() -> io::Result<Option<T>> + Send + 'static,
    ) -> Self {
        let boxed = move || Ok(supply()?.map(|bytes| Box::new(bytes) as Bytes));
        Self(Source::Supplied(Box::new(boxed)))
    }

    /// Bytes that stay in host memory.
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self::supplied(move || Ok(Some(Arc::clone(&bytes))))
    }

    /// Zeros, as for a depth target. It gets its copy as soon as it is asked for.
    pub fn zeros() -> Self {
        Self(Source::Zeros)
    }

    /// Scratch for one frame. It gets its copy as soon as it is asked for, and loses it after the
    /// first frame that does not ask. A frame may find zeros there, or what the last one left.
    pub fn transient() -> Self {
        Self(Source::Transient)
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Source::Supplied(_) => "Supplied",
            Source::Zeros => "Zeros",
            Source::Transient => "Transient",
        })
    }
}

/// A kind of object that has no memory of its own, and so can be built again from a recipe.
pub trait Derived: Stored {}

impl Derived for kind::TextureView {}
impl Derived for kind::Sampler {}
impl Derived for kind::ShaderModule {}
impl Derived for kind::BindGroupLayout {}
impl Derived for kind::BindGroup {}
impl Derived for kind::RenderPipeline {}
impl Derived for kind::ComputePipeline {}

/// What a derived resource is built from: a [`Logical`], or a tuple or `Vec` of such needs.
pub trait Needs: Send + 'static {
    /// The same shape, with a handle in place of each [`Logical`].
    type Handles;

    #[doc(hidden)]
    fn list(&self, ids: &mut Vec<Id>);

    /// `copies` follow the order of `list`.
    #[doc(hidden)]
    fn handles(&self, copies: &mut std::slice::Iter<AnyHandle>) -> Self::Handles;
}

impl<K: Kind> Needs for Logical<K> {
    type Handles = Handle<K>;

    fn list(&self, ids: &mut Vec<Id>) {
        ids.push(self.id);
    }

    fn handles(&self, copies: &mut std::slice::Iter<AnyHandle>) -> Handle<K> {
        copies.next().and_then(|copy| copy.downcast()).expect("each need has a copy of its kind")
    }
}

impl<N: Needs> Needs for Vec<N> {
    type Handles = Vec<N::Handles>;

    fn list(&self, ids: &mut Vec<Id>) {
        self.iter().for_each(|need| need.list(ids));
    }

    fn handles(&self, copies: &mut std::slice::Iter<AnyHandle>) -> Self::Handles {
        self.iter().map(|need| need.handles(copies)).collect()
    }
}

impl Needs for () {
    type Handles = ();

    fn list(&self, _: &mut Vec<Id>) {}

    fn handles(&self, _: &mut std::slice::Iter<AnyHandle>) {}
}

macro_rules! tuples {
    ($(($($need:ident $index:tt),+))*) => {$(
        impl<$($need: Needs),+> Needs for ($($need,)+) {
            type Handles = ($($need::Handles,)+);

            fn list(&self, ids: &mut Vec<Id>) {
                $(self.$index.list(ids);)+
            }

            fn handles(&self, copies: &mut std::slice::Iter<AnyHandle>) -> Self::Handles {
                ($(self.$index.handles(copies),)+)
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
