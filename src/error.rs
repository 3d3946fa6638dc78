//! Errors as data. TypeScript turns the place into a file name and composes the final message.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

/// TensorFlow's status names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Code {
    Cancelled,
    Unknown,
    InvalidArgument,
    DeadlineExceeded,
    NotFound,
    PermissionDenied,
    Unauthenticated,
    ResourceExhausted,
    FailedPrecondition,
    OutOfRange,
    Unimplemented,
    Internal,
    Unavailable,
    DataLoss,
}

#[derive(Clone, Debug, PartialEq, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Report {
    pub code: Code,
    pub detail: String,
    pub field: Option<String>,
    /// Which of the run's inputs is at fault.
    pub input: Option<u32>,
    /// The line or record in that input, counted from zero.
    pub position: Option<u64>,
}

/// A [`Report`] behind a pointer, which keeps every `Result` small.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Error(pub Box<Report>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub fn new(code: Code, detail: String) -> Self {
        Self(Box::new(Report { code, detail, field: None, input: None, position: None }))
    }

    /// Names the field, unless a more specific place has.
    pub fn in_field(mut self, name: &str) -> Self {
        self.0.field.get_or_insert_with(|| name.to_owned());
        self
    }

    pub fn in_input(mut self, input: u32) -> Self {
        self.0.input.get_or_insert(input);
        self
    }

    pub fn at(mut self, position: u64) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Says which operation failed.
    pub fn during(mut self, operation: &str) -> Self {
        self.0.detail = format!("{operation}: {}", self.0.detail);
        self
    }

    pub fn at_index(self, index: usize) -> Fault {
        Fault { index, error: self }
    }
}

/// An error in one item of a column. Each caller maps `index` to its own level, up to the chunk's rows.
#[derive(Debug)]
pub struct Fault {
    pub index: usize,
    pub error: Error,
}

/// Builds an [`Error`] from a [`Code`] variant and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($detail:tt)+) => {
        $crate::error::Error::new($crate::error::Code::$code, format!($($detail)+))
    };
}

/// Returns `INVALID_ARGUMENT` unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($detail:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!(InvalidArgument, $($detail)+));
        }
    }};
}

/// Users' text as it appears in a message: quoted, on one line, and short.
pub fn quoted(text: &[u8]) -> String {
    const MAX_CHARS: usize = 60;
    let text = String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS + 4)]);
    let mut out = String::from('"');
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == MAX_CHARS => return out + "…\"",
            '\0'..' ' | '"' => out.extend(character.escape_default()),
            _ => out.push(character),
        }
    }
    out + "\""
}
