//! What `-mtriple`, `-mcpu` and `-mattr` do to a module.

use hashbrown::HashMap;
use kernarg_ir::{AttrList, Module};

/// A triple with each part in its place and `unknown` for an empty one, as `opt` writes it into the module.
pub fn normalized_triple(triple: &str) -> String {
    const SYSTEMS: [&str; 4] = ["amdhsa", "amdpal", "mesa3d", "linux"];
    let mut parts: Vec<&str> = triple.split('-').collect();
    if parts.get(1).is_some_and(|second| SYSTEMS.iter().any(|system| second.starts_with(system))) {
        parts.insert(1, "");
    }
    parts.iter().map(|&part| if part.is_empty() { "unknown" } else { part }).collect::<Vec<_>>().join("-")
}

/// Gives `cpu` to each function that names none, and appends `features` to those of every function.
pub fn apply(module: &mut Module, cpu: Option<&str>, features: &[String]) {
    let signed = |feature: &String| format!("{}{feature}", if feature.starts_with(['+', '-']) { "" } else { "+" });
    let features: Vec<String> = features.iter().filter(|feature| !feature.is_empty()).map(signed).collect();
    let features = features.join(",").to_ascii_lowercase();
    let tables = &module.tables;
    let with_flags = |list: AttrList| {
        let own = tables[list].function;
        let cpu = cpu.filter(|_| tables.string_value(own, "target-cpu").is_none());
        let features = (!features.is_empty()).then(|| match tables.string_value(own, "target-features") {
            Some(own @ [_, ..]) => [own, b",", features.as_bytes()].concat(),
            _ => features.clone().into(),
        });
        let cpu = cpu.map(|cpu| tables.string_attr("target-cpu", cpu));
        let features = features.map(|features| tables.string_attr("target-features", features));
        tables.with_function_attrs(list, tables.with_attrs(own, cpu.into_iter().chain(features)))
    };
    let mut known = HashMap::new();
    for global in module.globals.order().to_vec() {
        if let Some(function) = module.globals[global].as_function_mut() {
            function.attrs = *known.entry(function.attrs).or_insert_with(|| with_flags(function.attrs));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_are_normalized() {
        for (written, normal) in [
            ("amdgcn", "amdgcn"),
            ("amdgcn--", "amdgcn-unknown-unknown"),
            ("amdgcn-amdhsa", "amdgcn-unknown-amdhsa"),
            ("amdgcn-mesa-mesa3d", "amdgcn-mesa-mesa3d"),
        ] {
            assert_eq!(normalized_triple(written), normal);
        }
    }
}
