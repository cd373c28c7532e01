//! The head of a module, its variables and aliases, and the headers of its functions.

use hashbrown::HashSet;

use super::Printer;
use super::attributes::calling_conv;
use super::function::FunctionPrinter;
use super::out::Out;
use super::types::address_space;
use crate::{
    AttrSet, DllStorage, Function, Global, GlobalData, GlobalKind, Linkage, Symbol, ThreadLocal, UnnamedAddr, Value,
    Variable, Visibility, intrinsics,
};

impl Printer<'_> {
    pub(super) fn header(&self, out: &mut Out) {
        let module = self.module;
        if !module.id.is_empty() && !module.id.contains(&b'\n') {
            out.bracketed("; ModuleID = '", "'\n", |out| out.text(&module.id));
        }
        for (key, value) in [
            ("source_filename = ", &*module.source_filename),
            ("target datalayout = ", module.layout_text.as_bytes()),
            ("target triple = ", module.triple.as_bytes()),
        ] {
            if !value.is_empty() {
                out.bracketed(key, "\n", |out| out.quoted(value));
            }
        }
        out.text_if(!module.inline_asm.is_empty(), "\n");
        for line in module.inline_asm.split_inclusive(|&byte| byte == b'\n') {
            out.bracketed("module asm ", "\n", |out| out.quoted(line.strip_suffix(b"\n").unwrap_or(line)));
        }
        self.struct_definitions(out);
        self.comdats(out);
    }

    fn comdats(&self, out: &mut Out) {
        let globals = self.module.globals.order().iter().map(|&global| &self.module.globals[global]);
        let variables = globals.clone().filter(|data| data.as_variable().is_some());
        let mut seen = HashSet::new();
        for comdat in
            globals.filter(|data| data.as_function().is_some()).chain(variables).filter_map(|data| data.comdat)
        {
            if seen.insert(comdat.name) {
                out.bracketed("\n$", " = comdat ", |out| out.name(&self.tables[comdat.name]));
                out.text(comdat.kind.keyword());
                out.byte(b'\n');
            }
        }
    }

    pub(super) fn variable_or_alias(&self, out: &mut Out, global: Global) {
        let data = &self.module.globals[global];
        self.global_name(out, global);
        out.text(" =");
        let is_declaration = data.as_variable().is_some_and(|variable| variable.initializer.is_none());
        out.text_if(is_declaration && data.linkage == Linkage::External, " external");
        linkage(out, data);
        match data.thread_local {
            None => {}
            Some(ThreadLocal::GeneralDynamic) => out.text(" thread_local"),
            Some(model) => out.bracketed(" thread_local(", ")", |out| out.text(model.keyword())),
        }
        out.keyword(data.unnamed_addr.map(UnnamedAddr::keyword));
        match &data.kind {
            GlobalKind::Variable(variable) => self.variable(out, data, variable),
            kind @ (GlobalKind::Alias(target) | GlobalKind::IFunc(target)) => {
                out.text(if let GlobalKind::Alias(_) = kind { " alias " } else { " ifunc " });
                self.ty(out, data.value_type);
                out.text(", ");
                match self.tables[*target].kind {
                    crate::ConstKind::Expr(_) => self.constant(out, *target),
                    _ => self.typed_constant(out, *target),
                }
                self.string_property(out, ", partition ", data.partition);
                self.attachments(out, ", ", &data.attachments, None);
            }
            GlobalKind::Function(_) => {}
        }
        out.byte(b'\n');
    }

    fn variable(&self, out: &mut Out, data: &GlobalData, variable: &Variable) {
        if data.address_space != 0 {
            address_space(out, data.address_space);
        }
        out.text_if(variable.externally_initialized, " externally_initialized");
        out.text(if variable.is_constant { " constant " } else { " global " });
        match variable.initializer {
            Some(initializer) => self.typed_constant(out, initializer),
            None => self.ty(out, data.value_type),
        }
        self.string_property(out, ", section ", data.section);
        self.string_property(out, ", partition ", data.partition);
        self.string_property(out, ", code_model ", variable.code_model);
        out.text_if(variable.no_sanitize_address, ", no_sanitize_address");
        out.text_if(variable.no_sanitize_hwaddress, ", no_sanitize_hwaddress");
        out.text_if(variable.sanitize_memtag, ", sanitize_memtag");
        out.text_if(variable.sanitize_address_dyninit, ", sanitize_address_dyninit");
        self.comdat_and_alignment(out, ", ", data);
        self.attachments(out, ", ", &data.attachments, None);
        self.group(out, variable.attrs);
    }

    fn string_property(&self, out: &mut Out, prefix: &str, value: Option<Symbol>) {
        if let Some(value) = value {
            out.text(prefix);
            out.quoted(&self.tables[value]);
        }
    }

    fn comdat_and_alignment(&self, out: &mut Out, separator: &str, data: &GlobalData) {
        if let Some(comdat) = data.comdat {
            out.text(separator);
            out.text("comdat");
            if data.name != Some(comdat.name) {
                out.bracketed("($", ")", |out| out.name(&self.tables[comdat.name]));
            }
        }
        if let Some(align) = data.align {
            out.text(separator);
            out.numbered("align ", align.bytes());
        }
    }

    fn group(&self, out: &mut Out, attrs: AttrSet) {
        if attrs != AttrSet::EMPTY {
            out.numbered(" #", self.numbering.group(attrs));
        }
    }

    /// The address space of a function or callee, where reading would not give it by default.
    pub(super) fn code_address_space(&self, out: &mut Out, space: u32) {
        if space != 0 || self.module.layout.program_address_space != 0 {
            address_space(out, space);
        }
    }

    /// A blank line, and a declaration or definition.
    pub(super) fn whole_function(&self, out: &mut Out, global: Global) {
        let data = &self.module.globals[global];
        let Some(function) = data.as_function() else { return };
        let body = self.module.bodies.get(global).map(|body| FunctionPrinter::new(self, global, body));
        out.byte(b'\n');
        self.attribute_comment(out, self.tables[function.attrs].function);
        // Before the upgrade, the module may be from an LLVM that knows more.
        let is_unknown = self.module.dialect.is_upgraded && intrinsics::is_unknown(self.module.name_of(global));
        out.text_if(is_unknown, "; Unknown intrinsic\n");
        if let Some(body) = &body {
            out.text("define");
            self.function_header(out, global, function, Some(body));
            self.attachments(out, " ", &data.attachments, None);
            body.blocks(out);
        } else {
            out.text("declare");
            self.attachments(out, " ", &data.attachments, None);
            self.function_header(out, global, function, None);
            out.byte(b'\n');
        }
    }

    fn function_header(&self, out: &mut Out, global: Global, function: &Function, body: Option<&FunctionPrinter>) {
        let (data, attrs) = (&self.module.globals[global], &self.tables[function.attrs]);
        let Some((result, params, variadic)) = self.tables.signature(data.value_type) else { return };
        linkage(out, data);
        calling_conv(out, function.conv);
        self.attr_set(out, attrs.result);
        out.bracketed(" ", " ", |out| self.ty(out, result));
        self.global_name(out, global);
        out.parenthesized(|out| {
            out.commas(params.iter().enumerate(), |out, (index, &ty)| {
                self.ty(out, ty);
                self.attr_set(out, attrs.param(index));
                if let Some(body) = body {
                    out.byte(b' ');
                    body.value(out, Value::Param(index as u32));
                }
            });
            out.text_if(variadic, if params.is_empty() { "..." } else { ", ..." });
        });
        out.keyword(data.unnamed_addr.map(UnnamedAddr::keyword));
        self.code_address_space(out, data.address_space);
        self.group(out, attrs.function);
        self.string_property(out, " section ", data.section);
        self.string_property(out, " partition ", data.partition);
        self.comdat_and_alignment(out, " ", data);
        if let Some(align) = function.preferred_align {
            out.bracketed(" prefalign(", ")", |out| out.number(align.bytes()));
        }
        self.string_property(out, " gc ", function.gc);
        let data =
            [(" prefix ", function.prefix), (" prologue ", function.prologue), (" personality ", function.personality)];
        for (keyword, constant) in data.into_iter().filter_map(|(keyword, constant)| Some((keyword, constant?))) {
            out.text(keyword);
            self.typed_constant(out, constant);
        }
    }
}

/// A space before each of the linkage, preemption, visibility and DLL storage that is not the default.
fn linkage(out: &mut Out, data: &GlobalData) {
    out.keyword((data.linkage != Linkage::External).then(|| data.linkage.keyword()));
    out.text_if(data.dso_local && !data.is_implicitly_dso_local(), " dso_local");
    out.keyword((data.visibility != Visibility::Default).then(|| data.visibility.keyword()));
    out.keyword(data.dll_storage.map(DllStorage::keyword));
}
