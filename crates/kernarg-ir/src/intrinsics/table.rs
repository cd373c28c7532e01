//! The table of intrinsics, written by `cargo xtask intrinsics`.
//!
//! It is text that is searched in place, so it needs neither relocations nor a start-up pass. `signatures.tsv` has a
//! line for each intrinsic, sorted by name, with four columns: the name, a line number (from 0) in
//! `function_attributes.txt`, the results and the parameters. Each result or parameter is a [`Pattern`] followed by
//! its attributes. An attribute's argument follows `=`, encoded as in [`Attr::Int`].

use super::pattern::Pattern;
use crate::{Attr, AttrKind, AttrSet, Tables, Type};

static SIGNATURES: &str = include_str!("signatures.tsv");
static FUNCTION_ATTRIBUTES: &str = include_str!("function_attributes.txt");

/// What stands last among the parameters of an intrinsic that takes any number.
const VARIADIC: &str = "...";

/// A line of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row {
    pub name: &'static str,
    columns: &'static str,
}

/// A result or parameter.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub pattern: Pattern,
    attributes: &'static str,
}

impl Row {
    fn new(line: &'static str) -> Self {
        let (name, columns) = line.split_once('\t').unwrap_or_default();
        Self { name, columns }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        SIGNATURES.lines().map(Self::new)
    }

    /// The first row whose name does not sort before `name`.
    pub fn first_from(name: &[u8]) -> Option<Self> {
        let bytes = SIGNATURES.as_bytes();
        // Both bounds are starts of lines.
        let (mut low, mut high) = (0, bytes.len());
        while low < high {
            let start = memchr::memrchr(b'\n', &bytes[low..low.midpoint(high)]).map_or(low, |at| low + at + 1);
            // The tab after a row's name sorts before every character of a name.
            if bytes[start..] < *name {
                low = start + memchr::memchr(b'\n', &bytes[start..])? + 1;
            } else {
                high = start;
            }
        }
        SIGNATURES[low..].lines().next().map(Self::new)
    }

    fn column(self, index: usize) -> &'static str {
        self.columns.split('\t').nth(index).unwrap_or_default()
    }

    fn slots(self, column: usize) -> impl Iterator<Item = Slot> + Clone {
        self.column(column).split_terminator(',').filter(|&cell| cell != VARIADIC).map(|cell| {
            let (pattern, attributes) = cell.split_once(' ').unwrap_or((cell, ""));
            Slot { pattern: Pattern::parse(pattern).expect("the table's patterns are well-formed"), attributes }
        })
    }

    pub fn results(self) -> impl Iterator<Item = Slot> + Clone {
        self.slots(1)
    }

    pub fn params(self) -> impl Iterator<Item = Slot> + Clone {
        self.slots(2)
    }

    pub fn is_variadic(self) -> bool {
        self.columns.ends_with(VARIADIC)
    }

    pub fn function_attributes(self, tables: &Tables) -> AttrSet {
        let line = self.column(0).parse().ok().and_then(|number| FUNCTION_ATTRIBUTES.lines().nth(number));
        attribute_set(tables, line.unwrap_or_default(), Type::VOID)
    }
}

impl Slot {
    /// Its attributes when it has type `ty`.
    pub fn attributes(self, tables: &Tables, ty: Type) -> AttrSet {
        attribute_set(tables, self.attributes, ty)
    }
}

fn attribute_set(tables: &Tables, words: &str, ty: Type) -> AttrSet {
    let attribute = |word| attribute(tables, word, ty).expect("the table's attributes are well-formed");
    tables.attr_set(words.split_ascii_whitespace().map(attribute))
}

fn attribute(tables: &Tables, word: &str, ty: Type) -> Option<Attr> {
    let (keyword, argument) = word.split_once('=').unwrap_or((word, ""));
    let bound = |text: &str| Some(tables.const_big(tables.scalar_type(ty), &text.parse::<i64>().ok()?.into()));
    Some(match AttrKind::from_keyword(keyword.as_bytes())? {
        AttrKind::Range => {
            let (low, high) = argument.split_once("..")?;
            Attr::Range(bound(low)?, bound(high)?)
        }
        kind if argument.is_empty() => Attr::Flag(kind),
        kind => Attr::Int(kind, argument.parse().ok()?),
    })
}
