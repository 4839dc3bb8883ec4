//! Timestamps, occlusion queries, and copying their results to a buffer.

use std::ops::Range;

use drp2_core::{Buffer, QuerySet, QueryType, Result, list::Op, require, state::Scope};
use smallvec::SmallVec;

use super::Recorder;
use crate::query;

drp2_core::rules! {
    OCCLUSION_ORDER: InvalidState, Semantic, "the occlusion queries do not begin and end in turn",
        "end each query once, before the next begins";
    OCCLUSION_REUSE: InvalidState, Semantic, "the pass cannot use this occlusion query",
        "take all the queries of a pass from one set, and use each once";
}

/// The occlusion queries of a render pass.
#[derive(Default)]
pub(super) struct Occlusion {
    pub(super) set: Option<QuerySet>,
    pub(super) open: Option<u32>,
    /// A bit for each query that has begun.
    used: SmallVec<u64, 4>,
}

impl Occlusion {
    /// Returns whether this is the query's first use.
    fn mark_used(&mut self, index: u32) -> bool {
        let (word, bit) = (index as usize / 64, 1 << (index % 64));
        self.used.resize(self.used.len().max(word + 1), 0);
        let is_first = self.used[word] & bit == 0;
        self.used[word] |= bit;
        is_first
    }
}

impl Recorder {
    /// Between passes, notes the time at which all earlier work has finished.
    pub fn write_timestamp(&mut self, set: QuerySet, index: u32) -> Result {
        self.command(Scope::Encoder, |this| {
            let (_, pin) = this.pins.query_sets.pin(&this.shared.query_sets, set, this.budget)?;
            query::check_query(&pin.object, QueryType::Timestamp, index)?;
            this.list.ops.push(Op::WriteTimestamp { set: set.slot(), index });
            Ok(())
        })
    }

    /// Starts watching whether any sample passes the depth and stencil tests.
    pub fn begin_occlusion_query(&mut self, set: QuerySet, index: u32) -> Result {
        self.command(Scope::RenderPass, |this| {
            let Self { list, pins, pass, shared, .. } = this;
            pins.query_sets.pin(&shared.query_sets, set, this.budget)?;
            let (object, occlusion) = (pins.query_sets.object(set), &mut pass.occlusion);
            query::check_query(object, QueryType::Occlusion, index)?;
            if let Some(open) = occlusion.open {
                return Err(OCCLUSION_ORDER
                    .on(object)
                    .detail(format_args!("query {open} is open")));
            }
            if let Some(first) = occlusion.set.filter(|&first| first != set) {
                return Err(OCCLUSION_REUSE
                    .on(object)
                    .with("after", pins.query_sets.object(first)));
            }
            require!(occlusion.mark_used(index), {
                OCCLUSION_REUSE.on(object).detail(format_args!("query {index} has been used"))
            });
            (occlusion.set, occlusion.open) = (Some(set), Some(index));
            list.ops.push(Op::BeginOcclusionQuery(index));
            Ok(())
        })
    }

    /// Ends the occlusion query, as ending the pass does.
    pub fn end_occlusion_query(&mut self) -> Result {
        self.command(Scope::RenderPass, |this| {
            let open = this.pass.occlusion.open.take();
            require!(open.is_some(), OCCLUSION_ORDER.error().detail("none is open"));
            this.list.ops.push(Op::EndOcclusionQuery);
            Ok(())
        })
    }

    /// Writes a `u64` for each of `queries` to `destination`.
    pub fn resolve_queries(
        &mut self,
        set: QuerySet,
        queries: Range<u32>,
        destination: Buffer,
        offset_bytes: u64,
    ) -> Result {
        self.command(Scope::Encoder, |this| {
            let Self { pins, shared, budget, .. } = this;
            let (_, set) = pins.query_sets.pin(&shared.query_sets, set, *budget)?;
            let (_, buffer) = pins.buffers.pin(&shared.buffers, destination, *budget)?;
            let transfer = query::resolve((&set.object, queries), (&buffer.object, offset_bytes))?;
            this.list_transfer(transfer);
            Ok(())
        })
    }
}
