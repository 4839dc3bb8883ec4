//! The names that a frame gives to its resources, and parts of those.

use std::{
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
};

use drp2::{
    Subresources, TextureAspect, TextureDesc, TextureDimension, TextureFormat, ViewDimension,
};

use crate::{Fault, Region, Result, error::require};

/// A row of one of a recording's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id<'f> {
    pub(crate) index: u32,
    pub(crate) recording: u32,
    /// Keeps the graph borrowed, so that it cannot begin another frame.
    pub(crate) frame: PhantomData<&'f ()>,
}

/// A buffer of one frame. It converts to the whole of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GraphBuffer<'f>(pub(crate) Id<'f>);

/// A texture of one frame. It converts to the whole of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GraphTexture<'f>(pub(crate) Id<'f>);

/// Some bytes of a [`GraphBuffer`].
#[derive(Clone, Copy, Debug)]
pub struct BufferPart<'f> {
    pub(crate) id: Id<'f>,
    bytes: Stretch,
}

/// Some mip levels and layers of a [`GraphTexture`], and how a shader sees them.
#[derive(Clone, Copy, Debug)]
pub struct TexturePart<'f> {
    pub(crate) id: Id<'f>,
    mips: Stretch,
    layers: Stretch,
    pub(crate) look: Look,
}

/// A part of either kind of resource.
#[derive(Clone, Copy, Debug)]
pub enum Part<'f> {
    /// Some bytes.
    Buffer(BufferPart<'f>),
    /// Some mip levels and layers.
    Texture(TexturePart<'f>),
}

/// What a view changes besides its range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Look {
    pub(crate) format: Option<TextureFormat>,
    pub(crate) dimension: Option<ViewDimension>,
    pub(crate) aspect: TextureAspect,
}

/// A range whose end may be left to the resource.
#[derive(Clone, Copy, Debug, Default)]
struct Stretch {
    start: u64,
    end: Option<u64>,
}

impl Stretch {
    fn new<T: Copy + Into<u64>>(range: impl RangeBounds<T>) -> Self {
        let after = |bound: &T| (*bound).into().saturating_add(1);
        let start = match range.start_bound() {
            Bound::Included(&start) => start.into(),
            Bound::Excluded(before) => after(before),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => Some(after(last)),
            Bound::Excluded(&end) => Some(end.into()),
            Bound::Unbounded => None,
        };
        Self { start, end }
    }

    #[inline]
    fn within(self, length: u64) -> Range<u64> {
        self.start..self.end.unwrap_or(length)
    }
}

impl<'f> GraphBuffer<'f> {
    /// These bytes only.
    pub fn bytes(self, range: impl RangeBounds<u64>) -> BufferPart<'f> {
        BufferPart { id: self.0, bytes: Stretch::new(range) }
    }
}

impl BufferPart<'_> {
    #[inline]
    pub(crate) fn region(&self, size_bytes: u64) -> Result<Region> {
        let Range { start, end } = self.bytes.within(size_bytes);
        let region = Region::Bytes { start, end };
        require!(start <= end && end <= size_bytes, {
            Fault::BufferRange.because(format_args!("it has {size_bytes} bytes")).at(region)
        });
        Ok(region)
    }
}

/// The methods that narrow a texture, or a part of one.
macro_rules! narrowing {
    ($($name:ident),*) => {$(
        impl<'f> $name<'f> {
            /// One mip level of the texture.
            pub fn mip(self, level: u32) -> TexturePart<'f> {
                self.mips(level..=level)
            }

            /// These mip levels of the texture.
            pub fn mips(self, levels: impl RangeBounds<u32>) -> TexturePart<'f> {
                TexturePart { mips: Stretch::new(levels), ..self.into() }
            }

            /// One layer or cube face of the texture.
            pub fn layer(self, layer: u32) -> TexturePart<'f> {
                self.layers(layer..=layer)
            }

            /// These layers of the texture. A range with no end takes all that remain.
            pub fn layers(self, layers: impl RangeBounds<u32>) -> TexturePart<'f> {
                TexturePart { layers: Stretch::new(layers), ..self.into() }
            }

            /// In this shape. By default one layer is 2D, and several are an array.
            pub fn dimension(self, dimension: ViewDimension) -> TexturePart<'f> {
                TexturePart::from(self).looking(|look| look.dimension = Some(dimension))
            }

            /// In the sRGB twin of its format.
            pub fn format(self, format: TextureFormat) -> TexturePart<'f> {
                TexturePart::from(self).looking(|look| look.format = Some(format))
            }

            /// Its depth or its stencil values alone.
            pub fn aspect(self, aspect: TextureAspect) -> TexturePart<'f> {
                TexturePart::from(self).looking(|look| look.aspect = aspect)
            }
        }
    )*};
}

narrowing!(GraphTexture, TexturePart);

impl TexturePart<'_> {
    fn looking(mut self, change: impl FnOnce(&mut Look)) -> Self {
        change(&mut self.look);
        self
    }

    /// Checks what decides the range. The device checks the rest when the view is made.
    #[inline]
    pub(crate) fn subresources(&self, desc: &TextureDesc) -> Result<Subresources> {
        let span = |noun, stretch: Stretch, length: u32| {
            let range = stretch.within(length.into());
            require!(range.start < range.end && range.end <= length.into(), {
                Fault::View.because(format_args!("it asks for {noun} {range:?} of {length}"))
            });
            Ok((range.start as u32, (range.end - range.start) as u32))
        };
        let (first_mip, mip_count) = span("mip levels", self.mips, desc.mip_level_count)?;
        let (first_layer, layer_count) = span("layers", self.layers, desc.layer_count())?;
        let part = Subresources { first_mip, mip_count, first_layer, layer_count };
        let is_one_layer = desc.dimension == TextureDimension::D2 && layer_count == 1;
        require!(self.look.dimension != Some(ViewDimension::D2) || is_one_layer, {
            Fault::View.because("a 2D view is one layer of a 2D texture").at(Region::Texels(part))
        });
        Ok(part)
    }
}

impl<'f> From<GraphBuffer<'f>> for BufferPart<'f> {
    #[inline]
    fn from(buffer: GraphBuffer<'f>) -> Self {
        Self { id: buffer.0, bytes: Stretch::default() }
    }
}

impl<'f> From<GraphTexture<'f>> for TexturePart<'f> {
    #[inline]
    fn from(texture: GraphTexture<'f>) -> Self {
        let (mips, layers, look) = Default::default();
        Self { id: texture.0, mips, layers, look }
    }
}

macro_rules! parts_from {
    ($($source:ident => $variant:ident),*) => {$(
        impl<'f> From<$source<'f>> for Part<'f> {
            #[inline]
            fn from(source: $source<'f>) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

parts_from!(
    GraphBuffer => Buffer, BufferPart => Buffer, GraphTexture => Texture, TexturePart => Texture
);
