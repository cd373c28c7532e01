//! Calls, `invoke` and `callbr`.

use super::attributes::CheckedLists;
use super::body::Place;
use super::functions::is_entry_point;
use super::types::Scalar;
use super::{Check, Verifier, require};
use crate::{AttrKind, CallKind, CallView, CastOp, ConstKind, Entity, Inst, Op, Type};

impl Verifier<'_> {
    /// Checks a call whose operands have these types. Its constants are not yet checked, since some may be intrinsics.
    pub(super) fn check_call(&self, place: Place, types: &[Type], lists: &mut CheckedLists) -> Check {
        let Some(view) = place.body.call(place.inst) else { return Err("the call has no callee".to_owned()) };
        let (call, arguments) = (view.call, &types[1..=view.args.len()]);
        let Some((result, params, variadic)) = self.tables.signature(call.signature) else {
            return Err("a call needs a function type".to_owned());
        };
        require!(self.types[types[0]].is(Scalar::Pointer), "only a pointer can be called");
        require!(
            place.body[place.inst].ty == result && (arguments == params || variadic && arguments.starts_with(params)),
            "the arguments do not fit the type `{}`",
            self.type_name(call.signature)
        );
        let (inputs, targets) = types.split_at(types.len() - view.targets.len());
        require!(!inputs.contains(&Type::LABEL), "a call cannot take a block as an argument");
        require!(targets.iter().all(|&target| target == Type::LABEL), "the call must go on to blocks");
        if variadic || lists.insert(call.attrs, call.signature) {
            self.check_attribute_list(call.attrs, result, arguments).inspect_err(|_| lists.clear())?;
        }

        // Objective-C's runtime calls are intrinsics that a bundle names.
        let bundles = view.bundles().filter(|&(tag, _)| self.tables[tag] != *b"clang.arc.attachedcall");
        let values = view.args.iter().chain(bundles.flat_map(|(_, inputs)| inputs));
        values.filter_map(|value| value.as_const()).try_for_each(|constant| self.check_constant(constant).map(drop))?;

        let mut is_intrinsic = false;
        match view.callee.as_const().map(|callee| (callee, &self.tables[callee].kind)) {
            Some((_, ConstKind::Global(callee))) if self.callees[callee.index()].is_special() => {
                is_intrinsic = true;
                self.check_intrinsic_call(place, *callee, &view)?;
            }
            Some((_, ConstKind::InlineAsm(asm))) if self.thorough => self.check_inline_asm(asm, &view)?,
            Some((_, ConstKind::InlineAsm(_))) | None => {}
            Some((callee, _)) => drop(self.check_constant(callee)?),
        }
        if self.thorough && !is_intrinsic { self.check_ordinary_call(place, &view, arguments) } else { Ok(()) }
    }

    fn check_ordinary_call(&self, place: Place, view: &CallView, arguments: &[Type]) -> Check {
        let (tables, call) = (self.tables, view.call);
        require!(
            !is_entry_point(call.conv),
            "`{}` functions cannot be called",
            call.conv.keyword().unwrap_or_default()
        );
        let is_special = |ty: &Type| matches!(*ty, Type::METADATA | Type::TOKEN);
        require!(!arguments.iter().any(is_special), "only an intrinsic can take metadata or a token");
        let callee = view.callee_global(tables);
        let has = |set| tables.has_attr(set, AttrKind::Speculatable);
        require!(
            !has(tables[call.attrs].function) || callee.is_some_and(|callee| has(self.module.function_attrs(callee))),
            "a call can be `speculatable` only if its callee is"
        );
        if call.kind == CallKind::MustTail { self.check_must_tail(place, view) } else { Ok(()) }
    }

    fn check_must_tail(&self, place: Place, view: &CallView) -> Check {
        let Place { function, body, block, inst } = place;
        let conv = self.module.globals[function].as_function().map(|caller| caller.conv);
        require!(conv == Some(view.call.conv), "a `musttail` call must have its caller's calling convention");
        let is_variadic = |signature| self.tables.signature(signature).map(|(_, _, variadic)| variadic);
        let agree = is_variadic(view.call.signature) == is_variadic(self.module.globals[function].value_type);
        require!(agree, "a `musttail` call must be variadic if and only if its caller is");
        let is_filler = |other: Inst| matches!(body[other].op, Op::DebugRecord(_) | Op::Cast(CastOp::BitCast));
        let last = body[block].insts.iter().rev().skip(1).find(|&&other| !is_filler(other));
        let returns = last == Some(&inst) && body[body.terminator(block)].op == Op::Ret;
        require!(returns, "a `musttail` call must be followed by `ret`");
        Ok(())
    }
}
