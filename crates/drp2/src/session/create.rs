//! Commands that create objects and write to them.

use drp2_core::{
    AnyHandle, Backend, BindGroupEntry, BindGroupLayout, BindingResource, BufferSlice, ColorTarget,
    Command, ComputePipelineDesc, Extent3d, Handle, Id, Kind, ObjectKind, RenderPipelineDesc,
    RenderState, Result, SamplerDesc, ShaderDesc, ShaderFormat, ShaderSource, Subject, TexelLayout,
    Texture, TextureDesc, TextureRegion, TextureViewDesc, command::*, require,
};
use drp2_validate::{binding, buffer, pipeline, shader};
use smallvec::SmallVec;

use super::{
    DUPLICATE_ID, FIELDS_DISAGREE, Profile, RESERVED_ID, Session, dependents::Recipe, ids::Named,
};

/// The kind and id of what a command brings to life.
pub(super) fn new_object(command: &Command) -> Option<(ObjectKind, Id)> {
    Some(match command {
        Command::CreateBuffer(c) => (ObjectKind::Buffer, c.id),
        Command::CreateTexture(c) => (ObjectKind::Texture, c.id),
        Command::CreateSampler(c) => (ObjectKind::Sampler, c.id),
        Command::CreateTextureView(c) => (ObjectKind::TextureView, c.id),
        Command::CreateBindGroupLayout(c) => (ObjectKind::BindGroupLayout, c.id),
        Command::CreateBindGroup(c) => (ObjectKind::BindGroup, c.id),
        Command::CreateShaderModule(c) => (ObjectKind::ShaderModule, c.id),
        Command::CreateRenderPipeline(c) => (ObjectKind::RenderPipeline, c.id),
        Command::CreateComputePipeline(c) => (ObjectKind::ComputePipeline, c.id),
        Command::BeginCommandEncoder(c) => (ObjectKind::Encoder, c.id),
        _ => return None,
    })
}

impl<B: Backend> Session<B> {
    /// Runs a command that creates or writes.
    pub(super) fn create(&mut self, command: &Command) -> Result {
        let Some((kind, id)) = new_object(command) else { return self.write(command) };
        let fresh = self.require_fresh(kind, id);
        // DRP2 looks at the new id after the ids that a command refers to, and these have none.
        let stands_alone = matches!(
            kind,
            ObjectKind::Buffer
                | ObjectKind::Texture
                | ObjectKind::Sampler
                | ObjectKind::ShaderModule
        );
        if stands_alone {
            fresh.clone()?;
        }
        let object = self.build(command)?;
        if let Err(error) = fresh {
            self.device.try_release_any(object);
            return Err(error);
        }
        let id = if kind == ObjectKind::Texture { self.texture_id(id) } else { id };
        self.name_object(id, object, Recipe::of(command, |id| self.texture_id(id)));
        Ok(())
    }

    /// Refuses an id that a new `kind` cannot take.
    pub(super) fn require_fresh(&self, kind: ObjectKind, id: Id) -> Result {
        use ObjectKind::{BindGroup, Buffer, Sampler, Texture};
        let is_target = self.texture_id(id) == TARGET_ID;
        require!(
            !is_target || (id != TARGET_ID && kind == Texture),
            RESERVED_ID.on(Subject::numbered(kind, id))
        );
        let live = self.ids.get(self.texture_id(id)).map(Named::kind);
        let suits_datoviz = live.is_none_or(|live| {
            live == kind && matches!(kind, Buffer | Texture | Sampler | BindGroup)
        });
        let is_fresh = match self.profile {
            Profile::Datoviz => suits_datoviz,
            _ => !self.ids.is_used(id),
        };
        require!(is_fresh, {
            let error = DUPLICATE_ID.on(Subject::numbered(kind, id));
            let error = match live {
                Some(live) => error.detail(format_args!("it names a live {live}")),
                None => error.detail("what it named is gone"),
            };
            if suits_datoviz { error.hint(Profile::Datoviz.hint()) } else { error }
        });
        Ok(())
    }

    /// The handle of a live object, which is built again first if it is dormant.
    #[inline]
    pub(super) fn object<K: Kind>(&mut self, id: Id) -> Result<Handle<K>> {
        match self.ids.find(id) {
            Some(handle) => Ok(handle),
            None => self.wake(K::KIND, id).and_then(|()| self.ids.handle(id)),
        }
    }

    #[cold]
    fn wake(&mut self, kind: ObjectKind, id: Id) -> Result {
        if self.ids.get(id) == Some(Named::Dormant(kind))
            && let Some(recipe) = self.dependents.recipe(id)
        {
            let object = self.build(&recipe.command());
            let object =
                object.map_err(|error| error.with("needed by", Subject::numbered(kind, id)))?;
            self.ids.set(id, Named::Object(object));
            self.dependents.mark_built(id);
        }
        Ok(())
    }

    pub(super) fn texture(&self, id: Id) -> Result<Texture> {
        self.ids.handle(self.texture_id(id))
    }

    fn build(&mut self, command: &Command) -> Result<AnyHandle> {
        match command {
            Command::CreateBuffer(c) => {
                self.device.create_buffer(&c.label, c.size, c.usage).map(Handle::erase)
            }
            Command::CreateTexture(c) => {
                self.device.create_texture(&c.label, &texture_desc(c)).map(Handle::erase)
            }
            Command::CreateSampler(c) => {
                self.device.create_sampler(&c.label, &sampler_desc(c)).map(Handle::erase)
            }
            Command::CreateBindGroupLayout(c) => {
                self.device.create_bind_group_layout(&c.label, &c.entries).map(Handle::erase)
            }
            Command::CreateTextureView(c) => self.build_view(c),
            Command::CreateBindGroup(c) => self.build_group(c),
            Command::CreateShaderModule(c) => self.build_shader(c),
            Command::CreateRenderPipeline(c) => self.build_render_pipeline(c),
            Command::CreateComputePipeline(c) => {
                let shader = self.ids.handle(c.compute_shader_module_id)?;
                let bind_group_layouts = &self.layouts(&c.bind_group_layout_ids)?;
                let desc = ComputePipelineDesc { shader, bind_group_layouts };
                self.device.create_compute_pipeline(&c.label, &desc).map(Handle::erase)
            }
            _ => Err(unknown(command)),
        }
    }

    fn build_view(&mut self, c: &CreateTextureView) -> Result<AnyHandle> {
        let texture = self.texture(c.texture_id)?;
        let CreateTextureView { aspect, mip_range, layer_range, .. } = *c;
        let (format, dimension) = (Some(c.format), Some(c.dimension));
        let desc = TextureViewDesc { format, dimension, aspect, mip_range, layer_range };
        self.device.create_texture_view(&c.label, texture, &desc).map(Handle::erase)
    }

    fn build_group(&mut self, c: &CreateBindGroup) -> Result<AnyHandle> {
        let about = |error: drp2_core::Error| {
            error.about(Subject::labelled(ObjectKind::BindGroup, &c.label))
        };
        let layout: BindGroupLayout = self.ids.handle(c.bind_group_layout_id)?;
        let declared = self.device.objects().get(layout)?;
        let suits = |given: &GroupEntry, wanted| given.binding_type == wanted;
        let matched = binding::match_entries(declared, &c.entries, |given| (given.binding, 0), suits)
            .map_err(about)?;
        for (given, entry) in matched.into_iter().zip(&declared.entries) {
            require!(given.offset.is_some() || !entry.has_dynamic_offset, {
                let error = binding::DYNAMIC_BINDING_RANGE.error();
                about(error.detail(format_args!("binding {}", entry.binding)))
            });
        }
        let mut entries = SmallVec::<[_; 8]>::new();
        for &GroupEntry { binding, resource_kind, resource_id: id, offset, size, .. } in &c.entries
        {
            let resource = match resource_kind {
                ResourceKind::Buffer => BindingResource::Buffer(BufferSlice {
                    buffer: self.ids.handle(id)?,
                    offset_bytes: offset.unwrap_or(0),
                    size_bytes: size,
                }),
                ResourceKind::Texture => BindingResource::Texture(self.texture(id)?),
                ResourceKind::TextureView => BindingResource::TextureView(self.object(id)?),
                ResourceKind::Sampler => BindingResource::Sampler(self.ids.handle(id)?),
            };
            entries.push(BindGroupEntry::new(binding, resource));
        }
        let is_dialect =
            self.profile != Profile::Datoviz && c.entries.iter().any(|entry| entry.size == Some(0));
        let group = self.device.create_bind_group(&c.label, layout, &entries);
        group.map(Handle::erase).map_err(|error| match error.rule == binding::BINDING_EMPTY {
            true if is_dialect => error.hint(
                "leave out `size` to bind the rest of the buffer, as the datoviz profile does for 0",
            ),
            _ => error,
        })
    }

    fn build_shader(&mut self, c: &CreateShaderModule) -> Result<AnyHandle> {
        let needs_fp64 = c.required_features.contains(&RequiredFeature::Fp64);
        shader::check_support(self.device.capabilities(), c.format, needs_fp64)
            .map_err(|error| error.about(Subject::labelled(ObjectKind::ShaderModule, &c.label)))?;
        let source = match (&c.code, c.format) {
            (ShaderCode::Binary(bytes), _) => ShaderSource::Spirv(bytes),
            (ShaderCode::Text(text), ShaderFormat::Glsl) => ShaderSource::Glsl(text),
            (ShaderCode::Text(text), _) => ShaderSource::Wgsl(text),
        };
        let desc = ShaderDesc { stage: c.stage, source, entry_point: &c.entry_point };
        self.device.create_shader_module(&c.label, &desc).map(Handle::erase)
    }

    fn layouts(&self, ids: &[Id]) -> Result<Vec<BindGroupLayout>> {
        ids.iter().map(|&id| self.ids.handle(id)).collect()
    }

    fn build_render_pipeline(&mut self, c: &CreateRenderPipeline) -> Result<AnyHandle> {
        let vertex = self.ids.handle(c.vertex_shader_module_id)?;
        let fragment = Some(self.ids.handle(c.fragment_shader_module_id)?);
        let bind_group_layouts = &self.layouts(&c.bind_group_layout_ids)?;
        let state = render_state(&self.device.capabilities().limits, c).map_err(|error| {
            error.about(Subject::labelled(ObjectKind::RenderPipeline, &c.label))
        })?;
        let desc = RenderPipelineDesc { vertex, fragment, bind_group_layouts, state };
        self.device.create_render_pipeline(&c.label, &desc).map(Handle::erase)
    }

    fn write(&mut self, command: &Command) -> Result {
        match command {
            Command::WriteBuffer(c) => {
                let handle = self.ids.handle(c.buffer_id)?;
                if c.data.len() as u64 != c.size {
                    let buffer = self.device.objects().get(handle)?;
                    buffer::check_write(buffer, c.offset, c.size)?;
                    let error =
                        FIELDS_DISAGREE.on(buffer).detail("`size` and the length of `data`");
                    return Err(error.expected(c.size, c.data.len()));
                }
                self.device.write_buffer(handle, c.offset, &c.data)
            }
            Command::WriteTexture(c) => {
                let WriteTexture { mip_level, origin, bytes_per_row, rows_per_image, .. } = **c;
                let (texture, size) = (self.texture(c.texture_id)?, Some(c.size));
                let region = TextureRegion { texture, mip_level, origin, size };
                let layout = TexelLayout { offset_bytes: 0, bytes_per_row, rows_per_image };
                self.device.write_texture_strided(region, layout, &c.data)
            }
            _ => Err(unknown(command)),
        }
    }
}

fn unknown(command: &Command) -> drp2_core::Error {
    schema::UNKNOWN_COMMAND.error().detail(command.name())
}

fn texture_desc(c: &CreateTexture) -> TextureDesc {
    let CreateTexture { dimension, format, usage, mip_level_count, sample_count, .. } = *c;
    let size = Extent3d { width: c.width, height: c.height, depth: c.depth };
    TextureDesc { dimension, size, format, usage, mip_level_count, sample_count }
}

fn sampler_desc(c: &CreateSampler) -> SamplerDesc {
    let CreateSampler { mag_filter, min_filter, mipmap_filter, lod_min_clamp, compare, .. } = *c;
    let default = SamplerDesc::default();
    SamplerDesc {
        mag_filter,
        min_filter,
        mipmap_filter,
        address_modes: [c.address_mode_u, c.address_mode_v, c.address_mode_w],
        lod_min_clamp,
        lod_max_clamp: c.lod_max_clamp.unwrap_or(default.lod_max_clamp),
        compare,
        max_anisotropy: c.max_anisotropy.unwrap_or(default.max_anisotropy),
    }
}

fn render_state(limits: &drp2_core::Limits, c: &CreateRenderPipeline) -> Result<RenderState> {
    let slots = c.vertex_buffer_slots as usize;
    let described = c.vertex_buffers.as_ref().map_or(slots, Vec::len);
    require!(described == slots, {
        let fields = "`vertex_buffer_slots` and the length of `vertex_buffers`";
        FIELDS_DISAGREE.error().detail(fields).expected(slots, described)
    });
    let nested_count = c.multisample.map(|multisample| multisample.sample_count);
    let sample_count = c.sample_count.or(nested_count).unwrap_or(1);
    require!(nested_count.is_none_or(|count| count == sample_count), {
        let error = FIELDS_DISAGREE.error().detail("`sample_count` and `multisample`");
        error.expected(sample_count, nested_count.unwrap_or(1))
    });
    pipeline::check_vertex_buffer_count(limits, slots)?;
    Ok(RenderState {
        vertex_buffers: c.vertex_buffers.clone().unwrap_or_else(|| vec![Default::default(); slots]),
        topology: c.topology,
        cull_mode: c.cull_mode,
        front_face: c.front_face,
        sample_count,
        alpha_to_coverage: c.multisample.is_some_and(|m| m.alpha_to_coverage_enabled),
        depth_stencil: c.depth_stencil,
        color_targets: c.color_targets.clone().unwrap_or_else(|| vec![ColorTarget::default()]),
    })
}
