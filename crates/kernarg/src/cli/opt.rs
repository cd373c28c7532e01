//! `kernarg opt`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgAction;
use clap::builder::BoolishValueParser;

use super::SUCCESS;
use super::output::{Form, write_module};
use crate::files::STANDARD_STREAM;
use crate::input::Source;
use crate::opt::{self, Options, Pipeline};

const EXAMPLES: &str = "\
Flags take one dash or two, and `=` or a space, as in opt.

Examples:
  kernarg opt -S -mcpu=gfx942 -amdgpu-kernarg-preload-count=16 kernels.ll \\
    -passes='amdgpu-attributor,amdgpu-preload-kernel-arguments,function(amdgpu-lower-kernel-arguments)'
  kernarg opt -passes='print<uniformity>' -disable-output kernels.ll";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Arguments {
    /// The IR to read, as text or bitcode, or - for standard input
    #[arg(default_value = STANDARD_STREAM)]
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = STANDARD_STREAM)]
    output: PathBuf,
    /// Write text, not bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Write bitcode even to a terminal
    #[arg(short)]
    force: bool,
    /// The passes, separated by commas: amdgpu-attributor, amdgpu-preload-kernel-arguments,
    /// amdgpu-lower-kernel-arguments, print<uniformity>, verify, module(...), function(...)
    #[arg(short, long, default_value = "", hide_default_value = true)]
    passes: Pipeline,
    /// A target triple in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The processor of functions that name none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features to add to every function, such as +wavefrontsize64,-xnack
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// How many leading arguments of each kernel to preload, if they fit
    #[arg(long, value_name = "N", default_value_t = 0)]
    amdgpu_kernarg_preload_count: u32,
    /// =0 turns the preloading pass off
    #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true", num_args = 0..=1)]
    #[arg(require_equals = true, action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    amdgpu_kernarg_preload: bool,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Make only the checks that the passes depend on
    #[arg(long)]
    disable_verify: bool,
}

/// The arguments after `opt` as clap takes them: it has no long flags with one dash, and no short ones with two.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut is_flag = true;
    let respell = |argument: OsString| {
        let is_value = !std::mem::replace(&mut is_flag, true);
        let Some(text) = argument.to_str().filter(|text| !is_value && text.starts_with('-')) else { return argument };
        let flag = text.trim_start_matches('-');
        // Only the value of `-mattr` can start with a dash.
        is_flag = flag != "mattr";
        match flag.split('=').next().map_or(0, str::len) {
            0 => argument,
            1 => format!("-{flag}").into(),
            _ => format!("--{flag}").into(),
        }
    };
    arguments.map(respell).collect()
}

/// Every flag, for the message about an unknown one.
pub fn flag_list() -> String {
    let command = <Arguments as clap::Args>::augment_args(clap::Command::new("opt"));
    let spelling = |flag: &clap::Arg| flag.get_long().map(str::to_owned).or(flag.get_short().map(String::from));
    command.get_arguments().filter_map(spelling).map(|name| format!("-{name}")).collect::<Vec<_>>().join(", ")
}

pub fn run(arguments: Arguments) -> anyhow::Result<u8> {
    let form = match (arguments.text, arguments.force) {
        (true, _) => Form::Text,
        (false, false) => Form::Bitcode,
        (false, true) => Form::BitcodeAnywhere,
    };
    let options = Options {
        passes: arguments.passes,
        triple: arguments.mtriple,
        cpu: arguments.mcpu,
        features: arguments.mattr,
        preload: arguments.amdgpu_kernarg_preload,
        preload_count: arguments.amdgpu_kernarg_preload_count,
        verify: !arguments.disable_verify,
    };
    let module = opt::run_reporting(&Source::open(&arguments.input)?, &options, &mut std::io::stderr())?;
    if !arguments.disable_output {
        write_module(&arguments.output, &module, form)?;
    }
    // The process is about to end, and freeing a large module piece by piece would only delay that.
    std::mem::forget(module);
    Ok(SUCCESS)
}
