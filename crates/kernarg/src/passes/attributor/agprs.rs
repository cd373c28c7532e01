//! `"amdgpu-agpr-alloc"`: how many accumulation registers a function and its callees cannot do without.
//!
//! Instructions can use VGPRs in their place, so only inline assembly and registers called by name count.

use hashbrown::HashMap;
use kernarg_abi::target::Features;
use kernarg_ir::{AttrSet, Body, ConstKind, Entity, Global, Inst, Metadata, MetadataOperand, Module, Type, Value};

use crate::facts::ModuleFacts;
use crate::facts::list_value;
use crate::passes::calls::{Builtin, CallGraph, Callee, Flow, Opacity};

pub const ATTRIBUTE: &str = "amdgpu-agpr-alloc";

const MAX_AGPRS: u32 = 256;
const REGISTER_BITS: u64 = 32;
/// More than any count.
const UNKNOWN: u32 = u32::MAX;

/// By [`Global`], the count to state, if it is known and the processor divides its register file by it.
pub fn infer(module: &Module, facts: &ModuleFacts, graph: &CallGraph) -> Vec<Option<u32>> {
    let mut is_wanted = vec![false; graph.slots()];
    for &function in graph.functions() {
        is_wanted[function.index()] = facts.target(function).has(Features::UNIFIED_REGISTER_FILE);
    }
    if !is_wanted.contains(&true) {
        return vec![None; graph.slots()];
    }

    let mut states_none: HashMap<AttrSet, bool> = HashMap::new();
    let (mut counts, mut is_final) = (vec![0; graph.slots()], vec![false; graph.slots()]);
    for &function in graph.functions() {
        let (attrs, header) = (module.function_attrs(function), graph.header(function));
        let stated = || list_value(&module.tables, attrs, ATTRIBUTE).first() == Some(&0);
        if header.opacity != Some(Opacity::Exempt) && *states_none.entry(attrs).or_insert_with(stated) {
            is_final[function.index()] = true;
        } else if header.opacity.is_some() || header.is_sanitized {
            // LLVM overlooks that instrumentation adds calls.
            counts[function.index()] = UNKNOWN;
        } else {
            counts[function.index()] = own_count(module, graph, function).unwrap_or(UNKNOWN);
        }
    }
    graph.propagate(Flow::ToCallers, |call| {
        let (caller, callee) = (call.caller.index(), call.callee.index());
        let grows = !is_final[caller] && counts[callee] > counts[caller];
        if grows {
            counts[caller] = counts[callee];
        }
        grows
    });
    counts
        .into_iter()
        .zip(is_wanted)
        .map(|(count, is_wanted)| (is_wanted && count != UNKNOWN).then_some(count))
        .collect()
}

fn own_count(module: &Module, graph: &CallGraph, function: Global) -> Option<u32> {
    let body = module.bodies.get(function)?;
    graph.summary(function).calls.iter().try_fold(0, |most, &(inst, callee)| {
        Some(most.max(match callee {
            Callee::Unknown => return None,
            Callee::Assembly => assembly_count(module, body, inst)?,
            Callee::Intrinsic(intrinsic) if graph.header(intrinsic).builtin == Some(Builtin::NamedRegister) => {
                register_name(module, body, inst).and_then(registers_up_to).unwrap_or(0)
            }
            _ => 0,
        }))
    })
}

/// The name that a call of `llvm.read_register` or its like passes.
fn register_name<'a>(module: &'a Module, body: &Body, call: Inst) -> Option<&'a [u8]> {
    let Value::Metadata(operand) = *body.call(call)?.args.first()? else { return None };
    let MetadataOperand::Module(Metadata::Node(node)) = body[operand] else { return None };
    Some(&module.tables[module.metadata[node].tuple().first()?.as_string()?])
}

/// How many AGPRs there must be for `a7` or `a[4:7]` to exist; `None` for any other name.
fn registers_up_to(name: &[u8]) -> Option<u32> {
    let numbers = str::from_utf8(name).ok()?.strip_prefix('a')?;
    let last = match numbers.strip_prefix('[') {
        Some(range) => range.strip_suffix(']')?.split_once(':')?.1,
        None => numbers,
    };
    Some(last.parse::<u32>().ok()?.saturating_add(1).min(MAX_AGPRS))
}

/// The registers that a call of inline assembly names, then room for the operands that may go in any AGPR. Inputs and
/// outputs share that room, unless an output is written early.
fn assembly_count(module: &Module, body: &Body, inst: Inst) -> Option<u32> {
    let (tables, call) = (&module.tables, body.call(inst)?);
    let ConstKind::InlineAsm(assembly) = &tables[call.callee.as_const()?].kind else { return None };
    let constraints = &tables[assembly.constraints];
    if !constraints.contains(&b'a') {
        return Some(0);
    }
    let result = [body[inst].ty];
    let mut results = tables.struct_body(result[0]).map_or(&result[..], |body| &body.fields).iter().copied();
    let mut arguments = call.args.iter().map(|&argument| body.type_of(tables, argument));
    let registers =
        |ty: Type| module.layout.size_in_bits(tables, ty).div_ceil(REGISTER_BITS).clamp(1, MAX_AGPRS.into());

    let (mut named, mut inputs, mut outputs) = (0, 0u64, 0u64);
    for constraint in constraints.split(|&byte| byte == b',').map(Constraint::parse) {
        named = named.max(constraint.named);
        let ty = match constraint.prefix {
            [b'~' | b'!', ..] => None,
            [b'=', modifiers @ ..] if !modifiers.contains(&b'*') => results.next(),
            _ => arguments.next(),
        };
        let Some(count) = ty.filter(|_| constraint.takes_any_agpr).map(registers) else { continue };
        let is_output = constraint.prefix.starts_with(b"=");
        if is_output {
            outputs = outputs.next_multiple_of(count) + count;
        }
        if !is_output || constraint.prefix.contains(&b'&') {
            inputs = inputs.next_multiple_of(count) + count;
        }
    }
    Some((u64::from(named) + inputs.max(outputs)).min(MAX_AGPRS.into()) as u32)
}

/// What one constraint of inline assembly says about AGPRs.
struct Constraint<'a> {
    /// The marks before its codes.
    prefix: &'a [u8],
    /// Whether it has the code `a`.
    takes_any_agpr: bool,
    /// The count that its codes such as `{a7}` call for.
    named: u32,
}

impl<'a> Constraint<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let (prefix, mut codes) = text.split_at(text.iter().take_while(|byte| b"~!=*&%".contains(byte)).count());
        let mut constraint = Self { prefix, takes_any_agpr: false, named: 0 };
        // Of alternatives, the register allocator picks one that it can satisfy.
        while let Some((&code, rest)) = codes.split_first().filter(|_| !text.contains(&b'|')) {
            let length = match code {
                b'{' => rest.iter().position(|&byte| byte == b'}').unwrap_or(rest.len()),
                b'^' => rest.len().min(2),
                _ => 0,
            };
            let argument;
            (argument, codes) = rest.split_at(length);
            constraint.takes_any_agpr |= code == b'a';
            constraint.named = constraint.named.max(registers_up_to(argument).unwrap_or(0));
        }
        constraint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_name_agprs_by_class_or_by_number() {
        let read = |text: &str| {
            let constraint = Constraint::parse(text.as_bytes());
            (constraint.takes_any_agpr, constraint.named)
        };
        assert_eq!(["=&a", "va", "v", "^VA", "v|a"].map(|text| read(text).0), [true, true, false, false, false]);
        assert_eq!(["~{a7}", "{a[4:7]}", "~{a300}"].map(read), [(false, 8), (false, 8), (false, 256)]);
        assert_eq!(["{acc3}", "~{a}", "{v7}", "{a7"].map(|text| read(text).0), [false; 4]);
    }
}
