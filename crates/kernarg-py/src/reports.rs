//! The classes of the reports. Each wraps the library's value, and converts a field when it is asked for.

use std::io;

use kernarg::check;
use kernarg::report::{self, Detail};
use kernarg::style::Palette;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::convert::{Convert, Converted, to_dict};

/// Declares `class Name(library::Type) { field... }`, with more methods after `with`.
macro_rules! records {
    ($(class $class:ident($inner:ty) { $($field:ident)* } $(with { $($methods:tt)* })?)*) => {$(
        #[pyclass(frozen, module = "kernarg")]
        pub struct $class($inner);

        #[pymethods]
        impl $class {
            $(#[getter]
            fn $field<'py>(&self, py: Python<'py>) -> Converted<'py> {
                self.0.$field.convert(py)
            })*

            /// The record as it stands in the command's JSON.
            fn to_dict<'py>(&self, py: Python<'py>) -> Converted<'py> {
                to_dict(py, &self.0)
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                Ok(format!("{}({})", stringify!($class), self.to_dict(py)?.repr()?))
            }

            $($($methods)*)?
        }

        impl Convert for $inner {
            fn convert<'py>(&self, py: Python<'py>) -> Converted<'py> {
                $class(self.to_owned()).into_bound_py_any(py)
            }
        }
    )*};
}

records! {
    class Kernel(report::Kernel) {
        name demangled location target code_object_version llvm kernarg_size kernarg_align user_sgpr_count
        max_user_sgprs can_preload preload_length preload_offset preload_budget inputs ids prologue args loads findings
        better_order after_preload agprs warnings
    } with {
        #[getter]
        fn load_free(&self) -> Option<bool> {
            self.0.is_load_free()
        }

        fn __str__(&self) -> String {
            self.0.to_text(&Palette::plain())
        }

        fn _repr_html_(&self) -> String {
            preformatted(&self.__str__())
        }
    }
    class Arg(report::Arg) { name source_name offset size kind used place sgprs finding } with {
        #[getter(r#type)]
        fn type_name(&self) -> Option<&str> {
            self.0.type_name.as_deref()
        }

        #[getter]
        fn hidden(&self) -> bool {
            self.0.is_hidden()
        }

        #[getter]
        fn loaded(&self) -> bool {
            self.0.is_loaded()
        }
    }
    class UserSgprs(report::UserSgprs) { sgprs need } with {
        #[getter]
        fn name(&self) -> &str {
            self.0.input.name()
        }
    }
    class Need(report::Need) {} with {
        #[getter]
        fn by(&self) -> Option<&str> {
            if let report::Need::Needed { by, .. } = &self.0 { Some(by) } else { None }
        }

        #[getter]
        fn through<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
            PyTuple::new(py, if let report::Need::Needed { through, .. } = &self.0 { &through[..] } else { &[] })
        }

        #[getter]
        fn kind<'py>(&self, py: Python<'py>) -> Converted<'py> {
            to_dict(py, &self.0)?.get_item("kind")
        }
    }
    class EntryRegister(report::EntryRegister) { name register }
    class Loads(report::Loads) { count scalar vector incomplete instructions }
    class Load(report::Load) { address instruction scalar offset size args before_first_access }
    class Finding(report::Finding) { cause args reason remedy }
    class BetterOrder(report::BetterOrder) { args in_memory_before in_memory_after }
    class Gain(report::Gain) { command changes preload_length load_free remaining }
    class Leftover(report::Leftover) { cause args reason }
    class Agprs(report::Agprs) { min max description }
    class KernelWarning(report::Warning) { code message remedy }
    class Summary(report::Summary) {
        kernels targets preloading load_free load_free_after_preload unknown with_warnings causes
    }
    class CauseCount(report::CauseCount) { cause kernels }
    class CheckFinding(check::Finding) { severity code location target kernel message } with {
        fn __str__(&self) -> String {
            self.0.to_string()
        }
    }
    class CheckSummary(check::Summary) {
        code_objects kernels preloading functions_outside_hsa bitcode_modules compared errors warnings
    }
}

/// What `explain` says.
#[pyclass(frozen, module = "kernarg")]
pub struct Report {
    report: report::Report,
    /// Made once, so that `report.kernels[i]` in a loop is not quadratic.
    kernels: PyOnceLock<Py<PyAny>>,
    #[pyo3(get)]
    notes: Vec<String>,
}

impl Report {
    pub fn new(report: report::Report, notes: Vec<String>) -> Self {
        Self { report, kernels: PyOnceLock::new(), notes }
    }
}

#[pymethods]
impl Report {
    #[getter]
    fn kernels(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.kernels.get_or_try_init(py, || self.report.kernels.convert(py).map(Bound::unbind))
    }

    #[getter]
    fn summary<'py>(&self, py: Python<'py>) -> Converted<'py> {
        self.report.summary.convert(py)
    }

    /// What `kernarg explain --json` prints, parsed.
    fn to_dict<'py>(&self, py: Python<'py>) -> Converted<'py> {
        to_dict(py, &self.report)
    }

    /// The page that `kernarg explain --html` writes.
    #[pyo3(signature = (title="kernels"))]
    fn to_html(&self, py: Python<'_>, title: &str) -> PyResult<String> {
        py.detach(|| written(|out| self.report.write_html(out, title)))
    }

    fn __repr__(&self) -> PyResult<String> {
        written(|out| self.report.write_text(out, Detail::Auto, &Palette::plain()))
    }

    fn _repr_html_(&self) -> PyResult<String> {
        Ok(preformatted(&self.__repr__()?))
    }
}

/// What `check` found. It is true if the check passed.
#[pyclass(frozen, module = "kernarg")]
pub struct CheckReport {
    pub report: check::Report,
    #[pyo3(get)]
    pub ok: bool,
}

#[pymethods]
impl CheckReport {
    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> Converted<'py> {
        self.report.findings.convert(py)
    }

    #[getter]
    fn summary<'py>(&self, py: Python<'py>) -> Converted<'py> {
        self.report.summary.convert(py)
    }

    /// What `kernarg check --json` prints, parsed.
    fn to_dict<'py>(&self, py: Python<'py>) -> Converted<'py> {
        to_dict(py, &self.report)
    }

    fn __bool__(&self) -> bool {
        self.ok
    }

    fn __repr__(&self) -> PyResult<String> {
        written(|out| self.report.write_text(out, &Palette::plain()))
    }

    fn _repr_html_(&self) -> PyResult<String> {
        Ok(preformatted(&self.__repr__()?))
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> PyResult<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}

/// `text` as HTML. Lines must touch and not wrap, or the picture's boxes fall apart.
fn preformatted(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<pre style=\"line-height: 1.15; white-space: pre; overflow-x: auto\">{text}</pre>")
}
