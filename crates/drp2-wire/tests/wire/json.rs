//! The strict decoder, the dialect, and the places in errors.

use std::{fs, io::Write};

use drp2_core::{Command, TextureFormat, command::schema::*};
use drp2_wire::{
    Error, MAX_FRAME_BYTES, Position, Target,
    error::*,
    json::{Dialect, Document, read_command, write_command},
};
use serde_json::{Value, json};

use crate::{SAMPLE, assert_refused, command, commands, read, sample};

fn standard(text: &str) -> Result<Command<'static>> {
    read_command(text, Dialect::Standard, None)
}

fn line_and_column(error: &Error) -> (usize, usize) {
    let Error::Refused { place: Some(place), .. } = error else { panic!("no place in {error}") };
    let Position::Text { line, column, .. } = place.position else { panic!("not text: {error}") };
    (line, column)
}

#[test]
fn what_the_schemas_forbid_is_refused_by_name() {
    for (fields, words) in [
        (r#""id":1,"size":4"#, "missing field `usage`"),
        (r#""id":1,"size":4,"usage":["VERTEX"],"colour":1"#, "unknown field `colour`"),
        (r#""id":1,"id":2,"size":4,"usage":["VERTEX"]"#, "duplicate field `id`"),
        (r#""id":1,"size":4,"usage":["VERTEX"],"cmd":"Draw""#, "`cmd`"),
        (r#""id":1,"size":4,"usage":["VERTEX"],"label":null"#, "`label`"),
        (r#""id":-1,"size":4,"usage":["VERTEX"]"#, "`id`"),
        (r#""id":1.5,"size":4,"usage":["VERTEX"]"#, "`id`"),
        (r#""id":"1","size":4,"usage":["VERTEX"]"#, "`id`"),
        (r#""id":18446744073709551616,"size":4,"usage":["VERTEX"]"#, "`id`"),
        (r#""id":1e999,"size":4,"usage":["VERTEX"]"#, "`id`"),
        (r#""id":1,"size":4,"usage":["vertex"]"#, "`VERTEX`"),
    ] {
        let text = format!(r#"{{"cmd":"CreateBuffer",{fields}}}"#);
        assert_refused(standard(&text), COMMAND_SHAPE, words);
    }
    assert_refused(standard(r#"["EndRenderPass",1]"#), COMMAND_SHAPE, "a command object");
    assert_refused(standard(r#"{"cmd":"Present"}"#), UNKNOWN_COMMAND, "`Present`");
    assert_refused(standard(r#"{"cmd":"BeginCommandEncoder","id":1} x"#), JSON_SYNTAX, "trailing");
    let write = r#"{"cmd":"WriteBuffer","buffer_id":1,"offset":0,"size":1,"data":"AQ"}"#;
    assert_refused(standard(write), COMMAND_SHAPE, "base64");
    let nested = SAMPLE.lines().find(|line| line.contains("float32x2")).unwrap();
    let nested = nested.replace("float32x2", "vec2");
    assert_refused(standard(&nested), COMMAND_SHAPE, "`vertex_buffers[0].attributes[0].format`");
}

#[test]
fn other_spellings_of_the_same_json_are_the_same_command() {
    let plain = command(r#"{"cmd":"EndRenderPass","pass_id":70}"#);
    for text in [
        r#"{"pass_id":70,"cmd":"EndRenderPass"}"#,
        r#"{"cmd":"End\u0052enderPass","pass\u005fid":70.0}"#,
        "\t{ \"cmd\" :\r\n\"EndRenderPass\" , \"pass_id\" : 7e1 }\r\n",
    ] {
        assert_eq!(command(text), plain);
    }
}

#[test]
fn commands_are_written_as_they_are_read() {
    for original in sample() {
        let mut line = Vec::new();
        write_command(&mut line, &original).unwrap();
        assert_eq!(command(str::from_utf8(&line).unwrap()), original);
    }
}

#[test]
fn errors_give_the_line_the_column_and_the_command() {
    let text = "{\"commands\": [\n  {\"cmd\": \"BeginCommandEncoder\", \"id\": 1},\n  \
                {\"cmd\": \"BeginCommandEncoder\",\n   \"label\": \"é\", \"id\": true}\n]}";
    let decoded = Document::parse(text).unwrap().decode(Dialect::Standard);
    let error = assert_refused(decoded, COMMAND_SHAPE, "at command 1 (BeginCommandEncoder)");
    assert_eq!(line_and_column(&error), (4, 27));

    let frames = Document::parse(text.replace("true", "2")).unwrap().decode(Dialect::Standard);
    assert_eq!(frames.unwrap()[0].place(1).unwrap().to_string(), ":3:3");

    let error = assert_refused(Document::parse("[\n{},\n]"), JSON_SYNTAX, "trailing comma");
    assert_eq!(line_and_column(&error), (3, 1));
    assert_refused(Document::parse("{}"), DOCUMENT_SHAPE, "`commands`");
    let frames = r#"{"commands": [], "frames": [{"first_command": 1}]}"#;
    assert_refused(Document::parse(frames), DOCUMENT_SHAPE, "`first_command`");
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let array = format!("[{}]", SAMPLE.trim_end().replace('\n', ",\n"));
    let sorted = format!("{:#}", json!({"commands": array.parse::<Value>().unwrap()}));
    let files =
        [("a.json", &*array), ("b.JSON", &sorted), ("c.jsonl", SAMPLE), ("d.jsonl", &array)];
    for (name, text) in files {
        let path = folder.path().join(name);
        let spaced = text.replace('\n', " \n\n");
        for variant in [text, &text.replace('\n', "\r\n"), &format!("\u{feff}{text}"), &spaced] {
            fs::write(&path, variant).unwrap();
            assert_eq!(commands(&read(&path).unwrap()), [sample()], "{name}");
        }
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write::<_, Vec<u8>>(&path, utf16).unwrap();
        assert_refused(read(&path), TEXT_ENCODING, "UTF-8");
    }
}

#[test]
fn a_folder_of_frames_runs_in_numeric_order_and_counts_on() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(read(folder.path()), INPUT_KIND, "no DRP2 input");
    let begin = |id: u64| format!(r#"{{"cmd":"BeginCommandEncoder","id":{id}}}"#);
    for id in [10, 9, 100] {
        fs::write(folder.path().join(format!("f{id}.json")), format!("[{}]", begin(id))).unwrap();
    }
    fs::write(folder.path().join("._f9.json"), [0xff]).unwrap();
    let frames = read(folder.path()).unwrap();
    assert_eq!(commands(&frames).concat(), [9, 10, 100].map(|id| command(&begin(id))));
    assert!(frames[2].place(2).unwrap().path.ends_with("f100.json"));
}

#[test]
fn input_past_the_limits_is_refused() {
    let deep = format!(r#"{{"cmd":"Draw","x":{}}}"#, "[".repeat(100_000));
    assert!(read_command(&deep, Dialect::Datoviz, None).is_err());
    assert!(Document::parse("[".repeat(100_000)).is_err());
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FRAME_BYTES + 1).unwrap();
    assert_refused(read(file.path()), INPUT_SIZE, "2147483648 bytes");
}

#[track_caller]
fn assert_dialect(dialect: &Value, expected: &Value) {
    let canvas = Some(Target { width: 8, height: 4, format: Some(TextureFormat::Bgra8Unorm) });
    let decoded = read_command(&dialect.to_string(), Dialect::Datoviz, canvas);
    assert_eq!(decoded.unwrap(), command(&expected.to_string()));
    assert_refused(standard(&dialect.to_string()), DIALECT, "the datoviz profile");
}

fn with(base: &Value, fields: Value) -> Value {
    let mut object = base.as_object().unwrap().clone();
    object.extend(fields.as_object().unwrap().clone());
    object.into()
}

#[test]
fn the_dialect_becomes_standard_commands() {
    let texture = json!({"cmd": "CreateTexture", "id": 1, "dimension": "2d", "depth": 1,
        "usage": ["COPY_SRC"], "mip_level_count": 1, "sample_count": 1});
    let canvas = with(&texture, json!({"width": "canvas", "height": "canvas", "format": "canvas"}));
    let sized = json!({"width": 8, "height": 4, "format": "bgra8unorm"});
    assert_dialect(&canvas, &with(&texture, sized));
    assert_refused(read_command(&canvas.to_string(), Dialect::Datoviz, None), CANVAS_SIZE, "size");

    let pipeline = json!({"cmd": "CreateRenderPipeline", "id": 1, "vertex_buffer_slots": 0,
        "vertex_shader_module_id": 2, "fragment_shader_module_id": 3});
    let dialect = json!({"raster": {"cull_mode": "back", "front_face": "clockwise"},
        "depth_stencil": {"format": "depth32float", "depth_compare": "greater-or-equal"},
        "color_targets": [{"format": "canvas", "write_mask": ["all"]}]});
    let expected = json!({"cull_mode": "back", "front_face": "cw",
        "depth_stencil": {"format": "depth32float", "depth_compare": "greater-equal"},
        "color_targets": [{"format": "bgra8unorm"}]});
    assert_dialect(&with(&pipeline, dialect), &with(&pipeline, expected));

    assert_dialect(
        &json!({"cmd": "SetScissor", "pass_id": 1, "x": 0.6, "y": -2, "width": 2.2, "height": 5}),
        &json!({"cmd": "SetScissor", "pass_id": 1, "x": 1, "y": 0, "width": 2, "height": 3}),
    );
    let stray = json!({"cmd": "QueueSubmit", "command_buffer_id": 1, "fence": 2}).to_string();
    assert_refused(read_command(&stray, Dialect::Datoviz, None), COMMAND_SHAPE, "`fence`");
}

#[test]
fn gzip_payloads_unpack_to_their_stated_size_and_no_further() {
    let base64 = |bytes: &[u8]| base64_simd::STANDARD.encode_to_string(bytes);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&[7; 600]).unwrap();
    let data = base64(&gzip.finish().unwrap());
    let write = json!({"cmd": "WriteBuffer", "buffer_id": 1, "offset": 0, "size": 600});
    let packed = |size: u64| {
        with(
            &write,
            json!({"data": data, "data_encoding": "base64+gzip", "uncompressed_size": size}),
        )
    };
    assert_dialect(&packed(600), &with(&write, json!({"data": base64(&[7; 600])})));
    let unpack = |size| read_command(&packed(size).to_string(), Dialect::Datoviz, None);
    assert_refused(unpack(599), FIELD_VALUE, "`uncompressed_size`");
    assert_refused(unpack(u64::MAX), INPUT_SIZE, "2147483648 bytes");
}
