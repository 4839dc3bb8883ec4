//! Executing a plan on a device.

mod bind;
mod callbacks;
mod command;
mod context;
mod diagnostics;
mod external;
mod resolve;

use std::time::Instant;

pub use bind::{Binding, Bindings};
pub(crate) use callbacks::Callbacks;
pub use command::CommandContext;
pub use context::{BufferArg, ComputeContext, RenderContext};
pub use diagnostics::{CpuTimes, Diagnostics, Execution, GpuTimes, GpuTiming, NoTimes, PassTime};
use drp2::{AnyHandle, Backend, Code, Device, Encoder, Serial, StoreOp};
pub use external::{ExternalContext, Lent};
use smallvec::SmallVec;

use self::{diagnostics::GpuClock, resolve::Resolver};
use crate::{
    Attach, Error, Fault, Origin, Report, Result,
    error::require,
    graph::State,
    memory::{Layout, Pool},
    pass::Step,
    plan::Plan,
    recording::{NONE, Recording, rows},
};

pub(crate) fn run<B: Backend>(
    state: &mut State,
    callbacks: Callbacks<B>,
    device: &mut Device<B>,
    wanted: Diagnostics,
) -> Result<Execution> {
    profiling::scope!("CompiledFrame::execute");
    let start = wanted.contains(Diagnostics::CPU_TIME).then(Instant::now);
    check_imports(&state.recording, &state.plan, device)?;
    if !state.pool.begin_execution(device) {
        state.layout = Layout::default();
    }
    let mut execution = run_accepted(state, callbacks, device, wanted).inspect_err(|error| {
        // A callback can return that code about another device.
        if error.device_error().is_some_and(|e| e.code() == Code::DeviceLost) && device.is_lost() {
            state.pool.abandon();
        }
    })?;
    if let (Some(cpu), Some(start)) = (&mut execution.cpu, start) {
        cpu.total = start.elapsed();
    }
    let State { recording, plan, layout, pool, .. } = state;
    execution.report =
        wanted.contains(Diagnostics::REPORT).then(|| Report::new(recording, plan, layout));
    execution.pool = wanted.contains(Diagnostics::POOL).then(|| pool.counters());
    Ok(execution)
}

fn check_imports<B: Backend>(recording: &Recording, plan: &Plan, device: &Device<B>) -> Result {
    for ((resource, usage), index) in recording.resources.iter().zip(&plan.uses).zip(0..) {
        if usage.first != NONE && !matches!(resource.origin, Origin::Transient(_)) {
            let fault = if resource.import.is_some() { Fault::StaleImport } else { Fault::StandIn };
            require!(resource.import.is_some_and(|object| is_alive(device, object)), {
                let pass = recording.pass_label(plan.order[usage.first as usize]);
                fault.error().in_pass(pass).about(recording.resource_label(index))
            });
        }
    }
    Ok(())
}

fn is_alive<B: Backend>(device: &Device<B>, resource: AnyHandle) -> bool {
    resource.downcast().is_some_and(|buffer| device.buffer_desc(buffer).is_ok())
        || resource.downcast().is_some_and(|texture| device.texture_desc(texture).is_ok())
}

fn run_accepted<B: Backend>(
    state: &mut State,
    mut callbacks: Callbacks<B>,
    device: &mut Device<B>,
    wanted: Diagnostics,
) -> Result<Execution> {
    lay_out(state, device)?;
    let State { recording, plan, layout, pool, objects, .. } = state;
    objects.clear();
    objects.extend(recording.resources.iter().map(|resource| resource.import));
    pool.acquire(device, recording, &plan.transients, layout, objects)?;

    let mut cpu = wanted.contains(Diagnostics::CPU_TIME).then(CpuTimes::default);
    let mut gpu = match wanted.contains(Diagnostics::GPU_TIME) {
        true => Some(GpuClock::new(device, pool, recording, plan)?),
        false => None,
    };
    let frame_index = pool.executions() - 1;
    let mut executor = Executor { device, pool, recording, plan, objects, pass: 0, encoder: None };
    for &pass in &plan.order {
        let start = cpu.is_some().then(Instant::now);
        executor.pass = pass;
        let is_timed = GpuClock::times(recording.passes[pass as usize].kind);
        let mut stamp = |executor: &mut Executor<B>| match &mut gpu {
            Some(Ok(clock)) if is_timed => clock.stamp(executor.open()?.0),
            _ => Ok(()),
        };
        (stamp(&mut executor))
            .and_then(|()| callbacks.call(pass, &mut executor))
            .and_then(|()| stamp(&mut executor))
            .map_err(|error| executor.split().1.explain(error))?;
        if let (Some(cpu), Some(start)) = (&mut cpu, start) {
            cpu.passes.push(PassTime { pass: pass as usize, duration: start.elapsed() });
        }
    }
    let (serial, gpu) = executor.finish(gpu)?;
    Ok(Execution { serial, frame_index, report: None, pool: None, cpu, gpu })
}

/// Asks the device what each transient needs and places them, unless the last frame's were the same.
fn lay_out<B: Backend>(state: &mut State, device: &mut Device<B>) -> Result {
    let State { recording, plan: Plan { transients, .. }, layout, aliasing, .. } = state;
    if !layout.is_for(transients, *aliasing) {
        let needs = transients.iter().map(|transient| {
            (device.memory_needs(transient.desc)).map_err(|error| {
                Error::from(error).about(recording.resource_label(transient.resource))
            })
        });
        let needs = needs.collect::<Result<Vec<_>>>()?;
        // The largest buffer is the most that one allocation is known to hold.
        *layout = Layout::new(
            transients,
            &needs,
            *aliasing,
            device.capabilities().limits.max_buffer_size,
        );
    }
    Ok(())
}

/// Runs one pass after another.
pub(crate) struct Executor<'a, B: Backend> {
    device: &'a mut Device<B>,
    pool: &'a mut Pool,
    recording: &'a Recording,
    plan: &'a Plan,
    objects: &'a [Option<AnyHandle>],
    pass: u32,
    /// That of the current segment, once it has work.
    encoder: Option<Encoder>,
}

impl<'a, B: Backend> Executor<'a, B> {
    fn split(&mut self) -> (&mut Option<Encoder>, Resolver<'_, B>) {
        let Self { device, pool, recording, objects, pass, encoder, .. } = self;
        (encoder, Resolver { device, cache: &mut pool.cache, recording, objects, pass: *pass })
    }

    fn open(&mut self) -> Result<(&mut Encoder, Resolver<'_, B>)> {
        let (slot, resolver) = self.split();
        let encoder = slot.take().map_or_else(|| resolver.device.encoder("frame graph"), Ok)?;
        Ok((slot.insert(encoder), resolver))
    }

    fn end_segment(&mut self) -> Result {
        let work = self.encoder.take().map(Encoder::finish).transpose()?;
        Ok(self.device.enqueue(work)?)
    }

    fn finish(
        mut self,
        gpu: Option<Result<GpuClock, NoTimes>>,
    ) -> Result<(Serial, Option<GpuTiming>)> {
        self.end_segment()?;
        let gpu = match gpu {
            Some(Ok(clock)) => Some(clock.request(self.device)?),
            Some(Err(reason)) => Some(GpuTiming::unavailable(reason)),
            None => None,
        };
        Ok((self.device.flush()?, gpu))
    }

    fn steps(&self) -> &'a [Step] {
        &self.recording.steps[rows(&self.recording.passes[self.pass as usize].steps)]
    }

    fn stored_if_needed<V>(&self, attach: Attach<u32, V>) -> Attach<u32, V> {
        let stores = attach.is_read_only || self.plan.stores(self.recording, attach.target);
        Attach { store: if stores { StoreOp::Store } else { StoreOp::Discard }, ..attach }
    }

    pub(crate) fn render(&mut self, draw: impl FnOnce(&mut RenderContext<B>) -> Result) -> Result {
        let (mut colors, mut depth) = (SmallVec::<_, 8>::new(), None);
        for &step in self.steps() {
            match step {
                Step::Color(attach) => colors.push(self.stored_if_needed(attach)),
                Step::Depth(attach) => depth = Some(self.stored_if_needed(attach)),
                Step::Transfer(_) => {}
            }
        }
        let (encoder, resolver) = self.open()?;
        draw(&mut RenderContext::open(encoder, resolver.label(), resolver, &colors, depth)?)
    }

    pub(crate) fn compute(
        &mut self,
        dispatch: impl FnOnce(&mut ComputeContext<B>) -> Result,
    ) -> Result {
        let (encoder, resolver) = self.open()?;
        dispatch(&mut ComputeContext::open(encoder, resolver.label(), resolver)?)
    }

    pub(crate) fn commands(
        &mut self,
        encode: impl FnOnce(&mut CommandContext<B>) -> Result,
    ) -> Result {
        let (encoder, resolver) = self.open()?;
        encode(&mut CommandContext { encoder, resolver })
    }

    pub(crate) fn transfers(&mut self) -> Result {
        let steps = self.steps();
        let (encoder, resolver) = self.open()?;
        steps.iter().try_for_each(|step| match *step {
            Step::Transfer(transfer) => command::transfer(encoder, &resolver, transfer),
            _ => Ok(()),
        })
    }

    pub(crate) fn external(
        &mut self,
        submit: impl FnOnce(&mut ExternalContext<B>) -> Result,
    ) -> Result {
        self.end_segment()?;
        self.device.flush()?;
        let outcome = submit(&mut ExternalContext(self.split().1));
        for access in self.recording.accesses_of(self.pass) {
            let object = self.objects[access.resource as usize];
            if !object.is_some_and(|object| is_alive(self.device, object)) {
                // The pool must not hand out what is gone.
                self.pool.abandon();
                let error =
                    Fault::Operation.because("its callback released a resource of the frame");
                return outcome.and(Err(self.recording.blame(error, access)));
            }
        }
        outcome
    }
}

/// Lets the application present its surface textures, however the execution ended.
impl<B: Backend> Drop for Executor<'_, B> {
    fn drop(&mut self) {
        self.encoder = None;
        let surfaces =
            self.recording.resources.iter().filter(|resource| resource.origin == Origin::Surface);
        self.pool.forget(self.device, surfaces.filter_map(|surface| surface.import));
    }
}
