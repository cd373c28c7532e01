//! Calls of intrinsics. The table is consulted once for each declaration.

use smallvec::SmallVec;

use super::body::Place;
use super::{Check, Verifier, require};
use crate::intrinsics::{Intrinsic, PREFIX};
use crate::{Attr, AttrKind, CallView, Const, ConstKind, Entity, Global, Module, Op, Value};

/// What a global is to a call.
#[derive(Clone, Default)]
pub(super) enum Callee {
    Ordinary,
    /// No longer in the module.
    #[default]
    Removed,
    /// Named like an intrinsic, but of another LLVM or target.
    Unknown,
    /// An intrinsic that the text calls without a declaration, so that each call may have another type.
    Undeclared,
    /// An intrinsic that is declared with a type that it cannot have. LLVM minds only if it is called.
    Misdeclared,
    Intrinsic(Box<Rules>),
}

#[derive(Clone)]
pub(super) struct Rules {
    /// The indices of the parameters that are `immarg`.
    immediates: SmallVec<[u8; 16]>,
    is_lifetime_marker: bool,
}

impl Callee {
    pub fn of_all(module: &Module) -> Vec<Self> {
        let mut callees = vec![Self::Removed; module.globals.count()];
        for &global in module.globals.order() {
            callees[global.index()] = Self::of(module, global);
        }
        for &function in &module.dialect.undeclared_intrinsics {
            callees[function.index()] = Self::Undeclared;
        }
        callees
    }

    fn of(module: &Module, global: Global) -> Self {
        let (tables, name, data) = (&module.tables, module.name_of(global), &module.globals[global]);
        let Some(function) = data.as_function().filter(|_| name.starts_with(PREFIX)) else { return Self::Ordinary };
        let Some(intrinsic) = module.dialect.is_upgraded.then(|| Intrinsic::find(name)).flatten() else {
            return Self::Unknown;
        };
        if intrinsic.overloads(tables, data.value_type).is_none() {
            return Self::Misdeclared;
        }
        let params = (0..=u8::MAX).zip(&tables[function.attrs].params);
        let immediates = params.filter(|&(_, &set)| tables.has_attr(set, AttrKind::ImmArg)).map(|p| p.0).collect();
        Self::Intrinsic(Box::new(Rules { immediates, is_lifetime_marker: name.starts_with(b"llvm.lifetime.") }))
    }

    /// Whether its calls go to [`Verifier::check_intrinsic_call`].
    #[inline]
    pub fn is_special(&self) -> bool {
        !matches!(self, Self::Ordinary | Self::Removed)
    }

    /// Checks a use other than as a callee.
    pub fn check_address_taken(&self, thorough: bool) -> Check {
        let may_be_taken = match self {
            Self::Ordinary => true,
            Self::Removed => false,
            _ => !thorough,
        };
        require!(may_be_taken, "an intrinsic can only be called");
        Ok(())
    }
}

impl Verifier<'_> {
    pub(super) fn check_intrinsic_call(&self, place: Place, callee: Global, view: &CallView) -> Check {
        let (tables, signature) = (self.tables, self.module.globals[callee].value_type);
        let name = || self.module.name_of(callee).escape_ascii();
        let rules = match &self.callees[callee.index()] {
            Callee::Undeclared => return Ok(()),
            _ if !view.call.has_signature(signature) => {
                return Err(format!("the call does not have the type of `@{}`", name()));
            }
            Callee::Intrinsic(rules) => rules,
            Callee::Misdeclared => {
                return Err(format!(
                    "the intrinsic `@{}` cannot have the type `{}`",
                    name(),
                    self.type_name(signature)
                ));
            }
            _ => return Ok(()),
        };
        for index in rules.immediates.iter().map(|&index| usize::from(index)) {
            let number = view.args[index].as_const().filter(|&argument| tables.is_number(argument));
            require!(number.is_some(), "argument {index} of `@{}` must be a constant number", name());
            let attrs = tables[self.module.attrs_of(callee)].param(index);
            if let (Some(number), Some(&Attr::Range(low, high))) = (number, tables.attr(attrs, AttrKind::Range)) {
                require!(
                    !self.thorough || self.is_in_range(number, low, high),
                    "argument {index} of `@{}` is out of range",
                    name()
                );
            }
        }
        if rules.is_lifetime_marker && self.thorough {
            let names_slot = match view.args[0] {
                Value::Inst(slot) => matches!(place.body[slot].op, Op::Alloca { .. }),
                other => other.as_const().is_some_and(|constant| tables[constant].kind == ConstKind::Poison),
            };
            require!(names_slot, "`@{}` needs an `alloca` or `poison`", name());
        }
        Ok(())
    }

    /// The ranges in the table do not wrap.
    fn is_in_range(&self, number: Const, low: Const, high: Const) -> bool {
        let [number, low, high] = [number, low, high].map(|constant| self.tables.signed_of(constant));
        (low..high).contains(&number)
    }
}
