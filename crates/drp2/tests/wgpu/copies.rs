//! Writes, copies and reads at sizes, offsets and pitches that wgpu refuses.

use drp2::{TextureFormat::*, *};

use crate::support::*;

const MOVABLE: BufferUsage =
    BufferUsage::COPY_SRC.union(BufferUsage::COPY_DST).union(BufferUsage::MAP_READ);
const COPYABLE: TextureUsage = TextureUsage::COPY_SRC.union(TextureUsage::COPY_DST);

#[test]
fn writes_and_reads_at_any_byte_leave_their_neighbours() -> Result {
    let device = &mut best()?;
    let buffer = device.create_buffer("", 11, MOVABLE)?;
    device.write_buffer(buffer, 1, b"abcdefg")?;
    device.write_buffer(buffer, 4, b"WXYZ")?;
    device.write_buffer(buffer, 6, b"!")?;
    device.write_buffer(buffer, 9, b"12")?;
    assert_eq!(device.read_buffer(buffer)?, b"\0abcWX!Z\x0012");
    assert_eq!(device.read_buffer(buffer.slice(3, 2))?, b"cW");
    assert_eq!(device.read_buffer(buffer.slice(10, 1))?, b"2");
    Ok(())
}

#[test]
fn copies_at_every_alignment_between_buffers_and_within_one() -> Result {
    let device = &mut best()?;
    let source = device.create_buffer_with("", MOVABLE, &pattern(299))?;
    for (from, to, size) in (0..80).map(|n| (253 + n % 4, 262 + n / 4 % 4, 1 + n / 16)) {
        let other = device.create_buffer("", to + size + 1, MOVABLE)?;
        let same = device.create_buffer_with("", MOVABLE, &pattern(299))?;
        submit(device, |encoder| {
            encoder.copy_buffer_to_buffer(source.slice(from, size), other, to)?;
            encoder.copy_buffer_to_buffer(same.slice(from, size), same, to)
        })?;
        let (mut model, moved) = (pattern(299), from as usize..(from + size) as usize);
        let expected = [&vec![0; to as usize], &model[moved.clone()], &[0]].concat();
        assert_eq!(device.read_buffer(other)?, expected, "{size} from {from} to {to}");
        model.copy_within(moved, to as usize);
        assert_eq!(device.read_buffer(same)?, model, "{size} from {from} to {to}");
    }
    Ok(())
}

#[test]
fn an_unaligned_write_larger_than_one_dispatch() -> Result {
    let device = &mut best()?;
    let data = pattern(251).repeat(34_000);
    let buffer = device.create_buffer("", data.len() as u64 + 6, MOVABLE)?;
    device.write_buffer(buffer, 3, &data)?;
    assert!(device.read_buffer(buffer)? == [&[0; 3], &data[..], &[0; 3]].concat());
    Ok(())
}

#[test]
fn writes_keep_their_place_among_work_that_is_not_yet_sent() -> Result {
    let device = &mut best()?;
    let [source, log] = [4, 12].map(|size| device.create_buffer("", size, MOVABLE).unwrap());
    for (text, to) in [(&b"aaaa"[..], 0), (b"b", 4), (b"cccc", 8)] {
        device.write_buffer(source, 0, text)?;
        let mut encoder = device.encoder("")?;
        encoder.copy_buffer_to_buffer(source, log, to)?;
        device.enqueue([encoder.finish()?])?;
    }
    assert_eq!(device.read_buffer(log)?, b"aaaabaaacccc");
    Ok(())
}

#[test]
fn any_row_pitch_moves_the_texels_and_leaves_the_padding() -> Result {
    use TextureDimension::{D2, D3};
    on_both(|device| {
        for (format, dimension, [width, height, depth], padding_texels) in [
            (R8Unorm, D2, [3, 3, 1], 0),
            (R8Unorm, D3, [5, 2, 3], 2),
            (R16Uint, D2, [3, 3, 2], 2),
            (Rgba8Unorm, D2, [65, 2, 2], 1),
            (Rgba8Unorm, D2, [63, 2, 1], 1),
            (Rgba32Uint, D2, [1, 1, 3], 4),
            (Depth16Unorm, D2, [3, 3, 2], 0),
        ] {
            let size = Extent3d { width, height, depth };
            let desc = TextureDesc { dimension, size, ..TextureDesc::d2(1, 1, format, COPYABLE) };
            let layout = TexelLayout {
                offset_bytes: if format.has_depth() { 4 } else { format.size_bytes().into() },
                bytes_per_row: format.row_bytes(width + padding_texels),
                rows_per_image: height + padding_texels,
            };
            let bytes = pattern(layout.offset_bytes + layout.footprint_bytes(format, size));
            let (mut texels, mut laid_out) = (Vec::<u8>::new(), vec![0xff; bytes.len()]);
            let source = device.create_buffer_with("", MOVABLE, &bytes)?;
            let destination = device.create_buffer_with("", MOVABLE, &laid_out)?;
            for row in layout.rows(format, size).map(|row| row.start as usize..row.end as usize) {
                texels.extend(&bytes[row.clone()]);
                laid_out[row.clone()].copy_from_slice(&bytes[row]);
            }

            let [written, copied] = [(); 2].map(|()| device.create_texture("", &desc).unwrap());
            device.write_texture_strided(written, layout, &bytes)?;
            submit(device, |encoder| {
                encoder.copy_buffer_to_texture(source, layout, copied)?;
                encoder.copy_texture_to_buffer(written, destination, layout)
            })?;
            assert_eq!(device.read_texture(copied)?.texels, texels, "{size} of {format}");
            assert_eq!(device.read_buffer(destination)?, laid_out, "{size} of {format}");
        }
        Ok(())
    })
}

#[test]
fn layers_and_slices_copy_into_each_other() -> Result {
    let device = &mut best()?;
    let size = Extent3d { width: 2, height: 1, depth: 3 };
    let layered = TextureDesc { size, ..TextureDesc::d2(1, 1, TEXT, COPYABLE) };
    let solid = TextureDesc { dimension: TextureDimension::D3, ..layered };
    for (from, to) in [(layered, solid), (solid, layered), (solid, solid)] {
        let (from, to) = (device.create_texture("", &from)?, device.create_texture("", &to)?);
        device.write_texture(from, b"abcdef")?;
        let source = TextureRegion { origin: Origin3d { x: 0, y: 0, z: 1 }, ..from.into() };
        submit(device, |encoder| encoder.copy_texture_to_texture(source, to))?;
        assert_eq!(rows(device, to)?, ["cd", "ef", "__"]);
    }
    Ok(())
}

#[test]
fn layers_that_were_last_used_in_different_ways_copy_together() -> Result {
    let device = &mut best()?;
    let size = Extent3d { width: 1, height: 1, depth: 5 };
    let desc = TextureDesc { size, ..TextureDesc::d2(1, 1, TEXT, COPYABLE) };
    let (from, to) = (device.create_texture("", &desc)?, device.create_texture("", &desc)?);
    device.write_texture(from, b"abcde")?;
    let layer = |z| TextureRegion {
        origin: Origin3d { x: 0, y: 0, z },
        size: Some(Extent3d::d2(1, 1)),
        ..from.into()
    };
    submit(device, |encoder| {
        [0, 2, 4]
            .into_iter()
            .try_for_each(|z| encoder.copy_texture_to_texture(layer(1), layer(z)))?;
        encoder.copy_texture_to_texture(from, to)
    })?;
    assert_eq!(rows(device, to)?.concat(), "bbbdb");
    Ok(())
}

#[test]
fn every_texture_that_the_capabilities_offer_can_be_made_and_starts_as_zeros() -> Result {
    use TextureDimension::*;
    on_both(|device| {
        let formats = device.capabilities().formats_with(FormatFeatures::TEXTURE);
        for format in formats.collect::<Vec<_>>() {
            for (dimension, [width, height, depth], sample_count) in
                [(D1, [3, 1, 1], 1), (D2, [3, 3, 2], 1), (D3, [3, 3, 3], 1), (D2, [3, 3, 1], 4)]
            {
                let size = Extent3d { width, height, depth };
                let plain = TextureDesc::d2(1, 1, format, TextureUsage::empty());
                let (binding, all) = (TextureUsage::TEXTURE_BINDING, TextureUsage::all());
                let (storage, attachment) =
                    (TextureUsage::STORAGE_BINDING, TextureUsage::RENDER_ATTACHMENT);
                for usage in [binding, all - storage, all - attachment] {
                    let desc = TextureDesc { dimension, size, sample_count, usage, ..plain };
                    match device.create_texture("", &desc).and_then(|t| device.read_texture(t)) {
                        Ok(picture) => assert!(picture.texels.iter().all(|&b| b == 0), "{desc:?}"),
                        Err(error) => assert_ne!(error.phase(), Phase::Execution, "{error}"),
                    }
                }
            }
        }
        Ok(())
    })
}

#[test]
fn unwritten_indices_that_start_and_end_inside_words_are_zeros() -> Result {
    let vertex = "@vertex fn main(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
        return vec4f(f32(n) - 0.5, 0, 0, 1);
    }";
    let device = &mut best()?;
    let state = RenderState { topology: Topology::PointList, ..Default::default() };
    let points = pipeline(device, [vertex, &write('#')], &[], state)?;
    let indices = device.create_buffer("", 7, BufferUsage::INDEX)?;
    let rows = draw(device, [2, 1], |pass| {
        pass.set_pipeline(points)?;
        pass.set_index_buffer(indices.slice(2, 4), IndexFormat::Uint16)?;
        pass.draw_indexed(0..2, 0, 0..1)
    })?;
    assert_eq!(rows, ["#."]);
    Ok(())
}

#[test]
fn clears_at_every_alignment_leave_their_neighbours() -> Result {
    let device = &mut best()?;
    for (start, size) in (0..48).map(|n| (254 + n % 4, 1 + n / 4)) {
        let buffer = device.create_buffer_with("", MOVABLE, &pattern(269))?;
        submit(device, |encoder| encoder.clear_buffer(buffer.slice(start, size)))?;
        let mut model = pattern(269);
        model[start as usize..][..size as usize].fill(0);
        assert_eq!(device.read_buffer(buffer)?, model, "{size} from {start}");
    }
    Ok(())
}
