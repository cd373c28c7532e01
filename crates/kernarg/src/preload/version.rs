//! Which LLVM will compile a module.

use kernarg_abi::target::LlvmVersion;
use kernarg_ir::{Attr, AttrKind, AttrSet, Entity, Module};

/// Attributes that no earlier LLVM reads.
const FIRST_READ_BY: [(AttrKind, u32); 3] =
    [(AttrKind::Captures, 21), (AttrKind::DeadOnReturn, 21), (AttrKind::NoCreateUndefOrPoison, 22)];

/// Snapshots of this version were taken both before and after LLVM learnt about hidden parameters.
const MIXED_SNAPSHOTS: &str = "20.0.";

/// The LLVM that wrote `module`, as far as its `llvm.ident`, its bitcode producer and its dialect tell.
///
/// Each of them is a lower bound, since a module may hold libraries that an older LLVM compiled; the highest counts.
pub fn llvm_of(module: &Module) -> Option<LlvmVersion> {
    let tables = &module.tables;
    let idents = module.metadata.named_nodes(tables, "llvm.ident").unwrap_or_default().iter();
    let idents = idents.filter_map(|&node| module.metadata[node].tuple().first()?.as_string());
    let of_idents = idents.filter_map(|ident| parse_version(tables.text(ident).split_once("lang version ")?.1));
    let of_producer = module.dialect.producer.as_deref().and_then(|text| parse_version(text.strip_prefix("LLVM")?));
    of_idents.chain(of_producer).chain(of_dialect(module)).max()
}

fn of_dialect(module: &Module) -> Option<LlvmVersion> {
    if module.dialect.new_float_literals || module.triple.starts_with("amdgpu") {
        return Some(LlvmVersion(LlvmVersion::REFERENCE.0 + 1));
    }
    let sets = (0..module.tables.attr_set_count()).map(AttrSet::new);
    let kinds = sets.flat_map(|set| &module.tables[set]).filter_map(Attr::kind);
    kinds
        .filter_map(|kind| FIRST_READ_BY.iter().find(|(new, _)| *new == kind))
        .map(|&(_, major)| LlvmVersion(major))
        .max()
}

/// The version whose rules hold for the LLVM with this number, such as `22.1.8` or `19.0.0git`.
pub fn parse_version(number: &str) -> Option<LlvmVersion> {
    if number.starts_with(MIXED_SNAPSHOTS) {
        return Some(LlvmVersion::OLDEST);
    }
    number.split_once('.')?.0.parse().ok().map(LlvmVersion)
}
