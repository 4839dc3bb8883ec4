//! Shader sources, and what reflection finds in a checked entry point.

use std::{any::Any, fmt, sync::Arc};

use crate::{
    BindingType, ScalarKind, ShaderStages, TextureFormat, ViewDimension, command::ShaderCode,
};

tokens! {
    /// The stage that a shader module runs in.
    ShaderStage { Vertex => "VERTEX", Fragment => "FRAGMENT", Compute => "COMPUTE" }
}

impl From<ShaderStage> for ShaderStages {
    fn from(stage: ShaderStage) -> Self {
        match stage {
            ShaderStage::Vertex => Self::VERTEX,
            ShaderStage::Fragment => Self::FRAGMENT,
            ShaderStage::Compute => Self::COMPUTE,
        }
    }
}

tokens! {
    /// A shader language. WGSL's clip space has Y up; GLSL's and SPIR-V's has Y down, as in Vulkan.
    ShaderFormat { Wgsl => "wgsl", Glsl => "glsl", Spirv => "spirv" }
}

/// Shader code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderSource<'a> {
    /// WebGPU's language, which every build reads.
    Wgsl(&'a str),
    /// GLSL for Vulkan, with separate textures and samplers.
    Glsl(&'a str),
    /// A module in either byte order.
    Spirv(&'a [u8]),
}

impl ShaderSource<'_> {
    /// Its language.
    pub const fn format(&self) -> ShaderFormat {
        match self {
            Self::Wgsl(_) => ShaderFormat::Wgsl,
            Self::Glsl(_) => ShaderFormat::Glsl,
            Self::Spirv(_) => ShaderFormat::Spirv,
        }
    }

    /// A copy of it, as a command holds it.
    pub fn to_code(&self) -> ShaderCode<'static> {
        match *self {
            Self::Wgsl(text) | Self::Glsl(text) => ShaderCode::Text(text.to_owned().into()),
            Self::Spirv(bytes) => ShaderCode::Binary(bytes.to_vec().into()),
        }
    }

    /// Its text or binary, as bytes.
    pub const fn bytes(&self) -> &[u8] {
        match self {
            Self::Wgsl(text) | Self::Glsl(text) => text.as_bytes(),
            Self::Spirv(bytes) => bytes,
        }
    }
}

/// A shader module: one entry point of some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderDesc<'a> {
    /// The stage that the entry point is declared for.
    pub stage: ShaderStage,
    /// At most `max_shader_size` bytes. GLSL and SPIR-V need the Cargo features `glsl` and `spirv`.
    pub source: ShaderSource<'a>,
    /// The function's name. In GLSL it is `main`.
    pub entry_point: &'a str,
}

impl<'a> ShaderDesc<'a> {
    /// The function `entry_point` of WGSL text.
    pub const fn wgsl(stage: ShaderStage, code: &'a str, entry_point: &'a str) -> Self {
        Self { stage, source: ShaderSource::Wgsl(code), entry_point }
    }

    /// The function `main` of GLSL text.
    pub const fn glsl(stage: ShaderStage, code: &'a str) -> Self {
        Self { stage, source: ShaderSource::Glsl(code), entry_point: "main" }
    }

    /// The function `entry_point` of the bytes of a SPIR-V module.
    pub const fn spirv(stage: ShaderStage, code: &'a [u8], entry_point: &'a str) -> Self {
        Self { stage, source: ShaderSource::Spirv(code), entry_point }
    }
}

/// An entry point that has been parsed, validated and reflected.
#[derive(Clone)]
pub struct Shader {
    /// The stage that it runs in.
    pub stage: ShaderStage,
    /// The language that it was written in, which decides its clip space.
    pub format: ShaderFormat,
    /// The code and the entry point as they were given, for captures.
    pub source: Arc<(ShaderCode<'static>, String)>,
    /// What it takes and gives.
    pub interface: ShaderInterface,
    /// The checked code, in a form that only `drp2-shader` knows.
    pub code: Arc<dyn Any + Send + Sync>,
}

/// What an entry point takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShaderInterface {
    /// By location. Built-in values are not listed.
    pub inputs: Vec<Varying>,
    /// By location. Built-in values are not listed.
    pub outputs: Vec<Varying>,
    /// The resources that the entry point uses, by group and binding.
    pub bindings: Vec<ShaderBinding>,
    /// Each texture and the sampler that it is sampled through.
    pub sampling_pairs: Vec<SamplingPair>,
    /// Zeros outside the compute stage.
    pub workgroup_size: [u32; 3],
    /// The size of all the workgroup variables that it uses.
    pub workgroup_memory_bytes: u64,
    /// The size of the block of push constants that it reads, rounded up to 4, or 0.
    pub push_constant_bytes: u32,
    /// Whether it writes `PointSize` or reads `PointCoord`.
    pub uses_point_sprites: bool,
    /// Whether it gives its fragments a depth of its own.
    pub writes_depth: bool,
    /// Whether it has 64-bit floats.
    pub uses_fp64: bool,
    /// Whether it reads or writes the sample mask.
    pub uses_sample_mask: bool,
    /// Whether it asks how many layers a storage texture has.
    pub counts_storage_layers: bool,
}

/// One input or output of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Varying {
    /// The shader's `@location`.
    pub location: u32,
    /// The kind of each component.
    pub scalar: ScalarKind,
    /// From 1 to 4.
    pub components: u8,
    /// It matters only between the vertex and fragment stages.
    pub interpolation: Interpolation,
}

impl fmt::Display for Varying {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.components, self.scalar)
    }
}

tokens! {
    /// How a value varies across a primitive.
    Interpolation { Perspective => "perspective", Linear => "linear", Flat => "flat" }
}

/// Where a shader expects a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BindingPoint {
    /// The shader's `@group`, which is a slot of the pipeline.
    pub group: u32,
    /// The shader's `@binding`.
    pub binding: u32,
}

impl fmt::Display for BindingPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group {}, binding {}", self.group, self.binding)
    }
}

/// A texture and a sampler that a shader uses together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SamplingPair {
    /// What is sampled.
    pub texture: BindingPoint,
    /// What it is sampled through.
    pub sampler: BindingPoint,
}

/// A resource that a shader uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShaderBinding {
    /// Where it is declared.
    pub point: BindingPoint,
    /// The variable's name, or empty if the code has none.
    pub name: String,
    /// What the resource must be.
    pub need: ResourceNeed,
}

/// What a shader needs of the resource in a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceNeed {
    /// A buffer that is read as a uniform.
    UniformBuffer {
        /// The size of the declared type.
        min_size_bytes: u64,
    },
    /// A buffer that is used as storage.
    StorageBuffer {
        /// Counts one element of a runtime-sized array.
        min_size_bytes: u64,
        /// Whether the shader may write to it.
        writable: bool,
    },
    /// A texture that is sampled or fetched from.
    SampledTexture {
        /// The shape of the view.
        dimension: ViewDimension,
        /// The kind of number that a texel gives.
        scalar: ScalarKind,
        /// The shader declares a depth texture. One that does not may still be given one.
        depth: bool,
        /// Whether it must have several samples, rather than one.
        multisampled: bool,
        /// The length of an array of textures, where 0 takes that of the layout. The shader's
        /// indices are clamped to the length.
        array_length: Option<u32>,
    },
    /// A texture that is used as storage.
    StorageTexture {
        /// The shape of the view.
        dimension: ViewDimension,
        /// The format of the view.
        format: TextureFormat,
        /// Whether the shader may read it.
        readable: bool,
        /// Whether the shader may write to it.
        writable: bool,
    },
    /// A sampler.
    Sampler {
        /// Whether it must compare depths, or must not.
        comparison: bool,
    },
}

impl ResourceNeed {
    /// The kind of layout entry that can meet it.
    pub const fn binding_type(&self) -> BindingType {
        match self {
            Self::UniformBuffer { .. } => BindingType::UniformBuffer,
            Self::StorageBuffer { .. } => BindingType::StorageBuffer,
            Self::SampledTexture { .. } => BindingType::SampledTexture,
            Self::StorageTexture { .. } => BindingType::StorageTexture,
            Self::Sampler { .. } => BindingType::Sampler,
        }
    }

    /// Whether the shader may write to the resource.
    pub const fn is_writable(&self) -> bool {
        matches!(
            self,
            Self::StorageBuffer { writable: true, .. }
                | Self::StorageTexture { writable: true, .. }
        )
    }
}
