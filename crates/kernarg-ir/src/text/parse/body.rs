//! The blocks of a function, and its local names.

use super::Parser;
use super::local_names::LocalNames;
use crate::text::cursor::Ident;
use crate::{Block, Body, Error, Inst, Name, Param, Position, Result, Type, UseOrder, Value};

/// The function being parsed. Its buffers serve one function after another.
#[derive(Default)]
pub(super) struct Locals<'a> {
    pub body: Body,
    /// The operands of the instruction being parsed.
    pub operands: Vec<Value>,
    /// Ordered by number. Unless the text skips some, the number is the index.
    numbered: Vec<(u32, Value, Type)>,
    next_number: u32,
    named: LocalNames,
    /// Uses that come before their definition. Until the end of the body, each is a [`placeholder`].
    forward: Vec<(Ident<'a>, Type, Position)>,
    /// The instructions of the block being parsed.
    block: Vec<Inst>,
}

/// Turns the index of a forward reference into that of a parameter which no function has, and back.
fn placeholder(index: u32) -> u32 {
    !index
}

impl<'a> Locals<'a> {
    pub fn reset(&mut self) {
        self.named.clear();
        self.numbered.clear();
        self.forward.clear();
        self.block.clear();
        self.body.clear();
        self.next_number = 0;
    }

    #[inline]
    fn find(&self, name: &Ident) -> Option<(Value, Type)> {
        match *name {
            Ident::Numbered(number) => self.find_numbered(number),
            Ident::Named(ref name) => self.named.find(&self.body, name),
        }
    }

    #[inline(always)]
    fn find_numbered(&self, number: u32) -> Option<(Value, Type)> {
        let &(_, value, ty) = match self.numbered.get(number as usize) {
            Some(entry) if entry.0 == number => entry,
            _ if number >= self.next_number => return None,
            _ => &self.numbered[self.numbered.binary_search_by_key(&number, |entry| entry.0).ok()?],
        };
        Some((value, ty))
    }

    /// Makes `value` known under the next number, which is not the last there is.
    #[inline(always)]
    fn define_next(&mut self, value: Value, ty: Type) {
        self.numbered.push((self.next_number, value, ty));
        self.next_number += 1;
    }

    /// Makes `value` known under `name`, or else under the next number.
    #[inline]
    fn define(&mut self, name: Option<Ident<'a>>, value: Value, ty: Type, position: Position) -> Result<Option<Name>> {
        match name.unwrap_or(Ident::Numbered(self.next_number)).numbered_from(&mut self.next_number, '%', position)? {
            Ident::Numbered(number) => {
                self.numbered.push((number, value, ty));
                Ok(None)
            }
            Ident::Named(name) => match self.named.define(&mut self.body, &name, value, ty) {
                None => Err(Error::new(position, format!("`%{}` is defined twice", Ident::Named(name)))),
                stored => Ok(stored),
            },
        }
    }
}

impl<'a> Parser<'a> {
    /// A value of type `ty`.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        let mut ahead = self.cursor;
        if let Some((value, own)) = ahead.eat_numbered("%", "").and_then(|number| self.locals.find_numbered(number))
            && own == ty
        {
            self.cursor = ahead;
            return Ok(value);
        }
        self.any_value(ty)
    }

    fn any_value(&mut self, ty: Type) -> Result<Value> {
        if self.cursor.peek() != b'%' {
            return if ty == Type::METADATA { self.metadata_operand() } else { self.constant(ty).map(Value::Const) };
        }
        let position = self.cursor.position();
        let name = self.cursor.ident()?;
        match self.locals.find(&name) {
            Some((value, own)) if own == ty => Ok(value),
            Some((_, own)) => Err(self.wrong_type(&name, own, ty, position)),
            None => {
                self.locals.forward.push((name, ty, position));
                Ok(Value::Param(placeholder(self.locals.forward.len() as u32 - 1)))
            }
        }
    }

    #[cold]
    fn wrong_type(&self, name: &Ident, own: Type, written: Type, position: Position) -> Error {
        Error::new(position, format!("`%{name}` has type `{}`, not `{}`", self.type_name(own), self.type_name(written)))
    }

    /// The name of a parameter, if it has one.
    pub(super) fn define_param(&mut self, ty: Type) -> Result<()> {
        let position = self.cursor.position();
        let name = (self.cursor.peek() == b'%').then(|| self.cursor.ident()).transpose()?;
        let name = self.locals.define(name, Value::Param(self.locals.body.params.len() as u32), ty, position)?;
        self.locals.body.params.push(Param { ty, name });
        Ok(())
    }

    /// `{ blocks }`, of the function that starts at `function`.
    pub(super) fn body(&mut self, function: Position) -> Result<Body> {
        self.cursor.expect(b'{')?;
        loop {
            self.block(function)?;
            if self.cursor.peek() == b'}' || self.cursor.is_word("uselistorder") && !self.cursor.is_label() {
                break;
            }
        }
        self.resolve_forward_references()?;
        while self.cursor.eat_word("uselistorder") {
            self.use_order()?;
        }
        self.cursor.expect(b'}')?;
        Ok(self.locals.body.take_exact())
    }

    fn block(&mut self, function: Position) -> Result<()> {
        let position = self.cursor.position();
        let label = self.cursor.eat_label()?;
        let block: Block = self.locals.body.add_block();
        let name = self.locals.define(label, block.into(), Type::LABEL, position)?;
        if name.is_none() {
            self.parsed.numbered_blocks.push((function, self.locals.next_number - 1, block));
        }
        loop {
            let inst = if self.cursor.peek() == b'#' { self.debug_record()? } else { self.statement()? };
            self.locals.block.push(inst);
            if self.locals.body[inst].op.is_terminator() {
                break;
            }
        }
        let data = &mut self.locals.body[block];
        (data.name, data.position, data.insts) = (name, position, self.locals.block.clone());
        self.locals.block.clear();
        self.locals.body.layout.push(block);
        Ok(())
    }

    /// An instruction, with the name of its result and its attachments.
    #[inline]
    fn statement(&mut self) -> Result<Inst> {
        let position = self.cursor.position();
        let mut name = self.cursor.eat_numbered("%", " =").map(Ident::Numbered);
        let is_next = matches!(name, Some(Ident::Numbered(number)) if number == self.locals.next_number);
        if name.is_none() && self.cursor.peek() == b'%' {
            name = Some(self.cursor.ident()?);
            self.cursor.expect(b'=')?;
        }
        self.locals.operands.clear();
        let inst = self.instruction()?;
        let ty = self.locals.body[inst].ty;
        self.locals.body[inst].position = position;
        if ty != Type::VOID && is_next {
            self.locals.define_next(inst.into(), ty);
        } else if ty != Type::VOID {
            self.locals.body[inst].name = self.locals.define(name, inst.into(), ty, position)?;
        } else if name.is_some() {
            return Err(Error::new(position, "this instruction has no result to name"));
        }
        while self.cursor.eat(b',') {
            let attachment = self.attachment()?;
            self.locals.body.attach(inst, attachment.kind, attachment.node);
        }
        Ok(inst)
    }

    fn resolve_forward_references(&mut self) -> Result<()> {
        if self.locals.forward.is_empty() {
            return Ok(());
        }
        self.locals.operands.clear();
        for &(ref name, ty, position) in &self.locals.forward {
            match self.locals.find(name) {
                Some((value, own)) if own == ty => self.locals.operands.push(value),
                Some((_, own)) => return Err(self.wrong_type(name, own, ty, position)),
                None => return Err(Error::new(position, format!("`%{name}` is not defined"))),
            }
        }
        self.locals.forward.clear();
        let Locals { body, operands: resolved, .. } = &mut self.locals;
        body.replace_values(|value| match value {
            Value::Param(index) => resolved.get(placeholder(index) as usize).copied(),
            _ => None,
        });
        Ok(())
    }

    /// What follows `uselistorder`.
    fn use_order(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let value = self.value(ty)?;
        self.resolve_forward_references()?;
        let places = self.use_places()?;
        if value.as_const().is_none() {
            self.locals.body.use_orders.push(UseOrder { value, places });
        }
        Ok(())
    }

    /// An order of uses outside a function. It is checked but not kept, since nothing that is printed shows it.
    pub(super) fn global_use_order(&mut self) -> Result<()> {
        if self.cursor.eat_word("uselistorder_bb") {
            self.global_name()?;
            self.cursor.expect(b',')?;
            self.cursor.ident()?;
        } else {
            self.cursor.expect_word("uselistorder")?;
            self.typed_constant()?;
        }
        self.use_places().map(drop)
    }

    /// `, { indices }`.
    fn use_places(&mut self) -> Result<Box<[u32]>> {
        self.cursor.expect(b',')?;
        let (start, mut places) = (self.cursor, Vec::new());
        self.list(b'{', b'}', |parser| parser.cursor.u32().map(|place| places.push(place)))?;
        let mut sorted = places.clone();
        sorted.sort_unstable();
        if places.is_sorted() || !sorted.into_iter().eq(0..places.len() as u32) {
            return Err(start.error("an order of uses lists each index from 0 once, in some other order"));
        }
        Ok(places.into())
    }
}
