//! Texels that have been read back.

use drp2_core::{Channel, Extent3d, TextureFormat};
use half::f16;

/// A box of texels on the host.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// That of the box that was read.
    pub size: Extent3d,
    /// That of the texture, which says what `texels` means.
    pub format: TextureFormat,
    /// Tightly packed, top row first.
    pub texels: Vec<u8>,
    /// False if the backend skipped a shader that would have changed them.
    pub is_exact: bool,
}

impl Picture {
    /// One layer of `rgba8unorm` texels that came from somewhere else, top row first.
    pub fn from_rgba8(width: u32, height: u32, texels: Vec<u8>) -> Self {
        let (size, format) = (Extent3d::d2(width, height), TextureFormat::Rgba8Unorm);
        Self { size, format, texels, is_exact: true }
    }

    /// The bytes of one texel of the first layer, if it is inside the picture and not compressed.
    pub fn texel(&self, x: u32, y: u32) -> Option<&[u8]> {
        let index = y as usize * self.size.width as usize + x as usize;
        let texel = self.texels.chunks_exact(self.format.size_bytes() as usize).nth(index);
        texel
            .filter(|_| x < self.size.width && y < self.size.height && !self.format.is_compressed())
    }

    /// Four bytes to a texel, with no change of colour space. Floats are clamped to 0..1 and
    /// integers to 0..255. A channel that the format lacks is 0, or 255 for alpha. Compressed
    /// blocks are not decoded, and give no bytes.
    pub fn to_rgba8(&self) -> Vec<u8> {
        let format = self.format;
        if matches!(format, TextureFormat::Rgba8Unorm | TextureFormat::Rgba8UnormSrgb) {
            return self.texels.clone();
        }
        if format.is_compressed() {
            return Vec::new();
        }
        let convert = |texel: &[u8]| {
            let mut bits = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            let shared_exponent = (bits as u32 >> 27) as i32 - 24;
            let mut rgba = [0, 0, 0, 255];
            for (index, byte) in rgba.iter_mut().enumerate().take(format.channels() as usize) {
                let width = format.channel_bits(index);
                *byte = to_byte(format.channel(), bits as u32, width, shared_exponent);
                bits >>= width;
            }
            if format.is_bgra() {
                rgba.swap(0, 2);
            }
            rgba
        };
        self.texels.chunks_exact(format.size_bytes() as usize).flat_map(convert).collect()
    }

    /// Writes the first layer as a PNG file, with the bytes that [`to_rgba8`](Self::to_rgba8) gives.
    /// A picture that is empty or compressed is refused before anything is written.
    #[cfg(feature = "png")]
    pub fn write_png(&self, file: impl std::io::Write) -> std::io::Result<()> {
        let (Extent3d { width, height, .. }, rgba) = (self.size, self.to_rgba8());
        let layer_bytes = (width as usize).saturating_mul(height as usize).saturating_mul(4);
        let Some(layer @ [_, ..]) = rgba.get(..layer_bytes) else {
            let problem = format!("{self:?} has no whole layer of uncompressed texels for a PNG");
            return Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, problem));
        };
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        encoder.set_filter(png::Filter::Up);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(layer)?;
        Ok(writer.finish()?)
    }
}

/// The channel is the lowest `width` of `bits`.
fn to_byte(channel: Channel, bits: u32, width: u32, shared_exponent: i32) -> u8 {
    let spare_bits = 32 - width;
    let unsigned = bits & u32::MAX >> spare_bits;
    let signed = (unsigned << spare_bits) as i32 >> spare_bits;
    let value = match channel {
        Channel::Unorm | Channel::Srgb => 255.0 * unsigned as f32 / (u32::MAX >> spare_bits) as f32,
        Channel::Snorm => 255.0 * signed as f32 / (i32::MAX >> spare_bits) as f32,
        Channel::Float => {
            255.0
                * match width {
                    32 => f32::from_bits(unsigned),
                    16 => f16::from_bits(unsigned as u16).to_f32(),
                    9 => unsigned as f32 * 2_f32.powi(shared_exponent),
                    // The small floats are halves with no sign and a shorter mantissa.
                    _ => f16::from_bits((unsigned << (15 - width)) as u16).to_f32(),
                }
        }
        Channel::Uint => unsigned as f32,
        Channel::Sint => signed as f32,
    };
    value.round() as u8
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Picture({} of {})", self.size, self.format)
    }
}

#[cfg(all(test, feature = "png"))]
mod tests {
    use super::*;

    #[test]
    fn a_png_holds_the_first_layer_as_rgba() {
        let mut picture = Picture::from_rgba8(2, 1, (0..16).collect());
        (picture.size.depth, picture.format) = (2, TextureFormat::Bgra8Unorm);
        let (mut file, mut pixels) = (Vec::new(), [0; 8]);
        picture.write_png(&mut file).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        reader.next_frame(&mut pixels).unwrap();
        assert_eq!(pixels, [2, 1, 0, 3, 6, 5, 4, 7]);
    }

    #[test]
    fn a_picture_with_no_whole_layer_writes_nothing() {
        for (width, height) in [(0, 1), (2, 1), (u32::MAX, u32::MAX)] {
            let mut file = Vec::new();
            assert!(Picture::from_rgba8(width, height, vec![0; 4]).write_png(&mut file).is_err());
            assert!(file.is_empty());
        }
    }
}
