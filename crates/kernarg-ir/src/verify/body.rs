//! One walk over the instructions of a body, then the checks that need its control-flow graph.

use hashbrown::HashSet;

use super::attributes::CheckedLists;
use super::dominance::{Definitions, OpenUse};
use super::{Check, Verifier, at, require};
use crate::{Block, Body, Error, Flags, Global, Inst, InstData, Op, Result, Type, Value};

/// The address space of the stack on an AMD GPU.
pub(crate) const PRIVATE: u32 = 5;

/// What a thread keeps from one body to the next.
#[derive(Default)]
pub(super) struct Scratch {
    definitions: Definitions,
    /// The types of the current instruction's operands.
    types: Vec<Type>,
    lists: CheckedLists,
}

/// The instruction that is being checked.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub function: Global,
    pub body: &'a Body,
    pub block: Block,
    pub inst: Inst,
}

impl Verifier<'_> {
    pub(super) fn check_body(&self, function: Global, body: &Body, scratch: &mut Scratch) -> Result<()> {
        scratch.definitions.reset(body);
        let mut handles_exceptions = false;
        for &block in &body.layout {
            let insts = &body[block].insts;
            if !insts.last().is_some_and(|&last| body[last].op.is_terminator()) {
                return Err(Error::new(body[block].position, "the block does not end in a terminator"));
            }
            let mut allows_phi = true;
            for &inst in insts {
                let data = &body[inst];
                if !matches!(data.op, Op::Phi) {
                    allows_phi = false;
                } else if !allows_phi {
                    return Err(Error::new(
                        data.position,
                        "a phi must come before all other instructions of its block",
                    ));
                }
                handles_exceptions |= super::exceptions::is_involved(data.op);
                at(data.position, self.check_inst(Place { function, body, block, inst }, scratch))?;
                scratch.definitions.define(inst, block);
            }
        }
        scratch.definitions.check(body)?;
        if handles_exceptions && self.thorough { self.check_exceptions(function, body) } else { Ok(()) }
    }

    #[inline]
    fn check_inst(&self, place: Place, scratch: &mut Scratch) -> Check {
        let Place { body, block, inst, .. } = place;
        let (data, operands) = (&body[inst], body.operands(inst));
        let (is_phi, is_call) = (matches!(data.op, Op::Phi), matches!(data.op, Op::Call(_)));
        scratch.types.clear();
        for (index, &operand) in operands.iter().enumerate() {
            scratch.types.push(match operand {
                Value::Inst(definition) => {
                    if is_phi || !scratch.definitions.plainly_dominates(definition, block) {
                        scratch.definitions.defer(OpenUse { definition, user: inst, operand: index as u32, block });
                    }
                    body[definition].ty
                }
                Value::Const(constant) if is_call => self.constants.type_of(constant),
                Value::Const(constant) => self.check_constant(constant)?,
                Value::Param(index) => body.params[index as usize].ty,
                Value::Block(target) => {
                    require!(is_phi || target != body.entry(), "nothing may branch to the entry block");
                    Type::LABEL
                }
                Value::Metadata(_) => Type::METADATA,
            });
        }
        match data.op {
            Op::Call(_) => self.check_call(place, &scratch.types, &mut scratch.lists)?,
            Op::Ret => self.check_return(place.function, &scratch.types)?,
            op => self.check_operation(op, data.ty, &scratch.types, operands)?,
        }
        if self.thorough {
            self.check_refinements(data, operands)?;
            self.check_attachments(body, inst)?;
        }
        Ok(())
    }

    fn check_return(&self, function: Global, types: &[Type]) -> Check {
        let signature = self.tables.signature(self.module.globals[function].value_type);
        let (wanted, given) = (signature.map_or(Type::VOID, |s| s.0), types.first().copied().unwrap_or(Type::VOID));
        require!(
            wanted == given && types.len() <= 1,
            "the function returns `{}`, not `{}`",
            self.type_name(wanted),
            self.type_name(given)
        );
        Ok(())
    }

    /// The rules that no analysis depends on.
    #[inline]
    fn check_refinements(&self, data: &InstData, operands: &[Value]) -> Check {
        match data.op {
            Op::Phi | Op::Select | Op::Call(_) if data.flags.intersects(Flags::FAST) => {
                require!(
                    super::attributes::holds_floats(self.tables, data.ty),
                    "fast-math flags need a floating-point result"
                );
            }
            Op::Alloca { .. } if self.module.triple.starts_with("amdgcn") || self.module.triple.starts_with("r600") => {
                let space = self.tables.address_space(data.ty);
                require!(space == Some(PRIVATE), "an `alloca` for an AMD GPU must be in `addrspace({PRIVATE})`");
            }
            Op::Switch => {
                let cases: HashSet<Value> = operands[2..].iter().step_by(2).copied().collect();
                require!(2 * cases.len() + 2 == operands.len(), "the `switch` has two cases for one value");
            }
            Op::LandingPad { cleanup } => require!(cleanup || !operands.is_empty(), "`landingpad` needs a clause"),
            _ => {}
        }
        Ok(())
    }
}
