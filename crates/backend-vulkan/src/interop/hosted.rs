//! Work in a command buffer of the host's, which may never be submitted.
//!
//! It is recorded by the code that records all work, while a *journal* keeps the state that each
//! resource had before. If the host drops the commands, that state comes back, and the writes are
//! made again from the upload ring, which still holds their bytes. Steps are never taken back: one
//! full barrier stands for those that were lost.

use ash::vk;
use drp2_core::{
    AnyHandle, Result, Slot, kind,
    list::{CommandList, Op},
};
use foldhash::{HashMap, HashSet};

use super::{Fate, HostCommands, ImageState, Vouched, loan::RESOURCE};
use crate::{
    Vulkan, barrier, buffer::Contents, heap::Place, queue::Watch, resource::Resource,
    tracking::Tracking, upload::Staged,
};

/// Something that a drop of the commands must not lose sight of.
pub(crate) enum Event {
    /// From this block of the ring.
    Wrote(vk::Buffer, Staged),
    /// In a heap.
    Woke(Resource),
    Slept(Resource, Place),
    Borrowed(AnyHandle),
    HandedBack(Resource, ImageState),
}

#[derive(Default)]
pub(crate) struct Journal {
    buffers: HashMap<Slot<kind::Buffer>, Contents>,
    textures: HashMap<Slot<kind::Texture>, Tracking>,
    /// The buffers that each replayed recording had yet to zero.
    recordings: HashMap<Slot<kind::Recording>, Vec<Slot<kind::Buffer>>>,
    events: Vec<Event>,
}

#[doc(hidden)]
impl Vulkan {
    pub fn begin_hosted(&mut self, commands: Vouched<HostCommands>) -> Result {
        let HostCommands(commands) = *commands;
        self.send()?;
        crate::commands::pad(&self.gpu, commands);
        self.queue.hosted = Some(commands);
        self.journal = Some(Box::default());
        self.meet_host().map(drop)
    }

    pub fn end_hosted(&mut self) {
        self.finish_commands();
        self.queue.hosted = None;
    }

    /// Returns the objects whose loans are void. Only a lost device makes it fail.
    pub fn settle_hosted(&mut self, fate: Vouched<Fate>) -> Result<Vec<AnyHandle>> {
        let journal = self.journal.take().unwrap_or_default();
        let watch = match *fate {
            Fate::Dropped => return self.undo(*journal).map_err(|error| self.queue.lose(error)),
            Fate::Submitted => {
                // The next submit sends this empty batch, whose signal covers the host's steps.
                self.queue.commands(&self.gpu).map_err(|error| self.queue.lose(error))?;
                return Ok(Vec::new());
            }
            Fate::SubmittedWithFence(fence) => Watch::Fence(fence),
            Fate::SubmittedWithTimeline(raw, value) => Watch::Timeline(raw, value),
        };
        self.queue.watch(self.barriers.step(), watch);
        Ok(Vec::new())
    }
}

impl Vulkan {
    #[inline]
    pub(crate) fn note(&mut self, event: Event) {
        if let Some(journal) = &mut self.journal {
            journal.events.push(event);
        }
    }

    /// Comes before a write goes from the ring into the queue.
    pub(crate) fn remember_write(&mut self, source: vk::Buffer, staged: Staged) {
        self.remember(staged.destination());
        self.note(Event::Wrote(source, staged));
    }

    /// Comes before a list is recorded.
    pub(crate) fn remember_list(&mut self, list: &CommandList) {
        let Some(journal) = &mut self.journal else { return };
        let mut replayed = Vec::new();
        for op in &list.ops {
            if let Op::Replay(slot) = *op {
                let recording = &self.recordings[slot];
                journal.recordings.entry(slot).or_insert_with(|| {
                    replayed.extend(recording.tracked_resources());
                    recording.fresh_buffers.clone()
                });
            }
        }
        Resource::all_in(list).chain(replayed).for_each(|resource| self.remember(resource));
    }

    /// Comes before any work on a resource, once that can no longer fail.
    pub(crate) fn remember(&mut self, resource: Resource) {
        let Some(Journal { buffers, textures, .. }) = self.journal.as_deref_mut() else {
            return;
        };
        match resource {
            Resource::Buffer(slot) => {
                buffers.entry(slot).or_insert_with(|| self.buffers[slot].contents());
            }
            Resource::Texture(slot) => {
                textures.entry(slot).or_insert_with(|| self.textures[slot].tracking.snapshot());
            }
        }
    }

    fn undo(&mut self, journal: Journal) -> Result<Vec<AnyHandle>> {
        let Journal { buffers, textures, recordings, events } = journal;
        // What the host said of these was true only in the commands that it has dropped.
        let borrowed = events.iter().filter_map(|event| match *event {
            Event::Borrowed(object) => Some(object),
            _ => None,
        });
        let borrowed: Vec<_> = borrowed.collect();
        let void: HashSet<_> =
            borrowed.iter().map(|&object| Resource::named(object).expect(RESOURCE)).collect();
        for &resource in &void {
            self.foreigners.close(resource);
        }
        // Loans that were to end in the commands still end, so every journalled object is alive.
        buffers.into_iter().for_each(|(slot, old)| self.buffers[slot].restore(old));
        textures.into_iter().for_each(|(slot, old)| self.textures[slot].tracking = old);
        events.iter().rev().for_each(|event| self.undo_occupancy(event));
        recordings.into_iter().for_each(|(slot, old)| self.recordings[slot].fresh_buffers = old);

        let commands = self.queue.commands(&self.gpu)?;
        barrier::separate(&self.gpu.device, commands);
        self.barriers.follow_separated_work();
        let mut last_source = vk::Buffer::null();
        for event in events {
            match event {
                Event::Wrote(source, staged) if !void.contains(&staged.destination()) => {
                    if std::mem::replace(&mut last_source, source) != source {
                        self.record_writes();
                    }
                    self.write_staged(commands, source, staged);
                }
                Event::HandedBack(resource, state) if !void.contains(&resource) => {
                    self.depart(commands, resource, state);
                }
                _ => {}
            }
        }
        self.record_writes();
        Ok(borrowed)
    }
}
