//! Saving and loading compiled pipelines.

use drp2::{backend::BackendKind, *};

use crate::support::{TRANSFER, open, read_words, shader, submit};

const STORE: &str = "@group(0) @binding(0) var<storage, read_write> word: u32;
    @compute @workgroup_size(1) fn main() { word = 42; }";

fn compile_and_run(device: &mut Device) -> Result {
    let entry = LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::COMPUTE);
    let layout = device.create_bind_group_layout("", &[entry])?;
    let shader = shader(device, ShaderStage::Compute, STORE)?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let pipeline = device.create_compute_pipeline("", &desc)?;
    let word = device.create_buffer("", 4, TRANSFER | BufferUsage::STORAGE)?;
    let group = device.create_bind_group("", layout, &[BindGroupEntry::new(0, word)])?;
    submit(device, |encoder| {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(read_words(device, word)?, [42]);
    Ok(())
}

#[test]
fn a_cache_is_taken_only_whole_and_by_its_own_backend() -> Result {
    let mut foreign = Vec::new();
    for &kind in BackendKind::ALL.iter().filter(|kind| kind.can_draw()) {
        let mut device = open(kind);
        compile_and_run(&mut device)?;
        let saved = device.save_pipeline_cache()?;

        let mut device = open(kind);
        assert!(!device.load_pipeline_cache(&foreign)?);
        for position in (0..saved.len()).step_by(saved.len().div_ceil(200)) {
            let mut damaged = saved.clone();
            damaged[position] ^= 1;
            assert!(!device.load_pipeline_cache(&damaged)?);
            assert!(!device.load_pipeline_cache(&saved[..position])?);
        }
        assert!(device.load_pipeline_cache(&saved)?, "on {kind}");
        compile_and_run(&mut device)?;
        foreign = saved;
    }
    Ok(())
}
