//! Types.

use std::ops::Index;
use std::sync::OnceLock;

use super::keyword::keyword_enum;
use super::{Entity, Symbol, Tables, Type};
use crate::limits::MAX_NESTING;

keyword_enum! {
    /// A floating-point format.
    FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Float = "float",
        Double = "double",
        X86Fp80 = "x86_fp80",
        Fp128 = "fp128",
        PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The width of the format.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// What makes an identified struct differ from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StructName {
    /// `%name`.
    Named(Symbol),
    /// `%7`. The printer numbers these afresh.
    Numbered(u32),
}

/// The fields of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    /// Whether the fields follow each other without padding.
    pub packed: bool,
    /// The fields' types.
    pub fields: Box<[Type]>,
}

/// What a [`Type`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are named as in the language reference")]
pub enum TypeData {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Float(FloatKind),
    /// `iN`.
    Int(u32),
    /// `bN`, from LLVM 23.
    Byte(u32),
    /// A pointer into an address space. Typed pointers are read as this, as LLVM has done since 17.
    Pointer(u32),
    Array {
        len: u64,
        element: Type,
    },
    Vector {
        len: u32,
        scalable: bool,
        element: Type,
    },
    /// A literal struct. [`Tables::struct_body`] serves both kinds.
    Struct(StructBody),
    /// A struct with a name, which is opaque until [`Tables::define_struct`] gives it a body.
    Identified(StructName),
    Function {
        result: Type,
        params: Box<[Type]>,
        variadic: bool,
    },
    Target {
        name: Symbol,
        types: Box<[Type]>,
        ints: Box<[u32]>,
    },
}

pub(super) struct TypeEntry {
    data: TypeData,
    body: OnceLock<StructBody>,
}

macro_rules! common_types {
    ($($name:ident = $data:expr,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Common { $($name),* }

        impl Type {
            $(#[doc = concat!("`", stringify!($data), "`")] pub const $name: Self = Self::at(Common::$name as usize);)*
        }

        impl Tables {
            pub(super) fn intern_common_types(&self) {
                use TypeData::*;
                $(self.intern_type($data);)*
                for space in 1..COMMON_ADDRESS_SPACES {
                    self.intern_type(Pointer(space));
                }
            }
        }
    };
}

/// Pointers into these follow [`Type::PTR`] in the table.
const COMMON_ADDRESS_SPACES: u32 = 10;

common_types! {
    VOID = Void,
    LABEL = Label,
    METADATA = Metadata,
    TOKEN = Token,
    X86_AMX = X86Amx,
    HALF = Float(FloatKind::Half),
    BFLOAT = Float(FloatKind::BFloat),
    FLOAT = Float(FloatKind::Float),
    DOUBLE = Float(FloatKind::Double),
    I1 = Int(1),
    I8 = Int(8),
    I16 = Int(16),
    I32 = Int(32),
    I64 = Int(64),
    PTR = Pointer(0),
}

impl Type {
    /// `ptr addrspace(N)`, if it has the same id in every module.
    #[inline]
    pub(crate) fn common_pointer(address_space: u32) -> Option<Self> {
        (address_space < COMMON_ADDRESS_SPACES).then(|| Self::new(Self::PTR.index() + address_space as usize))
    }
}

impl Index<Type> for Tables {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.types.get(ty.index()).data
    }
}

/// Making types.
impl Tables {
    /// Interns a type.
    pub fn intern_type(&self, data: TypeData) -> Type {
        let make = |data| TypeEntry { data, body: OnceLock::new() };
        Type::new(self.types.intern(data, |entry, data| entry.data == *data, make))
    }

    /// Every type so far. The parts of a type come before it, except for the fields of an identified struct.
    pub fn types(&self) -> impl ExactSizeIterator<Item = Type> + use<> {
        (0..self.types.len()).map(Type::new)
    }

    /// `iN`.
    #[inline]
    pub fn int_type(&self, bits: u32) -> Type {
        match bits {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern_type(TypeData::Int(bits)),
        }
    }

    /// `ptr addrspace(N)`.
    #[inline]
    pub fn pointer_type(&self, address_space: u32) -> Type {
        Type::common_pointer(address_space).unwrap_or_else(|| self.intern_type(TypeData::Pointer(address_space)))
    }

    /// `[len x element]`.
    pub fn array_type(&self, len: u64, element: Type) -> Type {
        self.intern_type(TypeData::Array { len, element })
    }

    /// `<len x element>`.
    pub fn vector_type(&self, len: u32, element: Type) -> Type {
        self.intern_type(TypeData::Vector { len, scalable: false, element })
    }

    /// `{ fields }` or `<{ fields }>`.
    pub fn struct_type(&self, fields: &[Type], packed: bool) -> Type {
        self.intern_type(TypeData::Struct(StructBody { packed, fields: fields.into() }))
    }

    /// `result (params)`.
    pub fn function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        self.intern_type(TypeData::Function { result, params: params.into(), variadic })
    }

    /// `element` if `shape` is a scalar, otherwise a vector of it as long as `shape`.
    #[inline]
    pub fn with_shape_of(&self, shape: Type, element: Type) -> Type {
        match self[shape] {
            TypeData::Vector { len, scalable, .. } => self.intern_type(TypeData::Vector { len, scalable, element }),
            _ => element,
        }
    }

    /// Gives an identified struct its body, unless it has one. A reader calls [`Self::find_unbounded_type`] once it has
    /// defined them all.
    pub fn define_struct(&self, ty: Type, body: StructBody) -> bool {
        self.types.get(ty.index()).body.set(body).is_ok()
    }

    /// A type that contains itself or nests past the limit, on which recursion would overflow the stack.
    pub fn find_unbounded_type(&self) -> Option<Type> {
        let mut depths = vec![0; self.types.len()];
        let mut path: Vec<(Type, usize)> = Vec::new();
        for root in self.types() {
            path.push((root, 0));
            while let Some((ty, next)) = path.last_mut() {
                if let Some(part) = self.parts(*ty).nth(*next) {
                    *next += 1;
                    if depths[part.index()] == 0 {
                        path.push((part, 0));
                    }
                } else {
                    let depth = 1 + self.parts(*ty).map(|part| depths[part.index()]).max().unwrap_or(0);
                    depths[ty.index()] = depth;
                    path.pop();
                }
                if path.len() > MAX_NESTING || depths[root.index()] > MAX_NESTING {
                    return Some(root);
                }
            }
        }
        None
    }
}

/// Asking about types.
impl Tables {
    /// The types that `ty` is directly made of.
    pub fn parts(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match &self[ty] {
            TypeData::Array { element, .. } | TypeData::Vector { element, .. } => (Some(*element), &[]),
            TypeData::Function { result, params, .. } => (Some(*result), params),
            TypeData::Target { types, .. } => (None, types),
            _ => (None, self.struct_body(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// The fields of a literal or identified struct that is not opaque.
    pub fn struct_body(&self, ty: Type) -> Option<&StructBody> {
        let entry = self.types.get(ty.index());
        match &entry.data {
            TypeData::Struct(body) => Some(body),
            _ => entry.body.get(),
        }
    }

    /// The result, the parameters and whether there may be more, of a function type.
    #[inline]
    pub fn signature(&self, ty: Type) -> Option<(Type, &[Type], bool)> {
        match &self[ty] {
            TypeData::Function { result, params, variadic } => Some((*result, params, *variadic)),
            _ => None,
        }
    }

    /// The element of a vector, or any other type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        match self[ty] {
            TypeData::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// The width of an integer type.
    #[inline]
    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeData::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The width of an integer, byte or floating-point type.
    pub fn number_bits(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeData::Int(bits) | TypeData::Byte(bits) => Some(bits),
            TypeData::Float(kind) => Some(kind.bits()),
            _ => None,
        }
    }

    /// The address space of a pointer type.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeData::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// The lanes of a vector, and whether they are scalable.
    #[inline]
    pub fn lanes(&self, ty: Type) -> Option<(u32, bool)> {
        if let TypeData::Vector { len, scalable, .. } = self[ty] { Some((len, scalable)) } else { None }
    }

    /// Whether `ty` is a vector.
    #[inline]
    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self[ty], TypeData::Vector { .. })
    }

    /// Whether `ty` is an array or a struct.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self[ty], TypeData::Array { .. } | TypeData::Struct(_) | TypeData::Identified(_))
    }

    /// The number of members of an array, a struct or a fixed vector.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self[ty] {
            TypeData::Array { len, .. } => Some(len),
            TypeData::Vector { len, scalable: false, .. } => Some(len.into()),
            _ => self.struct_body(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// The type of field `index` of a struct, or of any element of an array or vector.
    #[inline]
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self[ty] {
            TypeData::Array { element, .. } | TypeData::Vector { element, .. } => Some(element),
            _ => self.struct_body(ty)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }
}
