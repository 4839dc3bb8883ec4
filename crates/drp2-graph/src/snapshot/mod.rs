//! Snapshots: a report as versioned JSON, and that as a page.
//!
//! The JSON is zenfg's Snapshot 1.2. What that has no field for is in the extension `drp2.frame`.

mod export;
mod format;
mod page;
mod picture;

pub(crate) use export::export;

use self::format::{EXTENSION, EXTENSION_VERSION, FORMAT, Snapshot, VERSION, Version};

/// Why a file could not be drawn. It displays as one line that is safe to print.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum SnapshotError {
    /// It is not JSON, or is JSON of something else.
    #[error(
        "this is not a frame graph snapshot ({0}). To make one, save what `Execution::snapshot` returns"
    )]
    NotASnapshot(String),
    /// A later release wrote it.
    #[error(
        "{what} has version {found}, and this program reads up to {newest}. To open it, update drp2"
    )]
    TooNew {
        /// The snapshot, or our extension in it.
        what: &'static str,
        /// The file's version.
        found: String,
        /// The latest that this release reads.
        newest: String,
    },
    /// A field is missing or wrong, or names what is not there.
    #[error("the snapshot is damaged: {0}. To fix it, export it again")]
    Damaged(String),
}

/// Draws a snapshot as one HTML page, which loads nothing else.
pub fn snapshot_page(json: &str) -> Result<String, SnapshotError> {
    page::render(&parse(json)?)
}

/// Looks at the versions first, since a newer file may differ in any other field.
fn parse(json: &str) -> Result<Snapshot, SnapshotError> {
    let printable = |error: serde_json::Error| drp2::Error::printable(&error.to_string());
    let damaged = |error| SnapshotError::Damaged(printable(error));
    let value: serde_json::Value = serde_json::from_str(json)
        .map_err(|error| SnapshotError::NotASnapshot(printable(error)))?;
    if value["format"] != FORMAT {
        return Err(SnapshotError::NotASnapshot(format!("its \"format\" is not {FORMAT:?}")));
    }
    let version: Version = serde_json::from_value(value["version"].clone()).map_err(|_| {
        SnapshotError::Damaged("its \"version\" is not a major and a minor number".into())
    })?;
    if version > VERSION {
        return Err(SnapshotError::TooNew {
            what: "the snapshot",
            found: version.to_string(),
            newest: VERSION.to_string(),
        });
    }
    if let Some(found) = value["extensions"][EXTENSION]["version"]
        .as_u64()
        .filter(|&found| found > EXTENSION_VERSION)
    {
        let (found, newest) = (found.to_string(), EXTENSION_VERSION.to_string());
        return Err(SnapshotError::TooNew { what: "the snapshot's drp2 extension", found, newest });
    }
    // From the text again, so that an error has a line and a column.
    serde_json::from_str(json).map_err(damaged)
}
