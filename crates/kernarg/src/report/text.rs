//! The report as text for people.

use std::fmt::Write as _;
use std::io::{self, Write};

use anstyle::Style;

use super::{Arg, Gain, Kernel, Place, Report, Warning, picture};
use crate::style::{PAGE_WIDTH, Palette, paint, paragraph};
use crate::words::{clip, counted, printable};

/// Above this many kernels, only the summary is shown unless more is asked for.
pub const MANY_KERNELS: usize = 50;

/// How many warnings stand beside a summary.
const MOST_WARNINGS: usize = 10;
/// How many of a kernel's loads are listed.
const MOST_LOADS: usize = 24;
/// The widest that a name or a type gets in the table.
const COLUMN_WIDTH: usize = 30;
/// Template instances have names of kilobytes; a title shows this many characters.
const TITLE_LENGTH: usize = 3 * PAGE_WIDTH;
const BAR_WIDTH: usize = 24;

/// How much of a report to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Every kernel, unless there are more than [`MANY_KERNELS`].
    #[default]
    Auto,
    /// Every kernel.
    All,
    /// Only the summary and the first warnings.
    Summary,
}

impl Report {
    /// Writes the report as text.
    pub fn write_text(&self, out: &mut dyn Write, detail: Detail, palette: &Palette) -> io::Result<()> {
        let shows_kernels = detail == Detail::All || detail == Detail::Auto && self.kernels.len() <= MANY_KERNELS;
        let mut page = Page { text: String::new(), palette };
        if shows_kernels {
            for kernel in &self.kernels {
                page.kernel(kernel);
                out.write_all(std::mem::take(&mut page.text).as_bytes())?;
            }
        } else {
            page.first_warnings(self);
        }
        page.summary(self);
        if detail == Detail::Auto && !shows_kernels {
            page.text.push('\n');
            page.line(palette.quiet, "Pass --kernel PATTERN to see some of the kernels, or --all to see them all.");
        }
        out.write_all(page.text.as_bytes())
    }
}

impl Kernel {
    /// This kernel's part of the text report.
    pub fn to_text(&self, palette: &Palette) -> String {
        let mut page = Page { text: String::new(), palette };
        page.kernel(self);
        page.text
    }
}

struct Page<'a> {
    text: String,
    palette: &'a Palette,
}

/// A line of the table of arguments.
struct Row {
    offset: u64,
    size: u64,
    name: String,
    type_name: String,
    place: String,
    style: Style,
}

impl Page<'_> {
    fn line(&mut self, style: Style, text: &str) {
        _ = writeln!(self.text, "{}", paint(style, &printable(text)));
    }

    fn note(&mut self, style: Style, label: &str, text: &str) {
        paragraph(&mut self.text, 2, (style, label), text);
    }

    fn remedy(&mut self, text: &str) {
        paragraph(&mut self.text, 6, (self.palette.advice, "→"), text);
    }

    fn kernel(&mut self, kernel: &Kernel) {
        self.heading(kernel);
        if kernel.can_preload {
            self.text.push('\n');
            picture::draw(&mut self.text, kernel, self.palette);
        }
        self.table(kernel);
        self.loads(kernel);
        self.entry(kernel);
        if !kernel.findings.is_empty() || kernel.better_order.is_some() {
            self.text.push('\n');
        }
        for (index, finding) in kernel.findings.iter().enumerate() {
            self.note(self.palette.loaded, &format!("[{}]", index + 1), &finding.reason);
            self.remedy(&finding.remedy);
        }
        self.order(kernel);
        self.gain(kernel);
        for warning in &kernel.warnings {
            self.text.push('\n');
            self.warning(warning);
        }
        self.text.push_str("\n\n");
    }

    fn heading(&mut self, kernel: &Kernel) {
        let palette = self.palette;
        self.line(palette.heading, &clip(kernel.display_name(), TITLE_LENGTH));
        if kernel.demangled.is_some() {
            self.line(palette.quiet, &format!("  {}", clip(&kernel.name, PAGE_WIDTH - 2)));
        }
        let llvm = kernel.llvm.map(|llvm| format!("LLVM {llvm}"));
        let version = format!("code object v{}", kernel.code_object_version);
        let facts = [Some(kernel.target.clone()), Some(version), llvm, kernel.location.clone()];
        self.line(palette.quiet, &format!("  {}", facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")));

        let loaded = kernel.args.iter().filter(|arg| arg.is_loaded()).count();
        let (style, verdict) = match kernel.is_load_free() {
            Some(true) => (palette.preloaded, "No argument is loaded from memory".to_owned()),
            Some(false) if let Some(loads) = &kernel.loads => {
                let bound = if loads.incomplete.is_some() { "At least " } else { "" };
                (palette.loaded, format!("{bound}{}", counted(loads.count, "kernarg load")))
            }
            Some(false) => (palette.loaded, format!("{} loaded from memory", counted(loaded, "argument"))),
            None => (Style::new(), "Which arguments are loaded is unknown".to_owned()),
        };
        let preloaded = match kernel.can_preload {
            true => {
                format!("; {} of {} preloaded", kernel.preload_length, counted(kernel.preload_budget, "possible dword"))
            }
            false => String::new(),
        };
        _ = writeln!(self.text, "  {}{preloaded}; {}-byte segment", paint(style, &verdict), kernel.kernarg_size);
    }

    fn table(&mut self, kernel: &Kernel) {
        let rows = self.rows(kernel);
        if rows.is_empty() {
            return;
        }
        let width = |title: &str, cell: fn(&Row) -> &str| {
            rows.iter().map(|row| cell(row).chars().count()).fold(title.len(), usize::max)
        };
        let (names, types) = (width("argument", |row| &row.name), width("type", |row| &row.type_name));
        self.text.push('\n');
        self.line(self.palette.quiet, &format!("  offset  size  {:names$}  {:types$}  found in", "argument", "type"));
        for Row { offset, size, name, type_name, place, style } in rows {
            let cells = format!("  {offset:6}  {size:4}  {name:names$}  {type_name:types$}  ");
            let cell_style = if style == self.palette.quiet { style } else { Style::new() };
            _ = writeln!(self.text, "{}{}", paint(cell_style, &cells), paint(style, &place));
        }
    }

    /// A row for each argument. Runs of hidden arguments that are neither preloaded nor known to be used share one.
    fn rows(&self, kernel: &Kernel) -> Vec<Row> {
        let is_idle = |arg: &Arg| arg.is_hidden() && arg.place == Place::Memory && arg.used != Some(true);
        let mut rows = Vec::new();
        let mut index = 0;
        for run in kernel.args.chunk_by(|a, b| is_idle(a) && is_idle(b)) {
            let (arg, end) = (&run[0], run[run.len() - 1].end());
            let (name, type_name) = match run.len() {
                1 => (kernel.arg_label(index), arg.type_name.as_deref().or(arg.is_hidden().then_some("hidden"))),
                count => (format!("{count} more").into(), Some("hidden")),
            };
            let (style, place) = self.place(arg);
            let (name, type_name) =
                (clip(&name, COLUMN_WIDTH), clip(type_name.unwrap_or(arg.kind.name()), COLUMN_WIDTH));
            rows.push(Row { offset: arg.offset, size: end.saturating_sub(arg.offset), name, type_name, place, style });
            index += run.len();
        }
        rows
    }

    fn place(&self, arg: &Arg) -> (Style, String) {
        let registers = arg.register_text().unwrap_or_default();
        let place = match arg.place {
            Place::Sgprs => registers,
            Place::Partly => format!("{registers} and memory"),
            Place::Memory => "memory".to_owned(),
        };
        match (arg.used, arg.finding) {
            (Some(false), _) => (self.palette.quiet, format!("{place}, unused")),
            (_, Some(finding)) => (self.palette.loaded, format!("{place} [{}]", finding + 1)),
            _ if arg.place == Place::Sgprs => (self.palette.preloaded, place),
            _ => (Style::new(), place),
        }
    }

    /// The loads in a binary's machine code.
    fn loads(&mut self, kernel: &Kernel) {
        let Some(loads) = kernel.loads.as_ref().filter(|loads| loads.are_none() != Some(true)) else { return };
        let quiet = self.palette.quiet;
        self.text.push('\n');
        if loads.count > 0 {
            self.line(quiet, &format!("  {:>8}  {:20}  {:10}  first access  reads", "address", "load", "bytes"));
        }
        for load in loads.instructions.iter().take(MOST_LOADS) {
            let bytes =
                load.offset.map_or("unknown".to_owned(), |start| format!("{start}..{}", start + u64::from(load.size)));
            let reads = match &load.args {
                Some(args) if args.is_empty() => "no listed argument".to_owned(),
                Some(args) => kernel.arg_list(args.iter().copied()).replace('`', ""),
                None => "unknown".to_owned(),
            };
            let when = if load.before_first_access { "before it" } else { "after it" };
            let text = format!("  {:#8x}  {:20}  {bytes:10}  {when:12}  {reads}", load.address, load.instruction);
            self.line(Style::new(), &text);
        }
        if loads.count > MOST_LOADS {
            self.line(quiet, &format!("  and {} more, which --json lists", loads.count - MOST_LOADS));
        }
        if let Some(why) = &loads.incomplete {
            self.note(quiet, "unknown ", &format!("whether there are other loads: {why}"));
        }
    }

    /// What else the kernel starts with.
    fn entry(&mut self, kernel: &Kernel) {
        let ids = |prefix: &str| {
            let axes =
                kernel.ids.iter().filter_map(|id| Some(format!("{} {}", id.name.strip_prefix(prefix)?, id.register)));
            axes.collect::<Vec<_>>().join(", ")
        };
        let quiet = self.palette.quiet;
        self.text.push('\n');
        self.note(quiet, "workgroup id ", &ids("workgroup_id_"));
        self.note(quiet, "workitem id  ", &ids("workitem_id_"));
        if kernel.prologue.as_ref().is_some_and(|prologue| !prologue.is_empty()) {
            self.note(
                quiet,
                "entry points ",
                "byte 256; older firmware enters at byte 0, where a prologue loads the SGPRs",
            );
        }
        if let Some(agprs) = &kernel.agprs {
            self.note(quiet, "AGPRs        ", &agprs.description);
        }
    }

    fn order(&mut self, kernel: &Kernel) {
        let Some(order) = &kernel.better_order else { return };
        let names: Vec<_> = order.args.iter().map(|&index| kernel.arg_label(index)).collect();
        let advice = format!(
            "With preloading on, the order ({}) would leave {} in memory instead of {}. Every launch would have to \
             change with it.",
            names.join(", "),
            if order.in_memory_after == 0 { "nothing".to_owned() } else { counted(order.in_memory_after, "argument") },
            order.in_memory_before,
        );
        self.note(self.palette.advice, "tip", &advice);
    }

    /// What `kernarg preload` would change and what it would leave, unless there is nothing to do.
    fn gain(&mut self, kernel: &Kernel) {
        let has_news = |gain: &&Gain| kernel.can_preload && (gain.changes || !gain.load_free);
        let Some(gain) = kernel.after_preload.as_ref().filter(has_news) else { return };
        let (command, dwords) = (&gain.command, counted(gain.preload_length, "dword"));
        let (style, verdict) = match (gain.changes, gain.load_free) {
            (true, true) => (self.palette.preloaded, format!("would preload {dwords} and leave no loads.")),
            (true, false) => (self.palette.advice, format!("would preload {dwords}. Still loaded:")),
            (false, _) => (self.palette.quiet, "would leave the kernel as it is. Still loaded:".to_owned()),
        };
        self.text.push('\n');
        self.note(style, "==>", &format!("`{command}` {verdict}"));
        for leftover in &gain.remaining {
            paragraph(&mut self.text, 6, (self.palette.loaded, "·"), &leftover.reason);
        }
    }

    fn warning(&mut self, warning: &Warning) {
        self.note(self.palette.warning, "(!)", &format!("warning[{}]: {}", warning.code, warning.message));
        self.remedy(&warning.remedy);
    }

    /// A miscompilation must not hide behind a summary.
    fn first_warnings(&mut self, report: &Report) {
        for kernel in report.kernels.iter().filter(|kernel| !kernel.warnings.is_empty()).take(MOST_WARNINGS) {
            self.line(self.palette.heading, &clip(kernel.display_name(), PAGE_WIDTH));
            kernel.warnings.iter().for_each(|warning| self.warning(warning));
            self.text.push('\n');
        }
    }

    fn summary(&mut self, report: &Report) {
        let (summary, palette) = (&report.summary, self.palette);
        let targets: Vec<&str> = summary.targets.keys().map(String::as_str).collect();
        let targets = if targets.len() > 4 { counted(targets.len(), "target") } else { targets.join(", ") };
        self.line(palette.heading, &format!("{} for {targets}", counted(summary.kernels, "kernel")));

        let digits = summary.kernels.to_string().len();
        let tally = |page: &mut Self, style: Style, count: usize, title: &str| {
            let filled = (count * BAR_WIDTH).div_ceil(summary.kernels.max(1));
            let bar = paint(style, &"█".repeat(filled)) + &paint(palette.quiet, &"·".repeat(BAR_WIDTH - filled));
            _ = writeln!(page.text, "  {count:digits$}  {bar}  {title}");
        };
        tally(self, palette.preloaded, summary.preloading, "with preloaded arguments");
        tally(self, palette.preloaded, summary.load_free, "free of argument loads");
        if let Some(count) = summary.load_free_after_preload.filter(|&count| count > summary.load_free) {
            tally(self, palette.advice, count, "free of them after `kernarg preload`");
        }
        let rare = [
            (Style::new(), summary.unknown, "with unknown loads"),
            (palette.warning, summary.with_warnings, "with warnings"),
        ];
        for (style, count, title) in rare.into_iter().filter(|&(_, count, _)| count > 0) {
            tally(self, style, count, title);
        }
        if !summary.causes.is_empty() {
            self.text.push('\n');
            self.line(palette.heading, "Why arguments stay in memory");
        }
        for count in &summary.causes {
            tally(self, palette.loaded, count.kernels, count.cause.title());
        }
    }
}
