//! Lists that are recorded once, into a secondary command buffer, and replayed any number of times.
//!
//! A recording is made by the code that records every list, while its resources are taken to be
//! written, idle and in the layouts that it first needs. Each replay makes that true: it zeroes what
//! is unwritten and changes layouts, and the recording begins and ends with a barrier against all
//! other work. So once its buffers have been zeroed, a replay does not look at them.

use std::mem::{replace, take};

use ash::vk;
use drp2_core::{Object, Result, Slot, kind, list::CommandList};
use foldhash::HashSet;

use crate::{
    Vulkan,
    barrier::{self, Domain},
    buffer::Buffer,
    commands::{Commands, Lifespan},
    indirect::Workspace,
    resource::Resource,
    tracking::Boundary,
};

pub(crate) struct Recording {
    commands: Commands,
    /// Its buffers, until the first replay.
    pub fresh_buffers: Vec<Slot<kind::Buffer>>,
    textures: Vec<(Slot<kind::Texture>, Boundary)>,
    workspace: Workspace,
}

impl Recording {
    /// Those whose tracked state the next replay changes.
    pub(crate) fn tracked_resources(&self) -> impl Iterator<Item = Resource> {
        let textures = self.textures.iter().map(|&(slot, _)| Resource::Texture(slot));
        self.fresh_buffers.iter().copied().map(Resource::Buffer).chain(textures)
    }
}

impl Vulkan {
    pub(crate) fn create_replayable(&mut self, info: &Object<kind::Recording>) -> Result {
        let mut recording = Recording {
            commands: Commands::new(&self.gpu, Lifespan::Replayed)?,
            fresh_buffers: Vec::new(),
            textures: Vec::new(),
            workspace: Workspace::default(),
        };
        self.gpu.name(recording.commands.raw, info.label());
        let of_the_queue = take(&mut self.indirect.workspace);
        let recorded = self.prepare(&info.list).and_then(|()| {
            recording.commands.begin(&self.gpu)?;
            self.record_apart(&mut recording, &info.list);
            crate::commands::pad(&self.gpu, recording.commands.raw);
            recording.commands.end(&self.gpu)
        });
        recording.workspace = replace(&mut self.indirect.workspace, of_the_queue);
        match recorded {
            Ok(()) => self.recordings.insert(info.slot(), recording),
            Err(_) => self.destroy_recording(recording),
        }
        recorded
    }

    /// Records with all that is known of the queue set aside.
    fn record_apart(&mut self, recording: &mut Recording, list: &CommandList) {
        let (mut buffers, mut textures) = (Vec::new(), Vec::new());
        for resource in Resource::all_in(list).collect::<HashSet<_>>() {
            match resource {
                Resource::Buffer(slot) => buffers.push((slot, self.buffers[slot].inherit())),
                Resource::Texture(slot) => {
                    textures.push((slot, self.textures[slot].tracking.inherit()))
                }
            }
        }
        let queue =
            (take(&mut self.barriers), take(&mut self.writes), take(&mut self.queries.history));

        let commands = recording.commands.raw;
        barrier::separate(&self.gpu.device, commands);
        self.barriers.follow_separated_work();
        // One secondary command buffer cannot run another.
        self.record(commands, list, false);
        barrier::separate(&self.gpu.device, commands);

        (self.barriers, self.writes, self.queries.history) = queue;
        for (slot, truth) in buffers {
            self.buffers[slot].restore(truth);
            recording.fresh_buffers.push(slot);
        }
        for (slot, truth) in textures {
            recording.textures.push((slot, self.textures[slot].tracking.restore(truth)));
        }
    }

    /// Leaves nothing bound.
    pub(crate) fn replay(&mut self, commands: vk::CommandBuffer, slot: Slot<kind::Recording>) {
        for slot in take(&mut self.recordings[slot].fresh_buffers) {
            self.buffers[slot].is_replayed = true;
            self.writes.define(slot, &mut self.buffers[slot], Buffer::define_all);
        }
        self.record_writes();
        self.collect_queries(commands);

        let Self { gpu, barriers, textures, recordings, .. } = self;
        let (device, recording) = (&gpu.device, &recordings[slot]);
        for (slot, Boundary { kept, .. }) in &recording.textures {
            kept.iter().for_each(|&part| textures[*slot].zero(device, commands, barriers, part));
        }
        barriers.begin(Domain::Transfer);
        for (slot, Boundary { entries, exits, .. }) in &recording.textures {
            let tracking = &mut textures[*slot].tracking;
            entries
                .iter()
                .for_each(|&(part, layout)| tracking.access(barriers, part, layout, false));
            exits.iter().for_each(|&(part, layout)| tracking.assume(part, layout));
        }
        barriers.record(device, commands);
        // SAFETY: it has been ended, may be pending several times, and finds the layouts it expects.
        unsafe { device.cmd_execute_commands(commands, &[recording.commands.raw]) };
        barriers.follow_separated_work();
        self.last_replay = self.barriers.step();
    }

    pub(crate) fn destroy_recording(&mut self, recording: Recording) {
        recording.commands.destroy(&self.gpu);
        self.indirect.recycle(&self.gpu, &mut self.store, recording.workspace);
    }
}
