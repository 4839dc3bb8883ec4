// Y is up, and the sea is at 0.
struct View { clip_from_world: mat4x4f, eye: vec3f, seconds: f32, sun: vec3f }
var<immediate> view: View;

const TAU = 6.2831853;
const SUNLIGHT = vec3f(7.5, 3.6, 1.35);

fn hash(cell: vec2f) -> f32 {
    let bits = bitcast<vec2u>(vec2i(cell)) * vec2u(1597334677, 3812015801);
    let mixed = (bits.x ^ bits.y) * 1597334677;
    return f32((mixed ^ (mixed >> 15)) * 2246822519 >> 8) / 16777216;
}

fn noise(p: vec2f) -> f32 {
    let cell = floor(p);
    let t = smoothstep(vec2f(0), vec2f(1), p - cell);
    return mix(mix(hash(cell), hash(cell + vec2f(1, 0)), t.x), mix(hash(cell + vec2f(0, 1)), hash(cell + 1), t.x), t.y);
}

fn fractal(start: vec2f, octaves: i32) -> f32 {
    var p = start;
    var sum = 0.5;
    for (var n = 1; n <= octaves; n++) {
        sum += (noise(p) - 0.5) * pow(0.57, f32(n));
        p = mat2x2f(1.6, 1.2, -1.2, 1.6) * p + 7;
    }
    return sum;
}

// Culling ---------------------------------------------------------------------------------------

struct Draw { vertex_count: u32, instance_count: atomic<u32>, first_vertex: u32, first_instance: u32 }
// The middle of each column's top, and a random number.
@group(0) @binding(0) var<storage, read_write> visible: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> draw: Draw;

fn land_height(p: vec2f) -> f32 {
    // The middle, radius and height of each island.
    let islands = array(
        vec4f(26, 10, 24, 24), vec4f(13, -15, 12, 3.4), vec4f(-17, -15, 10, 3.6), vec4f(-34, 8, 15, 9),
        vec4f(1, 2, 6, 1.4), vec4f(22, 62, 26, 22), vec4f(-12, 110, 26, 13), vec4f(-80, 84, 30, 19),
    );
    var height = 0.0;
    for (var n = 0; n < 8; n++) {
        let inland = 1 - distance(p, islands[n].xy) / islands[n].z + 1.1 * (fractal(p * 0.16, 2) - 0.5);
        height = max(height, islands[n].w * inland * (0.25 + 0.75 * smoothstep(0.2, 0.6, inland)));
    }
    return height;
}

@compute @workgroup_size(8, 8) fn cull(@builtin(global_invocation_id) id: vec3u) {
    if all(id == vec3u()) { draw.vertex_count = 54; }
    let cell = vec2f(id.xy);
    let p = vec2f(cell.x + f32(id.y & 1) / 2 - 150, cell.y * 0.866 - 40);
    let land = land_height(p);
    let height = land + (hash(cell) - 0.6) * (0.35 + 0.16 * land);
    if land <= 0 || height < 0.04 { return; }

    let rows = transpose(view.clip_from_world);
    let sides = array(rows[3] + rows[0], rows[3] - rows[0], rows[3] + rows[1], rows[3] - rows[1]);
    for (var n = 0; n < 4; n++) {
        let middle = vec4f(p.x, height / 2, p.y, 1);
        if dot(sides[n], middle) < -dot(abs(sides[n].xyz), vec3f(0.6, height / 2, 0.6)) { return; }
    }
    visible[atomicAdd(&draw.instance_count, 1)] = vec4f(p.x, height, p.y, hash(cell + 999));
}

// Shapes ----------------------------------------------------------------------------------------

// At a multisampled edge, centroids keep values from running past the triangle.
struct Point {
    @builtin(position) pixel: vec4f,
    @location(0) @interpolate(perspective, centroid) world: vec3f,
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    @location(2) @interpolate(perspective, centroid) detail: vec4f,
}

fn point(world: vec3f, normal: vec3f, detail: vec4f) -> Point {
    return Point(view.clip_from_world * vec4f(world, 1), world, normal, detail);
}

fn around(turns: f32) -> vec3f {
    return vec3f(sin(turns * TAU), 0, cos(turns * TAU));
}

// Each of six sides is a wall of two triangles and a slice of the top.
@vertex fn column(@builtin(vertex_index) index: u32, @location(0) top: vec4f) -> Point {
    let side = f32(index / 9);
    let n = index % 9;
    let rim = 0.555 * around((side + array(0., 1, 0, 0, 1, 1, 0, 1, 0)[n]) / 6) * f32(n != 8);
    let world = top.xyz * vec3f(1, array(0., 0, 1, 1, 0, 1, 1, 1, 1)[n], 1) + rim;
    return point(world, select(vec3f(0, 1, 0), around((side + 0.5) / 6), n < 6), top);
}

// Instance 0 is a ring with no hole, which is a ball. Three more turn about it.
@vertex fn ring(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Point {
    let corner = array(0u, 1, 2, 2, 1, 3)[index % 6];
    let along = around(f32(index / 6 % 128 + (corner & 1)) / 128);
    let across = around((f32(index / 6 / 128 + (corner >> 1)) / 24 - 0.5) / select(1., 2., instance == 0));
    let n = f32(instance);
    let section = select(vec2f(0.14, 0.36), vec2f(2.4), instance == 0);
    let local = along * (select(2.35 + n, 0, instance == 0) + section.x * across.z) + vec3f(0, section.y * across.x, 0);
    let normal = normalize(along * across.z / section.x + vec3f(0, across.x / section.y, 0));

    let tilt = around(array(0, 0.06, 0.13, 0.24)[instance]);
    let turn = around(array(0, 0.1, -0.16, 0.07)[instance] + view.seconds * 0.03 / (n + 1));
    let pose = mat3x3f(turn.z, 0, -turn.x, 0, 1, 0, turn.x, 0, turn.z) * mat3x3f(1, 0, 0, 0, tilt.z, -tilt.x, 0, tilt.x, tilt.z);
    let metal = select(vec4f(1, 0.56, 0.16, -across.z), vec4f(0.95, 0.85, 0.8, 0), instance == 0);
    return point(vec3f(0, 8.3, 0) + pose * local, pose * normal, metal);
}

@vertex fn sea(@builtin(vertex_index) index: u32) -> Point {
    return point(vec3f(0, 0, 1900) + 4000 * around(f32(index) / 3), vec3f(0, 1, 0), vec4f());
}

// One triangle over the whole picture, as far away as can be. Its normal is the line of sight.
@vertex fn cover(@builtin(vertex_index) index: u32) -> Point {
    let at = vec2f(vec2u(index & 1, index >> 1)) * 4 - 1;
    let rows = transpose(view.clip_from_world);
    let right = rows[0].xyz;
    let up = rows[1].xyz;
    let sight = rows[3].xyz + at.x * right / dot(right, right) + at.y * up / dot(up, up);
    return Point(vec4f(at, 1, 1), vec3f(), sight, vec4f());
}

// Light -----------------------------------------------------------------------------------------

@group(0) @binding(0) var<uniform> sun_from_world: mat4x4f;
@group(0) @binding(1) var shadows: texture_depth_2d;
@group(0) @binding(2) var comparing: sampler_comparison;
@group(0) @binding(3) var sky: texture_cube<f32>;
@group(0) @binding(4) var blending: sampler;
@group(1) @binding(0) var picture: texture_2d<f32>;

fn clear_sky(sight: vec3f) -> vec3f {
    let sunward = max(dot(sight, view.sun), 0);
    let height = abs(sight.y);
    let horizon = mix(vec3f(0.55, 0.27, 0.3), vec3f(1.25, 0.38, 0.09), pow(sunward, 3));
    let above = mix(vec3f(0.06, 0.17, 0.32), vec3f(0.015, 0.05, 0.16), smoothstep(0.05, 0.6, height));
    let halo = 0.03 * pow(sunward, 30) + 0.1 * pow(sunward, 400);
    return mix(above, horizon, exp(-height * 9)) + SUNLIGHT * halo;
}

@fragment fn paint_sky(in: Point) -> @location(0) vec4f {
    let ray = normalize(in.normal);
    let sight = vec3f(ray.x, abs(ray.y), ray.z);
    let sunward = max(dot(sight, view.sun), 0);
    var color = clear_sky(sight) + 14 * SUNLIGHT * smoothstep(0.99984, 0.99993, sunward);

    let p = sight.xz / (sight.y + 0.1) * vec2f(1.1, 1.5) + vec2f(3 + view.seconds * 0.01, 11);
    let cloud = fractal(p, 6);
    let lit = saturate(0.25 + 4 * (cloud - fractal(p + 0.14 * view.sun.xz, 4)));
    let glow = mix(vec3f(0.8, 0.33, 0.27), vec3f(2.4, 1, 0.3), pow(sunward, 8));
    let cover = smoothstep(0.45, 0.66, cloud) * smoothstep(0.02, 0.2, sight.y);
    color = mix(color, mix(vec3f(0.09, 0.075, 0.14), glow, lit * lit), cover);
    // Below the horizon is the sea, which mirrors less the more steeply it is seen.
    return vec4f(mix(vec3f(0.004, 0.025, 0.04), color, mix(0.08, 1, pow(1 + min(ray.y, 0), 5))), 1);
}

fn sunlight(world: vec3f) -> vec3f {
    let at = (sun_from_world * vec4f(world, 1)).xyz;
    var lit = 0.0;
    for (var n = 0; n < 6; n++) {
        let uv = at.xy * vec2f(0.5, -0.5) + 0.5 + around(f32(n) / 6).xz / 2048;
        lit += textureSampleCompareLevel(shadows, comparing, uv, at.z) / 6;
    }
    return SUNLIGHT * select(lit, 1, any(abs(at.xy) > vec2f(1)));
}

fn skylight(direction: vec3f, blur: f32) -> vec3f {
    return textureSampleLevel(sky, blending, direction, blur).rgb;
}

fn fresnel(sight: vec3f, normal: vec3f) -> f32 {
    return 0.04 + 0.96 * pow(1 - saturate(-dot(sight, normal)), 5);
}

fn hazy(color: vec3f, world: vec3f) -> vec4f {
    let sight = normalize(world - view.eye);
    let depth = max(distance(world, view.eye) - 32, 0) * (0.003 + 0.005 * exp(-world.y / 3));
    return vec4f(mix(clear_sky(sight), color, exp(-depth)), 1);
}

@fragment fn paint_stone(in: Point) -> @location(0) vec4f {
    let local = in.world - in.detail.xyz;
    let sight = normalize(in.world - view.eye);
    // Edges are worn round by bending the normal.
    let slope = abs(local.xz);
    let outward = max(slope.x, dot(slope, vec2f(0.5, 0.866)));
    let rim = smoothstep(0.41, 0.48, outward) * smoothstep(-0.07, 0, local.y);
    let corner = smoothstep(0.525, 0.555, length(local.xz));
    let radial = normalize(vec3f(local.x, 1e-4, local.z));
    let normal = normalize(in.normal + rim * (radial + vec3f(0, 1, 0) - in.normal) + corner * radial);

    let grain = fractal(vec2f(in.world.x + in.world.z, in.world.y * 0.35 + in.world.z * in.normal.y) * 5, 3);
    let moss = in.normal.y * smoothstep(0.8, 3, in.world.y + 2 * grain - 1);
    let stone = mix(vec3f(0.07, 0.085, 0.1), vec3f(0.24, 0.2, 0.16), in.detail.w);
    let wet = 1 - smoothstep(0.1, 0.5, in.world.y);
    let albedo = mix(stone, vec3f(0.11, 0.14, 0.03), moss) * (0.4 + 1.2 * grain) * (1 - 0.6 * wet);

    let sun = sunlight(in.world + 0.08 * in.normal) * saturate(dot(normal, view.sun));
    let openness = mix(0.3, 1, exp(local.y * 0.9));
    let gloss = fresnel(sight, normal) * (1 - 0.8 * moss) * grain;
    let diffuse = albedo * (sun + 3 * openness * skylight(normal, 7));
    let glint = 0.35 * sun * pow(saturate(dot(normal, normalize(view.sun - sight))), 30);
    return hazy(diffuse + glint * grain + gloss * openness * skylight(reflect(sight, normal), 4), in.world);
}

@fragment fn paint_metal(in: Point) -> @location(0) vec4f {
    let sight = normalize(in.world - view.eye);
    let normal = normalize(in.normal);
    let tint = mix(in.detail.rgb, vec3f(1), fresnel(sight, normal));
    let inlay = vec3f(4.5, 1.6, 0.3) * smoothstep(0.86, 1, in.detail.w);
    return hazy(tint * 1.6 * skylight(reflect(sight, normal), 2.5 * (0.8 - in.detail.b)) + inlay, in.world);
}

@fragment fn paint_sea(in: Point) -> @location(0) vec4f {
    let sight = normalize(in.world - view.eye);
    let p = in.world.xz * vec2f(0.8, 2.6) + view.seconds * 0.3;
    let calm = 1 + distance(in.world, view.eye) / 60;
    let ripple = (vec2f(fractal(p, 3), fractal(p + 40, 3)) - 0.5) / calm;
    let uv = in.pixel.xy / vec2f(textureDimensions(picture)) + ripple * vec2f(0.011, 0.09);
    let mirrored = textureSampleLevel(picture, blending, uv, 0).rgb;
    let normal = normalize(vec3f(0.3 * ripple.x, 1, 0.9 * ripple.y));
    let sun = sunlight(in.world);
    let glitter = 0.55 * sun * pow(saturate(dot(reflect(sight, normal), view.sun)), 1500);
    let water = vec3f(0.002, 0.022, 0.034) * (1 + 0.1 * sun);
    return vec4f(mix(water, mirrored, mix(0.12, 1, fresnel(sight, normal))) + glitter, 1);
}

@fragment fn tone_map(in: Point) -> @location(0) vec4f {
    let size = vec2f(textureDimensions(picture));
    let uv = in.pixel.xy / size;
    var color = textureSampleLevel(picture, blending, uv, 0).rgb;
    // Bloom: rings of taps that double in radius, each from the mip level that is as coarse.
    for (var n = 0; n < 30; n++) {
        let radius = size.y * exp2(f32(n / 6) - 7.5);
        let tap = uv + radius * around(f32(n) / 6 + f32(n / 6) / 12).xz / size;
        color += 0.006 * textureSampleLevel(picture, blending, tap, log2(radius) + 0.5).rgb;
    }
    color *= 0.8 - 0.6 * dot(uv - 0.5, uv - 0.5);
    // Narkowicz's fit of the ACES curve.
    return vec4f(color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14), 1);
}
