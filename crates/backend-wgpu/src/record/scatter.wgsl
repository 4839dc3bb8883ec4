// Carries out many small writes that do not overlap. Positions and sizes are in words.

struct Write {
    source: u32,
    destination: u32,
    size: u32,
}

// How many invocations share a write.
const LANES = 8u;

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage> source: array<u32>;
@group(0) @binding(2) var<storage> writes: array<Write>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x / LANES >= arrayLength(&writes) {
        return;
    }
    let one = writes[id.x / LANES];
    for (var word = id.x % LANES; word < one.size; word += LANES) {
        destination[one.destination + word] = source[one.source + word];
    }
}
