//! The facts of a report.

use std::borrow::Cow;
use std::ops::Range;

use kernarg_abi::layout::Slot;
use kernarg_abi::metadata::{self, ValueKind};
use kernarg_abi::user_sgprs::{EntryRegisters, UserInput, sgpr_names};
use kernarg_abi::{DWORD, Target};
use serde::{Serialize, Serializer};

use super::{Cause, Loads, Summary};
use crate::names;

/// What `kernarg explain --json` prints.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report {
    /// Changes when a key is removed or changes its meaning.
    pub format_version: u32,
    /// In the order of the input.
    pub kernels: Vec<Kernel>,
    /// Totals over the kernels.
    pub summary: Summary,
}

/// One kernel, for one target.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Kernel {
    /// The symbol.
    pub name: String,
    /// The name in the source, if the symbol is a mangled one.
    pub demangled: Option<String>,
    /// Where it was found.
    pub location: Option<String>,
    /// The target id, such as `gfx942` or `gfx90a:xnack-`.
    pub target: String,
    /// 4, 5 or 6.
    pub code_object_version: u32,
    /// For IR, the LLVM whose `llc` is predicted.
    pub llvm: Option<u32>,
    /// The size of the kernarg segment, in bytes.
    pub kernarg_size: u64,
    /// Its alignment.
    pub kernarg_align: Option<u64>,
    /// The user SGPRs: inputs, preloaded dwords and padding.
    pub user_sgpr_count: u32,
    /// The most that the processor has.
    pub max_user_sgprs: u32,
    /// Whether the processor can preload at all.
    pub can_preload: bool,
    /// How many dwords are preloaded.
    pub preload_length: u32,
    /// The first preloaded dword of the segment.
    pub preload_offset: u32,
    /// How many dwords could be preloaded beside the inputs.
    pub preload_budget: u32,
    /// The user SGPRs that come before the preloaded dwords.
    pub inputs: Vec<UserSgprs>,
    /// The workgroup and workitem ids that are provided.
    pub ids: Vec<EntryRegister>,
    /// For IR, the instructions of the compatibility prologue; empty if there is none.
    pub prologue: Option<Vec<String>>,
    /// The metadata's `.args`, hidden ones included.
    pub args: Vec<Arg>,
    /// For a binary whose processor's code is decoded, the kernarg loads that it executes.
    pub loads: Option<Loads>,
    /// Why arguments that are used stay in memory.
    pub findings: Vec<Finding>,
    /// Another order of the arguments that would leave fewer loads.
    pub better_order: Option<BetterOrder>,
    /// For IR, what `kernarg preload` would make of it.
    pub after_preload: Option<Gain>,
    /// On processors with AGPRs, how many the kernel may use.
    pub agprs: Option<Agprs>,
    /// What goes wrong with the kernel as it is.
    pub warnings: Vec<Warning>,
}

/// User SGPRs that hold something other than arguments.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UserSgprs {
    /// As in the directive `.amdhsa_user_sgpr_NAME`.
    #[serde(rename = "name", serialize_with = "input_name")]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub input: UserInput,
    /// Their numbers; the end is exclusive.
    pub sgprs: Range<u32>,
    /// Why the kernel has an input that it could waive.
    pub need: Option<Need>,
}

/// Why a kernel has an implicit input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Need {
    /// Nothing needs it, but the attribute that says so is missing.
    NotWaived,
    /// Something that the kernel reaches needs it.
    Needed {
        /// What, such as `a call of llvm.amdgcn.dispatch.ptr`.
        by: String,
        /// The callees on the way there, outermost first.
        through: Vec<String>,
    },
}

/// A workgroup or workitem id.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EntryRegister {
    /// Such as `workgroup_id_x`.
    pub name: &'static str,
    /// Such as `s6` or `v0 bits 10-19`.
    pub register: String,
}

/// An entry of the metadata's `.args`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Arg {
    /// The metadata's `.name`.
    pub name: Option<String>,
    /// Its name in the debug info.
    pub source_name: Option<String>,
    /// Its type, in the source language if that is known, and otherwise in IR.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// In the segment, in bytes.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// The metadata's `.value_kind`.
    #[serde(serialize_with = "kind_name")]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub kind: ValueKind,
    /// Whether the kernel reads it.
    pub used: Option<bool>,
    /// Where the kernel finds it.
    pub place: Place,
    /// The SGPRs that hold it or a part of it; the end is exclusive.
    pub sgprs: Option<Range<u32>>,
    /// For an argument that is used and stays in memory, the index of the finding that says why.
    pub finding: Option<usize>,
    /// Whether it is marked `inreg`.
    #[serde(skip)]
    pub inreg: bool,
    /// What in its type or its uses keeps it from being preloaded.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
}

/// Where a kernel finds an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// All of it is in SGPRs.
    Sgprs,
    /// It is in SGPRs, but some of it is loaded as well.
    Partly,
    /// It must be loaded.
    Memory,
}

/// What keeps an argument from being preloaded even where it would fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is a struct or array. Later arguments cannot be preloaded either.
    Struct,
    /// It is of another kind that ends the preloaded run: `nest`, empty, or taking more SGPRs than it has bytes.
    Type,
    /// It is read by a load that LLVM does not replace.
    LoadShape,
}

/// One reason for which arguments stay in memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    /// The kind of reason.
    pub cause: Cause,
    /// Indices into `args`.
    pub args: Vec<usize>,
    /// The reason, as a sentence.
    pub reason: String,
    /// What to do about it.
    pub remedy: String,
}

/// An order of the arguments that leaves fewer loads when preloading is fully on. It changes the launch code.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BetterOrder {
    /// Indices into `args`.
    pub args: Vec<usize>,
    /// How many used arguments stay in memory in the present order.
    pub in_memory_before: usize,
    /// How many would in this order.
    pub in_memory_after: usize,
}

/// What `kernarg preload` would make of a kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Gain {
    /// The command, with `--llvm` if the module does not tell that version.
    pub command: String,
    /// Whether it would rewrite the kernel.
    pub changes: bool,
    /// How many dwords would be preloaded.
    pub preload_length: u32,
    /// Whether nothing would be loaded from the segment any more.
    pub load_free: bool,
    /// What would still be loaded.
    pub remaining: Vec<Leftover>,
}

/// One reason for which loads remain after `kernarg preload`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Leftover {
    /// A stable name, such as `past_window` or `variable_index`.
    pub cause: &'static str,
    /// Indices into `args`.
    pub args: Vec<usize>,
    /// The reason, as a sentence.
    pub reason: String,
}

/// The share of the vector registers that may be AGPRs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Agprs {
    /// The least number to set aside; null when the compiler's default applies.
    pub min: Option<u32>,
    /// The most to use, if that is limited.
    pub max: Option<u32>,
    /// The allocation and where it comes from, in words.
    pub description: String,
}

/// Something that goes wrong with a kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Warning {
    /// A stable name.
    pub code: &'static str,
    /// What goes wrong.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

fn input_name<S: Serializer>(input: &UserInput, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(input.name())
}

fn kind_name<S: Serializer>(kind: &ValueKind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind.name())
}

impl Kernel {
    /// What the metadata and the entry registers say. Uses are unknown; once they are filled in, call
    /// [`Self::diagnose`].
    pub fn new(metadata: &metadata::Kernel<'_>, target: &Target, entry: &EntryRegisters) -> Self {
        let demangled = names::demangle(&metadata.name);
        let mut args: Vec<Arg> = metadata.args.iter().map(|arg| Arg::new(arg, entry)).collect();
        let explicit_count = args.iter().filter(|arg| !arg.is_hidden()).count();
        let source_types = demangled.as_deref().map(names::parameter_types).filter(|list| list.len() == explicit_count);
        for (arg, source_type) in args.iter_mut().filter(|arg| !arg.is_hidden()).zip(source_types.unwrap_or_default()) {
            arg.type_name.get_or_insert_with(|| source_type.to_owned());
        }

        Self {
            name: metadata.name.to_string(),
            demangled,
            location: None,
            target: target.to_string(),
            code_object_version: target.code_object.number(),
            llvm: None,
            kernarg_size: metadata.kernarg_segment_size.unwrap_or(0),
            kernarg_align: metadata.kernarg_segment_align,
            user_sgpr_count: entry.user_sgpr_count,
            max_user_sgprs: target.processor.max_user_sgprs,
            can_preload: target.can_preload(),
            preload_length: entry.preload.length,
            preload_offset: entry.preload.offset,
            preload_budget: entry.inputs.free_sgprs(target),
            inputs: entry.inputs.iter().map(|(input, sgprs)| UserSgprs { input, sgprs, need: None }).collect(),
            ids: entry.ids(target).map(|(name, id)| EntryRegister { name, register: id.to_string() }).collect(),
            prologue: None,
            args,
            loads: None,
            findings: Vec::new(),
            better_order: None,
            after_preload: None,
            agprs: None,
            warnings: Vec::new(),
        }
    }

    /// The demangled name, or else the symbol.
    pub fn display_name(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }

    /// Whether it loads no argument from memory, if that is known.
    pub fn is_load_free(&self) -> Option<bool> {
        if let Some(loads) = &self.loads {
            return loads.are_none();
        }
        let in_memory = || self.args.iter().filter(|arg| arg.place != Place::Sgprs);
        if in_memory().any(Arg::is_loaded) {
            Some(false)
        } else {
            in_memory().all(|arg| arg.used.is_some()).then_some(true)
        }
    }

    /// What to call the argument with this index: its name, a hidden argument's kind, or its position.
    pub fn arg_label(&self, index: usize) -> Cow<'_, str> {
        match &self.args[index] {
            Arg { kind: ValueKind::Hidden(hidden), .. } => hidden.kind().trim_start_matches("hidden_").into(),
            Arg { source_name: Some(name), .. } => name.into(),
            Arg { name: Some(name), .. } => metadata::name_in_source(name).into(),
            _ => format!("arg{index}").into(),
        }
    }

    /// The number of the first SGPR after the inputs.
    pub fn first_preload_sgpr(&self) -> u32 {
        self.inputs.last().map_or(0, |input| input.sgprs.end)
    }

    /// The bytes of the segment that the free user SGPRs could hold.
    pub(super) fn reach(&self) -> Range<u64> {
        let start = u64::from(self.preload_offset) * DWORD;
        start..start + u64::from(self.preload_budget) * DWORD
    }
}

impl Arg {
    fn new(arg: &metadata::Arg<'_>, entry: &EntryRegisters) -> Self {
        let slot = Slot { offset: arg.offset, size: arg.size };
        let (place, sgprs) = match entry.preloaded_part(slot) {
            None => (Place::Memory, None),
            Some((sgprs, dwords)) => (if dwords == slot.dwords() { Place::Sgprs } else { Place::Partly }, Some(sgprs)),
        };
        Self {
            name: arg.name.as_deref().map(str::to_owned),
            source_name: None,
            type_name: arg.type_name.as_deref().map(str::to_owned),
            offset: arg.offset,
            size: arg.size,
            kind: arg.kind,
            used: None,
            place,
            sgprs,
            finding: None,
            inreg: false,
            obstacle: None,
        }
    }

    /// Whether the runtime fills it in.
    pub fn is_hidden(&self) -> bool {
        matches!(self.kind, ValueKind::Hidden(_))
    }

    /// Whether the kernel is known to read it from memory.
    pub fn is_loaded(&self) -> bool {
        self.used == Some(true) && self.place != Place::Sgprs && self.size > 0
    }

    /// The offset just past it.
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    /// Its registers as the assembler writes them, with the bits if it has only a part of one.
    pub fn register_text(&self) -> Option<String> {
        let names = sgpr_names(self.sgprs.as_ref()?);
        let low = self.offset % DWORD * 8;
        Some(if self.size < DWORD { format!("{names} bits {low}-{}", low + self.size.max(1) * 8 - 1) } else { names })
    }
}
