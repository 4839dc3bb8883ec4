//! The work of each pass, kept in an arena so that declaring a pass allocates nothing.

use bumpalo::{Bump, collections::Vec};
use drp2::Backend;

use super::Executor;
use crate::Result;

/// A closure that can be called or dropped through a reference. The arena drops nothing itself.
trait Work<B: Backend> {
    fn call(&mut self, executor: &mut Executor<'_, B>) -> Result;
    fn cancel(&mut self);
}

impl<B: Backend, F: FnOnce(&mut Executor<'_, B>) -> Result> Work<B> for Option<F> {
    fn call(&mut self, executor: &mut Executor<'_, B>) -> Result {
        self.take().map_or(Ok(()), |work| work(executor))
    }

    fn cancel(&mut self) {
        *self = None;
    }
}

/// By pass.
pub(crate) struct Callbacks<'f, B: Backend>(Vec<'f, &'f mut (dyn Work<B> + 'f)>);

impl<'f, B: Backend> Callbacks<'f, B> {
    pub(crate) fn new(arena: &'f Bump) -> Self {
        Self(Vec::new_in(arena))
    }

    #[inline]
    pub(crate) fn push(&mut self, work: impl FnOnce(&mut Executor<'_, B>) -> Result + 'f) {
        self.0.push(self.0.bump().alloc(Some(work)));
    }

    /// Drops the others, and so whatever they captured.
    pub(crate) fn keep_only(&mut self, is_retained: &[bool]) {
        let culled = self.0.iter_mut().zip(is_retained).filter(|(_, kept)| !**kept);
        culled.for_each(|(work, _)| work.cancel());
    }

    pub(super) fn call(&mut self, pass: u32, executor: &mut Executor<'_, B>) -> Result {
        self.0[pass as usize].call(executor)
    }
}

impl<B: Backend> Drop for Callbacks<'_, B> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|work| work.cancel());
    }
}
