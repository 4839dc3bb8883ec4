//! Which allocation each transient lies in, and where.

use std::{collections::BTreeMap, fmt};

use drp2::{HeapDesc, MemoryNeeds};
use foldhash::HashMap;

use super::{
    Aliasing, Scope, Storage,
    packing::{self, Block},
    total,
};
use crate::plan::Transient;

/// Memory that a frame takes from the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The buffer, texture or heap.
    pub storage: Storage,
    /// `None` is the default scope.
    pub scope: Option<Scope>,
    /// With the driver's padding, where the backend tells it.
    pub size_bytes: u64,
}

/// Where a transient lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// In [`MemoryReport::allocations`].
    pub allocation: usize,
    /// From the start of the allocation. It is 0 outside a heap.
    pub offset_bytes: u64,
    /// With the driver's padding, where the backend tells it.
    pub size_bytes: u64,
}

/// What the transients of a frame take, beside what they would have taken otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryReport {
    /// What happened, which may be less than was asked for.
    pub aliasing: Aliasing,
    /// What the frame takes from the pool.
    pub allocations: Vec<Allocation>,
    /// The sum of those.
    pub allocated_bytes: u64,
    /// The most that is live at once.
    pub lower_bound_bytes: u64,
    /// What [`Aliasing::Objects`] takes.
    pub object_reuse_bytes: u64,
    /// What [`Aliasing::Off`] takes.
    pub unaliased_bytes: u64,
}

impl MemoryReport {
    /// How much less is allocated than with no aliasing.
    pub fn saved_bytes(&self) -> u64 {
        self.unaliased_bytes.saturating_sub(self.allocated_bytes)
    }
}

impl fmt::Display for MemoryReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::report::Bytes;
        write!(
            f,
            "{} {} (lower bound {}, object reuse {}, no aliasing {})",
            Bytes(self.allocated_bytes),
            self.aliasing.phrase(),
            Bytes(self.lower_bound_bytes),
            Bytes(self.object_reuse_bytes),
            Bytes(self.unaliased_bytes),
        )
    }
}

impl Aliasing {
    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Memory => "with aliased memory",
            Self::Objects => "with whole objects reused",
            Self::Off => "with nothing shared",
        }
    }
}

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) memory: MemoryReport,
    /// By transient.
    pub(crate) places: Vec<Place>,
    /// What it was made from.
    input: Option<(Vec<Transient>, Aliasing)>,
}

impl Layout {
    pub(crate) fn is_for(&self, transients: &[Transient], aliasing: Aliasing) -> bool {
        self.input.as_ref().is_some_and(|input| input.0 == transients && input.1 == aliasing)
    }

    /// `needs` is by transient, and `None` for one that cannot lie in a heap.
    pub(crate) fn new(
        transients: &[Transient],
        needs: &[Option<MemoryNeeds>],
        aliasing: Aliasing,
        most_heap_bytes: u64,
    ) -> Self {
        let block = |(transient, needs): (&Transient, &Option<MemoryNeeds>)| Block {
            size_bytes: needs.map_or_else(|| transient.desc.size_bytes(), |n| n.size_bytes),
            alignment: needs.map_or(1, |needs| needs.alignment),
            first: transient.first,
            last: transient.last,
        };
        let blocks: Vec<_> = transients.iter().zip(needs).map(block).collect();
        let (mut allocations, mut places) = (Vec::new(), vec![Place::default(); blocks.len()]);

        let (mut heaps, mut objects) = (BTreeMap::<_, Vec<_>>::new(), HashMap::default());
        for (index, (&Transient { desc, scope, object, .. }, needs)) in
            transients.iter().zip(needs).enumerate()
        {
            let size_bytes = blocks[index].size_bytes;
            places[index].size_bytes = size_bytes;
            let mut allocate = || {
                allocations.push(Allocation { storage: desc.into(), scope, size_bytes });
                allocations.len() - 1
            };
            match (aliasing, needs) {
                (Aliasing::Memory, Some(needs)) => {
                    heaps.entry((scope, needs.class)).or_default().push(index)
                }
                (Aliasing::Off, _) => places[index].allocation = allocate(),
                _ => places[index].allocation = *objects.entry(object).or_insert_with(allocate),
            }
        }
        let has_heaps = !heaps.is_empty();
        for ((scope, class), mut members) in heaps {
            // What would make a heap too large is packed again, into another.
            while !members.is_empty() {
                let packing =
                    packing::pack(&members.iter().map(|&index| blocks[index]).collect::<Vec<_>>());
                let mut size_bytes = 0;
                for (index, offset_bytes) in
                    std::mem::take(&mut members).into_iter().zip(packing.offsets)
                {
                    let end = offset_bytes.saturating_add(blocks[index].size_bytes);
                    if offset_bytes > 0 && end > most_heap_bytes {
                        members.push(index);
                    } else {
                        places[index] =
                            Place { allocation: allocations.len(), offset_bytes, ..places[index] };
                        size_bytes = size_bytes.max(end);
                    }
                }
                let storage = Storage::Heap(HeapDesc { size_bytes, class });
                allocations.push(Allocation { storage, scope, size_bytes });
            }
        }

        let sizes = || blocks.iter().map(|block| block.size_bytes);
        let by_object: HashMap<_, _> = transients.iter().map(|t| t.object).zip(sizes()).collect();
        let memory = MemoryReport {
            aliasing: if aliasing == Aliasing::Memory && !has_heaps {
                Aliasing::Objects
            } else {
                aliasing
            },
            allocated_bytes: total(allocations.iter().map(|allocation| allocation.size_bytes)),
            allocations,
            lower_bound_bytes: packing::lower_bound(&blocks),
            object_reuse_bytes: total(by_object.into_values()),
            unaliased_bytes: total(sizes()),
        };
        Self { memory, places, input: Some((transients.to_vec(), aliasing)) }
    }
}
