//! What has become of each old intrinsic.

use crate::intrinsics::{Intrinsic, PREFIX};
use crate::{AtomicOp, AttrList, Global, Module, RecordKind, Tables, Type};

/// What to do with the calls of one declaration.
#[derive(Clone, Copy)]
pub(super) struct Change {
    /// The declaration that they call from now on, unless each call decides.
    pub successor: Option<Global>,
    pub rewrite: Rewrite,
}

/// How a call changes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rewrite {
    /// Only the callee does.
    Callee,
    /// The successor has more parameters, which are `false` or `null`. Nothing else of the call is kept but its name.
    MoreArguments,
    /// A matrix multiplication gets `false` for its new last parameter.
    Clamp,
    /// The alignment argument of `memcpy` or its like becomes an attribute.
    TransferAlignment,
    /// The alignment argument of a masked access, which has this index, becomes an attribute.
    MaskedAlignment(usize),
    /// A lifetime marker loses its size, and must name an `alloca`.
    Lifetime(&'static str),
    /// The sign of a splice's offset chooses between two intrinsics.
    Splice,
    /// The result was a named struct, and is now a literal one.
    LiteralResult,
    /// It becomes an `atomicrmw`.
    Atomic(AtomicOp),
    /// It becomes a debug record.
    Record(RecordKind),
    /// `dbg.addr` becomes a record of the value behind the address.
    AddressRecord,
    /// It goes away.
    Delete,
}

/// Intrinsics that only changed their names: how the old one starts, and the new one.
const RENAMED: [(&str, &str); 15] = [
    ("aarch64.thread.pointer", "llvm.thread.pointer"),
    ("amdgcn.alignbit", "llvm.fshr"),
    ("amdgcn.ldexp", "llvm.ldexp"),
    ("arm.thread.pointer", "llvm.thread.pointer"),
    ("experimental.stepvector", "llvm.stepvector"),
    ("experimental.vector.deinterleave2", "llvm.vector.deinterleave2"),
    ("experimental.vector.extract", "llvm.vector.extract"),
    ("experimental.vector.insert", "llvm.vector.insert"),
    ("experimental.vector.interleave2", "llvm.vector.interleave2"),
    ("experimental.vector.partial.reduce.add", "llvm.vector.partial.reduce.add"),
    ("experimental.vector.reduce.v2.fadd", "llvm.vector.reduce.fadd"),
    ("experimental.vector.reduce.v2.fmul", "llvm.vector.reduce.fmul"),
    ("experimental.vector.reverse", "llvm.vector.reverse"),
    ("flt.rounds", "llvm.get.rounding"),
    ("invariant.group.barrier", "llvm.launder.invariant.group"),
];

/// The reductions that lost `experimental.` from their names, besides those in [`RENAMED`].
const REDUCTIONS: [&str; 11] = ["add", "and", "fmax", "fmin", "mul", "or", "smax", "smin", "umax", "umin", "xor"];

pub(super) fn is_debug_intrinsic(name: &[u8]) -> bool {
    name.starts_with(b"llvm.dbg.")
}

impl Change {
    /// For a current intrinsic whose name need not spell its types. Declares the one that does.
    pub fn of_name(module: &mut Module, name: &[u8], signature: Type) -> Option<Self> {
        if is_debug_intrinsic(name) { None } else { Self::to(module, name, signature, Rewrite::Callee) }
    }

    /// For an intrinsic of an older LLVM. Declares its successor.
    pub fn of_old(module: &mut Module, name: &[u8], signature: Type) -> Option<Self> {
        let stem = str::from_utf8(name.strip_prefix(PREFIX)?).ok()?;
        let (result, params, variadic) = module.tables.signature(signature)?;
        let words: Vec<&str> = stem.split('.').collect();
        if let Some(rewrite) = rewrite_without_successor(&words, params.len()) {
            if let Rewrite::Lifetime(marker) = rewrite {
                declare_stray_marker(module, marker, params[0]);
            }
            return Some(Self { successor: None, rewrite });
        }
        if let Some((rewrite, params)) = new_parameters(&words, params) {
            // `coro.end` has lost its result too, which must have no uses.
            let result = if words[0] == "coro" { Type::VOID } else { result };
            let signature = module.tables.function_type(result, &params, variadic);
            return Self::to(module, name, signature, rewrite);
        }
        if let Some(new_name) = new_name(stem, &words) {
            return Self::to(module, new_name.as_bytes(), signature, Rewrite::Callee);
        }
        let signature = module.tables.function_type(literal_struct(&module.tables, result)?, params, variadic);
        Self::to(module, name, signature, Rewrite::LiteralResult)
    }

    fn to(module: &mut Module, name: &[u8], signature: Type, rewrite: Rewrite) -> Option<Self> {
        let intrinsic = Intrinsic::find(name)?;
        let overloads = intrinsic.overloads(&module.tables, signature)?;
        Some(Self { successor: Some(intrinsic.declare(module, &overloads)?), rewrite })
    }
}

fn rewrite_without_successor(words: &[&str], param_count: usize) -> Option<Rewrite> {
    Some(match (words, param_count) {
        (["dbg", "value"], _) => Rewrite::Record(RecordKind::Value),
        (["dbg", "declare"], _) => Rewrite::Record(RecordKind::Declare),
        (["dbg", "assign"], _) => Rewrite::Record(RecordKind::Assign),
        (["dbg", "label"], _) => Rewrite::Record(RecordKind::Label),
        (["dbg", "addr"], 3) => Rewrite::AddressRecord,
        (["lifetime", "start", ..], 2) => Rewrite::Lifetime("llvm.lifetime.start"),
        (["lifetime", "end", ..], 2) => Rewrite::Lifetime("llvm.lifetime.end"),
        (["experimental", "vector", "splice", ..] | ["vector", "splice", ..], 3)
            if !words.contains(&"left") && !words.contains(&"right") =>
        {
            Rewrite::Splice
        }
        (["stackprotectorcheck"], _) => Rewrite::Delete,
        (["amdgcn", rest @ ..], _) => Rewrite::Atomic(atomic_operation(rest)?),
        _ => return None,
    })
}

fn atomic_operation(words: &[&str]) -> Option<AtomicOp> {
    match words {
        ["atomic", "inc", ..] => Some(AtomicOp::UIncWrap),
        ["atomic", "dec", ..] => Some(AtomicOp::UDecWrap),
        ["atomic", "cond", "sub", ..] => Some(AtomicOp::USubCond),
        ["atomic", "csub", ..] => Some(AtomicOp::USubSat),
        ["ds", rest @ ..] | ["global" | "flat", "atomic", rest @ ..] => match rest {
            [_, "num", ..] => None,
            [operation @ ("fadd" | "fmin" | "fmax"), ..] => AtomicOp::from_keyword(operation.as_bytes()),
            _ => None,
        },
        _ => None,
    }
}

/// LLVM 22 leaves behind a declaration of the marker that is overloaded on the old size. Nothing calls it.
fn declare_stray_marker(module: &mut Module, marker: &str, size: Type) {
    let Some(intrinsic) = Intrinsic::find(marker.as_bytes()) else { return };
    let name = intrinsic.mangled_name(module, &[size]);
    if module.find_global(&name).is_none() {
        module.declare_function(&name, module.tables.function_type(Type::VOID, &[size], false), AttrList::EMPTY);
    }
}

/// The parameters of an intrinsic that kept its name but not its signature.
fn new_parameters(words: &[&str], old: &[Type]) -> Option<(Rewrite, Vec<Type>)> {
    let with = |more: &[Type]| [old, more].concat();
    let without = |index: usize| [&old[..index], &old[index + 1..]].concat();
    Some(match (words, old.len()) {
        (["ctlz" | "cttz", _, ..], 1) | (["objectsize", _, ..], 3) => (Rewrite::MoreArguments, with(&[Type::I1])),
        (["objectsize", _, ..], 2) => (Rewrite::MoreArguments, with(&[Type::I1; 2])),
        (["coro", "end"], 2) => (Rewrite::MoreArguments, with(&[Type::TOKEN])),
        (["coro", "end"], 3) => (Rewrite::MoreArguments, with(&[])),
        (["ptr" | "var", "annotation", ..], 4) => (Rewrite::MoreArguments, with(&[old[1]])),
        (["amdgcn", "wmma", "i32", "16x16x64", "iu8", ..], 7)
        | (["amdgcn", "swmmac", "i32", "16x16x128", "iu8", ..], 8) => (Rewrite::Clamp, with(&[Type::I1])),
        (["memcpy" | "memmove" | "memset", _, ..], 5) => (Rewrite::TransferAlignment, without(3)),
        (["masked", "load" | "gather", ..], 4) => (Rewrite::MaskedAlignment(1), without(1)),
        (["masked", "store" | "scatter", ..], 4) => (Rewrite::MaskedAlignment(2), without(2)),
        _ => return None,
    })
}

fn new_name(stem: &str, words: &[&str]) -> Option<String> {
    if let ["experimental", "vector", "reduce", operation, _, ..] = words
        && REDUCTIONS.contains(operation)
    {
        return Some(format!("llvm.vector.reduce.{operation}"));
    }
    let is_old = |old: &str| stem.strip_prefix(old).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    RENAMED.iter().find(|(old, _)| is_old(old)).map(|(_, new)| (*new).to_owned())
}

/// The plain literal struct with the fields of a named or packed one.
fn literal_struct(tables: &Tables, ty: Type) -> Option<Type> {
    Some(tables.struct_type(&tables.struct_body(ty)?.fields, false)).filter(|&literal| literal != ty)
}
