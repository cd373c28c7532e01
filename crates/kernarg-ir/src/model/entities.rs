//! The 32-bit ids by which the parts of a module refer to each other.
//!
//! Threads intern in any order, so the values of interned ids vary between runs. Ids therefore have no `Ord`, and
//! nothing that is printed may depend on [`Entity::index`] of one.

use std::fmt;
use std::num::NonZeroU32;

/// An id that indexes a dense array.
pub trait Entity: Copy + Eq {
    /// The id at `index`.
    fn new(index: usize) -> Self;
    /// The id's index, for side arrays.
    fn index(self) -> usize;
}

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            pub(crate) const fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::at(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", stringify!($name), self.index())
            }
        }
    )*};
}

entities! {
    /// An interned byte string.
    Symbol;
    /// An interned type.
    Type;
    /// An interned constant.
    Const;
    /// An interned set of attributes.
    AttrSet;
    /// The interned attributes of a function or call: a set for itself, its result and each parameter.
    AttrList;
    /// An interned `!DIExpression`.
    Expr;
    /// A metadata node.
    Node;
    /// A global variable, function, alias or ifunc.
    Global;
    /// An instruction of one body.
    Inst;
    /// A basic block of one body.
    Block;
    /// The name of a parameter, block or instruction of one body.
    Name;
    /// Metadata that an instruction of one body takes as an operand.
    MetadataRef;
}
