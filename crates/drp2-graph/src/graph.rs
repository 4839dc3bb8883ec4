//! What lasts from frame to frame.

use std::{fmt, marker::PhantomData};

use bumpalo::Bump;
use drp2::{AnyHandle, Backend, Device, Handle, Kind, backend::AnyBackend};

use crate::{
    Aliasing, Frame, PoolCounters, PoolEntry,
    memory::{Layout, Pool},
    plan::Plan,
    recording::Recording,
};

/// Records frames, and owns the pool that their transients come from.
///
/// It needs no device until a frame is executed. If the device is then lost, recovered or replaced,
/// the pool starts again. Dropping a graph leaves its objects for the device to release.
pub struct FrameGraph<B: Backend = AnyBackend> {
    state: State,
    /// Holds the callbacks of one frame.
    arena: Bump,
    backend: PhantomData<fn(&mut B)>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) recording: Recording,
    pub(crate) plan: Plan,
    pub(crate) aliasing: Aliasing,
    /// That of the last execution.
    pub(crate) layout: Layout,
    pub(crate) pool: Pool,
    /// By resource, during an execution.
    pub(crate) objects: Vec<Option<AnyHandle>>,
}

impl FrameGraph {
    /// A graph for a `Device` of any backend. For a `Device<B>`, use [`default`](Self::default).
    pub fn new() -> Self {
        Self::default()
    }
}

impl<B: Backend> Default for FrameGraph<B> {
    fn default() -> Self {
        Self { state: State::default(), arena: Bump::new(), backend: PhantomData }
    }
}

impl<B: Backend> FrameGraph<B> {
    /// Starts recording. The graph stays borrowed for as long as anything of the frame is in use.
    pub fn frame(&mut self) -> Frame<'_, B> {
        self.arena.reset();
        self.state.recording.restart();
        Frame::new(&mut self.state, &self.arena)
    }

    /// Limits what the transients of later frames share.
    pub fn set_aliasing(&mut self, aliasing: Aliasing) {
        self.state.aliasing = aliasing;
    }

    /// What the pool holds, and has done.
    pub fn pool_counters(&self) -> PoolCounters {
        self.state.pool.counters()
    }

    /// Shows `choose` each buffer, texture and heap in the pool once, in no given order, and then
    /// releases those that it chose. It never waits for the GPU. If `choose` panics, nothing changes.
    pub fn evict(&mut self, device: &mut Device<B>, choose: impl FnMut(PoolEntry<'_>) -> bool) {
        self.state.pool.evict(device, choose);
    }

    /// Releases everything that the graph has on the device, in every scope.
    pub fn clear(&mut self, device: &mut Device<B>) {
        self.state.pool.clear(device);
    }

    /// Releases the cached views and bind groups that hold one of the application's own objects,
    /// so that it can be released.
    pub fn forget<K: Kind>(&mut self, device: &mut Device<B>, object: Handle<K>) {
        self.state.pool.forget(device, [object.erase()]);
    }
}

impl<B: Backend> fmt::Debug for FrameGraph<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FrameGraph").field(&self.pool_counters()).finish()
    }
}
