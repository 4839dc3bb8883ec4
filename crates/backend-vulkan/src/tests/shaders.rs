//! What shaders can do here that they cannot do through wgpu.

use drp2::{Extent3d, RenderPipelineDesc};

use super::*;

#[test]
fn a_sample_mask_is_read_and_written() -> Result {
    let code = "
        struct Out { @location(0) color: vec4f, @builtin(sample_mask) kept: u32 }
        @fragment fn main(@builtin(sample_mask) covered: u32, @builtin(position) at: vec4f) -> Out {
            let color = vec4f(0.8, 0.8 * f32(covered < 16), 0, 0);
            return Out(color, covered & select(0x7u, 0x2u, at.x < 1));
        }";
    let device = &mut open();
    let desc = TextureDesc::d2(2, 1, TextureFormat::Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT);
    let samples = device.create_texture("", &TextureDesc { sample_count: 4, ..desc })?;
    let resolved = device.create_texture("", &desc)?;
    let mut module =
        |stage, code| device.create_shader_module("", &ShaderDesc::wgsl(stage, code, "main"));
    let (vertex, fragment) =
        (module(ShaderStage::Vertex, COVER), module(ShaderStage::Fragment, code));
    let mut desc = RenderPipelineDesc::new(vertex?, fragment?);
    desc.state.sample_count = 4;
    let pipeline = device.create_render_pipeline("", &desc)?;
    submit(device, |encoder| {
        let colors = [ColorAttachment {
            resolve_target: Some(resolved.into()),
            ..ColorAttachment::keep(samples)
        }];
        let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(pipeline)?;
        pass.draw(0..3, 0..1)
    })?;
    // One quarter and three quarters of 204.
    assert_eq!(device.read_texture(resolved)?.texels, [51, 51, 0, 0, 153, 153, 0, 0]);
    Ok(())
}

/// Each shader stores too, since the layer sees a false hazard on an image that is only measured.
#[test]
fn the_layers_of_a_storage_texture_are_counted() -> Result {
    let wgsl = "
        alias Layered = texture_storage_2d_array<r32uint, read_write>;
        @group(0) @binding(0) var<storage, read_write> seen: vec2u;
        @group(0) @binding(1) var layered: Layered;
        fn count(image: Layered) -> u32 { return textureNumLayers(image); }
        @compute @workgroup_size(1) fn main() {
            textureStore(layered, vec2(0), 0, vec4(1));
            seen = vec2(textureNumLayers(layered), count(layered));
        }";
    let glsl = "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Seen { ivec2 seen; };
        layout(binding = 1, r32f) uniform writeonly image2DArray layered;
        void main() { imageStore(layered, ivec3(0), vec4(1)); seen = imageSize(layered).zz; }";
    let device = &mut open();
    let cases = [
        (ShaderSource::Wgsl(wgsl), TextureFormat::R32Uint),
        (ShaderSource::Glsl(glsl), TextureFormat::R32Float),
    ];
    for (source, format) in cases {
        let types = [BindingType::StorageBuffer, BindingType::StorageTexture];
        let kernel = Kernel::new(device, &types, source)?;
        let desc = TextureDesc::d2(1, 1, format, TextureUsage::STORAGE_BINDING);
        let size = Extent3d { width: 2, height: 3, depth: 5 };
        let texture = device.create_texture("", &TextureDesc { size, ..desc })?;
        let layered = device.create_texture_view("", texture, &Default::default())?;
        let seen = buffer(device, "", 8)?;
        let entries = [BindGroupEntry::new(0, seen), BindGroupEntry::new(1, layered)];
        let group = device.create_bind_group("", kernel.layout, &entries)?;
        submit(device, |encoder| kernel.run(encoder, group))?;
        assert_eq!(device.read_buffer(seen)?, [5, 0, 0, 0, 5, 0, 0, 0]);
    }
    Ok(())
}
