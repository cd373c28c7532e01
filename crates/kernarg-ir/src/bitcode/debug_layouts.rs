//! The fields of the records that hold debug-info nodes.
//!
//! A record starts with a header, whose lowest bit says `distinct`. Versions of LLVM add fields only at the end.

use crate::debug_info::{DiKind, Key};

/// What one field holds, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A number, in two's complement if signed.
    Int(Key),
    /// A number, unless it is the second one here.
    IntUnless(Key, u64),
    /// A number plus one, or zero for none.
    IntFromOne(Key),
    /// The id of any metadata plus one, or zero for null.
    Ref(Key),
    /// The id of metadata that cannot be null.
    RequiredRef(Key),
    /// A [`Ref`] to a string.
    Text(Key),
    /// A [`Ref`], where an integer constant stands for its value.
    Bound(Key),
    /// A [`Ref`], where the expression `DW_OP_consts, N` stands for N.
    ExprBound(Key),
    /// An [`Int`], or a [`Bound`] if the header has [`Layout::computed_sizes`].
    Size(Key),
    /// A DWARF language, or a language name if [`IS_LANGUAGE_NAME`] is set.
    Language,
    /// The [`PTR_AUTH_FIELDS`], or zero for none.
    PtrAuth,
    /// The width of an enumerator's value.
    ValueWidth,
    /// The words of that value, to the end of the record.
    ValueWords,
    /// A count of words in the high half and a width in the low half, then those words.
    Wide(Key),
    /// A [`Ref`] for each operand, to the end of the record.
    Operands,
    /// No longer used.
    Zero,
}

pub const IS_LANGUAGE_NAME: u64 = 1 << 63;

/// The parts of [`Column::PtrAuth`] from the lowest, with their widths.
pub const PTR_AUTH_FIELDS: [(Key, u32); 5] = [
    (Key::PtrAuthKey, 4),
    (Key::PtrAuthIsAddressDiscriminated, 1),
    (Key::PtrAuthExtraDiscriminator, 16),
    (Key::PtrAuthIsaPointer, 1),
    (Key::PtrAuthAuthenticatesNullValues, 1),
];

/// `DW_OP_consts`.
pub const SIGNED_CONSTANT_OPERATION: u64 = 0x11;

/// The bit of a header that holds [`Layout::header_flag`].
pub const HEADER_FLAG: u64 = 0b10;

/// The record of one kind of node.
pub struct Layout {
    pub kind: DiKind,
    pub code: u64,
    /// The bits that the header always has.
    pub version: u64,
    /// The Boolean field that is in the header.
    pub header_flag: Option<Key>,
    /// The bit of the header that LLVM 21 added to say that sizes are metadata.
    pub computed_sizes: u64,
    pub columns: &'static [Column],
    /// How many of the last columns some version lacks.
    pub optional: usize,
}

const fn layout(kind: DiKind, code: u64, columns: &'static [Column]) -> Layout {
    Layout { kind, code, version: 0, header_flag: None, computed_sizes: 0, columns, optional: 0 }
}

impl Layout {
    const fn version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    const fn header_flag(self, key: Key) -> Self {
        Self { header_flag: Some(key), ..self }
    }

    const fn computed_sizes(self, computed_sizes: u64) -> Self {
        Self { computed_sizes, ..self }
    }

    const fn optional(self, optional: usize) -> Self {
        Self { optional, ..self }
    }

    pub fn of_kind(kind: DiKind) -> &'static Self {
        &LAYOUTS[kind as usize]
    }

    pub fn of_code(code: u64) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.code == code)
    }
}

use Column::*;

/// The location of an instruction. Its record has no header.
#[rustfmt::skip]
pub const INSTRUCTION_LOCATION: Layout = layout(DiKind::Location, super::codes::function::LOCATION, &[
    Int(Key::Line), IntUnless(Key::Column, 0), Ref(Key::Scope), Ref(Key::InlinedAt), IntUnless(Key::IsImplicitCode, 0),
    IntUnless(Key::AtomGroup, 0), IntUnless(Key::AtomRank, 0),
]).optional(2);

/// In the order of [`DiKind`].
#[rustfmt::skip]
static LAYOUTS: [Layout; DiKind::ALL.len()] = {
    use Key::{
        Align, Annotations, BaseType, Declaration, Elements, Encoding, File, Flags, Line, LinkageName, LowerBound, Name,
        Scope, Stride, Tag, TemplateParams, Type, UpperBound,
    };
    [
        layout(DiKind::Location, 7, &[
            Int(Line), Int(Key::Column), RequiredRef(Scope), Ref(Key::InlinedAt), Int(Key::IsImplicitCode),
            Int(Key::AtomGroup), Int(Key::AtomRank),
        ]).optional(2),
        layout(DiKind::Generic, 12, &[Int(Tag), Zero, Text(Key::Header), Operands]),
        layout(DiKind::Subrange, 13, &[
            Bound(Key::Count), Bound(LowerBound), Bound(UpperBound), Bound(Stride),
        ]).version(0b100),
        layout(DiKind::GenericSubrange, 45, &[
            ExprBound(Key::Count), ExprBound(LowerBound), ExprBound(UpperBound), ExprBound(Stride),
        ]),
        layout(DiKind::Enumerator, 14, &[
            ValueWidth, Text(Name), ValueWords,
        ]).version(0b100).header_flag(Key::IsUnsigned),
        layout(DiKind::BasicType, 15, &[
            Int(Tag), Text(Name), Size(Key::Size), Int(Align), Int(Encoding), Int(Flags), Int(Key::NumExtraInhabitants),
            Int(Key::DataSize),
        ]).computed_sizes(0b10).optional(2),
        layout(DiKind::FixedPointType, 49, &[
            Int(Tag), Text(Name), Size(Key::Size), Int(Align), Int(Encoding), Int(Flags), Int(Key::Kind),
            Int(Key::Factor), Wide(Key::Numerator), Wide(Key::Denominator),
        ]).computed_sizes(0b10),
        layout(DiKind::StringType, 41, &[
            Int(Tag), Text(Name), Ref(Key::StringLength), Ref(Key::StringLengthExpression),
            Ref(Key::StringLocationExpression), Size(Key::Size), Int(Align), Int(Encoding),
        ]).computed_sizes(0b10),
        layout(DiKind::DerivedType, 17, &[
            Int(Tag), Text(Name), Ref(File), Int(Line), Ref(Scope), Ref(BaseType), Size(Key::Size), Int(Align),
            Size(Key::Offset), Int(Flags), Ref(Key::ExtraData), IntFromOne(Key::DwarfAddressSpace), Ref(Annotations),
            PtrAuth,
        ]).computed_sizes(0b10).optional(1),
        layout(DiKind::SubrangeType, 48, &[
            Text(Name), Ref(File), Int(Line), Ref(Scope), Size(Key::Size), Int(Align), Int(Flags), Ref(BaseType),
            Ref(LowerBound), Ref(UpperBound), Ref(Stride), Ref(Key::Bias),
        ]).computed_sizes(0b10),
        layout(DiKind::CompositeType, 18, &[
            Int(Tag), Text(Name), Ref(File), Int(Line), Ref(Scope), Ref(BaseType), Size(Key::Size), Int(Align),
            Size(Key::Offset), Int(Flags), Ref(Elements), Int(Key::RuntimeLang), Ref(Key::VtableHolder),
            Ref(TemplateParams), Text(Key::Identifier), Ref(Key::Discriminator), Ref(Key::DataLocation),
            Ref(Key::Associated), Ref(Key::Allocated), Bound(Key::Rank), Ref(Annotations),
            Int(Key::NumExtraInhabitants), Ref(Key::Specification), IntUnless(Key::EnumKind, u32::MAX as u64),
            Ref(Key::BitStride),
        ]).version(0b10).computed_sizes(0b100).optional(4),
        layout(DiKind::SubroutineType, 19, &[Int(Flags), Ref(Key::Types), Int(Key::Cc)]).version(0b10),
        layout(DiKind::File, 16, &[
            Text(Key::Filename), Text(Key::Directory), Int(Key::ChecksumKind), Text(Key::Checksum), Text(Key::Source),
        ]).optional(1),
        layout(DiKind::CompileUnit, 20, &[
            Language, Ref(File), Text(Key::Producer), Int(Key::IsOptimized), Text(Flags), Int(Key::RuntimeVersion),
            Text(Key::SplitDebugFilename), Int(Key::EmissionKind), Ref(Key::Enums), Ref(Key::RetainedTypes), Zero,
            Ref(Key::Globals), Ref(Key::Imports), Int(Key::DwoId), Ref(Key::Macros), Int(Key::SplitDebugInlining),
            Int(Key::DebugInfoForProfiling), Int(Key::NameTableKind), Int(Key::RangesBaseAddress), Text(Key::Sysroot),
            Text(Key::Sdk), Int(Key::SourceLanguageVersion),
        ]).optional(1),
        layout(DiKind::Subprogram, 21, &[
            Ref(Scope), Text(Name), Text(LinkageName), Ref(File), Int(Line), Ref(Type), Int(Key::ScopeLine),
            Ref(Key::ContainingType), Int(Key::SpFlags), Int(Key::VirtualIndex), Int(Flags), Ref(Key::Unit),
            Ref(TemplateParams), Ref(Declaration), Ref(Key::RetainedNodes), Int(Key::ThisAdjustment),
            Ref(Key::ThrownTypes), Ref(Annotations), Text(Key::TargetFuncName), Int(Key::KeyInstructions),
        ]).version(0b110).optional(2),
        layout(DiKind::LexicalBlock, 22, &[Ref(Scope), Ref(File), Int(Line), Int(Key::Column)]),
        layout(DiKind::LexicalBlockFile, 23, &[Ref(Scope), Ref(File), Int(Key::Discriminator)]),
        layout(DiKind::Namespace, 24, &[Ref(Scope), Text(Name)]).header_flag(Key::ExportSymbols),
        layout(DiKind::CommonBlock, 44, &[Ref(Scope), Ref(Declaration), Text(Name), Ref(File), Int(Line)]),
        layout(DiKind::Macro, 33, &[Int(Type), Int(Line), Text(Name), Text(Key::Value)]),
        layout(DiKind::MacroFile, 34, &[Int(Type), Int(Line), Ref(File), Ref(Key::Nodes)]),
        layout(DiKind::Module, 32, &[
            Ref(File), Ref(Scope), Text(Name), Text(Key::ConfigMacros), Text(Key::IncludePath), Text(Key::ApiNotes),
            Int(Line), Int(Key::IsDecl),
        ]),
        layout(DiKind::TemplateTypeParameter, 25, &[Text(Name), Ref(Type), Int(Key::Defaulted)]),
        layout(DiKind::TemplateValueParameter, 26, &[
            Int(Tag), Text(Name), Ref(Type), Int(Key::Defaulted), Ref(Key::Value),
        ]),
        layout(DiKind::GlobalVariable, 27, &[
            Ref(Scope), Text(Name), Text(LinkageName), Ref(File), Int(Line), Ref(Type), Int(Key::IsLocal),
            Int(Key::IsDefinition), Ref(Declaration), Ref(TemplateParams), Int(Align), Ref(Annotations),
        ]).version(0b100),
        layout(DiKind::LocalVariable, 28, &[
            Ref(Scope), Text(Name), Ref(File), Int(Line), Ref(Type), Int(Key::Arg), Int(Flags), Int(Align),
            Ref(Annotations),
        ]).version(0b10),
        layout(DiKind::Label, 40, &[
            Ref(Scope), Text(Name), Ref(File), Int(Line), Int(Key::Column), IntUnless(Key::CoroSuspendIdx, u64::MAX),
        ]).header_flag(Key::IsArtificial).optional(2),
        layout(DiKind::GlobalVariableExpression, 37, &[Ref(Key::Var), Ref(Key::Expr)]),
        layout(DiKind::ObjCProperty, 30, &[
            Text(Name), Ref(File), Int(Line), Text(Key::Setter), Text(Key::Getter), Int(Key::Attributes), Ref(Type),
        ]),
        layout(DiKind::ImportedEntity, 31, &[
            Int(Tag), Ref(Scope), Ref(Key::Entity), Int(Line), Text(Name), Ref(File), Ref(Elements),
        ]),
        layout(DiKind::AssignId, 47, &[]),
    ]
};

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(column: Column) -> Vec<Key> {
        match column {
            Int(key) | IntUnless(key, _) | IntFromOne(key) | Ref(key) | RequiredRef(key) | Text(key) => vec![key],
            Bound(key) | ExprBound(key) | Size(key) | Wide(key) => vec![key],
            Language => vec![Key::Language, Key::SourceLanguageName],
            PtrAuth => PTR_AUTH_FIELDS.map(|(key, _)| key).to_vec(),
            ValueWords => vec![Key::Value],
            Operands => vec![Key::Operands],
            ValueWidth | Zero => Vec::new(),
        }
    }

    #[test]
    fn each_field_of_the_schema_has_one_column() {
        for &kind in DiKind::ALL {
            let layout = Layout::of_kind(kind);
            assert_eq!(Layout::of_code(layout.code).map(|layout| layout.kind), Some(kind));
            let mut stored: Vec<Key> =
                layout.columns.iter().copied().flat_map(keys).chain(layout.header_flag).collect();
            let mut wanted: Vec<Key> = kind.schema().iter().map(|spec| spec.key).collect();
            stored.sort();
            wanted.sort();
            assert_eq!(stored, wanted, "{kind:?}");
        }
    }
}
