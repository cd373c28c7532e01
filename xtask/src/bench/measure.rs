//! Timing commands.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::llvm;

/// Rounds go on until this much time is spent, within the bounds below.
const BUDGET: Duration = Duration::from_secs(3);
const MIN_ROUNDS: usize = 5;
const MAX_ROUNDS: usize = 101;

/// The median wall time and peak resident memory of a job.
#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub memory: u64,
}

/// Prints the seconds that the expression in its first argument takes, once the module is imported.
const PYTHON_TIMER: &str = "\
import kernarg, sys, time
call, IN = compile(sys.argv[1], 'call', 'eval'), sys.argv[2]
start = time.perf_counter()
result = eval(call)
print(time.perf_counter() - start)";

/// Commands that run one after another.
#[derive(Clone)]
pub struct Job {
    commands: Vec<(PathBuf, Vec<String>)>,
    input: PathBuf,
    folder: PathBuf,
    one_thread: bool,
    /// Whether the command prints how long its work took.
    times_itself: bool,
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

/// The files below `folder` whose names are those of code objects, shipped or extracted by `llvm-objdump`.
fn code_objects(folder: &Path) -> Result<Vec<OsString>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() {
            found.extend(code_objects(&path)?);
        } else if name.ends_with(".co") || name.ends_with(".hsaco") || name.contains("-amdgcn-") {
            found.push(path.into());
        }
    }
    Ok(found)
}

impl Job {
    fn of(commands: Vec<(PathBuf, Vec<String>)>, input: &Path, folder: &Path) -> Self {
        Self { commands, input: input.into(), folder: folder.into(), one_thread: false, times_itself: false }
    }

    /// One run of `program` in `folder`.
    pub fn new(program: &Path, arguments: &str, input: &Path, folder: &Path) -> Self {
        Self::of(vec![(program.into(), words(arguments))], input, folder)
    }

    /// Runs of LLVM's tools, each line starting with a tool's name.
    pub fn of_llvm(lines: &[&str], input: &Path, folder: &Path) -> Self {
        let command = |line: &&str| {
            let (tool, arguments) = line.split_once(' ').unwrap_or((line, ""));
            (llvm::tool(tool), words(arguments))
        };
        Self::of(lines.iter().map(command).collect(), input, folder)
    }

    /// The first call of the module in a new interpreter.
    pub fn of_python(python: &Path, call: &str, input: &Path, folder: &Path) -> Self {
        let arguments = ["-c", PYTHON_TIMER, call, "IN"].map(String::from).into();
        Self { times_itself: true, ..Self::of(vec![(python.into(), arguments)], input, folder) }
    }

    pub fn on_one_thread(self) -> Self {
        Self { one_thread: true, ..self }
    }

    /// `IN` stands for the input, `OBJECTS` for the code objects in or beside it, and `llvm:TOOL` for a tool's path.
    fn expand(&self, word: &str) -> Result<Vec<OsString>> {
        Ok(match word.strip_prefix("llvm:") {
            Some(tool) => vec![llvm::tool(tool).into()],
            None if word == "IN" => vec![self.input.clone().into()],
            None if word == "OBJECTS" => code_objects(if self.input.is_dir() { &self.input } else { &self.folder })?,
            None => vec![word.into()],
        })
    }

    pub fn run(&self) -> Result<Cost> {
        let mut cost = Cost { time: Duration::ZERO, memory: 0 };
        for (program, arguments) in &self.commands {
            let mut command = Command::new(program);
            for word in arguments {
                command.args(self.expand(word)?);
            }
            let stdout = if self.times_itself { Stdio::piped() } else { Stdio::null() };
            command.current_dir(&self.folder).stdout(stdout).stderr(Stdio::null());
            if self.one_thread {
                command.env("RAYON_NUM_THREADS", "1");
            }
            let start = Instant::now();
            let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
            let (printed, usage) = (child.stdout.take(), child.wait4()?);
            let elapsed = start.elapsed();
            ensure!(usage.status.success(), "{} {arguments:?} failed on {}", program.display(), self.input.display());
            cost.time += match printed {
                Some(stdout) => Duration::from_secs_f64(io::read_to_string(stdout)?.trim().parse()?),
                None => elapsed,
            };
            cost.memory = cost.memory.max(usage.rusage.maxrss);
        }
        Ok(cost)
    }
}

/// Runs the jobs in turn, round after round, so that whatever else the machine does slows them all alike.
pub fn side_by_side(jobs: &[Job]) -> Result<Vec<Cost>> {
    let mut costs = vec![Vec::new(); jobs.len()];
    let start = Instant::now();
    while costs[0].len() < MIN_ROUNDS || costs[0].len() < MAX_ROUNDS && start.elapsed() < BUDGET {
        for (job, costs) in jobs.iter().zip(&mut costs) {
            costs.push(job.run()?);
        }
    }
    let medians =
        |costs: &Vec<Cost>| Cost { time: median(costs, |cost| cost.time), memory: median(costs, |cost| cost.memory) };
    Ok(costs.iter().map(medians).collect())
}

fn median<T: Ord + Copy>(costs: &[Cost], of: impl Fn(&Cost) -> T) -> T {
    let mut values: Vec<T> = costs.iter().map(of).collect();
    values.sort_unstable();
    values[values.len() / 2]
}
