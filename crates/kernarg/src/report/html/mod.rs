//! The report as one self-contained web page.
//!
//! The page is a fixed template with the report as JSON inside, and its script puts every name into the document as
//! text. Strings and layouts are stored once each, since a library repeats its kernels for every target.

use std::io::{self, Write};

use hashbrown::HashMap;
use kernarg_abi::user_sgprs::sgpr_names;
use serde_json::{Value, json};

use super::picture::{input_label, short_label};
use super::{Arg, Kernel, Place, Report};
use crate::words::printable;

const HEAD: &str = concat!(include_str!("page.html"), "<style>\n", include_str!("page.css"), "</style>\n");
const SCRIPT: &str = include_str!("page.js");

impl Report {
    /// Writes the report as an HTML page with this title.
    pub fn write_html(&self, out: &mut dyn Write, title: &str) -> io::Result<()> {
        let mut page = Page::default();
        let kernels: Vec<[usize; 5]> = self.kernels.iter().map(|kernel| page.row(kernel)).collect();
        let mut out = io::BufWriter::new(out);
        write!(out, "{HEAD}<script id=\"data\" type=\"application/json\">")?;
        write!(out, "{{\"title\":{},\"kernels\":{},", encode(&printable(title)), encode(&kernels))?;
        write!(out, "\"strings\":[{}],\"layouts\":[{}]}}", page.strings.joined(), page.layouts.joined())?;
        write!(out, "</script>\n<script>\n{SCRIPT}</script>\n")?;
        out.flush()
    }
}

/// JSON without a `<`, which alone can end a script element.
fn encode(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("strings and numbers serialise").replace('<', "\\u003c")
}

/// Distinct pieces of JSON, numbered in the order of their first use.
#[derive(Default)]
struct Table(HashMap<String, usize>);

impl Table {
    fn index(&mut self, value: &impl serde::Serialize) -> usize {
        let next = self.0.len();
        *self.0.entry(encode(value)).or_insert(next)
    }

    fn joined(&self) -> String {
        let mut entries = vec![""; self.0.len()];
        self.0.iter().for_each(|(json, &index)| entries[index] = json);
        entries.join(",")
    }
}

#[derive(Default)]
struct Page {
    strings: Table,
    layouts: Table,
}

impl Page {
    fn string(&mut self, text: &str) -> usize {
        self.strings.index(&printable(text))
    }

    /// The name, symbol, target, location and layout.
    fn row(&mut self, kernel: &Kernel) -> [usize; 5] {
        let texts =
            [kernel.display_name(), &kernel.name, &kernel.target, kernel.location.as_deref().unwrap_or_default()];
        let [name, symbol, target, location] = texts.map(|text| self.string(text));
        let layout = self.layout(kernel);
        [name, symbol, target, location, self.layouts.index(&layout)]
    }

    /// Everything else. `page.js` names the members of each list.
    fn layout(&mut self, kernel: &Kernel) -> Value {
        let args: Vec<_> = (0..kernel.args.len()).map(|index| self.arg(kernel, index)).collect();
        let inputs = kernel.inputs.iter().map(|it| (self.string(input_label(it.input)), sgpr_names(&it.sgprs)));
        let inputs: Vec<_> = inputs.collect();
        let findings =
            kernel.findings.iter().map(|it| [it.cause.title(), &it.reason, &it.remedy].map(|text| self.string(text)));
        let findings: Vec<_> = findings.collect();
        let warnings =
            kernel.warnings.iter().map(|it| [it.code, &it.message, &it.remedy].map(|text| self.string(text)));
        let warnings: Vec<_> = warnings.collect();
        let loads = kernel.loads.as_ref().map(|loads| {
            let each = loads.instructions.iter();
            let each =
                each.map(|it| (self.string(it.instruction), it.offset, it.size, &it.args, it.before_first_access));
            each.collect::<Vec<_>>()
        });
        json!({
            "size": kernel.kernarg_size,
            "preload": kernel.preload_length,
            "window": kernel.preload_offset,
            "budget": kernel.preload_budget,
            "firstSgpr": kernel.first_preload_sgpr(),
            "loadFree": kernel.is_load_free(),
            "incomplete": kernel.loads.as_ref().and_then(|loads| loads.incomplete.as_deref()).map(|why| self.string(why)),
            "args": args,
            "inputs": inputs,
            "findings": findings,
            "warnings": warnings,
            "loads": loads,
        })
    }

    fn arg(&mut self, kernel: &Kernel, index: usize) -> (u64, u64, [usize; 5]) {
        let arg = &kernel.args[index];
        let (label, short, registers) = (kernel.arg_label(index), short_label(kernel, index), arg.register_text());
        let type_name = arg.type_name.as_deref().unwrap_or(arg.kind.name());
        let texts = [&*label, &short, type_name, state(arg), registers.as_deref().unwrap_or_default()];
        (arg.offset, arg.size, texts.map(|text| self.string(text)))
    }
}

/// The class of an argument's box.
fn state(arg: &Arg) -> &'static str {
    match (arg.place, arg.used) {
        _ if arg.is_loaded() => "loaded",
        (Place::Sgprs | Place::Partly, _) => "preloaded",
        (Place::Memory, Some(_)) => "unused",
        (Place::Memory, None) => "unknown",
    }
}
