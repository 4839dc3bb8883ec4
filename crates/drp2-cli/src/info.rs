//! `drp2 info`.

use drp2::{AdapterInfo, Capabilities, FormatFeatures, TextureFormat, backend::BackendKind};
use serde_json::{Value, json};

use crate::{
    args::Info,
    outcome::{Result, Status, Stop},
    terminal::{self, printable},
};

/// Fails only if it finds nothing to list.
pub(crate) fn info(arguments: &Info) -> Result<Status> {
    let Info { device, json } = arguments;
    let wanted = device.adapter.as_deref().unwrap_or_default();
    let mut count = 0;
    for backend in device.backend.map_or(BackendKind::ALL.to_vec(), |backend| vec![backend]) {
        let adapters = backend.adapters().unwrap_or_else(|error| {
            terminal::note(format_args!("{backend}: {}", error.message()));
            Vec::new()
        });
        for (adapter, capabilities) in &adapters {
            if !adapter.name.to_lowercase().contains(&wanted.to_lowercase()) {
                continue;
            }
            count += 1;
            if *json {
                terminal::say_json(&as_json(adapter, capabilities))?;
            } else {
                terminal::say(as_text(adapter, capabilities, device.backend.is_some()))?;
            }
        }
    }
    if count == 0 {
        return Err(Stop::because("no adapter fits; `drp2 info` with no options lists them all"));
    }
    if !*json && device.backend.is_none() {
        terminal::say("`drp2 info --backend NAME` lists every limit and format.")?;
    }
    Ok(Status::Success)
}

fn sample_counts(capabilities: &Capabilities, format: TextureFormat) -> Vec<u32> {
    let powers = (0..u32::BITS).map(|power| 1 << power);
    powers.filter(|&count| capabilities.format(format).has_sample_count(count)).collect()
}

fn features(capabilities: &Capabilities, format: TextureFormat) -> Vec<String> {
    let names = capabilities.format(format).features.iter_names();
    names.map(|(name, _)| name.to_lowercase()).collect()
}

fn as_json(adapter: &AdapterInfo, capabilities: &Capabilities) -> Value {
    let formats = capabilities.formats_with(FormatFeatures::TEXTURE).map(|format| {
        let counts = sample_counts(capabilities, format);
        (
            format.token(),
            json!({"features": features(capabilities, format), "sample_counts": counts}),
        )
    });
    let mut object = json!(adapter);
    object["limits"] = json!(capabilities.limits);
    object["supported_shader_formats"] = json!(capabilities.supported_shader_formats);
    object["supports_fp64"] = json!(capabilities.supports_fp64);
    object["supports_sample_mask"] = json!(capabilities.supports_sample_mask);
    object["supports_storage_layer_count"] = json!(capabilities.supports_storage_layer_count);
    object["texture_formats"] = formats.collect();
    object
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn as_text(adapter: &AdapterInfo, capabilities: &Capabilities, is_full: bool) -> String {
    const MAIN_LIMITS: [&str; 3] =
        ["max_buffer_size", "max_texture_dimension_2d", "max_bind_groups"];
    let formats = || capabilities.formats_with(FormatFeatures::TEXTURE);
    let mut rows = vec![
        ("kind", adapter.kind.to_string()),
        ("driver", printable(&adapter.driver)),
        ("shader formats", listed(&capabilities.supported_shader_formats)),
        ("fp64", capabilities.supports_fp64.to_string()),
        ("sample counts", listed(sample_counts(capabilities, TextureFormat::Rgba8Unorm))),
        ("texture formats", format!("{} of {}", formats().count(), TextureFormat::ALL.len())),
    ];
    let limits = json!(capabilities.limits);
    let limits = limits.as_object().into_iter().flatten();
    let shown = limits.filter(|(name, _)| is_full || MAIN_LIMITS.contains(&name.as_str()));
    rows.extend(shown.map(|(name, value)| (name.as_str(), value.to_string())));
    rows.extend(formats().filter(|_| is_full).map(|format| {
        let (features, counts) =
            (features(capabilities, format), sample_counts(capabilities, format));
        (format.token(), format!("{}; samples {}", listed(features), listed(counts)))
    }));
    rows.retain(|(_, value)| !value.is_empty());
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let title = format!("{}: {}\n", adapter.backend, printable(&adapter.name));
    rows.iter().fold(title, |text, (name, value)| format!("{text}  {name:width$}  {value}\n"))
}
