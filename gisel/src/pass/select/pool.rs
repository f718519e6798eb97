//! The constant pool.
//!
//! llc merges the entries that have the same bytes as it reads them, but doesn't renumber the operands, which then
//! name other constants. So no two entries may have the same bytes, however they are spelt.

use rustc_hash::FxHashMap;

use super::Selector;
use crate::mir::{Machine, PoolConstant, Referent};
use crate::semantics::interpret::initializer::constant_bytes;

/// What tells one constant from another.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Bytes(Vec<u8>),
    Spelling(String),
}

impl Identity {
    fn of(machine: &Machine, value: &str) -> Identity {
        constant_bytes(machine, value).map_or_else(|| Identity::Spelling(value.to_owned()), Identity::Bytes)
    }
}

/// The index of each constant.
#[derive(Default)]
pub(super) struct Pool(FxHashMap<Identity, usize>);

impl Selector<'_> {
    /// The entry of the constant pool for `value`, which is a typed constant in LLVM IR's syntax.
    pub fn pool_entry(&mut self, value: String, align: u64) -> Referent {
        let (Pool(indices), constants) = (&mut self.pool, &mut self.f.header.constants);
        let identity = |value: &str| Identity::of(&self.setting.machine, value);
        if indices.is_empty() {
            indices.extend(constants.iter().map(|constant| identity(&constant.value)).zip(0..));
        }
        let index = *indices.entry(identity(&value)).or_insert_with(|| {
            constants.push(PoolConstant { value, align });
            constants.len() - 1
        });
        constants[index].align = constants[index].align.max(align);
        Referent::ConstantPool(index as u32)
    }
}
