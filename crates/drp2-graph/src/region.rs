//! Parts of resources, with every default filled in.

use std::{fmt, ops::Range};

use drp2::{ResourceDesc, Subresources};

/// Some bytes of a buffer, or some mip levels of some layers of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Of a buffer.
    Bytes {
        /// The first byte.
        start: u64,
        /// The one after the last.
        end: u64,
    },
    /// Of a texture.
    Texels(Subresources),
}

impl Region {
    #[inline]
    pub(crate) fn all_of(desc: &ResourceDesc) -> Self {
        match desc {
            ResourceDesc::Buffer(buffer) => Self::Bytes { start: 0, end: buffer.size_bytes },
            ResourceDesc::Texture(texture) => Self::Texels(texture.subresources()),
        }
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Bytes { start, end }, Self::Bytes { start: from, end: to }) => {
                start.max(from) < end.min(to)
            }
            (Self::Texels(these), Self::Texels(those)) => these.overlaps(those),
            _ => false,
        }
    }

    /// The region as runs of cells, none of them empty, so that one range map serves both kinds of
    /// resource. A cell is a byte, or a subresource numbered by its mip level and then its layer.
    pub(crate) fn cells(self) -> impl Iterator<Item = Range<u64>> {
        let (rows, columns) = match self {
            Self::Bytes { start, end } => (0..u32::from(start < end), start..end),
            Self::Texels(part) => (part.mips(), part.first_layer.into()..part.layers().end.into()),
        };
        rows.map(|row| u64::from(row) << 32).map(move |row| row + columns.start..row + columns.end)
    }

    /// The part of this region that is one run of its [`cells`](Self::cells).
    pub(crate) fn part(self, Range { start, end }: Range<u64>) -> Self {
        match self {
            Self::Bytes { .. } => Self::Bytes { start, end },
            Self::Texels(_) => Self::Texels(Subresources {
                first_mip: (start >> 32) as u32,
                mip_count: 1,
                first_layer: start as u32,
                layer_count: (end - start) as u32,
            }),
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |noun, range: Range<u32>| match range.len() {
            1 => format!("{noun} {}", range.start),
            _ => format!("{noun}s {range:?}"),
        };
        match *self {
            Self::Bytes { start, end } => write!(f, "bytes {start}..{end}"),
            Self::Texels(part) => {
                write!(f, "{} of {}", span("mip", part.mips()), span("layer", part.layers()))
            }
        }
    }
}
