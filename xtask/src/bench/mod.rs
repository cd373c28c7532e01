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
use self::shapes::Shape;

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
    println!("| Job | Input | Size | LLVM | kernarg | Ratio | One thread | Memory, LLVM | kernarg |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    let extra = options.input.iter().map(|path| (&rows::PIPELINE, Input::File(path.clone())));
    for (task, input) in rows::all().into_iter().chain(extra) {
        if !format!("{} {input}", task.name).contains(&options.filter) {
            continue;
        }
        let path = inputs.path(&input)?;
        let ours = Job::new(kernarg, task.ours, &path, inputs.scratch());
        let jobs = [Job::of_llvm(task.theirs, &path, inputs.scratch()), ours.clone().on_one_thread(), ours];
        let [theirs, one_thread, ours] = measure::side_by_side(&jobs)?;
        let ratio = |cost: Cost| theirs.time.as_secs_f64() / cost.time.as_secs_f64();
        println!(
            "| {} | {input} | {} | {} | {} | {:.1}x | {:.1}x | {} | {} |",
            task.name,
            size(path.metadata()?.len()),
            time(theirs.time),
            time(ours.time),
            ratio(ours),
            ratio(one_thread),
            size(theirs.memory),
            size(ours.memory),
        );
    }
    Ok(())
}

fn growth(options: &Options, kernarg: &Path, inputs: &Inputs) -> Result<()> {
    const SIZES: [usize; 2] = [5_000, 50_000];
    println!("| Shape | Job | At 5,000 | At 50,000 | Time | Memory |");
    println!("|---|---|--:|--:|--:|--:|");
    for &shape in <Shape as clap::ValueEnum>::value_variants() {
        for task in rows::SCALING.iter().filter(|task| format!("{} {shape}", task.name).contains(&options.filter)) {
            let [small, large] = SIZES.map(|count| inputs.path(&Input::Shape(shape, count)));
            let jobs = [small?, large?].map(|path| Job::new(kernarg, task.ours, &path, inputs.scratch()));
            let [small, large] = measure::side_by_side(&jobs)?;
            println!(
                "| {shape} | {} | {} | {} | {:.1}x | {:.1}x |",
                task.name,
                time(small.time),
                time(large.time),
                large.time.as_secs_f64() / small.time.as_secs_f64(),
                large.memory as f64 / small.memory as f64,
            );
        }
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
