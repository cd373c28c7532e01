//! Colours, and fitting text to the page.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::printable;

/// The width of the page, in columns.
pub(super) const PAGE_WIDTH: usize = 100;

/// The styles of a report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Palette {
    pub(crate) heading: Style,
    pub(crate) quiet: Style,
    pub(super) input: Style,
    pub(super) preloaded: Style,
    pub(crate) loaded: Style,
    pub(super) advice: Style,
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
pub(super) fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// `text`, made printable and cut to `width` characters.
pub(super) fn clip(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text.into_owned()
    } else {
        text.chars().take(width - 1).chain(['…']).collect()
    }
}

/// Appends `text` wrapped to the page, with `label` hanging in front of it at column `indent`.
pub(super) fn paragraph(out: &mut String, indent: usize, (style, label): (Style, &str), text: &str) {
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

/// "1 kernel" or "2 kernels".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b" or "a, b and c"; a long list ends in "and 5 more".
pub(crate) fn listed(mut items: Vec<String>) -> String {
    const MOST_NAMED: usize = 6;
    if items.len() > MOST_NAMED {
        let rest = items.split_off(MOST_NAMED - 1).len();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
