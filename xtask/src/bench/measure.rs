//! Timing commands.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::llvm;

/// Rounds go on until this much time is spent, within the bounds below.
const BUDGET: Duration = Duration::from_secs(3);
const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 101;

/// The median wall time and peak resident memory of a job.
#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub memory: u64,
}

/// Commands that run one after another.
#[derive(Clone)]
pub struct Job {
    commands: Vec<(PathBuf, Vec<OsString>)>,
    folder: PathBuf,
    one_thread: bool,
}

/// The words of a command. `IN` stands for the input, and `llvm:TOOL` for the path of a tool.
fn words(line: &str, input: &Path) -> Vec<OsString> {
    let word = |word: &str| match word.strip_prefix("llvm:") {
        Some(tool) => llvm::tool(tool).into(),
        None if word == "IN" => input.into(),
        None => word.into(),
    };
    line.split_whitespace().map(word).collect()
}

impl Job {
    /// One run of `program` in `folder`.
    pub fn new(program: &Path, arguments: &str, input: &Path, folder: &Path) -> Self {
        Self { commands: vec![(program.into(), words(arguments, input))], folder: folder.into(), one_thread: false }
    }

    /// Runs of LLVM's tools, each line starting with a tool's name.
    pub fn of_llvm(lines: &[&str], input: &Path, folder: &Path) -> Self {
        let command = |line: &&str| {
            let (tool, arguments) = line.split_once(' ').unwrap_or((line, ""));
            (llvm::tool(tool), words(arguments, input))
        };
        Self { commands: lines.iter().map(command).collect(), folder: folder.into(), one_thread: false }
    }

    pub fn on_one_thread(self) -> Self {
        Self { one_thread: true, ..self }
    }

    pub fn run(&self) -> Result<Cost> {
        let (start, mut memory) = (Instant::now(), 0);
        for (program, arguments) in &self.commands {
            let mut command = Command::new(program);
            command.args(arguments).current_dir(&self.folder).stdout(Stdio::null()).stderr(Stdio::null());
            if self.one_thread {
                command.env("RAYON_NUM_THREADS", "1");
            }
            let usage = command.spawn().with_context(|| format!("cannot run {}", program.display()))?.wait4()?;
            ensure!(usage.status.success(), "{command:?} failed");
            memory = memory.max(usage.rusage.maxrss);
        }
        Ok(Cost { time: start.elapsed(), memory })
    }
}

/// Runs the jobs in turn, round after round, so that whatever else the machine does slows them all alike.
pub fn side_by_side<const N: usize>(jobs: &[Job; N]) -> Result<[Cost; N]> {
    let mut costs = [const { Vec::new() }; N];
    let start = Instant::now();
    while costs[0].len() < MIN_ROUNDS || costs[0].len() < MAX_ROUNDS && start.elapsed() < BUDGET {
        for (job, costs) in jobs.iter().zip(&mut costs) {
            costs.push(job.run()?);
        }
    }
    Ok(costs.map(|costs| Cost { time: median(&costs, |cost| cost.time), memory: median(&costs, |cost| cost.memory) }))
}

fn median<T: Ord + Copy>(costs: &[Cost], of: impl Fn(&Cost) -> T) -> T {
    let mut values: Vec<T> = costs.iter().map(of).collect();
    values.sort_unstable();
    values[values.len() / 2]
}
