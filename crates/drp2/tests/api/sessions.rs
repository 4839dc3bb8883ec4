//! What a session does that no file of commands can show.

use drp2::{
    backend::BackendKind,
    wire::json::{Dialect, read_command},
    *,
};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn live(kind: BackendKind) -> Session {
    Session::new(open(kind), SessionOptions { profile: None, peer: Peer::Live })
}

pub(crate) fn run(session: &mut Session, commands: Value) -> Result {
    let decode = |command: &Value| read_command(&command.to_string(), Dialect::Standard, None);
    let commands = commands.as_array().unwrap().iter().map(decode);
    session.execute_batch(&commands.collect::<Result<Vec<_>, _>>().unwrap())
}

pub(crate) fn hello(features: &[&str]) -> Value {
    let version = json!({"major": 2, "minor": 0});
    json!([{"cmd": "HelloRenderer", "version": version, "requested_features": features}])
}

/// Clears the target, with the ids from `id` to `id + 2`.
pub(crate) fn clear(id: Id, red: f32, readbacks: Value) -> Value {
    let color = json!({"r": red, "g": 0, "b": 0, "a": 1});
    let attachment =
        json!({"texture_id": 0, "load_op": "clear", "store_op": "store", "clear_value": color});
    json!([
        {"cmd": "BeginCommandEncoder", "id": id},
        {"cmd": "BeginRenderPass", "id": id + 1, "encoder_id": id, "color_attachments": [attachment]},
        {"cmd": "EndRenderPass", "pass_id": id + 1},
        {"cmd": "FinishCommandEncoder", "encoder_id": id, "command_buffer_id": id + 2},
        {"cmd": "QueueSubmit", "command_buffer_ids": [id + 2], "submission_id": 1, "readbacks": readbacks},
    ])
}

fn any_live() -> Session {
    live(*BackendKind::ALL.last().unwrap())
}

#[test]
fn the_handshake_grants_the_features_that_it_knows() -> Result {
    let mut session = any_live();
    run(&mut session, hello(&["unheard.of", "drp2rs.tracked.v1"]))?;
    let Command::RendererHelloReply(reply) = session.wait_reply()?.unwrap().command else {
        panic!("the first reply is the handshake's");
    };
    assert_eq!(reply.enabled_features, command::Features::Names(vec!["drp2rs.tracked.v1".into()]));
    assert_eq!(session.profile(), Profile::Tracked);
    Ok(())
}

#[test]
fn the_relaxed_schema_must_be_asked_for() -> Result {
    let empty_layout = json!([{"cmd": "CreateBindGroupLayout", "id": 1, "entries": []}]);
    let (mut plain, mut relaxed) = (any_live(), any_live());
    run(&mut plain, hello(&[]))?;
    assert_eq!(run(&mut plain, empty_layout.clone()).unwrap_err().rule.phase, Phase::Schema);
    run(&mut relaxed, hello(&["drp2rs.relaxed.v1", "drp2rs.passes.v1"]))?;
    run(&mut relaxed, empty_layout)?;
    let nothing_attached = json!([
        {"cmd": "BeginCommandEncoder", "id": 2},
        {"cmd": "BeginRenderPass", "id": 3, "encoder_id": 2, "color_attachments": [],
            "depth_stencil_attachment": {"texture_id": 0}},
    ]);
    assert_eq!(refusal(run(&mut relaxed, nothing_attached)), "ATTACHMENT_SET");
    Ok(())
}

#[test]
fn a_session_goes_on_after_a_refusal_that_says_where_and_why() -> Result {
    let mut session = any_live();
    run(&mut session, hello(&[]))?;
    let error = run(
        &mut session,
        json!([
            {"cmd": "CreateBuffer", "id": 7, "size": 2, "usage": ["COPY_DST"], "label": "tiny"},
            {"cmd": "WriteBuffer", "buffer_id": 7, "offset": 0, "size": 3, "data": "AQID"},
        ]),
    )
    .unwrap_err();
    assert_eq!((error.code(), error.command_index), (Code::OutOfRange, Some(2)));
    let text = error.to_string();
    for part in ["WriteBuffer", "buffer 7", "\"tiny\"", "at most 2", "larger buffer"] {
        assert!(text.contains(part), "{part} is not in: {text}");
    }
    run(&mut session, json!([{"cmd": "DestroyBuffer", "buffer_id": 7}]))?;
    assert_eq!((session.command_count(), session.device().counters().live.objects), (4, 0));
    Ok(())
}

#[test]
fn the_target_can_be_resized_between_frames() -> Result {
    for &kind in BackendKind::ALL {
        let mut session = live(kind);
        run(&mut session, hello(&[]))?;
        assert_eq!(session.read_output()?, None);
        for width in 1..20 {
            session.set_target(width, 1, TextureFormat::Rgba8Unorm)?;
            run(&mut session, clear(u64::from(width) * 3, 1.0, json!([])))?;
        }
        assert_eq!(session.read_output()?.unwrap().texels, [255, 0, 0, 255].repeat(19));
        assert_eq!(
            (session.device().counters().live.objects, session.device().counters().retired.objects),
            (1, 0)
        );
    }
    Ok(())
}

#[cfg(feature = "null")]
#[test]
fn the_submits_of_a_batch_reach_the_backend_together_before_it_returns() -> Result {
    let null = backend::Null::new();
    let control = null.control();
    let options = SessionOptions { profile: None, peer: Peer::Live };
    let mut session = Session::new(Device::new(null.into()), options);
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    run(&mut session, hello(&[]))?;
    let frames = (1..=5).flat_map(|n| clear(n * 3, 0.0, json!([])).as_array().unwrap().clone());
    let refused = json!({"cmd": "DestroyBuffer", "buffer_id": 99});
    assert_eq!(refusal(run(&mut session, frames.chain([refused]).collect())), "UNKNOWN_ID");
    assert_eq!(control.submitted(), Serial(1));
    Ok(())
}

#[test]
fn a_refused_command_does_not_end_the_handshake() -> Result {
    let mut session = any_live();
    run(&mut session, hello(&[]))?;
    assert_eq!(
        refusal(run(&mut session, json!([{"cmd": "DestroyBuffer", "buffer_id": 1}]))),
        "UNKNOWN_ID"
    );
    let version = json!({"major": 2, "minor": 0});
    run(&mut session, json!([{"cmd": "RendererHelloReply", "version": version, "status": "ok"}]))
}

#[test]
fn a_refused_pass_leaves_no_runtime_depth() -> Result {
    let mut session = any_live();
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    run(&mut session, hello(&[]))?;
    let mut frame = clear(1, 0.0, json!([]));
    frame[1]["depth_stencil_attachment"] = json!({"texture_id": 0});
    frame[1]["id"] = json!(1);
    assert_eq!(refusal(run(&mut session, frame)), "DUPLICATE_ID");
    assert_eq!(session.device().counters().live.objects, 1);
    Ok(())
}

#[test]
fn a_submission_whose_readbacks_do_not_fit_runs_nothing() -> Result {
    let mut session = any_live();
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    run(&mut session, hello(&[]))?;
    let size = 64 << 20;
    run(
        &mut session,
        json!([{"cmd": "CreateBuffer", "id": 9, "size": size, "usage": ["MAP_READ"]}]),
    )?;
    let count = session.device().capabilities().limits.max_memory_size / size;
    let readbacks = vec![json!({"buffer_id": 9, "offset": 0, "size": size}); count as usize];
    assert_eq!(refusal(run(&mut session, clear(1, 1.0, readbacks.into()))), "OBJECT_BUDGET");
    assert_eq!(session.read_output()?, None);
    run(&mut session, json!([{"cmd": "QueueSubmit", "command_buffer_ids": [3]}]))
}

#[test]
fn replaced_objects_go_with_the_last_work_that_holds_them() -> Result {
    let mut session = any_live();
    run(&mut session, hello(&["drp2rs.datoviz.v1"]))?;
    let buffer = json!({"cmd": "CreateBuffer", "id": 1, "size": 16, "usage": ["UNIFORM"]});
    let group = json!({"cmd": "CreateBindGroup", "id": 3, "bind_group_layout_id": 2, "entries": [
        {"binding": 0, "binding_type": "uniform_buffer", "resource_kind": "buffer", "resource_id": 1}]});
    run(
        &mut session,
        json!([
            buffer,
            {"cmd": "CreateBindGroupLayout", "id": 2, "entries": [{"binding": 0, "binding_type": "uniform_buffer"}]},
            group,
            {"cmd": "CreateShaderModule", "id": 4, "stage": "COMPUTE", "format": "wgsl",
                "entry_point": "main", "code": "@compute @workgroup_size(1) fn main() {}"},
            {"cmd": "CreateComputePipeline", "id": 5, "compute_shader_module_id": 4, "bind_group_layout_ids": [2]},
        ]),
    )?;
    for id in [10, 20] {
        run(
            &mut session,
            json!([
                {"cmd": "BeginCommandEncoder", "id": id},
                {"cmd": "BeginComputePass", "id": id + 1, "encoder_id": id},
                {"cmd": "SetPipeline", "pass_id": id + 1, "pipeline_id": 5},
                {"cmd": "SetBindGroup", "pass_id": id + 1, "slot": 0, "bind_group_id": 3},
                {"cmd": "EndComputePass", "pass_id": id + 1},
                {"cmd": "FinishCommandEncoder", "encoder_id": id, "command_buffer_id": id + 2},
                group,
            ]),
        )?;
    }
    let mut live_after = |command: Value| {
        run(&mut session, json!([command])).map(|()| session.device().counters().live.objects)
    };
    // Two old groups hold the old buffer, and the newest group is dormant.
    assert_eq!(live_after(buffer)?, 7);
    assert_eq!(live_after(json!({"cmd": "QueueSubmit", "command_buffer_ids": [22]}))?, 6);
    assert_eq!(live_after(json!({"cmd": "DiscardWork", "id": 12}))?, 4);
    Ok(())
}
