//! Addresses in the segment that are one of a few constants.
//!
//! `blockDim` is the common case: where work-groups need not be uniform, it is loaded from the offset of either the
//! group size or the remainder.

use hashbrown::HashMap;
use kernarg_ir::{Body, CastOp, DataLayout, Inst, Op, Tables, Type, Value};
use smallvec::SmallVec;

/// How many instructions one address may be made of. This also ends the walk around a loop.
const MOST_STEPS: u32 = 32;

/// Where a load reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// At this offset of the segment.
    At(u64),
    /// At the first if the condition of this instruction, its first operand, is true, and otherwise at the second.
    Select(Inst, Box<[Address; 2]>),
    /// At the one for the edge that leads to this phi.
    Phi(Inst, Vec<Address>),
}

impl Address {
    /// Every offset that it can be.
    pub fn offsets(&self) -> SmallVec<[u64; 2]> {
        match self {
            Self::At(offset) => SmallVec::from_slice(&[*offset]),
            Self::Select(_, arms) => arms.iter().flat_map(Self::offsets).collect(),
            Self::Phi(_, arms) => arms.iter().flat_map(Self::offsets).collect(),
        }
    }
}

/// Works out the addresses of one body.
pub struct Resolver<'a> {
    pub tables: &'a Tables,
    pub layout: &'a DataLayout,
    pub body: &'a Body,
    /// Each pointer that may point into the segment, with its offset if that is constant.
    pub offsets: &'a HashMap<Value, Option<u64>>,
}

/// The offset `base + scale * value`, for an index or, with a scale of 1, a pointer.
#[derive(Clone, Copy)]
struct Term {
    base: u64,
    scale: u64,
}

impl Term {
    fn at(self, value: u64) -> Address {
        Address::At(self.base.wrapping_add(self.scale.wrapping_mul(value)))
    }
}

impl Resolver<'_> {
    /// What `pointer` can be, if it is always one of a few constant offsets.
    pub fn resolve(&self, pointer: Value) -> Option<Address> {
        self.walk(pointer, Term { base: 0, scale: 1 }, &mut 0)
    }

    fn walk(&self, value: Value, term: Term, steps: &mut u32) -> Option<Address> {
        if let Some(&Some(offset)) = self.offsets.get(&value) {
            return Some(term.at(offset));
        }
        if let Value::Const(constant) = value {
            return Some(term.at(self.tables.signed_of(constant)? as u64));
        }
        *steps += 1;
        let inst = value.as_inst().filter(|_| *steps <= MOST_STEPS)?;
        let is_pointer = self.offsets.contains_key(&value);
        let select = |arms| Some(Address::Select(inst, Box::new(arms)));
        match (self.body[inst].op, self.body.operands(inst)) {
            (Op::Select, &[_, first, second]) => {
                select([self.walk(first, term, steps)?, self.walk(second, term, steps)?])
            }
            (Op::Phi, operands) if operands.len() <= 2 * MOST_STEPS as usize => {
                let arms = self.body.incoming(inst).map(|(incoming, _)| self.walk(incoming, term, steps));
                Some(Address::Phi(inst, arms.collect::<Option<_>>()?))
            }
            (Op::Cast(CastOp::ZExt), &[bit]) if self.body.type_of(self.tables, bit) == Type::I1 => {
                select([term.at(1), term.at(0)])
            }
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), &[source]) if is_pointer => {
                self.walk(source, term, steps)
            }
            (Op::GetElementPtr(source), [base, indices @ ..]) if is_pointer => {
                let space = self.tables.address_space(self.body[inst].ty)?;
                let offset_with = |variable: i64| {
                    let number =
                        |index: &Value| index.as_const().map_or(Some(variable), |it| self.tables.signed_of(it));
                    let offset = self.layout.gep_offset(self.tables, space, source, indices.iter().map(number));
                    offset.map(|offset| offset as u64)
                };
                let at_zero = offset_with(0)?;
                let fixed = term.base.wrapping_add(at_zero);
                let mut variables = indices.iter().filter(|index| index.as_const().is_none());
                match (variables.next(), variables.next()) {
                    (None, _) => self.walk(*base, Term { base: fixed, ..term }, steps),
                    (Some(&index), None) => {
                        let base = fixed.wrapping_add((*self.offsets.get(base)?)?);
                        self.walk(index, Term { base, scale: offset_with(1)?.wrapping_sub(at_zero) }, steps)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
