//! IR from a file or from memory, and errors that point into it.

use std::fmt;
use std::path::Path;

use kernarg_ir::text::{self, ReadOptions};
use kernarg_ir::{Module, bitcode};

use crate::files::{self, Contents, FileError};

/// The name of standard input, in messages and as a module's id.
const STDIN_NAME: &str = "<stdin>";

/// An input of IR, with the name that messages give it.
pub struct Source<'a> {
    name: String,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Owned(Contents),
}

impl<'a> Source<'a> {
    /// Reads a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let is_stdin = path == Path::new(files::STANDARD_STREAM);
        let name = if is_stdin { STDIN_NAME.to_owned() } else { path.display().to_string() };
        Ok(Self { name, bytes: Bytes::Owned(files::read(path)?) })
    }

    /// An input that is already in memory.
    pub fn new(name: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self { name: name.into(), bytes: Bytes::Borrowed(bytes) }
    }

    /// The name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole input.
    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Owned(contents) => contents,
        }
    }

    /// Whether it is bitcode and not text. Its name plays no part.
    pub fn is_bitcode(&self) -> bool {
        bitcode::is_bitcode(self.bytes())
    }

    /// Reads the module in its own dialect, and verifies it.
    pub fn load(&self) -> Result<Module, InputError> {
        let module = self.read(None)?;
        kernarg_ir::verify(&module).map_err(|error| self.locate(&error))?;
        Ok(module)
    }

    /// Reads the module without verifying it. `triple` takes the place of its own.
    pub fn read(&self, triple: Option<&str>) -> Result<Module, InputError> {
        let options = ReadOptions { id: self.name.as_bytes(), triple };
        let read = if self.is_bitcode() { bitcode::read } else { text::parse };
        read(self.bytes(), &options).map_err(|error| self.locate(&error))
    }

    /// An error about the module that was read from here, with its place.
    pub fn locate(&self, error: &kernarg_ir::Error) -> InputError {
        let place = (!self.is_bitcode()).then(|| Place::in_text(self.bytes(), error.position() as usize));
        InputError { name: self.name.clone(), message: error.message().to_owned(), place }
    }
}

/// What is wrong with an input. It prints as `file:line:column: message`, the line, and a caret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// The name of the input.
    pub name: String,
    /// The cause.
    pub message: String,
    /// Where it is, if the input is text.
    pub place: Option<Place>,
}

/// A place in text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// The line's text, or the part of it near the place, and a line with a caret.
    pub excerpt: String,
}

impl Place {
    fn in_text(text: &[u8], offset: usize) -> Self {
        /// How many characters are shown on each side.
        const CONTEXT: usize = 100;
        let (before, after) = text.split_at(offset.min(text.len()));
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        let before = String::from_utf8_lossy(&before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..]);
        let before = before.trim_start_matches('\u{feff}');
        let after = String::from_utf8_lossy(&after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())]);
        let column = 1 + before.chars().count();

        // The input must not be able to steer the terminal.
        let harmless = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        let before: String = before.chars().skip(column.saturating_sub(CONTEXT)).map(harmless).collect();
        let after: String = after.chars().take(CONTEXT).map(harmless).collect();
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        Self { line, column, excerpt: format!("{before}{after}\n{indent}^") }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, message, place } = self;
        match place {
            Some(Place { line, column, excerpt }) => write!(f, "{name}:{line}:{column}: {message}\n{excerpt}"),
            None => write!(f, "{name}: {message}"),
        }
    }
}
