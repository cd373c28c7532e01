//! How to get each argument of a kernel from the segment, with every type, constant and node that this takes.

use hashbrown::HashMap;
use kernarg_abi::layout::{Layout, SEGMENT_ALIGN};
use kernarg_abi::{DWORD, Target};
use kernarg_ir::{
    Align, Attachment, Attr, AttrKind, AttrList, AttrSet, Const, Global, MdKind, Metadata, Module, Tables, Type,
    TypeData,
};
use smallvec::{SmallVec, smallvec};

use crate::facts::{AddressSpace, Memo, ModuleFacts};

const DWORD_BITS: u64 = u32::BITS as u64;

/// The lowering of one signature.
pub struct Recipe {
    /// The attributes of the call that returns the segment's address.
    pub segment_attrs: AttrList,
    /// For each parameter, unless it is left to instruction selection.
    pub args: Vec<Option<Fetch>>,
}

/// How to get one argument.
pub struct Fetch {
    /// The offset of the address to compute, as an `i64`.
    pub offset: Const,
    /// The alignment of that address.
    pub align: Align,
    pub form: Form,
    /// What is known about the value that is loaded.
    pub claims: Claims,
}

/// The attributes of an argument, and its kind.
pub type Claims = (AttrSet, Kind);

/// The metadata of a load, ordered by kind.
pub type Attachments = SmallVec<[Attachment; 3]>;

/// What is done with the address.
#[derive(Clone, Copy)]
pub enum Form {
    /// It is the argument: `byref`.
    Address,
    /// The argument is loaded as it is.
    Whole,
    /// There are no scalar loads below a dword, so the argument is cut out of its dword: shifted by an `i32`, unless it
    /// comes first, and truncated to an integer type.
    PartOfDword { shift: Option<Const>, narrow: Type },
    /// A vector of three is loaded as this vector of four, which instruction selection does not split.
    ThreeOfFour(Type),
}

impl Form {
    /// With the one that computes the address.
    pub fn most_instructions(self) -> usize {
        match self {
            Self::Address | Self::Whole => 2,
            Self::ThreeOfFour(_) => 3,
            Self::PartOfDword { .. } => 5,
        }
    }
}

/// What an argument is, as far as the metadata of its load goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Data,
    Pointer,
    /// If it can be dereferenced, it is not null.
    PointerWithInvalidNull,
}

impl Kind {
    fn of(module: &Module, kernel: Global, ty: Type) -> Self {
        let null_is_valid = || module.tables.has_attr(module.function_attrs(kernel), AttrKind::NullPointerIsValid);
        match module.tables.address_space(ty) {
            None => Self::Data,
            Some(AddressSpace::FLAT) if !null_is_valid() => Self::PointerWithInvalidNull,
            Some(_) => Self::Pointer,
        }
    }
}

/// Makes recipes, and remembers the parts that they have in common.
#[derive(Default)]
pub struct RecipeMaker {
    facts: Memo,
    segment_attrs: HashMap<(u64, u64), AttrList>,
    offsets: HashMap<u64, Const>,
}

impl RecipeMaker {
    /// The recipe for `kernel`, unless it has nothing to load.
    pub fn make(&mut self, module: &Module, facts: &ModuleFacts, kernel: Global) -> Option<Recipe> {
        let kernel_facts = facts.kernel_with(module, kernel, &mut self.facts);
        let layout = Layout::of_ir(&kernel_facts);
        if layout.args.is_empty() || layout.size == 0 {
            return None;
        }
        let types = module.tables.signature(module.globals[kernel].value_type)?.1;
        let args = types.iter().copied().zip(&layout.args).enumerate().map(|(index, (ty, slot))| {
            let attrs = module.tables[module.attrs_of(kernel)].param(index);
            let kind = Kind::of(module, kernel, ty);
            let form = form(module, &kernel_facts.target, ty, attrs, slot.offset)?;
            Some(self.fetch(module, form, kind, attrs, slot.offset))
        });
        let args = args.collect();
        let (size, align) = (layout.size, layout.align.max(SEGMENT_ALIGN));
        let segment_attrs = self.segment_attrs.entry((size, align));
        Some(Recipe {
            segment_attrs: *segment_attrs.or_insert_with(|| result_attrs(&module.tables, size, align)),
            args,
        })
    }

    fn fetch(&mut self, module: &Module, form: Form, kind: Kind, attrs: AttrSet, offset: u64) -> Fetch {
        let offset = if matches!(form, Form::PartOfDword { .. }) { offset - offset % DWORD } else { offset };
        // LLVM also puts `noundef` and `range` on a wider load, where they make claims about the padding.
        let attrs = if matches!(form, Form::Whole) { attrs } else { AttrSet::EMPTY };
        Fetch {
            offset: *self.offsets.entry(offset).or_insert_with(|| module.tables.const_bits(Type::I64, offset)),
            align: Align::at_least(SEGMENT_ALIGN).at_offset(offset),
            form,
            claims: (attrs, kind),
        }
    }
}

fn result_attrs(tables: &Tables, size: u64, align: u64) -> AttrList {
    let attrs =
        [Attr::Flag(AttrKind::NonNull), Attr::Int(AttrKind::Align, align), Attr::Int(AttrKind::Dereferenceable, size)];
    tables.attr_list(AttrSet::EMPTY, tables.attr_set(attrs), &[])
}

/// How to get the argument at `offset`, unless it is left to instruction selection.
fn form(module: &Module, target: &Target, ty: Type, attrs: AttrSet, offset: u64) -> Option<Form> {
    let tables = &module.tables;
    let bits = module.layout.size_in_bits(tables, ty);
    match tables[ty] {
        _ if tables.has_attr(attrs, AttrKind::InReg) => None,
        _ if tables.has_attr(attrs, AttrKind::ByRef) => Some(Form::Address),
        // A load can say neither that the pointer has no alias nor, for gfx6, that its high bits are clear.
        TypeData::Pointer(_) if tables.has_attr(attrs, AttrKind::NoAlias) => None,
        TypeData::Pointer(AddressSpace::LOCAL | AddressSpace::REGION) if !target.has_usable_lds_offsets() => None,
        _ if !module.layout.is_sized(tables, ty) => None,
        TypeData::Int(_) | TypeData::Float(_) | TypeData::Vector { .. } if bits < DWORD_BITS => {
            let shift = offset % DWORD * u64::from(u8::BITS);
            let shift = (shift != 0).then(|| tables.const_bits(Type::I32, shift));
            Some(Form::PartOfDword { shift, narrow: tables.int_type(bits as u32) })
        }
        TypeData::Vector { len: 3, scalable: false, element } => {
            Some(Form::ThreeOfFour(tables.vector_type(4, element)))
        }
        _ => Some(Form::Whole),
    }
}

/// The metadata for the loads of `recipes`.
pub fn load_metadata<'a>(
    module: &mut Module,
    recipes: impl Iterator<Item = &'a Recipe>,
) -> HashMap<Claims, Attachments> {
    let mut metadata = HashMap::new();
    for fetch in recipes.flat_map(|recipe| recipe.args.iter().flatten()) {
        metadata.entry(fetch.claims).or_insert_with(|| attachments(module, fetch.claims));
    }
    metadata
}

/// The metadata that says of a load what `attrs` say of the argument.
fn attachments(module: &mut Module, (attrs, kind): Claims) -> Attachments {
    let Module { tables, metadata, .. } = module;
    let mut attach = |kind, operands: &[Const]| {
        let operands: Vec<Metadata> = operands.iter().copied().map(Metadata::Const).collect();
        Attachment { kind, node: metadata.tuple(&operands) }
    };
    let mut attachments: Attachments = smallvec![attach(MdKind::INVARIANT_LOAD, &[])];
    for attr in &tables[attrs] {
        let bytes = |bytes| [tables.const_bits(Type::I64, bytes)];
        attachments.push(match *attr {
            Attr::Flag(AttrKind::NoUndef) => attach(MdKind::NOUNDEF, &[]),
            Attr::Range(low, high) if low != high => attach(MdKind::RANGE, &[low, high]),
            _ if kind == Kind::Data => continue,
            Attr::Flag(AttrKind::NonNull) => attach(MdKind::NONNULL, &[]),
            Attr::Int(AttrKind::Align, align) => attach(MdKind::ALIGN, &bytes(align)),
            Attr::Int(AttrKind::Dereferenceable, size) => attach(MdKind::DEREFERENCEABLE, &bytes(size)),
            Attr::Int(AttrKind::DereferenceableOrNull, size) => attach(MdKind::DEREFERENCEABLE_OR_NULL, &bytes(size)),
            _ => continue,
        });
    }
    if kind == Kind::PointerWithInvalidNull && tables.has_attr(attrs, AttrKind::Dereferenceable) {
        attachments.push(attach(MdKind::NONNULL, &[]));
    }
    attachments.sort_by_key(|attachment| attachment.kind);
    attachments
}
