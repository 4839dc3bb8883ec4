//! A document that is read a frame at a time gives what it would if it were read whole.

use std::fs;

use drp2_wire::{Frame, Input, Overrides, Result, error::*};

use crate::{SAMPLE, assert_refused};

const FRAMES: usize = 100;

/// Several chunks of text, with characters of every length across their edges.
fn document(separator: &str, last_command: &str) -> String {
    let label =
        format!(r#"{{"cmd":"BeginCommandEncoder","id":1,"label":"{}"}}"#, "aé€𝄞".repeat(99));
    let frame: Vec<_> = SAMPLE.lines().chain([&*label]).collect();
    let starts = (1..FRAMES)
        .map(|index| format!(r#"{{"first_command":{},"t_present":{index}}}"#, index * frame.len()));
    format!(
        "\u{feff}{{\"note\":1,\"commands\":[{}{separator}{last_command}],\"frames\":[{}],\
         \"target\":{{\"width\":3,\"height\":2}}}}",
        frame.repeat(FRAMES).join(separator),
        starts.collect::<Vec<_>>().join(",")
    )
}

/// All that can be seen of the result: whole, and under a limit that only a frame fits in.
fn both_ways(text: &str, profile: &str) -> [Result<String>; 2] {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    [None, Some(64 << 10)].map(|max_frame_bytes| {
        let profile = Some(profile.to_owned());
        let mut input =
            Input::open(&file, &Overrides { profile, max_frame_bytes, ..Overrides::default() })?;
        let mut seen = format!("{:?} {:?}", input.metadata, input.annotations());
        // A refusal comes before any frame.
        let first = input.next().unwrap()?;
        let frames: Vec<Frame> = [first].into_iter().chain(input.map(Result::unwrap)).collect();
        for frame in &frames {
            seen += &format!("{} {:?} {frame:?}", frame.first_index, frame.time_seconds);
        }
        for frame in [&frames[0], &frames[FRAMES - 1]] {
            let last = frame.first_index + frame.commands().len() - 1;
            seen += &format!("{:?}", [frame.first_index, last].map(|index| frame.place(index)));
        }
        Ok(seen)
    })
}

#[test]
fn frames_verdicts_and_places_are_the_same() {
    let canvas = r#"{"cmd":"CreateTexture","id":1,"dimension":"2d","depth":1,"usage":["COPY_SRC"],
        "mip_level_count":1,"sample_count":1,"width":"canvas","height":1,"format":"canvas"}"#;
    let draw = r#"{"cmd":"Draw","pass_id":1,"vertex_count":3,"instance_count":1}"#;
    for (separator, last, profile, refusal) in [
        (",", r#"{"cmd":"EndRenderPass","pass_id":1}"#, "strict", None),
        (",\r\n ", draw, "datoviz", None),
        (",\n", canvas, "datoviz", None),
        (",", draw, "strict", Some("DIALECT")),
        (",\n", r#"{"cmd":"EndRenderPass","pass_id":true}"#, "datoviz", Some("COMMAND_SHAPE")),
    ] {
        let [whole, by_frames] = both_ways(&document(separator, last), profile);
        assert_eq!(whole.as_ref().err().map(|error| error.rule().unwrap().id), refusal);
        assert!(format!("{whole:?}") == format!("{by_frames:?}"), "{last}: {:?}", by_frames.err());
    }
}

#[test]
fn the_limit_is_on_each_frame() {
    let label =
        format!(r#"{{"cmd":"BeginCommandEncoder","id":1,"label":"{}"}}"#, "x".repeat(64 << 10));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, document(",", &label)).unwrap();
    let overrides = Overrides { max_frame_bytes: Some(64 << 10), ..Overrides::default() };
    let mut frames: Vec<_> = Input::open(&file, &overrides).unwrap().collect();
    assert_eq!(frames.len(), FRAMES);
    assert_refused(frames.pop().unwrap(), INPUT_SIZE, "65536 bytes");
}
