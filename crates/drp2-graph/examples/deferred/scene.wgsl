// The first shapes give light, and cast no shadow.
const LAMPS = 7;

struct Camera { view: mat4x4f, unview: mat4x4f, from_sun: mat4x4f, eye: vec3f, sun: vec3f }
struct Shape { center: vec3f, half_size: vec3f, color: vec4f }

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<storage> shapes: array<Shape>;
@group(0) @binding(2) var smoothly: sampler;
@group(0) @binding(3) var nearer: sampler_comparison;

// The squares along an edge of each face. With more than one, the cube is rounded to a ball.
var<immediate> grid: u32;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) normal: vec3f,
    @location(1) color: vec4f,
}

fn corner(index: u32, shape: Shape, view: mat4x4f) -> Corner {
    let square = index / 6;
    let face = square / (grid * grid);
    let step = vec2u(0x32u >> (index % 6), 0x2cu >> (index % 6)) & vec2u(1);
    let across = vec2f(vec2u(square % grid, square / grid % grid) + step) / f32(grid) * 2 - 1;
    let axis = vec3f(vec3u(0, 1, 2) == vec3u(face % 3));
    var normal = select(axis, -axis, face >= 3);
    var point = normal + axis.yzx * across.x + axis.zxy * across.y;
    if grid > 1 {
        point = normalize(point);
        normal = point;
    }
    return Corner(view * vec4f(shape.center + point * shape.half_size, 1), normal, shape.color);
}

@vertex fn cast_shadow(@builtin(vertex_index) index: u32, @builtin(instance_index) shape: u32) -> @builtin(position) vec4f {
    if shape < LAMPS { return vec4f(0, 0, 2, 1); }
    return corner(index, shapes[shape], camera.from_sun).position;
}

@vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) shape: u32) -> Corner {
    return corner(index, shapes[shape], camera.view);
}

struct Surface { @location(0) albedo: vec4f, @location(1) normal: vec4f }

@fragment fn surface(in: Corner) -> Surface {
    return Surface(in.color, vec4f(normalize(in.normal) / 2 + 0.5, 1));
}
