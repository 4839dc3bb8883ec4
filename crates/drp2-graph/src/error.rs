//! The one error type of recording, compiling and executing.

use std::fmt::{self, Display};

use crate::Region;

/// The result of compiling or executing a frame, and of a pass's callback.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

macro_rules! faults {
    ($($name:ident: $code:literal, $problem:literal, $fix:literal;)*) => {
        /// What kind of thing went wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Fault {
            $(#[doc = concat!("`", $code, "`: ", $problem, ".")] $name,)*
        }

        impl Fault {
            /// Every fault, by code.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// A name that stays the same between releases, such as `FG1004`.
            pub const fn code(self) -> &'static str {
                match self { $(Self::$name => $code),* }
            }

            const fn problem_and_fix(self) -> (&'static str, &'static str) {
                match self { $(Self::$name => ($problem, $fix)),* }
            }
        }
    };
}

faults! {
    ReadsUndefined: "FG1001", "the pass reads what nothing has written",
        "overwrite it in an earlier pass, or import it as defined";
    PreservesUndefined: "FG1002", "the pass preserves what nothing has written",
        "clear or overwrite it instead, or write it in an earlier pass";
    UsesDiscarded: "FG1003", "the pass needs what an earlier one discarded",
        "store it there, or overwrite it in between";
    RootUndefined: "FG1004", "a root ends the frame undefined",
        "write all of it and discard none, or keep a smaller part";
    Usage: "FG1101", "an import lacks a usage that its passes need", "create it with that usage";
    Resource: "FG1102", "the resource cannot be declared so", "correct its declaration";
    BufferRange: "FG1103", "the bytes are not a range of the buffer", "choose bytes that it has";
    View: "FG1104", "the view does not suit the texture or its use",
        "narrow it with `mip`, `layer` or `layers`";
    Conflict: "FG1105", "the pass writes a part that it also declares in another way",
        "declare it once, as a write that preserves, or split the pass";
    Operation: "FG1106", "the pass cannot do that", "correct the pass";
    Root: "FG1107", "the resource cannot be a root for that reason",
        "import what must outlast the frame, or give another reason";
    Format: "FG1108", "the texture's format does not suit its use", "choose another format";
    ForeignHandle: "FG2001", "a handle or token belongs to another graph's frame",
        "use those that this frame gave";
    UnfinishedPass: "FG2002", "the pass was declared but not finished", "end it with `run` or `finish`";
    StandIn: "FG4002", "a stand-in cannot be executed", "import a resource of the device instead";
    StaleImport: "FG4003", "an import is not alive on the device",
        "import live resources, and a newly acquired surface texture in each frame";
    Undeclared: "FG4005", "the pass uses a resource in a way that it did not declare",
        "declare that use in this pass, and use the token that it gives";
    Callback: "FG4007", "a callback failed", "see its own error";
    Device: "FG4100", "the device refused", "see its own error";
}

impl Fault {
    #[cold]
    pub(crate) fn error(self) -> Error {
        let (pass, resource, region, detail, cause) = Default::default();
        Error(Box::new(ErrorDetails { fault: self, pass, resource, region, detail, cause }))
    }

    #[cold]
    pub(crate) fn because(self, detail: impl Display) -> Error {
        let mut error = self.error();
        error.0.detail = Some(detail.to_string());
        error
    }
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The fields of an [`Error`].
#[derive(Debug)]
#[non_exhaustive]
pub struct ErrorDetails {
    /// What kind of thing went wrong.
    pub fault: Fault,
    /// The label of the pass at fault.
    pub pass: Option<String>,
    /// The label of the resource at fault.
    pub resource: Option<String>,
    /// The part of it at fault.
    pub region: Option<Region>,
    /// What is particular to this case, in words.
    pub detail: Option<String>,
    cause: Option<Cause>,
}

/// Why a frame was not compiled or executed. Dereferences to its [`ErrorDetails`].
pub struct Error(Box<ErrorDetails>);

impl Error {
    /// Lets a callback fail with an error of its own.
    pub fn other(cause: impl Into<Cause>) -> Self {
        Fault::Callback.error().caused_by(cause.into())
    }

    /// The device's own error, if that is what this is.
    pub fn device_error(&self) -> Option<&drp2::Error> {
        self.cause.as_ref()?.downcast_ref()
    }

    pub(crate) fn device_error_mut(&mut self) -> Option<&mut drp2::Error> {
        self.0.cause.as_mut()?.downcast_mut()
    }

    fn caused_by(mut self, cause: Cause) -> Self {
        self.0.cause = Some(cause);
        self
    }

    pub(crate) fn in_pass(mut self, label: &str) -> Self {
        self.0.pass.get_or_insert_with(|| label.to_owned());
        self
    }

    pub(crate) fn about(mut self, label: &str) -> Self {
        self.0.resource.get_or_insert_with(|| label.to_owned());
        self
    }

    pub(crate) fn at(mut self, region: Region) -> Self {
        self.0.region = Some(region);
        self
    }
}

impl From<drp2::Error> for Error {
    fn from(error: drp2::Error) -> Self {
        Fault::Device.error().caused_by(error.into())
    }
}

impl std::ops::Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.fault.code())?;
        if let Some(pass) = &self.pass {
            write!(f, " in pass {pass:?}")?;
        }
        if let Some(resource) = &self.resource {
            write!(f, " on {resource:?}")?;
        }
        if let Some(region) = &self.region {
            write!(f, ", {region}")?;
        }
        let (problem, fix) = self.fault.problem_and_fix();
        write!(f, ": {problem}")?;
        if let Some(detail) = &self.detail {
            write!(f, " ({detail})")?;
        }
        match &self.cause {
            Some(cause) => write!(f, ": {}", drp2::Error::printable(&cause.to_string())),
            None => write!(f, ". To fix it, {fix}"),
        }
    }
}

/// The same as `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Returns the error unless the condition holds.
macro_rules! require {
    ($condition:expr, $error:expr $(,)?) => {
        let holds: bool = $condition;
        if !holds {
            return Err($error);
        }
    };
}

pub(crate) use require;
