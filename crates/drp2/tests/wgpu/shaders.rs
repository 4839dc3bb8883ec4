//! Clip space, windings and the interfaces of the stages.

use bytemuck::cast_slice;
use drp2::{backend::BackendKind, *};

use crate::support::*;

/// Both draw the top left of the picture: its corner, then down, then right. That is anticlockwise.
const Y_DOWN: &str = "#version 450
    void main() {
        gl_Position = vec4(vec2(gl_VertexIndex / 2, gl_VertexIndex % 2) * 1.6 - 1.0, 0, 1);
    }";
const Y_UP: &str = "@vertex fn main(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
        return vec4f((vec2f(vec2u(n / 2, n % 2)) * 1.6 - 1) * vec2f(1, -1), 0, 1);
    }";
const FACING: &str = "#version 450
    layout(location = 0) out vec4 color;
    void main() { color = vec4(gl_FrontFacing ? 102.0 : 98.0) / 255.0; }";

#[test]
fn both_clip_spaces_give_one_picture_and_one_winding() -> Result {
    let device = &mut best()?;
    for vertex in [Y_DOWN, Y_UP] {
        for (front_face, cull_mode, letter) in [
            (FrontFace::Ccw, CullMode::Back, "f"),
            (FrontFace::Ccw, CullMode::Front, "."),
            (FrontFace::Cw, CullMode::Back, "."),
            (FrontFace::Cw, CullMode::None, "b"),
        ] {
            let state = RenderState { front_face, cull_mode, ..Default::default() };
            let pipeline = pipeline(device, [vertex, FACING], &[], state)?;
            let expected = ["###.", "##..", "#...", "...."].map(|row| row.replace('#', letter));
            assert_eq!(draw(device, [4, 4], |pass| cover(pass, pipeline, &[]))?, expected);
        }
    }
    Ok(())
}

#[test]
fn fragment_positions_and_derivatives_count_downwards() -> Result {
    let device = &mut best()?;
    let fragment = "#version 450
        layout(location = 0) out vec4 color;
        void main() { color = vec4(96.0 + floor(gl_FragCoord.y) + dFdy(gl_FragCoord.y)) / 255.0; }";
    let pipeline = pipeline(device, [COVER, fragment], &[], RenderState::default())?;
    assert_eq!(draw(device, [1, 3], |pass| cover(pass, pipeline, &[]))?, ["a", "b", "c"]);
    Ok(())
}

#[test]
fn glsl_indices_are_signed() -> Result {
    let device = &mut best()?;
    let vertex = "#version 450
        layout(location = 0) flat out int below;
        void main() {
            below = int(gl_VertexIndex - 9 < 0) + int(gl_InstanceIndex - 9 < 0);
            gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
        }";
    let fragment = "#version 450
        layout(location = 0) flat in int below;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(48 + below + int(gl_SampleID - 9 < 0)) / 255.0; }";
    let pipeline = pipeline(device, [vertex, fragment], &[], RenderState::default())?;
    assert_eq!(draw(device, [1, 1], |pass| cover(pass, pipeline, &[]))?, ["3"]);
    Ok(())
}

#[test]
fn matrices_have_inverses_and_outer_products() -> Result {
    let device = &mut best()?;
    let fragment = "#version 450
        layout(location = 0) out vec4 color;
        mat4 skewed() {
            return mat4(3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3) * gl_FragCoord.y;
        }
        vec4 undone(mat4 m, vec4 v) { return inverse(m) * (m * v); }
        void main() {
            mat4 m = skewed();
            vec4 letters = vec4(97, 98, 99, 100);
            vec4 row = undone(m, letters);
            if (gl_FragCoord.y > 1.0) { row = vec4(inverse(mat3(m)) * (mat3(m) * letters.wzy), 46); }
            if (gl_FragCoord.y > 2.0) { row = vec4(inverse(mat2(m)) * (mat2(m) * letters.yx), 46, 46); }
            if (gl_FragCoord.y > 3.0) { row = outerProduct(letters / 2.0, vec4(1, 2, 3, 4))[1]; }
            color = vec4(row[int(gl_FragCoord.x)] / 255.0);
        }";
    let pipeline = pipeline(device, [COVER, fragment], &[], RenderState::default())?;
    let rows = draw(device, [4, 4], |pass| cover(pass, pipeline, &[]))?;
    assert_eq!(rows, ["abcd", "dcb.", "ba..", "abcd"]);

    let oblong = "#version 450
        void main() { gl_Position = vec4(outerProduct(vec2(gl_VertexIndex), vec3(1))[0][0]); }";
    assert_refused(shader(device, ShaderStage::Vertex, oblong), "SHADER_UNSUPPORTED", "not square");
    Ok(())
}

#[test]
fn stages_need_not_declare_the_same_things() -> Result {
    let device = &mut best()?;
    let vertex = "#version 450
        layout(location = 0) out vec4 wide;
        layout(location = 1) out float unread;
        void main() {
            wide = vec4(1, 119, 3, 4);
            unread = 5.0;
            gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
            gl_PointSize = 6.0;
        }";
    let fragment = "struct Out { @location(0) shown: f32, @location(1) unattached: vec4f }
        @fragment fn main(@location(0) @interpolate(perspective, centroid) narrow: vec2f) -> Out {
            return Out(narrow.y / 255, vec4f());
        }";
    let unread = VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32]);
    let state = RenderState { vertex_buffers: vec![unread], ..Default::default() };
    let pipeline = pipeline(device, [vertex, fragment], &[], state)?;
    let vertices = device.create_buffer("", 12, BufferUsage::VERTEX)?;
    let rows = draw(device, [2, 1], |pass| {
        pass.set_vertex_buffer(0, vertices)?;
        cover(pass, pipeline, &[])
    })?;
    assert_eq!(rows, ["ww"]);
    Ok(())
}

#[test]
fn a_written_depth_is_clamped() -> Result {
    let device = &mut best()?;
    let fragment = "@fragment fn main(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
            return at.x * 2 - 2.5;
        }";
    let format = TextureFormat::Depth32Float;
    let depth_stencil = Some(DepthStencilState::depth(format, CompareFunction::Always));
    let state = RenderState { depth_stencil, color_targets: vec![], ..Default::default() };
    let pipeline = pipeline(device, [COVER, fragment], &[], state)?;
    let depth = target(device, [3, 1], format, 1)?;
    let depth_stencil_attachment = Some(DepthStencilAttachment::clear(depth, 0.25));
    let desc = RenderPassDesc { depth_stencil_attachment, ..Default::default() };
    render(device, &desc, |pass| cover(pass, pipeline, &[]))?;
    assert_eq!(device.read_texture(depth)?.texels, cast_slice::<f32, u8>(&[0.0, 0.5, 1.0]));
    Ok(())
}

#[test]
fn alpha_decides_coverage_with_no_colour_attachment() -> Result {
    let device = &mut best()?;
    let cut_out = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return vec4f(floor(at.x));
        }";
    let format = TextureFormat::Depth32Float;
    let state = RenderState {
        depth_stencil: Some(DepthStencilState::depth(format, CompareFunction::Always)),
        color_targets: vec![],
        sample_count: 4,
        alpha_to_coverage: true,
        ..Default::default()
    };
    let prepass = pipeline(device, [COVER, cut_out], &[], state)?;
    let depth = target(device, [2, 1], format, 4)?;
    let depth_stencil_attachment = Some(DepthStencilAttachment::clear(depth, 1.0));
    let desc = RenderPassDesc { depth_stencil_attachment, ..Default::default() };
    render(device, &desc, |pass| cover(pass, prepass, &[]))?;

    let eighths = "@group(0) @binding(0) var depth: texture_depth_multisampled_2d;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return vec4f(48 + 8 * textureLoad(depth, vec2u(at.xy), 2)) / 255;
        }";
    let sampled = [(BindingType::SampledTexture, depth.into())];
    let (layout, group) = group(device, ShaderStages::FRAGMENT, &sampled)?;
    let show = pipeline(device, [COVER, eighths], &[layout], RenderState::default())?;
    assert_eq!(draw(device, [2, 1], |pass| cover(pass, show, &[group]))?, ["84"]);
    Ok(())
}

#[test]
fn one_strip_pipeline_restarts_at_either_index_width() -> Result {
    let device = &mut best()?;
    let vertex = "@vertex fn main(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
            return vec4f(f32(n / 2) / 1.5 - 1, f32(n % 2) * 2 - 1, 0, 1);
        }";
    let state = RenderState { topology: Topology::TriangleStrip, ..Default::default() };
    let pipeline = pipeline(device, [vertex, &write('s')], &[], state)?;
    let long = [0, 1, 2, 3, u32::MAX, 4, 5, 6, 7];
    let short = long.map(|index| index as u16);
    for (format, bytes) in
        [(IndexFormat::Uint16, cast_slice(&short)), (IndexFormat::Uint32, cast_slice(&long))]
    {
        let indices = device.create_buffer_with("", BufferUsage::INDEX, bytes)?;
        let rows = draw(device, [3, 1], |pass| {
            pass.set_pipeline(pipeline)?;
            pass.set_index_buffer(indices, format)?;
            pass.draw_indexed(0..9, 0, 0..1)
        })?;
        assert_eq!(rows, ["s.s"]);
    }
    Ok(())
}

#[test]
fn a_combined_sampler_gets_one_error_on_every_backend() -> Result {
    let code = "#version 450
        layout(set = 1, binding = 2) uniform sampler2D map;
        layout(location = 0) out vec4 color;
        void main() { color = texture(map, vec2(0)); }";
    let (stage, source) = (ShaderStage::Fragment, ShaderSource::Glsl(code));
    let mut messages = Vec::new();
    for kind in BackendKind::ALL {
        let desc = ShaderDesc { stage, source, entry_point: "main" };
        let refusal = Device::new(kind.open(None)?).create_shader_module("", &desc);
        messages.push(refusal.unwrap_err().to_string());
    }
    messages.dedup();
    assert_eq!(messages.len(), 1, "{messages:?}");
    for words in ["`map` at group 1, binding 2", "a `texture2D` and a `sampler`"] {
        assert!(messages[0].contains(words), "{}", messages[0]);
    }
    Ok(())
}

#[test]
fn what_wgpu_would_give_vulkan_as_invalid_spirv_is_refused() -> Result {
    let layers = "@group(0) @binding(0) var layered: texture_storage_2d_array<r32uint, write>;
        @fragment fn main() -> @location(0) u32 { return textureNumLayers(layered); }";
    let cases = [
        ("@fragment fn main() -> @builtin(sample_mask) u32 { return 1; }", "sample mask"),
        ("@fragment fn main(@builtin(sample_mask) covered: u32) {}", "sample mask"),
        (layers, "layer count"),
    ];
    let device = &mut best()?;
    for (code, words) in cases {
        let created = shader(device, ShaderStage::Fragment, code);
        match device.adapter().driver.ends_with("vulkan") {
            true => assert_refused(created, "SHADER_FEATURE_SUPPORT", words),
            false => drop(created?),
        }
    }
    Ok(())
}
