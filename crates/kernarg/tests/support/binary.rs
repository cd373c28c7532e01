//! Code objects and their containers, built byte by byte so that tests need no compiler.

use std::io::Write;

use kernarg_abi::descriptor::{BitField, Descriptor};
use kernarg_abi::metadata::{self, Arg, Metadata};
use kernarg_abi::prologue::Prologue;
use kernarg_abi::user_sgprs::{EntryRegisters, PreloadWindow};
use kernarg_abi::{Argument, KernelFacts, Target};
use md5::Digest;

/// `s_nop 0` on gfx9.
pub const NOP: u32 = 0xbf80_0000;
/// `s_endpgm` on gfx9.
pub const END: u32 = 0xbf81_0000;
/// `s_trap 2` on gfx9.
pub const TRAP: u32 = 0xbf92_0002;
/// `s_waitcnt lgkmcnt(0)` on gfx9.
pub const WAIT: u32 = 0xbf8c_c07f;
/// The dwords of a prologue.
pub const PROLOGUE_WORDS: usize = 64;

/// `s_load_dword` of `dwords` registers from `sgpr` on, through `s[0:1]`, on gfx9.
pub fn load(sgpr: u32, dwords: u32, offset: u32) -> [u32; 2] {
    [0xc002_0000 | dwords.ilog2() << 18 | sgpr << 6, offset]
}

/// A kernel whose every part can be changed before it is written.
#[derive(Clone)]
pub struct TestKernel {
    /// Its processor.
    pub target: Target,
    /// Its symbol.
    pub name: String,
    /// Its descriptor. The entry offset is added to the right one.
    pub descriptor: Descriptor,
    /// Its metadata.
    pub metadata: Option<metadata::Kernel<'static>>,
    /// Its code.
    pub code: Vec<u32>,
}

impl TestKernel {
    /// A sound kernel `(out, in, n)` with a 20-byte segment, which preloads `dwords` and, on gfx9, loads the others.
    pub fn new(name: &str, target: &str, dwords: u32) -> Self {
        Self::with_arguments(name, target, dwords, vec![Argument::pointer(), Argument::pointer(), Argument::scalar(32)])
    }

    /// The same, with other arguments.
    pub fn with_arguments(name: &str, target: &str, dwords: u32, arguments: Vec<Argument>) -> Self {
        let target = Target::from_shipped_id(target).unwrap();
        let facts = KernelFacts::new(target, arguments);
        let named = ["out", "in", "n"].map(|name| Arg { name: Some(name.into()), ..Arg::default() });
        let metadata = metadata::Kernel::new(name.to_owned().into(), &facts, named);
        let size = metadata.kernarg_segment_size.unwrap();
        let entry = EntryRegisters::new(&facts, PreloadWindow { offset: 0, length: dwords });
        let mut descriptor = Descriptor::new(&target, &entry, size).unwrap();
        descriptor.set_allocated_sgprs(48).unwrap();
        let prologue = Prologue::new(&entry).filter(|_| target.needs_prologue()).map(|it| it.machine_code());
        let prologue = prologue.iter().flat_map(|code| code.as_chunks().0).map(|&word| u32::from_le_bytes(word));
        let loads = (dwords..size as u32 / 4).flat_map(|dword| load(20 + dword % 16, 1, 4 * dword));
        let body = if target.generation() == 9 { loads.chain([END]).collect() } else { vec![0xbfb0_0000] };
        Self {
            target,
            name: name.to_owned(),
            descriptor,
            metadata: Some(metadata),
            code: prologue.chain(body).collect(),
        }
    }

    /// Changes a field of the descriptor.
    pub fn set(&mut self, field: BitField, value: u64) {
        self.descriptor.set(field, value).unwrap();
    }

    /// The metadata, to change it.
    pub fn listed(&mut self) -> &mut metadata::Kernel<'static> {
        self.metadata.as_mut().unwrap()
    }

    /// Replaces the prologue with `words` and padding.
    pub fn set_prologue(&mut self, words: &[u32]) {
        self.code[..PROLOGUE_WORDS].fill(NOP);
        self.code[..words.len()].copy_from_slice(words);
    }

    /// A code object with this kernel alone.
    pub fn object(&self) -> Vec<u8> {
        code_object(std::slice::from_ref(self))
    }
}

/// Little-endian fields, each given as its value and size.
pub fn fields(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, size)| (value as u64).to_le_bytes().into_iter().take(size)).collect()
}

fn pad(bytes: &mut Vec<u8>, align: usize) {
    bytes.resize(bytes.len().next_multiple_of(align), 0);
}

const SECTION_ALIGN: usize = 256;

/// An ELF file whose sections, each a name, a type and contents, are at addresses equal to their offsets.
fn elf(machine: usize, os_abi: [u8; 2], flags: usize, sections: &[(&str, usize, &[u8])]) -> Vec<u8> {
    let mut names = vec![0];
    sections.iter().for_each(|(name, ..)| write!(names, "{name}\0").unwrap());
    let (mut file, mut table, mut name_offset) = (vec![0; 64], vec![0; 64], 1);
    for (index, &(name, kind, contents)) in sections.iter().chain([&("", 3, &names[..])]).enumerate() {
        pad(&mut file, SECTION_ALIGN);
        let (at, flags) = (file.len(), if name == ".text" { 6 } else { 2 });
        let name_at = if name.is_empty() { 0 } else { name_offset };
        // A symbol table's names are in the section after it.
        let link = if kind == 2 { index + 2 } else { 0 };
        table.extend(fields(&[(name_at, 4), (kind, 4), (flags, 8), (at, 8), (at, 8), (contents.len(), 8), (link, 8)]));
        table.extend(fields(&[(4, 8), (0, 8)]));
        name_offset += name.len() + 1;
        file.extend(contents);
    }
    pad(&mut file, 8);
    let count = sections.len() + 2;
    let header = [
        [b"\x7fELF\x02\x01\x01", &os_abi[..], &[0; 7]].concat(),
        fields(&[(3, 2), (machine, 2), (1, 4), (0, 8), (0, 8), (file.len(), 8), (flags, 4)]),
        fields(&[(64, 2), (0, 4), (64, 2), (count, 2), (count - 1, 2)]),
    ];
    file[..64].copy_from_slice(&header.concat());
    [file, table].concat()
}

/// A linked code object of version 6, for the target of the first kernel.
pub fn code_object(kernels: &[TestKernel]) -> Vec<u8> {
    let target = kernels[0].target;
    let text_address = SECTION_ALIGN + (64 * kernels.len()).next_multiple_of(SECTION_ALIGN);
    let (mut descriptors, mut text, mut symbols, mut names) = (Vec::new(), Vec::new(), vec![0; 24], vec![0]);
    for kernel in kernels {
        pad(&mut text, SECTION_ALIGN);
        let (descriptor_at, code_at) = (SECTION_ALIGN + descriptors.len(), text_address + text.len());
        let mut descriptor = kernel.descriptor;
        let distance = descriptor.get(BitField::ENTRY_OFFSET).wrapping_add((code_at - descriptor_at) as u64);
        descriptor.set(BitField::ENTRY_OFFSET, distance).unwrap();
        descriptors.extend(descriptor.0);
        text.extend(kernel.code.iter().flat_map(|word| word.to_le_bytes()));
        for (suffix, info, section, address, size) in
            [(".kd", 0x11, 1, descriptor_at, 64), ("", 0x12, 2, code_at, 4 * kernel.code.len())]
        {
            symbols.extend(fields(&[(names.len(), 4), (info, 2), (section, 2), (address, 8), (size, 8)]));
            write!(names, "{}{suffix}\0", kernel.name).unwrap();
        }
    }
    let listed: Vec<_> = kernels.iter().filter_map(|kernel| kernel.metadata.clone()).collect();
    let mut note = Vec::new();
    if !listed.is_empty() {
        let contents = Metadata { version: Some([1, 2]), target: None, kernels: listed }.to_msgpack();
        note = [&fields(&[(7, 4), (contents.len(), 4), (32, 4)])[..], b"AMDGPU\0\0", &contents].concat();
        pad(&mut note, 4);
    }
    let setting = |on: Option<bool>| on.map_or(1, |on| 2 + usize::from(on));
    let flags = usize::from(target.processor.elf_machine) | setting(target.xnack) << 8 | setting(target.sramecc) << 10;
    let sections: [(_, _, &[u8]); _] = [
        (".rodata", 1, &descriptors),
        (".text", 1, &text),
        (".note", 7, &note),
        (".symtab", 2, &symbols),
        (".strtab", 3, &names),
    ];
    elf(224, [64, 4], flags, &sections)
}

/// An x86-64 library with these sections.
pub fn host_library(sections: &[(&str, &[u8])]) -> Vec<u8> {
    elf(62, [0, 0], 0, &sections.iter().map(|&(name, contents)| (name, 1, contents)).collect::<Vec<_>>())
}

/// A plain offload bundle with an empty host entry and an entry for each target ID.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    const HEADER_SIZE: usize = 4096;
    let mut header = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &fields(&[(entries.len() + 1, 8)])].concat();
    let labelled = entries.iter().map(|&(id, contents)| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), contents));
    let mut body: Vec<u8> = Vec::new();
    for (label, contents) in [("host-x86_64-unknown-linux-gnu-".to_owned(), &[][..])].into_iter().chain(labelled) {
        header.extend(fields(&[(HEADER_SIZE + body.len(), 8), (contents.len(), 8), (label.len(), 8)]));
        header.extend(label.as_bytes());
        body.extend(contents);
    }
    pad(&mut header, HEADER_SIZE);
    [header, body].concat()
}

/// A compression method of a bundle, by its number.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// zlib.
    Zlib,
    /// zstd.
    Zstd,
}

/// A compressed bundle of version 1, 2 or 3.
pub fn compressed(version: usize, method: Method, plain: &[u8]) -> Vec<u8> {
    let packed = match method {
        Method::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
        }
        Method::Zstd => zstd::bulk::compress(plain, 1).unwrap(),
    };
    let sizes = match version {
        1 => fields(&[(plain.len(), 4)]),
        2 => fields(&[(24 + packed.len(), 4), (plain.len(), 4)]),
        _ => fields(&[(32 + packed.len(), 8), (plain.len(), 8)]),
    };
    [b"CCOB", &fields(&[(version, 2), (method as usize, 2)])[..], &sizes, &md5::Md5::digest(plain)[..8], &packed]
        .concat()
}

/// Containers one after another, as a linker joins them.
pub fn in_a_row(containers: &[Vec<u8>]) -> Vec<u8> {
    containers.iter().fold(Vec::new(), |mut row, container| {
        pad(&mut row, 4096);
        [row, container.clone()].concat()
    })
}

/// An LLVM offload binary of version 1 or 2, with one image.
pub fn offload_binary(version: usize, processor: &str, image: &[u8]) -> Vec<u8> {
    const STRINGS: usize = 128;
    const IMAGE: usize = 256;
    let mut file = b"\x10\xff\x10\xad".to_vec();
    file.extend(fields(&[(version, 4), (IMAGE + image.len(), 8), (32, 8), (if version == 1 { 40 } else { 1 }, 8)]));
    file.extend(fields(&[(1, 2), (1, 2), (0, 4), (72, 8), (2, 8), (IMAGE, 8), (image.len(), 8)]));
    let mut strings = Vec::new();
    for (key, value) in [("triple", "amdgcn-amd-amdhsa"), ("arch", processor)] {
        let key_at = STRINGS + strings.len();
        file.extend(fields(&[(key_at, 8), (key_at + key.len() + 1, 8), (value.len(), 8 * (version - 1))]));
        write!(strings, "{key}\0{value}\0").unwrap();
    }
    file.resize(STRINGS, 0);
    file.extend(strings);
    file.resize(IMAGE, 0);
    [&file, image].concat()
}

/// A static archive. Names have at most 15 bytes.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        writeln!(file, "{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", format!("{name}/"), 0, 0, 0, 644, contents.len()).unwrap();
        file.extend(*contents);
        pad(&mut file, 2);
    }
    file
}

/// A zip file of deflated members.
pub fn wheel(members: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for (name, contents) in members {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
        let packed = encoder.write_all(contents).and_then(|()| encoder.finish()).unwrap();
        let mut crc = flate2::Crc::new();
        crc.update(contents);
        let sizes = fields(&[(crc.sum() as usize, 4), (packed.len(), 4), (contents.len(), 4), (name.len(), 4)]);
        let common = [fields(&[(20, 2), (0, 2), (8, 2), (0, 2), (0x21, 2)]), sizes].concat();
        let place = fields(&[(0, 6), (0, 4), (file.len(), 4)]);
        directory.extend([b"PK\x01\x02\x14\x00", &common[..], &place, name.as_bytes()].concat());
        file.extend([b"PK\x03\x04", &common[..], name.as_bytes(), &packed].concat());
    }
    let end = fields(&[(0, 4), (members.len(), 2), (members.len(), 2), (directory.len(), 4), (file.len(), 4), (0, 2)]);
    [&file[..], &directory, b"PK\x05\x06", &end].concat()
}

/// A `.kpack` with the code object of one library for one processor.
pub fn kpack(is_compressed: bool, processor: &str, object: &[u8]) -> Vec<u8> {
    let text = |text: &str| [&[0xa0 + text.len() as u8], text.as_bytes()].concat();
    let number = |value: usize| [&[0xce], &(value as u32).to_be_bytes()[..]].concat();
    let map = |entries: &[(&str, Vec<u8>)]| {
        let pairs = entries.iter().flat_map(|(key, value)| [text(key), value.clone()].concat());
        [0x80 + entries.len() as u8].into_iter().chain(pairs).collect::<Vec<u8>>()
    };
    let (scheme, blob, place) = if is_compressed {
        let frame = zstd::bulk::compress(object, 1).unwrap();
        ("zstd-per-kernel", [fields(&[(1, 4), (frame.len(), 4)]), frame].concat(), ("zstd_offset", number(64)))
    } else {
        let blobs = [vec![0x91], map(&[("offset", number(64)), ("size", number(object.len()))])].concat();
        ("none", object.to_vec(), ("blobs", blobs))
    };
    let entry = map(&[("type", text("hsaco")), ("ordinal", number(0)), ("original_size", number(object.len()))]);
    let toc = map(&[("lib/libops.so#0", map(&[(processor, entry)]))]);
    let contents = map(&[("format_version", number(1)), ("toc", toc), ("compression_scheme", text(scheme)), place]);
    [&b"KPAK"[..], &fields(&[(1, 4), (64 + blob.len(), 8)]), &[0; 48], &blob, &contents].concat()
}
