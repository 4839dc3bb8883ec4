//! From a report to a snapshot. It holds labels, descriptions and numbers: no commands or contents.

use std::{collections::BTreeMap, time::Duration};

use drp2::{ResourceDesc, Subresources, TextureDesc, TextureDimension};
use foldhash::HashMap;
use serde_json::json;

use super::format::*;
use crate::{
    AccessReport, Contents, Execution, NoTimes, Origin, PassKind, PassTime, Region, Report, Role,
    Storage, Verdict, Write,
};

const NOT_REQUESTED: &str = "not-requested";

pub(crate) fn export(report: &Report, execution: Option<&Execution>) -> String {
    let kept: Vec<_> =
        (0..report.passes.len()).filter(|&pass| report.passes[pass].verdict.is_kept()).collect();
    let pool = execution.and_then(|execution| execution.pool).map(|pool| Pool {
        acquire_count: pool.reused + pool.created,
        reuse_count: pool.reused,
        created_count: pool.created,
        retained_count: pool.retained,
        estimated_retained_bytes: Some(pool.retained_bytes),
    });
    let snapshot = Snapshot {
        format: FORMAT.into(),
        version: VERSION,
        producer: Producer {
            name: "drp2-graph".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            language: Some("rust".into()),
        },
        capture: Capture { frame_index: execution.map_or(0, |execution| execution.frame_index) },
        graph: Graph {
            groups: Vec::new(),
            nodes: nodes(report, &kept),
            resources: resources(report, &kept),
            texture_views: Vec::new(),
            accesses: accesses(report),
            dependencies: report.dependencies.iter().map(dependency).collect(),
            roots: roots(report),
            segments: segments(report, &kept),
        },
        memory: Memory {
            allocation_report: Optional::Available(allocations(report)),
            pool_report: pool.ok_or(NOT_REQUESTED).into(),
        },
        timings: timings(execution),
        diagnostics: Vec::new(),
        extensions: Extensions { frame: Some(extension(report)) },
    };
    serde_json::to_string(&snapshot).expect("every key is a string")
}

fn node_id(pass: usize) -> String {
    format!("node:{pass}")
}

fn resource_id(resource: usize) -> String {
    format!("resource:{resource}")
}

fn kind(desc: &ResourceDesc) -> &'static str {
    match desc {
        ResourceDesc::Buffer(_) => "buffer",
        ResourceDesc::Texture(_) => "texture",
    }
}

/// The format has no allocation that holds both kinds of resource, so such a heap is listed twice.
fn allocation_id(allocation: usize, desc: &ResourceDesc) -> String {
    format!("allocation:{allocation}:{}", kind(desc))
}

fn label(label: &str) -> Option<String> {
    (!label.is_empty()).then(|| label.to_owned())
}

fn nodes(report: &Report, kept: &[usize]) -> Vec<Node> {
    let node = |(index, pass): (usize, &crate::PassReport)| Node {
        id: node_id(index),
        kind: match pass.kind {
            PassKind::Render => "render",
            PassKind::Compute => "compute",
            PassKind::Copy => "copy",
            PassKind::Command => "command",
            PassKind::External => "external-submission",
        }
        .into(),
        side_effect: pass.verdict == Verdict::SideEffect,
        compile_state: match kept.binary_search(&index) {
            Ok(execution_order) => CompileState::Retained { execution_order },
            Err(_) => CompileState::Culled { reason: "not-reachable-from-root".into() },
        },
        label: label(&pass.label),
        recording_order: Some(index),
    };
    report.passes.iter().enumerate().map(node).collect()
}

fn resources(report: &Report, kept: &[usize]) -> Vec<Resource> {
    let place_of = |pass: &usize| kept.partition_point(|kept| kept < pass);
    let resource = |(index, resource): (usize, &crate::ResourceReport)| {
        let (usage, descriptor): (Vec<_>, _) = match resource.desc {
            ResourceDesc::Buffer(desc) => (
                desc.usage.iter_names().map(|(name, _)| name).collect(),
                Descriptor::Buffer { size: desc.size_bytes },
            ),
            ResourceDesc::Texture(desc) => {
                (desc.usage.iter_names().map(|(name, _)| name).collect(), texture(&desc))
            }
        };
        let (origin, contents) = match resource.origin {
            Origin::Transient(_) => ("transient", "undefined"),
            Origin::Surface => ("surface", "undefined"),
            Origin::Imported(Contents::Undefined) => ("imported", "undefined"),
            Origin::Imported(Contents::Defined) => ("imported", "defined"),
        };
        Resource {
            id: resource_id(index),
            kind: kind(&resource.desc).into(),
            origin: origin.into(),
            usage_flags: usage.iter().map(|name| name.to_lowercase().replace('_', "-")).collect(),
            label: label(&resource.label),
            initial_contents: Some(contents.into()),
            lifetime: (resource.lifetime.as_ref()).map(|passes| Lifetime {
                first_use: place_of(passes.start()),
                last_use: place_of(passes.end()),
            }),
            allocation_id: resource
                .place
                .map(|place| allocation_id(place.allocation, &resource.desc)),
            estimated_byte_size: Some(resource.desc.size_bytes()),
            descriptor: Some(descriptor),
        }
    };
    report.resources.iter().enumerate().map(resource).collect()
}

fn texture(desc: &TextureDesc) -> Descriptor {
    Descriptor::Texture {
        format: desc.format.token().into(),
        size: Size {
            width: desc.size.width,
            height: desc.size.height,
            depth_or_array_layers: desc.size.depth,
        },
        dimension: desc.dimension.token().into(),
        mip_level_count: desc.mip_level_count,
        sample_count: desc.sample_count,
        view_formats: desc.format.srgb_twin().iter().map(|twin| twin.token().into()).collect(),
    }
}

/// One region, or one for each mip level of a 3D texture, as they differ in depth.
fn texture_regions(desc: &ResourceDesc, part: Subresources) -> Vec<TextureRegion> {
    let region = |mips: std::ops::Range<u32>, layers: Option<(u32, u32)>, slices: Option<u32>| {
        TextureRegion {
            base_mip_level: mips.start,
            mip_level_count: mips.end - mips.start,
            aspect: "all".into(),
            base_array_layer: layers.map(|(first, _)| first),
            array_layer_count: layers.map(|(_, count)| count),
            base_depth_slice: slices.map(|_| 0),
            depth_slice_count: slices,
        }
    };
    match desc {
        ResourceDesc::Texture(desc) if desc.dimension == TextureDimension::D3 => part
            .mips()
            .map(|mip| region(mip..mip + 1, None, Some(desc.mip_size(mip).depth)))
            .collect(),
        _ => vec![region(part.mips(), Some((part.first_layer, part.layer_count)), None)],
    }
}

fn access_name(access: &AccessReport, desc: &ResourceDesc) -> String {
    let is_depth = matches!(desc, ResourceDesc::Texture(desc) if !desc.format.is_color());
    let name = match (access.role, access.write) {
        (Role::Sampled, _) => "sampled",
        (Role::Storage, None) => "storage-read",
        (Role::Storage, Some(_)) => "storage-write",
        (Role::Uniform, _) => "uniform",
        (Role::Vertices, _) => "vertex",
        (Role::Indices, _) => "index",
        (Role::Indirect, _) => "indirect",
        (Role::CopySource, _) => "copy-src",
        (Role::CopyDestination, _) => "copy-dst",
        (Role::Attachment, None) => "depth-read",
        (Role::Attachment, Some(_)) if is_depth => "depth-write",
        (Role::Attachment, Some(_)) => "color-attachment-write",
    };
    format!("{}-{name}", kind(desc))
}

fn accesses(report: &Report) -> Vec<Access> {
    let mut all = Vec::new();
    for (index, pass) in report.passes.iter().enumerate() {
        for access in &pass.accesses {
            let desc = &report.resources[access.resource].desc;
            let mut add = |texture_region, buffer_range| {
                all.push(Access {
                    id: format!("access:{}", all.len()),
                    node_id: node_id(index),
                    resource_id: resource_id(access.resource),
                    access: access_name(access, desc),
                    mode: if access.write.is_some() { "write" } else { "read" }.into(),
                    produces_value: access.write.is_some() && !access.discards,
                    contents: (access.write).map(|write| {
                        if write == Write::Overwrite { "overwrite" } else { "preserve" }.into()
                    }),
                    texture_region,
                    buffer_range,
                });
            };
            match access.region {
                Region::Bytes { start, end } => {
                    add(None, Some(BufferRange { offset: start, size: Some(end - start) }))
                }
                Region::Texels(part) => texture_regions(desc, part)
                    .into_iter()
                    .for_each(|region| add(Some(region), None)),
            }
        }
    }
    all
}

fn dependency(edge: &crate::Dependency) -> Dependency {
    Dependency {
        from_node_id: node_id(edge.from),
        to_node_id: node_id(edge.to),
        resource_id: resource_id(edge.resource),
        kind: if edge.carries_value { "value" } else { "ordering" }.into(),
    }
}

fn roots(report: &Report) -> Vec<Root> {
    let of_resources = report.roots.iter().map(|root| Root {
        reason: root.reason.token().into(),
        node_id: None,
        resource_id: Some(resource_id(root.resource)),
        range: Some(match root.region {
            Region::Bytes { start, end } => json!({ "kind": "buffer", "offset": start, "size": end - start }),
            Region::Texels(part) => {
                json!({ "kind": "texture", "regions": texture_regions(&report.resources[root.resource].desc, part) })
            }
        }),
        resolution: Some(Resolution {
            producer_node_ids: root.producers.iter().copied().map(node_id).collect(),
            uses_initial_contents: root.uses_import,
        }),
    });
    let effects =
        report.passes.iter().enumerate().filter(|(_, pass)| pass.verdict == Verdict::SideEffect);
    let of_passes = effects.map(|(index, _)| Root {
        reason: "side-effect".into(),
        node_id: Some(node_id(index)),
        resource_id: None,
        range: None,
        resolution: None,
    });
    of_resources.chain(of_passes).collect()
}

fn segments(report: &Report, kept: &[usize]) -> Vec<Segment> {
    let is_external = |pass: usize| report.passes[pass].kind == PassKind::External;
    let segment = |(order, passes): (usize, &[usize])| Segment {
        id: format!("segment:{order}"),
        order,
        kind: if is_external(passes[0]) { "external-submission" } else { "frame-graph" }.into(),
        node_ids: passes.iter().copied().map(node_id).collect(),
    };
    kept.chunk_by(|&a, &b| !is_external(a) && !is_external(b)).enumerate().map(segment).collect()
}

fn allocations(report: &Report) -> Allocations {
    let (mut listed, mut classes) = (BTreeMap::new(), HashMap::default());
    for resource in &report.resources {
        let Some(place) = resource.place else { continue };
        let allocation = &report.memory.allocations[place.allocation];
        let class = match allocation.storage {
            Storage::Heap(heap) => Err(heap.class),
            _ => Ok(resource.desc),
        };
        let next = classes.len();
        let class = *classes.entry((class, allocation.scope)).or_insert(next);
        listed.entry((place.allocation, kind(&resource.desc))).or_insert_with(|| Allocation {
            id: allocation_id(place.allocation, &resource.desc),
            kind: kind(&resource.desc).into(),
            compatibility_class_id: format!("compatibility:{class}"),
            estimated_byte_size: Some(allocation.size_bytes),
        });
    }
    // A heap's bytes are counted once.
    let mut previous = None;
    for (&(index, _), allocation) in &mut listed {
        if previous.replace(index) == Some(index) {
            allocation.estimated_byte_size = Some(0);
        }
    }
    Allocations { allocations: listed.into_values().collect() }
}

fn timings(execution: Option<&Execution>) -> Timings {
    let micros = |duration: Duration| duration.as_nanos() as f64 / 1000.0;
    let nodes = |passes: &[PassTime]| {
        passes
            .iter()
            .map(|time| NodeTime {
                node_id: node_id(time.pass),
                duration_micros: micros(time.duration),
            })
            .collect()
    };
    let cpu = execution.and_then(|execution| execution.cpu.as_ref()).ok_or(NOT_REQUESTED);
    let gpu = execution
        .and_then(|execution| execution.gpu.as_ref())
        .map_or(Err(NOT_REQUESTED), |gpu| gpu.times().map_err(NoTimes::token));
    Timings {
        cpu: cpu
            .map(|cpu| CpuTimes {
                execution_duration_micros: micros(cpu.total),
                nodes: nodes(&cpu.passes),
            })
            .into(),
        gpu: gpu
            .map(|gpu| GpuTimes { frame_span_micros: micros(gpu.span), nodes: nodes(&gpu.passes) })
            .into(),
    }
}

fn extension(report: &Report) -> Frame {
    let memory = &report.memory;
    let bases = memory.allocations.iter().scan(0_u64, |end, allocation| {
        Some(std::mem::replace(end, end.saturating_add(allocation.size_bytes)))
    });
    let bases: Vec<_> = bases.collect();
    let places = report.resources.iter().enumerate().filter_map(|(index, resource)| {
        let place = resource.place?;
        let offset_bytes = bases[place.allocation].saturating_add(place.offset_bytes);
        Some((resource_id(index), Place { offset_bytes, size_bytes: place.size_bytes }))
    });
    let verdicts = report
        .passes
        .iter()
        .enumerate()
        .map(|(index, pass)| (node_id(index), report.explain(pass.verdict)));
    Frame {
        version: EXTENSION_VERSION,
        aliasing: memory.aliasing,
        allocated_bytes: memory.allocated_bytes,
        lower_bound_bytes: memory.lower_bound_bytes,
        object_reuse_bytes: memory.object_reuse_bytes,
        unaliased_bytes: memory.unaliased_bytes,
        places: places.collect(),
        verdicts: verdicts.collect(),
    }
}
