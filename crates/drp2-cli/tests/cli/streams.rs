//! Small streams for the other tests.

use serde_json::{Value, json};

pub(crate) fn hello() -> Value {
    json!({"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}})
}

/// A document of the handshake and then these commands.
pub(crate) fn stream(commands: Vec<Value>) -> Value {
    let reply =
        json!({"cmd": "RendererHelloReply", "version": {"major": 2, "minor": 0}, "status": "ok"});
    json!({"commands": ([vec![hello(), reply], commands].concat())})
}

pub(crate) fn buffer(id: u64) -> Value {
    json!({"cmd": "CreateBuffer", "id": id, "size": 4, "usage": ["COPY_DST", "MAP_READ"]})
}

/// Writes the bytes 1, 2, 3 and 4.
pub(crate) fn write(buffer_id: u64, offset: u64) -> Value {
    json!({"cmd": "WriteBuffer", "buffer_id": buffer_id, "offset": offset, "size": 4, "data": "AQIDBA=="})
}

pub(crate) fn texture(id: u64, width: u32, height: u32, format: &str) -> Value {
    json!({"cmd": "CreateTexture", "id": id, "dimension": "2d", "width": width, "height": height,
        "depth": 1, "format": format, "usage": ["RENDER_ATTACHMENT", "COPY_SRC"],
        "mip_level_count": 1, "sample_count": 1})
}

pub(crate) fn shader(id: u64, stage: &str, code: &str) -> Value {
    json!({"cmd": "CreateShaderModule", "id": id, "stage": stage, "format": "wgsl",
        "entry_point": "main", "code": code})
}

/// Records `work` in encoder `id`, and submits it as submission `id`, reading back `buffer`.
pub(crate) fn submit(id: u64, work: Vec<Value>, buffer: Option<u64>) -> Vec<Value> {
    let readbacks =
        Vec::from_iter(buffer.map(|id| json!({"buffer_id": id, "offset": 0, "size": 4})));
    let end = vec![
        json!({"cmd": "FinishCommandEncoder", "encoder_id": id, "command_buffer_id": id + 1}),
        json!({"cmd": "QueueSubmit", "command_buffer_ids": [id + 1], "submission_id": id, "readbacks": readbacks}),
    ];
    [vec![json!({"cmd": "BeginCommandEncoder", "id": id})], work, end].concat()
}

/// Pass `encoder + 2`, which clears a texture to orange.
pub(crate) fn clear(encoder: u64, texture_id: u64) -> Vec<Value> {
    let color = json!({"texture_id": texture_id, "load_op": "clear", "store_op": "store",
        "clear_value": {"r": 1, "g": 0.2, "b": 0, "a": 1}});
    vec![
        json!({"cmd": "BeginRenderPass", "id": encoder + 2, "encoder_id": encoder, "color_attachments": [color]}),
        json!({"cmd": "EndRenderPass", "pass_id": encoder + 2}),
    ]
}

pub(crate) const ORANGE: [u8; 4] = [255, 51, 0, 255];
pub(crate) const BLUE: [u8; 4] = [0, 0, 255, 255];

/// Writes a buffer and reads it back.
pub(crate) fn echo() -> Value {
    stream([vec![buffer(1), write(1, 0)], submit(10, vec![], Some(1))].concat())
}

/// Draws blue over the top half of an orange 2x2 texture, and reads back its first pixel.
pub(crate) fn drawing() -> Value {
    let vertex = "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(array(vec2f(-9, 0), vec2f(9, 0), vec2f(0, 9))[i], 0, 1); }";
    let fragment = "@fragment fn main() -> @location(0) vec4f { return vec4f(0, 0, 1, 1); }";
    let objects = vec![
        buffer(1),
        texture(2, 2, 2, "rgba8unorm"),
        shader(3, "VERTEX", vertex),
        shader(4, "FRAGMENT", fragment),
        json!({"cmd": "CreateRenderPipeline", "id": 5, "vertex_shader_module_id": 3,
            "fragment_shader_module_id": 4, "vertex_buffer_slots": 0, "color_targets": [{"format": "rgba8unorm"}]}),
    ];
    let mut work = clear(10, 2);
    work.insert(1, json!({"cmd": "SetPipeline", "pass_id": 12, "pipeline_id": 5}));
    work.insert(
        2,
        json!({"cmd": "Draw", "pass_id": 12, "vertex_count": 3, "instance_count": 1,
        "first_vertex": 0, "first_instance": 0}),
    );
    work.push(json!({"cmd": "CopyTextureToBuffer", "encoder_id": 10, "src_texture_id": 2,
        "src_mip_level": 0, "src_origin": {"x": 0, "y": 0, "z": 0},
        "size": {"width": 1, "height": 1, "depth": 1},
        "dst_buffer_id": 1, "dst_offset": 0, "bytes_per_row": 4, "rows_per_image": 1}));
    stream([objects, submit(10, work, Some(1))].concat())
}

/// Refused at command 3, which writes past the end of a buffer.
pub(crate) fn overrun() -> Value {
    stream(vec![buffer(1), write(1, 4)])
}

pub(crate) fn with(mut document: Value, key: &str, value: Value) -> Value {
    document[key] = value;
    document
}
