//! Encoders, command buffers, recordings and submissions.

use std::mem;

use drp2::{BufferUsage, Id, Origin3d, TexelLayout, TextureUsage};
use serde_json::{Value, json};

use super::{
    Generator,
    transfers::{Region, is_copyable},
};
use crate::tally;

/// An encoder, a command buffer or a recording.
#[derive(Clone)]
pub struct Work {
    pub id: Id,
    /// The commands that were accepted while it was recorded.
    commands: Vec<&'static str>,
}

impl Generator<'_> {
    /// Records into an open encoder or a new one.
    pub fn record(&mut self, what: impl FnOnce(&mut Self, Id) -> Option<()>) -> Option<()> {
        let mut work = self.dice.take(&mut self.state.encoders);
        if work.is_none() || self.dice.one_in(8) {
            self.state.encoders.extend(work.take());
            let id = self.create(json!({"cmd": "BeginCommandEncoder"}))?;
            work = Some(Work { id, commands: Vec::new() });
        }
        let mut work = work?;
        let earlier = mem::take(&mut self.state.accepted);
        let outcome = what(self, work.id);
        work.commands.extend(mem::replace(&mut self.state.accepted, earlier));
        self.state.encoders.push(work);
        outcome
    }

    pub fn finish(&mut self) -> Option<()> {
        let (work, id) = (self.dice.take(&mut self.state.encoders)?, self.fresh_id());
        self.send(
            json!({"cmd": "FinishCommandEncoder", "encoder_id": work.id, "command_buffer_id": id}),
        )?;
        self.state.command_buffers.push(Work { id, ..work });
        Some(())
    }

    pub fn keep_recording(&mut self) -> Option<()> {
        self.finish();
        let work = self.state.command_buffers.pop()?;
        let Some(id) = self.create(json!({"cmd": "CreateRecording", "command_buffer_id": work.id}))
        else {
            self.state.command_buffers.push(work);
            return None;
        };
        self.state.recordings.push(Work { id, ..work });
        Some(())
    }

    pub fn replay(&mut self, encoder: Id) -> Option<()> {
        if self.state.recordings.is_empty() || self.dice.one_in(4) {
            let what = self.dice.pick(&[
                Self::render_pass,
                Self::render_pass,
                Self::compute_pass,
                Self::transfer,
                Self::query,
            ]);
            self.record(what);
            self.keep_recording();
        }
        let recording = self.dice.any(&self.state.recordings)?.clone();
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            self.send(json!({"cmd": "ReplayRecording", "encoder_id": encoder, "recording_id": recording.id}))?;
            self.state.accepted.extend(&recording.commands);
        }
        Some(())
    }

    pub fn submit(&mut self) -> Option<()> {
        self.finish();
        let count = self.dice.pick(&[1, 1, 3]);
        let work = (0..count).filter_map(|_| self.dice.take(&mut self.state.command_buffers));
        let work: Vec<_> = work.collect();
        let readback = self.dice.any(self.readable()).map(|(id, total)| {
            let (offset, size) = self.dice.span(total);
            json!({"buffer_id": id, "offset": offset, "size": size})
        });
        let readbacks = readback.into_iter().filter(|_| self.dice.one_in(2)).collect();
        self.queue(&work, readbacks)
    }

    /// Commands that have to do with completion and replies.
    pub fn track(&mut self) -> Option<()> {
        let submission = self.dice.up_to(self.state.submissions);
        let command = match self.dice.below(8) {
            0 => json!({"cmd": "DiscardWork", "id": self.dice.take(&mut self.state.encoders)?.id}),
            1 => {
                json!({"cmd": "DiscardWork", "id": self.dice.take(&mut self.state.command_buffers)?.id})
            }
            2 => json!({"cmd": "SubmissionStatus", "submission_id": submission, "state": "done"}),
            3 => json!({"cmd": "Error", "code": "DRP2_ERR_USAGE", "message": "from the peer"}),
            4 => {
                let mut readbacks = self.state.awaited.pop_front()?;
                readbacks.1.iter_mut().for_each(|readback| readback["data"] = json!("AA=="));
                json!({"cmd": "QueueSubmitReply", "submission_id": readbacks.0, "readbacks": readbacks.1})
            }
            _ => {
                let timeout = self.dice.maybe(2, &[0, 1, u64::MAX]);
                json!({"cmd": "WaitForSubmission", "submission_id": submission, "timeout_ms": timeout})
            }
        };
        self.send(command)
    }

    pub fn submit_everything(&mut self) {
        for _ in 0..self.state.encoders.len() {
            self.finish();
        }
        for work in mem::take(&mut self.state.command_buffers) {
            self.queue(&[work], Vec::new());
        }
    }

    /// Reads back every buffer and mip level that allows it.
    pub fn read_everything(&mut self) -> Option<()> {
        self.submit_everything();
        self.record(Self::copy_everything);
        self.finish()?;
        let readbacks = self.readable().into_iter();
        let readbacks =
            readbacks.map(|(id, size)| json!({"buffer_id": id, "offset": 0, "size": size}));
        let work = mem::take(&mut self.state.command_buffers);
        self.queue(&work, readbacks.collect())
    }

    /// Each gets a buffer of its own, since null knows only of whole buffers whether they are exact.
    fn copy_everything(&mut self, encoder: Id) -> Option<()> {
        let usage = BufferUsage::COPY_DST | BufferUsage::MAP_READ;
        let readable = |this: &mut Self, size: u64| {
            this.create(json!({"cmd": "CreateBuffer", "size": size, "usage": usage}))
        };
        for (id, desc) in self.state.buffers.clone() {
            if desc.usage & (BufferUsage::COPY_SRC | BufferUsage::MAP_READ) == BufferUsage::COPY_SRC
                && let Some(copy) = readable(self, desc.size_bytes)
            {
                self.send(json!({
                    "cmd": "CopyBufferToBuffer", "encoder_id": encoder, "src_buffer_id": id,
                    "src_offset": 0, "dst_buffer_id": copy, "dst_offset": 0, "size": desc.size_bytes,
                }));
            }
        }
        for (texture, desc) in self.state.textures.clone() {
            if !is_copyable(&desc) || !desc.usage.contains(TextureUsage::COPY_SRC) {
                continue;
            }
            for mip_level in 0..desc.mip_level_count {
                let (format, size) = (desc.format, desc.mip_size(mip_level));
                let layout = TexelLayout::tight(format, size);
                let copy = readable(self, layout.footprint_bytes(format, size))?;
                let level =
                    Region { texture, format, mip_level, origin: Origin3d::default(), size };
                self.copy_to_buffer(encoder, level, layout, (copy, 0));
            }
        }
        Some(())
    }

    fn readable(&self) -> Vec<(Id, u64)> {
        let all = self.state.buffers.iter();
        let readable = all.filter(|(_, desc)| desc.usage.contains(BufferUsage::MAP_READ));
        readable.map(|(&id, desc)| (id, desc.size_bytes)).filter(|&(_, size)| size > 0).collect()
    }

    fn queue(&mut self, work: &[Work], readbacks: Vec<Value>) -> Option<()> {
        work.first()?;
        self.state.submissions += 1;
        let (id, ids) =
            (self.state.submissions, work.iter().map(|work| work.id).collect::<Vec<_>>());
        let listed = Some(&readbacks).filter(|readbacks| !readbacks.is_empty());
        self.send(json!({"cmd": "QueueSubmit", "command_buffer_ids": ids, "submission_id": id, "readbacks": listed}))?;
        self.state.awaited.extend(listed.map(|readbacks| (id, readbacks.clone())));
        let commands = work.iter().flat_map(|work| &work.commands);
        for name in commands.filter(|name| !name.starts_with("Create")) {
            tally::count("submitted", name);
        }
        Some(())
    }
}
