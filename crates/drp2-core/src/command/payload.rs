//! Bulk data in commands.

use std::{borrow::Cow, fmt, ops::Deref};

/// Bytes that a command owns or borrows.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl From<Vec<u8>> for Bytes<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Cow::Owned(bytes))
    }
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.len().min(32);
        write!(f, "{} bytes {:02x?}", self.len(), &self[..shown])
    }
}

/// Text for WGSL and GLSL, binary for SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(untagged))]
pub enum ShaderCode<'a> {
    /// WGSL or GLSL.
    Text(Cow<'a, str>),
    /// SPIR-V, in either byte order.
    Binary(Bytes<'a>),
}

impl ShaderCode<'_> {
    /// Its text or binary, as bytes.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

/// The data of one readback in a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(untagged))]
pub enum ReplyData {
    /// What this runtime read.
    Read(Bytes<'static>),
    /// What a transcript claims was read. It is never decoded, as some are not valid base64.
    Scripted(String),
}

impl ReplyData {
    /// The bytes, if this runtime read them.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Read(bytes) => Some(bytes),
            Self::Scripted(_) => None,
        }
    }
}
