//! The fields of a snapshot. Names that the page only shows stay strings, so that it can show
//! another producer's.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Aliasing;

pub(super) const FORMAT: &str = "zenfg.frame-graph-snapshot";
pub(super) const VERSION: Version = Version { major: 1, minor: 2 };
pub(super) const EXTENSION: &str = "drp2.frame";
pub(super) const EXTENSION_VERSION: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Version {
    major: u32,
    minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// JSON objects. The format leaves an `optional` field out, and has no `null`.
macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? } $(optional { $($optional:ident: $inner:ty),* $(,)? })?;)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(super) struct $name {
            $(pub(super) $field: $type,)*
            $($(#[serde(skip_serializing_if = "Option::is_none")] pub(super) $optional: Option<$inner>,)*)?
        }
    )*};
}

records! {
    Snapshot {
        format: String, version: Version, producer: Producer, capture: Capture, graph: Graph,
        memory: Memory, timings: Timings, diagnostics: Vec<Value>, extensions: Extensions,
    };
    Producer { name: String } optional { version: String, language: String };
    Capture { frame_index: u64 };
    Graph {
        groups: Vec<Value>, nodes: Vec<Node>, resources: Vec<Resource>, texture_views: Vec<Value>,
        accesses: Vec<Access>, dependencies: Vec<Dependency>, roots: Vec<Root>, segments: Vec<Segment>,
    };
    Node { id: String, kind: String, side_effect: bool, compile_state: CompileState }
        optional { label: String, recording_order: usize };
    Resource { id: String, kind: String, origin: String, usage_flags: Vec<String> } optional {
        label: String, initial_contents: String, lifetime: Lifetime, allocation_id: String,
        estimated_byte_size: u64, descriptor: Descriptor,
    };
    Lifetime { first_use: usize, last_use: usize };
    Size { width: u32, height: u32, depth_or_array_layers: u32 };
    Access { id: String, node_id: String, resource_id: String, access: String, mode: String, produces_value: bool }
        optional { contents: String, texture_region: TextureRegion, buffer_range: BufferRange };
    TextureRegion { base_mip_level: u32, mip_level_count: u32, aspect: String }
        optional { base_array_layer: u32, array_layer_count: u32, base_depth_slice: u32, depth_slice_count: u32 };
    BufferRange { offset: u64 } optional { size: u64 };
    Dependency { from_node_id: String, to_node_id: String, resource_id: String, kind: String };
    Root { reason: String } optional { node_id: String, resource_id: String, range: Value, resolution: Resolution };
    Resolution { producer_node_ids: Vec<String>, uses_initial_contents: bool };
    Segment { id: String, order: usize, kind: String, node_ids: Vec<String> };
    Memory { allocation_report: Optional<Allocations>, pool_report: Optional<Pool> };
    Allocations { allocations: Vec<Allocation> };
    Allocation { id: String, kind: String, compatibility_class_id: String } optional { estimated_byte_size: u64 };
    Pool { acquire_count: u64, reuse_count: u64, created_count: u64, retained_count: usize }
        optional { estimated_retained_bytes: u64 };
    Timings { cpu: Optional<CpuTimes>, gpu: Optional<GpuTimes> };
    CpuTimes { execution_duration_micros: f64, nodes: Vec<NodeTime> };
    GpuTimes { frame_span_micros: f64, nodes: Vec<NodeTime> };
    NodeTime { node_id: String, duration_micros: f64 };
    Frame {
        version: u64, aliasing: Aliasing, allocated_bytes: u64, lower_bound_bytes: u64,
        object_reuse_bytes: u64, unaliased_bytes: u64, places: BTreeMap<String, Place>,
        verdicts: BTreeMap<String, String>,
    };
    Place { offset_bytes: u64, size_bytes: u64 };
}

#[derive(Serialize, Deserialize)]
pub(super) struct Extensions {
    /// Its places are by resource, with all allocations laid end to end. Its verdicts are by node.
    #[serde(rename = "drp2.frame")]
    pub(super) frame: Option<Frame>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(super) enum CompileState {
    Retained { execution_order: usize },
    Culled { reason: String },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(super) enum Descriptor {
    Buffer {
        size: u64,
    },
    Texture {
        format: String,
        size: Size,
        dimension: String,
        mip_level_count: u32,
        sample_count: u32,
        view_formats: Vec<String>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub(super) enum Optional<T> {
    Available(T),
    Unavailable { reason: String },
}

impl<T> Optional<T> {
    pub(super) fn get(&self) -> Option<&T> {
        match self {
            Self::Available(value) => Some(value),
            Self::Unavailable { .. } => None,
        }
    }
}

impl<T> From<Result<T, &str>> for Optional<T> {
    fn from(result: Result<T, &str>) -> Self {
        result.map_or_else(|reason| Self::Unavailable { reason: reason.into() }, Self::Available)
    }
}
