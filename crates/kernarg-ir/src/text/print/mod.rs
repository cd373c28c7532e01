//! The printer. A walk numbers what has no name; then pieces of the module are printed in parallel, and
//! written in order.

mod attributes;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod out;
mod rendered;
mod struct_order;
mod types;

use std::io::{self, Write};

use hashbrown::HashSet;

pub use self::function::FunctionPrinter;
use self::numbering::Numbering;
use self::out::Out;
use self::rendered::Rendered;
use self::types::TypeNames;
pub use self::types::type_name;
use crate::{Global, GlobalKind, Module, Node, Tables, parallel};

/// About this many lines are printed between two writes, so that the buffer stays in the cache.
const LINES_PER_PIECE: usize = 700;

/// Prints a module as `opt -S` does, in the module's dialect.
pub fn print(module: &Module, output: &mut (dyn Write + Send)) -> io::Result<()> {
    let printer = Printer::new(module);
    let of_kind = |is_kind: fn(&GlobalKind) -> bool| -> Vec<Global> {
        module.globals.order().iter().copied().filter(|&global| is_kind(&module.globals[global].kind)).collect()
    };
    let data = [
        of_kind(|kind| matches!(kind, GlobalKind::Variable(_))),
        of_kind(|kind| matches!(kind, GlobalKind::Alias(_))),
        of_kind(|kind| matches!(kind, GlobalKind::IFunc(_))),
    ];
    let mut functions = of_kind(|kind| matches!(kind, GlobalKind::Function(_)));
    // LLVM lets such an intrinsic be called with several types, which no declaration could say.
    let undeclared: HashSet<Global> = module.dialect.undeclared_intrinsics.iter().copied().collect();
    functions.retain(|function| !undeclared.contains(function));
    let nodes = &printer.numbering.nodes;

    let mut pieces = vec![Piece::Header];
    for globals in data.iter().filter(|globals| !globals.is_empty()) {
        pieces.push(Piece::BlankLine);
        pieces.extend(globals.chunks(LINES_PER_PIECE).map(Piece::Data));
    }
    let mut lines = 0;
    pieces.extend(
        functions
            .split_inclusive(|&function| {
                lines += 2 + module.bodies.get(function).map_or(0, |body| body.inst_count());
                lines >= LINES_PER_PIECE && std::mem::take(&mut lines) > 0
            })
            .map(Piece::Functions),
    );
    pieces.push(Piece::GroupsAndNamedMetadata);
    pieces.extend((!nodes.is_empty()).then_some(Piece::BlankLine));
    pieces.extend(nodes.chunks(LINES_PER_PIECE).map(Piece::Nodes));

    let work = module.bodies.inst_count() + nodes.len() + module.globals.count();
    parallel::write(pieces, work, output, |text, piece| Out::append(text, |out| printer.piece(out, piece)))
}

enum Piece<'a> {
    Header,
    BlankLine,
    Data(&'a [Global]),
    Functions(&'a [Global]),
    GroupsAndNamedMetadata,
    Nodes(&'a [Node]),
}

/// What is needed to print any part of a module.
pub struct Printer<'m> {
    module: &'m Module,
    tables: &'m Tables,
    numbering: Numbering,
    types: TypeNames,
    constants: Rendered,
    attr_sets: Rendered,
    attribute_comments: Rendered,
    expressions: Rendered,
}

impl<'m> Printer<'m> {
    /// Numbers the module's nodes, attribute groups, unnamed globals and unnamed types.
    pub fn new(module: &'m Module) -> Self {
        let (tables, numbering) = (&module.tables, Numbering::new(module));
        Self {
            module,
            tables,
            types: TypeNames::new(tables, struct_order::used_structs(module, &numbering)),
            numbering,
            constants: Rendered::new(tables.constant_count()),
            attr_sets: Rendered::new(tables.attr_set_count()),
            attribute_comments: Rendered::new(tables.attr_set_count()),
            expressions: Rendered::new(tables.expr_count()),
        }
    }

    fn piece(&self, out: &mut Out, piece: Piece) {
        match piece {
            Piece::Header => self.header(out),
            Piece::BlankLine => out.byte(b'\n'),
            Piece::Data(globals) => globals.iter().for_each(|&global| self.variable_or_alias(out, global)),
            Piece::Functions(functions) => functions.iter().for_each(|&function| self.whole_function(out, function)),
            Piece::GroupsAndNamedMetadata => {
                self.attribute_groups(out);
                self.named_metadata(out);
            }
            Piece::Nodes(nodes) => nodes.iter().for_each(|&node| self.node_definition(out, node)),
        }
    }
}
