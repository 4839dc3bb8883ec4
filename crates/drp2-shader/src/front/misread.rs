//! What naga would read, in both GLSL and SPIR-V, as something else.

use drp2_core::Error;

use crate::portable::unsupported;

pub(super) enum Misread {
    RowMajor,
    FetchOffset,
    ComparisonLevel,
}

impl From<Misread> for Error {
    fn from(construct: Misread) -> Self {
        let (name, instead) = match construct {
            Misread::RowMajor => ("a row_major matrix", "store it column-major"),
            Misread::FetchOffset => ("texelFetchOffset", "add the offset to the coordinates"),
            Misread::ComparisonLevel => ("a depth comparison at a chosen level", "use level 0"),
        };
        unsupported(name, instead)
    }
}
