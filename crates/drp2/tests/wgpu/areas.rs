//! Render areas, of which wgpu knows nothing.

use drp2::{TextureFormat::*, *};

use crate::support::*;

const SIZE: [u32; 2] = [6, 3];
const AREA: Rect = Rect { x: 1, y: 1, width: 3, height: 2 };

fn in_area(colors: &[ColorAttachment]) -> RenderPassDesc<'_> {
    RenderPassDesc { render_area: Some(AREA), ..RenderPassDesc::colors(colors) }
}

fn with_depth(desc: RenderPassDesc, depth: DepthStencilAttachment) -> RenderPassDesc {
    RenderPassDesc { depth_stencil_attachment: Some(depth), ..desc }
}

fn filled(device: &mut Gpu, letter: char, sample_count: u32) -> Result<Texture> {
    let texture = target(device, SIZE, TEXT, sample_count)?;
    let colors = [ColorAttachment::clear(texture, ink(letter))];
    render(device, &RenderPassDesc::colors(&colors), |_| Ok(())).map(|()| texture)
}

/// [`AREA`] in one letter, and the rest in another.
fn picture(inside: char, outside: char) -> [String; 3] {
    let letter = |place| if place == '#' { inside } else { outside };
    ["......", ".###..", ".###.."].map(|row| row.chars().map(letter).collect())
}

#[test]
fn each_attachment_is_cleared_kept_or_discarded_only_in_the_area() -> Result {
    let device = &mut best()?;
    let fresh = target(device, SIZE, TEXT, 1)?;
    let [kept, cleared, discarded] =
        ['k', 'c', 'd'].map(|letter| filled(device, letter, 1).unwrap());
    let colors = [
        ColorAttachment::keep(kept),
        ColorAttachment::clear(cleared, ink('C')),
        ColorAttachment { store: StoreOp::Discard, ..ColorAttachment::keep(discarded) },
        ColorAttachment::clear(fresh, ink('F')),
    ];
    render(device, &in_area(&colors), |_| Ok(()))?;
    assert_eq!(rows(device, kept)?, picture('k', 'k'));
    assert_eq!(rows(device, cleared)?, picture('C', 'c'));
    assert_eq!(rows(device, discarded)?, picture('_', 'd'));
    assert_eq!(rows(device, fresh)?, picture('F', '_'));
    Ok(())
}

#[test]
fn a_whole_discard_leaves_zeros_for_work_in_the_same_submission() -> Result {
    let device = &mut best()?;
    let (color, depth) = (filled(device, '.', 1)?, target(device, SIZE, Depth16Unorm, 1)?);
    let store = StoreOp::Discard;
    let colors = [ColorAttachment { store, ..ColorAttachment::clear(color, ink('x')) }];
    let far =
        DepthStencilAttachment { depth_store: store, ..DepthStencilAttachment::clear(depth, 1.0) };
    let [mut first, mut second] = [device.encoder("")?, device.encoder("")?];
    first.render_pass("", &with_depth(RenderPassDesc::colors(&colors), far))?.end();
    second.render_pass("", &in_area(&[ColorAttachment::clear(color, ink('o'))]))?.end();
    device.submit([first.finish()?, second.finish()?])?;
    assert_eq!(rows(device, color)?, picture('o', '_'));
    assert_eq!(device.read_texture(depth)?.texels, [0; 36]);
    Ok(())
}

#[test]
fn draws_stay_in_the_area_whatever_the_viewport_and_scissor() -> Result {
    on_both(|device| {
        let texture = filled(device, '.', 1)?;
        let pipeline = pipeline(device, [COVER, &write('x')], &[], RenderState::default())?;
        render(device, &in_area(&[ColorAttachment::clear(texture, ink('o'))]), |pass| {
            pass.set_viewport(Rect { x: 0, y: 0, width: 6, height: 3 })?;
            pass.set_scissor(Rect { x: 2, y: 0, width: 9, height: 2 })?;
            cover(pass, pipeline, &[])
        })?;
        assert_eq!(rows(device, texture)?, ["......", ".oxx..", ".ooo.."]);
        Ok(())
    })
}

#[test]
fn an_area_clears_to_the_same_bytes_as_a_whole_attachment_in_every_format() -> Result {
    on_both(|device| {
        let formats = device.capabilities().formats_with(FormatFeatures::ATTACHMENT);
        for format in formats.filter(|format| format.is_color()).collect::<Vec<_>>() {
            let color = match format.scalar_kind() {
                ScalarKind::Float => Color::new(0.75, -0.25, 3.0, 0.25),
                _ => Color::new(4e9, -7.0, 100.0, 1.0),
            };
            let (whole, part) =
                (target(device, SIZE, format, 1)?, target(device, SIZE, format, 1)?);
            let colors = [whole, part].map(|texture| [ColorAttachment::clear(texture, color)]);
            render(device, &RenderPassDesc::colors(&colors[0]), |_| Ok(()))?;
            render(device, &in_area(&colors[1]), |_| Ok(()))?;
            let (whole, part) = (device.read_texture(whole)?, device.read_texture(part)?);
            assert_eq!(part.texel(3, 2), whole.texel(3, 2), "{format}");
            assert_ne!(part.texel(3, 2), part.texel(4, 2), "{format}");
            assert!(part.texel(4, 2).unwrap().iter().all(|&byte| byte == 0), "{format}");
        }
        Ok(())
    })
}

#[test]
fn a_resolve_touches_only_the_area() -> Result {
    on_both(|device| {
        let (samples, resolved) = (filled(device, 's', 4)?, filled(device, '.', 1)?);
        let resolving =
            |color| [ColorAttachment { resolve_target: Some(resolved.into()), ..color }];
        let keep = resolving(ColorAttachment::keep(samples));
        render(device, &in_area(&keep), |_| Ok(()))?;
        assert_eq!(rows(device, resolved)?, picture('s', '.'));

        // Two samples of `a` and two of `e` make `c`.
        let half = "@fragment fn main(@builtin(sample_index) n: u32) -> @location(0) vec4f {
                if n < 2 { discard; }
                return vec4f(101.0 / 255);
            }";
        let state = RenderState { sample_count: 4, ..Default::default() };
        let pipeline = pipeline(device, [COVER, half], &[], state)?;
        let clear = resolving(ColorAttachment::clear(samples, ink('a')));
        render(device, &in_area(&clear), |pass| cover(pass, pipeline, &[]))?;
        assert_eq!(rows(device, resolved)?, picture('c', '.'));

        render(device, &RenderPassDesc::colors(&keep), |_| Ok(()))?;
        assert_eq!(rows(device, resolved)?, picture('c', 's'));
        Ok(())
    })
}

#[test]
fn depth_is_cleared_only_in_the_area() -> Result {
    on_both(|device| {
        let depth = target(device, SIZE, Depth32Float, 1)?;
        let whole = RenderPassDesc::colors(&[]);
        render(device, &with_depth(whole, DepthStencilAttachment::clear(depth, 1.0)), |_| Ok(()))?;
        let part = with_depth(in_area(&[]), DepthStencilAttachment::clear(depth, 0.3));
        render(device, &part, |_| Ok(()))?;
        let value = |letter| if letter == 'i' { 0.3_f32 } else { 1.0 }.to_le_bytes();
        let expected: Vec<u8> = picture('i', 'o').concat().chars().flat_map(value).collect();
        assert_eq!(device.read_texture(depth)?.texels, expected);
        Ok(())
    })
}

#[test]
fn depth_and_stencil_are_cleared_apart() -> Result {
    on_both(|device| {
        let texture = target(device, SIZE, Depth24PlusStencil8, 1)?;
        let is_equal = StencilFace { compare: CompareFunction::Equal, ..Default::default() };
        let test = DepthStencilState {
            depth_write_enabled: false,
            stencil_front: is_equal,
            stencil_back: is_equal,
            ..DepthStencilState::depth(Depth24PlusStencil8, CompareFunction::Less)
        };
        let state = RenderState { depth_stencil: Some(test), ..Default::default() };
        let pipeline = pipeline(device, [COVER, &write('x')], &[], state)?;
        let (clear, keep) =
            (DepthStencilAttachment::clear(texture, 1.0), DepthStencilAttachment::keep(texture));
        for (loads, reference, expected) in [
            (DepthStencilAttachment { stencil_load: Load::Clear(7), ..keep }, 7, picture('x', '.')),
            (DepthStencilAttachment { depth_load: Load::Clear(0.2), ..keep }, 0, picture('.', 'x')),
        ] {
            let color = filled(device, '.', 1)?;
            let colors = [ColorAttachment::keep(color)];
            let whole = RenderPassDesc::colors(&colors);
            render(device, &with_depth(whole, clear), |_| Ok(()))?;
            render(device, &with_depth(in_area(&colors), loads), |_| Ok(()))?;
            render(device, &with_depth(whole, keep), |pass| {
                pass.set_stencil_reference(reference)?;
                cover(pass, pipeline, &[])
            })?;
            assert_eq!(rows(device, color)?, expected);
        }
        Ok(())
    })
}

#[test]
fn a_stencil_test_that_reads_no_reference_still_counts() -> Result {
    let device = &mut best()?;
    let (texture, color) = (target(device, SIZE, Depth24PlusStencil8, 1)?, filled(device, '.', 1)?);
    let mut testing = |compare, letter| {
        let (pass_op, fail_op) =
            (StencilOperation::IncrementClamp, StencilOperation::IncrementWrap);
        let face = StencilFace { compare, pass_op, fail_op, ..Default::default() };
        let depth = DepthStencilState::depth(Depth24PlusStencil8, CompareFunction::Always);
        let test = DepthStencilState { stencil_front: face, stencil_back: face, ..depth };
        let state = RenderState { depth_stencil: Some(test), ..Default::default() };
        pipeline(device, [COVER, &write(letter)], &[], state)
    };
    let always = testing(CompareFunction::Always, 'a')?;
    let never = testing(CompareFunction::Never, 'n')?;
    let equal = testing(CompareFunction::Equal, 'e')?;
    let colors = [ColorAttachment::keep(color)];
    let desc =
        with_depth(RenderPassDesc::colors(&colors), DepthStencilAttachment::clear(texture, 1.0));
    render(device, &desc, |pass| {
        pass.set_stencil_reference(2)?;
        cover(pass, always, &[])?;
        cover(pass, never, &[])?;
        pass.set_scissor(AREA)?;
        cover(pass, equal, &[])
    })?;
    assert_eq!(rows(device, color)?, picture('e', 'a'));
    Ok(())
}

#[test]
fn read_only_depth_is_tested_sampled_and_kept() -> Result {
    let show = "@group(0) @binding(0) var depth: texture_2d<f32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return vec4f(round(textureLoad(depth, vec2u(at.xy), 0).r * 100) / 255);
        }";
    on_both(|device| {
        for format in [Depth16Unorm, Depth24Plus, Depth32Float, Depth24PlusStencil8] {
            let depth = target(device, SIZE, format, 1)?;
            let far = with_depth(in_area(&[]), DepthStencilAttachment::clear(depth, 0.97));
            render(device, &far, |_| Ok(()))?;
            let sampled = [(BindingType::SampledTexture, depth.into())];
            let (layout, group) = group(device, ShaderStages::FRAGMENT, &sampled)?;
            let test = DepthStencilState::depth(format, CompareFunction::Less);
            let depth_stencil = Some(DepthStencilState { depth_write_enabled: false, ..test });
            let state = RenderState { depth_stencil, ..Default::default() };
            let pipeline = pipeline(device, [COVER, show], &[layout], state)?;
            let read_only = DepthStencilAttachment {
                depth_store: StoreOp::Discard,
                ..DepthStencilAttachment::read_only(depth)
            };
            for render_area in [None, Some(AREA)] {
                let color = filled(device, '.', 1)?;
                let colors = [ColorAttachment::clear(color, ink('.'))];
                let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
                render(device, &with_depth(desc, read_only), |pass| {
                    cover(pass, pipeline, &[group])
                })?;
                assert_eq!(rows(device, color)?, picture('a', '.'), "{format}");
            }
        }
        Ok(())
    })
}

#[test]
fn areas_and_whole_passes_are_resolved_into_two_layers_of_a_mip_level() -> Result {
    on_both(|device| {
        let mut desc = TextureDesc::d2(12, 6, TEXT, TextureUsage::RENDER_ATTACHMENT).mipmapped();
        desc.size.depth = 3;
        let layers = device.create_texture("", &desc)?;
        let mut colors = Vec::new();
        for (layer, letter) in [(1, 'a'), (2, 'b')] {
            let view = TextureViewDesc::subresource(1, layer);
            let view = device.create_texture_view("", layers, &view)?;
            colors.push(ColorAttachment::keep(filled(device, letter, 4)?).resolved_to(view));
        }
        render(device, &in_area(&colors), |_| Ok(()))?;
        for (layer, letter) in (0..).zip(['_', 'a', 'b']) {
            assert_eq!(rows(device, level(device, layers, 1, layer)?)?, picture(letter, '_'));
            assert_eq!(rows(device, level(device, layers, 0, layer)?)?, ["____________"; 6]);
        }

        let colors = [ColorAttachment { load: Load::Clear(ink('w')), ..colors[1] }];
        render(device, &RenderPassDesc::colors(&colors), |_| Ok(()))?;
        assert_eq!(rows(device, level(device, layers, 1, 2)?)?, picture('w', 'w'));
        assert_eq!(rows(device, level(device, layers, 1, 0)?)?, picture('_', '_'));
        Ok(())
    })
}

#[test]
fn an_area_is_cleared_and_resolved_through_an_srgb_twin() -> Result {
    let device = &mut best()?;
    let twin = TextureViewDesc { format: Some(Rgba8UnormSrgb), ..Default::default() };
    for sample_count in [1, 4] {
        let desc = TextureDesc::d2(6, 3, Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT);
        let texture = device.create_texture("", &desc)?;
        let view = device.create_texture_view("", texture, &twin)?;
        let samples = target(device, SIZE, Rgba8UnormSrgb, 4)?;
        let grey = Color::new(0.2159, 0.0, 1.0, 1.0);
        let colors = [match sample_count {
            1 => ColorAttachment::clear(view, grey),
            _ => ColorAttachment::clear(samples, grey).resolved_to(view),
        }];
        render(device, &in_area(&colors), |_| Ok(()))?;
        let texels = device.read_texture(texture)?.texels;
        assert_eq!(texels[24..32], [0, 0, 0, 0, 128, 0, 255, 255], "{sample_count} samples");
    }
    Ok(())
}

#[test]
fn stencil_alone_is_cleared_in_an_area_and_masked() -> Result {
    on_both(|device| {
        let stencil = target(device, SIZE, Stencil8, 1)?;
        let clear = |letter| DepthStencilAttachment {
            stencil_load: Load::Clear(u32::from(letter)),
            ..DepthStencilAttachment::clear(stencil, 1.0)
        };
        render(device, &RenderPassDesc::depth_only(clear('O')), |_| Ok(()))?;
        render(device, &in_area(&[]).with_depth(clear('I')), |_| Ok(()))?;
        assert_eq!(rows(device, stencil)?, picture('I', 'O'));

        // The bit that makes a letter lower case, and then a test that no mask may switch off.
        let face = |compare| StencilFace {
            compare,
            pass_op: StencilOperation::Invert,
            ..Default::default()
        };
        let cases = [(CompareFunction::Always, 0x20, true), (CompareFunction::NotEqual, 0, false)];
        for (compare, write_mask, passes) in cases {
            let state = DepthStencilState {
                stencil_front: face(compare),
                stencil_back: face(compare),
                stencil_read_mask: Some(0),
                stencil_write_mask: Some(write_mask),
                ..Stencil8.into()
            };
            let vertex = shader(device, ShaderStage::Vertex, COVER)?;
            let pipeline = device
                .create_render_pipeline("", &RenderPipelineDesc::depth_only(vertex, state))?;
            let set = device.create_query_set("", QueryType::Occlusion, 1)?;
            render(
                device,
                &in_area(&[]).with_depth(DepthStencilAttachment::keep(stencil)),
                |pass| {
                    pass.begin_occlusion_query(set, 0)?;
                    cover(pass, pipeline, &[])
                },
            )?;
            assert_eq!(rows(device, stencil)?, picture('i', 'O'));
            assert_eq!(passed(device, set, 1)?, [passes]);
        }
        Ok(())
    })
}

#[test]
fn queries_count_none_of_the_triangles_that_clear_and_resolve_an_area() -> Result {
    on_both(|device| {
        let (samples, resolved) = (filled(device, '.', 4)?, filled(device, '.', 1)?);
        let state = RenderState { sample_count: 4, ..Default::default() };
        let pipeline = pipeline(device, [COVER, &write('x')], &[], state)?;
        let set = device.create_query_set("", QueryType::Occlusion, 4)?;
        let usage = BufferUsage::QUERY_RESOLVE | BufferUsage::MAP_READ;
        let results = device.create_buffer_with("", usage, &[9; 48])?;
        let colors = [ColorAttachment::clear(samples, ink('c')).resolved_to(resolved)];
        submit(device, |encoder| {
            let mut pass = encoder.render_pass("", &in_area(&colors))?;
            pass.begin_occlusion_query(set, 0)?;
            pass.end_occlusion_query()?;
            pass.begin_occlusion_query(set, 1)?;
            cover(&mut pass, pipeline, &[])?;
            pass.end_occlusion_query()?;
            pass.begin_occlusion_query(set, 3)?;
            pass.end();
            encoder.resolve_queries(set, 0..4, results, 8)
        })?;
        assert_eq!(rows(device, resolved)?, picture('x', '.'));
        let results = device.read_buffer(results)?;
        let is_set: Vec<_> = results.chunks(8).map(|result| result != [0; 8]).collect();
        assert_eq!(is_set, [true, false, true, false, false, true]);
        assert_eq!([&results[..8], &results[40..]], [[9; 8]; 2]);
        Ok(())
    })
}

/// With no output for the first, lavapipe's compiler would read memory that it has not written.
#[test]
fn only_the_second_of_two_attachments_is_cleared_and_drawn_to() -> Result {
    let device = &mut best()?;
    let second = "@fragment fn main() -> @location(1) vec4f { return vec4f(1, 0, 0, 1); }";
    for format in [Bgra8Unorm, Rgba8Uint, Rgba8Sint] {
        let [kept, drawn] = [format, Bgra8Unorm].map(|it| target(device, SIZE, it, 1).unwrap());
        let state = RenderState {
            color_targets: vec![format.into(), Bgra8Unorm.into()],
            ..Default::default()
        };
        let pipeline = pipeline(device, [COVER, second], &[], state)?;
        let ones = Color::new(1.0, 1.0, 1.0, 1.0);
        render(device, &RenderPassDesc::colors(&[ColorAttachment::clear(kept, ones)]), |_| Ok(()))?;
        let before = device.read_texture(kept)?.texels;

        let colors = [ColorAttachment::keep(kept), ColorAttachment::clear(drawn, ones)];
        render(device, &in_area(&colors), |pass| {
            pass.set_scissor(Rect { x: 2, y: 1, width: 1, height: 1 })?;
            cover(pass, pipeline, &[])
        })?;
        assert_eq!(device.read_texture(kept)?.texels, before);
        let row = &device.read_texture(drawn)?.texels[24..36];
        assert_eq!(row, [[0; 4], [255; 4], [0, 0, 255, 255]].as_flattened());
    }
    Ok(())
}
