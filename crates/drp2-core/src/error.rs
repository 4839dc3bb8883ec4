//! The one error type: which rule was broken, by what, where, and what to do about it.

use std::fmt::{self, Display};

use crate::{AnyHandle, Id, ObjectKind};

/// The result of any call that can be refused.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

tokens! {
    /// When an error was found.
    Phase {
        /// While bytes were read as commands.
        Decode => "decode",
        /// While a command's fields were checked, with no regard to other commands.
        Schema => "schema_validation",
        /// While a command was checked against the objects and the state so far.
        Semantic => "semantic_validation",
        /// While a command was checked against what the device offers.
        Capability => "capability_validation",
        /// While the backend worked, after every check had passed.
        Execution => "execution",
    }
}

/// The class of an error. [`Code::token`] gives its name in DRP2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// No command has that name.
    UnknownCommand,
    /// The protocol or the file has a version that this runtime does not read.
    UnsupportedVersion,
    /// The device lacks it, or it is past one of the device's limits.
    UnsupportedCapability,
    /// The id names no object.
    InvalidId,
    /// A stale handle, a second release, or a handle from another device. DRP2 calls it
    /// `DRP2_ERR_INVALID_ID`.
    InvalidHandle,
    /// The id is taken.
    DuplicateId,
    /// The id names another kind of object.
    WrongObjectType,
    /// The object, or one that it depends on, has been destroyed.
    DestroyedObject,
    /// The command is right, but not at this point.
    InvalidState,
    /// A value is malformed, or contradicts another.
    InvalidArgument,
    /// A range or an index reaches past the end of its object.
    OutOfRange,
    /// An offset or a size is not a multiple of what it must be.
    Alignment,
    /// The layout of texels or vertices does not fit their bytes.
    Layout,
    /// The object was not created for this use, or another use conflicts with it.
    Usage,
    /// The command belongs in another kind of pass.
    PassMismatch,
    /// The pipeline does not suit the pass or its shaders.
    PipelineMismatch,
    /// A layout or a bound resource does not suit the shader.
    BindingMismatch,
    /// A format does not suit its use.
    FormatMismatch,
    /// It needs a profile, an extension or a feature that is not on.
    FeatureRequired,
    /// The device or the host has no room, or a budget is spent.
    OutOfMemory,
    /// The device is gone. DRP2 calls it `DRP2_ERR_INTERNAL`.
    DeviceLost,
    /// A fault of drp2, the driver or the system, and not of the input.
    Internal,
}

impl Code {
    /// The spelling in DRP2.
    pub const fn token(self) -> &'static str {
        match self {
            Self::UnknownCommand => "DRP2_ERR_UNKNOWN_COMMAND",
            Self::UnsupportedVersion => "DRP2_ERR_UNSUPPORTED_VERSION",
            Self::UnsupportedCapability => "DRP2_ERR_UNSUPPORTED_CAPABILITY",
            Self::InvalidId | Self::InvalidHandle => "DRP2_ERR_INVALID_ID",
            Self::DuplicateId => "DRP2_ERR_DUPLICATE_ID",
            Self::WrongObjectType => "DRP2_ERR_WRONG_OBJECT_TYPE",
            Self::DestroyedObject => "DRP2_ERR_DESTROYED_OBJECT",
            Self::InvalidState => "DRP2_ERR_INVALID_STATE",
            Self::InvalidArgument => "DRP2_ERR_INVALID_ARGUMENT",
            Self::OutOfRange => "DRP2_ERR_OUT_OF_RANGE",
            Self::Alignment => "DRP2_ERR_ALIGNMENT",
            Self::Layout => "DRP2_ERR_LAYOUT",
            Self::Usage => "DRP2_ERR_USAGE",
            Self::PassMismatch => "DRP2_ERR_PASS_MISMATCH",
            Self::PipelineMismatch => "DRP2_ERR_PIPELINE_MISMATCH",
            Self::BindingMismatch => "DRP2_ERR_BINDING_MISMATCH",
            Self::FormatMismatch => "DRP2_ERR_FORMAT_MISMATCH",
            Self::FeatureRequired => "DRP2_ERR_FEATURE_REQUIRED",
            Self::OutOfMemory => "DRP2_ERR_OOM",
            Self::DeviceLost | Self::Internal => "DRP2_ERR_INTERNAL",
        }
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.token())
    }
}

/// One thing that can go wrong. Declared with [`rules!`](crate::rules).
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// A name that stays the same between releases, such as `BUFFER_RANGE`.
    pub id: &'static str,
    /// The class that DRP2 puts it in.
    pub code: Code,
    /// When it is checked.
    pub phase: Phase,
    /// What is wrong, as a clause.
    pub problem: &'static str,
    /// The way out, as an imperative clause.
    pub fix: &'static str,
}

impl Rule {
    /// An error for this rule, to which the methods of [`Error`] add the particulars.
    #[cold]
    pub fn error(&'static self) -> Error {
        Error(Box::new(ErrorDetails {
            rule: self,
            command_index: None,
            command: None,
            object: None,
            related: None,
            detail: None,
            expected: None,
            actual: None,
            hint: None,
            shader_location: None,
        }))
    }

    /// An error for this rule about one object.
    #[cold]
    pub fn on(&'static self, object: impl Into<Subject>) -> Error {
        self.error().about(object)
    }
}

/// An object that an error speaks of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// What sort of object it is.
    pub kind: ObjectKind,
    /// The client's id, when the error came through a session.
    pub id: Option<Id>,
    /// The label that it was created with, which may be empty.
    pub label: String,
    /// Its handle, if it ever had one.
    pub handle: Option<AnyHandle>,
}

impl Subject {
    /// An object known by its label alone, such as one that is being created.
    pub fn labelled(kind: ObjectKind, label: &str) -> Self {
        Self { kind, id: None, label: label.to_owned(), handle: None }
    }

    /// An object known by its protocol id alone.
    pub fn numbered(kind: ObjectKind, id: Id) -> Self {
        Self { kind, id: Some(id), label: String::new(), handle: None }
    }
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        match (self.id, self.handle) {
            (Some(id), _) => write!(f, " {id}")?,
            (None, Some(handle)) if self.label.is_empty() => write!(f, " {handle}")?,
            _ => {}
        }
        if !self.label.is_empty() {
            write!(f, " {:?}", self.label)?;
        }
        Ok(())
    }
}

/// A place in shader text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShaderLocation {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// How many characters of the line are at fault.
    pub length: u32,
    /// The whole line.
    pub text: String,
}

/// The fields of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorDetails {
    /// What was broken. Match on its `id` to tell one refusal from another.
    pub rule: &'static Rule,
    /// The command's position in its stream, counted from 0.
    pub command_index: Option<usize>,
    /// The command's name in DRP2.
    pub command: Option<&'static str>,
    /// The object at fault.
    pub object: Option<Subject>,
    /// A second object and its part in the matter, such as `("held by", bind group 4)`.
    pub related: Option<(&'static str, Subject)>,
    /// Which field, slot or binding is meant, or a compiler's or driver's own words.
    pub detail: Option<String>,
    /// What the rule wants, for people to read.
    pub expected: Option<String>,
    /// What it found instead.
    pub actual: Option<String>,
    /// Another way out, particular to this case.
    pub hint: Option<String>,
    /// Where the fault is, if it is in shader text.
    pub shader_location: Option<ShaderLocation>,
}

/// A refused call or a failed device. Dereferences to its [`ErrorDetails`].
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<ErrorDetails>);

impl Error {
    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn cold(build: impl FnOnce() -> Self) -> Self {
        build()
    }

    /// The class of the error.
    pub fn code(&self) -> Code {
        self.rule.code
    }

    /// When the error was found.
    pub fn phase(&self) -> Phase {
        self.rule.phase
    }

    /// Names the object at fault, unless one is named already.
    #[must_use]
    pub fn about(mut self, object: impl Into<Subject>) -> Self {
        self.object.get_or_insert_with(|| object.into());
        self
    }

    /// Names a second object and its part.
    #[must_use]
    pub fn with(mut self, role: &'static str, other: impl Into<Subject>) -> Self {
        self.related = Some((role, other.into()));
        self
    }

    /// Says which part is meant.
    #[must_use]
    pub fn detail(mut self, detail: impl Display) -> Self {
        self.detail = Some(detail.to_string());
        self
    }

    /// Sets what the rule wants against what it found.
    #[must_use]
    pub fn expected(mut self, expected: impl Display, actual: impl Display) -> Self {
        self.expected = Some(expected.to_string());
        self.actual = Some(actual.to_string());
        self
    }

    /// Sets an upper bound against the value that passed it.
    #[must_use]
    pub fn at_most(self, limit: impl Display, actual: impl Display) -> Self {
        self.expected(format_args!("at most {limit}"), actual)
    }

    /// Adds a way out that is particular to this case.
    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Places the error in a stream.
    #[must_use]
    pub fn at_command(mut self, index: usize, name: Option<&'static str>) -> Self {
        self.command_index = Some(index);
        self.command = name;
        self
    }

    /// What went wrong and the way out, on one line, without the code and command index.
    pub fn message(&self) -> String {
        let mut text = format!("{}. To fix it, {}", self.problem(), self.rule.fix);
        if let Some(hint) = &self.hint {
            text += &format!("; or {hint}");
        }
        text
    }

    /// What went wrong, on one line. Control characters from the input are escaped.
    pub fn problem(&self) -> String {
        let mut text = String::new();
        if let Some(object) = &self.object {
            text += &format!("{object}: ");
        }
        text += self.rule.problem;
        if let Some((role, other)) = &self.related {
            text += &format!(", {role} {other}");
        }
        if let Some(detail) = &self.detail {
            text += &format!(" ({detail})");
        }
        if let (Some(expected), Some(actual)) = (&self.expected, &self.actual) {
            text += &format!(": expected {expected}, got {actual}");
        }
        if let Some(ShaderLocation { line, column, .. }) = &self.shader_location {
            text += &format!(" at line {line}, column {column} of the shader");
        }
        Self::printable(&text)
    }

    /// Escapes control characters, so that text from an input cannot drive a terminal.
    #[doc(hidden)]
    pub fn printable(text: &str) -> String {
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            if character.is_control() {
                escaped.extend(character.escape_debug());
            } else {
                escaped.push(character);
            }
        }
        escaped
    }
}

impl std::ops::Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl std::ops::DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorDetails {
        &mut self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}] in {}", self.code(), self.rule.id, self.phase())?;
        if let Some(index) = self.command_index {
            write!(f, " at command {index}")?;
        }
        if let Some(name) = self.command {
            write!(f, " ({name})")?;
        }
        write!(f, ": {}", self.message())
    }
}

/// The same as `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
