//! Compiling a recording. Nothing here knows of a device, and each step is one sweep of a table.

mod contents;
mod objects;

use drp2::{BufferUsage, ResourceDesc, TextureUsage};

pub(crate) use self::contents::{Source, Sources};
use self::objects::Objects;
use crate::{
    Contents, Fault, Origin, Result, Role, Scope, Write,
    error::require,
    recording::{Access, NONE, Recording},
};

/// An access or a root that needs what `producer`, an access, wrote.
#[derive(Clone, Copy)]
pub(crate) struct Flow {
    pub(crate) producer: u32,
    pub(crate) consumer: u32,
}

/// What the retained passes do with a resource.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    /// Places in the order of execution. `first` is `NONE` if there are no such passes.
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) buffer_usage: BufferUsage,
    pub(crate) texture_usage: TextureUsage,
}

impl Use {
    /// `desc` with the usage that the passes need as well.
    #[inline]
    pub(crate) fn complete(&self, mut desc: ResourceDesc) -> ResourceDesc {
        match &mut desc {
            ResourceDesc::Buffer(buffer) => buffer.usage |= self.buffer_usage,
            ResourceDesc::Texture(texture) => texture.usage |= self.texture_usage,
        }
        desc
    }
}

/// A transient that a retained pass uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transient {
    pub(crate) resource: u32,
    pub(crate) desc: ResourceDesc,
    pub(crate) scope: Option<Scope>,
    pub(crate) first: u32,
    pub(crate) last: u32,
    /// Those with the same number can be one object.
    pub(crate) object: u32,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// In the order of their consumers, which are accesses.
    pub(crate) flows: Vec<Flow>,
    /// Their consumers are roots.
    pub(crate) root_flows: Vec<Flow>,
    /// By resource: where its contents come from when the frame ends.
    pub(crate) sources: Sources,
    /// By pass.
    pub(crate) is_retained: Vec<bool>,
    /// By access: whether a retained pass or a root needs what it wrote.
    pub(crate) is_needed: Vec<bool>,
    /// The retained passes.
    pub(crate) order: Vec<u32>,
    /// By resource.
    pub(crate) uses: Vec<Use>,
    /// In the order of their first use.
    pub(crate) transients: Vec<Transient>,
    by_first_use: Vec<u32>,
    objects: Objects,
}

fn refill<T: Clone>(table: &mut Vec<T>, length: usize, value: T) {
    table.clear();
    table.resize(length, value);
}

impl Plan {
    pub(crate) fn compile(&mut self, recording: &Recording) -> Result {
        self.trace_contents(recording)?;
        self.trace_roots(recording)?;
        self.cull(recording);
        self.find_uses(recording);
        self.list_transients(recording)?;
        self.objects.share(&mut self.transients);
        Ok(())
    }

    /// Whether an attachment must be stored: an import's contents are the application's to judge.
    pub(crate) fn stores(&self, recording: &Recording, access: u32) -> bool {
        let Access { resource, effect, .. } = recording.accesses[access as usize];
        let is_transient =
            matches!(recording.resources[resource as usize].origin, Origin::Transient(_));
        !effect.discards && (self.is_needed[access as usize] || !is_transient)
    }

    /// Finds who wrote all that each access needs. A pass's writes overlap none of its other
    /// accesses, so the order within a pass does not matter.
    fn trace_contents(&mut self, recording: &Recording) -> Result {
        self.flows.clear();
        self.sources.restart(recording.resources.iter().map(|resource| match resource.origin {
            Origin::Imported(Contents::Defined) => Source::Import,
            _ => Source::Nothing,
        }));
        for (access, index) in recording.accesses.iter().zip(0..) {
            if access.effect.consumes() {
                self.sources.visit(access.resource, access.region, |source, region| {
                    let error = match source {
                        Source::Import => return Ok(()),
                        Source::Written(producer) => {
                            self.flows.push(Flow { producer, consumer: index });
                            return Ok(());
                        }
                        Source::Discarded(by) => discarded(Fault::UsesDiscarded, recording, by),
                        Source::Nothing if access.effect.write == Some(Write::Preserve) => {
                            Fault::PreservesUndefined.error()
                        }
                        Source::Nothing => Fault::ReadsUndefined.error(),
                    };
                    Err(recording.blame(error.at(region), access))
                })?;
            }
            if access.effect.write.is_some() {
                let source =
                    if access.effect.discards { Source::Discarded } else { Source::Written };
                self.sources.set(recording, access, source(index));
            }
        }
        Ok(())
    }

    fn trace_roots(&mut self, recording: &Recording) -> Result {
        self.root_flows.clear();
        for (root, consumer) in recording.roots.iter().zip(0..) {
            self.sources.visit(root.resource, root.region, |source, region| {
                let error = match source {
                    Source::Import => return Ok(()),
                    Source::Written(producer) => {
                        self.root_flows.push(Flow { producer, consumer });
                        return Ok(());
                    }
                    Source::Discarded(by) => discarded(Fault::RootUndefined, recording, by),
                    Source::Nothing => Fault::RootUndefined.error(),
                };
                Err(error.about(recording.resource_label(root.resource)).at(region))
            })?;
        }
        Ok(())
    }

    /// Values only flow forwards, so one sweep backwards reaches every producer.
    fn cull(&mut self, recording: &Recording) {
        let Self { is_retained, is_needed, .. } = self;
        is_retained.clear();
        is_retained.extend(recording.passes.iter().map(|pass| pass.has_side_effect));
        refill(is_needed, recording.accesses.len(), false);
        let pass_of = |access: u32| recording.accesses[access as usize].pass as usize;
        let from_roots = self.root_flows.iter().map(|flow| (flow.producer, None));
        let from_passes = self.flows.iter().rev().map(|flow| (flow.producer, Some(flow.consumer)));
        from_roots.chain(from_passes).for_each(|(producer, consumer)| {
            if consumer.is_none_or(|consumer| is_retained[pass_of(consumer)]) {
                is_needed[producer as usize] = true;
                is_retained[pass_of(producer)] = true;
            }
        });
        self.order.clear();
        self.order
            .extend((0..).zip(&*is_retained).filter_map(|(pass, &kept)| kept.then_some(pass)));
    }

    fn find_uses(&mut self, recording: &Recording) {
        let (buffer_usage, texture_usage) = (BufferUsage::empty(), TextureUsage::empty());
        let unused = Use { first: NONE, last: 0, buffer_usage, texture_usage };
        refill(&mut self.uses, recording.resources.len(), unused);
        self.by_first_use.clear();
        for (&pass, place) in self.order.iter().zip(0..) {
            for access in recording.accesses_of(pass) {
                let (usage, role): (_, Role) =
                    (&mut self.uses[access.resource as usize], access.role);
                if usage.first == NONE {
                    usage.first = place;
                    self.by_first_use.push(access.resource);
                }
                usage.last = place;
                usage.buffer_usage |= role.buffer_usage();
                usage.texture_usage |= role.texture_usage();
            }
        }
    }

    /// Gives each transient the usage that it needs, and checks that each import has it.
    fn list_transients(&mut self, recording: &Recording) -> Result {
        self.transients.clear();
        for &resource in &self.by_first_use {
            let (declared, usage) =
                (&recording.resources[resource as usize], &self.uses[resource as usize]);
            let desc = usage.complete(declared.desc);
            if let Origin::Transient(scope) = declared.origin {
                let Use { first, last, .. } = *usage;
                self.transients.push(Transient {
                    resource,
                    desc,
                    scope,
                    first,
                    last,
                    object: NONE,
                });
            } else {
                require!(desc == declared.desc, self.missing_usage(recording, resource));
            }
        }
        Ok(())
    }

    #[cold]
    fn missing_usage(&self, recording: &Recording, resource: u32) -> crate::Error {
        let lacks = |role: Role| match recording.resources[resource as usize].desc {
            ResourceDesc::Buffer(desc) => {
                (!desc.usage.contains(role.buffer_usage())).then(|| role.buffer_usage().to_string())
            }
            ResourceDesc::Texture(desc) => (!desc.usage.contains(role.texture_usage()))
                .then(|| role.texture_usage().to_string()),
        };
        (recording.accesses.iter())
            .filter(|access| access.resource == resource && self.is_retained[access.pass as usize])
            .find_map(|access| {
                Some(recording.blame(Fault::Usage.because(lacks(access.role)?), access))
            })
            .expect("a retained access added the usage")
    }
}

#[cold]
fn discarded(fault: Fault, recording: &Recording, by: u32) -> crate::Error {
    let pass = recording.pass_label(recording.accesses[by as usize].pass);
    fault.because(format_args!("discarded by pass {pass:?}"))
}
