//! Types.

use smallvec::SmallVec;

use super::Parser;
use crate::limits::{MAX_ADDRESS_SPACE, MAX_INT_BITS, MAX_NESTING};
use crate::{Error, FloatKind, Result, StructBody, Type, TypeData};

const SCALABLE: u8 = b'v';

impl Parser<'_> {
    /// Any type but `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.cursor.position();
        match self.type_or_void()? {
            Type::VOID => Err(Error::new(start, "only the result of a function can be `void`")),
            ty => Ok(ty),
        }
    }

    #[inline(always)]
    pub(super) fn type_or_void(&mut self) -> Result<Type> {
        let cursor = &mut self.cursor;
        let ty = match cursor.peek() {
            b'i' if cursor.eat_word("i32") => Type::I32,
            b'i' if cursor.eat_word("i64") => Type::I64,
            b'f' if cursor.eat_word("float") => Type::FLOAT,
            _ => self.base_type()?,
        };
        if matches!(self.cursor.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    fn base_type(&mut self) -> Result<Type> {
        let cursor = &mut self.cursor;
        Ok(match cursor.peek() {
            b'i' if cursor.eat_word("i8") => Type::I8,
            b'i' if cursor.eat_word("i1") => Type::I1,
            b'l' if cursor.eat_word("label") => Type::LABEL,
            b'p' if cursor.eat_word("ptr") => {
                let space = self.address_space()?;
                if self.cursor.peek() == b'*' {
                    return Err(self.cursor.error("`ptr*` is no type: write `ptr`"));
                }
                self.tables.pointer_type(space.unwrap_or(0))
            }
            b'<' | b'[' | b'{' => self.nested(Self::bracketed_type)?,
            b'%' => self.named_type()?,
            _ => self.keyword_type()?,
        })
    }

    fn keyword_type(&mut self) -> Result<Type> {
        let (start, word) = (self.cursor, self.cursor.word());
        let ty = match word {
            b"void" => Type::VOID,
            b"half" => Type::HALF,
            b"double" => Type::DOUBLE,
            b"bfloat" => Type::BFLOAT,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"x86_amx" => Type::X86_AMX,
            b"target" => return self.nested(Self::target_type),
            [letter @ (b'i' | b'b'), b'0'..=b'9', ..] => {
                let bits = self.cursor.digits(1).filter(|&(bits, len)| len + 1 == word.len() && bits > 0);
                let bits =
                    bits.filter(|&(bits, _)| bits <= MAX_INT_BITS.into()).ok_or_else(|| start.expected("a type"))?;
                if *letter == b'i' {
                    self.tables.int_type(bits.0 as u32)
                } else {
                    self.note_newer(start.position(), || "LLVM 22 has no byte types".into());
                    self.tables.intern_type(TypeData::Byte(bits.0 as u32))
                }
            }
            _ => {
                let kind = FloatKind::from_keyword(word).ok_or_else(|| start.expected("a type"))?;
                self.tables.intern_type(TypeData::Float(kind))
            }
        };
        self.cursor.advance(word.len());
        Ok(ty)
    }

    /// Whether a type starts with `word`.
    pub(super) fn is_type_keyword(word: &[u8]) -> bool {
        matches!(word, [b'i' | b'b', b'0'..=b'9', ..] | b"ptr" | b"void" | b"label" | b"metadata" | b"token")
            || matches!(word, b"x86_amx" | b"target")
            || FloatKind::from_keyword(word).is_some()
    }

    /// The `*` of a typed pointer, and the parameters of a function type.
    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        for _ in 0..MAX_NESTING {
            let start = self.cursor;
            if self.cursor.peek() == b'(' {
                ty = self.nested(|parser| parser.parameter_types(ty))?;
            } else if self.cursor.peek() == b'*' || self.cursor.is_word("addrspace") {
                let space = self.address_space()?;
                self.cursor.expect(b'*')?;
                if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) {
                    return Err(start.error(format!("nothing can point to `{}`", self.type_name(ty))));
                }
                ty = self.tables.pointer_type(space.unwrap_or(0));
            } else {
                return Ok(ty);
            }
        }
        Err(self.cursor.error("this type nests too deeply"))
    }

    /// `addrspace(N)`, if it is here.
    #[inline(always)]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        // Seven digits are within the limit.
        if let Some(space) = self.cursor.eat_numbered("addrspace(", ")") {
            return Ok(Some(space));
        }
        if self.cursor.eat_word("addrspace") { self.unusual_address_space() } else { Ok(None) }
    }

    #[cold]
    fn unusual_address_space(&mut self) -> Result<Option<u32>> {
        self.parenthesized(|parser| {
            let (start, layout) = (parser.cursor, &parser.scope.header.layout);
            if start.peek() != b'"' {
                return Ok(Some(parser.cursor.unsigned(MAX_ADDRESS_SPACE.into())? as u32));
            }
            match &*parser.cursor.string()? {
                b"A" => Ok(Some(layout.alloca_address_space)),
                b"G" => Ok(Some(layout.global_address_space)),
                b"P" => Ok(Some(layout.program_address_space)),
                _ => Err(start.expected(r#"a number, "A", "G" or "P""#)),
            }
        })
    }

    fn named_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        let name = self.cursor.ident()?;
        self.scope.types.get(&name).copied().ok_or_else(|| start.error(format!("the type `%{name}` is not defined")))
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let mut ahead = self.cursor;
        ahead.eat(b'<');
        if ahead.peek() == b'{' {
            return self.struct_body().map(|body| self.tables.intern_type(TypeData::Struct(body)));
        }
        let mut opening = self.cursor.peek();
        self.cursor.advance(1);
        if opening == b'<' && self.cursor.eat_word("vscale") {
            self.cursor.expect_word("x")?;
            opening = SCALABLE;
        }
        let len = self.cursor.unsigned(if opening == b'[' { u64::MAX } else { u32::MAX.into() })?;
        self.cursor.expect_word("x")?;
        let element_start = self.cursor;
        let element = self.ty()?;
        self.cursor.expect(if opening == b'[' { b']' } else { b'>' })?;
        if let Some(&known) = self.cache.sequences.get(&(opening, len, element)) {
            return Ok(known);
        }
        use TypeData::{Byte, Float, Int, Pointer, Target};
        let data = match self.tables[element] {
            _ if opening == b'[' && self.can_be_member(element) && element != Type::X86_AMX => {
                TypeData::Array { len, element }
            }
            Int(_) | Byte(_) | Float(_) | Pointer(_) | Target { .. } if len > 0 => {
                TypeData::Vector { len: len as u32, scalable: opening == SCALABLE, element }
            }
            _ if len == 0 && opening != b'[' => return Err(element_start.error("a vector needs at least one element")),
            _ => return Err(element_start.error(format!("`{}` cannot be an element here", self.type_name(element)))),
        };
        let ty = self.tables.intern_type(data);
        self.cache.sequences.insert((opening, len, element), ty);
        Ok(ty)
    }

    /// [`Tables::with_shape_of`](crate::Tables::with_shape_of), through the cache.
    #[inline]
    pub(super) fn shaped_like(&mut self, shape: Type, element: Type) -> Type {
        let TypeData::Vector { len, scalable, .. } = self.tables[shape] else { return element };
        let key = (if scalable { SCALABLE } else { b'<' }, len.into(), element);
        let make = || self.tables.with_shape_of(shape, element);
        // What is cached counts as valid, so an element that is not yet checked stays out.
        self.cache.sequences.get(&key).copied().unwrap_or_else(make)
    }

    fn can_be_member(&self, ty: Type) -> bool {
        !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN) && self.tables.signature(ty).is_none()
    }

    fn struct_body(&mut self) -> Result<StructBody> {
        let packed = self.cursor.eat(b'<');
        let mut fields = SmallVec::<[Type; 8]>::new();
        self.list(b'{', b'}', |parser| {
            let start = parser.cursor;
            let field = parser.ty()?;
            fields.push(field);
            if parser.can_be_member(field) { Ok(()) } else { Err(start.expected("the type of a field")) }
        })?;
        if packed {
            self.cursor.expect(b'>')?;
        }
        Ok(StructBody { packed, fields: fields.as_slice().into() })
    }

    /// What follows `%name = type`.
    pub(super) fn struct_definition(&mut self, ty: Type) -> Result<()> {
        if !self.cursor.eat_word("opaque") {
            let body = self.struct_body()?;
            self.tables.define_struct(ty, body);
        }
        Ok(())
    }

    fn parameter_types(&mut self, result: Type) -> Result<Type> {
        let start = self.cursor.position();
        let mut types = SmallVec::<[Type; 16]>::from_slice(&[result]);
        let variadic = self.parameters(|parser| parser.ty().map(|ty| types.push(ty)))?;
        self.signature(&types, variadic, start)
    }

    /// Parses a list of parameters or arguments, and returns whether it ends in `...`.
    #[inline]
    pub(super) fn parameters(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.list(b'(', b')', |parser| {
            if variadic {
                return Err(parser.cursor.error("nothing can follow `...`"));
            }
            variadic = parser.cursor.eat_word("...");
            if variadic { Ok(()) } else { each(parser) }
        })?;
        Ok(variadic)
    }

    /// The function type with the result and then the parameters in `types`.
    #[inline]
    pub(super) fn signature(&mut self, types: &[Type], variadic: bool, start: crate::Position) -> Result<Type> {
        if !variadic && let Some(&known) = self.cache.signatures.0.get(types) {
            return Ok(known);
        }
        let is_function = |&ty: &Type| self.tables.signature(ty).is_some();
        if matches!(types[0], Type::LABEL | Type::METADATA) || types.iter().any(is_function) {
            return Err(Error::new(start, "a function cannot take or return this type"));
        }
        let make = || self.tables.function_type(types[0], &types[1..], variadic);
        Ok(if variadic { make() } else { self.cache.signatures.get(types, make) })
    }

    fn target_type(&mut self) -> Result<Type> {
        self.cursor.expect_word("target")?;
        self.parenthesized(|parser| {
            let (start, name) = (parser.cursor, parser.string_symbol()?);
            let (mut types, mut ints) = (Vec::new(), Vec::new());
            while parser.cursor.eat(b',') {
                if parser.cursor.peek().is_ascii_digit() || !ints.is_empty() {
                    ints.push(parser.cursor.u32()?);
                } else {
                    types.push(parser.type_or_void()?);
                }
            }
            let (type_count, int_count) = match &parser.tables[name] {
                b"aarch64.svcount" => (0, 0),
                b"amdgcn.named.barrier" => (0, 1),
                b"riscv.vector.tuple" => (1, 1),
                _ => (types.len(), ints.len()),
            };
            if (types.len(), ints.len()) != (type_count, int_count) {
                return Err(start.error(format!("this type takes {type_count} types and {int_count} integers")));
            }
            Ok(parser.tables.intern_type(TypeData::Target { name, types: types.into(), ints: ints.into() }))
        })
    }
}
