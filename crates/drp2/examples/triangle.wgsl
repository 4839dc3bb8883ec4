struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

@vertex fn corner(@builtin(vertex_index) index: u32) -> Corner {
    let positions = array(vec2f(-0.6, -0.7), vec2f(0.6, -0.7), vec2f(0, 0.7));
    let colors = array(vec3f(1, 0, 0), vec3f(0, 1, 0), vec3f(0, 0, 1));
    return Corner(vec4f(positions[index], 0, 1), colors[index]);
}

@fragment fn paint(in: Corner) -> @location(0) vec4f {
    return vec4f(in.color, 1);
}
