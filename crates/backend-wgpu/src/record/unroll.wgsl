// Writes an element six times for each point of a draw: that of a vertex buffer, or the record.

struct Job {
    record: vec4u,
    // Added to each index, or to the point's number if there are no indices.
    base_vertex: u32,
    // 0 if there are no indices.
    index_bytes: u32,
    index_start: u32,
    element_words: u32,
    // The elements that `source` holds. There are none when records are wanted.
    first_element: u32,
    element_count: u32,
    source_start_words: u32,
}

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage> indices: array<u32>;
@group(0) @binding(2) var<storage> source: array<u32>;
@group(0) @binding(3) var<uniform> job: Job;

fn vertex_of(point: u32) -> u32 {
    if job.index_bytes == 0u {
        return job.base_vertex + point;
    }
    let at = job.index_start + point * job.index_bytes;
    return job.base_vertex + extractBits(indices[at / 4u], at % 4u * 8u, job.index_bytes * 8u);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&destination) {
        return;
    }
    let vertex = vertex_of(id.x / job.element_words / 6u);
    let word = id.x % job.element_words;
    let element = vertex - job.first_element;
    let at = job.source_start_words + element * job.element_words + word;
    if job.element_count == 0u {
        destination[id.x] = select(job.record[word], vertex, word == 2u);
    } else if element < job.element_count && at < arrayLength(&source) {
        destination[id.x] = source[at];
    }
}
