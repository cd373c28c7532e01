//! What is known about the registers at one point of a kernel, and how an instruction changes it.

use super::Gap;
use crate::isa::{Address, Effect, File, Instruction, Operand, Register, Registers};
use crate::limits::MAX_TRACKED_VALUES;

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// On some path, the low half of the kernarg pointer plus an offset, which may be unknown.
    Pointer(Option<i32>),
    /// On every path, this constant.
    Constant(i32),
    /// On every path, the low half of the address of this byte of the kernel.
    Code(i32),
}

use Value::{Code, Constant, Pointer};

/// What a register holds that may have come from either of two.
fn either(first: Option<Value>, second: Option<Value>) -> Option<Value> {
    match (first, second) {
        _ if first == second => first,
        (Some(Pointer(_)), Some(Pointer(_))) => Some(Pointer(None)),
        (pointer @ Some(Pointer(_)), _) | (_, pointer @ Some(Pointer(_))) => pointer,
        _ => None,
    }
}

fn sum(first: Option<Value>, second: Option<Value>) -> Option<Value> {
    match (first, second) {
        (Some(value), Some(Constant(step))) | (Some(Constant(step)), Some(value)) => Some(match value {
            Pointer(offset) => Pointer(offset.map(|offset| offset.wrapping_add(step))),
            Constant(constant) => Constant(constant.wrapping_add(step)),
            Code(position) => Code(position.wrapping_add(step)),
        }),
        (Some(Pointer(_)), _) | (_, Some(Pointer(_))) => Some(Pointer(None)),
        _ => None,
    }
}

/// A register, or one lane of a VGPR, where compilers spill SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    register: Register,
    lane: Option<u8>,
}

impl From<Register> for Slot {
    fn from(register: Register) -> Self {
        Self { register, lane: None }
    }
}

/// The values that an instruction writes. Of wider results nothing is known.
type Results = [Option<(Slot, Value)>; 2];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Sorted by slot. There are seldom more than two, unless constants are tracked.
    values: Vec<(Slot, Value)>,
    pointer_count: usize,
    tracks_constants: bool,
    /// Whether every path has accessed global memory.
    pub has_accessed_memory: bool,
    /// Whether some path has changed what VGPR numbers mean.
    is_reindexed: bool,
}

impl State {
    pub fn new(pointer: Register, tracks_constants: bool) -> Self {
        let values = vec![(pointer.into(), Pointer(Some(0)))];
        Self { values, pointer_count: 1, tracks_constants, has_accessed_memory: false, is_reindexed: false }
    }

    pub fn pointer_count(&self) -> usize {
        self.pointer_count
    }

    /// Takes in the state of another path, and returns whether that changed anything.
    pub fn merge(&mut self, other: &Self) -> bool {
        if self == other {
            return false;
        }
        let mut slots: Vec<_> = self.values.iter().chain(&other.values).map(|&(slot, _)| slot).collect();
        slots.sort();
        slots.dedup();
        let values = slots.into_iter().filter_map(|slot| Some((slot, either(self.get(slot), other.get(slot))?)));
        let mut merged = Self {
            values: values.collect(),
            has_accessed_memory: self.has_accessed_memory && other.has_accessed_memory,
            is_reindexed: self.is_reindexed || other.is_reindexed,
            ..*self
        };
        merged.pointer_count = merged.pointers().count();
        std::mem::replace(self, merged) != *self
    }

    /// The first dword of a source.
    pub fn source(&self, instruction: &Instruction, position: usize) -> Option<Value> {
        self.dword(instruction.source(position)?, 0)
    }

    /// `None` if the address is not in the segment, and `Some(None)` if it is at an unknown offset.
    pub fn segment_offset(&self, address: &Address) -> Option<Option<i32>> {
        let index = address.index.map_or(Some(Constant(0)), |index| self.get(index.into()));
        match sum(sum(self.get(address.base.into()), index), Some(Constant(address.offset)))? {
            Pointer(offset) => Some(offset.filter(|_| address.is_plain_sum)),
            Constant(_) | Code(_) => None,
        }
    }

    /// Applies an instruction that ends at `next`, and returns why it hid the pointer, if it did.
    pub fn execute(&mut self, instruction: &Instruction, next: usize) -> Option<Gap> {
        let second = instruction.second_half();
        let mut gap = self.escape(instruction).or_else(|| self.escape(second.as_ref()?));
        let results = self.results(instruction, next);
        let second_results = second.map(|second| (second, self.results(&second, next)));
        self.write(instruction, results);
        if let Some((second, results)) = second_results {
            self.write(&second, results);
        }
        if self.is_reindexed {
            self.retain(|slot, value| slot.register.file == File::Scalar || matches!(value, Pointer(_)));
            gap = gap.or(self.pointers().any(|slot| slot.register.file != File::Scalar).then_some(Gap::Reindexed));
        }
        gap
    }

    fn escape(&self, instruction: &Instruction) -> Option<Gap> {
        let reads = |lanes_too: bool| {
            instruction.sources().any(|source| match source {
                Operand::Registers(registers) => {
                    self.pointers().any(|slot| registers.contains(slot.register) && (lanes_too || slot.lane.is_none()))
                }
                _ => false,
            })
        };
        match instruction.effect() {
            Effect::Other | Effect::Pack => reads(false).then_some(Gap::Computed),
            Effect::Store | Effect::Atomic | Effect::Local => reads(true).then_some(Gap::Stored),
            Effect::Call => self.pointers().any(|slot| slot.lane.is_none()).then_some(Gap::Call),
            _ => None,
        }
    }

    fn results(&self, instruction: &Instruction, next: usize) -> Results {
        let Some(Registers { first, count }) = instruction.destination() else { return [None; 2] };
        let source = |position| self.source(instruction, position);
        let value = match instruction.effect() {
            Effect::Copy | Effect::Select => {
                let dword = |position, step| self.dword(instruction.source(position)?, step);
                let other = usize::from(instruction.effect() == Effect::Select);
                let result = |step| Some((first.plus(step).into(), either(dword(0, step), dword(other, step))?));
                return [result(0), if count > 1 { result(1) } else { None }];
            }
            Effect::Add => instruction.sources().map(|operand| self.dword(operand, 0)).reduce(sum).flatten(),
            Effect::ShiftAdd => match (source(0), source(1)) {
                (value, Some(Constant(0))) => sum(value, source(2)),
                (Some(Constant(value)), Some(Constant(shift))) => {
                    sum(Some(Constant(value.wrapping_shl(shift.cast_unsigned()))), source(2))
                }
                (value, _) => sum(sum(value, None), source(2)),
            },
            Effect::Displace => (0..3).map(|position| sum(source(position), None)).fold(None, sum),
            Effect::ReadLane => match instruction.source(0) {
                Some(Operand::Registers(vector)) => {
                    either(self.get(Slot { register: vector.first, lane: lane(instruction) }), source(0))
                }
                _ => None,
            },
            Effect::WriteLane => {
                let slot = Slot { register: first, lane: lane(instruction) };
                let value = source(0).filter(|value| slot.lane.is_some() || matches!(value, Pointer(_)));
                return [value.map(|value| (slot, value)), None];
            }
            Effect::ProgramCounter => i32::try_from(next).ok().map(Code),
            _ => None,
        };
        [value.map(|value| (first.into(), value)), None]
    }

    fn write(&mut self, instruction: &Instruction, results: Results) {
        let written = [instruction.destination(), instruction.mask_destination()];
        let is_written = |slot: Slot| written.iter().flatten().any(|registers| registers.contains(slot.register));
        match instruction.effect() {
            Effect::WriteLane => {
                let lane = lane(instruction);
                self.retain(|slot, _| !is_written(slot) || slot.lane.is_some() && slot.lane != lane);
            }
            Effect::Call => self.retain(|slot, value| matches!(value, Pointer(_)) && !is_written(slot)),
            // Lanes outlive a write of the whole register, which is how they come back from scratch memory.
            _ => self.retain(|slot, _| !is_written(slot) || slot.lane.is_some()),
        }
        self.is_reindexed |= instruction.effect() == Effect::Reindex;
        for (slot, value) in results.into_iter().flatten() {
            self.set(slot, value);
        }
        if let (Effect::Copy, Some(to)) = (instruction.effect(), written[0])
            && let Some(Operand::Registers(from)) = instruction.source(0)
            && from.first.file != File::Scalar
            && to.first.file != File::Scalar
        {
            self.copy_lanes(from.first, to.first);
        }
    }

    fn copy_lanes(&mut self, from: Register, to: Register) {
        let lanes = self.values.iter().filter(|(slot, _)| slot.register == from && slot.lane.is_some());
        let lanes: Vec<_> = lanes.map(|&(slot, value)| (Slot { register: to, ..slot }, value)).collect();
        self.retain(|slot, _| slot.register != to || slot.lane.is_none());
        for (slot, value) in lanes {
            self.set(slot, value);
        }
    }

    fn dword(&self, operand: Operand, step: u8) -> Option<Value> {
        match operand {
            Operand::Registers(registers) => self.get(registers.first.plus(step).into()),
            Operand::Constant(constant) => Some(Constant((constant >> (32 * step)) as i32)),
            Operand::Special => None,
        }
    }

    fn pointers(&self) -> impl Iterator<Item = Slot> {
        self.values.iter().filter(|(_, value)| matches!(value, Pointer(_))).map(|&(slot, _)| slot)
    }

    fn get(&self, slot: Slot) -> Option<Value> {
        self.values.binary_search_by_key(&slot, |&(slot, _)| slot).ok().map(|index| self.values[index].1)
    }

    fn set(&mut self, slot: Slot, value: Value) {
        let has_room = self.values.len() < MAX_TRACKED_VALUES;
        if matches!(value, Pointer(_)) || has_room && (self.tracks_constants || matches!(value, Code(_))) {
            self.retain(|other, _| other != slot);
            self.values.insert(self.values.partition_point(|&(other, _)| other < slot), (slot, value));
            self.pointer_count += usize::from(matches!(value, Pointer(_)));
        }
    }

    fn retain(&mut self, keep: impl Fn(Slot, Value) -> bool) {
        self.values.retain(|&(slot, value)| {
            let is_kept = keep(slot, value);
            self.pointer_count -= usize::from(!is_kept && matches!(value, Pointer(_)));
            is_kept
        });
    }
}

/// The lane that `v_readlane_b32` or `v_writelane_b32` names, if it is a constant.
fn lane(instruction: &Instruction) -> Option<u8> {
    match instruction.source(1)? {
        Operand::Constant(lane) => u8::try_from(lane).ok(),
        _ => None,
    }
}
