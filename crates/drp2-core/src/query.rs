//! Descriptors of query sets.

tokens! {
    /// What a query measures. An occlusion query gives 0 if no sample passed the depth and stencil
    /// tests, and any other number if one did. A timestamp counts the GPU's ticks.
    QueryType { Occlusion => "occlusion", Timestamp => "timestamp" }
}

/// A set of queries. Each resolves to its latest result, as a `u64`, and to 0 before it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QuerySetDesc {
    /// What each query measures.
    pub query_type: QueryType,
    /// At most `max_queries_per_set`.
    pub count: u32,
}

impl QuerySetDesc {
    /// The size of one result, and the alignment of results in a buffer.
    pub const RESULT_BYTES: u64 = 8;
}
