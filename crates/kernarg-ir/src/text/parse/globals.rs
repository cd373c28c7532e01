//! Variables, aliases, ifuncs and the headers of functions.

use smallvec::SmallVec;

use super::Parser;
use super::attributes::Place;
use super::scope::comdat_name;
use crate::text::cursor::Ident;
use crate::{
    AttrKind, AttrSet, Comdat, Const, DllStorage, Function, GlobalData, GlobalKind, Linkage, Result, Symbol,
    ThreadLocal, Type, UnnamedAddr, Variable, Visibility,
};

impl Parser<'_> {
    /// A global with its linkage and the like, and whether a linkage was written. The rest is for the caller.
    fn global_prefix(&mut self) -> Result<(GlobalData, bool)> {
        let mut global = GlobalData::new(None, Type::VOID, GlobalKind::Function(Function::default()));
        let linkage = self.cursor.eat_keyword(Linkage::from_keyword);
        global.linkage = linkage.unwrap_or_default();
        global.dso_local = self.cursor.eat_word("dso_local");
        self.cursor.eat_word("dso_preemptable");
        let start = self.cursor;
        global.visibility = self.cursor.eat_keyword(Visibility::from_keyword).unwrap_or_default();
        global.dll_storage = self.cursor.eat_keyword(DllStorage::from_keyword);
        if global.linkage.is_local() && (global.visibility != Visibility::Default || global.dll_storage.is_some()) {
            return Err(start.error("a global with local linkage has default visibility and no DLL storage"));
        }
        Ok((global, linkage.is_some()))
    }

    fn defined_name(&mut self) -> Result<Option<Symbol>> {
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("the name of the function"));
        }
        Ok(match self.cursor.ident()? {
            Ident::Named(name) if !name.is_empty() => Some(self.tables.symbol(name)),
            _ => None,
        })
    }

    /// `@name = ...`.
    pub(super) fn variable_or_alias(&mut self) -> Result<()> {
        let position = self.cursor.position();
        let name = self.defined_name()?;
        self.cursor.expect(b'=')?;
        let (mut global, has_linkage) = self.global_prefix()?;
        (global.name, global.position) = (name, position);
        if self.cursor.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.cursor.expect_keyword("a TLS model", ThreadLocal::from_keyword);
            let has_model = self.cursor.peek() == b'(';
            global.thread_local =
                Some(if has_model { self.parenthesized(model)? } else { ThreadLocal::GeneralDynamic });
        }
        global.unnamed_addr = self.cursor.eat_keyword(UnnamedAddr::from_keyword);
        if self.cursor.eat_word("alias") {
            self.alias(&mut global, GlobalKind::Alias)?;
        } else if self.cursor.eat_word("ifunc") {
            self.alias(&mut global, GlobalKind::IFunc)?;
        } else {
            let is_declaration = has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            self.variable(&mut global, is_declaration)?;
        }
        global.attachments.sort_by_key(|attachment| attachment.kind);
        self.parsed.globals.push((global, None));
        Ok(())
    }

    fn alias(&mut self, global: &mut GlobalData, kind: fn(Const) -> GlobalKind) -> Result<()> {
        global.value_type = self.ty()?;
        self.cursor.expect(b',')?;
        let start = self.cursor;
        let is_untyped = matches!(start.word(), b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr");
        let target = if is_untyped { self.compound_constant(None)? } else { self.typed_constant()? };
        global.address_space =
            self.tables.address_space(self.tables[target].ty).ok_or_else(|| start.expected("a pointer"))?;
        global.kind = kind(target);
        while self.cursor.eat(b',') {
            if self.cursor.peek() == b'!' {
                global.attachments.push(self.attachment()?);
            } else {
                self.cursor.expect_word("partition")?;
                global.partition = self.nonempty_string()?;
            }
        }
        Ok(())
    }

    fn variable(&mut self, global: &mut GlobalData, is_declaration: bool) -> Result<()> {
        global.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.cursor.eat_word("externally_initialized");
        let is_constant = self.cursor.eat_word("constant");
        if !is_constant && !self.cursor.eat_word("global") {
            return Err(self.cursor.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        let start = self.cursor;
        let ty = self.ty()?;
        if matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN) || self.tables.signature(ty).is_some() {
            return Err(start.expected("a type that a variable can have"));
        }
        let initializer = (!is_declaration).then(|| self.constant(ty)).transpose()?;
        let mut variable = Variable { is_constant, externally_initialized, initializer, ..Variable::default() };
        while self.cursor.eat(b',') {
            if self.cursor.peek() == b'!' {
                global.attachments.push(self.attachment()?);
            } else if self.cursor.eat_word("code_model") {
                variable.code_model = Some(self.string_symbol()?);
            } else if !self.placement(global)? {
                *match self.cursor.word() {
                    b"no_sanitize_address" => &mut variable.no_sanitize_address,
                    b"no_sanitize_hwaddress" => &mut variable.no_sanitize_hwaddress,
                    b"sanitize_memtag" => &mut variable.sanitize_memtag,
                    b"sanitize_address_dyninit" => &mut variable.sanitize_address_dyninit,
                    _ => return Err(self.cursor.expected("a property of a variable, such as `align`")),
                } = true;
                self.cursor.skip_token();
            }
        }
        variable.attrs = self.function_attrs()?;
        (global.value_type, global.kind) = (ty, GlobalKind::Variable(variable));
        Ok(())
    }

    fn nonempty_string(&mut self) -> Result<Option<Symbol>> {
        Ok(Some(self.string_symbol()?).filter(|&text| text != Symbol::EMPTY))
    }

    /// A section, partition, comdat or alignment, if one is here.
    fn placement(&mut self, global: &mut GlobalData) -> Result<bool> {
        let start = self.cursor;
        if self.cursor.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.cursor.eat_word("section") {
            global.section = self.nonempty_string()?;
        } else if self.cursor.eat_word("partition") {
            global.partition = self.nonempty_string()?;
        } else if self.cursor.eat_word("comdat") {
            let name = match global.name {
                _ if self.cursor.peek() == b'(' => {
                    self.tables.symbol(self.parenthesized(|parser| comdat_name(&mut parser.cursor))?)
                }
                Some(own_name) => own_name,
                None => return Err(start.error("a global without a name must name its comdat")),
            };
            let kind = self.scope.comdats.get(&self.tables[name]);
            let undefined =
                || start.error(format!("the comdat `${}` is not defined", self.tables[name].escape_ascii()));
            global.comdat = Some(Comdat { name, kind: *kind.ok_or_else(undefined)? });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `define ...` or `declare ...`.
    pub(super) fn function(&mut self) -> Result<()> {
        let position = self.cursor.position();
        let is_definition = self.cursor.eat_word("define");
        let mut attachments = Vec::new();
        if !is_definition {
            self.cursor.expect_word("declare")?;
            while self.cursor.peek() == b'!' {
                attachments.push(self.attachment()?);
            }
        }
        let start = self.cursor;
        let (mut global, _) = self.global_prefix()?;
        let is_valid = match global.linkage {
            Linkage::External => true,
            Linkage::Appending | Linkage::Common => false,
            linkage => is_definition != (linkage == Linkage::ExternWeak),
        };
        if !is_valid {
            let what = if is_definition { "definition" } else { "declaration" };
            return Err(start.error(format!("the {what} of a function cannot be `{}`", global.linkage.keyword())));
        }
        self.function_header(&mut global)?;
        let mut body = None;
        if is_definition {
            while self.cursor.peek() == b'!' {
                attachments.push(self.attachment()?);
            }
            body = Some(Box::new(self.body(position)?));
        }
        attachments.sort_by_key(|attachment| attachment.kind);
        self.parsed.globals.push((GlobalData { attachments, position, ..global }, body));
        Ok(())
    }

    /// From the calling convention to the personality. It leaves the parameters in the locals.
    fn function_header(&mut self, global: &mut GlobalData) -> Result<()> {
        let mut function = Function { conv: self.calling_conv()?, ..Function::default() };
        let mut sets = SmallVec::<[AttrSet; 32]>::from_slice(&[AttrSet::EMPTY, self.attr_set(Place::Result)?]);
        let start = self.cursor.position();
        let mut types = SmallVec::<[Type; 32]>::from_slice(&[self.type_or_void()?]);
        global.name = self.defined_name()?;
        self.locals.reset();
        let variadic = self.parameters(|parser| {
            let ty = parser.ty()?;
            types.push(ty);
            sets.push(parser.attr_set(Place::Parameter)?);
            parser.define_param(ty)
        })?;
        global.value_type = self.signature(&types, variadic, start)?;
        global.unnamed_addr = self.cursor.eat_keyword(UnnamedAddr::from_keyword);
        global.address_space = self.address_space()?.unwrap_or(self.scope.header.layout.program_address_space);

        sets[0] = self.function_attrs()?;
        // An alignment among the attributes is the function's own.
        if let Some(align) = self.tables.align_attr(sets[0]) {
            global.align = Some(align);
            sets[0] = self.tables.without_attrs(sets[0], |attr| attr.kind() == Some(AttrKind::Align));
        }
        function.attrs = self.attr_list(&sets);
        while self.placement(global)? {}
        if self.cursor.is_word("prefalign") {
            self.note_newer(self.cursor.position(), || "LLVM 22 has no `prefalign`".into());
            self.cursor.skip_token();
            function.preferred_align = Some(self.parenthesized(Self::alignment)?);
        }
        function.gc = self.cursor.eat_word("gc").then(|| self.string_symbol()).transpose()?;
        function.prefix = self.cursor.eat_word("prefix").then(|| self.typed_constant()).transpose()?;
        function.prologue = self.cursor.eat_word("prologue").then(|| self.typed_constant()).transpose()?;
        function.personality = self.cursor.eat_word("personality").then(|| self.typed_constant()).transpose()?;
        global.kind = GlobalKind::Function(function);
        Ok(())
    }
}
