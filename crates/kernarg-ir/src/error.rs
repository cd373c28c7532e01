//! What is wrong with an input, and where.

/// A byte offset into the input that a module was read from. What passes create has offset 0.
pub type Position = u32;

/// A fault in an input. Boxed, so that success stays cheap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(Position, String)>);

/// The result of reading, upgrading or verifying a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A fault at `position`. The message starts in lower case and has no full stop.
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Self {
        Self(Box::new((position, message.into())))
    }

    /// Where the fault is.
    pub fn position(&self) -> Position {
        self.0.0
    }

    /// What the fault is.
    pub fn message(&self) -> &str {
        &self.0.1
    }
}
