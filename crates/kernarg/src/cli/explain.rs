//! `kernarg explain`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::llc::LlcArguments;
use super::{FAILURE, SUCCESS, progress};
use crate::report::{Detail, Report};
use crate::scan::Source;
use crate::style::Palette;
use crate::words::listed;
use crate::{explain, files};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg explain kernels.ll
  kernarg explain kernels.bc --preload-count 16 --kernel 'softmax*'
  kernarg explain triton.ll --mcpu gfx942 --json
  kernarg explain kernels.ll --why-divergent %sum --kernel softmax
  kernarg explain libops.so --mcpu gfx942 --kernel gemm
  kernarg explain ops.whl --html ops.html

For IR it predicts what llc will do, without running it. For binaries it reads the machine code.")]
pub struct Arguments {
    /// LLVM IR as text or bitcode, a binary or wheel, or a folder of binaries; - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    llc: LlcArguments,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also write the report to FILE, as a web page that needs nothing else
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Show every kernel, however many there are
    #[arg(long, conflicts_with = "summary")]
    all: bool,

    /// Show only the summary
    #[arg(long)]
    summary: bool,

    /// Trace this value, or the branch that ends this block, back to where its divergence starts
    #[arg(long, value_name = "%NAME", conflicts_with_all = ["all", "summary", "html"])]
    why_divergent: Option<String>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let options = arguments.llc.options();
    if let Some(value) = &arguments.why_divergent {
        return super::why_divergent::run(&arguments.files, &options, value, arguments.json);
    }
    if let Some(path) = &arguments.html {
        super::ensure_not_kernels(path, "--html")?;
    }
    let mut explained = progress::show(|progress| explain::inputs(Source::Paths(&arguments.files), &options, progress));
    let status = if explained.faults.is_empty() { SUCCESS } else { FAILURE };
    explained.faults.drain(..).for_each(|fault| super::report(&fault.into()));
    explained.notes.iter().try_for_each(|note| writeln!(anstream::stderr(), "note: {note}"))?;
    if explained.kernels.is_empty() && status == FAILURE {
        return Ok(FAILURE);
    }
    let report = explained.into_report(&options)?;
    arguments.print(&report)?;
    Ok(status)
}

impl Arguments {
    fn print(&self, report: &Report) -> anyhow::Result<()> {
        if let Some(path) = &self.html {
            files::write(path, |out| report.write_html(out, &self.title()))?;
            if path == files::STANDARD_STREAM {
                return Ok(());
            }
        }
        match self.json {
            true => report.write_json(&mut io::stdout().lock())?,
            false => report.write_text(&mut anstream::stdout().lock(), self.detail(), &Palette::colored())?,
        }
        Ok(())
    }

    fn detail(&self) -> Detail {
        match (self.all, self.summary || self.html.is_some()) {
            (true, _) => Detail::All,
            (_, true) => Detail::Summary,
            _ => Detail::Auto,
        }
    }

    fn title(&self) -> String {
        let name = |path: &PathBuf| path.file_name().unwrap_or(path.as_os_str()).display().to_string();
        listed(self.files.iter().map(name).collect())
    }
}
