//! The attributes that are keywords.

use super::keyword::keyword_enum;

keyword_enum! {
    /// An attribute that is a keyword, in the order in which LLVM 22 prints them.
    ///
    /// Those that older versions had, such as `nocapture`, are kept as read until the module is upgraded.
    AttrKind {
        AllocAlign = "allocalign",
        AllocPtr = "allocptr",
        AlwaysInline = "alwaysinline",
        ArgMemOnly = "argmemonly",
        Builtin = "builtin",
        Cold = "cold",
        Convergent = "convergent",
        CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete",
        CoroElideSafe = "coro_elide_safe",
        DeadOnReturn = "dead_on_return",
        DeadOnUnwind = "dead_on_unwind",
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation",
        FnRetThunkExtern = "fn_ret_thunk_extern",
        Hot = "hot",
        HybridPatchable = "hybrid_patchable",
        ImmArg = "immarg",
        InReg = "inreg",
        InlineHint = "inlinehint",
        InaccessibleMemOnly = "inaccessiblememonly",
        InaccessibleMemOrArgMemOnly = "inaccessiblemem_or_argmemonly",
        JumpTable = "jumptable",
        MinSize = "minsize",
        MustProgress = "mustprogress",
        Naked = "naked",
        Nest = "nest",
        NoAlias = "noalias",
        NoBuiltin = "nobuiltin",
        NoCallback = "nocallback",
        NoCapture = "nocapture",
        NoCfCheck = "nocf_check",
        NoCreateUndefOrPoison = "nocreateundeforpoison",
        NoDivergenceSource = "nodivergencesource",
        NoDuplicate = "noduplicate",
        NoExt = "noext",
        NoFree = "nofree",
        NoImplicitFloat = "noimplicitfloat",
        NoInline = "noinline",
        NoMerge = "nomerge",
        NoProfile = "noprofile",
        NoRecurse = "norecurse",
        NoRedZone = "noredzone",
        NoReturn = "noreturn",
        NoSanitizeBounds = "nosanitize_bounds",
        NoSanitizeCoverage = "nosanitize_coverage",
        NoSync = "nosync",
        NoUndef = "noundef",
        NoUnwind = "nounwind",
        NonLazyBind = "nonlazybind",
        NonNull = "nonnull",
        NullPointerIsValid = "null_pointer_is_valid",
        OptForFuzzing = "optforfuzzing",
        OptDebug = "optdebug",
        OptSize = "optsize",
        OptNone = "optnone",
        PresplitCoroutine = "presplitcoroutine",
        ReadNone = "readnone",
        ReadOnly = "readonly",
        Returned = "returned",
        ReturnsTwice = "returns_twice",
        SignExt = "signext",
        SafeStack = "safestack",
        SanitizeAddress = "sanitize_address",
        SanitizeAllocToken = "sanitize_alloc_token",
        SanitizeHwAddress = "sanitize_hwaddress",
        SanitizeMemTag = "sanitize_memtag",
        SanitizeMemory = "sanitize_memory",
        SanitizeNumericalStability = "sanitize_numerical_stability",
        SanitizeRealtime = "sanitize_realtime",
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking",
        SanitizeThread = "sanitize_thread",
        SanitizeType = "sanitize_type",
        ShadowCallStack = "shadowcallstack",
        SkipProfile = "skipprofile",
        Speculatable = "speculatable",
        SpeculativeLoadHardening = "speculative_load_hardening",
        Ssp = "ssp",
        SspReq = "sspreq",
        SspStrong = "sspstrong",
        StrictFp = "strictfp",
        SwiftAsync = "swiftasync",
        SwiftError = "swifterror",
        SwiftSelf = "swiftself",
        WillReturn = "willreturn",
        Writable = "writable",
        WriteOnly = "writeonly",
        ZeroExt = "zeroext",
        ByRef = "byref",
        ByVal = "byval",
        ElementType = "elementtype",
        InAlloca = "inalloca",
        Preallocated = "preallocated",
        SRet = "sret",
        Align = "align",
        AllocKind = "allockind",
        AllocSize = "allocsize",
        Captures = "captures",
        Dereferenceable = "dereferenceable",
        DereferenceableOrNull = "dereferenceable_or_null",
        Memory = "memory",
        NoFpClass = "nofpclass",
        AlignStack = "alignstack",
        UwTable = "uwtable",
        VScaleRange = "vscale_range",
        Range = "range",
        Initializes = "initializes",
    }
}

/// What follows an attribute's keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrShape {
    /// Nothing.
    Flag,
    /// A type.
    Type,
    /// Something that is stored as an integer.
    Int,
    /// A range of integers.
    Range,
    /// A list of byte ranges.
    RangeList,
}

impl AttrKind {
    /// What follows the keyword. Kinds of one shape are declared together.
    pub fn shape(self) -> AttrShape {
        match self {
            Self::Initializes => AttrShape::RangeList,
            Self::Range => AttrShape::Range,
            _ if self >= Self::Align => AttrShape::Int,
            _ if self >= Self::ByRef => AttrShape::Type,
            _ => AttrShape::Flag,
        }
    }
}
