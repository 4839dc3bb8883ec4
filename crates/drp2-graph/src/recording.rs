//! The tables that a frame is declared into. They keep their memory from frame to frame.
//!
//! A declaration that is refused adds no row. The first refusal is kept for `compile` to return, so
//! nothing reads an index that a refused declaration gave.

use std::{
    fmt::{Display, Write as _},
    marker::PhantomData,
    ops::Range,
    sync::atomic::{AtomicU32, Ordering},
};

use drp2::{AnyHandle, BufferUsage, ResourceDesc, Subresources, TextureDesc};
use foldhash::HashMap;

use crate::{
    Contents, Error, Fault, Part, PassKind, Region, Result, Role, Root, Scope, Write,
    error::require,
    handle::{Id, Look},
    pass::Step,
};

/// Stands for no row.
pub(crate) const NONE: u32 = u32::MAX;

/// Whose a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The graph's, for one execution.
    Transient(Option<Scope>),
    /// The application's.
    Imported(Contents),
    /// A window's, for one frame.
    Surface,
}

pub(crate) struct Resource {
    pub(crate) desc: ResourceDesc,
    pub(crate) origin: Origin,
    /// `None` for a transient or a stand-in.
    pub(crate) import: Option<AnyHandle>,
    label: Range<usize>,
    latest_access: u32,
    latest_write: u32,
}

/// What an access does to contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Effect {
    /// `None` only reads.
    pub(crate) write: Option<Write>,
    /// The contents are undefined afterwards.
    pub(crate) discards: bool,
}

impl Effect {
    pub(crate) const READ: Self = Self { write: None, discards: false };

    #[inline]
    pub(crate) fn consumes(self) -> bool {
        self.write != Some(Write::Overwrite)
    }
}

impl From<Write> for Effect {
    #[inline]
    fn from(write: Write) -> Self {
        Self { write: Some(write), discards: false }
    }
}

pub(crate) struct Access {
    pub(crate) pass: u32,
    pub(crate) resource: u32,
    pub(crate) region: Region,
    pub(crate) is_whole: bool,
    pub(crate) look: Look,
    pub(crate) role: Role,
    pub(crate) effect: Effect,
    /// The access to the same resource before this one.
    previous: u32,
}

impl Access {
    /// Only for an access to a texture.
    pub(crate) fn subresources(&self) -> Subresources {
        match self.region {
            Region::Texels(part) => part,
            Region::Bytes { .. } => {
                unreachable!("the type of a token tells a texture from a buffer")
            }
        }
    }
}

pub(crate) struct Pass {
    pub(crate) kind: PassKind,
    pub(crate) has_side_effect: bool,
    pub(crate) accesses: Range<u32>,
    pub(crate) steps: Range<u32>,
    label: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Rooted {
    pub(crate) resource: u32,
    pub(crate) region: Region,
    pub(crate) reason: Root,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) resources: Vec<Resource>,
    pub(crate) passes: Vec<Pass>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) steps: Vec<Step>,
    pub(crate) roots: Vec<Rooted>,
    pub(crate) imports: HashMap<AnyHandle, u32>,
    number: u32,
    labels: String,
    is_pass_open: bool,
    refusal: Option<Error>,
}

pub(crate) fn rows(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Recording {
    pub(crate) fn restart(&mut self) {
        static RECORDINGS: AtomicU32 = AtomicU32::new(0);
        self.number = RECORDINGS.fetch_add(1, Ordering::Relaxed);
        self.resources.clear();
        self.passes.clear();
        self.accesses.clear();
        self.steps.clear();
        self.roots.clear();
        self.imports.clear();
        self.labels.clear();
        (self.is_pass_open, self.refusal) = (false, None);
    }

    /// Ends the recording, with its first refusal if it had one.
    pub(crate) fn close(&mut self) -> Result {
        self.require_no_open_pass();
        self.refusal.take().map_or(Ok(()), Err)
    }

    #[inline]
    pub(crate) fn id<'f>(&self, index: u32) -> Id<'f> {
        Id { index, recording: self.number, frame: PhantomData }
    }

    /// The row of `table` that `id` names.
    #[inline]
    pub(crate) fn row<'a, T>(&self, table: &'a [T], id: Id) -> Result<&'a T> {
        let row = table.get(id.index as usize).filter(|_| id.recording == self.number);
        row.ok_or_else(|| Fault::ForeignHandle.error())
    }

    pub(crate) fn resource_label(&self, resource: u32) -> &str {
        &self.labels[self.resources[resource as usize].label.clone()]
    }

    pub(crate) fn pass_label(&self, pass: u32) -> &str {
        &self.labels[self.passes[pass as usize].label.clone()]
    }

    #[inline]
    pub(crate) fn accesses_of(&self, pass: u32) -> &[Access] {
        &self.accesses[rows(&self.passes[pass as usize].accesses)]
    }

    /// Makes `error` name the pass, the resource and, unless it has one, the region of `access`.
    pub(crate) fn blame(&self, error: Error, access: &Access) -> Error {
        let region = error.region.unwrap_or(access.region);
        error
            .in_pass(self.pass_label(access.pass))
            .about(self.resource_label(access.resource))
            .at(region)
    }

    #[cold]
    pub(crate) fn refuse(&mut self, mut error: Error) -> u32 {
        if self.is_pass_open {
            error = error.in_pass(self.pass_label(self.passes.len() as u32 - 1));
        }
        self.refusal.get_or_insert(error);
        NONE
    }

    #[inline]
    fn add_label(&mut self, label: impl Display) -> Range<usize> {
        let start = self.labels.len();
        // A label whose `Display` fails is only cut short.
        _ = write!(self.labels, "{label}");
        start..self.labels.len()
    }

    #[inline]
    pub(crate) fn add_resource(
        &mut self,
        label: impl Display,
        desc: ResourceDesc,
        origin: Origin,
        import: Option<AnyHandle>,
    ) -> u32 {
        self.require_no_open_pass();
        let (label, index) = (self.add_label(label), self.resources.len() as u32);
        let is_repeat = import.is_some_and(|handle| self.imports.insert(handle, index).is_some());
        if let Some(flaw) = flaw(&desc).or(is_repeat.then_some("it is imported twice")) {
            return self.refuse(Fault::Resource.because(flaw).about(&self.labels[label]));
        }
        let (latest_access, latest_write) = (NONE, NONE);
        self.resources.push(Resource { desc, origin, import, label, latest_access, latest_write });
        index
    }

    #[inline]
    pub(crate) fn open_pass(&mut self, label: impl Display, kind: PassKind) {
        self.require_no_open_pass();
        let (label, has_side_effect) = (self.add_label(label), false);
        let [accesses, steps] = [self.accesses.len(), self.steps.len()].map(|n| n as u32..n as u32);
        self.passes.push(Pass { kind, has_side_effect, accesses, steps, label });
        self.is_pass_open = true;
    }

    #[inline]
    pub(crate) fn latest_pass(&mut self) -> &mut Pass {
        self.passes.last_mut().expect("a builder has opened a pass")
    }

    #[inline]
    pub(crate) fn close_pass(&mut self) {
        let (accesses, steps) = (self.accesses.len() as u32, self.steps.len() as u32);
        let pass = self.latest_pass();
        (pass.accesses.end, pass.steps.end) = (accesses, steps);
        self.is_pass_open = false;
    }

    #[inline]
    fn require_no_open_pass(&mut self) {
        if self.is_pass_open {
            self.refuse(Fault::UnfinishedPass.error());
        }
    }

    /// The resource that `part` is of, and which part it is.
    #[inline]
    pub(crate) fn locate(&self, part: &Part) -> Result<(u32, Region)> {
        let (Part::Buffer(crate::BufferPart { id, .. })
        | Part::Texture(crate::TexturePart { id, .. })) = *part;
        let region = match (part, &self.row(&self.resources, id)?.desc) {
            (Part::Buffer(part), ResourceDesc::Buffer(desc)) => part.region(desc.size_bytes),
            (Part::Texture(part), ResourceDesc::Texture(desc)) => {
                part.subresources(desc).map(Region::Texels)
            }
            _ => Err(Fault::ForeignHandle.error()),
        };
        Ok((id.index, region.map_err(|error| error.about(self.resource_label(id.index)))?))
    }

    pub(crate) fn texture_desc(&self, id: Id) -> Result<TextureDesc> {
        match self.row(&self.resources, id)?.desc {
            ResourceDesc::Texture(desc) => Ok(desc),
            ResourceDesc::Buffer(_) => Err(Fault::ForeignHandle.error()),
        }
    }

    /// Adds an access to the open pass.
    #[inline]
    pub(crate) fn add_access(&mut self, part: Part, role: Role, effect: Effect) -> Result<u32> {
        let (resource, region) = self.locate(&part)?;
        let Resource { ref desc, latest_access: previous, .. } = self.resources[resource as usize];
        let (pass, is_whole) = (self.passes.len() as u32 - 1, region == Region::all_of(desc));
        let look = if let Part::Texture(part) = part { part.look } else { Look::default() };
        let access = Access { pass, resource, region, is_whole, look, role, effect, previous };
        self.check_access(&access).map_err(|error| self.blame(error, &access))?;

        let (index, resource) =
            (self.accesses.len() as u32, &mut self.resources[resource as usize]);
        resource.latest_access = index;
        if effect.write.is_some() {
            resource.latest_write = index;
        }
        self.accesses.push(access);
        Ok(index)
    }

    #[inline]
    fn check_access(&self, new: &Access) -> Result {
        if let Region::Texels(part) = new.region {
            let is_one_mip = part.mip_count == 1;
            require!(is_one_mip || matches!(new.role, Role::Sampled | Role::Attachment), {
                Fault::View.because("storage and copies take one mip level")
            });
        }
        let in_this_pass =
            |index: u32| self.accesses.get(index as usize).filter(|old| old.pass == new.pass);
        let latest_write = self.resources[new.resource as usize].latest_write;
        if new.effect.write.is_none() && in_this_pass(latest_write).is_none() {
            return Ok(());
        }
        for old in
            std::iter::successors(in_this_pass(new.previous), |old| in_this_pass(old.previous))
        {
            let either_writes = old.effect.write.or(new.effect.write).is_some();
            require!(!(either_writes && old.region.overlaps(new.region)), {
                Fault::Conflict.because(format_args!("as {:?} and as {:?}", old.role, new.role))
            });
        }
        Ok(())
    }

    pub(crate) fn add_root(&mut self, part: Part, reason: Root) -> Result {
        self.require_no_open_pass();
        let (resource, region) = self.locate(&part)?;
        let refuse = |fault: Fault, why| {
            Err(fault.because(why).about(self.resource_label(resource)).at(region))
        };
        let Resource { origin, desc, .. } = &self.resources[resource as usize];
        let is_import = matches!(origin, Origin::Imported(_));
        match (reason, desc) {
            _ if region.cells().next().is_none() => {
                refuse(Fault::BufferRange, "a root cannot be empty")
            }
            (Root::Present, _) if *origin != Origin::Surface => {
                refuse(Fault::Root, "only a surface texture is presented")
            }
            (Root::Readback | Root::PersistentState, _) if !is_import => {
                refuse(Fault::Root, "only an import outlasts the frame")
            }
            (Root::Readback, ResourceDesc::Buffer(desc))
                if !desc.usage.contains(BufferUsage::MAP_READ) =>
            {
                refuse(Fault::Root, "reading a buffer back needs the usage MAP_READ")
            }
            _ => {
                self.roots.push(Rooted { resource, region, reason });
                Ok(())
            }
        }
    }
}

/// What keeps the planner from working with `desc`. The device checks the rest when it is created.
#[inline]
fn flaw(desc: &ResourceDesc) -> Option<&'static str> {
    match desc {
        ResourceDesc::Buffer(buffer) => (buffer.size_bytes == 0).then_some("it has no bytes"),
        ResourceDesc::Texture(texture) if texture.size.is_empty() => Some("it has no texels"),
        ResourceDesc::Texture(texture) if texture.sample_count == 0 => Some("it has no samples"),
        ResourceDesc::Texture(texture) => {
            let fits = (1..=texture.mipmapped().mip_level_count).contains(&texture.mip_level_count);
            (!fits).then_some("a texture of its size cannot have that many mip levels")
        }
    }
}
