//! Decoding JSON beside serde_json building a `Value` of the same bytes, and decoding packets
//! beside validating their commands. Freeing the result is on nobody's clock.
//!
//! glibc may give a freed `Value` back to the system, and faulting it in again doubles its time. For
//! serde_json's best, set `MALLOC_TRIM_THRESHOLD_` and `MALLOC_MMAP_THRESHOLD_` to 1000000000.

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use drp2::{Command, Device, Peer, Profile, Session, SessionOptions, backend::Null};
use drp2_wire::{
    json::{Dialect, Document, read_command},
    packet::{self, Packet},
};
use serde_json::{Value, json};

const OBJECTS: u64 = 1000;
const FIRST_BUFFER: u64 = 100;
const FIRST_GROUP: u64 = FIRST_BUFFER + OBJECTS;
const BUFFER_BYTES: u64 = 64 << 10;

fn objects() -> Vec<Value> {
    let shader = |id: u64, stage: &str, code: &str| {
        json!({"cmd": "CreateShaderModule", "id": id, "stage": stage, "format": "wgsl",
            "entry_point": "main", "code": code})
    };
    let vertex = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }";
    let fragment = "@group(0) @binding(0) var<uniform> tint: vec4f;
        @fragment fn main() -> @location(0) vec4f { return tint; }";
    let mut commands = vec![
        json!({"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}}),
        json!({"cmd": "CreateBindGroupLayout", "id": 1,
            "entries": [{"binding": 0, "binding_type": "uniform_buffer"}]}),
        shader(2, "VERTEX", vertex),
        shader(3, "FRAGMENT", fragment),
        json!({"cmd": "CreateRenderPipeline", "id": 4, "vertex_shader_module_id": 2,
            "fragment_shader_module_id": 3, "vertex_buffer_slots": 1, "bind_group_layout_ids": [1]}),
        json!({"cmd": "CreateTexture", "id": 5, "dimension": "2d", "width": 64, "height": 64,
            "depth": 1, "format": "rgba8unorm", "usage": ["RENDER_ATTACHMENT"],
            "mip_level_count": 1, "sample_count": 1}),
    ];
    commands.extend((0..OBJECTS).flat_map(|index| {
        let entry = json!({"binding": 0, "binding_type": "uniform_buffer", "resource_kind": "buffer",
            "resource_id": FIRST_BUFFER + index, "offset": 0, "size": 16});
        [
            json!({"cmd": "CreateBuffer", "id": FIRST_BUFFER + index, "size": BUFFER_BYTES,
                "usage": ["UNIFORM", "VERTEX", "COPY_DST"]}),
            json!({"cmd": "CreateBindGroup", "id": FIRST_GROUP + index, "bind_group_layout_id": 1,
                "entries": [entry]}),
        ]
    }));
    commands
}

/// A frame of 10,000 draws, each with another bind group and vertex buffer.
fn draws() -> Vec<Value> {
    let color = json!({"texture_id": 5, "load_op": "clear", "store_op": "store"});
    let mut commands = vec![
        json!({"cmd": "BeginCommandEncoder", "id": 10}),
        json!({"cmd": "BeginRenderPass", "id": 11, "encoder_id": 10, "color_attachments": [color]}),
        json!({"cmd": "SetPipeline", "pass_id": 11, "pipeline_id": 4}),
    ];
    commands.extend((0..10_000).flat_map(|draw| {
        let (group, buffer) = (FIRST_GROUP + draw % OBJECTS, FIRST_BUFFER + draw * 7 % OBJECTS);
        [
            json!({"cmd": "SetBindGroup", "pass_id": 11, "slot": 0, "bind_group_id": group}),
            json!({"cmd": "SetVertexBuffer", "pass_id": 11, "slot": 0, "buffer_id": buffer, "offset": 0}),
            json!({"cmd": "Draw", "pass_id": 11, "vertex_count": 3, "instance_count": 1,
                "first_vertex": 0, "first_instance": 0}),
        ]
    }));
    commands.extend([
        json!({"cmd": "EndRenderPass", "pass_id": 11}),
        json!({"cmd": "FinishCommandEncoder", "encoder_id": 10, "command_buffer_id": 12}),
        json!({"cmd": "QueueSubmit", "command_buffer_ids": [12]}),
    ]);
    commands
}

/// 4 MiB of random bytes, in writes of a whole buffer.
fn payloads() -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(0);
    let write = |index: u64| {
        let data: Vec<u8> = (0..BUFFER_BYTES).map(|_| random.u8(..)).collect();
        json!({"cmd": "WriteBuffer", "buffer_id": FIRST_BUFFER + index, "offset": 0,
            "size": BUFFER_BYTES, "data": drp2::command::Bytes::from(data)})
    };
    (0..64).map(write).collect()
}

/// The text of a command, with `cmd` as its first key or as its last.
fn spell(command: &Value, dialect: Dialect, is_name_first: bool) -> String {
    let mut fields = command.as_object().unwrap().clone();
    if dialect == Dialect::Datoviz {
        fields.retain(|key, _| !key.starts_with("first_"));
        if fields.contains_key("data") {
            fields.insert("data_encoding".into(), "base64".into());
        }
    }
    let name = format!(r#""cmd":{}"#, fields.remove("cmd").unwrap());
    let mut parts: Vec<_> =
        fields.iter().map(|(key, value)| format!(r#""{key}":{value}"#)).collect();
    parts.insert(if is_name_first { 0 } else { parts.len() }, name);
    format!("{{{}}}", parts.join(","))
}

fn decoded(commands: &[Value]) -> Vec<Command<'static>> {
    let decode = |command: &Value| read_command(&command.to_string(), Dialect::Standard, None);
    commands.iter().map(|command| decode(command).unwrap()).collect()
}

/// Times two readers of the same bytes. Each owns them, as if it had just read a file.
fn race<I: Clone, A, B>(
    criterion: &mut Criterion,
    name: &str,
    (input, size_bytes): (I, usize),
    ours: impl Fn(I) -> A,
    theirs: impl Fn(I) -> B,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Bytes(size_bytes as u64));
    let (copy, size) = (|| input.clone(), BatchSize::PerIteration);
    group.bench_function("drp2", |bencher| bencher.iter_batched(copy, &ours, size));
    group.bench_function("Value", |bencher| bencher.iter_batched(copy, &theirs, size));
    group.finish();
}

fn json(criterion: &mut Criterion) {
    for (content, commands) in [("draws", draws()), ("payloads", payloads())] {
        let expected = decoded(&commands);
        for (variant, dialect, is_name_first) in [
            ("", Dialect::Standard, true),
            ("-cmd-last", Dialect::Standard, false),
            ("-dialect", Dialect::Datoviz, true),
            ("-dialect-cmd-last", Dialect::Datoviz, false),
        ] {
            let lines = commands.iter().map(|command| spell(command, dialect, is_name_first));
            let lines: Vec<_> = lines.collect();
            let text = format!(r#"{{"commands":[{}]}}"#, lines.join(",\n")).into_bytes();

            let read_document = |bytes: Vec<u8>| {
                let document = Document::parse(String::from_utf8(bytes).unwrap());
                document.unwrap().decode(dialect).unwrap()
            };
            assert!(read_document(text.clone())[0].commands() == expected);
            let name = format!("{content}-document{variant}");
            race(criterion, &name, (text.clone(), text.len()), read_document, |bytes| {
                (serde_json::from_slice::<Value>(&bytes).unwrap(), bytes)
            });

            let lines: Vec<_> = lines.iter().map(String::as_bytes).collect();
            let read_line = |line| read_command(str::from_utf8(line).unwrap(), dialect, None);
            let read_lines = |()| Vec::from_iter(lines.iter().map(|line| read_line(line).unwrap()));
            assert!(read_lines(()) == expected);
            race(
                criterion,
                &format!("{content}-lines{variant}"),
                ((), text.len()),
                read_lines,
                |()| {
                    Vec::from_iter(
                        lines.iter().map(|line| serde_json::from_slice::<Value>(line).unwrap()),
                    )
                },
            );
        }
    }
}

fn packets(criterion: &mut Criterion) {
    for (content, commands) in [("draws", draws()), ("payloads", payloads())] {
        let Packet { bytes, arena } = Packet::new(&decoded(&commands), 0).unwrap();
        let decode = || packet::read(&bytes, &arena).unwrap();
        let commands = decode();
        // This profile lets each frame use the ids of the one before.
        let options = SessionOptions { profile: Some(Profile::Datoviz), peer: Peer::Live };
        let mut session = Session::new(Device::new(Null::without_contents()), options);
        session.execute_batch(&decoded(&objects())).unwrap();

        let mut group = criterion.benchmark_group(format!("{content}-packet"));
        group.throughput(Throughput::Elements(commands.len() as u64));
        group.bench_function("decode", |bencher| {
            bencher.iter_batched(|| (), |()| decode(), BatchSize::PerIteration);
        });
        group.bench_function("validate", |bencher| {
            bencher.iter(|| session.execute_batch(&commands).unwrap());
        });
        group.finish();
    }
}

criterion_group!(benches, json, packets);
criterion_main!(benches);
