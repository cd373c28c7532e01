//! The codes of the attributes that are keywords, and the argument of `memory`, which differs between versions.

use super::Version;
use super::encodings::Coded;
use crate::{AttrKind, MemoryEffects, MemoryLocation};

/// The keywords in the order of their codes, from 1.
#[rustfmt::skip]
const BY_CODE: [AttrKind; AttrKind::ALL.len()] = {
    use AttrKind::*;
    [
        Align, AlwaysInline, ByVal, InlineHint, InReg, MinSize, Naked, Nest, NoAlias, NoBuiltin, NoCapture, NoDuplicate,
        NoImplicitFloat, NoInline, NonLazyBind, NoRedZone, NoReturn, NoUnwind, OptSize, ReadNone, ReadOnly, Returned,
        ReturnsTwice, SignExt, AlignStack, Ssp, SspReq, SspStrong, SRet, SanitizeAddress, SanitizeThread,
        SanitizeMemory, UwTable, ZeroExt, Builtin, Cold, OptNone, InAlloca, NonNull, JumpTable, Dereferenceable,
        DereferenceableOrNull, Convergent, SafeStack, ArgMemOnly, SwiftSelf, SwiftError, NoRecurse, InaccessibleMemOnly,
        InaccessibleMemOrArgMemOnly, AllocSize, WriteOnly, Speculatable, StrictFp, SanitizeHwAddress, NoCfCheck,
        OptForFuzzing, ShadowCallStack, SpeculativeLoadHardening, ImmArg, WillReturn, NoFree, NoSync, SanitizeMemTag,
        Preallocated, NoMerge, NullPointerIsValid, NoUndef, ByRef, MustProgress, NoCallback, Hot, NoProfile,
        VScaleRange, SwiftAsync, NoSanitizeCoverage, ElementType, DisableSanitizerInstrumentation, NoSanitizeBounds,
        AllocAlign, AllocPtr, AllocKind, PresplitCoroutine, FnRetThunkExtern, SkipProfile, Memory, NoFpClass, OptDebug,
        Writable, CoroDestroyOnlyWhenComplete, DeadOnUnwind, Range, SanitizeNumericalStability, Initializes,
        HybridPatchable, SanitizeRealtime, SanitizeRealtimeBlocking, CoroElideSafe, NoExt, NoDivergenceSource,
        SanitizeType, Captures, DeadOnReturn, SanitizeAllocToken, NoCreateUndefOrPoison,
    ]
};

const CODES: [u8; BY_CODE.len()] = {
    let (mut codes, mut index) = ([0; BY_CODE.len()], 0);
    while index < BY_CODE.len() {
        codes[BY_CODE[index] as usize] = index as u8 + 1;
        index += 1;
    }
    codes
};

impl Coded for AttrKind {
    const WHAT: &str = "attribute";

    fn encode(self) -> u64 {
        CODES[self as usize].into()
    }

    fn decode(code: u64) -> Option<Self> {
        BY_CODE.get(usize::try_from(code.checked_sub(1)?).ok()?).copied()
    }
}

/// The last keyword that each version added. Codes are handed out in order.
const LAST_ADDED: [(u32, AttrKind); 7] = [
    (15, AttrKind::FnRetThunkExtern),
    (16, AttrKind::Memory),
    (17, AttrKind::NoFpClass),
    (18, AttrKind::DeadOnUnwind),
    (19, AttrKind::HybridPatchable),
    (20, AttrKind::Captures),
    (21, AttrKind::DeadOnReturn),
];

/// Whether an LLVM of this version can read the attribute.
pub fn is_known_to(version: Version, kind: AttrKind) -> bool {
    LAST_ADDED.iter().all(|&(major, last)| major != version.major || kind.encode() <= last.encode())
}

/// Set in an argument of `memory` that tells `errnomem` from other memory, as LLVM 21 began to.
const HAS_ERRNO: u64 = 1 << 56;

/// The locations that LLVM 22.1 split off from other memory.
pub const TARGET_MEMORY: [MemoryLocation; 2] = [MemoryLocation::Target0, MemoryLocation::Target1];

/// The bits of the locations up to `errnomem`, and up to other memory.
const BEFORE_ERRNO_SPLIT: u64 = (1 << 6) - 1;
const BEFORE_TARGET_SPLIT: u64 = (1 << 8) - 1;

/// The argument of `memory`. A location that `version` does not tell apart is treated as other memory is.
pub fn decode_memory(code: u64, version: Version) -> Option<MemoryEffects> {
    let mut effects = MemoryEffects(code & !HAS_ERRNO);
    if effects.0 >> (2 * MemoryLocation::ALL.len()) != 0 {
        return None;
    }
    if code & HAS_ERRNO == 0 {
        // Other memory had the bits that `errnomem` has now.
        effects = effects.with(MemoryLocation::Other, effects.get(MemoryLocation::Errno));
    }
    let is_unsplit = version < Version::REFERENCE && effects.0 <= BEFORE_TARGET_SPLIT;
    Some(if is_unsplit { with_targets_as_other(effects) } else { effects })
}

/// The inverse of [`decode_memory`], in the oldest form that says as much.
pub fn encode_memory(effects: MemoryEffects, version: Version) -> u64 {
    if version >= Version::REFERENCE || effects != with_targets_as_other(effects) {
        effects.0 | HAS_ERRNO
    } else if effects.get(MemoryLocation::Errno) != effects.get(MemoryLocation::Other) {
        effects.0 & BEFORE_TARGET_SPLIT | HAS_ERRNO
    } else {
        effects.0 & BEFORE_ERRNO_SPLIT
    }
}

fn with_targets_as_other(effects: MemoryEffects) -> MemoryEffects {
    TARGET_MEMORY.iter().fold(effects, |with, &target| with.with(target, effects.get(MemoryLocation::Other)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryAccess;

    #[test]
    fn every_keyword_has_its_own_code() {
        for &kind in AttrKind::ALL {
            assert_eq!(AttrKind::decode(kind.encode()), Some(kind));
        }
    }

    #[test]
    fn memory_keeps_the_form_of_its_version() {
        let read = MemoryEffects::everywhere(MemoryAccess::Read);
        let errno_too = read.with(MemoryLocation::Errno, MemoryAccess::ReadWrite);
        let version = |major| Version { major, minor: 1 };
        for (effects, major, code) in
            [(read, 19, 0x15), (read, 21, 0x15), (errno_too, 21, HAS_ERRNO | 0x75), (read, 22, HAS_ERRNO | 0x555)]
        {
            assert_eq!(encode_memory(effects, version(major)), code);
            assert_eq!(decode_memory(code, version(major)), Some(effects));
        }
    }
}
