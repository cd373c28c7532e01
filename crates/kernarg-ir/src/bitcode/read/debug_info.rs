//! Debug-info nodes, read by their layouts.

use smallvec::SmallVec;

use super::Reader;
use super::fault::{Parsed, corrupt, position, unknown};
use super::record::{Record, int_width, wide};
use super::scope::Scope;
use crate::bitcode::debug_layouts::{
    Column, HEADER_FLAG, IS_LANGUAGE_NAME, Layout, PTR_AUTH_FIELDS, SIGNED_CONSTANT_OPERATION,
};
use crate::debug_info::{Field, FieldValue, Key};
use crate::{Metadata, NodeContent, NodeData, Tables};

impl Reader<'_> {
    /// The node with this header, and the fields that are left in `record`.
    pub(super) fn debug_node(
        &self,
        layout: &Layout,
        header: u64,
        mut record: Record,
        scope: &Scope,
    ) -> Parsed<NodeData> {
        let flag = layout.header_flag.map_or(0, |_| HEADER_FLAG);
        if header & !(1 | flag | layout.computed_sizes) != layout.version {
            return Err(unknown(format_args!("form of {}, with header", layout.kind.keyword()), header));
        }
        let computed_sizes = header & layout.computed_sizes != 0;
        let mut node =
            Fields { tables: &self.module.tables, scope, computed_sizes, value_width: 0, list: SmallVec::new() };
        if let Some(key) = layout.header_flag {
            node.int(key, (header & flag != 0).into());
        }
        let (required, optional) = layout.columns.split_at(layout.columns.len() - layout.optional);
        for &column in required {
            node.read(column, &mut record)?;
        }
        for &column in optional {
            if !record.is_empty() {
                node.read(column, &mut record)?;
            }
        }
        self.finish(record)?;
        let content = NodeContent::DebugInfo(layout.kind, layout.kind.canonical_fields(&node.list));
        Ok(NodeData { distinct: header & 1 != 0, content, position: position(record.bit) })
    }
}

struct Fields<'a> {
    tables: &'a Tables,
    scope: &'a Scope<'a>,
    computed_sizes: bool,
    value_width: u32,
    list: SmallVec<[Field; 32]>,
}

impl Fields<'_> {
    fn int(&mut self, key: Key, value: u64) {
        self.list.push(Field { key, value: FieldValue::Int(value) });
    }

    fn metadata(&mut self, key: Key, metadata: Metadata) {
        // Null says no more than a missing field, except in a list.
        if metadata != Metadata::Null || key == Key::Operands {
            self.list.push(Field { key, value: FieldValue::Metadata(metadata) });
        }
    }

    /// Metadata, or the number that it stands for.
    fn computed(&mut self, key: Key, id: u64, number: impl Fn(Metadata) -> Option<u64>) -> Parsed {
        let metadata = self.scope.metadata_or_null(id)?;
        match number(metadata) {
            Some(number) => self.int(key, number),
            None => self.metadata(key, metadata),
        }
        Ok(())
    }

    fn wide(&self, width: u32, words: &[u64]) -> Metadata {
        Metadata::Const(self.tables.const_big(self.tables.int_type(width), &wide(words)))
    }

    fn read(&mut self, column: Column, record: &mut Record) -> Parsed {
        let (tables, scope) = (self.tables, self.scope);
        let field = match column {
            Column::ValueWords | Column::Operands => 0,
            _ => record.field()?,
        };
        match column {
            Column::Size(key) if self.computed_sizes => {
                self.computed(key, field, |metadata| tables.unsigned_of(metadata.as_const()?))?;
            }
            Column::IntUnless(_, none) if field == none => {}
            Column::Int(key) | Column::IntUnless(key, _) | Column::Size(key) => self.int(key, field),
            Column::IntFromOne(_) | Column::PtrAuth | Column::Zero if field == 0 => {}
            Column::IntFromOne(key) => self.int(key, field - 1),
            Column::Ref(key) => self.metadata(key, scope.metadata_or_null(field)?),
            Column::RequiredRef(key) => self.metadata(key, scope.required_metadata(field)?),
            Column::Text(key) => match scope.metadata_or_null(field)? {
                text @ (Metadata::Null | Metadata::String(_)) => self.metadata(key, text),
                _ => return Err(corrupt(format_args!("`{}` is not a string", key.keyword()))),
            },
            Column::Bound(key) => {
                self.computed(key, field, |metadata| Some(tables.signed_of(metadata.as_const()?)? as u64))?;
            }
            Column::ExprBound(key) => self.computed(key, field, |metadata| {
                let Metadata::Expr(expr) = metadata else { return None };
                if let [SIGNED_CONSTANT_OPERATION, number] = tables[expr] { Some(number) } else { None }
            })?,
            Column::Language if field & IS_LANGUAGE_NAME == 0 => self.int(Key::Language, field),
            Column::Language => self.int(Key::SourceLanguageName, field ^ IS_LANGUAGE_NAME),
            Column::PtrAuth => {
                let mut rest = field;
                for (key, width) in PTR_AUTH_FIELDS {
                    self.int(key, rest & ((1 << width) - 1));
                    rest >>= width;
                }
            }
            Column::ValueWidth => self.value_width = int_width(field)?,
            Column::ValueWords => self.metadata(Key::Value, self.wide(self.value_width, record.rest())),
            Column::Wide(key) => match record.take(field >> 32)? {
                [0] => {}
                words => self.metadata(key, self.wide(int_width(field & u64::from(u32::MAX))?, words)),
            },
            Column::Operands => {
                for &id in record.rest() {
                    self.metadata(Key::Operands, scope.metadata_or_null(id)?);
                }
            }
            Column::Zero => return Err(unknown("value of a retired field,", field)),
        }
        Ok(())
    }
}
