//! The structs of bind groups and their layouts.

use drp2_core::{BindingType, LayoutEntry, Result, ShaderStages, StorageAccess, command::*};

use super::{
    Body, Payload,
    field::{fits, slots, unknown, used},
};

const BINDINGS: usize = 16;

structs! {
    #[derive(Default)]
    LayoutSlot, align 4 {
        binding: u32,
        binding_type: u32,
        visibility: u32,
        access: u32,
        has_dynamic_offset: bool,
    };
    Layout, align 8 { id: Id, entry_count: u32, entries: [LayoutSlot; BINDINGS] = "entry#_" };
    #[derive(Default)]
    GroupSlot, align 8 {
        binding: u32,
        binding_type: u32,
        resource_kind: u32,
        resource_id: Id,
        offset: u64,
        size: u64,
    };
    Group, align 8 {
        id: Id,
        bind_group_layout_id: Id,
        entry_count: u32,
        entries: [GroupSlot; BINDINGS] = "entry#_",
    };
    Bind, align 8 {
        pass_id: Id,
        slot: u32,
        bind_group_id: Id,
        dynamic_offset_count: u32,
        dynamic_offsets: [u64; BINDINGS] = "dynamic_offset#",
    };
}

impl LayoutSlot {
    fn entry(&self) -> Result<LayoutEntry> {
        let binding_type = numbered!(BindingType, "binding_type", self.binding_type)?;
        let stages = self.visibility.try_into().ok().and_then(ShaderStages::from_bits);
        let stages = stages.ok_or_else(|| unknown("visibility", self.visibility))?;
        let access = numbered!(StorageAccess, "access", self.access)?;
        Ok(LayoutEntry {
            binding: self.binding,
            binding_type,
            has_dynamic_offset: self.has_dynamic_offset,
            visibility: Some(if stages.is_empty() { ShaderStages::all() } else { stages }),
            access: if binding_type.is_storage() { access } else { StorageAccess::default() },
            count: None,
        })
    }

    fn new(entry: &LayoutEntry) -> Result<Self> {
        Ok(Self {
            binding: entry.binding,
            binding_type: entry.binding_type as u32,
            visibility: entry.stages().bits().into(),
            access: entry.is_writable().into(),
            has_dynamic_offset: entry.has_dynamic_offset,
        })
    }
}

impl Body<'_, CreateBindGroupLayout> for Layout {
    fn into_command(self, _: Payload) -> Result<CreateBindGroupLayout> {
        let entries = used(&self.entries, self.entry_count, "entry_count")?;
        let entries = entries.iter().map(LayoutSlot::entry).collect::<Result<_>>()?;
        Ok(CreateBindGroupLayout { id: self.id, entries, label: String::new() })
    }

    fn from_command(layout: &CreateBindGroupLayout) -> Result<Self> {
        let CreateBindGroupLayout { id, entries, label } = layout;
        fits(label.is_empty(), "label")?;
        let (entry_count, entries) = slots(entries.iter().map(LayoutSlot::new), "entries")?;
        Ok(Self { id: *id, entry_count, entries })
    }
}

impl GroupSlot {
    fn entry(&self) -> Result<GroupEntry> {
        let resource_kind = numbered!(ResourceKind, "resource_kind", self.resource_kind)?;
        let is_buffer = resource_kind == ResourceKind::Buffer;
        Ok(GroupEntry {
            binding: self.binding,
            binding_type: numbered!(BindingType, "binding_type", self.binding_type)?,
            resource_kind,
            resource_id: self.resource_id,
            offset: is_buffer.then_some(self.offset),
            size: (is_buffer && self.size > 0).then_some(self.size),
            element: 0,
        })
    }

    fn new(entry: &GroupEntry) -> Result<Self> {
        let &GroupEntry { binding, binding_type, resource_kind, resource_id, offset, size, .. } =
            entry;
        fits(size != Some(0), "entries.size")?;
        Ok(Self {
            binding,
            binding_type: binding_type as u32,
            resource_kind: resource_kind as u32,
            resource_id,
            offset: offset.unwrap_or(0),
            size: size.unwrap_or(0),
        })
    }
}

impl Body<'_, CreateBindGroup> for Group {
    fn into_command(self, _: Payload) -> Result<CreateBindGroup> {
        let Self { id, bind_group_layout_id, entry_count, entries } = self;
        let entries = used(&entries, entry_count, "entry_count")?;
        let entries = entries.iter().map(GroupSlot::entry).collect::<Result<_>>()?;
        Ok(CreateBindGroup { id, bind_group_layout_id, entries, label: String::new() })
    }

    fn from_command(group: &CreateBindGroup) -> Result<Self> {
        let &CreateBindGroup { id, bind_group_layout_id, ref entries, ref label } = group;
        fits(label.is_empty(), "label")?;
        let (entry_count, entries) = slots(entries.iter().map(GroupSlot::new), "entries")?;
        Ok(Self { id, bind_group_layout_id, entry_count, entries })
    }
}

impl Body<'_, SetBindGroup> for Bind {
    #[inline(always)]
    fn into_command(self, _: Payload) -> Result<SetBindGroup> {
        let Self { pass_id, slot, bind_group_id, .. } = self;
        let offsets =
            used(&self.dynamic_offsets, self.dynamic_offset_count, "dynamic_offset_count")?;
        let dynamic_offsets = if offsets.is_empty() { Vec::new() } else { offsets.to_vec() };
        Ok(SetBindGroup { pass_id, slot, bind_group_id, dynamic_offsets })
    }

    fn from_command(bind: &SetBindGroup) -> Result<Self> {
        let &SetBindGroup { pass_id, slot, bind_group_id, ref dynamic_offsets } = bind;
        let (dynamic_offset_count, dynamic_offsets) =
            slots(dynamic_offsets.iter().copied().map(Ok), "dynamic_offsets")?;
        Ok(Self { pass_id, slot, bind_group_id, dynamic_offset_count, dynamic_offsets })
    }
}
