//! What `blockaddress` constants need to know about other functions than the one that uses them.

use hashbrown::{HashMap, HashSet};

use crate::{Const, ConstKind, Entity, Global, Module};

#[derive(Default)]
pub struct BlockAddresses {
    /// The place of a block in its function, by the function and the index in [`crate::Body::address_taken`].
    pub places: HashMap<(Global, u32), u64>,
    /// The ids of the other functions that name a function's blocks. A linker that loads one function at a time must
    /// load these with it.
    pub users: HashMap<Global, Vec<u64>>,
}

impl BlockAddresses {
    pub fn of(module: &Module) -> Self {
        let mut found = Self::default();
        for (function, body) in module.bodies.iter(&module.globals).filter(|(_, body)| !body.address_taken.is_empty()) {
            let mut places = vec![None; body.block_count()];
            (0..).zip(&body.layout).for_each(|(place, block)| places[block.index()] = Some(place));
            let taken = (0..).zip(&body.address_taken);
            found.places.extend(taken.filter_map(|(index, block)| Some(((function, index), places[block.index()]?))));
        }
        if !found.places.is_empty() {
            (0..).zip(module.globals.order()).for_each(|(id, &function)| found.add_user(module, function, id));
        }
        found
    }

    fn add_user(&mut self, module: &Module, user: Global, id: u64) {
        let Some(body) = module.bodies.get(user) else { return };
        let operands = body.insts().flat_map(|inst| body.operands(inst));
        let mut pending: Vec<Const> = operands.filter_map(|operand| operand.as_const()).collect();
        let mut seen = HashSet::new();
        while let Some(constant) = pending.pop() {
            match &module.tables[constant].kind {
                _ if !seen.insert(constant) => {}
                ConstKind::BlockAddress(function, _) if *function != user => {
                    let users = self.users.entry(*function).or_default();
                    users.extend((users.last() != Some(&id)).then_some(id));
                }
                kind => pending.extend(kind.operands()),
            }
        }
    }
}
