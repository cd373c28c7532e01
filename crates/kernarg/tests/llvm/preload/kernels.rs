//! Random kernels that store whatever they read of the segment, with the bytes that each store must hold.
//!
//! The layout is computed here afresh, so that a wrong rule in `kernarg-abi` cannot hide.

use std::fmt::Write;

use fastrand::Rng;

/// Where the first value is stored, and how far apart the values are.
const OUTPUT: u64 = 0x10_0000;
const STRIDE: u64 = 256;
/// The bytes of the hidden block that reads go to: all that some processor can preload.
const HIDDEN_REACH: u64 = 56;

/// The intrinsics and attributes that the kernels use.
pub const DECLARATIONS: &str = r#"
declare i32 @llvm.amdgcn.workgroup.id.x()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
declare void @llvm.memcpy.p1.p4.i64(ptr addrspace(1), ptr addrspace(4), i64, i1)
attributes #0 = { nounwind }
attributes #1 = { "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" }
"#;

/// Types with their store size and alignment.
const LEAVES: [(&str, u64, u64); 26] = [
    ("i8", 1, 1),
    ("i1", 1, 1),
    ("i16", 2, 2),
    ("half", 2, 2),
    ("bfloat", 2, 2),
    ("<2 x i8>", 2, 2),
    ("i24", 3, 4),
    ("i32", 4, 4),
    ("float", 4, 4),
    ("ptr addrspace(3)", 4, 4),
    ("<2 x half>", 4, 4),
    ("i64", 8, 8),
    ("double", 8, 8),
    ("ptr", 8, 8),
    ("ptr addrspace(1)", 8, 8),
    ("<2 x float>", 8, 8),
    ("<3 x i16>", 6, 8),
    ("i128", 16, 8),
    ("<3 x i32>", 12, 16),
    ("<2 x ptr>", 16, 16),
    ("<3 x i8>", 3, 4),
    ("<4 x i8>", 4, 4),
    ("i48", 6, 8),
    ("<8 x i16>", 16, 16),
    ("<16 x i8>", 16, 16),
    ("<5 x i32>", 20, 32),
];

/// A kernel and what it must do.
pub struct Kernel {
    pub text: String,
    /// The offset and size of each argument.
    pub args: Vec<(u64, u64)>,
    pub stores: Vec<Store>,
}

/// Bytes of the segment that must arrive in memory.
pub struct Store {
    pub address: u64,
    /// Their offset when the workgroup id is 0, and when it is 1.
    pub offsets: [u64; 2],
    pub size: u64,
    /// The bits of each byte that belong to the value.
    pub mask: u8,
}

#[derive(Clone)]
struct Type {
    text: String,
    size: u64,
    align: u64,
    leaves: Vec<Leaf>,
}

#[derive(Clone)]
struct Leaf {
    text: &'static str,
    offset: u64,
    size: u64,
    path: Vec<usize>,
}

fn leaf_type(rng: &mut Rng) -> Type {
    // Small types leave room for more arguments.
    let (text, size, align) = LEAVES[rng.usize(..LEAVES.len()).min(rng.usize(4..2 * LEAVES.len()))];
    let leaves = vec![Leaf { text, offset: 0, size, path: Vec::new() }];
    Type { text: text.into(), size: size.next_multiple_of(align), align, leaves }
}

fn aggregate(rng: &mut Rng, depth: u32) -> Type {
    let member = |rng: &mut Rng| if depth < 2 && rng.u8(..5) == 0 { aggregate(rng, depth + 1) } else { leaf_type(rng) };
    let (is_array, is_packed) = (rng.u8(..4) == 0, rng.u8(..4) == 0);
    let members: Vec<Type> = match is_array {
        true => vec![member(rng); if rng.u8(..8) == 0 { rng.usize(8..40) } else { rng.usize(1..5) }],
        false => (0..rng.usize(1..5)).map(|_| member(rng)).collect(),
    };
    let list = members.iter().map(|member| &*member.text).collect::<Vec<_>>().join(", ");
    let text = match () {
        () if is_array => format!("[{} x {}]", members.len(), members[0].text),
        () if is_packed => format!("<{{ {list} }}>"),
        () => format!("{{ {list} }}"),
    };
    let mut whole = Type { text, size: 0, align: 1, leaves: Vec::new() };
    for (index, member) in members.into_iter().enumerate() {
        let align = if is_packed && !is_array { 1 } else { member.align };
        let start = whole.size.next_multiple_of(align);
        let moved = |leaf: Leaf| Leaf { offset: start + leaf.offset, path: [&[index], &*leaf.path].concat(), ..leaf };
        whole.leaves.extend(member.leaves.into_iter().map(moved));
        (whole.size, whole.align) = (start + member.size, whole.align.max(align));
    }
    whole.size = whole.size.next_multiple_of(whole.align);
    whole
}

/// Bytes that a pointer leads to.
struct Region<'a> {
    pointer: &'a str,
    offset: u64,
    size: u64,
}

struct Writer<'a> {
    rng: &'a mut Rng,
    body: String,
    stores: Vec<Store>,
    values: u32,
}

impl Writer<'_> {
    fn value(&mut self, definition: String) -> String {
        self.values += 1;
        writeln!(self.body, "  %v{} = {definition}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    fn output(&mut self, offsets: [u64; 2], size: u64, mask: u8) -> String {
        let address = OUTPUT + STRIDE * self.stores.len() as u64;
        self.stores.push(Store { address, offsets, size, mask });
        format!("ptr addrspace(1) inttoptr (i64 {address} to ptr addrspace(1))")
    }

    fn store(&mut self, ty: &str, value: &str, offsets: [u64; 2], size: u64) {
        let output = self.output(offsets, size, if ty == "i1" { 1 } else { u8::MAX });
        writeln!(self.body, "  store {ty} {value}, {output}, align 16").unwrap();
    }

    fn store_leaves(&mut self, ty: &Type, value: &str, offset: u64) {
        for leaf in self.some_leaves(ty) {
            let path: String = leaf.path.iter().map(|index| format!(", {index}")).collect();
            let leaf_value = if path.is_empty() {
                value.into()
            } else {
                self.value(format!("extractvalue {} {value}{path}", ty.text))
            };
            self.store(leaf.text, &leaf_value, [offset + leaf.offset; 2], leaf.size);
        }
    }

    fn some_leaves<'t>(&mut self, ty: &'t Type) -> Vec<&'t Leaf> {
        ty.leaves.iter().filter(|_| self.rng.u8(..4) > 0).take(10).collect()
    }

    fn step(&mut self, pointer: &str, bytes: impl std::fmt::Display) -> String {
        self.value(format!("getelementptr inbounds i8, ptr addrspace(4) {pointer}, i64 {bytes}"))
    }

    fn load(&mut self, kind: &str, ty: &str, pointer: &str, offsets: [u64; 2]) -> String {
        // `llc` 19 aborts on some loads of an `i1`.
        if ty == "i1" {
            let byte = self.load(kind, "i8", pointer, offsets);
            return self.value(format!("trunc i8 {byte} to i1"));
        }
        let align = 1 << (offsets[0] | offsets[1] | 16).trailing_zeros();
        self.value(format!("load {kind}{ty}, ptr addrspace(4) {pointer}, align {align}"))
    }

    /// Reads a `byref` struct as a compiler would: by its fields, or whole.
    fn read_fields(&mut self, ty: &Type, region: &Region<'_>) {
        if self.rng.u8(..8) == 0 {
            let whole = self.load("", &ty.text, region.pointer, [region.offset; 2]);
            return self.store_leaves(ty, &whole, region.offset);
        }
        for leaf in self.some_leaves(ty) {
            let path: String = leaf.path.iter().map(|index| format!(", i32 {index}")).collect();
            let at = self.value(format!("getelementptr {}, ptr addrspace(4) {}, i32 0{path}", ty.text, region.pointer));
            let offsets = [region.offset + leaf.offset; 2];
            let value = self.load("", leaf.text, &at, offsets);
            self.store(leaf.text, &value, offsets, leaf.size);
        }
    }

    /// Reads any bytes of `region`, as any type, through an address of any shape.
    fn read_anywhere(&mut self, region: &Region<'_>) {
        let ty = leaf_type(self.rng);
        let Leaf { text, size, .. } = ty.leaves[0];
        let Some(last) = region.size.checked_sub(size) else { return };
        let grain = if self.rng.u8(..6) == 0 { 1 } else { ty.align.min(4) };
        let [first, second] = [(); 2].map(|()| self.rng.u64(..=last) / grain * grain);
        let (at, within) = self.address(region.pointer, first, second);
        let offsets = within.map(|within| region.offset + within);
        if self.rng.u8(..8) == 0 {
            let size = self.rng.u64(1..=(region.size - first.max(second)).min(48));
            let output = self.output(offsets, size, u8::MAX);
            let copy = format!("@llvm.memcpy.p1.p4.i64({output}, ptr addrspace(4) {at}, i64 {size}, i1 false)");
            return writeln!(self.body, "  call void {copy}").unwrap();
        }
        let kind = if self.rng.u8(..20) == 0 { "volatile " } else { "" };
        let value = self.load(kind, text, &at, offsets);
        self.store(text, &value, offsets, size);
    }

    /// An address `first` bytes past `pointer`, or perhaps `second` in workgroup 1.
    fn address(&mut self, pointer: &str, first: u64, second: u64) -> (String, [u64; 2]) {
        let chosen = match self.rng.u8(..12) {
            0 | 1 => {
                let index = self.value(format!("select i1 %first, i64 {first}, i64 {second}"));
                self.step(pointer, index)
            }
            2 => {
                let [a, b] = [first, second].map(|bytes| self.step(pointer, bytes));
                self.value(format!("select i1 %first, ptr addrspace(4) {a}, ptr addrspace(4) {b}"))
            }
            3 => {
                let n = self.values;
                let arms = format!("a{n}:\n  br label %j{n}\nb{n}:\n  br label %j{n}\nj{n}:");
                writeln!(self.body, "  br i1 %first, label %a{n}, label %b{n}\n{arms}").unwrap();
                let index = self.value(format!("phi i64 [ {first}, %a{n} ], [ {second}, %b{n} ]"));
                self.step(pointer, index)
            }
            4 => {
                let (base, bit) = (self.step(pointer, first), self.value("zext i1 %first to i32".into()));
                let (low, high) = (first.min(second), first.max(second));
                let base = self.step(&base, low.wrapping_sub(first).cast_signed());
                let at = self.value(format!("getelementptr [{} x i8], ptr addrspace(4) {base}, i32 {bit}", high - low));
                return (at, [high, low]);
            }
            5 => {
                let base = self.step(pointer, first);
                let gap = second.saturating_sub(first);
                let at = self.value(format!("getelementptr [{gap} x i8], ptr addrspace(4) {base}, i32 %id"));
                return (at, [first, first + gap]);
            }
            _ => {
                let part = self.rng.u64(..=first);
                let base = self.step(pointer, part);
                return (self.step(&base, first - part), [first; 2]);
            }
        };
        (chosen, [first, second])
    }

    /// Adds an argument after the one that ends at `end`. Returns its text, offset and size.
    fn argument(&mut self, name: &str, end: u64) -> (String, u64, u64) {
        let kind = self.rng.u8(..20);
        if kind == 0 {
            let (ty, lanes) = if self.rng.bool() { ("<8 x i1>", 1) } else { ("<16 x i1>", 2) };
            let (offset, bits) =
                (end.next_multiple_of(lanes), self.value(format!("bitcast {ty} {name} to i{}", 8 * lanes)));
            self.store(&format!("i{}", 8 * lanes), &bits, [offset; 2], lanes);
            return (format!("{ty} {name}"), offset, lanes);
        }
        let ty = if kind < 10 { aggregate(self.rng, 0) } else { leaf_type(self.rng) };
        if !(3..10).contains(&kind) {
            let offset = end.next_multiple_of(ty.align);
            self.store_leaves(&ty, name, offset);
            return (format!("{} {name}", ty.text), offset, ty.size);
        }
        let align = if self.rng.u8(..4) == 0 { 1 << self.rng.u32(..6) } else { ty.align };
        let region = Region { pointer: name, offset: end.next_multiple_of(align), size: ty.size };
        self.read_fields(&ty, &region);
        (0..self.rng.u8(..3)).for_each(|_| self.read_anywhere(&region));
        (format!("ptr addrspace(4) byref({}) align {align} {name}", ty.text), region.offset, ty.size)
    }
}

/// The kernel `@k{seed}`.
pub fn kernel(seed: u64) -> Kernel {
    let rng = &mut Rng::with_seed(seed);
    let mut writer = Writer { rng, body: String::new(), stores: Vec::new(), values: 0 };
    let (mut params, mut args, mut end) = (Vec::new(), Vec::new(), 0);
    for index in 0..writer.rng.u8(..6) {
        let (text, offset, size) = writer.argument(&format!("%arg{index}"), end);
        params.push(text);
        args.push((offset, size));
        end = offset + size;
    }
    let reach = if writer.rng.bool() { 24 } else { HIDDEN_REACH };
    let hidden = Region { pointer: "%hidden", offset: end.next_multiple_of(8), size: reach };
    (0..writer.rng.u8(..4)).for_each(|_| writer.read_anywhere(&hidden));
    if writer.rng.u8(..6) == 0 {
        writer.read_anywhere(&Region { pointer: "%segment", offset: 0, size: end });
    }
    let text = format!(
        "define amdgpu_kernel void @k{seed}({}) #{} {{
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = icmp eq i32 %id, 0
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %segment = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
{}  ret void
}}
",
        params.join(", "),
        writer.rng.u8(..2),
        writer.body
    );
    Kernel { text, args, stores: writer.stores }
}
