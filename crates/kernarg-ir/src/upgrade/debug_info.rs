//! Merging the debug types that have one identifier, and dropping debug info that is outdated or broken.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::metadata::replace_attachments;
use crate::debug_info::{DiKind, Key};
use crate::limits::MAX_NESTING;
use crate::verify::check_debug_info;
use crate::{Error, MdKind, Metadata, MetadataStore, Module, Node, NodeContent, NodeData, Result, Symbol};

/// The only "Debug Info Version" that LLVM reads.
const VERSION: u64 = 3;

/// `DIFlagFwdDecl`.
const FORWARD_DECLARATION: u64 = 1 << 2;

/// Returns a warning if there was debug info to drop. What outlives that must be right.
pub(super) fn upgrade(module: &mut Module) -> Result<Option<Error>> {
    let has_nodes = merge_identified_types(module);
    let warning = match module.int_flag("Debug Info Version").unwrap_or(0) {
        VERSION => match check_debug_info(module) {
            Ok(()) => return Ok(None),
            Err(fault) => Error::new(fault.position(), format!("ignoring invalid debug info: {fault}")),
        },
        version => Error::new(0, format!("ignoring debug info with an invalid version ({version})")),
    };
    let stripped = strip(module);
    if has_nodes {
        check_debug_info(module)?;
    }
    Ok(stripped.then_some(warning))
}

/// Makes the composite types with one `identifier` one distinct node, by the one-definition rule: the first
/// definition, or else the first declaration. Returns whether the module has any debug-info node.
fn merge_identified_types(module: &mut Module) -> bool {
    let store = &mut module.metadata;
    let identified = |node: Node| {
        let data = Some(&store[node]).filter(|data| data.di_kind() == Some(DiKind::CompositeType))?;
        Some((data.metadata_field(Key::Identifier).as_string()?, node))
    };
    let mut types: Vec<(Symbol, Node)> = store.nodes().filter_map(identified).collect();
    types.sort_by_key(|&(_, node)| store[node].position);

    let is_declaration = |data: &NodeData| data.int_field(Key::Flags).unwrap_or(0) & FORWARD_DECLARATION != 0;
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
    module.replace_nodes(duplicates);
    module.metadata.nodes().any(|node| !matches!(module.metadata[node].content, NodeContent::Tuple(_)))
}

/// Removes all debug info. Returns whether there was any.
fn strip(module: &mut Module) -> bool {
    let tables = &module.tables;
    let is_debug = |name: &[u8]| name.starts_with(b"llvm.dbg.") || name == b"llvm.gcov";
    let mut removed = module.metadata.named.extract_if(.., |named| is_debug(&tables[named.name])).count();
    for global in module.globals.data_mut() {
        removed += global.attachments.extract_if(.., |attachment| attachment.kind == MdKind::DBG).count();
    }
    let had_locations = module.bodies.edit(&module.globals, |_, body| {
        let (mut had_locations, mut has_records) = (false, false);
        for inst in body.all_insts_mut() {
            had_locations |= inst.dbg.take().is_some();
            has_records |= inst.op.is_debug_record();
        }
        if has_records {
            body.retain_insts(|_, inst| !inst.op.is_debug_record());
        }
        had_locations
    });
    if module.metadata.nodes().any(|node| module.metadata[node].di_kind().is_some()) {
        for kind in module.metadata.find_kind(tables, b"heapallocsite").into_iter().chain([MdKind::ASSIGN_ID]) {
            replace_attachments(module, kind, |_, _, _| None);
        }
        let mut loops = LoopStripper::default();
        replace_attachments(module, MdKind::LOOP, |store, _, id| loops.without_locations(store, id, 0));
    }
    removed > 0 || had_locations.contains(&true)
}

/// Takes the source locations out of the properties of loops.
#[derive(Default)]
struct LoopStripper {
    done: HashMap<Node, Option<Node>>,
    open: HashSet<Node>,
}

impl LoopStripper {
    /// `node` without the locations in it, or nothing if that is all it holds.
    fn without_locations(&mut self, store: &mut MetadataStore, node: Node, depth: usize) -> Option<Node> {
        if store[node].di_kind() == Some(DiKind::Location) {
            return None;
        }
        if let Some(&known) = self.done.get(&node) {
            return known;
        }
        if depth > MAX_NESTING || !self.open.insert(node) {
            return Some(node);
        }
        let (old, itself) = (store[node].tuple().to_vec(), Metadata::Node(node));
        let strip = |&operand: &Metadata| match operand {
            Metadata::Node(inner) => self.without_locations(store, inner, depth + 1).map(Metadata::Node),
            _ => Some(operand),
        };
        let new: Vec<Metadata> = old.iter().filter_map(strip).collect();
        let stripped = if new == old {
            Some(node)
        } else if new.iter().all(|&operand| operand == itself) {
            None
        } else if store[node].distinct {
            store[node].content = NodeContent::Tuple(new.into());
            Some(node)
        } else {
            Some(store.tuple(&new))
        };
        self.done.insert(node, stripped);
        stripped
    }
}
