//! The driver's pipeline cache.

use ash::vk;
use drp2_core::Result;

use crate::{fault, gpu::Gpu};

/// A cache never forgets, so one that nobody saves starts afresh after outliving this many pipelines.
const MOST_OUTLIVED: usize = 1024;

#[derive(Default)]
pub(crate) struct Cache {
    /// Null until it is needed.
    raw: vk::PipelineCache,
    outlived: usize,
    /// Whether the application has loaded or saved it.
    is_kept: bool,
}

impl Cache {
    pub(crate) fn exists(&self) -> bool {
        self.raw != vk::PipelineCache::null()
    }

    pub(crate) fn raw(&mut self, gpu: &Gpu) -> Result<vk::PipelineCache> {
        if !self.exists() {
            // SAFETY: there is no data.
            self.raw = unsafe { create(gpu, &[]) }?;
        }
        Ok(self.raw)
    }

    /// Counts native pipelines that have been destroyed.
    pub(crate) fn outlive(&mut self, gpu: &Gpu, count: usize) {
        self.outlived += count;
        if self.outlived >= MOST_OUTLIVED && !self.is_kept {
            self.clear(gpu);
        }
    }

    pub(crate) fn save(&mut self, gpu: &Gpu) -> Result<Vec<u8>> {
        self.is_kept = true;
        // SAFETY: the cache is of this device.
        unsafe { gpu.device.get_pipeline_cache_data(self.raw(gpu)?) }
            .map_err(fault::from("vkGetPipelineCacheData"))
    }

    /// Adds saved pipelines, unless another driver or device saved them.
    ///
    /// # Safety
    ///
    /// `data` is what some driver saved, undamaged.
    pub(crate) unsafe fn load(&mut self, gpu: &Gpu, data: &[u8]) -> Result<bool> {
        self.is_kept = true;
        if !data.starts_with(&header(&gpu.adapter.properties)) {
            return Ok(false);
        }
        let ours = self.raw(gpu)?;
        // SAFETY: the header is this driver's, the caller vouches for the rest, and merging leaves
        // nothing that refers to the loaded cache.
        unsafe {
            let loaded = create(gpu, data)?;
            let merged = gpu.device.merge_pipeline_caches(ours, &[loaded]);
            gpu.device.destroy_pipeline_cache(loaded, None);
            merged.map(|()| true).map_err(fault::from("vkMergePipelineCaches"))
        }
    }

    pub(crate) fn clear(&mut self, gpu: &Gpu) {
        // SAFETY: nothing is being compiled, and pipelines outlive the cache that they came from.
        unsafe { gpu.device.destroy_pipeline_cache(std::mem::take(self).raw, None) };
    }
}

/// How a device's saved data begins. Its words are little-endian on every host.
fn header(device: &vk::PhysicalDeviceProperties) -> Vec<u8> {
    let size_bytes = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
    let words = [size_bytes, version, device.vendor_id, device.device_id];
    words.into_iter().flat_map(u32::to_le_bytes).chain(device.pipeline_cache_uuid).collect()
}

/// # Safety
///
/// `data` is empty, or what a driver saved.
unsafe fn create(gpu: &Gpu, data: &[u8]) -> Result<vk::PipelineCache> {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
    // SAFETY: the caller's promise.
    unsafe { gpu.device.create_pipeline_cache(&info, None) }
        .map_err(fault::from("vkCreatePipelineCache"))
}
