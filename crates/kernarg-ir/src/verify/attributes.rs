//! Where each attribute may stand, and beside which others.

use hashbrown::HashSet;

use super::{Check, Verifier, require};
use crate::AttrKind::*;
use crate::{Attr, AttrKind, AttrList, AttrSet, CastOp, Tables, Type, TypeData};

/// Of each group, a parameter can have one.
const EXCLUSIVE: [&[AttrKind]; 7] = [
    &[ByVal, InAlloca, Preallocated, Nest, ByRef, SRet],
    &[ByVal, InAlloca, Preallocated, Nest, ByRef, InReg],
    &[ReadNone, ReadOnly, WriteOnly],
    &[ReadNone, ReadOnly, Writable],
    &[ZeroExt, SignExt],
    &[InAlloca, ReadOnly],
    &[SRet, Returned],
];

/// Of each group, a function can have one.
const EXCLUSIVE_ON_FUNCTION: [&[AttrKind]; 4] = [
    &[NoInline, AlwaysInline],
    &[OptNone, OptSize, OptDebug],
    &[OptNone, MinSize, OptDebug],
    &[SanitizeRealtime, SanitizeRealtimeBlocking],
];

/// Only one parameter can have each of these.
const ON_ONE_PARAMETER: [AttrKind; 6] = [Nest, Returned, SRet, SwiftSelf, SwiftAsync, SwiftError];

/// The string attributes that are `"true"` or `"false"`.
const BOOLEANS: [&str; 8] = [
    "less-precise-fpmad",
    "no-infs-fp-math",
    "no-inline-line-tables",
    "no-jump-tables",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "profile-sample-accurate",
    "use-sample-profile",
];

/// The pairs of an attribute list and a function type that have been checked together.
#[derive(Default)]
pub(super) struct CheckedLists(HashSet<(AttrList, Type)>);

impl CheckedLists {
    /// Whether the pair is new, and has anything to check.
    #[inline]
    pub fn insert(&mut self, list: AttrList, signature: Type) -> bool {
        list != AttrList::EMPTY && self.0.insert((list, signature))
    }

    /// Forgets them all. After a fault, that keeps the next function's result from depending on this thread's past.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Function,
    Result,
    Parameter,
}

fn can_hold(holder: Holder, kind: AttrKind) -> bool {
    match kind {
        AlignStack => true,
        NoFree | Preallocated => holder != Holder::Result,
        Align
        | Dereferenceable
        | DereferenceableOrNull
        | InReg
        | NoAlias
        | NoExt
        | NoFpClass
        | NonNull
        | NoUndef
        | Range
        | SignExt
        | ZeroExt => holder != Holder::Function,
        AllocAlign | AllocPtr | ByRef | ByVal | Captures | DeadOnReturn | DeadOnUnwind | ElementType | ImmArg
        | InAlloca | Initializes | Nest | NoCapture | ReadNone | ReadOnly | Returned | SRet | SwiftAsync
        | SwiftError | SwiftSelf | Writable | WriteOnly => holder == Holder::Parameter,
        _ => holder == Holder::Function,
    }
}

/// Whether a result or parameter of type `ty` can have `attr`.
pub(crate) fn fits_type(tables: &Tables, attr: &Attr, ty: Type) -> bool {
    if let Attr::Range(low, _) = *attr {
        return tables[low].ty == tables.scalar_type(ty);
    }
    attr.kind().is_none_or(|kind| match kind {
        AllocAlign | SignExt | ZeroExt => matches!(tables[ty], TypeData::Int(_) | TypeData::Byte(_)),
        AllocPtr
        | ByRef
        | ByVal
        | Captures
        | DeadOnReturn
        | DeadOnUnwind
        | Dereferenceable
        | DereferenceableOrNull
        | ElementType
        | InAlloca
        | Initializes
        | Nest
        | NoAlias
        | NoCapture
        | NonNull
        | Preallocated
        | ReadNone
        | ReadOnly
        | SRet
        | SwiftError
        | Writable => tables.address_space(ty).is_some(),
        Align => tables.address_space(tables.scalar_type(ty)).is_some(),
        NoFpClass => holds_floats(tables, ty),
        NoUndef => ty != Type::VOID,
        _ => true,
    })
}

/// Whether `ty` is made of floating-point numbers of one kind.
pub(super) fn holds_floats(tables: &Tables, ty: Type) -> bool {
    match &tables[ty] {
        TypeData::Array { element, .. } | TypeData::Vector { element, .. } => holds_floats(tables, *element),
        TypeData::Struct(body) => body
            .fields
            .first()
            .is_some_and(|&first| body.fields.iter().all(|&f| f == first) && holds_floats(tables, first)),
        data => matches!(data, TypeData::Float(_)),
    }
}

impl Verifier<'_> {
    /// Checks the attributes of a function or call with this result and these parameters.
    pub(super) fn check_attribute_list(&self, list: AttrList, result: Type, params: &[Type]) -> Check {
        let (tables, attrs) = (self.tables, &self.tables[list]);
        require!(attrs.params.len() <= params.len(), "there are attributes after the last parameter");
        self.check_value_attributes(attrs.result, result, Holder::Result)?;
        for (index, (&set, &ty)) in attrs.params.iter().zip(params).enumerate() {
            self.check_value_attributes(set, ty, Holder::Parameter)
                .map_err(|fault| format!("{fault} (parameter {index})"))?;
        }
        if !self.thorough {
            return Ok(());
        }
        let mut seen = [false; ON_ONE_PARAMETER.len()];
        for (index, &set) in attrs.params.iter().enumerate() {
            for kind in tables[set].iter().filter_map(Attr::kind) {
                if let Some(at) = ON_ONE_PARAMETER.iter().position(|&other| other == kind) {
                    require!(!std::mem::replace(&mut seen[at], true), "only one parameter can be `{}`", kind.keyword());
                }
                require!(kind != SRet || index < 2, "only the first or second parameter can be `sret`");
                let can_be_result =
                    || params[index] == result || tables.is_valid_cast(CastOp::BitCast, params[index], result);
                require!(kind != Returned || can_be_result(), "a `returned` parameter must have the result's type");
            }
        }
        self.check_function_attributes(attrs.function, params)
    }

    fn check_value_attributes(&self, set: AttrSet, ty: Type, holder: Holder) -> Check {
        let attrs = &self.tables[set];
        for (attr, kind) in attrs.iter().filter_map(|attr| Some((attr, attr.kind()?))) {
            let keyword = kind.keyword();
            // Later versions of LLVM let vectors of pointers have more attributes.
            let fits = fits_type(self.tables, attr, ty)
                || !self.thorough && fits_type(self.tables, attr, self.types[ty].element);
            require!(fits, "`{keyword}` does not apply to the type `{}`", self.type_name(ty));
            if let Attr::Type(ByRef | ByVal | InAlloca | Preallocated, pointee) = *attr {
                require!(self.types[pointee].is_sized, "`{keyword}` needs a sized type");
                let size = self.module.layout.alloc_size(self.tables, pointee);
                require!(
                    size <= u32::MAX.into() || !self.thorough,
                    "a `{keyword}` argument must be smaller than 4 GiB"
                );
            }
        }
        if !self.thorough {
            return Ok(());
        }
        let is_pure_immediate = |attr: &Attr| matches!(attr.kind(), Some(ImmArg | Range));
        require!(
            !self.tables.has_attr(set, ImmArg) || attrs.iter().all(is_pure_immediate),
            "`immarg` goes with no other attribute than `range`"
        );
        self.check_places(set, holder, &EXCLUSIVE)
    }

    fn check_places(&self, set: AttrSet, holder: Holder, exclusive: &[&[AttrKind]]) -> Check {
        let kinds = self.tables[set].iter().map_while(Attr::kind);
        if let Some(kind) = kinds.clone().find(|&kind| !can_hold(holder, kind)) {
            let place = ["a function", "a result", "a parameter"][holder as usize];
            return Err(format!("`{}` does not apply to {place}", kind.keyword()));
        }
        for group in exclusive {
            let mut found = kinds.clone().filter(|kind| group.contains(kind));
            if let (Some(first), Some(second)) = (found.next(), found.next()) {
                return Err(format!("`{}` and `{}` exclude each other", first.keyword(), second.keyword()));
            }
        }
        Ok(())
    }

    fn check_function_attributes(&self, set: AttrSet, params: &[Type]) -> Check {
        let tables = self.tables;
        self.check_places(set, Holder::Function, &EXCLUSIVE_ON_FUNCTION)?;
        require!(!tables.has_attr(set, OptNone) || tables.has_attr(set, NoInline), "`optnone` needs `noinline`");
        if let Some(arguments) = tables.int_attr(set, AllocSize) {
            let is_int = |index: u32| params.get(index as usize).is_some_and(|&ty| tables.int_bits(ty).is_some());
            let (size, count) = ((arguments >> 32) as u32, arguments as u32);
            let are_ints = is_int(size) && (count == Attr::NO_ELEMENT_COUNT || is_int(count));
            require!(are_ints, "`allocsize` must name integer parameters");
        }
        for attr in &tables[set] {
            if let Attr::String(key, value) = *attr {
                check_string_attribute(&tables[key], &tables[value])?;
            }
        }
        Ok(())
    }
}

fn check_string_attribute(key: &[u8], value: &[u8]) -> Check {
    let parts = || value.split(|&byte| byte == b',');
    let is_valid = match key {
        b"target-features" => value.is_empty() || parts().all(|feature| matches!(feature, [b'+' | b'-', ..])),
        b"frame-pointer" => matches!(value, b"all" | b"non-leaf" | b"non-leaf-no-reserve" | b"none" | b"reserved"),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => {
            parts().all(|mode| matches!(mode, b"" | b"ieee" | b"preserve-sign" | b"positive-zero" | b"dynamic"))
        }
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            str::from_utf8(value).is_ok_and(|number| number.parse::<u32>().is_ok())
        }
        _ => matches!(value, b"" | b"true" | b"false") || !BOOLEANS.iter().any(|name| name.as_bytes() == key),
    };
    require!(is_valid, "\"{}\" is not a valid value of \"{}\"", value.escape_ascii(), key.escape_ascii());
    Ok(())
}
