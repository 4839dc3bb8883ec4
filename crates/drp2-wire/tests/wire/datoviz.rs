//! Datoviz's structs hold what they can, and refuse the rest.

use drp2_core::Command;
use drp2_wire::{
    dvzr,
    error::*,
    packet::{self, Packet},
};
use serde_json::{Value, json};

use crate::{SAMPLE, assert_refused, assert_round_trips, command, commands, read, sample};

#[test]
fn every_command_survives_every_format() {
    let sample = sample();
    let (first, second) = sample.split_at(13);
    assert_round_trips(&[first, &[], second]);
}

#[test]
fn commands_borrow_their_payloads_from_the_arena() {
    let Packet { bytes, arena } = Packet::new(&sample(), 0).unwrap();
    let commands = packet::read(&bytes, &arena).unwrap();
    let Command::WriteBuffer(write) = &commands[3] else { panic!("{:?}", commands[3]) };
    assert!(arena.as_ptr_range().contains(&write.data.as_ptr()));
    assert_refused(packet::read(&bytes, &arena[1..]), PACKET_FRAMING, "the arena's size");
}

/// The sample's first command of this name, with one field replaced.
fn changed(name: &str, field: &str, value: Value) -> Command<'static> {
    let mut lines = SAMPLE.lines().map(|line| line.parse::<Value>().unwrap());
    let mut json = lines.find(|json| json["cmd"] == name).unwrap();
    let (parent, key) = field.rsplit_once('/').unwrap();
    json.pointer_mut(parent).unwrap()[key] = value;
    command(&json.to_string())
}

#[test]
fn a_field_with_no_room_is_refused_and_not_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = dvzr::Writer::create(folder.path()).unwrap();
    let first = &sample()[..1];
    writer.write_frame(first, None).unwrap();
    let mut refuse = |command: Command<'static>, words: &str| {
        let frame = [first[0].clone(), command];
        assert_refused(Packet::new(&frame, 0).map_err(Error::from), NOT_ENCODABLE, words);
        assert_refused(writer.write_frame(&frame, None), NOT_ENCODABLE, "at command 1");
    };
    let readback = json!({"buffer_id": 1, "offset": 0, "size": 4});
    for (name, field, value) in [
        ("HelloRenderer", "/requested_features", json!(["x"])),
        ("RendererHelloReply", "/status", json!("error")),
        ("CreateBuffer", "/label", json!("x")),
        ("CreateTexture", "/mip_level_count", json!(2)),
        ("CreateTexture", "/dimension", json!("2d")),
        ("CreateSampler", "/address_mode_u", json!("repeat")),
        ("CreateSampler", "/compare", json!("less")),
        ("CreateShaderModule", "/entry_point", json!("vs")),
        ("CreateRenderPipeline", "/color_targets/0/write_mask", json!([])),
        ("CreateRenderPipeline", "/depth_stencil", json!({"format": "depth24plus"})),
        ("CreateComputePipeline", "/bind_group_layout_ids", json!([1, 2, 3, 4, 5])),
        ("BeginRenderPass", "/color_attachments/0/resolve_target_texture_id", json!(0)),
        (
            "BeginRenderPass",
            "/color_attachments/0/clear_value",
            json!({"r": 16_777_217, "g": 0, "b": 0, "a": 0}),
        ),
        ("SetViewport", "/max_depth", json!(0.5)),
        ("SetVertexBuffer", "/size", json!(4)),
        ("CopyBufferToTexture", "/bytes_per_row", json!(1_u64 << 32)),
        ("CopyTextureToBuffer", "/src_origin", json!({"x": 1, "y": 0, "z": 0})),
        ("QueueSubmit", "/command_buffer_ids", json!([1, 2])),
        ("QueueSubmit", "/readbacks", json!([readback, readback])),
    ] {
        refuse(
            changed(name, field, value),
            field.rsplit('/').next().unwrap().trim_start_matches("requested"),
        );
    }
    refuse(command(r#"{"cmd":"SetStencilReference","pass_id":1,"reference":1}"#), "SetStencil");
    writer.finish().unwrap();
    assert_eq!(commands(&read(folder.path()).unwrap()), [first]);
}
