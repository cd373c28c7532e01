//! Turning any name into an identifier.

use std::collections::HashSet;

use crate::metadata::{Arg, ValueKind, name_in_source};

/// Hands out identifiers that differ from each other.
#[derive(Default)]
pub(super) struct Identifiers(HashSet<String>);

impl Identifiers {
    /// `name` with only letters, digits and underscores, and a number after it if it is taken.
    pub fn unique(&mut self, name: &str) -> String {
        let mut identifier = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while !self.0.insert(identifier.clone()) {
            identifier = format!("{identifier}_{}", self.0.len());
        }
        identifier
    }
}

/// What to call entry `index` of `.args`.
pub(super) fn arg_name(index: usize, arg: &Arg<'_>) -> String {
    match (&arg.name, arg.kind) {
        (_, ValueKind::Hidden(hidden)) => hidden.kind().to_owned(),
        (Some(name), _) => name_in_source(name).to_owned(),
        (None, _) => format!("arg{index}"),
    }
}
