//! A handle names one object of one device, for as long as it lives.

use drp2::*;

use crate::support::*;

#[test]
fn stale_and_foreign_handles_are_invalid_everywhere() {
    on_each_backend(|device| {
        let mut other = open(*backend::BackendKind::ALL.last().unwrap());
        let foreign = other.create_buffer("foreign", 4, TRANSFER)?;
        let stale = device.create_buffer("stale", 4, TRANSFER)?;
        device.release(stale)?;
        let successor = device.create_buffer_with("successor", TRANSFER, &[5; 4])?;
        for handle in [stale, foreign] {
            let errors = [
                device.release(handle),
                device.write_buffer(handle, 0, &[1]),
                device.read_buffer(handle).map(drop),
                device.encoder("")?.copy_buffer_to_buffer(handle, successor, 0),
            ];
            assert_eq!(errors.map(|error| error.unwrap_err().code()), [Code::InvalidHandle; 4]);
        }
        assert_eq!(device.read_buffer(successor)?, [5; 4]);
        assert_eq!(
            refusal(device.submit([other.encoder("")?.finish()?])),
            "FOREIGN_COMMAND_BUFFER"
        );
        Ok(())
    });
}

#[test]
fn dependents_are_released_first() {
    on_each_backend(|device| {
        let desc = TextureDesc::d2(1, 1, TextureFormat::Rgba8Unorm, TextureUsage::TEXTURE_BINDING);
        let texture = device.create_texture("texture", &desc)?;
        let view = device.create_texture_view("view", texture, &TextureViewDesc::default())?;
        let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::COMPUTE);
        let layout = device.create_bind_group_layout("layout", &[entry])?;
        let group = device.create_bind_group("group", layout, &[BindGroupEntry::new(0, view)])?;
        let shader =
            shader(device, ShaderStage::Compute, "@compute @workgroup_size(1) fn main() {}")?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        let pipeline = device.create_compute_pipeline("pipeline", &desc)?;

        let holder = |outcome: Result| outcome.unwrap_err().related.take().unwrap().1.label;
        assert_eq!(holder(device.release(view)), "group");
        device.release(group)?;
        assert_eq!(holder(device.release(texture)), "view");
        assert_eq!(holder(device.release(layout)), "pipeline");
        assert_eq!(holder(device.release(shader)), "pipeline");
        device.release(pipeline)?;
        device.release(shader)?;
        device.release(layout)?;
        device.release(view)?;
        device.release(texture)?;
        assert_eq!(device.counters().live, Tally::default());
        Ok(())
    });
}

#[test]
fn only_accepted_commands_of_a_living_encoder_hold_objects() {
    on_each_backend(|device| {
        let [a, b, c] =
            ["a", "b", "c"].map(|name| device.create_buffer(name, 4, TRANSFER).unwrap());
        let mut encoder = device.encoder("holder")?;
        encoder.copy_buffer_to_buffer(a, b, 0)?;
        assert_eq!(refusal(encoder.copy_buffer_to_buffer(a, c, 1)), "BUFFER_RANGE");
        device.release(c)?;
        assert_eq!(refusal(device.release(a)), "OBJECT_HELD");
        drop(encoder);
        device.release(a)
    });
}

#[test]
fn a_forgotten_pass_cannot_be_submitted() {
    on_each_backend(|device| {
        let mut encoder = device.encoder("")?;
        std::mem::forget(encoder.compute_pass("")?);
        assert_eq!(refusal(encoder.finish()), "PASS_STILL_OPEN");
        Ok(())
    });
}

#[test]
fn an_encoder_may_outlive_its_device() {
    for &kind in backend::BackendKind::ALL {
        let mut device = open(kind);
        let buffer = device.create_buffer_with("unsent", TRANSFER, &[1; 8]).unwrap();
        let mut encoder = device.encoder("orphan").unwrap();
        drop(device);
        encoder.copy_buffer_to_buffer(buffer.slice(0, 4), buffer, 4).unwrap();
        assert_eq!(refusal(open(kind).submit(encoder.finish())), "FOREIGN_COMMAND_BUFFER");
    }
}

#[cfg(feature = "null")]
#[test]
fn the_host_can_raise_and_lower_budgets_and_a_file_cannot() -> Result {
    use drp2::{Budgets, Restrictions, backend::Null};

    let budgets = Budgets { max_objects: Some(1), max_shader_size: Some(!0), ..Budgets::default() };
    let mut device =
        Device::restricted(Null::new(), &Restrictions { budgets, ..Default::default() });
    assert_eq!(device.capabilities().limits.max_shader_size, !0);
    device.create_buffer("", 1, BufferUsage::VERTEX)?;
    assert_eq!(refusal(device.create_buffer("", 1, BufferUsage::VERTEX)), "OBJECT_BUDGET");
    assert!(serde_json::from_str::<Restrictions>(r#"{"budgets": {}}"#).is_err());
    Ok(())
}

#[cfg(feature = "null")]
#[test]
fn a_replay_counts_in_full_towards_an_encoders_budget() -> Result {
    use drp2::{Budgets, Restrictions, backend::Null};

    let budgets = Budgets { max_recorded_commands: Some(100), ..Budgets::default() };
    let mut device =
        Device::restricted(Null::new(), &Restrictions { budgets, ..Default::default() });
    let buffer = device.create_buffer("", 1, BufferUsage::COPY_DST)?;
    let work =
        crate::support::record(&device, |e| (0..40).try_for_each(|_| e.clear_buffer(buffer)))?;
    let recording = device.create_recording("", &work)?;
    let mut encoder = device.encoder("")?;
    encoder.replay(recording).and(encoder.replay(recording))?;
    assert_eq!(refusal(encoder.replay(recording)), "ENCODER_BUDGET");
    encoder.clear_buffer(buffer)
}
