//! A device compile, taken apart: the compiler optimises, `preload` rewrites, and the same compiler generates code.

use std::ffi::OsStr;
use std::path::Path;

use hashbrown::HashSet;
use kernarg_abi::Target;
use kernarg_abi::target::{LlvmVersion, Triple};
use kernarg_ir::{Body, Global, InstData, Module, Op, Param, Type, bitcode};

use super::job::{Job, Printed, starts_with};
use super::request::is_stream;
use super::{Obstacle, Runner};
use crate::input::Source;
use crate::{facts, files, preload, toolchain};

/// Flags with a value that the first half has acted on, and that the second would act on again.
const SPENT_FLAGS: [&str; 10] = [
    "-D",
    "-U",
    "-dependency-file",
    "-header-include-file",
    "-imacros",
    "-include",
    "-include-pch",
    "-mlink-bitcode-file",
    "-mlink-builtin-bitcode",
    "-serialize-diagnostic-file",
];

/// How the flags without a value start that are spent likewise.
const SPENT_SWITCHES: [&str; 3] = ["-H", "-debug-info-kind=", "-ftime-trace"];

/// The flags that name the code generator's other outputs.
const SIDE_OUTPUTS: [&str; 2] = ["-split-dwarf-output", "-stack-usage-file"];

/// Flags of a device compile, each with why it is then left alone.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("-emit-llvm", "the command stops before code generation; run `kernarg preload` on its output"),
    ("-fopenmp-is-target-device", "OpenMP's kernels get their final form only in the linker"),
    ("-flto=thin", "ThinLTO needs a summary of the module, which kernarg does not write"),
    ("-opt-record-file", "-fsave-optimization-record needs the optimiser and the code generator in one process"),
];

/// What a device compile writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Object,
    Assembly,
    /// The linker optimises it again and generates the code: `-fgpu-rdc`, and the new offload driver.
    Bitcode,
}

impl Product {
    /// The front end's flag for it.
    fn action(self) -> &'static str {
        match self {
            Self::Object => "-emit-obj",
            Self::Assembly => "-S",
            Self::Bitcode => "-emit-llvm-bc",
        }
    }

    /// Fails if the code object would need a repair, and is out of reach.
    pub fn ensure_supported(self, llvm: LlvmVersion) -> Result<(), Obstacle> {
        if self == Self::Object || llvm.has_loading_prologue() && llvm.allocates_unused_preloads() {
            return Ok(());
        }
        Err(Obstacle::Mode(
            "this LLVM's preloading kernels need repairs, and -fgpu-rdc, -S, -save-temps and --offload-new-driver \
             leave no code object to make them in",
        ))
    }
}

/// For each job, its product if it is a device compile that could preload.
pub fn products(jobs: &[Job]) -> Result<Vec<Option<Product>>, Obstacle> {
    let products = jobs.iter().map(|job| product(job, jobs)).collect::<Result<Vec<_>, _>>()?;
    if products.iter().any(Option::is_some) {
        if jobs.iter().filter_map(Job::source).any(is_stream) {
            return Err(Obstacle::Mode("the source comes from a pipe, and may have to be read twice"));
        }
    } else if jobs.iter().any(|job| triple(job) == Some("spirv64-amd-amdhsa") && job.has(Product::Bitcode.action())) {
        return Err(Obstacle::Mode("SPIR-V is compiled only when the program runs"));
    }
    Ok(products)
}

fn product(job: &Job, jobs: &[Job]) -> Result<Option<Product>, Obstacle> {
    let target = job.value("-target-cpu").and_then(|cpu| Target::from_id(cpu.to_str()?).ok());
    let can_preload = triple(job).and_then(Triple::parse).is_some() && target.is_some_and(|it| it.can_preload());
    // With -save-temps, the last of several jobs is the one that optimises.
    if !can_preload || jobs.iter().any(|later| later.source() == job.output()) {
        return Ok(None);
    }
    let product = [Product::Object, Product::Assembly, Product::Bitcode].into_iter().find(|it| job.has(it.action()));
    let compiles = product.is_some() || job.has("-emit-llvm");
    match UNSUPPORTED.iter().find(|(flag, _)| compiles && job.has(flag)) {
        Some((_, why)) => Err(Obstacle::Mode(why)),
        None => Ok(product),
    }
}

/// What a run of the front end compiles for.
fn triple(job: &Job) -> Option<&str> {
    job.source().and(job.value("-triple"))?.to_str()
}

impl Runner<'_> {
    /// Does what `job` does, with preloading.
    pub(super) fn compile(&mut self, job: &Job, product: Product) -> Result<Printed, Obstacle> {
        let job = job.clone().without(is_preload_count);
        let output = job.output().ok_or(Obstacle::Mode("the device compile names no output"))?;
        let text = |flag| job.value(flag).unwrap_or_default().display();
        let name = format!("{} for {}", text("-main-file-name"), text("-target-cpu"));
        let [ir, object] = ["device.bc", "device.o"].map(|name| self.folder.join(name));

        // The order of a value's uses steers the code generator.
        let optimise = job.clone().replacing(product.action(), &[Product::Bitcode.action(), "-emit-llvm-uselists"]);
        let mut printed = self.execute(&optimise.setting("-o", &ir))?;
        let mut module = Source::new(&name, &files::read(&ir)?).load()?;
        let outcome = preload::preload(&mut module, &self.preload_options(product))?;
        if outcome.changed() > 0 {
            write_bitcode(&ir, &module)?;
        }

        let generate = code_generator(&job, &ir)?;
        if product == Product::Bitcode {
            write(output, &files::read(&ir)?)?;
        } else {
            let generated = self.execute(&generate.clone().setting("-o", &object))?;
            printed = self.joined(printed, generated, &job)?;
            let code = files::read(&object)?;
            match product == Product::Object && outcome.changed() > 0 {
                true => write(output, &toolchain::verify(&name, &code, &outcome)?.bytes)?,
                false => write(output, &code)?,
            }
        }
        if product != Product::Object && outcome.changed() > 0 {
            // The real code object is made later or never. Whether the compiler takes the signatures as predicted
            // shows with empty bodies too, at a small part of the cost.
            write_bitcode(&ir, &without_code(module))?;
            let generate = generate.replacing(product.action(), &[Product::Object.action()]).without(is_side_output);
            self.execute(&generate.setting("-o", &object))?;
            toolchain::verify(&name, &files::read(&object)?, &outcome)?;
        }
        self.built.outcomes.push((name, outcome));
        Ok(printed)
    }

    /// What `job` has to print, given what its two halves did.
    fn joined(&self, mut optimised: Printed, generated: Printed, job: &Job) -> Result<Printed, Obstacle> {
        let (said, more) = (String::from_utf8_lossy(&optimised.stderr), String::from_utf8_lossy(&generated.stderr));
        // Both halves warn about the flags, and count their warnings.
        let is_new = |line: &&str| !said.contains(line) && !line.contains(" generated");
        let more: String = more.split_inclusive('\n').filter(is_new).collect();
        // Without the source, the code generator's warnings are worded differently and point into the bitcode.
        if more.contains("warning: ") {
            return self.execute(&job.clone().without(is_side_output).setting("-o", self.folder.join("discarded")));
        }
        optimised.stdout.extend(generated.stdout);
        optimised.stderr.extend(more.bytes());
        Ok(optimised)
    }
}

/// `module`, with nothing in its functions.
fn without_code(mut module: Module) -> Module {
    let kernels: HashSet<Global> = facts::kernels(&module).collect();
    module.bodies.edit(&module.globals, |function, body| {
        *body = emptied(body, if kernels.contains(&function) { Op::Ret } else { Op::Unreachable });
    });
    module
}

/// A body with the parameters of `body`, and no instruction but `end`.
fn emptied(body: &Body, end: Op) -> Body {
    let mut empty = Body::default();
    empty.params.extend(body.params.iter().map(|&param| Param { name: None, ..param }));
    let (entry, end) = (empty.add_block(), empty.add_inst(InstData::new(end, Type::VOID), &[]));
    empty[entry].insts.push(end);
    empty.layout.push(entry);
    empty
}

/// `job`, made to generate code for the optimised bitcode in `ir`.
fn code_generator(job: &Job, ir: &Path) -> Result<Job, Obstacle> {
    let mut job = job.clone().without(|flag, _| SPENT_FLAGS.iter().any(|spent| flag == *spent));
    job.arguments.pop();
    job.arguments
        .retain(|argument| !SPENT_SWITCHES.iter().any(|spent| starts_with(argument, spent)) && argument != "-v");
    job.arguments.push("-disable-llvm-passes".into());
    // This flag lets the code generator fuse more than the IR says, which changes how results are rounded. Clang reads
    // it only for a source file, so it is given an idle one with the bitcode linked in.
    if job.has("-ffp-contract=fast") && job.value("-x").is_some_and(|language| language != "ir") {
        let idle = ir.with_extension("idle");
        write(&idle, b"typedef int kernarg_idle;\n")?;
        job.arguments.extend(["-mlink-bitcode-file".into(), ir.into(), idle.into()]);
        // Even an idle HIP source defines a symbol.
        let is_hip = job.value("-x").is_some_and(|language| starts_with(language, "hip"));
        return Ok(if is_hip { job.setting("-x", "c++") } else { job });
    }
    job.arguments.push(ir.into());
    Ok(job.setting("-x", "ir"))
}

/// LLVM's own flag would mark arguments that `preload` has reason to leave in memory.
fn is_preload_count(flag: &OsStr, value: &OsStr) -> bool {
    flag == "-mllvm" && value.to_string_lossy().trim_start_matches('-').starts_with("amdgpu-kernarg-preload-count=")
}

fn is_side_output(flag: &OsStr, _: &OsStr) -> bool {
    SIDE_OUTPUTS.iter().any(|side| flag == *side)
}

fn write_bitcode(path: &Path, module: &Module) -> Result<(), Obstacle> {
    write(path, &bitcode::write(module)?)
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Obstacle> {
    Ok(files::write(path, |out| out.write_all(bytes))?)
}
