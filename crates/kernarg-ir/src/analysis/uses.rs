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
/// first, but those that come before the definition at the end and in their own order, unless [`Body::use_orders`] says
/// otherwise. Metadata and debug records use nothing.
pub struct Uses {
    lists: Lists<Use>,
    params: usize,
}

impl Uses {
    /// Finds every use.
    pub fn new(body: &Body) -> Self {
        let params = body.params.len();
        let mut pairs = Vec::with_capacity(2 * body.inst_count());
        let (mut early, mut is_defined) = (Vec::new(), vec![false; body.inst_count()]);
        for user in body.insts() {
            for (operand, &value) in (0..).zip(body.operands(user)) {
                let is_early = value.as_inst().is_some_and(|used| !is_defined[used.index()]);
                let list = if is_early { &mut early } else { &mut pairs };
                list.extend(key(params, value).map(|key| (key as u32, Use { user, operand })));
            }
            is_defined[user.index()] = true;
        }
        // LLVM gives these to a placeholder, and turns them round when it hands them over.
        pairs.splice(..0, early.into_iter().rev());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{ReadOptions, parse};

    #[test]
    fn uses_before_the_definition_come_last_and_in_order() {
        let source = b"define void @f() {
entry:
  br label %loop
loop:
  %a = phi i8 [ 0, %entry ], [ %x, %loop ]
  %b = phi i8 [ 0, %entry ], [ %x, %loop ]
  %x = add i8 0, 0
  %c = add i8 %x, 0
  %d = add i8 %x, 0
  br label %loop
}";
        let module = parse(source, &ReadOptions::default()).unwrap();
        let (_, body) = module.bodies.iter(&module.globals).next().unwrap();
        let used = body.insts().find(|&inst| body.name_of(inst.into()) == Some(b"x")).unwrap();
        let uses = Uses::new(body);
        let users: Vec<_> = uses.of(used).iter().filter_map(|found| body.name_of(found.user.into())).collect();
        assert_eq!(users.concat(), b"dcab");
    }
}
