//! Triangles that each cover one pixel, and a model of the picture that they add up to.

use anyhow::Result;
use bytemuck::cast_slice;

use super::expect_buffer;
use crate::gpu::{Gpu, SIDE, Usage};

pub(super) const PIXELS: u32 = SIDE * SIDE;

/// What is added to each channel of a pixel.
pub(super) type Tint = [u8; 4];

/// The size of a tint in a uniform buffer.
pub(super) const TINT_BYTES: u64 = 16;

/// A fragment shader's source, with the vertex shader that all workloads share.
pub(super) fn with_vertex_shader(fragment: &str) -> String {
    format!(
        "@vertex fn vertex(@location(0) corner: vec2f) -> @builtin(position) vec4f {{
            return vec4f(corner, 0, 1);
        }}
        {fragment}"
    )
}

/// Shaders that draw a uniform's tint, with `alpha` as the last channel.
pub(super) fn tinting_shaders(alpha: u8) -> String {
    with_vertex_shader(&format!(
        "@group(0) @binding(0) var<uniform> tint: vec4f;
        @fragment fn fragment() -> @location(0) vec4f {{ return vec4f(tint.rgb, {alpha}) / 255; }}"
    ))
}

/// One of 27 tints, faint enough that a hundred do not saturate a pixel.
pub(super) fn tint(number: u32) -> Tint {
    [number % 3, number / 3 % 3, number / 9 % 3, 1].map(|channel| channel as u8)
}

/// A tint as a uniform buffer holds it.
pub(super) fn uniform(tint: Tint) -> [u8; TINT_BYTES as usize] {
    bytemuck::cast(tint.map(f32::from))
}

/// A vertex buffer with a triangle over each of `pixels`.
pub(super) fn triangles<G: Gpu>(
    gpu: &mut G,
    pixels: impl IntoIterator<Item = u32>,
) -> Result<G::Buffer> {
    let half = SIDE as f32 / 2.0;
    let corners = pixels.into_iter().flat_map(|pixel| {
        let (x, y) = ((pixel % SIDE) as f32, (pixel / SIDE) as f32);
        [(x, y), (x + 1.5, y), (x, y + 1.5)].map(|(x, y)| [x / half - 1.0, 1.0 - y / half])
    });
    gpu.buffer_with(Usage::Vertex, cast_slice(&corners.collect::<Vec<_>>()))
}

/// The value that frame `number` clears to.
pub(super) fn background(number: u32) -> u8 {
    (number % 50) as u8
}

/// Fails unless `target` holds `background` plus each tint at its pixel.
pub(super) fn expect_picture<G: Gpu>(
    gpu: &mut G,
    target: &G::Texture,
    background: u8,
    tints: impl IntoIterator<Item = (u32, Tint)>,
) -> Result<()> {
    if !gpu.runs_shaders() {
        return Ok(());
    }
    let background = if G::ONLY_CLEARS_TO_ZERO { 0 } else { background };
    let mut pixels = vec![[background; 4]; PIXELS as usize];
    for (pixel, tint) in tints {
        for (sum, channel) in pixels[pixel as usize].iter_mut().zip(tint) {
            *sum = sum.saturating_add(channel);
        }
    }
    let copy = gpu.buffer(Usage::Transfer, 4 * u64::from(PIXELS))?;
    let mut encoder = gpu.encoder()?;
    gpu.copy_texture(&mut encoder, target, &copy)?;
    gpu.submit([encoder])?;
    expect_buffer(gpu, &copy, &pixels.into_iter().map(u32::from_ne_bytes).collect::<Vec<_>>())?;
    gpu.release_buffer(copy)?;
    gpu.wait()
}
