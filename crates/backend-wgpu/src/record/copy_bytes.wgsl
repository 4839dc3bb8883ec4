// A copy between any two byte offsets, which keeps the bytes around it.

struct Job {
    source_start: u32,
    destination_start: u32,
    size: u32,
}

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage> source: array<u32>;
@group(0) @binding(2) var<uniform> job: Job;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&destination) {
        return;
    }
    var word = destination[id.x];
    for (var byte = 0u; byte < 4u; byte++) {
        // This wraps round for the bytes before the start.
        let nth = id.x * 4u + byte - job.destination_start;
        if nth < job.size {
            let at = job.source_start + nth;
            word = insertBits(word, source[at / 4u] >> (at % 4u * 8u), byte * 8u, 8u);
        }
    }
    destination[id.x] = word;
}
