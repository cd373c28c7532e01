//! The table of types.

use super::Reader;
use super::fault::{Parsed, corrupt, ensure, unknown};
use super::record::{Record, address_space, int_width};
use super::stream::Extent;
use crate::bitcode::codes::types::*;
use crate::bitcode::encodings::PLAIN_TYPES;
use crate::{StructBody, StructName, Symbol, Tables, Type, TypeData};

impl Reader<'_> {
    pub(super) fn read_types(&mut self, block: Extent) -> Parsed {
        ensure(self.types.is_empty(), "there is a second table of types")?;
        let tables = &self.module.tables;
        let mut table = Table { tables, types: self.declare_structs(block)?, next: 0, name: Symbol::EMPTY };
        self.stream.records(block, |record| table.define(record))?;
        ensure(tables.find_unbounded_type().is_none(), "a type contains itself or nests too deeply")?;
        self.types = table.types.into_iter().flatten().collect();
        Ok(())
    }

    /// A place for each type, filled for the identified structs: with typed pointers, a use can come first.
    fn declare_structs(&self, block: Extent) -> Parsed<Vec<Option<Type>>> {
        let tables = &self.module.tables;
        let (mut types, mut name) = (Vec::new(), None);
        self.stream.records(block, |mut record| {
            match record.code {
                COUNT => {}
                NAME => name = Some(StructName::Named(tables.symbol(record.text()))),
                code => {
                    let name = name.take().unwrap_or(StructName::Numbered(types.len() as u32));
                    let is_identified = matches!(code, OPAQUE | IDENTIFIED_STRUCT);
                    types.push(is_identified.then(|| tables.intern_type(TypeData::Identified(name))));
                }
            }
            Ok(())
        })?;
        Ok(types)
    }
}

struct Table<'a> {
    tables: &'a Tables,
    types: Vec<Option<Type>>,
    next: usize,
    /// The name for the next target type.
    name: Symbol,
}

impl Table<'_> {
    fn define(&mut self, mut record: Record) -> Parsed {
        match (record.code, self.types.get(self.next).copied().flatten()) {
            (COUNT, _) => return Ok(()),
            (NAME, _) => {
                self.name = self.tables.symbol(record.text());
                return Ok(());
            }
            (OPAQUE, _) => _ = record.optional(),
            (_, Some(identified)) => {
                let body = self.struct_body(&mut record)?;
                ensure(self.tables.define_struct(identified, body), "two structs have one name")?;
            }
            (_, None) => self.types[self.next] = Some(self.tables.intern_type(self.structural(&mut record)?)),
        }
        self.next += 1;
        record.finish()
    }

    fn structural(&self, record: &mut Record) -> Parsed<TypeData> {
        Ok(match record.code {
            INT => TypeData::Int(int_width(record.field()?)?),
            POINTER => TypeData::Pointer(address_space(record.field()?)?),
            TYPED_POINTER => {
                let _pointee = record.field()?;
                TypeData::Pointer(address_space(record.optional().unwrap_or(0))?)
            }
            X86_MMX => TypeData::Vector { len: 1, scalable: false, element: Type::I64 },
            ARRAY => TypeData::Array { len: record.field()?, element: self.part(record.field()?, is_member)? },
            VECTOR => {
                let len = u32::try_from(record.field()?).ok().filter(|&len| len > 0);
                let len = len.ok_or_else(|| corrupt("a vector has an impossible length"))?;
                let element = self.part(record.field()?, is_lane)?;
                TypeData::Vector { len, element, scalable: record.optional().is_some_and(|scalable| scalable != 0) }
            }
            LITERAL_STRUCT => TypeData::Struct(self.struct_body(record)?),
            FUNCTION => TypeData::Function {
                variadic: record.boolean()?,
                result: self.part(record.field()?, is_result)?,
                params: self.parts(record.rest(), is_parameter)?,
            },
            TARGET => TypeData::Target {
                name: self.name,
                types: self.parts(record.counted()?, |_| true)?,
                ints: record.rest().iter().map(|&int| int as u32).collect(),
            },
            code => PLAIN_TYPES.into_iter().find(|plain| plain.0 == code).ok_or_else(|| unknown("type code", code))?.1,
        })
    }

    fn struct_body(&self, record: &mut Record) -> Parsed<StructBody> {
        Ok(StructBody { packed: record.boolean()?, fields: self.parts(record.rest(), is_member)? })
    }

    fn part(&self, id: u64, fits: fn(&TypeData) -> bool) -> Parsed<Type> {
        let ty = self.types.get(id as usize).copied().flatten().filter(|&ty| fits(&self.tables[ty]));
        ty.ok_or_else(|| corrupt(format_args!("type {id} cannot be part of this type")))
    }

    fn parts(&self, ids: &[u64], fits: fn(&TypeData) -> bool) -> Parsed<Box<[Type]>> {
        ids.iter().map(|&id| self.part(id, fits)).collect()
    }
}

fn is_parameter(ty: &TypeData) -> bool {
    !matches!(ty, TypeData::Void | TypeData::Function { .. })
}

fn is_result(ty: &TypeData) -> bool {
    !matches!(ty, TypeData::Label | TypeData::Metadata | TypeData::Function { .. })
}

pub fn is_member(ty: &TypeData) -> bool {
    is_parameter(ty) && is_result(ty) && *ty != TypeData::Token
}

fn is_lane(ty: &TypeData) -> bool {
    matches!(ty, TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) | TypeData::Target { .. })
}
