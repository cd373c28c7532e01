//! The values in a report as Python's.

use std::collections::BTreeMap;
use std::ops::Range;

use kernarg::{check, report};
use kernarg_abi::metadata::ValueKind;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyTuple};

use crate::errors::error;

pub type Converted<'py> = PyResult<Bound<'py, PyAny>>;

/// A value that Python sees as the JSON report shows it, or as the nearest typed thing.
pub trait Convert {
    fn convert<'py>(&self, py: Python<'py>) -> Converted<'py>;
}

/// Implements [`Convert`] for each of some types with one expression.
macro_rules! convert {
    ($($ty:ty),+ => |$value:ident, $py:ident| $converted:expr) => {$(
        impl Convert for $ty {
            fn convert<'py>(&self, $py: Python<'py>) -> Converted<'py> {
                let $value = self;
                $converted.into_bound_py_any($py)
            }
        }
    )+};
}

convert!(bool, u8, u32, u64, usize, String, &str, BTreeMap<String, usize> => |value, py| value);
convert!(Range<u32> => |range, py| PyRange::new(py, range.start as isize, range.end as isize)?);
convert!(ValueKind => |kind, py| kind.name());
convert!(report::Place, report::Cause, check::Code, check::Severity => |value, py| {
    serde_json::to_value(value).map_err(error)?.as_str().map(str::to_owned)
});

impl<T: Convert> Convert for Option<T> {
    fn convert<'py>(&self, py: Python<'py>) -> Converted<'py> {
        self.as_ref().map(|value| value.convert(py)).transpose()?.into_bound_py_any(py)
    }
}

impl<T: Convert> Convert for Vec<T> {
    fn convert<'py>(&self, py: Python<'py>) -> Converted<'py> {
        let items = self.iter().map(|item| item.convert(py)).collect::<PyResult<Vec<_>>>()?;
        Ok(PyTuple::new(py, items)?.into_any())
    }
}

/// `value` as `json.loads` makes it of the command's JSON.
pub fn to_dict<'py>(py: Python<'py>, value: &impl serde::Serialize) -> Converted<'py> {
    py.import("json")?.call_method1("loads", (serde_json::to_string(value).map_err(error)?,))
}
