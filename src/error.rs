use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// The result of everything here that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A call, a setting or a file cannot be used as given.
    Input,
    /// A file is of the right kind, but cut short or corrupted.
    Damaged,
    /// The work itself failed: a full disk, say, or training that diverged.
    Failure,
}

/// An error whose message names the file, key or value, and what to do.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error in what the caller gave.
    pub fn input(message: impl Display) -> Error {
        Error { kind: ErrorKind::Input, message: message.to_string() }
    }

    pub(crate) fn damaged(reason: impl Display) -> Error {
        Error { kind: ErrorKind::Damaged, message: format!("damaged: {reason}") }
    }

    pub(crate) fn failure(message: impl Display) -> Error {
        Error { kind: ErrorKind::Failure, message: message.to_string() }
    }

    pub(crate) fn reading(path: &Path, cause: io::Error) -> Error {
        Error::input(format!("cannot read {}: {cause}", path.display()))
    }

    pub(crate) fn writing(path: &Path, cause: io::Error) -> Error {
        let advice = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "; free some space and try again",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => "; make the folder writable",
            _ => "",
        };
        Error::failure(format!("cannot write {}: {cause}{advice}", path.display()))
    }

    /// The same error, with the place where it arose in front.
    pub(crate) fn at(self, place: impl Display) -> Error {
        Error { kind: self.kind, message: format!("{place}: {}", self.message) }
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an input error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::input(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;
