//! How an intrinsic's name spells its overloaded types.

use crate::{FloatKind, StructName, Tables, Type, TypeData};

/// Appends the spelling of `ty` to `name`.
pub(super) fn append(tables: &Tables, ty: Type, name: &mut Vec<u8>) {
    let mut numbered = |prefix: &str, number: u64| {
        name.extend_from_slice(prefix.as_bytes());
        name.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    };
    match &tables[ty] {
        TypeData::Int(bits) => numbered("i", (*bits).into()),
        TypeData::Byte(bits) => numbered("b", (*bits).into()),
        TypeData::Pointer(space) => numbered("p", (*space).into()),
        TypeData::Float(FloatKind::BFloat) => numbered("bf", 16),
        TypeData::Float(FloatKind::PpcFp128) => numbered("ppcf", 128),
        TypeData::Float(kind) => numbered("f", kind.bits().into()),
        TypeData::Array { len, element } => {
            numbered("a", *len);
            append(tables, *element, name);
        }
        TypeData::Vector { len, scalable, element } => {
            numbered(if *scalable { "nxv" } else { "v" }, (*len).into());
            append(tables, *element, name);
        }
        TypeData::Void => name.extend_from_slice(b"isVoid"),
        TypeData::Metadata => name.extend_from_slice(b"Metadata"),
        TypeData::X86Amx => name.extend_from_slice(b"x86amx"),
        TypeData::Label => name.extend_from_slice(b"label"),
        TypeData::Token => name.extend_from_slice(b"token"),
        TypeData::Identified(StructName::Named(symbol)) => name.extend([b"s_", &tables[*symbol], b"s"].concat()),
        TypeData::Identified(StructName::Numbered(_)) => name.extend_from_slice(b"s_s"),
        TypeData::Struct(_) => append_parts(tables, ty, "sl_", "s", name),
        TypeData::Function { variadic, .. } => {
            append_parts(tables, ty, "f_", if *variadic { "varargf" } else { "f" }, name);
        }
        TypeData::Target { name: symbol, types, ints } => {
            name.extend([b"t", &tables[*symbol]].concat());
            for &part in types {
                name.push(b'_');
                append(tables, part, name);
            }
            name.extend(ints.iter().flat_map(|int| format!("_{int}").into_bytes()));
            name.push(b't');
        }
    }
}

fn append_parts(tables: &Tables, ty: Type, before: &str, after: &str, name: &mut Vec<u8>) {
    name.extend_from_slice(before.as_bytes());
    tables.parts(ty).for_each(|part| append(tables, part, name));
    name.extend_from_slice(after.as_bytes());
}

/// Whether the spelling of `ty` stands for other types too, because it holds a struct without a name.
pub(super) fn is_ambiguous(tables: &Tables, ty: Type) -> bool {
    match tables[ty] {
        TypeData::Identified(name) => matches!(name, StructName::Numbered(_)),
        _ => tables.parts(ty).any(|part| is_ambiguous(tables, part)),
    }
}
