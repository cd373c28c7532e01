//! Debug-info nodes: a kind and a list of fields. One schema serves every reader and writer.

pub mod expression;
pub mod names;
mod schema;

use smallvec::SmallVec;

pub use self::schema::{DiKind, Key};
use super::{Metadata, Symbol};

/// One `name: value` of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name.
    pub key: Key,
    /// Its value.
    pub value: FieldValue,
}

/// The value of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldValue {
    /// A number, in two's complement if signed; a named number; flags; or a Boolean.
    Int(u64),
    /// Metadata, which may be null or a string.
    Metadata(Metadata),
    /// A value with a name that only a newer LLVM knows, as it was written.
    Verbatim(Symbol),
    /// The whole of a field that only a newer LLVM knows, under [`Key::Unknown`]: the text up to any metadata in it, and
    /// that metadata.
    Unknown(Symbol, Option<Metadata>),
}

impl FieldValue {
    const NULL: Self = Self::Metadata(Metadata::Null);
    const EMPTY: Self = Self::Metadata(Metadata::String(Symbol::EMPTY));

    /// The metadata that it holds.
    #[inline]
    pub fn as_metadata(mut self) -> Option<Metadata> {
        self.as_metadata_mut().copied()
    }

    #[inline]
    pub(super) fn as_metadata_mut(&mut self) -> Option<&mut Metadata> {
        match self {
            Self::Metadata(metadata) | Self::Unknown(_, Some(metadata)) => Some(metadata),
            _ => None,
        }
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// A number up to this one.
    Unsigned(u64),
    /// A signed number.
    Signed,
    /// An integer constant of any width, signed unless the node says `isUnsigned`.
    Wide,
    /// `true` or `false`.
    Bool,
    /// A number that may have a name.
    Named(&'static names::Names),
    /// Named bits.
    Flags(&'static names::Names),
    /// A string.
    String,
    /// Any metadata.
    Metadata,
    /// An unsigned number, or metadata that computes it.
    Size,
    /// A signed number, or metadata that computes it.
    Bound,
    /// `{a, b}`, stored as one field for each element.
    List,
}

/// When a field is printed, and so stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// Unless it has this value, null, or an empty string.
    Unless(u64),
    /// Always; where the input leaves it out, with this value, null, or an empty string.
    Always(u64),
    /// Whenever the input has it, unless it is null.
    IfGiven,
}

/// One field of one kind of node.
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    /// Its name.
    pub key: Key,
    /// What it holds.
    pub ty: FieldType,
    /// When it is printed.
    pub shown: Shown,
    /// Whether text must have it.
    pub required: bool,
    /// Its place among the node's operands in LLVM, if it can hold metadata.
    pub operand: u8,
}

impl FieldSpec {
    /// The value to store, given what the input has.
    #[inline]
    fn canonical(&self, given: Option<FieldValue>) -> Option<FieldValue> {
        let given = given.filter(|&value| value != FieldValue::NULL);
        match (self.shown, self.ty) {
            (Shown::IfGiven, _) => given,
            (Shown::Unless(_), FieldType::String) => given.filter(|&value| value != FieldValue::EMPTY),
            (Shown::Unless(default), _) => given.filter(|&value| value != FieldValue::Int(default)),
            (Shown::Always(_), FieldType::String) => given.or(Some(FieldValue::EMPTY)),
            (Shown::Always(_), FieldType::Metadata) => given.or(Some(FieldValue::NULL)),
            (Shown::Always(default), _) => given.or(Some(FieldValue::Int(default))),
        }
    }
}

/// The bits of `spFlags` that say whether a subprogram is virtual.
const VIRTUALITY_MASK: u64 = 0b11;

/// The bit of `spFlags` that marks a definition.
pub const SUBPROGRAM_DEFINITION: u64 = 1 << 3;

impl DiKind {
    /// Whether a node of this kind can have this field with this value, which is of the field's type.
    #[inline]
    pub fn allows(self, field: Field) -> bool {
        use DiKind::*;
        match (field.key, field.value) {
            (Key::Scope, FieldValue::NULL) => {
                !matches!(self, Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label)
            }
            (Key::File, FieldValue::NULL) => self != CompileUnit,
            (Key::Name, FieldValue::EMPTY) => self != GlobalVariable,
            (Key::Count, FieldValue::NULL) => self != Subrange,
            (Key::Count, FieldValue::Int(count)) => self != Subrange || count as i64 >= -1,
            (Key::Tag | Key::Language | Key::RuntimeLang, FieldValue::Int(number)) => number <= u16::MAX.into(),
            (Key::Encoding | Key::Cc, FieldValue::Int(number)) => number <= u8::MAX.into(),
            (Key::EmissionKind, FieldValue::Int(number)) => names::EMISSION_KINDS.name(number).is_some(),
            (Key::NameTableKind, FieldValue::Int(number)) => names::NAME_TABLES.name(number).is_some(),
            _ => true,
        }
    }

    /// The fields to store for a node that has the `given` ones, in any order, defaults included or not.
    pub fn canonical_fields(self, given: &[Field]) -> Box<[Field]> {
        if self.is_canonical(given) {
            return given.into();
        }
        let mut places = [u32::MAX; Key::ALL.len()];
        given.iter().enumerate().rev().for_each(|(place, field)| places[field.key as usize] = place as u32);
        let find = |key: Key| given.get(places[key as usize] as usize).map(|field| field.value);
        let is_virtual = || matches!(find(Key::SpFlags), Some(FieldValue::Int(flags)) if flags & VIRTUALITY_MASK != 0);
        let mut fields = SmallVec::<[Field; 24]>::new();
        for spec in self.schema().iter().filter(|spec| spec.ty != FieldType::List) {
            let value = match spec.key {
                Key::VirtualIndex if is_virtual() => find(spec.key).or(Some(FieldValue::Int(0))),
                _ => spec.canonical(find(spec.key)),
            };
            fields.extend(value.map(|value| Field { key: spec.key, value }));
        }
        fields.extend(given.iter().copied().filter(|field| matches!(field.key, Key::Operands | Key::Unknown)));
        fields.as_slice().into()
    }

    /// Whether `given` is already what is stored, as it is in text that LLVM printed.
    #[inline]
    fn is_canonical(self, mut given: &[Field]) -> bool {
        let is_kept_as_given = |spec: &FieldSpec| {
            let value = given.split_first().filter(|(first, _)| first.key == spec.key).map(|(first, rest)| {
                given = rest;
                first.value
            });
            let is_virtual = matches!((spec.key, value), (Key::SpFlags, Some(FieldValue::Int(flags))) if flags & VIRTUALITY_MASK != 0);
            !is_virtual && spec.canonical(value) == value
        };
        self.schema().iter().all(is_kept_as_given) && given.is_empty()
    }

    /// The metadata in `fields`, in the order of LLVM's operands.
    pub(super) fn operands(self, fields: &[Field]) -> SmallVec<[Metadata; 16]> {
        let mut placed: SmallVec<[(u8, Metadata); 16]> = self
            .with_specs(fields)
            .filter_map(|(field, spec)| Some((spec.map_or(u8::MAX, |spec| spec.operand), field.value.as_metadata()?)))
            .collect();
        placed.sort_by_key(|&(place, _)| place);
        placed.into_iter().map(|(_, metadata)| metadata).collect()
    }

    /// Each of a node's stored fields with its entry in the schema, which an unknown field lacks.
    #[inline]
    pub fn with_specs(self, fields: &[Field]) -> impl Iterator<Item = (Field, Option<&'static FieldSpec>)> {
        let mut specs = self.schema();
        fields.iter().map(move |&field| {
            specs = &specs[specs.iter().position(|spec| spec.key == field.key).unwrap_or(specs.len())..];
            (field, specs.first())
        })
    }
}
