//! No test device runs Metal or Direct3D, so these check that naga can write our shaders for them.

use std::{
    collections::{HashMap, HashSet},
    io::Write,
    path::Path,
};

use drp2_core::{
    Command, RenderState, ShaderDesc, ShaderFormat, ShaderSource, ShaderStage, Topology,
    shader::Shader,
};
use drp2_shader::{Ir, contain, sample_nearest};
use drp2_wire::{Input, Overrides};
use naga::{
    Module,
    back::{hlsl, msl},
    valid::{Capabilities, ValidationFlags, Validator},
};

use super::{Link, Sprites, without_matrix_built_ins};

fn check(stage: ShaderStage, source: ShaderSource, entry_point: &str) -> Shader {
    drp2_shader::check(&ShaderDesc { stage, source, entry_point }).unwrap()
}

/// The text for Direct3D and for Metal, with every texture sampled through a twin.
fn translate(shader: &Shader, adapt: impl FnOnce(&mut Module) + Send) -> [String; 2] {
    let textures: Vec<_> = shader.interface.sampling_pairs.iter().map(|p| p.texture).collect();
    let translate = || {
        let twin = |sampler: drp2_core::shader::BindingPoint| sampler.binding + 100;
        let mut module =
            without_matrix_built_ins(&sample_nearest(Ir::of(shader)?, &textures, twin)?);
        adapt(&mut module);
        let core = Capabilities::default() | Capabilities::LINEAR_INTERPOLATION;
        let mut validator = Validator::new(ValidationFlags::all(), core);
        let info = validator.validate(&module).unwrap();
        let mut hlsl = String::new();
        let (options, pipeline) = Default::default();
        hlsl::Writer::new(&mut hlsl, &options, &pipeline).write(&module, &info, None).unwrap();
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (msl, written) =
            msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        written.entry_point_names[0].as_ref().unwrap();
        Ok([hlsl, msl])
    };
    contain(translate).unwrap()
}

/// Returns the fragment shader's HLSL.
fn assert_portable(shaders: [&Shader; 2], state: &RenderState, sprites: Option<Sprites>) -> String {
    let link = Link::new(shaders[0], Some(shaders[1]), state, sprites).unwrap();
    let vertex = translate(shaders[0], |module| link.adapt_vertex(module));
    let fragment = translate(shaders[1], |module| link.adapt_fragment(module));
    for text in vertex.iter().chain(&fragment) {
        let built_ins = ["PSIZE", "[[point_size]]", "[[point_coord]]"];
        assert!(!built_ins.iter().any(|name| text.contains(name)), "{text}");
    }
    let [hlsl, _] = fragment;
    hlsl
}

#[test]
fn points_reach_direct3d_and_metal_without_their_built_ins() {
    let vertex = "#version 450
        layout(location = 0) out vec3 tint;
        void main() {
            tint = vec3(gl_VertexIndex, gl_InstanceIndex, 0);
            gl_Position = vec4(0, 0, 0, 1);
            gl_PointSize = 9.0;
        }";
    let fragment = "#version 450
        layout(location = 0) in vec2 tint;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(inverse(outerProduct(tint, tint.yx)) * tint, gl_PointCoord); }";
    let vertex = check(ShaderStage::Vertex, ShaderSource::Glsl(vertex), "main");
    let fragment = check(ShaderStage::Fragment, ShaderSource::Glsl(fragment), "main");
    for sprites in [None, Some(Sprites::Instanced), Some(Sprites::Unrolled)] {
        let hlsl = assert_portable([&vertex, &fragment], &RenderState::default(), sprites);
        assert_eq!(hlsl.contains("LOC1"), sprites.is_some());
    }
}

/// The shaders and state of each render pipeline in a stream.
fn pipelines(stream: &Path) -> Vec<([Shader; 2], RenderState)> {
    let overrides = Overrides { size: Some((1, 1)), ..Default::default() };
    let (mut shaders, mut pipelines) = (HashMap::new(), Vec::new());
    for frame in Input::open(stream, &overrides).unwrap().map(Result::unwrap) {
        for command in frame.commands() {
            if let Command::CreateShaderModule(module) = command {
                let text = || str::from_utf8(module.code.bytes()).unwrap();
                let source = match module.format {
                    ShaderFormat::Wgsl => ShaderSource::Wgsl(text()),
                    ShaderFormat::Glsl => ShaderSource::Glsl(text()),
                    ShaderFormat::Spirv => ShaderSource::Spirv(module.code.bytes()),
                };
                shaders.insert(module.id, check(module.stage, source, &module.entry_point));
            } else if let Command::CreateRenderPipeline(pipeline) = command {
                let fragment = pipeline.fragment_shader_module_id.unwrap();
                let ids = [pipeline.vertex_shader_module_id, fragment];
                let state = RenderState {
                    vertex_buffers: pipeline.vertex_buffers.clone().unwrap_or_default(),
                    topology: pipeline.topology,
                    color_targets: pipeline
                        .color_targets
                        .clone()
                        .unwrap_or(vec![Default::default()]),
                    ..Default::default()
                };
                pipelines.push((ids.map(|id| shaders[&id].clone()), state));
            }
        }
    }
    pipelines
}

#[test]
fn every_pipeline_of_the_corpus_reaches_direct3d_and_metal() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let Ok(scenes) = corpus.join("datoviz-scenes").read_dir() else {
        assert!(std::env::var_os("CI").is_none(), "the corpus is missing");
        return writeln!(std::io::stderr(), "skipped: there is no corpus at {corpus:?}").unwrap();
    };
    let inputs = scenes.flat_map(|scene| scene.unwrap().path().read_dir()).flatten();
    let inputs = inputs.map(|input| input.unwrap().path()).filter(|input| input.is_dir());
    let (mut seen, mut point_count) = (HashSet::new(), 0);
    for (shaders, state) in inputs.flat_map(|input| pipelines(&input)) {
        if !seen.insert((
            shaders.each_ref().map(|shader| shader.source.0.bytes().to_vec()),
            state.topology,
        )) {
            continue;
        }
        if state.topology == Topology::PointList {
            point_count += 1;
            assert_portable(shaders.each_ref(), &state, Some(Sprites::Instanced));
            assert_portable(shaders.each_ref(), &state, Some(Sprites::Unrolled));
        } else {
            assert_portable(shaders.each_ref(), &state, None);
        }
    }
    assert!(seen.len() >= 30 && point_count >= 6, "{point_count} of {}", seen.len());
}
