//! A file is replaced only by a whole one, however the run ends.

use std::fs;

use serde_json::json;

use crate::{Sandbox, entries, streams::*};

#[test]
fn replies_before_a_refusal_do_not_replace_those_of_a_whole_run() {
    let sandbox = Sandbox::new();
    let mut refused = echo();
    refused["commands"].as_array_mut().unwrap().push(write(1, 4));
    sandbox.write("refused.json", &refused);
    let twice = [vec![buffer(1)], submit(10, vec![], Some(1)), submit(20, vec![], Some(1))];
    sandbox.write("whole.json", &stream(twice.concat()));
    for (input, status, count) in [("refused", 1, 1), ("whole", 0, 2), ("refused", 1, 2)] {
        sandbox.drp2(&format!("run {input}.json --backend null --replies out")).exits(status);
        assert_eq!(sandbox.read("out").lines().count(), count);
        assert_eq!(entries(&sandbox.path("")).len(), 3);
    }
}

#[cfg(unix)]
#[test]
fn links_pipes_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    fs::write(sandbox.path("real"), "").unwrap();
    fs::set_permissions(sandbox.path("real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.drp2("run in.json --backend null --replies link").exits(0);
    assert!(sandbox.path("link").is_symlink() && sandbox.read("real").contains("AQIDBA=="));
    assert_eq!(sandbox.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    sandbox.drp2("run in.json --backend null --replies /dev/stdout").exits(0).prints("AQIDBA==");
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_earlier_files_and_nothing_else() {
    use std::{
        io::Write,
        os::unix::process::ExitStatusExt,
        process::{Command, Stdio},
        thread,
        time::{Duration, Instant},
    };
    let sandbox = Sandbox::new();
    let earlier = [("replies", r#"{"cmd":"QueueSubmitReply"}"#), ("tape", r#"{"drp2_capture":1}"#)];
    earlier.iter().for_each(|(name, text)| fs::write(sandbox.path(name), text).unwrap());
    for words in [
        "run /dev/stdin --backend null --replies replies",
        "serve --backend null --record tape",
        "convert /dev/stdin out.dvzr",
    ] {
        let mut command = sandbox.command(words);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // The input stays open, so the program cannot finish.
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "{}", json!({"drp2_capture": 1})).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        while entries(&sandbox.path("")).len() == earlier.len() {
            assert!(Instant::now() < deadline, "{words} began no output");
            thread::sleep(Duration::from_millis(5));
        }
        let interrupt = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), &*output.stderr), (Some(2), &[][..]), "{words}");
        assert_eq!(entries(&sandbox.path("")).len(), earlier.len(), "{words}");
        earlier.iter().for_each(|(name, text)| assert_eq!(sandbox.read(name), *text));
    }
}
