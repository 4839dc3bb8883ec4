//! The wgpu device, with its errors as values.

use drp2_core::{Error, Result, faults, require};
use pollster::block_on;
use wgpu::ErrorFilter;

pub(crate) struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) features: wgpu::Features,
    pub(crate) limits: wgpu::Limits,
}

impl Gpu {
    pub(crate) fn new(device: wgpu::Device) -> Self {
        Self { features: device.features(), limits: device.limits(), device }
    }

    /// Runs `work`, and fails if wgpu objects to any of it. Error scopes belong to a thread, so an
    /// adopted device's own handler and its other threads are not disturbed.
    pub(crate) fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // wgpu wants scopes closed innermost first, which is how locals drop in a panic too.
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let internal = self.device.push_error_scope(ErrorFilter::Internal);
        let validation = self.device.push_error_scope(ErrorFilter::Validation);
        let result = work();
        let [validation, internal, memory] =
            [validation, internal, memory].map(|scope| block_on(scope.pop()));
        // A failed allocation makes later calls invalid, so it is the cause if there are both.
        memory.or(internal).or(validation).map_or(result, |error| Err(fault(&error)))
    }

    /// A buffer of zeros, whose size is rounded up to a whole number of words.
    pub(crate) fn buffer(
        &self,
        label: Option<&str>,
        size_bytes: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let size = size_bytes.max(1).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        let limit = self.limits.max_buffer_size;
        require!(size <= limit, {
            faults::OUT_OF_MEMORY.error().detail(label.unwrap_or("a buffer")).at_most(limit, size)
        });
        let desc = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
        Ok(self.device.create_buffer(&desc))
    }

    /// The multiple of which a copy's row pitch must be, besides the size of a texel.
    pub(crate) fn pitch_alignment(&self) -> u64 {
        if self.features.contains(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW) {
            return 1;
        }
        wgpu::COPY_BYTES_PER_ROW_ALIGNMENT.into()
    }

    pub(crate) fn wgsl(&self, code: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(code.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    /// A group whose bindings are numbered from 0.
    pub(crate) fn bind_group<'a>(
        &self,
        label: Option<&str>,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: &Vec<_> = &(0..).zip(resources).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries })
    }
}

fn fault(error: &wgpu::Error) -> Error {
    let rule = match error {
        wgpu::Error::OutOfMemory { .. } => faults::OUT_OF_MEMORY,
        _ => faults::INTERNAL,
    };
    let words = error.to_string();
    rule.error().detail(format!("wgpu: {}", words.split_whitespace().collect::<Vec<_>>().join(" ")))
}
