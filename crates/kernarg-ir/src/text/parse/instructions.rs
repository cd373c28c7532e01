//! Instructions other than calls. Each parser leaves the operands in the locals.

use super::Parser;
use crate::{
    Access, Align, AtomicOp, BinaryOp, CallKind, CastOp, Error, Flags, FloatPredicate, Inst, InstData, IntPredicate,
    Op, Ordering, Result, Type, Value,
};

impl Parser<'_> {
    /// An instruction from its opcode up to its attachments.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<Inst> {
        let (start, word) = (self.cursor, self.cursor.word());
        if start.peek_at(word.len()) == b':' {
            return Err(self.no_instruction());
        }
        self.cursor.advance(word.len());
        let data = match word {
            b"load" => self.load()?,
            b"store" => self.store()?,
            b"getelementptr" => self.get_element_ptr()?,
            b"call" => return self.call(CallKind::Plain),
            b"tail" => return self.marked_call(CallKind::Tail),
            b"musttail" => return self.marked_call(CallKind::MustTail),
            b"notail" => return self.marked_call(CallKind::NoTail),
            b"invoke" => return self.call(CallKind::Invoke),
            b"callbr" => return self.call(CallKind::CallBr),
            b"br" => self.branch()?,
            b"phi" => self.phi()?,
            b"icmp" => self.compare(Flags::SAMESIGN, |word| IntPredicate::from_keyword(word).map(Op::ICmp))?,
            b"fcmp" => self.compare(Flags::FAST, |word| FloatPredicate::from_keyword(word).map(Op::FCmp))?,
            b"ret" => self.ret()?,
            b"alloca" => self.alloca()?,
            b"select" => self.with_operands(Op::Select, |_, [_, ty, _]| ty)?,
            b"fneg" => self.with_operands(Op::FNeg, |_, [ty]| ty)?,
            b"freeze" => self.with_operands(Op::Freeze, |_, [ty]| ty)?,
            b"resume" => self.with_operands(Op::Resume, |_, [_]| Type::VOID)?,
            b"extractelement" => self.with_operands(Op::ExtractElement, |this, [ty, _]| this.tables.scalar_type(ty))?,
            b"insertelement" => self.with_operands(Op::InsertElement, |_, [ty, _, _]| ty)?,
            b"shufflevector" => self.with_operands(Op::ShuffleVector, Self::shuffle_type)?,
            b"extractvalue" => self.member_access(Op::ExtractValue)?,
            b"insertvalue" => self.member_access(Op::InsertValue)?,
            b"switch" => self.switch()?,
            b"unreachable" => InstData::new(Op::Unreachable, Type::VOID),
            b"fence" => InstData::new(Op::Fence(self.atomic_access(false)?), Type::VOID),
            b"cmpxchg" => self.compare_exchange()?,
            b"atomicrmw" => self.read_modify_write()?,
            _ if let Some(op) = BinaryOp::from_keyword(word) => self.binary(Op::Binary(op))?,
            _ if let Some(op) = CastOp::from_keyword(word) => self.cast(Op::Cast(op))?,
            _ if let Some(data) = self.rare_instruction(word)? => data,
            _ => {
                self.cursor = start;
                return Err(self.no_instruction());
            }
        };
        Ok(self.locals.body.add_inst(data, &self.locals.operands))
    }

    #[cold]
    fn no_instruction(&self) -> Error {
        if self.cursor.peek() == b'}' || self.cursor.is_label() {
            self.cursor.error("the block before this has no terminator, such as `br` or `ret`")
        } else {
            self.cursor.expected("an instruction")
        }
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.locals.operands.push(value);
        Ok(())
    }

    /// A type and an operand of it.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// A comma, a type and an operand of it.
    #[inline]
    fn next_operand(&mut self) -> Result<Type> {
        self.cursor.expect(b',')?;
        self.typed_operand()
    }

    /// `label %block`.
    #[inline]
    pub(super) fn target(&mut self) -> Result<()> {
        self.cursor.expect_word("label")?;
        self.operand(Type::LABEL)
    }

    /// Moves past a comma, unless attachments follow it.
    #[inline]
    fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.cursor = ahead;
        }
        found
    }

    /// An instruction of flags and `N` typed operands.
    #[inline]
    fn with_operands<const N: usize>(&mut self, op: Op, result: fn(&mut Self, [Type; N]) -> Type) -> Result<InstData> {
        let flags = self.flags(op.allowed_flags());
        let mut types = [self.typed_operand()?; N];
        for ty in &mut types[1..] {
            *ty = self.next_operand()?;
        }
        Ok(InstData::with_flags(op, flags, result(self, types)))
    }

    fn shuffle_type(&mut self, [first, _, mask]: [Type; 3]) -> Type {
        self.shaped_like(mask, self.tables.scalar_type(first))
    }

    /// Two operands of one type, which it returns.
    #[inline]
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.typed_operand()?;
        self.cursor.expect(b',')?;
        self.operand(ty).map(|()| ty)
    }

    fn binary(&mut self, op: Op) -> Result<InstData> {
        let flags = self.flags(op.allowed_flags());
        Ok(InstData::with_flags(op, flags, self.operand_pair()?))
    }

    fn compare(&mut self, allowed: Flags, condition: fn(&[u8]) -> Option<Op>) -> Result<InstData> {
        let flags = self.flags(allowed);
        let op = self.cursor.expect_keyword("a condition", condition)?;
        let compared = self.operand_pair()?;
        Ok(InstData::with_flags(op, flags, self.shaped_like(compared, Type::I1)))
    }

    fn cast(&mut self, op: Op) -> Result<InstData> {
        let flags = self.flags(op.allowed_flags());
        self.typed_operand()?;
        self.cursor.expect_word("to")?;
        Ok(InstData::with_flags(op, flags, self.ty()?))
    }

    fn ret(&mut self) -> Result<InstData> {
        let ty = self.type_or_void()?;
        if ty != Type::VOID {
            self.operand(ty)?;
        }
        Ok(InstData::new(Op::Ret, Type::VOID))
    }

    fn branch(&mut self) -> Result<InstData> {
        if self.typed_operand()? == Type::LABEL {
            return Ok(InstData::new(Op::Br, Type::VOID));
        }
        for _ in 0..2 {
            self.cursor.expect(b',')?;
            self.target()?;
        }
        Ok(InstData::new(Op::CondBr, Type::VOID))
    }

    fn switch(&mut self) -> Result<InstData> {
        self.typed_operand()?;
        self.cursor.expect(b',')?;
        self.target()?;
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            let case = self.typed_constant()?;
            self.locals.operands.push(case.into());
            self.cursor.expect(b',')?;
            self.target()?;
        }
        Ok(InstData::new(Op::Switch, Type::VOID))
    }

    fn phi(&mut self) -> Result<InstData> {
        let flags = self.flags(Flags::FAST);
        let ty = self.ty()?;
        let mut has_more = self.cursor.peek() == b'[';
        while has_more {
            self.cursor.expect(b'[')?;
            self.operand(ty)?;
            self.cursor.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.cursor.expect(b']')?;
            has_more = self.eat_operand_comma();
        }
        Ok(InstData::with_flags(Op::Phi, flags, ty))
    }

    fn get_element_ptr(&mut self) -> Result<InstData> {
        let flags = self.flags(Flags::INBOUNDS | Flags::NUW);
        let source = self.ty()?;
        let mut ty = self.next_operand()?;
        while self.eat_operand_comma() {
            let index = self.typed_operand()?;
            ty = self.tables.gep_type(ty, [index]);
        }
        Ok(InstData::with_flags(Op::GetElementPtr(source), flags, ty))
    }

    /// `extractvalue` or `insertvalue`.
    fn member_access(&mut self, op: Op) -> Result<InstData> {
        let aggregate = self.typed_operand()?;
        if op == Op::InsertValue {
            self.next_operand()?;
        }
        self.cursor.expect(b',')?;
        let mut member = aggregate;
        loop {
            let start = self.cursor;
            let index = self.cursor.u32()?;
            member = self
                .tables
                .indexed_type(member, [index.into()])
                .ok_or_else(|| start.error(format!("`{}` has no member {index}", self.type_name(member))))?;
            self.cursor = start;
            self.operand(Type::I32)?;
            if !self.eat_operand_comma() {
                return Ok(InstData::new(op, if op == Op::InsertValue { aggregate } else { member }));
            }
        }
    }

    fn alloca(&mut self) -> Result<InstData> {
        let (in_alloca, swift_error) = (self.cursor.eat_word("inalloca"), self.cursor.eat_word("swifterror"));
        let allocated = self.ty()?;
        let (mut align, mut space) = (None, None);
        while space.is_none() && self.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                align = Some(self.alignment()?);
            } else if self.cursor.is_word("addrspace") || !self.locals.operands.is_empty() {
                space = Some(self.address_space()?.ok_or_else(|| self.cursor.expected("`align` or `addrspace`"))?);
            } else {
                self.typed_operand()?;
            }
        }
        if self.locals.operands.is_empty() {
            let one =
                self.cache.literals.entry((Type::I32, b"1")).or_insert_with(|| self.tables.const_bits(Type::I32, 1));
            self.locals.operands.push(Value::Const(*one));
        }
        let align = align.unwrap_or_else(|| self.scope.header.layout.preferred_align(self.tables, allocated));
        let op = Op::Alloca { allocated, align, in_alloca, swift_error };
        Ok(InstData::new(op, self.tables.pointer_type(space.unwrap_or(0))))
    }

    fn load(&mut self) -> Result<InstData> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let ty = self.ty()?;
        self.next_operand()?;
        Ok(InstData::new(Op::Load(self.load_or_store_access(ty, atomic, volatile)?), ty))
    }

    fn store(&mut self) -> Result<InstData> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let ty = self.typed_operand()?;
        self.next_operand()?;
        Ok(InstData::new(Op::Store(self.load_or_store_access(ty, atomic, volatile)?), Type::VOID))
    }

    #[inline]
    fn load_or_store_access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Result<Access> {
        let access =
            if atomic { self.atomic_access(volatile)? } else { Access { volatile, ..Access::simple(Align::ONE) } };
        let align = match self.trailing_alignment()? {
            Some(align) => align,
            None if atomic => return Err(self.cursor.expected("the alignment that an atomic access must state")),
            None => self.scope.header.layout.abi_align(self.tables, ty),
        };
        Ok(Access { align, ..access })
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Result<Option<Align>> {
        self.cursor.eat_comma_and_word("align").then(|| self.alignment()).transpose()
    }

    /// `syncscope("name")`, if it is here, and an ordering.
    fn atomic_access(&mut self, volatile: bool) -> Result<Access> {
        let scope = self.cursor.eat_word("syncscope").then(|| self.parenthesized(Self::string_symbol)).transpose()?;
        let scope = scope.filter(|&name| name != crate::Symbol::EMPTY);
        Ok(Access { align: Align::ONE, volatile, ordering: Some(self.ordering()?), scope })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.cursor.expect_keyword("an ordering such as `monotonic`", Ordering::from_keyword)
    }

    /// The alignment of an atomic operation on `ty`, which is its size unless one is stated.
    fn atomic_alignment(&mut self, ty: Type) -> Result<Align> {
        let natural = Align::at_least(self.scope.header.layout.store_size(self.tables, ty));
        Ok(self.trailing_alignment()?.unwrap_or(natural))
    }

    fn compare_exchange(&mut self) -> Result<InstData> {
        let (weak, volatile) = (self.cursor.eat_word("weak"), self.cursor.eat_word("volatile"));
        self.typed_operand()?;
        let ty = self.next_operand()?;
        self.next_operand()?;
        let (access, failure) = (self.atomic_access(volatile)?, self.ordering()?);
        let access = Access { align: self.atomic_alignment(ty)?, ..access };
        Ok(InstData::new(Op::CmpXchg { access, failure, weak }, self.tables.struct_type(&[ty, Type::I1], false)))
    }

    fn read_modify_write(&mut self) -> Result<InstData> {
        let volatile = self.cursor.eat_word("volatile");
        let op = self.cursor.expect_keyword("an atomic operation", AtomicOp::from_keyword)?;
        self.typed_operand()?;
        let ty = self.next_operand()?;
        let access = self.atomic_access(volatile)?;
        Ok(InstData::new(Op::AtomicRmw(op, Access { align: self.atomic_alignment(ty)?, ..access }), ty))
    }

    /// The instructions that no GPU runs: indirect branches, `va_arg` and exception handling.
    fn rare_instruction(&mut self, opcode: &[u8]) -> Result<Option<InstData>> {
        let (op, ty) = match opcode {
            b"indirectbr" => {
                self.typed_operand()?;
                self.cursor.expect(b',')?;
                self.list(b'[', b']', Self::target)?;
                (Op::IndirectBr, Type::VOID)
            }
            b"va_arg" => {
                self.typed_operand()?;
                self.cursor.expect(b',')?;
                (Op::VaArg, self.ty()?)
            }
            b"landingpad" => {
                let (ty, cleanup) = (self.ty()?, self.cursor.eat_word("cleanup"));
                while self.cursor.eat_keyword(|word| matches!(word, b"catch" | b"filter").then_some(())).is_some() {
                    let clause = self.typed_constant()?;
                    self.locals.operands.push(clause.into());
                }
                (Op::LandingPad { cleanup }, ty)
            }
            b"cleanupret" => {
                self.token_after("from")?;
                self.unwind_target()?;
                (Op::CleanupRet, Type::VOID)
            }
            b"catchret" => {
                self.token_after("from")?;
                self.cursor.expect_word("to")?;
                self.target()?;
                (Op::CatchRet, Type::VOID)
            }
            b"catchswitch" => {
                self.token_after("within")?;
                self.list(b'[', b']', Self::target)?;
                (Op::CatchSwitch { has_unwind_target: self.unwind_target()? }, Type::TOKEN)
            }
            b"catchpad" | b"cleanuppad" => {
                self.token_after("within")?;
                self.list(b'[', b']', |parser| parser.typed_operand().map(drop))?;
                (if opcode == b"catchpad" { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN)
            }
            _ => return Ok(None),
        };
        Ok(Some(InstData::new(op, ty)))
    }

    fn token_after(&mut self, keyword: &str) -> Result<()> {
        self.cursor.expect_word(keyword)?;
        self.operand(Type::TOKEN)
    }

    /// `unwind to caller`, or `unwind` and a target. Returns whether there is a target.
    fn unwind_target(&mut self) -> Result<bool> {
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") {
            self.cursor.expect_word("caller").map(|()| false)
        } else {
            self.target().map(|()| true)
        }
    }
}
