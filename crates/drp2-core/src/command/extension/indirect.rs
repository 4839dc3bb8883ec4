//! `drp2rs.indirect.v1`.

use crate::{Command, Id};

records! {
    /// Draws whose arguments lie end to end in a buffer. `DrawIndexedIndirect` has the same fields.
    DrawIndirect { pass_id: Id, buffer_id: Id, offset: u64 } optional {
        /// When absent, 1.
        count: Option<u32>,
        /// The `u32` at `count_offset` of this buffer is how many of the `count` draws to make.
        count_buffer_id: Option<Id>,
        count_offset: u64,
    };

    /// Runs a grid of workgroups whose size is in a buffer.
    DispatchWorkgroupsIndirect { pass_id: Id, buffer_id: Id, offset: u64 };
}

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    use Command::{DispatchWorkgroupsIndirect, DrawIndexedIndirect, DrawIndirect};
    matches!(command, DrawIndirect(_) | DrawIndexedIndirect(_) | DispatchWorkgroupsIndirect(_))
        .then(|| command.name())
}
