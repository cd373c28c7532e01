//! Appending parameters that stand for hidden arguments to a kernel.
//!
//! The edit has two halves, so that bodies can be done in parallel: [`append_to_body`] and [`append_to_signature`].
//! The function stays the same global, with its place, linkage, comdat and metadata.

use kernarg_abi::hidden::HiddenArg;
use kernarg_ir::analysis::Namer;
use kernarg_ir::{Attr, AttrKind, AttrList, Body, Global, Module, Param, Tables, Type};

/// Whether any parameter of `function` stands for a hidden argument.
pub fn has_hidden_parameters(module: &Module, function: Global) -> bool {
    let params = &module.tables[module.attrs_of(function)].params;
    params.iter().any(|&attrs| module.tables.string_value(attrs, HiddenArg::ATTRIBUTE).is_some())
}

/// Gives a body a parameter for each of `hidden`, and returns the index of the first.
pub fn append_to_body(tables: &Tables, body: &mut Body, hidden: &[HiddenArg]) -> u32 {
    let first = body.params.len() as u32;
    let mut namer = Namer::for_marked_names(body, &[b"_hidden_"]);
    for &arg in hidden {
        let name = namer.fresh(body, &[b"_", arg.kind().as_bytes()]);
        body.params.push(Param { ty: parameter_type(tables, arg), name: Some(name) });
    }
    first
}

/// The function type and the attributes of a kernel, with an `inreg` parameter for each of `hidden` at the end.
pub fn append_to_signature(
    tables: &Tables,
    signature: Type,
    attrs: AttrList,
    hidden: &[HiddenArg],
) -> (Type, AttrList) {
    let Some((result, params, variadic)) = tables.signature(signature).filter(|_| !hidden.is_empty()) else {
        return (signature, attrs);
    };
    let old = &tables[attrs];
    let marks = tables.attr_set([Attr::Flag(AttrKind::InReg), tables.string_attr(HiddenArg::ATTRIBUTE, "")]);
    let explicit = params.iter().enumerate().map(|(index, &ty)| (ty, old.param(index)));
    let (types, sets): (Vec<_>, Vec<_>) =
        explicit.chain(hidden.iter().map(|&arg| (parameter_type(tables, arg), marks))).unzip();
    (tables.function_type(result, &types, variadic), tables.attr_list(old.function, old.result, &sets))
}

fn parameter_type(tables: &Tables, arg: HiddenArg) -> Type {
    tables.int_type(arg.size() as u32 * u8::BITS)
}
