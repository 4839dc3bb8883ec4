//! Timestamps and occlusion queries.

use std::ops::Range;

use drp2_core::{Backend, BufferUsage, QuerySet, QuerySetDesc, QueryType, Readback, Result};
use drp2_validate::{Objects, query};

use super::Device;

impl<B: Backend> Device<B> {
    /// `count` queries, each of which resolves to 0 until it has been written.
    pub fn create_query_set(
        &mut self,
        label: &str,
        query_type: QueryType,
        count: u32,
    ) -> Result<QuerySet> {
        let desc = QuerySetDesc { query_type, count };
        let check =
            |objects: &mut Objects| query::check_desc(objects.capabilities(), &desc).map(|()| desc);
        self.create(label, check, B::create_query_set)
    }

    /// As [`request_buffer`](Self::request_buffer), for a native-endian `u64` from each query.
    pub fn request_queries(&mut self, set: QuerySet, queries: Range<u32>) -> Result<Readback> {
        let size_bytes = query::check_range(self.objects.get(set)?, &queries)?;
        let usage = BufferUsage::QUERY_RESOLVE | BufferUsage::MAP_READ;
        let results = self.create_buffer("query results", size_bytes, usage)?;
        let request = || {
            let mut encoder = self.encoder("resolve queries")?;
            encoder.resolve_queries(set, queries, results, 0)?;
            self.enqueue([encoder.finish()?])?;
            self.request_buffer(results)
        };
        let ticket = request();
        self.release(results).and(ticket)
    }

    /// Nanoseconds in one tick of a timestamp.
    pub fn timestamp_period_ns(&self) -> f32 {
        self.backend.timestamp_period_ns()
    }
}
