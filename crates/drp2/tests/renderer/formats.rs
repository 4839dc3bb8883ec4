use drp2::{TextureFormat::*, *};

use crate::{kit::*, support::*};

const COPIED: TextureUsage =
    TextureUsage::COPY_SRC.union(TextureUsage::COPY_DST).union(TextureUsage::TEXTURE_BINDING);

#[test]
fn each_compressed_format_goes_round_at_every_mip_level_or_is_refused() {
    on_each_backend(|device| {
        let (mut random, mut lacking) = (fastrand::Rng::with_seed(1), Vec::new());
        for &format in TextureFormat::ALL.iter().filter(|format| format.is_compressed()) {
            let (columns, rows) = format.block_texels();
            let desc =
                layered(TextureDesc::d2(3 * columns, 2 * rows, format, COPIED).mipmapped(), 2);
            if device.capabilities().format(format).features.is_empty() {
                assert_eq!(refusal(device.create_texture("", &desc)), "FORMAT_SUPPORT");
                lacking.push(format);
                continue;
            }
            let [a, b, c] =
                ["a", "b", "c"].map(|label| device.create_texture(label, &desc).unwrap());
            let between = device.create_buffer("between", 1024, TRANSFER)?;
            let mut written = Vec::new();
            for mip in 0..desc.mip_level_count {
                let size = desc.mip_size(mip);
                let tight = TexelLayout::tight(format, size);
                let blocks: Vec<_> =
                    (0..tight.footprint_bytes(format, size)).map(|_| random.u8(..)).collect();
                device.write_texture(level(a, mip), &blocks)?;
                written.push(blocks);
                let layout = TexelLayout {
                    offset_bytes: 48,
                    bytes_per_row: tight.bytes_per_row + 16,
                    rows_per_image: tight.rows_per_image + 1,
                };
                let (width, height) =
                    (size.width.next_multiple_of(columns), size.height.next_multiple_of(rows));
                let whole_blocks = TextureRegion {
                    size: Some(Extent3d { width, height, ..size }),
                    ..level(c, mip)
                };
                let work = record(device, |encoder| {
                    encoder.copy_texture_to_texture(level(a, mip), level(b, mip))?;
                    encoder.copy_texture_to_buffer(level(b, mip), between, layout)?;
                    encoder.copy_buffer_to_texture(between, layout, whole_blocks)
                });
                device.enqueue([work?])?;
            }
            for (mip, blocks) in (0..).zip(written) {
                assert_eq!(
                    device.read_texture(level(c, mip))?.texels,
                    blocks,
                    "{format}, level {mip}"
                );
            }
        }
        if let Some(first) = lacking.first() {
            not_run(device, format_args!("{} compressed formats, from {first} on", lacking.len()));
        }
        Ok(())
    });
}

#[test]
fn single_blocks_are_written_copied_and_sampled_among_unwritten_ones() {
    on_each_gpu(|device| {
        if !offers(device, Bc4RUnorm, FormatFeatures::FILTER) {
            return Ok(());
        }
        let texture =
            device.create_texture("", &TextureDesc::d2(12, 4, Bc4RUnorm, COPIED).mipmapped())?;
        let block = |mip, x, width, height| TextureRegion {
            origin: Origin3d { x, y: 0, z: 0 },
            size: Some(Extent3d::d2(width, height)),
            ..level(texture, mip)
        };
        let flat = |value| [value, 0, 0, 0, 0, 0, 0, 0];
        device.write_texture(block(0, 4, 4, 4), &flat(51))?;
        device.write_texture(block(1, 4, 2, 2), &flat(102))?;
        device.write_texture(level(texture, 3), &flat(255))?;
        // The validation layer takes a write to a cut block to reach into the next image in memory.
        device.wait_idle()?;
        assert_eq!(refusal(device.write_texture(block(0, 4, 2, 2), &flat(1))), "TEXEL_BLOCK");
        submit(device, |encoder| {
            let (edge, inner) = (block(1, 4, 2, 2), block(0, 0, 4, 4));
            assert_eq!(refusal(encoder.copy_texture_to_texture(edge, inner)), "TEXTURE_BOX");
            encoder.copy_texture_to_texture(block(0, 4, 4, 4), block(0, 8, 4, 4))
        })?;
        let group = bind(device, &[(BindingType::SampledTexture, texture.into())])?;
        let declared = "@group(0) @binding(0) var t: texture_2d<f32>;
            const X = array(0, 5, 11, 3, 5, 0, 0);
            const MIP = array(0, 0, 0, 1, 1, 2, 3);";
        let read = evaluate(device, group, declared, "textureLoad(t, vec2(X[i], 0), MIP[i]).x", 7)?;
        assert_near(&read, &[0.0, 0.2, 0.2, 0.0, 0.4, 0.0, 1.0], 0.005);
        Ok(())
    });
}

#[test]
fn packed_formats_clear_to_the_nearest_value_that_they_hold() {
    on_each_backend(|device| {
        let cases = [
            (Rgb10a2Unorm, Color::new(2.0, -1.0, 1.0 / 3.0, 1.0), 0xd550_03ff_u32),
            (Rgb10a2Uint, Color::new(5000.0, 2.0, -4.0, 9.0), 0xc000_0bff),
            (Rg11b10Ufloat, Color::new(1e9, -1.0, 1.03, 0.0), 0x7840_07bf),
            (Rg16Unorm, Color::new(1.0, 0.2, 0.0, 0.0), 0x3333_ffff),
        ];
        for (format, color, bits) in cases {
            if offers(device, format, FormatFeatures::ATTACHMENT) {
                let texture = device.create_texture("", &TextureDesc::d2(3, 1, format, DRAWN))?;
                let colors = [ColorAttachment::clear(texture, color)];
                for (render_area, expected) in [(Some(column(1)), [0, bits, 0]), (None, [bits; 3])]
                {
                    let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
                    submit(device, |encoder| encoder.render_pass("clear", &desc).map(drop))?;
                    assert_eq!(pixels(device, texture)?, expected, "{format}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn packed_formats_are_stored_to_and_sampled() {
    on_each_gpu(|device| {
        for (format, bits) in [(Rgb10a2Unorm, 0xfff0_03ff), (Rg11b10Ufloat, 0x7800_03c0)] {
            if offers(device, format, FormatFeatures::STORAGE) {
                let desc = TextureDesc::d2(1, 1, format, TextureUsage::STORAGE_BINDING);
                let texture = device.create_texture("stored", &desc)?;
                let group = bind(device, &[(BindingType::StorageTexture, texture.into())])?;
                let declared = format!(
                    "@group(0) @binding(0) var t: texture_storage_2d<{format}, write>;
                    fn store() -> f32 {{ textureStore(t, vec2(0), vec4f(1, 0, 1, 1)); return 0; }}"
                );
                evaluate(device, group, &declared, "store()", 1)?;
                assert_eq!(pixels(device, texture)?, [bits], "{format}");
            }
        }
        let texture = device.create_texture("", &TextureDesc::d2(1, 1, Rgb9e5Ufloat, COPIED))?;
        device.write_texture(texture, &(24_u32 << 27 | 3 << 18 | 2 << 9 | 1).to_le_bytes())?;
        let group = bind(device, &[(BindingType::SampledTexture, texture.into())])?;
        let declared = "@group(0) @binding(0) var t: texture_2d<f32>;";
        let read = evaluate(device, group, declared, "textureLoad(t, vec2(0), 0)[i]", 4)?;
        assert_eq!(read, [1.0, 2.0, 3.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_bgra_attribute_is_swizzled() {
    on_each_gpu(|device| {
        let vertex = "struct Out { @builtin(position) at: vec4f, @location(0) color: vec4f }
            @vertex fn main(@location(0) color: vec4f) -> Out { return Out(vec4f(0, 0, 0, 1), color); }";
        let fragment =
            "@fragment fn main(@location(0) c: vec4f) -> @location(0) vec4f { return c; }";
        let vertex = shader(device, ShaderStage::Vertex, vertex)?;
        let mut desc =
            RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, fragment)?);
        desc.state.topology = Topology::PointList;
        desc.state.vertex_buffers =
            vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Unorm8x4Bgra])];
        let pipeline = device.create_render_pipeline("bgra", &desc)?;
        let vertices = buffer(device, BufferUsage::VERTEX, &[10_u8, 20, 30, 40])?;
        let target = device.create_texture("", &TextureDesc::d2(1, 1, Rgba8Unorm, DRAWN))?;
        submit(device, |encoder| {
            let mut pass = on_row(encoder, target)?;
            pass.set_pipeline(pipeline)?;
            pass.set_vertex_buffer(0, vertices)?;
            pass.draw(0..1, 0..1)
        })?;
        assert_eq!(device.read_texture(target)?.texels, [30, 20, 10, 40]);
        Ok(())
    });
}
