//! `cargo xtask bench`: kernarg beside the LLVM tool that does the nearest job, as a Markdown table.

mod inputs;
mod measure;
mod rows;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use self::inputs::{Input, Inputs};
use self::measure::{Cost, Job};
pub use self::shapes::Shape;

/// What to measure.
#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose name contains this
    #[arg(default_value = "")]
    filter: String,
    /// Measure this executable, and do not build one
    #[arg(long, value_name = "FILE")]
    kernarg: Option<PathBuf>,
    /// Add a row for the three passes on this file of IR
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Add a row for `check` on this folder of code objects, or this library with uncompressed bundles
    #[arg(long, value_name = "PATH")]
    package: Vec<PathBuf>,
    /// Also time each job as a call from this interpreter, in which kernarg is installed
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// Measure how time and memory grow with ten times the input, in place of the comparison
    #[arg(long)]
    growth: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target");
    let kernarg = match &options.kernarg {
        Some(path) => std::path::absolute(path)?,
        None => {
            let build = Command::new(env!("CARGO")).args(["build", "--release", "--package", "kernarg"]).status()?;
            ensure!(build.success(), "the build failed");
            target.join("release/kernarg")
        }
    };
    let inputs = Inputs::new(target.join("bench"))?;
    if options.growth { growth(options, &kernarg, &inputs) } else { comparison(options, &kernarg, &inputs) }
}

fn comparison(options: &Options, kernarg: &Path, inputs: &Inputs) -> Result<()> {
    println!("| Job | Input | Size | LLVM | kernarg | Ratio | One thread | From Python | Memory, LLVM | kernarg |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let files = options.input.iter().map(|path| (&rows::PIPELINE, Input::File(path.clone())));
    let packages = options.package.iter().map(|path| match path.is_dir() {
        true => (&rows::CHECK_FOLDER, Input::File(path.clone())),
        false => (&rows::CHECK_LIBRARY, Input::Library(path.clone())),
    });
    let python = options.python.as_deref().map(std::path::absolute).transpose()?;
    for (task, input) in rows::all().into_iter().chain(files).chain(packages) {
        if !format!("{} {input}", task.name).contains(&options.filter) {
            continue;
        }
        let (path, folder) = (inputs.path(&input)?, inputs.scratch());
        let ours = Job::new(kernarg, task.ours, &path, folder);
        // The main figure comes straight after LLVM, when no cache holds anything of kernarg's.
        let mut jobs = vec![Job::of_llvm(task.theirs, &path, folder), ours.clone(), ours.on_one_thread()];
        jobs.extend(python.as_ref().zip(task.python).map(|(python, call)| Job::of_python(python, call, &path, folder)));
        let costs = measure::side_by_side(&jobs)?;
        let (theirs, ours, one_thread) = (costs[0], costs[1], costs[2]);
        let ratio = |cost: &Cost| format!("{:.1}x", theirs.time.div_duration_f64(cost.time));
        println!(
            "| {} | {input} | {} | {} | {} | {} | {} | {} | {} | {} |",
            task.name,
            if path.is_dir() { String::new() } else { size(path.metadata()?.len()) },
            time(theirs.time),
            time(ours.time),
            ratio(&ours),
            ratio(&one_thread),
            costs.get(3).map(ratio).unwrap_or_default(),
            size(theirs.memory),
            size(ours.memory),
        );
    }
    Ok(())
}

fn growth(options: &Options, kernarg: &Path, inputs: &Inputs) -> Result<()> {
    const SIZES: [usize; 2] = [5_000, 50_000];
    println!("| Shape | {} |", rows::SCALING.map(|task| task.name).join(" | "));
    println!("|---|{}", "--:|".repeat(rows::SCALING.len()));
    let shapes = <Shape as clap::ValueEnum>::value_variants().iter();
    for &shape in shapes.filter(|shape| shape.to_string().contains(&options.filter)) {
        let [small, large] = SIZES.map(|count| inputs.path(&Input::Shape(shape, count)));
        let paths = [small?, large?];
        print!("| {shape} |");
        for task in rows::SCALING {
            let jobs = paths.each_ref().map(|path| Job::new(kernarg, task.ours, path, inputs.scratch()));
            let costs = measure::side_by_side(&jobs)?;
            let (small, large) = (costs[0], costs[1]);
            let (slower, larger) = (large.time.div_duration_f64(small.time), large.memory as f64 / small.memory as f64);
            print!(" {}: {slower:.1}x, {larger:.1}x |", time(large.time));
        }
        println!();
    }
    Ok(())
}

fn time(duration: Duration) -> String {
    let milliseconds = duration.as_secs_f64() * 1e3;
    format!("{milliseconds:.*} ms", usize::from(milliseconds < 100.0))
}

fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ ..1e6 => format!("{:.0} kB", bytes / 1e3),
        bytes => format!("{:.*} MB", usize::from(bytes < 1e7), bytes / 1e6),
    }
}
