//! LLVM 22's generic, `amdgcn` and `r600` intrinsics: their names, signatures and attributes.

mod mangle;
mod pattern;
mod table;

use smallvec::SmallVec;

use self::table::{Row, Slot};
use crate::{AttrList, AttrSet, Global, Module, Tables, Type, TypeData};

/// How the name of every intrinsic starts, known or not. No other function may be named so.
pub const PREFIX: &[u8] = b"llvm.";

/// The types that one declaration of an intrinsic is overloaded on, in the order in which its name spells them.
pub type Overloads = SmallVec<[Type; 4]>;

/// The targets whose intrinsics the table leaves out.
const OTHER_TARGETS: [&str; 16] = [
    "aarch64",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// Whether `name` is reserved for intrinsics, and LLVM 22 has none of that name. Those of other targets are believed.
pub fn is_unknown(name: &[u8]) -> bool {
    let first_word = name.strip_prefix(PREFIX).and_then(|words| words.split(|&byte| byte == b'.').next());
    let is_ours = |word: &[u8]| !OTHER_TARGETS.iter().any(|target| target.as_bytes() == word);
    first_word.is_some_and(is_ours) && Intrinsic::find(name).is_none()
}

/// An intrinsic that LLVM 22 knows. Its methods read the table's text, so ask once per declaration, not per call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic(Row);

impl Intrinsic {
    /// Every intrinsic, sorted by name.
    pub fn all() -> impl Iterator<Item = Self> {
        Row::all().map(Self)
    }

    /// The intrinsic that a function of this name is. An overloaded one may have any suffix, right or wrong.
    pub fn find(name: &[u8]) -> Option<Self> {
        let continues = |text: &[u8], stem: &[u8]| matches!(text.strip_prefix(stem), Some([] | [b'.', ..]));
        let words = name.strip_prefix(PREFIX)?;
        let ends = memchr::memchr_iter(b'.', words).chain([words.len()]);
        // Only the longest run of leading words that some name in the table starts with counts.
        let first_with = |stem| Row::first_from(stem).filter(|row| continues(row.name.as_bytes(), stem));
        let found = Self(ends.map_while(|end| first_with(&name[..PREFIX.len() + end])).last()?);
        let base = found.name().as_bytes();
        (name == base || continues(name, base) && found.is_overloaded()).then_some(found)
    }

    /// Its name without any overloaded type, such as `llvm.memcpy`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Whether its declarations spell types in their names.
    pub fn is_overloaded(self) -> bool {
        self.0.results().chain(self.0.params()).any(|slot| slot.pattern.is_overloaded())
    }

    /// The overloaded types of a declaration with this function type, unless the intrinsic cannot have it.
    pub fn overloads(self, tables: &Tables, signature: Type) -> Option<Overloads> {
        let (result, params, variadic) = tables.signature(signature)?;
        let result_count = self.0.results().count();
        let results: &[Type] = match (result_count, &tables[result]) {
            (0, TypeData::Void) => &[],
            (1, _) => &[result],
            (2.., TypeData::Struct(body)) if !body.packed && body.fields.len() == result_count => &body.fields,
            _ => return None,
        };
        let slots: SmallVec<[Slot; 16]> = self.0.results().chain(self.0.params()).collect();
        if variadic != self.0.is_variadic() || slots.len() != results.len() + params.len() {
            return None;
        }
        let mut typed = slots.iter().map(|slot| slot.pattern).zip(results.iter().chain(params).copied());
        let overloads: Overloads = typed.clone().filter(|(pattern, _)| pattern.is_overloaded()).map(|p| p.1).collect();
        typed.all(|(pattern, ty)| pattern.accepts(tables, &overloads, ty)).then_some(overloads)
    }

    /// The function type of the declaration with these overloaded types, unless the intrinsic cannot have them.
    pub fn signature(self, tables: &Tables, overloads: &[Type]) -> Option<Type> {
        let mut unused = overloads.iter().copied();
        let mut type_of = |Slot { pattern, .. }| match pattern.is_overloaded() {
            true => unused.next().filter(|&ty| pattern.accepts(tables, overloads, ty)),
            false => pattern.implied_type(tables, overloads),
        };
        let result = match *self.0.results().map(&mut type_of).collect::<Option<Overloads>>()? {
            [] => Type::VOID,
            [only] => only,
            ref fields => tables.struct_type(fields, false),
        };
        let params = self.0.params().map(type_of).collect::<Option<Vec<_>>>()?;
        unused.next().is_none().then(|| tables.function_type(result, &params, self.0.is_variadic()))
    }

    /// The name of the declaration with these overloaded types, such as `llvm.memcpy.p0.p1.i64`.
    ///
    /// Structs without a name are all spelled alike, so a number follows: the first that `module` has not given to a
    /// function of another type.
    pub fn mangled_name(self, module: &Module, overloads: &[Type]) -> Vec<u8> {
        let mut name = self.name().as_bytes().to_vec();
        for &ty in overloads {
            name.push(b'.');
            mangle::append(&module.tables, ty, &mut name);
        }
        if !overloads.iter().any(|&ty| mangle::is_ambiguous(&module.tables, ty)) {
            return name;
        }
        let signature = self.signature(&module.tables, overloads);
        let is_usable = |name: &Vec<u8>| {
            module.find_global(name).is_none_or(|other| Some(module.globals[other].value_type) == signature)
        };
        (0..u32::MAX).map(|number| [&name, format!(".{number}").as_bytes()].concat()).find(is_usable).unwrap_or(name)
    }

    /// The attributes that LLVM gives a declaration, whose function type must be one that the intrinsic can have.
    pub fn attributes(self, tables: &Tables, signature: Type) -> AttrList {
        let Some((result, params, _)) = tables.signature(signature) else { return AttrList::EMPTY };
        let result = self.0.results().next().map_or(AttrSet::EMPTY, |slot| slot.attributes(tables, result));
        let params: SmallVec<[AttrSet; 16]> =
            self.0.params().zip(params).map(|(slot, &ty)| slot.attributes(tables, ty)).collect();
        tables.attr_list(self.0.function_attributes(tables), result, &params)
    }

    /// The declaration with these overloaded types, unless the intrinsic cannot have them. It is added after all
    /// other functions, with LLVM's attributes, unless the module has it. Any other global gives up the name.
    pub fn declare(self, module: &mut Module, overloads: &[Type]) -> Option<Global> {
        let signature = self.signature(&module.tables, overloads)?;
        let name = self.mangled_name(module, overloads);
        if let Some(other) = module.find_global(&name) {
            if module.globals[other].as_function().is_some() && module.globals[other].value_type == signature {
                return Some(other);
            }
            let mut unused = name.clone();
            while module.find_global(&unused).is_some() {
                unused.extend_from_slice(b".renamed");
            }
            module.globals.rename(other, Some(module.tables.symbol(unused)));
        }
        let attrs = self.attributes(&module.tables, signature);
        Some(module.declare_function(&name, signature, attrs))
    }
}

/// [`Intrinsic::declare`] for the intrinsic `name`.
///
/// # Panics
/// If LLVM 22 has no such intrinsic, or it cannot have these types.
pub fn declare(module: &mut Module, name: &str, overloads: &[Type]) -> Global {
    let intrinsic = Intrinsic::find(name.as_bytes()).expect("the intrinsic is in the table");
    intrinsic.declare(module, overloads).expect("the intrinsic can have these types")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AttrKind;

    fn find(name: &str) -> Option<&'static str> {
        Intrinsic::find(name.as_bytes()).map(Intrinsic::name)
    }

    #[test]
    fn every_intrinsic_is_found_by_its_name() {
        for intrinsic in Intrinsic::all() {
            assert_eq!(find(intrinsic.name()), Some(intrinsic.name()));
        }
    }

    #[test]
    fn only_overloaded_intrinsics_take_a_suffix() {
        assert_eq!(find("llvm.memcpy.p0.p1.i64"), Some("llvm.memcpy"));
        assert_eq!(find("llvm.memcpy.inline.p0.p1.i64"), Some("llvm.memcpy.inline"));
        for name in ["llvm.trap.i32", "llvm.amdgcn", "llvm.", "llvm.zzz", "llvm.memcpyx", "memcpy", "llvm.x86.rdtsc"] {
            assert_eq!(find(name), None, "{name}");
        }
    }

    #[test]
    fn every_signature_gives_back_its_overloads() {
        let tables = Tables::default();
        let vectors = [Type::I32, Type::PTR].map(|element| tables.vector_type(840, element));
        let samples = [Type::I32, Type::FLOAT, Type::PTR, vectors[0], vectors[1]];
        for intrinsic in Intrinsic::all() {
            let mut overloads = Overloads::new();
            for slot in intrinsic.0.results().chain(intrinsic.0.params()).filter(|slot| slot.pattern.is_overloaded()) {
                overloads.push(*samples.iter().find(|&&ty| slot.pattern.accepts(&tables, &overloads, ty)).unwrap());
            }
            let signature = intrinsic.signature(&tables, &overloads).unwrap_or_else(|| panic!("{intrinsic:?}"));
            assert_eq!(intrinsic.overloads(&tables, signature), Some(overloads), "{}", intrinsic.name());
            let has_attributes = intrinsic.attributes(&tables, signature) != AttrList::EMPTY;
            assert!(has_attributes || !intrinsic.name().starts_with("llvm.amdgcn.image"), "{}", intrinsic.name());
        }
    }

    #[test]
    fn a_wrong_signature_has_no_overloads() {
        let tables = Tables::default();
        let fabs = Intrinsic::find(b"llvm.fabs").unwrap();
        for (result, param) in [(Type::I32, Type::I32), (Type::FLOAT, Type::DOUBLE), (Type::VOID, Type::FLOAT)] {
            assert_eq!(fabs.overloads(&tables, tables.function_type(result, &[param], false)), None);
        }
    }

    #[test]
    fn an_intrinsic_is_declared_once() {
        let mut module = Module::default();
        let overloads = [module.tables.pointer_type(1), Type::I64];
        let memset = declare(&mut module, "llvm.memset", &overloads);
        assert_eq!(module.name_of(memset), b"llvm.memset.p1.i64");
        assert!(module.tables.has_attr(module.tables[module.attrs_of(memset)].param(3), AttrKind::ImmArg));
        assert_eq!(declare(&mut module, "llvm.memset", &overloads), memset);
    }
}
