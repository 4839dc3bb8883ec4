//! From the accesses of the running pass to the device's objects.

use drp2::{
    AnyHandle, Attachment, Backend, BindingResource, BufferSlice, Device, Handle, Kind,
    TextureRegion, TextureView,
};

use crate::{
    Error, Fault, Region, Result, Token,
    error::require,
    handle::Look,
    memory::{Cache, typed},
    pass::Texels,
    recording::{Access, Recording},
};

pub(super) struct Resolver<'a, B: Backend> {
    pub(super) device: &'a mut Device<B>,
    pub(super) cache: &'a mut Cache,
    pub(super) recording: &'a Recording,
    /// By resource. Each that a retained pass declares has one.
    pub(super) objects: &'a [Option<AnyHandle>],
    pub(super) pass: u32,
}

impl<'a, B: Backend> Resolver<'a, B> {
    pub(super) fn reborrow(&mut self) -> Resolver<'_, B> {
        Resolver { device: self.device, cache: self.cache, ..*self }
    }

    pub(super) fn label(&self) -> &'a str {
        self.recording.pass_label(self.pass)
    }

    /// The row of the access that a token stands for, if the running pass declared it.
    pub(super) fn spend<R>(&self, token: Token<R>) -> Result<u32> {
        let access = self.recording.row(&self.recording.accesses, token.0)?;
        require!(access.pass == self.pass, {
            let owner = self.recording.pass_label(access.pass);
            let error =
                Fault::Undeclared.because(format_args!("the token is that of pass {owner:?}"));
            self.recording.blame(error.in_pass(self.label()), access)
        });
        Ok(token.0.index)
    }

    /// Requires that an object which a callback names itself is not one that the graph orders.
    pub(super) fn require_private(&self, object: AnyHandle) -> Result {
        self.recording.imports.get(&object).map_or(Ok(()), |&resource| {
            let error = Fault::Undeclared.because("it is imported, and named without a token");
            Err(error.about(self.recording.resource_label(resource)))
        })
    }

    /// Makes an error name the running pass, and what the device refused by the frame's labels. A
    /// pooled object's own label is that of no transient, or of an earlier one.
    #[cold]
    pub(super) fn explain(&self, mut error: Error) -> Error {
        let mut culprits = Vec::new();
        if let Some(refusal) = error.device_error_mut() {
            let drp2::ErrorDetails { object, related, .. } = &mut **refusal;
            for subject in object.iter_mut().chain(related.iter_mut().map(|(_, other)| other)) {
                let accesses = subject.handle.map_or_default(|object| self.accesses_to(object));
                if let Some(access) = accesses.first() {
                    subject.label = self.recording.resource_label(access.resource).to_owned();
                    culprits.push(accesses);
                }
            }
        }
        match culprits.first().filter(|_| error.resource.is_none()).map(Vec::as_slice) {
            Some([only]) => self.recording.blame(error, only),
            Some([first, ..]) => error.about(self.recording.resource_label(first.resource)),
            _ => error,
        }
        .in_pass(self.label())
    }

    /// Those of the running pass that a buffer, a texture or one of our views stands for.
    fn accesses_to(&self, object: AnyHandle) -> Vec<&'a Access> {
        let viewed = self.cache.viewed(object);
        let object = viewed.map_or(object, |(texture, _)| texture.erase());
        let is_meant = |access: &&Access| {
            self.objects[access.resource as usize] == Some(object)
                && viewed.is_none_or(|(_, part)| access.region == Region::Texels(part))
        };
        self.recording.accesses_of(self.pass).iter().filter(is_meant).collect()
    }

    pub(super) fn access(&self, access: u32) -> &'a Access {
        &self.recording.accesses[access as usize]
    }

    pub(super) fn object<K: Kind>(&self, access: u32) -> Handle<K> {
        let object = self.objects[self.access(access).resource as usize];
        typed(object.expect("each resource of a retained pass has been acquired"))
    }

    pub(super) fn bytes(&self, access: u32) -> BufferSlice {
        let (start, end) = match self.access(access).region {
            Region::Bytes { start, end } => (start, end),
            Region::Texels(_) => unreachable!("the type of a token tells a buffer from a texture"),
        };
        BufferSlice {
            buffer: self.object(access),
            offset_bytes: start,
            size_bytes: Some(end - start),
        }
    }

    pub(super) fn texels(&self, Texels { access, origin, size }: Texels) -> TextureRegion {
        let mip_level = self.access(access).subresources().first_mip;
        TextureRegion { texture: self.object(access), mip_level, origin, size: Some(size) }
    }

    /// `None` if the texture itself will do.
    fn view(&mut self, access: u32) -> Result<Option<TextureView>> {
        let (texture, access) = (self.object(access), self.access(access));
        if access.is_whole && access.look == Look::default() {
            return Ok(None);
        }
        let label = self.recording.resource_label(access.resource);
        let view = self.cache.view(self.device, label, texture, access.subresources(), access.look);
        view.map(Some).map_err(|error| self.recording.blame(error.into(), access))
    }

    pub(super) fn attachment(&mut self, access: u32) -> Result<Attachment> {
        Ok(self
            .view(access)?
            .map_or_else(|| Attachment::Texture(self.object(access)), Attachment::View))
    }

    pub(super) fn binding(&mut self, access: u32) -> Result<BindingResource> {
        Ok(match self.access(access).region {
            Region::Bytes { .. } => self.bytes(access).into(),
            Region::Texels(_) => self
                .view(access)?
                .map_or_else(|| BindingResource::Texture(self.object(access)), Into::into),
        })
    }
}
