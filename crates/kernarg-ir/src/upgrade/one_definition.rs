//! The one-definition rule: debug types with the same `identifier` are one type, with one of each member.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use crate::debug_info::{DiKind, Key, SUBPROGRAM_DEFINITION};
use crate::{Metadata, MetadataStore, Module, Node, NodeData, Symbol};

/// `DIFlagFwdDecl`.
const FORWARD_DECLARATION: u64 = 1 << 2;

/// `DW_TAG_member`.
const MEMBER: u64 = 0x0d;

pub(super) fn merge(module: &mut Module) {
    let types = duplicate_types(&mut module.metadata);
    module.replace_nodes(types);
    let members = duplicate_members(&module.metadata);
    module.replace_nodes(members);
}

/// The nodes that have a key, with it, in the order in which they were read.
fn keyed_nodes<K>(store: &MetadataStore, key: impl Fn(&NodeData) -> Option<K>) -> Vec<(K, Node)> {
    let mut nodes: Vec<(K, Node)> = store.nodes().filter_map(|node| Some((key(&store[node])?, node))).collect();
    nodes.sort_by_key(|&(_, node)| store[node].position);
    nodes
}

fn identifier(data: &NodeData) -> Option<Symbol> {
    (data.di_kind() == Some(DiKind::CompositeType)).then(|| data.metadata_field(Key::Identifier).as_string())?
}

/// Pairs each later type with the first of its identifier, which becomes distinct and takes the first definition.
fn duplicate_types(store: &mut MetadataStore) -> Vec<(Node, Node)> {
    let is_declaration = |data: &NodeData| data.int_field(Key::Flags).unwrap_or(0) & FORWARD_DECLARATION != 0;
    let types = keyed_nodes(store, identifier);
    let (mut firsts, mut duplicates) = (HashMap::with_capacity(types.len()), Vec::new());
    for (identifier, node) in types {
        match firsts.entry(identifier) {
            Entry::Vacant(entry) => store[*entry.insert(node)].distinct = true,
            Entry::Occupied(entry) if store[*entry.get()].field(Key::Tag) == store[node].field(Key::Tag) => {
                let first = *entry.get();
                if is_declaration(&store[first]) && !is_declaration(&store[node]) {
                    store[first].content = store[node].content.clone();
                }
                duplicates.push((node, first));
            }
            Entry::Occupied(_) => {}
        }
    }
    duplicates
}

/// Pairs each later field or method declaration of such a type with the first of its name.
fn duplicate_members(store: &MetadataStore) -> Vec<(Node, Node)> {
    let key = |data: &NodeData| -> Option<(DiKind, Node, Symbol, Metadata)> {
        let kind = data.di_kind().filter(|_| !data.distinct)?;
        let name = match kind {
            DiKind::DerivedType if data.int_field(Key::Tag) == Some(MEMBER) => Key::Name,
            DiKind::Subprogram if data.int_field(Key::SpFlags)? & SUBPROGRAM_DEFINITION == 0 => Key::LinkageName,
            _ => return None,
        };
        let scope = data.metadata_field(Key::Scope).as_node().filter(|&scope| identifier(&store[scope]).is_some())?;
        Some((kind, scope, data.metadata_field(name).as_string()?, data.metadata_field(Key::TemplateParams)))
    };
    let members = keyed_nodes(store, key);
    let mut firsts = HashMap::with_capacity(members.len());
    let pairs = members.into_iter().map(|(key, node)| (node, *firsts.entry(key).or_insert(node)));
    pairs.filter(|(node, first)| node != first).collect()
}
