//! What the adapter's own formats allow.

use drp2::{
    BindingResource, DepthStencilAttachment, Extent3d, FormatFeatures, SamplerDesc,
    TextureDimension,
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
        let shapes = [
            (TextureDimension::D2, Extent3d { width: 3, height: 3, depth: 6 }),
            (TextureDimension::D3, Extent3d { width: 3, height: 2, depth: 5 }),
            (TextureDimension::D1, Extent3d::d2(5, 1)),
        ];
        for (dimension, size) in shapes.into_iter().take(if format.has_depth() { 1 } else { 3 }) {
            let desc = TextureDesc { dimension, size, ..TextureDesc::d2(1, 1, format, usage) };
            let texture = device.create_texture("", &desc)?;
            if !format.is_opaque() {
                let texels = device.read_texture(texture)?.texels;
                assert_eq!(texels, vec![0; desc.size_bytes() as usize], "{format} in {dimension}");
            }
        }
        let counts = (0..7).map(|bit| 1 << bit).filter(|count| support.sample_counts & count != 0);
        for sample_count in counts.filter(|_| has(FormatFeatures::ATTACHMENT)) {
            let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
            let desc = TextureDesc { sample_count, ..TextureDesc::d2(4, 4, format, usage) };
            let texture = device.create_texture("", &desc)?;
            submit(device, |encoder| match format.has_depth() {
                true => clear_depth(encoder, texture),
                false => clear_to_white(encoder, "", texture),
            })?;
        }
    }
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
