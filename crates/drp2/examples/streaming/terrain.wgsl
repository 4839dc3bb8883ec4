// Lengths are in tile widths. Z is up.
const TILES = 32u;
const QUADS = 64u;
const SIGHT = 5.5;
const ALTITUDE = 1.15;
const PITCH = 0.3;
const HAZE = vec3f(0.58, 0.7, 0.84);

struct Camera { eye: vec2f, ahead: vec2f }
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var heights: texture_2d<f32>;

struct Point {
    @builtin(position) position: vec4f,
    @location(0) in_tile: vec2f,
    @location(1) from_eye: vec2f,
}

fn height(texel: vec2i) -> f32 {
    return textureLoad(heights, texel, 0).x;
}

@vertex fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) tile: u32) -> Point {
    let corners = array(vec2u(0, 0), vec2u(1, 0), vec2u(0, 1), vec2u(0, 1), vec2u(1, 0), vec2u(1, 1));
    let quad = index / 6;
    let in_tile = vec2f(vec2u(quad % QUADS, quad / QUADS) + corners[index % 6]) / f32(QUADS);
    let from_eye = vec2f(vec2u(tile % TILES, tile / TILES)) + in_tile - camera.eye;

    let up = max(height(vec2i(in_tile * 256)), 0) - ALTITUDE;
    let forward = dot(from_eye, camera.ahead);
    let right = dot(from_eye, vec2f(-camera.ahead.y, camera.ahead.x));
    let depth = forward * cos(PITCH) - up * sin(PITCH);
    let on_screen = vec2f(right * 9 / 16, up * cos(PITCH) + forward * sin(PITCH)) * 2.1;
    return Point(vec4f(on_screen, depth - 0.05, depth), in_tile, from_eye);
}

@fragment fn ground(in: Point) -> @location(0) vec4f {
    let texel = min(vec2i(in.in_tile * 256), vec2i(255));
    let part = in.in_tile * 256 - vec2f(texel);
    let near = vec2f(height(texel), height(texel + vec2i(1, 0)));
    let far = vec2f(height(texel + vec2i(0, 1)), height(texel + vec2i(1, 1)));
    let row = mix(near, far, part.y);
    let level = mix(row.x, row.y, part.x);
    let slope = vec2f(row.y - row.x, mix(far.x - near.x, far.y - near.y, part.x)) * 256;
    let normal = normalize(vec3f(-slope, 1));

    var color = mix(vec3f(0.55, 0.48, 0.3), vec3f(0.07, 0.17, 0.04), smoothstep(0.005, 0.03, level));
    color = mix(vec3f(0.2, 0.16, 0.13), color, smoothstep(0.72, 0.88, normal.z - level * 0.25));
    color = mix(color, vec3f(0.85), smoothstep(0.46, 0.54, level * (0.6 + 0.5 * normal.z)));
    let sun = max(dot(normal, normalize(vec3f(0.7, 0.3, 0.5))), 0);
    color *= vec3f(1.5, 1.3, 1.05) * sun + HAZE * 0.35;
    if level < 0 {
        color = mix(vec3f(0.1, 0.36, 0.4), vec3f(0.02, 0.1, 0.24), smoothstep(0, 0.08, -level));
    }
    return vec4f(mix(color, HAZE, pow(min(length(in.from_eye) / SIGHT, 1), 4)), 1);
}
