//! The records that declare variables, functions, aliases and ifuncs.

use super::numbering::Listing;
use super::stream::Stream;
use super::survey::Survey;
use super::{Unwritable, Written, newer};
use crate::bitcode::Version;
use crate::bitcode::codes::module;
use crate::bitcode::encodings::{CODE_MODELS, Coded, pack_bits};
use crate::bitcode::global_layouts::{self as layouts, ADDRESS_SPACE_SHIFT, Column, HAS_VALUE_TYPE};
use crate::{Comdat, Const, Global, GlobalKind, Symbol};

/// Writes the globals and the tables that only they use. Returns the string table.
pub fn write_globals(stream: &mut Stream, survey: &Survey) -> Written<Vec<u8>> {
    let (tables, globals) = (&survey.module.tables, &survey.module.globals);
    let mut writer = GlobalWriter {
        survey,
        sections: Listing::default(),
        gcs: Listing::default(),
        comdats: Listing::default(),
        string_table: Vec::new(),
        fields: Vec::new(),
    };
    for data in globals.order().iter().map(|&global| &globals[global]) {
        writer.sections.extend(data.section);
        writer.gcs.extend(data.as_function().and_then(|function| function.gc));
        writer.comdats.extend(data.comdat);
    }
    writer.sections.order.iter().for_each(|&name| stream.text(module::SECTION, None, &tables[name]));
    writer.gcs.order.iter().for_each(|&name| stream.text(module::GC, None, &tables[name]));
    for Comdat { name, kind } in writer.comdats.order.clone() {
        let [start, len] = writer.table_string(Some(name));
        stream.record(module::COMDAT, &[start, len, kind.encode()]);
    }
    globals.order().iter().try_for_each(|&global| writer.write(stream, global))?;
    Ok(writer.string_table)
}

struct GlobalWriter<'a> {
    survey: &'a Survey<'a>,
    sections: Listing<Symbol>,
    gcs: Listing<Symbol>,
    comdats: Listing<Comdat>,
    string_table: Vec<u8>,
    fields: Vec<u64>,
}

impl GlobalWriter<'_> {
    /// Adds a string to the table, and returns its offset and length.
    fn table_string(&mut self, string: Option<Symbol>) -> [u64; 2] {
        let Some(string) = string else { return [0, 0] };
        let (start, text) = (self.string_table.len(), &self.survey.module.tables[string]);
        self.string_table.extend_from_slice(text);
        [start as u64, text.len() as u64]
    }

    fn write(&mut self, stream: &mut Stream, global: Global) -> Written {
        let data = &self.survey.module.globals[global];
        let layout = match data.kind {
            GlobalKind::Variable(_) => layouts::VARIABLE,
            GlobalKind::Function(_) => layouts::FUNCTION,
            GlobalKind::Alias(_) => layouts::ALIAS,
            GlobalKind::IFunc(_) => layouts::IFUNC,
        };
        self.fields.clear();
        let mut needed = 0;
        for (index, &column) in layout.required.iter().chain(layout.optional).enumerate() {
            let (start, field) = (self.fields.len(), self.field(global, column)?);
            self.fields.push(field);
            if index < layout.required.len() || self.fields[start..].iter().any(|&field| field != 0) {
                needed = self.fields.len();
            }
        }
        stream.record(layout.code, &self.fields[..needed]);
        Ok(())
    }

    /// The field of a column. The first of a column with two is added to the record at once.
    fn field(&mut self, global: Global, column: Column) -> Written<u64> {
        use GlobalKind::{Alias, Function, IFunc, Variable};
        let survey = self.survey;
        let data = &survey.module.globals[global];
        let constant = |constant: Option<Const>| constant.map_or(0, |constant| survey.values.id(constant) + 1);
        Ok(match (column, &data.kind) {
            (Column::Name | Column::Partition, _) => {
                let [start, len] = self.table_string(if column == Column::Name { data.name } else { data.partition });
                self.fields.push(start);
                len
            }
            (Column::ValueType, _) => survey.types.id(data.value_type),
            (Column::AddressSpace, _) => data.address_space.into(),
            (Column::Linkage, _) => data.linkage.encode(),
            (Column::Visibility, _) => data.visibility.encode(),
            (Column::DllStorage, _) => data.dll_storage.encode(),
            (Column::ThreadLocal, _) => data.thread_local.encode(),
            (Column::UnnamedAddr, _) => data.unnamed_addr.encode(),
            (Column::DsoLocal, _) => (data.dso_local || data.is_implicitly_dso_local()).into(),
            (Column::Align, _) => data.align.encode(),
            (Column::Section, _) => data.section.map_or(0, |name| self.sections.id(&name) + 1),
            (Column::Comdat, _) => data.comdat.map_or(0, |comdat| self.comdats.id(&comdat) + 1),
            (Column::Attributes, kind) => survey.attribute_lists.id(survey.attributes_of(kind)),
            (Column::IsDeclaration, _) => survey.module.bodies.get(global).is_none().into(),
            (Column::Storage, Variable(variable)) => {
                u64::from(data.address_space) << ADDRESS_SPACE_SHIFT | HAS_VALUE_TYPE | u64::from(variable.is_constant)
            }
            (Column::Initializer, Variable(variable)) => constant(variable.initializer),
            (Column::ExternallyInitialized, Variable(variable)) => variable.externally_initialized.into(),
            (Column::Sanitizers, Variable(it)) => pack_bits([
                it.no_sanitize_address,
                it.no_sanitize_hwaddress,
                it.sanitize_memtag,
                it.sanitize_address_dyninit,
            ]),
            (Column::CodeModel, Variable(variable)) if let Some(model) = variable.code_model => {
                let index = CODE_MODELS.iter().position(|known| *known.as_bytes() == survey.module.tables[model]);
                index.ok_or(Unwritable::NoForm("an unknown code model"))? as u64 + 1
            }
            (Column::Convention, Function(function)) => function.conv.0.into(),
            (Column::Gc, Function(function)) => function.gc.map_or(0, |name| self.gcs.id(&name) + 1),
            (Column::Prologue, Function(function)) => constant(function.prologue),
            (Column::Prefix, Function(function)) => constant(function.prefix),
            (Column::Personality, Function(function)) => constant(function.personality),
            (Column::PreferredAlign, Function(function)) if let Some(align) = function.preferred_align => {
                if survey.version <= Version::REFERENCE { return Err(newer("`prefalign`")) } else { align.encode() }
            }
            (Column::Target, Alias(target) | IFunc(target)) => survey.values.id(*target),
            _ => 0,
        })
    }
}
