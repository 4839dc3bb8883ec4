//! Every active DRP2 2.0 command, and those of our [extensions](extension), as typed data.
//!
//! Offsets and sizes are in bytes unless they are typed as texels. With the feature `wire`, serde gives
//! each command its JSON shape; the rules that types cannot express are in [`Command::check_schema`].

#[cfg(feature = "serde")]
mod base64;
pub mod extension;
mod objects;
mod payload;
mod recording;
#[doc(hidden)]
pub mod schema;
mod session;

pub use extension::{Extension, Extensions, commands::*};
pub use objects::*;
pub use payload::{Bytes, ReplyData, ShaderCode};
pub use recording::*;
pub use session::*;

/// A number that the client chooses to name an object.
pub type Id = u64;

/// The id that stands for the presentation target in any profile.
pub const TARGET_ID: Id = 0;

/// The id that Datoviz gives the presentation target in native traffic.
pub const DATOVIZ_TARGET_ID: Id = 0xF000_0000_0000_0000;

/// The name in `requested_features` that asks for the datoviz profile, and so for its dialect.
pub const DATOVIZ_FEATURE: &str = "drp2rs.datoviz.v1";

macro_rules! commands {
    ($($name:ident($body:ty)),* $(,)?) => {
        /// One DRP2 command. Payloads may borrow from the frame that they were decoded from.
        ///
        /// Large, rare commands are boxed, so that a frame of draws stays compact.
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "cmd"))]
        #[non_exhaustive]
        pub enum Command<'a> {
            $(
                #[doc = concat!("`\"cmd\": \"", stringify!($name), "\"`. Its fields say what it does.")]
                $name($body),
            )*
        }

        impl<'a> Command<'a> {
            /// The name of every command.
            pub const NAMES: &'static [&'static str] = &[$(stringify!($name)),*];

            /// The value of its `cmd` field.
            pub const fn name(&self) -> &'static str {
                match self { $(Self::$name(_) => stringify!($name),)* }
            }

            /// Reads the command called `name` from all its fields but `cmd`. `None` if no command
            /// has that name.
            #[cfg(feature = "serde")]
            #[doc(hidden)]
            pub fn deserialize_fields<'de, D: serde::Deserializer<'de>>(
                name: &str,
                fields: D,
            ) -> Option<Result<Self, D::Error>> {
                let command = match name {
                    $(stringify!($name) => serde::Deserialize::deserialize(fields).map(Self::$name),)*
                    _ => return None,
                };
                Some(command.and_then(base64::decode_spirv))
            }
        }
    };
}

commands! {
    HelloRenderer(Box<HelloRenderer>),
    RendererHelloReply(Box<RendererHelloReply>),
    Error(Box<ErrorReport>),
    CreateBuffer(CreateBuffer),
    DestroyBuffer(DestroyBuffer),
    WriteBuffer(WriteBuffer<'a>),
    CreateTexture(Box<CreateTexture>),
    DestroyTexture(DestroyTexture),
    WriteTexture(Box<WriteTexture<'a>>),
    CreateSampler(Box<CreateSampler>),
    DestroySampler(DestroySampler),
    CreateTextureView(Box<CreateTextureView>),
    DestroyTextureView(DestroyTextureView),
    CreateBindGroupLayout(Box<CreateBindGroupLayout>),
    DestroyBindGroupLayout(DestroyBindGroupLayout),
    CreateBindGroup(Box<CreateBindGroup>),
    DestroyBindGroup(DestroyBindGroup),
    CreateShaderModule(Box<CreateShaderModule<'a>>),
    DestroyShaderModule(DestroyShaderModule),
    CreateRenderPipeline(Box<CreateRenderPipeline>),
    DestroyRenderPipeline(DestroyRenderPipeline),
    CreateComputePipeline(Box<CreateComputePipeline>),
    DestroyComputePipeline(DestroyComputePipeline),
    BeginCommandEncoder(BeginCommandEncoder),
    FinishCommandEncoder(FinishCommandEncoder),
    BeginRenderPass(Box<BeginRenderPass>),
    EndRenderPass(EndRenderPass),
    BeginComputePass(BeginComputePass),
    EndComputePass(EndComputePass),
    SetPipeline(SetPipeline),
    SetVertexBuffer(SetVertexBuffer),
    SetIndexBuffer(SetIndexBuffer),
    SetBindGroup(SetBindGroup),
    SetViewport(SetViewport),
    SetScissor(SetScissor),
    SetBlendConstant(SetBlendConstant),
    SetStencilReference(SetStencilReference),
    Draw(Draw),
    DrawIndexed(DrawIndexed),
    DispatchWorkgroups(DispatchWorkgroups),
    ResourceBarrier(ResourceBarrier),
    CopyBufferToBuffer(CopyBufferToBuffer),
    CopyBufferToTexture(Box<CopyBufferToTexture>),
    CopyTextureToBuffer(Box<CopyTextureToBuffer>),
    CopyTextureToTexture(Box<CopyTextureToTexture>),
    QueueSubmit(Box<QueueSubmit>),
    QueueSubmitReply(QueueSubmitReply),
    WaitForSubmission(WaitForSubmission),
    SubmissionStatus(SubmissionStatus),
    DiscardWork(DiscardWork),
    GenerateMips(GenerateMips),
    ClearBuffer(ClearBuffer),
    SetPushConstants(SetPushConstants<'a>),
    DrawIndirect(Box<DrawIndirect>),
    DrawIndexedIndirect(Box<DrawIndirect>),
    DispatchWorkgroupsIndirect(DispatchWorkgroupsIndirect),
    CreateQuerySet(CreateQuerySet),
    DestroyQuerySet(DestroyQuerySet),
    BeginOcclusionQuery(BeginOcclusionQuery),
    EndOcclusionQuery(EndOcclusionQuery),
    WriteTimestamp(WriteTimestamp),
    ResolveQuerySet(ResolveQuerySet),
    CreateRecording(CreateRecording),
    ReplayRecording(ReplayRecording),
    DestroyRecording(DestroyRecording),
}

const _: () = assert!(size_of::<Command>() <= 56);
