//! Rewrites the spellings of Datoviz's JSON exports and browser streams into standard DRP2.
//!
//! The [quick] decoder knows the frequent ones. For any other, the strict decoder reads a command
//! first, and again afterwards, so the dialect loosens no other rule.

use std::io::Read;

use drp2_core::{
    BlendFactor, BlendOperation, Command, TextureFormat,
    command::{
        Bytes, DATOVIZ_FEATURE, FloatRect,
        schema::{COMMAND_SHAPE, DIALECT, FIELD_VALUE},
    },
    require,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Fault, decode_standard, parse,
    quick::{self, Decoded},
    strict::UniqueKeys,
};
use crate::{
    Target, TargetFormat,
    datoviz::scissor_pixels,
    error::{CANVAS_SIZE, too_large},
    input::DATOVIZ_PROFILE,
};

/// The format that `"canvas"` stands for when nothing names another.
const CANVAS_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

/// Which spellings JSON commands may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Those of the DRP2 2.0 schemas.
    #[default]
    Standard,
    /// Also those of Datoviz's exports and of the streams for its browser runtime.
    Datoviz,
}

impl Dialect {
    /// The spellings that the session profile of this name allows.
    pub fn of_profile(name: Option<&str>) -> Self {
        if name == Some(DATOVIZ_PROFILE) { Self::Datoviz } else { Self::Standard }
    }

    /// Gives a command the meaning that it has in this dialect.
    #[inline]
    pub(super) fn interpret(self, mut command: Command<'_>) -> Command<'_> {
        if let (Self::Datoviz, Command::CreateBindGroup(group)) = (self, &mut command) {
            // To Datoviz, size 0 is the rest of the buffer.
            group.entries.iter_mut().for_each(|entry| entry.size = entry.size.filter(|&n| n > 0));
        }
        command
    }
}

/// What `"canvas"` stands for among the commands with these texts: the target, in the format that
/// other pipelines draw to it with.
pub(super) fn canvas_of(
    target: Option<Target>,
    texts: impl Iterator<Item = impl AsRef<str>>,
    limit_bytes: u64,
) -> Option<Target> {
    let (target, mut declared) = (target?, TargetFormat::default());
    let mut decoder = Decoder::new(Dialect::Datoviz, limit_bytes);
    let mut commands = (texts.filter(|text| !text.as_ref().contains("\"canvas\"")))
        .filter_map(|text| decoder.decode(text.as_ref(), || None).ok());
    let format = target.format.or_else(|| commands.find_map(|c| declared.observe([&c])));
    Some(Target { format: Some(format.unwrap_or(CANVAS_FORMAT)), ..target })
}

/// The fields that a command of this name may leave out.
#[inline]
pub(super) fn zero_by_default(name: &str) -> &'static [&'static str] {
    match name {
        "Draw" => &["first_vertex", "first_instance"],
        "DrawIndexed" => &["first_index", "base_vertex", "first_instance"],
        _ => &[],
    }
}

/// The datoviz profile, if a stream's `first` command asks for it. A session would find that out
/// too, but only after the commands have been decoded.
pub(super) fn requested_profile(first: &str) -> Option<String> {
    let Ok(Command::HelloRenderer(hello)) = decode_standard(first) else { return None };
    hello.requested_features.contains(DATOVIZ_FEATURE).then(|| DATOVIZ_PROFILE.to_owned())
}

/// Decodes the commands of one frame or document.
pub(super) struct Decoder {
    dialect: Dialect,
    /// Counted so that a small file cannot unpack to more than a large one may hold.
    unpacked_bytes: u64,
    limit_bytes: u64,
}

impl Decoder {
    pub(super) fn new(dialect: Dialect, limit_bytes: u64) -> Self {
        Self { dialect, unpacked_bytes: 0, limit_bytes }
    }

    /// `canvas` is only called for a command that is not standard.
    #[inline]
    pub(super) fn decode(
        &mut self,
        text: &str,
        canvas: impl FnOnce() -> Option<Target>,
    ) -> Result<Command<'static>, Fault> {
        let is_space = |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n');
        let whole =
            quick::command(text).filter(|&(_, length)| text[length..].bytes().all(is_space));
        self.settle(whole.map(|(decoded, _)| decoded), text, canvas)
    }

    /// As [`decode`](Self::decode), given what a first look made of `text`.
    #[inline]
    pub(super) fn settle(
        &mut self,
        decoded: Option<Decoded>,
        text: &str,
        canvas: impl FnOnce() -> Option<Target>,
    ) -> Result<Command<'static>, Fault> {
        let command = match decoded {
            Some(it) if !it.is_dialect || self.dialect == Dialect::Datoviz => it.command,
            _ => decode_standard(text).or_else(|why| self.decode_refused(text, why, canvas()))?,
        };
        Ok(self.dialect.interpret(command))
    }

    /// Gives a second chance to a command that the strict decoder refused with `fault`.
    #[cold]
    fn decode_refused(
        &mut self,
        text: &str,
        fault: Fault,
        canvas: Option<Target>,
    ) -> Result<Command<'static>, Fault> {
        let Some(rewritten) = rewrite(text, canvas) else { return Err(fault) };
        let error = match (self.dialect, decode_standard(&rewritten.text)) {
            (Dialect::Standard, Ok(_)) => {
                DIALECT.error().detail(fault.error.detail.as_deref().unwrap_or_default())
            }
            (Dialect::Standard, Err(_)) => return Err(fault),
            (Dialect::Datoviz, Err(again)) => return Err(again.error.into()),
            (Dialect::Datoviz, Ok(_)) if rewritten.lacks_size => CANVAS_SIZE.error(),
            (Dialect::Datoviz, Ok(mut command)) => {
                let data = match &mut command {
                    Command::WriteBuffer(write) => Some(&mut write.data),
                    Command::WriteTexture(write) => Some(&mut write.data),
                    _ => None,
                };
                match data.zip(rewritten.unpacked_size).map(|(data, size)| self.unpack(data, size))
                {
                    Some(Err(error)) => error,
                    _ => return Ok(command),
                }
            }
        };
        let mut refusal = Fault { error, offset: fault.offset };
        refusal.error.command = fault.error.command;
        Err(refusal)
    }

    fn unpack(&mut self, data: &mut Bytes, size_bytes: u64) -> drp2_core::Result {
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(size_bytes);
        require!(self.unpacked_bytes <= self.limit_bytes, too_large(self.limit_bytes));
        let mut bytes = Vec::new();
        (flate2::bufread::GzDecoder::new(&**data)
            .take(size_bytes.saturating_add(1))
            .read_to_end(&mut bytes))
        .map_err(|why| FIELD_VALUE.error().detail(format_args!("`data`: {why}")))?;
        require!(
            bytes.len() as u64 == size_bytes,
            FIELD_VALUE.error().detail("`uncompressed_size` is not the size of `data`")
        );
        *data = bytes.into();
        Ok(())
    }
}

#[derive(Default)]
struct Rewritten {
    /// The command as the schemas spell it.
    text: String,
    /// It takes its size from a canvas that has none.
    lacks_size: bool,
    /// Its `data` is gzip, and unpacks to this many bytes.
    unpacked_size: Option<u64>,
}

/// `None` if the command uses no dialect.
fn rewrite(text: &str, canvas: Option<Target>) -> Option<Rewritten> {
    parse::<UniqueKeys>(text, COMMAND_SHAPE).ok()?;
    let original: Map<String, Value> = parse(text, COMMAND_SHAPE).ok()?;
    let (mut command, mut result) = (original.clone(), Rewritten::default());
    let format = canvas.and_then(|canvas| canvas.format).unwrap_or(CANVAS_FORMAT);
    replace(command.get_mut("format"), "canvas", json!(format));
    match original.get("cmd")?.as_str()? {
        "CreateTexture" => {
            let (width, height) = canvas.map_or((1, 1), |canvas| (canvas.width, canvas.height));
            let sized = replace(command.get_mut("width"), "canvas", json!(width))
                | replace(command.get_mut("height"), "canvas", json!(height));
            result.lacks_size = sized && canvas.is_none();
        }
        "CreateRenderPipeline" => pipeline(&mut command, format)?,
        "WriteBuffer" | "WriteTexture" => match command.remove("data_encoding")?.as_str()? {
            "base64" => {}
            "base64+gzip" => {
                result.unpacked_size = Some(command.remove("uncompressed_size")?.as_u64()?);
            }
            _ => return None,
        },
        "SetScissor" => round_scissor(&mut command)?,
        "QueueSubmit" if !original.contains_key("command_buffer_ids") => {
            let id = command.remove("command_buffer_id")?;
            command.insert("command_buffer_ids".into(), json!([id]));
        }
        name => {
            for &field in zero_by_default(name) {
                command.entry(field).or_insert(json!(0));
            }
        }
    }
    (command != original).then(|| Rewritten { text: Value::Object(command).to_string(), ..result })
}

/// Puts `standard` in the place of a field that holds `spelling`, and says whether it did.
fn replace(field: Option<&mut Value>, spelling: impl Into<Value>, standard: Value) -> bool {
    let spelling = spelling.into();
    field.filter(|field| **field == spelling).map(|field| *field = standard).is_some()
}

fn pipeline(command: &mut Map<String, Value>, canvas: TextureFormat) -> Option<()> {
    if let Some(raster) = command.remove("raster") {
        for (key, value) in raster.as_object()? {
            let is_raster_state = key == "cull_mode" || key == "front_face";
            (is_raster_state && command.insert(key.clone(), value.clone()).is_none())
                .then_some(())?;
        }
    }
    replace(command.get_mut("front_face"), "counter-clockwise", json!("ccw"));
    replace(command.get_mut("front_face"), "clockwise", json!("cw"));
    let compare = command.get_mut("depth_stencil").and_then(|depth| depth.get_mut("depth_compare"));
    replace(compare, "greater-or-equal", json!("greater-equal"));
    let targets = command.get_mut("color_targets").and_then(Value::as_array_mut);
    targets.into_iter().flatten().for_each(|target| color_target(target, canvas));
    Some(())
}

fn color_target(target: &mut Value, canvas: TextureFormat) {
    replace(target.get_mut("format"), "canvas", json!(canvas));
    replace(target.get_mut("write_mask"), ["all"], json!(["red", "green", "blue", "alpha"]));
    for component in ["/blend/color", "/blend/alpha"] {
        let Some(component) = target.pointer_mut(component) else { continue };
        for &factor in BlendFactor::ALL {
            replace(component.get_mut("src_factor"), factor as u32, json!(factor));
            replace(component.get_mut("dst_factor"), factor as u32, json!(factor));
        }
        for &operation in BlendOperation::ALL {
            replace(component.get_mut("operation"), operation as u32, json!(operation));
        }
    }
}

fn round_scissor(command: &mut Map<String, Value>) -> Option<()> {
    const EDGES: [&str; 4] = ["x", "y", "width", "height"];
    let [x, y, width, height] = EDGES.map(|edge| f32::deserialize(command.get(edge)?).ok());
    let pixels = scissor_pixels(FloatRect { x: x?, y: y?, width: width?, height: height? });
    for (edge, value) in EDGES.into_iter().zip([pixels.x, pixels.y, pixels.width, pixels.height]) {
        command.insert(edge.into(), json!(value));
    }
    Some(())
}
