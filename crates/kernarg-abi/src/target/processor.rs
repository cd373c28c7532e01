//! What distinguishes one processor from another at kernel entry.

use std::fmt;

use super::table::PROCESSORS;

bitflags::bitflags! {
    /// The properties of a processor that bear on kernel entry.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u32 {
        /// Firmware can copy kernel arguments into user SGPRs.
        const KERNARG_PRELOAD = 1 << 0;
        /// Some firmware does not preload, so a preloading kernel starts with a compatibility prologue.
        const PRELOAD_PROLOGUE = 1 << 1;
        /// Hardware sets up scratch memory, which then takes no user SGPRs.
        const ARCHITECTED_FLAT_SCRATCH = 1 << 2;
        /// Scratch is reached with flat instructions, not through a buffer. Off unless asked for.
        const ENABLE_FLAT_SCRATCH = 1 << 3;
        /// Workgroup ids arrive in trap temporaries, not after the user SGPRs.
        const ARCHITECTED_SGPRS = 1 << 4;
        /// All three workitem ids arrive in v0, ten bits each.
        const PACKED_WORKITEM_IDS = 1 << 5;
        /// A wave32 kernel must have at least 16 SGPRs initialised.
        const USER_SGPR_PADDING = 1 << 6;
        /// Waves have 32 lanes, not 64.
        const WAVE32 = 1 << 7;
        /// A workgroup may spread over two compute units.
        const WORKGROUP_PROCESSORS = 1 << 8;
        /// There are accumulation registers.
        const AGPRS = 1 << 9;
        /// VGPRs and AGPRs share one file, which each kernel divides.
        const UNIFIED_REGISTER_FILE = 1 << 10;
        /// Workgroups can be launched in clusters.
        const CLUSTERS = 1 << 11;
        /// A target id may say `xnack+` or `xnack-`.
        const XNACK = 1 << 12;
        /// A target id may say `sramecc+` or `sramecc-`.
        const SRAMECC = 1 << 13;
        /// The name stands for a family, and needs code object v6.
        const GENERIC = 1 << 14;
        /// A workgroup is kept on one compute unit. Off unless asked for.
        const CU_MODE = 1 << 15;
        /// The flat address of a private object says whose lane it is.
        const GLOBAL_SCRATCH = 1 << 16;
    }
}

impl Features {
    pub(super) const fn of(features: &[Self]) -> Self {
        match features {
            [] => Self::empty(),
            [first, rest @ ..] => first.union(Self::of(rest)),
        }
    }
}

/// The three parts of a name such as gfx90a: 9, 0 and 10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IsaVersion {
    /// The generation.
    pub major: u8,
    /// The family within the generation.
    pub minor: u8,
    /// The member of the family.
    pub stepping: u8,
}

/// An AMD GPU, or a generic target that covers several.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Processor {
    /// The name that `-mcpu` takes.
    pub name: &'static str,
    /// Older names of the same processor.
    pub aliases: &'static [&'static str],
    /// The low byte of a code object's `e_flags`.
    pub elf_machine: u8,
    /// The instruction set.
    pub version: IsaVersion,
    /// How many SGPRs the command processor can initialise.
    pub max_user_sgprs: u32,
    /// How many waves an execution unit holds at most.
    pub max_waves_per_eu: u32,
    /// What it has by default.
    pub features: Features,
}

/// The processor that took the place of those in [`RETIRED`].
pub(super) const SUCCESSOR: &str = "gfx942";

const fn early_gfx942(name: &'static str, elf_machine: u8, stepping: u8) -> Processor {
    let mut index = 0;
    while !PROCESSORS[index].name.eq_ignore_ascii_case(SUCCESSOR) {
        index += 1;
    }
    let version = IsaVersion { stepping, ..PROCESSORS[index].version };
    Processor { name, elf_machine, version, ..PROCESSORS[index] }
}

/// Processors that LLVM has dropped but that shipped binaries still name.
static RETIRED: [Processor; 2] = [early_gfx942("gfx940", 0x40, 0), early_gfx942("gfx941", 0x4b, 1)];

/// What LLVM assumes without `-mcpu`: gfx7, with no name.
static UNSPECIFIED: Processor = Processor {
    name: "",
    aliases: &[],
    elf_machine: 0,
    version: IsaVersion { major: 7, minor: 0, stepping: 0 },
    max_user_sgprs: 16,
    max_waves_per_eu: 10,
    features: Features::empty(),
};

impl Processor {
    /// Every processor of LLVM 22, oldest first, then the retired ones.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        PROCESSORS.iter().chain(&RETIRED)
    }

    /// The processor with this name or alias, in either letter case. It may be retired.
    pub fn by_name(name: &str) -> Option<&'static Self> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        Self::all().find(|processor| matches(&processor.name) || processor.aliases.iter().any(matches))
    }

    /// The processor that a code object's `e_flags` name.
    pub fn by_elf_flags(e_flags: u32) -> Option<&'static Self> {
        Self::all().find(|processor| processor.elf_machine == e_flags as u8)
    }

    /// What LLVM compiles for when it is given no processor, or one that it does not know.
    pub fn unspecified() -> &'static Self {
        &UNSPECIFIED
    }

    /// Whether this is a real processor or family, as opposed to [`Self::unspecified`].
    pub fn is_specified(&self) -> bool {
        !self.name.is_empty()
    }

    /// Whether LLVM no longer compiles for it.
    pub fn is_retired(&self) -> bool {
        RETIRED.iter().any(|retired| retired.name == self.name)
    }

    /// Whether it has all of `features` by default.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_specified() { self.name } else { "generic" })
    }
}
