//! What a fixture says must happen.

use drp2::{Capabilities, Phase, Reply, TextureFormat};
use serde::{Deserialize, Deserializer, de};

use crate::{
    play::{Readback, readbacks},
    terminal::{counted, printable},
    verdict::Verdict,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expected {
    pub(crate) outcome: String,
    phase: Option<String>,
    code: Option<String>,
    command_index: Option<usize>,
    rule: Option<String>,
    replies: Option<Vec<Pattern>>,
    unless: Option<Unless>,
}

/// The refusal that takes the place of all else on an adapter that lacks something.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unless {
    lacks: String,
    rule: String,
    command_index: usize,
}

/// Whether a format, or a capability that not every adapter has, is offered. `None` if it is neither.
fn offers(capabilities: &Capabilities, name: &str) -> Option<bool> {
    Some(match name {
        "max_binding_array_textures_per_stage" => {
            capabilities.limits.max_binding_array_textures_per_stage > 0
        }
        "supports_depth_bias_clamp" => capabilities.supports_depth_bias_clamp,
        "supports_indirect_draws" => capabilities.supports_indirect_draws,
        "supports_timestamp_queries" => capabilities.supports_timestamp_queries,
        _ => {
            let format = TextureFormat::ALL.iter().find(|format| format.token() == name)?;
            !capabilities.format(*format).features.is_empty()
        }
    })
}

/// The bytes of one readback.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pattern {
    #[serde(rename = "hex", deserialize_with = "spaced_hex")]
    bytes: Vec<u8>,
    repeat: Option<u64>,
    #[serde(default)]
    tolerance: u8,
}

fn spaced_hex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(deserializer)?.replace(' ', "")).map_err(de::Error::custom)
}

/// Up to 16 bytes from `start`, in groups of four.
pub(crate) fn hex_excerpt(bytes: impl IntoIterator<Item = u8>, start: usize) -> String {
    let shown: Vec<u8> = bytes.into_iter().skip(start).take(16).collect();
    shown.chunks(4).map(hex::encode).collect::<Vec<_>>().join(" ")
}

impl Pattern {
    fn mismatch(&self, readback: &Readback) -> Option<String> {
        let size_bytes = (self.bytes.len() as u64).saturating_mul(self.repeat.unwrap_or(1));
        if size_bytes != readback.result.size {
            return Some(format!("expected {size_bytes} bytes, got {}", readback.result.size));
        }
        let actual = readback.bytes?;
        let expected = || self.bytes.iter().copied().cycle().take(actual.len());
        let at = expected().zip(actual).position(|(a, &b)| a.abs_diff(b) > self.tolerance)?;
        let start = at - at % 4;
        let [wanted, got] =
            [hex_excerpt(expected(), start), hex_excerpt(actual.iter().copied(), start)];
        Some(format!("byte {at} differs; from byte {start}, expected {wanted}, got {got}"))
    }
}

impl Expected {
    /// Becomes what must happen on a device with these capabilities. Returns what the fixture needs
    /// and the device lacks, if anything.
    pub(crate) fn adapt_to(
        &mut self,
        capabilities: &Capabilities,
    ) -> Result<Option<String>, String> {
        let Some(Unless { lacks, rule, command_index }) = self.unless.take() else {
            return Ok(None);
        };
        let unknown = || format!("`lacks` names no format or capability: {}", printable(&lacks));
        if offers(capabilities, &lacks).ok_or_else(unknown)? {
            return Ok(None);
        }
        *self = Self {
            outcome: "error".to_owned(),
            phase: Some(Phase::Capability.token().to_owned()),
            code: None,
            command_index: Some(command_index),
            rule: Some(rule),
            replies: None,
            unless: None,
        };
        Ok(Some(lacks))
    }

    /// The first way in which a run was not as expected.
    pub(crate) fn mismatch(&self, verdict: &Verdict, replies: &[Reply]) -> Option<String> {
        self.verdict_mismatch(verdict).or_else(|| self.reply_mismatch(replies))
    }

    pub(crate) fn verdict_mismatch(&self, verdict: &Verdict) -> Option<String> {
        let (class, number) = (verdict.class.as_ref(), |index: usize| index.to_string());
        let (index, actual_index) =
            (self.command_index, class.and_then(|class| class.command_index));
        let (index, actual_index) = (index.map(number), actual_index.map(number));
        let fields = [
            ("outcome", Some(&*self.outcome), Some(verdict.outcome)),
            ("rule", self.rule.as_deref(), class.map(|class| class.rule)),
            ("code", self.code.as_deref(), class.map(|class| class.code)),
            ("phase", self.phase.as_deref(), class.map(|class| class.phase)),
            ("command_index", index.as_deref(), actual_index.as_deref()),
        ];
        fields.into_iter().find_map(|(name, expected, actual)| {
            let expected = printable(expected.filter(|_| expected != actual)?);
            Some(format!("expected {name} {expected}, got {}", actual.unwrap_or("none")))
        })
    }

    fn reply_mismatch(&self, replies: &[Reply]) -> Option<String> {
        let (patterns, count) = (self.replies.as_ref()?, readbacks(replies).count());
        if patterns.len() != count {
            return Some(format!("expected {}, got {count}", counted(patterns.len(), "readback")));
        }
        patterns.iter().zip(readbacks(replies)).enumerate().find_map(
            |(index, (pattern, actual))| {
                let mismatch = pattern.mismatch(&actual)?;
                Some(format!("reply {index} (submission {}): {mismatch}", actual.submission_id))
            },
        )
    }
}
