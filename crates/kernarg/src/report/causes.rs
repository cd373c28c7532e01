//! Why an argument that is used stays in memory, and what to do about it.
//!
//! Each argument gets the cause that would remain once the easier ones were cured: one that lies past the user SGPRs
//! is not blamed on a missing flag.

use kernarg_abi::DWORD;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::metadata::ValueKind;
use kernarg_abi::target::{CodeObjectVersion, LlvmVersion};
use kernarg_abi::user_sgprs::UserInput;
use serde::Serialize;

use super::{Arg, Finding, Kernel, Need, Obstacle, Place, UserSgprs};
use crate::words::{counted, listed};

/// Why an argument stays in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The processor cannot preload.
    NoPreloading,
    /// It would fit, but preloading was not asked for.
    NotRequested,
    /// It is `inreg`, but an earlier argument is not.
    InregAfterGap,
    /// It is a struct or array passed by value.
    ByValueStruct,
    /// It would fit, but comes after a struct.
    AfterStruct,
    /// It, or an earlier argument, has a type that LLVM does not preload.
    UnsupportedType,
    /// It would fit if the dispatch pointer, the queue pointer or the like did not take user SGPRs.
    InputsTakeSgprs,
    /// It would fit without the unused arguments and the padding before it.
    WasteInTheWay,
    /// The user SGPRs are spent.
    BudgetSpent,
    /// It is a hidden argument that lies past the user SGPRs, or past the part of the block that can be preloaded.
    HiddenPastWindow,
    /// It is a hidden argument that is read in a way that LLVM does not replace.
    HiddenLoadShape,
    /// It is preloaded, but also read through its address in the segment.
    ReadThroughAddress,
    /// It lies before a preload window that starts at a non-zero offset.
    BeforeWindow,
}

impl Cause {
    /// A few words for a table.
    pub fn title(self) -> &'static str {
        match self {
            Self::NoPreloading => "the processor cannot preload",
            Self::NotRequested => "preloading was not asked for",
            Self::InregAfterGap => "`inreg` after a gap",
            Self::ByValueStruct => "a struct passed by value",
            Self::AfterStruct => "arguments after a struct",
            Self::UnsupportedType => "a type that LLVM does not preload",
            Self::InputsTakeSgprs => "other inputs take the SGPRs",
            Self::WasteInTheWay => "unused arguments or padding in the way",
            Self::BudgetSpent => "the user SGPRs are spent",
            Self::HiddenPastWindow => "a hidden argument past the window",
            Self::HiddenLoadShape => "a hidden argument read in a way that LLVM misses",
            Self::ReadThroughAddress => "a preloaded argument read through its address",
            Self::BeforeWindow => "arguments before the preload offset",
        }
    }
}

/// The first arguments that end the preloaded run, or would.
struct Blockers {
    /// The first that is not preloaded.
    gap: Option<usize>,
    /// The first whose type is the reason.
    obstacle: Option<usize>,
}

impl Kernel {
    /// Fills in the findings from what is known about each argument's use, place and obstacle.
    pub fn diagnose(&mut self) {
        let ends_run = |arg: &Arg| arg.place != Place::Sgprs && !arg.is_hidden();
        let blockers = Blockers {
            gap: self.args.iter().position(ends_run),
            obstacle: self
                .args
                .iter()
                .position(|arg| ends_run(arg) && matches!(arg.obstacle, Some(Obstacle::Struct | Obstacle::Type))),
        };
        let mut groups: Vec<(Cause, Vec<usize>)> = Vec::new();
        let mut used_bytes = 0u64;
        for index in 0..self.args.len() {
            let arg = &self.args[index];
            if arg.used != Some(false) && !arg.is_hidden() {
                used_bytes = used_bytes.saturating_add(arg.size);
            }
            // Where nothing can be preloaded, the cause is known even if the uses are not.
            let has_cause = arg.is_loaded() || !self.can_preload && arg.used.is_none() && !arg.is_hidden();
            self.args[index].finding = has_cause.then(|| self.cause(index, used_bytes, &blockers)).map(|cause| {
                let group = groups.iter().position(|(found, _)| *found == cause).unwrap_or_else(|| {
                    groups.push((cause, Vec::new()));
                    groups.len() - 1
                });
                groups[group].1.push(index);
                group
            });
        }
        self.findings = groups.into_iter().map(|(cause, args)| self.finding(cause, args, &blockers)).collect();
    }

    /// `used_bytes` is the size of the explicit arguments up to this one that are not known to be unused.
    fn cause(&self, index: usize, used_bytes: u64, blockers: &Blockers) -> Cause {
        let (arg, reach) = (&self.args[index], self.reach());
        let waivable_bytes = self.waivable_inputs().map(|input| input.sgprs.len() as u64 * DWORD).sum::<u64>();
        let obstacle = blockers.obstacle.filter(|&blocker| blocker < index).map(|blocker| self.args[blocker].obstacle);
        match arg.obstacle {
            _ if !self.can_preload => Cause::NoPreloading,
            _ if arg.offset < reach.start => Cause::BeforeWindow,
            _ if !self.is_in_hidden_window(arg) => Cause::HiddenPastWindow,
            Some(Obstacle::Struct) if arg.place == Place::Memory => Cause::ByValueStruct,
            Some(Obstacle::LoadShape) if !arg.is_hidden() => Cause::ReadThroughAddress,
            _ if arg.end() > reach.end => match () {
                () if arg.end() <= reach.end + waivable_bytes => Cause::InputsTakeSgprs,
                () if arg.is_hidden() => Cause::HiddenPastWindow,
                () if used_bytes <= reach.end - reach.start => Cause::WasteInTheWay,
                () => Cause::BudgetSpent,
            },
            _ if obstacle == Some(Some(Obstacle::Struct)) => Cause::AfterStruct,
            Some(Obstacle::Type) => Cause::UnsupportedType,
            _ if obstacle.is_some() => Cause::UnsupportedType,
            Some(Obstacle::LoadShape) => Cause::HiddenLoadShape,
            _ if arg.inreg && blockers.gap.is_some_and(|gap| gap < index) => Cause::InregAfterGap,
            _ => Cause::NotRequested,
        }
    }

    /// Whether `arg` is explicit, or lies in the part of the hidden block that LLVM can preload.
    fn is_in_hidden_window(&self, arg: &Arg) -> bool {
        let ValueKind::Hidden(hidden) = arg.kind else { return true };
        let version = CodeObjectVersion::new(self.code_object_version.into()).unwrap_or_default();
        let window_size: u64 = HiddenArg::PRELOADABLE.iter().map(|field| field.size()).sum();
        hidden.offset(version).is_some_and(|offset| offset < window_size)
    }

    fn waivable_inputs(&self) -> impl Iterator<Item = &UserSgprs> {
        self.inputs.iter().filter(|input| input.input.implicit_input().is_some())
    }

    /// The arguments' names in backticks, as a list.
    pub fn arg_list(&self, args: impl IntoIterator<Item = usize>) -> String {
        listed(args.into_iter().map(|index| format!("`{}`", self.arg_label(index))).collect())
    }

    fn finding(&self, cause: Cause, args: Vec<usize>, blockers: &Blockers) -> Finding {
        let subject = self.arg_list(args.iter().copied());
        let agree = |one: &'static str, several: &'static str| if args.len() == 1 { one } else { several };
        let (is, it, s) = (agree("is", "are"), agree("it", "them"), agree("s", ""));
        let (last, reach) = (args[args.len() - 1], self.reach());
        let window = format!("the {} bytes that the free user SGPRs hold", reach.end - reach.start);
        let (reason, remedy) = match cause {
            Cause::NoPreloading => (
                format!("{} cannot preload kernel arguments.", self.target),
                "Nothing to do here; gfx90a, gfx942, gfx950 and gfx1250 can.".into(),
            ),
            Cause::NotRequested => {
                (format!("{subject} would fit, but nothing asks to preload {it}."), self.request(last))
            }
            Cause::InregAfterGap => (
                format!(
                    "{subject} {is} `inreg`, but {} is not, and only a leading run counts.",
                    self.arg_list(blockers.gap)
                ),
                "Mark every argument before the last `inreg` one, used or not.".into(),
            ),
            Cause::ByValueStruct => (
                format!(
                    "{subject} {is} {} passed by value, which LLVM does not preload.",
                    agree("a struct", "structs")
                ),
                "Run `kernarg preload`, which preloads structs, or pass the hot fields as leading arguments.".into(),
            ),
            Cause::AfterStruct => (
                format!("{subject} would fit, but LLVM stops at the struct {}.", self.arg_list(blockers.obstacle)),
                "Run `kernarg preload`, or move the struct to the end.".into(),
            ),
            Cause::UnsupportedType => (
                format!("LLVM stops at {}, whose type it cannot preload here.", self.arg_list(blockers.obstacle)),
                "Give that argument a plain integer or pointer type, or move it to the end.".into(),
            ),
            Cause::InputsTakeSgprs => self.blame_inputs(&subject),
            Cause::WasteInTheWay => (
                format!("{subject} end{s} past {window}, because of {}.", self.waste_before(last)),
                "Move unused arguments to the end, and put the widest of the others first.".into(),
            ),
            Cause::BudgetSpent => (
                format!("{subject} end{s} past {window}."),
                "Put first what the kernel needs first, narrow some types, or move cold arguments behind a pointer."
                    .into(),
            ),
            Cause::HiddenPastWindow if args.iter().any(|&index| self.is_in_hidden_window(&self.args[index])) => (
                format!("The hidden {subject} follow{s} all the explicit arguments, and end{s} past {window}."),
                "Shorten the argument list, or pass the value as a leading argument of your own.".into(),
            ),
            Cause::HiddenPastWindow => (
                format!(
                    "The hidden {subject} {is} past the first 24 bytes of the block, which are all that LLVM preloads."
                ),
                "Pass the value as an argument of your own, if the kernel needs it early.".into(),
            ),
            Cause::HiddenLoadShape => (
                format!(
                    "The hidden {subject} would fit, but LLVM replaces only one plain load for each address, of the \
                     field's own type and in the kernel itself."
                ),
                "Run `kernarg preload`, which also serves shared, merged and selected loads; inline any callee first."
                    .into(),
            ),
            Cause::ReadThroughAddress => (
                format!("{subject} {is} preloaded, but the kernel also reads {it} through the segment's address."),
                "A variable index, a copy or an escaping address needs memory; so do fields past the window.".into(),
            ),
            Cause::BeforeWindow => (
                format!("{subject} start{s} before the preload offset, byte {}.", reach.start),
                "Lower the offset, or move the arguments into the window.".into(),
            ),
        };
        Finding { cause, args, reason, remedy }
    }

    /// How to ask for preloading up to the argument `last`.
    fn request(&self, last: usize) -> String {
        let count = self.args[..=last].iter().filter(|arg| !arg.is_hidden()).count();
        if self.args[last].is_hidden() && self.llvm.is_some_and(|llvm| !LlvmVersion(llvm).has_hidden_parameters()) {
            return format!(
                "Run `kernarg preload`. Hidden arguments need a later LLVM than {}.",
                LlvmVersion::OLDEST.0
            );
        }
        format!("Run `kernarg preload`, or compile with `-mllvm -amdgpu-kernarg-preload-count={count}`.")
    }

    fn waste_before(&self, last: usize) -> String {
        let before = &self.args[..=last];
        let unused: Vec<usize> = (0..last).filter(|&index| before[index].used == Some(false)).collect();
        let padding = before[last].end().saturating_sub(before.iter().fold(0, |sum, arg| arg.size.saturating_add(sum)));
        let unused = (!unused.is_empty()).then(|| format!("the unused {}", self.arg_list(unused)));
        let padding = (padding > 0).then(|| format!("{} of padding", counted(padding, "byte")));
        unused.into_iter().chain(padding).collect::<Vec<_>>().join(" and ")
    }

    fn blame_inputs(&self, subject: &str) -> (String, String) {
        let names =
            |inputs: &[&UserSgprs]| listed(inputs.iter().map(|input| input_title(input.input).into()).collect());
        let inputs: Vec<&UserSgprs> = self.waivable_inputs().collect();
        let sgprs: usize = inputs.iter().map(|input| input.sgprs.len()).sum();
        let mut reason = format!("{subject} would fit but for the {sgprs} SGPRs of {}", names(&inputs));
        let mut remedy = Vec::new();

        let (idle, needed): (Vec<_>, Vec<_>) = inputs.iter().partition(|input| input.need == Some(Need::NotWaived));
        if !idle.is_empty() {
            reason += &if needed.is_empty() {
                ", which nothing needs".into()
            } else {
                format!("; nothing needs {}", names(&idle))
            };
            remedy.push(
                "Run `kernarg preload` or the `amdgpu-attributor` pass, which waive the inputs that are not needed.",
            );
        }
        for same_need in needed.chunk_by(|a, b| a.need == b.need) {
            if let Some(Need::Needed { by, through }) = &same_need[0].need {
                let path: Vec<String> = through.iter().map(|callee| format!("`{callee}`")).collect();
                let place = if path.is_empty() { String::new() } else { format!(" in {}", path.join(" → ")) };
                let what = if same_need.len() == inputs.len() {
                    if inputs.len() == 1 { "it" } else { "them" }.into()
                } else {
                    names(same_need)
                };
                reason += &format!("; {by}{place} needs {what}");
            }
        }
        if !needed.is_empty() {
            remedy.push("Remove that use, or link in and inline the callee so that LLVM sees what it needs.");
        }
        (reason + ".", remedy.join(" "))
    }
}

/// What to call an input in a sentence.
pub(crate) fn input_title(input: UserInput) -> &'static str {
    match input {
        UserInput::PrivateSegmentBuffer => "the scratch buffer",
        UserInput::DispatchPtr => "the dispatch pointer",
        UserInput::QueuePtr => "the queue pointer",
        UserInput::KernargSegmentPtr => "the kernarg pointer",
        UserInput::DispatchId => "the dispatch id",
        UserInput::FlatScratchInit => "flat scratch init",
        UserInput::PrivateSegmentSize => "the scratch size",
    }
}
