//! Rewrites the spellings of Datoviz's browser streams into standard DRP2.
//!
//! The strict decoder always reads a command first, and again afterwards, so standard commands
//! pay nothing for this and the dialect loosens no other rule.

use drp2_core::{
    BlendFactor, BlendOperation, Command, TextureFormat,
    command::{
        FloatRect,
        schema::{COMMAND_SHAPE, DIALECT},
    },
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Fault, decode_standard, parse, strict::UniqueKeys};
use crate::{Target, datoviz::scissor_pixels, error::CANVAS_SIZE};

/// The format that `"canvas"` stands for when nothing names another.
pub(super) const CANVAS_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

/// Which spellings JSON commands may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Those of the DRP2 2.0 schemas.
    #[default]
    Standard,
    /// Also those of the streams for Datoviz's browser runtime.
    Datoviz,
}

pub(super) fn decode(
    text: &str,
    dialect: Dialect,
    target: Option<Target>,
) -> Result<Command<'static>, Fault> {
    decode_standard(text).or_else(|fault| decode_refused(text, fault, dialect, target))
}

/// Gives a second chance to a command that the strict decoder refused with `fault`.
#[cold]
pub(super) fn decode_refused(
    text: &str,
    fault: Fault,
    dialect: Dialect,
    target: Option<Target>,
) -> Result<Command<'static>, Fault> {
    let Some((rewritten, lacks_size)) = rewrite(text, target) else { return Err(fault) };
    let refuse = |mut error: drp2_core::Error| {
        error.command = fault.error.command;
        Err(Fault { error, offset: fault.offset })
    };
    match (dialect, decode_standard(&rewritten)) {
        (Dialect::Standard, Ok(_)) => {
            refuse(DIALECT.error().detail(fault.error.detail.as_deref().unwrap_or_default()))
        }
        (Dialect::Standard, Err(_)) => Err(fault),
        (Dialect::Datoviz, Ok(_)) if lacks_size => refuse(CANVAS_SIZE.error()),
        (Dialect::Datoviz, decoded) => decoded.map_err(|fault| fault.error.into()),
    }
}

/// The standard text of a command, and whether it needed a size that the target lacks. `None` if
/// it uses no dialect.
fn rewrite(text: &str, target: Option<Target>) -> Option<(String, bool)> {
    parse::<UniqueKeys>(text, COMMAND_SHAPE).ok()?;
    let original: Map<String, Value> = parse(text, COMMAND_SHAPE).ok()?;
    let mut command = original.clone();
    let format = target.and_then(|target| target.format).unwrap_or(CANVAS_FORMAT);
    let mut lacks_size = false;
    replace(command.get_mut("format"), "canvas", json!(format));
    match original.get("cmd")?.as_str()? {
        "CreateTexture" => {
            let (width, height) = target.map_or((1, 1), |target| (target.width, target.height));
            let sized = replace(command.get_mut("width"), "canvas", json!(width))
                | replace(command.get_mut("height"), "canvas", json!(height));
            lacks_size = sized && target.is_none();
        }
        "CreateRenderPipeline" => {
            let targets = command.get_mut("color_targets")?.as_array_mut()?;
            targets.iter_mut().for_each(|target| color_target(target, format));
        }
        "WriteBuffer" | "WriteTexture" if original.get("data_encoding")? == "base64" => {
            command.remove("data_encoding");
        }
        "Draw" => default_to_zero(&mut command, &["first_vertex", "first_instance"]),
        "DrawIndexed" => {
            default_to_zero(&mut command, &["first_index", "base_vertex", "first_instance"]);
        }
        "SetScissor" => round_scissor(&mut command)?,
        "QueueSubmit" if !original.contains_key("command_buffer_ids") => {
            let id = command.remove("command_buffer_id")?;
            command.insert("command_buffer_ids".into(), json!([id]));
        }
        _ => {}
    }
    (command != original).then(|| (Value::Object(command).to_string(), lacks_size))
}

/// Puts `standard` in the place of a field that holds `spelling`, and says whether it did.
fn replace(field: Option<&mut Value>, spelling: impl Into<Value>, standard: Value) -> bool {
    let spelling = spelling.into();
    field.filter(|field| **field == spelling).map(|field| *field = standard).is_some()
}

fn default_to_zero(command: &mut Map<String, Value>, fields: &[&str]) {
    for &field in fields {
        command.entry(field).or_insert(json!(0));
    }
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
