//! Joins what the threads have parsed into a module. Whatever depends on who came first is settled by position.

use hashbrown::HashMap;

use super::scope::{Header, Scope};
use crate::text::type_name;
use crate::{
    AttrList, Block, Body, Dialect, Entity, Error, Function, Global, GlobalData, GlobalKind, MdKind, Module,
    NamedMetadata, Node, NodeContent, NodeData, Position, Result, Symbol, Tables, Type, Value,
};

/// What a run of items holds, in order.
#[derive(Default)]
pub struct Parsed {
    pub globals: Vec<(GlobalData, Option<Box<Body>>)>,
    pub numbered_nodes: Vec<NodeData>,
    pub inline_nodes: Vec<(Node, NodeData)>,
    pub named_metadata: Vec<NamedMetadata>,
    /// A thread's first mention of a global with some type. The global's own may not be parsed yet.
    pub mentions: Vec<(Global, Type, Position)>,
    /// The blocks that have a number, which a `blockaddress` elsewhere may name, with their function's position.
    pub numbered_blocks: Vec<(Position, u32, Block)>,
    pub undefined: Option<Error>,
    pub dialect: Dialect,
}

/// The label in a `blockaddress`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    Numbered(u32),
    Named(Symbol),
}

/// Things that get an id when a thread first meets them.
pub struct FirstSeen<K, V>(HashMap<K, (usize, Position, V)>);

impl<K, V> Default for FirstSeen<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: std::hash::Hash + Eq, V> FirstSeen<K, V> {
    /// The id of `key`. Of the values given with it, that of the earliest position is kept.
    pub fn id(&mut self, key: K, position: Position, value: V) -> usize {
        let id = self.0.get(&key).map_or(self.0.len(), |known| known.0);
        if self.0.get(&key).is_none_or(|known| position < known.1) {
            self.0.insert(key, (id, position, value));
        }
        id
    }

    fn by_id(self) -> Vec<(K, Position, V)> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|(_, (id, ..))| *id);
        entries.into_iter().map(|(key, (_, position, value))| (key, position, value)).collect()
    }
}

/// What threads ask ids for while they parse.
#[derive(Default)]
pub struct Requests {
    pub kinds: FirstSeen<Symbol, ()>,
    /// Each with the type that it is called with.
    pub intrinsics: FirstSeen<Symbol, Type>,
    pub block_addresses: HashMap<Global, FirstSeen<Label, ()>>,
}

pub fn assemble(tables: Tables, header: Header, requests: Requests, parts: Vec<Parsed>) -> Result<Module> {
    if let Some(undefined) =
        parts.iter().filter_map(|part| part.undefined.as_ref()).min_by_key(|error| error.position())
    {
        return Err(undefined.clone());
    }
    let Header { id, source_filename, triple, layout_text, layout, inline_asm } = header;
    let (dialect, globals, bodies, metadata) = Default::default();
    let mut module = Module {
        id,
        source_filename,
        triple,
        layout_text,
        layout,
        inline_asm,
        dialect,
        tables,
        globals,
        bodies,
        metadata,
    };
    // The triples that name a processor came after the new literals.
    module.dialect.new_float_literals = module.triple.starts_with("amdgpu");
    module.metadata.nodes.reserve(parts.iter().map(|part| part.numbered_nodes.len() + part.inline_nodes.len()).sum());
    module.globals.reserve_room(parts.iter().map(|part| part.globals.len()).sum());

    let (mut inline_nodes, mut named, mut mentions, mut numbered_blocks) = (vec![], vec![], vec![], vec![]);
    for mut part in parts {
        for (data, body) in part.globals {
            let global = module.globals.push(data);
            body.into_iter().for_each(|body| module.bodies.insert(global, body));
        }
        module.metadata.nodes.append(&mut part.numbered_nodes);
        inline_nodes.append(&mut part.inline_nodes);
        named.append(&mut part.named_metadata);
        mentions.append(&mut part.mentions);
        if !requests.block_addresses.is_empty() {
            numbered_blocks.append(&mut part.numbered_blocks);
        }
        merge_dialect(&mut module.dialect, part.dialect);
    }
    declare_intrinsics(&mut module, requests.intrinsics);
    check_mentions(&module, &mentions)?;
    resolve_block_addresses(&mut module, requests.block_addresses, &numbered_blocks)?;
    add_metadata(&mut module, inline_nodes, named);
    order_kinds(&mut module, requests.kinds);
    module.unique_metadata();
    Ok(module)
}

impl Scope<'_> {
    /// What outlives the parse.
    pub fn finish(self) -> (Header, Requests) {
        (self.header, std::mem::take(&mut *crate::parallel::lock(&self.requests)))
    }
}

fn merge_dialect(whole: &mut Dialect, part: Dialect) {
    whole.new_float_literals |= part.new_float_literals;
    whole.splat_constants |= part.splat_constants;
    whole.newer_than_22 = whole.newer_than_22.take().into_iter().chain(part.newer_than_22).min_by_key(Error::position);
}

fn declare_intrinsics(module: &mut Module, intrinsics: FirstSeen<Symbol, Type>) {
    let declare = |(name, position, signature)| {
        let function = GlobalKind::Function(Function { attrs: AttrList::EMPTY, ..Function::default() });
        let address_space = module.layout.program_address_space;
        module.globals.reserve(GlobalData {
            position,
            address_space,
            ..GlobalData::new(Some(name), signature, function)
        })
    };
    let mut declared: Vec<Global> = intrinsics.by_id().into_iter().map(declare).collect();
    declared.sort_by_key(|&global| module.name_of(global));
    declared.iter().for_each(|&global| module.globals.place(global));
    module.dialect.undeclared_intrinsics = declared;
}

fn check_mentions(module: &Module, mentions: &[(Global, Type, Position)]) -> Result<()> {
    let own_type = |global: Global| module.tables.pointer_type(module.globals[global].address_space);
    let Some(&(global, written, position)) = mentions.iter().find(|&&(global, ty, _)| own_type(global) != ty) else {
        return Ok(());
    };
    let [own, written] = [own_type(global), written].map(|ty| type_name(&module.tables, ty));
    Err(Error::new(position, format!("this global has type `{own}`, not `{written}`")))
}

fn resolve_block_addresses(
    module: &mut Module,
    requests: HashMap<Global, FirstSeen<Label, ()>>,
    numbered_blocks: &[(Position, u32, Block)],
) -> Result<()> {
    let mut requests: Vec<_> = requests.into_iter().collect();
    requests.sort_unstable_by_key(|(function, _)| function.index());
    for (function, labels) in requests {
        let position = module.globals[function].position;
        let own = &numbered_blocks[numbered_blocks.partition_point(|entry| entry.0 < position)..];
        let numbered = own.iter().take_while(|entry| entry.0 == position);
        let mut blocks: HashMap<Label, Block> =
            numbered.map(|&(_, number, block)| (Label::Numbered(number), block)).collect();
        if let Some(body) = module.bodies.get(function) {
            let label = |block| Some((Label::Named(module.tables.symbol(body.name_of(Value::Block(block))?)), block));
            blocks.extend(body.layout.iter().copied().filter_map(label));
        }
        let labels = labels.by_id();
        if let Some(position) = labels.iter().filter(|entry| !blocks.contains_key(&entry.0)).map(|entry| entry.1).min()
        {
            return Err(Error::new(position, "the function has no block with this label"));
        }
        if let Some(body) = module.bodies.get_mut(function) {
            body.address_taken = labels.iter().map(|entry| blocks[&entry.0]).collect();
        }
    }
    Ok(())
}

fn add_metadata(module: &mut Module, inline_nodes: Vec<(Node, NodeData)>, named: Vec<NamedMetadata>) {
    let store = &mut module.metadata;
    let unfilled = NodeData { distinct: true, content: NodeContent::Tuple(Box::default()), position: 0 };
    store.nodes.resize(store.nodes.len() + inline_nodes.len(), unfilled);
    for (node, data) in inline_nodes {
        store[node] = data;
    }
    let mut indices = HashMap::new();
    for NamedMetadata { name, nodes } in named {
        let index = *indices.entry(name).or_insert(store.named.len());
        if index == store.named.len() {
            store.named.push(NamedMetadata { name, nodes: Vec::new() });
        }
        store.named[index].nodes.extend(nodes);
    }
}

/// Numbers the kinds of attachment by their first mention, which is the order in which they are printed.
fn order_kinds(module: &mut Module, kinds: FirstSeen<Symbol, ()>) {
    let mut kinds: Vec<_> = kinds.by_id().into_iter().enumerate().collect();
    let is_in_order = kinds.is_sorted_by_key(|(_, (_, position, ()))| *position);
    kinds.sort_by_key(|(_, (_, position, ()))| *position);
    module.metadata.custom_kinds = kinds.iter().map(|(_, (name, ..))| *name).collect();
    if is_in_order {
        return;
    }
    let mut ranks = vec![MdKind::DBG; kinds.len()];
    for (rank, (id, _)) in kinds.iter().enumerate() {
        ranks[*id] = MdKind::custom(rank);
    }
    let renumber = |kind: MdKind| kind.custom_index().map_or(kind, |id| ranks[id]);
    module.bodies.edit(&module.globals, |_, body| body.renumber_kinds(renumber));
    for global in module.globals.data_mut() {
        global.attachments.iter_mut().for_each(|attachment| attachment.kind = renumber(attachment.kind));
        global.attachments.sort_by_key(|attachment| attachment.kind);
    }
}
