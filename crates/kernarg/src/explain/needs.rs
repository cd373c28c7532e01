//! Why a kernel has an implicit input, in words.

use kernarg_abi::ImplicitInputs;
use kernarg_ir::{Global, Module};

use crate::names::demangle;
use crate::passes::calls::Opacity;
use crate::passes::needs::{Cause, Needs, Witness};
use crate::report::Need;

/// Why `kernel` has `input`, which its attributes do not waive.
pub(super) fn need(module: &Module, needs: &Needs, kernel: Global, input: ImplicitInputs) -> Need {
    let Some(Witness { mut path, cause }) = needs.witness(kernel, input) else { return Need::NotWaived };
    let name = |function: Global| {
        let symbol = String::from_utf8_lossy(module.name_of(function));
        demangle(&symbol).unwrap_or_else(|| symbol.into_owned())
    };
    let by = cause.map_or("a call further down".into(), |cause| match cause {
        Cause::Intrinsic(intrinsic) => format!("a call of `{}`", name(intrinsic)),
        Cause::UnknownCall => "an indirect call with unknown targets".into(),
        Cause::Cast => "a cast of a stack or LDS address to a flat pointer".into(),
        Cause::LdsVariable => "the use of an LDS variable".into(),
        Cause::HiddenField | Cause::HiddenBlockEscapes | Cause::HiddenParameter => {
            "a use of the hidden arguments".into()
        }
        Cause::Sanitizer => "a sanitizer".into(),
        Cause::Graphics => "a graphics calling convention".into(),
        Cause::Opaque(opacity) => {
            let what = match opacity {
                Opacity::Declaration => "only declared",
                Opacity::Replaceable => "replaceable at link time",
                Opacity::Exempt => "`optnone` or `naked`",
            };
            match path.pop().filter(|&callee| callee != kernel) {
                Some(callee) => format!("a call of `{}` ({what}, so it may need anything)", name(callee)),
                None => format!("the kernel itself ({what}, so nothing is inferred)"),
            }
        }
    });
    Need::Needed { by, through: path.into_iter().skip(1).map(name).collect() }
}
