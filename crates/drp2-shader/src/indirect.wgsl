struct Job {
    source: u32,
    counter: u32,
    destination: u32,
    count: u32,
    // In words: 3 for a dispatch, 4 for a draw and 5 for an indexed draw.
    stride: u32,
    element_limit: u32,
    instance_limit: u32,
    index_shift: u32,
}

const NO_COUNTER = 0xffffffffu;

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read> counter: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

fn fits(first: u32, count: u32, limit: u32) -> bool {
    return count <= limit && first <= limit - count;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= job.count {
        return;
    }
    let start = id.x * job.stride;
    var words: array<u32, 5>;
    for (var word = 0u; word < job.stride; word++) {
        words[word] = source[job.source + start + word];
    }
    var is_valid = max(words[0], max(words[1], words[2])) <= job.element_limit;
    if job.stride > 3u {
        is_valid = fits(words[2], words[0], job.element_limit)
            && fits(words[job.stride - 1u], words[1], job.instance_limit);
    }
    if job.counter != NO_COUNTER && id.x >= counter[job.counter] {
        is_valid = false;
    }
    words[2] += job.index_shift;
    for (var word = 0u; word < job.stride; word++) {
        destination[job.destination + start + word] = select(0u, words[word], is_valid);
    }
}
