//! Verifying shipped binaries: what no loader checks about a kernel's entry.
//!
//! ```
//! use kernarg::check::{self, Code};
//!
//! let report = check::bytes("broken.hsaco", b"CCOB\x03\x00");
//! assert_eq!(report.findings[0].code, Code::Unreadable);
//! assert!(!report.passes(false));
//! ```

pub mod baseline;
mod code;
pub(crate) mod rules;
mod text;

use std::io::{self, Write};

use kernarg_object::CodeObject;
use kernarg_object::container::MemberKind;
use kernarg_object::flow::{self, Offsets};
use serde::Serialize;

use crate::scan::{self, Found, Progress, ScanError, Source};
use baseline::{Baseline, Record};
pub use code::{Code, Severity};

/// What `kernarg check --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Changes when a key is removed or changes its meaning.
    pub format_version: u32,
    /// In the order of the input.
    pub findings: Vec<Finding>,
    /// Totals.
    pub summary: Summary,
    /// What each kernel preloads and loads, if that was asked for.
    #[serde(skip)]
    pub baseline: Baseline,
}

/// One thing that is wrong or doubtful.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Whether it fails the check.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// The file and member.
    pub location: String,
    /// The code object's target ID, if it could be read.
    pub target: Option<String>,
    /// The kernel's symbol, unless it concerns the whole code object.
    pub kernel: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// Totals of a check.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    /// The code objects that were read.
    pub code_objects: usize,
    /// Their HSA kernels.
    pub kernels: usize,
    /// Those that preload.
    pub preloading: usize,
    /// Functions outside HSA, of which only the prologue is checked.
    pub functions_outside_hsa: usize,
    /// Bitcode modules, which have no machine code to check yet.
    pub bitcode_modules: usize,
    /// The kernels that were compared with a baseline, if there was one.
    pub compared: Option<usize>,
    /// The findings that are errors.
    pub errors: usize,
    /// The findings that are warnings.
    pub warnings: usize,
}

/// How to check.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to fill in [`Report::baseline`].
    pub records_baseline: bool,
    /// What the kernels must be no worse than.
    pub baseline: Option<&'a Baseline>,
    /// Told of the work done.
    pub progress: Progress<'a>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { records_baseline: false, baseline: None, progress: scan::SILENT }
    }
}

/// Checks one file's contents, which findings call `name`.
pub fn bytes(name: &str, bytes: &[u8]) -> Report {
    run(Source::Bytes { name, bytes }, Options::default())
}

/// Checks every code object in `source`. What cannot be read is a finding like any other.
pub fn run(source: Source, options: Options) -> Report {
    let parts = scan::scan(source, options.progress, |found| {
        let mut part = Report::empty();
        match found.member.kind {
            MemberKind::CodeObject => part.check(&found.code_object()?, &found, options),
            MemberKind::Bitcode => part.summary.bitcode_modules = 1,
        }
        Ok(part)
    });
    let mut report = Report::empty();
    report.summary.compared = options.baseline.map(|_| 0);
    for part in parts {
        match part {
            Ok(part) => report.append(part),
            Err(error) => report.findings.push(error.into()),
        }
    }
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    (report.summary.errors, report.summary.warnings) = (errors, report.findings.len() - errors);
    report
}

impl From<ScanError> for Finding {
    fn from(ScanError { location, cause }: ScanError) -> Self {
        Self { severity: Severity::Error, code: Code::Unreadable, location, target: None, kernel: None, message: cause }
    }
}

/// Why a check that found nothing wrong proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NothingChecked {
    /// There is no device code.
    #[error("found no AMDGPU code object; if the library was split, pass its .kpack files too")]
    NoCodeObject,
    /// There is no machine code yet.
    #[error("found only bitcode, as -fgpu-rdc makes it; check the linked result, or run `kernarg explain` on this")]
    OnlyBitcode,
    /// The baseline is for something else.
    #[error("the baseline lists none of these kernels; if they are all new, save it again")]
    NoKernelCompared,
}

impl Report {
    /// The version of the JSON format.
    pub const FORMAT_VERSION: u32 = 1;

    /// Whether there is no error and, with `deny_warnings`, no warning.
    pub fn passes(&self, deny_warnings: bool) -> bool {
        self.summary.errors == 0 && !(deny_warnings && self.summary.warnings > 0)
    }

    /// Fails if there was nothing to find fault with, so that a gate pointed at the wrong files does not pass.
    pub fn ensure_meaningful(&self) -> Result<(), NothingChecked> {
        match self.summary {
            Summary { errors: 1.., .. } => Ok(()),
            Summary { code_objects: 0, bitcode_modules: 0, .. } => Err(NothingChecked::NoCodeObject),
            Summary { code_objects: 0, .. } => Err(NothingChecked::OnlyBitcode),
            Summary { compared: Some(0), kernels: 1.., .. } => Err(NothingChecked::NoKernelCompared),
            _ => Ok(()),
        }
    }

    /// Writes the report as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::style::write_json(self, out)
    }

    fn empty() -> Self {
        let (summary, baseline) = Default::default();
        Self { format_version: Self::FORMAT_VERSION, findings: Vec::new(), summary, baseline }
    }

    fn check(&mut self, object: &CodeObject, found: &Found, options: Options) {
        let (location, target) = (found.location(), object.target_id());
        let findings = &mut self.findings;
        let mut add = |kernel: Option<&str>, violations: Vec<rules::Violation>| {
            findings.extend(violations.into_iter().map(|(code, message)| Finding {
                severity: code.severity(),
                code,
                location: location.clone(),
                target: Some(target.clone()),
                kernel: kernel.map(str::to_owned),
                message,
            }));
        };
        add(None, rules::of_code_object(object, found));
        for function in &object.functions {
            add(Some(&function.name), rules::of_function(function, &object.target).into_iter().collect());
        }
        let mut compared = 0;
        for kernel in &object.kernels {
            add(Some(&kernel.name), rules::of_kernel(kernel, object));
            if options.records_baseline || options.baseline.is_some() {
                let loads = flow::kernarg_loads(kernel, &object.target, Offsets::Immediate);
                let record = Record::new(found, &target, kernel, loads.as_ref());
                if let Some(regressions) = options.baseline.and_then(|baseline| baseline.regressions(&record)) {
                    add(Some(&kernel.name), regressions);
                    compared += 1;
                }
                self.baseline.extend(options.records_baseline.then_some(record));
            }
        }
        self.summary = Summary {
            code_objects: 1,
            kernels: object.kernels.len(),
            preloading: object.kernels.iter().filter(|kernel| kernel.entry.preload.length != 0).count(),
            functions_outside_hsa: object.functions.len(),
            compared: Some(compared),
            ..Summary::default()
        };
    }

    fn append(&mut self, part: Self) {
        self.findings.extend(part.findings);
        self.baseline.append(part.baseline);
        let (total, part) = (&mut self.summary, part.summary);
        total.code_objects += part.code_objects;
        total.kernels += part.kernels;
        total.preloading += part.preloading;
        total.functions_outside_hsa += part.functions_outside_hsa;
        total.bitcode_modules += part.bitcode_modules;
        total.compared = total.compared.map(|compared| compared + part.compared.unwrap_or(0));
    }
}
