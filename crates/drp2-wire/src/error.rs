//! What can go wrong on the wire, and where in a file it did.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use drp2_core::{Rule, rules};

rules! {
    INPUT_KIND: InvalidArgument, Decode, "the folder holds no DRP2 input",
        "name a JSON file, a .dvzr recording, or a folder of .packet files or of JSON frames";
    INPUT_SIZE: InvalidArgument, Decode, "one frame or file is larger than the limit",
        "split it into smaller frames, or raise the limit";
    TEXT_ENCODING: InvalidArgument, Decode, "the file is not UTF-8 text",
        "save it as UTF-8; for packets or a recording, name their folder";
    JSON_SYNTAX: InvalidArgument, Decode, "the text is not valid JSON",
        "correct the text, which may have no comments or trailing commas";
    DOCUMENT_SHAPE: InvalidArgument, Schema, "the JSON is not a DRP2 stream",
        "give an array of commands, or an object that has one under `commands`";
    CANVAS_SIZE: InvalidArgument, Schema, "the command takes its size from a target that has none",
        "give the target a size";
    RECORDING_LINE: InvalidArgument, Decode, "the line is not a record of this kind of recording",
        "restore the file, or record it again";
    RECORDING_CUT: InvalidArgument, Decode, "the recording ends in the middle of this frame",
        "play only the frames before it, or record it again";
    RECORDING_BLOB: InvalidArgument, Decode, "a blob of the recording cannot be used",
        "keep each blob as a regular file of its stated size inside the recording's folder";
    PACKET_FRAMING: InvalidArgument, Decode, "the packet is damaged, or is not a DRP2 2 packet",
        "use whole packets from Datoviz 0.4 on a 64-bit machine, each beside its .arena file";
    FORMAT_VERSION: UnsupportedVersion, Decode, "the file has a version that this runtime cannot read",
        "use a newer drp2, or write the file with an older program";
    NOT_ENCODABLE: InvalidArgument, Decode, "Datoviz's packets and recordings have no room for this",
        "write JSON, which holds every command";
}

/// The refusal of something that is larger than `limit_bytes`.
#[doc(hidden)]
pub fn too_large(limit_bytes: u64) -> drp2_core::Error {
    INPUT_SIZE.error().detail(format_args!("the limit is {limit_bytes} bytes"))
}

/// The result of reading or writing a wire format.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure to read or write a wire format.
#[derive(Debug)]
pub enum Error {
    /// The system could not read or write the file, so nothing is known of its contents.
    Io {
        /// Empty for a stream that is no file.
        path: PathBuf,
        /// The system's own error.
        source: io::Error,
    },
    /// The contents break a rule.
    Refused {
        /// The rule, and the way out.
        error: drp2_core::Error,
        /// Where in the input, if that is known.
        place: Option<Box<Place>>,
    },
}

impl Error {
    /// For `map_err`: blames a failed system call on `path`.
    #[doc(hidden)]
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    /// A refusal of what is at `place`.
    #[doc(hidden)]
    pub fn at(error: drp2_core::Error, place: Place) -> Self {
        Self::Refused { error, place: Some(Box::new(place)) }
    }

    /// The rule that the contents break.
    pub fn rule(&self) -> Option<&'static Rule> {
        match self {
            Self::Io { .. } => None,
            Self::Refused { error, .. } => Some(error.rule),
        }
    }
}

impl From<drp2_core::Error> for Error {
    fn from(error: drp2_core::Error) -> Self {
        Self::Refused { error, place: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { path, source } => write!(f, "{}: {source}", Place::file(path)),
            Self::Refused { error, place: Some(place) } => write!(f, "{place}: {error}"),
            Self::Refused { error, place: None } => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Empty for text that came from no file.
    pub path: PathBuf,
    /// Where in the file it is.
    pub position: Position,
}

/// A position within one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// The file as a whole.
    File,
    /// An offset in a binary file.
    Byte(usize),
    /// A place in text.
    Text {
        /// Counted from 1.
        line: usize,
        /// In characters, counted from 1.
        column: usize,
        /// Some of the line, up to the column.
        before: String,
        /// Some of the line, from the column on.
        after: String,
    },
}

impl Place {
    /// The whole of a file.
    #[doc(hidden)]
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_owned(), position: Position::File }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&drp2_core::Error::printable(&self.path.to_string_lossy()))?;
        match self.position {
            Position::File => Ok(()),
            Position::Byte(offset) => write!(f, ", byte {offset}"),
            Position::Text { line, column, .. } => write!(f, ":{line}:{column}"),
        }
    }
}
