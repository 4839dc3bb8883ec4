//! Resources that lie in heaps. Using one wipes those that it overlaps, so no pass, dispatch or copy
//! can use two that do.

use std::ops::Range;

use drp2_core::{AnyHandle, Heap, Kind, Object, Placement, Result, Subject, require};

drp2_core::rules! {
    HEAP_OVERLAP: Usage, Semantic,
        "two resources that share memory in a heap are used in one pass, dispatch or copy",
        "place them apart, or use them in turn";
}

struct Occupant {
    resource: AnyHandle,
    heap: Heap,
    bytes: Range<u64>,
    /// In [`Placed::labels`].
    label: Range<usize>,
}

/// The placed resources of one pass, dispatch or copy.
#[derive(Default)]
pub(super) struct Placed {
    occupants: Vec<Occupant>,
    /// Positions in `occupants`, by heap and then by offset.
    order: Vec<u32>,
    labels: String,
}

impl Placed {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.occupants.len()
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.occupants.clear();
        self.order.clear();
        self.labels.clear();
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.occupants.truncate(len);
        self.order.retain(|&position| (position as usize) < len);
    }

    /// Adds a buffer or texture, if it lies in a heap.
    #[inline]
    pub(super) fn add<K: Kind>(&mut self, resource: &Object<K>) -> Result {
        resource.placement().map_or(Ok(()), |placement| self.occupy(resource, placement))
    }

    #[inline(never)]
    fn occupy<K: Kind>(&mut self, object: &Object<K>, placement: &Placement) -> Result {
        let (resource, heap) = (object.handle().erase(), placement.heap.handle());
        let bytes = placement.bytes.clone();
        let occupant = |&position: &u32| &self.occupants[position as usize];
        let key = |heap: Heap, bytes: &Range<u64>| (heap.slot().index(), bytes.start);
        let rank = (self.order)
            .partition_point(|at| key(occupant(at).heap, &occupant(at).bytes) < key(heap, &bytes));
        // Occupants never overlap each other, so a newcomer that meets any meets a neighbour.
        let neighbours = self.order[rank.saturating_sub(1)..].iter().take(2).map(occupant);
        for other in neighbours.filter(|other| other.heap == heap) {
            if other.resource == resource {
                return Ok(());
            }
            let shared = bytes.start.max(other.bytes.start)..bytes.end.min(other.bytes.end);
            require!(shared.is_empty(), {
                let label = &self.labels[other.label.clone()];
                let rival = Subject::labelled(other.resource.kind(), label);
                let rival = Subject { handle: Some(other.resource), ..rival };
                let heap = Subject::from(&placement.heap);
                let error = HEAP_OVERLAP.on(object).with("beside", rival);
                error.detail(format_args!("bytes {shared:?} of {heap}"))
            });
        }
        self.order.insert(rank, self.occupants.len() as u32);
        let start = self.labels.len();
        self.labels.push_str(object.label());
        self.occupants.push(Occupant { resource, heap, bytes, label: start..self.labels.len() });
        Ok(())
    }
}
