//! Which of the optional fields of the hidden block a function reads.

use kernarg_abi::ImplicitInputs;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::target::CodeObjectVersion;
use kernarg_ir::{Global, Inst, Module};

use super::Cause;
use super::pointer_walk::{PointerWalk, UseCache};
use crate::passes::calls::CallGraph;

/// A use of the block that makes fields necessary.
pub struct Read {
    pub inputs: ImplicitInputs,
    pub cause: Cause,
}

/// The reads through the results of `addresses`, the calls of `llvm.amdgcn.implicitarg.ptr` in `function`.
pub fn reads(
    module: &Module,
    graph: &CallGraph,
    uses: &UseCache,
    function: Global,
    addresses: &[Inst],
    version: CodeObjectVersion,
) -> Vec<Read> {
    let fields = || HiddenArg::all().filter_map(move |arg| Some((arg.input()?, arg.offset(version)?, arg.size())));
    let Some(mut walk) = addresses.first().and_then(|_| PointerWalk::new(module, graph, uses, function)) else {
        return Vec::new();
    };
    let first_field = fields().map(|(_, offset, _)| offset as i64).min().unwrap_or(0);
    let mut reads = Vec::new();
    for &address in addresses {
        let Some(accesses) = walk.accesses(function, address) else {
            let inputs = fields().map(|(input, ..)| input).collect();
            reads.push(Read { inputs, cause: Cause::HiddenBlockEscapes });
            break;
        };
        for access in accesses.iter().filter(|access| access.bytes.end > first_field) {
            let touched =
                fields().filter(|&(_, offset, size)| access.overlaps(&(offset as i64..(offset + size) as i64)));
            reads.push(Read { inputs: touched.map(|(input, ..)| input).collect(), cause: Cause::HiddenField });
        }
    }
    reads
}
