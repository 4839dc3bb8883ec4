//! Each command, field and token needs its own extension, and no other will do.

use drp2::{
    backend::Null,
    command::{Extension, Features},
    wire::{dvzr, packet::Packet},
    *,
};
use serde_json::{Value, json};

use crate::streams::{decode, hello};

fn with(mut command: Value, field: &str, value: Value) -> Value {
    command[field] = value;
    command
}

fn additions() -> Vec<(Extension, Value)> {
    use Extension::*;
    let bare = json!({"cmd": "CreateRenderPipeline", "id": 1, "vertex_shader_module_id": 2,
        "vertex_buffer_slots": 0, "color_targets": [{"format": "rgba8unorm"}]});
    let render = |field, value| {
        with(with(bare.clone(), "fragment_shader_module_id", json!(3)), field, value)
    };
    let depth =
        |field| render("depth_stencil", with(json!({"format": "depth32float"}), field, json!(1)));
    let ranges = json!([{"stages": ["VERTEX", "COMPUTE"], "offset": 0, "size": 4}]);
    let compressed = json!("bc1-rgba-unorm");
    vec![
        (Passes, json!({"cmd": "GenerateMips", "encoder_id": 1, "texture_id": 2})),
        (Passes, json!({"cmd": "ClearBuffer", "encoder_id": 1, "buffer_id": 2})),
        (
            Passes,
            json!({"cmd": "BeginRenderPass", "id": 1, "encoder_id": 2, "color_attachments": [],
            "depth_stencil_attachment": {"texture_id": 3}}),
        ),
        (Passes, bare.clone()),
        (Passes, depth("stencil_read_mask")),
        (Passes, depth("stencil_write_mask")),
        (Passes, depth("depth_bias")),
        (Passes, depth("depth_bias_slope_scale")),
        (Passes, depth("depth_bias_clamp")),
        (
            PushConstants,
            json!({"cmd": "SetPushConstants", "pass_id": 1, "offset": 0, "data": "AAAAAA=="}),
        ),
        (PushConstants, render("push_constant_ranges", ranges.clone())),
        (
            PushConstants,
            json!({"cmd": "CreateComputePipeline", "id": 1, "compute_shader_module_id": 2,
            "push_constant_ranges": ranges}),
        ),
        (Formats, render("color_targets", json!([{"format": compressed}]))),
        (Formats, crate::streams::view(1, 2, TextureFormat::Bc7RgbaUnorm)),
        (
            Formats,
            json!({"cmd": "CreateTexture", "id": 1, "dimension": "2d", "width": 4, "height": 4, "depth": 1,
            "format": compressed, "usage": ["COPY_DST"], "mip_level_count": 1, "sample_count": 1}),
        ),
        (Indirect, json!({"cmd": "DrawIndirect", "pass_id": 1, "buffer_id": 2, "offset": 0})),
        (
            Indirect,
            json!({"cmd": "DrawIndexedIndirect", "pass_id": 1, "buffer_id": 2, "offset": 0}),
        ),
        (
            Indirect,
            json!({"cmd": "DispatchWorkgroupsIndirect", "pass_id": 1, "buffer_id": 2, "offset": 0}),
        ),
        (
            TextureArrays,
            json!({"cmd": "CreateBindGroupLayout", "id": 1,
            "entries": [{"binding": 0, "binding_type": "sampled_texture", "count": 1}]}),
        ),
        (
            TextureArrays,
            json!({"cmd": "CreateBindGroup", "id": 1, "bind_group_layout_id": 2, "entries": [{"binding": 0,
            "element": 1, "binding_type": "sampled_texture", "resource_kind": "texture", "resource_id": 3}]}),
        ),
        (Queries, json!({"cmd": "CreateQuerySet", "id": 1, "type": "occlusion", "count": 1})),
        (Queries, json!({"cmd": "DestroyQuerySet", "query_set_id": 1})),
        (
            Queries,
            json!({"cmd": "BeginOcclusionQuery", "pass_id": 1, "query_set_id": 2, "query_index": 0}),
        ),
        (Queries, json!({"cmd": "EndOcclusionQuery", "pass_id": 1})),
        (
            Queries,
            json!({"cmd": "WriteTimestamp", "encoder_id": 1, "query_set_id": 2, "query_index": 0}),
        ),
        (
            Queries,
            json!({"cmd": "ResolveQuerySet", "encoder_id": 1, "query_set_id": 2, "first_query": 0,
            "query_count": 1, "dst_buffer_id": 3, "dst_offset": 0}),
        ),
        (Recordings, json!({"cmd": "CreateRecording", "id": 1, "command_buffer_id": 2})),
        (Recordings, json!({"cmd": "ReplayRecording", "encoder_id": 1, "recording_id": 2})),
        (Recordings, json!({"cmd": "DestroyRecording", "recording_id": 1})),
    ]
}

fn session(profile: Profile, extensions: impl IntoIterator<Item = Extension>) -> Session<Null> {
    let options = SessionOptions { profile: Some(profile), peer: Peer::Live };
    let mut session = Session::new(Device::new(Null::new()), options);
    session.execute(&decode(&hello(extensions))).unwrap();
    session
}

#[test]
fn what_was_not_requested_is_refused_by_name_in_every_profile() {
    for (extension, command) in additions() {
        for &profile in Profile::ALL {
            let others = Extension::ALL.iter().copied().filter(|&other| other != extension);
            let error = session(profile, others).execute(&decode(&command)).unwrap_err();
            assert_eq!(error.code(), Code::FeatureRequired, "{error}");
            assert!(error.message().contains(extension.token()), "{error}");

            let granted = session(profile, [extension]).execute(&decode(&command));
            assert!(
                granted.err().is_none_or(|error| error.phase() == Phase::Semantic),
                "{command}"
            );
        }
    }
}

#[test]
fn only_the_datoviz_profile_takes_plain_formats_unasked() {
    let attributes = json!([{"format": "unorm8", "offset": 0, "shader_location": 0}]);
    let pipeline = json!({"cmd": "CreateRenderPipeline", "id": 1, "vertex_shader_module_id": 2,
        "fragment_shader_module_id": 3, "vertex_buffer_slots": 1});
    for command in [
        with(
            pipeline.clone(),
            "vertex_buffers",
            json!([{"array_stride": 4, "attributes": attributes}]),
        ),
        with(pipeline.clone(), "color_targets", json!([{"format": "r8unorm"}])),
        with(pipeline, "depth_stencil", json!({"format": "depth16unorm"})),
    ] {
        let rule = |profile| session(profile, []).execute(&decode(&command)).unwrap_err().rule.id;
        let rules: Vec<_> = Profile::ALL.iter().copied().map(rule).collect();
        assert_eq!(rules, ["NEEDS_EXTENSION", "NEEDS_EXTENSION", "UNKNOWN_ID"], "{command}");
    }
}

#[test]
fn packets_and_dvzr_refuse_all_of_it_and_json_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = dvzr::Writer::create(folder.path()).unwrap();
    for (_, json) in additions() {
        let command = [decode(&json)];
        assert!(Packet::new(&command, 0).is_err(), "{json}");
        assert!(writer.write_frame(&command, None).is_err(), "{json}");
        assert_eq!(decode(&serde_json::to_value(&command[0]).unwrap()), command[0]);
    }
}

#[test]
fn the_handshake_grants_each_name_that_the_manual_gives() -> Result {
    let manual = include_str!("../../../../docs/extensions.md");
    let headings = manual.lines().filter_map(|line| line.strip_prefix("## "));
    let mut documented: Vec<_> = headings.map(|name| name.trim_matches('`')).collect();
    let reply = session(Profile::Strict, Extension::ALL.iter().copied()).wait_reply()?.unwrap();
    let Command::RendererHelloReply(reply) = reply.command else { panic!("{reply:?}") };
    let Features::Names(mut granted) = reply.enabled_features else { panic!("bits grant nothing") };
    documented.sort_unstable();
    granted.sort_unstable();
    assert_eq!(granted, documented);
    Ok(())
}

#[test]
fn a_shader_that_needs_an_extension_is_refused_and_leaves_nothing() {
    let array =
        "enable wgpu_binding_array; @group(0) @binding(0) var t: binding_array<texture_2d<f32>, 2>;
        @fragment fn main() -> @location(0) vec4f { return textureLoad(t[1], vec2u(), 0); }";
    let pushed =
        "var<immediate> color: vec4f; @fragment fn main() -> @location(0) vec4f { return color; }";
    for (extension, code) in [(Extension::TextureArrays, array), (Extension::PushConstants, pushed)]
    {
        let create = decode(&json!({"cmd": "CreateShaderModule", "id": 1, "stage": "FRAGMENT",
            "format": "wgsl", "entry_point": "main", "code": code}));
        let mut plain = session(Profile::Datoviz, []);
        let error = plain.execute(&create).unwrap_err();
        assert!(error.message().contains(extension.token()), "{error}");
        assert_eq!(plain.device().counters().live.objects, 0);
        session(Profile::Strict, [extension]).execute(&create).unwrap();
    }
}
