//! Module flags and alias-analysis tags in older forms.

use hashbrown::HashMap;

use crate::verify::FlagBehavior;
use crate::{MdKind, Metadata, MetadataStore, Module, Node, Tables, Type};

pub(super) fn upgrade(module: &mut Module) {
    replace_attachments(module, MdKind::TBAA, |store, tables, tag| Some(access_tag(store, tables, tag)));
    let (store, tables) = (&mut module.metadata, &module.tables);
    if let Some(flags) = store.named.iter().position(|named| tables[named.name] == *b"llvm.module.flags") {
        let old = std::mem::take(&mut store.named[flags].nodes);
        let new = old.into_iter().map(|flag| module_flag(store, tables, flag).unwrap_or(flag)).collect();
        store.named[flags].nodes = new;
    }
}

/// Replaces or removes the attachments of one kind on instructions. `replacement` sees each node once.
pub(super) fn replace_attachments(
    module: &mut Module,
    kind: MdKind,
    mut replacement: impl FnMut(&mut MetadataStore, &Tables, Node) -> Option<Node>,
) {
    let mut replaced = HashMap::new();
    let attachments = module.bodies.iter(&module.globals).flat_map(|(_, body)| body.all_attachments());
    for node in attachments.filter(|attachment| attachment.kind == kind).map(|attachment| attachment.node) {
        replaced.entry(node).or_insert_with(|| replacement(&mut module.metadata, &module.tables, node));
    }
    replaced.retain(|&old, &mut new| new != Some(old));
    if replaced.is_empty() {
        return;
    }
    module.bodies.edit(&module.globals, |_, body| {
        for inst in body.insts().collect::<Vec<_>>() {
            match body.attachment(inst, kind).and_then(|old| replaced.get(&old)) {
                Some(&Some(new)) => body.attach(inst, kind, new),
                Some(None) => body.detach(inst, kind),
                None => {}
            }
        }
    });
}

/// A `!tbaa` that names only a scalar type becomes an access to that type at offset 0.
fn access_tag(store: &mut MetadataStore, tables: &Tables, tag: Node) -> Node {
    let (scalar, is_constant) = match *store[tag].tuple() {
        [] | [Metadata::Node(_), _, _, ..] => return tag,
        [name, parent, is_constant] => (store.tuple(&[name, parent]), Some(is_constant)),
        _ => (tag, None),
    };
    let access = [Metadata::Node(scalar), Metadata::Node(scalar), Metadata::Const(tables.const_zero(Type::I64))];
    store.tuple(&access.into_iter().chain(is_constant).collect::<Vec<_>>())
}

/// The flag that replaces one whose name or behaviour has changed.
fn module_flag(store: &mut MetadataStore, tables: &Tables, flag: Node) -> Option<Node> {
    let [behavior, Metadata::String(name), value] = *store[flag].tuple() else { return None };
    let behavior = match (&tables[name], FlagBehavior::of(tables, behavior)?) {
        (b"amdgpu_code_object_version", _) => {
            let name = Metadata::String(tables.symbol("amdhsa_code_object_version"));
            return Some(store.tuple(&[behavior, name, value]));
        }
        (b"PIC Level", FlagBehavior::Error | FlagBehavior::Max) => FlagBehavior::Min,
        (b"PIE Level", FlagBehavior::Error) => FlagBehavior::Max,
        (b"branch-target-enforcement", FlagBehavior::Error) => FlagBehavior::Min,
        (name, FlagBehavior::Error) if name.starts_with(b"sign-return-address") => FlagBehavior::Min,
        _ => return None,
    };
    let behavior = Metadata::Const(tables.const_bits(Type::I32, behavior as u64));
    Some(store.tuple(&[behavior, Metadata::String(name), value]))
}
