//! Checks that a module is well-formed.
//!
//! The *essential* checks hold in every dialect, and analyses, passes and writers may assume them:
//!
//! - Every instruction and constant expression has as many operands as its [`Op`](crate::Op) says, of types that fit
//!   each other and its result. A call's arguments fit its function type.
//! - A definition dominates its uses in reachable code. Nothing branches to the entry block. Phis come first in their
//!   block, with one entry for each incoming edge.
//! - Attributes fit the types of their parameters, those that name a type name a sized one, and aliases form no cycle.
//! - Once the module is upgraded, an intrinsic that is called has a signature from the table.
//!
//! The other checks are LLVM 22's, and apply only to an upgraded module. Debug info is checked by
//! [`upgrade`](crate::upgrade()), since LLVM drops it when it is broken instead of refusing the module.

mod attachments;
mod attributes;
mod body;
mod calls;
mod constants;
mod debug_info;
mod dominance;
mod exceptions;
mod functions;
mod globals;
mod inline_asm;
mod intrinsics;
mod module_flags;
mod operations;
mod types;

pub(crate) use self::attributes::fits_type;
pub(crate) use self::body::PRIVATE;
pub(crate) use self::debug_info::check_debug_info;
pub(crate) use self::module_flags::FlagBehavior;

use self::constants::Constants;
use self::intrinsics::Callee;
use self::types::Types;
use crate::{Error, Module, Position, Result, Tables, Type, parallel, text};

/// Checks a module, and reports the first fault in an order that does not depend on the number of threads.
pub fn verify(module: &Module) -> Result<()> {
    Verifier::new(module, module.dialect.is_upgraded).run()
}

/// Makes only the checks without which passes and writers could go wrong.
pub fn verify_essentials(module: &Module) -> Result<()> {
    Verifier::new(module, false).run()
}

/// The outcome of a check whose caller knows the place.
type Check<T = ()> = std::result::Result<T, String>;

/// Fails a [`Check`] with a formatted message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            std::hint::cold_path();
            return Err(format!($($message)+));
        }
    };
}
use require;

fn at<T>(position: Position, check: Check<T>) -> Result<T> {
    check.map_err(|message| Error::new(position, message))
}

/// A module, with what is worked out once about each of its types, constants and functions.
struct Verifier<'a> {
    module: &'a Module,
    tables: &'a Tables,
    /// Whether to make more than the essential checks.
    thorough: bool,
    types: Types,
    constants: Constants,
    /// By global.
    callees: Vec<Callee>,
}

impl<'a> Verifier<'a> {
    fn new(module: &'a Module, thorough: bool) -> Self {
        let (types, callees) = (Types::new(module), Callee::of_all(module));
        let mut verifier =
            Self { module, tables: &module.tables, thorough, types, constants: Constants::default(), callees };
        verifier.constants = Constants::new(&verifier);
        verifier
    }

    fn run(&self) -> Result<()> {
        let module = self.module;
        self.check_globals()?;
        if self.thorough {
            self.check_module_flags()?;
        }
        let bodies = module.bodies.iter(&module.globals).collect();
        let check = |scratch: &mut _, (function, body)| self.check_body(function, body, scratch);
        parallel::map_with(bodies, module.bodies.inst_count(), body::Scratch::default, check).into_iter().collect()
    }

    fn type_name(&self, ty: Type) -> String {
        text::type_name(self.tables, ty)
    }
}
