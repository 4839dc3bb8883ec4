//! Timestamps and occlusion queries.
//!
//! Reading a Vulkan query that was never written hangs, and a recording cannot know which were. So
//! each set has a buffer of results that starts as zeros. A list *collects* there the queries that it
//! has written, and resolving is a plain copy.

use ash::vk;
use drp2_core::{
    Object, QuerySetDesc, QueryType, Result, Slot, Table, kind,
    list::{Op, Run},
};

use crate::{
    Vulkan,
    barrier::{Domain, History},
    buffer::Block,
    fault,
    gpu::Gpu,
    memory::Purpose,
    store::Store,
};

const RESULT_BYTES: u64 = QuerySetDesc::RESULT_BYTES;

pub(crate) struct QuerySet {
    pub pool: vk::QueryPool,
    results: Block,
}

type Query = (Slot<kind::QuerySet>, u32);

#[derive(Default)]
pub(crate) struct Queries {
    pub sets: Table<kind::QuerySet, QuerySet>,
    /// Of all buffers of results together.
    pub history: History,
    /// Empty between lists.
    uncollected: Vec<Query>,
}

impl QuerySet {
    pub(crate) fn new(gpu: &Gpu, store: &mut Store, set: &Object<kind::QuerySet>) -> Result<Self> {
        let results =
            store.block(gpu, Purpose::Host, u64::from(set.count) * RESULT_BYTES)?.zeroed();
        let query_type = match set.query_type {
            QueryType::Occlusion => vk::QueryType::OCCLUSION,
            QueryType::Timestamp => vk::QueryType::TIMESTAMP,
        };
        let info =
            vk::QueryPoolCreateInfo::default().query_type(query_type).query_count(set.count.max(1));
        // SAFETY: the count is above zero, and neither type needs a feature.
        match unsafe { gpu.device.create_query_pool(&info, None) } {
            Ok(pool) => {
                gpu.name(pool, set.label());
                gpu.name(results.raw, set.label());
                Ok(Self { pool, results })
            }
            Err(result) => {
                store.recycle_block(gpu, results);
                Err(fault::from("vkCreateQueryPool")(result))
            }
        }
    }

    pub(crate) fn destroy(self, gpu: &Gpu, store: &mut Store) {
        // SAFETY: all work that uses the set has completed.
        unsafe { gpu.device.destroy_query_pool(self.pool, None) };
        store.recycle_block(gpu, self.results);
    }
}

/// Each run of consecutive queries: its set, its first query and its length.
fn runs(queries: &mut [Query]) -> impl Iterator<Item = (Slot<kind::QuerySet>, u32, u32)> {
    queries.sort_unstable_by_key(|&(set, index)| (set.index(), index));
    let runs = queries.chunk_by(|(set, index), next| *set == next.0 && next.1 <= index + 1);
    runs.map(|run| (run[0].0, run[0].1, run[run.len() - 1].1 - run[0].1 + 1))
}

impl Vulkan {
    /// Readies queries for being written, outside any pass. Vulkan orders all the commands on one
    /// query, so earlier frames may still be using it.
    fn reset_queries(&mut self, commands: vk::CommandBuffer, queries: impl Iterator<Item = Query>) {
        let Queries { sets, uncollected, .. } = &mut self.queries;
        let earlier = uncollected.len();
        uncollected.extend(queries);
        for (set, first, count) in runs(&mut uncollected[earlier..]) {
            // SAFETY: no pass is open, and the validator has checked the indices.
            unsafe { self.gpu.device.cmd_reset_query_pool(commands, sets[set].pool, first, count) };
        }
    }

    /// Readies the queries of the pass that `ops` start with.
    pub(crate) fn reset_occlusion_queries(
        &mut self,
        commands: vk::CommandBuffer,
        set: Slot<kind::QuerySet>,
        ops: &[Op],
    ) {
        let pass = ops.iter().take_while(|op| !matches!(op, Op::EndRenderPass));
        let queries = pass.filter_map(|op| match *op {
            Op::BeginOcclusionQuery(index) => Some((set, index)),
            _ => None,
        });
        self.reset_queries(commands, queries);
    }

    pub(crate) fn write_timestamp(
        &mut self,
        commands: vk::CommandBuffer,
        set: Slot<kind::QuerySet>,
        index: u32,
    ) {
        self.record_writes();
        self.reset_queries(commands, [(set, index)].into_iter());
        let (pool, after) = (self.queries.sets[set].pool, vk::PipelineStageFlags2::ALL_COMMANDS);
        // SAFETY: the query has just been reset, and the queue has timestamps.
        unsafe { self.gpu.device.cmd_write_timestamp2(commands, after, pool, index) };
    }

    /// Copies the results of the queries that have been written since the last time.
    #[inline]
    pub(crate) fn collect_queries(&mut self, commands: vk::CommandBuffer) {
        let (Queries { sets, history, uncollected }, device) =
            (&mut self.queries, &self.gpu.device);
        if uncollected.is_empty() {
            return;
        }
        self.barriers.begin(Domain::Transfer);
        self.barriers.access(history, true);
        self.barriers.record(device, commands);
        for (set, first, count) in runs(uncollected) {
            let QuerySet { pool, results } = &sets[set];
            let (raw, at) = (results.raw, u64::from(first) * RESULT_BYTES);
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: earlier commands write each of these queries, so the wait ends.
            unsafe {
                device.cmd_copy_query_pool_results(
                    commands,
                    *pool,
                    first,
                    count,
                    raw,
                    at,
                    RESULT_BYTES,
                    flags,
                )
            };
        }
        uncollected.clear();
    }

    pub(crate) fn resolve_queries(
        &mut self,
        commands: vk::CommandBuffer,
        set: Slot<kind::QuerySet>,
        queries: Run,
        destination: Slot<kind::Buffer>,
        dst_offset: u64,
    ) {
        self.collect_queries(commands);
        let [src_offset, size] = [queries.start, queries.end - queries.start]
            .map(|count| u64::from(count) * RESULT_BYTES);
        let destination = self.begin_overwriting(destination, dst_offset..dst_offset + size);
        self.barriers.access(&mut self.queries.history, false);
        self.barriers.record(&self.gpu.device, commands);
        let (source, region) =
            (self.queries.sets[set].results.raw, vk::BufferCopy { src_offset, dst_offset, size });
        // SAFETY: the validator has found both ranges in bounds.
        unsafe { self.gpu.device.cmd_copy_buffer(commands, source, destination, &[region]) };
    }
}
