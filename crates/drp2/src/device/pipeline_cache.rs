//! Keeping the driver's compiled pipelines from one run to the next.
//!
//! Drivers trust a cache's bytes, so none reaches them unless its header and checksum are right.

use drp2_core::{AdapterInfo, Backend, Result};

use super::Device;

impl<B: Backend> Device<B> {
    /// What the driver has compiled so far, to store and give to a later
    /// [`load_pipeline_cache`](Self::load_pipeline_cache).
    pub fn save_pipeline_cache(&mut self) -> Result<Vec<u8>> {
        let mut bytes = header(self.adapter());
        bytes.extend(self.backend.save_pipelines()?);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Speeds up the pipelines that are created from now on, and returns whether it took the bytes.
    /// It ignores a cache that is damaged, or from another adapter, driver or version of drp2.
    ///
    /// The checksum finds damage, but not forgery. A cache holds machine code that the driver trusts,
    /// so store it as you would a shared library: where only your program writes.
    pub fn load_pipeline_cache(&mut self, bytes: &[u8]) -> Result<bool> {
        let data = (bytes.split_last_chunk())
            .filter(|&(body, &checksum)| crc32fast::hash(body).to_le_bytes() == checksum)
            .and_then(|(body, _)| body.strip_prefix(&*header(self.adapter())));
        match data {
            // SAFETY: they are undamaged and name this adapter. That nobody forged them is for the
            // application to see to, as it is for its own executable.
            Some(data) if !data.is_empty() => unsafe { self.backend.load_pipelines(data) },
            _ => Ok(false),
        }
    }
}

fn header(AdapterInfo { backend, name, driver, .. }: &AdapterInfo) -> Vec<u8> {
    let version = env!("CARGO_PKG_VERSION");
    format!("drp2 pipeline cache {version}\0{backend}\0{name}\0{driver}\0").into_bytes()
}
