//! Bind group layouts and bind groups.

use drp2_core::{
    BindGroupEntry, BindGroupLayout, BindingResource, BindingType, BufferSlice, BufferUsage,
    Capabilities, FormatFeatures, Held, LayoutEntry, Limits, Object, Result, ShaderStages,
    TextureAspect, TextureUsage, TextureViewDesc, ViewDimension,
    info::{BindGroupInfo, Bound, LayoutInfo, View},
    kind, require,
};
use smallvec::SmallVec;

use crate::{
    Objects, buffer,
    capability::{self, below, within},
    texture,
};

drp2_core::rules! {
    LAYOUT_ENTRY: InvalidArgument, Semantic, "an entry of the layout is not valid",
        "list each binding once, visible to some stage, with dynamic offsets only on buffers and counts only on sampled textures";
    GROUP_ENTRIES: InvalidArgument, Semantic, "the bind group's entries do not match its layout",
        "give each of the layout's bindings, and each element of an array, one resource of its type";
    DYNAMIC_BINDING_RANGE: InvalidArgument, Semantic,
        "a binding with a dynamic offset has no explicit range", "give both its offset and its size";
    BINDING_EMPTY: InvalidArgument, Semantic, "the buffer binding is empty", "bind at least one byte";
    STORAGE_VIEW: InvalidArgument, Semantic, "a cube cannot be a storage texture",
        "bind it through a 2d-array view";
}

/// Checks a new layout.
pub fn check_layout(capabilities: &Capabilities, declared: &[LayoutEntry]) -> Result<LayoutInfo> {
    let limits = &capabilities.limits;
    let mut entries = declared.to_vec();
    entries.sort_by_key(|entry| entry.binding);
    let invalid = |entry: &LayoutEntry, why: &str| {
        LAYOUT_ENTRY.error().detail(format_args!("binding {} {why}", entry.binding))
    };
    for pair in entries.windows(2) {
        require!(pair[0].binding != pair[1].binding, invalid(&pair[0], "is listed twice"));
    }
    for entry in &entries {
        let is_allowed = entry.binding_type.is_buffer() || !entry.has_dynamic_offset;
        require!(is_allowed, invalid(entry, "is dynamic but not a buffer"));
        let is_allowed = entry.binding_type == BindingType::SampledTexture || entry.count.is_none();
        require!(is_allowed, invalid(entry, "is an array but not of sampled textures"));
        require!(entry.count != Some(0), invalid(entry, "is an empty array"));
        let is_visible = entry.stages().intersects(ShaderStages::all());
        require!(is_visible, invalid(entry, "is visible to no stage"));
        below("max_bindings_per_bind_group", limits.max_bindings_per_bind_group, entry.binding)?;
    }
    check_binding_counts(limits, entries.iter())?;

    let mut layout = LayoutInfo { entries, dynamic_buffers: Vec::new() };
    let dynamic = declared.iter().filter(|entry| entry.has_dynamic_offset).enumerate();
    layout.dynamic_buffers = dynamic
        .filter_map(|(given, entry)| Some((layout.position(entry.binding)?, given)))
        .collect();
    layout.dynamic_buffers.sort_unstable();
    Ok(layout)
}

/// Checks the entries of one layout, or of all of a pipeline's, against the limits on their number.
pub(crate) fn check_binding_counts<'a>(
    limits: &Limits,
    entries: impl Iterator<Item = &'a LayoutEntry> + Clone,
) -> Result {
    use BindingType::*;
    let of = |binding_type| entries.clone().filter(move |entry| entry.binding_type == binding_type);
    let dynamic = |binding_type| of(binding_type).filter(|entry| entry.has_dynamic_offset).count();
    within!(limits, max_dynamic_uniform_buffers_per_pipeline, dynamic(UniformBuffer))?;
    within!(limits, max_dynamic_storage_buffers_per_pipeline, dynamic(StorageBuffer))?;
    for stage in ShaderStages::all() {
        let visible = |binding_type| of(binding_type).filter(move |e| e.stages().contains(stage));
        let seen = |binding_type| visible(binding_type).filter(|e| e.count.is_none()).count();
        let in_arrays = visible(SampledTexture).filter_map(|entry| entry.count).map(u64::from);
        within!(limits, max_binding_array_textures_per_stage, in_arrays.sum::<u64>())?;
        within!(limits, max_uniform_buffers_per_stage, seen(UniformBuffer))?;
        within!(limits, max_storage_buffers_per_stage, seen(StorageBuffer))?;
        within!(limits, max_sampled_textures_per_stage, seen(SampledTexture))?;
        within!(limits, max_storage_textures_per_stage, seen(StorageTexture))?;
        within!(limits, max_samplers_per_stage, seen(Sampler))?;
    }
    Ok(())
}

/// Matches `given` to the layout's entries and their elements, one to one, and returns them in the
/// layout's order. `place` gives a binding number and an element.
#[inline]
pub fn match_entries<'a, T>(
    layout: &Object<kind::BindGroupLayout>,
    given: &'a [T],
    place: impl Fn(&T) -> (u32, u32),
    suits: impl Fn(&T, BindingType) -> bool,
) -> Result<SmallVec<&'a T, 8>> {
    let mut matched = SmallVec::new();
    given.iter().for_each(|entry| matched.push(entry));
    let is_in_place = |(entry, wanted): (&T, &LayoutEntry)| {
        wanted.count.is_none()
            && place(entry) == (wanted.binding, 0)
            && suits(entry, wanted.binding_type)
    };
    if given.len() == layout.entries.len() && given.iter().zip(&layout.entries).all(is_in_place) {
        return Ok(matched);
    }
    let unlike = |place: (u32, u32), why: &str| {
        let error = GROUP_ENTRIES.error().with("which is", layout);
        error.detail(format_args!("{} {why}", name_place(place)))
    };
    for entry in given {
        let at @ (binding, element) = place(entry);
        let wanted = layout.position(binding).map(|position| &layout.entries[position]);
        let wanted = wanted.filter(|wanted| element < wanted.count.unwrap_or(1));
        let wanted = wanted.ok_or_else(|| unlike(at, "is not in it"))?.binding_type;
        require!(suits(entry, wanted), unlike(at, &format!("must be a {wanted}")));
    }
    matched.sort_unstable_by_key(|entry| place(entry));
    for pair in matched.windows(2) {
        require!(place(pair[0]) != place(pair[1]), unlike(place(pair[0]), "is listed twice"));
    }
    let mut places = matched.iter().map(|entry| place(entry));
    for entry in &layout.entries {
        for wanted in (0..entry.count.unwrap_or(1)).map(|element| (entry.binding, element)) {
            require!(places.next() == Some(wanted), unlike(wanted, "is absent"));
        }
    }
    Ok(matched)
}

pub(crate) fn name_place((binding, element): (u32, u32)) -> String {
    match element {
        0 => format!("binding {binding}"),
        _ => format!("element {element} of binding {binding}"),
    }
}

/// Checks a new bind group, and claims its layout and resources.
pub fn check_group(
    objects: &Objects,
    layout: BindGroupLayout,
    entries: &[BindGroupEntry],
) -> Result<BindGroupInfo> {
    let layout = objects.hold(layout)?;
    let suits = |entry: &BindGroupEntry, wanted: BindingType| match entry.resource {
        BindingResource::Buffer(_) => wanted.is_buffer(),
        BindingResource::Sampler(_) => wanted == BindingType::Sampler,
        _ => matches!(wanted, BindingType::SampledTexture | BindingType::StorageTexture),
    };
    let place = |entry: &BindGroupEntry| (entry.binding, entry.element);
    let matched = match_entries(&layout, entries, place, suits)?;
    let mut rest = &matched[..];
    let mut resources = SmallVec::with_capacity(layout.entries.len());
    let mut has_unfilterable = false;
    for entry in &layout.entries {
        let bind_one = |given: &&BindGroupEntry| {
            bind(objects, entry, given.resource).map_err(|error| {
                let more = error.detail.as_ref().map_or(String::new(), |more| format!(", {more}"));
                error.detail(format_args!("{}{more}", name_place(place(given))))
            })
        };
        let elements;
        (elements, rest) = rest.split_at(entry.count.unwrap_or(1) as usize);
        let bound = match entry.count {
            Some(_) => Bound::Array(elements.iter().map(bind_one).collect::<Result<_>>()?),
            None => bind_one(&elements[0])?,
        };
        has_unfilterable |= entry.binding_type == BindingType::SampledTexture
            && is_unfilterable(objects.capabilities(), &bound);
        resources.push(bound);
    }
    Ok(BindGroupInfo { layout, resources, has_unfilterable, meets: Default::default() })
}

/// Whether it is, or holds, a texture that the device cannot sample with linear filters.
pub(crate) fn is_unfilterable(capabilities: &Capabilities, bound: &Bound) -> bool {
    bound.elements().iter().any(|element| {
        matches!(element, Bound::Texture { view, .. } if view.aspect == TextureAspect::StencilOnly
            || !capabilities.format(view.format).features.contains(FormatFeatures::FILTER))
    })
}

fn bind(objects: &Objects, entry: &LayoutEntry, resource: BindingResource) -> Result<Bound> {
    let capabilities = objects.capabilities();
    match resource {
        BindingResource::Buffer(slice) => bind_buffer(objects, entry, slice),
        BindingResource::Sampler(sampler) => objects.hold(sampler).map(Bound::Sampler),
        BindingResource::Texture(texture) => {
            let texture = objects.hold(texture)?;
            let view = texture::check_view(capabilities, &texture, &TextureViewDesc::default())?;
            bind_texture(capabilities, entry, texture, view, None)
        }
        BindingResource::TextureView(view) => {
            let through = objects.hold(view)?;
            let texture = objects.hold(through.texture.handle())?;
            bind_texture(capabilities, entry, texture, through.view, Some(through))
        }
    }
}

/// What the base and dynamic offsets of a buffer binding must be multiples of.
#[inline]
pub(crate) fn offset_alignment(limits: &Limits, entry: &LayoutEntry) -> u64 {
    match entry.binding_type {
        BindingType::UniformBuffer => limits.min_uniform_buffer_offset_alignment.into(),
        _ => limits.min_storage_buffer_offset_alignment.into(),
    }
}

fn bind_buffer(objects: &Objects, entry: &LayoutEntry, slice: BufferSlice) -> Result<Bound> {
    let limits = &objects.capabilities().limits;
    let BufferSlice { buffer, offset_bytes, size_bytes } = slice;
    require!(!entry.has_dynamic_offset || size_bytes.is_some(), DYNAMIC_BINDING_RANGE.error());
    let buffer = objects.hold(buffer)?;
    let is_uniform = entry.binding_type == BindingType::UniformBuffer;
    let usage = if is_uniform { BufferUsage::UNIFORM } else { BufferUsage::STORAGE };
    let size_bytes = buffer::check_access(&buffer, usage, offset_bytes, size_bytes)?;
    let check_size = || {
        require!(size_bytes > 0, BINDING_EMPTY.error());
        if is_uniform {
            within!(limits, max_uniform_buffer_binding_size, size_bytes)
        } else {
            within!(limits, max_storage_buffer_binding_size, size_bytes)?;
            buffer::check_alignment("its size", size_bytes, 4)
        }
    };
    check_size()
        .and_then(|()| {
            buffer::check_alignment("its offset", offset_bytes, offset_alignment(limits, entry))
        })
        .map_err(|error| error.about(&buffer))?;
    Ok(Bound::Buffer { buffer, offset_bytes, size_bytes })
}

fn bind_texture(
    capabilities: &Capabilities,
    entry: &LayoutEntry,
    texture: Held<kind::Texture>,
    mut view: View,
    through: Option<Held<kind::TextureView>>,
) -> Result<Bound> {
    if entry.binding_type == BindingType::StorageTexture {
        texture::check_usage(&texture, TextureUsage::STORAGE_BINDING)?;
        capability::format(capabilities, view.format, FormatFeatures::STORAGE, "as storage")?;
        let is_cube = matches!(view.dimension, ViewDimension::Cube | ViewDimension::CubeArray);
        require!(!is_cube, STORAGE_VIEW.on(&texture));
        view.subresources.mip_count = 1;
    } else {
        texture::check_usage(&texture, TextureUsage::TEXTURE_BINDING)?;
    }
    if view.aspect == TextureAspect::All && !view.format.is_color() {
        let has_depth = view.format.has_depth();
        view.aspect = if has_depth { TextureAspect::DepthOnly } else { TextureAspect::StencilOnly };
    }
    Ok(Bound::Texture { texture, view, through })
}
