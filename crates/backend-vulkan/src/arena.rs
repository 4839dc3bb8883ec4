//! Host memory for a command pool of a software driver.
//!
//! lavapipe keeps each recorded command in a few small allocations, and `malloc` is half of its
//! recording time. Here an allocation moves a cursor, and a chunk is used again once all that was
//! in it has been freed. Nothing is assumed about the order in which a driver frees.

use std::{
    alloc::{self, Layout},
    ffi::c_void,
    ptr::{self, NonNull},
};

use ash::vk;

const CHUNK_BYTES: usize = 64 << 10;
/// Anything larger, or more strictly aligned, gets a chunk of its own.
const SHARED_BYTES: usize = 4 << 10;
const SHARED_ALIGNMENT: usize = 64;
/// Enough for about 20,000 draws. A device has up to 64 pools.
const MOST_SPARE_CHUNKS: usize = 1 << 7;

/// The start of a block of memory.
struct Chunk {
    layout: Layout,
    /// How many of its allocations have not been freed, and one while it is being filled.
    claims: usize,
}

/// What lies just before each allocation.
#[derive(Clone, Copy)]
struct Tag {
    chunk: NonNull<Chunk>,
    size_bytes: usize,
}

#[derive(Default)]
struct State {
    /// The chunk that is being filled, and how much of it is taken.
    filling: Option<(NonNull<Chunk>, usize)>,
    spare: Vec<NonNull<Chunk>>,
}

/// Must outlive the pool that it is given to.
pub(crate) struct Arena(NonNull<State>);

// SAFETY: it owns its state. A driver calls back only from within a call on the pool or its command
// buffer, on the caller's thread, and those calls are never concurrent.
unsafe impl Send for Arena {}

impl Arena {
    pub(crate) fn new() -> Self {
        Self(NonNull::from(Box::leak(Box::default())))
    }

    pub(crate) fn callbacks(&self) -> vk::AllocationCallbacks<'_> {
        vk::AllocationCallbacks::default()
            .user_data(self.0.as_ptr().cast())
            .pfn_allocation(Some(allocate))
            .pfn_reallocation(Some(reallocate))
            .pfn_free(Some(free))
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the pool is gone, and has freed all that it allocated.
        unsafe {
            let State { filling, spare } = *Box::from_raw(self.0.as_ptr());
            for chunk in spare.into_iter().chain(filling.map(|(chunk, _)| chunk)) {
                alloc::dealloc(chunk.as_ptr().cast(), chunk.as_ref().layout);
            }
        }
    }
}

impl State {
    #[inline]
    fn allocate(&mut self, size_bytes: usize, alignment: usize) -> Option<NonNull<u8>> {
        let alignment = alignment.max(align_of::<Tag>());
        let start_after =
            |taken: usize| (taken + size_of::<Tag>() + alignment - 1) & !(alignment - 1);
        let (mut chunk, start) = if size_bytes > SHARED_BYTES || alignment > SHARED_ALIGNMENT {
            let start = start_after(size_of::<Chunk>());
            (new_chunk(start.checked_add(size_bytes)?, alignment)?, start)
        } else {
            let fits = |&(_, taken): &_| start_after(taken) + size_bytes <= CHUNK_BYTES;
            let (chunk, taken) = self.filling.filter(fits).or_else(|| self.next_chunk())?;
            self.filling = Some((chunk, start_after(taken) + size_bytes));
            (chunk, start_after(taken))
        };
        // SAFETY: the allocation and its tag lie in a part of the chunk that nothing else has.
        unsafe {
            chunk.as_mut().claims += 1;
            let memory = chunk.cast::<u8>().add(start);
            memory.cast::<Tag>().sub(1).write(Tag { chunk, size_bytes });
            Some(memory)
        }
    }

    #[cold]
    fn next_chunk(&mut self) -> Option<(NonNull<Chunk>, usize)> {
        if let Some((full, _)) = self.filling.take() {
            // SAFETY: this is the claim of being filled.
            unsafe { self.unclaim(full) };
        }
        let mut chunk = self.spare.pop().or_else(|| new_chunk(CHUNK_BYTES, SHARED_ALIGNMENT))?;
        // SAFETY: the chunk is new or spare, so nothing else refers to it.
        unsafe { chunk.as_mut().claims = 1 };
        Some((chunk, size_of::<Chunk>()))
    }

    /// # Safety
    ///
    /// The caller has a claim on the chunk, and gives it up.
    #[inline]
    unsafe fn unclaim(&mut self, mut chunk: NonNull<Chunk>) {
        // SAFETY: a claimed chunk is allocated, and one with no claims is referred to by nothing.
        unsafe {
            let Chunk { layout, claims } = chunk.as_mut();
            *claims -= 1;
            let is_shared = (layout.size(), layout.align()) == (CHUNK_BYTES, SHARED_ALIGNMENT);
            match *claims {
                0 if is_shared && self.spare.len() < MOST_SPARE_CHUNKS => self.spare.push(chunk),
                0 => alloc::dealloc(chunk.as_ptr().cast(), *layout),
                _ => {}
            }
        }
    }
}

fn new_chunk(size_bytes: usize, alignment: usize) -> Option<NonNull<Chunk>> {
    let layout = Layout::from_size_align(size_bytes, alignment).ok()?;
    // SAFETY: the layout has room for a `Chunk` at its start, and is aligned for one.
    unsafe {
        let chunk = NonNull::new(alloc::alloc(layout))?.cast();
        chunk.write(Chunk { layout, claims: 0 });
        Some(chunk)
    }
}

unsafe extern "system" fn allocate(
    state: *mut c_void,
    size_bytes: usize,
    alignment: usize,
    _: vk::SystemAllocationScope,
) -> *mut c_void {
    // SAFETY: the pointer is the arena's, and no other callback is running.
    let state = unsafe { &mut *state.cast::<State>() };
    state.allocate(size_bytes, alignment).map_or(ptr::null_mut(), |memory| memory.as_ptr().cast())
}

unsafe extern "system" fn reallocate(
    state: *mut c_void,
    old: *mut c_void,
    size_bytes: usize,
    alignment: usize,
    scope: vk::SystemAllocationScope,
) -> *mut c_void {
    // SAFETY: as for the other two, and `old` is null or an allocation of ours, with its tag.
    unsafe {
        let new = if size_bytes == 0 {
            ptr::null_mut()
        } else {
            allocate(state, size_bytes, alignment, scope)
        };
        if !old.is_null() && !new.is_null() {
            let kept_bytes = old.cast::<Tag>().sub(1).read().size_bytes.min(size_bytes);
            new.copy_from_nonoverlapping(old, kept_bytes);
        }
        // After a failure, the old allocation stays.
        if size_bytes == 0 || !new.is_null() {
            free(state, old);
        }
        new
    }
}

unsafe extern "system" fn free(state: *mut c_void, memory: *mut c_void) {
    if !memory.is_null() {
        // SAFETY: as for `allocate`, and the memory is an allocation of ours, freed once.
        unsafe { (*state.cast::<State>()).unclaim(memory.cast::<Tag>().sub(1).read().chunk) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_stay_apart_and_aligned_and_chunks_come_back() {
        const SCOPE: vk::SystemAllocationScope = vk::SystemAllocationScope::OBJECT;
        let (arena, mut rng) = (Arena::new(), fastrand::Rng::with_seed(1));
        let state = arena.0.as_ptr();
        let mut live: Vec<(*mut c_void, usize, u8)> = Vec::new();
        for step in (0..20_000).rev() {
            let is_new = live.is_empty() || step > 5000 && rng.u8(..5) < 2;
            let (old, old_size, mark) = if is_new {
                (ptr::null_mut(), 0, 0)
            } else {
                live.swap_remove(rng.usize(..live.len()))
            };
            let most = [0, 100, 100, 9000][if step > 5000 { rng.usize(..4) } else { 0 }];
            let (size, alignment) = (rng.usize(..=most), 1 << rng.u8(..9));
            // SAFETY: each allocation is used within its size, and passed back once.
            unsafe {
                let new = reallocate(state.cast(), old, size, alignment, SCOPE);
                if size > 0 {
                    assert_eq!(new.addr() % alignment, 0);
                    let kept = std::slice::from_raw_parts(new.cast::<u8>(), size.min(old_size));
                    assert!(kept.iter().all(|&byte| byte == mark));
                    new.write_bytes(step as u8, size);
                    live.push((new, size, step as u8));
                }
            }
        }
        // SAFETY: no callback is running, and the chunk that is being filled is allocated.
        let (claims, spare) =
            unsafe { ((*state).filling.unwrap().0.as_ref().claims, &(*state).spare) };
        assert!(live.is_empty() && claims == 1 && !spare.is_empty());
    }
}
