//! A code object's kernels: each descriptor, joined with its metadata and its code.

use std::borrow::Cow;

use hashbrown::HashMap;
use kernarg_abi::descriptor::{self, BitField, Descriptor};
use kernarg_abi::metadata::{self, Metadata};
use kernarg_abi::target::{CodeObjectVersion, Os, Processor, Target};
use kernarg_abi::user_sgprs::EntryRegisters;
use object::LittleEndian as Le;
use object::elf::{STT_FUNC, SymbolType};

use crate::elf::{Elf, Position};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_ALIASING;

const OS_ABI_HSA: u8 = 64;
const OS_ABI_PAL: u8 = 65;
const OS_ABI_MESA: u8 = 66;
/// `e_ident`'s ABI version is the code object's version less this.
const FIRST_VERSION: u32 = 2;
const R_AMDGPU_REL64: u32 = 5;
/// The type of a Mesa kernel's symbol, which points at a header before the code.
const STT_AMDGPU_HSA_KERNEL: SymbolType = SymbolType(10);
const MESA_HEADER_SIZE: u64 = 256;

/// A relocatable or linked AMDGPU ELF file.
#[derive(Debug)]
pub struct CodeObject<'a> {
    /// What it was compiled for. The processor is [`Processor::unspecified`] if it is newer than this crate.
    pub target: Target,
    /// The code object version. Outside HSA it means nothing.
    pub version: u32,
    /// The target ID in the metadata, such as `gfx942:xnack-`.
    pub metadata_target: Option<String>,
    /// Whether there is a metadata note.
    pub has_metadata: bool,
    /// The kernels, in the order of their descriptors.
    pub kernels: Vec<Kernel<'a>>,
    /// Kernels that the metadata lists and that have no descriptor.
    pub undefined_kernels: Vec<metadata::Kernel<'a>>,
    /// Outside HSA, where nothing marks a kernel as one, every function.
    pub functions: Vec<Function<'a>>,
}

/// An HSA kernel.
#[derive(Debug)]
pub struct Kernel<'a> {
    /// Its symbol, without `.kd`.
    pub name: Cow<'a, str>,
    /// Its descriptor.
    pub descriptor: Descriptor,
    /// Where the descriptor is in the code object.
    pub descriptor_offset: usize,
    /// The registers that the descriptor asks for.
    pub entry: EntryRegisters,
    /// Its entry in the metadata.
    pub metadata: Option<metadata::Kernel<'a>>,
    /// Its code, unless the descriptor points outside the code.
    pub code: Option<Code<'a>>,
}

/// A function outside HSA.
#[derive(Debug)]
pub struct Function<'a> {
    /// Its symbol.
    pub name: Cow<'a, str>,
    /// Its code.
    pub code: Code<'a>,
}

/// The machine code of a kernel, prologue included.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The instructions. Where the symbol has no size, they run to the next kernel or the end of the section.
    pub bytes: &'a [u8],
    /// Where they start in the code object.
    pub offset: usize,
    /// Their address, as a disassembler prints it.
    pub address: u64,
}

impl Kernel<'_> {
    /// The size of the kernarg buffer that the runtime allocates, if anything states it.
    pub fn kernarg_size(&self) -> Option<u64> {
        let in_descriptor = Some(self.descriptor.get(BitField::KERNARG_SIZE)).filter(|&size| size != 0);
        self.metadata.as_ref().and_then(|metadata| metadata.kernarg_segment_size).or(in_descriptor)
    }

    /// The arguments that the metadata lists.
    pub fn args(&self) -> &[metadata::Arg<'_>] {
        self.metadata.as_ref().map_or(&[], |metadata| &metadata.args)
    }
}

impl<'a> CodeObject<'a> {
    /// Reads a code object of version 3 or later. Nothing is judged here: a kernel that makes no sense is read as it is.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let mut object = Self {
            target: target(&elf)?,
            version: u32::from(elf.header.e_ident.abi_version) + FIRST_VERSION,
            metadata_target: None,
            has_metadata: false,
            kernels: Vec::new(),
            undefined_kernels: Vec::new(),
            functions: Vec::new(),
        };
        let mut symbols = SymbolReader { elf: &elf, allowance: bytes.len().saturating_mul(MAX_ALIASING) };
        if object.target.os == Os::Hsa {
            object.kernels = symbols.kernels(object.target.processor)?;
            object.attach_metadata(&elf)?;
        } else {
            object.functions = symbols.functions()?;
        }
        Ok(object)
    }

    /// The target ID, such as `gfx90a:xnack-`. For an unknown processor it is the metadata's.
    pub fn target_id(&self) -> String {
        match &self.metadata_target {
            Some(id) if !self.target.processor.is_specified() => id.clone(),
            _ => self.target.to_string(),
        }
    }

    fn attach_metadata(&mut self, elf: &Elf<'a>) -> Result<()> {
        let mut listed = Vec::new();
        for note in elf.notes(metadata::NOTE_NAME, metadata::NOTE_TYPE)? {
            let metadata = Metadata::from_msgpack(note)
                .map_err(|error| Error::message_pack(elf.offset_of(note), "metadata", error))?;
            self.has_metadata = true;
            let id = metadata.target.as_deref().and_then(|target| Some(target[target.find("gfx")?..].to_owned()));
            self.metadata_target = self.metadata_target.take().or(id);
            listed.extend(metadata.kernels);
        }
        let by_name: HashMap<_, _> =
            self.kernels.iter().enumerate().map(|(index, kernel)| (kernel.name.clone(), index)).collect();
        for entry in listed {
            match entry.symbol.strip_suffix(descriptor::SYMBOL_SUFFIX).and_then(|name| by_name.get(name)) {
                // Of several weak definitions, the linker keeps the first and every note.
                Some(&index) => _ = self.kernels[index].metadata.get_or_insert(entry),
                None => self.undefined_kernels.push(entry),
            }
        }
        Ok(())
    }
}

fn target(elf: &Elf) -> Result<Target> {
    let (ident, flags) = (&elf.header.e_ident, elf.header.e_flags.get(Le).0);
    let os = match ident.os_abi.0 {
        OS_ABI_HSA => Os::Hsa,
        OS_ABI_PAL => Os::Pal,
        OS_ABI_MESA => Os::Mesa,
        _ => Os::Unknown,
    };
    if os == Os::Hsa && ident.abi_version == 0 {
        return Err(Error::unsupported(0, format_args!("code object version {FIRST_VERSION}")));
    }
    let version = CodeObjectVersion::from_elf_abi_version(ident.abi_version);
    // Only version 4 and later can say "either way" of a setting, so those of the others are left open.
    let target = match version {
        Some(_) => Target::from_elf_flags(flags),
        None => Processor::by_elf_flags(flags).map(Target::new),
    };
    let target = target.unwrap_or_else(|| Target::new(Processor::unspecified()));
    Ok(Target { os, code_object: version.unwrap_or_default(), ..target })
}

/// Reads names and code through symbols, of which any number may point at the same bytes.
struct SymbolReader<'e, 'a> {
    elf: &'e Elf<'a>,
    /// How many more bytes may be handed out.
    allowance: usize,
}

impl<'a> SymbolReader<'_, 'a> {
    fn kernels(&mut self, processor: &Processor) -> Result<Vec<Kernel<'a>>> {
        let elf = self.elf;
        let entries = Entries::new(elf)?;
        let mut sizes = HashMap::new();
        let mut found = Vec::new();
        for symbol in elf.symbols() {
            if symbol.raw.st_type() == STT_FUNC {
                let size = sizes.entry(symbol.position).or_default();
                *size = symbol.raw.st_size.get(Le).max(*size);
            } else if let Some(name) =
                self.spend(elf.name(&symbol)?)?.strip_suffix(descriptor::SYMBOL_SUFFIX.as_bytes())
            {
                let (offset, descriptor) = read_descriptor(elf, symbol.position)?;
                found.push((offset, name, descriptor, entries.of(symbol.position, &descriptor)));
            }
        }
        found.sort_by_key(|&(offset, ..)| offset);
        let mut starts: Vec<_> = found.iter().filter_map(|&(.., start)| start).collect();
        starts.sort_unstable();
        let size_at = |start: Position| {
            let next = starts.get(starts.partition_point(|&other| other <= start));
            let gap = next.filter(|next| next.section == start.section).map(|next| next.offset - start.offset);
            sizes.get(&start).copied().filter(|&size| size != 0).or(gap)
        };
        let kernels = found.into_iter().map(|(offset, name, descriptor, start)| {
            Ok(Kernel {
                name: String::from_utf8_lossy(name),
                descriptor,
                descriptor_offset: offset as usize,
                entry: descriptor.entry_registers(processor),
                metadata: None,
                code: start.map(|start| self.code(start, size_at(start))).transpose()?,
            })
        });
        kernels.collect()
    }

    fn functions(&mut self) -> Result<Vec<Function<'a>>> {
        let mut functions = Vec::new();
        for symbol in self.elf.symbols() {
            let header = match symbol.raw.st_type() {
                STT_FUNC => 0,
                STT_AMDGPU_HSA_KERNEL => MESA_HEADER_SIZE,
                _ => continue,
            };
            let start = Position { offset: symbol.position.offset.saturating_add(header), ..symbol.position };
            if self.elf.is_code(start) {
                let name = String::from_utf8_lossy(self.spend(self.elf.name(&symbol)?)?);
                let size = symbol.raw.st_size.get(Le).saturating_sub(header);
                functions.push(Function { name, code: self.code(start, Some(size))? });
            }
        }
        Ok(functions)
    }

    fn code(&mut self, start: Position, size: Option<u64>) -> Result<Code<'a>> {
        let (offset, rest) = self.elf.bytes_at(start);
        let bytes = size.and_then(|size| rest.get(..usize::try_from(size).ok()?)).unwrap_or(rest);
        Ok(Code { bytes: self.spend(bytes)?, offset: offset as usize, address: self.elf.address(start) })
    }

    fn spend(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        self.allowance = self.allowance.checked_sub(bytes.len()).ok_or_else(|| {
            let cause = format_args!("its symbols cover the code object more than {MAX_ALIASING} times");
            Error::limit(self.elf.offset_of(bytes), cause)
        })?;
        Ok(bytes)
    }
}

fn read_descriptor(elf: &Elf, position: Position) -> Result<(u64, Descriptor)> {
    let (offset, rest) = elf.bytes_at(position);
    let (needed, available) = (descriptor::SIZE as u64, rest.len() as u64);
    let truncated = Error { offset, kind: ErrorKind::Truncated { what: "a kernel descriptor", needed, available } };
    Ok((offset, Descriptor(*rest.first_chunk().ok_or(truncated)?)))
}

/// Finds where descriptors point: through a relocation before linking, and by address after it.
struct Entries<'e, 'a> {
    elf: &'e Elf<'a>,
    relocations: HashMap<Position, Position>,
    code_sections: Vec<(u64, usize)>,
}

impl<'e, 'a> Entries<'e, 'a> {
    fn new(elf: &'e Elf<'a>) -> Result<Self> {
        let relocations = elf.relocations(R_AMDGPU_REL64)?.into_iter().collect();
        Ok(Self { elf, relocations, code_sections: elf.code_sections() })
    }

    fn of(&self, position: Position, descriptor: &Descriptor) -> Option<Position> {
        let field = BitField::ENTRY_OFFSET.byte_offset() as u64;
        let start = match self.relocations.get(&Position { offset: position.offset + field, ..position }) {
            // The relocation counts from the field, and the field from the start of the descriptor.
            Some(&target) => Position { offset: target.offset.wrapping_sub(field), ..target },
            None if self.elf.is_relocatable() => {
                Position { offset: position.offset.wrapping_add_signed(descriptor.entry_offset()), ..position }
            }
            None => {
                let address = self.elf.address(position).wrapping_add_signed(descriptor.entry_offset());
                let index = self.code_sections.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
                let (start, section) = self.code_sections[index];
                Position { section, offset: address - start }
            }
        };
        self.elf.is_code(start).then_some(start)
    }
}
