//! Global variables, functions, aliases and ifuncs: all of them but the bodies.

use std::ops::{Index, IndexMut};

use hashbrown::{HashMap, HashSet};

use super::keyword::keyword_enum;
use super::{
    Align, Attachment, AttrList, AttrSet, CallingConv, Const, ConstKind, Entity, Global, MdKind, Node, Symbol, Tables,
    Type,
};
use crate::Position;

keyword_enum! {
    /// How a global is linked.
    #[derive(Default)]
    Linkage {
        #[default]
        External = "external",
        Private = "private",
        Internal = "internal",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether only this module can name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

keyword_enum! {
    /// Who outside the linked object sees a global.
    #[derive(Default)]
    Visibility {
        #[default]
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keyword_enum! {
    /// How a global crosses a DLL boundary.
    DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keyword_enum! {
    /// The model of a `thread_local` global. The first is written without an argument.
    ThreadLocal {
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keyword_enum! {
    /// Where a global's address is of no significance.
    UnnamedAddr {
        Global = "unnamed_addr",
        Local = "local_unnamed_addr",
    }
}

keyword_enum! {
    /// How the linker chooses among comdats of one name.
    ComdatKind {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

/// A comdat. One that no global is in is not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comdat {
    /// Its name.
    pub name: Symbol,
    /// Its selection kind.
    pub kind: ComdatKind,
}

/// What only a variable has.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// `constant`, as opposed to `global`.
    pub is_constant: bool,
    /// `externally_initialized`.
    pub externally_initialized: bool,
    /// The initial value of a definition.
    pub initializer: Option<Const>,
    /// `code_model "name"`.
    pub code_model: Option<Symbol>,
    /// `no_sanitize_address`.
    pub no_sanitize_address: bool,
    /// `no_sanitize_hwaddress`.
    pub no_sanitize_hwaddress: bool,
    /// `sanitize_memtag`.
    pub sanitize_memtag: bool,
    /// `sanitize_address_dyninit`.
    pub sanitize_address_dyninit: bool,
    /// Its attributes.
    pub attrs: AttrSet,
}

/// What only a function has.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its calling convention.
    pub conv: CallingConv,
    /// Its attributes, with those of its result and parameters.
    pub attrs: AttrList,
    /// `prefalign(N)`, from LLVM 23.
    pub preferred_align: Option<Align>,
    /// `gc "name"`.
    pub gc: Option<Symbol>,
    /// `prefix`.
    pub prefix: Option<Const>,
    /// `prologue`.
    pub prologue: Option<Const>,
    /// `personality`.
    pub personality: Option<Const>,
}

impl Default for AttrSet {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Default for AttrList {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// The kinds of global.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    /// A variable.
    Variable(Variable),
    /// A function. It is a definition if [`Bodies`](super::Bodies) has its body.
    Function(Function),
    /// An alias, with what it stands for.
    Alias(Const),
    /// An ifunc, with its resolver.
    IFunc(Const),
}

/// What a [`Global`] is.
#[derive(Clone, Debug)]
pub struct GlobalData {
    /// Its name; those without one are numbered when printed. Change it through [`Globals::rename`].
    pub name: Option<Symbol>,
    /// What kind of global it is.
    pub kind: GlobalKind,
    /// The type of a variable's contents, or a function's function type.
    pub value_type: Type,
    /// Its address space.
    pub address_space: u32,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// `dso_local`, as written. See also [`Self::is_implicitly_dso_local`].
    pub dso_local: bool,
    /// `dllimport` or `dllexport`.
    pub dll_storage: Option<DllStorage>,
    /// `thread_local`.
    pub thread_local: Option<ThreadLocal>,
    /// `unnamed_addr` or `local_unnamed_addr`.
    pub unnamed_addr: Option<UnnamedAddr>,
    /// `section "name"`.
    pub section: Option<Symbol>,
    /// `partition "name"`.
    pub partition: Option<Symbol>,
    /// `comdat`.
    pub comdat: Option<Comdat>,
    /// `align N`.
    pub align: Option<Align>,
    /// Its attachments, `!dbg` included, ordered by kind. A kind may repeat.
    pub attachments: Vec<Attachment>,
    /// Where it was read.
    pub position: Position,
}

impl GlobalData {
    /// An external global in address space 0, with nothing else said about it.
    pub fn new(name: Option<Symbol>, value_type: Type, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            value_type,
            address_space: 0,
            linkage: Linkage::default(),
            visibility: Visibility::default(),
            dso_local: false,
            dll_storage: None,
            thread_local: None,
            unnamed_addr: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Vec::new(),
            position: 0,
        }
    }

    /// The function, if it is one.
    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// The function, if it is one, to change it.
    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    /// The variable, if it is one.
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// The first attachment of a kind.
    pub fn attachment(&self, kind: MdKind) -> Option<Node> {
        Attachment::find(&self.attachments, kind)
    }

    /// Whether its linkage or visibility makes it `dso_local` without saying so.
    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local() || self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak
    }

    /// The constants that it refers to outside a body.
    pub fn operands(&self) -> impl Iterator<Item = Const> + use<> {
        let operands = match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(function) => [function.personality, function.prefix, function.prologue],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }
}

/// The globals of a module, in order and by name.
#[derive(Default)]
pub struct Globals {
    data: Vec<GlobalData>,
    order: Vec<Global>,
    by_name: HashMap<Symbol, Global>,
}

impl Index<Global> for Globals {
    type Output = GlobalData;

    #[inline]
    fn index(&self, global: Global) -> &GlobalData {
        &self.data[global.index()]
    }
}

impl IndexMut<Global> for Globals {
    fn index_mut(&mut self, global: Global) -> &mut GlobalData {
        &mut self.data[global.index()]
    }
}

impl Globals {
    /// The globals in order. Only the order within each kind shows.
    pub fn order(&self) -> &[Global] {
        &self.order
    }

    /// The functions, declared or defined, in order.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = (Global, &Function)> {
        self.order.iter().filter_map(|&global| Some((global, self[global].as_function()?)))
    }

    /// How many globals were ever made, for side arrays.
    pub fn count(&self) -> usize {
        self.data.len()
    }

    /// The global with this name.
    #[inline]
    pub fn find(&self, name: Symbol) -> Option<Global> {
        self.by_name.get(&name).copied()
    }

    /// The address of a global.
    pub fn address(&self, tables: &Tables, global: Global) -> Const {
        tables.constant(tables.pointer_type(self[global].address_space), ConstKind::Global(global))
    }

    /// Adds a global after all others. The caller knows its name to be unused.
    pub fn push(&mut self, data: GlobalData) -> Global {
        let global = self.reserve(data);
        self.place(global);
        global
    }

    /// Makes a global that has an id and a name, but no place in the order yet: one used before its definition.
    pub(crate) fn reserve(&mut self, data: GlobalData) -> Global {
        let global = Global::new(self.data.len());
        self.by_name.extend(data.name.map(|name| (name, global)));
        self.data.push(data);
        global
    }

    /// Makes room for `count` more globals.
    pub(crate) fn reserve_room(&mut self, count: usize) {
        self.data.reserve(count);
        self.by_name.reserve(count);
    }

    /// Puts a reserved global after all others.
    pub(crate) fn place(&mut self, global: Global) {
        self.order.push(global);
    }

    /// Gives a global a name that the caller knows to be unused, or takes its name away.
    pub fn rename(&mut self, global: Global, name: Option<Symbol>) {
        if let Some(old) = std::mem::replace(&mut self[global].name, name) {
            self.by_name.remove(&old);
        }
        self.by_name.extend(name.map(|name| (name, global)));
    }

    /// Moves these globals after all others, in the order given.
    pub fn move_to_end(&mut self, moved: &[Global]) {
        self.unlist(moved);
        self.order.extend_from_slice(moved);
    }

    pub(super) fn unlist(&mut self, globals: &[Global]) {
        let unlisted: HashSet<Global> = globals.iter().copied().collect();
        self.order.retain(|global| !unlisted.contains(global));
    }

    /// All globals ever made, to change them.
    pub(crate) fn data_mut(&mut self) -> &mut [GlobalData] {
        &mut self.data
    }
}
