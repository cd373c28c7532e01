//! The table of types.

use super::stream::Stream;
use super::survey::Survey;
use super::{Written, newer};
use crate::bitcode::codes::{block, types::*};
use crate::bitcode::encodings::PLAIN_TYPES;
use crate::{StructName, Type, TypeData};

impl Survey<'_> {
    pub(super) fn write_types(&self, stream: &mut Stream) -> Written {
        stream.block(block::TYPES, |stream| {
            stream.record(COUNT, &[self.types.order.len() as u64]);
            self.types.order.iter().try_for_each(|&ty| self.write_type(stream, ty))
        })
    }

    fn write_type(&self, stream: &mut Stream, ty: Type) -> Written {
        let tables = &self.module.tables;
        let data = &tables[ty];
        if let TypeData::Identified(StructName::Named(name)) | TypeData::Target { name, .. } = data {
            stream.text(NAME, None, &tables[*name]);
        }
        // A number, the parts of the type, and sometimes more numbers.
        let (code, first, last): (u64, u64, &[u32]) = match (data, tables.struct_body(ty)) {
            (TypeData::Int(bits), _) => (INT, (*bits).into(), &[]),
            (TypeData::Pointer(space), _) => (POINTER, (*space).into(), &[]),
            (TypeData::Array { len, .. }, _) => (ARRAY, *len, &[]),
            (TypeData::Vector { len, scalable, .. }, _) => (VECTOR, (*len).into(), if *scalable { &[1] } else { &[] }),
            (TypeData::Struct(body), _) => (LITERAL_STRUCT, body.packed.into(), &[]),
            (TypeData::Identified(_), Some(body)) => (IDENTIFIED_STRUCT, body.packed.into(), &[]),
            (TypeData::Identified(_), None) => (OPAQUE, 0, &[]),
            (TypeData::Function { variadic, .. }, _) => (FUNCTION, (*variadic).into(), &[]),
            (TypeData::Target { types, ints, .. }, _) => (TARGET, types.len() as u64, ints),
            _ => {
                let plain = PLAIN_TYPES.into_iter().find(|plain| plain.1 == *data);
                stream.record(plain.ok_or_else(|| newer("a byte type"))?.0, &[]);
                return Ok(());
            }
        };
        let parts = tables.parts(ty).map(|part| self.types.id(part));
        let fields: Vec<u64> = [first].into_iter().chain(parts).chain(last.iter().map(|&it| it.into())).collect();
        stream.record(code, &fields);
        Ok(())
    }
}
