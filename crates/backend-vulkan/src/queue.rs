//! Command buffers on their way through the queue, and the timeline that tells when they are done.
//!
//! The timeline counts [`Step`]s and not serials, so work can be sent between two submits when the
//! upload ring is full, and a submit with no work needs no driver call.
//!
//! The queue never waits for this thread, which waits only for work that has been sent. So a driver
//! call that blocks until the GPU is idle cannot deadlock.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use ash::{prelude::VkResult, vk};
use drp2_core::{AdapterKind, Code, Error, Result, Serial, faults};

use crate::{
    barrier::Step,
    commands::{Commands, Lifespan},
    fault,
    gpu::Gpu,
};

/// Recording waits for the oldest batch when this many are unfinished.
const BATCHES_IN_FLIGHT: usize = 64;

/// Waking from a blocked wait takes longer than a small submission does.
const SPIN: Duration = Duration::from_micros(100);

const BEGUN: &str = "semaphores are added to a batch that has begun";

/// One submission.
struct Batch {
    commands: Commands,
    waits: Vec<vk::SemaphoreSubmitInfo<'static>>,
    /// All but that of our timeline.
    signals: Vec<vk::SemaphoreSubmitInfo<'static>>,
}

/// Something that is signalled when a submission, and so all before it, has completed.
#[derive(Clone, Copy)]
pub(crate) enum Watch {
    Fence(vk::Fence),
    Timeline(vk::Semaphore, u64),
}

impl Watch {
    /// Whether it is signalled within `timeout`.
    fn wait(self, gpu: &Gpu, timeout: Duration) -> VkResult<bool> {
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: it is of this device, and lasts until its step is known to have completed.
        let waited = unsafe {
            match self {
                Self::Fence(fence) => gpu.device.wait_for_fences(&[fence], true, nanoseconds),
                Self::Timeline(timeline, value) => {
                    let (timelines, values) = ([timeline], [value]);
                    let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines);
                    gpu.device.wait_semaphores(&info.values(&values), nanoseconds)
                }
            }
        };
        if waited == Err(vk::Result::TIMEOUT) { Ok(false) } else { waited.map(|()| true) }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    pub raw: vk::Queue,
    pub timeline: vk::Semaphore,
    open: Option<Batch>,
    /// A command buffer of the host's, which takes all work in place of `open`.
    pub hosted: Option<vk::CommandBuffer>,
    /// The last step of each unfinished one that our timeline does not follow.
    watches: VecDeque<(Step, Watch)>,
    /// Ended, but not yet taken by a driver that was out of memory. With its last step.
    ended: Option<(Step, Batch)>,
    /// Each with its last step.
    in_flight: VecDeque<(Step, Batch)>,
    spare: Vec<Batch>,
    sent: Step,
    completed: Step,
    /// The last step of each serial after `completed_serial`.
    serials: VecDeque<Step>,
    completed_serial: Serial,
    lost: Option<Error>,
}

impl Queue {
    pub(crate) fn connect(&mut self, gpu: &Gpu) -> Result {
        self.raw = match &gpu.lender {
            Some(lender) => lender.queue,
            // SAFETY: the device was made with this queue.
            None => unsafe { gpu.device.get_device_queue(gpu.adapter.queue_family, 0) },
        };
        self.timeline = create_semaphore(gpu, vk::SemaphoreType::TIMELINE)?;
        Ok(())
    }

    /// Fails if the device has been lost.
    #[inline]
    pub(crate) fn check(&self) -> Result {
        self.lost.as_ref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Gives the device up, after a failure that leaves the state of its resources unknown.
    #[cold]
    pub(crate) fn lose(&mut self, mut cause: Error) -> Error {
        cause.rule = faults::DEVICE_LOST;
        self.lost.get_or_insert(cause).clone()
    }

    /// The error of a call that, when it runs out of memory, leaves all as it was.
    #[cold]
    fn fail(&mut self, call: &'static str, result: vk::Result) -> Error {
        let error = fault::from(call)(result);
        if error.code() == Code::OutOfMemory { error } else { self.lose(error) }
    }

    /// The command buffer that is recording, if there is one.
    #[inline]
    pub(crate) fn recording(&self) -> Option<vk::CommandBuffer> {
        self.hosted.or(self.open.as_ref().map(|batch| batch.commands.raw))
    }

    /// The command buffer that is recording, begun if need be.
    #[inline]
    pub(crate) fn commands(&mut self, gpu: &Gpu) -> Result<vk::CommandBuffer> {
        self.check()?;
        self.recording().map_or_else(|| self.begin(gpu), Ok)
    }

    fn begin(&mut self, gpu: &Gpu) -> Result<vk::CommandBuffer> {
        if self.in_flight.len() >= BATCHES_IN_FLIGHT {
            self.wait_for_step(gpu, self.in_flight[0].0, Duration::MAX)?;
        }
        let batch = self.idle_batch(gpu)?;
        batch.commands.begin(gpu).inspect_err(|_| batch.commands.destroy(gpu))?;
        Ok(self.open.insert(batch).commands.raw)
    }

    /// Makes the batch that is recording, and all later ones, wait for a semaphore. A binary one
    /// ignores `value`. A batch is sent only if it has a step.
    pub(crate) fn wait_for(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.open.as_mut().expect(BEGUN).waits.push(around_all_work(semaphore, value));
    }

    /// Whether the batch that is recording waits for a semaphore.
    pub(crate) fn owes_a_wait(&self) -> bool {
        self.open.as_ref().is_some_and(|batch| !batch.waits.is_empty())
    }

    /// Makes the batch that is recording signal a semaphore when it completes.
    pub(crate) fn signal(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.open.as_mut().expect(BEGUN).signals.push(around_all_work(semaphore, value));
    }

    /// With no memory for another batch, it waits for one to come back.
    fn idle_batch(&mut self, gpu: &Gpu) -> Result<Batch> {
        self.spare.pop().map_or_else(|| Batch::new(gpu), Ok).or_else(|error| {
            let Some(&(oldest, _)) = self.in_flight.front() else { return Err(error) };
            self.wait_for_step(gpu, oldest, Duration::MAX)?;
            self.spare.pop().ok_or(error)
        })
    }

    /// Sends the command buffer that is recording, unless it has no step.
    pub(crate) fn send(&mut self, gpu: &Gpu, last_step: Step) -> Result {
        self.check()?;
        self.submit_ended(gpu)?;
        let Some(batch) = self.open.take_if(|_| last_step > self.sent) else { return Ok(()) };
        let ended = batch.commands.end(gpu);
        self.ended = Some((last_step, batch));
        // A failure here takes with it the work of calls that have already succeeded.
        ended.map_err(|error| self.lose(error))?;
        self.submit_ended(gpu)
    }

    fn submit_ended(&mut self, gpu: &Gpu) -> Result {
        let Some((last_step, ref batch)) = self.ended else { return Ok(()) };
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(batch.commands.raw)];
        let ours = [around_all_work(self.timeline, last_step)];
        let empty = vk::SubmitInfo2::default();
        let work = empty.wait_semaphore_infos(&batch.waits).command_buffer_infos(&commands);
        // Signals of one submission are unordered, and ours tells that the others are done with.
        let submits: &[_] = match &batch.signals[..] {
            [] => &[work.signal_semaphore_infos(&ours)],
            others => &[work.signal_semaphore_infos(others), empty.signal_semaphore_infos(&ours)],
        };
        // SAFETY: the value is above all earlier ones, and what the commands use lives until they
        // complete.
        gpu.on_queue(|| unsafe { gpu.device.queue_submit2(self.raw, submits, vk::Fence::null()) })
            .map_err(|result| self.fail("vkQueueSubmit2", result))?;
        self.in_flight.extend(self.ended.take());
        self.sent = last_step;
        Ok(())
    }

    /// Counts the steps up to `last_step` as sent, in a submission of the host's.
    pub(crate) fn watch(&mut self, last_step: Step, watch: Watch) {
        self.watches.push_back((last_step, watch));
        self.sent = last_step;
    }

    /// Gives a serial to all that has been sent.
    pub(crate) fn close_serial(&mut self, serial: Serial) {
        if self.serials.is_empty() {
            self.completed_serial = Serial(serial.0 - 1);
        }
        self.serials.push_back(self.sent);
    }

    #[cfg(test)]
    pub(crate) fn batch_count(&self) -> usize {
        self.open.iter().len() + self.in_flight.len() + self.spare.len()
    }

    /// The last step that has been sent.
    pub(crate) fn sent(&self) -> Step {
        self.sent
    }

    /// The last step known to have completed.
    pub(crate) fn completed(&self) -> Step {
        self.completed
    }

    /// Whether `step` has completed. Asks the driver only if the answer could have changed.
    #[inline]
    pub(crate) fn has_completed(&mut self, gpu: &Gpu, step: Step) -> Result<bool> {
        if step > self.completed && step <= self.sent {
            self.poll(gpu)?;
        }
        Ok(step <= self.completed)
    }

    /// Learns what has completed, and takes back its command buffers.
    pub(crate) fn poll(&mut self, gpu: &Gpu) -> Result<Serial> {
        self.check()?;
        if self.completed < self.sent {
            // SAFETY: the semaphore is a timeline of this device.
            let value = unsafe { gpu.device.get_semaphore_counter_value(self.timeline) }
                .map_err(|result| self.fail("vkGetSemaphoreCounterValue", result))?;
            // Some drivers report a loss only by moving every timeline to its largest value.
            if value > self.sent {
                return Err(self.lose(faults::DEVICE_LOST.error()));
            }
            self.completed = self.completed.max(value);
        }
        while let Some(&(step, watch)) = self.watches.front() {
            if step > self.completed {
                match watch.wait(gpu, Duration::ZERO) {
                    Ok(true) => self.completed = step,
                    Ok(false) => break,
                    Err(result) => return Err(self.fail("asking after the host's work", result)),
                }
            }
            self.watches.pop_front();
        }
        while self.in_flight.front().is_some_and(|(step, _)| *step <= self.completed)
            && let Some((_, mut batch)) = self.in_flight.pop_front()
        {
            batch.waits.clear();
            batch.signals.clear();
            match batch.commands.reset(gpu) {
                true => self.spare.push(batch),
                false => batch.commands.destroy(gpu),
            }
        }
        let count = self.serials.partition_point(|&step| step <= self.completed);
        self.serials.drain(..count);
        self.completed_serial.0 += count as u64;
        Ok(self.completed_serial)
    }

    pub(crate) fn wait(&mut self, gpu: &Gpu, serial: Serial, timeout: Duration) -> Result<Serial> {
        let position = serial.0.checked_sub(self.completed_serial.next().0);
        let step = position.map_or(0, |position| self.serials[position as usize]);
        self.wait_for_step(gpu, step, timeout)
    }

    /// Blocks until `step`, which has been sent, completes or `timeout` passes.
    pub(crate) fn wait_for_step(
        &mut self,
        gpu: &Gpu,
        step: Step,
        timeout: Duration,
    ) -> Result<Serial> {
        self.check()?;
        let start = Instant::now();
        // A software driver needs the core that spinning would take.
        if gpu.adapter.info.kind != AdapterKind::Software {
            while start.elapsed() < SPIN.min(timeout) && !self.has_completed(gpu, step)? {
                std::hint::spin_loop();
            }
        }
        if step > self.completed {
            (self.first_to_pass(step).wait(gpu, timeout.saturating_sub(start.elapsed())))
                .map_err(|result| self.fail("waiting for the GPU", result))?;
        }
        self.poll(gpu)
    }

    /// The first signal after an unfinished step that has been sent.
    fn first_to_pass(&self, step: Step) -> Watch {
        let ours = self.in_flight.iter().map(|&(last, _)| last).find(|&last| last >= step);
        match self.watches.iter().find(|&&(last, _)| last >= step) {
            Some(&(last, watch)) if ours.is_none_or(|ours| last < ours) => watch,
            _ => Watch::Timeline(self.timeline, step),
        }
    }

    /// Waits for all that was put in the queue, presentations and a host's commands included. If
    /// that fails the device is lost, and its work counts as complete.
    pub(crate) fn drain(&self, gpu: &Gpu) {
        if self.raw == vk::Queue::null() {
            return;
        }
        let device = &gpu.device;
        // SAFETY: the queue is the backend's alone, or is used under its lock. The fence is new.
        unsafe {
            if gpu.lender.is_none() {
                let _ = device.queue_wait_idle(self.raw);
            } else if let Ok(fence) = device.create_fence(&Default::default(), None) {
                // Waiting for a shared queue to be idle would hold its lock all that time.
                let _ = (gpu.on_queue(|| device.queue_submit2(self.raw, &[], fence)))
                    .and_then(|()| Watch::Fence(fence).wait(gpu, Duration::MAX));
                device.destroy_fence(fence, None);
            }
        }
    }

    /// Waits for all that was sent, and drops what was not.
    pub(crate) fn shut_down(&mut self, gpu: &Gpu) {
        if gpu.lender.is_some() && self.completed < self.sent {
            let _ = self.first_to_pass(self.sent).wait(gpu, Duration::MAX);
        }
        destroy_semaphore(gpu, self.timeline);
        let closed = self.in_flight.drain(..).chain(self.ended.take()).map(|(_, batch)| batch);
        for batch in closed.chain(self.spare.drain(..)).chain(self.open.take()) {
            batch.commands.destroy(gpu);
        }
    }
}

fn around_all_work(semaphore: vk::Semaphore, value: u64) -> vk::SemaphoreSubmitInfo<'static> {
    let stages = vk::PipelineStageFlags2::ALL_COMMANDS;
    vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value).stage_mask(stages)
}

pub(crate) fn create_semaphore(gpu: &Gpu, kind: vk::SemaphoreType) -> Result<vk::Semaphore> {
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    // SAFETY: the device was made with timeline semaphores.
    unsafe { gpu.device.create_semaphore(&info, None) }.map_err(fault::from("vkCreateSemaphore"))
}

pub(crate) fn destroy_semaphore(gpu: &Gpu, semaphore: vk::Semaphore) {
    // SAFETY: a semaphore is given up only when all that waits for it or signals it has completed.
    unsafe { gpu.device.destroy_semaphore(semaphore, None) };
}

impl Batch {
    fn new(gpu: &Gpu) -> Result<Self> {
        let commands = Commands::new(gpu, Lifespan::OneSubmit)?;
        Ok(Self { commands, waits: Vec::new(), signals: Vec::new() })
    }
}
