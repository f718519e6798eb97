//! Register units: the pieces that overlapping physical registers have in common.

use serde::{Deserialize, Serialize};

use crate::mir::Name;

bitflags::bitflags! {
    /// A set of the units of one [`UnitTable`].
    #[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
    pub(crate) struct Units: u64 {
        const _ = !0;
    }
}

/// For each unit, the registers that contain it.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub(super) struct UnitTable(Vec<Vec<Name>>);

impl UnitTable {
    pub(super) const CAPACITY: usize = u64::BITS as usize;

    /// Adds a unit, and says whether there was room.
    #[must_use]
    pub(super) fn add(&mut self, registers: Vec<Name>) -> bool {
        self.0.push(registers);
        self.0.len() <= UnitTable::CAPACITY
    }

    /// The units of each register, by the number of its name.
    pub(super) fn by_name(&self) -> Vec<Units> {
        let mut all = Vec::new();
        for (unit, registers) in self.0.iter().enumerate() {
            for number in registers.iter().map(|name| name.number() as usize) {
                all.resize(all.len().max(number + 1), Units::empty());
                all[number] |= Units::from_bits_retain(1 << unit);
            }
        }
        all
    }
}
