//! The `amdgcn` atomics that became `atomicrmw`.
//!
//! Their arguments are a pointer and a value, and for some an ordering, a scope that never worked, and `volatile`.

use super::calls::OldCall;
use crate::verify::PRIVATE;
use crate::{Access, Align, AtomicOp, CastOp, Inst, MdKind, Metadata, Op, Ordering, Type, Value};

const FLAT: u32 = 0;
const LOCAL: u32 = 3;

const ORDERING: usize = 2;
const VOLATILE: usize = 4;

pub(super) fn rewrite(old: &mut OldCall, operation: AtomicOp) -> Option<()> {
    let (tables, ty) = (&old.module.tables, old.body[old.inst].ty);
    let &[pointer, value] = old.args.first_chunk()?;
    let space = tables.address_space(old.type_of(pointer)).filter(|_| old.type_of(value) == ty)?;
    let access = Access {
        align: Align::new(old.module.layout.store_size(tables, ty))?,
        volatile: old.args.len() > VOLATILE && old.int_argument(VOLATILE) != Some(0),
        ordering: Some(ordering(old.int_argument(ORDERING))),
        scope: Some(tables.symbol("agent")),
    };
    // The intrinsics are older than `bfloat`.
    let holds_bfloats = tables.is_vector(ty) && tables.scalar_type(ty) == Type::I16;
    let operand_type = if holds_bfloats { tables.with_shape_of(ty, Type::BFLOAT) } else { ty };

    let value = reinterpret(old, value, operand_type);
    let atomic = old.emit(Op::AtomicRmw(operation, access), operand_type, &[pointer, value]);
    if space != LOCAL {
        mark(old, atomic, "amdgpu.no.fine.grained.memory");
        if operation == AtomicOp::FAdd && ty == Type::FLOAT {
            mark(old, atomic, "amdgpu.ignore.denormal.mode");
        }
    }
    if space == FLAT {
        let bound = |space: u32| Metadata::Const(old.module.tables.const_bits(Type::I32, space.into()));
        let excluded = old.module.metadata.tuple(&[PRIVATE, PRIVATE + 1].map(bound));
        old.body.attach(atomic, MdKind::NOALIAS_ADDRSPACE, excluded);
    }
    reinterpret(old, atomic.into(), ty);
    old.conclude();
    Some(())
}

/// The argument holds a value of LLVM's own enumeration.
fn ordering(argument: Option<u64>) -> Ordering {
    match argument {
        Some(2) => Ordering::Monotonic,
        Some(4) => Ordering::Acquire,
        Some(5) => Ordering::Release,
        Some(6) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

fn reinterpret(old: &mut OldCall, value: Value, ty: Type) -> Value {
    match value {
        _ if old.type_of(value) == ty => value,
        Value::Const(constant) => old.module.tables.const_cast(CastOp::BitCast, constant, ty).into(),
        _ => old.emit(Op::Cast(CastOp::BitCast), ty, &[value]).into(),
    }
}

fn mark(old: &mut OldCall, atomic: Inst, kind: &str) {
    let kind = old.module.metadata.kind(&old.module.tables, kind.as_bytes());
    old.body.attach(atomic, kind, old.module.metadata.tuple(&[]));
}
