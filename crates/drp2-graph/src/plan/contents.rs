//! Where the contents of each byte and subresource come from, at one moment of a frame.

use rangemap::RangeMap;

use crate::{
    Region, Result,
    recording::{Access, Recording},
};

/// The number is that of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Nothing,
    Import,
    Written(u32),
    Discarded(u32),
}

/// Most resources are only ever written whole, and need no map.
enum Parts {
    Alike(Source),
    /// It covers every [cell](Region::cells) of the resource.
    Mixed(RangeMap<u64, Source>),
}

#[derive(Default)]
pub(crate) struct Sources(Vec<Parts>);

impl Sources {
    pub(crate) fn restart(&mut self, by_resource: impl Iterator<Item = Source>) {
        self.0.clear();
        self.0.extend(by_resource.map(Parts::Alike));
    }

    /// Calls `visit` with each source of `region`, and the part of it that comes from there.
    #[inline]
    pub(crate) fn visit(
        &self,
        resource: u32,
        region: Region,
        mut visit: impl FnMut(Source, Region) -> Result,
    ) -> Result {
        match &self.0[resource as usize] {
            _ if matches!(region, Region::Bytes { start, end } if start == end) => Ok(()),
            Parts::Alike(source) => visit(*source, region),
            Parts::Mixed(map) => region.cells().try_for_each(|cells| {
                map.overlapping(&cells).try_for_each(|(run, &source)| {
                    visit(source, region.part(run.start.max(cells.start)..run.end.min(cells.end)))
                })
            }),
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, recording: &Recording, access: &Access, source: Source) {
        let parts = &mut self.0[access.resource as usize];
        if access.is_whole {
            *parts = Parts::Alike(source);
            return;
        }
        if let Parts::Alike(before) = *parts {
            let all = Region::all_of(&recording.resources[access.resource as usize].desc);
            *parts = Parts::Mixed(all.cells().map(|cells| (cells, before)).collect());
        }
        if let Parts::Mixed(map) = parts {
            map.extend(access.region.cells().map(|cells| (cells, source)));
        }
    }
}
