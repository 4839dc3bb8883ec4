//! Requests: from the application's bytes to a resident copy.

use std::{cmp::Reverse, ops::Bound, time::Duration};

use drp2_core::{Backend, Code, Result, require};

use super::{
    Entry, Recipe, Residency, SUPPLY_FAILED, State,
    logical::{Bytes, Key, Source},
    shape,
};
use crate::Device;

pub(super) struct Pending {
    /// How many requests were made before it.
    number: u64,
    bytes: Option<Bytes>,
    uploaded_bytes: u64,
}

impl Pending {
    pub(super) fn state(&self) -> State {
        if self.bytes.is_some() { State::PendingUpload } else { State::Requested }
    }
}

/// A place in the queue. What has begun goes first, then what is pinned, then what was wanted most
/// recently, then what has waited longest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(Reverse<(bool, bool, u64)>, u64);

impl Turn {
    pub(super) fn of(entry: &Entry<impl Backend>) -> Option<Self> {
        let urgency = (entry.copy.is_some(), entry.pins > 0, entry.last_used);
        entry.pending.as_ref().map(|pending| Self(Reverse(urgency), pending.number))
    }
}

/// One pass over the requests.
struct Round {
    /// What may still be uploaded. With no limit, the round also waits for room.
    allowance_bytes: Option<u64>,
    has_uploaded: bool,
    /// False once all that is still idle has turned out to be held.
    can_evict: bool,
    /// Room that earlier requests will take once their bytes arrive.
    awaited_bytes: u64,
    /// Room that they will take once the GPU has finished with what was evicted for them.
    reserved_bytes: u64,
}

impl Round {
    fn spend(&mut self, size_bytes: u64) {
        self.allowance_bytes = self.allowance_bytes.map(|left| left.saturating_sub(size_bytes));
    }
}

impl<B: Backend> Residency<B> {
    /// Queues a resource whose bytes are supplied, unless it has them or is queued.
    pub(super) fn request(&mut self, key: Key) {
        let entry = &self.entries[key];
        let is_supplied = matches!(entry.recipe, Recipe::Memory(_, Source::Supplied(_)));
        if is_supplied && entry.copy.is_none() && entry.pending.is_none() {
            let pending = Pending { number: self.requests_made, bytes: None, uploaded_bytes: 0 };
            self.requests_made += 1;
            self.change(key, |entry| entry.pending = Some(pending));
        }
    }

    /// Ends a request.
    pub(super) fn cancel(&mut self, key: Key) {
        self.change(key, |entry| entry.pending = None);
    }

    pub(super) fn stream(
        &mut self,
        device: &mut Device<B>,
        allowance_bytes: Option<u64>,
    ) -> Result {
        let can_evict = self.make_room(device, 0);
        self.memory.drain(device.completed());
        let mut round = Round {
            allowance_bytes,
            has_uploaded: false,
            can_evict,
            awaited_bytes: 0,
            reserved_bytes: 0,
        };
        let (mut outcome, mut after) = (Ok(()), Bound::Unbounded);
        // Serving a request can only end it or move it forward, so none has a second turn.
        while round.allowance_bytes != Some(0)
            && let Some((&turn, &key)) = self.queue.range((after, Bound::Unbounded)).next()
        {
            after = Bound::Excluded(turn);
            match self.serve(device, key, &mut round) {
                Err(error) if error.code() == Code::DeviceLost => return Err(error),
                served => outcome = outcome.and(served),
            }
        }
        // Evicted copies never drain if their last work is never sent.
        if self.memory.is_draining() {
            device.flush_timeout(Duration::ZERO).map(drop)?;
        }
        outcome
    }

    fn serve(&mut self, device: &mut Device<B>, key: Key, round: &mut Round) -> Result {
        if self.entries[key].copy.is_some() || self.admit(device, key, round)? {
            self.upload(device, key, round)?;
        }
        Ok(())
    }

    /// Gets a request its bytes and its copy. Returns whether it has both.
    fn admit(&mut self, device: &mut Device<B>, key: Key, round: &mut Round) -> Result<bool> {
        let entry = &self.entries[key];
        let size_bytes = entry.size_bytes;
        // What the application has stopped asking for may take free room, but no one else's.
        let is_wanted = entry.pins > 0 || entry.last_used == self.lru.frame();
        let promised_bytes = round.awaited_bytes + round.reserved_bytes;
        if size_bytes > self.room_bytes(is_wanted && round.can_evict).saturating_sub(promised_bytes)
        {
            if !is_wanted {
                self.cancel(key);
            }
            return Ok(false);
        }
        let had_bytes = entry.pending.as_ref().is_some_and(|pending| pending.bytes.is_some());
        if !self.fetch(key).inspect_err(|_| self.cancel(key))? {
            round.awaited_bytes += size_bytes;
            return Ok(false);
        }
        let admitted = self.find_room(device, key, round);
        // Bytes that must wait count once, so that they neither pile up nor hold others back.
        if !had_bytes && admitted != Ok(true) {
            round.spend(size_bytes);
        }
        admitted
    }

    /// Gets a request its copy. Returns whether it has one.
    fn find_room(&mut self, device: &mut Device<B>, key: Key, round: &mut Round) -> Result<bool> {
        let needed_bytes = round.reserved_bytes + self.entries[key].size_bytes;
        if !self.make_room(device, needed_bytes) {
            round.can_evict = false;
            return Ok(false);
        }
        if !self.fits(device, needed_bytes, round.allowance_bytes.is_none())? {
            round.reserved_bytes = needed_bytes;
            return Ok(false);
        }
        // A description that the device refuses would be refused at every update.
        let refused = |error: &drp2_core::Error| error.code() != Code::OutOfMemory;
        self.allocate(device, key).inspect_err(|error| {
            if refused(error) {
                self.cancel(key)
            }
        })?;
        Ok(true)
    }

    /// Asks the application for a request's bytes, unless it has them. Returns whether it has.
    fn fetch(&mut self, key: Key) -> Result<bool> {
        let entry = &mut self.entries[key];
        let (Some(pending), Recipe::Memory(_, Source::Supplied(supply))) =
            (&mut entry.pending, &mut entry.recipe)
        else {
            return Ok(false);
        };
        if pending.bytes.is_none() {
            let failed = || SUPPLY_FAILED.on(entry.subject.clone());
            pending.bytes = supply().map_err(|cause| failed().detail(cause))?;
            let Some(length) = pending.bytes.as_deref().map(|bytes| bytes.as_ref().len()) else {
                return Ok(false);
            };
            require!(
                length as u64 == entry.size_bytes,
                failed().expected(format_args!("{} bytes", entry.size_bytes), length)
            );
        }
        Ok(true)
    }

    fn upload(&mut self, device: &mut Device<B>, key: Key, round: &mut Round) -> Result {
        let entry = &mut self.entries[key];
        let (
            Some(copy),
            Recipe::Memory(shape, _),
            Some(Pending { bytes: Some(bytes), uploaded_bytes, .. }),
        ) = (entry.copy, &entry.recipe, &mut entry.pending)
        else {
            return Ok(());
        };
        let bytes = (**bytes).as_ref();
        while *uploaded_bytes < entry.size_bytes {
            let (rest, least_bytes) =
                (&bytes[*uploaded_bytes as usize..], shape::least_bytes(shape, *uploaded_bytes));
            let allowed_bytes = round.allowance_bytes.unwrap_or(u64::MAX);
            if allowed_bytes < least_bytes && round.has_uploaded {
                round.allowance_bytes = Some(0);
                return Ok(());
            }
            let piece = &rest[..allowed_bytes.max(least_bytes).min(rest.len() as u64) as usize];
            let taken_bytes = shape::upload(shape, device, copy, *uploaded_bytes, piece)?;
            *uploaded_bytes += taken_bytes;
            self.stats.uploaded_bytes += taken_bytes;
            round.has_uploaded = true;
            round.spend(taken_bytes);
        }
        entry.was_lost = false;
        self.cancel(key);
        Ok(())
    }
}
