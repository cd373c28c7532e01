//! Constants are checked once each. A fault counts only where the constant is used, since readers intern others too.

use smallvec::SmallVec;

use super::{Check, Verifier, require};
use crate::{Const, ConstKind, Entity, Type, Value};

#[derive(Clone, Copy)]
struct Entry {
    ty: Type,
    /// Whether it and its parts can be used as a value anywhere.
    is_usable: bool,
}

#[derive(Default)]
pub(super) struct Constants(Vec<Entry>);

impl Constants {
    pub fn new(verifier: &Verifier) -> Self {
        let tables = verifier.tables;
        let mut entries: Vec<Entry> = Vec::with_capacity(tables.constant_count());
        for constant in (0..tables.constant_count()).map(Const::new) {
            let data = &tables[constant];
            let is_usable = matches!(data.kind, ConstKind::Bits(_))
                || data.kind.operands().iter().all(|part| entries[part.index()].is_usable)
                    && verifier.check_outermost(constant).is_ok();
            entries.push(Entry { ty: data.ty, is_usable });
        }
        Self(entries)
    }

    #[inline]
    pub fn type_of(&self, constant: Const) -> Type {
        self.0[constant.index()].ty
    }
}

impl Verifier<'_> {
    /// Checks a constant that is used as a value, and gives its type.
    #[inline]
    pub(super) fn check_constant(&self, constant: Const) -> Check<Type> {
        let Entry { ty, is_usable } = self.constants.0[constant.index()];
        if is_usable { Ok(ty) } else { self.find_fault(constant).map(|()| ty) }
    }

    #[cold]
    fn find_fault(&self, mut constant: Const) -> Check {
        let is_faulty = |part: &&Const| !self.constants.0[part.index()].is_usable;
        while let Some(&part) = self.tables[constant].kind.operands().iter().find(is_faulty) {
            constant = part;
        }
        self.check_outermost(constant)
    }

    /// Checks a constant but not its parts.
    fn check_outermost(&self, constant: Const) -> Check {
        let (tables, data) = (self.tables, &self.tables[constant]);
        match &data.kind {
            ConstKind::Expr(expr) => {
                let operands: SmallVec<[Value; 4]> = expr.operands.iter().map(|&part| part.into()).collect();
                let types: SmallVec<[Type; 4]> = expr.operands.iter().map(|&part| tables[part].ty).collect();
                self.check_operation(expr.op, data.ty, &types, &operands)?;
            }
            ConstKind::Global(global) => self.callees[global.index()].check_address_taken(self.thorough)?,
            ConstKind::InlineAsm(_) => return Err("inline assembly can only be called".to_owned()),
            ConstKind::BlockAddress(function, index) => {
                let body = self.module.bodies.get(*function);
                let block = body.and_then(|body| Some((body.entry(), *body.address_taken.get(*index as usize)?)));
                require!(block.is_some(), "`blockaddress` must name a block of a function definition");
                let is_entry = block.is_some_and(|(entry, block)| entry == block);
                require!(!is_entry || !self.thorough, "`blockaddress` cannot name the entry block");
            }
            _ => {}
        }
        Ok(())
    }
}
