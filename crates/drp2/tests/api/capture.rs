//! Recordings of sessions and captures of devices. The differential tests replay many more.

use std::{fs::File, io};

use drp2::{
    backend::{BackendKind, Capture},
    wire::Input,
    *,
};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    sessions::{clear, hello, live, run},
    support::*,
};

pub(crate) fn scratch() -> (File, tempfile::TempPath) {
    NamedTempFile::new().unwrap().into_parts()
}

pub(crate) fn input(path: &std::path::Path) -> Input {
    Input::open(path, &Default::default()).unwrap()
}

#[test]
fn a_live_session_replays_with_its_resizes_and_without_its_refusals() -> Result {
    let (kind, (file, path)) = (BackendKind::ALL[0], scratch());
    let mut session = live(kind);
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    session.capture_to(file)?;
    run(&mut session, hello(&["drp2rs.tracked.v1"]))?;
    let create =
        json!([{"cmd": "CreateBuffer", "id": 1, "size": 3, "usage": ["COPY_DST", "MAP_READ"]}]);
    run(&mut session, create.clone())?;
    assert_eq!(refusal(run(&mut session, create)), "DUPLICATE_ID");
    let read = json!([{"buffer_id": 1, "offset": 0, "size": 3}]);
    run(&mut session, clear(10, 0.0, read.clone()))?;
    session.set_target(2, 1, TextureFormat::Bgra8Unorm)?;
    run(
        &mut session,
        json!([{"cmd": "WriteBuffer", "buffer_id": 1, "offset": 0, "size": 3, "data": "AQID"}]),
    )?;
    run(&mut session, clear(20, 1.0, read))?;
    run(&mut session, json!([{"cmd": "DestroyBuffer", "buffer_id": 1}]))?;
    session.stop_capture()?;

    let (mut replayed, readbacks) = replay(kind.open(None)?, input(&path)).unwrap();
    assert_eq!(readbacks, [Some(vec![0, 0, 0]), Some(vec![1, 2, 3])]);
    assert_eq!(replayed.read_output()?.unwrap().texels, [0, 0, 255, 255].repeat(2));
    assert_eq!(replayed.device().counters().live.objects, 1);
    Ok(())
}

#[test]
fn a_capture_holds_what_only_the_typed_api_can_say() -> Result {
    const SHADE: &str = "@fragment fn main() -> @builtin(frag_depth) f32 { return 0.25; }";
    let (kind, (file, path)) = (BackendKind::ALL[0], scratch());
    let mut device = Device::new(Capture::new(kind.open(None)?, file)?);
    device.create_buffer("no usage", 4, BufferUsage::empty())?;
    let format = TextureFormat::Depth32Float;
    let depth = device
        .create_texture("", &TextureDesc::d2(2, 1, format, TextureUsage::RENDER_ATTACHMENT))?;
    let layout = device.create_bind_group_layout("empty", &[])?;
    let group = device.create_bind_group("empty", layout, &[])?;
    let vertex = shader(&mut device, ShaderStage::Vertex, COVER)?;
    let state = RenderState {
        color_targets: Vec::new(),
        depth_stencil: Some(DepthStencilState::depth(format, CompareFunction::Less)),
        ..RenderState::default()
    };
    let fragment = shader(&mut device, ShaderStage::Fragment, SHADE)?;
    let desc = RenderPipelineDesc {
        vertex,
        fragment: Some(fragment),
        bind_group_layouts: &[layout],
        state,
    };
    let pipeline = device.create_render_pipeline("depth only", &desc)?;
    submit(&mut device, |encoder| {
        let depth_stencil_attachment = Some(DepthStencilAttachment::clear(depth, 1.0));
        let desc = RenderPassDesc { depth_stencil_attachment, ..RenderPassDesc::default() };
        let mut pass = encoder.render_pass("shadow", &desc)?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_scissor(Rect { x: 1, y: 0, width: 9, height: 9 })?;
        pass.draw(0..3, 0..1)
    })?;
    device.read_texture(depth)?;

    // The device is still open, as that of a program that crashed would be.
    let (_, readbacks) = replay(kind.open(None)?, input(&path)).unwrap();
    let expected = bytemuck::cast_slice(&[1.0_f32, 0.25]).to_vec();
    assert_eq!(readbacks, [kind.can_draw().then_some(expected)]);
    Ok(())
}

#[test]
fn a_full_disk_is_reported_once_and_the_work_goes_on() -> Result {
    let full_disk = || io::Cursor::new([0_u8; 600]);
    let mut device = Device::new(Capture::new(BackendKind::ALL[0].open(None)?, full_disk())?);
    let buffer = device.create_buffer_with("", TRANSFER, &[1; 900])?;
    assert_eq!(refusal(device.flush()), "CAPTURE_WRITE");
    assert_eq!(device.read_buffer(buffer)?, [1; 900]);

    let mut session = live(BackendKind::ALL[0]);
    session.capture_to(full_disk())?;
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    run(&mut session, hello(&[]))?;
    assert_eq!(refusal(run(&mut session, clear(1, 1.0, json!([])))), "CAPTURE_WRITE");
    assert_eq!(session.read_output()?.unwrap().texels, [255, 0, 0, 255]);
    run(&mut session, clear(4, 0.0, json!([])))
}
