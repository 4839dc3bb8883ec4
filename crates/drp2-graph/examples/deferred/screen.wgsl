// Passes number their textures from 0, so several of these share a binding.
@group(1) @binding(0) var depths: texture_depth_2d;
@group(1) @binding(1) var normals: texture_2d<f32>;
@group(1) @binding(2) var albedos: texture_2d<f32>;
@group(1) @binding(3) var occlusion: texture_2d<f32>;
@group(1) @binding(4) var sunlight: texture_2d<f32>;
@group(1) @binding(2) var shadow_map: texture_depth_2d;
@group(1) @binding(2) var noisy_out: texture_storage_2d<r32float, write>;
@group(1) @binding(1) var noisy: texture_2d<f32>;
@group(1) @binding(0) var source: texture_2d<f32>;
@group(1) @binding(1) var bloom: texture_2d<f32>;

const GOLDEN_ANGLE = 2.39996;

struct Pixel { @builtin(position) position: vec4f, @location(0) uv: vec2f }

@vertex fn cover(@builtin(vertex_index) index: u32) -> Pixel {
    let uv = vec2f(vec2u(index & 1, index >> 1)) * 2;
    return Pixel(vec4f((uv * 2 - 1) * vec2f(1, -1), 0, 1), uv);
}

fn depth_at(texel: vec2i) -> f32 {
    return textureLoad(depths, clamp(texel, vec2i(0), vec2i(textureDimensions(depths)) - 1), 0);
}

fn point_at(texel: vec2i) -> vec3f {
    let uv = (vec2f(texel) + 0.5) / vec2f(textureDimensions(depths));
    let point = camera.unview * vec4f((uv * 2 - 1) * vec2f(1, -1), depth_at(texel), 1);
    return point.xyz / point.w;
}

fn normal_at(texel: vec2i) -> vec3f {
    return normalize(textureLoad(normals, texel, 0).xyz * 2 - 1);
}

// One of `count` points that cover the unit disc evenly.
fn spiral(index: i32, count: i32, turn: f32) -> vec2f {
    let angle = f32(index) * GOLDEN_ANGLE + turn;
    return vec2f(cos(angle), sin(angle)) * sqrt((f32(index) + 0.5) / f32(count));
}

@compute @workgroup_size(8, 8) fn occlude(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(noisy_out)) { return; }
    let texel = vec2i(id.xy);
    let point = point_at(texel);
    let normal = normal_at(texel);
    let reach = 0.9 * f32(textureDimensions(depths).y) / distance(point, camera.eye);
    // The pattern repeats every four texels, which is what `soften` averages.
    let turn = f32((id.x & 3) * 4 + (id.y & 3)) * GOLDEN_ANGLE;
    var hidden = 0.0;
    for (var i = 0; i < 12; i++) {
        let offset = spiral(i, 12, turn);
        let away = point_at(texel + vec2i(offset * length(offset) * reach)) - point;
        let span = length(away) + 0.001;
        hidden += max(dot(away, normal) / span - 0.1, 0) * (1 - smoothstep(0.5, 1.6, span));
    }
    textureStore(noisy_out, texel, vec4f(saturate(1 - hidden / 5)));
}

@fragment fn soften(in: Pixel) -> @location(0) vec4f {
    let texel = vec2i(in.position.xy);
    let point = point_at(texel);
    var sum = vec2f(0);
    for (var i = 0; i < 16; i++) {
        let other = clamp(texel + vec2i(i % 4, i / 4) - 2, vec2i(0), vec2i(textureDimensions(noisy)) - 1);
        sum += vec2f(textureLoad(noisy, other, 0).x, 1) * exp(-3 * distance(point_at(other), point));
    }
    return vec4f(sum.x / sum.y);
}

fn sky(direction: vec3f) -> vec3f {
    let toward_sun = saturate(dot(direction, camera.sun));
    let horizon = mix(vec3f(0.24, 0.17, 0.3), vec3f(1.3, 0.55, 0.2), toward_sun * toward_sun);
    return mix(horizon, vec3f(0.035, 0.07, 0.2), 1 - exp(-7 * saturate(direction.y + 0.03)));
}

@fragment fn mask(in: Pixel) -> @location(0) vec4f {
    let texel = vec2i(in.position.xy);
    let seen = (camera.from_sun * vec4f(point_at(texel) + normal_at(texel) * 0.05, 1)).xyz;
    var lit = 0.0;
    for (var i = 0; i < 8; i++) {
        let uv = seen.xy * vec2f(0.5, -0.5) + 0.5 + spiral(i, 8, 0) * 0.001;
        lit += textureSampleCompareLevel(shadow_map, nearer, uv, seen.z - 0.0006) / 8;
    }
    return vec4f(select(lit, 1, any(abs(seen) > vec3f(1))));
}

fn shade(albedo: vec3f, normal: vec3f, to_eye: vec3f, to_light: vec3f) -> vec3f {
    let gleam = pow(saturate(dot(normal, normalize(to_eye + to_light))), 70);
    return (albedo + gleam) * saturate(dot(normal, to_light));
}

@fragment fn light(in: Pixel) -> @location(0) vec4f {
    let texel = vec2i(in.position.xy);
    let point = point_at(texel);
    let to_eye = normalize(camera.eye - point);
    if depth_at(texel) == 1 { return vec4f(sky(-to_eye), 1); }
    let normal = normal_at(texel);
    let albedo = textureLoad(albedos, texel, 0);
    let open = textureLoad(occlusion, texel, 0).x;

    var sum = albedo.rgb * albedo.a * 40;
    sum += albedo.rgb * open * open * mix(vec3f(0.05, 0.04, 0.05), vec3f(0.08, 0.13, 0.27), normal.y / 2 + 0.5);
    sum += shade(albedo.rgb, normal, to_eye, camera.sun) * vec3f(2.0, 1.0, 0.45) * textureLoad(sunlight, texel, 0).x;
    for (var i = 0; i < LAMPS; i++) {
        let away = shapes[i].center - point;
        let falloff = 1.7 / (0.3 + dot(away, away));
        sum += shade(albedo.rgb, normal, to_eye, normalize(away)) * shapes[i].color.rgb * falloff * open;
    }
    return vec4f(mix(sum, sky(-to_eye), smoothstep(12, 46, distance(camera.eye, point))), 1);
}

// Nine bilinear taps, weighted as a tent.
fn blurred(uv: vec2f) -> vec4f {
    var sum = vec3f(0);
    for (var i = 0; i < 9; i++) {
        let step = vec2f(vec2i(i % 3, i / 3) - 1);
        let weight = (2 - abs(step.x)) * (2 - abs(step.y)) / 16;
        sum += weight * textureSampleLevel(source, smoothly, uv + step / vec2f(textureDimensions(source)), 0).rgb;
    }
    return vec4f(sum, 0);
}

@fragment fn shrink(in: Pixel) -> @location(0) vec4f { return blurred(in.uv); }
@fragment fn spread(in: Pixel) -> @location(0) vec4f { return blurred(in.uv); }

fn mapped(uv: vec2f, glow: vec3f) -> vec3f {
    let color = mix(textureSampleLevel(source, smoothly, uv, 0).rgb, glow, 0.2);
    let toned = 1 - exp(-1.5 * (color + 0.04 * max(color.r + color.g + color.b - 3, 0)));
    return pow(toned, vec3f(1.45));
}

// It also blends along edges, which a G-buffer leaves jagged.
@fragment fn tone_map(in: Pixel) -> @location(0) vec4f {
    let glow = textureSampleLevel(bloom, smoothly, in.uv, 0).rgb / 6;
    let step = 1 / vec2f(textureDimensions(source));
    var slope = vec2f(0);
    for (var i = 0; i < 4; i++) {
        let side = vec2f(vec2i(i % 2, i / 2)) - 0.5;
        slope += side * sqrt(dot(mapped(in.uv + side * step, glow), vec3f(0.3, 0.6, 0.1)));
    }
    let along = vec2f(slope.y, -slope.x) / (length(slope) + 0.02) * step;
    var color = vec3f(0);
    for (var i = 0; i < 4; i++) { color += mapped(in.uv + along * (f32(i) - 1.5), glow) / 4; }
    let off_center = in.uv - 0.5;
    return vec4f(color * (1 - 0.8 * dot(off_center, off_center)), 1);
}

// Four strips: albedo, normals, occlusion and distance.
@fragment fn inspect(in: Pixel) -> @location(0) vec4f {
    let texel = vec2i(in.position.xy);
    let strips = array(
        textureLoad(albedos, texel, 0).rgb,
        textureLoad(normals, texel, 0).rgb,
        textureLoad(occlusion, texel, 0).rrr,
        vec3f(exp(-0.15 * distance(point_at(texel), camera.eye))),
    );
    return vec4f(strips[min(u32(in.uv.x * 4), 3)], 1);
}

@fragment fn overlay(in: Pixel) -> @location(0) vec4f {
    if in.uv.y < 0.5 { discard; }
    return textureLoad(source, vec2i(in.position.xy), 0);
}
