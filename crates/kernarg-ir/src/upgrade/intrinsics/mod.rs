//! Declarations of intrinsics get LLVM 22's names, signatures and attributes.
//!
//! A declaration that changes is deleted and its successor added after all other functions, so the order of the work
//! shows in the output: first the undeclared intrinsics, then the declared ones, and of each the last call first. In
//! bitcode, all declarations are done before any call, and calls in the order of the input.

mod atomics;
mod calls;
mod changes;

use hashbrown::HashMap;

use self::calls::{CallEditor, Site};
use self::changes::{Change, Rewrite};
use crate::intrinsics::{Intrinsic, PREFIX};
use crate::{Error, Global, Inst, Module, Op, Result, Type};

pub(super) fn upgrade(module: &mut Module) -> Result<()> {
    let undeclared = std::mem::take(&mut module.dialect.undeclared_intrinsics);
    let names: Vec<Vec<u8>> = undeclared.iter().map(|&function| module.name_of(function).to_vec()).collect();
    undeclared.iter().for_each(|&function| module.globals.rename(function, None));
    let functions = module.globals.functions().map(|(function, _)| function);
    let declared: Vec<Global> = functions.filter(|&function| module.name_of(function).starts_with(PREFIX)).collect();

    let mut upgrader =
        Upgrader { editor: CallEditor::default(), calls: None, obsolete: undeclared.clone(), postponed: Vec::new() };
    for (function, name) in undeclared.into_iter().zip(names) {
        upgrader.upgrade_undeclared(module, function, &name)?;
    }
    for function in declared {
        upgrader.upgrade_declared(module, function)?;
    }
    upgrader.postponed.sort_by_key(|(site, _)| site.position);
    for (site, change) in upgrader.postponed {
        upgrader.editor.apply(module, site, change)?;
    }
    upgrader.editor.finish(module);
    module.remove_globals(&upgrader.obsolete);
    Ok(())
}

struct Upgrader {
    editor: CallEditor,
    /// The direct calls of each declaration. Most modules need no change, and never look for them.
    calls: Option<HashMap<Global, Vec<Site>>>,
    obsolete: Vec<Global>,
    /// The calls that wait until every declaration has been seen.
    postponed: Vec<(Site, Change)>,
}

impl Upgrader {
    /// Each call says by its own type which declaration it needs.
    fn upgrade_undeclared(&mut self, module: &mut Module, function: Global, name: &[u8]) -> Result<()> {
        let mut changes: HashMap<Type, Change> = HashMap::new();
        for site in self.take_calls(module, function) {
            let (signature, position) = (site.call.signature, site.position);
            let change = match changes.get(&signature) {
                Some(&change) => change,
                None => {
                    let change =
                        Change::of_name(module, name, signature).or_else(|| Change::of_old(module, name, signature));
                    *changes.entry(signature).or_insert(change.ok_or_else(|| Error::new(position, unknown(name)))?)
                }
            };
            self.editor.apply(module, site, change)?;
        }
        Ok(())
    }

    fn upgrade_declared(&mut self, module: &mut Module, function: Global) -> Result<()> {
        if module.bodies.get(function).is_some() {
            return Ok(());
        }
        let (name, signature) = (module.name_of(function).to_vec(), module.globals[function].value_type);
        let intrinsic = Intrinsic::find(&name);
        let overloads = intrinsic.and_then(|intrinsic| intrinsic.overloads(&module.tables, signature));
        let change = match intrinsic.zip(overloads) {
            Some((intrinsic, overloads)) if !changes::is_debug_intrinsic(&name) => {
                if intrinsic.mangled_name(module, &overloads) == name {
                    let attrs = intrinsic.attributes(&module.tables, signature);
                    module.globals[function].as_function_mut().into_iter().for_each(|function| function.attrs = attrs);
                    return Ok(());
                }
                let conv = module.globals[function].as_function().map(|function| function.conv).unwrap_or_default();
                let successor = intrinsic.declare(module, &overloads).unwrap_or(function);
                module.globals[successor].as_function_mut().into_iter().for_each(|function| function.conv = conv);
                Change { successor: Some(successor), rewrite: Rewrite::Callee }
            }
            _ => match Change::of_old(module, &name, signature) {
                Some(change) => change,
                None => return Ok(()),
            },
        };
        self.obsolete.push(function);
        for site in self.take_calls(module, function) {
            if !site.call.has_signature(signature) {
                return Err(Error::new(
                    site.position,
                    "the call does not have the type of the intrinsic that it calls",
                ));
            }
            match module.dialect.producer {
                Some(_) => self.postponed.push((site, change)),
                None => self.editor.apply(module, site, change)?,
            }
        }
        Ok(())
    }

    /// The calls of `function`, the last first.
    fn take_calls(&mut self, module: &Module, function: Global) -> impl Iterator<Item = Site> + use<> {
        self.calls.get_or_insert_with(|| find_calls(module)).remove(&function).unwrap_or_default().into_iter().rev()
    }
}

fn unknown(name: &[u8]) -> String {
    let text = name.escape_ascii();
    match Intrinsic::find(name) {
        Some(_) => format!("the intrinsic `@{text}` cannot have the type of this call"),
        None => format!("`@{text}` is neither declared nor an intrinsic that LLVM 22 has for AMD GPUs"),
    }
}

/// The direct calls of every function that has no body, in order.
fn find_calls(module: &Module) -> HashMap<Global, Vec<Site>> {
    let found = module.bodies.map(&module.globals, |caller, body| {
        let site = |inst: Inst| {
            let Op::Call(call) = body[inst].op else { return None };
            let callee = module.tables.global_of(body.operands(inst).first()?.as_const()?)?;
            let site = Site { caller, inst, call, position: body[inst].position };
            module.bodies.get(callee).is_none().then_some((callee, site))
        };
        body.insts().filter_map(site).collect::<Vec<_>>()
    });
    let mut calls: HashMap<Global, Vec<Site>> = HashMap::new();
    found.into_iter().flatten().for_each(|(callee, site)| calls.entry(callee).or_default().push(site));
    calls
}
