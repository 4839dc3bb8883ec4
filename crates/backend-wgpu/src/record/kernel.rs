//! Our own compute shaders. Each binds some windows, and after them any uniform `job`.

use std::ops::Range;

use drp2_core::Result;
use drp2_shader::indirect;

use super::Recorder;

pub(super) const WORKGROUP_SIZE: u64 = 64;
/// The most that one dispatch fills. It is within every device's limits on bindings and workgroups.
pub(super) const BATCH_BYTES: u64 = 8 << 20;
/// No device needs a storage binding to be aligned more strictly.
pub(super) const BINDING_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Kernel {
    CopyBytes,
    Scatter,
    Unroll,
    CheckIndirect,
}

impl Kernel {
    fn code(self) -> String {
        match self {
            Self::CopyBytes => include_str!("copy_bytes.wgsl").into(),
            Self::Scatter => include_str!("scatter.wgsl").into(),
            Self::Unroll => include_str!("unroll.wgsl").into(),
            Self::CheckIndirect => {
                format!("{}@group(0) @binding(3) var<uniform> job: Job;", indirect::KERNEL)
            }
        }
    }
}

pub(super) type Kernels = [Option<wgpu::ComputePipeline>; 4];

/// A range of bytes inside a storage binding.
pub(super) struct Window<'a> {
    slice: wgpu::BufferSlice<'a>,
    /// Where the range starts in the binding.
    pub(super) start_bytes: u32,
}

impl<'a> Window<'a> {
    pub(super) fn around(buffer: &'a wgpu::Buffer, bytes: Range<u64>) -> Self {
        let margin = bytes.start % BINDING_ALIGNMENT;
        let slice = buffer.slice(bytes.start - margin..bytes.end.next_multiple_of(4));
        Self { slice, start_bytes: margin as u32 }
    }
}

impl Recorder<'_> {
    /// Fills the first window, with one invocation for each word.
    pub(super) fn run_kernel(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        kernel: Kernel,
        windows: &[&Window],
        job: &[u32],
    ) -> Result {
        let workgroups = windows[0].slice.size().div_ceil(4 * WORKGROUP_SIZE) as u32;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.dispatch_kernel(&mut pass, kernel, windows, job, workgroups)
    }

    pub(super) fn dispatch_kernel(
        &mut self,
        pass: &mut wgpu::ComputePass,
        kernel: Kernel,
        windows: &[&Window],
        job: &[u32],
        workgroups: u32,
    ) -> Result {
        let gpu = self.gpu;
        let pipeline = match &mut self.helpers.kernels[kernel as usize] {
            Some(pipeline) => pipeline,
            unknown => unknown.insert(gpu.checked(|| {
                Ok(gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: None,
                    layout: None,
                    module: &gpu.wgsl(&kernel.code()),
                    entry_point: None,
                    compilation_options: Default::default(),
                    cache: gpu.cache.as_ref(),
                }))
            })?),
        };
        let job =
            (!job.is_empty()).then(|| self.helpers.constants.uniform(gpu, job)).transpose()?;
        let slices = windows.iter().map(|window| window.slice).chain(job);
        let resources = slices.map(|slice| {
            let size = wgpu::BufferSize::new(slice.size());
            let binding =
                wgpu::BufferBinding { buffer: slice.buffer(), offset: slice.offset(), size };
            wgpu::BindingResource::Buffer(binding)
        });
        let group = gpu.bind_group(None, &pipeline.get_bind_group_layout(0), resources);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
        Ok(())
    }
}
