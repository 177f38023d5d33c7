//! The one error type of the toolkit.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::refusal::Refusal;
use crate::text;

/// How much of a turn's text an error keeps.
const MOST_TURN_LETTERS: usize = 20;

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

/// An error whose message names the file, key or value, and says what to do.
///
/// The message is complete by itself. What a program may want to act on is also there as data: the
/// [kind](Error::kind), the [keys](Error::keys) of the settings at fault, a
/// [code](Error::to_json), and the I/O or parser error that is its
/// [source](std::error::Error::source).
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Boxed, to keep every `Result` small.
    details: Box<Details>,
}

#[derive(Clone, Debug, Default)]
struct Details {
    keys: Vec<String>,
    /// A refusal as a JSON object, with its `code` and its `values`.
    refusal: Option<Value>,
    turn: Option<FailedTurn>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The turn at which a list of turns went wrong.
#[derive(Clone, Debug)]
struct FailedTurn {
    /// Counted from 1.
    number: usize,
    text: String,
}

impl Error {
    fn new(kind: ErrorKind, message: String) -> Error {
        Error {
            kind,
            message,
            details: Box::default(),
        }
    }

    /// An error in what the caller gave.
    pub fn input(message: impl Display) -> Error {
        Error::new(ErrorKind::Input, message.to_string())
    }

    /// A file or message that is cut short or corrupted.
    pub fn damaged(reason: impl Display) -> Error {
        Error::new(ErrorKind::Damaged, format!("damaged: {reason}"))
    }

    /// The same, where a parser's or decoder's error is the reason.
    #[doc(hidden)]
    pub fn damaged_by(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::damaged(&cause).caused_by(cause)
    }

    /// A failure of the work itself, which is not the caller's fault.
    pub fn failure(message: impl Display) -> Error {
        Error::new(ErrorKind::Failure, message.to_string())
    }

    /// A file that cannot be read.
    #[doc(hidden)]
    pub fn reading(path: &Path, cause: io::Error) -> Error {
        Error::input(format!("cannot read {}: {cause}", path.display())).caused_by(cause)
    }

    /// A file that cannot be written.
    #[doc(hidden)]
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
        Error::failure(format!("cannot write {}: {cause}{advice}", path.display())).caused_by(cause)
    }

    /// Puts the place where the error arose in front of its message.
    pub fn at(mut self, place: impl Display) -> Error {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Says which turn of a list the error is about. `number` counts from 1.
    #[doc(hidden)]
    pub fn at_turn(mut self, number: usize, text: &str) -> Error {
        let text = text.chars().take(MOST_TURN_LETTERS).collect();
        self.details.turn = Some(FailedTurn { number, text });
        self.at(format!("turn {number}"))
    }

    /// Says which written position the error is about.
    #[doc(hidden)]
    pub fn at_position(self, position: &str) -> Error {
        self.at(format!("position {}", text::quoted(position)))
    }

    /// Records that the setting `key`, written as `table.name`, is at fault. The command line then
    /// names the file and the line that set it. If several are, give the likeliest first.
    pub fn about_key(mut self, key: impl Into<String>) -> Error {
        self.details.keys.push(key.into());
        self
    }

    /// Records the error that led to this one. The message stays as it is.
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        self.details.source = Some(Arc::new(cause));
        self
    }

    /// Gives the error the code and values of a refusal, unless it already has some. `None` changes
    /// nothing.
    pub fn coded(mut self, refusal: impl Serialize) -> Error {
        let refusal = json!(refusal);
        if self.details.refusal.is_none() && refusal.is_object() {
            self.details.refusal = Some(refusal);
        }
        self
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The keys of the settings at fault, the likeliest first.
    pub fn keys(&self) -> &[String] {
        &self.details.keys
    }

    /// A JSON object with the message as `error`, and with a `code` and its `values`, from which a
    /// page can word the error in another language.
    pub fn to_json(&self) -> Value {
        let mut fields = match (&self.details.refusal, self.kind) {
            (Some(refusal), _) => refusal.clone(),
            (None, ErrorKind::Failure) => json!(Refusal::Failure),
            (None, _) => json!(Refusal::BadRequest),
        };
        fields["error"] = json!(self.message);
        if fields["values"].is_null() {
            fields["values"] = json!({});
        }
        if let Some(turn) = &self.details.turn {
            fields["values"]["number"] = json!(turn.number);
            fields["values"]["turn"] = json!(turn.text);
        }
        fields
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.details.source.as_deref()?)
    }
}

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

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_error_keeps_its_source_and_its_keys_when_it_gets_a_place() {
        let error = Error::reading(Path::new("a.toml"), io::ErrorKind::NotFound.into())
            .about_key("rules.size")
            .at("--config");
        let source: &io::Error = error.source().unwrap().downcast_ref().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::NotFound);
        assert_eq!(error.keys(), ["rules.size"]);
    }
}
