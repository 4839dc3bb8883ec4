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
    /// The texture's format or its sRGB twin.
    pub format: TextureFormat,
    /// The shape that a shader sees.
    pub dimension: ViewDimension,
    /// Whether it shows depth, stencil or all that the format has.
    pub aspect: TextureAspect,
    /// Not empty, and inside the texture.
    pub subresources: Subresources,
}

/// A texture view. Backends never see one: a bind group tells them the [`View`].
pub struct TextureViewInfo {
    /// What it is a view of.
    pub texture: Held<kind::Texture>,
    /// How it shows the texture.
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
        /// It has the usage that the binding needs.
        buffer: Held<kind::Buffer>,
        /// Aligned as the device's limits ask.
        offset_bytes: u64,
        /// Within the device's limit for a binding.
        size_bytes: u64,
    },
    /// The view has a single aspect if the format holds depth or stencil, and a single mip level for storage.
    Texture {
        /// It has the usage that the binding needs.
        texture: Held<kind::Texture>,
        /// How the shader sees it.
        view: View,
        /// The view that the user bound, if it was not the texture itself.
        through: Option<Held<kind::TextureView>>,
    },
    /// A sampler of any kind.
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
    /// What the group was created for.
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
    /// What the pipeline has in the slot.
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
    /// Each texture that its shaders sample, with the sampler.
    pub sampling_pairs: Vec<SamplingPair>,
    /// The most that any of its shaders reads.
    pub push_constant_bytes: u32,
}

/// How far into a vertex buffer a draw reaches.
#[derive(Clone, Copy, Debug)]
pub struct VertexReach {
    /// From one element to the next.
    pub stride_bytes: u32,
    /// The end of the last attribute within an element.
    pub element_bytes: u32,
    /// Whether it has an element for each instance, rather than each vertex.
    pub per_instance: bool,
}

/// A render pipeline.
pub struct RenderPipelineInfo {
    /// Its inputs are all supplied by `state.vertex_buffers`.
    pub vertex: Held<kind::ShaderModule>,
    /// `None` draws only depth and stencil.
    pub fragment: Option<Held<kind::ShaderModule>>,
    /// What its shaders take.
    pub layout: PipelineLayout,
    /// A target that the fragment shader does not write has an empty write mask and no blending.
    pub state: RenderState,
    /// By vertex buffer slot.
    pub vertex_reach: Vec<VertexReach>,
    /// Whether a blend factor reads the constant, which draws must then set.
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
    /// Of the compute stage, and within the device's limits.
    pub shader: Held<kind::ShaderModule>,
    /// What the shader takes.
    pub layout: PipelineLayout,
}

/// A readback.
pub struct ReadbackInfo {
    /// How much is read.
    pub size_bytes: u64,
}

/// The objects that a recording's commands name, each once.
#[derive(Default)]
pub struct Named {
    /// Bound directly, copied, cleared or read as arguments.
    pub buffers: Vec<Held<kind::Buffer>>,
    /// Attached or copied.
    pub textures: Vec<Held<kind::Texture>>,
    /// Attached.
    pub views: Vec<Held<kind::TextureView>>,
    /// Each holds its own resources.
    pub groups: Vec<Held<kind::BindGroup>>,
    /// Set in render passes.
    pub render_pipelines: Vec<Held<kind::RenderPipeline>>,
    /// Set in compute passes.
    pub compute_pipelines: Vec<Held<kind::ComputePipeline>>,
    /// Written or resolved.
    pub query_sets: Vec<Held<kind::QuerySet>>,
}

/// A recording.
pub struct RecordingInfo {
    /// It replays no other recording, and uses nothing that lies in a heap or belongs to a surface.
    pub list: Arc<CommandList>,
    /// They live as long as it does.
    pub named: Named,
}

/// A surface.
pub struct SurfaceInfo {
    /// A backend keeps this for as long as it has a native surface on it.
    pub window: Arc<dyn Window>,
}
