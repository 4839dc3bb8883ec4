//! The ways in which a command can end.

use std::{fmt::Display, path::Path};

use drp2_wire::error::INPUT_KIND;

use crate::{
    terminal::{self, shown},
    verdict::Refusal,
};

pub(crate) type Result<T = (), E = Stop> = std::result::Result<T, E>;

/// The exit status. Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Success = 0,
    /// An input was refused, or gave a result other than it should.
    Failure = 1,
    CouldNotTry = 2,
}

/// Why work on an input ended early.
pub(crate) enum Stop {
    Refused(Box<Refusal>),
    /// A matter of files, devices or usage, which says nothing about the input's contents.
    CouldNotTry(String),
}

impl Stop {
    pub(crate) fn because(reason: impl Display) -> Self {
        Self::CouldNotTry(terminal::printable(reason))
    }

    /// For `map_err`: blames a failure to write on `path`.
    pub(crate) fn writing<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::because(format_args!("cannot write {}: {error}", shown(path)))
    }

    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Refused(_) => Status::Failure,
            Self::CouldNotTry(_) => Status::CouldNotTry,
        }
    }

    /// Several lines, for people.
    pub(crate) fn diagnostic(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.to_string(),
            Self::CouldNotTry(reason) => format!("error: {reason}"),
        }
    }

    /// Explains itself on standard error.
    pub(crate) fn report(&self) -> Status {
        terminal::note(self.diagnostic());
        self.status()
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<drp2::Error> for Stop {
    fn from(error: drp2::Error) -> Self {
        Refusal::new(error, None).into()
    }
}

impl From<drp2_wire::Error> for Stop {
    fn from(error: drp2_wire::Error) -> Self {
        match error {
            drp2_wire::Error::Io { .. } => Self::because(error),
            drp2_wire::Error::Refused { error, place: Some(place) } if error.rule == INPUT_KIND => {
                Self::because(format_args!("{place}: {}", error.message()))
            }
            drp2_wire::Error::Refused { error, place } => {
                Refusal::new(error, place.map(|place| *place)).into()
            }
        }
    }
}
