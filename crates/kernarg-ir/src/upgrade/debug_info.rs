//! Dropping debug info that is outdated or broken.

use hashbrown::{HashMap, HashSet};

use super::metadata::replace_attachments;
use super::one_definition;
use crate::debug_info::DiKind;
use crate::limits::MAX_NESTING;
use crate::verify::check_debug_info;
use crate::{Error, MdKind, Metadata, MetadataStore, Module, Node, NodeContent, Result};

/// The only "Debug Info Version" that LLVM reads.
const VERSION: u64 = 3;

/// Returns a warning if there was debug info to drop. What outlives that must be right.
pub(super) fn upgrade(module: &mut Module) -> Result<Option<Error>> {
    let has_nodes = module.metadata.nodes().any(|node| !matches!(module.metadata[node].content, NodeContent::Tuple(_)));
    if has_nodes {
        one_definition::merge(module);
    }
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
