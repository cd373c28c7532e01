//! The arguments that stand for an input.

use std::path::{Path, PathBuf};
use std::slice;

use kernarg::{input, scan};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use crate::errors::file_error;

/// IR or a binary in memory. It is borrowed from Python, not copied.
pub enum Contents {
    Text(PyBackedStr),
    Bytes(PyBackedBytes),
}

impl Contents {
    pub fn new(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let contents = value.extract().map(Self::Text).or_else(|_| value.extract().map(Self::Bytes));
        contents.map_err(|_| unexpected(value, "str or bytes"))
    }

    pub fn source(&self) -> input::Source<'_> {
        let (name, bytes) = self.named();
        input::Source::new(name, bytes)
    }

    fn named(&self) -> (&'static str, &[u8]) {
        match self {
            Self::Text(text) => ("<string>", text.as_bytes()),
            Self::Bytes(bytes) => ("<bytes>", bytes),
        }
    }
}

/// Contents, or where to find them.
pub enum Input {
    Contents(Contents),
    Path(PathBuf),
    Paths(Vec<PathBuf>),
}

impl Input {
    pub fn new(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let is_ir = |text: &str| text.is_empty() || text.contains('\n') || text.contains("define ");
        match Contents::new(value) {
            Ok(Contents::Text(text)) if !is_ir(&text) => Ok(Self::Path(Path::new(&*text).to_owned())),
            Ok(contents) => Ok(Self::Contents(contents)),
            Err(_) => (value.extract().map(Self::Path).or_else(|_| value.extract().map(Self::Paths)))
                .map_err(|_| unexpected(value, "str, bytes, a path or a list of paths")),
        }
    }

    pub fn scanned(&self) -> scan::Source<'_> {
        match self {
            Self::Contents(contents) => {
                let (name, bytes) = contents.named();
                scan::Source::Bytes { name, bytes }
            }
            Self::Path(path) => scan::Source::Paths(slice::from_ref(path)),
            Self::Paths(paths) => scan::Source::Paths(paths),
        }
    }

    /// The input as one module's IR.
    pub fn source(&self) -> PyResult<input::Source<'_>> {
        match self {
            Self::Contents(contents) => Ok(contents.source()),
            Self::Path(path) => input::Source::open(path).map_err(file_error),
            Self::Paths(_) => Err(PyTypeError::new_err("expected one input, not a list")),
        }
    }
}

fn unexpected(value: &Bound<'_, PyAny>, expected: &str) -> PyErr {
    let name = value.get_type().name();
    name.map_or_else(|error| error, |name| PyTypeError::new_err(format!("expected {expected}, not {name}")))
}
