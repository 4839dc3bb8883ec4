//! Pipelines of the backend's own, made when they are first needed.

use ash::vk;
use drp2_core::{LayoutEntry, RenderState, Result, ShaderDesc, ShaderStage, info::LayoutInfo};

use crate::{
    binding::{self, Layout},
    gpu::Gpu,
    pipeline::{Pipeline, Source},
};

/// Some WGSL with one bind group.
pub(crate) struct Builtin {
    pub layout: Layout,
    pub pipelines: Vec<Pipeline>,
}

impl Builtin {
    /// Each of `programs` is the entry points of one pipeline. None is compiled yet.
    pub(crate) fn new(
        gpu: &Gpu,
        label: &str,
        code: &str,
        entries: &[LayoutEntry],
        programs: &[&[(ShaderStage, &str)]],
    ) -> Result<Self> {
        let info = LayoutInfo { entries: entries.to_vec(), dynamic_buffers: Vec::new() };
        let mut builtin = Self { layout: Layout::new(gpu, &info)?, pipelines: Vec::new() };
        for program in programs {
            let shader = |&(stage, entry_point)| {
                let shader = drp2_shader::check(&ShaderDesc::wgsl(stage, code, entry_point))?;
                Ok((shader, label.into()))
            };
            let pipeline = program.iter().map(shader).collect::<Result<_>>().and_then(|shaders| {
                let state = (program[0].0 != ShaderStage::Compute).then(RenderState::default);
                let twin_distances = vec![binding::twin_distance(&info)];
                let source = Source { label: label.into(), shaders, twin_distances, state };
                Pipeline::new(gpu, &[builtin.layout.raw], source)
            });
            builtin.pipelines.push(pipeline.inspect_err(|_| builtin.destroy(gpu))?);
        }
        Ok(builtin)
    }

    /// Binds a set of its layout, for any of its pipelines.
    pub(crate) fn bind_set(
        &self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        set: vk::DescriptorSet,
    ) {
        let layout = self.pipelines[0].layout;
        // SAFETY: the command buffer is recording, and the set has the pipelines' only layout.
        unsafe { gpu.device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]) };
    }

    pub(crate) fn destroy(&self, gpu: &Gpu) {
        self.pipelines.iter().for_each(|pipeline| pipeline.destroy(gpu));
        self.layout.destroy(gpu);
    }
}
