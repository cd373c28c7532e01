//! The parts of a little-endian ELF64 file that a code object uses, with errors that carry offsets.

use std::fmt::Display;

use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};
use object::{LittleEndian as Le, SectionIndex, SymbolIndex};

use crate::error::{Error, Result};
use crate::reader::slice;

type Header = FileHeader64<Le>;

/// Whether `bytes` start with the header of an ELF file for an AMD GPU.
pub fn is_amdgpu(bytes: &[u8]) -> bool {
    let machine = bytes.get(std::mem::offset_of!(Header, e_machine)..).unwrap_or_default();
    bytes.starts_with(&elf::ELFMAG) && machine.starts_with(&elf::EM_AMDGPU.0.to_le_bytes())
}

/// Locates a failure to read a file's header or section table, which is nearly always truncation.
pub fn table_error(bytes: &[u8], cause: impl Display) -> Error {
    if let Err(error) = slice(bytes, 0, size_of::<Header>() as u64, "the ELF header") {
        return error;
    }
    let Ok(header) = Header::parse(bytes) else { return Error::corrupt(0, "file header", cause) };
    let (offset, size) = (header.e_shoff(Le), u64::from(header.e_shnum(Le)) * u64::from(header.e_shentsize(Le)));
    let truncation = slice(bytes, offset, size, "the section table").err();
    truncation.unwrap_or_else(|| Error::corrupt(offset, "section table", cause))
}

/// A position in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub section: usize,
    pub offset: u64,
}

/// A defined symbol.
pub struct Symbol<'a> {
    pub raw: &'a Sym64<Le>,
    pub position: Position,
}

pub struct Elf<'a> {
    bytes: &'a [u8],
    pub header: &'a Header,
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(bytes).map_err(|cause| table_error(bytes, cause))?;
        if !is_amdgpu(bytes) {
            return Err(Error::corrupt(0, "code object", "the ELF file is not for an AMD GPU"));
        }
        let sections = header.sections(Le, bytes).map_err(|cause| table_error(bytes, cause))?;
        if sections.is_empty() {
            return Err(Error::unsupported(0, "a code object without section headers"));
        }
        let mut elf = Self { bytes, header, sections, symbols: SymbolTable::default() };
        for section in sections.iter() {
            elf.contents(section)?;
        }
        let find = |kind| sections.enumerate().find(|(_, section)| section.sh_type(Le) == kind);
        if let Some((index, section)) = find(elf::SHT_SYMTAB).or_else(|| find(elf::SHT_DYNSYM)) {
            elf.symbols = SymbolTable::parse(Le, bytes, &sections, index, section)
                .map_err(|cause| Error::corrupt(section.sh_offset(Le), "symbol table", cause))?;
        }
        Ok(elf)
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.e_type(Le) == elf::ET_REL
    }

    /// Where `part`, a slice of the file, starts.
    pub fn offset_of(&self, part: &[u8]) -> u64 {
        part.as_ptr().addr().saturating_sub(self.bytes.as_ptr().addr()) as u64
    }

    /// The contents of the notes of one kind. Linking keeps the note of every object.
    pub fn notes(&self, name: &[u8], kind: u32) -> Result<Vec<&'a [u8]>> {
        let mut found = Vec::new();
        let mut read = 0;
        for section in self.sections.iter() {
            let corrupt = |cause: &dyn Display| Error::corrupt(section.sh_offset(Le), "note section", cause);
            let Some(notes) = section.notes(Le, self.bytes).map_err(|cause| corrupt(&cause))? else { continue };
            read += section.sh_size(Le);
            if read > self.bytes.len() as u64 {
                return Err(corrupt(&"it overlaps another"));
            }
            for note in notes {
                let note = note.map_err(|cause| corrupt(&cause))?;
                if note.name() == name && note.n_type(Le).0 == kind {
                    found.push(note.desc());
                }
            }
        }
        Ok(found)
    }

    /// The symbols that lie in a section.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'a>> {
        self.symbols.enumerate().filter_map(|(index, _)| self.symbol(index))
    }

    pub fn name(&self, symbol: &Symbol) -> Result<&'a [u8]> {
        let name = self.symbols.symbol_name(Le, symbol.raw);
        name.map_err(|cause| Error::corrupt(self.offset_of(object::bytes_of(symbol.raw)), "symbol", cause))
    }

    /// The file offset of a position, and the bytes from there to the end of its section.
    pub fn bytes_at(&self, position: Position) -> (u64, &'a [u8]) {
        let Some(section) = self.section(position.section) else { return (0, &[]) };
        let rest = self.contents(section).ok().and_then(|bytes| bytes.get(usize::try_from(position.offset).ok()?..));
        (section.sh_offset(Le).saturating_add(position.offset), rest.unwrap_or_default())
    }

    /// The address of a position, which in a relocatable file is its offset.
    pub fn address(&self, position: Position) -> u64 {
        self.section(position.section).map_or(0, |section| section.sh_addr(Le)).wrapping_add(position.offset)
    }

    pub fn is_code(&self, position: Position) -> bool {
        let flags = self.section(position.section).map(|section| section.sh_flags(Le));
        flags.is_some_and(|flags| flags.contains(elf::SHF_EXECINSTR)) && !self.bytes_at(position).1.is_empty()
    }

    /// The start of each section of code, by address.
    pub fn code_sections(&self) -> Vec<(u64, usize)> {
        let starts = (0..self.sections.len()).map(|section| Position { section, offset: 0 });
        let mut code: Vec<_> =
            starts.filter(|&start| self.is_code(start)).map(|start| (self.address(start), start.section)).collect();
        code.sort_unstable();
        code
    }

    /// The relocations of one kind in a relocatable file: where each applies, and its symbol plus its addend.
    pub fn relocations(&self, kind: u32) -> Result<Vec<(Position, Position)>> {
        let mut found = Vec::new();
        let mut read = 0;
        for section in self.sections.iter().filter(|_| self.is_relocatable()) {
            let corrupt = |cause: &dyn Display| Error::corrupt(section.sh_offset(Le), "relocation section", cause);
            let Some((relocations, _)) = section.rela(Le, self.bytes).map_err(|cause| corrupt(&cause))? else {
                continue;
            };
            read += section.sh_size(Le);
            if read > self.bytes.len() as u64 {
                return Err(corrupt(&"it overlaps another"));
            }
            for relocation in relocations.iter().filter(|relocation| relocation.r_type(Le, false).0 == kind) {
                let Some(symbol) = self.symbol(SymbolIndex(relocation.r_sym(Le, false) as usize)) else { continue };
                let offset = symbol.position.offset.wrapping_add_signed(relocation.r_addend.get(Le));
                let site = Position { section: section.sh_info(Le) as usize, offset: relocation.r_offset.get(Le) };
                found.push((site, Position { offset, ..symbol.position }));
            }
        }
        Ok(found)
    }

    fn symbol(&self, index: SymbolIndex) -> Option<Symbol<'a>> {
        let raw = self.symbols.symbol(index).ok()?;
        let section = self.symbols.symbol_section(Le, raw, index).ok()??.0;
        let base = if self.is_relocatable() { 0 } else { self.address(Position { section, offset: 0 }) };
        Some(Symbol { raw, position: Position { section, offset: raw.st_value.get(Le).wrapping_sub(base) } })
    }

    fn section(&self, index: usize) -> Option<&'a SectionHeader64<Le>> {
        self.sections.section(SectionIndex(index)).ok()
    }

    fn contents(&self, section: &SectionHeader64<Le>) -> Result<&'a [u8]> {
        let range = section.file_range(Le).filter(|&(_, size)| size != 0 && section.sh_type(Le) != elf::SHT_NULL);
        range.map_or(Ok(&[]), |(offset, size)| slice(self.bytes, offset, size, "a section"))
    }
}
