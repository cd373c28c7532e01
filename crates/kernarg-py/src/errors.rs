//! The library's errors as exceptions.

use std::fmt::Display;

use kernarg::explain::InputFault;
use kernarg::files::FileError;
use kernarg::input;
use pyo3::create_exception;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

create_exception!(kernarg, Error, PyValueError, "An input or an option that kernarg cannot work with.");
create_exception!(kernarg, InputError, Error, "An input that cannot be read, with `name`, `line` and `column`.");
create_exception!(kernarg, VerifyError, Error, "A code object that must not be run.");

pub fn error(cause: impl Display) -> PyErr {
    Error::new_err(cause.to_string())
}

pub fn input_error(error: input::InputError) -> PyErr {
    let place = error.place.as_ref().map(|place| (place.line, place.column));
    located(&error, &error.name, &error.message, place)
}

/// The `OSError` that Python's `open` would raise.
pub fn file_error(error: FileError) -> PyErr {
    let (number, cause) = (error.source.raw_os_error(), error.source.to_string());
    PyOSError::new_err((number, cause, error.path.into_os_string()))
}

pub fn fault_error(fault: InputFault) -> PyErr {
    match fault {
        InputFault::File(cause) => file_error(cause),
        InputFault::Ir(cause) => input_error(cause),
        InputFault::Binary(cause) => located(&cause, &cause.location, &cause.cause, None),
        InputFault::Target(..) => error(fault),
    }
}

fn located(whole: &impl Display, name: &str, message: &str, place: Option<(usize, usize)>) -> PyErr {
    let (error, (line, column)) = (InputError::new_err(whole.to_string()), place.unzip());
    let described = Python::attach(|py| {
        let value = error.value(py);
        value.setattr("name", name)?;
        value.setattr("message", message)?;
        value.setattr("line", line)?;
        value.setattr("column", column)
    });
    described.err().unwrap_or(error)
}
