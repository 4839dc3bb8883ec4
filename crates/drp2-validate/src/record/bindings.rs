//! The bind groups and push constants of a pass. They are checked against the pipeline, and reach
//! the command list, only when a draw or dispatch finds that something has changed.

use std::num::NonZeroU32;

use drp2_core::{
    BindGroup, Capabilities, Error, Limits, Object, Result, ShaderStages, Slot,
    info::{Bound, GroupNeeds, PipelineLayout},
    kind,
    list::{CommandList, Op, Run},
    require,
    shader::BindingPoint,
    state::Scope,
};

use super::{
    NO_PIPELINE, Recorder,
    pins::{GroupNotes, Groups, OffsetRange, Pin, Pins},
};
use crate::{binding, buffer, capability, pipeline_layout};

drp2_core::rules! {
    GROUP_SLOT: InvalidState, Semantic, "the pipeline has no bind group layout for this slot",
        "use a slot that the pipeline lists";
    GROUP_LAYOUT: InvalidState, Semantic,
        "the bind group was not made from the layout that the pipeline has in its slot",
        "set a group that was created with that very layout";
    GROUP_MISSING: InvalidState, Semantic, "a bind group that the pipeline takes has not been set",
        "set a group in each of the pipeline's slots";
    DYNAMIC_OFFSET_COUNT: InvalidState, Semantic,
        "the dynamic offsets do not match the layout's dynamic bindings",
        "give one offset for each, in the order in which the layout lists them";
    PUSH_CONSTANT_RANGE: OutOfRange, Semantic, "the push constants end past the device's limit",
        "lower the offset or size, or use a uniform buffer";
}

/// A group in a slot.
#[derive(Clone, Copy)]
struct SetGroup {
    pin: u32,
    slot: Slot<kind::BindGroup>,
    offsets: Run,
}

/// The push constants of a pass.
struct Constants {
    bytes: [u8; Limits::PUSH_CONSTANT_BYTES],
    /// What the command list last had for this pipeline.
    listed: Run,
}

impl Default for Constants {
    fn default() -> Self {
        Self { bytes: [0; Limits::PUSH_CONSTANT_BYTES], listed: Run::default() }
    }
}

impl Constants {
    /// Their bit in [`Bindings::changed`], above those of the slots.
    const CHANGED: u16 = 1 << Limits::BIND_GROUPS;

    #[inline(never)]
    fn flush(&mut self, list: &mut CommandList, layout: &PipelineLayout) {
        let read = &self.bytes[..layout.push_constant_bytes as usize];
        if *read != list.push_constants[self.listed.range()] {
            let start = list.push_constants.len();
            list.push_constants.extend_from_slice(read);
            self.listed = Run::since(start, &list.push_constants);
            list.ops.push(Op::SetPushConstants(self.listed));
        }
    }
}

#[derive(Default)]
pub(super) struct Bindings {
    /// Counts passes from 1.
    pub(super) pass: u32,
    /// The position of the pipeline among the pins of its kind.
    pipeline: Option<usize>,
    layouts: [Option<Slot<kind::BindGroupLayout>>; Limits::BIND_GROUPS],
    /// The id of the pipeline's needs in each of its slots.
    needs: [u64; Limits::BIND_GROUPS],
    groups: [Option<SetGroup>; Limits::BIND_GROUPS],
    /// What the command list last had for each slot.
    listed: [Option<SetGroup>; Limits::BIND_GROUPS],
    /// A bit for each of the pipeline's slots that has to be listed, and one for the constants.
    changed: u16,
    /// A bit for each that has to be checked against the pipeline.
    unchecked: u8,
    /// Whether any group of this pass has held a texture that cannot be filtered.
    has_unfilterable: bool,
    /// What the command list last had for the pipeline's unfiltered textures.
    unfiltered: Run,
    constants: Constants,
}

impl Bindings {
    pub(super) fn begin_pass(&mut self) {
        *self = Self { pass: self.pass + 1, ..Self::default() };
    }

    #[inline]
    pub(super) fn pipeline(&self) -> Result<usize> {
        self.pipeline.ok_or_else(|| NO_PIPELINE.error())
    }

    /// Returns whether it is another pipeline than before.
    pub(super) fn set_pipeline(&mut self, pin: usize, layout: &PipelineLayout) -> bool {
        if self.pipeline.replace(pin) == Some(pin) {
            return false;
        }
        let mut is_disturbed = false;
        for (index, (known, listed)) in self.layouts.iter_mut().zip(&mut self.listed).enumerate() {
            let wanted = layout.groups.get(index).map(|needs| needs.layout.slot());
            is_disturbed |= std::mem::replace(known, wanted) != wanted;
            if is_disturbed {
                *listed = None;
            }
        }
        self.needs.iter_mut().zip(&layout.groups).for_each(|(id, needs)| *id = needs.id);
        let constants = if layout.push_constant_bytes > 0 { Constants::CHANGED } else { 0 };
        self.unchecked = all_slots(layout);
        self.changed = u16::from(self.unchecked) | constants;
        (self.unfiltered, self.constants.listed) = Default::default();
        true
    }

    #[inline]
    pub(super) fn has_changed(&self) -> bool {
        self.changed != 0
    }

    #[inline]
    pub(super) fn have_groups_changed(&self) -> bool {
        self.changed & !Constants::CHANGED != 0
    }

    /// Has the next dispatch gather its uses again.
    pub(super) fn touch_groups(&mut self, layout: &PipelineLayout) {
        self.changed |= u16::from(all_slots(layout));
    }

    /// The groups in the pipeline's slots.
    pub(super) fn in_use<'a>(
        &self,
        pins: &'a Groups,
    ) -> impl Iterator<Item = &'a Object<kind::BindGroup>> {
        let slots = self.layouts.iter().zip(&self.groups);
        let groups = slots.map_while(|(layout, group)| layout.and(*group));
        groups.map(|group| &*pins[group.pin as usize].object)
    }

    /// Checks the slots that are not yet known to suit the pipeline.
    #[inline(always)]
    pub(super) fn check(&mut self, pins: &mut Groups, layout: &PipelineLayout) -> Result {
        if self.unchecked == 0 { Ok(()) } else { self.check_slots(pins, layout) }
    }

    #[inline(never)]
    fn check_slots(&mut self, pins: &mut Groups, layout: &PipelineLayout) -> Result {
        for index in slots(self.unchecked) {
            let needs = &layout.groups[index];
            let group = self.groups[index].ok_or_else(|| missing(index, needs))?;
            let Pin { object, notes, .. } = &mut pins[group.pin as usize];
            require!(notes.layout == needs.layout.slot(), wrong_layout(index, object, needs));
            pipeline_layout::check_group(object, needs)?;
            notes.meets = needs.id;
        }
        self.unchecked = 0;
        Ok(())
    }

    /// Adds the slots that have changed, and that have been checked, to the list.
    #[inline(always)]
    pub(super) fn flush(
        &mut self,
        list: &mut CommandList,
        pins: &Groups,
        layout: &PipelineLayout,
        capabilities: &Capabilities,
    ) {
        let changed = std::mem::take(&mut self.changed);
        if self.has_unfilterable {
            self.list_unfiltered(list, pins, layout, capabilities);
        }
        for index in slots(changed as u8) {
            self.list_slot(list, index);
        }
        if changed & Constants::CHANGED != 0 {
            self.constants.flush(list, layout);
        }
    }

    #[inline(always)]
    fn list_slot(&mut self, list: &mut CommandList, index: usize) {
        let Some(group) = self.groups[index] else { return };
        let offsets = |group: SetGroup| &list.dynamic_offsets[group.offsets.range()];
        let is_listed = self.listed[index].is_some_and(|listed| {
            listed.pin == group.pin && offsets(listed).iter().eq(offsets(group))
        });
        if !is_listed {
            self.listed[index] = Some(group);
            list.ops.push(Op::SetBindGroup {
                index: index as u8,
                group: group.slot,
                offset_count: (group.offsets.end - group.offsets.start) as u8,
                first_offset: group.offsets.start,
            });
        }
    }

    /// Lists the textures that cannot be filtered and meet a plain sampler, if they have changed.
    #[inline(never)]
    fn list_unfiltered(
        &mut self,
        list: &mut CommandList,
        pins: &Groups,
        layout: &PipelineLayout,
        capabilities: &Capabilities,
    ) {
        let locate = |point: BindingPoint| {
            let group = &pins[self.groups[point.group as usize]?.pin as usize].object;
            Some((group, group.layout.position(point.binding)?))
        };
        let start = list.unfiltered.len();
        for pair in &layout.sampling_pairs {
            if let Some((textures, texture)) = locate(pair.texture)
                && binding::is_unfilterable(capabilities, &textures.resources[texture])
                && let Some((samplers, sampler)) = locate(pair.sampler)
                && matches!(&samplers.resources[sampler], Bound::Sampler(s) if s.compare.is_none())
            {
                list.unfiltered.push(pair.texture);
            }
        }
        if list.unfiltered[start..] == list.unfiltered[self.unfiltered.range()] {
            list.unfiltered.truncate(start);
        } else {
            self.unfiltered = Run::since(start, &list.unfiltered);
            list.ops.push(Op::SetUnfiltered(self.unfiltered));
        }
    }
}

fn all_slots(layout: &PipelineLayout) -> u8 {
    ((1_u32 << layout.groups.len()) - 1) as u8
}

/// The positions of the set bits.
#[inline]
fn slots(mut bits: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

#[cold]
fn missing(index: usize, needs: &GroupNeeds) -> Error {
    GROUP_MISSING.error().with("for", &needs.layout).detail(format_args!("slot {index}"))
}

fn wrong_layout(index: usize, group: &Object<kind::BindGroup>, needs: &GroupNeeds) -> Error {
    GROUP_LAYOUT.on(group).with("which is", &needs.layout).detail(format_args!("slot {index}"))
}

impl Recorder {
    /// The scope that a command of both kinds of pass is held to.
    #[inline]
    fn either_pass(&self) -> Scope {
        if self.scope == Scope::Encoder { Scope::RenderPass } else { self.scope }
    }

    /// Overwrites part of the push constants, in either kind of pass.
    #[inline]
    pub fn set_push_constants(&mut self, offset_bytes: u32, data: &[u8]) -> Result {
        self.command(self.either_pass(), |this| {
            let limit = this.shared.capabilities.limits.max_push_constant_size;
            let (offset, size) = (u64::from(offset_bytes), data.len() as u64);
            require!(offset + size <= limit.into(), {
                PUSH_CONSTANT_RANGE.error().at_most(limit, offset + size)
            });
            buffer::check_alignment("the offset of push constants", offset, 4)?;
            buffer::check_alignment("the size of push constants", size, 4)?;
            this.bindings.constants.bytes[offset as usize..][..data.len()].copy_from_slice(data);
            this.bindings.changed |= Constants::CHANGED;
            Ok(())
        })
    }

    /// Sets a bind group, in either kind of pass, for the pipeline that is set.
    #[inline]
    pub fn set_bind_group(&mut self, index: u32, group: BindGroup, offsets: &[u64]) -> Result {
        let scope = self.either_pass();
        self.command(
            scope,
            #[inline(always)]
            |this| {
                let Self { list, pins, uses, bindings, shared, .. } = this;
                let pipeline = bindings.pipeline()?;
                let (position, pin) = pins.groups.pin(&shared.groups, group, this.budget)?;
                let index = index as usize;
                if bindings.layouts.get(index) != Some(&Some(pin.notes.layout)) {
                    return Err(unsuited(pins, scope, pipeline, index, position));
                }
                let first_offset = list.dynamic_offsets.len();
                if pin.notes.takes_offsets || !offsets.is_empty() {
                    add_offsets(list, &shared.capabilities.limits, pin, offsets)?;
                }
                // A dispatch gathers its own uses.
                if pin.checked_in != bindings.pass && scope == Scope::RenderPass {
                    let stages = ShaderStages::VERTEX | ShaderStages::FRAGMENT;
                    uses.step(list, |uses, list| uses.add_groups(list, [&*pin.object], stages))?;
                    pin.checked_in = bindings.pass;
                }
                let offsets = Run::since(first_offset, &list.dynamic_offsets);
                bindings.groups[index] =
                    Some(SetGroup { pin: position as u32, slot: group.slot(), offsets });
                bindings.changed |= 1 << index;
                if pin.notes.meets != bindings.needs[index] {
                    bindings.unchecked |= 1 << index;
                }
                bindings.has_unfilterable |= pin.notes.has_unfilterable;
                Ok(())
            },
        )
    }
}

#[cold]
fn unsuited(pins: &Pins, scope: Scope, pipeline: usize, index: usize, group: usize) -> Error {
    let group = &*pins.groups[group].object;
    let groups = match scope {
        Scope::RenderPass => &pins.render_pipelines[pipeline].object.layout.groups,
        _ => &pins.compute_pipelines[pipeline].object.layout.groups,
    };
    match groups.get(index) {
        Some(needs) => wrong_layout(index, group, needs),
        None => GROUP_SLOT.on(group).expected(format_args!("a slot below {}", groups.len()), index),
    }
}

/// Checks dynamic offsets, and lists them by binding number.
#[inline(always)]
fn add_offsets(
    list: &mut CommandList,
    limits: &Limits,
    Pin { object, notes, .. }: &mut Pin<kind::BindGroup, GroupNotes>,
    offsets: &[u64],
) -> Result {
    if let (&[offset], Some(range)) = (offsets, notes.lone_offset)
        && range.contains(offset)
    {
        list.dynamic_offsets.push(offset as u32);
    } else {
        add_any_offsets(list, limits, object, offsets)?;
        notes.lone_offset = lone_offset(limits, object);
    }
    Ok(())
}

/// What [`add_any_offsets`] accepts, for the usual group with a single dynamic buffer.
#[inline(never)]
fn lone_offset(limits: &Limits, group: &Object<kind::BindGroup>) -> Option<OffsetRange> {
    let [(position, _)] = group.layout.dynamic_buffers[..] else { return None };
    let Bound::Buffer { buffer, offset_bytes, size_bytes } = &group.resources[position] else {
        return None;
    };
    let most = u32::try_from(buffer.size_bytes - offset_bytes - size_bytes).unwrap_or(u32::MAX);
    let alignment = binding::offset_alignment(limits, &group.layout.entries[position]);
    Some(OffsetRange { most, alignment: NonZeroU32::new(alignment as u32)? })
}

/// A refusal may leave some offsets in the table, where no op refers to them.
#[inline(never)]
fn add_any_offsets(
    list: &mut CommandList,
    limits: &Limits,
    group: &Object<kind::BindGroup>,
    offsets: &[u64],
) -> Result {
    let layout = &group.layout;
    require!(
        offsets.len() == layout.dynamic_buffers.len(),
        DYNAMIC_OFFSET_COUNT.on(group).expected(layout.dynamic_buffers.len(), offsets.len())
    );
    for &(position, given) in &layout.dynamic_buffers {
        if let Bound::Buffer { buffer, offset_bytes, size_bytes } = &group.resources[position] {
            let start = offset_bytes.saturating_add(offsets[given]);
            buffer::check_range(buffer, start, Some(*size_bytes))
                .map_err(|error| error.with("through", group))?;
        }
    }
    for &(position, given) in &layout.dynamic_buffers {
        let alignment = binding::offset_alignment(limits, &layout.entries[position]);
        buffer::check_alignment("a dynamic offset", offsets[given], alignment)
            .and_then(|()| capability::at_most("a dynamic offset", u32::MAX.into(), offsets[given]))
            .map_err(|error| error.about(group))?;
        list.dynamic_offsets.push(offsets[given] as u32);
    }
    Ok(())
}
