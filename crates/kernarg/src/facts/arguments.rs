//! The size, alignment and shape of a parameter.

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::{Argument, Extent, Field, Shape, ValueType};
use kernarg_ir::{AttrKind, AttrSet, DataLayout, Tables, Type, TypeData};

/// The numbers of AMDGPU's address spaces.
pub struct AddressSpace;

impl AddressSpace {
    /// Any of global, local and private memory.
    pub const FLAT: u32 = 0;
    /// Device memory.
    pub const GLOBAL: u32 = 1;
    /// The global data share.
    pub const REGION: u32 = 2;
    /// LDS.
    pub const LOCAL: u32 = 3;
    /// Device memory that does not change, the kernarg segment included.
    pub const CONSTANT: u32 = 4;
    /// Scratch memory.
    pub const PRIVATE: u32 = 5;
    /// A buffer resource with an offset.
    pub const BUFFER_FAT_POINTER: u32 = 7;
    /// A buffer resource.
    pub const BUFFER_RESOURCE: u32 = 8;
}

/// How many types the walks over one argument visit. Structs can share their parts, so a short text can describe an
/// exponentially large type.
const MOST_VISITS: u32 = 1 << 14;

/// The facts of a kernel parameter of type `ty` with the attributes `attrs`.
pub fn argument(tables: &Tables, layout: &DataLayout, ty: Type, attrs: AttrSet) -> Argument {
    let byref = tables.type_attr(attrs, AttrKind::ByRef);
    let stated_align = byref.and(tables.align_attr(attrs));
    let extent = |ty| Extent {
        size: layout.alloc_size(tables, ty),
        align: stated_align.unwrap_or_else(|| layout.abi_align(tables, ty)).bytes(),
    };
    let mut walk = TypeWalk { tables, layout, visits: 0, fields: Vec::new() };
    let lowered = byref.is_none().then(|| walk.without_fat_pointers(ty)).flatten();
    let shape = if byref.is_some() {
        Shape::ByRef
    } else if tables.has_attr(attrs, AttrKind::Nest) {
        Shape::Nest
    } else if tables.is_aggregate(ty) {
        walk.visits = 0;
        walk.collect_fields(lowered.unwrap_or(ty), 0);
        Shape::Aggregate(walk.fields)
    } else {
        Shape::Value(walk.value_type(ty))
    };
    Argument {
        extent: extent(byref.unwrap_or(ty)),
        shape,
        inreg: tables.has_attr(attrs, AttrKind::InReg),
        hidden: tables.string_value(attrs, HiddenArg::ATTRIBUTE).is_some(),
        lowered_extent: lowered.map(extent),
    }
}

/// Recursion is safe here: readers bound how deeply types nest.
struct TypeWalk<'a> {
    tables: &'a Tables,
    layout: &'a DataLayout,
    visits: u32,
    fields: Vec<Field>,
}

impl TypeWalk<'_> {
    fn may_visit(&mut self) -> bool {
        self.visits += 1;
        self.visits <= MOST_VISITS
    }

    fn value_type(&self, ty: Type) -> ValueType {
        let lanes = if let TypeData::Vector { len, .. } = self.tables[ty] { len } else { 1 };
        ValueType { bits: self.layout.size_in_bits(self.tables, self.tables.scalar_type(ty)) as u32, lanes }
    }

    fn collect_fields(&mut self, ty: Type, offset: u64) {
        let (tables, layout) = (self.tables, self.layout);
        if !tables.is_aggregate(ty) {
            return self.fields.push(Field { offset, ty: self.value_type(ty) });
        }
        let struct_layout = tables.struct_body(ty).map(|_| layout.struct_layout(tables, ty));
        for index in 0..tables.member_count(ty).unwrap_or(0) {
            let has_room = self.fields.len() < Shape::MAX_FIELDS && self.may_visit();
            let Some(member) = tables.member_type(ty, index).filter(|_| has_room) else { return };
            let within = match &struct_layout {
                Some(struct_layout) => struct_layout.offsets[index as usize],
                None => layout.alloc_size(tables, member).saturating_mul(index),
            };
            self.collect_fields(member, offset.saturating_add(within));
        }
    }

    /// The type that `llc` makes of one that holds fat pointers; `None` if it holds none.
    fn without_fat_pointers(&mut self, ty: Type) -> Option<Type> {
        let tables = self.tables;
        if tables.address_space(tables.scalar_type(ty)) == Some(AddressSpace::BUFFER_FAT_POINTER) {
            let parts = [tables.pointer_type(AddressSpace::BUFFER_RESOURCE), Type::I32];
            return Some(tables.struct_type(&parts.map(|part| tables.with_shape_of(ty, part)), false));
        }
        if let TypeData::Array { len, element } = tables[ty] {
            return Some(tables.array_type(len, self.without_fat_pointers(element)?));
        }
        let body = tables.struct_body(ty).filter(|_| self.may_visit())?;
        let fields: Vec<Type> =
            body.fields.iter().map(|&field| self.without_fat_pointers(field).unwrap_or(field)).collect();
        (*fields != *body.fields).then(|| tables.struct_type(&fields, body.packed))
    }
}
