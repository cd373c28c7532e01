//! The baseline file: what each kernel preloads and loads, for a later build to be held to.
//!
//! ```text
//! kernarg-baseline 1
//! gfx942 _Z5scalePfi libops.so preload=3 loads=0
//! ```
//!
//! A kernel is matched by target, name and file. If its file is not listed, as when a version in the name has changed,
//! it must be no worse than some kernel of that target and name.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use kernarg_object::Kernel;
use kernarg_object::flow::Loads;

use super::Code;
use super::rules::Violation;
use crate::scan::Found;

const MAGIC: &str = "kernarg-baseline";
/// The count of loads on a processor whose code is not followed.
const UNKNOWN: &str = "unknown";

/// A baseline that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BaselineError {
    /// Some other file.
    #[error("it does not start with `{MAGIC}`; make one with `kernarg check --save-baseline FILE`")]
    NotABaseline,
    /// From a later release.
    #[error("it has format version {0:?}, and this kernarg reads version {version}", version = Baseline::FORMAT_VERSION)]
    Version(String),
    /// A damaged line, counted from 1.
    #[error("line {0} is not `TARGET KERNEL FILE preload=N loads=N`")]
    Line(usize),
}

/// Records, sorted and without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    records: BTreeSet<Record>,
}

/// One line. Its names are kept as they are written, with escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Record {
    target: String,
    kernel: String,
    file: String,
    preload: u32,
    loads: Option<usize>,
}

impl Record {
    pub fn new(found: &Found, target: &str, kernel: &Kernel, loads: Option<&Loads>) -> Self {
        // A member goes by its own name, since a wheel's changes with every release.
        let file = found.member.place.files().last().unwrap_or(found.short_name).replace('\\', "/");
        let (preload, loads) = (kernel.entry.preload.length, loads.map(|loads| loads.found.len()));
        Self { target: escape(target), kernel: escape(&kernel.name), file: escape(&file), preload, loads }
    }

    fn parse(line: &str) -> Option<Self> {
        let [target, kernel, file, preload, loads] = line.split_ascii_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let loads = match loads.strip_prefix("loads=")? {
            UNKNOWN => None,
            count => Some(count.parse().ok()?),
        };
        let preload = preload.strip_prefix("preload=")?.parse().ok()?;
        Some(Self { target: target.to_owned(), kernel: kernel.to_owned(), file: file.to_owned(), preload, loads })
    }

    fn regressions_from(&self, before: &Self) -> Vec<Violation> {
        let mut violations = Vec::new();
        if self.preload < before.preload {
            let message = format!("the preload length is {}, and was {} in the baseline", self.preload, before.preload);
            violations.push((Code::PreloadLost, message));
        }
        if let Some((now, then)) = self.loads.zip(before.loads).filter(|(now, then)| now > then) {
            let message = format!("the count of kernarg loads is {now}, and was {then} in the baseline");
            violations.push((Code::LoadsGained, message));
        }
        violations
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let loads = self.loads.map_or(UNKNOWN.to_owned(), |count| count.to_string());
        write!(f, "{} {} {} preload={} loads={loads}", self.target, self.kernel, self.file, self.preload)
    }
}

/// `name` as one word of printable ASCII.
fn escape(name: &str) -> String {
    let word = name.escape_default().to_string().replace(' ', "\\u{20}");
    if word.is_empty() { "\"\"".to_owned() } else { word }
}

impl Baseline {
    /// The version of the file's format.
    pub const FORMAT_VERSION: u32 = 1;

    /// Reads a baseline file.
    pub fn parse(bytes: &[u8]) -> Result<Self, BaselineError> {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let mut lines = text
            .trim_start_matches('\u{feff}')
            .split(['\n', '\r'])
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty());
        let header = lines.next().and_then(|(line, _)| line.trim().strip_prefix(MAGIC));
        let version = header.ok_or(BaselineError::NotABaseline)?.trim();
        if version.parse() != Ok(Self::FORMAT_VERSION) {
            return Err(BaselineError::Version(version.to_owned()));
        }
        let records = lines.map(|(line, number)| Record::parse(line).ok_or(BaselineError::Line(number)));
        Ok(Self { records: records.collect::<Result<_, _>>()? })
    }

    /// Writes the file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        writeln!(out, "{MAGIC} {}", Self::FORMAT_VERSION)?;
        self.records.iter().try_for_each(|record| writeln!(out, "{record}"))?;
        out.flush()
    }

    pub(super) fn extend(&mut self, records: impl IntoIterator<Item = Record>) {
        self.records.extend(records);
    }

    pub(super) fn append(&mut self, other: Self) {
        self.extend(other.records);
    }

    /// How a kernel has got worse, or `None` if it is not listed.
    pub(super) fn regressions(&self, now: &Record) -> Option<Vec<Violation>> {
        let among = |file: Option<&String>| {
            let first = Record { file: file.cloned().unwrap_or_default(), preload: 0, loads: None, ..now.clone() };
            let matches = |before: &&Record| {
                (&before.target, &before.kernel) == (&now.target, &now.kernel)
                    && file.is_none_or(|file| before.file == *file)
            };
            let verdicts =
                || self.records.range(&first..).take_while(matches).map(|before| now.regressions_from(before));
            verdicts().find(Vec::is_empty).or_else(|| verdicts().next())
        };
        among(Some(&now.file)).or_else(|| among(None))
    }
}
