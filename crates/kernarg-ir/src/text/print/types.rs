//! Types. Each is rendered once.

use hashbrown::HashMap;

use super::Printer;
use super::out::Out;
use super::rendered::Rendered;
use crate::{Entity, StructBody, StructName, Tables, Type, TypeData};

/// A type as the text format spells it, for messages and reports.
pub fn type_name(tables: &Tables, ty: Type) -> String {
    let mut out = Out::default();
    render(&mut out, tables, &HashMap::new(), ty);
    String::from_utf8_lossy(&out).into_owned()
}

pub struct TypeNames {
    /// The structs to define, those without a name first.
    structs: Vec<Type>,
    numbers: HashMap<Type, u32>,
    rendered: Rendered,
}

impl TypeNames {
    pub fn new(tables: &Tables, mut structs: Vec<Type>) -> Self {
        let is_unnamed = |ty: Type| matches!(tables[ty], TypeData::Identified(StructName::Numbered(_)));
        structs.sort_by_key(|&ty| !is_unnamed(ty));
        let numbers = structs.iter().copied().take_while(|&ty| is_unnamed(ty)).zip(0..).collect();
        Self { structs, numbers, rendered: Rendered::new(tables.types().len()) }
    }
}

impl Printer<'_> {
    #[inline]
    pub(super) fn ty(&self, out: &mut Out, ty: Type) {
        self.types.rendered.print(out, ty.index(), |out| render(out, self.tables, &self.types.numbers, ty));
    }

    pub(super) fn struct_definitions(&self, out: &mut Out) {
        out.text_if(!self.types.structs.is_empty(), "\n");
        for &ty in &self.types.structs {
            self.ty(out, ty);
            out.text(" = type ");
            match self.tables.struct_body(ty) {
                Some(body) => struct_body(out, body, |out, field| self.ty(out, field)),
                None => out.text("opaque"),
            }
            out.byte(b'\n');
        }
    }
}

/// `{ a, b }` around the fields of a struct's type or value.
pub fn braces<T>(out: &mut Out, packed: bool, fields: impl ExactSizeIterator<Item = T>, each: impl FnMut(&mut Out, T)) {
    let is_empty = fields.len() == 0;
    out.text_if(packed, "<");
    out.text(if is_empty { "{" } else { "{ " });
    out.commas(fields, each);
    out.text(if is_empty { "}" } else { " }" });
    out.text_if(packed, ">");
}

fn struct_body(out: &mut Out, body: &StructBody, each: impl FnMut(&mut Out, Type)) {
    braces(out, body.packed, body.fields.iter().copied(), each);
}

/// ` addrspace(N)`.
pub fn address_space(out: &mut Out, space: u32) {
    out.numbered(" addrspace(", space);
    out.byte(b')');
}

fn render(out: &mut Out, tables: &Tables, numbers: &HashMap<Type, u32>, ty: Type) {
    let part = |out: &mut Out, ty| render(out, tables, numbers, ty);
    match &tables[ty] {
        TypeData::Void => out.text("void"),
        TypeData::Label => out.text("label"),
        TypeData::Metadata => out.text("metadata"),
        TypeData::Token => out.text("token"),
        TypeData::X86Amx => out.text("x86_amx"),
        TypeData::Float(kind) => out.text(kind.keyword()),
        TypeData::Int(bits) => out.numbered("i", *bits),
        TypeData::Byte(bits) => out.numbered("b", *bits),
        TypeData::Pointer(0) => out.text("ptr"),
        TypeData::Pointer(space) => {
            out.text("ptr");
            address_space(out, *space);
        }
        TypeData::Array { len, element } => {
            out.numbered("[", *len);
            out.text(" x ");
            part(out, *element);
            out.byte(b']');
        }
        TypeData::Vector { len, scalable, element } => {
            out.numbered(if *scalable { "<vscale x " } else { "<" }, *len);
            out.text(" x ");
            part(out, *element);
            out.byte(b'>');
        }
        TypeData::Struct(body) => struct_body(out, body, part),
        TypeData::Identified(StructName::Numbered(written)) => out.numbered("%", *numbers.get(&ty).unwrap_or(written)),
        TypeData::Identified(StructName::Named(name)) => {
            out.byte(b'%');
            out.name(&tables[*name]);
        }
        TypeData::Function { result, params, variadic } => {
            part(out, *result);
            out.text(" (");
            out.commas(params.iter().copied(), part);
            out.text_if(*variadic, if params.is_empty() { "..." } else { ", ..." });
            out.byte(b')');
        }
        TypeData::Target { name, types, ints } => {
            out.text("target(");
            out.quoted(&tables[*name]);
            for &ty in types {
                out.text(", ");
                part(out, ty);
            }
            ints.iter().for_each(|&int| out.numbered(", ", int));
            out.byte(b')');
        }
    }
}
