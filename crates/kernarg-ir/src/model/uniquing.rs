//! Equal metadata nodes are one node, unless they are distinct.
//!
//! Readers meet references before the nodes they name, so they add nodes freely and merge at the end. A compiler's
//! output has nothing to merge, and pays for one hash of each node.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::hash_table::Entry;

use super::interner::widen;
use super::{Entity, Metadata, MetadataStore, Module, Node, NodeContent, NodeData};
use crate::parallel;

fn hash(content: &NodeContent) -> u32 {
    FixedState::default().hash_one(content) as u32
}

impl MetadataStore {
    /// The node with this content that is not distinct.
    pub fn intern(&mut self, content: NodeContent) -> Node {
        let hash = hash(&content);
        let node = self.push(NodeData { distinct: false, content, position: 0 });
        let known = self.enlist(node, hash);
        if known != node {
            self.nodes.pop();
        }
        known
    }

    /// Lists `node` under its content, unless an equal node is listed. Returns the one that is.
    fn enlist(&mut self, node: Node, hash: u32) -> Node {
        let content = &self.nodes[node.index()].content;
        let is_equal = |&(other, known): &(u32, Node)| other == hash && self.nodes[known.index()].content == *content;
        match self.uniqued.entry(widen(hash), is_equal, |&(hash, _)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().1,
            Entry::Vacant(entry) => entry.insert((hash, node)).get().1,
        }
    }

    /// Lists every node afresh, and returns each that equals an earlier one, with that one.
    fn find_duplicates(&mut self) -> Vec<(Node, Node)> {
        const CHUNK: usize = 2048;
        let count = self.nodes.len();
        let chunks = self.nodes.chunks_mut(CHUNK).enumerate().collect();
        let hashes = parallel::map(chunks, count, |(chunk, nodes): (usize, &mut [NodeData])| {
            let ids = (chunk * CHUNK..).map(Node::new);
            ids.zip(nodes).filter_map(|(node, data)| Some((node, hash_if_uniqued(node, data)?))).collect::<Vec<_>>()
        });
        self.uniqued = hashbrown::HashTable::with_capacity(count);
        let pairs = hashes.into_iter().flatten().map(|(node, hash)| (node, self.enlist(node, hash)));
        pairs.filter(|(node, known)| node != known).collect()
    }

    /// Merges each pair, and then the nodes that this makes equal. Returns what became of every node.
    fn merge(&mut self, mut pending: Vec<(Node, Node)>) -> Vec<Node> {
        let mut survivor: Vec<Node> = self.nodes().collect();
        let mut users = vec![Vec::new(); survivor.len()];
        for (index, data) in self.nodes.iter_mut().enumerate() {
            for operand in data.operands_mut().filter_map(|operand| operand.as_node()) {
                users[operand.index()].push(Node::new(index));
            }
        }
        // Each round looks at a user once, however many of its operands went away.
        while !pending.is_empty() {
            let mut touched = Vec::new();
            for (gone, kept) in pending.drain(..) {
                let (gone, kept) = (find(&mut survivor, gone), find(&mut survivor, kept));
                if gone != kept {
                    survivor[gone.index()] = kept;
                    // What is distinct is never found again by its content.
                    self[gone].distinct = true;
                    self.unlist(gone);
                    let moved = std::mem::take(&mut users[gone.index()]);
                    touched.extend_from_slice(&moved);
                    users[kept.index()].extend(moved);
                }
            }
            touched.sort_unstable_by_key(|user| user.index());
            touched.dedup();
            for user in touched {
                self.unlist(user);
                for operand in self[user].operands_mut() {
                    if let Metadata::Node(node) = operand {
                        *node = find(&mut survivor, *node);
                    }
                }
                if let Some(hash) = hash_if_uniqued(user, &mut self[user]) {
                    pending.push((user, self.enlist(user, hash)));
                }
            }
        }
        self.nodes().map(|node| find(&mut survivor, node)).collect()
    }

    fn unlist(&mut self, node: Node) {
        let hash = widen(hash(&self[node].content));
        if let Ok(entry) = self.uniqued.find_entry(hash, |&(_, known)| known == node) {
            entry.remove();
        }
    }
}

/// The hash of a node that is not distinct. One that names itself becomes distinct, as in LLVM.
fn hash_if_uniqued(node: Node, data: &mut NodeData) -> Option<u32> {
    data.distinct = data.distinct || data.operands_mut().any(|operand| *operand == Metadata::Node(node));
    (!data.distinct).then(|| hash(&data.content))
}

/// The node that `node` was merged into, with path halving.
fn find(survivor: &mut [Node], mut node: Node) -> Node {
    while survivor[node.index()] != node {
        survivor[node.index()] = survivor[survivor[node.index()].index()];
        node = survivor[node.index()];
    }
    node
}

impl Module {
    /// Makes equal nodes one, everywhere in the module.
    pub fn unique_metadata(&mut self) {
        let duplicates = self.metadata.find_duplicates();
        self.replace_nodes(duplicates);
    }

    /// Replaces the first node of each pair by the second, everywhere, and merges the nodes that become equal.
    pub fn replace_nodes(&mut self, pairs: Vec<(Node, Node)>) {
        if pairs.is_empty() {
            return;
        }
        let survivor = self.metadata.merge(pairs);
        let change = |node: &mut Node| *node = survivor[node.index()];
        self.metadata.named.iter_mut().flat_map(|named| &mut named.nodes).for_each(change);
        let attachments = self.globals.data_mut().iter_mut().flat_map(|global| &mut global.attachments);
        attachments.for_each(|attachment| change(&mut attachment.node));
        self.bodies.edit(&self.globals, |_, body| body.change_nodes(change));
    }
}
