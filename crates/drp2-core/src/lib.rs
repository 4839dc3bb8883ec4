//! The vocabulary that every part of drp2 shares: DRP2 commands, descriptors, formats,
//! capabilities, errors, handles and lifetimes, the command list and the [`Backend`] trait.
//!
//! Applications use these through the `drp2` crate. A backend depends on this crate directly.

#[macro_use]
mod glossary;
#[macro_use]
mod macros;

mod backend;
mod capabilities;
pub mod command;
mod control;
mod error;
mod format;
mod geometry;
mod handle;
mod heap;
mod host_copy;
mod indirect;
pub mod info;
pub mod list;
mod loan;
mod pass;
mod pipeline;
mod pool;
mod query;
mod registry;
mod resource;
mod retirement;
pub mod shader;
pub mod state;
mod surface;

pub use backend::{AdapterInfo, AdapterKind, Backend, Mapping, Reserves, Table, Tally, faults};
pub use capabilities::{
    Budgets, Capabilities, FormatFeatures, FormatSupport, Limits, Restrictions,
};
pub use command::{Command, Id};
pub use control::{Completion, Control};
pub use error::{Code, Error, ErrorDetails, Phase, Result, Rule, ShaderLocation, Subject};
pub use format::{Channel, ScalarKind, TextureFormat, VertexFormat};
pub use geometry::{Color, Extent3d, Origin3d, Rect, Subresources, TexelLayout, Viewport};
pub use handle::{
    AnyHandle, BindGroup, BindGroupLayout, Buffer, ComputePipeline, Handle, Heap, Kind, ObjectKind,
    QuerySet, Readback, Recording, RenderPipeline, Sampler, ShaderModule, Slot, Surface, Texture,
    TextureView, kind,
};
pub use heap::{HeapDesc, MemoryClass, MemoryNeeds, Placement, ResourceDesc};
pub use host_copy::copy_bytes;
pub use indirect::{DrawArguments, DrawIndexedArguments, IndirectDraws};
pub use loan::{Grant, Terms, loans};
pub use pass::{
    Attachment, ColorAttachment, DepthStencilAttachment, IndexFormat, Load, RenderPassDesc, StoreOp,
};
pub use pipeline::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, ColorTarget, ColorWrites,
    CompareFunction, ComputePipelineDesc, CullMode, DepthStencilState, FrontFace,
    RenderPipelineDesc, RenderState, StencilFace, StencilOperation, StepMode, Topology,
    VertexAttribute, VertexBufferLayout,
};
pub use pool::Pool;
pub use query::{QuerySetDesc, QueryType};
pub use raw_window_handle;
pub use registry::{Directory, Held, Object, Registry, fresh_tag};
pub use resource::{
    AddressMode, BindGroupEntry, BindingResource, BindingType, BufferDesc, BufferSlice,
    BufferUsage, FilterMode, LayoutEntry, SamplerDesc, ShaderStages, Span, StorageAccess,
    TextureAspect, TextureDesc, TextureDimension, TextureRegion, TextureUsage, TextureViewDesc,
    ViewDimension,
};
pub use retirement::{RetirementQueue, Serial};
pub use shader::{ShaderDesc, ShaderFormat, ShaderSource, ShaderStage};
pub use surface::{PresentMode, SurfaceConfig, SurfaceSupport, Window};

/// The rules that this crate enforces itself.
pub const RULES: &[&[&Rule]] = &[
    command::extension::RULES,
    command::schema::RULES,
    state::RULES,
    registry::RULES,
    faults::RULES,
    loans::RULES,
];
