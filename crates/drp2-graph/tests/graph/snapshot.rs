//! Snapshots, and the page that is drawn from one.

use drp2::*;
use drp2_graph::{Attach, Contents, FrameGraph, Root, SnapshotError, Write, snapshot_page};
use serde_json::{Value, json};

use crate::support::*;

/// Saved by the first version that wrote snapshots. It must keep opening, so it never changes.
const VERSION_1: &str = include_str!("../snapshot-v1.json");

fn sample(label: &str) -> String {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    let desc = BufferDesc { size_bytes: 64, usage: BufferUsage::STORAGE };
    let state = frame.stand_in_buffer("state", desc, Contents::Defined);
    let volume = frame
        .create_texture("volume", TextureDesc { dimension: TextureDimension::D3, ..layered() });
    let (color, spare) =
        (frame.create_texture(label, rgba(8, 8)), frame.create_buffer("spare", 16));
    writes(&mut frame, "simulate", state.bytes(..32), Write::Preserve);
    writes(&mut frame, "fill volume", volume.mip(1), Write::Overwrite);
    derives(&mut frame, "statistics", state, spare);
    let mut pass = frame.render_pass(label);
    pass.read(state);
    pass.sample(volume.mip(1));
    pass.color(Attach::clear(color, Color::BLACK));
    pass.finish();
    let mut pass = frame.external_pass("plot");
    pass.attach(color, Write::Preserve);
    pass.write(state.bytes(16..48), Write::Overwrite);
    pass.side_effect();
    pass.run(|_| Ok(()));
    frame.keep(color, Root::Output);
    frame.keep(state, Root::PersistentState);
    frame.compile().unwrap().report().snapshot()
}

fn edited(pointer: &str, value: Value) -> Result<String, SnapshotError> {
    let mut snapshot: Value = serde_json::from_str(VERSION_1).unwrap();
    *snapshot.pointer_mut(pointer).unwrap() = value;
    snapshot_page(&snapshot.to_string())
}

#[test]
fn version_1_keeps_opening() {
    let page = snapshot_page(VERSION_1).unwrap();
    for text in [
        "<dd>4<dt>passes kept",
        "<td>statistics<td>compute<td>culled",
        "<td>fill volume → draw",
        "class=block",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!((page.matches("class=value").count(), page.matches("class=order").count()), (3, 2));
    assert!(
        !page.contains("src=") && !page.contains("href=") && !page.contains("url("),
        "it loads nothing"
    );
}

#[test]
fn todays_snapshot_describes_the_graph_as_version_1_did() {
    let [old, new] =
        [VERSION_1, &sample("draw")].map(|json| serde_json::from_str::<Value>(json).unwrap());
    for field in ["format", "version", "graph", "memory", "timings"] {
        assert_eq!(old[field], new[field], "{field}");
    }
    let segments = new["graph"]["segments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|segment| segment["nodeIds"].clone());
    assert!(segments.eq([json!(["node:0", "node:1", "node:3"]), json!(["node:4"])]));
}

#[test]
fn a_snapshot_without_our_extension_opens_too() {
    let page = edited("/extensions", json!({ "another.tool": 1 })).unwrap();
    assert!(page.contains("not-reachable-from-root") && page.contains("class=block"));
}

#[test]
fn labels_stay_text() {
    let tags = |page: &str| {
        page.chars().filter(|character| "<>\"'".contains(*character)).collect::<String>()
    };
    let plain = snapshot_page(&sample("draw")).unwrap();
    let marked = snapshot_page(&sample("</script><img src=x onerror='a(\"&\")'>\x1b")).unwrap();
    assert_eq!(tags(&marked), tags(&plain));
    assert!(marked.contains("&#60;/script&#62;") && !marked.contains('\x1b'));
}

#[test]
fn a_bad_file_is_told_from_a_newer_one() {
    let message = |outcome: Result<String, SnapshotError>| outcome.unwrap_err().to_string();
    for text in ["", "\x1b", "[]", "{\"commands\": []}", &VERSION_1[..200]] {
        assert!(matches!(snapshot_page(text), Err(SnapshotError::NotASnapshot(_))), "{text:?}");
    }
    let newer = r#"{"format": "zenfg.frame-graph-snapshot", "version": {"major": 2, "minor": 0}, "graph": 7}"#;
    assert_eq!(
        message(snapshot_page(newer)),
        "the snapshot has version 2.0, and this program reads up to 1.2. To open it, update drp2"
    );
    assert!(message(edited("/version/minor", json!(3))).contains("version 1.3"));
    assert!(
        message(edited("/extensions/drp2.frame", json!({ "version": 2 })))
            .contains("extension has version 2")
    );
    for (pointer, value, says) in [
        ("/version", json!("one"), "major and a minor"),
        ("/graph/nodes/1/id", json!("node:0"), "two of node \"node:0\""),
        ("/graph/accesses/0/resourceId", json!("\x1b"), "resource \"\\u{1b}\", and has none"),
        ("/graph/resources/0/lifetime/lastUse", json!(u64::MAX), "lifetime of \"resource:0\""),
        ("/graph/dependencies/0/toNodeId", json!("node:0"), "does not lead forwards"),
        ("/graph/nodes", json!(3), "expected a sequence at line 1"),
    ] {
        let message = message(edited(pointer, value));
        assert!(
            message.starts_with("the snapshot is damaged") && message.contains(says),
            "{message}"
        );
    }
}

#[test]
fn no_value_in_any_field_panics() {
    fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| pointers(value, format!("{path}/{key}"), all))
            }
            Value::Array(items) => items
                .iter()
                .take(2)
                .enumerate()
                .for_each(|(index, value)| pointers(value, format!("{path}/{index}"), all)),
            _ => {}
        }
        all.push(path);
    }
    let mut all = Vec::new();
    pointers(&serde_json::from_str(VERSION_1).unwrap(), String::new(), &mut all);
    for pointer in all {
        for value in [json!(0), json!(u64::MAX), json!([]), json!("<u>é")] {
            assert!(
                !edited(&pointer, value)
                    .is_ok_and(|page| page.contains("<u>") || page.contains("NaN")),
                "{pointer}"
            );
        }
    }
}
