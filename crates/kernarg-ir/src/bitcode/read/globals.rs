//! The records that declare variables, functions, aliases and ifuncs.

use super::Reader;
use super::fault::{Parsed, corrupt, ensure, optional_entry, position, unknown};
use super::record::{Record, address_space};
use super::scope::{Scope, Typed};
use super::types::is_member;
use crate::bitcode::codes::module;
use crate::bitcode::encodings::CODE_MODELS;
use crate::bitcode::global_layouts::{self as layouts, ADDRESS_SPACE_SHIFT, Column, HAS_VALUE_TYPE};
use crate::{CallingConv, Comdat, Function, Global, GlobalData, GlobalKind, Symbol, Type, Variable};

/// A constant that a global names before the constants are read.
pub struct GlobalOperand {
    global: Global,
    column: Column,
    id: u64,
    bit: usize,
}

impl Reader<'_> {
    /// A string of the string table; none if it is empty.
    fn table_string(&self, record: &mut Record) -> Parsed<Option<Symbol>> {
        let (start, len) = (record.field()? as usize, record.field()? as usize);
        if len == 0 {
            return Ok(None);
        }
        let text = self.string_table.get(start..).and_then(|rest| rest.get(..len));
        Ok(Some(self.module.tables.symbol(text.ok_or_else(|| corrupt("a name lies outside the string table"))?)))
    }

    pub(super) fn read_comdat(&mut self, mut record: Record) -> Parsed {
        let name = self.table_string(&mut record)?.unwrap_or(Symbol::EMPTY);
        self.comdats.push(Comdat { name, kind: record.coded()? });
        self.finish(record)
    }

    pub(super) fn read_global(&mut self, mut record: Record, scope: &mut Scope) -> Parsed {
        let placeholder = || self.module.tables.const_poison(Type::PTR);
        let (layout, kind) = match record.code {
            module::VARIABLE => (layouts::VARIABLE, GlobalKind::Variable(Variable::default())),
            module::FUNCTION => (layouts::FUNCTION, GlobalKind::Function(Function::default())),
            module::ALIAS => (layouts::ALIAS, GlobalKind::Alias(placeholder())),
            module::IFUNC => (layouts::IFUNC, GlobalKind::IFunc(placeholder())),
            code => return Err(unknown("module record", code)),
        };
        let mut data = GlobalData { position: position(record.bit), ..GlobalData::new(None, Type::VOID, kind) };
        for &column in layout.required {
            self.read_column(column, &mut record, &mut data)?;
        }
        for &column in layout.optional {
            if !record.is_empty() {
                self.read_column(column, &mut record, &mut data)?;
            }
        }
        let (tables, globals) = (&self.module.tables, &mut self.module.globals);
        let has_fitting_type = match data.kind {
            GlobalKind::Variable(_) => is_member(&tables[data.value_type]),
            GlobalKind::Function(_) => tables.signature(data.value_type).is_some(),
            _ => true,
        };
        ensure(has_fitting_type, "a global has an impossible type")?;
        ensure(data.name.and_then(|name| globals.find(name)).is_none(), "two globals have one name")?;
        let global = globals.push(data);
        let address = globals.address(tables, global);
        scope.values.inner.push(Typed::new(address.into(), tables[address].ty));
        self.finish(record)
    }

    fn read_column(&mut self, column: Column, record: &mut Record, data: &mut GlobalData) -> Parsed {
        use GlobalKind::{Function, Variable};
        let global = crate::Entity::new(self.module.globals.count());
        match (column, &mut data.kind) {
            (Column::Name, _) => data.name = self.table_string(record)?,
            (Column::Partition, _) => data.partition = self.table_string(record)?,
            (Column::ValueType, _) => data.value_type = self.ty(record.field()?)?,
            (Column::AddressSpace, _) => data.address_space = address_space(record.field()?)?,
            (Column::Linkage, _) => data.linkage = record.coded()?,
            (Column::Visibility, _) => data.visibility = record.coded()?,
            (Column::DllStorage, _) => data.dll_storage = record.coded()?,
            (Column::ThreadLocal, _) => data.thread_local = record.coded()?,
            (Column::UnnamedAddr, _) => data.unnamed_addr = record.coded()?,
            (Column::DsoLocal, _) => [data.dso_local] = record.bits()?,
            (Column::Align, _) => data.align = record.coded()?,
            (Column::Section, _) => data.section = optional_entry(&self.sections, record.field()?, "section")?,
            (Column::Comdat, _) => data.comdat = optional_entry(&self.comdats, record.field()?, "comdat")?,
            (Column::Storage, Variable(variable)) => {
                let field = record.field()?;
                if field & HAS_VALUE_TYPE == 0 {
                    return Err(unknown("form of variable", field));
                }
                variable.is_constant = field & 1 != 0;
                data.address_space = address_space(field >> ADDRESS_SPACE_SHIFT)?;
            }
            (Column::ExternallyInitialized, Variable(variable)) => {
                variable.externally_initialized = record.boolean()?
            }
            (Column::Attributes, Variable(variable)) => {
                variable.attrs = self.module.tables[self.attribute_list(record.field()?)?].function;
            }
            (Column::Sanitizers, Variable(it)) => {
                [it.no_sanitize_address, it.no_sanitize_hwaddress, it.sanitize_memtag, it.sanitize_address_dyninit] =
                    record.bits()?;
            }
            (Column::CodeModel, Variable(variable)) => {
                let model = optional_entry(&CODE_MODELS, record.field()?, "code model")?;
                variable.code_model = model.map(|model| self.module.tables.symbol(model));
            }
            (Column::Convention, Function(function)) => function.conv = convention(record.field()?)?,
            (Column::Attributes, Function(function)) => function.attrs = self.attribute_list(record.field()?)?,
            (Column::Gc, Function(function)) => function.gc = optional_entry(&self.gcs, record.field()?, "collector")?,
            (Column::PreferredAlign, Function(function)) => function.preferred_align = record.coded()?,
            (Column::IsDeclaration, _) => self.definitions.extend((!record.boolean()?).then_some(global)),
            _ => {
                let id = record.field()?.checked_sub(u64::from(column != Column::Target));
                self.global_operands.extend(id.map(|id| GlobalOperand { global, column, id, bit: record.bit }));
            }
        }
        Ok(())
    }

    /// Gives globals their initializers and the like, now that the constants are read.
    pub(super) fn resolve_global_operands(&mut self, scope: &Scope) -> Parsed {
        for GlobalOperand { global, column, id, bit } in std::mem::take(&mut self.global_operands) {
            let constant = scope.constant(id).map_err(|fault| fault.at(bit))?;
            let data = &mut self.module.globals[global];
            match (&mut data.kind, column) {
                (GlobalKind::Variable(_), _) if self.module.tables[constant].ty != data.value_type => {
                    return Err(corrupt("an initializer has the wrong type").at(bit));
                }
                (GlobalKind::Variable(variable), _) => variable.initializer = Some(constant),
                (GlobalKind::Function(function), Column::Prologue) => function.prologue = Some(constant),
                (GlobalKind::Function(function), Column::Prefix) => function.prefix = Some(constant),
                (GlobalKind::Function(function), _) => function.personality = Some(constant),
                (GlobalKind::Alias(target) | GlobalKind::IFunc(target), _) => *target = constant,
            }
        }
        Ok(())
    }
}

#[inline]
pub fn convention(field: u64) -> Parsed<CallingConv> {
    if field <= CallingConv::MAX.into() {
        Ok(CallingConv(field as u16))
    } else {
        Err(unknown("calling convention", field))
    }
}
