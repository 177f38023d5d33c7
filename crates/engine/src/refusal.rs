//! The reasons for refusing a turn, a position or a request. Each has a code and values beside its
//! English words, so that a page can say it in another language.

/// Declares an enum `Refusal` of the reasons for which a turn or a position can be refused.
///
/// Each line gives a variant and its English message, which may name the variant's fields. A
/// refusal converts to an input error that has the variant's name as its `code`, and the fields as
/// its `values`. The enum derives `Serialize`, so the calling crate must depend on `serde`.
///
/// ```
/// nutcracker_engine::refusals! {
///     ColumnFull { column: usize } => "column {column} is full",
/// }
///
/// let error = Refusal::ColumnFull { column: 3 }.unless(false).unwrap_err();
/// assert_eq!(error.to_string(), "column 3 is full");
/// assert_eq!(error.to_json()["code"], "column_full");
/// ```
#[macro_export]
macro_rules! refusals {
    ($($name:ident $({ $($field:ident: $kind:ty),* })? => $words:literal,)*) => {
        /// A reason for a refusal.
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[serde(tag = "code", content = "values", rename_all = "snake_case")]
        pub enum Refusal {
            $(
                #[doc = $words]
                $name $({ $(#[doc = "A value in the message."] $field: $kind),* })?,
            )*
        }

        impl Refusal {
            /// One of each variant, with default values, to test that a translation has them all.
            pub fn all() -> Vec<Refusal> {
                vec![$(Refusal::$name $({ $($field: Default::default()),* })?,)*]
            }

            /// Fails with this reason unless the condition holds.
            pub fn unless(self, holds: bool) -> $crate::Result<()> {
                if holds { Ok(()) } else { Err(self.into()) }
            }
        }

        impl std::fmt::Display for Refusal {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self {
                    $(Refusal::$name $({ $($field),* })? => write!(f, $words),)*
                }
            }
        }

        impl From<Refusal> for $crate::Error {
            fn from(refusal: Refusal) -> $crate::Error {
                $crate::Error::input(&refusal).coded(refusal)
            }
        }
    };
}

refusals! {
    // Turns and positions.
    Cyrillic { letter: char } =>
        "`{letter}` is a Cyrillic letter, and turns are written in Latin ones",
    GameOver { result: &'static str, reason: &'static str } =>
        "the game is over: {result} ({reason})",
    RowCount { count: usize, rows: usize } => "the board has {rows} rows, and this has {count}",
    RowLength { row: usize, columns: usize } => "row {row} does not have {columns} cells",
    UnknownLetter { letter: char, pieces: String } =>
        "{letter:?} is neither a digit from 1 nor one of {pieces}",

    // Requests.
    OtherRules { rules: String } => "this bot does not play the rules `{rules}`",
    NoModel { rules: String } => "no model is loaded for the rules `{rules}`",
    NothingToLoad => "there is nothing to load",
    WrongResult { given: String, result: &'static str } =>
        "the result is given as {given}, but the turns end in {result}",

    // General codes, for errors that have a message of their own and no more specific code.
    BadRules => "the rules cannot be read",
    BadPosition => "the position cannot be read",
    BadRecord => "the record cannot be read",
    BadModel => "the model cannot be used",
    BadRequest => "the request cannot be read",
    Failure => "the engine failed",
}
