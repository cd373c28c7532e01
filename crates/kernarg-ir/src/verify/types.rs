//! A few bytes about each type, so that checking an instruction need not walk the type table.

use std::ops::Index;

use crate::{Entity, Module, Type, TypeData};

/// What a type is, or the lanes of a vector are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    Int,
    Byte,
    Float,
    Pointer,
    Other,
}

/// The lanes of a vector, and whether they are scalable.
pub(super) type Lanes = Option<(u32, bool)>;

#[derive(Clone, Copy)]
pub(super) struct TypeFacts {
    pub scalar: Scalar,
    /// The type of a lane, or the type itself.
    pub element: Type,
    pub lanes: Lanes,
    pub is_sized: bool,
    /// Whether it is or holds a scalable vector.
    pub is_scalable: bool,
    /// Whether an instruction can compute it: it is no `void`, function, label or metadata.
    pub is_value: bool,
}

impl TypeFacts {
    /// Whether it is this scalar, and no vector of it.
    #[inline]
    pub fn is(&self, scalar: Scalar) -> bool {
        self.scalar == scalar && self.lanes.is_none()
    }
}

pub(super) struct Types(Vec<TypeFacts>);

impl Index<Type> for Types {
    type Output = TypeFacts;

    #[inline]
    fn index(&self, ty: Type) -> &TypeFacts {
        &self.0[ty.index()]
    }
}

impl Types {
    pub fn new(module: &Module) -> Self {
        let mut known = vec![None; module.tables.types().len()];
        Self(module.tables.types().map(|ty| facts(module, &mut known, ty)).collect())
    }
}

fn facts(module: &Module, known: &mut [Option<TypeFacts>], ty: Type) -> TypeFacts {
    if let Some(facts) = known[ty.index()] {
        return facts;
    }
    let tables = &module.tables;
    let (data, element) = (&tables[ty], tables.scalar_type(ty));
    let scalar = match tables[element] {
        TypeData::Int(_) => Scalar::Int,
        TypeData::Byte(_) => Scalar::Byte,
        TypeData::Float(_) => Scalar::Float,
        TypeData::Pointer(_) => Scalar::Pointer,
        _ => Scalar::Other,
    };
    let lanes = tables.lanes(ty);
    let holds_scalable = tables.is_aggregate(ty) && tables.parts(ty).any(|part| facts(module, known, part).is_scalable);
    let is_value = !matches!(data, TypeData::Void | TypeData::Function { .. } | TypeData::Label | TypeData::Metadata);
    let is_scalable = holds_scalable || lanes.is_some_and(|(_, scalable)| scalable);
    let is_sized = module.layout.is_sized(tables, ty);
    *known[ty.index()].insert(TypeFacts { scalar, element, lanes, is_sized, is_scalable, is_value })
}
