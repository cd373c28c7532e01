//! Where divergence starts and where it stops: what AMDGPU says of each instruction on its own.

mod asm;
mod intrinsics;
mod launch;
mod table;

use kernarg_abi::Target;
use kernarg_abi::target::Features;
use kernarg_ir::{
    AttrKind, BinaryOp, Body, CallKind, CallView, CastOp, ConstKind, Entity, InlineAsm, Inst, MetadataOperand, Module,
    Op, Type, Value,
};

pub(super) use self::intrinsics::Callee;
pub(super) use self::launch::Launch;
use super::Source;
use super::arguments::attribute_lists;
use crate::facts::AddressSpace;

/// How an instruction's uniformity comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// It is uniform if its operands are.
    Operands,
    /// It is uniform if this operand is.
    Operand(Value),
    /// It is uniform whatever its operands are.
    Uniform,
    /// It is divergent whatever its operands are.
    Divergent(Source),
}

impl Rule {
    fn divergent_if(condition: bool, source: Source) -> Self {
        if condition { Self::Divergent(source) } else { Self::Operands }
    }

    fn uniform_if(condition: bool) -> Self {
        if condition { Self::Uniform } else { Self::Operands }
    }
}

/// The rules for the instructions of one function.
pub(super) struct Rules<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    /// By [`Global`](kernarg_ir::Global).
    pub callees: &'a [Callee],
    pub target: Target,
    pub launch: Launch,
}

impl Rules<'_> {
    pub fn of(&self, inst: Inst) -> Rule {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        match data.op {
            Op::Load(_) | Op::VaArg => self.of_load(operands[0]),
            Op::AtomicRmw(..) | Op::CmpXchg { .. } => Rule::Divergent(Source::Atomic),
            Op::Cast(CastOp::AddrSpaceCast) => self.of_cast(operands[0], data.ty),
            Op::Call(_) => self.body.call(inst).map_or(Rule::Operands, |call| self.of_call(&call, data.ty)),
            Op::ExtractValue => self.of_member(operands[0], &operands[1..]),
            Op::Binary(BinaryOp::LShr | BinaryOp::AShr) if self.is_lane_in_low_bits(operands[0]) => {
                Rule::uniform_if(self.number(operands[1]).is_some_and(|shift| shift >= self.lane_bits().into()))
            }
            Op::Binary(BinaryOp::And) => self.of_and(operands[0], operands[1]),
            _ => Rule::Operands,
        }
    }

    fn of_load(&self, pointer: Value) -> Rule {
        match self.address_space(self.type_of(pointer)) {
            Some(AddressSpace::PRIVATE) => Rule::Divergent(Source::PrivateLoad),
            Some(AddressSpace::FLAT) => Rule::Divergent(Source::FlatLoad),
            _ => Rule::Operands,
        }
    }

    fn of_cast(&self, pointer: Value, to: Type) -> Rule {
        let spaces = [self.type_of(pointer), to].map(|ty| self.address_space(ty));
        let is_to_flat = spaces == [Some(AddressSpace::PRIVATE), Some(AddressSpace::FLAT)];
        Rule::divergent_if(is_to_flat && self.target.has(Features::GLOBAL_SCRATCH), Source::ScratchAddress)
    }

    fn of_call(&self, call: &CallView<'_>, result: Type) -> Rule {
        match self.of_callee(call, result) {
            // LLVM 22 goes further than its manual, and calls this uniform even when an operand is divergent.
            Rule::Divergent(_) if self.is_declared_no_source(call) => Rule::Operands,
            rule => rule,
        }
    }

    fn is_declared_no_source(&self, call: &CallView<'_>) -> bool {
        let tables = &self.module.tables;
        let lists = attribute_lists(self.module, call);
        lists.iter().any(|&list| tables.has_attr(tables[list].function, AttrKind::NoDivergenceSource))
    }

    fn of_callee(&self, call: &CallView<'_>, result: Type) -> Rule {
        if call.call.kind == CallKind::Invoke {
            return Rule::Divergent(Source::Call);
        }
        if let Some(asm) = self.inline_asm(call) {
            let is_scalar = asm::outputs(self.module, &self.target, asm).all(|output| output.is_scalar);
            // Where a `callbr` goes on still depends on its inputs.
            let branches = call.call.kind == CallKind::CallBr;
            return if is_scalar { Rule::uniform_if(!branches) } else { Rule::Divergent(Source::InlineAsm) };
        }
        let is_wave64 = self.target.wave_size() == 64;
        match (self.callee(call), call.args) {
            (Callee::Plain, _) => Rule::Operands,
            (Callee::Uniform, _) => Rule::Uniform,
            (Callee::Divergent(source), _) => Rule::Divergent(source),
            (Callee::Unknown, _) => Rule::divergent_if(result != Type::VOID, Source::UnknownIntrinsic),
            (Callee::MaskControl, _) => Rule::Divergent(Source::Intrinsic),
            (Callee::WorkitemId(axis), _) => Rule::divergent_if(self.launch.varies_in_wave(axis), Source::WorkitemId),
            (Callee::SwapHalves, _) => Rule::divergent_if(is_wave64, Source::Intrinsic),
            (Callee::PermuteBackwards, _) => {
                // gfx10 and gfx11 permute each half of a wave64 on its own.
                Rule::divergent_if(is_wave64 && matches!(self.target.generation(), 10 | 11), Source::Intrinsic)
            }
            (Callee::Load, &[pointer, ..]) => self.of_load(pointer),
            (Callee::Cast, &[pointer, ..]) => self.of_cast(pointer, result),
            (Callee::ReadRegister, &[name, ..]) => {
                // An `i1` is a lane's own bit of a scalar register.
                Rule::divergent_if(result == Type::I1 || self.names_vector_register(name), Source::Register)
            }
            (Callee::Load | Callee::Cast | Callee::ReadRegister, []) => Rule::Operands,
        }
    }

    /// Some calls return a struct whose members are in registers of both kinds.
    fn of_member(&self, aggregate: Value, indices: &[Value]) -> Rule {
        let (Some(call), &[index]) = (self.call_of(aggregate), indices) else { return Rule::Operands };
        let index = self.number(index).unwrap_or_default() as usize;
        Rule::uniform_if(match self.inline_asm(&call) {
            Some(asm) => {
                let mut members = asm::outputs(self.module, &self.target, asm).filter(|output| output.is_returned);
                members.nth(index).is_some_and(|output| output.is_scalar)
            }
            None => self.callee(&call) == Callee::MaskControl && index == intrinsics::SAVED_MASK_MEMBER,
        })
    }

    /// A mask that clears the lane's number leaves the wave's, which makes the result as uniform as the mask.
    fn of_and(&self, left: Value, right: Value) -> Rule {
        let clears_lane = |mask| launch::trailing_zeros(&self.module.tables, self.body, mask) >= self.lane_bits();
        let mut orders = [(left, right), (right, left)].into_iter();
        let found = orders.find(|&(id, mask)| self.is_lane_in_low_bits(id) && clears_lane(mask));
        found.map_or(Rule::Operands, |(_, mask)| Rule::Operand(mask))
    }

    /// Whether `value` is the workitem id in x, and only its low [`Self::lane_bits`] differ within a wave.
    fn is_lane_in_low_bits(&self, value: Value) -> bool {
        self.launch.waves_tile_x && self.call_of(value).is_some_and(|it| self.callee(&it) == Callee::WorkitemId(0))
    }

    fn lane_bits(&self) -> u32 {
        self.target.wave_size().ilog2()
    }

    fn names_vector_register(&self, operand: Value) -> bool {
        let name = || {
            let Value::Metadata(operand) = operand else { return None };
            let MetadataOperand::Module(metadata) = self.body[operand] else { return None };
            Some(&self.module.tables[self.module.metadata[metadata.as_node()?].tuple().first()?.as_string()?])
        };
        name().is_some_and(|name| matches!(name, [b'v' | b'a', ..]) && !name.starts_with(b"vcc"))
    }

    fn call_of(&self, value: Value) -> Option<CallView<'_>> {
        self.body.call(value.as_inst()?).filter(|call| !matches!(call.call.kind, CallKind::Invoke | CallKind::CallBr))
    }

    fn callee(&self, call: &CallView<'_>) -> Callee {
        call.callee_global(&self.module.tables).map_or(Callee::FUNCTION, |callee| self.callees[callee.index()])
    }

    fn inline_asm(&self, call: &CallView<'_>) -> Option<&InlineAsm> {
        match &self.module.tables[call.callee.as_const()?].kind {
            ConstKind::InlineAsm(asm) => Some(asm),
            _ => None,
        }
    }

    fn number(&self, value: Value) -> Option<u64> {
        self.module.tables.unsigned_of(value.as_const()?)
    }

    fn type_of(&self, value: Value) -> Type {
        self.body.type_of(&self.module.tables, value)
    }

    fn address_space(&self, pointers: Type) -> Option<u32> {
        self.module.tables.address_space(self.module.tables.scalar_type(pointers))
    }
}
