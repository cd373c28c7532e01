//! A device compile, taken apart: the compiler optimises, `preload` rewrites, and the same compiler generates code.

use std::ffi::OsStr;
use std::path::Path;

use kernarg_abi::Target;
use kernarg_abi::target::{LlvmVersion, Triple};
use kernarg_ir::{Body, InstData, Module, Op, Type, bitcode};

use super::job::{Job, Printed, starts_with};
use super::request::is_stream;
use super::{Obstacle, Runner};
use crate::input::Source;
use crate::preload::{self, Outcome};
use crate::{files, toolchain};

/// Flags with a value that the optimiser has acted on, and that code generation would act on again.
const SPENT_FLAGS: [&str; 3] = ["-mlink-builtin-bitcode", "-mlink-bitcode-file", "-serialize-diagnostic-file"];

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

        let generate = code_generator(&job, &ir);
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
            let generate = generate.replacing(product.action(), &[Product::Object.action()]).without(is_side_output);
            self.rehearse(generate.setting("-o", &object), module, &name, &outcome)?;
        }
        self.built.outcomes.push((name, outcome));
        Ok(printed)
    }

    /// What `job` has to print, given what its two halves did.
    fn joined(&self, mut optimised: Printed, generated: Printed, job: &Job) -> Result<Printed, Obstacle> {
        // Without the source, the code generator's warnings are worded differently and point into the bitcode.
        if memchr::memmem::find(&generated.stderr, b"warning: ").is_some() {
            return self.execute(&job.clone().without(is_side_output).setting("-o", self.folder.join("discarded")));
        }
        optimised.stdout.extend(generated.stdout);
        optimised.stderr.extend(generated.stderr);
        Ok(optimised)
    }

    /// Verifies that the compiler takes the new signatures as predicted, when the real code object is made later or
    /// never. Only the signatures matter, so empty bodies will do, at a small part of the cost.
    fn rehearse(&self, generate: Job, mut module: Module, name: &str, outcome: &Outcome) -> Result<(), Obstacle> {
        let (Some(ir), Some(object)) = (generate.source(), generate.output()) else { return Ok(()) };
        module.bodies.edit(&module.globals, |_, body| {
            let mut empty = Body::default();
            empty.params.extend(body.params.iter().map(|&param| kernarg_ir::Param { name: None, ..param }));
            let (entry, end) = (empty.add_block(), empty.add_inst(InstData::new(Op::Unreachable, Type::VOID), &[]));
            empty[entry].insts.push(end);
            empty.layout.push(entry);
            *body = empty;
        });
        write_bitcode(ir, &module)?;
        self.execute(&generate)?;
        toolchain::verify(name, &files::read(object)?, outcome)?;
        Ok(())
    }
}

/// `job`, made to generate code for the optimised bitcode in `ir`.
fn code_generator(job: &Job, ir: &Path) -> Job {
    let mut job = job.clone().without(|flag, _| SPENT_FLAGS.iter().any(|spent| flag == *spent)).setting("-x", "ir");
    job.arguments.pop();
    job.arguments.retain(|argument| argument != "-v" && !starts_with(argument, "-ftime-trace"));
    job.arguments.extend(["-disable-llvm-passes".into(), ir.into()]);
    job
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
