//! The in-memory form of a module.
//!
//! A [`Module`] owns interned [`Tables`], the [`Globals`], their [`Bodies`] and the [`MetadataStore`]. They are
//! separate fields so that many threads can each edit one body while they all read the rest.

mod align;
mod attribute_kinds;
mod attributes;
mod body;
mod calling_conv;
mod constants;
mod data_layout;
pub mod debug_info;
mod entities;
mod fold;
mod globals;
mod instructions;
pub(crate) mod interner;
mod keyword;
mod lazy_map;
mod metadata;
mod module;
mod operators;
mod result_types;
mod tables;
mod types;
mod uniquing;

pub use align::Align;
pub use attribute_kinds::{AttrKind, AttrShape};
pub use attributes::{Access as MemoryAccess, Attr, AttrListData, Captures, MemoryEffects, MemoryLocation};
pub use body::{BlockData, Body, Bundle, CallView, MetadataOperand, Param, UseOrder};
pub use calling_conv::CallingConv;
pub use constants::{ConstData, ConstExpr, ConstKind, InlineAsm, sign_extend};
pub use data_layout::{DataLayout, StructLayout};
pub use entities::{
    AttrList, AttrSet, Block, Const, Entity, Expr, Global, Inst, MetadataRef, Name, Node, Symbol, Type,
};
pub use globals::{
    Comdat, ComdatKind, DllStorage, Function, GlobalData, GlobalKind, Globals, Linkage, ThreadLocal, UnnamedAddr,
    Variable, Visibility,
};
pub use instructions::{Access, Call, CallKind, InstData, Op, Value};
pub use metadata::{Attachment, MdKind, Metadata, MetadataStore, NamedMetadata, NodeContent, NodeData};
pub use module::{Bodies, Dialect, Module};
pub use operators::{AtomicOp, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Ordering, RecordKind};
pub use tables::Tables;
pub use types::{FloatKind, StructBody, StructName, TypeData};
