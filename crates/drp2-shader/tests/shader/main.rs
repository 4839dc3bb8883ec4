//! Shaders in all three languages, through the public API.

mod arrays;
mod assemble;
mod corpus;
mod hostile;
mod reflection;
mod refusals;
mod writing;

use drp2_core::{Result, ShaderDesc, ShaderSource, ShaderStage, shader::Shader};

fn check(stage: ShaderStage, source: ShaderSource) -> Result<Shader> {
    drp2_shader::check(&ShaderDesc { stage, source, entry_point: "main" })
}

/// A WGSL compute shader.
fn wgsl(declarations: &str, body: &str) -> Result<Shader> {
    let code = format!("{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}");
    check(ShaderStage::Compute, ShaderSource::Wgsl(&code))
}

/// A GLSL fragment shader with an output named `color`. Its declarations start on line 2.
fn glsl(declarations: &str, body: &str) -> Result<Shader> {
    let output = "layout(location = 0) out vec4 color;";
    let code = format!("#version 450\n{declarations}\n{output}\nvoid main() {{ {body} }}");
    check(ShaderStage::Fragment, ShaderSource::Glsl(&code))
}

#[track_caller]
fn assert_refused(result: Result<Shader>, rule: &drp2_core::Rule, words: &str) {
    let Err(error) = result else { panic!("accepted, where {} was expected", rule.id) };
    assert_eq!(error.rule, rule, "{error}");
    assert!(error.message().contains(words), "no {words:?} in {error}");
}
