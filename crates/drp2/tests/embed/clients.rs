//! DRP2 streams on the host's objects.

use std::collections::HashSet;

use drp2::wire::json::{Dialect, read_command};

use crate::{example, rig::*};

#[test]
fn the_example_draws_a_stream_between_the_hosts_own_draws() {
    on_host(|rig| {
        let picture = example::draw(rig.host, || Ok(rig.device())).unwrap();
        let pixels = picture.as_chunks::<4>().0;
        let column = |x| pixels.iter().skip(x).step_by(example::SIZE.width as usize);
        let (is_dot, is_frame) =
            (|it: &[u8; 4]| it[2] == 255, |it: &[u8; 4]| it[..3] == [255, 153, 51]);
        let paper = column(100).filter(|it| !is_dot(it) && !is_frame(it));
        assert!(paper.collect::<HashSet<_>>().len() > 20, "the host's paper lies under the stream");
        assert!(column(600).any(is_dot), "the stream is drawn");
        assert!(column(624).all(is_frame), "the host's cursor lies over it");
        Ok(())
    });
}

#[test]
fn a_stream_is_held_to_the_grant_and_cannot_destroy_what_is_lent() {
    const START: &str = r#"{"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}}"#;
    const CLEAR: &str = r#"{"cmd": "BeginCommandEncoder", "id": 2}
        {"cmd": "BeginRenderPass", "id": 3, "encoder_id": 2, "color_attachments": [{"texture_id": 0, "load_op": "clear", "store_op": "store", "clear_value": {"r": 1, "g": 1, "b": 1, "a": 1}}]}
        {"cmd": "EndRenderPass", "pass_id": 3}
        {"cmd": "FinishCommandEncoder", "encoder_id": 2, "command_buffer_id": 4}
        {"cmd": "QueueSubmit", "command_buffer_ids": [4]}"#;
    const WRITE: &str =
        r#"{"cmd": "WriteBuffer", "buffer_id": 1, "offset": 0, "size": 3, "data": "AQID"}"#;
    const DESTROY: &str = r#"{"cmd": "DestroyBuffer", "buffer_id": 1}"#;
    on_host(|rig| {
        let (image, buffer) = (rig.image(DRAWN), rig.buffer(&[0; 4]));
        let device = &mut rig.device();
        for (grant, texels, bytes) in
            [(Grant::READ, HOSTS, [0; 4]), (Grant::WRITE, [255; 8], [1, 2, 3, 0])]
        {
            let options = SessionOptions { profile: Some(Profile::Tracked), peer: Peer::Live };
            let mut session = GuestSession::new(device, options);
            let target = device.borrow_for_frame("", truly(image.offer(DRAWN, grant)))?;
            let lent = device.borrow_for_frame("", truly(buffer.offer(grant)))?;
            session.attach_target(device, target)?;
            session.attach_buffer(device, 1, lent)?;
            let mut run = |lines: &str| {
                let read = |line| read_command(line, Dialect::Standard, None).unwrap();
                session.execute_batch(device, &lines.lines().map(read).collect::<Vec<_>>())
            };
            run(START)?;
            let refused = [run(CLEAR), run(WRITE)].map(|it| it.err().map(|error| error.rule.id));
            assert_eq!(refused, [(grant == Grant::READ).then_some("LOAN_GRANT"); 2]);
            let again = run(CLEAR.lines().last().unwrap()).unwrap_err().rule.id;
            assert_eq!(
                again,
                refused[0].unwrap_or("ALREADY_SUBMITTED"),
                "a refusal keeps the work"
            );
            assert!(run(DESTROY).is_err());
            session.close(device);
            device.end_frame().and_then(|serial| device.wait(serial))?;
            assert_eq!((image.read(DRAWN), buffer.read()), (texels.into(), bytes.into()));
        }
        Ok(())
    });
}

#[test]
fn what_a_residency_uploads_into_a_dropped_command_buffer_still_arrives() {
    use drp2::residency::{Budget, Contents, Residency};
    on_host(|rig| {
        let device = &mut rig.device();
        // Three frames' worth, and the last two are dropped.
        let mut residency = Residency::new(Budget { memory_bytes: 1 << 20, frame_bytes: 48 });
        let bytes: Vec<u8> = (1..=84).collect();
        let desc = TextureDesc { size: Extent3d::d2(4, 4), mip_level_count: 3, ..desc() };
        let page = residency.add_texture("", &desc, Contents::bytes(&bytes[..]))?;
        let mesh = residency.add_buffer("", 60, TRANSFER, Contents::bytes(&bytes[..60]))?;
        residency.pin(page).and(residency.pin(mesh))?;
        for is_submitted in [true, false, false] {
            rig.hosted(device, is_submitted, |device| residency.update(device))?;
        }
        let (page, mesh) = (residency.get(device, page)?.unwrap(), residency.get(device, mesh)?);
        let level = |mip_level| device.read_texture(TextureRegion { mip_level, ..page.into() });
        let levels = (0..3).map(level).collect::<Result<Vec<_>>>()?;
        assert_eq!(levels.into_iter().flat_map(|level| level.texels).collect::<Vec<_>>(), bytes);
        assert_eq!(device.read_buffer(mesh.unwrap())?, bytes[..60]);
        Ok(())
    });
}

#[test]
fn a_reply_that_is_waited_for_too_early_is_kept() {
    const READ: &str = r#"{"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}}
        {"cmd": "BeginCommandEncoder", "id": 2}
        {"cmd": "FinishCommandEncoder", "encoder_id": 2, "command_buffer_id": 3}
        {"cmd": "QueueSubmit", "command_buffer_ids": [3], "submission_id": 4, "readbacks": [{"buffer_id": 1, "offset": 0, "size": 4}]}
        {"cmd": "WaitForSubmission", "submission_id": 4}"#;
    on_host(|rig| {
        let device = &mut rig.device();
        let options = SessionOptions { profile: Some(Profile::Tracked), peer: Peer::Live };
        let (mut session, ours) = (GuestSession::new(device, options), storage(device, 4)?);
        session.attach_buffer(device, 1, ours)?;
        let read = |line| read_command(line, Dialect::Standard, None).unwrap();
        rig.hosted(device, true, |device| {
            session.execute_batch(device, &READ.lines().map(read).collect::<Vec<_>>())?;
            session.wait_reply(device)?.expect("the greeting");
            (0..2).for_each(|_| assert_eq!(refusal(session.wait_reply(device)), "HOST_COMMANDS"));
            Ok(())
        })?;
        let replies: Vec<_> = std::iter::from_fn(|| session.wait_reply(device).unwrap()).collect();
        let kinds = replies.iter().map(|reply| &reply.command).collect::<Vec<_>>();
        assert!(matches!(kinds[..], [Command::QueueSubmitReply(_), Command::SubmissionStatus(_)]));
        Ok(())
    });
}
