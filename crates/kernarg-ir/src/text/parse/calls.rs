//! `call`, `invoke` and `callbr`.

use smallvec::SmallVec;

use super::Parser;
use super::attributes::Place;
use crate::parallel::lock;
use crate::text::cursor::{Cursor, Ident};
use crate::{
    AttrSet, Bundle, Call, CallKind, ConstKind, Entity, Flags, Global, InlineAsm, Inst, InstData, Op, Result, Symbol,
    Type, Value,
};

/// A callee, some kinds of which need the type that only the arguments give.
enum Callee {
    Value(Value),
    Asm(InlineAsm),
    UndeclaredIntrinsic(Symbol),
}

impl Parser<'_> {
    /// What follows `tail`, `musttail` or `notail`.
    pub(super) fn marked_call(&mut self, kind: CallKind) -> Result<Inst> {
        self.cursor.expect_word("call")?;
        self.call(kind)
    }

    /// What follows the opcode.
    pub(super) fn call(&mut self, kind: CallKind) -> Result<Inst> {
        let flags = self.flags(Flags::FAST);
        let conv = self.calling_conv()?;
        let mut sets = SmallVec::<[AttrSet; 16]>::from_slice(&[AttrSet::EMPTY, self.attr_set(Place::Result)?]);
        let space = self.address_space()?.unwrap_or(self.scope.header.layout.program_address_space);
        let mut types = SmallVec::<[Type; 16]>::from_slice(&[self.type_or_void()?]);
        let (start, pointer) = (self.cursor, self.tables.pointer_type(space));
        let callee = self.callee(pointer)?;

        // The callee's place is filled in below.
        self.locals.operands.push(Value::Param(0));
        let forwards_rest = self.parameters(|parser| {
            let ty = parser.ty()?;
            types.push(ty);
            sets.push(if ty == Type::METADATA { AttrSet::EMPTY } else { parser.attr_set(Place::Parameter)? });
            parser.operand(ty)
        })?;
        sets[0] = self.function_attrs()?;
        let bundles = self.bundles()?;
        self.call_targets(kind)?;

        let (signature, result) = self.call_signature(&types, start)?;
        if forwards_rest
            != (kind == CallKind::MustTail && self.tables.signature(signature).is_some_and(|parts| parts.2))
        {
            return Err(
                start.error("exactly the `musttail` calls of variadic functions end their arguments with `...`")
            );
        }
        self.locals.operands[0] = self.callee_value(callee, signature, pointer, start);
        let call = Call { signature, attrs: self.attr_list(&sets), conv, kind };
        let inst =
            self.locals.body.add_inst(InstData::with_flags(Op::Call(call), flags, result), &self.locals.operands);
        if !bundles.is_empty() {
            self.locals.body.set_bundles(inst, &bundles);
        }
        Ok(inst)
    }

    fn callee(&mut self, pointer: Type) -> Result<Callee> {
        if self.cursor.peek() == b'@' {
            let token = self.cursor.sigil_and_name();
            if let Some(&known) = self.cache.literals.get(&(pointer, token)) {
                self.cursor.advance(token.len());
                return Ok(Callee::Value(known.into()));
            }
            let mut ahead = self.cursor;
            if let ref ident @ Ident::Named(ref name) = ahead.ident()?
                && name.starts_with(b"llvm.")
                && !self.scope.globals.contains_key(ident)
            {
                self.cursor = ahead;
                return Ok(Callee::UndeclaredIntrinsic(self.tables.symbol(name)));
            }
        }
        if !self.cursor.eat_word("asm") {
            return self.value(pointer).map(Callee::Value);
        }
        let [side_effect, align_stack, intel_dialect, unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.cursor.eat_word(word));
        let text = self.string_symbol()?;
        self.cursor.expect(b',')?;
        let constraints = self.string_symbol()?;
        Ok(Callee::Asm(InlineAsm {
            signature: Type::VOID,
            text,
            constraints,
            side_effect,
            align_stack,
            intel_dialect,
            unwind,
        }))
    }

    fn callee_value(&mut self, callee: Callee, signature: Type, pointer: Type, start: Cursor) -> Value {
        match callee {
            Callee::Value(value) => value,
            Callee::Asm(asm) => {
                self.tables.constant(Type::PTR, ConstKind::InlineAsm(Box::new(InlineAsm { signature, ..asm }))).into()
            }
            Callee::UndeclaredIntrinsic(name) => {
                let index = lock(&self.scope.requests).intrinsics.id(name, start.position(), signature);
                let address = self.address_of(Global::new(self.scope.globals.len() + index), pointer, start.position());
                address.into()
            }
        }
    }

    /// The function type and result of a call. `types` has the type written before the callee, which is either, and then
    /// those of the arguments.
    fn call_signature(&mut self, types: &[Type], start: Cursor) -> Result<(Type, Type)> {
        let (written, arguments) = (types[0], &types[1..]);
        match self.tables.signature(written) {
            None => Ok((self.signature(types, false, start.position())?, written)),
            Some((result, params, variadic)) if arguments == params || variadic && arguments.starts_with(params) => {
                Ok((written, result))
            }
            Some(_) => Err(start.error(format!("the arguments do not fit the type `{}`", self.type_name(written)))),
        }
    }

    fn bundles(&mut self) -> Result<Vec<Bundle>> {
        let mut bundles = Vec::new();
        if self.cursor.peek() == b'[' {
            self.list(b'[', b']', |parser| {
                let (tag, before) = (parser.string_symbol()?, parser.locals.operands.len());
                parser.list(b'(', b')', |parser| parser.typed_operand().map(drop))?;
                bundles.push(Bundle { tag, inputs: (parser.locals.operands.len() - before) as u32 });
                Ok(())
            })?;
        }
        Ok(bundles)
    }

    fn call_targets(&mut self, kind: CallKind) -> Result<()> {
        if !matches!(kind, CallKind::Invoke | CallKind::CallBr) {
            return Ok(());
        }
        self.cursor.expect_word("to")?;
        self.target()?;
        if kind == CallKind::CallBr {
            return self.list(b'[', b']', Self::target);
        }
        self.cursor.expect_word("unwind")?;
        self.target()
    }
}
