//! The functions that mirror the commands.

use std::path::PathBuf;

use kernarg::check::baseline::Baseline;
use kernarg::names::KernelPattern;
use kernarg::opt::OptError;
use kernarg::preload::Outcome;
use kernarg::{files, scan, toolchain};
use kernarg_abi::Target;
use kernarg_abi::target::LlvmVersion;
use kernarg_ir::{Module, bitcode, text};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::detached;
use crate::errors::{VerifyError, error, fault_error, file_error, input_error};
use crate::inputs::{Contents, Input};
use crate::reports::{CheckReport, Report};

/// Rewrites IR so that kernels find their arguments in SGPRs. The result has the type, form and dialect of `ir`.
#[pyfunction]
#[pyo3(signature = (ir, mcpu=None, llvm=None, *, kernel=None, max_dwords=None))]
pub fn preload(
    ir: &Bound<'_, PyAny>,
    mcpu: Option<&str>,
    llvm: Option<u32>,
    kernel: Option<&str>,
    max_dwords: Option<u32>,
) -> PyResult<Py<PyAny>> {
    Ok(rewrite(ir, mcpu, llvm, kernel, max_dwords)?.ir)
}

/// Does what `preload` does, and keeps the prediction so that the code object can be verified.
#[pyfunction]
#[pyo3(signature = (ir, mcpu=None, llvm=None, *, kernel=None, max_dwords=None))]
pub fn rewrite(
    ir: &Bound<'_, PyAny>,
    mcpu: Option<&str>,
    llvm: Option<u32>,
    kernel: Option<&str>,
    max_dwords: Option<u32>,
) -> PyResult<Rewrite> {
    let (py, contents) = (ir.py(), Contents::new(ir)?);
    let options = kernarg::preload::Options {
        cpu: mcpu.map(Target::from_id).transpose().map_err(error)?,
        llvm: version(llvm)?,
        kernels: kernel.map(KernelPattern::new).into_iter().collect(),
        max_dwords,
        ..Default::default()
    };
    let (written, outcome) = detached(py, || {
        let source = contents.source();
        let mut module = source.load().map_err(input_error)?;
        let outcome = kernarg::preload::preload(&mut module, &options).map_err(error)?;
        Ok((write(&module, source.is_bitcode())?, outcome))
    })?;
    Ok(Rewrite { ir: text_or_bytes(py, &written, matches!(contents, Contents::Text(_)))?, outcome })
}

/// Preloaded IR, with what is predicted for its code object.
#[pyclass(frozen, generic, module = "kernarg")]
pub struct Rewrite {
    #[pyo3(get)]
    ir: Py<PyAny>,
    outcome: Outcome,
}

#[pymethods]
impl Rewrite {
    #[getter]
    fn changed(&self) -> Vec<&str> {
        self.outcome.kernels.iter().filter(|kernel| kernel.changed).map(|kernel| &*kernel.name).collect()
    }

    /// Compares the code object that was compiled from `ir` with the prediction, checks it, and returns it.
    fn verify(&self, py: Python<'_>, code_object: &[u8]) -> PyResult<Vec<u8>> {
        detached(py, || {
            let verified = toolchain::verify("the code object", code_object, &self.outcome);
            Ok(verified.map_err(|cause| VerifyError::new_err(cause.to_string()))?.bytes)
        })
    }

    fn __str__(&self) -> String {
        self.outcome.to_string()
    }
}

/// Says which arguments of each kernel arrive in SGPRs, and why the others do not.
#[pyfunction]
#[pyo3(signature = (source, mcpu=None, llvm=None, *, kernel=None, mtriple=None, preload_count=0))]
pub fn explain(
    source: &Bound<'_, PyAny>,
    mcpu: Option<&str>,
    llvm: Option<u32>,
    kernel: Option<&str>,
    mtriple: Option<String>,
    preload_count: u32,
) -> PyResult<Report> {
    let (py, input) = (source.py(), Input::new(source)?);
    let options = kernarg::explain::Options {
        cpu: mcpu.map(Target::from_shipped_id).transpose().map_err(error)?,
        llvm: version(llvm)?,
        triple: mtriple,
        preload_count,
        kernel: kernel.map(KernelPattern::new),
    };
    detached(py, || {
        let mut explained = kernarg::explain::inputs(input.scanned(), &options, scan::SILENT);
        explained.faults.drain(..).next().map_or(Ok(()), |fault| Err(fault_error(fault)))?;
        let notes = std::mem::take(&mut explained.notes);
        Ok(Report::new(explained.into_report(&options).map_err(error)?, notes))
    })
}

/// Verifies the descriptors, prologues and metadata of the kernels in binaries.
#[pyfunction]
#[pyo3(signature = (source, *, baseline=None, deny_warnings=false))]
pub fn check(source: &Bound<'_, PyAny>, baseline: Option<PathBuf>, deny_warnings: bool) -> PyResult<CheckReport> {
    let input = Input::new(source)?;
    detached(source.py(), || {
        let read = |path: PathBuf| {
            let baseline = Baseline::parse(&files::read(&path).map_err(file_error)?);
            baseline.map_err(|cause| error(format!("{}: {cause}", path.display())))
        };
        let baseline = baseline.map(read).transpose()?;
        let options = kernarg::check::Options { baseline: baseline.as_ref(), ..Default::default() };
        let report = kernarg::check::run(input.scanned(), options);
        report.ensure_meaningful().map_err(error)?;
        Ok(CheckReport { ok: report.passes(deny_warnings), report })
    })
}

/// Runs LLVM's kernel-argument passes, with the output of `opt` 22.
#[pyfunction]
#[pyo3(signature = (source, passes="", *, mcpu=None, mtriple=None, mattr="", preload_count=0, bitcode=false))]
pub fn opt(
    source: &Bound<'_, PyAny>,
    passes: &str,
    mcpu: Option<String>,
    mtriple: Option<String>,
    mattr: &str,
    preload_count: u32,
    bitcode: bool,
) -> PyResult<OptResult> {
    let (py, input) = (source.py(), Input::new(source)?);
    let options = kernarg::opt::Options {
        passes: passes.parse().map_err(error)?,
        triple: mtriple,
        cpu: mcpu,
        features: mattr.split_terminator(',').map(str::to_owned).collect(),
        preload_count,
        ..Default::default()
    };
    let (written, report) = detached(py, || {
        let outcome = kernarg::opt::run(&input.source()?, &options).map_err(|cause| match cause {
            OptError::Input(cause) => input_error(cause),
            other => error(other),
        })?;
        Ok((write(&outcome.module, bitcode)?, String::from_utf8_lossy(&outcome.report).into_owned()))
    })?;
    Ok(OptResult { ir: text_or_bytes(py, &written, !bitcode)?, report })
}

/// What `opt` gives: the module, and what the command prints on standard error.
#[pyclass(frozen, generic, get_all, module = "kernarg")]
pub struct OptResult {
    ir: Py<PyAny>,
    report: String,
}

fn version(major: Option<u32>) -> PyResult<Option<LlvmVersion>> {
    major.map(|major| major.to_string().parse()).transpose().map_err(error)
}

fn write(module: &Module, is_bitcode: bool) -> PyResult<Vec<u8>> {
    if is_bitcode {
        return bitcode::write(module).map_err(error);
    }
    let mut written = Vec::new();
    text::print(module, &mut written)?;
    Ok(written)
}

fn text_or_bytes(py: Python<'_>, bytes: &[u8], is_text: bool) -> PyResult<Py<PyAny>> {
    let value = if is_text { PyString::from_bytes(py, bytes)?.into_any() } else { PyBytes::new(py, bytes).into_any() };
    Ok(value.unbind())
}
