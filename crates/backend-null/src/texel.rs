//! A clear value as the bytes of one texel.

use drp2_core::{Channel, Color, TextureFormat};
use half::f16;

/// `color` is within the format's range. Depth is in its red channel. The texel is the first bytes.
pub(crate) fn encode(color: Color, format: TextureFormat) -> [u8; 16] {
    let mut channels = color.channels();
    if format.is_bgra() {
        channels.swap(0, 2);
    }
    let (mut texel, mut position) = (0_u128, 0);
    for (index, value) in channels.into_iter().enumerate().take(format.channels() as usize) {
        let width = format.channel_bits(index);
        let mask = (1_i64 << width) - 1;
        let bits = match format.channel() {
            Channel::Srgb if index < 3 => (srgb(value) * mask as f64).round() as i64,
            Channel::Unorm | Channel::Srgb => (value * mask as f64).round() as i64,
            Channel::Snorm => (value * (mask / 2) as f64).round() as i64,
            Channel::Float if width == 32 => (value as f32).to_bits().into(),
            Channel::Float if width == 16 => f16::from_f64(value).to_bits().into(),
            // The small floats are halves with no sign and a shorter mantissa.
            Channel::Float => (f16::from_f64(value).to_bits() >> (15 - width)).into(),
            Channel::Uint | Channel::Sint => value as i64,
        };
        texel |= ((bits & mask) as u128) << position;
        position += width;
    }
    texel.to_le_bytes()
}

fn srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
