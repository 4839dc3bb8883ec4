//! The buffers and textures that the device borrows, shares or lends out, and what may be done to each.
//!
//! Encoders know nothing of this. Their work is checked here, from its lists of uses, before the
//! backend sees any of it. A device with no such objects pays one branch for each command buffer.

#![cfg_attr(not(feature = "vulkan"), allow(dead_code))]

use std::sync::Arc;

use drp2_core::{
    AnyHandle, BindGroupEntry, BindGroupLayout, BindingResource, BindingType, Grant, Load, Object,
    ObjectKind, Result, Slot, Subject, Terms, TextureUsage, TextureViewDesc, ViewDimension, kind,
    list::{Access, CommandList, Transfer},
    loans::{LOAN_ENDED, LOAN_GRANT, NOT_OURS, SHARING},
    require,
};
use drp2_validate::{
    Objects,
    record::Recorder,
    texture::{TEXTURE_USAGE, VIEW_FORMAT, VIEW_SHAPE},
};
use foldhash::HashMap;
use parking_lot::Mutex;

const READ_WRITE: Grant = Grant::READ.union(Grant::WRITE);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Borrowed,
    /// Given back, while something still holds its handle.
    Ended,
    /// Given to us for good.
    Owned,
    /// In shared memory, and ours to use.
    Acquired,
    /// In shared memory, and another device's to use.
    Released,
    /// An upload's buffer, whose memory another thread may be writing. Its handle is not given out,
    /// but handles are no secret: a backend sees them, and a second registry can make them.
    Filling,
}

pub(super) struct Entry {
    pub(super) subject: Subject,
    pub(super) standing: Standing,
    pub(super) terms: Terms,
    /// All that the native object can do. Those that we make can always be copied.
    pub(super) usage: TextureUsage,
}

impl Entry {
    fn require_present(&self) -> Result {
        let subject = || self.subject.clone();
        require!(self.standing != Standing::Ended, LOAN_ENDED.on(subject()));
        require!(self.standing != Standing::Released, {
            SHARING.on(subject()).detail("it is another device's turn")
        });
        require!(self.standing != Standing::Filling, {
            NOT_OURS.on(subject()).detail("by an upload").hint("finish the upload first")
        });
        Ok(())
    }

    fn check(&self, access: Grant, usage: TextureUsage) -> Result {
        self.require_present().and_then(|()| self.check_terms(access, usage))
    }

    fn check_terms(&self, access: Grant, usage: TextureUsage) -> Result {
        let subject = || self.subject.clone();
        require!(self.usage.contains(usage), {
            TEXTURE_USAGE.on(subject()).detail("the host's image").expected(usage, self.usage)
        });
        let (needed, granted) = (self.terms.needed_for(access, usage), self.terms.grant);
        require!(granted.contains(needed), LOAN_GRANT.on(subject()).expected(needed, granted));
        Ok(())
    }
}

/// The loans that end with the frame. A [`Loan`](crate::interop::Loan) adds itself when dropped.
pub(super) type Ending = Arc<Mutex<Vec<AnyHandle>>>;

#[derive(Default)]
pub(super) struct Ledger {
    entries: HashMap<(ObjectKind, usize), Entry>,
    /// How many entries are `Ended` or `Released`, and how many `Filling`.
    absent_count: usize,
    filling_count: usize,
    pub(super) ending: Ending,
}

fn key(object: AnyHandle) -> (ObjectKind, usize) {
    (object.kind(), object.index())
}

fn is_absent(standing: Standing) -> usize {
    matches!(standing, Standing::Ended | Standing::Released).into()
}

impl Ledger {
    pub(super) fn insert(&mut self, object: AnyHandle, entry: Entry) {
        self.absent_count += is_absent(entry.standing);
        self.filling_count += usize::from(entry.standing == Standing::Filling);
        self.entries.insert(key(object), entry);
    }

    pub(super) fn get(&self, object: AnyHandle) -> Option<&Entry> {
        self.entries.get(&key(object)).filter(|entry| entry.subject.handle == Some(object))
    }

    pub(super) fn standing(&self, object: AnyHandle) -> Option<Standing> {
        self.get(object).map(|entry| entry.standing)
    }

    pub(super) fn set_standing(&mut self, object: AnyHandle, standing: Standing) {
        if let Some(entry) = self.remove(object) {
            self.insert(object, Entry { standing, ..entry });
        }
    }

    /// Only for an object that is live, or has just been retired.
    pub(super) fn remove(&mut self, object: AnyHandle) -> Option<Entry> {
        let entry = self.entries.remove(&key(object))?;
        self.absent_count -= is_absent(entry.standing);
        self.filling_count -= usize::from(entry.standing == Standing::Filling);
        Some(entry)
    }

    /// Refuses to do `what` to an object that is on loan.
    pub(super) fn require_own(&self, object: AnyHandle, what: &str) -> Result {
        match self.get(object).filter(|entry| entry.standing == Standing::Borrowed) {
            Some(entry) => {
                Err(NOT_OURS.on(entry.subject.clone()).detail(format_args!("it cannot be {what}")))
            }
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn check_buffer(&self, buffer: Slot<kind::Buffer>, access: Grant) -> Result {
        let entry = self.entries.get(&(ObjectKind::Buffer, buffer.index()));
        entry.map_or(Ok(()), |entry| entry.check(access, TextureUsage::empty()))
    }

    pub(super) fn check_texture(
        &self,
        texture: Slot<kind::Texture>,
        access: Grant,
        usage: TextureUsage,
    ) -> Result {
        let entry = self.entries.get(&(ObjectKind::Texture, texture.index()));
        entry.map_or(Ok(()), |entry| entry.check(access, usage))
    }

    pub(super) fn check_view(
        &self,
        texture: &Object<kind::Texture>,
        desc: &TextureViewDesc,
    ) -> Result {
        let Some(entry) = self.get(texture.handle().erase()) else { return Ok(()) };
        require!(entry.standing != Standing::Ended, LOAN_ENDED.on(texture));
        let lacks = |flag| format!("the host's image was created without {flag}");
        let is_twin = desc.format.is_some_and(|format| format != texture.format);
        require!(!is_twin || entry.terms.has_twin_views, {
            VIEW_FORMAT.on(texture).detail(lacks("MUTABLE_FORMAT"))
        });
        let is_cube =
            matches!(desc.dimension, Some(ViewDimension::Cube | ViewDimension::CubeArray));
        require!(!is_cube || entry.terms.has_cube_views, {
            VIEW_SHAPE.on(texture).detail(lacks("CUBE_COMPATIBLE"))
        });
        Ok(())
    }

    /// Passes over whatever else is wrong with a new group, for its own check to find.
    pub(super) fn check_group(
        &self,
        objects: &Objects,
        layout: BindGroupLayout,
        entries: &[BindGroupEntry],
    ) -> Result {
        if self.entries.is_empty() {
            return Ok(());
        }
        let find = |given: &BindGroupEntry| {
            let layout = objects.get(layout).ok()?;
            let declared = layout.entries[layout.position(given.binding)?];
            let object = match given.resource {
                BindingResource::Buffer(slice) => slice.buffer.erase(),
                BindingResource::Texture(texture) => texture.erase(),
                BindingResource::TextureView(view) => {
                    objects.get(view).ok()?.texture.handle().erase()
                }
                BindingResource::Sampler(_) => return None,
            };
            Some((self.get(object)?, declared))
        };
        entries.iter().filter_map(find).try_for_each(|(entry, declared)| {
            require!(entry.standing != Standing::Ended, LOAN_ENDED.on(entry.subject.clone()));
            let usage = match declared.binding_type {
                BindingType::SampledTexture => TextureUsage::TEXTURE_BINDING,
                BindingType::StorageTexture => TextureUsage::STORAGE_BINDING,
                _ => TextureUsage::empty(),
            };
            entry.check_terms(if declared.is_writable() { READ_WRITE } else { Grant::READ }, usage)
        })
    }

    /// Checks that finished work is for this device, and asks nothing that was not granted.
    pub(super) fn check_work(&self, objects: &Objects, work: &Recorder) -> Result {
        let list = work.list_for(objects)?;
        if self.entries.is_empty() {
            return Ok(());
        }
        if self.entries.len() == self.filling_count {
            // Their usages keep them out of passes, whose uses may be very many.
            return list.transfers.iter().try_for_each(|transfer| self.check_transfer(transfer));
        }
        self.check_list(list)?;
        // A recording was checked when it was made, and since then objects can only have left.
        if self.absent_count > 0 {
            for recording in work.pinned().filter_map(AnyHandle::downcast::<kind::Recording>) {
                let recording = objects.get(recording)?;
                self.check_list(&recording.list).map_err(|error| error.with("in", recording))?;
            }
        }
        Ok(())
    }

    fn check_list(&self, list: &CommandList) -> Result {
        for used in &list.buffer_uses {
            let writes = used.access.intersects(Access::WRITES);
            self.check_buffer(used.buffer, if writes { READ_WRITE } else { Grant::READ })?;
        }
        for used in &list.texture_uses {
            used.access.iter().try_for_each(|access| {
                let (access, usage) = needs_of(access);
                self.check_texture(used.texture, access, usage)
            })?;
        }
        self.check_attachments(list)?;
        list.transfers.iter().try_for_each(|transfer| self.check_transfer(transfer))
    }

    /// What attachments need besides being written.
    fn check_attachments(&self, list: &CommandList) -> Result {
        let read = |texture| self.check_texture(texture, Grant::READ, TextureUsage::empty());
        for color in &list.pass_colors {
            if matches!(color.load, Load::Keep) {
                read(color.target.texture)?;
            }
            // Some drivers can resolve into a later layer only through a copy.
            if let Some(target) = color.resolve_target.filter(|target| target.layer > 0) {
                self.check_texture(target.texture, Grant::WRITE, TextureUsage::COPY_DST)?;
            }
        }
        for both in list.render_passes.iter().filter_map(|pass| pass.depth_stencil.as_ref()) {
            let format = both.target.format;
            if format.has_depth() && matches!(both.depth_load, Load::Keep)
                || format.has_stencil() && matches!(both.stencil_load, Load::Keep)
            {
                read(both.target.texture)?;
            }
        }
        Ok(())
    }

    fn check_transfer(&self, transfer: &Transfer) -> Result {
        let from = |texture| self.check_texture(texture, Grant::READ, TextureUsage::COPY_SRC);
        let to = |texture| self.check_texture(texture, Grant::WRITE, TextureUsage::COPY_DST);
        let read = |buffer| self.check_buffer(buffer, Grant::READ);
        let write = |buffer| self.check_buffer(buffer, Grant::WRITE);
        match *transfer {
            Transfer::BufferToBuffer { source, destination, .. } => {
                read(source).and(write(destination))
            }
            Transfer::BufferToTexture { source, destination, .. } => {
                read(source).and(to(destination.texture))
            }
            Transfer::TextureToBuffer { source, destination, .. } => {
                from(source.texture).and(write(destination))
            }
            Transfer::TextureToTexture { source, destination } => {
                from(source.texture).and(to(destination.texture))
            }
            Transfer::ClearBuffer { buffer, .. }
            | Transfer::ResolveQueries { destination: buffer, .. } => write(buffer),
            Transfer::GenerateMips(texture) => {
                self.check_texture(texture, Grant::READ, TextureUsage::TEXTURE_BINDING)?;
                self.check_texture(texture, Grant::WRITE, TextureUsage::RENDER_ATTACHMENT)
            }
        }
    }
}

/// For a single kind of access to a texture.
fn needs_of(access: Access) -> (Grant, TextureUsage) {
    match access {
        Access::SAMPLED => (Grant::READ, TextureUsage::TEXTURE_BINDING),
        Access::STORAGE_READ => (Grant::READ, TextureUsage::STORAGE_BINDING),
        Access::STORAGE_WRITE => (READ_WRITE, TextureUsage::STORAGE_BINDING),
        Access::DEPTH_READ => (Grant::READ, TextureUsage::RENDER_ATTACHMENT),
        _ => (Grant::WRITE, TextureUsage::RENDER_ATTACHMENT),
    }
}
