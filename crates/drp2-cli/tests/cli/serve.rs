//! `serve`, as a client on the other end of a pipe sees it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{GPU_BACKENDS, Output, Sandbox, all_backends, repository, streams::*};

/// This limit only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(60);

struct Client {
    server: Child,
    replies: Receiver<Value>,
}

impl Client {
    fn new(sandbox: &Sandbox, options: &str) -> Self {
        let mut command = sandbox.command(&format!("serve {options}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, replies) = mpsc::channel();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        thread::spawn(move || {
            lines.try_for_each(|line| sender.send(line.unwrap().parse().unwrap()))
        });
        Self { server, replies }
    }

    fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    fn send(&mut self, commands: &[Value]) {
        self.send_bytes(
            commands.iter().map(|c| c.to_string() + "\n").collect::<String>().as_bytes(),
        );
    }

    #[track_caller]
    fn receive(&self, name: &str) -> Value {
        let reply = self.replies.recv_timeout(HANG).unwrap();
        assert_eq!(reply["cmd"], name, "{reply}");
        reply
    }

    fn finish(mut self) -> Option<i32> {
        let status = self.server.wait().unwrap();
        assert_eq!(self.replies.iter().next(), None);
        status.code()
    }
}

#[test]
fn replies_and_errors_come_in_order_without_more_input() {
    for backend in all_backends() {
        let sandbox = Sandbox::new();
        let mut client = Client::new(&sandbox, &format!("--backend {backend}"));
        client.send(&[hello()]);
        assert_eq!(client.receive("RendererHelloReply")["status"], "ok");

        let refused = vec![write(1, 4), write(1, 0)];
        client.send(
            &[vec![buffer(1)], submit(10, vec![], Some(1)), refused, submit(20, vec![], Some(1))]
                .concat(),
        );
        // Half of a line must not hold back the replies to those before it.
        client.send_bytes(b"{\"cmd\":");
        assert_eq!(client.receive("QueueSubmitReply")["readbacks"][0]["data"], "AAAAAA==");
        let error = client.receive("Error");
        assert_eq!(
            [&error["code"], &error["failed_cmd"]],
            ["DRP2_ERR_OUT_OF_RANGE", "WriteBuffer"]
        );
        assert_eq!(client.receive("QueueSubmitReply")["readbacks"][0]["data"], "AQIDBA==");

        client.send_bytes(b"\"Present\"}\r\n\n\xff\nnot json\n");
        assert_eq!(client.receive("Error")["code"], "DRP2_ERR_UNKNOWN_COMMAND");
        assert!(client.receive("Error")["message"].as_str().unwrap().contains("UTF-8"));
        assert!(client.receive("Error")["message"].as_str().unwrap().contains("JSON"));
        client.send(&submit(30, vec![], Some(1)));
        assert_eq!(client.receive("QueueSubmitReply")["submission_id"], 30);
        assert_eq!(client.finish(), Some(1));
    }
}

#[test]
fn a_transcript_can_be_piped_in_and_its_picture_saved() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(
        &sandbox,
        "--backend null --size 2x1 --profile datoviz --target-format rgba8unorm -o out.png",
    );
    client.send_bytes("\u{feff}".as_bytes());
    client.send(stream(submit(10, clear(10, 0), None))["commands"].as_array().unwrap());
    client.receive("RendererHelloReply");
    assert_eq!(client.finish(), Some(0));
    assert_eq!(sandbox.picture("out.png").pixels, [ORANGE; 2]);
}

#[test]
fn the_handshake_can_ask_for_completion_tracking() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox, "--backend null");
    let features = json!([drp2::Profile::Tracked.feature()]);
    client.send(&[
        with(hello(), "requested_features", features.clone()),
        texture(1, 1, 1, "rgba8unorm"),
    ]);
    assert_eq!(client.receive("RendererHelloReply")["enabled_features"], features);
    client.send(&submit(10, clear(10, 1), None));
    client.send(&[json!({"cmd": "DestroyTexture", "texture_id": 1})]);
    assert_eq!(client.finish(), Some(0));
}

#[test]
fn a_client_may_write_everything_before_it_reads_anything() {
    const COUNT: usize = 5000;
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("serve --backend null");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, (sender, written)) = (server.stdin.take().unwrap(), mpsc::channel());
    let lines = format!("{}\n", write(1, 0)).repeat(COUNT);
    thread::spawn(move || sender.send(input.write_all(lines.as_bytes())));
    written.recv_timeout(HANG).unwrap().unwrap();
    let replies = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(replies.lines().count(), COUNT);
    assert!(replies.lines().last().unwrap().contains(&format!("line {COUNT}:")));
}

#[test]
fn it_stops_when_its_client_stops_listening() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("serve --backend null");
    let closed = std::io::pipe().unwrap().1;
    let mut server = command.stdin(Stdio::piped()).stdout(closed).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    assert!((0..1_000_000).any(|_| input.write_all(b"not json\n").is_err()));
    assert_eq!(server.wait().unwrap().code(), Some(1));
}

#[test]
fn a_recorded_conversation_replays_without_what_was_refused() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox, "--backend null --size 2x1 --record capture");
    let setup = vec![hello(), buffer(1), write(1, 4), write(1, 0)];
    client.send(&[setup, submit(10, clear(10, 0), Some(1)), submit(20, vec![], None)].concat());
    let [.., reply] =
        ["RendererHelloReply", "Error", "QueueSubmitReply"].map(|n| client.receive(n));
    assert_eq!(client.finish(), Some(1));
    sandbox.drp2("run capture --backend null --replies out -o out.png").exits(0).prints("2 frames");
    assert_eq!(sandbox.read("out").parse::<Value>().unwrap(), reply);
    assert_eq!(sandbox.picture("out.png").pixels, [ORANGE; 2]);
}

#[test]
fn the_python_client_works() {
    for backend in GPU_BACKENDS {
        let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
        python.arg(repository().join("examples/client.py"));
        python.args([env!("CARGO_BIN_EXE_drp2"), "--backend", backend]);
        Output::of(&mut python).exits(0).prints("[2, 4, 6, 42]");
    }
}

#[test]
fn the_handshake_chooses_the_profile_as_the_option_does() {
    let sandbox = Sandbox::new();
    let mut commands = submit(10, clear(10, 0), None);
    commands[4] = json!({"cmd": "QueueSubmit", "command_buffer_id": 11});
    let hello = with(hello(), "requested_features", json!(["drp2rs.datoviz.v1"]));
    let mut client = Client::new(&sandbox, "--backend null --size 1x1 -o served.png");
    client.send(std::slice::from_ref(&hello));
    let reply = client.receive("RendererHelloReply");
    client.send(&commands);
    assert_eq!(client.finish(), Some(0));

    let lines = [hello, reply].into_iter().chain(commands).map(|line| line.to_string() + "\n");
    std::fs::write(sandbox.path("in.jsonl"), lines.collect::<String>()).unwrap();
    sandbox.drp2("run in.jsonl --backend null --size 1x1 -o run.png").exits(0);
    for name in ["served.png", "run.png"] {
        assert_eq!(sandbox.picture(name).pixels, [[255, 124, 0, 255]], "sRGB, in {name}");
    }
}
