//! Constants, and the addresses of globals.

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::Parser;
use super::assemble::Label;
use crate::limits::MAX_LITERAL_DIGITS;
use crate::parallel::lock;
use crate::text::cursor::{Cursor, Ident};
use crate::text::{float, spelling};
use crate::{
    BinaryOp, CastOp, Const, ConstExpr, ConstKind, Entity, Error, Flags, FloatKind, FloatPredicate, Global,
    IntPredicate, Op, Position, Result, Type, TypeData,
};

/// A splat of anything but a number is stored lane by lane.
const MAX_EXPANDED_LANES: u64 = 1 << 16;

impl<'a> Parser<'a> {
    /// A type, and a constant of it.
    pub(super) fn typed_constant(&mut self) -> Result<Const> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    /// A constant of type `ty`.
    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Const> {
        let token = if self.cursor.peek() == b'@' { self.cursor.sigil_and_name() } else { self.cursor.literal() };
        match self.cache.literals.get(&(ty, token)) {
            Some(&known) => {
                self.cursor.advance(token.len());
                Ok(known)
            }
            None => self.new_constant(ty, token),
        }
    }

    fn new_constant(&mut self, ty: Type, token: &'a [u8]) -> Result<Const> {
        let start = self.cursor;
        let constant = match start.peek() {
            b'@' => {
                let global = self.global_name()?;
                self.address_of(global, ty, start.position())
            }
            b'<' | b'[' | b'{' => return self.nested(|parser| parser.aggregate(ty)),
            _ => match self.literal(ty, token)? {
                Some(constant) => constant,
                None => {
                    let constant = self.nested(|parser| parser.compound_constant(Some(ty)))?;
                    return self.check_type(constant, ty, start);
                }
            },
        };
        // Quoted names and NaNs with a payload are more than their first token.
        let mut after_token = start;
        after_token.advance(token.len());
        if after_token.position() == self.cursor.position() && !token.ends_with(b"nan") {
            self.cache.literals.insert((ty, token), constant);
        }
        Ok(constant)
    }

    fn check_type(&self, constant: Const, ty: Type, start: Cursor) -> Result<Const> {
        let own = self.tables[constant].ty;
        if own == ty {
            return Ok(constant);
        }
        Err(start.error(format!("this constant has type `{}`, not `{}`", self.type_name(own), self.type_name(ty))))
    }

    fn not_of_type(&self, start: Cursor, ty: Type) -> Error {
        start.expected(&format!("a value of type `{}`", self.type_name(ty)))
    }

    pub(super) fn global_name(&mut self) -> Result<Global> {
        let start = self.cursor;
        if start.peek() != b'@' {
            return Err(start.expected("a global"));
        }
        let name = self.cursor.ident()?;
        Ok(self.scope.globals.get(&name).copied().unwrap_or_else(|| {
            self.note_undefined(start.position(), format!("`@{name}` is not defined"));
            Global::new(0)
        }))
    }

    /// The address of a global that the text says has type `ty`, which is checked when all are parsed.
    pub(super) fn address_of(&mut self, global: Global, ty: Type, position: Position) -> Const {
        self.parsed.mentions.push((global, ty, position));
        self.tables.constant(ty, ConstKind::Global(global))
    }

    /// The constant of one token here, unless a keyword starts a longer one.
    fn literal(&mut self, ty: Type, token: &[u8]) -> Result<Option<Const>> {
        let (start, tables) = (self.cursor, self.tables);
        let is_value = !matches!(ty, Type::LABEL | Type::METADATA) && tables.signature(ty).is_none();
        let constant = match token {
            b"poison" => is_value.then(|| tables.const_poison(ty)),
            b"undef" => is_value.then(|| tables.constant(ty, ConstKind::Undef)),
            b"zeroinitializer" => is_value.then(|| tables.const_zero(ty)),
            b"null" => tables.address_space(ty).map(|_| tables.const_zero(ty)),
            b"none" => (ty == Type::TOKEN).then(|| tables.const_zero(ty)),
            b"true" | b"false" => (ty == Type::I1).then(|| tables.const_bits(ty, (token == b"true").into())),
            [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's' | b'f', b'0', b'x', ..] => match tables[ty] {
                TypeData::Float(kind) => return self.float(kind).map(|bits| Some(tables.const_big(ty, &bits.into()))),
                TypeData::Int(..=64) if let Some(value) = small_integer(token) => Some(tables.const_bits(ty, value)),
                TypeData::Int(_) | TypeData::Byte(_) => big_integer(token).map(|value| tables.const_big(ty, &value)),
                _ => None,
            },
            _ if Self::is_constant_keyword(start.word()) => return Ok(None),
            _ => None,
        };
        self.cursor.advance(token.len());
        constant.map(Some).ok_or_else(|| self.not_of_type(start, ty))
    }

    fn float(&mut self, kind: FloatKind) -> Result<u128> {
        let (start, token) = (self.cursor, self.cursor.literal());
        let text = str::from_utf8(token).unwrap_or_default();
        self.cursor.advance(token.len());
        if let Some(bits) = float::parse_old(kind, text) {
            return Ok(bits);
        }
        let mut payload = None;
        if text.ends_with("nan") && self.cursor.eat(b'(') {
            let digits = |word: &[u8]| u128::from_str_radix(str::from_utf8(word.strip_prefix(b"0x")?).ok()?, 16).ok();
            payload = Some(self.cursor.expect_keyword("a hexadecimal payload", digits)?);
            self.cursor.expect(b')')?;
        }
        let refusal = || start.expected(&format!("a number that is exact as a `{}`", kind.keyword()));
        let bits = float::parse_new(kind, text, payload).ok_or_else(refusal)?;
        self.note_newer(start.position(), || refusal().message().to_owned());
        self.parsed.dialect.new_float_literals = true;
        Ok(bits)
    }

    /// Whether a constant starts with `word`.
    pub(super) fn is_constant_keyword(word: &[u8]) -> bool {
        matches!(word, b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer")
            || matches!(word, b"c" | b"splat" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth")
            || matches!(word, [b'u' | b's' | b'f', b'0', b'x', ..] | b"icmp" | b"fcmp")
            || expression_op(word).is_some()
    }

    fn aggregate(&mut self, ty: Type) -> Result<Const> {
        let (start, tables) = (self.cursor, self.tables);
        let packed = tables.struct_body(ty).is_some_and(|body| body.packed);
        let (open, close) = match tables[ty] {
            TypeData::Array { .. } => (b'[', b']'),
            TypeData::Vector { scalable: false, .. } => (b'<', b'>'),
            _ if tables.struct_body(ty).is_some() => (b'{', b'}'),
            _ => return Err(self.not_of_type(start, ty)),
        };
        if packed && !self.cursor.eat(b'<') || self.cursor.peek() != open {
            return Err(self.not_of_type(start, ty));
        }
        if let Some(constant) = self.data_array(ty) {
            return Ok(constant);
        }
        let count = tables.member_count(ty).unwrap_or(0);
        let wrong_count = |parser: &Self| start.error(format!("`{}` has {count} members", parser.type_name(ty)));
        let mut members = SmallVec::<[Const; 16]>::new();
        self.list(open, close, |parser| {
            let member_start = parser.cursor;
            let member = parser.typed_constant()?;
            let wanted = tables.member_type(ty, members.len() as u64).ok_or_else(|| wrong_count(parser))?;
            members.push(parser.check_type(member, wanted, member_start)?);
            Ok(())
        })?;
        if packed {
            self.cursor.expect(b'>')?;
        }
        match open {
            _ if members.len() as u64 != count => Err(wrong_count(self)),
            b'[' if count == 0 => Ok(tables.const_poison(ty)),
            b'<' => Ok(self.cache.vectors.get(&members, || tables.const_aggregate(ty, &members))),
            _ => Ok(tables.const_aggregate(ty, &members)),
        }
    }

    /// An array of plain numbers, read without interning each. Anything else is left for the general path.
    fn data_array(&mut self, ty: Type) -> Option<Const> {
        let size = self.tables.data_element_size(ty)?;
        let element = self.tables.member_type(ty, 0)?;
        let (element_name, float_kind) = (self.type_name(element), self.tables.float_kind(element));
        let (mut cursor, mut bytes) = (self.cursor, Vec::new());
        while cursor.eat(if bytes.is_empty() { b'[' } else { b',' }) {
            let token = cursor.eat_word(&element_name).then(|| cursor.literal())?;
            let bits = match float_kind {
                Some(kind) => float::parse_old(kind, str::from_utf8(token).ok()?)? as u64,
                None => small_integer(token)?,
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
            cursor.advance(token.len());
        }
        (cursor.eat(b']') && self.tables.member_count(ty) == Some((bytes.len() / size) as u64)).then(|| {
            self.cursor = cursor;
            self.tables.const_data(ty, bytes.into())
        })
    }

    /// A constant that starts with a keyword and goes on. Only the target of an alias has no type written before it.
    pub(super) fn compound_constant(&mut self, ty: Option<Type>) -> Result<Const> {
        let (start, word, tables) = (self.cursor, self.cursor.word(), self.tables);
        self.cursor.advance(word.len());
        match (word, ty) {
            (b"c", Some(_)) => {
                let bytes = self.cursor.string()?;
                Ok(tables.const_data(tables.array_type(bytes.len() as u64, Type::I8), bytes.into()))
            }
            (b"splat", Some(ty)) => {
                let lane = self.parenthesized(Self::typed_constant)?;
                let is_storable = tables.number_bits(tables[lane].ty).is_some()
                    || tables.member_count(ty).is_none_or(|count| count <= MAX_EXPANDED_LANES);
                if !tables.is_vector(ty) || !is_storable {
                    return Err(self.not_of_type(start, ty));
                }
                self.parsed.dialect.splat_constants = true;
                Ok(tables.const_splat(ty, self.check_type(lane, tables.scalar_type(ty), start)?))
            }
            (b"blockaddress", Some(ty)) => self.parenthesized(|parser| parser.block_address(ty)),
            (b"dso_local_equivalent" | b"no_cfi", Some(ty)) => {
                let global = self.global_name()?;
                let address = self.address_of(global, ty, start.position());
                let kind = if word == b"no_cfi" { ConstKind::NoCfi } else { ConstKind::DsoLocalEquivalent };
                Ok(tables.constant(ty, kind(address)))
            }
            (b"ptrauth", _) => self.pointer_auth(start),
            _ => self.expression(word, start),
        }
    }

    fn block_address(&mut self, ty: Type) -> Result<Const> {
        let start = self.cursor.position();
        let function = self.global_name()?;
        self.address_of(function, ty, start);
        self.cursor.expect(b',')?;
        let position = self.cursor.position();
        let label = match (self.cursor.peek() == b'%').then(|| self.cursor.ident()).transpose()? {
            Some(Ident::Numbered(number)) => Label::Numbered(number),
            Some(Ident::Named(name)) => Label::Named(self.tables.symbol(name)),
            None => return Err(self.cursor.expected("a label")),
        };
        let index = lock(&self.scope.requests).block_addresses.entry(function).or_default().id(label, position, ());
        Ok(self.tables.constant(ty, ConstKind::BlockAddress(function, index as u32)))
    }

    fn constant_operands(&mut self) -> Result<Vec<Const>> {
        let mut operands = Vec::new();
        self.list(b'(', b')', |parser| parser.typed_constant().map(|operand| operands.push(operand)))?;
        Ok(operands)
    }

    fn pointer_auth(&mut self, start: Cursor) -> Result<Const> {
        let mut operands = self.constant_operands()?;
        if !(2..=5).contains(&operands.len()) {
            return Err(start.error("`ptrauth` takes two to five operands"));
        }
        let defaults = [Type::I64, Type::PTR, Type::PTR].map(|ty| self.tables.const_zero(ty));
        operands.extend_from_slice(&defaults[operands.len() - 2..]);
        let fits = |(index, &operand): (usize, &Const)| match (index, self.tables[operand].ty) {
            (1, Type::I32) | (2, Type::I64) => self.tables.is_number(operand),
            (1 | 2, _) => false,
            (_, ty) => self.tables.address_space(ty).is_some(),
        };
        if !operands.iter().enumerate().all(fits) {
            return Err(start.error("`ptrauth` takes a pointer, an `i32`, an `i64` and up to two more pointers"));
        }
        Ok(self.tables.constant(self.tables[operands[0]].ty, ConstKind::PtrAuth(operands.into())))
    }

    /// The flags here, out of those that are `allowed`.
    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        if allowed.contains(Flags::INBOUNDS) && self.cursor.eat_word("inbounds") {
            flags = Flags::INBOUNDS;
        } else if allowed.contains(Flags::CONTRACT) && self.cursor.eat_word("contract") {
            flags = Flags::CONTRACT;
        }
        // Types are what usually follows, and these letters start the common ones.
        while !matches!(
            self.cursor.rest(),
            [b'i', b'0'..=b'9', ..] | [b'<' | b'[' | b'%' | b'p' | b'v' | b'h', ..] | [b'f', b'l', ..]
        ) {
            let lookup = |word: &[u8]| spelling::value_of(spelling::FLAGS, word).filter(|&flag| allowed.contains(flag));
            match self.cursor.eat_keyword(lookup) {
                Some(flag) => flags |= flag,
                None => break,
            }
        }
        flags
    }

    fn expression(&mut self, word: &[u8], start: Cursor) -> Result<Const> {
        let mut op = match word {
            b"icmp" => Op::ICmp(self.cursor.expect_keyword("a condition", IntPredicate::from_keyword)?),
            b"fcmp" => Op::FCmp(self.cursor.expect_keyword("a condition", FloatPredicate::from_keyword)?),
            _ => expression_op(word).ok_or_else(|| start.expected("a constant"))?,
        };
        let flags = self.flags(op.allowed_flags());
        let in_range = self.cursor.eat_word("inrange").then(|| self.signed_pair()).transpose()?;
        let (mut operands, mut cast_to) = (Vec::new(), None);
        self.list(b'(', b')', |parser| {
            if op == Op::GetElementPtr(Type::VOID) {
                op = Op::GetElementPtr(parser.ty()?);
                return Ok(());
            }
            // Until LLVM 18 `inrange` marked an index. It only allows optimisations, so it can go.
            parser.cursor.eat_word("inrange");
            operands.push(parser.typed_constant()?);
            if let Op::Cast(_) = op {
                parser.cursor.expect_word("to")?;
                cast_to = Some(parser.ty()?);
            }
            Ok(())
        })?;
        let invalid = || start.error(format!("these are not valid operands of `{}`", op.keyword()));
        let ty = self.expression_type(op, &operands, cast_to).ok_or_else(invalid)?;
        Ok(self.tables.const_expr(ty, ConstExpr { op, flags, operands: operands.into(), in_range }))
    }

    /// The type of a constant expression, if its operands are fit to be folded.
    fn expression_type(&self, op: Op, operands: &[Const], cast_to: Option<Type>) -> Option<Type> {
        let tables = self.tables;
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| tables[operand].ty).collect();
        let is_int = |ty| tables.int_bits(tables.scalar_type(ty)).is_some();
        let is_index = |ty| tables.int_bits(ty).is_some();
        match (op, &*types) {
            (Op::Cast(cast), &[from]) => cast_to.filter(|&to| tables.is_valid_cast(cast, from, to)),
            (Op::Binary(_), &[left, right]) if left == right && is_int(left) => Some(left),
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) if left == right => Some(tables.with_shape_of(left, Type::I1)),
            (Op::Select, &[_, if_true, if_false]) if if_true == if_false => Some(if_true),
            (Op::ExtractElement, &[vector, index]) if tables.is_vector(vector) && is_index(index) => {
                Some(tables.scalar_type(vector))
            }
            (Op::InsertElement, &[vector, element, index]) if tables.is_vector(vector) && is_index(index) => {
                (tables.scalar_type(vector) == element).then_some(vector)
            }
            (Op::ShuffleVector, &[first, second, mask]) if first == second && tables.is_vector(first) => {
                let is_mask = tables.is_vector(mask) && tables.scalar_type(mask) == Type::I32;
                is_mask.then(|| tables.with_shape_of(mask, tables.scalar_type(first)))
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                let ty = tables.gep_type(base, indices.iter().copied());
                let fits = |index| {
                    is_int(index) && (!tables.is_vector(index) || tables.member_count(index) == tables.member_count(ty))
                };
                let member = |outer, &index| {
                    tables.member_type(outer, tables.bits_of(tables.member_of(index, 0).unwrap_or(index)).unwrap_or(0))
                };
                tables.address_space(tables.scalar_type(base))?;
                operands.iter().skip(2).try_fold(source, member)?;
                (indices.iter().copied().all(fits) && tables.member_count(ty) <= Some(MAX_EXPANDED_LANES)).then_some(ty)
            }
            _ => None,
        }
    }
}

/// The operation of the constant expression that starts with `word`, in any LLVM from 15 on, but for comparisons.
fn expression_op(word: &[u8]) -> Option<Op> {
    match word {
        b"getelementptr" => Some(Op::GetElementPtr(Type::VOID)),
        b"select" => Some(Op::Select),
        b"extractelement" => Some(Op::ExtractElement),
        b"insertelement" => Some(Op::InsertElement),
        b"shufflevector" => Some(Op::ShuffleVector),
        _ => CastOp::from_keyword(word).map(Op::Cast).or_else(|| BinaryOp::from_keyword(word).map(Op::Binary)),
    }
}

/// The low bits of a decimal integer. They are all that a type of up to 64 bits keeps.
#[inline]
fn small_integer(token: &[u8]) -> Option<u64> {
    let digits = token.strip_prefix(b"-").unwrap_or(token);
    let append = |value: u64, digit: &u8| {
        digit.is_ascii_digit().then(|| value.wrapping_mul(10).wrapping_add((digit - b'0').into()))
    };
    let magnitude = digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())?;
    Some(if digits.len() < token.len() { magnitude.wrapping_neg() } else { magnitude })
}

/// An integer in decimal, or in hexadecimal after `u0x` or `s0x`. The top set bit of the latter is its sign.
pub(super) fn big_integer(token: &[u8]) -> Option<BigInt> {
    match token {
        _ if token.len() > MAX_LITERAL_DIGITS || token.contains(&b'_') => None,
        [sign @ (b'u' | b's'), b'0', b'x', hex @ ..] => {
            let value = BigInt::parse_bytes(hex, 16)?;
            Some(if *sign == b's' && value.bits() > 0 { &value - (BigInt::from(1) << value.bits()) } else { value })
        }
        [b'+', ..] => None,
        _ => BigInt::parse_bytes(token, 10),
    }
}
