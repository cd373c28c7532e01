//! The types that a result or parameter of an intrinsic may have.

use crate::{Tables, Type, TypeData};

/// A rule for one type. The numbers in it count the intrinsic's overloaded types: those that its name spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// `i32`, `p8`, `token`: this type.
    Scalar(Type),
    /// `v4f32`: this vector.
    Vector(u32, Type),
    /// `any`: an overloaded type.
    Any,
    /// `anyint`: an overloaded integer, or vector of them.
    AnyInt,
    /// `anyfloat`: an overloaded floating-point number, or vector of them.
    AnyFloat,
    /// `anypointer`: an overloaded pointer.
    AnyPointer,
    /// `anyvector`: an overloaded vector.
    AnyVector,
    /// `pointers:0`: an overloaded vector of pointers, as long as that vector.
    Pointers(usize),
    /// `same:0`: that type.
    Same(usize),
    /// `element:0`: the element of that vector.
    Element(usize),
    /// `part:0:4`: that vector with a quarter of its lanes.
    Part(usize, u32),
    /// `lanes:0:i1`: this scalar, in as many lanes as that type has.
    Lanes(usize, Type),
}

fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "i1" => Type::I1,
        "i8" => Type::I8,
        "i16" => Type::I16,
        "i32" => Type::I32,
        "i64" => Type::I64,
        "f16" => Type::HALF,
        "bf16" => Type::BFLOAT,
        "f32" => Type::FLOAT,
        "f64" => Type::DOUBLE,
        "token" => Type::TOKEN,
        "metadata" => Type::METADATA,
        _ => Type::common_pointer(name.strip_prefix('p')?.parse().ok()?)?,
    })
}

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let word = parts.next()?;
        let mut overload = || parts.next()?.parse().ok();
        Some(match word {
            "any" => Self::Any,
            "anyint" => Self::AnyInt,
            "anyfloat" => Self::AnyFloat,
            "anypointer" => Self::AnyPointer,
            "anyvector" => Self::AnyVector,
            "pointers" => Self::Pointers(overload()?),
            "same" => Self::Same(overload()?),
            "element" => Self::Element(overload()?),
            "part" => Self::Part(overload()?, parts.next()?.parse().ok()?),
            "lanes" => Self::Lanes(overload()?, scalar(parts.next()?)?),
            _ => match word.strip_prefix('v') {
                Some(rest) => {
                    let (len, element) = rest.split_at(rest.find(char::is_alphabetic)?);
                    Self::Vector(len.parse().ok()?, scalar(element)?)
                }
                None => Self::Scalar(scalar(word)?),
            },
        })
    }

    /// Whether the type is one of the overloaded ones.
    pub fn is_overloaded(self) -> bool {
        use Pattern::*;
        matches!(self, Any | AnyInt | AnyFloat | AnyPointer | AnyVector | Pointers(_))
    }

    /// Whether `ty` obeys the rule.
    pub fn accepts(self, tables: &Tables, overloads: &[Type], ty: Type) -> bool {
        let element = tables.scalar_type(ty);
        match self {
            Self::Any => true,
            Self::AnyInt => tables.int_bits(element).is_some(),
            Self::AnyFloat => tables.float_kind(element).is_some(),
            Self::AnyPointer => tables.address_space(ty).is_some(),
            Self::AnyVector => tables.is_vector(ty),
            Self::Pointers(other) => {
                let same_lanes = tables.lanes(ty) == tables.lanes(overloads[other]);
                same_lanes && tables.is_vector(ty) && tables.address_space(element).is_some()
            }
            _ => self.implied_type(tables, overloads) == Some(ty),
        }
    }

    /// The one type that obeys the rule, unless it is overloaded or no type does.
    pub fn implied_type(self, tables: &Tables, overloads: &[Type]) -> Option<Type> {
        match self {
            Self::Scalar(ty) => Some(ty),
            Self::Vector(len, element) => Some(tables.vector_type(len, element)),
            Self::Same(other) => overloads.get(other).copied(),
            Self::Lanes(other, element) => Some(tables.with_shape_of(*overloads.get(other)?, element)),
            Self::Element(other) => {
                overloads.get(other).filter(|&&ty| tables.is_vector(ty)).map(|&ty| tables.scalar_type(ty))
            }
            Self::Part(other, parts) => match tables[*overloads.get(other)?] {
                TypeData::Vector { len, scalable, element } if len % parts == 0 => {
                    Some(tables.intern_type(TypeData::Vector { len: len / parts, scalable, element }))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
