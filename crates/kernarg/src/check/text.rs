//! A check's report as text for people.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use super::{Finding, Report, Severity};
use crate::names::demangle;
use crate::style::Palette;
use crate::words::{counted, printable};

/// One line: the location, the kernel if there is one, and the message.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernel = self.kernel.as_ref().map_or(String::new(), |kernel| format!("{kernel}: "));
        let line = format!("{}: {kernel}{} [{}]", self.location, self.message, self.code.name());
        f.write_str(&printable(&line))
    }
}

impl Finding {
    /// Writes the finding, with what it concerns on the lines below.
    pub(crate) fn write_text(&self, out: &mut dyn Write, palette: &Palette) -> io::Result<()> {
        let (style, quiet) = (severity_style(self.severity, palette), palette.quiet);
        writeln!(out, "{style}{}[{}]{style:#}: {}", self.severity.name(), self.code.name(), printable(&self.message))?;
        if let Some(kernel) = &self.kernel {
            let name = demangle(kernel).unwrap_or_else(|| kernel.clone());
            writeln!(out, "  {quiet}kernel{quiet:#}  {}", printable(&name))?;
        }
        writeln!(out, "  {quiet}in{quiet:#}      {}", printable(&self.location))
    }
}

impl Report {
    /// Writes each finding, a remedy for each kind, and the totals.
    pub fn write_text(&self, out: &mut dyn Write, palette: &Palette) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        let mut counts = BTreeMap::new();
        for finding in &self.findings {
            finding.write_text(&mut out, palette)?;
            writeln!(out)?;
            *counts.entry(finding.code).or_insert(0) += 1;
        }
        for (code, count) in &counts {
            let style = severity_style(code.severity(), palette);
            writeln!(out, "{count:5} {style}{}{style:#}: {}", code.name(), code.remedy())?;
        }
        if !counts.is_empty() {
            writeln!(out)?;
        }
        self.write_totals(&mut out, palette)?;
        out.flush()
    }

    fn write_totals(&self, out: &mut dyn Write, palette: &Palette) -> io::Result<()> {
        let (summary, heading) = (&self.summary, palette.heading);
        if summary.functions_outside_hsa > 0 {
            let functions = counted(summary.functions_outside_hsa, "function");
            writeln!(out, "Only the prologue was checked in {functions} outside HSA.")?;
        }
        if summary.bitcode_modules > 0 {
            writeln!(
                out,
                "Passed over {}, with no machine code yet.",
                counted(summary.bitcode_modules, "bitcode module")
            )?;
        }
        if let Some(compared) = summary.compared {
            let new = summary.kernels - compared;
            writeln!(out, "Compared {} with the baseline; {new} not in it.", counted(compared, "kernel"))?;
        }
        writeln!(
            out,
            "{heading}Checked {} ({} preloading) in {}: {}, {}{heading:#}",
            counted(summary.kernels, "kernel"),
            summary.preloading,
            counted(summary.code_objects, "code object"),
            counted(summary.errors, "error"),
            counted(summary.warnings, "warning"),
        )
    }
}

fn severity_style(severity: Severity, palette: &Palette) -> anstyle::Style {
    match severity {
        Severity::Error => palette.warning,
        Severity::Warning => palette.loaded,
    }
}
