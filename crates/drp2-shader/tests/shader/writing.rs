use drp2_core::{
    ShaderSource, ShaderStage,
    shader::{BindingPoint, Shader},
};
use drp2_shader::{Ir, SpirvOptions};
use spirv::{BuiltIn, Decoration, Op};

use crate::{check, wgsl};

/// How many instructions of the shader's SPIR-V are `op` and end with `operands`.
fn count(shader: &Shader, options: SpirvOptions, op: Op, operands: &[u32]) -> usize {
    let words = drp2_shader::spirv(shader, &options).unwrap();
    let mut rest = &words[5..];
    let instructions = std::iter::from_fn(|| rest.split_off(..*rest.first()? as usize >> 16));
    instructions.filter(|words| words[0] & 0xffff == op as u32 && words.ends_with(operands)).count()
}

#[test]
fn y_is_flipped_for_wgsl_only_and_point_size_is_written_on_request() {
    let wgsl = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(1); }";
    let glsl = "#version 450\nvoid main() { gl_Position = vec4(1); }";
    let plain = SpirvOptions::default();
    for (source, flips) in [(ShaderSource::Wgsl(wgsl), 1), (ShaderSource::Glsl(glsl), 0)] {
        let shader = check(ShaderStage::Vertex, source).unwrap();
        assert_eq!(count(&shader, plain, Op::FNegate, &[]), flips);
        let point_size = [Decoration::BuiltIn as u32, BuiltIn::PointSize as u32];
        let sizes = [plain, SpirvOptions { force_point_size: true, ..plain }]
            .map(|options| count(&shader, options, Op::Decorate, &point_size));
        assert_eq!(sizes, [0, 1]);
    }
}

#[test]
fn buffer_indices_are_clamped_unless_the_device_is_robust() {
    let buffer = "@group(0) @binding(0) var<storage, read_write> v: array<u32>;";
    let shader = wgsl(buffer, "let i = arrayLength(&v); v[i] = 1;").unwrap();
    let clamps = [false, true].map(|robust_buffers| {
        count(&shader, SpirvOptions { robust_buffers, ..Default::default() }, Op::ExtInst, &[])
    });
    assert_eq!(clamps, [1, 0]);
}

#[test]
fn only_the_named_texture_moves_to_the_samplers_twin() {
    let declarations = "
        @group(0) @binding(0) var plain: texture_2d<f32>;
        @group(0) @binding(1) var named: texture_2d<f32>;
        @group(1) @binding(0) var shared_sampler: sampler;
        fn look(image: texture_2d<f32>, through: sampler) -> vec4f {
            return textureSampleGrad(image, through, vec2f(), vec2f(1), vec2f(), vec2(1, -1));
        }";
    let body = "for (var i = 0; i < 2; i++) { _ = look(named, shared_sampler); }
        _ = look(plain, shared_sampler);";
    let shader = wgsl(declarations, body).unwrap();
    let named = [BindingPoint { group: 0, binding: 1 }];
    let Ir { module, info } =
        drp2_shader::sample_nearest(Ir::of(&shader).unwrap(), &named, |at| at.binding + 7).unwrap();
    let place = |global: drp2_shader::naga::Handle<_>| {
        module.global_variables[global].binding.map(|at| (at.group, at.binding))
    };
    let pairs = info.get_entry_point(0).sampling_set.iter();
    let mut pairs: Vec<_> =
        pairs.map(|p| [p.image, p.sampler].map(|g| place(g).unwrap())).collect();
    pairs.sort();
    assert_eq!(pairs, [[(0, 0), (1, 0)], [(0, 1), (1, 7)]]);
}
