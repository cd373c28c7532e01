//! The fields of each kind of debug-info node, in the order in which LLVM 22 prints them.

use super::names::*;
use super::{FieldSpec, FieldType, Shown};
use crate::model::keyword::keyword_enum;

keyword_enum! {
    /// A kind of debug-info node.
    DiKind {
        Location = "DILocation",
        Generic = "GenericDINode",
        Subrange = "DISubrange",
        GenericSubrange = "DIGenericSubrange",
        Enumerator = "DIEnumerator",
        BasicType = "DIBasicType",
        FixedPointType = "DIFixedPointType",
        StringType = "DIStringType",
        DerivedType = "DIDerivedType",
        SubrangeType = "DISubrangeType",
        CompositeType = "DICompositeType",
        SubroutineType = "DISubroutineType",
        File = "DIFile",
        CompileUnit = "DICompileUnit",
        Subprogram = "DISubprogram",
        LexicalBlock = "DILexicalBlock",
        LexicalBlockFile = "DILexicalBlockFile",
        Namespace = "DINamespace",
        CommonBlock = "DICommonBlock",
        Macro = "DIMacro",
        MacroFile = "DIMacroFile",
        Module = "DIModule",
        TemplateTypeParameter = "DITemplateTypeParameter",
        TemplateValueParameter = "DITemplateValueParameter",
        GlobalVariable = "DIGlobalVariable",
        LocalVariable = "DILocalVariable",
        Label = "DILabel",
        GlobalVariableExpression = "DIGlobalVariableExpression",
        ObjCProperty = "DIObjCProperty",
        ImportedEntity = "DIImportedEntity",
        AssignId = "DIAssignID",
    }
}

keyword_enum! {
    /// The name of a field.
    Key {
        Line = "line",
        Column = "column",
        Scope = "scope",
        InlinedAt = "inlinedAt",
        IsImplicitCode = "isImplicitCode",
        AtomGroup = "atomGroup",
        AtomRank = "atomRank",
        Tag = "tag",
        Header = "header",
        Operands = "operands",
        Count = "count",
        LowerBound = "lowerBound",
        UpperBound = "upperBound",
        Stride = "stride",
        Name = "name",
        Value = "value",
        IsUnsigned = "isUnsigned",
        Size = "size",
        Align = "align",
        DataSize = "dataSize",
        Encoding = "encoding",
        NumExtraInhabitants = "num_extra_inhabitants",
        Flags = "flags",
        Kind = "kind",
        Factor = "factor",
        Numerator = "numerator",
        Denominator = "denominator",
        StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression",
        File = "file",
        BaseType = "baseType",
        Offset = "offset",
        ExtraData = "extraData",
        DwarfAddressSpace = "dwarfAddressSpace",
        Annotations = "annotations",
        PtrAuthKey = "ptrAuthKey",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
        PtrAuthIsaPointer = "ptrAuthIsaPointer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        Bias = "bias",
        Elements = "elements",
        RuntimeLang = "runtimeLang",
        VtableHolder = "vtableHolder",
        TemplateParams = "templateParams",
        Identifier = "identifier",
        Discriminator = "discriminator",
        DataLocation = "dataLocation",
        Associated = "associated",
        Allocated = "allocated",
        Rank = "rank",
        Specification = "specification",
        EnumKind = "enumKind",
        BitStride = "bitStride",
        Cc = "cc",
        Types = "types",
        Filename = "filename",
        Directory = "directory",
        ChecksumKind = "checksumkind",
        Checksum = "checksum",
        Source = "source",
        Language = "language",
        SourceLanguageName = "sourceLanguageName",
        SourceLanguageVersion = "sourceLanguageVersion",
        Producer = "producer",
        IsOptimized = "isOptimized",
        RuntimeVersion = "runtimeVersion",
        SplitDebugFilename = "splitDebugFilename",
        EmissionKind = "emissionKind",
        Enums = "enums",
        RetainedTypes = "retainedTypes",
        Globals = "globals",
        Imports = "imports",
        Macros = "macros",
        DwoId = "dwoId",
        SplitDebugInlining = "splitDebugInlining",
        DebugInfoForProfiling = "debugInfoForProfiling",
        NameTableKind = "nameTableKind",
        RangesBaseAddress = "rangesBaseAddress",
        Sysroot = "sysroot",
        Sdk = "sdk",
        LinkageName = "linkageName",
        Type = "type",
        ScopeLine = "scopeLine",
        ContainingType = "containingType",
        VirtualIndex = "virtualIndex",
        ThisAdjustment = "thisAdjustment",
        SpFlags = "spFlags",
        Unit = "unit",
        Declaration = "declaration",
        RetainedNodes = "retainedNodes",
        ThrownTypes = "thrownTypes",
        TargetFuncName = "targetFuncName",
        KeyInstructions = "keyInstructions",
        ExportSymbols = "exportSymbols",
        Nodes = "nodes",
        ConfigMacros = "configMacros",
        IncludePath = "includePath",
        ApiNotes = "apinotes",
        IsDecl = "isDecl",
        Defaulted = "defaulted",
        IsLocal = "isLocal",
        IsDefinition = "isDefinition",
        Arg = "arg",
        IsArtificial = "isArtificial",
        CoroSuspendIdx = "coroSuspendIdx",
        Var = "var",
        Expr = "expr",
        Setter = "setter",
        Getter = "getter",
        Attributes = "attributes",
        Entity = "entity",
        Virtuality = "virtuality",
        Unknown = "?",
    }
}

// A set of keys is a `u128`.
const _: () = assert!(Key::ALL.len() <= 128);

const BASE_TYPE: u64 = 0x24;
const STRING_TYPE: u64 = 0x12;
const TEMPLATE_VALUE_PARAMETER: u64 = 0x30;
const START_FILE: u64 = 3;

const TAG: FieldSpec = named(Key::Tag, &TAGS).always();
const FLAGS_FIELD: FieldSpec = field(Key::Flags, FieldType::Flags(&FLAGS));

const fn field(key: Key, ty: FieldType) -> FieldSpec {
    FieldSpec { key, ty, shown: Shown::Unless(0), required: false, operand: 0 }
}

const fn unsigned(key: Key, max: u64) -> FieldSpec {
    field(key, FieldType::Unsigned(max))
}

const fn word(key: Key) -> FieldSpec {
    unsigned(key, u32::MAX as u64)
}

const fn half_word(key: Key) -> FieldSpec {
    unsigned(key, u16::MAX as u64)
}

const fn boolean(key: Key) -> FieldSpec {
    field(key, FieldType::Bool)
}

const fn named(key: Key, names: &'static Names) -> FieldSpec {
    field(key, FieldType::Named(names))
}

const fn node(key: Key, operand: u8) -> FieldSpec {
    FieldSpec { operand, ..field(key, FieldType::Metadata) }
}

const fn string(key: Key, operand: u8) -> FieldSpec {
    FieldSpec { operand, ..field(key, FieldType::String) }
}

const fn size(key: Key, operand: u8) -> FieldSpec {
    FieldSpec { operand, ..field(key, FieldType::Size) }
}

const fn bound(key: Key, operand: u8) -> FieldSpec {
    FieldSpec { operand, ..field(key, FieldType::Bound).if_given() }
}

const fn list(key: Key, operand: u8) -> FieldSpec {
    FieldSpec { operand, ..field(key, FieldType::List) }
}

impl FieldSpec {
    const fn always(self) -> Self {
        self.always_or(0)
    }

    const fn always_or(self, default: u64) -> Self {
        Self { shown: Shown::Always(default), ..self }
    }

    const fn unless(self, default: u64) -> Self {
        Self { shown: Shown::Unless(default), ..self }
    }

    const fn if_given(self) -> Self {
        Self { shown: Shown::IfGiven, ..self }
    }

    const fn required(self) -> Self {
        Self { required: true, ..self }
    }
}

impl DiKind {
    /// The fields that a node of this kind can have.
    #[rustfmt::skip]
    pub fn schema(self) -> &'static [FieldSpec] {
        use Key::*;
        match self {
            Self::Location => const { &[
                word(Line).always(), half_word(Column), node(Scope, 0).always().required(), node(InlinedAt, 1),
                boolean(IsImplicitCode), unsigned(AtomGroup, u64::MAX), unsigned(AtomRank, 0xff),
            ] },
            Self::Generic => const { &[
                TAG.required(), string(Header, 0), list(Operands, 1),
            ] },
            Self::Subrange => const { &[
                bound(Count, 0), bound(LowerBound, 1), bound(UpperBound, 2), bound(Stride, 3),
            ] },
            Self::GenericSubrange => const { &[
                bound(Count, 0), bound(LowerBound, 1), bound(UpperBound, 2), bound(Stride, 3),
            ] },
            Self::Enumerator => const { &[
                string(Name, 0).always().required(), field(Value, FieldType::Wide).required(), boolean(IsUnsigned),
            ] },
            Self::BasicType => const { &[
                TAG.unless(BASE_TYPE), string(Name, 2), size(Size, 3), word(Align), word(DataSize),
                named(Encoding, &ENCODINGS), word(NumExtraInhabitants), FLAGS_FIELD,
            ] },
            Self::FixedPointType => const { &[
                TAG.unless(BASE_TYPE), string(Name, 2), size(Size, 3), word(Align), named(Encoding, &ENCODINGS),
                FLAGS_FIELD, named(Kind, &FIXED_POINT_KINDS).always(), field(Factor, FieldType::Signed),
                field(Numerator, FieldType::Wide), field(Denominator, FieldType::Wide),
            ] },
            Self::StringType => const { &[
                TAG.unless(STRING_TYPE), string(Name, 2), node(StringLength, 5), node(StringLengthExpression, 6),
                node(StringLocationExpression, 7), size(Size, 3), word(Align), named(Encoding, &ENCODINGS),
            ] },
            Self::DerivedType => const { &[
                TAG.required(), string(Name, 2), node(Scope, 1), node(File, 0), word(Line),
                node(BaseType, 5).always().required(), size(Size, 3), word(Align), size(Offset, 4), FLAGS_FIELD,
                node(ExtraData, 6), word(DwarfAddressSpace).unless(u32::MAX as u64), node(Annotations, 7),
                unsigned(PtrAuthKey, 0xff), boolean(PtrAuthIsAddressDiscriminated).if_given(),
                half_word(PtrAuthExtraDiscriminator), boolean(PtrAuthIsaPointer).if_given(),
                boolean(PtrAuthAuthenticatesNullValues).if_given(),
            ] },
            Self::SubrangeType => const { &[
                string(Name, 2), node(Scope, 1), node(File, 0), word(Line), size(Size, 3), word(Align), FLAGS_FIELD,
                node(BaseType, 5).always(), node(LowerBound, 6), node(UpperBound, 7), node(Stride, 8), node(Bias, 9),
            ] },
            Self::CompositeType => const { &[
                TAG.required(), string(Name, 2), node(Scope, 1), node(File, 0), word(Line), node(BaseType, 5),
                size(Size, 3), word(Align), size(Offset, 4), word(NumExtraInhabitants), FLAGS_FIELD, node(Elements, 6),
                named(RuntimeLang, &LANGUAGES), node(VtableHolder, 7), node(TemplateParams, 8), string(Identifier, 9),
                node(Discriminator, 10), node(DataLocation, 11), node(Associated, 12), node(Allocated, 13),
                bound(Rank, 14), node(Annotations, 15), node(Specification, 16),
                named(EnumKind, &ENUM_KINDS).if_given(), node(BitStride, 17),
            ] },
            Self::SubroutineType => const { &[
                FLAGS_FIELD, named(Cc, &CALLING_CONVENTIONS), node(Types, 5).always().required(),
            ] },
            Self::File => const { &[
                string(Filename, 0).always().required(), string(Directory, 1).always().required(),
                named(ChecksumKind, &CHECKSUMS), string(Checksum, 2).if_given(), string(Source, 3).if_given(),
            ] },
            Self::CompileUnit => const { &[
                named(Language, &LANGUAGES).if_given(), named(SourceLanguageName, &LANGUAGE_NAMES).if_given(),
                word(SourceLanguageVersion), node(File, 0).always().required(), string(Producer, 1),
                boolean(IsOptimized).always(), string(Flags, 2), word(RuntimeVersion).always(),
                string(SplitDebugFilename, 3), named(EmissionKind, &EMISSION_KINDS).always(), node(Enums, 4),
                node(RetainedTypes, 5), node(Globals, 6), node(Imports, 7), node(Macros, 8), unsigned(DwoId, u64::MAX),
                boolean(SplitDebugInlining).unless(1), boolean(DebugInfoForProfiling),
                named(NameTableKind, &NAME_TABLES), boolean(RangesBaseAddress), string(Sysroot, 9), string(Sdk, 10),
            ] },
            Self::Subprogram => const { &[
                string(Name, 2), string(LinkageName, 3), node(Scope, 1).always(), node(File, 0), word(Line),
                node(Type, 4), word(ScopeLine), node(ContainingType, 8), word(VirtualIndex),
                field(ThisAdjustment, FieldType::Signed), FLAGS_FIELD,
                field(SpFlags, FieldType::Flags(&SUBPROGRAM_FLAGS)).always(), node(Unit, 5), node(TemplateParams, 9),
                node(Declaration, 6), node(RetainedNodes, 7), node(ThrownTypes, 10), node(Annotations, 11),
                string(TargetFuncName, 12), boolean(KeyInstructions),
            ] },
            Self::LexicalBlock => const { &[
                node(Scope, 1).always().required(), node(File, 0), word(Line), half_word(Column),
            ] },
            Self::LexicalBlockFile => const { &[
                node(Scope, 1).always().required(), node(File, 0), word(Discriminator).always().required(),
            ] },
            Self::Namespace => const { &[
                string(Name, 2), node(Scope, 1).always().required(), boolean(ExportSymbols),
            ] },
            Self::CommonBlock => const { &[
                node(Scope, 0).always().required(), node(Declaration, 1).always(), string(Name, 2), node(File, 3),
                word(Line),
            ] },
            Self::Macro => const { &[
                named(Type, &MACRO_KINDS).always().required(), word(Line), string(Name, 0).required(), string(Value, 1),
            ] },
            Self::MacroFile => const { &[
                named(Type, &MACRO_KINDS).unless(START_FILE), word(Line), node(File, 0).always().required(),
                node(Nodes, 1),
            ] },
            Self::Module => const { &[
                node(Scope, 1).always().required(), string(Name, 2).required(), string(ConfigMacros, 3),
                string(IncludePath, 4), string(ApiNotes, 5), node(File, 0), word(Line), boolean(IsDecl),
            ] },
            Self::TemplateTypeParameter => const { &[
                string(Name, 0), node(Type, 1).always().required(), boolean(Defaulted),
            ] },
            Self::TemplateValueParameter => const { &[
                TAG.unless(TEMPLATE_VALUE_PARAMETER), string(Name, 0), node(Type, 1), boolean(Defaulted),
                node(Value, 2).always().required(),
            ] },
            Self::GlobalVariable => const { &[
                string(Name, 1), string(LinkageName, 5), node(Scope, 0).always(), node(File, 2), word(Line),
                node(Type, 3), boolean(IsLocal).always(), boolean(IsDefinition).always_or(1), node(Declaration, 6),
                node(TemplateParams, 7), word(Align), node(Annotations, 8),
            ] },
            Self::LocalVariable => const { &[
                string(Name, 1), half_word(Arg), node(Scope, 0).always().required(), node(File, 2), word(Line),
                node(Type, 3), FLAGS_FIELD, word(Align), node(Annotations, 4),
            ] },
            Self::Label => const { &[
                node(Scope, 0).always().required(), string(Name, 1).required(), node(File, 2).required(),
                word(Line).required(), half_word(Column), boolean(IsArtificial), word(CoroSuspendIdx).if_given(),
            ] },
            Self::GlobalVariableExpression => const { &[
                node(Var, 0).required(), node(Expr, 1).required(),
            ] },
            Self::ObjCProperty => const { &[
                string(Name, 0), node(File, 1), word(Line), string(Setter, 3), string(Getter, 2), word(Attributes),
                node(Type, 4),
            ] },
            Self::ImportedEntity => const { &[
                TAG.required(), string(Name, 2), node(Scope, 0).always().required(), node(Entity, 1), node(File, 3),
                word(Line), node(Elements, 4),
            ] },
            Self::AssignId => &[],
        }
    }
}
