//! What the metadata says about a kernel's arguments, apart from where they lie.

use std::borrow::Cow;

use kernarg_abi::metadata::{Arg, ValueKind};
use kernarg_ir::{AttrKind, AttrSet, Global, Module, Tables, Value};

use super::AddressSpace;

/// The metadata's names of the address spaces, by number.
const ADDRESS_SPACES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

/// The name, kind and qualifiers of each parameter of `kernel`, for [`kernarg_abi::metadata::Kernel::new`].
/// OpenCL's `!kernel_arg_*` nodes override what the IR says.
pub fn described_arguments(module: &Module, kernel: Global) -> Vec<Arg<'_>> {
    let (tables, Some(body)) = (&module.tables, module.bodies.get(kernel)) else { return Vec::new() };
    let kinds = ["name", "type", "base_type", "access_qual", "type_qual"];
    let [names, types, base_types, accesses, qualifiers] = kinds.map(|kind| {
        let kind = module.metadata.find_kind(tables, format!("kernel_arg_{kind}").as_bytes());
        let operands =
            kind.and_then(|kind| module.globals[kernel].attachment(kind)).map(|node| module.metadata[node].tuple());
        move |index: usize| Some(tables.text(operands?.get(index)?.as_string()?))
    });

    let describe = |index: usize| {
        let attrs = tables[module.attrs_of(kernel)].param(index);
        let param_type = body.params[index].ty;
        let space = tables.address_space(tables.type_attr(attrs, AttrKind::ByRef).unwrap_or(param_type));
        let space = space.filter(|&space| space != AddressSpace::BUFFER_FAT_POINTER);
        let qualifiers = qualifiers(index).unwrap_or_default();
        let has_qualifier = |wanted| qualifiers.split(' ').any(|qualifier| qualifier == wanted);
        let kind = value_kind(space, &base_types(index).unwrap_or_default(), qualifiers.contains("pipe"));
        let is_buffer = matches!(kind, ValueKind::GlobalBuffer | ValueKind::DynamicSharedPointer);
        let ir_name = || body.name_of(Value::Param(index as u32)).map(String::from_utf8_lossy);
        let is_pointer =
            tables.address_space(param_type).is_some_and(|space| space != AddressSpace::BUFFER_FAT_POINTER);
        Arg {
            kind,
            name: names(index).or_else(ir_name).filter(|name| !name.is_empty()),
            type_name: types(index).filter(|name| !name.is_empty()),
            address_space: space
                .filter(|_| is_buffer)
                .and_then(|space| Some(Cow::from(*ADDRESS_SPACES.get(space as usize)?))),
            access: accesses(index).filter(|access| matches!(&**access, "read_only" | "write_only" | "read_write")),
            actual_access: actual_access(tables, attrs).filter(|_| is_pointer).map(Cow::from),
            pointee_align: (space == Some(AddressSpace::LOCAL))
                .then(|| tables.int_attr(attrs, AttrKind::Align).unwrap_or(1)),
            is_const: has_qualifier("const"),
            is_restrict: has_qualifier("restrict"),
            is_volatile: has_qualifier("volatile"),
            is_pipe: has_qualifier("pipe"),
            ..Arg::default()
        }
    };
    (0..body.params.len()).map(describe).collect()
}

fn value_kind(address_space: Option<u32>, base_type: &str, is_pipe: bool) -> ValueKind {
    let is_image = ["image1d", "image2d", "image3d"].iter().any(|prefix| base_type.starts_with(prefix));
    match (base_type, address_space) {
        _ if is_pipe => ValueKind::Pipe,
        _ if is_image && base_type.ends_with("_t") => ValueKind::Image,
        ("sampler_t", _) => ValueKind::Sampler,
        ("queue_t", _) => ValueKind::Queue,
        (_, Some(AddressSpace::LOCAL)) => ValueKind::DynamicSharedPointer,
        (_, Some(_)) => ValueKind::GlobalBuffer,
        (_, None) => ValueKind::ByValue,
    }
}

fn actual_access(tables: &Tables, attrs: AttrSet) -> Option<&'static str> {
    let has = |kind| tables.has_attr(attrs, kind);
    match () {
        () if !has(AttrKind::NoAlias) => None,
        () if has(AttrKind::ReadOnly) || has(AttrKind::ReadNone) => Some("read_only"),
        () => has(AttrKind::WriteOnly).then_some("write_only"),
    }
}
