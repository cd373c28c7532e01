//! Everything that a module interns. Each kind of value adds its own methods in its own file.

use std::ops::Index;

use super::interner::Interner;
use super::types::TypeEntry;
use super::{Attr, AttrListData, ConstData, Entity, Expr, Symbol};

/// The interned strings, types, constants, attributes and expressions of a module.
///
/// Equal values have equal ids. Interning needs only `&self`, so parallel passes can make constants; it takes a
/// lock, which reading (`tables[id]`) does not.
pub struct Tables {
    symbols: Interner<Box<[u8]>>,
    exprs: Interner<Box<[u64]>>,
    pub(super) types: Interner<TypeEntry>,
    pub(super) constants: Interner<ConstData>,
    pub(super) attr_sets: Interner<Box<[Attr]>>,
    pub(super) attr_lists: Interner<AttrListData>,
}

impl Default for Tables {
    fn default() -> Self {
        let tables = Self {
            symbols: Interner::default(),
            exprs: Interner::default(),
            types: Interner::default(),
            constants: Interner::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
        };
        tables.symbol("");
        tables.expr(&[]);
        tables.intern_common_types();
        tables.intern_empty_attributes();
        tables
    }
}

impl Symbol {
    /// The empty string.
    pub const EMPTY: Self = Self::at(0);
}

impl Expr {
    /// `!DIExpression()`.
    pub const EMPTY: Self = Self::at(0);
}

impl Tables {
    /// Interns a string. Names in IR are bytes, and need not be UTF-8.
    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        Symbol::new(self.symbols.intern_slice(text.as_ref()))
    }

    /// A symbol as text, for messages and reports.
    pub fn text(&self, symbol: Symbol) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self[symbol])
    }

    /// How many expressions there are, for side arrays.
    pub fn expr_count(&self) -> usize {
        self.exprs.len()
    }

    /// Interns the elements of a `!DIExpression`.
    pub fn expr(&self, elements: &[u64]) -> Expr {
        Expr::new(self.exprs.intern_slice(elements))
    }
}

impl Index<Symbol> for Tables {
    type Output = [u8];

    #[inline]
    fn index(&self, symbol: Symbol) -> &[u8] {
        self.symbols.get(symbol.index())
    }
}

impl Index<Expr> for Tables {
    type Output = [u64];

    fn index(&self, expr: Expr) -> &[u64] {
        self.exprs.get(expr.index())
    }
}
