//! What each constant refers to, worked out once so that a scan of the bodies needs one look-up for each operand.

use hashbrown::HashSet;
use kernarg_ir::analysis::Lists;
use kernarg_ir::{CastOp, Const, ConstKind, Entity, Global, Module, Op, Tables, Type};

use crate::facts::AddressSpace;

bitflags::bitflags! {
    /// What an operand involves.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Mentions: u8 {
        /// The address of a function.
        const FUNCTION = 1;
        /// A variable in LDS or GDS.
        const LDS_VARIABLE = 1 << 1;
        /// An `addrspacecast` of a pointer into LDS.
        const LOCAL_CAST = 1 << 2;
        /// An `addrspacecast` of a pointer into scratch.
        const PRIVATE_CAST = 1 << 3;
    }
}

impl Mentions {
    /// What an `addrspacecast` of a value of this type amounts to.
    pub fn cast_from(tables: &Tables, source: Type) -> Self {
        match tables.address_space(tables.scalar_type(source)) {
            Some(AddressSpace::LOCAL) => Self::LOCAL_CAST,
            Some(AddressSpace::PRIVATE) => Self::PRIVATE_CAST,
            _ => Self::empty(),
        }
    }

    /// What `constant` involves apart from its operands.
    fn of(module: &Module, constant: Const) -> Self {
        match &module.tables[constant].kind {
            ConstKind::Global(global) => match &module.globals[*global] {
                data if data.as_function().is_some() => Self::FUNCTION,
                data if matches!(data.address_space, AddressSpace::LOCAL | AddressSpace::REGION) => Self::LDS_VARIABLE,
                _ => Self::empty(),
            },
            ConstKind::BlockAddress(..) => Self::FUNCTION,
            ConstKind::Expr(expr) if expr.op == Op::Cast(CastOp::AddrSpaceCast) => {
                Self::cast_from(&module.tables, module.tables[expr.operands[0]].ty)
            }
            _ => Self::empty(),
        }
    }
}

/// The [`Mentions`] of every constant. As in LLVM, a global's address mentions whatever its initializer does.
pub struct MentionTable(Vec<Mentions>);

impl MentionTable {
    pub fn new(module: &Module) -> Self {
        let count = module.tables.constant_count();
        let (mut mentions, mut parts, mut changed) = (vec![Mentions::empty(); count], Vec::new(), Vec::new());
        for whole in (0..count).map(Const::new) {
            let pair = |part: Const| (part.index() as u32, whole);
            match &module.tables[whole].kind {
                ConstKind::Bits(_) => continue,
                ConstKind::Global(global) => parts.extend(module.globals[*global].operands().map(pair)),
                kind => parts.extend(kind.operands().iter().copied().map(pair)),
            }
            mentions[whole.index()] = Mentions::of(module, whole);
            changed.extend((!mentions[whole.index()].is_empty()).then_some(whole));
        }
        // Initializers can form cycles.
        let wholes = Lists::reversed(count, &parts);
        while let Some(part) = changed.pop() {
            let found = mentions[part.index()];
            for &whole in &wholes[part.index()] {
                if !mentions[whole.index()].contains(found) {
                    mentions[whole.index()] |= found;
                    changed.push(whole);
                }
            }
        }
        Self(mentions)
    }

    #[inline]
    pub fn get(&self, constant: Const) -> Mentions {
        self.0[constant.index()]
    }

    /// The functions, and possibly other globals, whose addresses these constants are made of.
    pub fn functions_in(&self, tables: &Tables, constants: impl Iterator<Item = Const>) -> Vec<Global> {
        let mut seen = HashSet::new();
        let mut is_new = |&constant: &Const| self.get(constant).contains(Mentions::FUNCTION) && seen.insert(constant);
        let mut pending: Vec<Const> = constants.filter(&mut is_new).collect();
        let mut found = Vec::new();
        while let Some(constant) = pending.pop() {
            match &tables[constant].kind {
                ConstKind::Global(global) | ConstKind::BlockAddress(global, _) => found.push(*global),
                kind => pending.extend(kind.operands().iter().copied().filter(&mut is_new)),
            }
        }
        found
    }
}
