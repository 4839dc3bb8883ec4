//! The wgpu device, with its errors as values.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Waker},
};

use drp2_core::{
    Capabilities, Code, Error, Extent3d, Result, TexelLayout, TextureFormat, faults, require,
};
use drp2_shader::panic_message;
use pollster::block_on;
use smallvec::SmallVec;
use wgpu::ErrorFilter;

use crate::{capabilities, layout::KnownLayouts};

pub(crate) struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) capabilities: Capabilities,
    pub(crate) limits: wgpu::Limits,
    /// Whether multisampled points go to the driver as they are, rather than as quads.
    pub(crate) keeps_multisampled_points: bool,
    pub(crate) is_lavapipe: bool,
    /// `None` where wgpu has no such thing.
    pub(crate) cache: Option<wgpu::PipelineCache>,
    pub(crate) layouts: KnownLayouts,
    features: wgpu::Features,
    /// Why the device is lost, once it is. Any thread that polls may learn of it.
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    pub(crate) fn new(adapter: &wgpu::Adapter, device: wgpu::Device) -> Self {
        let (features, limits) = (device.features(), device.limits());
        let mut gpu = Self {
            capabilities: capabilities::of(adapter, features, &limits),
            device,
            limits,
            keeps_multisampled_points: false,
            is_lavapipe: adapter.get_info().driver == "llvmpipe",
            cache: None,
            layouts: KnownLayouts::default(),
            features,
            loss: Arc::default(),
        };
        // SAFETY: there is no data.
        unsafe { gpu.start_cache(None) };
        gpu
    }

    /// Replaces the pipeline cache, unless wgpu has none or refuses `data`.
    ///
    /// # Safety
    ///
    /// `data` is what a cache of wgpu's once gave.
    pub(crate) unsafe fn start_cache(&mut self, data: Option<&[u8]>) -> bool {
        if !self.features.contains(wgpu::Features::PIPELINE_CACHE) {
            return false;
        }
        let desc = wgpu::PipelineCacheDescriptor { label: None, data, fallback: false };
        // SAFETY: the caller vouches for the data.
        let cache = self.checked(|| Ok(unsafe { self.device.create_pipeline_cache(&desc) }));
        cache.map(|cache| self.cache = Some(cache)).is_ok()
    }

    /// Runs `work`, and fails if wgpu objects to any of it. Error scopes belong to a thread, so an
    /// adopted device's own handler and its other threads are not disturbed.
    pub(crate) fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let internal = self.device.push_error_scope(ErrorFilter::Internal);
        let validation = self.device.push_error_scope(ErrorFilter::Validation);
        // wgpu reports some misuse, such as a bad buffer slice, only by panicking.
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            Err(faults::INTERNAL.error().detail(format!("wgpu: {}", panic_message(&panic))))
        });
        let [validation, internal, memory] = [validation, internal, memory].map(caught);
        // A failed allocation makes later calls invalid, so it is the cause if there are both.
        let result = memory.or(internal).or(validation).map_or(result, |error| Err(fault(&error)));
        result.map_err(|error| match error.code() {
            Code::Internal if self.is_lost() => self.lose("it makes no more objects"),
            _ => error,
        })
    }

    /// Takes the device's one callback for this. Otherwise a loss shows at the next submission.
    pub(crate) fn watch_for_loss(&self) {
        let loss = Arc::clone(&self.loss);
        self.device.set_device_lost_callback(move |_, why| drop(loss.set(why)));
    }

    pub(crate) fn require_alive(&self) -> Result {
        self.loss.get().map_or(Ok(()), |why| Err(self.lose(why)))
    }

    /// The first reason that is given lasts.
    pub(crate) fn lose(&self, why: &str) -> Error {
        faults::DEVICE_LOST.error().detail(self.loss.get_or_init(|| why.to_owned()))
    }

    /// On a lost device wgpu silently makes invalid objects, and complains only of their use. So it
    /// is lost if it does not complain of a buffer with no usage.
    #[cold]
    fn is_lost(&self) -> bool {
        let scope = self.device.push_error_scope(ErrorFilter::Validation);
        drop(self.buffer(None, 0, wgpu::BufferUsages::empty()));
        caught(scope).is_none()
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
    pub(crate) fn pitch_alignment(&self, format: TextureFormat) -> u64 {
        if !self.features.contains(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW) {
            wgpu::COPY_BYTES_PER_ROW_ALIGNMENT.into()
        } else if !format.is_color() {
            // wgpu copies each layer apart, and Vulkan wants each to start on a word.
            wgpu::COPY_BUFFER_ALIGNMENT
        } else {
            1
        }
    }

    /// The tightest layout that the device can copy.
    pub(crate) fn padded_layout(&self, format: TextureFormat, size: Extent3d) -> TexelLayout {
        let tight = TexelLayout::tight(format, size);
        let bytes_per_row = tight.bytes_per_row.next_multiple_of(self.pitch_alignment(format));
        TexelLayout { bytes_per_row, ..tight }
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
        let entries: &SmallVec<_, 8> = &(0..).zip(resources).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries })
    }
}

/// Outside a browser the answer is ready at once, which spares the waker that blocking allocates.
fn caught(scope: wgpu::ErrorScopeGuard) -> Option<wgpu::Error> {
    let mut answer = pin!(scope.pop());
    match answer.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(error) => error,
        Poll::Pending => block_on(answer),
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
