//! From a command list to wgpu's commands.

mod bindings;
mod compute;
mod constants;
mod draw;
mod kernel;
mod paint;
mod render;
mod transfer;
mod unroll;

use drp2_core::{
    Result,
    list::{CommandList, Op, Run},
};
pub(crate) use transfer::{is_whole_words, linear_layout};

use crate::{conv, gpu::Gpu, objects::Objects};

/// What the emulations keep between commands. Each part is made when it is first needed.
#[derive(Default)]
pub(crate) struct Helpers {
    constants: constants::Constants,
    kernels: kernel::Kernels,
    painters: paint::Painters,
}

impl Helpers {
    /// Must come before each submission.
    pub(crate) fn upload_constants(&mut self, gpu: &Gpu, queue: &wgpu::Queue) -> Result {
        self.constants.upload(gpu, queue)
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
        let mut rest = &list.ops[..];
        while let Some((&op, after)) = rest.split_first() {
            rest = after;
            match op {
                Op::BeginRenderPass(index) => {
                    let pass = &list.render_passes[index as usize];
                    self.render_pass(encoder, list, pass, take_pass(&mut rest))?;
                }
                Op::BeginComputePass { label } => {
                    self.compute_pass(encoder, list, label, take_pass(&mut rest))?;
                }
                Op::Transfer(index) => self.transfer(encoder, &list.transfers[index as usize])?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Takes the steps before the end of the open pass.
fn take_pass<'a>(ops: &mut &'a [Op]) -> &'a [Op] {
    let end = ops.iter().position(|op| matches!(op, Op::EndRenderPass | Op::EndComputePass));
    let (pass, rest) = ops.split_at(end.unwrap_or(ops.len()));
    *ops = rest;
    pass
}

fn pass_label(list: &CommandList, label: Run) -> Option<&str> {
    conv::label(&list.labels[label.range()])
}
