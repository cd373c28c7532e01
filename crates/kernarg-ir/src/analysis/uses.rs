//! Who uses each parameter and instruction.

use super::Lists;
use crate::{Body, Entity, Inst, Value};

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The instruction.
    pub user: Inst,
    /// The index into its operands.
    pub operand: u32,
}

/// The uses of each parameter and instruction of a body, in the order that LLVM has after reading it: the last use
/// first, unless [`Body::use_orders`] says otherwise. Metadata and debug records use nothing.
pub struct Uses {
    lists: Lists<Use>,
    params: usize,
}

impl Uses {
    /// Finds every use.
    pub fn new(body: &Body) -> Self {
        let params = body.params.len();
        let mut pairs = Vec::with_capacity(2 * body.inst_count());
        for user in body.insts() {
            for (operand, &value) in (0..).zip(body.operands(user)) {
                pairs.extend(key(params, value).map(|key| (key as u32, Use { user, operand })));
            }
        }
        let mut lists = Lists::reversed(params + body.inst_count(), &pairs);
        for order in &body.use_orders {
            if let Some(key) = key(params, order.value) {
                lists.permute(key, &order.places);
            }
        }
        Self { lists, params }
    }

    /// The uses of a parameter or instruction; none for any other value.
    #[inline]
    pub fn of(&self, value: impl Into<Value>) -> &[Use] {
        key(self.params, value.into()).map_or(&[], |key| &self.lists[key])
    }
}

#[inline]
fn key(params: usize, value: Value) -> Option<usize> {
    match value {
        Value::Param(index) => Some(index as usize),
        Value::Inst(inst) => Some(params + inst.index()),
        _ => None,
    }
}
