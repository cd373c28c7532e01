//! Groups of attributes, each for one place, and the lists that are made of them.

use super::constants::push_words;
use super::numbering::Listing;
use super::stream::Stream;
use super::survey::Survey;
use super::{Unwritable, Written, newer};
use crate::bitcode::attribute_codes::{encode_memory, is_known_to};
use crate::bitcode::codes::{attribute::*, block};
use crate::bitcode::encodings::{Coded, encode_signed};
use crate::{Attr, AttrKind, AttrSet, Const, MemoryEffects};

impl Survey<'_> {
    pub(super) fn write_attributes(&self, stream: &mut Stream) -> Written {
        let tables = &self.module.tables;
        let mut groups = Listing::default();
        let lists = self.attribute_lists.order[1..].iter().map(|&list| {
            let list = &tables[list];
            let sets = [(FUNCTION_PLACE, list.function), (0, list.result)].into_iter();
            let sets = sets.chain((1..).zip(list.params.iter().copied())).filter(|&(_, set)| set != AttrSet::EMPTY);
            sets.map(|group| groups.add(group) + 1).collect()
        });
        let lists: Vec<Vec<u64>> = lists.collect();
        stream.block(block::ATTRIBUTE_GROUPS, |stream| {
            (1..).zip(groups.order).try_for_each(|(id, (place, set))| {
                let mut fields = vec![id, place];
                tables[set].iter().try_for_each(|attr| self.push_attribute(&mut fields, attr))?;
                stream.record(GROUP, &fields);
                Ok(())
            })
        })?;
        stream.block(block::ATTRIBUTE_LISTS, |stream| lists.iter().for_each(|list| stream.record(LIST, list)));
        Ok(())
    }

    fn push_attribute(&self, fields: &mut Vec<u64>, attr: &Attr) -> Written {
        let tables = &self.module.tables;
        if let Some(kind) = attr.kind().filter(|&kind| !is_known_to(self.version, kind)) {
            return Err(Unwritable::Missing { what: format!("`{}`", kind.keyword()), major: self.version.major });
        }
        match *attr {
            Attr::Flag(kind) => fields.extend([FLAG, kind.encode()]),
            Attr::Type(kind, ty) => fields.extend([TYPE, kind.encode(), self.types.id(ty)]),
            Attr::Int(kind @ AttrKind::Memory, effects) => {
                fields.extend([INT, kind.encode(), encode_memory(MemoryEffects(effects), self.version)]);
            }
            Attr::Int(kind, value) => fields.extend([INT, kind.encode(), value]),
            Attr::Range(low, high) => {
                fields.extend([RANGE, AttrKind::Range.encode()]);
                self.push_range(fields, [low, high]);
            }
            Attr::Initializes(ref ranges) => {
                fields.extend([RANGE_LIST, AttrKind::Initializes.encode(), ranges.len() as u64, i64::BITS.into()]);
                fields.extend(ranges.iter().flat_map(|&(start, end)| [start, end]).map(encode_signed));
            }
            Attr::String(key, value) => {
                let texts = [&tables[key], &tables[value]];
                if texts.iter().any(|text| text.contains(&0)) {
                    return Err(Unwritable::NoForm("an attribute with a zero byte in it"));
                }
                let (form, texts) = if texts[1].is_empty() { (KEY, &texts[..1]) } else { (KEY_VALUE, &texts[..]) };
                fields.push(form);
                fields.extend(texts.iter().flat_map(|text| text.iter().chain(&[0])).map(|&byte| u64::from(byte)));
            }
            Attr::Unknown(text) => return Err(newer(format_args!("`{}`", tables.text(text).escape_debug()))),
        }
        Ok(())
    }

    fn push_range(&self, fields: &mut Vec<u64>, bounds: [Const; 2]) {
        let tables = &self.module.tables;
        let width = tables.int_bits(tables[bounds[0]].ty).unwrap_or_default();
        fields.push(width.into());
        if width <= u64::BITS {
            return fields.extend(bounds.iter().filter_map(|&bound| tables.signed_of(bound)).map(encode_signed));
        }
        let at = fields.len();
        let [low, high] = bounds.map(|bound| push_words(fields, tables, bound));
        fields.insert(at, high << 32 | low);
    }
}
