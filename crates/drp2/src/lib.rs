//! A GPU runtime that checks every command and owns every GPU lifetime.
//!
//! There are two ways in, with the same checks behind both:
//!
//! - [`Device`] and [`Encoder`] are the typed API.
//! - [`Session`] runs streams of DRP2 [`Command`]s, the protocol of Datoviz.
//!
//! [`residency`] streams resources in and out under a budget, and through the loss of a device.
//! `interop` runs inside another program's Vulkan, on objects that it lends.
//!
//! | Cargo feature | Default | Adds |
//! |---|---|---|
//! | `vulkan` | Yes | The raw Vulkan [`backend`], and `interop` |
//! | `wgpu` | No | The wgpu backend, for Metal and Direct3D 12 too |
//! | `null` | Yes | The backend that needs no GPU |
//! | `wire` | Yes | DRP2's file formats, and captures. It turns on the next two |
//! | `glsl`, `spirv` | Yes | Shaders in those languages. WGSL is always read |
//! | `png` | Yes | `Picture::write_png` |

pub mod backend;
#[cfg(feature = "wire")]
mod capture;
mod device;
mod encoder;
#[cfg(feature = "vulkan")]
pub mod interop;
mod picture;
pub mod residency;
pub mod session;

#[doc(no_inline)]
pub use backend::Backend;
pub use device::{Bequest, Counters, Device, ShutdownReport, Upload, Waited};
pub use drp2_core::{
    AdapterInfo, AdapterKind, AddressMode, AnyHandle, Attachment, BindGroup, BindGroupEntry,
    BindGroupLayout, BindingResource, BindingType, BlendComponent, BlendFactor, BlendOperation,
    BlendState, Budgets, Buffer, BufferDesc, BufferSlice, BufferUsage, Capabilities, Channel, Code,
    Color, ColorAttachment, ColorTarget, ColorWrites, Command, CompareFunction, ComputePipeline,
    ComputePipelineDesc, CullMode, DepthStencilAttachment, DepthStencilState, DrawArguments,
    DrawIndexedArguments, Error, ErrorDetails, Extent3d, FilterMode, FormatFeatures, FormatSupport,
    FrontFace, Handle, Heap, HeapDesc, Id, IndexFormat, IndirectDraws, Kind, LayoutEntry, Limits,
    Load, MemoryClass, MemoryNeeds, ObjectKind, Origin3d, Phase, PresentMode, QuerySet,
    QuerySetDesc, QueryType, Readback, Recording, Rect, RenderPassDesc, RenderPipeline,
    RenderPipelineDesc, RenderState, Reserves, ResourceDesc, Restrictions, Result, Rule, Sampler,
    SamplerDesc, ScalarKind, Serial, ShaderDesc, ShaderFormat, ShaderLocation, ShaderModule,
    ShaderSource, ShaderStage, ShaderStages, Span, StencilFace, StencilOperation, StepMode,
    StorageAccess, StoreOp, Subject, Subresources, Surface, SurfaceConfig, SurfaceSupport, Tally,
    TexelLayout, Texture, TextureAspect, TextureDesc, TextureDimension, TextureFormat,
    TextureRegion, TextureUsage, TextureView, TextureViewDesc, Topology, VertexAttribute,
    VertexBufferLayout, VertexFormat, ViewDimension, Viewport, Window, command, kind,
    raw_window_handle,
};
pub use drp2_validate::Stored;
#[cfg(feature = "wire")]
pub use drp2_wire as wire;
pub use encoder::{CommandBuffer, ComputePass, Encoder, RenderPass};
pub use picture::Picture;
pub use session::{GuestSession, Peer, Profile, Reply, Session, SessionOptions};

/// Every rule that an [`Error`] can name.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let own: &[&[&Rule]] = &[residency::RULES, session::RULES];
    #[cfg(feature = "wire")]
    let own = own.iter().chain(&[capture::RULES, drp2_wire::RULES]);
    #[cfg(feature = "wgpu")]
    let own = own.into_iter().chain(&[drp2_backend_wgpu::rules::RULES]);
    (drp2_core::RULES.iter().chain(drp2_validate::RULES).chain(device::RULES).chain(own))
        .flat_map(|rules| rules.iter().copied())
}

/// Runs the Rust in each page as tests.
#[cfg(all(doctest, feature = "vulkan", feature = "null", feature = "wire"))]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/first-frame.md")]
    struct FirstFrame;
    #[doc = include_str!("../../../docs/backends.md")]
    struct Backends;
    #[doc = include_str!("../../../docs/limits.md")]
    struct Limits;
    #[doc = include_str!("../../../docs/typed-api.md")]
    struct TypedApi;
    #[doc = include_str!("../../../docs/sessions.md")]
    struct Sessions;
    #[doc = include_str!("../../../docs/lifetimes.md")]
    struct Lifetimes;
    #[doc = include_str!("../../../docs/residency.md")]
    struct Residency;
    #[doc = include_str!("../../../docs/rendering.md")]
    struct Rendering;
    #[doc = include_str!("../../../docs/windows.md")]
    struct Windows;
    #[doc = include_str!("../../../docs/embedding.md")]
    struct Embedding;
}
