//! Attributes, their groups, and calling conventions.

use super::Printer;
use super::out::Out;
use crate::text::spelling::{self, names_in};
use crate::{
    Attr, AttrKind, AttrSet, CallingConv, Captures, Entity, MemoryAccess, MemoryEffects, MemoryLocation, Symbol,
};

impl Printer<'_> {
    /// A space before each attribute of a set.
    #[inline]
    pub(super) fn attr_set(&self, out: &mut Out, set: AttrSet) {
        if set != AttrSet::EMPTY {
            self.attr_sets.print(out, set.index(), |out| self.attrs(out, &self.tables[set], false));
        }
    }

    /// The comment above a function, which leaves strings out.
    pub(super) fn attribute_comment(&self, out: &mut Out, set: AttrSet) {
        self.attribute_comments.print(out, set.index(), |out| {
            let attrs = &self.tables[set];
            let keywords = &attrs[..attrs.partition_point(|attr| !matches!(attr, Attr::String(..)))];
            if !keywords.is_empty() {
                out.bracketed("; Function Attrs:", "\n", |out| self.attrs(out, keywords, false));
            }
        });
    }

    pub(super) fn attribute_groups(&self, out: &mut Out) {
        out.text_if(!self.numbering.groups.is_empty(), "\n");
        for (number, &group) in self.numbering.groups.iter().enumerate() {
            out.numbered("attributes #", number);
            out.text(" = {");
            self.attrs(out, &self.tables[group], true);
            out.text(" }\n");
        }
    }

    fn attrs(&self, out: &mut Out, attrs: &[Attr], in_group: bool) {
        for attr in attrs {
            out.byte(b' ');
            out.text(attr.kind().map_or("", AttrKind::keyword));
            self.attr_arguments(out, attr, in_group);
        }
    }

    fn attr_arguments(&self, out: &mut Out, attr: &Attr, in_group: bool) {
        match *attr {
            Attr::Flag(_) | Attr::Int(AttrKind::UwTable, spelling::ASYNC_UNWIND_TABLES) => {}
            Attr::Unknown(text) => out.text(&self.tables[text]),
            Attr::String(key, value) => {
                out.quoted(&self.tables[key]);
                if value != Symbol::EMPTY {
                    out.byte(b'=');
                    out.quoted(&self.tables[value]);
                }
            }
            Attr::Int(AttrKind::Align | AttrKind::AlignStack, bytes) if in_group => out.numbered("=", bytes),
            Attr::Int(AttrKind::Align, bytes) => out.numbered(" ", bytes),
            Attr::Int(kind, value) => out.parenthesized(|out| int_argument(out, kind, value)),
            Attr::Type(_, ty) => out.parenthesized(|out| self.ty(out, ty)),
            Attr::Range(low, high) => out.parenthesized(|out| {
                self.ty(out, self.tables[low].ty);
                out.byte(b' ');
                out.commas([low, high], |out, bound| self.signed_number(out, bound));
            }),
            Attr::Initializes(ref ranges) => {
                out.parenthesized(|out| out.commas(ranges, |out, &range| signed_pair(out, range)))
            }
        }
    }
}

/// `(a, b)`.
pub fn signed_pair(out: &mut Out, (first, second): (i64, i64)) {
    out.parenthesized(|out| out.commas([first, second], Out::number));
}

fn int_argument(out: &mut Out, kind: AttrKind, value: u64) {
    let names = |out: &mut Out, separator, list: &[(u64, &'static str)]| {
        out.separated(separator, names_in(list.iter().copied(), value), Out::text);
    };
    let (first, second) = ((value >> 32) as u32, value as u32);
    match kind {
        AttrKind::AllocSize if second == Attr::NO_ELEMENT_COUNT => out.number(first),
        AttrKind::AllocSize | AttrKind::VScaleRange => out.separated(",", [first, second], Out::number),
        AttrKind::UwTable => names(out, "", spelling::UNWIND_TABLES),
        AttrKind::NoFpClass => names(out, " ", spelling::FLOAT_CLASSES),
        AttrKind::AllocKind => {
            out.byte(b'"');
            names(out, ",", spelling::ALLOC_KINDS);
            out.byte(b'"');
        }
        AttrKind::Memory => memory_effects(out, MemoryEffects(value)),
        AttrKind::Captures => captures(out, value),
        _ => out.number(value),
    }
}

fn memory_effects(out: &mut Out, effects: MemoryEffects) {
    let default = effects.get(MemoryLocation::Other);
    let exceptions = MemoryLocation::ALL.iter().filter(|&&location| effects.get(location) != default);
    let shows_default = default != MemoryAccess::None || exceptions.clone().next().is_none();
    out.commas(shows_default.then_some(&MemoryLocation::Other).into_iter().chain(exceptions), |out, &location| {
        if location != MemoryLocation::Other {
            out.text(location.keyword());
            out.text(": ");
        }
        out.text(effects.get(location).keyword());
    });
}

fn captures(out: &mut Out, value: u64) {
    let parts = |out: &mut Out, parts: Captures| {
        out.text_if(parts.is_empty(), "none");
        out.commas(names_in(spelling::CAPTURES.iter().copied(), parts.bits().into()), Out::text);
    };
    let (other, returned) = Captures::decode(value);
    if !other.is_empty() || other == returned {
        parts(out, other);
    }
    if other != returned {
        out.text(if other.is_empty() { "ret: " } else { ", ret: " });
        parts(out, returned);
    }
}

/// A space and a calling convention, unless it is C's.
#[inline]
pub fn calling_conv(out: &mut Out, conv: CallingConv) {
    if conv == CallingConv::C {
        return;
    }
    out.byte(b' ');
    match conv.keyword() {
        Some(keyword) => out.text(keyword),
        None if (CallingConv::RISCV_VLS_32.0..=CallingConv::RISCV_VLS_65536.0).contains(&conv.0) => {
            out.text("riscv_vls_cc");
            out.parenthesized(|out| out.number(32u32 << (conv.0 - CallingConv::RISCV_VLS_32.0)));
        }
        None => out.numbered("cc", conv.0),
    }
    // LLVM prints these two with a space to spare.
    out.text_if(matches!(conv, CallingConv::AVR_INTR | CallingConv::AVR_SIGNAL), " ");
}
