//! Declaring and compiling use the memory of the frames before.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use drp2::{Color, TextureDesc, TextureFormat, TextureUsage};
use drp2_graph::{Attach, FrameGraph, Root};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller has the same duties to us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_graph_allocates_nothing() {
    let mut graph = FrameGraph::new();
    let desc = TextureDesc::d2(8, 8, TextureFormat::Rgba8Unorm, TextureUsage::empty());
    let counts = [(); 4].map(|()| {
        let (before, mut frame, mut previous) = (ALLOCATIONS.get(), graph.frame(), None);
        for index in 0..500 {
            let target = frame.create_texture(format_args!("target {index}"), desc);
            let mut pass = frame.render_pass(format_args!("pass {index}"));
            let source = previous.replace(target).map(|source| pass.sample(source));
            pass.color(Attach::clear(target, Color::BLACK));
            pass.run(move |_| panic!("{source:?} is never resolved"));
        }
        frame.keep(previous.unwrap(), Root::Output);
        assert_eq!(frame.compile().unwrap().retained().len(), 500);
        ALLOCATIONS.get() - before
    });
    assert!(counts[0] > 0 && counts[3] == 0, "{counts:?}");
}
