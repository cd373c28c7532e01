//! Kernel names: demangling them, and selecting kernels by them.

use crate::words::{clip, listed};

/// The C++ name that `symbol` stands for, if it is a mangled one.
pub fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix the demangler reads a type, and would call a kernel `f` "float".
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    parsed.demangle_with_options(&cpp_demangle::DemangleOptions::new().no_return_type()).ok()
}

/// The types in the parameter list that ends a demangled name.
pub(crate) fn parameter_types(demangled: &str) -> Vec<&str> {
    let Some(inner) = demangled.strip_suffix(')') else { return Vec::new() };
    let (mut types, mut end, mut depth) = (Vec::new(), inner.len(), 0u32);
    for (index, byte) in inner.bytes().enumerate().rev() {
        match byte {
            b',' | b'(' if depth == 0 => {
                types.push(inner[index + 1..end].trim());
                end = index;
                if byte == b'(' {
                    types.retain(|ty| !ty.is_empty());
                    types.reverse();
                    return types;
                }
            }
            b')' | b'>' | b']' | b'}' => depth += 1,
            b'(' | b'<' | b'[' | b'{' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Vec::new()
}

/// What `--kernel` takes: a piece of the symbol or of the demangled name, or with `*` or `?`, a pattern for all of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelPattern(String);

impl KernelPattern {
    /// A pattern as the user wrote it.
    pub fn new(pattern: &str) -> Self {
        Self(pattern.to_owned())
    }

    /// The pattern as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it selects the kernel with this symbol.
    pub fn matches(&self, symbol: &str) -> bool {
        // A name such as `scale(float*)` holds a star that is meant literally, so both readings count.
        let matches = |name: &str| name.contains(&self.0) || matches_wildcards(self.0.as_bytes(), name.as_bytes());
        matches(symbol) || demangle(symbol).is_some_and(|name| matches(&name))
    }

    /// Whether it is the whole symbol, or the whole demangled name with or without its parameters.
    pub fn names(&self, symbol: &str) -> bool {
        let is_name =
            |name: String| name.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('('));
        symbol == self.0 || demangle(symbol).is_some_and(is_name)
    }
}

/// Inputs in which no kernel is found, or none that a pattern selects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NothingToReport {
    /// There is no kernel at all.
    #[error("no kernels found; pass device code that defines an `amdgpu_kernel` function, not the host side")]
    NoKernels,
    /// The pattern selects none.
    #[error("no kernel matches {pattern:?}; pass a part of a name, or a pattern with * and ?. The kernels are {names}")]
    NoMatch {
        /// The pattern.
        pattern: String,
        /// Some of the kernels' names, as a list.
        names: String,
    },
    /// `--mcpu` selects none of a binary's targets.
    #[error("there is no code for {wanted}; pass one of {targets} to --mcpu")]
    NoSuchTarget {
        /// The target that was asked for.
        wanted: String,
        /// Those that are there, as a list.
        targets: String,
    },
    /// The code objects have no descriptors.
    #[error("this code is not for HSA, so nothing in it describes a kernel; pass the IR, or try `kernarg check`")]
    OutsideHsa,
}

impl NothingToReport {
    /// The error for an input with the kernels `symbols`, of which `pattern` selected none.
    pub fn new(pattern: Option<&KernelPattern>, symbols: impl IntoIterator<Item = String>) -> Self {
        const LONGEST_NAME: usize = 60;
        let name = |symbol: String| format!("`{}`", clip(&demangle(&symbol).unwrap_or(symbol), LONGEST_NAME));
        let names: Vec<String> = symbols.into_iter().map(name).collect();
        match pattern.filter(|_| !names.is_empty()) {
            Some(pattern) => Self::NoMatch { pattern: pattern.0.clone(), names: listed(names) },
            None => Self::NoKernels,
        }
    }
}

fn matches_wildcards(pattern: &[u8], name: &[u8]) -> bool {
    let (mut at_pattern, mut at_name) = (0, 0);
    // Only the latest star ever needs to take more.
    let mut latest_star = None;
    while at_name < name.len() {
        match pattern.get(at_pattern) {
            Some(b'*') => {
                at_pattern += 1;
                latest_star = Some((at_pattern, at_name));
            }
            Some(&byte) if byte == b'?' || byte == name[at_name] => {
                (at_pattern, at_name) = (at_pattern + 1, at_name + 1)
            }
            _ => {
                let Some((after_star, taken)) = latest_star else { return false };
                (at_pattern, at_name) = (after_star, taken + 1);
                latest_star = Some((at_pattern, at_name));
            }
        }
    }
    pattern[at_pattern..].iter().all(|&byte| byte == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(demangle("_Z5scalePfi").as_deref(), Some("scale(float*, int)"));
        assert_eq!(demangle("f"), None);
    }

    #[test]
    fn parameter_lists_split_at_their_own_commas() {
        assert_eq!(
            parameter_types("k<int (*)(int)>(Pair<a, b>, void (*)(int, int))"),
            ["Pair<a, b>", "void (*)(int, int)"]
        );
        assert!(parameter_types("k()").is_empty());
    }

    #[test]
    fn patterns_see_both_names() {
        let matches = |pattern| KernelPattern::new(pattern).matches("_Z5scalePfi");
        assert!(["cal", "_Z5", "scale(float*", "s*e(*", "?cale*"].into_iter().all(matches));
        assert!(!["cal*", "Scale", "*x*"].into_iter().any(matches));
        assert!(KernelPattern::new("scale").names("_Z5scalePfi") && !KernelPattern::new("sc").names("_Z5scalePfi"));
    }
}
