//! Finds hazards, and answers those of each step with one barrier.
//!
//! A *step* is a render pass, a dispatch or a batch of copies: work with no barrier inside it.
//! Steps are numbered in queue order, and each resource remembers the last that used it and the
//! last that wrote it. A barrier makes all earlier steps visible to one [`Domain`], so a hazard is
//! just a number above that of the domain's last barrier.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

/// A step's place in the queue, counted from 1. The timeline semaphore counts completed steps.
pub(crate) type Step = u64;

/// The kind of work in a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Domain {
    #[default]
    Transfer,
    Compute,
    /// A dispatch that reads its arguments from a buffer, which other dispatches need not wait for.
    IndirectCompute,
    Graphics,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    stages: Stage,
    writes: Access,
}

impl Scope {
    const ALL: Self = Self { stages: Stage::ALL_COMMANDS, writes: Access::MEMORY_WRITE };
}

impl Domain {
    fn scope(self) -> Scope {
        let (stages, writes) = match self {
            Self::Transfer => (Stage::ALL_TRANSFER, Access::TRANSFER_WRITE),
            Self::Compute => (Stage::COMPUTE_SHADER, Access::SHADER_WRITE),
            Self::IndirectCompute => {
                (Stage::DRAW_INDIRECT | Stage::COMPUTE_SHADER, Access::SHADER_WRITE)
            }
            Self::Graphics => (
                Stage::ALL_GRAPHICS,
                Access::SHADER_WRITE
                    | Access::COLOR_ATTACHMENT_WRITE
                    | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
            ),
        };
        Scope { stages, writes }
    }

    fn reads(self) -> Access {
        match self {
            Self::Transfer => Access::TRANSFER_READ,
            Self::Compute => Access::UNIFORM_READ | Access::SHADER_READ,
            Self::IndirectCompute => Self::Compute.reads() | Access::INDIRECT_COMMAND_READ,
            Self::Graphics => {
                Self::IndirectCompute.reads()
                    | Access::INDEX_READ
                    | Access::VERTEX_ATTRIBUTE_READ
                    | Access::COLOR_ATTACHMENT_READ
                    | Access::DEPTH_STENCIL_ATTACHMENT_READ
            }
        }
    }
}

/// The last steps that touched a buffer or a subresource, or 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    pub used: Step,
    pub written: Step,
}

impl History {
    /// Of memory that anything up to `step` may have written.
    pub(crate) fn written_by(step: Step) -> Self {
        Self { used: step, written: step }
    }
}

/// What one domain has yet to wait for.
#[derive(Clone, Copy, Default)]
struct Horizon {
    /// The last step before the domain's latest barrier.
    seen: Step,
    /// The work of the steps after that one.
    unseen: Scope,
}

#[derive(Default)]
pub(crate) struct Barriers {
    step: Step,
    domain: Domain,
    horizons: [Horizon; 4],
    hazard: bool,
    transitions: Vec<vk::ImageMemoryBarrier2<'static>>,
    /// Makes barriers wait for nothing and only change layouts, for the layer to catch.
    #[cfg(test)]
    pub omit: std::cell::Cell<bool>,
    #[cfg(test)]
    pub recorded: usize,
}

impl Barriers {
    /// The latest step.
    pub(crate) fn step(&self) -> Step {
        self.step
    }

    /// Starts a step. Its accesses are declared next, and then [`record`](Self::record) is called.
    #[inline]
    pub(crate) fn begin(&mut self, domain: Domain) {
        self.step += 1;
        self.domain = domain;
        self.hazard = false;
        self.transitions.clear();
    }

    /// Counts a step for work that is not tracked, such as a wait for a semaphore or the host's
    /// own. Every later barrier comes after it.
    pub(crate) fn follow_outside_work(&mut self) {
        self.step += 1;
        self.horizons.iter_mut().for_each(|horizon| horizon.unseen = Scope::ALL);
    }

    /// Counts a step for work that ends with [`separate`], and so leaves no hazard behind.
    pub(crate) fn follow_separated_work(&mut self) {
        self.step += 1;
        let unseen = Scope { writes: Access::NONE, ..Scope::ALL };
        self.horizons.fill(Horizon { seen: self.step, unseen });
    }

    /// Declares an access. A step that reads and writes one resource declares the write first.
    #[inline]
    pub(crate) fn access(&mut self, history: &mut History, writes: bool) {
        let rival = if writes { history.used } else { history.written };
        self.hazard |= rival > self.horizons[self.domain as usize].seen && rival != self.step;
        history.used = self.step;
        if writes {
            history.written = self.step;
        }
    }

    /// Declares a change of layout, which counts as a write just before the step.
    pub(crate) fn transition(
        &mut self,
        history: &mut History,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        (old_layout, new_layout): (vk::ImageLayout, vk::ImageLayout),
    ) {
        self.hazard = true;
        history.written = self.step - 1;
        if let Some(last) = self.transitions.last_mut()
            && (last.image, last.old_layout, last.new_layout) == (image, old_layout, new_layout)
            && let layers = &mut last.subresource_range
            && layers.base_mip_level == range.base_mip_level
            && layers.base_array_layer + layers.layer_count == range.base_array_layer
        {
            layers.layer_count += range.layer_count;
            return;
        }
        let (source, stages, access) = self.dependency();
        self.transitions.push(
            vk::ImageMemoryBarrier2::default()
                .src_stage_mask(source.stages)
                .src_access_mask(source.writes)
                .dst_stage_mask(stages)
                .dst_access_mask(access)
                .old_layout(old_layout)
                .new_layout(new_layout)
                .image(image)
                .subresource_range(range),
        );
    }

    /// The ranges whose layout this step changes.
    pub(crate) fn transitioned(&self) -> impl Iterator<Item = vk::ImageSubresourceRange> {
        self.transitions.iter().map(|transition| transition.subresource_range)
    }

    /// What a barrier before this step waits for, and the stages and accesses that wait. Older work
    /// is reached through the domain's last barrier, whose own step is among the unseen.
    fn dependency(&self) -> (Scope, Stage, Access) {
        let own = self.domain.scope();
        let source = self.horizons[self.domain as usize].unseen;
        #[cfg(test)]
        let source = if self.omit.get() { Scope::default() } else { source };
        (source, own.stages, own.writes | self.domain.reads())
    }

    /// Records the barrier that the step needs, if it needs one.
    #[inline]
    pub(crate) fn record(&mut self, device: &ash::Device, commands: vk::CommandBuffer) {
        if self.hazard {
            #[cfg(test)]
            {
                self.recorded += 1;
            }
            let (source, stages, access) = self.dependency();
            let memory = [vk::MemoryBarrier2::default()
                .src_stage_mask(source.stages)
                .src_access_mask(source.writes)
                .dst_stage_mask(stages)
                .dst_access_mask(access)];
            let info = vk::DependencyInfo::default()
                .memory_barriers(&memory)
                .image_memory_barriers(&self.transitions);
            // SAFETY: the command buffer is recording outside a pass, and the images are alive.
            unsafe { device.cmd_pipeline_barrier2(commands, &info) };
            self.horizons[self.domain as usize] =
                Horizon { seen: self.step - 1, unseen: Scope::default() };
        }
        let own = self.domain.scope();
        for horizon in &mut self.horizons {
            horizon.unseen.stages |= own.stages;
            horizon.unseen.writes |= own.writes;
        }
    }
}

/// Lets the host read what copies have written.
pub(crate) fn show_to_host(device: &ash::Device, commands: vk::CommandBuffer) {
    show(device, commands, Domain::Transfer.scope(), Stage::HOST, Access::HOST_READ);
}

/// Makes all later work wait for all earlier work.
pub(crate) fn separate(device: &ash::Device, commands: vk::CommandBuffer) {
    let all = Scope::ALL;
    show(device, commands, all, all.stages, Access::MEMORY_READ | all.writes);
}

/// As [`separate`], and lets the host read what was written through its own mappings.
pub(crate) fn show_to_all(device: &ash::Device, commands: vk::CommandBuffer) {
    let all = Scope::ALL;
    show(device, commands, all, all.stages | Stage::HOST, Access::MEMORY_READ | all.writes);
}

fn show(device: &ash::Device, commands: vk::CommandBuffer, work: Scope, to: Stage, access: Access) {
    let memory = [vk::MemoryBarrier2::default()
        .src_stage_mask(work.stages)
        .src_access_mask(work.writes)
        .dst_stage_mask(to)
        .dst_access_mask(access)];
    let info = vk::DependencyInfo::default().memory_barriers(&memory);
    // SAFETY: the command buffer is recording outside a pass.
    unsafe { device.cmd_pipeline_barrier2(commands, &info) };
}
