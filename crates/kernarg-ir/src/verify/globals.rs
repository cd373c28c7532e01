//! Linkage, initializers and aliases.

use super::attributes::CheckedLists;
use super::types::Scalar;
use super::{Check, Verifier, at, require};
use crate::{
    Const, ConstKind, DllStorage, Entity, Error, Global, GlobalData, GlobalKind, Linkage, Result, TypeData, Variable,
    Visibility, parallel,
};

impl Verifier<'_> {
    pub(super) fn check_globals(&self) -> Result<()> {
        let globals = &self.module.globals;
        let check = |lists: &mut CheckedLists, global| at(globals[global].position, self.check_global(global, lists));
        let results = parallel::map_with(globals.order().to_vec(), 4 * globals.count(), CheckedLists::default, check);
        results.into_iter().collect::<Result<()>>()?;
        self.check_alias_cycles()
    }

    fn check_global(&self, global: Global, lists: &mut CheckedLists) -> Check {
        let data = &self.module.globals[global];
        data.operands().try_for_each(|constant| self.check_constant(constant).map(drop))?;
        let is_definition = match &data.kind {
            GlobalKind::Function(function) => {
                self.check_function(global, function, lists)?;
                self.module.bodies.get(global).is_some()
            }
            GlobalKind::Variable(variable) => {
                self.check_variable(global, variable)?;
                variable.initializer.is_some()
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.check_alias(data, *target)?;
                true
            }
        };
        if self.thorough { check_linkage(data, is_definition) } else { Ok(()) }
    }

    fn check_variable(&self, global: Global, variable: &Variable) -> Check {
        let (tables, data) = (self.tables, &self.module.globals[global]);
        let facts = &self.types[data.value_type];
        require!(
            facts.is_value && !facts.is_scalable,
            "a variable cannot have the type `{}`",
            self.type_name(data.value_type)
        );
        let Some(initializer) = variable.initializer else { return Ok(()) };
        require!(tables[initializer].ty == data.value_type, "the initializer does not have the variable's type");
        if !self.thorough {
            return Ok(());
        }
        require!(facts.is_sized, "a variable with an initializer needs a sized type");
        if data.linkage == Linkage::Common {
            let is_plain = tables.is_zero(initializer) && !variable.is_constant && data.comdat.is_none();
            require!(is_plain, "a `common` variable must be zero, not `constant` and in no comdat");
        }
        let element = if let TypeData::Array { element, .. } = tables[data.value_type] { Some(element) } else { None };
        require!(data.linkage != Linkage::Appending || element.is_some(), "only an array can be `appending`");
        let name = self.module.name_of(global);
        let elements_fit = match name {
            b"llvm.used" | b"llvm.compiler.used" => {
                element.is_none_or(|element| self.types[element].is(Scalar::Pointer))
            }
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                element.is_none_or(|element| tables.member_count(element) == Some(3))
            }
            _ => return Ok(()),
        };
        require!(data.linkage == Linkage::Appending, "`@{}` must be `appending`", name.escape_ascii());
        require!(elements_fit, "the elements of `@{}` have the wrong type", name.escape_ascii());
        Ok(())
    }

    fn check_alias(&self, data: &GlobalData, target: Const) -> Check {
        let (tables, globals) = (self.tables, &self.module.globals);
        require!(self.types[tables[target].ty].is(Scalar::Pointer), "an alias or ifunc must stand for a pointer");
        if !self.thorough || data.linkage == Linkage::AvailableExternally {
            return Ok(());
        }
        let is_address = matches!(tables[target].kind, ConstKind::Global(_) | ConstKind::Expr(_));
        require!(is_address, "an alias or ifunc must stand for a global or an expression");
        let is_declared_only = |global: Global| match &globals[global].kind {
            GlobalKind::Function(_) => self.module.bodies.get(global).is_none(),
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            _ => false,
        };
        require!(!self.base_of(target).is_some_and(is_declared_only), "an alias or ifunc must stand for a definition");
        Ok(())
    }

    /// The global that an address is computed from.
    fn base_of(&self, mut address: Const) -> Option<Global> {
        while let ConstKind::Expr(expr) = &self.tables[address].kind {
            address = *expr.operands.first()?;
        }
        self.tables.global_of(address)
    }

    fn check_alias_cycles(&self) -> Result<()> {
        let globals = &self.module.globals;
        let target =
            |global: Global| if let GlobalKind::Alias(to) = globals[global].kind { self.base_of(to) } else { None };
        // By global: the alias from which a walk first came to it.
        let mut reached_from = vec![None; globals.count()];
        for &start in globals.order() {
            let mut current = Some(start);
            while let Some(alias) = current {
                match reached_from[alias.index()].replace(start) {
                    None => current = target(alias),
                    Some(from) if from == start => {
                        return Err(Error::new(globals[alias].position, "the alias stands for itself"));
                    }
                    Some(_) => break,
                }
            }
        }
        Ok(())
    }
}

fn check_linkage(data: &GlobalData, is_definition: bool) -> Check {
    let is_external = matches!(data.linkage, Linkage::External | Linkage::ExternWeak);
    require!(is_definition || is_external, "a declaration cannot be `{}`", data.linkage.keyword());
    require!(!is_definition || data.linkage != Linkage::ExternWeak, "a definition cannot be `extern_weak`");
    let is_emitted = is_definition && data.linkage != Linkage::AvailableExternally;
    require!(is_emitted || data.comdat.is_none(), "a declaration cannot be in a comdat");
    let is_plain = data.visibility == Visibility::Default && data.dll_storage.is_none();
    require!(is_plain || !data.linkage.is_local(), "an `internal` or `private` global cannot have a visibility");
    match data.dll_storage {
        Some(DllStorage::Import) => {
            let is_elsewhere = !is_emitted && !data.dso_local && data.visibility == Visibility::Default;
            require!(is_elsewhere, "only a declaration that is not `dso_local` can be `dllimport`");
        }
        Some(DllStorage::Export) => require!(data.visibility != Visibility::Hidden, "`dllexport` cannot be `hidden`"),
        None => {}
    }
    Ok(())
}
