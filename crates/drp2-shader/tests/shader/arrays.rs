use drp2_core::{
    Result, ShaderSource, ShaderStage,
    shader::{BindingPoint, ResourceNeed, Shader},
};
use drp2_shader::{
    Ir, SpirvOptions,
    naga::{AddressSpace, Expression, Literal, MathFunction},
    rules::SHADER_UNSUPPORTED,
};
use spirv::{Capability, Decoration, Op};

use crate::{assemble::check_words, assert_refused, check, wgsl};

fn with_array(ty: &str, functions: &str, body: &str) -> Result<Shader> {
    let declarations = format!(
        "enable wgpu_binding_array;
        @group(0) @binding(0) var maps: binding_array<{ty}>;
        @group(0) @binding(1) var plain: sampler;
        @group(0) @binding(2) var<storage> chosen: i32;
        {functions}"
    );
    wgsl(&declarations, body)
}

fn every_sort_of_use() -> Shader {
    let look = "fn look(i: i32, through: sampler) -> vec4f {
        return textureSampleLevel(maps[i], through, vec2f(), 0, vec2(1, -1));
    }";
    let body = "let named = maps[u32(chosen)];
        _ = textureLoad(named, vec2(0), 0);
        _ = textureDimensions(maps[9], 1);
        _ = look(chosen, plain);";
    with_array("texture_2d<f32>, 3", look, body).unwrap()
}

/// The highest index that each access to an array of bindings can have, if anything bounds it.
fn highest_indices(Ir { module, .. }: &Ir) -> Vec<Option<u32>> {
    let functions = module.functions.iter().map(|(_, function)| function);
    let mut highest = Vec::new();
    for code in functions.chain([&module.entry_points[0].function]).map(|f| &f.expressions) {
        let is_array = |base| matches!(code[base], Expression::GlobalVariable(global) if module.global_variables[global].space == AddressSpace::Handle);
        let bound = |index| match code[index] {
            Expression::Math { fun: MathFunction::Min, arg1: Some(last), .. } => match code[last] {
                Expression::Literal(Literal::U32(last)) => Some(last),
                _ => None,
            },
            _ => None,
        };
        highest.extend(code.iter().filter_map(|(_, expression)| match *expression {
            Expression::Access { base, index } if is_array(base) => Some(bound(index)),
            Expression::AccessIndex { base, index } if is_array(base) => Some(Some(index)),
            _ => None,
        }));
    }
    highest
}

#[test]
fn every_index_is_clamped() {
    assert_eq!(highest_indices(Ir::of(&every_sort_of_use()).unwrap()), [Some(2); 3]);
}

#[test]
fn lengths_are_reflected() {
    for (ty, length) in [("texture_2d<u32>, 5", 5), ("texture_depth_cube", 0)] {
        let shader = with_array(ty, "", "_ = textureDimensions(maps[chosen]);").unwrap();
        let need = shader.interface.bindings[0].need;
        let ResourceNeed::SampledTexture { array_length, .. } = need else { panic!("{need:?}") };
        assert_eq!(array_length, Some(length));
    }
}

#[test]
fn what_is_sampled_is_marked_as_not_uniform_and_the_spirv_reads_back() {
    let shader = every_sort_of_use();
    let words = drp2_shader::spirv(&shader, &SpirvOptions::default()).unwrap();
    let mut rest = &words[5..];
    let all: Vec<_> =
        std::iter::from_fn(|| rest.split_off(..*rest.first()? as usize >> 16)).collect();
    let of = |op: Op| all.iter().filter(move |words| words[0] & 0xffff == op as u32);
    let combined = of(Op::SampledImage).next().unwrap()[2];
    assert!(of(Op::Decorate).any(|words| words[1..] == [combined, Decoration::NonUniform as u32]));
    let indexing = Capability::SampledImageArrayNonUniformIndexing as u32;
    assert!(of(Op::Capability).any(|words| words[1] == indexing));

    let simple = with_array("texture_2d<f32>, 3", "", "_ = textureDimensions(maps[chosen]);");
    let words = drp2_shader::spirv(&simple.unwrap(), &SpirvOptions::default()).unwrap();
    let read = check_words(ShaderStage::Compute, &words).unwrap();
    assert_eq!(highest_indices(Ir::of(&read).unwrap()), [Some(2)]);
}

#[test]
fn an_array_can_move_to_a_samplers_twin() {
    let (shader, maps) = (every_sort_of_use(), [BindingPoint { group: 0, binding: 0 }]);
    let Ir { module, info } =
        drp2_shader::sample_nearest(Ir::of(&shader).unwrap(), &maps, |_| 7).unwrap();
    let samplers = info.get_entry_point(0).sampling_set.iter();
    let bindings = samplers.map(|pair| module.global_variables[pair.sampler].binding.unwrap());
    assert_eq!(bindings.map(|at| at.binding).collect::<Vec<_>>(), [7]);
}

#[test]
fn other_arrays_and_passed_elements_are_refused() {
    let size = "fn size(map: texture_2d<f32>) -> vec2u { return textureDimensions(map); }";
    let texture = "@group(1) @binding(0) var map: texture_2d<f32>;";
    let storage = "texture_storage_2d<r32uint, write>, 2";
    for (ty, functions, body, words) in [
        ("texture_2d<f32>", size, "_ = size(maps[chosen]);", "pass its index"),
        ("sampler, 2", texture, "_ = textureSampleLevel(map, maps[0], vec2f(), 0);", "sampler"),
        (storage, "", "_ = textureDimensions(maps[0]);", "storage textures"),
    ] {
        assert_refused(with_array(ty, functions, body), SHADER_UNSUPPORTED, words);
    }
}

#[test]
fn arrays_and_push_constants_from_glslang_are_read() {
    let read = |bytes| check(ShaderStage::Fragment, ShaderSource::Spirv(bytes));
    let shader = read(include_bytes!("arrays.spv")).unwrap();
    assert_eq!(highest_indices(Ir::of(&shader).unwrap()), [Some(2)]);
    assert_eq!(shader.interface.push_constant_bytes, 32);
    assert_refused(read(include_bytes!("arrays-fetch.spv")), SHADER_UNSUPPORTED, "texelFetch");
}
