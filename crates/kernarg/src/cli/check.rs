//! `kernarg check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{FAILURE, SUCCESS, progress};
use crate::check::baseline::Baseline;
use crate::check::{self, Code, Options};
use crate::files;
use crate::scan::Source;
use crate::style::Palette;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg check kernels.hsaco libops.so ops.whl /opt/rocm/lib
  kernarg check build/libops.so --save-baseline kernels.baseline
  kernarg check build/libops.so --baseline kernels.baseline --deny-warnings

The exit status is 1 if there is an error, or if there was nothing to check.")]
pub struct Arguments {
    /// Code objects, offload bundles, host binaries, archives, wheels, kpacks or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Fail if a kernel preloads less or loads more than FILE records
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Record in FILE what each kernel preloads and loads
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose()?;
    if let Some(path) = &arguments.save_baseline {
        super::ensure_not_kernels(path, "--save-baseline")?;
    }
    let report = progress::show(|progress| {
        let options =
            Options { records_baseline: arguments.save_baseline.is_some(), baseline: baseline.as_ref(), progress };
        check::run(Source::Paths(&arguments.paths), options)
    });
    report.ensure_meaningful()?;
    let status = if report.passes(arguments.deny_warnings) { SUCCESS } else { FAILURE };

    // A baseline that took in a regression or missed a file would let the next run pass.
    let spoils = |code| matches!(code, Code::Unreadable | Code::PreloadLost | Code::LoadsGained);
    let is_spoilt = report.findings.iter().any(|finding| spoils(finding.code));
    if let Some(path) = arguments.save_baseline.as_ref().filter(|_| !is_spoilt) {
        files::write(path, |out| report.baseline.write(out))?;
    }
    let baseline_is_printed = arguments.save_baseline.as_ref().is_some_and(|path| path == files::STANDARD_STREAM);
    let mut out: Box<dyn std::io::Write> =
        if baseline_is_printed { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
    let printed =
        if arguments.json { report.write_json(&mut out) } else { report.write_text(&mut out, &Palette::colored()) };
    // A closed pipe ends a command quietly, but must not turn a failed check into a success.
    if status == SUCCESS {
        printed?;
    }
    ensure!(!is_spoilt || arguments.save_baseline.is_none(), "the baseline was not saved, because of the errors above");
    Ok(status)
}

fn read_baseline(path: &Path) -> anyhow::Result<Baseline> {
    Baseline::parse(&files::read(path)?).with_context(|| format!("cannot use the baseline {}", path.display()))
}
