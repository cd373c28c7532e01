//! Attributes, and calling conventions.

use smallvec::SmallVec;

use super::Parser;
use crate::limits::MAX_ALIGNMENT;
use crate::text::spelling::{self, value_of};
use crate::{
    Align, Attr, AttrKind, AttrList, AttrSet, AttrShape, CallingConv, Captures, MemoryAccess, MemoryEffects,
    MemoryLocation, Result, Symbol,
};

type Attrs = SmallVec<[Attr; 4]>;

/// Where attributes stand, which decides whether a word that we do not know is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Before a type.
    Result,
    /// Before a parameter's name or an argument's value.
    Parameter,
    /// After the parameters or arguments, where the next instruction or item may follow.
    Function,
    Group,
}

impl Parser<'_> {
    /// The attributes of a result or a parameter.
    #[inline]
    pub(super) fn attr_set(&mut self, place: Place) -> Result<AttrSet> {
        if !matches!(self.cursor.peek(), b'a'..=b'z' | b'"') {
            return Ok(AttrSet::EMPTY);
        }
        let mut attrs = Attrs::new();
        self.attributes(place, &mut attrs)?;
        Ok(self.intern_attrs(&attrs))
    }

    fn intern_attrs(&mut self, attrs: &[Attr]) -> AttrSet {
        if attrs.is_empty() {
            return AttrSet::EMPTY;
        }
        self.cache.attr_sets.get(attrs, || self.tables.attr_set(attrs.iter().cloned()))
    }

    /// The list of `sets`: the function's, the result's, and then those of the parameters.
    #[inline]
    pub(super) fn attr_list(&mut self, sets: &[AttrSet]) -> AttrList {
        if sets.iter().all(|&set| set == AttrSet::EMPTY) {
            return AttrList::EMPTY;
        }
        self.cache.attr_lists.get(sets, || self.tables.attr_list(sets[0], sets[1], &sets[2..]))
    }

    /// The attributes and groups of a function, call or variable. As in LLVM, a group that is not defined is empty.
    pub(super) fn function_attrs(&mut self) -> Result<AttrSet> {
        let (mut attrs, mut groups) = (Attrs::new(), SmallVec::<[AttrSet; 2]>::new());
        loop {
            self.attributes(Place::Function, &mut attrs)?;
            if self.cursor.peek() != b'#' || !self.cursor.peek_at(1).is_ascii_digit() {
                break;
            }
            groups.extend(self.scope.attr_groups.get(&self.cursor.sigil_number()?).copied());
        }
        if let ([], &[group]) = (&*attrs, &*groups) {
            return Ok(group);
        }
        attrs.extend(groups.iter().flat_map(|&group| self.tables[group].iter().cloned()));
        Ok(self.intern_attrs(&attrs))
    }

    /// `attributes #N = { ... }`.
    pub(super) fn attribute_group(&mut self) -> Result<(u32, Attrs)> {
        self.cursor.expect_word("attributes")?;
        if self.cursor.peek() != b'#' {
            return Err(self.cursor.expected("`#` and a number"));
        }
        let number = self.cursor.sigil_number()?;
        self.cursor.expect(b'=')?;
        self.cursor.expect(b'{')?;
        let mut attrs = Attrs::new();
        self.attributes(Place::Group, &mut attrs)?;
        if attrs.is_empty() {
            return Err(self.cursor.expected("an attribute"));
        }
        self.cursor.expect(b'}').map(|()| (number, attrs))
    }

    fn attributes(&mut self, place: Place, attrs: &mut Attrs) -> Result<()> {
        loop {
            let attr = match self.cursor.peek() {
                b'"' if place != Place::Function || !self.cursor.is_label() => {
                    let key = self.string_symbol()?;
                    Some(Attr::String(key, if self.cursor.eat(b'=') { self.string_symbol()? } else { Symbol::EMPTY }))
                }
                b'a'..=b'z' => self.keyword_attribute(place)?,
                _ => None,
            };
            match attr {
                // LLVM reads these as saying nothing.
                Some(Attr::Int(AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull, 0)) => {}
                Some(attr) => attrs.push(attr),
                None => return Ok(()),
            }
        }
    }

    fn keyword_attribute(&mut self, place: Place) -> Result<Option<Attr>> {
        let (start, word) = (self.cursor, self.cursor.word());
        if place == Place::Result && (Self::is_type_keyword(word) || word == b"addrspace") {
            return Ok(None);
        }
        // The commonest by far.
        let kind = if word == b"noundef" { Some(AttrKind::NoUndef) } else { AttrKind::from_keyword(word) };
        if let Some(kind) = kind {
            if place == Place::Function && start.is_label() {
                return Ok(None);
            }
            self.cursor.advance(word.len());
            if let Some(attr) = self.attribute_arguments(kind)? {
                return Ok(Some(attr));
            }
        } else if place == Place::Function || place == Place::Parameter && Self::is_constant_keyword(word) {
            return Ok(None);
        }
        self.cursor = start;
        self.cursor.advance(word.len());
        self.cursor.skip_parentheses()?;
        // A misspelt type or value is no attribute.
        let ends_operand = matches!(self.cursor.peek(), b'@' | b'(');
        if place == Place::Result && ends_operand {
            return Err(start.expected("a type"));
        }
        let text = self.cursor.since(start.position());
        self.note_newer(start.position(), || format!("LLVM 22 has no attribute `{}`", text.escape_ascii()));
        Ok(Some(Attr::Unknown(self.tables.symbol(text))))
    }

    /// The attribute with this keyword, unless its arguments are of a form that we do not know.
    fn attribute_arguments(&mut self, kind: AttrKind) -> Result<Option<Attr>> {
        Ok(match kind.shape() {
            AttrShape::Flag => (self.cursor.peek() != b'(').then_some(Attr::Flag(kind)),
            AttrShape::Type => Some(Attr::Type(kind, self.parenthesized(Self::ty)?)),
            AttrShape::Int => self.int_argument(kind)?.map(|value| Attr::Int(kind, value)),
            AttrShape::Range => Some(self.parenthesized(Self::range)?),
            AttrShape::RangeList => {
                let mut ranges = Vec::new();
                self.list(b'(', b')', |parser| parser.signed_pair().map(|range| ranges.push(range)))?;
                Some(Attr::Initializes(ranges.into()))
            }
        })
    }

    fn int_argument(&mut self, kind: AttrKind) -> Result<Option<u64>> {
        Ok(Some(match kind {
            AttrKind::Align | AttrKind::AlignStack if self.cursor.peek() == b'(' => {
                self.parenthesized(Self::alignment)?.bytes()
            }
            AttrKind::Align | AttrKind::AlignStack => {
                self.cursor.eat(b'=');
                self.alignment()?.bytes()
            }
            AttrKind::UwTable if self.cursor.peek() != b'(' => spelling::ASYNC_UNWIND_TABLES,
            AttrKind::UwTable => {
                self.parenthesized(|parser| parser.named_bits(spelling::UNWIND_TABLES, "`sync` or `async`"))?
            }
            AttrKind::AllocSize | AttrKind::VScaleRange => self.parenthesized(|parser| {
                let first = parser.cursor.u32()?;
                let default = if kind == AttrKind::AllocSize { Attr::NO_ELEMENT_COUNT } else { first };
                let second = if parser.cursor.eat(b',') { parser.cursor.u32()? } else { default };
                Ok(u64::from(first) << 32 | u64::from(second))
            })?,
            AttrKind::AllocKind => self.parenthesized(Self::alloc_kinds)?,
            AttrKind::NoFpClass => self.parenthesized(Self::float_classes)?,
            AttrKind::Captures => self.captures()?,
            AttrKind::Memory => return self.memory_effects(),
            _ => self.parenthesized(|parser| parser.cursor.unsigned(u64::MAX))?,
        }))
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let start = self.cursor;
        Align::new(self.cursor.unsigned(MAX_ALIGNMENT)?).ok_or_else(|| start.error("an alignment is a power of two"))
    }

    /// `(a, b)`.
    pub(super) fn signed_pair(&mut self) -> Result<(i64, i64)> {
        self.parenthesized(|parser| {
            let first = parser.cursor.signed()?;
            parser.cursor.expect(b',')?;
            Ok((first, parser.cursor.signed()?))
        })
    }

    fn range(&mut self) -> Result<Attr> {
        let start = self.cursor;
        let ty = self.ty()?;
        if self.tables.int_bits(ty).is_none() {
            return Err(start.expected("an integer type"));
        }
        let low = self.constant(ty)?;
        self.cursor.expect(b',')?;
        let high = self.constant(ty)?;
        if [low, high].iter().any(|&bound| self.tables.big_unsigned_of(bound).is_none()) {
            return Err(start.error("the bounds of a range are numbers"));
        }
        if low == high && !self.tables.is_zero(low) {
            return Err(start.error("the empty range is written with the bounds 0, 0"));
        }
        Ok(Attr::Range(low, high))
    }

    fn named_bits(&mut self, names: &[(u64, &str)], what: &str) -> Result<u64> {
        self.cursor.expect_keyword(what, |word| value_of(names, word))
    }

    fn alloc_kinds(&mut self) -> Result<u64> {
        let start = self.cursor;
        let text = self.cursor.string()?;
        let mut kinds = text.split(|&byte| byte == b',').map(|name| value_of(spelling::ALLOC_KINDS, name));
        kinds.try_fold(0, |all, kind| Some(all | kind?)).ok_or_else(|| start.expected("kinds of allocation"))
    }

    fn float_classes(&mut self) -> Result<u64> {
        if matches!(self.cursor.peek(), b'1'..=b'9') {
            return self.cursor.unsigned(spelling::FLOAT_CLASSES[0].0);
        }
        let mut classes = 0;
        while classes == 0 || self.cursor.peek() != b')' {
            classes |= self.named_bits(spelling::FLOAT_CLASSES, "a class of floating-point numbers")?;
        }
        Ok(classes)
    }

    fn captures(&mut self) -> Result<u64> {
        let (mut other, mut returned) = (Captures::empty(), None);
        self.list(b'(', b')', |parser| {
            if returned.is_none() && parser.cursor.eat_word("ret") {
                parser.cursor.expect(b':')?;
                returned = Some(Captures::empty());
            }
            if !parser.cursor.eat_word("none") {
                let bits = parser.named_bits(spelling::CAPTURES, "a part of a pointer")?;
                *returned.as_mut().unwrap_or(&mut other) |= Captures::from_bits_truncate(bits as u8);
            }
            Ok(())
        })?;
        Ok(other.encode(returned.unwrap_or(other)))
    }

    fn memory_effects(&mut self) -> Result<Option<u64>> {
        let (mut effects, mut is_known) = (MemoryEffects(0), true);
        self.list(b'(', b')', |parser| {
            let word = parser.cursor.word();
            let names_location = MemoryAccess::from_keyword(word).is_none();
            if names_location {
                parser.cursor.advance(word.len());
                parser.cursor.expect(b':')?;
            }
            let access =
                parser.cursor.expect_keyword("`none`, `read`, `write` or `readwrite`", MemoryAccess::from_keyword)?;
            match MemoryLocation::from_keyword(word) {
                Some(location) => effects = effects.with(location, access),
                None if names_location => is_known = false,
                None => effects = MemoryEffects::everywhere(access),
            }
            Ok(())
        })?;
        Ok(is_known.then_some(effects.0))
    }

    /// The calling convention here, or else C's.
    pub(super) fn calling_conv(&mut self) -> Result<CallingConv> {
        let word = self.cursor.word();
        if Self::is_type_keyword(word) {
            return Ok(CallingConv::C);
        }
        if let Some(conv) = self.cursor.eat_keyword(CallingConv::from_keyword) {
            return Ok(conv);
        }
        if let [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..] = word {
            self.cursor.advance(2);
            return Ok(CallingConv(self.cursor.unsigned(CallingConv::MAX.into())? as u16));
        }
        if !self.cursor.eat_word("riscv_vls_cc") {
            return Ok(CallingConv::C);
        }
        let start = self.cursor;
        let bits = if start.peek() == b'(' { self.parenthesized(|parser| parser.cursor.u32())? } else { 128 };
        let conv = CallingConv(CallingConv::RISCV_VLS_32.0 + (bits / 32).trailing_zeros() as u16);
        let is_valid = bits.is_power_of_two() && conv.0 <= CallingConv::RISCV_VLS_65536.0;
        if is_valid { Ok(conv) } else { Err(start.error("the vector length is a power of two from 32 to 65536")) }
    }
}
