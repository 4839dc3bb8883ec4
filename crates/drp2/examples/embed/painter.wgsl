struct Point {
    @builtin(position) pixel: vec4f,
    @location(0) at: vec2f,
    @location(1) @interpolate(flat) layer: u32,
}

@vertex fn cover(@builtin(vertex_index) n: u32, @builtin(instance_index) layer: u32) -> Point {
    let at = vec2f(f32(n % 2), f32(n / 2)) * 4 - 1;
    return Point(vec4f(at, 0, 1), at, layer);
}

@fragment fn paint(in: Point) -> @location(0) vec4f {
    if in.layer == 0 {
        let line = f32(any(vec2u(in.pixel.xy) % 32 == vec2u(0)));
        return vec4f(vec3f(0.06, 0.08, 0.14) + 0.04 * (in.at.y + 1) + 0.1 * line, 1);
    }
    let is_border = any(abs(in.at) > vec2f(0.97, 0.95));
    let is_cursor = abs(in.at.x - 0.3) < 0.008;
    if !is_border && !is_cursor { discard; }
    return vec4f(1, 0.6, 0.2, 1);
}
