//! The driver's side of the pipeline cache.

use drp2_core::Backend;

use super::*;

#[test]
fn only_data_with_this_drivers_header_is_loaded() -> Result {
    let mut vulkan = Vulkan::new(&Default::default())?;
    let saved = vulkan.save_pipelines()?;
    // SAFETY: the data is as saved, or else its header keeps it from the driver.
    let mut load = |data: &[u8]| unsafe { vulkan.load_pipelines(data) };
    assert!(load(&saved)? && !load(&saved[..31])?);
    for index in 0..32 {
        let mut foreign = saved.clone();
        foreign[index] ^= 1;
        assert!(!load(&foreign)?, "byte {index}");
    }
    Ok(())
}

#[test]
fn a_cache_starts_afresh_only_if_nobody_keeps_it() -> Result {
    let Vulkan { gpu, pipelines, .. } = &mut Vulkan::new(&Default::default())?;
    let cache = &mut pipelines.cache;
    cache.raw(gpu)?;
    cache.outlive(gpu, 1000);
    assert!(cache.exists());
    cache.outlive(gpu, 1000);
    assert!(!cache.exists());
    cache.save(gpu)?;
    cache.outlive(gpu, 2000);
    assert!(cache.exists());
    Ok(())
}
