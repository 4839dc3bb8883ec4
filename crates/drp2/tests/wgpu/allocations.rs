//! wgpu allocates at every turn, so this asks whose code each allocation comes from.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    backtrace::{Backtrace, BacktraceStatus},
    cell::Cell,
    process::Command,
};

use bytemuck::cast_slice;
use drp2::*;

use crate::support::*;

thread_local! {
    /// `None` unless this thread is watched.
    static TRACES: Cell<Option<&'static mut Vec<Backtrace>>> = const { Cell::new(None) };
}

struct Watching;

#[global_allocator]
static ALLOCATOR: Watching = Watching;

// SAFETY: the system's allocator does all the work, and nothing here unwinds.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // While the list is out, a trace's own allocations are not watched.
        if let Some(traces) = TRACES.take() {
            traces.push(Backtrace::force_capture());
            TRACES.set(Some(traces));
        }
        // SAFETY: the two methods have one contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The stack of each allocation whose innermost caller, of us and wgpu, is our backend.
fn backend_allocations(work: impl FnOnce() -> Result) -> Result<Vec<String>> {
    TRACES.set(Some(Box::leak(Box::default())));
    let result = work();
    let traces = std::mem::take(TRACES.take().unwrap());
    // A frame's name may lack its crate, and wgpu's frames may lack their file.
    let is_ours = |trace: &String| {
        let owner = |line: &str| match line.split_once(": ") {
            // This test's own crate is called `wgpu` too.
            Some((_, name)) if name.contains(module_path!()) => None,
            Some((_, name)) => name.trim_start_matches('<').starts_with("wgpu").then_some(false),
            None if line.contains("backend-wgpu") => Some(true),
            None => line.contains("wgpu-").then_some(false),
        };
        trace.lines().find_map(owner) == Some(true)
    };
    result.map(|()| traces.iter().map(Backtrace::to_string).filter(is_ours).collect())
}

#[test]
fn a_steady_frame_allocates_nothing_in_the_backend() -> Result {
    // wgpu would capture stacks too, and one capture inside another deadlocks.
    if Backtrace::capture().status() == BacktraceStatus::Captured {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = again.arg("allocations::").env("RUST_LIB_BACKTRACE", "0").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        return Ok(());
    }
    let device = &mut best()?;
    let sized = "#version 450\nvoid main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 2.0; }";
    let points = RenderState { topology: Topology::PointList, ..Default::default() };
    let points = pipeline(device, [sized, &write('p')], &[], points)?;
    let usage = BufferUsage::UNIFORM | BufferUsage::INDIRECT | BufferUsage::INDEX;
    let words = device.create_buffer_with("", usage | BufferUsage::COPY_DST, &[0; 1024])?;
    let (layout, group) =
        group(device, ShaderStages::FRAGMENT, &[(BindingType::UniformBuffer, words.into())])?;
    let tinted = "@group(0) @binding(0) var<uniform> tint: vec4f;
        @fragment fn main() -> @location(0) vec4f { return tint; }";
    let tinted = pipeline(device, [COVER, tinted], &[layout], RenderState::default())?;
    let texture = target(device, [4, 4], TEXT, 1)?;
    let colors = [ColorAttachment::clear(texture, ink('.'))];
    let discarded = [ColorAttachment { store: StoreOp::Discard, ..colors[0] }];

    let mut frame = || {
        (2..50).try_for_each(|nth| device.write_buffer(words, 16 * nth, cast_slice(&[nth])))?;
        device.write_buffer(words, 1001, b"odd")?;
        submit(device, |encoder| {
            encoder.render_pass("", &RenderPassDesc::colors(&discarded))?.end();
            let render_area = Some(Rect { x: 1, y: 1, width: 2, height: 2 });
            let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
            let mut pass = encoder.render_pass("", &desc)?;
            cover(&mut pass, tinted, &[group])?;
            pass.draw_indirect(IndirectDraws::new(words, 1))?;
            pass.set_pipeline(points)?;
            pass.draw(0..2, 0..1)?;
            pass.set_index_buffer(words, IndexFormat::Uint16)?;
            pass.draw_indexed(0..2, 0, 0..1)
        })?;
        device.wait_idle()
    };
    frame()?;
    frame()?;
    let steady = backend_allocations(frame)?;
    assert!(steady.is_empty(), "{}", steady.join("\n"));

    let new = || pipeline(device, [COVER, &write('n')], &[], RenderState::default()).map(drop);
    assert!(!backend_allocations(new)?.is_empty(), "the stacks name no file of ours");
    Ok(())
}
