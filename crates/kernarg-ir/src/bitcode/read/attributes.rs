//! Groups of attributes, each for one place, and the lists that are made of them.

use super::Reader;
use super::fault::{Parsed, ensure, missing, optional_entry, unknown};
use super::record::{Record, int_width};
use super::stream::Extent;
use crate::bitcode::attribute_codes::decode_memory;
use crate::bitcode::codes::attribute::*;
use crate::bitcode::encodings::Coded;
use crate::{Align, Attr, AttrKind, AttrList, AttrSet, AttrShape, Symbol};

impl Reader<'_> {
    pub(super) fn read_attribute_groups(&mut self, block: Extent) -> Parsed {
        let mut groups = hashbrown::HashMap::new();
        self.stream.records(block, |mut record| {
            record.expect(GROUP, "attribute record")?;
            let (id, place) = (record.field()?, record.field()?);
            let mut attrs = Vec::new();
            while !record.is_empty() {
                attrs.push(self.attribute(&mut record)?);
            }
            groups.insert(id, (place, self.module.tables.attr_set(attrs)));
            Ok(())
        })?;
        self.attribute_groups = groups;
        Ok(())
    }

    fn attribute(&self, record: &mut Record) -> Parsed<Attr> {
        let tables = &self.module.tables;
        let form = record.field()?;
        if let KEY | KEY_VALUE = form {
            let key = tables.symbol(record.terminated_text()?);
            let value = if form == KEY { Symbol::EMPTY } else { tables.symbol(record.terminated_text()?) };
            return Ok(Attr::String(key, value));
        }
        let kind: AttrKind = record.coded()?;
        Ok(match (form, kind.shape()) {
            (FLAG, AttrShape::Flag) => Attr::Flag(kind),
            (INT, AttrShape::Int) => Attr::Int(kind, self.attribute_argument(kind, record.field()?)?),
            (TYPE, AttrShape::Type) => Attr::Type(kind, self.ty(record.field()?)?),
            (RANGE, AttrShape::Range) => {
                let width = int_width(record.field()?)?;
                let (ty, (low, high)) = (tables.int_type(width), record.range(width)?);
                Attr::Range(tables.const_big(ty, &low), tables.const_big(ty, &high))
            }
            (RANGE_LIST, AttrShape::RangeList) => {
                let (count, width) = (record.field()?, int_width(record.field()?)?);
                Attr::Initializes((0..count).map(|_| record.offset_range(width)).collect::<Parsed<_>>()?)
            }
            _ => return Err(unknown(format_args!("form of `{}`, attribute", kind.keyword()), kind.encode())),
        })
    }

    fn attribute_argument(&self, kind: AttrKind, field: u64) -> Parsed<u64> {
        match kind {
            AttrKind::Memory => {
                Ok(decode_memory(field, self.version).ok_or_else(|| unknown("memory effects", field))?.0)
            }
            AttrKind::Align | AttrKind::AlignStack => {
                ensure(Align::new(field).is_some(), "an alignment is not a power of two").map(|()| field)
            }
            _ => Ok(field),
        }
    }

    pub(super) fn read_attribute_lists(&mut self, block: Extent) -> Parsed {
        let tables = &self.module.tables;
        // Each parameter takes some bits of the input, in a type or a call, which bounds the length of all lists.
        let mut budget = self.stream.bit_count() as u64;
        self.stream.records(block, |mut record| {
            record.expect(LIST, "attribute record")?;
            let (mut function, mut sets) = (AttrSet::EMPTY, vec![AttrSet::EMPTY]);
            for id in record.rest() {
                let &(place, set) = self.attribute_groups.get(id).ok_or_else(|| missing("attribute group", *id))?;
                if place == FUNCTION_PLACE {
                    function = set;
                    continue;
                }
                let growth = place.saturating_sub(sets.len() as u64 - 1);
                budget = budget.checked_sub(growth).ok_or_else(|| missing("parameter", place))?;
                sets.resize(sets.len() + growth as usize, AttrSet::EMPTY);
                sets[place as usize] = set;
            }
            self.attribute_lists.push(tables.attr_list(function, sets[0], &sets[1..]));
            Ok(())
        })
    }

    #[inline]
    pub(super) fn attribute_list(&self, id: u64) -> Parsed<AttrList> {
        Ok(optional_entry(&self.attribute_lists, id, "attribute list")?.unwrap_or(AttrList::EMPTY))
    }
}
