use drp2_core::{
    ScalarKind::{Float, Sint, Uint},
    ShaderDesc, ShaderSource, ShaderStage, TextureFormat, ViewDimension,
    shader::{BindingPoint, Interpolation, ResourceNeed::*, SamplingPair, Varying},
};
use drp2_shader::{ENTRY_POINT, Ir};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use crate::{assemble::*, check, glsl, wgsl};

const TWO_STAGES: &str = "
    struct Between {
        @builtin(position) position: vec4f,
        @location(3) @interpolate(flat) id: u32,
        @location(1) @interpolate(linear) uv: vec2f,
    }
    struct Light { direction: vec3f, colors: array<vec4f> }
    struct Out { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }
    @group(0) @binding(0) var<uniform> camera: mat4x4f;
    @group(1) @binding(4) var<storage> light: Light;
    @group(1) @binding(2) var shadow: texture_depth_2d_array;
    @group(1) @binding(3) var compare: sampler_comparison;
    @vertex fn place(@location(2) cell: vec3i) -> Between {
        return Between(camera * vec4f(vec3f(cell), 1), 7, vec2f());
    }
    @fragment fn shade(in: Between) -> Out {
        return Out(light.colors[in.id], textureSampleCompare(shadow, compare, in.uv, 0, 0.5));
    }";

#[test]
fn each_entry_point_keeps_only_what_it_uses() {
    let shader = |stage, name| drp2_shader::check(&ShaderDesc::wgsl(stage, TWO_STAGES, name));
    let vertex = shader(ShaderStage::Vertex, "place").unwrap();
    let fragment = shader(ShaderStage::Fragment, "shade").unwrap().interface;
    let module = &Ir::of(&vertex).unwrap().module;
    assert_eq!(module.entry_points.iter().map(|e| &*e.name).collect::<Vec<_>>(), [ENTRY_POINT]);
    assert_eq!(module.global_variables.len(), 1);

    let vertex = vertex.interface;
    let varying = |location, scalar, components, interpolation| Varying {
        location,
        scalar,
        components,
        interpolation,
    };
    assert_eq!(vertex.inputs, [varying(2, Sint, 3, Interpolation::Flat)]);
    let between =
        [varying(1, Float, 2, Interpolation::Linear), varying(3, Uint, 1, Interpolation::Flat)];
    assert_eq!((&vertex.outputs[..], &fragment.inputs[..]), (&between[..], &between[..]));
    assert_eq!(vertex.bindings[0].need, UniformBuffer { min_size_bytes: 64 });
    assert_eq!((vertex.writes_depth, fragment.writes_depth), (false, true));

    let found: Vec<_> = fragment.bindings.iter().map(|b| (&*b.name, b.need)).collect();
    let dimension = ViewDimension::D2Array;
    let expected = [
        (
            "shadow",
            SampledTexture {
                dimension,
                scalar: Float,
                depth: true,
                multisampled: false,
                array_length: None,
            },
        ),
        ("compare", Sampler { comparison: true }),
        ("light", StorageBuffer { min_size_bytes: 32, writable: false }),
    ];
    assert_eq!(found, expected);
    let [texture, sampler] = [2, 3].map(|binding| BindingPoint { group: 1, binding });
    assert_eq!(fragment.sampling_pairs, [SamplingPair { texture, sampler }]);
}

#[test]
fn overrides_take_their_defaults() {
    let code = "override n = 7u; override unused: u32; var<workgroup> sums: array<u32, n * 3>;
        @compute @workgroup_size(n, 2) fn main() { sums[0] = 1; }";
    let interface = check(ShaderStage::Compute, ShaderSource::Wgsl(code)).unwrap().interface;
    assert_eq!((interface.workgroup_size, interface.workgroup_memory_bytes), ([7, 2, 1], 96));
}

#[test]
fn a_glsl_specialization_constant_can_size_an_array() {
    let declarations = "layout(constant_id = 0) const int N = 4; const int M = N * 2;
        layout(binding = 0) uniform Colors { vec4 colors[M]; };";
    let binding = &glsl(declarations, "color = colors[1];").unwrap().interface.bindings[0];
    assert_eq!((&*binding.name, binding.need), ("Colors", UniformBuffer { min_size_bytes: 128 }));
}

#[test]
fn spirv_workgroup_sizes_come_from_ids_and_from_the_built_in_constant() {
    let annotations =
        &[(Op::ExecutionModeId, &[MAIN, ExecutionMode::LocalSizeId as u32, TWO, ONE, TWO][..])];
    let by_id = Parts { annotations, ..Parts::default() };
    assert_eq!(by_id.check().unwrap().interface.workgroup_size, [2, 1, 2]);

    let by_constant = Parts {
        annotations: &[
            (Op::Decorate, &[10, Decoration::SpecId as u32, 0]),
            (Op::Decorate, &[12, Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]),
        ],
        declarations: &[
            (Op::SpecConstant, &[UINT, 10, 32]),
            (Op::TypeVector, &[11, UINT, 3]),
            (Op::SpecConstantComposite, &[11, 12, 10, TWO, ONE]),
        ],
        body: &[],
    };
    assert_eq!(by_constant.check().unwrap().interface.workgroup_size, [32, 2, 1]);
}

#[test]
fn glsl_storage_access_is_what_the_code_does() {
    let declarations = "layout(binding = 0, rgba8) uniform image2D from;
        layout(binding = 1, rgba8) uniform image2D to;
        layout(binding = 2) buffer In { vec4 a; };
        layout(binding = 3) writeonly buffer Out { vec4 b; };";
    let body = "imageStore(to, ivec2(0), imageLoad(from, ivec2(0))); b = a;";
    let bindings = glsl(declarations, body).unwrap().interface.bindings;
    let (dimension, format) = (ViewDimension::D2, TextureFormat::Rgba8Unorm);
    let image =
        |writable: bool| StorageTexture { dimension, format, readable: !writable, writable };
    let buffer = |writable| StorageBuffer { min_size_bytes: 16, writable };
    let needs: Vec<_> = bindings.iter().map(|binding| binding.need).collect();
    assert_eq!(needs, [image(false), image(true), buffer(false), buffer(true)]);
}

#[test]
fn f64_counts_only_where_the_entry_point_uses_it() {
    let buffer = "enable wgpu_f64; @group(0) @binding(0) var<storage, read_write> x: f32;";
    assert!(wgsl(buffer, "x = f32(f64(x) / 3);").unwrap().interface.uses_fp64);
    assert!(!wgsl("enable wgpu_f64; fn unused(x: f64) {}", "").unwrap().interface.uses_fp64);
}

#[test]
fn text_may_have_a_byte_order_mark_crlf_and_a_terminator() {
    let code = "\u{feff}#version 450\r\n#define ONE \\\r\n 1.0\r\n\
        out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[]; };\r\n\
        layout(location = 5) in vec3 at;\r\nvoid main() { gl_Position = vec4(at, ONE); }\r\n\0";
    let shader = check(ShaderStage::Vertex, ShaderSource::Glsl(code)).unwrap();
    assert_eq!(shader.interface.inputs[0].location, 5);
    assert_eq!(wgsl("\u{feff}\r\n", "").unwrap().interface.workgroup_size, [1, 1, 1]);
}

#[test]
fn spirv_may_be_big_endian() {
    let swapped: Vec<_> = Parts::default().words().iter().map(|word| word.swap_bytes()).collect();
    let shader = check_words(ShaderStage::Compute, &swapped).unwrap();
    assert_eq!(shader.interface.workgroup_size, [1, 1, 1]);
}

#[test]
fn the_same_code_is_checked_once() {
    let [first, second] = [(); 2].map(|()| wgsl("", "").unwrap());
    assert!(std::sync::Arc::ptr_eq(&first.code, &second.code));
}

#[test]
fn push_constants_count_only_where_they_are_read() {
    let size = |shader: drp2_core::Result<drp2_core::shader::Shader>| {
        shader.unwrap().interface.push_constant_bytes
    };
    let block = "struct P { a: u32, b: vec3f } var<immediate> p: P;";
    assert_eq!(size(wgsl(block, "var x = p.a;")), 32);
    assert_eq!(size(wgsl(block, "")), 0);
    assert_eq!(size(wgsl("var<immediate> p: vec3f;", "var x = p;")), 12);
    let block = "layout(push_constant) uniform P { mat4 m; vec4 tint; };";
    assert_eq!(size(glsl(block, "color = tint;")), 80);
}
