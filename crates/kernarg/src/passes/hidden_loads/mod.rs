//! The loads of hidden arguments that `amdgpu-preload-kernel-arguments` can replace with parameters.

mod cleaned_up;

use kernarg_abi::hidden::HiddenArg;
use kernarg_ir::analysis::Uses;
use kernarg_ir::{Body, CastOp, Const, Inst, Module, Op, Value};

pub(crate) use self::cleaned_up::CleanedUp;
use crate::facts::HIDDEN_POINTER;

/// A simple load of exactly one of [`HiddenArg::PRELOADABLE`], as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenLoad {
    /// The instruction.
    pub load: Inst,
    /// What it reads, by the layout of code object v5.
    pub arg: HiddenArg,
}

/// Finds hidden-argument loads in the bodies of one module.
#[derive(Clone, Copy)]
pub struct HiddenLoads {
    /// The address of the intrinsic, if the module declares it.
    intrinsic: Option<Const>,
}

impl HiddenLoads {
    /// A finder for `module`.
    pub fn new(module: &Module) -> Self {
        let intrinsic = module.find_global(HIDDEN_POINTER);
        Self { intrinsic: intrinsic.map(|intrinsic| module.globals.address(&module.tables, intrinsic)) }
    }

    /// What the pass finds under `opt`: the loads from the block's address, and for each constant step from that address
    /// its first user, which is the last in the text. Loads that nothing uses count.
    pub fn under_opt(&self, module: &Module, body: &Body) -> Vec<HiddenLoad> {
        let Some((addresses, uses)) = self.addresses(body) else { return Vec::new() };
        let users = addresses.into_iter().flat_map(|address| uses.of(address)).map(|used| used.user);
        let load_through = |user: Inst| match body[user].op {
            Op::Load(_) => hidden_load(module, body, user, 0),
            _ => hidden_load(module, body, uses.of(user).first()?.user, constant_step(module, body, user)?),
        };
        users.filter_map(load_through).collect()
    }

    /// What the pass finds inside `llc`, which cleans up first. A load that is merged into a replaced one counts.
    pub fn under_llc(&self, module: &Module, body: &Body) -> Vec<HiddenLoad> {
        let Some((addresses, uses)) = self.addresses(body) else { return Vec::new() };
        let loads = CleanedUp::new(module, body, &uses).replaceable_loads(&addresses);
        loads.into_iter().filter_map(|(load, offset)| hidden_load(module, body, load, offset)).collect()
    }

    /// The calls of the intrinsic, unless there are none, with the uses in the body.
    fn addresses(&self, body: &Body) -> Option<(Vec<Inst>, Uses)> {
        let callee = Value::Const(self.intrinsic?);
        let is_address = |&inst: &Inst| matches!(body[inst].op, Op::Call(_)) && body.operands(inst)[0] == callee;
        let addresses: Vec<Inst> = body.insts().filter(is_address).collect();
        (!addresses.is_empty()).then(|| (addresses, Uses::new(body)))
    }
}

/// The bytes that `inst` adds to the pointer that is its first operand, if it does nothing else.
pub fn constant_step(module: &Module, body: &Body, inst: Inst) -> Option<i64> {
    let space = module.tables.address_space(body[inst].ty)?;
    match body[inst].op {
        Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => Some(0),
        Op::GetElementPtr(source) => {
            module.layout.constant_gep_offset(&module.tables, space, source, &body.operands(inst)[1..])
        }
        _ => None,
    }
}

fn hidden_load(module: &Module, body: &Body, load: Inst, offset: i64) -> Option<HiddenLoad> {
    let is_simple = matches!(body[load].op, Op::Load(access) if access.is_simple());
    let bits = module.tables.int_bits(body[load].ty).filter(|bits| is_simple && bits % u8::BITS == 0)?;
    Some(HiddenLoad { load, arg: HiddenArg::preloadable_at(offset.try_into().ok()?, (bits / u8::BITS).into())? })
}
