struct Transforms { clip_from_world: mat4x4f, world_from_cube: mat4x4f }

var<immediate> transforms: Transforms;
@group(0) @binding(0) var tile: texture_2d<f32>;
@group(0) @binding(1) var tile_sampler: sampler;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) normal: vec3f,
    @location(1) uv: vec2f,
}

@vertex fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Corner {
    let world = transforms.world_from_cube;
    return Corner(transforms.clip_from_world * world * vec4f(position, 1), (world * vec4f(normal, 0)).xyz, uv);
}

@fragment fn paint(in: Corner) -> @location(0) vec4f {
    let light = 0.12 + max(dot(in.normal, normalize(vec3f(0.4, 0.7, 0.6))), 0);
    return vec4f(textureSample(tile, tile_sampler, in.uv).rgb * light, 1);
}
