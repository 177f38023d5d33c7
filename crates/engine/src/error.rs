use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use crate::refusal::Refusal;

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
    /// The `code` and the `values` of a [refusal](crate::refusal).
    code: Option<Box<Value>>,
    /// The number and the text of the turn at which a list of turns went wrong.
    turn: Option<Box<(usize, String)>>,
}

impl Error {
    fn new(kind: ErrorKind, message: String) -> Error {
        Error {
            kind,
            message,
            code: None,
            turn: None,
        }
    }

    /// An error in what the caller gave.
    pub fn input(message: impl Display) -> Error {
        Error::new(ErrorKind::Input, message.to_string())
    }

    pub fn damaged(reason: impl Display) -> Error {
        Error::new(ErrorKind::Damaged, format!("damaged: {reason}"))
    }

    pub fn failure(message: impl Display) -> Error {
        Error::new(ErrorKind::Failure, message.to_string())
    }

    pub fn reading(path: &Path, cause: io::Error) -> Error {
        Error::input(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn writing(path: &Path, cause: io::Error) -> Error {
        let advice = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "; free some space and try again"
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "; make the folder writable"
            }
            _ => "",
        };
        Error::failure(format!("cannot write {}: {cause}{advice}", path.display()))
    }

    /// The same error, with the place where it arose in front.
    pub fn at(self, place: impl Display) -> Error {
        Error {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }

    /// The same error, for the turn `text` of a list, counted from 1.
    pub fn at_turn(self, number: usize, text: &str) -> Error {
        Error {
            turn: Some(Box::new((number, text.chars().take(20).collect()))),
            ..self.at(format!("turn {number}"))
        }
    }

    /// The same error with this code, unless it has one.
    pub fn coded(self, refusal: impl Serialize) -> Error {
        let code = Some(json!(refusal)).filter(|code| !code.is_null());
        Error {
            code: self.code.or(code.map(Box::new)),
            ..self
        }
    }

    /// The message as `error`, with a `code` and its `values`.
    pub fn to_json(&self) -> Value {
        let general = if self.kind == ErrorKind::Failure {
            Refusal::Failure
        } else {
            Refusal::BadRequest
        };
        let mut fields = self.code.as_deref().cloned().unwrap_or(json!(general));
        fields["error"] = json!(self.message);
        if fields["values"].is_null() {
            fields["values"] = json!({});
        }
        if let Some((number, text)) = self.turn.as_deref() {
            fields["values"]["number"] = json!(number);
            fields["values"]["turn"] = json!(text);
        }
        fields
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
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::input(format!($($message)+)));
        }
    }};
}
