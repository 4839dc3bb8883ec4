//! Every format does all that the capabilities say it does.

use drp2::*;

use crate::support::*;

fn offered(device: &Gpu, features: FormatFeatures) -> Vec<TextureFormat> {
    device.capabilities().formats_with(features).collect()
}

#[test]
fn every_mip_level_survives_copies_at_an_odd_pitch() -> Result {
    // With compression, and without `UNRESTRICTED_BYTES_PER_ROW`.
    let adapter = adapter(backend::wgpu::InstanceFlags::empty());
    let mut strict = backend::Wgpu::device_descriptor(&adapter);
    strict.required_features.remove(backend::wgpu::Features::UNRESTRICTED_BYTES_PER_ROW);
    for device in [&mut best()?, &mut Host::on(adapter, &strict).adopt()?] {
        let is_writable =
            |it: &TextureFormat| !it.has_private_layout() && *it != TextureFormat::Depth32Float;
        for format in offered(device, FormatFeatures::TEXTURE).into_iter().filter(is_writable) {
            copy_every_level(device, format)?;
        }
    }
    Ok(())
}

/// From the host to layer 0, to a buffer, to layer 1 and then to layer 2.
fn copy_every_level(device: &mut Gpu, format: TextureFormat) -> Result {
    let (width, height) = format.block_texels();
    let usage = TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
    let mut desc = TextureDesc::d2(5 * width, 3 * height, format, usage).mipmapped();
    desc.size.depth = 3;
    let texture = device.create_texture("", &desc)?;
    let buffer = device.create_buffer("", 1024, BufferUsage::COPY_SRC | BufferUsage::COPY_DST)?;
    for mip_level in 0..desc.mip_level_count {
        let [first, second, third] =
            [0, 1, 2].map(|z| level(device, texture, mip_level, z).unwrap());
        let size = first.size.unwrap();
        let (tight, block) = (TexelLayout::tight(format, size), u64::from(format.size_bytes()));
        let bytes_per_row = tight.bytes_per_row + block;
        let layout = TexelLayout { offset_bytes: 4 * block, bytes_per_row, ..tight };
        let texels = pattern(tight.footprint_bytes(format, size));
        device.write_texture(first, &texels)?;
        submit(device, |encoder| {
            encoder.copy_texture_to_buffer(first, buffer, layout)?;
            encoder.copy_buffer_to_texture(buffer, layout, second)?;
            encoder.copy_texture_to_texture(second, third)
        })?;
        assert_eq!(device.read_texture(third)?.texels, texels, "{format}, level {mip_level}");
    }
    Ok(())
}

#[test]
fn mips_are_generated_in_every_format_that_can_be_filtered_and_drawn_to() -> Result {
    let device = &mut best()?;
    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
    for format in offered(device, FormatFeatures::ATTACHMENT | FormatFeatures::FILTER) {
        let texture =
            device.create_texture("", &TextureDesc::d2(5, 2, format, usage).mipmapped())?;
        let colors = [ColorAttachment::clear(texture, Color::new(1.0, 0.0, 1.0, 1.0))];
        render(device, &RenderPassDesc::colors(&colors), |_| Ok(()))?;
        submit(device, |encoder| encoder.generate_mips(texture))?;
        let smallest = device.read_texture(level(device, texture, 2, 0)?)?.texels;
        assert_eq!(smallest, device.read_texture(texture)?.texels[..smallest.len()], "{format}");
    }
    Ok(())
}

#[test]
fn mips_stay_the_right_way_up_in_layers_that_are_padded_for_cubes() -> Result {
    on_both(|device| {
        let usage = TextureUsage::RENDER_ATTACHMENT
            | TextureUsage::TEXTURE_BINDING
            | TextureUsage::COPY_DST;
        let mut desc = TextureDesc::d2(4, 4, TEXT, usage).mipmapped();
        desc.size.depth = 7;
        let texture = device.create_texture("", &desc)?;
        device.write_texture(level(device, texture, 0, 6)?, b"aceeaceeffllhhll")?;
        submit(device, |encoder| encoder.generate_mips(texture))?;
        assert_eq!(rows(device, level(device, texture, 1, 6)?)?, ["be", "gl"]);
        assert_eq!(rows(device, level(device, texture, 1, 5)?)?, ["__", "__"]);
        Ok(())
    })
}
