//! Input that would crash or stall a compiler that was given it unchecked.

use drp2_core::{Limits, ShaderDesc, ShaderStage};
use drp2_shader::{SpirvOptions, limits::*, rules::*};
use spirv::Op;

use crate::{assemble::*, assert_refused, glsl, wgsl};

/// Declaration 0, then `count` more, in each of which `N` is its number and `P` the one before.
fn chain(first: &str, next: &str, count: usize) -> String {
    let link = |n: usize| next.replace('N', &n.to_string()).replace('P', &(n - 1).to_string());
    (1..=count).fold(format!("{first}\n"), |text, n| text + &link(n) + "\n")
}

#[test]
fn code_past_a_limit_is_refused() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + &close.repeat(depth);
    let twice = "#define TWICE(x) x x";
    for (result, limit) in [
        (glsl(&chain("#define a0", "#define aN aP aP", 60), "a60"), EXPANDED_TOKENS),
        (glsl(twice, &nested("TWICE(", ")", 60)), EXPANDED_TOKENS),
        (glsl(&chain("struct s0 { int a; };", "struct sN { sP a, b; };", 30), ""), EXPANDED_TOKENS),
        (wgsl(&chain("const a0 = 1;", "const aN = array(aP, aP);", 30), ""), EXPANDED_TOKENS),
        (wgsl("", &";".repeat(300_000)), TOKENS),
        (glsl("", &nested("{", "}", 50_000)), OPEN_TOKENS),
        (glsl("", &"if (true); else ".repeat(10_000)), OPEN_TOKENS),
        (glsl(&format!("#if {}1\n#endif", "!".repeat(50_000)), ""), OPEN_TOKENS),
        (wgsl("", &format!("var a = 1; a = a{};", "+a".repeat(50_000))), OPEN_TOKENS),
        (wgsl(&chain("", "fn fN() {}", 5000), ""), DECLARATIONS),
        (glsl(&(chain("float a0", ", aN", 5000) + ";"), ""), DECLARATIONS),
        (glsl(&(chain("uniform B {", "float aN;", 5000) + "};"), ""), DECLARATIONS),
        (glsl("#define a b\n#define b a", "a"), NESTING),
        (glsl("", &nested("{", "}", 4000)), NESTING),
        (wgsl("", &format!("var a = true; if a {{}} {}", "else if a {}".repeat(2000))), NESTING),
        (glsl("", &format!("float a{};", "[1]".repeat(2000))), TYPE_NESTING),
        (wgsl(&chain("fn f0() {}", "fn fN() { fP(); fP(); }", 60), "f60();"), INLINED_OPERATIONS),
        (glsl("", "float a[500000000]; a[0] = 1.0;"), VARIABLE_BYTES),
        (wgsl("", "var i = 1; var b = array<f32, 200000000>()[i];"), VARIABLE_BYTES),
        (
            Parts { body: &vec![(Op::Label, &[9][..]); 40_000], ..Parts::default() }.check(),
            BASIC_BLOCKS,
        ),
    ] {
        assert_refused(result, SHADER_COMPLEXITY, limit.what);
    }
}

#[test]
fn what_cannot_be_bounded_is_named() {
    for (declarations, body, words) in [
        ("#define TWICE(x) x x\n#define CALL(f) f(f(1))", "CALL(TWICE)", "without arguments"),
        ("#define OPEN (", "", "unbalanced"),
        ("layout(location = 0) in float x[100000000];", "", "small literal"),
    ] {
        assert_refused(glsl(declarations, body), SHADER_UNSUPPORTED, words);
    }
}

/// Each of these would take minutes if a scan began again at every token.
#[test]
fn screening_takes_linear_time() {
    let start = std::time::Instant::now();
    assert_refused(glsl("", &", + in".repeat(80_000)), SHADER_SYNTAX, "");
    let circle = format!("#define a {} b\n#define b a", "x ".repeat(500_000));
    assert_refused(glsl(&circle, "a"), SHADER_COMPLEXITY, NESTING.what);
    assert!(start.elapsed().as_secs() < 60);
}

#[test]
fn code_near_the_limits_compiles() {
    let sum = format!("a = a{};", "+a".repeat(2000));
    let macros =
        "#define SQ(x) ((x) * (x))\n#if defined(SQ)\n#define LERP(a, b, t) mix(a, b, t)\n#endif";
    for result in [
        wgsl("", &format!("var a = 1; {sum}")),
        glsl("", &format!("float a; {sum} a = {}a;", "- ".repeat(4000))),
        wgsl("", &format!("var a = true; if a {{}} {}", "else if a {}".repeat(250))),
        wgsl(&format!("const table = array({});", "-1, ".repeat(2000)), "var a = table;"),
        glsl(
            &format!("int t[5001] = {{ {} 0 }};", "1, ".repeat(5000)),
            &"color.x += 1.0;".repeat(5000),
        ),
        glsl(macros, "color = SQ(LERP(color, SQ(SQ(color)), 0.5));"),
    ] {
        assert!(
            !drp2_shader::spirv(&result.unwrap(), &SpirvOptions::default()).unwrap().is_empty()
        );
    }
}

#[test]
fn the_stack_grows_with_the_limits() {
    let most = Limits::SHADER_COMPLEXITY;
    let (negations, branches) =
        ("- ".repeat(4000 * most as usize), "else if (a > 0.0) {}".repeat(50 * most as usize));
    for body in [format!("a = {negations}a;"), format!("if (a > 1.0) {{}} {branches}")] {
        let code = format!("#version 450\nvoid main() {{ float a; {body} }}");
        let desc = ShaderDesc::glsl(ShaderStage::Fragment, &code);
        let shader = drp2_shader::check_within(&desc, most).unwrap();
        assert!(!drp2_shader::spirv(&shader, &SpirvOptions::default()).unwrap().is_empty());
        assert_refused(drp2_shader::check(&desc), SHADER_COMPLEXITY, "");
    }
}

#[test]
fn a_panic_in_the_compiler_becomes_an_error() {
    let result = drp2_shader::contain::<drp2_core::shader::Shader>(|| panic!("out of bounds"));
    assert_refused(result, SHADER_COMPILER, "out of bounds");
}

#[test]
fn damaged_spirv_gets_a_verdict() {
    let declarations = "layout(binding = 0) buffer B { vec4 v[]; }; layout(location = 0) in vec2 p;
        float f(float x) { while (x > 1.0) { x = x > 9.0 ? x / 2.0 : x - 1.0; } return x; }";
    let shader = glsl(declarations, "color = v[int(f(p.x))];").unwrap();
    // naga cannot read back its own clamp of a signed index.
    let options = SpirvOptions { robust_buffers: true, ..Default::default() };
    let words = drp2_shader::spirv(&shader, &options).unwrap();
    check_words(ShaderStage::Fragment, &words).unwrap();
    let mut accepted = 0;
    for at in 0..words.len() {
        let mut damaged = words.clone();
        damaged[at] = [0, words[at].wrapping_add(1), words[at].wrapping_sub(1), u32::MAX][at % 4];
        accepted += usize::from(check_words(ShaderStage::Fragment, &damaged).is_ok());
    }
    assert!((1..words.len() / 2).contains(&accepted), "{accepted} of {}", words.len());
}
