//! Our own compute shaders, each of which fills a range of a buffer one word per invocation.

use std::ops::Range;

use drp2_core::Result;

use super::Recorder;

const WORKGROUP_SIZE: u64 = 64;
/// The most that one dispatch fills. It is within every device's limits on bindings and workgroups.
pub(super) const BATCH_BYTES: u64 = 8 << 20;
/// No device needs a storage binding to be aligned more strictly.
pub(super) const BINDING_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Kernel {
    CopyBytes,
    Unroll,
}

pub(super) type Kernels = [Option<wgpu::ComputePipeline>; 2];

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
    /// Binds `job`, `destination` and `sources` in that order, and covers all of `destination`.
    pub(super) fn run_kernel(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        kernel: Kernel,
        job: &[u32],
        destination: &Window,
        sources: &[&Window],
    ) -> Result {
        let gpu = self.gpu;
        let pipeline = match &mut self.helpers.kernels[kernel as usize] {
            Some(pipeline) => pipeline,
            unknown => unknown.insert(gpu.checked(|| {
                Ok(gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: None,
                    layout: None,
                    module: &gpu.wgsl(match kernel {
                        Kernel::CopyBytes => include_str!("copy_bytes.wgsl"),
                        Kernel::Unroll => include_str!("unroll.wgsl"),
                    }),
                    entry_point: None,
                    compilation_options: Default::default(),
                    cache: None,
                }))
            })?),
        };
        let job = self.helpers.constants.uniform(gpu, job)?;
        let slices = [job, destination.slice].into_iter().chain(sources.iter().map(|s| s.slice));
        let resources = slices.map(|slice| {
            let size = wgpu::BufferSize::new(slice.size());
            let binding =
                wgpu::BufferBinding { buffer: slice.buffer(), offset: slice.offset(), size };
            wgpu::BindingResource::Buffer(binding)
        });
        let group = gpu.bind_group(None, &pipeline.get_bind_group_layout(0), resources);

        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(
            destination.slice.size().div_ceil(4 * WORKGROUP_SIZE) as u32,
            1,
            1,
        );
        Ok(())
    }
}
