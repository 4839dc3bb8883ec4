//! Commands as Datoviz's C structs, which packets and DVZR recordings both carry.
//!
//! Layouts and the meaning of each zero follow Datoviz 0.4 on x86-64. The structs cannot hold every
//! command or field, so writing is partial: it fails, and never drops anything.

#[macro_use]
pub(crate) mod field;

mod bindings;
pub(crate) mod bytes;
pub(crate) mod keys;
mod objects;
mod pass;
mod pipeline;

use std::borrow::Cow;

use drp2_core::{
    Command, Result,
    command::{self as c, schema::UNKNOWN_COMMAND},
};
use field::{Field, Reader, Writer, fits};
pub(crate) use pass::scissor_pixels;

/// The bulk data of a command, which travels outside its struct. Empty for most.
pub(crate) type Payload<'a> = Cow<'a, [u8]>;

/// A struct that carries the command `C`.
trait Body<'a, C>: Field {
    fn into_command(self, payload: Payload<'a>) -> Result<C>;
    fn from_command(command: &'a C) -> Result<Self>;
    fn payload(_command: &'a C) -> Result<Option<Payload<'a>>> {
        Ok(None)
    }
}

/// Lays out commands that have the shape of their structs, and so carry themselves.
macro_rules! plain_bodies {
    ($($name:ident $fields:tt $(absent $absent:tt)?;)*) => {$(
        layouts! { c::$name, align 8 $fields $(absent $absent)?; }

        impl<'a> Body<'a, c::$name> for c::$name {
            #[inline]
            fn into_command(self, _: Payload<'a>) -> Result<Self> {
                Ok(self)
            }

            fn from_command(command: &Self) -> Result<Self> {
                Ok(command.clone())
            }
        }
    )*};
}

plain_bodies! {
    CreateBuffer { id, size, usage } absent { label: String::new() };
    DestroyBuffer { buffer_id };
    DestroyTexture { texture_id };
    DestroyShaderModule { shader_module_id };
    DestroyRenderPipeline { render_pipeline_id };
    DestroyComputePipeline { compute_pipeline_id };
    DestroyBindGroupLayout { bind_group_layout_id };
    DestroyBindGroup { bind_group_id };
    CreateSampler { id, mag_filter, min_filter } absent {
        mipmap_filter: drp2_core::FilterMode::Nearest,
        address_mode_u: drp2_core::AddressMode::ClampToEdge,
        address_mode_v: drp2_core::AddressMode::ClampToEdge,
        address_mode_w: drp2_core::AddressMode::ClampToEdge,
        lod_min_clamp: 0.0,
        lod_max_clamp: None,
        compare: None,
        max_anisotropy: None,
        label: String::new()
    };
    BeginCommandEncoder { id } absent { label: String::new() };
    FinishCommandEncoder { encoder_id, command_buffer_id };
    BeginComputePass { id, encoder_id } absent { label: String::new() };
    EndRenderPass { pass_id };
    EndComputePass { pass_id };
    SetPipeline { pass_id, pipeline_id };
    SetVertexBuffer { pass_id, slot, buffer_id, offset } absent { size: None };
    SetIndexBuffer { pass_id, buffer_id, index_format, offset } absent { size: None };
    Draw { pass_id, vertex_count, instance_count, first_vertex, first_instance };
    DrawIndexed { pass_id, index_count, instance_count, first_index, base_vertex, first_instance };
    DispatchWorkgroups { pass_id, x, y, z };
    ResourceBarrier {
        encoder_id, buffer_id, offset, size, src_stage, src_access, dst_stage, dst_access
    };
    CopyBufferToBuffer { encoder_id, src_buffer_id, src_offset, dst_buffer_id, dst_offset, size };
    CopyBufferToTexture {
        encoder_id, src_buffer_id, src_offset, bytes_per_row as u32, rows_per_image,
        dst_texture_id, dst_mip_level, dst_origin = "dst_origin_", size = ""
    };
    CopyTextureToTexture {
        encoder_id, src_texture_id, src_mip_level, src_origin = "src_origin_",
        dst_texture_id, dst_mip_level, dst_origin = "dst_origin_", size = ""
    };
}

/// Gives each command its number and the struct that carries it.
macro_rules! opcodes {
    ($($number:literal $name:ident: $body:ty,)*) => {
        const OPCODES: &[(u32, &str)] = &[$(($number, stringify!($name))),*];

        /// Builds the command where it will stay: moving it there takes as long as reading it.
        /// What `place` held must own nothing.
        #[inline(always)]
        fn read_body<'a>(
            opcode: u32,
            reader: &mut impl Reader,
            payload: Payload<'a>,
            place: &mut Command<'a>,
        ) -> Result {
            match opcode {
                $($number => {
                    let body = <$body>::read(reader)?.into_command(payload)?;
                    std::mem::forget(std::mem::replace(place, Command::$name(body.into())));
                })*
                _ => return Err(UNKNOWN_COMMAND.error().detail(format_args!("number {opcode}"))),
            }
            Ok(())
        }

        /// The number of a command, if it has one.
        pub(crate) fn opcode_of(command: &Command) -> Result<u32> {
            match command {
                $(Command::$name(_) => Ok($number),)*
                _ => fits(false, command.name()).map(|()| 0),
            }
        }

        /// Writes a command's struct, and returns its payload if it is of a kind that has one.
        pub(crate) fn write_command<'a>(
            command: &'a Command<'a>,
            writer: &mut impl Writer,
        ) -> Result<Option<Payload<'a>>> {
            (command.check_extensions(c::Extensions::default().with_datoviz_formats()))
                .map_err(|error| error.hint("write JSON, which has room for it"))?;
            match command {
                $(Command::$name(command) => {
                    <$body as Body<c::$name>>::from_command(command)?.write(writer)?;
                    <$body as Body<c::$name>>::payload(command)
                })*
                _ => opcode_of(command).map(|_| None),
            }
        }
    };
}

opcodes! {
    1 HelloRenderer: objects::Hello,
    2 RendererHelloReply: objects::HelloReply,
    3 CreateBuffer: c::CreateBuffer,
    4 DestroyBuffer: c::DestroyBuffer,
    5 CreateTexture: objects::Texture,
    6 DestroyTexture: c::DestroyTexture,
    7 CreateShaderModule: objects::Shader,
    8 DestroyShaderModule: c::DestroyShaderModule,
    9 CreateRenderPipeline: pipeline::RenderPipeline,
    10 DestroyRenderPipeline: c::DestroyRenderPipeline,
    11 CreateComputePipeline: pipeline::ComputePipeline,
    12 DestroyComputePipeline: c::DestroyComputePipeline,
    13 CreateSampler: c::CreateSampler,
    14 CreateBindGroupLayout: bindings::Layout,
    15 CreateBindGroup: bindings::Group,
    16 DestroyBindGroupLayout: c::DestroyBindGroupLayout,
    17 DestroyBindGroup: c::DestroyBindGroup,
    18 WriteBuffer: objects::BufferWrite,
    19 WriteTexture: objects::TextureWrite,
    20 BeginCommandEncoder: c::BeginCommandEncoder,
    21 BeginRenderPass: pass::RenderPass,
    22 BeginComputePass: c::BeginComputePass,
    23 SetViewport: pass::Viewport,
    24 SetScissor: pass::Scissor,
    25 SetPipeline: c::SetPipeline,
    26 SetBindGroup: bindings::Bind,
    27 SetVertexBuffer: c::SetVertexBuffer,
    28 SetIndexBuffer: c::SetIndexBuffer,
    29 Draw: c::Draw,
    30 DrawIndexed: c::DrawIndexed,
    31 EndRenderPass: c::EndRenderPass,
    32 DispatchWorkgroups: c::DispatchWorkgroups,
    33 EndComputePass: c::EndComputePass,
    34 ResourceBarrier: c::ResourceBarrier,
    35 CopyBufferToBuffer: c::CopyBufferToBuffer,
    36 CopyBufferToTexture: c::CopyBufferToTexture,
    37 CopyTextureToBuffer: objects::TextureRead,
    38 CopyTextureToTexture: c::CopyTextureToTexture,
    39 FinishCommandEncoder: c::FinishCommandEncoder,
    40 QueueSubmit: objects::Submit,
    41 QueueSubmitReply: objects::SubmitReply,
}

/// The number of the command called `name`.
pub(crate) fn opcode_named(name: &str) -> Result<u32> {
    let found = OPCODES.iter().find(|(_, known)| *known == name);
    found
        .map(|&(number, _)| number)
        .ok_or_else(|| UNKNOWN_COMMAND.error().detail(format_args!("`{name}`")))
}

/// Reads a command's struct onto the end of `commands`, and checks it against its schema.
/// After a failure, `commands` is of no use.
#[inline(always)]
pub(crate) fn read_command<'a>(
    opcode: u32,
    reader: &mut impl Reader,
    payload: Payload<'a>,
    commands: &mut Vec<Command<'a>>,
) -> Result {
    let place = commands.push_mut(Command::EndRenderPass(c::EndRenderPass { pass_id: 0 }));
    read_body(opcode, reader, payload, place).and_then(|()| place.check_schema()).map_err(
        |mut error| {
            error.command =
                OPCODES.iter().find(|(number, _)| *number == opcode).map(|entry| entry.1);
            error
        },
    )
}
