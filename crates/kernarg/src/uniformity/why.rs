//! The chain from a divergent value back to where its divergence starts.

use std::fmt;

use kernarg_ir::debug_info::Key;
use kernarg_ir::text::{FunctionPrinter, Printer};
use kernarg_ir::{Block, Body, Global, Module, Node, Type, Value};
use serde::Serialize;

use super::{Analysis, Cause, Source, Uniformity};
use crate::facts::{ModuleFacts, is_kernel};
use crate::names::{KernelPattern, demangle};
use crate::words::printable;

/// How many functions an error lists.
const MOST_NAMES: usize = 8;

/// A question that names nothing, or too much.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WhyError {
    /// The module has only declarations.
    #[error("the module defines no function")]
    NoDefinitions,
    /// The pattern selects no definition.
    #[error("no function matches {pattern:?}; the module defines {}", list(.defined))]
    NoFunction {
        /// The pattern.
        pattern: String,
        /// The symbols of all definitions.
        defined: Vec<String>,
    },
    /// The symbols of the definitions that may be meant.
    #[error("choose one function with --kernel: {}", list(.0))]
    SeveralFunctions(Vec<String>),
    /// The function has no parameter, instruction or block of this name.
    #[error("{} has no value or block %{}", printable(.function), printable(.value))]
    NoValue {
        /// The function's symbol.
        function: String,
        /// The name, without its `%`.
        value: String,
    },
}

fn list(symbols: &[String]) -> String {
    let shown: Vec<_> = symbols.iter().take(MOST_NAMES).map(|symbol| printable(symbol)).collect();
    match symbols.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The answer for one value. It prints as text for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Chain {
    /// The function's symbol.
    pub function: String,
    /// The value as the IR spells it, such as `%sum`.
    pub value: String,
    /// Whether it is divergent.
    pub divergent: bool,
    /// From the value to the source of its divergence; empty if it is uniform.
    pub steps: Vec<Step>,
}

/// One divergent parameter, instruction or branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// Its text, without metadata.
    pub instruction: String,
    /// Why it is divergent, given the next step.
    pub reason: String,
    /// `file:line:column` from the debug info, and then each place that it was inlined at.
    pub locations: Vec<String>,
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = demangle(&self.function).unwrap_or_else(|| self.function.clone());
        let verdict = if self.divergent { "divergent" } else { "uniform" };
        writeln!(f, "{} is {verdict} in {}", printable(&self.value), printable(&function))?;
        for step in &self.steps {
            writeln!(f, "\n  {}", printable(&step.instruction))?;
            if !step.locations.is_empty() {
                writeln!(f, "      at {}", printable(&step.locations.join(", inlined at ")))?;
            }
            writeln!(f, "      {}", printable(&step.reason))?;
        }
        Ok(())
    }
}

/// Explains the value with this name or number, with or without `%`. A block stands for the branch that ends it.
///
/// `pattern` must select one definition. Without it the module must have one kernel, or one definition.
pub fn why_divergent(
    module: &Module,
    facts: &ModuleFacts,
    pattern: Option<&KernelPattern>,
    name: &str,
) -> Result<Chain, WhyError> {
    let (function, body) = select(module, pattern)?;
    let module_printer = Printer::new(module);
    let printer = module_printer.function(function).ok_or(WhyError::NoDefinitions)?;
    let tracer = Tracer { module, body, printer, uniformity: Analysis::new(module, facts).of(function, body) };
    let (function, name) = (symbol(module, function), name.strip_prefix('%').unwrap_or(name));
    let Some(value) = tracer.find(name) else { return Err(WhyError::NoValue { function, value: name.to_owned() }) };

    let mut steps = Vec::new();
    let mut next = Some(value.as_block().map_or(value, |block| body.terminator(block).into()));
    while let Some((value, cause)) = next.and_then(|value| Some((value, tracer.uniformity.cause(value)?))) {
        steps.push(tracer.step(value, cause));
        next = match cause {
            Cause::Source(_) => None,
            Cause::Operand(operand) => Some(operand),
            Cause::Join { branch } | Cause::Temporal { branch, .. } | Cause::Irreducible { branch, .. } => {
                Some(body.terminator(branch).into())
            }
        };
    }
    Ok(Chain { function, value: tracer.name(value), divergent: !steps.is_empty(), steps })
}

fn select<'m>(module: &'m Module, pattern: Option<&KernelPattern>) -> Result<(Global, &'m Body), WhyError> {
    let all = || module.bodies.iter(&module.globals);
    let those = |is_wanted: &dyn Fn(Global) -> bool| all().filter(|&(it, _)| is_wanted(it)).collect::<Vec<_>>();
    let (best, others) = match pattern {
        Some(pattern) => {
            (those(&|it| pattern.names(&symbol(module, it))), those(&|it| pattern.matches(&symbol(module, it))))
        }
        None => (those(&|it| is_kernel(module, it)), all().collect()),
    };
    let symbols = |found: Vec<(Global, &Body)>| found.into_iter().map(|(it, _)| symbol(module, it)).collect();
    let found = if best.is_empty() { others } else { best };
    match (&found[..], pattern) {
        (&[only], _) => Ok(only),
        ([], Some(pattern)) if all().next().is_some() => {
            Err(WhyError::NoFunction { pattern: pattern.as_str().to_owned(), defined: symbols(all().collect()) })
        }
        ([], _) => Err(WhyError::NoDefinitions),
        _ => Err(WhyError::SeveralFunctions(symbols(found))),
    }
}

fn symbol(module: &Module, function: Global) -> String {
    String::from_utf8_lossy(module.name_of(function)).into_owned()
}

struct Tracer<'a> {
    module: &'a Module,
    body: &'a Body,
    printer: FunctionPrinter<'a>,
    uniformity: Uniformity,
}

impl Tracer<'_> {
    fn find(&self, name: &str) -> Option<Value> {
        let body = self.body;
        let parameters = (0..body.params.len() as u32).map(Value::Param);
        let results = body.insts().filter(|&inst| body[inst].ty != Type::VOID).map(Value::Inst);
        let mut all = parameters.chain(results).chain(body.layout.iter().copied().map(Value::Block));
        let spelled = all.clone().find(|&value| self.name(value)[1..] == *name);
        // A shell takes the quotes off a name that needs them.
        spelled.or_else(|| all.find(|&value| body.name_of(value) == Some(name.as_bytes())))
    }

    fn name(&self, value: impl Into<Value>) -> String {
        let mut text = Vec::new();
        self.printer.write_value(&mut text, value.into());
        String::from_utf8_lossy(&text).into_owned()
    }

    fn step(&self, value: Value, cause: Cause) -> Step {
        let mut text = Vec::new();
        match value {
            Value::Inst(inst) => self.printer.write_instruction(&mut text, inst),
            _ => self.printer.write_typed_value(&mut text, value),
        }
        let lines: Vec<_> = String::from_utf8_lossy(&text).lines().map(|line| line.trim().to_owned()).collect();
        let mut instruction = lines.join(" ");
        let data = value.as_inst().map(|inst| (self.body[inst].dbg, self.body.attachments(inst).len()));
        let (location, attachments) = data.unwrap_or_default();
        for _ in 0..attachments + usize::from(location.is_some()) {
            instruction.truncate(instruction.rfind(", !").unwrap_or(instruction.len()));
        }
        Step { instruction, reason: self.reason(value, cause), locations: self.locations(location) }
    }

    fn reason(&self, value: Value, cause: Cause) -> String {
        let parted = |branch: Block| format!("the branch at the end of {}", self.name(branch));
        match cause {
            Cause::Source(source) => format!("source: {}", describe(source)),
            Cause::Operand(operand) if value.as_inst().is_some_and(|inst| self.body[inst].op.is_terminator()) => {
                format!("depends on {}, so lanes go different ways", self.name(operand))
            }
            Cause::Operand(operand) => format!("uses {}", self.name(operand)),
            Cause::Join { branch } => format!("lanes arrive by different edges after {}", parted(branch)),
            Cause::Temporal { used, header, branch } => format!(
                "uses {} from the loop at {}, which lanes leave in different iterations after {}",
                self.name(used),
                self.name(header),
                parted(branch)
            ),
            Cause::Irreducible { header, branch } => format!(
                "is in the irreducible cycle at {}, which lanes may enter at different blocks after {}",
                self.name(header),
                parted(branch)
            ),
        }
    }

    fn locations(&self, innermost: Option<Node>) -> Vec<String> {
        let store = &self.module.metadata;
        let field = |node: Node, key| store[node].metadata_field(key).as_node();
        let place = |location: Node| {
            let file = field(field(location, Key::Scope)?, Key::File)?;
            let file = self.module.tables.text(store[file].metadata_field(Key::Filename).as_string()?);
            let number = |key| store[location].int_field(key).filter(|&number| number > 0);
            let column = number(Key::Column).map(|column| format!(":{column}")).unwrap_or_default();
            Some(format!("{file}:{}{column}", number(Key::Line)?))
        };
        // Distinct nodes can be inlined at each other, so the walk needs a bound.
        let chain = std::iter::successors(innermost, |&location| field(location, Key::InlinedAt));
        chain.take(store.nodes().len()).filter_map(place).collect()
    }
}

fn describe(source: Source) -> &'static str {
    match source {
        Source::Parameter => "the parameter is passed in VGPRs; one marked `inreg` is passed in SGPRs",
        Source::WorkitemId => "each lane has its own workitem id",
        Source::PrivateLoad => "each lane has its own private memory",
        Source::FlatLoad => "a flat pointer may lead to private memory, which each lane has its own of",
        Source::Atomic => "lanes take turns at an atomic operation, and each sees what the last one left",
        Source::Call => "a function may return something else to each lane",
        Source::InlineAsm => "the inline assembly has an output that is not in an SGPR",
        Source::Register => "each lane has its own part of the register",
        Source::Intrinsic => "the intrinsic gives each lane its own result",
        Source::UnknownIntrinsic => "LLVM 22 has no such intrinsic, so it may give each lane its own result",
        Source::ScratchAddress => "on this processor the flat address of a private object includes the lane's number",
    }
}
