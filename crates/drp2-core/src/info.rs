//! What is known about each compound object once it has been checked. Backends build their native
//! objects from these, and encoders check commands against them.

use std::sync::{Arc, atomic::AtomicU64};

use smallvec::SmallVec;

use crate::{
    Held, LayoutEntry, RenderState, Subresources, TextureAspect, TextureFormat, ViewDimension,
    Window, kind,
    list::CommandList,
    shader::{ResourceNeed, SamplingPair},
};

/// A way of seeing a texture, with every default filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub format: TextureFormat,
    pub dimension: ViewDimension,
    pub aspect: TextureAspect,
    pub subresources: Subresources,
}

/// A texture view. Backends never see one: a bind group tells them the [`View`].
pub struct TextureViewInfo {
    pub texture: Held<kind::Texture>,
    pub view: View,
}

/// A bind group layout.
pub struct LayoutInfo {
    /// Sorted by binding number.
    pub entries: Vec<LayoutEntry>,
    /// For each dynamic buffer, by binding number: its position in `entries`, and the position of
    /// its offset among those that the user gives, which follow declaration order.
    pub dynamic_buffers: Vec<(usize, usize)>,
}

impl LayoutInfo {
    /// Whether it has an array beside a uniform buffer or a dynamic offset.
    pub fn mixes_arrays(&self) -> bool {
        let is_uniform =
            |entry: &LayoutEntry| entry.binding_type == crate::BindingType::UniformBuffer;
        self.entries.iter().any(|entry| entry.count.is_some())
            && (!self.dynamic_buffers.is_empty() || self.entries.iter().any(is_uniform))
    }

    /// Where `binding` is in `entries`.
    pub fn position(&self, binding: u32) -> Option<usize> {
        self.entries.binary_search_by_key(&binding, |entry| entry.binding).ok()
    }
}

/// The resource in one binding of a group.
pub enum Bound {
    /// A range that is not empty, and that dynamic offsets move.
    Buffer {
        buffer: Held<kind::Buffer>,
        offset_bytes: u64,
        size_bytes: u64,
    },
    /// The view has a single aspect if the format holds depth or stencil, and a single mip level for storage.
    Texture {
        texture: Held<kind::Texture>,
        view: View,
        through: Option<Held<kind::TextureView>>,
    },
    Sampler(Held<kind::Sampler>),
    /// As many textures as the layout entry's `count`.
    Array(Box<[Self]>),
}

impl Bound {
    /// The elements of an array, or else the one resource.
    #[inline]
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::Array(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }
}

/// A bind group.
pub struct BindGroupInfo {
    pub layout: Held<kind::BindGroupLayout>,
    /// One for each of the layout's entries, in the same order.
    pub resources: SmallVec<Bound, 1>,
    /// Whether it holds a sampled texture that the device cannot filter.
    pub has_unfilterable: bool,
    /// Recent [`GroupNeeds::id`] values that the group is known to meet.
    pub meets: [AtomicU64; 4],
}

impl BindGroupInfo {
    /// Each layout entry with its resource, by binding number.
    pub fn entries(&self) -> impl Iterator<Item = (&LayoutEntry, &Bound)> {
        self.layout.entries.iter().zip(&self.resources)
    }
}

/// What a pipeline's shaders need of the group in one slot.
pub struct GroupNeeds {
    pub layout: Held<kind::BindGroupLayout>,
    /// A position in the layout's entries and a need, sorted by position. A binding that no shader
    /// uses is absent. One that two stages declare differently appears twice.
    pub needs: Vec<(usize, ResourceNeed)>,
    /// Not zero, and the same for two slots only if their layout and needs are the same.
    pub id: u64,
}

/// The resources that a pipeline takes.
pub struct PipelineLayout {
    /// By slot.
    pub groups: Vec<GroupNeeds>,
    pub sampling_pairs: Vec<SamplingPair>,
    /// The most that any of its shaders reads.
    pub push_constant_bytes: u32,
}

/// How far into a vertex buffer a draw reaches.
#[derive(Clone, Copy, Debug)]
pub struct VertexReach {
    pub stride_bytes: u32,
    /// The end of the last attribute within an element.
    pub element_bytes: u32,
    pub per_instance: bool,
}

/// A render pipeline.
pub struct RenderPipelineInfo {
    pub vertex: Held<kind::ShaderModule>,
    pub fragment: Option<Held<kind::ShaderModule>>,
    pub layout: PipelineLayout,
    /// A target that the fragment shader does not write has an empty write mask and no blending.
    pub state: RenderState,
    /// By vertex buffer slot.
    pub vertex_reach: Vec<VertexReach>,
    pub uses_blend_constant: bool,
}

impl RenderPipelineInfo {
    /// Its vertex shader, and then any fragment shader.
    pub fn shaders(&self) -> impl Iterator<Item = &Held<kind::ShaderModule>> + Clone {
        std::iter::once(&self.vertex).chain(&self.fragment)
    }
}

/// A compute pipeline.
pub struct ComputePipelineInfo {
    pub shader: Held<kind::ShaderModule>,
    pub layout: PipelineLayout,
}

/// A readback.
pub struct ReadbackInfo {
    pub size_bytes: u64,
}

/// The objects that a recording's commands name, each once.
#[derive(Default)]
pub struct Named {
    pub buffers: Vec<Held<kind::Buffer>>,
    pub textures: Vec<Held<kind::Texture>>,
    pub views: Vec<Held<kind::TextureView>>,
    pub groups: Vec<Held<kind::BindGroup>>,
    pub render_pipelines: Vec<Held<kind::RenderPipeline>>,
    pub compute_pipelines: Vec<Held<kind::ComputePipeline>>,
    pub query_sets: Vec<Held<kind::QuerySet>>,
}

/// A recording.
pub struct RecordingInfo {
    /// It replays no other recording, and uses nothing that lies in a heap or belongs to a surface.
    pub list: Arc<CommandList>,
    pub named: Named,
}

/// A surface.
pub struct SurfaceInfo {
    /// A backend keeps this for as long as it has a native surface on it.
    pub window: Arc<dyn Window>,
}
