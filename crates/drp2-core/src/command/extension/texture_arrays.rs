//! `drp2rs.texture_arrays.v1`.

use crate::Command;

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    match command {
        Command::CreateBindGroupLayout(c) => {
            c.entries.iter().any(|entry| entry.count.is_some()).then_some("`entries.count`")
        }
        Command::CreateBindGroup(c) => {
            c.entries.iter().any(|entry| entry.element > 0).then_some("`entries.element`")
        }
        _ => None,
    }
}
