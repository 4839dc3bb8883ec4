@group(0) @binding(0) var larger: texture_2d_array<f32>;
@group(0) @binding(1) var linear: sampler;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) layer: u32,
}

@vertex
fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) layer: u32) -> Corner {
    return Corner(vec4f(f32(index % 2) * 4 - 1, f32(index / 2) * 4 - 1, 0, 1), layer);
}

@fragment
fn shrink(texel: Corner) -> @location(0) vec4f {
    let size = max(textureDimensions(larger) / 2, vec2u(1));
    return textureSampleLevel(larger, linear, texel.position.xy / vec2f(size), texel.layer, 0.0);
}
