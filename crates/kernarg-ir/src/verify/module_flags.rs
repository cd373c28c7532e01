//! `!llvm.module.flags` and `!llvm.ident`.

use hashbrown::HashSet;

use super::{Check, Verifier, at, require};
use crate::{Metadata, Result, Symbol, Tables};

/// How the linker merges two module flags of one name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlagBehavior {
    Error = 1,
    Warning,
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min,
}

impl FlagBehavior {
    /// The behaviour that the first operand of a flag stands for.
    pub fn of(tables: &Tables, operand: Metadata) -> Option<Self> {
        use FlagBehavior::*;
        let number = tables.unsigned_of(operand.as_const()?)?;
        [Error, Warning, Require, Override, Append, AppendUnique, Max, Min].into_iter().find(|&b| b as u64 == number)
    }
}

impl Verifier<'_> {
    pub(super) fn check_module_flags(&self) -> Result<()> {
        let store = &self.module.metadata;
        let named = |name| store.named_nodes(self.tables, name).unwrap_or_default().iter().map(|&node| &store[node]);
        let mut names = HashSet::new();
        named("llvm.module.flags").try_for_each(|flag| at(flag.position, self.check_flag(flag.tuple(), &mut names)))?;
        let is_string = |operands: &[Metadata]| {
            require!(matches!(operands, [Metadata::String(_)]), "this node must hold one string");
            Ok(())
        };
        named("llvm.ident")
            .chain(named("llvm.commandline"))
            .try_for_each(|node| at(node.position, is_string(node.tuple())))
    }

    fn check_flag(&self, operands: &[Metadata], names: &mut HashSet<Symbol>) -> Check {
        let [behavior, Metadata::String(name), value] = *operands else {
            return Err("a module flag needs a behaviour, a name and a value".to_owned());
        };
        let text = || self.tables[name].escape_ascii();
        let value_fits = match FlagBehavior::of(self.tables, behavior) {
            None => {
                return Err(format!("the behaviour of the module flag \"{}\" must be a number from 1 to 8", text()));
            }
            Some(FlagBehavior::Require) => {
                let pair = value.as_node().map(|pair| self.module.metadata[pair].tuple());
                let Some(&[Metadata::String(other), wanted]) = pair else {
                    return Err(format!("the module flag \"{}\" must name a flag and a value", text()));
                };
                let found = self.module.metadata.module_flag(self.tables, &self.tables.text(other));
                require!(found == Some(wanted), "what the module flag \"{}\" requires does not hold", text());
                return Ok(());
            }
            Some(FlagBehavior::Append | FlagBehavior::AppendUnique) => value.as_node().is_some(),
            Some(FlagBehavior::Max | FlagBehavior::Min) => value.as_const().is_some_and(|c| self.tables.is_number(c)),
            Some(_) => true,
        };
        require!(value_fits, "the value of the module flag \"{}\" does not suit its behaviour", text());
        require!(names.insert(name), "there are two module flags \"{}\"", text());
        Ok(())
    }
}
