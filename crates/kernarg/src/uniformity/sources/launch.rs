//! What launch bounds say about the workitems that share a wave.
//!
//! A workgroup's items fill waves in the order x, then y, then z.

use kernarg_ir::{BinaryOp, Body, CastOp, Global, Module, Op, Tables, Value};

use crate::facts;

/// How many instructions deep [`trailing_zeros`] looks, as in LLVM.
const MAX_DEPTH: u32 = 6;

/// The bounds of one function.
#[derive(Clone, Copy, Debug)]
pub(in crate::uniformity) struct Launch {
    /// Whether a wave has one workitem, so that nothing can diverge.
    pub is_single_lane: bool,
    /// Whether the id in x, divided by the wave size, is the same throughout a wave.
    pub waves_tile_x: bool,
    varies_in_wave: [bool; 3],
}

impl Launch {
    pub fn new(module: &Module, function: Global, wave_size: u32) -> Self {
        let Some(size @ [x, y, z]) = facts::required_group_size(module, function) else {
            let bounds =
                facts::list_value(&module.tables, module.function_attrs(function), "amdgpu-flat-work-group-size");
            return Self { is_single_lane: bounds == [1, 1], waves_tile_x: false, varies_in_wave: [true; 3] };
        };
        let is_one_row = y <= 1 && z <= 1;
        let waves_span_rows = !(is_one_row || x.is_power_of_two() && x >= wave_size);
        Self {
            is_single_lane: size == [1; 3],
            waves_tile_x: is_one_row || x.is_power_of_two(),
            varies_in_wave: [true, waves_span_rows && y != 1, waves_span_rows && z != 1],
        }
    }

    /// Whether lanes of one wave can have different ids along an axis.
    pub fn varies_in_wave(&self, axis: u8) -> bool {
        self.varies_in_wave[usize::from(axis)]
    }
}

/// How many low bits of an integer are certainly zero. A result past its width means all.
pub(super) fn trailing_zeros(tables: &Tables, body: &Body, value: Value) -> u32 {
    zeros_within(tables, body, value, MAX_DEPTH)
}

fn zeros_within(tables: &Tables, body: &Body, value: Value, depth: u32) -> u32 {
    let number = |value: Value| tables.unsigned_of(value.as_const()?);
    let Some(inst) = value.as_inst().filter(|_| depth > 0) else { return number(value).map_or(0, u64::trailing_zeros) };
    let zeros = |operand: &Value| zeros_within(tables, body, *operand, depth - 1);
    let amount = |shift: Value| number(shift).map(|shift| shift.min(u64::BITS.into()) as u32);
    match (body[inst].op, body.operands(inst)) {
        (Op::Binary(BinaryOp::Shl), [shifted, shift]) => zeros(shifted) + amount(*shift).unwrap_or(0),
        (Op::Binary(BinaryOp::LShr | BinaryOp::AShr), [shifted, shift]) => {
            amount(*shift).map_or(0, |shift| zeros(shifted).saturating_sub(shift))
        }
        (Op::Binary(BinaryOp::Mul), [left, right]) => zeros(left) + zeros(right),
        (Op::Binary(BinaryOp::And), [left, right]) => zeros(left).max(zeros(right)),
        (Op::Binary(BinaryOp::Or | BinaryOp::Xor | BinaryOp::Add | BinaryOp::Sub), [left, right])
        | (Op::Select, [_, left, right])
        | (Op::Phi, [left, _, right, _]) => zeros(left).min(zeros(right)),
        (Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), [source]) => zeros(source),
        _ => 0,
    }
}
