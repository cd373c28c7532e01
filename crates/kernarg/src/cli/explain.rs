//! `kernarg explain`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::llc::LlcArguments;
use super::{FAILURE, SUCCESS};
use crate::explain::{self, Options};
use crate::input::Source;
use crate::report::{Detail, Kernel, NothingToReport, Palette, Report};

/// Show which arguments of each kernel arrive in SGPRs, and why the others do not
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg explain kernels.ll
  kernarg explain kernels.bc --preload-count 16 --kernel 'softmax*'
  kernarg explain triton.ll --mcpu gfx942 --json
  kernarg explain kernels.ll --why-divergent %sum --kernel softmax

For IR it predicts what llc will do, without running it.")]
pub struct Arguments {
    /// LLVM IR, as text or bitcode; - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    llc: LlcArguments,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Show every kernel, however many there are
    #[arg(long, conflicts_with = "summary")]
    all: bool,

    /// Show only the summary
    #[arg(long)]
    summary: bool,

    /// Trace this value, or the branch that ends this block, back to where its divergence starts
    #[arg(long, value_name = "%NAME", conflicts_with_all = ["all", "summary"])]
    why_divergent: Option<String>,
}

/// What the inputs have yielded so far.
#[derive(Default)]
struct Found {
    kernels: Vec<Kernel>,
    /// The symbols of the kernels in inputs where none was selected.
    passed_over: Vec<String>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let options = arguments.llc.options();
    if let Some(value) = &arguments.why_divergent {
        return super::why_divergent::run(&arguments.files, &options, value, arguments.json);
    }
    let (mut found, mut status) = (Found::default(), SUCCESS);
    for path in &arguments.files {
        if let Err(error) = explain_ir(path, &options, &mut found) {
            super::report(&error);
            status = FAILURE;
        }
    }
    match found.kernels.is_empty() {
        true if status == FAILURE => return Ok(FAILURE),
        true => return Err(NothingToReport::new(options.kernel.as_ref(), found.passed_over).into()),
        false => {}
    }

    let report = Report::new(found.kernels);
    if arguments.json {
        report.write_json(&mut io::stdout().lock())?;
    } else {
        report.write_text(&mut anstream::stdout().lock(), arguments.detail(), &Palette::colored())?;
    }
    Ok(status)
}

impl Arguments {
    fn detail(&self) -> Detail {
        match (self.all, self.summary) {
            (true, _) => Detail::All,
            (_, true) => Detail::Summary,
            _ => Detail::Auto,
        }
    }
}

fn explain_ir(path: &Path, options: &Options, found: &mut Found) -> anyhow::Result<()> {
    let source = Source::open(path)?;
    let module = source.load()?;
    let kernels = explain::module(&module, options).with_context(|| source.name().to_owned())?;
    if kernels.is_empty() {
        found.passed_over.extend(explain::kernel_names(&module));
    }
    let is_other =
        |kernel: &&Kernel| options.cpu.is_some_and(|cpu| kernel.target.split(':').next() != Some(cpu.processor.name));
    if let Some(kernel) = kernels.iter().find(is_other) {
        let (name, target) = (source.name(), &kernel.target);
        writeln!(anstream::stderr(), "note: {name} names its own processor, {target}; as with llc, that beats --mcpu")?;
    }
    found
        .kernels
        .extend(kernels.into_iter().map(|kernel| Kernel { location: Some(source.name().to_owned()), ..kernel }));
    Ok(())
}
