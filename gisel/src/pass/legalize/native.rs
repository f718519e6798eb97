//! The lowerings that are written in Rust, because they loop over lanes or parts, add blocks or touch the
//! stack. A table names them as it does the lowering rules.

use super::{Legalizer, Refusal};
use crate::mir::{Inst, Name};

pub(super) type Lowering = fn(&mut Legalizer<'_, '_>, Inst) -> Result<(), Refusal>;

macro_rules! lowerings {
    ($($name:literal => $method:ident,)*) => {
        const LOWERINGS: &[(&str, Lowering)] = &[$(($name, |legalizer, inst| legalizer.$method(inst)),)*];
    };
}

lowerings! {
    "regroup" => defer,
    "split_access" => split_access,
    "block_operation" => block_operation,
    "widen_mask" => widen_mask,
    "spread_mask" => spread_mask,
    "reduce" => reduce,
    "index_on_stack" => index_on_stack,
    "compress_on_stack" => compress_on_stack,
    "masked_by_lanes" => masked_by_lanes,
    "bswap_by_shuffle" => bswap_by_shuffle,
    "fixed_steps" => fixed_steps,
    "generic_intrinsic" => generic_intrinsic,
    "unindex" => unindex,
    "long_division" => postpone_division,
    "cmpxchg_loop" => postpone_cmpxchg,
    "cmpxchg_by_compare" => cmpxchg_by_compare,
    "atomic_sub_by_add" => atomic_sub_by_add,
    "classify_bits" => classify_bits,
    "fptoi_by_fields" => fptoi_by_fields,
    "fptoi_saturating" => fptoi_saturating,
    "itofp_by_scaling" => itofp_by_scaling,
}

pub(super) fn find(name: Name) -> Option<Lowering> {
    let name = name.as_str();
    LOWERINGS.iter().find(|lowering| lowering.0 == name).map(|lowering| lowering.1)
}

/// The names of the lowerings that are no rules.
pub fn native_lowerings() -> impl Iterator<Item = &'static str> {
    LOWERINGS.iter().map(|lowering| lowering.0)
}
