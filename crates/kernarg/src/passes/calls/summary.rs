//! All that the analyses need from most bodies, gathered in one scan.

use kernarg_ir::{Body, CallView, CastOp, Const, ConstKind, Entity, Global, Inst, MdKind, Module, Op, Value};
use smallvec::SmallVec;

use super::{Header, MentionTable, Mentions};

/// What an instruction calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function other than a known intrinsic.
    Function(Global),
    /// An intrinsic that can change what its caller needs.
    Intrinsic(Global),
    /// Inline assembly.
    Assembly,
    /// Anything at all.
    Unknown,
    /// One of the functions that further entries for the same instruction name.
    Resolved,
}

/// The calls, casts and addresses in a body.
#[derive(Clone, Default)]
pub struct Summary {
    pub calls: SmallVec<[(Inst, Callee); 2]>,
    pub mentions: Mentions,
    /// The constants that hold a function's address for anything but a well-typed direct call.
    pub addresses: Vec<Const>,
}

impl Summary {
    pub(super) fn new(module: &Module, headers: &[Header], table: &MentionTable, body: &Body) -> Self {
        let mut summary = Self::default();
        for &block in &body.layout {
            for &inst in &body[block].insts {
                let mut operands = body.operands(inst);
                match body[inst].op {
                    Op::DebugRecord(_) => continue,
                    Op::Cast(CastOp::AddrSpaceCast) => {
                        summary.mentions |=
                            Mentions::cast_from(&module.tables, body.type_of(&module.tables, operands[0]));
                    }
                    Op::Call(_) if summary.add_call(module, headers, body, inst) => operands = &operands[1..],
                    _ => {}
                }
                for constant in operands.iter().filter_map(|operand| operand.as_const()) {
                    summary.mentions |= table.get(constant);
                    if table.get(constant).contains(Mentions::FUNCTION) {
                        summary.addresses.push(constant);
                    }
                }
            }
        }
        summary
    }

    /// Notes a call, and says whether it is direct and well typed.
    fn add_call(&mut self, module: &Module, headers: &[Header], body: &Body, inst: Inst) -> bool {
        let callee = match body.operands(inst)[0] {
            Value::Const(constant) => match module.tables[constant].kind {
                ConstKind::Global(global) => match headers[global.index()].builtin {
                    Some(builtin) if builtin.has_needs() => Callee::Intrinsic(global),
                    Some(_) => return true,
                    None if module.globals[global].as_function().is_some() => Callee::Function(global),
                    None => Callee::Unknown,
                },
                ConstKind::InlineAsm(_) => Callee::Assembly,
                _ => Callee::Unknown,
            },
            _ => Callee::Unknown,
        };
        self.calls.push((inst, callee));
        match callee {
            Callee::Function(global) => body.call(inst).is_some_and(|call| is_well_typed(module, &call, global)),
            Callee::Unknown => {
                self.addresses.extend(listed_callees(module, body, inst));
                false
            }
            _ => true,
        }
    }
}

/// Whether the arguments of `call` have the types of the parameters of `callee`, as far as both go.
fn is_well_typed(module: &Module, call: &CallView<'_>, callee: Global) -> bool {
    let params = |signature| module.tables.signature(signature).map_or(&[][..], |(_, params, _)| params);
    let signature = module.globals[callee].value_type;
    call.call.has_signature(signature) || params(signature).iter().zip(params(call.call.signature)).all(|(a, b)| a == b)
}

/// The addresses that a call's `!callees` lists.
pub(super) fn listed_callees<'a>(module: &'a Module, body: &Body, call: Inst) -> impl Iterator<Item = Const> + 'a {
    let listed = body.attachment(call, MdKind::CALLEES).map_or(&[][..], |node| module.metadata[node].tuple());
    listed.iter().filter_map(|operand| operand.as_const())
}
