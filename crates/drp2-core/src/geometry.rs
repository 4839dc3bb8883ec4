//! Sizes, rectangles and memory layouts.

use std::{fmt, ops::Range};

use crate::TextureFormat;

records! {
    /// A size in texels. `depth` counts slices of a 3D texture and layers of any other.
    #[derive(Copy, Eq, Hash)]
    Extent3d { width: u32, height: u32, depth: u32 };

    /// A position in texels. `z` is a slice of a 3D texture and a layer of any other.
    #[derive(Copy, Eq, Default)]
    Origin3d { x: u32, y: u32, z: u32 };

    /// A rectangle of pixels, measured from the top left.
    #[derive(Copy, Eq, Default)]
    Rect { x: u32, y: u32, width: u32, height: u32 };

    /// A linear colour. For an integer format, each channel is the integer itself.
    #[derive(Copy, Default)]
    Color { r: f64, g: f64, b: f64, a: f64 };
}

impl Extent3d {
    /// One layer of this size.
    pub const fn d2(width: u32, height: u32) -> Self {
        Self { width, height, depth: 1 }
    }

    /// What is left of it from `origin` on, which is nothing past an edge.
    #[must_use]
    pub const fn beyond(self, origin: Origin3d) -> Self {
        Self {
            width: self.width.saturating_sub(origin.x),
            height: self.height.saturating_sub(origin.y),
            depth: self.depth.saturating_sub(origin.z),
        }
    }

    /// Whether it holds no texel.
    pub const fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }
}

impl fmt::Display for Extent3d {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.width, self.height, self.depth)
    }
}

impl Rect {
    /// The whole of one layer.
    pub const fn covering(size: Extent3d) -> Self {
        Self { x: 0, y: 0, width: size.width, height: size.height }
    }

    /// Whether it holds no pixel.
    pub const fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// The part of this rectangle that lies within the given spans of columns and rows.
    #[must_use]
    #[doc(hidden)]
    pub fn clip(self, columns: Range<i64>, rows: Range<i64>) -> Self {
        let clip = |start: u32, length: u32, span: Range<i64>| {
            let (first, end) = (i64::from(start), i64::from(start) + i64::from(length));
            let from = span.start.clamp(first, end);
            (from as u32, (span.end.clamp(from, end) - from) as u32)
        };
        let (x, width) = clip(self.x, self.width, columns);
        let (y, height) = clip(self.y, self.height, rows);
        Self { x, y, width, height }
    }

    /// The part of this rectangle that lies within `other`.
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        let span = |start, length| i64::from(start)..i64::from(start) + i64::from(length);
        self.clip(span(other.x, other.width), span(other.y, other.height))
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} at ({}, {})", self.width, self.height, self.x, self.y)
    }
}

impl Color {
    /// Zero in every channel.
    pub const TRANSPARENT: Self = Self::new(0.0, 0.0, 0.0, 0.0);
    /// Opaque black.
    pub const BLACK: Self = Self::new(0.0, 0.0, 0.0, 1.0);

    /// A colour from its channels.
    pub const fn new(r: f64, g: f64, b: f64, a: f64) -> Self {
        Self { r, g, b, a }
    }

    /// Red, green, blue and alpha.
    pub const fn channels(self) -> [f64; 4] {
        [self.r, self.g, self.b, self.a]
    }
}

/// Where clip space lands on the attachments, in pixels from the top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// The left edge.
    pub x: f32,
    /// The top edge.
    pub y: f32,
    /// What -1 to 1 of clip space spans across.
    pub width: f32,
    /// What -1 to 1 of clip space spans down.
    pub height: f32,
    /// Where depth 0 lands, from 0 to 1.
    pub min_depth: f32,
    /// Where depth 1 lands, from 0 to 1.
    pub max_depth: f32,
}

/// An empty one, with the whole range of depth.
impl Default for Viewport {
    fn default() -> Self {
        Rect::default().into()
    }
}

impl From<Rect> for Viewport {
    fn from(rect: Rect) -> Self {
        let [x, y, width, height] = [rect.x, rect.y, rect.width, rect.height].map(|n| n as f32);
        Self { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }
    }
}

/// How texels lie in a buffer or a slice of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelLayout {
    /// Where the first texel is. In a buffer, it is a multiple of the texel's size.
    pub offset_bytes: u64,
    /// From the start of one row of texels or blocks to the next. It need not be a multiple of 256.
    pub bytes_per_row: u64,
    /// The rows from the start of one layer or slice to the next.
    pub rows_per_image: u32,
}

impl TexelLayout {
    /// Rows and images with no gaps, from offset 0.
    pub const fn tight(format: TextureFormat, size: Extent3d) -> Self {
        let bytes_per_row = format.row_bytes(size.width);
        Self { offset_bytes: 0, bytes_per_row, rows_per_image: format.rows(size.height) }
    }

    /// The bytes from the offset to the end of the last texel. The last row has no padding.
    /// Saturates on overflow.
    pub fn footprint_bytes(self, format: TextureFormat, size: Extent3d) -> u64 {
        if size.is_empty() {
            return 0;
        }
        let earlier_images = u64::from(self.rows_per_image) * u64::from(size.depth - 1);
        let earlier_rows = earlier_images + u64::from(format.rows(size.height) - 1);
        self.bytes_per_row.saturating_mul(earlier_rows).saturating_add(format.row_bytes(size.width))
    }

    /// The bytes of each row of texels, image by image, for a transfer that has been checked.
    pub fn rows(self, format: TextureFormat, size: Extent3d) -> impl Iterator<Item = Range<u64>> {
        (0..u64::from(size.depth)).flat_map(move |image| {
            (0..u64::from(format.rows(size.height))).map(move |row| {
                let rows_before = image * u64::from(self.rows_per_image) + row;
                let start = self.offset_bytes + rows_before * self.bytes_per_row;
                start..start + format.row_bytes(size.width)
            })
        })
    }
}

/// Some mip levels of some layers. A 3D texture has one layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subresources {
    /// Counted from 0, the largest.
    pub first_mip: u32,
    /// How many levels, from `first_mip` on.
    pub mip_count: u32,
    /// Counted from 0.
    pub first_layer: u32,
    /// How many layers, from `first_layer` on.
    pub layer_count: u32,
}

impl Subresources {
    /// Mip level 0 of layer 0.
    pub const FIRST: Self = Self { first_mip: 0, mip_count: 1, first_layer: 0, layer_count: 1 };

    /// The mip levels.
    pub const fn mips(self) -> Range<u32> {
        self.first_mip..self.first_mip + self.mip_count
    }

    /// The layers.
    pub const fn layers(self) -> Range<u32> {
        self.first_layer..self.first_layer + self.layer_count
    }

    /// Whether the two share a subresource.
    pub fn overlaps(self, other: Self) -> bool {
        let meet = |a: Range<u32>, b: Range<u32>| a.start < b.end && b.start < a.end;
        meet(self.mips(), other.mips()) && meet(self.layers(), other.layers())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_viewport_that_gives_only_its_size_has_the_whole_range_of_depth() {
        let viewport = Viewport { width: 64.0, height: 64.0, ..Viewport::default() };
        assert_eq!((viewport.min_depth, viewport.max_depth), (0.0, 1.0));
    }
}
