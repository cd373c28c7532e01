//! Attributes, their sets, and the lists of sets that functions and calls carry.

use std::cmp::Ordering;
use std::ops::Index;

use super::keyword::keyword_enum;
use super::{Align, AttrKind, AttrList, AttrSet, Const, Entity, Symbol, Tables, Type};

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    /// A bare keyword.
    Flag(AttrKind),
    /// `byref(T)` and its like.
    Type(AttrKind, Type),
    /// A keyword with an argument, encoded as in bitcode: bytes for `align`, [`MemoryEffects`] for `memory`,
    /// [`Captures`] for `captures`, and the first argument in the high half for `allocsize` and `vscale_range`.
    Int(AttrKind, u64),
    /// `range(T low, high)`, with two integer constants.
    Range(Const, Const),
    /// `initializes((start, end), ...)`.
    Initializes(Box<[(i64, i64)]>),
    /// An attribute of a newer LLVM, as it was written, arguments included.
    Unknown(Symbol),
    /// `"key"="value"`. The value may be empty.
    String(Symbol, Symbol),
}

impl Attr {
    /// The second argument of an `allocsize` that has only one.
    pub const NO_ELEMENT_COUNT: u32 = u32::MAX;

    /// The keyword, if it is a known one.
    #[inline]
    pub fn kind(&self) -> Option<AttrKind> {
        match *self {
            Self::Flag(kind) | Self::Type(kind, _) | Self::Int(kind, _) => Some(kind),
            Self::Range(..) => Some(AttrKind::Range),
            Self::Initializes(_) => Some(AttrKind::Initializes),
            Self::Unknown(_) | Self::String(..) => None,
        }
    }
}

keyword_enum! {
    /// What a function may do to some memory.
    Access {
        None = "none",
        Read = "read",
        Write = "write",
        ReadWrite = "readwrite",
    }
}

keyword_enum! {
    /// The memory that `memory(...)` tells apart, in the order of LLVM 22's encoding.
    MemoryLocation {
        Argument = "argmem",
        Inaccessible = "inaccessiblemem",
        Errno = "errnomem",
        Other = "other",
        Target0 = "target_mem0",
        Target1 = "target_mem1",
    }
}

/// The argument of `memory(...)`: two bits for each location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects(pub u64);

impl MemoryEffects {
    /// The same access to every location.
    pub fn everywhere(access: Access) -> Self {
        MemoryLocation::ALL.iter().fold(Self(0), |effects, &location| effects.with(location, access))
    }

    /// The access to `location`.
    pub fn get(self, location: MemoryLocation) -> Access {
        Access::ALL[(self.0 >> (2 * location as u32) & 3) as usize]
    }

    /// These effects with another access to `location`.
    pub fn with(self, location: MemoryLocation, access: Access) -> Self {
        let shift = 2 * location as u32;
        Self(self.0 & !(3 << shift) | (access as u64) << shift)
    }
}

bitflags::bitflags! {
    /// The parts of a pointer that may be captured.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Captures: u8 {
        /// Whether it is null.
        const ADDRESS_IS_NULL = 0b0001;
        /// Its address.
        const ADDRESS = 0b0011;
        /// The right to read through it.
        const READ_PROVENANCE = 0b0100;
        /// The right to read and write through it.
        const PROVENANCE = 0b1100;
    }
}

impl Captures {
    /// The argument of `captures(self, ret: returned)`.
    pub fn encode(self, returned: Self) -> u64 {
        u64::from(self.bits() << 4 | returned.bits())
    }

    /// The inverse of [`Self::encode`].
    pub fn decode(value: u64) -> (Self, Self) {
        (Self::from_bits_truncate(value as u8 >> 4), Self::from_bits_truncate(value as u8))
    }
}

/// What an [`AttrList`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttrListData {
    /// The attributes of the function or call itself.
    pub function: AttrSet,
    /// Those of its result.
    pub result: AttrSet,
    /// Those of its parameters, up to the last that has any.
    pub params: Box<[AttrSet]>,
}

impl AttrListData {
    /// The attributes of parameter `index`.
    #[inline]
    pub fn param(&self, index: usize) -> AttrSet {
        self.params.get(index).copied().unwrap_or(AttrSet::EMPTY)
    }
}

impl AttrSet {
    /// No attributes.
    pub const EMPTY: Self = Self::at(0);
}

impl AttrList {
    /// No attributes anywhere.
    pub const EMPTY: Self = Self::at(0);
}

impl Index<AttrSet> for Tables {
    type Output = [Attr];

    /// The attributes in the order in which they are printed.
    #[inline]
    fn index(&self, set: AttrSet) -> &[Attr] {
        self.attr_sets.get(set.index())
    }
}

impl Index<AttrList> for Tables {
    type Output = AttrListData;

    #[inline]
    fn index(&self, list: AttrList) -> &AttrListData {
        self.attr_lists.get(list.index())
    }
}

/// Making sets and lists. Each call sorts and locks, so a pass that treats many functions alike remembers its results.
impl Tables {
    pub(super) fn intern_empty_attributes(&self) {
        self.attr_sets.intern_slice(&[]);
        let empty = AttrListData { function: AttrSet::EMPTY, result: AttrSet::EMPTY, params: Box::default() };
        self.attr_lists.intern_value(empty);
    }

    /// Interns a set. Of two attributes with the same keyword or key, the later counts.
    pub fn attr_set(&self, attrs: impl IntoIterator<Item = Attr>) -> AttrSet {
        let mut attrs: smallvec::SmallVec<[Attr; 8]> = attrs.into_iter().collect();
        if attrs.is_empty() {
            return AttrSet::EMPTY;
        }
        attrs.sort_by(|a, b| self.print_order(a, b));
        attrs.dedup_by(|later, earlier| {
            let same = self.print_order(earlier, later).is_eq();
            if same {
                std::mem::swap(earlier, later);
            }
            same
        });
        AttrSet::new(self.attr_sets.intern_slice(&attrs))
    }

    /// Keywords, then those that we do not know, then strings by key.
    fn print_order(&self, a: &Attr, b: &Attr) -> Ordering {
        let key = |attr: &Attr| match *attr {
            Attr::String(key, _) => (2, None, &self[key]),
            Attr::Unknown(text) => (1, None, &self[text]),
            _ => (0, attr.kind(), &[][..]),
        };
        key(a).cmp(&key(b))
    }

    /// `set` with more attributes, which replace those with the same keyword or key.
    pub fn with_attrs(&self, set: AttrSet, more: impl IntoIterator<Item = Attr>) -> AttrSet {
        self.attr_set(self[set].iter().cloned().chain(more))
    }

    /// `set` without the attributes that are `unwanted`.
    pub fn without_attrs(&self, set: AttrSet, unwanted: impl Fn(&Attr) -> bool) -> AttrSet {
        if !self[set].iter().any(&unwanted) {
            return set;
        }
        self.attr_set(self[set].iter().filter(|attr| !unwanted(attr)).cloned())
    }

    /// `"key"="value"`.
    pub fn string_attr(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Attr {
        Attr::String(self.symbol(key), self.symbol(value))
    }

    /// Interns a list.
    pub fn attr_list(&self, function: AttrSet, result: AttrSet, params: &[AttrSet]) -> AttrList {
        let params = &params[..params.iter().rposition(|&set| set != AttrSet::EMPTY).map_or(0, |last| last + 1)];
        if function == AttrSet::EMPTY && result == AttrSet::EMPTY && params.is_empty() {
            return AttrList::EMPTY;
        }
        AttrList::new(self.attr_lists.intern(
            (function, result, params),
            |known, key| (known.function, known.result, &*known.params) == *key,
            |_| AttrListData { function, result, params: params.into() },
        ))
    }

    /// `list` with other attributes for the function itself.
    pub fn with_function_attrs(&self, list: AttrList, function: AttrSet) -> AttrList {
        let old = &self[list];
        if old.function == function { list } else { self.attr_list(function, old.result, &old.params) }
    }

    /// How many sets there are, for side arrays.
    pub fn attr_set_count(&self) -> usize {
        self.attr_sets.len()
    }

    /// How many lists there are, for side arrays.
    pub fn attr_list_count(&self) -> usize {
        self.attr_lists.len()
    }
}

/// Asking about sets.
impl Tables {
    /// The attribute of `set` with this keyword.
    #[inline]
    pub fn attr(&self, set: AttrSet, kind: AttrKind) -> Option<&Attr> {
        self[set].iter().take_while(|attr| attr.kind().is_some()).find(|attr| attr.kind() == Some(kind))
    }

    /// Whether `set` has this keyword.
    #[inline]
    pub fn has_attr(&self, set: AttrSet, kind: AttrKind) -> bool {
        self.attr(set, kind).is_some()
    }

    /// The argument of an attribute such as `dereferenceable(8)`.
    pub fn int_attr(&self, set: AttrSet, kind: AttrKind) -> Option<u64> {
        match self.attr(set, kind)? {
            Attr::Int(_, value) => Some(*value),
            _ => None,
        }
    }

    /// The argument of `align`.
    pub fn align_attr(&self, set: AttrSet) -> Option<Align> {
        Align::new(self.int_attr(set, AttrKind::Align)?)
    }

    /// The argument of an attribute such as `byref(T)`.
    pub fn type_attr(&self, set: AttrSet, kind: AttrKind) -> Option<Type> {
        match self.attr(set, kind)? {
            Attr::Type(_, ty) => Some(*ty),
            _ => None,
        }
    }

    /// The value of `"key"="value"`, which is empty for a bare `"key"`.
    pub fn string_value(&self, set: AttrSet, key: impl AsRef<[u8]>) -> Option<&[u8]> {
        let attrs = &self[set];
        let by_key = |attr: &Attr| match *attr {
            Attr::String(known, _) => self[known].cmp(key.as_ref()),
            _ => Ordering::Less,
        };
        match attrs[attrs.binary_search_by(by_key).ok()?] {
            Attr::String(_, value) => Some(&self[value]),
            _ => None,
        }
    }
}
