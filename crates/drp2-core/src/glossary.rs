//! What DRP2's field names mean. Each means the same wherever it appears, so it is explained once.

/// The documentation of a field of `records!`, unless it has its own. An unknown name does not compile.
#[rustfmt::skip]
macro_rules! glossary {
    ($field:ident $(#[$own:meta])+) => { "" };

    // Ids
    (id) => { "The client's id for the object." };
    (pass_id) => { "An open pass." };
    (encoder_id) => { "An open encoder, with no pass open." };
    (command_buffer_id) => { "The command buffer, which can be used once." };
    (command_buffer_ids) => { "The command buffers, in the order in which they run. Each is used up." };
    (submission_id) => { "The client's number for a `QueueSubmit`. It is not in the namespace of object ids." };
    (buffer_id) => { "A live buffer." };
    (texture_id) => { "A live texture." };
    (shader_module_id) => { "A live shader module." };
    (bind_group_id) => { "A live bind group." };
    (bind_group_layout_id) => { "A live bind group layout." };
    (pipeline_id) => { "A render pipeline in a render pass, and a compute pipeline in a compute pass." };
    (render_pipeline_id) => { "A live render pipeline." };
    (compute_pipeline_id) => { "A live compute pipeline." };
    (query_set_id) => { "A live query set." };
    (recording_id) => { "A live recording." };
    (label) => { "A name for errors and debuggers. It may be empty." };

    // Sizes and places
    (offset) => { "In bytes from the start." };
    (size) => { "In bytes, or in texels if it is an `Extent3d`. `None` reaches to the end." };
    (x) => { "In pixels or texels from the left edge." };
    (y) => { "In pixels or texels from the top edge." };
    (z) => { "The slice of a 3D texture, or the layer of any other." };
    (width) => { "In pixels or texels." };
    (height) => { "In pixels or texels." };
    (depth) => { "The slices of a 3D texture, or the layers of any other." };
    (base) => { "The first one, counted from 0." };
    (count) => { "How many there are." };
    (origin) => { "The first texel of the box." };
    (mip_level) => { "Counted from 0, the largest." };
    (bytes_per_row) => { "From the start of one row of texels or blocks to the next." };
    (rows_per_image) => { "The rows from the start of one layer or slice to the next." };
    (data) => { "The bytes, which JSON carries as base64." };
    (r) => { "Red." };
    (g) => { "Green." };
    (b) => { "Blue." };
    (a) => { "Alpha, where 1 is opaque." };

    // Buffers, textures and samplers
    (usage) => { "All that it will be used for. Any other use is refused." };
    (format) => { "How its texels or its code are encoded." };
    (dimension) => { "Its shape." };
    (aspect) => { "Whether it shows depth, stencil or all that the format has." };
    (mip_level_count) => { "At least 1. Each level is half the size of the one before." };
    (sample_count) => { "Samples in each pixel: 1, or a power of two that the format supports." };
    (mip_range) => { "The mip levels that it shows. When absent, all." };
    (layer_range) => { "The layers that it shows. When absent, all." };
    (color_role) => { "What its values mean. It changes nothing." };
    (mag_filter) => { "For a texel that is larger than a pixel." };
    (min_filter) => { "For a texel that is smaller than a pixel." };
    (mipmap_filter) => { "Between mip levels." };
    (address_mode_u) => { "What lies beyond the left and right edges." };
    (address_mode_v) => { "What lies beyond the top and bottom edges." };
    (address_mode_w) => { "What lies beyond the first and last slices." };
    (lod_min_clamp) => { "The lowest mip level that is sampled." };
    (lod_max_clamp) => { "The highest mip level that is sampled. When absent, 32." };
    (compare) => { "When the comparison with a depth or stencil value passes." };
    (max_anisotropy) => { "When absent, 1. Above that, all three filters must be linear." };

    // Bindings
    (entries) => { "One for each binding, in any order." };
    (binding) => { "The shader's `@binding`." };
    (binding_type) => { "The kind of resource that the binding takes." };
    (resource_kind) => { "The kind of object that `resource_id` names." };
    (resource_id) => { "A live buffer, texture, view or sampler." };
    (bind_group_layout_ids) => { "The layout of each bind group, by slot." };
    (slot) => { "Which of the pipeline's vertex buffers or bind groups it is, counted from 0." };
    (dynamic_offsets) => { "In bytes, one for each dynamic binding." };
    (push_constant_ranges) => { "The parts of the push constants that its stages may read." };
    (stages) => { "The stages that may read it." };

    // Shaders and pipelines
    (stage) => { "The stage that it runs in." };
    (entry_point) => { "The name of a function of that stage. In GLSL it is `main`." };
    (code) => { "Text for WGSL and GLSL, and binary for SPIR-V." };
    (required_features) => { "What the device must offer for the shader to be accepted." };
    (builtin_family) => { "Datoviz's name for a family of shaders. It changes nothing." };
    (builtin_variant) => { "Datoviz's name for one of the family. It changes nothing." };
    (builtin_pipeline) => { "Datoviz's name for the pipeline. It changes nothing." };
    (builtin_version) => { "The version of what Datoviz has named. It changes nothing." };
    (vertex_shader_module_id) => { "A shader module of the vertex stage." };
    (compute_shader_module_id) => { "A shader module of the compute stage." };
    (vertex_buffer_slots) => { "How many vertex buffers must be bound, from slot 0." };
    (array_stride) => { "In bytes, and a multiple of 4. With 0, the first element repeats." };
    (attributes) => { "The shader inputs in each element." };
    (step_mode) => { "By default, there is an element for each vertex." };
    (topology) => { "By default, a list of triangles." };
    (cull_mode) => { "By default, no face is dropped." };
    (front_face) => { "By default, counter-clockwise." };
    (multisample) => { "When absent, `sample_count` decides, or there is one sample." };
    (alpha_to_coverage_enabled) => { "Whether a fragment's alpha decides how many samples it covers." };
    (depth_stencil) => { "When absent, there are no such tests." };
    (src_factor) => { "Multiplies the fragment's value." };
    (dst_factor) => { "Multiplies the attachment's value." };
    (operation) => { "Combines the two products." };
    (blend) => { "`None` replaces the attachment's value." };
    (write_mask) => { "By default, every channel is written." };
    (fail_op) => { "For a fragment that fails the stencil test." };
    (depth_fail_op) => { "For a fragment that passes the stencil test and fails the depth test." };
    (pass_op) => { "For a fragment that passes both tests." };
    (depth_write_enabled) => { "Whether fragments that pass write their depth. By default they do not." };
    (depth_compare) => { "When a fragment's depth passes against the attachment's. By default, always." };
    (stencil_front) => { "For front faces, points and lines." };
    (stencil_back) => { "For back faces." };

    // Passes
    (color_attachments) => { "By the fragment shader's `@location`. All attachments have one size." };
    (depth_stencil_attachment) => { "Needed by pipelines that test depth or stencil." };
    (load_op) => { "What the render area holds when the pass begins." };
    (store_op) => { "What the render area holds after the pass." };
    (resolve_target_texture_id) => { "A texture with one sample, which receives the average of the attachment's." };
    (access) => { "Only `read`, on depth, has an effect: it makes the attachment read-only." };
    (depth_load_op) => { "When absent, depth is loaded." };
    (depth_store_op) => { "When absent, depth is stored." };
    (stencil_load_op) => { "When absent, stencil values are loaded." };
    (stencil_store_op) => { "When absent, stencil values are stored." };
    (stencil_clear_value) => { "Its lowest 8 bits count. When absent, 0." };
    (render_area) => { "The only pixels that the pass changes." };
    (viewport) => { "Where clip space lands, until a `SetViewport`." };
    (scissor) => { "The pixels that draws may change, until a `SetScissor`." };
    (min_depth) => { "Where depth 0 of clip space lands, from 0 to 1." };
    (max_depth) => { "Where depth 1 of clip space lands, from 0 to 1." };
    (color) => { "In linear light." };
    (reference) => { "Its lowest 8 bits count. A pass starts with 0." };
    (index_format) => { "The width of each index." };
    (vertex_count) => { "With 0, nothing is drawn." };
    (index_count) => { "With 0, nothing is drawn." };
    (instance_count) => { "How many times the vertices are drawn." };
    (first_vertex) => { "Counted from the offset at which each vertex buffer was bound." };
    (first_index) => { "Counted from the offset at which the index buffer was bound." };
    (first_instance) => { "The index of the first instance." };
    (base_vertex) => { "Added to each index." };
    (count_offset) => { "In bytes, and a multiple of 4." };
    (r#type) => { "What each query measures." };
    (query_index) => { "Its place in the set, counted from 0." };
    (first_query) => { "The place in the set of the first to be written." };
    (query_count) => { "How many are written, at 8 bytes each." };

    // Copies and barriers
    (src_buffer_id) => { "The buffer that is read." };
    (src_offset) => { "In bytes from the start of the source." };
    (src_texture_id) => { "The texture that is read." };
    (src_mip_level) => { "The level that is read." };
    (src_origin) => { "The first texel that is read." };
    (dst_buffer_id) => { "The buffer that is written." };
    (dst_offset) => { "In bytes from the start of the destination." };
    (dst_texture_id) => { "The texture that is written." };
    (dst_mip_level) => { "The level that is written." };
    (dst_origin) => { "The first texel that is written." };
    (src_stage) => { "The stage that wrote the buffer." };
    (src_access) => { "How it was written." };
    (dst_stage) => { "The stage that will read the buffer." };
    (dst_access) => { "How it will be read." };

    // The handshake and replies
    (version) => { "The version of DRP2 that the sender speaks." };
    (major) => { "Any but 2 is refused." };
    (minor) => { "Any is accepted." };
    (patch) => { "Any is accepted." };
    (client_name) => { "For people to read. It may be empty." };
    (renderer_name) => { "For people to read. It may be empty." };
    (requested_features) => { "The profile and the extensions that the client asks for." };
    (enabled_features) => { "The profile and the extensions that the renderer grants." };
    (status) => { "After `error`, only an `Error` command may follow." };
    (message) => { "What went wrong and the way out, for people to read." };
    (failed_cmd) => { "The name of the command that was refused." };
    (failed_id) => { "The id of the object at fault." };
    (readbacks) => { "Ranges of buffers, as they are once the submission has run." };
    (state) => { "What has become of the submission." };
}
