//! Makes the intrinsic table of `kernarg-ir`: signatures from `llvm-tblgen`, attributes from `opt`.
//!
//! The format is described in `kernarg-ir/src/intrinsics/table.rs`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use kernarg_ir::{MemoryAccess, MemoryEffects, MemoryLocation};
use serde_json::Value;

use crate::llvm;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/kernarg-ir/src/intrinsics");
const TARGETS: [&str; 3] = ["", "amdgcn", "r600"];

/// The lanes of a sample vector, which every interleaving factor divides.
const SAMPLE_LANES: u64 = 840;

/// A result or parameter: its pattern for the table, and a type that fits it.
struct Slot {
    pattern: String,
    sample: String,
}

impl Slot {
    fn is_overloaded(&self) -> bool {
        self.pattern.starts_with("any")
    }
}

struct Signature {
    results: Vec<Slot>,
    params: Vec<Slot>,
}

/// The attributes that `opt` gives a declaration, in the table's spelling.
#[derive(Default)]
struct Attributes {
    function: String,
    result: String,
    params: Vec<String>,
}

/// Rewrites the table.
pub fn run() -> Result<()> {
    let include = llvm::text("llvm-config", &["--includedir"], "")?;
    let source = format!("{}/llvm/IR/Intrinsics.td", include.trim());
    let records = llvm::run("llvm-tblgen", &["--dump-json", "-I", include.trim(), &source], "")?.stdout;
    let signatures = signatures(&serde_json::from_slice(&records)?)?;
    let mut attributes = attributes(&signatures)?;

    let (mut rows, mut sets) = (String::new(), Vec::new());
    for (name, signature) in &signatures {
        // `opt` deletes the declarations of the debug intrinsics, so they have none.
        let attributes = attributes.remove(name).unwrap_or_default();
        if !sets.contains(&attributes.function) {
            sets.push(attributes.function.clone());
        }
        let set = sets.iter().position(|set| *set == attributes.function).context("the set was just added")?;
        let results = column(&signature.results, &[attributes.result]);
        let row = format!("{name}\t{set}\t{results}\t{}", column(&signature.params, &attributes.params));
        rows += &format!("{}\n", row.trim_end());
    }
    std::fs::write(format!("{FOLDER}/signatures.tsv"), rows)?;
    Ok(std::fs::write(format!("{FOLDER}/function_attributes.txt"), sets.join("\n") + "\n")?)
}

fn column(slots: &[Slot], attributes: &[String]) -> String {
    let cell = |(index, slot): (usize, &Slot)| {
        format!("{} {}", slot.pattern, attributes.get(index).map_or("", String::as_str)).trim_end().to_owned()
    };
    slots.iter().enumerate().map(cell).collect::<Vec<_>>().join(",")
}

/// The record that a field refers to.
fn follow<'a>(records: &'a Value, field: &Value) -> &'a Value {
    &records[field["def"].as_str().unwrap_or_default()]
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn signatures(records: &Value) -> Result<BTreeMap<String, Signature>> {
    let mut signatures = BTreeMap::new();
    for id in items(&records["!instanceof"]["Intrinsic"]).iter().filter_map(Value::as_str) {
        let record = &records[id];
        if !TARGETS.iter().any(|target| record["TargetPrefix"] == *target) {
            continue;
        }
        let name = match record["LLVMName"].as_str() {
            None | Some("") => id.replacen("int_", "llvm.", 1).replace('_', "."),
            Some(name) => name.to_owned(),
        };
        let slots = |field: &str| -> Result<Vec<Slot>> {
            items(&record[field]).iter().map(|ty| slot(records, follow(records, ty)).context(name.clone())).collect()
        };
        let mut signature = Signature { results: slots("RetTypes")?, params: slots("ParamTypes")? };
        fill_in_samples(&mut signature)?;
        signatures.insert(name, signature);
    }
    Ok(signatures)
}

/// Reads an `LLVMType` record. The sample of one that depends on an overloaded type is left for later.
fn slot(records: &Value, ty: &Value) -> Result<Slot> {
    let class = items(&ty["!superclasses"]).last().and_then(Value::as_str).unwrap_or_default();
    let (number, encoding) = (&ty["Number"], items(&ty["Sig"]));
    let (pattern, sample) = match class {
        "LLVMMatchType" => (format!("same:{number}"), String::new()),
        "LLVMVectorElementType" => (format!("element:{number}"), String::new()),
        "LLVMOneNthElementsVectorType" => (format!("part:{number}:{}", encoding[2]), String::new()),
        "LLVMScalarOrSameVectorWidth" => {
            let is_element = |id: &&Value| items(&records[id.as_str().unwrap_or_default()]["Sig"]) == &encoding[2..];
            let element = items(&records["!instanceof"]["LLVMType"]).iter().find(is_element);
            let element = slot(records, &records[element.and_then(Value::as_str).context("unknown element type")?])?;
            (format!("lanes:{number}:{}", element.pattern), element.sample)
        }
        "LLVMVectorOfAnyPointersToElt" => (format!("pointers:{number}"), format!("<{SAMPLE_LANES} x ptr>")),
        "LLVMQualPointerType" => {
            let space = encoding.get(1).and_then(Value::as_u64).unwrap_or(0);
            (format!("p{space}"), format!("ptr addrspace({space})"))
        }
        "LLVMType" | "LLVMAnyType" | "LLVMAnyPointerType" => value_type(records, follow(records, &ty["VT"]))?,
        _ => bail!("unknown class of type `{class}`"),
    };
    Ok(Slot { pattern, sample })
}

/// The pattern and sample of a `ValueType` record.
fn value_type(records: &Value, ty: &Value) -> Result<(String, String)> {
    let name = ty["!name"].as_str().unwrap_or_default();
    let (pattern, sample) = match name {
        "Any" => ("any", "i32"),
        "iAny" => ("anyint", "i32"),
        "fAny" => ("anyfloat", "float"),
        "pAny" => ("anypointer", "ptr"),
        "vAny" => ("anyvector", &*format!("<{SAMPLE_LANES} x i32>")),
        "isVoid" => ("...", "..."),
        "MetadataVT" => ("metadata", "metadata"),
        "f16" => (name, "half"),
        "bf16" => (name, "bfloat"),
        "f32" => (name, "float"),
        "f64" => (name, "double"),
        _ if ty["isVector"] == 1 => {
            (name, &*format!("<{} x {}>", ty["nElem"], value_type(records, follow(records, &ty["ElementType"]))?.1))
        }
        _ if name == "token" || ty["isInteger"] == 1 => (name, name),
        _ => bail!("unknown value type `{name}`"),
    };
    Ok((pattern.to_owned(), sample.to_owned()))
}

fn fill_in_samples(signature: &mut Signature) -> Result<()> {
    let slots = signature.results.iter().chain(&signature.params);
    let overloads: Vec<String> = slots.filter(|slot| slot.is_overloaded()).map(|slot| slot.sample.clone()).collect();
    for slot in signature.results.iter_mut().chain(&mut signature.params) {
        let parts: Vec<&str> = slot.pattern.split(':').collect();
        let Some(number) = parts.get(1) else { continue };
        let overload = &overloads[number.parse::<usize>()?];
        slot.sample = match parts[0] {
            "same" => overload.clone(),
            "element" => "i32".to_owned(),
            "part" => format!("<{} x i32>", SAMPLE_LANES / parts[2].parse::<u64>()?),
            "lanes" if overload.starts_with('<') => format!("<{SAMPLE_LANES} x {}>", slot.sample),
            _ => continue,
        };
    }
    Ok(())
}

/// Declares every intrinsic, and reads what `opt` makes of the declarations.
fn attributes(signatures: &BTreeMap<String, Signature>) -> Result<BTreeMap<String, Attributes>> {
    let samples = |slots: &[Slot]| slots.iter().map(|slot| &*slot.sample).collect::<Vec<_>>().join(", ");
    let declare = |(name, signature): (&String, &Signature)| {
        let result = match signature.results.len() {
            0 => "void".to_owned(),
            1 => samples(&signature.results),
            _ => format!("{{ {} }}", samples(&signature.results)),
        };
        // Without a suffix, some names would be taken for those of older intrinsics.
        let is_overloaded = signature.results.iter().chain(&signature.params).any(Slot::is_overloaded);
        let suffix = if is_overloaded { ".suffix" } else { "" };
        format!("declare {result} @{name}{suffix}({})\n", samples(&signature.params))
    };
    let module = llvm::text("opt", &["-S", "-disable-verify"], &signatures.iter().map(declare).collect::<String>())?;
    let group = |line| str::strip_prefix(line, "attributes ")?.strip_suffix(" }")?.split_once(" = { ");
    let groups: BTreeMap<&str, &str> = module.lines().filter_map(group).collect();

    let mut found = BTreeMap::new();
    for line in module.lines().filter_map(|line| line.strip_prefix("declare ")) {
        let parts = line.split_once(" @").and_then(|(result, rest)| Some((result, rest.split_once('(')?)));
        let (result, (mut name, rest)) = parts.context(line.to_owned())?;
        let (params, group) = rest.rsplit_once(')').context(line.to_owned())?;
        while !signatures.contains_key(name) {
            name = name.rsplit_once('.').context(line.to_owned())?.0;
        }
        let function = respell(groups.get(group.trim()).unwrap_or(&""))?;
        let params = split_outside_brackets(params, ',').map(respell).collect::<Result<_>>()?;
        found.insert(name.to_owned(), Attributes { function, result: respell(result)?, params });
    }
    Ok(found)
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |character| {
        depth += i32::from("(<{".contains(character)) - i32::from(")>}".contains(character));
        depth == 0 && character == separator
    })
}

/// The attributes among the words of `text`, in the table's spelling.
fn respell(text: &str) -> Result<String> {
    let mut attributes = Vec::new();
    let mut words = split_outside_brackets(text, ' ');
    while let Some(word) = words.next() {
        let (keyword, argument) = word.strip_suffix(')').and_then(|word| word.split_once('(')).unwrap_or((word, ""));
        attributes.push(match (keyword, argument) {
            _ if kernarg_ir::AttrKind::from_keyword(keyword.as_bytes()).is_none() => continue,
            ("align", _) => format!("align={}", words.next().unwrap_or_default()),
            ("captures", "none") => "captures=0".to_owned(),
            ("memory", _) => format!("memory={}", memory_effects(argument).context(word.to_owned())?.0),
            ("range", _) => format!("range={}", argument.split_once(' ').unwrap_or_default().1.replace(", ", "..")),
            (_, "") => keyword.to_owned(),
            _ => bail!("the table has no spelling for `{word}`"),
        });
    }
    Ok(attributes.join(" "))
}

fn memory_effects(argument: &str) -> Option<MemoryEffects> {
    let access = |word: &str| MemoryAccess::from_keyword(word.as_bytes());
    argument.split(", ").try_fold(MemoryEffects(0), |effects, part| match part.split_once(": ") {
        Some((location, word)) => Some(effects.with(MemoryLocation::from_keyword(location.as_bytes())?, access(word)?)),
        None => access(part).map(MemoryEffects::everywhere),
    })
}
