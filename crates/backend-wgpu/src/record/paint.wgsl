// One triangle over the whole viewport. `Color`, and the outputs `Filled` with its `color`, are declared
// ahead of this text.

struct Fragment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) bits: vec4u,
    // From (0, 0) at the top left of the viewport to (1, 1).
    @location(1) uv: vec2f,
}

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;

@vertex
fn cover(@builtin(vertex_index) index: u32, @location(0) bits: vec4u) -> Fragment {
    let corner = vec2f(vec2u(index & 1u, index >> 1u));
    return Fragment(vec4f(corner * 4.0 - 1.0, 0.0, 1.0), bits, vec2f(corner.x * 2.0, 1.0 - corner.y * 2.0));
}

@fragment
fn fill(in: Fragment) -> Filled {
    var out: Filled;
    out.color = bitcast<Color>(in.bits);
    return out;
}

@fragment
fn copy(in: Fragment) -> @location(0) vec4f {
    return textureLoad(source, vec2u(in.position.xy), 0);
}

@fragment
fn shrink(in: Fragment) -> @location(0) vec4f {
    return textureSampleLevel(source, linear, in.uv, 0.0);
}

@fragment
fn no_color() {}
