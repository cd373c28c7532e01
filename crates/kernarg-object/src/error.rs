//! Why bytes could not be read.

use std::fmt::Display;

use kernarg_abi::metadata::DecodeError;

/// A fault in a file or member.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at offset {offset:#x}: {kind}")]
pub struct Error {
    /// Where the faulty structure starts, in bytes from the start of the file or member.
    pub offset: u64,
    /// What is wrong with it.
    pub kind: ErrorKind,
}

/// The kinds of [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A structure reaches past the end of what holds it.
    #[error("{what} needs {needed} bytes, but only {available} are there: the file is truncated or corrupt")]
    Truncated {
        /// The structure.
        what: &'static str,
        /// Its size.
        needed: u64,
        /// The bytes from its start to the end.
        available: u64,
    },
    /// A structure breaks the rules of its format.
    #[error("corrupt {what}: {cause}")]
    Corrupt {
        /// The structure.
        what: &'static str,
        /// The rule.
        cause: String,
    },
    /// A known format, in a version or variety that is not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// One of the [`limits`](crate::limits) would be passed.
    #[error("refused: {0}")]
    Limit(String),
    /// A member of an archive could not be reached.
    #[error("member {0}: {1}")]
    Member(String, Box<ErrorKind>),
}

impl Error {
    pub(crate) fn corrupt(offset: u64, what: &'static str, cause: impl Display) -> Self {
        Self { offset, kind: ErrorKind::Corrupt { what, cause: cause.to_string() } }
    }

    /// A fault in the MessagePack that starts at `offset`.
    pub(crate) fn message_pack(offset: u64, what: &'static str, error: DecodeError) -> Self {
        Self::corrupt(offset + error.offset as u64, what, format_args!("expected {}", error.expected))
    }

    pub(crate) fn unsupported(offset: u64, what: impl Display) -> Self {
        Self { offset, kind: ErrorKind::Unsupported(what.to_string()) }
    }

    pub(crate) fn of_member(self, name: &[u8]) -> Self {
        Self { kind: ErrorKind::Member(String::from_utf8_lossy(name).into_owned(), Box::new(self.kind)), ..self }
    }

    pub(crate) fn limit(offset: u64, cause: impl Display) -> Self {
        Self { offset, kind: ErrorKind::Limit(cause.to_string()) }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
