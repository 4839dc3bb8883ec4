//! A clear value as the bytes of one texel.

use drp2_core::{Channel, Color, TextureFormat};
use half::f16;

/// `color` is within the format's range. Depth is in its red channel.
pub(crate) fn encode(color: Color, format: TextureFormat) -> Vec<u8> {
    let mut channels = color.channels();
    if format.is_bgra() {
        channels.swap(0, 2);
    }
    let channel_bytes = format.size_bytes() / format.channels();
    let largest = ((1_u64 << (8 * channel_bytes)) - 1) as f64;
    let bits = |(index, value): (usize, f64)| match format.channel() {
        Channel::Srgb if index < 3 => (srgb(value) * largest).round() as i64,
        Channel::Unorm | Channel::Srgb => (value * largest).round() as i64,
        Channel::Snorm => (value * (largest / 2.0).floor()).round() as i64,
        Channel::Float if channel_bytes == 2 => f16::from_f64(value).to_bits().into(),
        Channel::Float => (value as f32).to_bits().into(),
        Channel::Uint | Channel::Sint => value as i64,
    };
    (channels.into_iter().enumerate().take(format.channels() as usize).map(bits))
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(channel_bytes as usize))
        .collect()
}

fn srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
