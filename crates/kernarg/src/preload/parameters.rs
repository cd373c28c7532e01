//! Giving a kernel the parameters of a [`Signature`](super::signature::Signature).

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::Slot;
use kernarg_abi::preload::{Carrier, HiddenWord, Run};
use kernarg_abi::target::CodeObjectVersion;
use kernarg_abi::{DWORD, ValueType};
use kernarg_ir::analysis::Namer;
use kernarg_ir::{Attr, AttrKind, AttrList, AttrSet, Body, Global, GlobalData, Module, Param, Tables, Type};
use smallvec::SmallVec;

use super::assemble::Piece;
use super::plan::Change;
use super::signature::Role;

/// The new type and attributes of a kernel.
pub struct Header {
    ty: Type,
    attrs: AttrList,
}

impl Header {
    pub fn give_to(self, kernel: &mut GlobalData) {
        kernel.value_type = self.ty;
        if let Some(function) = kernel.as_function_mut() {
            function.attrs = self.attrs;
        }
    }
}

/// Changes the parameters of `body`, but no instruction. Returns the header that goes with them, and the pieces that
/// they offer.
pub fn change(
    module: &Module,
    kernel: Global,
    body: &mut Body,
    change: &Change,
    version: CodeObjectVersion,
) -> (Header, Vec<Piece>) {
    let (tables, signature) = (&module.tables, &change.signature);
    let old = &tables[module.attrs_of(kernel)];
    let inreg = Attr::Flag(AttrKind::InReg);
    let mut attrs: Vec<AttrSet> = Vec::new();
    let mut pieces = Vec::new();
    for (index, &(bytes, role)) in change.params.iter().enumerate() {
        let param = index as u32;
        if let Some((_, carrier)) = signature.carriers.iter().find(|(carried, _)| *carried == index) {
            let form = Form::of(carrier);
            body.params[index].ty = form.ty(tables, carrier);
            let integers = carrier.members().take_while(|(field, _)| field.ty.lanes == 1);
            pieces.extend(integers.map(|(field, [run, member])| Piece {
                bytes: Slot { offset: bytes.offset + field.offset, size: u64::from(field.ty.bits / 8) },
                param,
                path: SmallVec::from_slice(&[1, run, member][form.skipped_indices()..]),
                ty: value_type(tables, field.ty),
            }));
            attrs.push(tables.attr_set([inreg.clone()]));
            continue;
        }
        if role == Role::Piece {
            pieces.push(Piece { bytes, param, path: SmallVec::new(), ty: body.params[index].ty });
        }
        attrs.push(match old.param(index) {
            set if index < signature.marked => tables.with_attrs(set, [inreg.clone()]),
            set if signature.drops_marks => tables.without_attrs(set, |attr| *attr == inreg),
            set => set,
        });
    }

    if !signature.hidden.is_empty() {
        let hidden_attrs = tables.attr_set([inreg, tables.string_attr(HiddenArg::ATTRIBUTE, "")]);
        let mut namer = Namer::for_marked_names(body, &[b"_hidden_"]);
        for &word in &signature.hidden {
            let (ty, param) = (tables.int_type(word.slot.size as u32 * 8), body.params.len() as u32);
            let name = namer.fresh(body, &name_of(word, version).map(str::as_bytes));
            body.params.push(Param { ty, name: Some(name) });
            let bytes = Slot { offset: change.hidden_offset + word.slot.offset, ..word.slot };
            pieces.push(Piece { bytes, param, path: SmallVec::new(), ty });
            attrs.push(hidden_attrs);
        }
    }

    let waivers = change.waived.attributes().map(|key| tables.string_attr(key, ""));
    let attrs = tables.attr_list(tables.with_attrs(old.function, waivers), old.result, &attrs);
    let types: Vec<Type> = body.params.iter().map(|param| param.ty).collect();
    (Header { ty: tables.function_type(Type::VOID, &types, false), attrs }, pieces)
}

fn name_of(word: HiddenWord, version: CodeObjectVersion) -> [&'static str; 3] {
    match word.field {
        None => ["_", "hidden_reserved", ""],
        Some(field) if field.size() <= DWORD => ["_", field.kind(), ""],
        Some(field) => ["_", field.kind(), if field.offset(version) == Some(word.slot.offset) { ".lo" } else { ".hi" }],
    }
}

fn value_type(tables: &Tables, ty: ValueType) -> Type {
    let lane = tables.int_type(ty.bits);
    if ty.lanes == 1 { lane } else { tables.vector_type(ty.lanes, lane) }
}

/// How a carrier is spelt so that it has the struct's alignment.
#[derive(Clone, Copy)]
enum Form {
    /// `i192`.
    Integer,
    /// `[3 x i64]`: one run that has the alignment by itself.
    Array,
    /// `<{ [3 x i8], [2 x i32] }>`: runs aligned to 1.
    Packed,
    /// `{ [0 x <4 x i32>], <{ [4 x i64] }> }`: the empty array sets the alignment and takes no SGPR.
    Aligned,
}

impl Form {
    fn of(carrier: &Carrier) -> Self {
        match *carrier.runs {
            _ if carrier.is_integer => Self::Integer,
            [run] if run.member_size() == carrier.extent.align => Self::Array,
            _ if carrier.extent.align == 1 => Self::Packed,
            _ => Self::Aligned,
        }
    }

    /// How many of the indices that lead to a member of the [`Self::Aligned`] form this one does without.
    fn skipped_indices(self) -> usize {
        match self {
            Self::Aligned => 0,
            Self::Packed => 1,
            Self::Array => 2,
            Self::Integer => 3,
        }
    }

    fn ty(self, tables: &Tables, carrier: &Carrier) -> Type {
        let array = |run: &Run| tables.array_type(run.count, value_type(tables, run.ty));
        let packed = || tables.struct_type(&carrier.runs.iter().map(array).collect::<Vec<_>>(), true);
        match self {
            Self::Integer => value_type(tables, carrier.runs[0].ty),
            Self::Array => array(&carrier.runs[0]),
            Self::Packed => packed(),
            Self::Aligned => {
                let ty = match carrier.extent.align as u32 {
                    bytes @ ..=8 => ValueType { bits: bytes * 8, lanes: 1 },
                    bytes => ValueType { bits: 32, lanes: bytes / DWORD as u32 },
                };
                tables.struct_type(&[array(&Run { count: 0, ty }), packed()], false)
            }
        }
    }
}
