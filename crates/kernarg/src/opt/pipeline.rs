//! The argument of `-passes`.

use std::str::FromStr;

/// A pass that `kernarg opt` can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// `amdgpu-attributor`.
    Attributor,
    /// `amdgpu-preload-kernel-arguments`.
    Preload,
    /// `amdgpu-lower-kernel-arguments`.
    Lower,
    /// `print<uniformity>`.
    PrintUniformity,
    /// `verify`.
    Verify,
}

/// What a pass runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Module,
    Function,
}

const PASSES: &[(&str, Pass, Unit)] = &[
    ("amdgpu-attributor", Pass::Attributor, Unit::Module),
    ("amdgpu-preload-kernel-arguments", Pass::Preload, Unit::Module),
    ("amdgpu-lower-kernel-arguments", Pass::Lower, Unit::Function),
    ("print<uniformity>", Pass::PrintUniformity, Unit::Function),
    ("verify", Pass::Verify, Unit::Function),
];

/// A list of passes that cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PipelineError {
    /// A name that is none of ours.
    #[error("unknown pass {0:?}; the passes are {list}, by themselves or inside module(...) and function(...)", list = names())]
    UnknownPass(String),
    /// A module pass, or `module(...)`, inside `function(...)`.
    #[error("{0} works on the whole module, so it cannot be inside function(...)")]
    NotOnFunctions(String),
    /// Parentheses that do not pair up.
    #[error("the parentheses in the list of passes do not pair up")]
    Unbalanced,
}

fn names() -> String {
    PASSES.iter().map(|&(name, ..)| name).collect::<Vec<_>>().join(", ")
}

/// Passes in the order in which they run. None of ours looks beyond its function, so running the passes of a
/// `function(...)` one after another over the module gives what running them all on each function does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pipeline(pub Vec<Pass>);

impl FromStr for Pipeline {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        let (mut passes, mut open) = (Vec::new(), Vec::new());
        let mut follows_group = false;
        for part in text.split_inclusive([',', '(', ')']) {
            let name = part.trim_end_matches([',', '(', ')']).trim();
            let unit = match (name, part.ends_with('(')) {
                ("", false) if follows_group => Unit::Function,
                ("module", true) => *open.push_mut(Unit::Module),
                ("function" | "function<eager-inv>", true) => *open.push_mut(Unit::Function),
                (_, opens) => {
                    let known = PASSES.iter().find(|&&(known, ..)| known == name && !opens);
                    let &(_, pass, unit) = known.ok_or_else(|| PipelineError::UnknownPass(name.to_owned()))?;
                    passes.push(pass);
                    unit
                }
            };
            if unit == Unit::Module && open.contains(&Unit::Function) {
                return Err(PipelineError::NotOnFunctions(name.to_owned()));
            }
            follows_group = part.ends_with(')');
            if follows_group {
                open.pop().ok_or(PipelineError::Unbalanced)?;
            }
        }
        if open.is_empty() { Ok(Self(passes)) } else { Err(PipelineError::Unbalanced) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_flattened() {
        let parsed = "module(amdgpu-attributor,function(verify,amdgpu-lower-kernel-arguments)),verify".parse();
        assert_eq!(parsed, Ok(Pipeline(vec![Pass::Attributor, Pass::Verify, Pass::Lower, Pass::Verify])));
        assert_eq!("".parse(), Ok(Pipeline::default()));
    }

    #[test]
    fn faults_are_named() {
        let error = |text: &str| text.parse::<Pipeline>().unwrap_err();
        assert_eq!(error("verify,dce"), PipelineError::UnknownPass("dce".into()));
        assert_eq!(error("cgscc(verify)"), PipelineError::UnknownPass("cgscc".into()));
        assert_eq!(error("function(amdgpu-attributor)"), PipelineError::NotOnFunctions("amdgpu-attributor".into()));
        assert_eq!(error("function(verify"), PipelineError::Unbalanced);
        assert_eq!(error("verify)"), PipelineError::Unbalanced);
    }
}
