//! The fields of the records that declare globals.

use super::codes::module;

/// What one field holds, or two for a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// An offset into the string table, and a length.
    Name,
    /// Likewise.
    Partition,
    ValueType,
    AddressSpace,
    /// `constant`, [`HAS_VALUE_TYPE`], and the address space above [`ADDRESS_SPACE_SHIFT`].
    Storage,
    Convention,
    IsDeclaration,
    Linkage,
    Visibility,
    DllStorage,
    ThreadLocal,
    UnnamedAddr,
    DsoLocal,
    ExternallyInitialized,
    Align,
    PreferredAlign,
    /// A bit for each keyword.
    Sanitizers,
    CodeModel,
    // Numbered from 1, so that zero stands for none.
    Attributes,
    Section,
    Gc,
    Comdat,
    Initializer,
    Prologue,
    Prefix,
    Personality,
    /// What an alias stands for, or the resolver of an ifunc.
    Target,
}

/// Says that a variable's type is that of its contents, not of its address.
pub const HAS_VALUE_TYPE: u64 = 0b10;
pub const ADDRESS_SPACE_SHIFT: u32 = 2;

/// The record of one kind of global. It may end after any optional column; the rest are then zero.
pub struct Layout {
    pub code: u64,
    pub required: &'static [Column],
    pub optional: &'static [Column],
}

use Column::*;

#[rustfmt::skip]
pub const VARIABLE: Layout = Layout {
    code: module::VARIABLE,
    required: &[Name, ValueType, Storage, Initializer, Linkage, Align, Section],
    optional: &[
        Visibility, ThreadLocal, UnnamedAddr, ExternallyInitialized, DllStorage, Comdat, Attributes, DsoLocal,
        Partition, Sanitizers, CodeModel,
    ],
};

#[rustfmt::skip]
pub const FUNCTION: Layout = Layout {
    code: module::FUNCTION,
    required: &[
        Name, ValueType, Convention, IsDeclaration, Linkage, Attributes, Align, Section, Visibility, Gc, UnnamedAddr,
        Prologue, DllStorage, Comdat, Prefix, Personality, DsoLocal, AddressSpace,
    ],
    optional: &[Partition, PreferredAlign],
};

pub const ALIAS: Layout = Layout {
    code: module::ALIAS,
    required: &[Name, ValueType, AddressSpace, Target, Linkage],
    optional: &[Visibility, DllStorage, ThreadLocal, UnnamedAddr, DsoLocal, Partition],
};

pub const IFUNC: Layout = Layout {
    code: module::IFUNC,
    required: &[Name, ValueType, AddressSpace, Target, Linkage],
    optional: &[Visibility, DsoLocal, Partition],
};
