//! `drp2rs.queries.v1`.

use crate::{Command, Id, QueryType};

records! {
    /// Creates queries that have no result yet.
    CreateQuerySet { id: Id, r#type: QueryType, count: u32 } optional { label: String };

    /// Destroys a query set.
    DestroyQuerySet { query_set_id: Id };

    /// Starts counting the samples that pass the depth and stencil tests.
    BeginOcclusionQuery { pass_id: Id, query_set_id: Id, query_index: u32 };

    /// Ends the pass's open occlusion query.
    EndOcclusionQuery { pass_id: Id };

    /// Takes the time at which all earlier work has finished.
    WriteTimestamp { encoder_id: Id, query_set_id: Id, query_index: u32 };

    /// Writes the latest result of each query into a buffer, as a `u64`.
    ResolveQuerySet {
        encoder_id: Id,
        query_set_id: Id,
        first_query: u32,
        query_count: u32,
        dst_buffer_id: Id,
        dst_offset: u64,
    };
}

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    match command {
        Command::CreateQuerySet(_)
        | Command::DestroyQuerySet(_)
        | Command::BeginOcclusionQuery(_)
        | Command::EndOcclusionQuery(_)
        | Command::WriteTimestamp(_)
        | Command::ResolveQuerySet(_) => Some(command.name()),
        _ => None,
    }
}
