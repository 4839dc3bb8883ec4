@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var scaling: sampler;

struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }

@vertex fn cover(@builtin(vertex_index) index: u32) -> Corner {
    let uv = vec2f(vec2u(index & 1, index >> 1)) * 2;
    return Corner(vec4f(2 * uv.x - 1, 1 - 2 * uv.y, 0, 1), uv);
}

@fragment fn paint(in: Corner) -> @location(0) vec4f {
    return vec4f(textureSample(picture, scaling, in.uv).rgb, 1);
}
