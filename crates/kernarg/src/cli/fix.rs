//! `kernarg fix`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};

use super::{SUCCESS, report};
use crate::words::counted;
use crate::{files, fix};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg fix kernels.hsaco -o fixed.hsaco
  kernarg fix libops.so -o libops.so

The exit status is 1 if an error or a trap prologue is left. The copy is then written only if something was repaired.")]
pub struct Arguments {
    /// A code object, or an uncompressed bundle, host binary or archive
    input: PathBuf,

    /// Where to write the copy; it may be the input
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(Arguments { input, output }: &Arguments) -> anyhow::Result<u8> {
    let fixed = fix::bytes(&input.to_string_lossy(), &files::read(input)?)
        .with_context(|| format!("cannot repair {}", input.display()))?;
    fixed.refusals.iter().for_each(|refusal| report(&anyhow!("{refusal}")));
    ensure!(
        fixed.refusals.is_empty() || !fixed.changes.is_empty(),
        "nothing could be repaired, so nothing was written"
    );

    let is_stream = output == files::STANDARD_STREAM;
    let is_new = !is_stream && !output.exists();
    files::write(output, |out| out.write_all(&fixed.bytes))?;
    // The copy of a program is a program.
    if let Some(metadata) = fs::metadata(input).ok().filter(|metadata| is_new && metadata.is_file()) {
        fs::set_permissions(output, metadata.permissions())
            .with_context(|| format!("cannot write {}", output.display()))?;
    }

    let mut log: Box<dyn Write> = if is_stream { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
    let mut lines: Vec<String> = fixed.changes.iter().map(ToString::to_string).collect();
    lines.push(match fixed.changes.len() {
        0 => format!("Nothing needed repair; {} is an exact copy", output.display()),
        count => format!("Wrote {} with {}, and checked it", output.display(), counted(count, "repair")),
    });
    let logged = writeln!(log, "{}", lines.join("\n"));
    ensure!(fixed.refusals.is_empty(), "{} could not be repaired", counted(fixed.refusals.len(), "finding"));
    Ok(logged.map(|()| SUCCESS)?)
}
