//! Shaders against the layouts of their pipeline, and against the resources that are bound.

use std::sync::atomic::Ordering::Relaxed;

use drp2_core::{
    BindGroupLayout, Capabilities, FormatFeatures, Held, LayoutEntry, Object, Result, ScalarKind,
    ShaderFormat, ShaderStage, TextureAspect,
    info::{Bound, GroupNeeds, PipelineLayout},
    kind, require,
    shader::{ResourceNeed, Shader, ShaderBinding},
};
use foldhash::HashMap;

use crate::{
    Objects, binding,
    capability::{self, within},
};

drp2_core::rules! {
    SHADER_BINDING: BindingMismatch, Semantic,
        "the shader uses a binding that the pipeline's layouts do not provide",
        "declare it in the layout with the shader's type, stage and access";
    VERTEX_STAGE_WRITES: BindingMismatch, Semantic, "a vertex shader cannot write to storage",
        "make the binding read-only, or write in a compute pass";
    BOUND_RESOURCE: BindingMismatch, Semantic,
        "a resource in the bind group is not what the pipeline's shader declares",
        "bind a resource that suits the declaration, or change the shader";
}

type Needs = Vec<(usize, ResourceNeed)>;

/// Gives equal needs of one layout the same id, so that a group is checked once for all the
/// pipelines that share them.
#[derive(Default)]
pub(crate) struct NeedsIds {
    by_layout: HashMap<BindGroupLayout, HashMap<Needs, u64>>,
    last: u64,
}

impl NeedsIds {
    fn of(&mut self, layout: BindGroupLayout, needs: &Needs) -> u64 {
        *self.by_layout.entry(layout).or_default().entry(needs.clone()).or_insert_with(|| {
            self.last += 1;
            self.last
        })
    }

    pub(crate) fn forget(&mut self, layout: BindGroupLayout) {
        self.by_layout.remove(&layout);
    }
}

/// Checks that `layouts` provide all that `shaders` use.
pub(crate) fn check(
    objects: &mut Objects,
    layouts: Vec<Held<kind::BindGroupLayout>>,
    shaders: &[&Object<kind::ShaderModule>],
) -> Result<PipelineLayout> {
    let capabilities = objects.capabilities();
    within!(capabilities.limits, max_bind_groups, layouts.len())?;
    if capabilities.splits_array_groups {
        let split_count = layouts.iter().filter(|layout| layout.mixes_arrays()).count();
        within!(capabilities.limits, max_bind_groups, layouts.len() + split_count).map_err(|error| {
            error.hint("an array beside a uniform buffer or a dynamic offset takes a group of its own here: use fewer groups")
        })?;
    }
    let entries = layouts.iter().flat_map(|layout| &layout.entries);
    binding::check_binding_counts(&capabilities.limits, entries)?;

    let mut groups: Vec<_> =
        layouts.into_iter().map(|layout| GroupNeeds { layout, needs: Vec::new(), id: 0 }).collect();
    let mut sampling_pairs = Vec::new();
    for &shader in shaders {
        for used in &shader.interface.bindings {
            add_need(capabilities, &mut groups, shader, used).map_err(|error| {
                let name = if used.name.is_empty() { "" } else { &format!(", `{}`", used.name) };
                let more = error.detail.as_ref().map_or(String::new(), |more| format!(", {more}"));
                error.with("in", shader).detail(format_args!("{}{name}{more}", used.point))
            })?;
        }
        sampling_pairs.extend(&shader.interface.sampling_pairs);
    }
    sampling_pairs.sort_unstable();
    sampling_pairs.dedup();
    for group in &mut groups {
        group.needs.sort_by_key(|&(position, _)| position);
        group.needs.dedup();
        group.id = objects.needs_ids.of(group.layout.handle(), &group.needs);
    }
    let sizes = shaders.iter().map(|shader| shader.interface.push_constant_bytes);
    Ok(PipelineLayout { groups, sampling_pairs, push_constant_bytes: sizes.max().unwrap_or(0) })
}

fn add_need(
    capabilities: &Capabilities,
    groups: &mut [GroupNeeds],
    shader: &Shader,
    used: &ShaderBinding,
) -> Result {
    let absent = || SHADER_BINDING.error().expected(used.need.binding_type(), "no such binding");
    let group = groups.get_mut(used.point.group as usize).ok_or_else(absent)?;
    let position = group.layout.position(used.point.binding).ok_or_else(absent)?;
    let entry = &group.layout.entries[position];
    check_entry(entry, shader, used.need)?;
    require!(
        !(entry.is_writable() && shader.stage == ShaderStage::Vertex)
            || capabilities.supports_writable_vertex_storage,
        capability::VERTEX_STORAGE_SUPPORT.error()
    );
    if let ResourceNeed::StorageTexture { format, readable, .. } = used.need {
        capability::format(capabilities, format, FormatFeatures::STORAGE, "as storage")?;
        // Another draw or binding may write what a writable layout lets this shader read.
        if readable && entry.is_writable() {
            let feature = FormatFeatures::STORAGE_READ_WRITE;
            capability::format(capabilities, format, feature, "as read-write storage")?;
        }
    }
    group.needs.push((position, used.need));
    Ok(())
}

fn check_entry(entry: &LayoutEntry, shader: &Shader, need: ResourceNeed) -> Result {
    let (wanted, stage) = (need.binding_type(), shader.stage);
    require!(
        entry.binding_type == wanted,
        SHADER_BINDING.error().expected(wanted, entry.binding_type)
    );
    require!(entry.stages().contains(stage.into()), {
        SHADER_BINDING.error().expected(format_args!("visibility to {stage}"), entry.stages())
    });
    if let ResourceNeed::SampledTexture { array_length, .. } = need {
        let fits = array_length.is_some() == entry.count.is_some() && array_length <= entry.count;
        require!(fits, {
            let describe = |length| match length {
                None => "one texture".to_owned(),
                Some(0) => "an array of textures".to_owned(),
                Some(length) => format!("an array of {length} textures"),
            };
            SHADER_BINDING.error().expected(describe(array_length), describe(entry.count))
        });
    }
    require!(!(need.is_writable() && stage == ShaderStage::Vertex), VERTEX_STAGE_WRITES.error());
    // WGSL declares a buffer's access. In the other languages it is only found from the code.
    let is_declared =
        shader.format == ShaderFormat::Wgsl && matches!(need, ResourceNeed::StorageBuffer { .. });
    let agrees = need.is_writable() == entry.is_writable() || entry.is_writable() && !is_declared;
    require!(agrees, {
        let access = if need.is_writable() { "access read_write" } else { "access read" };
        SHADER_BINDING.error().expected(access, entry.access)
    });
    Ok(())
}

/// Checks a group of the right layout against a pipeline's needs, unless that was done lately.
#[inline]
pub(crate) fn check_group(group: &Object<kind::BindGroup>, needs: &GroupNeeds) -> Result {
    let remembered = &group.meets[needs.id as usize % group.meets.len()];
    if remembered.load(Relaxed) != needs.id {
        check_resources(group, needs)?;
        remembered.store(needs.id, Relaxed);
    }
    Ok(())
}

#[inline(never)]
fn check_resources(group: &Object<kind::BindGroup>, needs: &GroupNeeds) -> Result {
    needs.needs.iter().try_for_each(|&(position, need)| {
        let binding = needs.layout.entries[position].binding;
        (0..).zip(group.resources[position].elements()).try_for_each(|(element, bound)| {
            check_resource(bound, need).map_err(|error| {
                let error = error.about(group).detail(binding::name_place((binding, element)));
                match bound {
                    Bound::Buffer { buffer, .. } => error.with("which holds", buffer),
                    Bound::Texture { texture, .. } => error.with("which holds", texture),
                    Bound::Sampler(sampler) => error.with("which holds", sampler),
                    Bound::Array(_) => error,
                }
            })
        })
    })
}

fn check_resource(bound: &Bound, need: ResourceNeed) -> Result {
    fn same<T: PartialEq + std::fmt::Display>(declared: T, bound: T) -> Result {
        require!(declared == bound, BOUND_RESOURCE.error().expected(declared, bound));
        Ok(())
    }
    use ResourceNeed::*;
    match (bound, need) {
        (
            &Bound::Buffer { size_bytes, .. },
            UniformBuffer { min_size_bytes } | StorageBuffer { min_size_bytes, .. },
        ) => {
            require!(size_bytes >= min_size_bytes, {
                let expected = format!("at least {min_size_bytes} bytes");
                BOUND_RESOURCE.error().expected(expected, size_bytes)
            });
            Ok(())
        }
        (
            Bound::Texture { texture, view, .. },
            SampledTexture { dimension, scalar, depth, multisampled, .. },
        ) => {
            let is_stencil = view.aspect == TextureAspect::StencilOnly;
            let samples = |many| if many { "a multisampled texture" } else { "a single sample" };
            same(dimension, view.dimension)?;
            same(samples(multisampled), samples(texture.sample_count > 1))?;
            same(scalar, if is_stencil { ScalarKind::Uint } else { view.format.scalar_kind() })?;
            require!(
                !depth || view.aspect == TextureAspect::DepthOnly,
                BOUND_RESOURCE.error().expected("a depth texture", view.format)
            );
            Ok(())
        }
        (Bound::Texture { view, .. }, StorageTexture { dimension, format, .. }) => {
            same(dimension, view.dimension).and_then(|()| same(format, view.format))
        }
        (Bound::Sampler(sampler), Sampler { comparison }) => {
            let sort = |compares| if compares { "a comparison sampler" } else { "a plain sampler" };
            same(sort(comparison), sort(sampler.compare.is_some()))
        }
        _ => Err(BOUND_RESOURCE.error()),
    }
}
