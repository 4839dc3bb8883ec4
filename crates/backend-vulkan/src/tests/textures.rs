//! What the adapter's own formats allow.

use drp2::{
    BindingResource, DepthStencilAttachment, Extent3d, FormatFeatures, Rect, SamplerDesc,
    TextureDimension, TextureRegion, TextureViewDesc,
};

use super::*;

#[test]
fn every_format_has_the_usages_and_sample_counts_that_it_claims() -> Result {
    let device = &mut open();
    for &format in TextureFormat::ALL {
        let support = device.capabilities().format(format);
        let has = |feature| support.features.contains(feature);
        if !has(FormatFeatures::TEXTURE) {
            continue;
        }
        let mut usage = TextureUsage::TEXTURE_BINDING;
        usage.set(TextureUsage::STORAGE_BINDING, has(FormatFeatures::STORAGE));
        let (width, height) = (3 * format.block_texels().0, 3 * format.block_texels().1);
        let is_flat = !format.is_color() || format.is_compressed();
        let shapes = [
            (TextureDimension::D2, Extent3d { width, height, depth: 6 }),
            (TextureDimension::D3, Extent3d { width: 3, height: 2, depth: 5 }),
            (TextureDimension::D1, Extent3d::d2(5, 1)),
        ];
        for (dimension, size) in shapes.into_iter().take(if is_flat { 1 } else { 3 }) {
            let desc = TextureDesc { dimension, size, ..TextureDesc::d2(1, 1, format, usage) };
            let texture = device.create_texture("", &desc)?;
            if !format.has_private_layout() {
                let texels = device.read_texture(texture)?.texels;
                assert_eq!(texels, vec![0; desc.size_bytes() as usize], "{format} in {dimension}");
            }
        }
        let counts = (0..7).map(|bit| 1 << bit).filter(|count| support.sample_counts & count != 0);
        for sample_count in counts.filter(|_| has(FormatFeatures::ATTACHMENT)) {
            let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
            let desc = TextureDesc { sample_count, ..TextureDesc::d2(4, 4, format, usage) };
            let texture = device.create_texture("", &desc)?;
            submit(device, |encoder| match format.is_color() {
                true => clear_to_white(encoder, "", texture),
                false => clear_depth(encoder, texture),
            })?;
        }
    }
    Ok(())
}

#[test]
fn a_recycled_compressed_texture_is_zeroed_in_bands_down_to_its_partial_blocks() -> Result {
    let device = &mut open();
    let is_offered = |format: &TextureFormat| {
        format.is_compressed() && !device.capabilities().format(*format).features.is_empty()
    };
    let format = TextureFormat::ALL.iter().copied().rfind(is_offered).expect("Vulkan demands one");
    let (width, height) = (300 * format.block_texels().0, 301 * format.block_texels().1);
    let desc = TextureDesc::d2(width, height, format, TextureUsage::COPY_DST);
    let desc = TextureDesc { size: Extent3d { depth: 2, ..desc.size }, ..desc }.mipmapped();
    let level = |texture: Texture, mip_level| TextureRegion { mip_level, ..texture.into() };
    let old = device.create_texture("", &desc)?;
    for mip_level in 0..desc.mip_level_count {
        let size = desc.mip_size(mip_level);
        let data = noise(1, format.row_bytes(size.width) * u64::from(2 * format.rows(size.height)));
        device.write_texture(level(old, mip_level), &data)?;
        assert!(device.read_texture(level(old, mip_level))?.texels == data, "level {mip_level}");
    }
    let raw = device.backend().textures[old.slot()].raw;
    device.release(old).and(device.wait_idle())?;
    let new = device.create_texture("", &desc)?;
    assert_eq!(device.backend().textures[new.slot()].raw, raw);
    for mip_level in 0..desc.mip_level_count {
        let texels = device.read_texture(level(new, mip_level))?.texels;
        assert!(texels.iter().all(|&byte| byte == 0), "level {mip_level}");
    }
    Ok(())
}

/// Constant indices need no feature, so this tests the descriptors of arrays on every adapter.
#[test]
fn an_array_keeps_its_elements_and_its_neighbours_apart() -> Result {
    let code = "enable wgpu_binding_array;
        @group(0) @binding(0) var linear: sampler;
        @group(0) @binding(1) var many: binding_array<texture_2d<f32>>;
        @group(0) @binding(2) var<storage, read_write> seen: vec2u;
        @compute @workgroup_size(1) fn main() {
            let first = textureSampleLevel(many[0], linear, vec2(0.5), 0).r;
            seen = vec2u(255 * vec2(first, textureLoad(many[2], vec2(0), 0).r) + 0.5);
        }";
    let device = &mut open_with(|vulkan| {
        vulkan.gpu.adapter.capabilities.limits.max_binding_array_textures_per_stage = 3;
    });
    let entry = |binding, ty| LayoutEntry::new(binding, ty, ShaderStages::COMPUTE);
    let many = entry(1, BindingType::SampledTexture).array(3);
    let entries = [entry(0, BindingType::Sampler), many, entry(2, BindingType::StorageBuffer)];
    let layout = device.create_bind_group_layout("", &entries)?;
    let shader =
        device.create_shader_module("", &ShaderDesc::wgsl(ShaderStage::Compute, code, "main"))?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let kernel = Kernel { layout, pipeline: device.create_compute_pipeline("", &desc)? };

    let (sampler, seen) =
        (device.create_sampler("", &SamplerDesc::linear())?, buffer(device, "", 8)?);
    let mut entries = vec![BindGroupEntry::new(0, sampler), BindGroupEntry::new(2, seen)];
    for element in 0..3 {
        let usage = TextureUsage::TEXTURE_BINDING | TextureUsage::COPY_DST;
        let texture =
            device.create_texture("", &TextureDesc::d2(1, 1, TextureFormat::R8Unorm, usage))?;
        device.write_texture(texture, &[10 + element])?;
        entries.push(BindGroupEntry::element(1, element.into(), texture));
    }
    let group = device.create_bind_group("", layout, &entries)?;
    submit(device, |encoder| kernel.run(encoder, group))?;
    assert_eq!(words(&device.read_buffer(seen)?), [10, 12]);
    Ok(())
}

#[test]
fn one_pass_resolves_its_area_into_two_layers_and_so_does_its_replay() -> Result {
    let device = &mut open();
    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_DST;
    let desc = TextureDesc::d2(2, 1, TextureFormat::R8Unorm, usage);
    let size = Extent3d { depth: 3, ..desc.size };
    let layers = device.create_texture("", &TextureDesc { size, ..desc })?;
    let mut color = |layer, red| {
        let usage = TextureUsage::RENDER_ATTACHMENT;
        let samples = device.create_texture("", &TextureDesc { sample_count: 4, usage, ..desc })?;
        let view =
            device.create_texture_view("", layers, &TextureViewDesc::subresource(0, layer))?;
        Result::<_>::Ok(
            ColorAttachment::clear(samples, Color::new(red, 0.0, 0.0, 0.0)).resolved_to(view),
        )
    };
    let colors = [color(1, 0.2)?, color(2, 1.0)?];
    let render_area = Some(Rect { x: 1, y: 0, width: 1, height: 1 });
    let pass = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
    let mut encoder = device.encoder("")?;
    encoder.render_pass("", &pass)?.end();
    let work = encoder.finish()?;
    let recording = device.create_recording("", &work)?;
    device.submit([work])?;
    assert_eq!(device.read_texture(layers)?.texels, [0, 0, 0, 51, 0, 255]);
    device.write_texture(layers, &[7; 6])?;
    submit(device, |encoder| encoder.replay(recording).and(encoder.replay(recording)))?;
    assert_eq!(device.read_texture(layers)?.texels, [7, 7, 7, 51, 7, 255]);
    Ok(())
}

fn clear_depth(encoder: &mut Encoder, texture: Texture) -> Result {
    let depth_stencil_attachment = Some(DepthStencilAttachment::clear(texture, 0.25));
    let desc = RenderPassDesc { depth_stencil_attachment, ..Default::default() };
    encoder.render_pass("", &desc).map(drop)
}

/// On a device that cannot filter depth, the layer checks that the twin is used.
#[test]
fn a_sampler_shared_with_depth_still_filters_colour() -> Result {
    use BindingType::{SampledTexture, Sampler, StorageBuffer};
    let code = "
        @group(0) @binding(0) var<storage, read_write> seen: array<u32, 2>;
        @group(0) @binding(1) var linear: sampler;
        @group(0) @binding(2) var first: texture_2d<f32>;
        @group(0) @binding(3) var second: texture_2d<f32>;
        fn middle(image: texture_2d<f32>) -> u32 {
            return u32(round(100 * textureSampleLevel(image, linear, vec2(0.5), 0).r));
        }
        @compute @workgroup_size(1) fn main() { seen = array(middle(first), middle(second)); }";
    let device = &mut open();
    let types = [StorageBuffer, Sampler, SampledTexture, SampledTexture];
    let kernel = Kernel::new(device, &types, ShaderSource::Wgsl(code))?;
    let mut texture = |format, usage| {
        let desc = TextureDesc::d2(2, 1, format, usage | TextureUsage::TEXTURE_BINDING);
        device.create_texture("", &desc)
    };
    let depth = texture(TextureFormat::Depth32Float, TextureUsage::RENDER_ATTACHMENT)?;
    let ramp = texture(TextureFormat::R8Unorm, TextureUsage::COPY_DST)?;
    device.write_texture(ramp, &[0, 255])?;
    submit(device, |encoder| clear_depth(encoder, depth))?;
    let sampler = device.create_sampler("", &SamplerDesc::linear())?;

    let cases = [([depth, ramp], [25, 50]), ([ramp, depth], [50, 25]), ([ramp, ramp], [50, 50])];
    let (mut encoder, mut results) = (device.encoder("")?, Vec::new());
    let mut pass = encoder.compute_pass("")?;
    pass.set_pipeline(kernel.pipeline)?;
    for ([first, second], expected) in cases {
        let seen = buffer(device, "", 8)?;
        let bound: [BindingResource; 4] =
            [seen.into(), sampler.into(), first.into(), second.into()];
        let entries = (0..).zip(bound).map(|(binding, each)| BindGroupEntry::new(binding, each));
        let group = device.create_bind_group("", kernel.layout, &entries.collect::<Vec<_>>())?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)?;
        results.push((seen, expected.map(u32::to_le_bytes).concat()));
    }
    pass.end();
    device.submit([encoder.finish()?])?;
    for (seen, expected) in results {
        assert_eq!(device.read_buffer(seen)?, expected);
    }
    Ok(())
}
