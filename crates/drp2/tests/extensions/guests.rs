//! Sessions on a device that the host owns, with textures and buffers that it lends.

use drp2::{backend::BackendKind, command::TARGET_ID, *};
use serde_json::{Value, json};

use crate::{no_window::NoWindow, streams::*, support::*};

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const SHARED: BufferUsage = TRANSFER.union(BufferUsage::STORAGE);

fn texture(device: &mut Device) -> Result<Texture> {
    device.create_texture("host's", &TextureDesc::d2(1, 1, FORMAT, TextureUsage::RENDER_ATTACHMENT))
}

fn group() -> Value {
    json!({"cmd": "CreateBindGroup", "id": 3, "bind_group_layout_id": 2, "entries": [
        {"binding": 0, "binding_type": "storage_buffer", "resource_kind": "buffer", "resource_id": 1}]})
}

/// What [`double`] needs, to double the first word of buffer 1.
fn doubler() -> Value {
    let code = "@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n *= 2; }";
    json!([
        {"cmd": "CreateBindGroupLayout", "id": 2, "entries": [{"binding": 0, "binding_type": "storage_buffer"}]},
        group(),
        {"cmd": "CreateShaderModule", "id": 4, "stage": "COMPUTE", "format": "wgsl", "entry_point": "main", "code": code},
        {"cmd": "CreateComputePipeline", "id": 5, "compute_shader_module_id": 4, "bind_group_layout_ids": [2]},
    ])
}

fn double(encoder: Id, pass: Id) -> Value {
    json!([
        {"cmd": "BeginComputePass", "id": pass, "encoder_id": encoder},
        {"cmd": "SetPipeline", "pass_id": pass, "pipeline_id": 5},
        {"cmd": "SetBindGroup", "pass_id": pass, "slot": 0, "bind_group_id": 3},
        {"cmd": "DispatchWorkgroups", "pass_id": pass, "x": 1, "y": 1, "z": 1},
        {"cmd": "EndComputePass", "pass_id": pass},
    ])
}

#[test]
fn work_on_a_lent_buffer_is_in_order_with_the_hosts_and_follows_to_the_next() {
    on_each_gpu(|device| {
        let mut client = Client::new(device, Profile::Strict)?;
        for start in [3_u32, 5] {
            let buffer = device.create_buffer_with("host's", SHARED, &start.to_le_bytes())?;
            client.guest.attach_buffer(device, 1, buffer)?;
            if start == 3 {
                client.send(device, doubler())?;
            }
            client.submit(device, double)?;
            let copy = device.create_buffer("copy", 4, TRANSFER)?;
            submit(device, |encoder| encoder.copy_buffer_to_buffer(buffer, copy, 0))?;
            client.submit(device, double)?;
            assert_eq!(read_words(device, copy)?, [2 * start]);
            assert_eq!(read_words(device, buffer)?, [4 * start]);
            assert_eq!(refusal(device.release(buffer)), "OBJECT_HELD");
            client.guest.detach_all(device)?;
            device.release(buffer)?;
        }
        assert_eq!(refusal(client.submit(device, double)), "DESTROYED");
        Ok(())
    });
}

#[test]
fn each_frame_draws_to_the_hosts_texture_of_that_frame() {
    on_each_backend(|device| {
        let mut client = Client::new(device, Profile::Strict)?;
        let targets = [texture(device)?, texture(device)?];
        client.guest.attach_target(device, targets[0])?;
        client.send(device, view(1, 0, FORMAT))?;
        client.submit(device, clear(1))?;
        client.guest.attach_target(device, targets[1])?;
        assert_eq!(device.read_texture(targets[0])?.texels, RED);
        assert_eq!(device.read_texture(targets[1])?.texels, [0; 4]);
        device.release(targets[0])?;
        client.submit(device, clear(1))?;
        assert_eq!(client.guest.output(device), Some(targets[1]));
        client.guest.close(device);
        assert_eq!(live_objects(device), 1);
        assert_eq!(device.read_texture(targets[1])?.texels, RED);
        Ok(())
    });
}

#[test]
fn a_surfaces_image_can_be_presented_whatever_the_stream_left_open() -> Result {
    let device = &mut open(BackendKind::Null);
    let surface = device.create_surface("window", NoWindow, 2, 2)?;
    let mut client = Client::new(device, Profile::Strict)?;
    for frame in 0..20 {
        let image = device.acquire(surface)?.unwrap();
        client.guest.attach_target(device, image)?;
        if frame == 0 {
            let format = device.texture_desc(image)?.format;
            client.send(device, view(1, 0, format))?;
        }
        client.submit(device, clear(1))?;
        let unsubmitted = client.encode(device, clear(0))?;
        let left_open = client.encode(device, |encoder, pass| clear(1)(encoder, pass)[0].take());
        assert_eq!(refusal(left_open), "PASS_STILL_OPEN");
        client.guest.detach(device, TARGET_ID)?;
        device.present(surface)?;
        assert_eq!(refusal(client.send(device, queue_submit(unsubmitted))), "ALREADY_SUBMITTED");
        assert_eq!(live_objects(device), 2, "the surface, and the runtime's depth");
    }
    assert_eq!(refusal(client.submit(device, clear(0))), "NO_TARGET");
    Ok(())
}

#[test]
fn detaching_reaches_through_recordings_and_replaced_groups_and_spares_the_rest() -> Result {
    let device = &mut open(BackendKind::Null);
    let mut client = Client::new(device, Profile::Datoviz)?;
    let buffer = device.create_buffer("host's", 4, SHARED)?;
    client.guest.set_target(device, 1, 1, FORMAT)?;
    client.guest.attach_buffer(device, 1, buffer)?;
    client.send(device, doubler())?;
    client.record(device, 6, double)?;
    client.guest.attach_buffer(device, 1, buffer)?;
    let through_recording = client.encode(device, replaying(6))?;
    let through_group = client.encode(device, double)?;
    let unrelated = client.encode(device, clear(0))?;
    client.send(device, group())?;

    client.guest.detach(device, 1)?;
    device.release(buffer)?;
    for id in [through_recording, through_group] {
        assert_eq!(refusal(client.send(device, queue_submit(id))), "ALREADY_SUBMITTED");
    }
    client.send(device, queue_submit(unrelated))?;
    assert_eq!(refusal(client.submit(device, replaying(6))), "RECORDING_STALE");
    Ok(())
}

#[test]
fn neither_side_can_take_the_others_objects() -> Result {
    let device = &mut open(BackendKind::Null);
    let mut client = Client::new(device, Profile::Datoviz)?;
    let [lent, spare] = [(); 2].map(|()| device.create_buffer("host's", 4, SHARED).unwrap());
    let create = |id| json!({"cmd": "CreateBuffer", "id": id, "size": 4, "usage": ["STORAGE"]});
    client.guest.attach_buffer(device, 1, lent)?;
    client.send(device, create(2))?;
    client.guest.set_target(device, 1, 1, FORMAT)?;
    client.submit(device, clear(0))?;

    assert_eq!(refusal(client.send(device, create(1))), "DUPLICATE_ID");
    let destroy = json!({"cmd": "DestroyBuffer", "buffer_id": 1});
    assert_eq!(refusal(client.send(device, destroy)), "OBJECT_HELD");
    let mut guest = client.guest;
    let own = guest.output(device).unwrap();
    assert_eq!(refusal(guest.attach_buffer(device, 2, spare)), "DUPLICATE_ID");
    assert_eq!(refusal(guest.attach_buffer(device, 3, lent)), "DUPLICATE_ID");
    assert_eq!(refusal(guest.attach_target(device, own)), "DUPLICATE_ID");
    assert_eq!(refusal(guest.attach_buffer(device, TARGET_ID, spare)), "RESERVED_ID");
    device.release(spare)?;
    assert_eq!(refusal(guest.attach_buffer(device, 1, spare)), "INVALID_HANDLE");
    assert_eq!(refusal(guest.detach(&mut open(BackendKind::Null), 1)), "SESSION_DEVICE");
    guest.detach(device, TARGET_ID)?;
    assert_eq!(guest.output(device), Some(own));

    drop(guest);
    device.wait_idle()?;
    assert_eq!(live_objects(device), 1);
    device.release(lent)
}

#[test]
fn an_output_that_the_host_still_holds_goes_when_the_host_lets_go() -> Result {
    let device = &mut open(BackendKind::Null);
    let mut client = Client::new(device, Profile::Tracked)?;
    client.guest.set_target(device, 1, 1, FORMAT)?;
    client.submit(device, clear(0))?;
    let look = |client: &Client, device: &mut Device| {
        let output = client.guest.output(device).unwrap();
        device.create_texture_view("host's", output, &TextureViewDesc::default())
    };
    for _ in 0..3 {
        let view = look(&client, device)?;
        client.guest.set_target(device, 1, 1, FORMAT)?;
        device.release(view)?;
        device.wait_idle()?;
        assert_eq!(live_objects(device), 2, "the new target, and the runtime's depth");
    }
    let view = look(&client, device)?;
    client.guest.close(device);
    device.release(view)?;
    device.wait_idle()?;
    assert_eq!(live_objects(device), 0);
    Ok(())
}

/// One random step of a stream. Most are refused, which must change nothing either.
fn stumble(
    client: &mut Client,
    device: &mut Device,
    rng: &mut fastrand::Rng,
    work: &mut Vec<Id>,
) -> Result {
    let recording = rng.u64(7..10);
    let encoded = |rng: &mut fastrand::Rng| -> Box<dyn Fn(Id, Id) -> Value> {
        match rng.u8(..4) {
            0 => Box::new(double),
            1 => Box::new(clear(0)),
            2 => Box::new(clear(6)),
            _ => Box::new(replaying(recording)),
        }
    };
    let taken = |work: &mut Vec<Id>, index| {
        if work.is_empty() { 99 } else { work.swap_remove(index % work.len()) }
    };
    let command = match rng.u8(..12) {
        0..4 => return client.encode(device, encoded(rng)).map(|id| work.push(id)),
        4 => queue_submit(taken(work, rng.usize(..))),
        5 => json!({"cmd": "DiscardWork", "id": taken(work, rng.usize(..))}),
        6 | 7 => {
            json!({"cmd": "CreateRecording", "id": recording, "command_buffer_id": taken(work, rng.usize(..))})
        }
        8 => json!({"cmd": "DestroyRecording", "recording_id": recording}),
        9 => group(),
        10 => view(6, 0, FORMAT),
        _ => json!({"cmd": "DestroyTextureView", "id": 6}),
    };
    client.send(device, command)
}

#[test]
fn whatever_a_stream_does_the_host_gets_its_objects_back_and_nothing_leaks() -> Result {
    let mut accepted = 0;
    for seed in seeds(30) {
        let (device, rng) = (&mut open(BackendKind::Null), &mut fastrand::Rng::with_seed(seed));
        let mut client = Client::new(device, Profile::ALL[seed as usize % 3])?;
        let mut work = Vec::new();
        for frame in 0..6 {
            let (buffer, target) = (device.create_buffer("host's", 4, SHARED)?, texture(device)?);
            client.guest.attach_buffer(device, 1, buffer)?;
            client.guest.attach_target(device, target)?;
            if frame == 0 {
                client.send(device, doubler())?;
            }
            for _ in 0..25 {
                accepted += usize::from(stumble(&mut client, device, rng, &mut work).is_ok());
            }
            if rng.bool() {
                client.guest.set_target(device, 2, 2, FORMAT)?;
            } else {
                client.guest.detach(device, TARGET_ID)?;
            }
            device.release(target)?;
            client.guest.detach(device, 1)?;
            device.release(buffer)?;
        }
        client.guest.close(device);
        assert_eq!(live_objects(device), 0, "seed {seed}");
    }
    assert!(accepted > 1000, "only {accepted} steps were accepted");
    Ok(())
}
