//! Bulk data in commands, which JSON carries as base64.

use std::{borrow::Cow, fmt, ops::Deref};

use base64_simd::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Command, ShaderFormat};

/// Bytes that a command owns or borrows.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl Bytes<'_> {
    /// Decodes standard, padded base64.
    fn from_base64<E: de::Error>(text: impl AsRef<[u8]>) -> Result<Self, E> {
        let bytes = STANDARD.decode_to_vec(text);
        bytes.map(Self::from).map_err(|_| E::custom("the data is not standard, padded base64"))
    }
}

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

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode_to_string(&**self))
    }
}

impl<'de> Deserialize<'de> for Bytes<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Base64;
        impl de::Visitor<'_> for Base64 {
            type Value = Bytes<'static>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a base64 string")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Bytes::from_base64(text)
            }

            fn visit_bytes<E: de::Error>(self, text: &[u8]) -> Result<Self::Value, E> {
                Bytes::from_base64(text)
            }
        }
        // Asking for bytes lets a decoder leave all checks of the text to base64.
        deserializer.deserialize_bytes(Base64)
    }
}

/// Text for WGSL and GLSL, binary for SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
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

impl<'de> Deserialize<'de> for ShaderCode<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Cow::deserialize(deserializer).map(Self::Text)
    }
}

/// Whether `code` is base64 depends on `format`, which may come after it.
pub(super) fn decode_spirv<E: de::Error>(mut command: Command<'_>) -> Result<Command<'_>, E> {
    if let Command::CreateShaderModule(module) = &mut command
        && let (ShaderFormat::Spirv, ShaderCode::Text(text)) = (module.format, &module.code)
    {
        module.code = ShaderCode::Binary(Bytes::from_base64(text.as_bytes())?);
    }
    Ok(command)
}

/// The data of one readback in a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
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

impl<'de> Deserialize<'de> for ReplyData {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Scripted)
    }
}
