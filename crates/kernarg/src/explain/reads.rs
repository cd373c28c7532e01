//! What one body reads of the kernarg segment, once dead code is gone.

use std::ops::Range;

use hashbrown::HashSet;
use kernarg_ir::analysis::Uses;
use kernarg_ir::{Body, CastOp, Entity, Global, Inst, Module, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::facts::AddressSpace;

/// A pointer is followed to at most this many offsets for each instruction, on average. A loop can step for ever.
const OFFSETS_PER_INST: usize = 4;

/// The instructions that a body keeps after `llc`'s clean-up.
pub(super) struct Liveness {
    insts: Vec<bool>,
    /// By index.
    pub params: Vec<bool>,
}

impl Liveness {
    /// With `keeps_dead_code`, as in an `optnone` function, only unreachable blocks go.
    pub fn new(body: &Body, keeps_dead_code: bool) -> Self {
        let mut live = Self { insts: vec![false; body.inst_count()], params: vec![false; body.params.len()] };
        let mut reached = vec![false; body.block_count()];
        let (mut blocks, mut pending) = (vec![body.entry()], Vec::new());
        while let Some(block) = blocks.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                blocks.extend(body.successors(block));
                pending.extend(body[block].insts.iter().filter(|&&inst| keeps_dead_code || has_effect(body[inst].op)));
            }
        }
        while let Some(inst) = pending.pop() {
            if std::mem::replace(&mut live.insts[Inst::index(inst)], true) {
                continue;
            }
            for &operand in body.operands(inst) {
                match operand {
                    Value::Inst(inst) if !live.insts[inst.index()] => pending.push(inst),
                    Value::Param(index) => live.params[index as usize] = true,
                    _ => {}
                }
            }
        }
        live
    }

    pub fn contains(&self, inst: Inst) -> bool {
        self.insts[inst.index()]
    }
}

fn has_effect(op: Op) -> bool {
    match op {
        Op::Load(access) => !access.is_simple(),
        Op::Store(_) | Op::Fence(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) | Op::Call(_) | Op::VaArg => true,
        _ => op.is_terminator(),
    }
}

/// A load at a known offset from a base pointer.
#[derive(Clone, Debug)]
pub(super) struct Read {
    pub bytes: Range<u64>,
    /// Whether it is a simple load of an integer, whose address is the base plus a constant.
    pub is_plain: bool,
}

/// What is read through the results of one intrinsic.
#[derive(Debug, Default)]
pub(super) struct Reads {
    pub loads: Vec<Read>,
    /// The offsets at which the pointer is lost from sight: stored, passed on or indexed by a variable.
    pub escapes: Vec<u64>,
}

impl Reads {
    /// Follows the pointers that `intrinsic` returns.
    pub fn through(module: &Module, body: &Body, live: &Liveness, intrinsic: Option<Global>) -> Self {
        let is_root =
            |&inst: &Inst| body.call(inst).is_some_and(|call| call.callee_global(&module.tables) == intrinsic);
        let roots = intrinsic.into_iter().flat_map(|_| body.insts().filter(is_root));
        let pending: Vec<_> = roots.map(|inst| Pointer { inst, offset: 0, is_plain: true }).collect();
        let mut reads = Self::default();
        if !pending.is_empty() {
            reads.follow(module, body, live, pending);
        }
        reads
    }

    fn follow(&mut self, module: &Module, body: &Body, live: &Liveness, mut pending: Vec<Pointer>) {
        let uses = Uses::new(body);
        let mut seen = HashSet::new();
        let mut steps_left = OFFSETS_PER_INST * body.inst_count();
        while let Some(Pointer { inst, offset, is_plain }) = pending.pop() {
            if !seen.insert((inst, offset)) {
                continue;
            }
            for found in uses.of(inst).iter().filter(|found| live.contains(found.user)) {
                let Some(left) = steps_left.checked_sub(1) else { return self.escapes.push(offset) };
                steps_left = left;
                let user = found.user;
                let derived = |step: u64, stays_plain: bool| Pointer {
                    inst: user,
                    offset: offset.wrapping_add(step),
                    is_plain: is_plain && stays_plain,
                };
                match body[user].op {
                    Op::Load(access) => {
                        let ty = body[user].ty;
                        let size = module.layout.store_size(&module.tables, ty);
                        let is_whole_integer =
                            module.tables.int_bits(ty).is_some_and(|bits| u64::from(bits) == size * 8);
                        let is_plain = is_plain && access.is_simple() && is_whole_integer;
                        self.loads.push(Read { bytes: offset..offset.saturating_add(size), is_plain });
                    }
                    Op::GetElementPtr(source) => match gep_steps(module, body, user, source) {
                        Some(steps) => pending.extend(steps.iter().map(|&step| derived(step, steps.len() == 1))),
                        None => self.escapes.push(offset),
                    },
                    Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => pending.push(derived(0, true)),
                    Op::Select | Op::Phi | Op::Freeze => pending.push(derived(0, false)),
                    Op::ICmp(_) => {}
                    _ => self.escapes.push(offset),
                }
            }
        }
    }
}

struct Pointer {
    inst: Inst,
    offset: u64,
    is_plain: bool,
}

/// What a `getelementptr` adds: a constant, or one of two if its only index is a select of constants.
fn gep_steps(module: &Module, body: &Body, gep: Inst, source: Type) -> Option<SmallVec<[u64; 2]>> {
    let step = |indices: &[Value]| {
        let indices = indices.iter().map(|index| index.as_const());
        Some(module.layout.gep_offset(&module.tables, AddressSpace::CONSTANT, source, indices)?.cast_unsigned())
    };
    match &body.operands(gep)[1..] {
        [Value::Inst(index)] if body[*index].op == Op::Select => {
            body.operands(*index)[1..].chunks(1).map(step).collect()
        }
        indices => Some(smallvec![step(indices)?]),
    }
}

/// The end of the last byte that is read of an aggregate parameter, if it is only taken apart.
pub(super) fn used_prefix(module: &Module, body: &Body, live: &Liveness, uses: &Uses, param: u32) -> Option<u64> {
    let (tables, ty) = (&module.tables, body.params[param as usize].ty);
    let zero = Some(tables.const_zero(Type::I32));
    uses.of(Value::Param(param)).iter().filter(|found| live.contains(found.user)).try_fold(0, |end: u64, found| {
        let indices = body.operands(found.user).get(1..).filter(|_| body[found.user].op == Op::ExtractValue)?;
        let indices = [zero].into_iter().chain(indices.iter().map(|index| index.as_const()));
        let offset = module.layout.gep_offset(tables, AddressSpace::CONSTANT, ty, indices)?.cast_unsigned();
        Some(end.max(offset.saturating_add(module.layout.store_size(tables, body[found.user].ty))))
    })
}
