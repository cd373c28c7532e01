//! The types of the operands and result of each operation, for instructions and constant expressions alike.

use super::types::Scalar;
use super::{Check, Verifier, require};
use crate::{Access, AtomicOp, CastOp, Const, ConstKind, Op, Ordering, Type, Value};

impl Verifier<'_> {
    /// Checks all but a call or `ret`, whose rules depend on a function.
    #[inline]
    pub(super) fn check_operation(&self, op: Op, result: Type, types: &[Type], operands: &[Value]) -> Check {
        if !self.has_valid_types(op, result, types, operands) {
            return Err(self.describe_mismatch(op, result, types));
        }
        match (op, types) {
            (Op::Load(access), _) => self.check_access(op, access, result, [Ordering::Release, Ordering::AcqRel]),
            (Op::Store(access), &[ty, _]) => self.check_access(op, access, ty, [Ordering::Acquire, Ordering::AcqRel]),
            (Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. }, &[_, ty, ..]) => {
                require!(access.ordering.is_some(), "`{}` needs an ordering", op.keyword());
                if let Op::CmpXchg { failure, .. } = op {
                    let only_reads = matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
                    require!(only_reads, "`cmpxchg` cannot be `{}` on failure", failure.keyword());
                }
                self.check_access(op, access, ty, [Ordering::Unordered; 2])
            }
            (Op::Fence(access), _) => {
                require!(access.ordering >= Some(Ordering::Acquire), "`fence` must at least acquire or release");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn has_valid_types(&self, op: Op, result: Type, types: &[Type], operands: &[Value]) -> bool {
        let facts = &self.types;
        let is_pointer = |ty: Type| facts[ty].is(Scalar::Pointer);
        let is_int = |ty: Type| facts[ty].is(Scalar::Int);
        let is_mask_for =
            |mask: Type, ty: Type| facts[mask].element == Type::I1 && facts[mask].lanes == facts[ty].lanes;
        let are_blocks = |targets: &[Value]| targets.iter().all(|target| target.as_block().is_some());
        let is_data = |ty: Type| facts[ty].is_value && ty != Type::TOKEN;
        match (op, types) {
            (Op::Binary(op), &[left, right]) => {
                let scalar = if op.is_float() { Scalar::Float } else { Scalar::Int };
                left == result && right == result && facts[result].scalar == scalar
            }
            (Op::FNeg, &[value]) => value == result && facts[result].scalar == Scalar::Float,
            (Op::ICmp(_), &[left, right]) => {
                matches!(facts[left].scalar, Scalar::Int | Scalar::Pointer)
                    && left == right
                    && is_mask_for(result, left)
            }
            (Op::FCmp(_), &[left, right]) => {
                facts[left].scalar == Scalar::Float && left == right && is_mask_for(result, left)
            }
            (Op::Cast(op), &[from]) => self.is_valid_cast(op, from, result),
            (Op::Select, &[condition, first, second]) => {
                let chooses = condition == Type::I1 || is_mask_for(condition, result);
                chooses && first == result && second == result && is_data(result)
            }
            (Op::Freeze, &[value]) => value == result && facts[result].is_value,
            (Op::Phi, _) => {
                let (pairs, rest) = types.as_chunks();
                let is_edge = |pair: &[Value]| pair[1].as_block().is_some();
                let are_edges = rest.is_empty() && operands.chunks_exact(2).all(is_edge);
                are_edges && is_data(result) && pairs.iter().all(|&[value, _]| value == result)
            }
            (Op::GetElementPtr(source), _) => self.is_valid_gep(source, result, types, operands),
            (Op::Alloca { allocated, .. }, &[count]) => {
                is_int(count) && facts[allocated].is_sized && is_pointer(result)
            }
            (Op::Load(_), &[pointer]) => is_pointer(pointer) && facts[result].is_sized,
            (Op::Store(_), &[value, pointer]) => is_pointer(pointer) && facts[value].is_sized,
            (Op::AtomicRmw(op, _), &[pointer, value]) => {
                is_pointer(pointer) && value == result && self.is_atomic_operand(op, value)
            }
            (Op::CmpXchg { .. }, &[pointer, expected, new]) => {
                is_pointer(pointer) && expected == new && (is_int(new) || is_pointer(new))
            }
            (Op::ExtractElement, &[vector, index]) => {
                facts[vector].lanes.is_some() && facts[vector].element == result && is_int(index)
            }
            (Op::InsertElement, &[vector, element, index]) => {
                vector == result && facts[vector].lanes.is_some() && facts[vector].element == element && is_int(index)
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                let shapes_fit =
                    facts[mask].lanes == facts[result].lanes && facts[first].element == facts[result].element;
                first == second && shapes_fit && self.is_valid_mask(first, mask, operands[2])
            }
            (Op::ExtractValue, &[aggregate, _, ..]) => self.member_at(aggregate, &operands[1..]) == Some(result),
            (Op::InsertValue, &[aggregate, member, _, ..]) => {
                aggregate == result && self.member_at(aggregate, &operands[2..]) == Some(member)
            }
            (Op::Br, [_]) => are_blocks(operands),
            (Op::CondBr, &[Type::I1, _, _]) => are_blocks(&operands[1..]),
            (Op::Switch, &[value, _, ..]) => {
                let is_case = |case: &[Value]| {
                    let is_number = |case| self.constants.type_of(case) == value && self.tables.is_number(case);
                    matches!(*case, [Value::Const(case), Value::Block(_)] if is_number(case))
                };
                let is_selector = is_int(value) || facts[value].is(Scalar::Byte);
                is_selector && are_blocks(&operands[1..2]) && operands[2..].chunks(2).all(is_case)
            }
            (Op::IndirectBr, &[address, ..]) => is_pointer(address) && are_blocks(&operands[1..]),
            (Op::Unreachable | Op::Fence(_), []) => true,
            (Op::VaArg, &[list]) => facts[list].is_value && facts[result].is_value,
            (Op::Resume, &[exception]) => facts[exception].is_value,
            (Op::LandingPad { .. }, _) => operands.iter().all(|clause| clause.as_const().is_some()),
            (Op::CatchPad | Op::CleanupPad, &[Type::TOKEN, ..]) => true,
            (Op::CleanupRet, &[Type::TOKEN] | &[Type::TOKEN, _])
            | (Op::CatchRet, &[Type::TOKEN, _])
            | (Op::CatchSwitch { .. }, &[Type::TOKEN, _, ..]) => are_blocks(&operands[1..]),
            (Op::DebugRecord(kind), _) => {
                operands.len() == kind.operand_count() && operands.iter().all(|o| matches!(o, Value::Metadata(_)))
            }
            _ => false,
        }
    }

    #[cold]
    fn describe_mismatch(&self, op: Op, result: Type, types: &[Type]) -> String {
        /// A phi or `switch` may have thousands of operands.
        const MOST_TYPES: usize = 6;
        let needs = match op {
            Op::Binary(op) if !op.is_float() => "two integers of one type",
            Op::Binary(_) | Op::FCmp(_) => "two floating-point numbers of one type",
            Op::FNeg => "a floating-point number",
            Op::ICmp(_) => "two integers or pointers of one type",
            Op::Cast(_) => "a value that it can convert to its result",
            Op::Select => "an `i1` or a vector of them, and two values of one type",
            Op::Phi => "a value of its own type for each block",
            Op::GetElementPtr(_) => "a sized type, a pointer, and integer indices that lead into that type",
            Op::Alloca { .. } => "a sized type and an integer",
            Op::Load(_) => "a sized type and a pointer",
            Op::Store(_) => "a value of a sized type and a pointer",
            Op::AtomicRmw(..) => "a pointer and a value that suits its operation",
            Op::CmpXchg { .. } => "a pointer, and two integers or pointers of one type",
            Op::ExtractElement => "a vector and an integer",
            Op::InsertElement => "a vector, an element for it and an integer",
            Op::ShuffleVector => "two vectors of one type and a constant vector of `i32` that picks their lanes",
            Op::ExtractValue => "an aggregate and the indices of a member",
            Op::InsertValue => "an aggregate, a member for it and the indices of that member",
            Op::Br | Op::CondBr => "a block, or an `i1` and two blocks",
            Op::Switch => "an integer, and a constant of its type for each case",
            Op::IndirectBr => "a pointer and blocks",
            _ => "other operands",
        };
        let mut names: Vec<String> = types.iter().take(MOST_TYPES).map(|&ty| self.type_name(ty)).collect();
        names.extend((types.len() > MOST_TYPES).then(|| "...".to_owned()));
        let giving =
            if result == Type::VOID { String::new() } else { format!(" and gives `{}`", self.type_name(result)) };
        format!("`{}` needs {needs}, but has `{}`{giving}", op.keyword(), names.join(", "))
    }

    fn is_valid_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        let has_address_width = || {
            let space = self.tables.address_space(self.types[from].element);
            space.map(|space| self.module.layout.index_bits(space)) == self.tables.int_bits(self.types[to].element)
        };
        self.tables.is_valid_cast(op, from, to) && (op != CastOp::PtrToAddr || has_address_width())
    }

    fn is_atomic_operand(&self, op: AtomicOp, ty: Type) -> bool {
        let facts = &self.types[ty];
        // Vectors of other things than floating-point numbers came after LLVM 22.
        let is_shape_known = facts.lanes.is_none() || op.is_float() || !self.module.dialect.is_upgraded;
        let scalar_fits = match op {
            AtomicOp::Xchg => facts.scalar != Scalar::Other,
            _ => facts.scalar == if op.is_float() { Scalar::Float } else { Scalar::Int },
        };
        scalar_fits && is_shape_known && !facts.is_scalable
    }

    #[inline]
    fn is_valid_gep(&self, source: Type, result: Type, types: &[Type], operands: &[Value]) -> bool {
        let facts = &self.types;
        let [base, indices @ ..] = types else { return false };
        let lanes = facts[result].lanes;
        let has_shape = |ty: &Type| facts[*ty].lanes.is_none() || facts[*ty].lanes == lanes;
        let is_scalable_struct = facts[source].is_scalable && self.tables.struct_body(source).is_some();
        let step = |outer: Type, index: &Value| match self.tables.struct_body(outer) {
            Some(body) => body.fields.get(self.field_number(index.as_const()?)?).copied(),
            None => self.tables.member_type(outer, 0),
        };
        facts[*base].scalar == Scalar::Pointer
            && facts[*base].element == facts[result].element
            && indices.iter().all(|&index| facts[index].scalar == Scalar::Int)
            && types.iter().all(has_shape)
            && facts[source].is_sized
            && !is_scalable_struct
            && operands.iter().skip(2).try_fold(source, step).is_some()
    }

    /// The field that an index of a `getelementptr` selects: an `i32`, in every lane if it is a fixed vector.
    fn field_number(&self, index: Const) -> Option<usize> {
        let data = &self.tables[index];
        let facts = &self.types[data.ty];
        let number = match data.kind {
            _ if facts.element != Type::I32 || facts.is_scalable => return None,
            ConstKind::Bits(number) => number,
            ConstKind::Splat(lane) => self.tables.bits_of(lane)?,
            ConstKind::Null => 0,
            _ => return None,
        };
        Some(number as usize)
    }

    fn member_at(&self, aggregate: Type, indices: &[Value]) -> Option<Type> {
        let number = |index: &Value| index.as_const().and_then(|index| self.tables.bits_of(index));
        self.tables.indexed_type(aggregate, indices.iter().map(|index| number(index).unwrap_or(u64::MAX)))
    }

    fn is_valid_mask(&self, vector: Type, mask_type: Type, mask: Value) -> bool {
        let (tables, facts) = (self.tables, &self.types[mask_type]);
        let (Some((lanes, scalable)), Some(mask)) = (self.types[vector].lanes, mask.as_const()) else { return false };
        let picks_lane = |&lane: &Const| match tables[lane].kind {
            ConstKind::Bits(lane) => lane < 2 * u64::from(lanes),
            _ => tables.is_undefined(lane),
        };
        let picks_lanes = match &tables[mask].kind {
            ConstKind::Null | ConstKind::Undef | ConstKind::Poison => true,
            kind @ (ConstKind::Aggregate(_) | ConstKind::Splat(_)) => {
                !scalable && kind.operands().iter().all(picks_lane)
            }
            _ => false,
        };
        picks_lanes && facts.element == Type::I32 && facts.lanes.is_some() && facts.is_scalable == scalable
    }

    /// Checks the ordering and the size of an access to a `ty`, if it is atomic.
    #[inline]
    fn check_access(&self, op: Op, access: Access, ty: Type, forbidden: [Ordering; 2]) -> Check {
        let Some(ordering) = access.ordering else { return Ok(()) };
        require!(!forbidden.contains(&ordering), "`{}` cannot be `{}`", op.keyword(), ordering.keyword());
        let bits = self.module.layout.size_in_bits(self.tables, ty);
        let is_atomic_type = self.types[ty].scalar != Scalar::Other && bits >= 8 && bits.is_power_of_two();
        require!(
            is_atomic_type || !self.thorough,
            "an atomic access needs a number or pointer whose size in bytes is a power of two, not `{}`",
            self.type_name(ty)
        );
        Ok(())
    }
}
