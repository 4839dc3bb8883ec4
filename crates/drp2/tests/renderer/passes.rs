use drp2::{TextureFormat::*, *};

use crate::{kit::*, support::*};

fn clear(encoder: &mut Encoder, colors: &[ColorAttachment]) -> Result {
    encoder.render_pass("clear", &RenderPassDesc::colors(colors)).map(drop)
}

fn depths(device: &mut Device, texture: Texture) -> Result<Vec<f32>> {
    Ok(pixels(device, texture)?.into_iter().map(f32::from_bits).collect())
}

#[test]
fn a_view_draws_to_its_subresource_and_no_other() {
    on_each_backend(|device| {
        let desc = layered(TextureDesc::d2(4, 2, R32Uint, DRAWN).mipmapped(), 3);
        let texture = device.create_texture("layers", &desc)?;
        let [first, last] = [view(device, texture, 1, 0)?, view(device, texture, 1, 2)?];
        let again = view(device, texture, 1, 2)?;
        submit(device, |encoder| {
            let both = [(first, 1), (last, 2)].map(|(to, n)| ColorAttachment::clear(to, number(n)));
            clear(encoder, &both)?;
            let twice = [last, again].map(ColorAttachment::keep);
            assert_eq!(refusal(clear(encoder, &twice)), "ATTACHMENT_SET");
            let dropped = [ColorAttachment { store: StoreOp::Discard, ..twice[0] }];
            let desc =
                RenderPassDesc { render_area: Some(column(1)), ..RenderPassDesc::colors(&dropped) };
            encoder.render_pass("discard", &desc).map(drop)
        })?;
        assert_eq!(pixels(device, level(texture, 1))?, [1, 1, 0, 0, 2, 0]);
        assert_eq!(pixels(device, level(texture, 0))?, [0; 24]);
        assert_eq!(pixels(device, level(texture, 2))?, [0; 3]);
        Ok(())
    });
}

#[test]
fn one_mip_level_is_sampled_while_the_next_is_drawn() {
    on_each_gpu(|device| {
        let texture =
            device.create_texture("", &TextureDesc::d2(8, 1, R32Uint, DRAWN).mipmapped())?;
        device.write_texture(texture, bytemuck::cast_slice(&[1_u32, 2, 4, 8, 16, 32, 64, 128]))?;
        let views = (0..4).map(|mip| view(device, texture, mip, 0)).collect::<Result<Vec<_>>>()?;
        let (layout, whole) = bind(device, &[(BindingType::SampledTexture, texture.into())])?;
        let mut group =
            |view| device.create_bind_group("", layout, &[BindGroupEntry::new(0, view)]);
        let groups = views.iter().map(|&view| group(view)).collect::<Result<Vec<_>>>()?;
        let sum = "@group(0) @binding(0) var above: texture_2d<u32>;
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
                let left = vec2(u32(at.x) * 2, 0);
                return textureLoad(above, left, 0).x + textureLoad(above, left + vec2(1, 0), 0).x;
            }";
        let sum = covering(device, sum, &[layout], RenderState::default())?;
        submit(device, |encoder| {
            (1..4).try_for_each(|mip| {
                let colors = [ColorAttachment::keep(views[mip])];
                let mut pass = encoder.render_pass("sum", &RenderPassDesc::colors(&colors))?;
                pass.set_pipeline(sum)?;
                pass.set_bind_group(0, groups[mip - 1], &[])?;
                assert_eq!(refusal(pass.set_bind_group(0, groups[mip], &[])), "FEEDBACK");
                assert_eq!(refusal(pass.set_bind_group(0, whole, &[])), "FEEDBACK");
                pass.draw(0..3, 0..1)
            })
        })?;
        assert_eq!(pixels(device, level(texture, 1))?, [3, 12, 48, 192]);
        assert_eq!(pixels(device, level(texture, 3))?, [255]);
        Ok(())
    });
}

#[test]
fn samples_resolve_through_srgb_views_into_a_mip_level_of_a_layer() {
    on_each_gpu(|device| {
        let one = TextureDesc::d2(1, 1, Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT);
        let samples = device.create_texture("samples", &TextureDesc { sample_count: 4, ..one })?;
        let desc = layered(TextureDesc::d2(2, 2, Rgba8Unorm, DRAWN).mipmapped(), 2);
        let texture = device.create_texture("resolved", &desc)?;
        let srgb = |at| TextureViewDesc {
            format: Some(Rgba8UnormSrgb),
            ..TextureViewDesc::subresource(at, at)
        };
        let from = device.create_texture_view("from", samples, &srgb(0))?;
        let to = device.create_texture_view("to", texture, &srgb(1))?;
        let half = "@fragment fn main() -> @location(0) vec4f { return vec4f(0.5); }";
        let half =
            covering(device, half, &[], RenderState { sample_count: 4, ..Default::default() })?;
        submit(device, |encoder| {
            let colors = [ColorAttachment::clear(from, Color::BLACK).resolved_to(to)];
            let mut pass = encoder.render_pass("resolve", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(half)?;
            pass.draw(0..3, 0..1)
        })?;
        let texels = device.read_texture(level(texture, 1))?.texels;
        assert_near(&texels, &[0, 0, 0, 0, 188, 188, 188, 128], 1.0);
        Ok(())
    });
}

/// Depth rises from 0.25 to 0.5 across the viewport.
const RAMP: &str = "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0.25 + f32(i & 1) / 2, 1);
}";

#[test]
fn a_biased_shadow_map_is_drawn_with_no_fragment_shader_and_compared() {
    on_each_gpu(|device| {
        let plain = DepthStencilState::depth(Depth32Float, CompareFunction::Less);
        let has_clamp = device.capabilities().supports_depth_bias_clamp;
        if !has_clamp {
            not_run(device, "a depth bias clamp");
        }
        // A step is 2^-25 at these depths, and the slope is 1/8 for each pixel.
        let sloped = DepthStencilState { depth_bias_slope_scale: 2.0, ..plain };
        let biases = [
            (plain, 0.0),
            (DepthStencilState { depth_bias: -(1 << 21), ..plain }, -0.0625),
            (sloped, 0.25),
            (DepthStencilState { depth_bias_clamp: 0.01, ..sloped }, 0.01),
        ];
        let biases = &biases[..3 + usize::from(has_clamp)];
        let desc = layered(TextureDesc::d2(2, 1, Depth32Float, DRAWN), biases.len() as u32);
        let maps = device.create_texture("shadows", &desc)?;
        let vertex = shader(device, ShaderStage::Vertex, RAMP)?;
        for (layer, &(state, _)) in (0..).zip(biases) {
            let pipeline = device
                .create_render_pipeline("", &RenderPipelineDesc::depth_only(vertex, state))?;
            let depth = DepthStencilAttachment::clear(view(device, maps, 0, layer)?, 1.0);
            submit(device, |encoder| {
                let mut pass = encoder.render_pass("shadow", &RenderPassDesc::depth_only(depth))?;
                pass.set_pipeline(pipeline)?;
                pass.draw(0..3, 0..1)
            })?;
        }
        let drawn = depths(device, maps)?;
        // The size of a step follows the triangle's largest depth, before or after it is clipped.
        let steps = (drawn[2] - drawn[0]) / biases[1].1;
        assert!((0.99..=4.01).contains(&steps), "{drawn:?}");
        let scale = |layer| if layer == 1 { steps } else { 1.0 };
        let biased = |(layer, &(_, bias)): (usize, &(_, f32))| {
            [0.3125, 0.4375].map(|z| z + bias * scale(layer))
        };
        assert_near(&drawn, &biases.iter().enumerate().flat_map(biased).collect::<Vec<_>>(), 1e-4);

        let desc = SamplerDesc { compare: Some(CompareFunction::Less), ..SamplerDesc::linear() };
        let sampler = device.create_sampler("compare", &desc)?;
        let group = bind(
            device,
            &[(BindingType::SampledTexture, maps.into()), (BindingType::Sampler, sampler.into())],
        )?;
        let declarations = "@group(0) @binding(0) var maps: texture_depth_2d_array;
            @group(0) @binding(1) var compare: sampler_comparison;";
        let lit = "textureSampleCompareLevel(maps, compare, vec2f(0.5), i, 0.4)";
        assert_near(&evaluate(device, group, declarations, lit, 3)?, &[0.5, 0.0, 1.0], 0.01);
        Ok(())
    });
}

#[test]
fn stencil_masks_limit_what_is_compared_and_written_in_each_format() {
    on_each_gpu(|device| {
        for format in [Stencil8, Depth24PlusStencil8, Depth32FloatStencil8] {
            if !offers(device, format, FormatFeatures::ATTACHMENT) {
                continue;
            }
            let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
            let texture =
                device.create_texture("stencil", &TextureDesc::d2(3, 1, format, usage))?;
            let (compare, pass_op) = (CompareFunction::Equal, StencilOperation::Replace);
            let face = StencilFace { compare, pass_op, ..Default::default() };
            let state = DepthStencilState {
                stencil_front: face,
                stencil_back: face,
                stencil_read_mask: Some(0x0f),
                stencil_write_mask: Some(0x30),
                ..format.into()
            };
            let vertex = shader(device, ShaderStage::Vertex, COVER)?;
            let pipeline = device
                .create_render_pipeline("", &RenderPipelineDesc::depth_only(vertex, state))?;
            submit(device, |encoder| {
                // Dropping only the depth must keep the stencil values.
                let depth = DepthStencilAttachment {
                    stencil_load: Load::Clear(0x85),
                    depth_store: StoreOp::Discard,
                    ..DepthStencilAttachment::clear(texture, 1.0)
                };
                let mut pass = encoder.render_pass("masks", &RenderPassDesc::depth_only(depth))?;
                pass.set_pipeline(pipeline)?;
                [(0, 0x75), (1, 0x76)].into_iter().try_for_each(|(x, reference)| {
                    pass.set_scissor(column(x))?;
                    pass.set_stencil_reference(reference)?;
                    pass.draw(0..3, 0..1)
                })
            })?;
            let aspect =
                if format == Stencil8 { TextureAspect::All } else { TextureAspect::StencilOnly };
            let values = device.create_texture_view(
                "",
                texture,
                &TextureViewDesc { aspect, ..Default::default() },
            )?;
            let group = bind(device, &[(BindingType::SampledTexture, values.into())])?;
            let declared = "@group(0) @binding(0) var values: texture_2d<u32>;";
            let read =
                evaluate(device, group, declared, "f32(textureLoad(values, vec2(i, 0), 0).x)", 3)?;
            assert_eq!(read, [0xb5_u8, 0x85, 0x85].map(f32::from), "{format}");
        }
        Ok(())
    });
}

#[test]
fn stencil8_is_written_cleared_and_read_as_bytes() {
    on_each_backend(|device| {
        if !offers(device, Stencil8, FormatFeatures::ATTACHMENT) {
            return Ok(());
        }
        let texture = device.create_texture("stencil", &TextureDesc::d2(3, 2, Stencil8, DRAWN))?;
        device.write_texture(texture, &[1, 2, 3, 4, 5, 6])?;
        submit(device, |encoder| {
            let stencil = DepthStencilAttachment {
                stencil_load: Load::Clear(0x109),
                ..DepthStencilAttachment::clear(texture, 7.0)
            };
            let desc = RenderPassDesc {
                render_area: Some(column(1)),
                ..RenderPassDesc::depth_only(stencil)
            };
            encoder.render_pass("clear", &desc).map(drop)
        })?;
        assert_eq!(device.read_texture(texture)?.texels, [1, 9, 3, 4, 5, 6]);
        Ok(())
    });
}

#[test]
fn mips_are_generated_in_linear_light_for_odd_sizes_and_unwritten_layers() {
    on_each_gpu(|device| {
        for (format, grey) in [(Rgba8Unorm, 128), (Rgba8UnormSrgb, 188)] {
            let desc = layered(TextureDesc::d2(6, 1, format, DRAWN).mipmapped(), 2);
            let texture = device.create_texture("mips", &desc)?;
            let first = TextureRegion { size: Some(Extent3d::d2(6, 1)), ..texture.into() };
            device.write_texture(first, &[255, 255, 0, 255, 0, 0].map(|n| [n; 4]).concat())?;
            device.write_texture(level(texture, 2), &[77; 8])?;
            submit(device, |encoder| encoder.generate_mips(texture))?;
            let middle = [grey, grey, grey, 128];
            let expected = [[255; 4], middle, [0; 4], [0; 4], [0; 4], [0; 4]].concat();
            assert_near(&device.read_texture(level(texture, 1))?.texels, &expected, 1.0);
            assert_near(
                &device.read_texture(level(texture, 2))?.texels,
                &[middle, [0; 4]].concat(),
                2.0,
            );
        }
        Ok(())
    });
}

#[test]
fn anisotropy_keeps_stripes_that_run_along_the_footprint() {
    on_each_gpu(|device| {
        if device.capabilities().limits.max_sampler_anisotropy < 16 {
            not_run(device, "anisotropic filtering");
            return Ok(());
        }
        let texture =
            device.create_texture("", &TextureDesc::d2(64, 64, R8Unorm, DRAWN).mipmapped())?;
        let stripes: Vec<_> =
            (0..64 * 64).map(|at| if at / 64 % 8 < 4 { 255 } else { 0 }).collect();
        device.write_texture(texture, &stripes)?;
        submit(device, |encoder| encoder.generate_mips(texture))?;
        for (max_anisotropy, expected) in [(1, 0.5), (64, 1.0)] {
            let sampler = device
                .create_sampler("", &SamplerDesc { max_anisotropy, ..SamplerDesc::linear() })?;
            let group = bind(
                device,
                &[
                    (BindingType::SampledTexture, texture.into()),
                    (BindingType::Sampler, sampler.into()),
                ],
            )?;
            let declared = "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;";
            let sample = "textureSampleGrad(t, s, vec2f(32, 34) / 64, vec2f(12, 0) / 64, vec2f(0, 1) / 64).x";
            assert_near(&evaluate(device, group, declared, sample, 1)?, &[expected], 0.15);
        }
        Ok(())
    });
}

#[test]
fn a_clear_at_any_alignment_spares_its_neighbours() {
    on_each_backend(|device| {
        let target = device.create_buffer("bytes", 23, TRANSFER)?;
        for (offset, size) in [(0, 23), (1, 2), (3, 2), (2, 17), (4, 8), (21, 2), (23, 0)] {
            device.write_buffer(target, 0, &[7; 23])?;
            submit(device, |encoder| encoder.clear_buffer(target.slice(offset, size)))?;
            let is_kept = |at| !(offset..offset + size).contains(&at);
            let expected: Vec<_> = (0..23).map(|at| 7 * u8::from(is_kept(at))).collect();
            assert_eq!(device.read_buffer(target)?, expected, "{size} at {offset}");
        }
        Ok(())
    });
}
