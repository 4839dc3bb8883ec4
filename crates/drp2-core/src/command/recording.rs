//! Commands that record work: encoders, passes, draws, dispatches and copies.

use super::Id;
use crate::{Color, Extent3d, IndexFormat, Origin3d, Rect};

tokens! {
    /// What an attachment holds when a pass begins. `dont_care` is Datoviz's dialect, and gives zeros.
    LoadOp { Clear = 0 => "clear", Load = 1 => "load", DontCare = 2 => "dont_care" }
}

tokens! {
    /// What an attachment holds after a pass. `dont_care` is Datoviz's dialect for `discard`.
    StoreOp { Store = 0 => "store", DontCare = 1 => "dont_care", Discard = 2 => "discard" }
}

tokens! {
    /// How a pass uses an attachment. Only `read` on depth has an effect: it makes it read-only.
    AttachmentAccess { Write = 0 => "write", Read = 1 => "read", ReadWrite = 2 => "read_write" }
}

tokens! {
    /// The stage before a barrier.
    ProducerStage { Compute => "COMPUTE" }
}

tokens! {
    /// The access before a barrier.
    ProducerAccess { StorageWrite => "STORAGE_WRITE" }
}

tokens! {
    /// The stage after a barrier.
    ConsumerStage { VertexInput => "VERTEX_INPUT", Copy => "COPY" }
}

tokens! {
    /// The access after a barrier.
    ConsumerAccess { VertexRead => "VERTEX_READ", CopyRead => "COPY_READ" }
}

records! {
    /// Opens an encoder.
    BeginCommandEncoder { id: Id } optional { label: String };

    /// Turns an encoder into a command buffer.
    FinishCommandEncoder { encoder_id: Id, command_buffer_id: Id };

    /// A colour attachment. Texture id 0 is the presentation target.
    #[derive(Copy)]
    PassColorAttachment { texture_id: Id, load_op: LoadOp, store_op: StoreOp } optional {
        resolve_target_texture_id: Option<Id>,
        access: Option<AttachmentAccess>,
        /// When absent, zeros.
        clear_value: Option<Color>,
    };

    /// A depth and stencil attachment. Texture id 0 is a `depth32float` that the runtime supplies.
    /// Absent operations load and store.
    #[derive(Copy, Default)]
    PassDepthStencilAttachment { texture_id: Id } optional {
        depth_load_op: Option<LoadOp>,
        depth_store_op: Option<StoreOp>,
        access: Option<AttachmentAccess>,
        /// When absent, 1.
        depth_clear_value: Option<f32>,
        stencil_load_op: Option<LoadOp>,
        stencil_store_op: Option<StoreOp>,
        stencil_clear_value: u32,
    };

    /// A pass's first viewport. The depth range defaults to 0 and 1.
    #[derive(Copy)]
    PassViewport { x: f32, y: f32, width: f32, height: f32 } optional {
        min_depth: Option<f32>,
        max_depth: Option<f32>,
    };

    /// A rectangle whose edges need not be whole numbers.
    #[derive(Copy)]
    FloatRect { x: f32, y: f32, width: f32, height: f32 };

    /// Opens a render pass. The viewport and scissor default to the render area, and that to the
    /// whole of the attachments.
    #[derive(Default)]
    BeginRenderPass { id: Id, encoder_id: Id, color_attachments: Vec<PassColorAttachment> } optional {
        depth_stencil_attachment: Option<PassDepthStencilAttachment>,
        render_area: Option<Rect>,
        /// Datoviz's dialect: the render area as fractions of the attachments' size.
        render_area_fraction: Option<FloatRect>,
        viewport: Option<PassViewport>,
        scissor: Option<FloatRect>,
        label: String,
    };

    /// Ends a render pass.
    EndRenderPass { pass_id: Id };

    /// Opens a compute pass.
    BeginComputePass { id: Id, encoder_id: Id } optional { label: String };

    /// Ends a compute pass.
    EndComputePass { pass_id: Id };

    /// Chooses the pipeline. All else that is bound stays bound.
    SetPipeline { pass_id: Id, pipeline_id: Id };

    /// Binds a vertex buffer.
    SetVertexBuffer { pass_id: Id, slot: u32, buffer_id: Id, offset: u64 } optional {
        size: Option<u64>,
    };

    /// Binds the index buffer.
    SetIndexBuffer { pass_id: Id, buffer_id: Id, index_format: IndexFormat, offset: u64 } optional {
        size: Option<u64>,
    };

    /// Binds a group. Dynamic offsets follow the order in which the layout declared its entries.
    SetBindGroup { pass_id: Id, slot: u32, bind_group_id: Id } optional { dynamic_offsets: Vec<u64> };

    /// Sets the viewport.
    SetViewport {
        pass_id: Id,
        x: f32,
        y: f32,
        width: f32,
        height: f32,
        min_depth: f32,
        max_depth: f32,
    };

    /// Sets the scissor, which is clipped to the render area.
    SetScissor { pass_id: Id, x: i32, y: i32, width: u32, height: u32 };

    /// Sets the colour of the `constant` blend factors.
    SetBlendConstant { pass_id: Id, color: Color };

    /// Sets the value that the stencil test compares and writes.
    SetStencilReference { pass_id: Id, reference: u32 };

    /// Draws consecutive vertices.
    Draw {
        pass_id: Id,
        vertex_count: u32,
        instance_count: u32,
        first_vertex: u32,
        first_instance: u32,
    };

    /// Draws the vertices that the index buffer names.
    DrawIndexed {
        pass_id: Id,
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        base_vertex: i32,
        first_instance: u32,
    };

    /// Runs a grid of workgroups.
    DispatchWorkgroups {
        pass_id: Id,
        /// Workgroups across. Each side is at most `max_compute_workgroups_per_dimension`.
        x: u32,
        /// Workgroups down.
        y: u32,
        /// Workgroups deep.
        z: u32,
    };

    /// A marker that is checked and then ignored, since every barrier is derived.
    ResourceBarrier {
        encoder_id: Id,
        buffer_id: Id,
        src_stage: ProducerStage,
        src_access: ProducerAccess,
        dst_stage: ConsumerStage,
        dst_access: ConsumerAccess,
    } optional {
        offset: u64,
        /// 0 reaches to the end of the buffer.
        size: u64,
    };

    /// Copies bytes between buffers.
    CopyBufferToBuffer {
        encoder_id: Id,
        src_buffer_id: Id,
        src_offset: u64,
        dst_buffer_id: Id,
        dst_offset: u64,
        size: u64,
    };

    /// Copies texels from a buffer into a texture.
    CopyBufferToTexture {
        encoder_id: Id,
        src_buffer_id: Id,
        src_offset: u64,
        bytes_per_row: u64,
        rows_per_image: u32,
        dst_texture_id: Id,
        dst_mip_level: u32,
        dst_origin: Origin3d,
        size: Extent3d,
    };

    /// Copies texels from a texture into a buffer, leaving the padding between rows untouched.
    CopyTextureToBuffer {
        encoder_id: Id,
        src_texture_id: Id,
        src_mip_level: u32,
        src_origin: Origin3d,
        size: Extent3d,
        dst_buffer_id: Id,
        dst_offset: u64,
        bytes_per_row: u64,
        rows_per_image: u32,
    };

    /// Copies texels between textures.
    CopyTextureToTexture {
        encoder_id: Id,
        src_texture_id: Id,
        src_mip_level: u32,
        src_origin: Origin3d,
        dst_texture_id: Id,
        dst_mip_level: u32,
        dst_origin: Origin3d,
        size: Extent3d,
    };
}
