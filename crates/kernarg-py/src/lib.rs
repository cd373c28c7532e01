//! `kernarg._native`. It converts values and releases the GIL; the work is all the library's.
//!
//! The types and the reference for Python's users are in `python/kernarg/_native.pyi`.

mod commands;
mod convert;
mod errors;
mod inputs;
mod reports;

use std::ffi::OsString;
use std::process;
use std::sync::LazyLock;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs `work` without the GIL.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    static FIRST_USER: LazyLock<u32> = LazyLock::new(process::id);
    if process::id() == *FIRST_USER {
        return py.detach(work);
    }
    // A forked child has rayon's global pool but not its threads, and would wait for them for ever.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    py.detach(|| pool.install(work))
}

/// Runs the `kernarg` command on `sys.argv`, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<u8> {
    // Python's own handler would act on Ctrl-C only when the command has finished.
    let signal = py.import("_signal")?;
    signal.call_method1("signal", (signal.getattr("SIGINT")?, signal.getattr("SIG_DFL")?))?;
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    Ok(kernarg::cli::run(["kernarg".into()].into_iter().chain(arguments.into_iter().skip(1))))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::commands::{OptResult, Rewrite, check, explain, opt, preload, rewrite};
    #[pymodule_export]
    use super::errors::{Error, InputError, VerifyError};
    #[pymodule_export]
    use super::main;
    #[pymodule_export]
    use super::reports::{
        Agprs, Arg, BetterOrder, CauseCount, CheckFinding, CheckReport, CheckSummary, EntryRegister, Finding, Gain,
        Kernel, KernelWarning, Leftover, Load, Loads, Need, Report, Summary, UserSgprs,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
