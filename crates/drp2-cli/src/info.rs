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

fn optional_features(capabilities: &Capabilities) -> [(&'static str, bool); 9] {
    [
        ("depth_bias_clamp", capabilities.supports_depth_bias_clamp),
        ("fp64", capabilities.supports_fp64),
        ("indirect_draws", capabilities.supports_indirect_draws),
        ("indirect_sprites", capabilities.supports_indirect_sprites),
        ("sample_mask", capabilities.supports_sample_mask),
        ("storage_layer_count", capabilities.supports_storage_layer_count),
        ("texture_arrays", capabilities.limits.max_binding_array_textures_per_stage > 0),
        ("timestamp_queries", capabilities.supports_timestamp_queries),
        ("writable_vertex_storage", capabilities.supports_writable_vertex_storage),
    ]
}

/// The families of compressed formats that are offered whole.
fn compression(capabilities: &Capabilities) -> impl Iterator<Item = &'static str> {
    ["bc", "etc2", "eac", "astc"].into_iter().filter(|family| {
        let mut members = TextureFormat::ALL.iter().filter(|it| it.token().starts_with(family));
        members.all(|&it| capabilities.format(it).features.contains(FormatFeatures::TEXTURE))
    })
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
    for (name, is_offered) in optional_features(capabilities) {
        object[format!("supports_{name}")] = json!(is_offered);
    }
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
    let optional = |wanted| {
        let features = optional_features(capabilities).into_iter();
        listed(features.filter(|&(_, is_offered)| is_offered == wanted).map(|(name, _)| name))
    };
    let mut rows = vec![
        ("kind", adapter.kind.to_string()),
        ("driver", printable(&adapter.driver)),
        ("shader formats", listed(&capabilities.supported_shader_formats)),
        ("offers", optional(true)),
        ("lacks", optional(false)),
        ("sample counts", listed(sample_counts(capabilities, TextureFormat::Rgba8Unorm))),
        ("texture formats", format!("{} of {}", formats().count(), TextureFormat::ALL.len())),
        ("compression", listed(compression(capabilities))),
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
