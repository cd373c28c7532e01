//! Sizes, alignments and offsets, as a data layout string defines them.

use super::lazy_map::LazyMap;
use super::{Align, Tables, Type, TypeData, Value, sign_extend};
use crate::limits::MAX_ADDRESS_SPACE;

const AMDGCN: &str = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
    p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-\
    v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";
const R600: &str = "e-m:e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-\
    v2048:2048-n32:64-S32-A5-G1";

/// What holds where a layout string is silent.
const DEFAULTS: &str = "p:64:64-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:8:64";

#[derive(Clone, Copy, Debug)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

impl Alignments {
    const NONE: Self = Self::both(Align::ONE);

    const fn both(align: Align) -> Self {
        Self { abi: align, preferred: align }
    }
}

#[derive(Clone, Copy, Debug)]
struct PointerLayout {
    bits: u32,
    index_bits: u32,
    alignments: Alignments,
}

/// Where the fields of a struct lie.
#[derive(Debug)]
pub struct StructLayout {
    /// The size in bytes, with the padding at the end.
    pub size: u64,
    /// The largest alignment of a field.
    pub align: Align,
    /// The offset of each field.
    pub offsets: Box<[u64]>,
    is_sized: bool,
}

/// A parsed data layout. Sizes saturate instead of overflowing, and those of types that have none are 0.
#[derive(Debug)]
pub struct DataLayout {
    /// The address space of functions.
    pub program_address_space: u32,
    /// The address space of the stack.
    pub alloca_address_space: u32,
    /// The address space of variables that a pass creates.
    pub global_address_space: u32,
    /// The address spaces whose pointers have no stable integer value.
    pub non_integral_address_spaces: Vec<u32>,
    // Each list is sorted by its key: an address space or a width.
    pointers: Vec<(u32, PointerLayout)>,
    ints: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    aggregates: Alignments,
    structs: LazyMap<StructLayout>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self::parse("").expect("the defaults are well-formed")
    }
}

fn set<T>(list: &mut Vec<(u32, T)>, key: u32, value: T) {
    match list.binary_search_by_key(&key, |entry| entry.0) {
        Ok(at) => list[at].1 = value,
        Err(at) => list.insert(at, (key, value)),
    }
}

fn get<T: Copy>(list: &[(u32, T)], key: u64) -> Option<T> {
    list.iter().find(|entry| u64::from(entry.0) == key).map(|entry| entry.1)
}

fn parse_alignments(fields: &[&str]) -> Option<Alignments> {
    let parse = |bits: &&str| Align::new(bits.parse::<u16>().ok().filter(|bits| bits % 8 == 0)?.max(8) as u64 / 8);
    let abi = parse(fields.first()?)?;
    let preferred = fields.get(1).map_or(Some(abi), parse)?;
    (preferred >= abi).then_some(Alignments { abi, preferred })
}

impl DataLayout {
    /// The layout string that LLVM 22 gives a module for an AMD GPU that has none.
    pub fn text_for_triple(triple: &str) -> Option<&'static str> {
        match triple.split('-').next()? {
            "r600" => Some(R600),
            arch => (arch == "amdgcn" || arch.starts_with("amdgpu")).then_some(AMDGCN),
        }
    }

    /// The layout in force in a module with this layout string, which may be empty, and this triple.
    pub fn for_module(text: &str, triple: &str) -> Result<Self, String> {
        Self::parse(if text.is_empty() { Self::text_for_triple(triple).unwrap_or_default() } else { text })
    }

    /// Parses a layout string.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self {
            program_address_space: 0,
            alloca_address_space: 0,
            global_address_space: 0,
            non_integral_address_spaces: Vec::new(),
            pointers: Vec::new(),
            ints: Vec::new(),
            floats: Vec::new(),
            vectors: Vec::new(),
            aggregates: Alignments::NONE,
            structs: LazyMap::default(),
        };
        for part in DEFAULTS.split('-').chain(text.split('-').filter(|_| !text.is_empty())) {
            layout.apply(part).ok_or_else(|| format!("`{part}` is not a valid part of a data layout"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let fields: smallvec::SmallVec<[&str; 6]> = part.split(':').collect();
        let ((letter, number), rest) = (fields[0].split_at_checked(1)?, &fields[1..]);
        let space = |text: &str| text.parse().ok().filter(|&space| space <= MAX_ADDRESS_SPACE);
        let width = |text: &str| space(text).filter(|&bits| bits > 0);
        match (letter, rest.len()) {
            ("e" | "E", 0) if number.is_empty() => {}
            ("m", 1) if number.is_empty() && ["e", "l", "m", "o", "x", "w", "a"].contains(&rest[0]) => {}
            ("s", _) => {}
            ("S", 0) => drop(parse_alignments(&[number])?),
            ("F", 0) => drop(parse_alignments(&[number.strip_prefix(['i', 'n'])?])?),
            ("n", 1..) if number == "i" => {
                self.non_integral_address_spaces.extend(rest.iter().map(|s| width(s)).collect::<Option<Vec<_>>>()?);
            }
            ("n", _) => [number].iter().chain(rest).try_for_each(|bits| width(bits).map(drop))?,
            ("P", 0) => self.program_address_space = space(number)?,
            ("A", 0) => self.alloca_address_space = space(number)?,
            ("G", 0) => self.global_address_space = space(number)?,
            ("a", 1..=2) if matches!(number, "" | "0") => self.aggregates = parse_alignments(rest)?,
            ("i", 1..=2) => set(&mut self.ints, width(number)?, parse_alignments(rest)?),
            ("f", 1..=2) => set(&mut self.floats, width(number)?, parse_alignments(rest)?),
            ("v", 1..=2) => set(&mut self.vectors, width(number)?, parse_alignments(rest)?),
            ("p", 2..=4) => {
                // Letters before the number are properties of the pointers, and a name may follow it.
                let number = number.trim_start_matches(char::is_alphabetic).split('(').next()?;
                let bits = width(rest[0])?;
                let index_bits = rest.get(3).map_or(Some(bits), |text| width(text)).filter(|&index| index <= bits)?;
                let pointer = PointerLayout { bits, index_bits, alignments: parse_alignments(&rest[1..])? };
                set(&mut self.pointers, if number.is_empty() { 0 } else { space(number)? }, pointer);
            }
            _ => return None,
        }
        Some(())
    }

    fn pointer(&self, address_space: u32) -> PointerLayout {
        get(&self.pointers, address_space.into()).unwrap_or(self.pointers[0].1)
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// Whether values of the type take up memory: it is no function, label, token or opaque struct, and holds none.
    pub fn is_sized(&self, tables: &Tables, ty: Type) -> bool {
        match tables[ty] {
            TypeData::Void | TypeData::Label | TypeData::Metadata | TypeData::Token | TypeData::Function { .. } => {
                false
            }
            TypeData::Array { element, .. } => self.is_sized(tables, element),
            TypeData::Struct(_) | TypeData::Identified(_) => self.struct_layout(tables, ty).is_sized,
            _ => true,
        }
    }

    /// The bits in a value; for a scalable vector, at the smallest scale.
    pub fn size_in_bits(&self, tables: &Tables, ty: Type) -> u64 {
        match tables[ty] {
            TypeData::Pointer(space) => self.pointer_bits(space).into(),
            TypeData::Array { len, element } => self.alloc_size(tables, element).saturating_mul(len).saturating_mul(8),
            TypeData::Vector { len, element, .. } => self.size_in_bits(tables, element) * u64::from(len),
            TypeData::Struct(_) | TypeData::Identified(_) => self.struct_layout(tables, ty).size.saturating_mul(8),
            _ => tables.number_bits(ty).unwrap_or(0).into(),
        }
    }

    /// The bytes that a store may write.
    pub fn store_size(&self, tables: &Tables, ty: Type) -> u64 {
        self.size_in_bits(tables, ty).div_ceil(8)
    }

    /// The bytes from one element of an array to the next.
    pub fn alloc_size(&self, tables: &Tables, ty: Type) -> u64 {
        self.abi_align(tables, ty).round_up(self.store_size(tables, ty))
    }

    /// The alignment that the ABI demands.
    pub fn abi_align(&self, tables: &Tables, ty: Type) -> Align {
        self.alignments(tables, ty).abi
    }

    /// The alignment of an `alloca` that states none.
    pub fn preferred_align(&self, tables: &Tables, ty: Type) -> Align {
        self.alignments(tables, ty).preferred
    }

    fn alignments(&self, tables: &Tables, ty: Type) -> Alignments {
        let listed_or_natural = |list| {
            let bits = self.size_in_bits(tables, ty);
            get(list, bits).unwrap_or_else(|| Alignments::both(Align::at_least(bits.div_ceil(8))))
        };
        match tables[ty] {
            TypeData::Int(bits) | TypeData::Byte(bits) => {
                self.ints.iter().find(|entry| entry.0 >= bits).unwrap_or(&self.ints[self.ints.len() - 1]).1
            }
            TypeData::Float(_) => listed_or_natural(&self.floats),
            TypeData::Vector { .. } => listed_or_natural(&self.vectors),
            TypeData::Pointer(space) => self.pointer(space).alignments,
            TypeData::Array { element, .. } => self.alignments(tables, element),
            TypeData::Struct(_) | TypeData::Identified(_) => {
                let fields = self.struct_layout(tables, ty).align;
                let packed = tables.struct_body(ty).is_some_and(|body| body.packed);
                let abi = if packed { Align::ONE } else { fields.max(self.aggregates.abi) };
                Alignments { abi, preferred: fields.max(self.aggregates.preferred) }
            }
            TypeData::Target { .. } => self.pointer(0).alignments,
            _ => Alignments::NONE,
        }
    }

    /// Where the fields of a struct lie. It is computed once, since structs can share their parts many times over.
    #[inline]
    pub fn struct_layout(&self, tables: &Tables, ty: Type) -> &StructLayout {
        self.structs.get_or_make(ty, || self.lay_out(tables, ty))
    }

    fn lay_out(&self, tables: &Tables, ty: Type) -> StructLayout {
        let body = tables.struct_body(ty);
        let (mut end, mut align) = (0, Align::ONE);
        let place = |field| {
            let packed = body.is_some_and(|body| body.packed);
            let field_align = if packed { Align::ONE } else { self.abi_align(tables, field) };
            let offset = field_align.round_up(end);
            (end, align) = (offset.saturating_add(self.alloc_size(tables, field)), align.max(field_align));
            offset
        };
        let offsets = tables.parts(ty).map(place).collect();
        let is_sized = body.is_some() && tables.parts(ty).all(|field| self.is_sized(tables, field));
        StructLayout { size: align.round_up(end), align, offsets, is_sized }
    }

    /// [`Self::gep_offset`] for operands, which have to be integer constants.
    pub fn constant_gep_offset(
        &self,
        tables: &Tables,
        address_space: u32,
        source: Type,
        indices: &[Value],
    ) -> Option<i64> {
        self.gep_offset(tables, address_space, source, indices.iter().map(|index| tables.signed_of(index.as_const()?)))
    }

    /// The bytes that a `getelementptr` over `source` adds to a pointer into `address_space`, if every index is known.
    /// It wraps at the index width, as the instruction does.
    pub fn gep_offset(
        &self,
        tables: &Tables,
        address_space: u32,
        source: Type,
        indices: impl IntoIterator<Item = Option<i64>>,
    ) -> Option<i64> {
        let (mut offset, mut outer) = (0u64, None);
        for index in indices {
            let index = index? as u64;
            let member = outer.map_or(Some(source), |outer| tables.member_type(outer, index))?;
            let step = match outer.filter(|&outer| tables.struct_body(outer).is_some()) {
                Some(outer) => self.struct_layout(tables, outer).offsets[index as usize],
                None if matches!(tables[member], TypeData::Vector { scalable: true, .. }) && index != 0 => return None,
                None => self.alloc_size(tables, member).wrapping_mul(index),
            };
            (offset, outer) = (offset.wrapping_add(step), Some(member));
        }
        Some(sign_extend(offset, self.index_bits(address_space)))
    }
}
