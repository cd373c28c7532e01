//! Where in a file a member is.

use std::fmt;

use super::Part;

/// One level of containment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A file in a wheel or an archive, or the binary that a `.kpack` entry was taken from.
    File(String),
    /// A section of a host binary.
    Section(String),
    /// An offload bundle or offload binary, by its offset.
    Bundle(u64),
    /// An entry, by its label.
    Entry(String),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) | Self::Section(name) | Self::Entry(name) => f.write_str(name),
            Self::Bundle(offset) => write!(f, "bundle@{offset:#x}"),
        }
    }
}

/// The way from a file to one of its members. The default is the file itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The containers' parts, outermost first.
    pub steps: Vec<Step>,
    /// The target ID that a container labels the member with, such as `gfx90a:xnack-`.
    pub target: Option<String>,
    /// Where the member starts in the file. There is none inside a compressed or checksummed part.
    pub file_offset: Option<u64>,
}

impl Default for Place {
    fn default() -> Self {
        Self { steps: Vec::new(), target: None, file_offset: Some(0) }
    }
}

impl Place {
    /// The name of `file` followed by the steps, as in `lib.so > .hip_fatbin > bundle@0x0 > hip-…--gfx942`.
    pub fn describe(&self, file: &str) -> String {
        self.steps.iter().fold(file.to_owned(), |text, step| format!("{text} > {step}"))
    }

    /// The names of the files on the way, outermost first. Unlike offsets, they survive a rebuild.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::File(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub(super) fn enter(&self, part: &Part) -> Self {
        let mut steps = self.steps.clone();
        for step in &part.steps {
            // A compressed bundle holds one plain bundle, which needs no name of its own.
            if !matches!((steps.last(), step), (Some(Step::Bundle(_)), Step::Bundle(0))) {
                steps.push(step.clone());
            }
        }
        Self {
            steps,
            target: part.target.clone().or_else(|| self.target.clone()),
            file_offset: self.file_offset.filter(|_| part.packing.is_none()).map(|start| start + part.offset),
        }
    }
}
