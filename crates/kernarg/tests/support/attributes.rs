//! Reading the attributor's results out of printed IR.

use std::collections::{BTreeMap, HashMap};

use kernarg_abi::ImplicitInputs;

/// Modules with lines such as `; gfx900 @f: dispatch-ptr`, which say what [`describe`] gives after the attributor.
pub const FIXTURES: [&str; 4] = [
    include_str!("../fixtures/attributor/needs.ll"),
    include_str!("../fixtures/attributor/hidden_block.ll"),
    include_str!("../fixtures/attributor/bounds.ll"),
    include_str!("../fixtures/attributor/agprs.ll"),
];

const OPTIONAL_FIELDS: [&str; 6] =
    ["completion-action", "default-queue", "heap-ptr", "hostcall-ptr", "multigrid-sync-arg", "queue-ptr"];

/// For each function other than an intrinsic, the inputs that it does not waive, then its bounds.
pub fn describe(module: &str) -> BTreeMap<String, String> {
    let groups: HashMap<&str, &str> =
        module.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = ")).collect();
    let function = |line: &str| {
        let (name, rest) = line.split_once('@')?.1.split_once('(')?;
        let group = rest.split(' ').find_map(|word| groups.get(word).copied()).unwrap_or_default();
        (!name.starts_with("llvm.")).then(|| (name.to_owned(), describe_group(group)))
    };
    module
        .lines()
        .filter(|line| line.starts_with("define ") || line.starts_with("declare "))
        .filter_map(function)
        .collect()
}

fn describe_group(group: &str) -> String {
    let unquoted = group.replace('"', "");
    let attributes: Vec<&str> = unquoted.split(' ').collect();
    let needed = ImplicitInputs::all().attributes().filter(|name| !attributes.contains(name));
    let mut words: Vec<&str> = needed.map(|name| name.trim_start_matches("amdgpu-no-")).collect();
    if words.len() == ImplicitInputs::ATTRIBUTES.len() {
        words = vec!["everything"];
    } else if OPTIONAL_FIELDS.iter().all(|field| words.contains(field)) {
        words.retain(|word| !OPTIONAL_FIELDS.contains(word));
        words.push("every-field");
    }
    words.extend(attributes.iter().filter(|word| word.contains('=')).filter_map(|word| word.strip_prefix("amdgpu-")));
    words.extend(attributes.contains(&"uniform-work-group-size=true").then_some("uniform"));
    words.join(" ")
}

/// Checks the expectations in the [`FIXTURES`]. `attributor` takes a processor and a module, and prints the result.
pub fn check_fixtures(attributor: impl Fn(&str, &str) -> String) {
    for fixture in FIXTURES {
        let mut results = HashMap::new();
        for line in fixture.lines().filter(|line| line.starts_with("; gfx")) {
            let (cpu, rest) = line[2..].split_once(" @").unwrap();
            let (function, expected) = rest.split_once(':').unwrap();
            let described = results.entry(cpu).or_insert_with(|| describe(&attributor(cpu, fixture)));
            assert_eq!(described.get(function).map_or("deleted", String::as_str), expected.trim(), "{line}");
        }
        assert!(!results.is_empty());
    }
}
