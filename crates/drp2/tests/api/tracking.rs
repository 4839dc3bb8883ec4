//! Completion and discarding, as the tracked profile gives them to protocol clients.

use drp2::{
    backend::Completion,
    command::{SubmissionState, SubmissionStatus},
    *,
};
use serde_json::json;

use crate::{
    sessions::{clear, hello, run},
    support::*,
};

fn tracked(device: Device) -> Result<Session> {
    let mut session = Session::new(device, SessionOptions { profile: None, peer: Peer::Live });
    session.set_target(1, 1, TextureFormat::Rgba8Unorm)?;
    run(&mut session, hello(&["drp2rs.tracked.v1"]))?;
    session.wait_reply().map(|_| session)
}

fn state(reply: Option<Reply>) -> Option<SubmissionState> {
    match reply?.command {
        Command::SubmissionStatus(SubmissionStatus { submission_id: 1, state }) => Some(state),
        other => panic!("{other:?}"),
    }
}

#[test]
fn done_timed_out_and_lost_are_three_answers() {
    let wait = || json!([{"cmd": "WaitForSubmission", "submission_id": 1}]);
    let wait_ms =
        |ms: u64| json!([{"cmd": "WaitForSubmission", "submission_id": 1, "timeout_ms": ms}]);
    on_each_steered(Completion::Manual, |device, control| {
        let mut session = tracked(device)?;
        assert_eq!(refusal(run(&mut session, wait())), "SERIAL_UNKNOWN");
        run(&mut session, clear(10, 0.0, json!([])))?;
        run(&mut session, wait_ms(0))?;
        assert_eq!(state(session.poll_reply()?), Some(SubmissionState::TimedOut));
        run(&mut session, wait_ms(2))?;
        assert_eq!(state(session.wait_reply()?), Some(SubmissionState::TimedOut));
        run(&mut session, wait_ms(u64::MAX))?;
        assert_eq!(state(session.poll_reply()?), None);
        control.complete(control.submitted());
        assert_eq!(state(session.wait_reply()?), Some(SubmissionState::Done));

        run(&mut session, clear(20, 0.0, json!([])))?;
        run(&mut session, wait())?;
        control.lose_device();
        assert_eq!(state(session.wait_reply()?), Some(SubmissionState::Lost));
        Ok(())
    });
}

#[test]
fn a_loss_ends_each_reply_once_and_the_device_serves_another_session() {
    on_each_steered(Completion::OnWait, |device, control| {
        let mut session = tracked(device)?;
        let create = || json!([{"cmd": "CreateBuffer", "id": 1, "size": 4, "usage": ["MAP_READ"]}]);
        let read = || json!([{"buffer_id": 1, "offset": 0, "size": 4}]);
        run(&mut session, create())?;
        [10, 20, 30].into_iter().try_for_each(|id| run(&mut session, clear(id, 0.0, read())))?;
        control.lose_device();
        assert_eq!(refusal(session.poll_reply()), "DEVICE_LOST");
        assert_eq!([(); 2].map(|()| refusal(session.wait_reply())), ["DEVICE_LOST"; 2]);
        assert_eq!(session.wait_reply()?, None);

        let mut device = session.close();
        device.recover()?;
        let mut session = tracked(device)?;
        run(&mut session, create())?;
        run(&mut session, clear(10, 1.0, read()))?;
        assert_eq!(session.read_output()?.unwrap().texels, [255, 0, 0, 255]);
        assert!(session.close().shutdown().is_clean());
        Ok(())
    });
}

#[test]
fn a_poll_does_not_wait_for_room_in_a_full_queue() {
    on_each_steered(Completion::Manual, |device, control| {
        let mut session = tracked(device)?;
        for frame in 1..=256 {
            run(&mut session, clear(frame * 10, 0.0, json!([])))?;
        }
        run(
            &mut session,
            json!([
                {"cmd": "CreateBuffer", "id": 1, "size": 1, "usage": ["COPY_DST"]},
                {"cmd": "WriteBuffer", "buffer_id": 1, "offset": 0, "size": 1, "data": "AQ=="},
                {"cmd": "WaitForSubmission", "submission_id": 1, "timeout_ms": 0},
            ]),
        )?;
        assert_eq!(state(session.poll_reply()?), Some(SubmissionState::TimedOut));
        assert_eq!(control.submitted(), Serial(256));
        control.set_completion(Completion::OnWait);
        Ok(())
    });
}
