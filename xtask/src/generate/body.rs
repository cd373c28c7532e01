//! Random function bodies, with structured control flow.

use std::fmt::Write;

use fastrand::Rng;

use super::types::{CONSTANT, GLOBAL, LOCAL};
use super::{Options, chance, pick};

pub const GLOBALS: &str = "@sink = addrspace(1) global [8192 x i8] zeroinitializer, align 64\n\
    @tile0 = internal addrspace(3) global [16 x i32] poison, align 4\n\
    @tile1 = internal addrspace(3) global [16 x i32] poison, align 4\n";

const IDS: [&str; 6] =
    ["workitem.id.x", "workitem.id.y", "workitem.id.z", "workgroup.id.x", "workgroup.id.y", "workgroup.id.z"];

/// The offsets and types of the hidden arguments that can be preloaded, and of some that cannot.
const PRELOADABLE: [(u32, &str); 9] =
    [(0, "i32"), (4, "i32"), (8, "i32"), (12, "i16"), (14, "i16"), (16, "i16"), (18, "i16"), (20, "i16"), (22, "i16")];
const OTHER_HIDDEN: [(u32, &str); 8] =
    [(40, "i64"), (64, "i16"), (80, "i64"), (88, "i64"), (96, "i64"), (104, "i64"), (112, "i64"), (200, "i64")];

const DEEPEST_NESTING: u32 = 3;
/// Operands are among this many latest values.
const RECENT_VALUES: usize = 8;

/// The declarations of everything that a body may call.
pub fn declarations() -> String {
    let pointers = ["implicitarg", "dispatch", "queue"].map(|name| format!("{CONSTANT} @llvm.amdgcn.{name}.ptr()"));
    let ids = IDS.map(|name| format!("i32 @llvm.amdgcn.{name}()"));
    let others = ["i64 @llvm.amdgcn.dispatch.id()", "i32 @external(i32)"].map(String::from);
    pointers.iter().chain(&ids).chain(&others).map(|signature| format!("declare {signature}\n")).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Statement {
    Arithmetic,
    Id,
    Hidden,
    Call,
    Packet,
    Lds,
    Stack,
    ExternalCall,
    Agpr,
}

/// How many bodies in a hundred may use each kind of statement. Few use all, so that their needs differ.
const REPERTOIRE: [(Statement, u8); 9] = [
    (Statement::Arithmetic, 100),
    (Statement::Id, 70),
    (Statement::Hidden, 60),
    (Statement::Call, 25),
    (Statement::Packet, 20),
    (Statement::Lds, 20),
    (Statement::Stack, 15),
    (Statement::ExternalCall, 5),
    (Statement::Agpr, 5),
];

pub struct Body<'a> {
    /// The blocks so far; the last has no terminator.
    pub text: String,
    rng: Rng,
    callees: &'a [String],
    repertoire: Vec<Statement>,
    /// The `i32` values that dominate the end of the text. Some are uniform and some divergent.
    values: Vec<String>,
    block: String,
    names: u32,
}

impl<'a> Body<'a> {
    pub fn new(mut rng: Rng, callees: &'a [String], options: &Options) -> Self {
        let allowed = REPERTOIRE.into_iter().filter(|&(statement, _)| options.agprs || statement != Statement::Agpr);
        let repertoire: Vec<_> = allowed.filter(|&(_, odds)| chance(&mut rng, odds)).map(|entry| entry.0).collect();
        let mut text = String::from("entry:\n");
        if repertoire.contains(&Statement::Stack) {
            text += "  %frame = alloca [8 x i32], align 4, addrspace(5)\n";
        }
        Self { text, rng, callees, repertoire, values: vec!["1".into()], block: "entry".into(), names: 0 }
    }

    pub fn any_value(&mut self) -> String {
        self.values[self.rng.usize(self.values.len().saturating_sub(RECENT_VALUES)..self.values.len())].clone()
    }

    /// Stores a value so that it stays alive, and offers it to later statements if it is an `i32`.
    pub fn keep(&mut self, ty: &str, value: &str) {
        self.emit(&format!("store volatile {ty} {value}, {GLOBAL} @sink"));
        self.values.extend((ty == "i32").then(|| value.to_owned()));
    }

    pub fn load(&mut self, ty: &str, pointer_type: &str, base: &str, offset: &str, is_volatile: bool) {
        let address = match offset {
            "0" => base.to_owned(),
            _ => self.define(&format!("getelementptr inbounds i8, {pointer_type} {base}, i32 {offset}")),
        };
        let volatile = if is_volatile { "volatile " } else { "" };
        self.define_and_keep(ty, &format!("load {volatile}{ty}, {pointer_type} {address}"));
    }

    /// Adds `count` statements, counting those inside branches and loops.
    pub fn statements(&mut self, mut count: usize, depth: u32) {
        while count > 0 {
            count -= 1;
            if depth < DEEPEST_NESTING && chance(&mut self.rng, 20) {
                let inner = self.rng.usize(..=count.min(12));
                if chance(&mut self.rng, 65) {
                    self.diamond(inner, depth + 1)
                } else {
                    self.counted_loop(inner, depth + 1)
                }
                count -= inner;
            } else {
                self.simple_statement();
            }
        }
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn emit(&mut self, instruction: &str) {
        _ = writeln!(self.text, "  {instruction}");
    }

    fn define(&mut self, instruction: &str) -> String {
        let name = self.fresh("%v");
        self.emit(&format!("{name} = {instruction}"));
        name
    }

    fn define_and_keep(&mut self, ty: &str, instruction: &str) {
        let value = self.define(instruction);
        self.keep(ty, &value);
    }

    fn start_block(&mut self, label: &str) {
        _ = writeln!(self.text, "{label}:");
        label.clone_into(&mut self.block);
    }

    fn simple_statement(&mut self) {
        let (a, b) = (self.any_value(), self.any_value());
        match pick(&mut self.rng, &self.repertoire) {
            Statement::Arithmetic => {
                let operation = pick(&mut self.rng, &["add", "sub", "mul", "xor", "or"]);
                let result = self.define(&format!("{operation} i32 {a}, {b}"));
                self.values.push(result);
            }
            Statement::Id => {
                let id = pick(&mut self.rng, &IDS);
                self.define_and_keep("i32", &format!("call i32 @llvm.amdgcn.{id}()"));
            }
            Statement::Hidden => self.hidden_load(),
            Statement::Call => {
                let callee = &self.callees[self.rng.usize(..self.callees.len())];
                self.define_and_keep("i32", &format!("call i32 {callee}(i32 {a})"));
            }
            Statement::Packet => {
                match pick(&mut self.rng, &["dispatch.ptr", "dispatch.ptr", "queue.ptr", "dispatch.id"]) {
                    "dispatch.id" => self.define_and_keep("i64", "call i64 @llvm.amdgcn.dispatch.id()"),
                    pointer => {
                        let base = self.define(&format!("call {CONSTANT} @llvm.amdgcn.{pointer}()"));
                        self.load("i32", CONSTANT, &base, "12", false);
                    }
                }
            }
            Statement::Lds => {
                let tile = pick(&mut self.rng, &["@tile0", "@tile1"]);
                self.store_and_reload(LOCAL, tile, &a, &b);
            }
            Statement::Stack if self.rng.bool() => self.store_and_reload("ptr addrspace(5)", "%frame", &a, &b),
            Statement::Stack => {
                let flat = self.define("addrspacecast ptr addrspace(5) %frame to ptr");
                self.store_and_reload("ptr", &flat, &a, &b);
            }
            Statement::ExternalCall => self.define_and_keep("i32", &format!("call i32 @external(i32 {a})")),
            Statement::Agpr => {
                let constraints = pick(&mut self.rng, &["a", "{a3}", "a,~{a7}"]);
                self.emit(&format!("call void asm sideeffect \"; use $0\", \"{constraints}\"(i32 {a})"));
            }
        }
    }

    fn store_and_reload(&mut self, pointer_type: &str, base: &str, value: &str, index: &str) {
        self.emit(&format!("store volatile i32 {value}, {pointer_type} {base}"));
        let offset = self.define(&format!("and i32 {index}, 28"));
        self.load("i32", pointer_type, base, &offset, false);
    }

    /// Loads a hidden argument, now and then with the wrong type or offset.
    fn hidden_load(&mut self) {
        let rng = &mut self.rng;
        let (mut offset, mut ty) = if chance(rng, 80) { pick(rng, &PRELOADABLE) } else { pick(rng, &OTHER_HIDDEN) };
        if chance(rng, 15) {
            (offset, ty) =
                (offset + pick(rng, &[0, 0, 1, 2]), pick(rng, &["i8", "i16", "i32", "i64", "float", "<2 x i16>"]));
        }
        let is_volatile = chance(rng, 5);
        let base = self.define(&format!("call {CONSTANT} @llvm.amdgcn.implicitarg.ptr()"));
        self.load(ty, CONSTANT, &base, &offset.to_string(), is_volatile);
    }

    /// An `if` and an `else` that meet in a phi.
    fn diamond(&mut self, count: usize, depth: u32) {
        let [yes, no, join] = ["then", "else", "join"].map(|prefix| self.fresh(prefix));
        let (value, bound) = (self.any_value(), self.rng.u8(2..64));
        let condition = self.define(&format!("icmp ult i32 {value}, {bound}"));
        self.emit(&format!("br i1 {condition}, label %{yes}, label %{no}"));
        let incoming = [(yes, count.div_ceil(2)), (no, count / 2)].map(|(label, share)| {
            let dominating = self.values.len();
            self.start_block(&label);
            self.statements(share, depth);
            self.emit(&format!("br label %{join}"));
            let edge = format!("[ {}, %{} ]", self.any_value(), self.block);
            self.values.truncate(dominating);
            edge
        });
        self.start_block(&join);
        self.define_and_keep("i32", &format!("phi i32 {}", incoming.join(", ")));
    }

    /// A loop whose counter is also used after it.
    fn counted_loop(&mut self, count: usize, depth: u32) {
        let [header, latch, exit, next] = ["loop", "latch", "exit", "%next"].map(|prefix| self.fresh(prefix));
        let (bound, before) = (self.any_value(), self.block.clone());
        self.emit(&format!("br label %{header}"));
        self.start_block(&header);
        let counter = self.define(&format!("phi i32 [ 0, %{before} ], [ {next}, %{latch} ]"));
        self.values.push(counter.clone());
        self.statements(count, depth);
        self.emit(&format!("br label %{latch}"));
        self.start_block(&latch);
        self.emit(&format!("{next} = add i32 {counter}, 1"));
        let again = self.define(&format!("icmp ult i32 {next}, {bound}"));
        self.emit(&format!("br i1 {again}, label %{header}, label %{exit}"));
        self.start_block(&exit);
        self.keep("i32", &next);
    }
}
