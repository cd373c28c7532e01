//! The report of `print<uniformity>`, byte for byte as LLVM lays it out.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use kernarg_abi::target::Triple;
use kernarg_ir::analysis::{Cycle, Cycles};
use kernarg_ir::text::{FunctionPrinter, Printer};
use kernarg_ir::{Block, Body, Entity, Global, Inst, Module, Value, parallel};

use super::{Analysis, CycleFindings, Uniformity};
use crate::facts::ModuleFacts;

const DIVERGENT: &str = "  DIVERGENT: ";
const TOO_LONG: &str = "TOO LONG TO REPORT";
const UNIFORM: &str = "             ";

/// About this many instructions are reported between two writes, so that the buffer stays in the cache.
const INSTRUCTIONS_PER_PIECE: usize = 700;

/// Whether LLVM 22 knows lanes to diverge on this target. On any other, and without one, it calls everything uniform.
pub fn has_lanes(triple: &str) -> bool {
    Triple::parse(triple).is_some() || triple.starts_with("nvptx")
}

/// Writes what `opt -passes='print<uniformity>'` prints. `facts` is `None` for a target without lanes.
pub fn write_report(module: &Module, facts: Option<&ModuleFacts>, output: &mut (dyn Write + Send)) -> io::Result<()> {
    let analysis = facts.map(|facts| Analysis::for_report(module, facts));
    let is_incomplete = AtomicBool::new(false);
    let printer = Printer::new(module);

    let definitions: Vec<(Global, &Body)> = module.bodies.iter(&module.globals).collect();
    let mut size = 0;
    let pieces = definitions.split_inclusive(|(_, body)| {
        size += body.inst_count();
        size >= INSTRUCTIONS_PER_PIECE && std::mem::take(&mut size) > 0
    });
    let print = |text: &mut Vec<u8>, piece: &[(Global, &Body)]| {
        for &(function, body) in piece {
            let heading: [&[u8]; 3] = [b"UniformityInfo for function '", module.name_of(function), b"':\n"];
            heading.iter().for_each(|part| text.extend_from_slice(part));
            let uniformity = analysis.as_ref().map(|analysis| analysis.of(function, body)).unwrap_or_default();
            if uniformity.cycles().is_some_and(|(_, findings)| findings.is_too_long()) {
                is_incomplete.store(true, Ordering::Relaxed);
                text.extend_from_slice(TOO_LONG.as_bytes());
                text.push(b'\n');
            } else if !uniformity.is_all_uniform()
                && let Some(printer) = printer.function(function)
            {
                Section { text, body, printer, uniformity: &uniformity }.write();
            } else {
                text.extend_from_slice(b"ALL VALUES UNIFORM\n");
            }
        }
    };
    parallel::write(pieces.collect(), module.bodies.inst_count(), output, print)?;
    if is_incomplete.into_inner() {
        let limit = CycleFindings::MAX_BLOCKS_NAMED;
        let cause = format!("a function marked {TOO_LONG} has cycles whose lists would name more than {limit} blocks");
        return Err(io::Error::other(cause));
    }
    Ok(())
}

/// The part about one function in which something is divergent.
struct Section<'a> {
    text: &'a mut Vec<u8>,
    body: &'a Body,
    printer: FunctionPrinter<'a>,
    uniformity: &'a Uniformity,
}

impl Section<'_> {
    fn write(mut self) {
        self.list("DIVERGENT ARGUMENTS:\n", &self.uniformity.parameters, |this, &index| {
            this.put(DIVERGENT);
            this.printer.write_typed_value(this.text, Value::Param(index));
        });
        if let Some((cycles, findings)) = self.uniformity.cycles() {
            self.findings(cycles, findings);
        }
        self.body.layout.iter().for_each(|&block| self.block(block));
    }

    fn findings(&mut self, cycles: &Cycles, findings: &CycleFindings) {
        // A cycle is repeated for each use outside it, so its text is made once.
        let mut texts = vec![Vec::new(); cycles.iter().len()];
        for &cycle in findings.assumed_divergent.iter().chain(&findings.with_divergent_exit) {
            texts[cycle.index()] = self.cycle_text(cycles, cycle);
        }
        let line = |this: &mut Self, cycle: &Cycle| {
            this.put("  ");
            this.put(&texts[cycle.index()]);
        };
        self.list("CYCLES ASSUMED DIVERGENT:\n", &findings.assumed_divergent, line);
        self.list("CYCLES WITH DIVERGENT EXIT:\n", &findings.with_divergent_exit, line);
        self.list("\nTEMPORAL DIVERGENCE LIST:\n", &findings.temporal_uses, |this, found| {
            this.instruction("Value         :", found.used);
            this.instruction("Used by       :", found.user);
            this.put("Outside cycle :");
            this.put(&texts[found.cycle.index()]);
            this.put("\n");
        });
    }

    /// A heading and a line for each item, or nothing.
    fn list<T>(&mut self, heading: &str, items: &[T], line: impl Fn(&mut Self, &T)) {
        self.put(if items.is_empty() { "" } else { heading });
        for item in items {
            line(self, item);
            self.put("\n");
        }
    }

    fn cycle_text(&self, cycles: &Cycles, cycle: Cycle) -> Vec<u8> {
        let mut text = format!("depth={}: entries(", cycles.depth(cycle)).into_bytes();
        for (index, &entry) in cycles.entries(cycle).iter().enumerate() {
            text.extend((index > 0).then_some(b' '));
            append_label(&mut text, self.body, &self.printer, entry);
        }
        text.push(b')');
        let entries: hashbrown::HashSet<Block> = cycles.entries(cycle).iter().copied().collect();
        for &block in cycles.blocks(cycle).iter().filter(|&block| !entries.contains(block)) {
            text.push(b' ');
            append_label(&mut text, self.body, &self.printer, block);
        }
        text
    }

    fn block(&mut self, block: Block) {
        let (body, terminator) = (self.body, self.body.terminator(block));
        self.put("\nBLOCK ");
        append_label(self.text, body, &self.printer, block);
        self.put("\nDEFINITIONS\n");
        for &inst in body[block].insts.iter().filter(|&&inst| !body[inst].op.is_debug_record()) {
            if inst == terminator {
                self.put("TERMINATORS\n");
            }
            self.instruction(if self.uniformity.is_divergent(inst) { DIVERGENT } else { UNIFORM }, inst);
        }
        self.put("END BLOCK\n");
    }

    fn instruction(&mut self, prefix: &str, inst: Inst) {
        self.put(prefix);
        self.printer.write_instruction(self.text, inst);
        self.text.push(b'\n');
    }

    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }
}

/// A block's name without quotes or escapes, or its number.
fn append_label(text: &mut Vec<u8>, body: &Body, printer: &FunctionPrinter<'_>, block: Block) {
    match printer.number_of(block.into()) {
        Some(number) => text.extend_from_slice(number.to_string().as_bytes()),
        None => text.extend_from_slice(body.name_of(block.into()).unwrap_or_default()),
    }
}
