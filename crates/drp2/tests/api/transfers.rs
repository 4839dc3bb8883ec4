//! Bytes arrive where they were sent, and nowhere else.

use drp2::*;

use crate::support::*;

#[test]
fn texture_round_trips_keep_the_pitch_and_leave_padding_alone() {
    const HEIGHT: u32 = 3;
    const UNTOUCHED: u8 = 0xee;
    let formats = [TextureFormat::R8Unorm, TextureFormat::Rgba8Unorm, TextureFormat::Rgba32Uint];
    on_each_backend(|device| {
        for (format, width) in
            formats.into_iter().flat_map(|f| [1, 3, 63, 64, 65, 257].map(|w| (f, w)))
        {
            let usage = TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
            let texture =
                device.create_texture("", &TextureDesc::d2(width, HEIGHT, format, usage))?;
            let row_bytes = format.row_bytes(width) as usize;
            let texels: Vec<u8> =
                (0..row_bytes * HEIGHT as usize).map(|n| (n % 199) as u8).collect();
            let padded = row_bytes + 5 * format.size_bytes() as usize;
            for pitch in [row_bytes, padded, row_bytes.next_multiple_of(256)] {
                let rows: Vec<_> = texels.chunks(row_bytes).collect();
                let laid_out = |filler| rows.join(&vec![filler; pitch - row_bytes][..]);
                let layout = TexelLayout {
                    offset_bytes: 0,
                    bytes_per_row: pitch as u64,
                    rows_per_image: HEIGHT,
                };
                let source = device.create_buffer_with("source", TRANSFER, &laid_out(0x11))?;
                let exact = vec![UNTOUCHED; laid_out(0).len()];
                let destination = device.create_buffer_with("destination", TRANSFER, &exact)?;
                device.write_texture(texture, &vec![0; texels.len()])?;
                submit(device, |encoder| {
                    encoder.copy_buffer_to_texture(source, layout, texture)?;
                    let too_late = TexelLayout { offset_bytes: 16, ..layout };
                    let overrun = encoder.copy_texture_to_buffer(texture, destination, too_late);
                    assert_eq!(refusal(overrun), "BUFFER_RANGE");
                    encoder.copy_texture_to_buffer(texture, destination, layout)
                })?;
                let case = format!("{format}, width {width}, pitch {pitch}");
                assert_eq!(device.read_buffer(destination)?, laid_out(UNTOUCHED), "{case}");
                assert_eq!(device.read_texture(texture)?.texels, texels, "{case}");
            }
        }
        Ok(())
    });
}

#[test]
fn memory_that_has_been_used_before_reads_as_zero() {
    on_each_backend(|device| {
        let desc = TextureDesc::d2(9, 7, TextureFormat::Rgba8Unorm, TextureUsage::COPY_DST);
        for _ in 0..4 {
            let buffer = device.create_buffer("", 1001, TRANSFER)?;
            let texture = device.create_texture("", &desc)?;
            assert_eq!(device.read_buffer(buffer)?, [0; 1001]);
            assert_eq!(device.read_texture(texture)?.texels, [0; 9 * 7 * 4]);
            device.write_buffer(buffer, 0, &[0xff; 1001])?;
            device.write_texture(texture, &[0xff; 9 * 7 * 4])?;
            device.release(buffer)?;
            device.release(texture)?;
            device.wait_idle()?;
        }
        Ok(())
    });
}

#[test]
fn empty_transfers_do_nothing() {
    on_each_backend(|device| {
        let empty = device.create_buffer("empty", 0, TRANSFER)?;
        let full = device.create_buffer_with("full", TRANSFER, &[7])?;
        device.write_buffer(empty, 0, &[])?;
        device.write_buffer(full, 1, &[])?;
        submit(device, |encoder| encoder.copy_buffer_to_buffer(empty, full, 1))?;
        assert_eq!(device.read_buffer(empty)?, [0; 0]);
        assert_eq!(device.read_buffer(full)?, [7]);
        Ok(())
    });
}

#[test]
fn every_colour_format_clears_alike_on_all_backends() {
    let mut pictures = std::collections::HashMap::new();
    for &kind in backend::BackendKind::ALL {
        let mut device = open(kind);
        let formats = device.capabilities().formats_with(FormatFeatures::ATTACHMENT);
        for format in formats.filter(|format| format.is_color()).collect::<Vec<_>>() {
            let desc = TextureDesc::d2(1, 1, format, TextureUsage::RENDER_ATTACHMENT);
            let texture = device.create_texture("", &desc).unwrap();
            let colors = [ColorAttachment::clear(texture, Color::new(1.0, 0.0, 1e12, 0.0))];
            submit(&mut device, |e| e.render_pass("", &RenderPassDesc::colors(&colors)).map(drop))
                .unwrap();
            let picture = device.read_texture(texture).unwrap();
            let one = if format.scalar_kind() == ScalarKind::Float { 255 } else { 1 };
            assert_eq!(picture.to_rgba8()[..2], [one, 0], "{format}");
            assert_eq!(
                *pictures.entry(format).or_insert(picture.texels.clone()),
                picture.texels,
                "{format}"
            );
        }
    }
}

#[test]
fn a_read_into_a_slice_is_whole_across_its_pieces_and_leaves_no_ticket() {
    const PIECE: usize = 32 << 20;
    crate::support::on_each_backend(|device| {
        let buffer = device.create_buffer("", PIECE as u64 + 9, crate::support::TRANSFER)?;
        device.write_buffer(buffer, PIECE as u64, &[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
        let mut bytes = vec![0xAA; PIECE + 5];
        assert!(device.read_buffer_into(buffer, 5, &mut bytes).is_err());
        device.read_buffer_into(buffer, 3, &mut bytes)?;
        assert!(bytes[..PIECE - 3] == vec![0; PIECE - 3]);
        assert_eq!(bytes[PIECE - 3..], [1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!(device.counters().live.objects, 1);
        Ok(())
    });
}
