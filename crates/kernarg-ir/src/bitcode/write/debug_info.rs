//! Debug-info nodes, written by their layouts.

use super::constants::push_words;
use super::{Written, newer};
use crate::bitcode::Version;
use crate::bitcode::debug_layouts::{
    Column, HEADER_FLAG, IS_LANGUAGE_NAME, Layout, PTR_AUTH_FIELDS, SIGNED_CONSTANT_OPERATION,
};
use crate::debug_info::{FieldValue, Key, Shown};
use crate::{Const, Metadata, Module, NodeContent, NodeData, Symbol, Tables, Type};

/// Calls `each` with all that the record of a node names. That includes numbers which it must write as metadata.
pub fn each_operand(module: &Module, node: &NodeData, mut each: impl FnMut(Metadata)) -> Written {
    let NodeContent::DebugInfo(kind, fields) = &node.content else {
        node.tuple().iter().copied().for_each(each);
        return Ok(());
    };
    if fields.iter().any(|field| matches!(field.value, FieldValue::Verbatim(_) | FieldValue::Unknown(..))) {
        return Err(newer(format_args!("a field of a {}", kind.keyword())));
    }
    let reference = |metadata| {
        each(metadata);
        0
    };
    push_node(&mut Vec::with_capacity(32), &module.tables, Layout::of_kind(*kind), node, Version::REFERENCE, reference);
    Ok(())
}

/// Adds the header and the columns of a node to `record`, in the oldest form that says as much.
///
/// `reference` gives the id of metadata plus one.
pub fn push_node(
    record: &mut Vec<u64>,
    tables: &Tables,
    layout: &Layout,
    node: &NodeData,
    version: Version,
    reference: impl FnMut(Metadata) -> u64,
) {
    let is_computed =
        |column: &Column| matches!(column, Column::Size(key) if node.metadata_field(*key) != Metadata::Null);
    let computed_sizes = layout.computed_sizes != 0 && layout.columns.iter().any(is_computed);
    let mut writer = NodeWriter { record, tables, layout, node, computed_sizes, reference };
    let flag = layout.header_flag.map_or(0, |key| writer.int(key) * HEADER_FLAG);
    let sizes = if computed_sizes { layout.computed_sizes } else { 0 };
    writer.record.push(u64::from(node.distinct) | layout.version | flag | sizes);

    let (required, optional) = layout.columns.split_at(layout.columns.len() - layout.optional);
    required.iter().for_each(|&column| writer.push(column));
    let mut needed = writer.record.len();
    for &column in optional {
        writer.push(column);
        if writer.is_needed(column, version) {
            needed = writer.record.len();
        }
    }
    record.truncate(needed);
}

struct NodeWriter<'a, F> {
    record: &'a mut Vec<u64>,
    tables: &'a Tables,
    layout: &'a Layout,
    node: &'a NodeData,
    computed_sizes: bool,
    reference: F,
}

impl<F: FnMut(Metadata) -> u64> NodeWriter<'_, F> {
    /// A number, or the one that the node stands for by leaving it out.
    fn int(&self, key: Key) -> u64 {
        self.node.int_field(key).unwrap_or_else(|| match self.layout.kind.schema().iter().find(|it| it.key == key) {
            Some(spec) if let Shown::Unless(default) = spec.shown => default,
            _ => 0,
        })
    }

    fn id(&mut self, key: Key) -> u64 {
        (self.reference)(self.node.metadata_field(key))
    }

    /// Metadata, with a number as the metadata that `wrap` makes of it.
    fn computed(&mut self, key: Key, wrap: impl Fn(&Tables, u64) -> Metadata) -> u64 {
        match self.node.int_field(key) {
            Some(number) => (self.reference)(wrap(self.tables, number)),
            None => self.id(key),
        }
    }

    fn wide(&self, key: Key) -> (Const, u64) {
        let given = self.node.metadata_field(key).as_const();
        let constant = given.unwrap_or_else(|| self.tables.const_bits(Type::I64, self.int(key)));
        (constant, self.tables.int_bits(self.tables[constant].ty).unwrap_or_default().into())
    }

    fn push(&mut self, column: Column) {
        let node = self.node;
        let as_constant = |tables: &Tables, number| Metadata::Const(tables.const_bits(Type::I64, number));
        let field = match column {
            Column::Size(key) if self.computed_sizes => match node.field(key) {
                Some(_) => self.computed(key, as_constant),
                None => (self.reference)(as_constant(self.tables, 0)),
            },
            Column::Int(key) | Column::Size(key) => self.int(key),
            Column::IntUnless(key, none) => node.int_field(key).unwrap_or(none),
            Column::IntFromOne(key) => node.int_field(key).map_or(0, |number| number + 1),
            // Only a file tells an empty source from none.
            Column::Text(key) if key != Key::Source && node.metadata_field(key) == Metadata::String(Symbol::EMPTY) => 0,
            Column::Ref(key) | Column::Text(key) => self.id(key),
            Column::RequiredRef(key) => self.id(key).saturating_sub(1),
            Column::Bound(key) => self.computed(key, as_constant),
            Column::ExprBound(key) => {
                self.computed(key, |tables, number| Metadata::Expr(tables.expr(&[SIGNED_CONSTANT_OPERATION, number])))
            }
            Column::Language => {
                let name = node.int_field(Key::SourceLanguageName);
                name.map_or_else(|| self.int(Key::Language), |name| name | IS_LANGUAGE_NAME)
            }
            Column::PtrAuth => PTR_AUTH_FIELDS.iter().rev().fold(0, |packed, &(key, width)| {
                packed << width | node.int_field(key).unwrap_or(0) & ((1 << width) - 1)
            }),
            Column::ValueWidth => self.wide(Key::Value).1,
            Column::ValueWords => {
                push_words(self.record, self.tables, self.wide(Key::Value).0);
                return;
            }
            Column::Wide(key) => {
                let (at, (constant, width)) = (self.record.len(), self.wide(key));
                let words = push_words(self.record, self.tables, constant);
                return self.record.insert(at, words << 32 | width);
            }
            Column::Operands => {
                let operands = node.fields().iter().filter(|field| field.key == Key::Operands);
                return self.record.extend(operands.filter_map(|it| it.value.as_metadata()).map(&mut self.reference));
            }
            Column::Zero => 0,
        };
        self.record.push(field);
    }

    /// Whether the record must go on to the optional column that was added last.
    fn is_needed(&self, column: Column, version: Version) -> bool {
        /// From this version, LLVM ignores the annotations of a derived type whose record ends with them.
        const FIRST_WITH_PTR_AUTH: u32 = 19;
        let has = |key| self.node.field(key).is_some();
        match column {
            // These two came together.
            Column::Int(Key::AtomRank) | Column::IntUnless(Key::AtomRank, _) if has(Key::AtomGroup) => true,
            Column::IntUnless(key, _) | Column::Text(key) => has(key),
            Column::PtrAuth if has(Key::Annotations) && version.major >= FIRST_WITH_PTR_AUTH => true,
            _ => self.record.last() != Some(&0),
        }
    }
}
