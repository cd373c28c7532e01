//! What kernels promise about their launch, handed down to the functions that only they can reach.

use hashbrown::HashMap;
use kernarg_abi::Target;
use kernarg_abi::target::Features;
use kernarg_ir::{Attr, AttrSet, CallingConv, Entity, Global, Module, Tables};

use super::list_attr;
use crate::facts::{ModuleFacts, list_value};
use crate::passes::calls::{Call, CallGraph, Flow, Header, Opacity};

const UNIFORM: &str = "uniform-work-group-size";
const GROUP_SIZE: &str = "amdgpu-flat-work-group-size";
const WAVES: &str = "amdgpu-waves-per-eu";
const GROUP_COUNTS: &str = "amdgpu-max-num-workgroups";
const CLUSTER_DIMS: &str = "amdgpu-cluster-dims";

const ANY_GROUP_SIZE: [u32; 2] = [1, 1024];
const ANY_GROUP_COUNTS: [u32; 3] = [u32::MAX; 3];
const NO_CLUSTERS: [u32; 3] = [0; 3];
const VARIABLE_CLUSTERS: [u32; 3] = [1024; 3];

/// The attributes to write on one function. Any that is `None` stays as it is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Annotations {
    is_uniform: bool,
    group_size: Option<[u32; 2]>,
    waves: Option<[u32; 2]>,
    group_counts: Option<[u32; 3]>,
    cluster_dims: Option<[u32; 3]>,
}

impl Annotations {
    pub fn attributes(&self, tables: &Tables) -> impl Iterator<Item = Attr> {
        let attributes = [
            Some(tables.string_attr(UNIFORM, self.is_uniform.to_string())),
            self.group_size.map(|range| list_attr(tables, GROUP_SIZE, &range)),
            self.waves.map(|range| list_attr(tables, WAVES, &range)),
            self.group_counts.map(|counts| list_attr(tables, GROUP_COUNTS, &counts)),
            self.cluster_dims.map(|dims| list_attr(tables, CLUSTER_DIMS, &dims)),
        ];
        attributes.into_iter().flatten()
    }

    /// What `attrs` state. An upper bound on waves that is left out is 0.
    fn stated(tables: &Tables, attrs: AttrSet) -> Self {
        let numbers = |key| list_value(tables, attrs, key);
        Self {
            is_uniform: tables.string_value(attrs, UNIFORM) == Some(b"true"),
            group_size: numbers(GROUP_SIZE).try_into().ok(),
            waves: match *numbers(WAVES) {
                [least] => Some([least, 0]),
                [least, most] => Some([least, most]),
                _ => None,
            },
            group_counts: numbers(GROUP_COUNTS).try_into().ok(),
            cluster_dims: numbers(CLUSTER_DIMS).try_into().ok(),
        }
    }
}

/// What is known of a property so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound<T> {
    /// No caller has been heard from.
    Unset,
    /// It holds for the callers so far.
    Inherited(T),
    /// The function's own, whatever its callers have.
    Own(T),
    /// Nothing can be said.
    Unbounded,
}

impl<T: Copy> Bound<T> {
    fn value(self) -> Option<T> {
        match self {
            Self::Inherited(value) | Self::Own(value) => Some(value),
            Self::Unset | Self::Unbounded => None,
        }
    }

    /// The bound that holds for one more caller too. `join` gives it for two values, if there is one.
    fn with_caller(self, caller: Self, join: impl Fn(T, T) -> Option<T>) -> Self {
        match (self, caller) {
            (Self::Own(_) | Self::Unbounded, _) | (_, Self::Unset) => self,
            (_, Self::Unbounded) => Self::Unbounded,
            (Self::Unset, Self::Inherited(value) | Self::Own(value)) => Self::Inherited(value),
            (Self::Inherited(known), Self::Inherited(value) | Self::Own(value)) => {
                join(known, value).map_or(Self::Unbounded, Self::Inherited)
            }
        }
    }
}

/// The bounds of one function.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bounds {
    /// Has a value if every workgroup is whole.
    uniform: Bound<()>,
    group_size: Bound<[u32; 2]>,
    waves: Bound<[u32; 2]>,
    group_counts: Bound<[u32; 3]>,
    /// The function's own limits, which cap those that it inherits.
    most_groups: [u32; 3],
    cluster_dims: Bound<[u32; 3]>,
}

impl Bounds {
    const NONE: Self = Self {
        uniform: Bound::Unbounded,
        group_size: Bound::Unbounded,
        waves: Bound::Unbounded,
        group_counts: Bound::Unbounded,
        most_groups: ANY_GROUP_COUNTS,
        cluster_dims: Bound::Unbounded,
    };

    /// The bounds before any caller is looked at. A function `inherits` if all of them are known.
    fn initial(stated: &Annotations, header: &Header, target: &Target, inherits: bool) -> Self {
        fn start<T>(own: Option<T>, inherits: bool) -> Bound<T> {
            own.map_or(if inherits { Bound::Unset } else { Bound::Unbounded }, Bound::Own)
        }
        // Front ends write the widest range when they know nothing.
        let group_size = stated.group_size.filter(|&range| range != ANY_GROUP_SIZE);
        let one_wave = header.is_pipeline_stage().then_some([1, target.wave_size()]);
        let waves = stated.waves.map(|[least, most]| [least, if most == 0 { any_waves(target)[1] } else { most }]);
        let is_kernel = header.conv == CallingConv::AMDGPU_KERNEL;
        let group_counts = stated.group_counts.filter(|counts| !inherits && !counts.contains(&u32::MAX));
        Self {
            uniform: start((is_kernel && stated.is_uniform).then_some(()), inherits),
            group_size: start(group_size.or(one_wave), inherits),
            waves: start(waves.filter(|&range| range != any_waves(target)), inherits),
            group_counts: start(group_counts, inherits),
            most_groups: stated.group_counts.unwrap_or(ANY_GROUP_COUNTS),
            cluster_dims: match stated.cluster_dims {
                Some(dims) if inherits => Bound::Inherited(dims),
                dims => start(dims.filter(|_| header.is_entry()), inherits),
            },
        }
    }

    fn with_caller(&self, caller: &Self) -> Self {
        let hull = |a: [u32; 2], b: [u32; 2]| (a[0] <= a[1] && b[0] <= b[1]).then(|| [a[0].min(b[0]), a[1].max(b[1])]);
        Self {
            uniform: self.uniform.with_caller(caller.uniform, |(), ()| Some(())),
            group_size: self.group_size.with_caller(caller.group_size, hull),
            // The callee has to fit the registers of the caller that asks for the most waves.
            waves: self.waves.with_caller(caller.waves, |a, b| Some(each(a, b, u32::max))),
            group_counts: self.group_counts_with(caller.group_counts),
            most_groups: self.most_groups,
            cluster_dims: self.cluster_dims.with_caller(caller.cluster_dims, |a, b| match (a, b) {
                _ if a == b => Some(a),
                (NO_CLUSTERS, _) | (_, NO_CLUSTERS) => None,
                _ => Some(VARIABLE_CLUSTERS),
            }),
        }
    }

    fn group_counts_with(&self, caller: Bound<[u32; 3]>) -> Bound<[u32; 3]> {
        let counts = match self.group_counts.with_caller(caller, |a, b| Some(each(a, b, u32::max))) {
            Bound::Inherited(counts) => each(counts, self.most_groups, u32::min),
            Bound::Unbounded => self.most_groups,
            settled => return settled,
        };
        if counts.contains(&u32::MAX) { Bound::Unbounded } else { Bound::Inherited(counts) }
    }

    fn annotations(&self, target: &Target) -> Annotations {
        Annotations {
            is_uniform: self.uniform != Bound::Unbounded,
            group_size: narrower_than(self.group_size, ANY_GROUP_SIZE),
            waves: narrower_than(self.waves, any_waves(target)),
            group_counts: self.group_counts.value(),
            cluster_dims: self.cluster_dims.value().filter(|_| target.has(Features::CLUSTERS)),
        }
    }
}

fn any_waves(target: &Target) -> [u32; 2] {
    [1, target.processor.max_waves_per_eu]
}

fn each<const N: usize>(a: [u32; N], b: [u32; N], pick: fn(u32, u32) -> u32) -> [u32; N] {
    std::array::from_fn(|index| pick(a[index], b[index]))
}

/// The part of a range within `widest`, unless that says nothing.
fn narrower_than(bound: Bound<[u32; 2]>, widest: [u32; 2]) -> Option<[u32; 2]> {
    let range = bound.value().map(|[least, most]| [least.max(widest[0]), most.min(widest[1])])?;
    (range != widest && range[0] <= range[1] + 1).then_some(range)
}

/// By [`Global`], the attributes to write.
pub fn infer(module: &Module, facts: &ModuleFacts, graph: &CallGraph) -> Vec<Annotations> {
    let mut stated: HashMap<AttrSet, Annotations> = HashMap::new();
    let mut bounds = vec![Bounds::NONE; graph.slots()];
    for &function in graph.functions().iter().filter(|&&function| graph.opacity(function) != Some(Opacity::Exempt)) {
        let (attrs, header) = (module.function_attrs(function), graph.header(function));
        let stated = stated.entry(attrs).or_insert_with(|| Annotations::stated(&module.tables, attrs));
        bounds[function.index()] = Bounds::initial(stated, header, &facts.target(function), inherits(graph, function));
    }
    graph.propagate(Flow::ToCallees, |Call { caller, callee, .. }| {
        inherits(graph, callee) && {
            let joined = bounds[callee.index()].with_caller(&bounds[caller.index()]);
            std::mem::replace(&mut bounds[callee.index()], joined) != joined
        }
    });

    let group_size_is_read = consulted(module, graph, |function| bounds[function.index()].group_size);
    let waves_are_read = consulted(module, graph, |function| bounds[function.index()].waves);
    let mut annotations = vec![Annotations::default(); graph.slots()];
    for &function in graph.functions() {
        let (index, is_entry) = (function.index(), graph.header(function).is_entry());
        let all = bounds[index].annotations(&facts.target(function));
        let group_size = all.group_size.filter(|_| !is_entry || group_size_is_read[index]);
        let waves = all.waves.filter(|_| !is_entry || waves_are_read[index]);
        annotations[index] = Annotations { group_size, waves, ..all };
    }
    annotations
}

fn inherits(graph: &CallGraph, function: Global) -> bool {
    graph.is_closed(function) && graph.opacity(function).is_none() && !graph.header(function).is_entry()
}

/// By [`Global`], whether a callee asks for the function's range. Only then does LLVM spell out that of an entry point,
/// turning `"2"` into `"2,8"`. It asks in the order of the callee's uses, up to the first caller without a bound.
fn consulted(module: &Module, graph: &CallGraph, bound: impl Fn(Global) -> Bound<[u32; 2]>) -> Vec<bool> {
    let mut is_consulted = vec![false; graph.slots()];
    let asks = |&&callee: &&Global| inherits(graph, callee) && !matches!(bound(callee), Bound::Own(_));
    for &callee in graph.functions().iter().filter(asks) {
        let calls = graph.calls_to(callee);
        let is_before = |call: &Call| module.globals[call.caller].position < module.globals[callee].position;
        let (before, after) = calls.split_at(calls.partition_point(is_before));
        for call in after.iter().rev().chain(before).take_while(|call| bound(call.caller) != Bound::Unbounded) {
            is_consulted[call.caller.index()] = true;
        }
    }
    is_consulted
}
