//! Running a prologue on symbolic values, each way that its branches can go.

use std::collections::{BTreeMap, BTreeSet};

use kernarg_abi::DWORD;
use kernarg_abi::prologue::SIZE;
use kernarg_abi::user_sgprs::{EntryRegisters, UserInput};

use super::{Fault, Value};
use crate::isa::{Effect, File, Format, Instruction, Isa, Operand, Register, Registers};

/// A straight run is at most 64 instructions. This leaves room for several branches, and ends loops.
const MAX_STEPS: usize = 4096;
/// The field of `s_waitcnt` that counts scalar loads. They return in any order, so only zero waits for a given one.
const LGKM_COUNT: i64 = 0xf00;
/// The bits of a pointer's high half that hold an address.
const HIGH_ADDRESS_BITS: i64 = 0xffff;

/// Runs the prologue of a kernel whose SGPRs below `input_sgprs` are initialised.
pub fn judge(isa: Isa, code: &[u8], entry: EntryRegisters, input_sgprs: u32) -> Result<(), Fault> {
    Evaluation { isa, code, entry, input_sgprs, runs: vec![Run::default()], has_forked: false }.judge()
}

/// One way through the prologue.
#[derive(Clone, Default)]
struct Run {
    position: i64,
    written: BTreeMap<Register, Value>,
    in_flight: BTreeSet<Register>,
    /// Whether it has done what only a kernel's body does.
    is_body: bool,
}

struct Evaluation<'a> {
    isa: Isa,
    code: &'a [u8],
    entry: EntryRegisters,
    /// The SGPRs below this number hold inputs, preloaded dwords or padding.
    input_sgprs: u32,
    runs: Vec<Run>,
    has_forked: bool,
}

impl Evaluation<'_> {
    fn judge(mut self) -> Result<(), Fault> {
        let mut departure = None;
        for _ in 0..MAX_STEPS {
            let Some(mut run) = self.runs.pop() else { break };
            let outcome = match usize::try_from(run.position) {
                Ok(SIZE) => self.check_arrival(&run),
                Ok(position @ ..SIZE) => self.step(&mut run, position).map(|()| self.runs.push(run.clone())),
                _ if run.is_body => Err(Fault::Missing),
                _ => {
                    departure = Some(run.position);
                    Ok(())
                }
            };
            outcome.map_err(|fault| if run.is_body { Fault::Missing } else { fault })?;
        }
        match (departure, self.has_forked) {
            (None, _) if self.runs.is_empty() => Ok(()),
            (None, false) => Err(Fault::NoArrival("it loops".to_owned())),
            (None, true) => Err(Fault::Undecided("it has a loop".to_owned())),
            (Some(target), false) => Err(Fault::NoArrival(format!("it goes on at byte {target}"))),
            // Generated assembly may read its arguments in several ways and join the other entry's path later.
            (Some(target), true) => Err(Fault::Undecided(format!("it tests a condition and goes on at byte {target}"))),
        }
    }

    fn step(&mut self, run: &mut Run, position: usize) -> Result<(), Fault> {
        let stops = |why| Fault::NoArrival(format!("{why} at byte {position}"));
        let instruction = self.isa.decode(&self.code[position..]).ok_or_else(|| stops("there is no instruction"))?;
        run.position += instruction.size() as i64;
        if run.position > SIZE as i64 {
            return Err(Fault::Missing);
        }
        let is_memory =
            matches!(instruction.effect(), Effect::Load(_) | Effect::Store | Effect::Atomic | Effect::Local);
        run.is_body |= is_memory && instruction.format() != Format::Smem;
        match (instruction.effect(), instruction.name(), instruction.branch_distance()) {
            (Effect::End, ..) | (_, "s_trap", _) => return Err(stops("it ends the kernel")),
            (Effect::Branch, _, Some(distance)) => run.position += distance,
            (Effect::ConditionalBranch, _, Some(distance)) => {
                self.has_forked = true;
                self.runs.push(Run { position: run.position + distance, ..run.clone() });
            }
            (Effect::Branch | Effect::ConditionalBranch | Effect::Jump | Effect::Call, ..) => {
                return Err(Fault::Undecided(format!("it jumps to a computed address at byte {position}")));
            }
            (_, "s_waitcnt", _) => {
                if matches!(instruction.source(0), Some(Operand::Constant(counts)) if counts & LGKM_COUNT == 0) {
                    run.in_flight.clear();
                }
            }
            _ => self.execute(run, &instruction)?,
        }
        Ok(())
    }

    fn execute(&self, run: &mut Run, instruction: &Instruction) -> Result<(), Fault> {
        let destination = instruction.destination();
        let results = destination.iter().flat_map(|registers| registers.iter().zip(0..));
        let mut results = results
            .map(|(register, step)| Ok((register, self.result(run, instruction, step)?)))
            .collect::<Result<Vec<_>, _>>()?;
        let writes_exec = instruction.name().contains("exec") || instruction.name().starts_with("v_cmpx");
        let exec = writes_exec.then_some(Registers { first: Register::EXEC, count: 2 });
        let others = instruction.mask_destination().into_iter().chain(exec).flat_map(Registers::iter);
        results.extend(others.map(|register| (register, Value::Other)));
        for (register, value) in results {
            // A load that is still in flight may land afterwards.
            if run.in_flight.contains(&register) && run.value(register) != value {
                return Err(Fault::NoWait(register));
            }
            run.written.insert(register, value);
        }
        if matches!(instruction.effect(), Effect::Load(_)) {
            run.in_flight.extend(destination.into_iter().flat_map(Registers::iter));
        }
        Ok(())
    }

    /// The value of dword `step` of an instruction's result.
    fn result(&self, run: &Run, instruction: &Instruction, step: u8) -> Result<Value, Fault> {
        use Value::{Constant, Other, Unknown};
        let source = |position, step| match instruction.source(position) {
            Some(Operand::Registers(registers)) => run.read(registers.first.plus(step)),
            Some(Operand::Constant(constant)) => Ok(Constant(((constant >> (32 * step.min(1))) as i32).into())),
            _ => Ok(Other),
        };
        let is_scalar = |registers: Registers| registers.first.file == File::Scalar;
        if matches!(instruction.effect(), Effect::Load(_)) {
            return self.loaded(run, instruction, step);
        }
        let (first, second) = (source(0, step)?, source(1, step)?);
        let (value, constant) = match (first, second) {
            _ if instruction.effect() == Effect::Copy => return Ok(first),
            (value, Constant(constant)) | (Constant(constant), value)
                if instruction.destination().is_some_and(is_scalar) =>
            {
                (value, constant)
            }
            (Unknown, _) | (_, Unknown) => return Ok(Unknown),
            _ => return Ok(Other),
        };
        let is_high_half = self.pointer().is_some_and(|low| value == Value::Initial(low.plus(1)));
        Ok(match (instruction.effect(), instruction.name(), value) {
            (Effect::Add, ..) | (_, "s_or_b32" | "s_or_b64", _) if constant == 0 => value,
            (Effect::Add, _, Constant(other)) => Constant(other + constant),
            (Effect::Add, ..) if let Some(offset) = self.displacement(value) => match offset + constant {
                0 => self.pointer().map_or(Other, Value::Initial),
                offset => Value::Displaced(offset),
            },
            // The carry of a displaced pointer, and the masking that hand-written kernels start with.
            (_, "s_addc_u32", _) if is_high_half && matches!(constant, 0 | -1) => value,
            (_, "s_and_b32", _) if is_high_half && constant & HIGH_ADDRESS_BITS == HIGH_ADDRESS_BITS => value,
            (.., Unknown) => Unknown,
            _ => Other,
        })
    }

    fn loaded(&self, run: &Run, load: &Instruction, step: u8) -> Result<Value, Fault> {
        let Some(address) = load.address().filter(|_| load.name().starts_with("s_load")) else {
            return Ok(Value::Unknown);
        };
        let (low, high) = (run.read(address.base)?, run.read(address.base.plus(1))?);
        let index = address.index.map_or(Ok(Value::Constant(0)), |index| run.read(index))?;
        let has_high_half = self.pointer().is_some_and(|pointer| high == Value::Initial(pointer.plus(1)));
        Ok(match (self.displacement(low), index) {
            (Some(base), Value::Constant(index)) if has_high_half => {
                // The hardware ignores the two low bits of the address.
                Value::Argument((base + index + i64::from(address.offset) + i64::from(step) * DWORD as i64) & !0b11)
            }
            _ if [low, high, index].iter().any(|part| matches!(part, Value::Other | Value::Unknown)) => Value::Unknown,
            _ => Value::Other,
        })
    }

    fn check_arrival(&self, run: &Run) -> Result<(), Fault> {
        let preloaded = self.entry.preload_sgprs();
        for (number, dword) in preloaded.clone().zip(self.entry.preload.offset..) {
            let register = Register::scalar(number as u16);
            let (expected, found) = (Value::Argument(i64::from(dword) * DWORD as i64), run.value(register));
            if found == Value::Unknown {
                return Err(Fault::Undecided(format!("it loads {register} through a computed address")));
            } else if found != expected {
                return Err(Fault::WrongValue { register, expected, found });
            }
        }
        let is_input = |register: Register| match (register.file, u32::from(register.number)) {
            (File::Scalar, number) => {
                number < preloaded.start
                    || (self.entry.user_sgpr_count.max(preloaded.end)..self.input_sgprs).contains(&number)
                    || Registers { first: Register::EXEC, count: 2 }.contains(register)
            }
            // These processors pack the workitem ids into v0.
            (file, number) => file == File::Vector && number == 0,
        };
        let changed =
            run.written.iter().find(|&(&register, &value)| is_input(register) && value != Value::Initial(register));
        match (changed, run.in_flight.first()) {
            (Some((&register, _)), _) => Err(Fault::Clobbers(register)),
            (None, Some(&register)) => Err(Fault::NoWait(register)),
            (None, None) => Ok(()),
        }
    }

    fn pointer(&self) -> Option<Register> {
        self.entry.inputs.sgprs_of(UserInput::KernargSegmentPtr).map(|sgprs| Register::scalar(sgprs.start as u16))
    }

    /// How far `value` is from the low half of the kernarg pointer.
    fn displacement(&self, value: Value) -> Option<i64> {
        match value {
            Value::Initial(register) if Some(register) == self.pointer() => Some(0),
            Value::Displaced(offset) => Some(offset),
            _ => None,
        }
    }
}

impl Run {
    fn value(&self, register: Register) -> Value {
        self.written.get(&register).copied().unwrap_or(Value::Initial(register))
    }

    fn read(&self, register: Register) -> Result<Value, Fault> {
        if self.in_flight.contains(&register) { Err(Fault::NoWait(register)) } else { Ok(self.value(register)) }
    }
}
