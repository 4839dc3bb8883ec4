//! Bulk data in JSON, which carries it as base64.

use std::{borrow::Cow, fmt};

use base64_simd::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Bytes, Command, ReplyData, ShaderCode};
use crate::ShaderFormat;

impl Bytes<'_> {
    /// Decodes standard, padded base64.
    fn from_base64<E: de::Error>(text: impl AsRef<[u8]>) -> Result<Self, E> {
        let bytes = STANDARD.decode_to_vec(text);
        bytes.map(Self::from).map_err(|_| E::custom("the data is not standard, padded base64"))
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

impl<'de> Deserialize<'de> for ReplyData {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Scripted)
    }
}
