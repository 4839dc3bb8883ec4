//! The commands that create, fill and destroy objects.

use drp2_core::{
    AnyHandle, Command, Extent3d, Id, Object, SamplerDesc, ShaderStages, Slot, Span, TexelLayout,
    TextureDesc, TextureUsage,
    command::*,
    info::{Bound, PipelineLayout, View},
    kind,
    list::TextureBox,
};

use super::Scribe;

impl Scribe {
    pub(super) fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) {
        let ((id, label), size, usage) = (self.name(buffer), buffer.size_bytes, buffer.usage);
        self.write(Command::CreateBuffer(CreateBuffer { id, size, usage, label }));
    }

    pub(super) fn create_texture(&mut self, texture: &Object<kind::Texture>) {
        let (id, label) = self.name(texture);
        let TextureDesc { dimension, size, format, usage, mip_level_count, sample_count } =
            **texture;
        let Extent3d { width, height, depth } = size;
        self.textures.insert(texture.slot(), **texture);
        self.write(Command::CreateTexture(Box::new(CreateTexture {
            id,
            dimension,
            width,
            height,
            depth,
            format,
            // A read replays as a copy.
            usage: usage | TextureUsage::COPY_SRC,
            mip_level_count,
            sample_count,
            color_role: None,
            label,
        })));
    }

    pub(super) fn create_sampler(&mut self, sampler: &Object<kind::Sampler>) {
        let (id, label) = self.name(sampler);
        let SamplerDesc { mag_filter, min_filter, mipmap_filter, compare, .. } = **sampler;
        let [address_mode_u, address_mode_v, address_mode_w] = sampler.address_modes;
        self.write(Command::CreateSampler(Box::new(CreateSampler {
            id,
            mag_filter,
            min_filter,
            mipmap_filter,
            address_mode_u,
            address_mode_v,
            address_mode_w,
            lod_min_clamp: sampler.lod_min_clamp,
            lod_max_clamp: Some(sampler.lod_max_clamp),
            compare,
            max_anisotropy: Some(sampler.max_anisotropy),
            label,
        })));
    }

    pub(super) fn create_shader_module(&mut self, shader: &Object<kind::ShaderModule>) {
        let ((id, label), (code, entry_point)) = (self.name(shader), (*shader.source).clone());
        self.write(Command::CreateShaderModule(Box::new(CreateShaderModule {
            id,
            stage: shader.stage,
            format: shader.format,
            entry_point,
            code,
            required_features: Vec::new(),
            builtin_family: None,
            builtin_variant: None,
            builtin_version: None,
            label,
        })));
    }

    /// The entries are in binding order, as the dynamic offsets of a command list are.
    pub(super) fn create_bind_group_layout(&mut self, layout: &Object<kind::BindGroupLayout>) {
        let ((id, label), entries) = (self.name(layout), layout.entries.clone());
        let command = CreateBindGroupLayout { id, entries, label };
        self.write(Command::CreateBindGroupLayout(Box::new(command)));
    }

    pub(super) fn create_bind_group(&mut self, group: &Object<kind::BindGroup>) {
        let (id, label) = self.name(group);
        let elements = group.entries().flat_map(|(entry, bound)| {
            (0..).zip(bound.elements()).map(move |(element, bound)| (entry, element, bound))
        });
        let entries = elements.map(|(entry, element, bound)| {
            let (resource_kind, resource_id, range) = match bound {
                Bound::Buffer { buffer, offset_bytes, size_bytes } => {
                    let range = Some((*offset_bytes, *size_bytes));
                    (ResourceKind::Buffer, self.id(buffer.slot()), range)
                }
                Bound::Sampler(sampler) => (ResourceKind::Sampler, self.id(sampler.slot()), None),
                Bound::Texture { texture, view, .. } => {
                    (ResourceKind::TextureView, self.create_view(id, texture.slot(), *view), None)
                }
                Bound::Array(_) => unreachable!("arrays do not nest"),
            };
            let (binding, binding_type) = (entry.binding, entry.binding_type);
            let (offset, size) = range.unzip();
            GroupEntry { binding, binding_type, resource_kind, resource_id, offset, size, element }
        });
        let (entries, bind_group_layout_id) = (entries.collect(), self.id(group.layout.slot()));
        let command = CreateBindGroup { id, bind_group_layout_id, entries, label };
        self.write(Command::CreateBindGroup(Box::new(command)));
    }

    /// A view that lives until the views of `owner` are destroyed.
    pub(super) fn create_view(
        &mut self,
        owner: Id,
        texture: Slot<kind::Texture>,
        view: View,
    ) -> Id {
        let (id, View { format, dimension, aspect, subresources: part }) = (self.fresh_id(), view);
        self.views.entry(owner).or_default().push(id);
        self.write(Command::CreateTextureView(Box::new(CreateTextureView {
            id,
            texture_id: self.id(texture),
            format,
            dimension,
            aspect,
            mip_range: Some(Span { base: part.first_mip, count: part.mip_count }),
            layer_range: Some(Span { base: part.first_layer, count: part.layer_count }),
            label: String::new(),
        })));
        id
    }

    fn layout_ids(&self, layout: &PipelineLayout) -> Vec<Id> {
        layout.groups.iter().map(|group| self.id(group.layout.slot())).collect()
    }

    pub(super) fn create_render_pipeline(&mut self, pipeline: &Object<kind::RenderPipeline>) {
        let ((id, label), state) = (self.name(pipeline), pipeline.state.clone());
        self.write(Command::CreateRenderPipeline(Box::new(CreateRenderPipeline {
            id,
            vertex_shader_module_id: self.id(pipeline.vertex.slot()),
            fragment_shader_module_id: pipeline.fragment.as_ref().map(|it| self.id(it.slot())),
            bind_group_layout_ids: self.layout_ids(&pipeline.layout),
            push_constant_ranges: push_constant_ranges(&pipeline.layout),
            vertex_buffer_slots: state.vertex_buffers.len() as u32,
            vertex_buffers: Some(state.vertex_buffers),
            topology: state.topology,
            cull_mode: state.cull_mode,
            front_face: state.front_face,
            multisample: Some(Multisample {
                sample_count: state.sample_count,
                alpha_to_coverage_enabled: state.alpha_to_coverage,
            }),
            depth_stencil: state.depth_stencil,
            color_targets: Some(state.color_targets),
            label,
            ..CreateRenderPipeline::default()
        })));
    }

    pub(super) fn create_compute_pipeline(&mut self, pipeline: &Object<kind::ComputePipeline>) {
        let (id, label) = self.name(pipeline);
        self.write(Command::CreateComputePipeline(Box::new(CreateComputePipeline {
            id,
            compute_shader_module_id: self.id(pipeline.shader.slot()),
            bind_group_layout_ids: self.layout_ids(&pipeline.layout),
            push_constant_ranges: push_constant_ranges(&pipeline.layout),
            label,
        })));
    }

    pub(super) fn create_query_set(&mut self, set: &Object<kind::QuerySet>) {
        let ((id, label), r#type, count) = (self.name(set), set.query_type, set.count);
        self.write(Command::CreateQuerySet(CreateQuerySet { id, r#type, count, label }));
    }

    pub(super) fn destroy(&mut self, object: AnyHandle) {
        macro_rules! kinds {
            ($($kind:ident => $command:ident.$field:ident,)*) => {$(
                if let Some(handle) = object.downcast::<kind::$kind>() {
                    let $field = self.id(handle.slot());
                    self.write(Command::$command($command { $field }));
                }
            )*};
        }
        kinds! {
            Buffer => DestroyBuffer.buffer_id,
            Texture => DestroyTexture.texture_id,
            Sampler => DestroySampler.id,
            ShaderModule => DestroyShaderModule.shader_module_id,
            BindGroupLayout => DestroyBindGroupLayout.bind_group_layout_id,
            BindGroup => DestroyBindGroup.bind_group_id,
            RenderPipeline => DestroyRenderPipeline.render_pipeline_id,
            ComputePipeline => DestroyComputePipeline.compute_pipeline_id,
            QuerySet => DestroyQuerySet.query_set_id,
            Recording => DestroyRecording.recording_id,
        }
        let group = object.downcast::<kind::BindGroup>().map(|it| self.id(it.slot()));
        let recording = object.downcast::<kind::Recording>().map(|it| self.id(it.slot()));
        group.or(recording).into_iter().for_each(|owner| self.destroy_views(owner));
    }

    pub(super) fn destroy_views(&mut self, owner: Id) {
        for id in self.views.remove(&owner).unwrap_or_default() {
            self.write(Command::DestroyTextureView(DestroyTextureView { id }));
        }
    }

    pub(super) fn write_buffer(&mut self, buffer: Slot<kind::Buffer>, offset: u64, data: &[u8]) {
        let (buffer_id, size) = (self.id(buffer), data.len() as u64);
        self.write(Command::WriteBuffer(WriteBuffer {
            buffer_id,
            offset,
            size,
            data: data.into(),
        }));
    }

    pub(super) fn write_texture(&mut self, region: TextureBox, layout: TexelLayout, data: &[u8]) {
        let TextureBox { texture, mip_level, origin, size } = region;
        let length = layout.footprint_bytes(self.textures[texture].format, size) as usize;
        self.write(Command::WriteTexture(Box::new(WriteTexture {
            texture_id: self.id(texture),
            mip_level,
            origin,
            size,
            bytes_per_row: layout.bytes_per_row,
            rows_per_image: layout.rows_per_image,
            data: data[layout.offset_bytes as usize..][..length].into(),
        })));
    }
}

fn push_constant_ranges(layout: &PipelineLayout) -> Vec<PushConstantRange> {
    let (stages, size) = (ShaderStages::all(), layout.push_constant_bytes);
    Vec::from_iter((size > 0).then_some(PushConstantRange { stages, offset: 0, size }))
}
