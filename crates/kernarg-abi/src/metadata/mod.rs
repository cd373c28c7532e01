//! The HSA metadata of a code object: what the runtime knows about each kernel and its arguments.
//!
//! Strings borrow from the note they were decoded from. Keys that have no field here are skipped.

mod decode;
mod encode;
mod tree;

use std::borrow::Cow;

pub use decode::{DecodeError, Reader};

use crate::KernelFacts;
use crate::hidden::{self, HiddenArg};
use crate::layout::Layout;

/// The owner of the ELF note that holds the metadata.
pub const NOTE_NAME: &[u8] = b"AMDGPU";
/// The type of that note, `NT_AMDGPU_METADATA`.
pub const NOTE_TYPE: u32 = 32;

/// What the runtime does with an argument: its `.value_kind`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// Bytes, copied as they are.
    #[default]
    ByValue,
    /// A pointer to memory.
    GlobalBuffer,
    /// A pointer to LDS that is allocated at launch.
    DynamicSharedPointer,
    /// An OpenCL sampler.
    Sampler,
    /// An OpenCL image.
    Image,
    /// An OpenCL pipe.
    Pipe,
    /// An OpenCL device queue.
    Queue,
    /// A field that the runtime fills in.
    Hidden(HiddenArg),
    /// A kind that LLVM 22 does not have, or none at all.
    Unknown,
}

impl ValueKind {
    const EXPLICIT: [Self; 7] = [
        Self::ByValue,
        Self::GlobalBuffer,
        Self::DynamicSharedPointer,
        Self::Sampler,
        Self::Image,
        Self::Pipe,
        Self::Queue,
    ];

    /// The kind with this spelling.
    pub fn from_name(name: &str) -> Self {
        let explicit = Self::EXPLICIT.into_iter().find(|kind| kind.name() == name);
        explicit.or_else(|| HiddenArg::from_kind(name).map(Self::Hidden)).unwrap_or(Self::Unknown)
    }

    /// Its spelling in the metadata.
    pub fn name(self) -> &'static str {
        match self {
            Self::ByValue => "by_value",
            Self::GlobalBuffer => "global_buffer",
            Self::DynamicSharedPointer => "dynamic_shared_pointer",
            Self::Sampler => "sampler",
            Self::Image => "image",
            Self::Pipe => "pipe",
            Self::Queue => "queue",
            Self::Hidden(arg) => arg.kind(),
            Self::Unknown => "unknown",
        }
    }
}

/// An entry of `.args`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arg<'a> {
    /// `.offset`, in the segment.
    pub offset: u64,
    /// `.size`, in bytes.
    pub size: u64,
    /// `.value_kind`.
    pub kind: ValueKind,
    /// `.name`.
    pub name: Option<Cow<'a, str>>,
    /// `.type_name`, in the source language.
    pub type_name: Option<Cow<'a, str>>,
    /// `.address_space` of a pointer, such as `global`.
    pub address_space: Option<Cow<'a, str>>,
    /// `.access`, as declared for an image or pipe.
    pub access: Option<Cow<'a, str>>,
    /// `.actual_access`, as the compiler found it.
    pub actual_access: Option<Cow<'a, str>>,
    /// `.pointee_align` of an LDS pointer.
    pub pointee_align: Option<u64>,
    /// `.is_const`.
    pub is_const: bool,
    /// `.is_restrict`.
    pub is_restrict: bool,
    /// `.is_volatile`.
    pub is_volatile: bool,
    /// `.is_pipe`.
    pub is_pipe: bool,
}

/// An entry of `amdhsa.kernels`. Hand-written metadata may lack any key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// `.name`.
    pub name: Cow<'a, str>,
    /// `.symbol`: that of the descriptor.
    pub symbol: Cow<'a, str>,
    /// `.args`, hidden ones included.
    pub args: Vec<Arg<'a>>,
    /// `.kernarg_segment_size`.
    pub kernarg_segment_size: Option<u64>,
    /// `.kernarg_segment_align`.
    pub kernarg_segment_align: Option<u64>,
    /// `.group_segment_fixed_size`.
    pub group_segment_fixed_size: Option<u64>,
    /// `.private_segment_fixed_size`.
    pub private_segment_fixed_size: Option<u64>,
    /// `.wavefront_size`.
    pub wavefront_size: Option<u64>,
    /// `.max_flat_workgroup_size`.
    pub max_flat_workgroup_size: Option<u64>,
    /// `.sgpr_count`.
    pub sgpr_count: Option<u64>,
    /// `.vgpr_count`.
    pub vgpr_count: Option<u64>,
    /// `.agpr_count`.
    pub agpr_count: Option<u64>,
}

impl<'a> Kernel<'a> {
    /// The part of a kernel's entry that its signature decides.
    ///
    /// `described` has the kind, name and so on of each parameter; offsets and sizes are filled in here. Hidden
    /// parameters are dropped, so that each hidden argument is listed once.
    pub fn new(name: Cow<'a, str>, facts: &KernelFacts, described: impl IntoIterator<Item = Arg<'a>>) -> Self {
        let layout = Layout::of_code_object(facts);
        let described = described.into_iter().chain(std::iter::repeat_with(Arg::default));
        let explicit =
            facts.args.iter().zip(&layout.args).zip(described).filter(|((arg, _), _)| facts.is_explicit(arg));
        let explicit = explicit.map(|((_, slot), arg)| Arg { offset: slot.offset, size: slot.size, ..arg });
        let hidden = hidden::listed(facts).into_iter().map(|(arg, offset)| Arg {
            offset: layout.hidden.offset.saturating_add(offset),
            size: arg.size(),
            kind: ValueKind::Hidden(arg),
            ..Arg::default()
        });
        Self {
            symbol: format!("{name}{}", crate::descriptor::SYMBOL_SUFFIX).into(),
            name,
            args: explicit.chain(hidden).collect(),
            kernarg_segment_size: Some(layout.size),
            kernarg_segment_align: Some(layout.align),
            wavefront_size: Some(facts.target.wave_size().into()),
            ..Self::default()
        }
    }
}

/// The contents of a metadata note.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata<'a> {
    /// `amdhsa.version`.
    pub version: Option<[u64; 2]>,
    /// `amdhsa.target`, such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub target: Option<Cow<'a, str>>,
    /// `amdhsa.kernels`.
    pub kernels: Vec<Kernel<'a>>,
}

/// An argument's `.name` without the suffix that Clang gives a pointer when it moves it to the global address space.
pub fn name_in_source(name: &str) -> &str {
    name.strip_suffix(".coerce").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Argument, ImplicitInputs, Target};

    fn sample() -> Metadata<'static> {
        let args = vec![Argument::pointer().inreg(), Argument::hidden(HiddenArg::BlockCountX)];
        let mut facts = KernelFacts::new(Target::from_id("gfx942").unwrap(), args);
        facts.inputs = ImplicitInputs::IMPLICITARG_PTR;
        let out = Arg { name: Some("true".into()), kind: ValueKind::GlobalBuffer, is_const: true, ..Arg::default() };
        let kernels = vec![Kernel::new("a: \"k\"\n".into(), &facts, [out])];
        Metadata { version: Some([1, 2]), target: Some("amdgcn-amd-amdhsa--gfx942".into()), kernels }
    }

    #[test]
    fn a_hidden_parameter_is_listed_once() {
        let args = &sample().kernels[0].args;
        assert_eq!((args.len(), args[1].offset, args[1].kind.name()), (14, 8, "hidden_block_count_x"));
    }

    #[test]
    fn decoding_undoes_encoding() {
        assert_eq!(Metadata::from_msgpack(&sample().to_msgpack()), Ok(sample()));
    }

    #[test]
    fn damaged_notes_are_errors() {
        let note = sample().to_msgpack();
        for length in 0..note.len() {
            assert!(Metadata::from_msgpack(&note[..length]).is_err(), "{length}");
        }
        // A map whose only value claims four billion kernels.
        let lying = [b"\x81\xaeamdhsa.kernels".as_slice(), b"\xdd\xff\xff\xff\xff"].concat();
        assert_eq!(Metadata::from_msgpack(&lying).unwrap_err().offset, 16);
    }

    #[test]
    fn unknown_keys_are_skipped_at_any_depth() {
        let note = [b"\x81\xa1x".as_slice(), &[0x91; 100_000], b"\xcb12345678"].concat();
        assert_eq!(Metadata::from_msgpack(&note), Ok(Metadata::default()));
    }

    #[test]
    fn yaml_keeps_text_as_text() {
        let yaml = sample().to_yaml();
        assert!(yaml.contains("  - .args:\n      - .is_const: true\n        .name: !str \"true\"\n"), "{yaml}");
        assert!(yaml.contains(r#".name: "a: \x22k\x22\x0a""#), "{yaml}");
    }
}
