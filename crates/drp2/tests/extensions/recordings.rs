//! What becomes of a stream's recordings when the host changes the target.

use drp2::{backend::BackendKind, *};
use serde_json::json;

use crate::{streams::*, support::*};

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

#[test]
fn a_resize_makes_a_recording_stale_and_frees_what_it_held() -> Result {
    for &profile in Profile::ALL {
        let device = &mut open(BackendKind::Null);
        let mut client = Client::new(device, profile)?;
        client.guest.set_target(device, 1, 1, FORMAT)?;
        client.send(device, view(1, 0, FORMAT))?;
        client.record(device, 2, clear(1))?;
        assert_eq!(client.guest.output(device), None);
        client.submit(device, replaying(2))?;
        let old = client.guest.output(device).unwrap();
        assert_eq!(device.read_texture(old)?.texels, RED);

        let unsubmitted = client.encode(device, replaying(2))?;
        client.guest.set_target(device, 2, 1, FORMAT)?;
        assert_eq!(refusal(client.submit(device, replaying(2))), "RECORDING_STALE");
        client.send(device, queue_submit(unsubmitted))?;
        assert_eq!(live_objects(device), 2, "the new target, and the depth for the old size");
        let new = client.guest.output(device).unwrap();
        assert_eq!(device.read_texture(new)?.texels, [0; 8]);

        client.send(device, json!({"cmd": "DestroyRecording", "recording_id": 2}))?;
        client.record(device, 3, clear(1))?;
        client.submit(device, replaying(3))?;
        assert_eq!(device.read_texture(new)?.texels, RED.repeat(2));
    }
    Ok(())
}

#[test]
fn strict_keeps_what_a_replay_pinned_after_the_recording_goes_stale() -> Result {
    let device = &mut open(BackendKind::Null);
    let mut client = Client::new(device, Profile::Strict)?;
    client.guest.set_target(device, 1, 1, FORMAT)?;
    client
        .send(device, json!({"cmd": "CreateBuffer", "id": 1, "size": 4, "usage": ["COPY_DST"]}))?;
    client.record(device, 2, |encoder, pass| {
        let mut work = clear(0)(encoder, pass);
        let zeros = json!({"cmd": "ClearBuffer", "encoder_id": encoder, "buffer_id": 1});
        work.as_array_mut().unwrap().push(zeros);
        work
    })?;
    client.submit(device, replaying(2))?;
    client.guest.set_target(device, 2, 2, FORMAT)?;
    let destroy = json!({"cmd": "DestroyBuffer", "buffer_id": 1});
    assert_eq!(refusal(client.send(device, destroy)), "PINNED_BY_SUBMISSION");
    Ok(())
}

#[test]
fn a_recording_keeps_a_runtime_depth_that_the_session_has_dropped() -> Result {
    let device = &mut open(BackendKind::Null);
    let mut client = Client::new(device, Profile::Tracked)?;
    client.send(device, json!({"cmd": "CreateTexture", "id": 1, "dimension": "2d", "width": 1, "height": 1,
        "depth": 1, "format": FORMAT, "usage": ["RENDER_ATTACHMENT"], "mip_level_count": 1, "sample_count": 1}))?;
    client.record(device, 2, clear(1))?;
    for width in 2..12 {
        client.guest.set_target(device, width, 1, FORMAT)?;
        client.submit(device, clear(0))?;
    }
    client.submit(device, replaying(2))?;
    let before = live_objects(device);
    client.send(device, json!({"cmd": "DestroyRecording", "recording_id": 2}))?;
    device.wait_idle()?;
    assert_eq!(live_objects(device), before - 2);
    Ok(())
}
