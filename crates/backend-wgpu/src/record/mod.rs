//! From a command list to wgpu's commands.

mod backlog;
mod bindings;
mod compute;
mod constants;
mod draw;
mod indirect;
mod kernel;
mod paint;
mod recording;
mod render;
mod scratch;
mod staging;
mod transfer;
mod unroll;

use std::{collections::VecDeque, sync::Arc};

pub(crate) use backlog::Backlog;
use drp2_core::{
    Result,
    list::{CommandList, Op, RenderPass, Run},
};
use recording::Bundled;
pub(crate) use recording::Recording;
pub(crate) use transfer::{Direction, is_whole_words, linear_layout};

use crate::{conv, gpu::Gpu, objects::Objects};

/// What the emulations keep between commands. Each part is made when it is first needed.
#[derive(Default)]
pub(crate) struct Helpers {
    pub(crate) backlog: Backlog,
    constants: constants::Constants,
    indirect: indirect::Plan,
    kernels: kernel::Kernels,
    painters: paint::Painters,
    scratch: scratch::Scratch,
    unrolled: VecDeque<unroll::Unrolled>,
}

impl Helpers {
    /// Must come before each submission.
    pub(crate) fn upload(&mut self, gpu: &Gpu, queue: &wgpu::Queue) -> Result {
        self.backlog.staging.upload(gpu, queue)?;
        self.constants.staging.upload(gpu, queue)
    }
}

pub(crate) struct Recorder<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) objects: &'a mut Objects,
    pub(crate) helpers: &'a mut Helpers,
}

impl Recorder<'_> {
    pub(crate) fn list(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
    ) -> Result {
        self.translate(encoder, list, &[])
    }

    /// `bundled` is by render pass, and is empty unless the list is a recording's.
    fn translate(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        bundled: &[Option<Bundled>],
    ) -> Result {
        let mut rest = &list.ops[..];
        while let Some(op) = rest.split_off_first() {
            match *op {
                Op::BeginRenderPass(index) => {
                    let pass = &list.render_passes[index as usize];
                    let bundled = bundled.get(index as usize).and_then(Option::as_ref);
                    self.render_pass(encoder, list, pass, take_pass(&mut rest, pass), bundled)?;
                }
                Op::BeginComputePass { label } => {
                    self.compute_passes(encoder, list, label, &mut rest)?
                }
                Op::Transfer(index) => self.transfer(encoder, &list.transfers[index as usize])?,
                Op::WriteTimestamp { set, index } => {
                    encoder.write_timestamp(&self.objects.query_sets[set], index);
                }
                Op::Replay(recording) => {
                    let recording = Arc::clone(&self.objects.recordings[recording]);
                    self.translate(encoder, &recording.list, &recording.passes)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Takes the steps before the end of the open pass.
fn take_pass<'a>(ops: &mut &'a [Op], pass: &RenderPass) -> &'a [Op] {
    ops.split_off(..pass.op_count as usize).unwrap_or_default()
}

fn pass_label(list: &CommandList, label: Run) -> Option<&str> {
    conv::label(&list.labels[label.range()])
}
