//! Query sets, and ranges of their queries.

use std::ops::Range;

use drp2_core::{
    BufferUsage, Capabilities, Object, QuerySetDesc, QueryType, Result, kind,
    list::{Run, Transfer},
    require,
};

use crate::{
    buffer,
    capability::{offers, within},
};

drp2_core::rules! {
    QUERY_SET_EMPTY: InvalidArgument, Semantic, "the query set has no queries",
        "give it a count of at least 1";
    QUERY_TYPE: InvalidArgument, Semantic, "the set holds another type of query",
        "use a set that was created with the command's type";
    QUERY_RANGE: OutOfRange, Semantic, "the set has no such queries",
        "lower the index or count, or create a larger set";
}

type QuerySet = Object<kind::QuerySet>;

/// Checks a new query set.
pub fn check_desc(capabilities: &Capabilities, desc: &QuerySetDesc) -> Result {
    require!(desc.count > 0, QUERY_SET_EMPTY.error());
    if desc.query_type == QueryType::Timestamp {
        offers!(capabilities, supports_timestamp_queries)?;
    }
    within!(capabilities.limits, max_queries_per_set, desc.count)
}

/// Checks one query that is to be written.
pub(crate) fn check_query(set: &QuerySet, query_type: QueryType, index: u32) -> Result {
    require!(set.query_type == query_type, QUERY_TYPE.on(set).expected(query_type, set.query_type));
    require!(index < set.count, QUERY_RANGE.on(set).at_most(set.count - 1, index));
    Ok(())
}

/// Checks queries that are to be read, and returns the size of their results.
pub fn check_range(set: &QuerySet, queries: &Range<u32>) -> Result<u64> {
    require!(queries.start <= queries.end && queries.end <= set.count, {
        let expected = format!("a range in 0..{}", set.count);
        QUERY_RANGE.on(set).expected(expected, format_args!("{queries:?}"))
    });
    Ok(queries.len() as u64 * QuerySetDesc::RESULT_BYTES)
}

/// Returns `None` for no queries.
pub(crate) fn resolve(
    (set, queries): (&QuerySet, Range<u32>),
    (buffer, offset_bytes): (&Object<kind::Buffer>, u64),
) -> Result<Option<Transfer>> {
    buffer::check_usage(buffer, BufferUsage::QUERY_RESOLVE)?;
    let size_bytes = check_range(set, &queries)?;
    buffer::check_range(buffer, offset_bytes, Some(size_bytes))?;
    buffer::check_alignment("the offset", offset_bytes, QuerySetDesc::RESULT_BYTES)
        .map_err(|error| error.about(buffer))?;
    Ok((size_bytes > 0).then_some(Transfer::ResolveQueries {
        set: set.slot(),
        queries: Run { start: queries.start, end: queries.end },
        destination: buffer.slot(),
        offset_bytes,
    }))
}
