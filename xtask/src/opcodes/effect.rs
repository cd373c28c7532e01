//! What an instruction does, told from its mnemonic.

use kernarg_object::isa::Effect;

/// The effect of the instruction `name`, whose destination field covers `dwords` registers.
pub fn of(name: &str, dwords: u32) -> Effect {
    match name.replace("v_dual_", "v_").as_str() {
        "s_mov_b32"
        | "s_mov_b64"
        | "s_movk_i32"
        | "v_mov_b32"
        | "v_mov_b64"
        | "v_readfirstlane_b32"
        | "v_accvgpr_read_b32"
        | "v_accvgpr_write_b32"
        | "v_accvgpr_mov_b32" => Effect::Copy,
        "v_pk_mov_b32" => Effect::Pack,
        "s_cselect_b32" | "s_cselect_b64" | "v_cndmask_b32" => Effect::Select,
        "s_add_u32" | "s_add_i32" | "s_addk_i32" | "s_add_co_u32" | "s_add_co_i32" | "s_addk_co_i32"
        | "s_add_nc_u64" | "v_add_u32" | "v_add_co_u32" | "v_add3_u32" | "v_add_nc_u32" | "v_add_nc_u64" => Effect::Add,
        "v_lshl_add_u32" | "v_lshl_add_u64" => Effect::ShiftAdd,
        "s_sub_u32" | "s_sub_i32" | "s_sub_co_u32" | "s_sub_co_i32" | "s_sub_nc_u64" | "v_sub_co_u32"
        | "v_subrev_co_u32" | "v_sub_nc_u64" | "v_mad_u64_u32" | "v_mad_i64_i32" | "v_mad_co_u64_u32"
        | "v_mad_co_i64_i32" | "v_mad_nc_u64_u32" | "v_mad_nc_i64_i32" => Effect::Displace,
        "v_readlane_b32" => Effect::ReadLane,
        "v_writelane_b32" => Effect::WriteLane,
        "s_set_gpr_idx_on" | "s_set_vgpr_msb" | "v_movreld_b32" | "v_movrels_b32" | "v_movrelsd_b32" => Effect::Reindex,
        "s_getpc_b64" | "s_get_pc_i64" => Effect::ProgramCounter,
        "s_branch" | "s_add_pc_i64" => Effect::Branch,
        "s_setpc_b64" | "s_set_pc_i64" | "s_rfe_b64" | "s_rfe_i64" | "s_cbranch_join" | "s_cbranch_g_fork"
        | "s_cbranch_i_fork" => Effect::Jump,
        "s_swappc_b64" | "s_swap_pc_i64" | "s_call_b64" | "s_call_i64" => Effect::Call,
        "s_code_end" => Effect::End,
        _ if name.starts_with("s_endpgm") => Effect::End,
        _ if name.starts_with("s_cbranch") => Effect::ConditionalBranch,
        _ if ["s_cmp", "s_bitcmp", "v_cmp"].iter().any(|prefix| name.starts_with(prefix)) => Effect::Compare,
        _ if name.contains("_ld_scale") => Effect::Prefix,
        _ if ["ds_", "scratch_", "s_scratch_"].iter().any(|prefix| name.starts_with(prefix)) => Effect::Local,
        _ if name.contains("_atomic_") => Effect::Atomic,
        _ if name.contains("_store") => Effect::Store,
        _ if name.contains("_load") || name.contains("_sample") => Effect::Load(bytes_loaded(name, dwords)),
        _ if name.split('_').any(|word| matches!(word, "f16" | "bf16" | "f32" | "f64")) => Effect::Float,
        _ => Effect::Other,
    }
}

fn bytes_loaded(name: &str, dwords: u32) -> u8 {
    let size = name.split('_').find_map(|word| match word {
        "ubyte" | "sbyte" | "u8" | "i8" | "b8" => Some(1),
        "ushort" | "sshort" | "short" | "u16" | "i16" | "b16" => Some(2),
        "dword" | "b32" => Some(4),
        "b64" => Some(8),
        "dwordx3" => Some(12),
        "dwordx4" | "b128" => Some(16),
        _ => None,
    });
    size.unwrap_or(4 * dwords as u8)
}
