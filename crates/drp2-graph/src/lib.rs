//! A frame graph on [`drp2::Device`]. Passes declare what they use; the graph checks that nothing
//! undefined is read, culls what no root needs, and lets short-lived resources share memory.
//!
//! A frame is recorded ([`Frame`]), compiled ([`CompiledFrame`]) and executed, and each step consumes
//! the last. Only executing needs a device. `docs/frame-graph.md` is the manual.
//!
//! ```
//! use drp2_graph::{FrameGraph, Root, Write};
//!
//! let mut graph = FrameGraph::new();
//! let mut frame = graph.frame();
//! let [wanted, spare] = ["wanted", "spare"].map(|label| frame.create_buffer(label, 256));
//! for (label, buffer) in [("fill wanted", wanted), ("fill spare", spare)] {
//!     let mut pass = frame.compute_pass(label);
//!     pass.write(buffer, Write::Overwrite);
//!     pass.run(|_| Ok(()));
//! }
//! frame.keep(wanted, Root::Output);
//! assert!(frame.compile()?.retained().eq(["fill wanted"]));
//! # Ok::<(), drp2_graph::Error>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod execute;
mod frame;
mod graph;
mod handle;
mod memory;
#[cfg(doctest)]
mod misuse;
mod pass;
mod plan;
mod recording;
mod region;
mod report;
mod snapshot;
mod token;

pub use error::{Error, ErrorDetails, Fault, Result};
pub use execute::{
    Binding, Bindings, BufferArg, CommandContext, ComputeContext, CpuTimes, Diagnostics, Execution,
    ExternalContext, GpuTimes, GpuTiming, Lent, NoTimes, PassTime, RenderContext,
};
pub use frame::{CompiledFrame, Contents, Frame, Root};
pub use graph::FrameGraph;
pub use handle::{BufferPart, GraphBuffer, GraphTexture, Part, TexturePart};
pub use memory::{
    Aliasing, Allocation, MemoryReport, Place, PoolCounters, PoolEntry, Scope, Storage,
};
pub use pass::{Attach, PassBuilder, PassKind, TexelBox, kind};
pub use recording::Origin;
pub use region::Region;
pub use report::{
    AccessReport, Dependency, PassReport, Report, ResourceReport, RootReport, Verdict,
};
pub use snapshot::{SnapshotError, snapshot_page};
pub use token::{Role, Token, Write, role};

#[cfg(all(doctest, feature = "vulkan"))]
#[doc = include_str!("../../../docs/frame-graph.md")]
struct Manual;
