//! How reports look: colours, text that fits the page, and JSON.

use std::fmt::Write;
use std::io::{self, Write as _};

use anstyle::{AnsiColor, Style};

use crate::words::printable;

/// The width of the page, in columns.
pub(crate) const PAGE_WIDTH: usize = 100;

/// The styles of a report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Palette {
    pub(crate) heading: Style,
    pub(crate) quiet: Style,
    pub(crate) input: Style,
    pub(crate) preloaded: Style,
    pub(crate) loaded: Style,
    pub(crate) advice: Style,
    pub(crate) warning: Style,
}

impl Palette {
    /// No escape codes at all.
    pub fn plain() -> Self {
        Self::default()
    }

    /// Colours for a terminal.
    pub fn colored() -> Self {
        Self {
            heading: Style::new().bold(),
            quiet: Style::new().dimmed(),
            input: AnsiColor::Blue.on_default(),
            preloaded: AnsiColor::Green.on_default(),
            loaded: AnsiColor::Yellow.on_default(),
            advice: AnsiColor::Cyan.on_default(),
            warning: AnsiColor::Red.on_default().bold(),
        }
    }
}

/// `text` in `style`.
pub(crate) fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Appends `text` wrapped to the page, with `label` hanging in front of it at column `indent`.
pub(crate) fn paragraph(out: &mut String, indent: usize, (style, label): (Style, &str), text: &str) {
    let margin = indent + label.chars().count();
    _ = write!(out, "{:indent$}{}", "", paint(style, label));
    let mut column = margin;
    for word in printable(text).split(' ') {
        let length = word.chars().count();
        if column > margin && column + 1 + length > PAGE_WIDTH {
            _ = write!(out, "\n{:margin$}", "");
            column = margin;
        }
        _ = write!(out, " {word}");
        column += 1 + length;
    }
    out.push('\n');
}

/// Writes `value` as indented JSON, on lines of its own.
pub(crate) fn write_json(value: &impl serde::Serialize, out: &mut dyn io::Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}
