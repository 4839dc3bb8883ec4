// A particle is its position, and 1 once it has been born.
@group(0) @binding(0) var<storage, read_write> particles: array<vec4f>;
var<immediate> steps: u32;

fn velocity(p: vec3f) -> vec3f {
    let rise = 0.6 + 0.95 * p.z - p.z * p.z * p.z / 3 - dot(p.xy, p.xy) * (1 + 0.25 * p.z);
    return vec3f((p.z - 0.7) * p.xy + 3.5 * vec2f(-p.y, p.x), rise + 0.1 * p.z * p.x * p.x * p.x);
}

fn flow(p: vec3f, time: f32) -> vec3f {
    return p + time * velocity(p + time / 2 * velocity(p));
}

@compute @workgroup_size(64) fn advance(@builtin(global_invocation_id) id: vec3u) {
    var p = particles[id.x].xyz;
    if particles[id.x].w == 0 {
        // Each is born on the axis, and some way along the path that leads from there.
        let chance = vec3f(id.x * vec3u(3518319155, 2882110345, 2360945575)) / 4294967296;
        p = vec3f(0.25 * (chance.xy - 0.5), 0);
        for (var n = 0; n < 160; n++) { p = flow(p, 0.06 * chance.z); }
    }
    for (var n = 0u; n < steps; n++) { p = flow(p, 0.004); }
    particles[id.x] = vec4f(p, 1);
}

var<immediate> clip_from_world: mat4x4f;

struct Streak {
    @builtin(position) position: vec4f,
    @location(0) color: vec3f,
    // From -1 to 1 across the streak, and from its tail to its head.
    @location(1) at: vec2f,
}

@vertex fn streak(@builtin(vertex_index) corner: u32, @location(0) particle: vec4f) -> Streak {
    let at = vec2f(vec2u(corner & 1, corner >> 1)) * 2 - 1;
    let v = velocity(particle.xyz);
    let away = transpose(clip_from_world)[3].xyz;
    let p = particle.xyz + 0.005 * at.x * normalize(cross(v, away)) + 0.016 * at.y * v;
    let warmth = smoothstep(-0.2, 1.7, particle.z);
    let color = mix(vec3f(0.03, 0.3, 1), vec3f(1, 0.25, 0.04), warmth);
    return Streak(clip_from_world * vec4f(p, 1), color, at);
}

@fragment fn glow(in: Streak) -> @location(0) vec4f {
    let shape = 1 - in.at * in.at;
    return vec4f(0.12 * in.color * shape.x * shape.y, 0);
}
