use drp2_core::{ShaderDesc, ShaderLocation, ShaderSource, ShaderStage};
use drp2_shader::rules::*;
use spirv::{Decoration, Op};

use crate::{assemble::*, assert_refused, check, glsl, wgsl};

#[test]
fn a_syntax_error_points_at_the_text() {
    let error = wgsl("// é\nconst é = missing;", "").err().unwrap();
    let place =
        ShaderLocation { line: 2, column: 11, length: 7, text: "const é = missing;".into() };
    assert_eq!((error.rule, &error.shader_location), (SHADER_SYNTAX, &Some(place)));
    let place = glsl("float x = missing;", "").err().unwrap().shader_location.clone().unwrap();
    assert_eq!((place.line, place.column, place.length), (2, 11, 7));
    assert_refused(glsl("#error stop", ""), SHADER_SYNTAX, "ErrorDirective");
}

#[test]
fn the_old_name_for_push_constants_leads_to_the_new() {
    assert_refused(wgsl("var<push_constant> tint: vec4f;", ""), SHADER_SYNTAX, "var<immediate>");
}

#[test]
fn an_invalid_shader_gets_every_cause() {
    let code = "@vertex fn main() -> @location(0) vec4f { return vec4f(); }";
    let result = check(ShaderStage::Vertex, ShaderSource::Wgsl(code));
    assert_refused(result, SHADER_INVALID, "is invalid: Vertex shaders must return");
}

#[test]
fn a_missing_entry_point_lists_those_that_exist() {
    let code = "@fragment fn shade() {}";
    for (stage, name) in [(ShaderStage::Vertex, "shade"), (ShaderStage::Fragment, "main")] {
        let result = drp2_shader::check(&ShaderDesc::wgsl(stage, code, name));
        assert_refused(result, SHADER_ENTRY_POINT, "got Fragment `shade`");
    }
}

#[test]
fn constants_need_a_plain_default() {
    assert_refused(wgsl("override count: u32;", "var x = count;"), SHADER_CONSTANT, "'count'");
    let declarations = &[(Op::SpecConstantOp, &[UINT, 10, Op::IAdd as u32, ONE, TWO][..])];
    assert_refused(
        Parts { declarations, ..Parts::default() }.check(),
        SHADER_CONSTANT,
        "spirv-opt",
    );
}

#[test]
fn a_combined_sampler_is_named_with_its_binding() {
    let words = "`map` at group 1, binding 2";
    let result = glsl("layout(set = 1, binding = 2) uniform sampler2D map;", "");
    assert_refused(result, SHADER_COMBINED_SAMPLER, words);
    let parts = Parts {
        annotations: &[
            (Op::Name, &[13, u32::from_le_bytes(*b"map\0")]),
            (Op::Decorate, &[13, Decoration::DescriptorSet as u32, 1]),
            (Op::Decorate, &[13, Decoration::Binding as u32, 2]),
        ],
        declarations: &[
            (Op::TypeImage, &[10, FLOAT, 1, 0, 0, 0, 1, 0]),
            (Op::TypeSampledImage, &[11, 10]),
            (Op::TypePointer, &[12, 0, 11]),
            (Op::Variable, &[12, 13, 0]),
        ],
        body: &[],
    };
    assert_refused(parts.check(), SHADER_COMBINED_SAMPLER, words);
}

#[test]
fn unportable_wgsl_is_named() {
    let texture = |ty| format!("@group(0) @binding(0) var t: {ty};");
    let size = "_ = textureDimensions(t);";
    for (declarations, body, words) in [
        ("enable f16;".into(), "var x = 1h;", "16-bit floats"),
        (String::new(), "var x = 1li;", "64-bit integers"),
        (texture("texture_external"), size, "external texture"),
    ] {
        assert_refused(wgsl(&declarations, body), SHADER_UNSUPPORTED, words);
    }
    assert!(wgsl("@group(0) @binding(0) var unused: texture_external;", "").is_ok());
}

#[test]
fn glsl_that_would_be_misread_is_named() {
    let map =
        "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform samplerShadow s;";
    let count = "int n; bool next() { return ++n > 1; } bool low() { return n < 9; }";
    for (declarations, body, words) in [
        ("layout(binding = 0) uniform texture2D maps[4];", "", "compile it to SPIR-V"),
        ("layout(binding = 0, row_major) uniform U { mat4 m; };", "", "row_major"),
        (map, "color = texelFetchOffset(t, ivec2(0), 0, ivec2(1));", "texelFetchOffset"),
        (map, "color.x = textureLod(sampler2DShadow(t, s), vec3(0, 0, 0), 1.0);", "chosen level"),
        (count, "if (n > 0 && next()) discard;", "side effect"),
        (count, "if (n > 0 || n++ > 0) discard;", "side effect"),
    ] {
        assert_refused(glsl(declarations, body), SHADER_UNSUPPORTED, words);
    }
    glsl(map, "color.x = textureLod(sampler2DShadow(t, s), vec3(1, 1, 1), 0.0);").unwrap();
    glsl(count, "if (next() && low() || (n > 1 ? low() : true)) n++;").unwrap();
    let matrix = glsl("layout(binding = 0) uniform U { mat2 m; };", "");
    assert_refused(matrix, SHADER_SYNTAX, "mat2x2) in std140");
}

#[test]
fn spirv_that_would_be_misread_is_named() {
    let declarations: &[Instruction] = &[
        (Op::TypeVector, &[10, FLOAT, 2]),
        (Op::TypeMatrix, &[11, 10, 2]),
        (Op::TypeArray, &[12, 11, TWO]),
        (Op::TypeStruct, &[13, 12]),
        (Op::TypePointer, &[14, 3, 13]),
        (Op::Variable, &[14, 15, 3]),
    ];
    let cases: [(Instruction, &str); 5] = [
        ((Op::MemberDecorate, &[13, 0, Decoration::MatrixStride as u32, 16]), "std140 mat2"),
        ((Op::MemberDecorate, &[13, 0, Decoration::RowMajor as u32]), "row_major"),
        ((Op::MemberDecorate, &[13, 0, Decoration::Coherent as u32]), "Coherent"),
        ((Op::Decorate, &[15, Decoration::Component as u32, 2]), "component"),
        ((Op::Decorate, &[15, Decoration::Location as u32, 0]), "block, matrix or array"),
    ];
    for (annotation, words) in cases {
        let parts = Parts { annotations: &[annotation], declarations, body: &[] };
        assert_refused(parts.check(), SHADER_UNSUPPORTED, words);
    }
}

#[test]
fn bytes_that_are_not_spirv_say_so() {
    let spirv = |bytes| check(ShaderStage::Compute, ShaderSource::Spirv(bytes));
    assert_refused(spirv(&[1, 2, 3]), SHADER_SYNTAX, "3 bytes");
    assert_refused(spirv(&[0; 20]), SHADER_SYNTAX, "magic number");
    let words = Parts::default().words();
    assert_refused(check_words(ShaderStage::Compute, &words[..8]), SHADER_SYNTAX, "cut short");
}
