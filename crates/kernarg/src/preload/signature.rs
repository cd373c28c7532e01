//! The signatures that a kernel could be given, and what LLVM would make of each.

use kernarg_abi::hazard::Hazard;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::{Layout, Slot};
use kernarg_abi::preload::{Carrier, HiddenWord, Plan, Selection};
use kernarg_abi::target::LlvmVersion;
use kernarg_abi::user_sgprs::preload_budget_bytes;
use kernarg_abi::{DWORD, ImplicitInputs, KernelAbi, KernelFacts, Shape};

use super::Cause;

/// A change to a kernel's parameters that leaves its launch interface as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// Whether the `inreg` marks that the kernel came with are dropped, because LLVM would miscompile them.
    pub drops_marks: bool,
    /// How many leading parameters are `inreg`.
    pub marked: usize,
    /// The `byref` parameters that get another type, by index.
    pub carriers: Vec<(usize, Carrier)>,
    /// The parameters that are appended.
    pub hidden: Vec<HiddenWord>,
}

impl Signature {
    /// `facts` with this change made.
    pub fn apply(&self, facts: &KernelFacts) -> KernelFacts {
        let mut facts = facts.clone();
        for (index, arg) in facts.args.iter_mut().enumerate() {
            arg.inreg = index < self.marked || arg.inreg && !self.drops_marks;
        }
        for (index, carrier) in &self.carriers {
            facts.args[*index] = carrier.argument();
        }
        facts.args.extend(self.hidden.iter().map(|word| word.argument()));
        facts
    }
}

/// A set of bytes among the first 128 of the segment, which is more than any processor preloads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bytes(u128);

impl Bytes {
    /// The bytes of `slots`, unless one lies too far into the segment.
    pub fn of(slots: &[Slot]) -> Option<Self> {
        let below = |offset: u64| Some(1u128.checked_shl(offset.try_into().ok()?)? - 1);
        slots.iter().try_fold(0, |bits, slot| Some(bits | below(slot.end())? & !below(slot.offset)?)).map(Self)
    }

    fn insert(&mut self, slot: Slot) {
        self.0 |= Self::of(&[slot]).unwrap_or_default().0;
    }

    /// Whether all of `other` is in the set.
    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

/// What a signature brings into SGPRs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    /// The preload length, in dwords.
    pub length: u32,
    /// The bytes that the kernel's code finds in SGPRs.
    pub preloaded: Bytes,
    /// Those of them that can take the place of a load.
    pub available: Bytes,
}

/// What a parameter is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A value that can be taken for its bytes.
    Piece,
    /// A struct that can get a [`Carrier`].
    Struct,
    /// Neither.
    Fixed,
}

/// What limits the signatures of one kernel.
pub struct Constraints<'a> {
    /// The kernel, with the inputs that it does not need waived.
    pub facts: &'a KernelFacts,
    pub segment: &'a Layout,
    /// One for each parameter.
    pub roles: &'a [Role],
    /// Why nothing more may be preloaded, whatever the arguments are.
    pub refusal: Option<Cause>,
    /// The most dwords to preload.
    pub most_dwords: u32,
    /// The LLVM that compiles the kernel, if that is known.
    pub llvm: Option<LlvmVersion>,
    /// Whether `llc` may turn the dispatch pointer back on, as it does when it moves an alloca to LDS.
    pub may_regain_dispatch_ptr: bool,
    /// Whether the linker may yet change the kernel's inputs. Hidden parameters would pin them, and are left to it.
    pub is_unsettled: bool,
    /// Whether `llc` inlines a callee that may read the hidden block.
    pub inlines_hidden_reads: bool,
    /// The hidden arguments that the kernel loads, for which `llc`'s own pass may append parameters.
    pub hidden_loads: Vec<HiddenArg>,
}

impl Constraints<'_> {
    /// The least extension of `base` that preloads the segment up to byte `end`.
    pub fn reaching(&self, base: &Signature, end: u64) -> Result<Signature, Cause> {
        let (block, budget_end) = (self.segment.hidden, preload_budget_bytes(self.facts));
        if end > budget_end {
            return Err(Cause::PastWindow);
        }
        let needs_hidden = end > block.offset;
        let mut signature = base.clone();
        for (index, (arg, &slot)) in self.facts.args.iter().zip(&self.segment.args).enumerate().skip(base.marked) {
            if slot.offset >= end && !needs_hidden {
                break;
            }
            let is_blocked = slot.size == 0 || arg.lowered_extent.is_some() || arg.shape == Shape::Nest;
            if is_blocked || arg.shape == Shape::ByRef && self.roles[index] != Role::Struct {
                return Err(Cause::Blocked(index));
            }
            if arg.shape == Shape::ByRef {
                let carrier = Carrier::new(slot, arg.extent.align, end, budget_end).ok_or(Cause::Blocked(index))?;
                let carrier = match self.llvm {
                    Some(llvm) if llvm.reads_preloaded_aggregates() => Some(carrier),
                    Some(llvm) if llvm > LlvmVersion::OLDEST => Carrier::integer(slot, arg.extent.align, budget_end),
                    _ => None,
                };
                signature.carriers.push((index, carrier.ok_or(Cause::NeedsLlvm)?));
            }
            signature.marked = index + 1;
        }

        let mut next = self.segment.args.last().map_or(0, Slot::end).max(block.offset);
        while next < end {
            let word = HiddenWord::at(self.facts.target.code_object, next - block.offset);
            let word = word.filter(|word| word.slot.end() <= block.size).ok_or(Cause::PastWindow)?;
            next += word.slot.size;
            signature.hidden.push(word);
        }
        match self.llvm {
            _ if signature.hidden.is_empty() => Ok(signature),
            Some(llvm) if llvm.keeps_hidden_parameters() => Ok(signature),
            _ => Err(Cause::NeedsLlvm),
        }
    }

    /// What `signature` preloads, unless something speaks against it.
    pub fn admit(&self, signature: &Signature) -> Result<Window, Cause> {
        let mut facts = signature.apply(self.facts);
        let abi = self.compile(&facts)?;
        if self.may_regain_dispatch_ptr {
            facts.inputs |= ImplicitInputs::DISPATCH_PTR;
            self.compile(&facts).map_err(|_| Cause::BudgetMayShrink)?;
        }
        if self.is_unsettled {
            if !signature.hidden.is_empty() {
                return Err(Cause::BudgetMayShrink);
            }
            facts.inputs &= ImplicitInputs::IMPLICITARG_PTR;
            self.compile(&facts)?;
        }
        Ok(self.window(signature, &abi.layout, &abi.selection))
    }

    /// The ABI of `facts`, if neither it nor what `llc`'s own pass may make of it is miscompiled or past the limit.
    fn compile(&self, facts: &KernelFacts) -> Result<KernelAbi, Cause> {
        let check = |abi: KernelAbi| match abi.hazards.iter().find(|hazard| is_avoidable(**hazard)) {
            Some(Hazard::OddVector(index) | Hazard::PackedAggregate(index)) => Err(Cause::Blocked(*index)),
            Some(Hazard::HiddenNotPreloaded(_)) => Err(Cause::PastWindow),
            Some(hazard) => Err(Cause::Fault(*hazard)),
            None if abi.selection.length > self.most_dwords => Err(Cause::Limit),
            None => Ok(abi),
        };
        let abi = check(KernelAbi::new(facts))?;
        if !self.hidden_loads.is_empty() && facts.target.llvm.has_hidden_parameters() && !facts.args.is_empty() {
            let plan = Plan::new(facts, 0);
            let appended = plan.hidden_parameters(self.hidden_loads.iter().copied());
            if !appended.is_empty() {
                let mut extended = facts.clone();
                plan.apply(&mut extended, appended);
                check(KernelAbi::new(&extended))?;
            }
        }
        Ok(abi)
    }

    /// What `selection` puts in SGPRs for a kernel with this signature and layout.
    pub fn window(&self, signature: &Signature, layout: &Layout, selection: &Selection) -> Window {
        let mut window = Window { length: selection.length, ..Window::default() };
        let placed = layout.args.iter().zip(&selection.args).take_while(|(_, placement)| !placement.sgprs.is_empty());
        for (index, (slot, _)) in placed.enumerate() {
            let end = slot.end().min(u64::from(selection.length) * DWORD);
            let part = Slot { offset: slot.offset, size: end.saturating_sub(slot.offset) };
            window.preloaded.insert(part);
            if let Some((_, carrier)) = signature.carriers.iter().find(|(carried, _)| *carried == index) {
                // A vector is there to stop preloading, and holds nothing that is read.
                let integers = carrier.runs.iter().take_while(|run| run.ty.lanes == 1);
                let size: u64 = integers.map(|run| run.count * run.member_size()).sum();
                window.available.insert(Slot { size: part.size.min(size), ..part });
            } else if part == *slot && self.roles.get(index).is_none_or(|&role| role == Role::Piece) {
                window.available.insert(part);
            }
        }
        window
    }
}

/// Whether less preloading avoids the hazard. LLVM 19 has no other prologue, and fat pointers move arguments anyway.
pub fn is_avoidable(hazard: Hazard) -> bool {
    !matches!(hazard, Hazard::TrapPrologue | Hazard::FatPointerLayout(_))
}
