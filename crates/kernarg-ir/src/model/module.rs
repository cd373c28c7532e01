//! A module, and the bodies of its functions.

use super::{
    AttrList, AttrSet, Body, DataLayout, Entity, Function, Global, GlobalData, GlobalKind, Globals, Metadata,
    MetadataStore, Tables, Type,
};
use crate::parallel;

/// What a reader saw of the LLVM that wrote a module, so that a writer can produce what that LLVM reads.
///
/// Old and new attributes, intrinsics, triples and debug-info fields need no entry: they are kept as they were read.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    /// Whether floating-point literals have the forms of LLVM 23: `f0x3F800000`, `+inf`.
    pub new_float_literals: bool,
    /// The first construct in the text that is newer than LLVM 22 or unknown, as the error that LLVM 22 stands for.
    pub newer_than_22: Option<crate::Error>,
    /// Whether the text spells some constant `splat (...)`, which LLVM prints from version 20 and reads from 18.
    pub splat_constants: bool,
    /// The intrinsics that the text calls without declaring them. The parser declares each, after all other functions
    /// and sorted by name, with the type of its first call. They are printed only once they are upgraded.
    pub undeclared_intrinsics: Vec<Global>,
    /// The producer that bitcode names, such as `LLVM22.1.8`.
    pub producer: Option<String>,
    /// Whether [`upgrade`](crate::upgrade()) has made the module LLVM 22's.
    pub is_upgraded: bool,
}

/// A translation unit.
#[derive(Default)]
pub struct Module {
    /// The name in the `; ModuleID` comment.
    pub id: Vec<u8>,
    /// `source_filename`.
    pub source_filename: Vec<u8>,
    /// `target triple`; empty if there is none.
    pub triple: String,
    /// `target datalayout` as it is written; empty if there is none.
    pub layout_text: String,
    /// The layout in force: the written one, or else the triple's.
    pub layout: DataLayout,
    /// The lines of `module asm`, each ending in a newline.
    pub inline_asm: Vec<u8>,
    /// What the input says about its producer.
    pub dialect: Dialect,
    /// Interned strings, types, constants and attributes.
    pub tables: Tables,
    /// Variables, functions, aliases and ifuncs.
    pub globals: Globals,
    /// The bodies of the functions that are defined.
    pub bodies: Bodies,
    /// Nodes and named metadata.
    pub metadata: MetadataStore,
}

impl Module {
    /// The name of a global; empty if it has none.
    #[inline]
    pub fn name_of(&self, global: Global) -> &[u8] {
        self.globals[global].name.map_or(&[], |name| &self.tables[name])
    }

    /// The global with this name.
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<Global> {
        self.globals.find(self.tables.symbol(name))
    }

    /// The attributes of a function, with those of its result and parameters; none for another global.
    #[inline]
    pub fn attrs_of(&self, function: Global) -> AttrList {
        self.globals[function].as_function().map_or(AttrList::EMPTY, |function| function.attrs)
    }

    /// The attributes of a function itself.
    #[inline]
    pub fn function_attrs(&self, function: Global) -> AttrSet {
        self.tables[self.attrs_of(function)].function
    }

    /// Replaces the attributes of a function itself.
    pub fn set_function_attrs(&mut self, function: Global, attrs: AttrSet) {
        if let Some(function) = self.globals[function].as_function_mut() {
            function.attrs = self.tables.with_function_attrs(function.attrs, attrs);
        }
    }

    /// The value of a module flag that is an integer.
    pub fn int_flag(&self, name: &str) -> Option<u64> {
        self.tables.unsigned_of(self.metadata.module_flag(&self.tables, name)?.as_const()?)
    }

    /// Declares a function after all others. The caller knows its name to be unused.
    pub fn declare_function(&mut self, name: &[u8], signature: Type, attrs: AttrList) -> Global {
        let kind = GlobalKind::Function(Function { attrs, ..Function::default() });
        let data = GlobalData::new(Some(self.tables.symbol(name)), signature, kind);
        self.globals.push(GlobalData { address_space: self.layout.program_address_space, ..data })
    }

    /// Deletes globals that no instruction or initializer uses any more. Metadata that names one holds null instead.
    pub fn remove_globals(&mut self, removed: &[Global]) {
        if removed.is_empty() {
            return;
        }
        self.globals.unlist(removed);
        let mut is_removed = vec![false; self.globals.count()];
        for &global in removed {
            is_removed[global.index()] = true;
            self.globals.rename(global, None);
            self.bodies.take(global);
        }
        let mut changed = false;
        for operand in self.metadata.nodes.iter_mut().flat_map(|node| node.operands_mut()) {
            let global = operand.as_const().and_then(|constant| self.tables.global_of(constant));
            if global.is_some_and(|global| is_removed[global.index()]) {
                (*operand, changed) = (Metadata::Null, true);
            }
        }
        if changed {
            self.unique_metadata();
        }
    }
}

/// The body of each function that has one.
#[derive(Default)]
pub struct Bodies(Vec<Option<Box<Body>>>);

impl Bodies {
    /// The body of a definition.
    #[inline]
    pub fn get(&self, function: Global) -> Option<&Body> {
        self.0.get(function.index())?.as_deref()
    }

    /// The body of a definition, to change it.
    pub fn get_mut(&mut self, function: Global) -> Option<&mut Body> {
        self.0.get_mut(function.index())?.as_deref_mut()
    }

    /// Gives a function its body.
    pub fn insert(&mut self, function: Global, body: Box<Body>) {
        if self.0.len() <= function.index() {
            self.0.resize_with(function.index() + 1, || None);
        }
        self.0[function.index()] = Some(body);
    }

    /// Takes a function's body away.
    pub fn take(&mut self, function: Global) -> Option<Box<Body>> {
        self.0.get_mut(function.index())?.take()
    }

    /// The definitions, in the module's order.
    pub fn iter<'a>(&'a self, globals: &'a Globals) -> impl DoubleEndedIterator<Item = (Global, &'a Body)> {
        globals.order().iter().filter_map(|&function| Some((function, self.get(function)?)))
    }

    /// The number of instructions in all bodies, as a measure of work.
    pub fn inst_count(&self) -> usize {
        self.0.iter().flatten().map(|body| body.inst_count()).sum()
    }

    /// Looks at every body, in parallel if there is enough of them. The results are in the module's order.
    pub fn map<'a, R: Send>(&'a self, globals: &'a Globals, each: impl Fn(Global, &'a Body) -> R + Sync) -> Vec<R> {
        parallel::map(self.iter(globals).collect(), self.inst_count(), |(function, body)| each(function, body))
    }

    /// Edits every body, in parallel if there is enough of them. The results are in the module's order.
    pub fn edit<R: Send>(&mut self, globals: &Globals, each: impl Fn(Global, &mut Body) -> R + Sync) -> Vec<R> {
        let work = self.inst_count();
        let mut slots: Vec<Option<&mut Body>> = self.0.iter_mut().map(Option::as_deref_mut).collect();
        let bodies =
            globals.order().iter().filter_map(|&global| Some((global, slots.get_mut(global.index())?.take()?)));
        parallel::map(bodies.collect(), work, |(function, body)| each(function, body))
    }
}
