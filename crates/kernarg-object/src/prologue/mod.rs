//! Judging a compatibility prologue by running it, since hand-written ones vary.
//!
//! The run starts at byte 0 with the registers that old firmware provides. It must arrive at byte 256 with the
//! preloaded dwords in their SGPRs, no load in flight, and every other input as it was.

mod evaluation;

use std::fmt;

use kernarg_abi::descriptor::{BitField, Descriptor};
use kernarg_abi::prologue::SIZE;
use kernarg_abi::user_sgprs::{EntryRegisters, PreloadWindow, UserInput, UserInputs};
use kernarg_abi::{DWORD, Target};

use crate::isa::{Effect, Instruction, Isa, Register};

/// What is wrong with a prologue.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// `s_trap` or `s_endpgm`, then padding.
    #[error("the prologue is `{0}` and padding, so the kernel does not run on firmware that cannot preload")]
    Trap(&'static str),
    /// Padding alone.
    #[error("the prologue is only padding, so on firmware that cannot preload the arguments are never loaded")]
    Nops,
    /// The kernel's body starts at byte 0.
    #[error("the kernel has no prologue, so firmware that preloads skips its first {SIZE} bytes")]
    Missing,
    /// A preload SGPR does not get its dword.
    #[error("the prologue leaves {found} in {register}, where firmware preloads {expected}")]
    WrongValue {
        /// The first such SGPR.
        register: Register,
        /// What it should hold.
        expected: Value,
        /// What it holds.
        found: Value,
    },
    /// An input is overwritten.
    #[error("the prologue overwrites {0}, which is one of the kernel's inputs")]
    Clobbers(Register),
    /// A load may still be in flight.
    #[error("the prologue does not wait for its load into {0}")]
    NoWait(Register),
    /// The run stops, loops or leaves elsewhere.
    #[error("the prologue does not reach byte {SIZE}: {0}")]
    NoArrival(String),
    /// It may be sound.
    #[error("the prologue cannot be judged: {0}")]
    Undecided(String),
}

/// What a register holds during the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// What this register held at the start.
    Initial(Register),
    /// A constant.
    Constant(i64),
    /// The dword at this byte of the kernarg segment.
    Argument(i64),
    /// The low half of the kernarg pointer, plus a constant other than 0.
    Displaced(i64),
    /// The result of some other computation or load.
    Other,
    /// Something read through a computed address, which could be the segment's.
    Unknown,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Initial(register) => write!(f, "what {register} held at entry"),
            Self::Constant(constant) => write!(f, "the constant {constant}"),
            Self::Argument(offset) => write!(f, "bytes {offset}..{} of the segment", offset + DWORD as i64),
            Self::Displaced(_) | Self::Other | Self::Unknown => write!(f, "a value that is not an argument"),
        }
    }
}

/// Checks the prologue at the start of `code`, for a kernel with this descriptor that preloads.
pub fn evaluate(code: &[u8], descriptor: &Descriptor, target: &Target) -> Result<(), Fault> {
    let Some(isa) = Isa::of(target.processor.name) else {
        return Err(Fault::Undecided(format!("the instructions of {} are not decoded", target.processor)));
    };
    if code.len() <= SIZE {
        return Err(Fault::Missing);
    }
    if let Some(fault) = placeholder(isa, code) {
        return Err(fault);
    }
    let entry = descriptor.entry_registers(target.processor);
    let extra_inputs = descriptor.get(BitField::WORKGROUP_INFO) + descriptor.get(BitField::PRIVATE_SEGMENT);
    let input_sgprs = entry.initialised_sgprs(target) + extra_inputs as u32;
    evaluation::judge(isa, code, entry, input_sgprs)
}

/// [`Fault::Trap`] or [`Fault::Nops`], if the prologue is one of those that LLVM 18 and 19 write.
pub fn placeholder(isa: Isa, code: &[u8]) -> Option<Fault> {
    let prologue = code.get(..SIZE).filter(|_| code.len() > SIZE)?;
    let mut names = prologue.chunks(DWORD as usize).map(|word| isa.decode(word).map(|found| found.name()));
    let fault = match names.next()?? {
        "s_nop" => Fault::Nops,
        name @ ("s_trap" | "s_endpgm") => Fault::Trap(name),
        _ => return None,
    };
    names.all(|name| name == Some("s_nop")).then_some(fault)
}

/// The registers for which `code` starts with LLVM's prologue, loading from byte 0.
///
/// Outside HSA no descriptor says which they are. Inputs other than the kernarg pointer are stand-ins of the right size.
pub fn registers_of_llvm_prologue(isa: Isa, code: &[u8]) -> Option<EntryRegisters> {
    use UserInput::{DispatchId, DispatchPtr, KernargSegmentPtr, QueuePtr};
    let is_load = |found: &Instruction| matches!(found.effect(), Effect::Load(_));
    let loads = code.get(..SIZE)?.chunks(2 * DWORD as usize).map_while(|bytes| isa.decode(bytes).filter(is_load));
    let length = loads.filter_map(|load| load.destination()).map(|sgprs| u32::from(sgprs.count)).sum();
    let mut candidates = (0..1 << 3).map(|choice| {
        let optional = [DispatchPtr, QueuePtr, DispatchId].into_iter().enumerate();
        let chosen = optional.filter(|(bit, _)| choice >> bit & 1 != 0).map(|(_, input)| input);
        let inputs: UserInputs = chosen.chain([KernargSegmentPtr]).collect();
        let (preload, user_sgpr_count) = (PreloadWindow { offset: 0, length }, inputs.sgprs() + length);
        EntryRegisters { inputs, preload, user_sgpr_count, workgroup_ids: [false; 3], workitem_ids: 1 }
    });
    candidates.find(|entry| {
        kernarg_abi::prologue::Prologue::new(entry).is_some_and(|prologue| code.starts_with(&prologue.machine_code()))
    })
}
