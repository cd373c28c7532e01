//! What a kernel is compiled for: processor, features, runtime, code object version and compiler.

mod processor;
mod table;
mod triple;
mod versions;

use std::fmt;

pub use processor::{Features, IsaVersion, Processor};
pub use triple::{Os, Triple};
pub use versions::{CodeObjectVersion, LlvmVersion, UnsupportedLlvm};

/// A processor or target id that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    /// No LLVM 22 processor has this name.
    #[error("unknown processor {0:?}; those that preload kernel arguments are {list}", list = preloading_names())]
    UnknownProcessor(String),
    /// gfx940 or gfx941.
    #[error("LLVM no longer compiles for {0}; use {successor}", successor = processor::SUCCESSOR)]
    Retired(&'static str),
    /// A part of a target id that is malformed, or that the processor lacks.
    #[error("{processor} has no setting {setting:?}; a target id looks like gfx942:sramecc+:xnack-")]
    UnknownSetting {
        /// The processor's name.
        processor: &'static str,
        /// The part as written.
        setting: String,
    },
}

fn preloading_names() -> String {
    let preloading = Processor::all().filter(|found| found.has(Features::KERNARG_PRELOAD) && !found.is_retired());
    preloading.map(|found| found.name).collect::<Vec<_>>().join(", ")
}

/// The entries of `"target-features"` that switch one of our [`Features`].
const FEATURE_NAMES: [(&str, Features); 12] = [
    ("kernarg-preload", Features::KERNARG_PRELOAD),
    ("architected-flat-scratch", Features::ARCHITECTED_FLAT_SCRATCH),
    ("enable-flat-scratch", Features::ENABLE_FLAT_SCRATCH),
    ("architected-sgprs", Features::ARCHITECTED_SGPRS),
    ("packed-tid", Features::PACKED_WORKITEM_IDS),
    ("user-sgpr-init16-bug", Features::USER_SGPR_PADDING),
    ("wavefrontsize32", Features::WAVE32),
    ("mai-insts", Features::AGPRS),
    ("gfx90a-insts", Features::UNIFIED_REGISTER_FILE),
    ("clusters", Features::CLUSTERS),
    ("cumode", Features::CU_MODE),
    ("globally-addressable-scratch", Features::GLOBAL_SCRATCH),
];

/// Everything outside a kernel that its entry ABI depends on. It prints as a target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The processor.
    pub processor: &'static Processor,
    /// The processor's features, with any changes applied.
    pub features: Features,
    /// Whether the code needs SRAM error correction on or off; `None` runs either way.
    pub sramecc: Option<bool>,
    /// Whether the code needs page fault replay on or off; `None` runs either way.
    pub xnack: Option<bool>,
    /// The runtime.
    pub os: Os,
    /// The format of the code object.
    pub code_object: CodeObjectVersion,
    /// The compiler.
    pub llvm: LlvmVersion,
}

impl Target {
    /// A processor with its default features, on HSA, compiled by LLVM 22 to code object v6.
    pub fn new(processor: &'static Processor) -> Self {
        Self {
            processor,
            features: processor.features,
            sramecc: None,
            xnack: None,
            os: Os::default(),
            code_object: CodeObjectVersion::default(),
            llvm: LlvmVersion::default(),
        }
    }

    /// Reads a target id to compile for, such as `gfx942` or `gfx942:sramecc+:xnack-`, in either letter case.
    pub fn from_id(id: &str) -> Result<Self, TargetError> {
        let target = Self::from_shipped_id(id)?;
        if target.processor.is_retired() { Err(TargetError::Retired(target.processor.name)) } else { Ok(target) }
    }

    /// Like [`Self::from_id`], for reading binaries: retired processors are accepted.
    pub fn from_shipped_id(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.trim().split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::by_name(name).ok_or_else(|| TargetError::UnknownProcessor(name.to_owned()))?;
        let mut target = Self::new(processor);
        for part in parts {
            match part.to_ascii_lowercase().as_str() {
                "xnack+" | "xnack-" if processor.has(Features::XNACK) => target.xnack = Some(part.ends_with('+')),
                "sramecc+" | "sramecc-" if processor.has(Features::SRAMECC) => {
                    target.sramecc = Some(part.ends_with('+'));
                }
                _ => return Err(TargetError::UnknownSetting { processor: processor.name, setting: part.to_owned() }),
            }
        }
        Ok(target)
    }

    /// Reads `-mcpu` or `"target-cpu"` as LLVM does: anything but an exact name is [`Processor::unspecified`].
    /// Only a retired processor is an error.
    pub fn from_llvm_cpu(cpu: &str) -> Result<Self, TargetError> {
        match Processor::by_name(cpu).filter(|found| found.name == cpu || found.aliases.contains(&cpu)) {
            Some(processor) if processor.is_retired() => Err(TargetError::Retired(processor.name)),
            processor => Ok(Self::new(processor.unwrap_or(Processor::unspecified()))),
        }
    }

    /// The target in the `e_flags` of a code object of version 4 or later.
    pub fn from_elf_flags(e_flags: u32) -> Option<Self> {
        // Each setting is two bits: unsupported, any, off, on.
        let setting = |shift: u32| (e_flags >> shift & 2 != 0).then_some(e_flags >> shift & 1 != 0);
        Some(Self { xnack: setting(8), sramecc: setting(10), ..Self::new(Processor::by_elf_flags(e_flags)?) })
    }

    /// Applies `"target-features"` or `-mattr`, such as `+wavefrontsize64,-kernarg-preload`. Later entries win,
    /// and those that do not bear on kernel entry are ignored.
    #[must_use]
    pub fn with_features(mut self, features: &str) -> Self {
        for entry in features.split(',') {
            let on = !entry.starts_with('-');
            match entry.trim_start_matches(['+', '-']) {
                "xnack" if self.has(Features::XNACK) => self.xnack = Some(on),
                "sramecc" if self.has(Features::SRAMECC) => self.sramecc = Some(on),
                "wavefrontsize64" if on => self.features.remove(Features::WAVE32),
                // Switching one size off selects no other.
                "wavefrontsize32" if !on => {}
                name => {
                    if let Some(&(_, feature)) = FEATURE_NAMES.iter().find(|(known, _)| *known == name) {
                        self.features.set(feature, on);
                    }
                }
            }
        }
        self
    }

    /// Whether all of `features` are on.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// 6 for gfx6, up to 12.
    pub fn generation(&self) -> u8 {
        self.processor.version.major
    }

    /// The lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        if self.has(Features::WAVE32) { 32 } else { 64 }
    }

    /// Whether kernel arguments can be preloaded.
    pub fn can_preload(&self) -> bool {
        self.has(Features::KERNARG_PRELOAD)
    }

    /// Whether a kernel that preloads must start with the compatibility prologue. That includes
    /// processors on which preloading was forced on.
    pub fn needs_prologue(&self) -> bool {
        let all_firmware_preloads =
            self.processor.has(Features::KERNARG_PRELOAD) && !self.has(Features::PRELOAD_PROLOGUE);
        self.can_preload() && !all_firmware_preloads
    }

    /// Whether there is a flat address space. gfx6 has none, nor has an unspecified processor outside HSA.
    pub fn has_flat_address_space(&self) -> bool {
        self.generation() >= 7 && (self.processor.is_specified() || self.os == Os::Hsa)
    }

    /// Whether the bases of LDS and scratch in the flat address space are in registers, not in memory.
    pub fn has_aperture_registers(&self) -> bool {
        self.generation() >= 9
    }

    /// Whether the trap handler must be passed the address of the queue. Later ones look it up.
    pub fn traps_through_queue(&self) -> bool {
        self.generation() < 9
    }

    /// Whether an LDS instruction can add its offset to any address. On gfx6 the address must not be negative.
    pub fn has_usable_lds_offsets(&self) -> bool {
        self.generation() >= 7
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn target_ids_are_read_in_either_case_and_printed_canonically() {
        assert_eq!(Target::from_id("GFX942:XNACK-:sramecc+").unwrap().to_string(), "gfx942:sramecc+:xnack-");
        assert_eq!(Target::from_id("fiji").unwrap().to_string(), "gfx803");
        assert!(matches!(Target::from_id("gfx1100:xnack+"), Err(TargetError::UnknownSetting { .. })));
        assert!(Target::from_id("gfx9000").unwrap_err().to_string().contains("gfx90a, "));
    }

    #[test]
    fn retired_processors_are_read_but_not_compiled_for() {
        assert_eq!(
            Target::from_id("gfx940").unwrap_err().to_string(),
            "LLVM no longer compiles for gfx940; use gfx942"
        );
        assert!(Target::from_llvm_cpu("gfx941").is_err());
        assert!(Target::from_shipped_id("gfx941").unwrap().needs_prologue());
        assert_eq!(Target::from_elf_flags(0xe40).unwrap().to_string(), "gfx940:sramecc+:xnack-");
    }

    #[test]
    fn llvm_takes_an_unknown_name_for_no_processor() {
        for cpu in ["", "generic", "GFX942"] {
            assert!(!Target::from_llvm_cpu(cpu).unwrap().processor.is_specified());
        }
    }

    #[test]
    fn features_apply_in_order() {
        let gfx1100 = Target::from_id("gfx1100").unwrap();
        assert_eq!(gfx1100.wave_size(), 32);
        assert_eq!(gfx1100.with_features("+dpp,+wavefrontsize64").wave_size(), 64);
        assert!(gfx1100.with_features("+kernarg-preload").needs_prologue());
        assert!(!gfx1100.with_features("+kernarg-preload,-kernarg-preload").can_preload());
        assert!(!Target::from_id("gfx1250").unwrap().needs_prologue());
    }
}
