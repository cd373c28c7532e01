//! Constants, and the names of globals.

use super::Printer;
use super::attributes::signed_pair;
use super::function::FunctionPrinter;
use super::out::Out;
use super::types::braces;
use crate::text::{float, spelling};
use crate::{Const, ConstExpr, ConstKind, Entity, Flags, Global, InlineAsm, Op, Type, TypeData, sign_extend};

/// A space before each flag.
#[inline]
pub fn flags(out: &mut Out, flags: Flags) {
    let mut rest = flags;
    for &(flag, name) in spelling::FLAGS {
        if rest.is_empty() {
            break;
        }
        if rest.contains(flag) {
            out.keyword(Some(name));
            rest -= flag;
        }
    }
}

impl Printer<'_> {
    pub(super) fn global_name(&self, out: &mut Out, global: Global) {
        out.byte(b'@');
        match (self.module.globals[global].name, self.numbering.unnamed_globals.get(&global)) {
            (Some(name), _) => out.name(&self.tables[name]),
            (None, Some(&number)) => out.number(number),
            (None, None) => out.text("<deleted>"),
        }
    }

    pub(super) fn typed_constant(&self, out: &mut Out, constant: Const) {
        self.ty(out, self.tables[constant].ty);
        out.byte(b' ');
        self.constant(out, constant);
    }

    /// A constant that may well be printed again.
    #[inline]
    pub(super) fn operand_constant(&self, out: &mut Out, constant: Const) {
        self.constants.print(out, constant.index(), |out| self.constant(out, constant));
    }

    pub(super) fn constant(&self, out: &mut Out, constant: Const) {
        let ty = self.tables[constant].ty;
        let member = |out: &mut Out, member: &Const| self.typed_constant(out, *member);
        match &self.tables[constant].kind {
            ConstKind::Bits(bits) => self.number(out, ty, (*bits).into()),
            ConstKind::WideBits(bits) if self.tables.float_kind(ty).is_some() => {
                self.number(out, ty, u128::try_from(&**bits).unwrap_or_default());
            }
            ConstKind::WideBits(_) => self.signed_number(out, constant),
            ConstKind::Null => out.text(match self.tables[ty] {
                TypeData::Pointer(_) => "null",
                TypeData::Token => "none",
                _ => "zeroinitializer",
            }),
            ConstKind::Undef => out.text("undef"),
            ConstKind::Poison => out.text("poison"),
            ConstKind::Global(global) => self.global_name(out, *global),
            ConstKind::Aggregate(members) => match self.tables.struct_body(ty) {
                Some(body) => braces(out, body.packed, members.iter(), member),
                None if self.tables.is_vector(ty) => out.bracketed("<", ">", |out| out.commas(members, member)),
                None => out.bracketed("[", "]", |out| out.commas(members, member)),
            },
            ConstKind::Data(bytes) => self.data(out, constant, bytes),
            ConstKind::Splat(lane) => {
                match self.tables.member_count(ty).filter(|_| !self.module.dialect.splat_constants) {
                    Some(count) => out.bracketed("<", ">", |out| out.commas((0..count).map(|_| lane), member)),
                    None => out.bracketed("splat (", ")", |out| member(out, lane)),
                }
            }
            ConstKind::Expr(expr) => self.expression(out, ty, expr),
            ConstKind::BlockAddress(function, index) => out.bracketed("blockaddress(", ")", |out| {
                self.global_name(out, *function);
                out.text(", ");
                if let Some(body) = self.module.bodies.get(*function) {
                    FunctionPrinter::new(self, *function, body).value(out, body.address_taken[*index as usize].into());
                }
            }),
            ConstKind::DsoLocalEquivalent(global) => {
                out.bracketed("dso_local_equivalent ", "", |out| self.constant(out, *global))
            }
            ConstKind::NoCfi(global) => out.bracketed("no_cfi ", "", |out| self.constant(out, *global)),
            ConstKind::PtrAuth(operands) => {
                let shown =
                    operands.iter().rposition(|&operand| !self.tables.is_zero(operand)).map_or(0, |last| last + 1);
                out.bracketed("ptrauth (", ")", |out| out.commas(operands.iter().take(shown.max(2)), member));
            }
            ConstKind::InlineAsm(asm) => self.inline_asm(out, asm),
        }
    }

    /// A floating-point number, or an integer of up to 64 bits.
    fn number(&self, out: &mut Out, ty: Type, bits: u128) {
        match self.tables[ty] {
            TypeData::Float(kind) if self.module.dialect.new_float_literals => float::print_new(out, kind, bits),
            TypeData::Float(kind) => float::print_old(out, kind, bits),
            TypeData::Int(1) => out.text(if bits == 0 { "false" } else { "true" }),
            _ => out.number(sign_extend(bits as u64, self.tables.number_bits(ty).unwrap_or(64))),
        }
    }

    /// An integer of any width.
    pub(super) fn signed_number(&self, out: &mut Out, constant: Const) {
        match self.tables.signed_of(constant) {
            Some(value) => out.number(value),
            None => out.text(self.tables.big_signed_of(constant).unwrap_or_default().to_string()),
        }
    }

    fn data(&self, out: &mut Out, constant: Const, bytes: &[u8]) {
        let element = self.tables.member_type(self.tables[constant].ty, 0).unwrap_or(Type::I8);
        if element == Type::I8 {
            out.byte(b'c');
            return out.quoted(bytes);
        }
        out.bracketed("[", "]", |out| {
            out.commas(self.tables.data_elements(constant), |out, bits| {
                self.ty(out, element);
                out.byte(b' ');
                self.number(out, element, bits.into());
            });
        });
    }

    fn expression(&self, out: &mut Out, ty: Type, expr: &ConstExpr) {
        out.text(expr.op.keyword());
        flags(out, expr.flags);
        condition(out, expr.op);
        if let Some(range) = expr.in_range {
            out.text(" inrange");
            signed_pair(out, range);
        }
        out.bracketed(" (", ")", |out| {
            if let Op::GetElementPtr(source) = expr.op {
                self.ty(out, source);
                out.text(", ");
            }
            out.commas(&expr.operands, |out, &operand| self.typed_constant(out, operand));
            if let Op::Cast(_) = expr.op {
                out.text(" to ");
                self.ty(out, ty);
            }
        });
    }

    /// The mask of a `shufflevector`, which is never a splat and has `poison` for `undef`.
    pub(super) fn shuffle_mask(&self, out: &mut Out, mask: Const) {
        let lane = |out: &mut Out, lane: Option<u64>| match lane {
            Some(source) => out.numbered("i32 ", source),
            None => out.text("i32 poison"),
        };
        let data = &self.tables[mask];
        self.ty(out, data.ty);
        match &data.kind {
            ConstKind::Aggregate(lanes) if lanes.iter().any(|&source| !self.tables.is_undefined(source)) => {
                out.bracketed(" <", ">", |out| {
                    out.commas(lanes.iter().map(|&source| self.tables.bits_of(source)), lane)
                });
            }
            ConstKind::Splat(source) => {
                let lanes = (0..self.tables.member_count(data.ty).unwrap_or(1)).map(|_| self.tables.bits_of(*source));
                out.bracketed(" <", ">", |out| out.commas(lanes, lane));
            }
            ConstKind::Null => out.text(" zeroinitializer"),
            _ => out.text(" poison"),
        }
    }

    fn inline_asm(&self, out: &mut Out, asm: &InlineAsm) {
        out.text("asm ");
        out.text_if(asm.side_effect, "sideeffect ");
        out.text_if(asm.align_stack, "alignstack ");
        out.text_if(asm.intel_dialect, "inteldialect ");
        out.text_if(asm.unwind, "unwind ");
        out.commas([asm.text, asm.constraints], |out, text| out.quoted(&self.tables[text]));
    }
}

/// A space and the condition of a comparison, or the operation of an `atomicrmw`.
#[inline]
pub fn condition(out: &mut Out, op: Op) {
    let keyword = match op {
        Op::ICmp(condition) => condition.keyword(),
        Op::FCmp(condition) => condition.keyword(),
        Op::AtomicRmw(operation, _) => operation.keyword(),
        _ => return,
    };
    out.byte(b' ');
    out.text(keyword);
}
