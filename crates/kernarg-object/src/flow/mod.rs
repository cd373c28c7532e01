//! The kernarg loads that a kernel executes, found by following the kernarg pointer through its machine code.
//!
//! The walk starts where preloading firmware enters and takes every branch both ways. It tracks the low half of the
//! pointer through copies, sums, selects and spills to VGPR lanes. A load counts if its address may come from the
//! pointer, once however often it runs. Where the pointer goes out of sight, the result says so.

mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use kernarg_abi::user_sgprs::UserInput;
use kernarg_abi::{Target, prologue};

use crate::Kernel;
use crate::isa::{Effect, Format, Instruction, Isa, Register};
use crate::limits::{MAX_TRACKED_VALUES, MAX_VISITS_PER_INSTRUCTION};
use state::{State, Value};

/// An instruction that reads the kernarg segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// Where it is, in bytes from the start of the kernel.
    pub position: usize,
    /// Its mnemonic.
    pub name: &'static str,
    /// Whether it goes through the scalar cache.
    pub is_scalar: bool,
    /// The first byte that it reads, unless that varies.
    pub offset: Option<i64>,
    /// How many bytes it reads.
    pub size: u8,
    /// Whether it can run before the kernel's first access to global memory.
    pub is_early: bool,
}

impl Load {
    /// The bytes of the segment that it reads, if they are known.
    pub fn bytes(&self) -> Option<Range<u64>> {
        let start = u64::try_from(self.offset?).ok()?;
        Some(start..start + u64::from(self.size))
    }
}

/// Why there may be more loads than were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Gap {
    /// Callees are not followed.
    #[error("a function is called while registers hold the kernarg pointer")]
    Call,
    /// Memory is not tracked.
    #[error("the kernarg pointer is stored to memory")]
    Stored,
    /// The pointer goes into an instruction that is not a copy, a sum or a select.
    #[error("the kernarg pointer goes into a computation that is not followed")]
    Computed,
    /// Register numbers no longer name the same VGPRs.
    #[error("a VGPR holds the kernarg pointer while VGPRs are indexed")]
    Reindexed,
    /// The next instruction is unknown.
    #[error("a jump has a computed target, or leaves the kernel")]
    Jump,
    /// The decoder does not know an instruction.
    #[error("an instruction cannot be decoded")]
    Undecodable,
    /// One of the [`limits`](crate::limits) was reached.
    #[error("the code is too tangled to follow")]
    TooComplex,
}

/// What following the pointer found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loads {
    /// The loads, in the order of the code.
    pub found: Vec<Load>,
    /// The first position at which the pointer went out of sight, and why.
    pub gap: Option<(usize, Gap)>,
}

/// How much work to spend on offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offsets {
    /// Only those that are written in the instructions.
    Immediate,
    /// Also those that are constants in registers.
    All,
}

/// The loads that `kernel` executes on firmware that preloads. `None` if its code is missing or cannot be decoded.
pub fn kernarg_loads(kernel: &Kernel, target: &Target, offsets: Offsets) -> Option<Loads> {
    let Some(pointer) = kernel.entry.inputs.sgprs_of(UserInput::KernargSegmentPtr) else {
        return Some(Loads::default());
    };
    let (isa, code) = (Isa::of(target.processor.name)?, kernel.code?.bytes);
    let start = if kernel.entry.preload.length != 0 && target.needs_prologue() { prologue::SIZE } else { 0 };
    Some(follow(isa, code, start, Register::scalar(pointer.start as u16), offsets))
}

/// The first scalar kernarg load whose own immediate offset is `limit` or more.
///
/// Nearly every kernel lacks even the bytes of one, so this is far quicker than [`kernarg_loads`].
pub fn scalar_load_past(kernel: &Kernel, target: &Target, limit: u64) -> Option<Load> {
    let (isa, code) = (Isa::of(target.processor.name)?, kernel.code?.bytes);
    let is_past = |offset: i64| u64::try_from(offset).is_ok_and(|offset| offset >= limit);
    let is_suspect = |position: usize| {
        let address = isa.decode(&code[position..]).and_then(|load| load.address());
        address.is_some_and(|address| is_past(address.offset.into()))
    };
    isa.possible_scalar_loads(code).find(|&position| is_suspect(position))?;
    let mut loads = kernarg_loads(kernel, target, Offsets::Immediate)?.found.into_iter();
    loads.find(|load| load.is_scalar && load.offset.is_some_and(is_past) && is_suspect(load.position))
}

/// The loads through the pointer whose low half is in `pointer` when `code` is entered at byte `start`.
pub fn follow(isa: Isa, code: &[u8], start: usize, pointer: Register, offsets: Offsets) -> Loads {
    // Tracking constants is several times slower, and most kernels have no load that needs it.
    let loads = Walk::new(isa, code).run(start, State::new(pointer, false));
    if offsets == Offsets::All && loads.found.iter().any(|load| load.offset.is_none()) {
        return Walk::new(isa, code).run(start, State::new(pointer, true));
    }
    loads
}

struct Walk<'a> {
    isa: Isa,
    code: &'a [u8],
    /// What is known at each position that a branch leads to.
    states: BTreeMap<usize, State>,
    /// Those whose state has changed. Taking the lowest first visits most code once.
    pending: BTreeSet<usize>,
    loads: BTreeMap<usize, Load>,
    gap: Option<(usize, Gap)>,
    visits_left: usize,
}

impl<'a> Walk<'a> {
    fn new(isa: Isa, code: &'a [u8]) -> Self {
        let visits_left = code.len().div_ceil(4) * MAX_VISITS_PER_INSTRUCTION;
        Self {
            isa,
            code,
            states: <_>::default(),
            pending: <_>::default(),
            loads: <_>::default(),
            gap: None,
            visits_left,
        }
    }

    fn run(mut self, start: usize, state: State) -> Loads {
        self.reach(start, start as i64, &state);
        while let Some(position) = self.pending.pop_first() {
            self.run_block(position);
        }
        Loads { found: self.loads.into_values().collect(), gap: self.gap }
    }

    /// Runs to the next branch or branch target, or until no register holds the pointer.
    fn run_block(&mut self, mut position: usize) {
        let mut state = self.states[&position].clone();
        let end = self.states.range(position + 1..).next().map_or(self.code.len(), |(&next, _)| next);
        while position < end {
            let Some(instruction) = self.isa.decode(&self.code[position..]) else {
                return self.lose(position, Gap::Undecodable);
            };
            if self.visits_left == 0 || state.pointer_count() > MAX_TRACKED_VALUES {
                return self.lose(position, Gap::TooComplex);
            }
            self.visits_left -= 1;
            let next = position + instruction.size();
            match instruction.effect() {
                Effect::End => return,
                Effect::Branch | Effect::ConditionalBranch | Effect::Jump => {
                    return self.branch(position, &instruction, &state);
                }
                Effect::Load(_) | Effect::Store | Effect::Atomic => self.access(position, &instruction, &mut state),
                _ => {}
            }
            if let Some(gap) = state.execute(&instruction, next) {
                self.lose(position, gap);
            }
            if state.pointer_count() == 0 {
                return;
            }
            position = next;
        }
        self.fall_through(position, &state);
    }

    fn branch(&mut self, position: usize, instruction: &Instruction, state: &State) {
        let next = position + instruction.size();
        match (instruction.branch_distance(), state.source(instruction, 0)) {
            (Some(distance), _) => self.reach(position, distance.saturating_add(next as i64), state),
            (None, Some(Value::Code(target))) if instruction.effect() == Effect::Jump => {
                self.reach(position, target.into(), state);
            }
            _ => self.lose(position, Gap::Jump),
        }
        if instruction.effect() == Effect::ConditionalBranch {
            self.fall_through(next, state);
        }
    }

    fn access(&mut self, position: usize, instruction: &Instruction, state: &mut State) {
        let offset = instruction.address().and_then(|address| state.segment_offset(&address));
        let (Effect::Load(size), Some(offset)) = (instruction.effect(), offset) else {
            state.has_accessed_memory = true;
            return;
        };
        let (name, is_scalar) = (instruction.name(), instruction.format() == Format::Smem);
        let offset = offset.map(i64::from);
        let load =
            self.loads.entry(position).or_insert(Load { position, name, is_scalar, offset, size, is_early: false });
        load.offset = load.offset.filter(|_| load.offset == offset);
        load.is_early |= !state.has_accessed_memory;
    }

    /// Code that cannot be reached may end without `s_endpgm`.
    fn fall_through(&mut self, position: usize, state: &State) {
        if position < self.code.len() {
            self.reach(position, position as i64, state);
        }
    }

    fn reach(&mut self, from: usize, target: i64, state: &State) {
        let Some(target) = usize::try_from(target).ok().filter(|&target| target <= self.code.len()) else {
            return self.lose(from, Gap::Jump);
        };
        let has_changed = match self.states.get_mut(&target) {
            Some(known) => known.merge(state),
            None => self.states.insert(target, state.clone()).is_none(),
        };
        if has_changed {
            self.pending.insert(target);
        }
    }

    fn lose(&mut self, position: usize, gap: Gap) {
        self.gap = Some(self.gap.map_or((position, gap), |first| first.min((position, gap))));
    }
}
