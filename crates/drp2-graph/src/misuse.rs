//! What does not compile, after one example that does.
//!
//! ```
//! # use drp2_graph::*;
//! fn frame(graph: &mut FrameGraph, device: &mut drp2::Device, layout: drp2::BindGroupLayout) -> Result {
//!     let mut frame = graph.frame();
//!     let values = frame.create_buffer("values", 4);
//!     let mut pass = frame.compute_pass("fill");
//!     let token = pass.write(values, Write::Overwrite);
//!     pass.run(move |pass| pass.bind(0, layout, [token]));
//!     frame.compile()?.execute(device)?;
//!     graph.evict(device, |entry| entry.age > 2);
//!     Ok(())
//! }
//! ```
//!
//! Compiling consumes the recording:
//!
//! ```compile_fail,E0382
//! let mut graph = drp2_graph::FrameGraph::new();
//! let mut frame = graph.frame();
//! let compiled = frame.compile();
//! frame.create_buffer("late", 4);
//! ```
//!
//! Executing consumes the compiled frame:
//!
//! ```compile_fail,E0382
//! fn twice(compiled: drp2_graph::CompiledFrame, device: &mut drp2::Device) {
//!     compiled.execute(device);
//!     compiled.execute(device);
//! }
//! ```
//!
//! A handle does not reach the next frame:
//!
//! ```compile_fail,E0499
//! let mut graph = drp2_graph::FrameGraph::new();
//! let old = graph.frame().create_buffer("old", 4);
//! graph.frame().keep(old, drp2_graph::Root::Output);
//! ```
//!
//! The pool is maintained only between frames:
//!
//! ```compile_fail,E0499
//! fn early(graph: &mut drp2_graph::FrameGraph, device: &mut drp2::Device) {
//!     let compiled = graph.frame().compile().unwrap();
//!     graph.clear(device);
//!     compiled.execute(device);
//! }
//! ```
//!
//! One pass is declared at a time:
//!
//! ```compile_fail,E0499
//! fn nested(frame: &mut drp2_graph::Frame) {
//!     let outer = frame.copy_pass("outer");
//!     frame.copy_pass("inner").finish();
//!     outer.finish();
//! }
//! ```
//!
//! A callback names a resource by a token, which only declaring a use gives:
//!
//! ```compile_fail,E0277
//! fn undeclared(frame: &mut drp2_graph::Frame, layout: drp2::BindGroupLayout) {
//!     let values = frame.create_buffer("values", 4);
//!     frame.compute_pass("fill").run(move |pass| pass.bind(0, layout, [values]));
//! }
//! ```
//!
//! A token is good for the declared use only:
//!
//! ```compile_fail,E0277
//! fn miscast(frame: &mut drp2_graph::Frame) {
//!     let values = frame.create_buffer("values", 4);
//!     let mut pass = frame.render_pass("draw");
//!     let token = pass.uniform(values);
//!     pass.run(move |pass| pass.set_vertex_buffer(0, token));
//! }
//! ```
//!
//! A pass declares only what its kind can do:
//!
//! ```compile_fail,E0599
//! fn vertices(frame: &mut drp2_graph::Frame) {
//!     let values = frame.create_buffer("values", 4);
//!     frame.compute_pass("dispatch").vertices(values);
//! }
//! ```
//!
//! A context does not leave its callback:
//!
//! ```compile_fail,E0521
//! fn escape(graph: &mut drp2_graph::FrameGraph) {
//!     let mut kept = None;
//!     graph.frame().compute_pass("fill").run(|pass| Ok(kept = Some(pass)));
//! }
//! ```
//!
//! Nor does a transient's handle, which no pass on the graph's encoder is given:
//!
//! ```compile_fail,E0599
//! fn leak(frame: &mut drp2_graph::Frame) {
//!     let values = frame.create_buffer("values", 4);
//!     let mut pass = frame.command_pass("fill");
//!     let token = pass.write(values, drp2_graph::Write::Overwrite);
//!     pass.run(move |encoder| encoder.buffer(token).map(drop));
//! }
//! ```
//!
//! A command pass cannot finish the encoder:
//!
//! ```compile_fail,E0599
//! fn finish(frame: &mut drp2_graph::Frame) {
//!     frame.command_pass("work").run(|encoder| Ok(drop(encoder.finish())));
//! }
//! ```
//!
//! A callback does not outlive what it borrows:
//!
//! ```compile_fail,E0597
//! let mut graph = drp2_graph::FrameGraph::new();
//! let mut frame = graph.frame();
//! {
//!     let local = [0_u8; 4];
//!     let borrowed = &local;
//!     frame.compute_pass("fill").run(move |pass| Ok(pass.set_push_constants(0, borrowed)?));
//! }
//! frame.compile();
//! ```
//!
//! What eviction shows does not leave its predicate:
//!
//! ```compile_fail,E0521
//! fn hoard(graph: &mut drp2_graph::FrameGraph, device: &mut drp2::Device) {
//!     let mut seen = Vec::new();
//!     graph.evict(device, |entry| { seen.push(entry.storage); false });
//! }
//! ```
