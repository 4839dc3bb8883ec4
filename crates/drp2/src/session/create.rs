//! Commands that create objects and write to them.

use drp2_core::{
    AnyHandle, Backend, BindGroupEntry, BindGroupLayout, BindingResource, BufferSlice, Command,
    Extent3d, Handle, Id, Kind, ObjectKind, Result, SamplerDesc, Subject, TexelLayout, Texture,
    TextureDesc, TextureRegion, TextureViewDesc, command::*, require,
};
use drp2_validate::{binding, buffer};
use smallvec::SmallVec;

use super::{
    DUPLICATE_ID, FIELDS_DISAGREE, GuestSession, Profile, RECORDING_STALE, RESERVED_ID, ids::Named,
};
use crate::Device;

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
        Command::CreateQuerySet(c) => (ObjectKind::QuerySet, c.id),
        Command::CreateRecording(c) => (ObjectKind::Recording, c.id),
        Command::BeginCommandEncoder(c) => (ObjectKind::Encoder, c.id),
        _ => return None,
    })
}

impl GuestSession {
    /// Runs a command that creates or writes.
    pub(super) fn create(
        &mut self,
        device: &mut Device<impl Backend>,
        command: &Command,
    ) -> Result {
        if let Command::CreateRecording(c) = command {
            return self.create_recording(device, c);
        }
        let Some((kind, id)) = new_object(command) else { return self.write(device, command) };
        let fresh = self.require_fresh(kind, id);
        // DRP2 looks at the new id after the ids that a command refers to, and these have none.
        let stands_alone = matches!(
            kind,
            ObjectKind::Buffer
                | ObjectKind::Texture
                | ObjectKind::Sampler
                | ObjectKind::ShaderModule
                | ObjectKind::QuerySet
        );
        if stands_alone {
            fresh.clone()?;
        }
        let object = self.build(device, command)?;
        if let Err(error) = fresh {
            device.try_release_any(object);
            return Err(error);
        }
        let id = if kind == ObjectKind::Texture { self.texture_id(id) } else { id };
        let profile = self.profile;
        let recipe = self.dependents.copy(command, |id| profile.texture_id(id));
        self.name_object(device, id, object, recipe);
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
        require!(!self.lent.contains_key(&self.texture_id(id)), {
            DUPLICATE_ID.on(Subject::numbered(kind, id)).detail("it names an object of the host's")
        });
        let live = self.ids.get(self.texture_id(id)).map(Named::kind);
        let suits_datoviz = live.is_none_or(|live| {
            live == kind && matches!(kind, Buffer | Texture | Sampler | BindGroup)
        });
        let is_fresh = match self.profile {
            Profile::Datoviz => suits_datoviz,
            _ => live.is_none() && !self.ids.is_gone(id),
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
    pub(super) fn object<K: Kind>(
        &mut self,
        device: &mut Device<impl Backend>,
        id: Id,
    ) -> Result<Handle<K>> {
        match self.ids.find(id) {
            Some(handle) => Ok(handle),
            None => self.wake(device, K::KIND, id).and_then(|()| self.ids.handle(id)),
        }
    }

    #[cold]
    fn wake(&mut self, device: &mut Device<impl Backend>, kind: ObjectKind, id: Id) -> Result {
        if self.ids.get(id) == Some(Named::Dormant(kind))
            && let Some(recipe) = self.dependents.recipe(id)
        {
            let stale = || RECORDING_STALE.on(Subject::numbered(kind, id));
            let object = self.build(device, &recipe.command().ok_or_else(stale)?);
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

    fn build(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result<AnyHandle> {
        match command {
            Command::CreateBuffer(c) => {
                device.create_buffer(&c.label, c.size, c.usage).map(Handle::erase)
            }
            Command::CreateTexture(c) => {
                device.create_texture(&c.label, &texture_desc(c)).map(Handle::erase)
            }
            Command::CreateSampler(c) => {
                device.create_sampler(&c.label, &sampler_desc(c)).map(Handle::erase)
            }
            Command::CreateBindGroupLayout(c) => {
                device.create_bind_group_layout(&c.label, &c.entries).map(Handle::erase)
            }
            Command::CreateTextureView(c) => self.build_view(device, c),
            Command::CreateBindGroup(c) => self.build_group(device, c),
            Command::CreateShaderModule(c) => self.build_shader(device, c),
            Command::CreateRenderPipeline(c) => self.build_render_pipeline(device, c),
            Command::CreateComputePipeline(c) => self.build_compute_pipeline(device, c),
            Command::CreateQuerySet(c) => {
                device.create_query_set(&c.label, c.r#type, c.count).map(Handle::erase)
            }
            _ => Err(unknown(command)),
        }
    }

    fn build_view(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &CreateTextureView,
    ) -> Result<AnyHandle> {
        let texture = self.texture(c.texture_id)?;
        let CreateTextureView { aspect, mip_range, layer_range, .. } = *c;
        let (format, dimension) = (Some(c.format), Some(c.dimension));
        let desc = TextureViewDesc { format, dimension, aspect, mip_range, layer_range };
        device.create_texture_view(&c.label, texture, &desc).map(Handle::erase)
    }

    fn build_group(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &CreateBindGroup,
    ) -> Result<AnyHandle> {
        let about = |error: drp2_core::Error| {
            error.about(Subject::labelled(ObjectKind::BindGroup, &c.label))
        };
        let layout: BindGroupLayout = self.ids.handle(c.bind_group_layout_id)?;
        let declared = device.objects().get(layout)?;
        let suits = |given: &GroupEntry, wanted| given.binding_type == wanted;
        let matched = binding::match_entries(
            declared,
            &c.entries,
            |given| (given.binding, given.element),
            suits,
        )
        .map_err(about)?;
        for given in matched {
            let entry = declared.position(given.binding).map(|position| declared.entries[position]);
            require!(
                given.offset.is_some() || !entry.is_some_and(|entry| entry.has_dynamic_offset),
                {
                    let error = binding::DYNAMIC_BINDING_RANGE.error();
                    about(error.detail(format_args!("binding {}", given.binding)))
                }
            );
        }
        let mut entries = SmallVec::<_, 8>::new();
        for &GroupEntry {
            binding, resource_kind, resource_id: id, offset, size, element, ..
        } in &c.entries
        {
            let resource = match resource_kind {
                ResourceKind::Buffer => BindingResource::Buffer(BufferSlice {
                    buffer: self.ids.handle(id)?,
                    offset_bytes: offset.unwrap_or(0),
                    size_bytes: size,
                }),
                ResourceKind::Texture => BindingResource::Texture(self.texture(id)?),
                ResourceKind::TextureView => BindingResource::TextureView(self.object(device, id)?),
                ResourceKind::Sampler => BindingResource::Sampler(self.ids.handle(id)?),
            };
            entries.push(BindGroupEntry { binding, element, resource });
        }
        let is_dialect =
            self.profile != Profile::Datoviz && c.entries.iter().any(|entry| entry.size == Some(0));
        let group = device.create_bind_group(&c.label, layout, &entries);
        group.map(Handle::erase).map_err(|error| match error.rule == binding::BINDING_EMPTY {
            true if is_dialect => error.hint(
                "leave out `size` to bind the rest of the buffer, as the datoviz profile does for 0",
            ),
            _ => error,
        })
    }

    #[inline(always)]
    pub(super) fn write_buffer(
        &self,
        device: &mut Device<impl Backend>,
        c: &WriteBuffer,
    ) -> Result {
        let handle = self.ids.handle(c.buffer_id)?;
        if c.data.len() as u64 != c.size {
            std::hint::cold_path();
            let buffer = device.objects().get(handle)?;
            buffer::check_write(buffer, c.offset, c.size)?;
            let error = FIELDS_DISAGREE.on(buffer).detail("`size` and the length of `data`");
            return Err(error.expected(c.size, c.data.len()));
        }
        device.write_buffer(handle, c.offset, &c.data)
    }

    fn write(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result {
        match command {
            Command::WriteBuffer(c) => self.write_buffer(device, c),
            Command::WriteTexture(c) => {
                let WriteTexture { mip_level, origin, bytes_per_row, rows_per_image, .. } = **c;
                let (texture, size) = (self.texture(c.texture_id)?, Some(c.size));
                let region = TextureRegion { texture, mip_level, origin, size };
                let layout = TexelLayout { offset_bytes: 0, bytes_per_row, rows_per_image };
                device.write_texture_strided(region, layout, &c.data)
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
