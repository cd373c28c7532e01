//! The constraints of inline assembly, against the call's type.

use super::{Check, Verifier, require};
use crate::{AttrKind, CallKind, CallView, InlineAsm, Type};

/// What a constraint is for, in the order in which they must come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

struct Constraint {
    role: Role,
    /// Whether the operand is the address of the value.
    is_indirect: bool,
}

/// Reads one constraint, given those before it.
fn parse(text: &[u8], earlier: &[Constraint]) -> Option<Constraint> {
    let (role, rest) = match text {
        [b'~', rest @ ..] => (Role::Clobber, rest.starts_with(b"{").then_some(rest)?),
        [b'=', rest @ ..] => (Role::Output, rest),
        [b'!', rest @ ..] => (Role::Label, rest),
        _ => (Role::Input, text),
    };
    let (modifiers, codes) = rest.split_at(rest.iter().position(|byte| !b"*&%".contains(byte))?);
    let is_closed = !codes.starts_with(b"{") || codes.contains(&b'}');
    let tied_to = str::from_utf8(codes).ok().and_then(|number| number.parse::<usize>().ok());
    let is_output = |index: usize| earlier.get(index).is_some_and(|other| other.role == Role::Output);
    let is_valid = is_closed
        && (role == Role::Output || !modifiers.contains(&b'&'))
        && tied_to.is_none_or(|index| role == Role::Input && is_output(index));
    is_valid.then(|| Constraint { role, is_indirect: modifiers.starts_with(b"*") })
}

impl Verifier<'_> {
    pub(super) fn check_inline_asm(&self, asm: &InlineAsm, view: &CallView) -> Check {
        let (tables, text) = (self.tables, &self.tables[asm.constraints]);
        let mut constraints = Vec::new();
        for part in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
            let constraint = parse(part, &constraints);
            constraints.push(constraint.ok_or_else(|| format!("`{}` is not a valid constraint", part.escape_ascii()))?);
        }
        // Inputs and labels may alternate.
        let rank = |constraint: &Constraint| if constraint.role == Role::Label { Role::Input } else { constraint.role };
        require!(constraints.is_sorted_by_key(rank), "constraints must be outputs, then inputs, then clobbers");

        let count = |role| constraints.iter().filter(|other| other.role == role && !other.is_indirect).count();
        let (result, _, variadic) = tables.signature(view.call.signature).unwrap_or((Type::VOID, &[], false));
        let results = tables.struct_body(result).map_or(usize::from(result != Type::VOID), |body| body.fields.len());
        require!(!variadic, "inline assembly cannot be variadic");
        require!(
            results == count(Role::Output),
            "the constraints have {} outputs, but the call has {results}",
            count(Role::Output)
        );
        let labels = if view.call.kind == CallKind::CallBr { view.targets.len().saturating_sub(1) } else { 0 };
        require!(
            labels == count(Role::Label),
            "the constraints have {} labels, but the call has {labels}",
            count(Role::Label)
        );

        let inputs = constraints.iter().filter(|constraint| constraint.role == Role::Input || constraint.is_indirect);
        let (wanted, given) = (inputs.clone().count(), view.args.len());
        require!(wanted == given, "the constraints have {wanted} inputs, but the call has {given}");
        for (index, input) in inputs.enumerate() {
            let has_type = tables.has_attr(tables[view.call.attrs].param(index), AttrKind::ElementType);
            require!(has_type == input.is_indirect, "exactly the arguments of indirect constraints need `elementtype`");
        }
        Ok(())
    }
}
