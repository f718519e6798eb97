//! Keeping the values that wait in physical registers from the instructions that are emitted among them.
//!
//! The translator extends each argument between the copies of the others, and a combine may put any instruction there:
//! a division, say, which needs the register of the third argument.

use super::{Refusal, Selector};
use crate::mir::{Block, Inst, Name, Position, Traits};
use crate::rule::selection::Units;
use crate::semantics::linkage::{self, Role};

impl Selector<'_> {
    /// Keeps what is `live` after the root, which has just been selected. Returns what is live before it.
    #[inline(always)]
    pub(super) fn pass_root(&mut self, live: Units, is_replaced: bool) -> Result<Units, Refusal> {
        if self.f.opcode(self.root).is_generic() {
            self.preserve(live)?;
            return Ok(live);
        }
        self.pass_lowered_root(live, is_replaced)
    }

    #[inline]
    fn pass_lowered_root(&mut self, live: Units, is_replaced: bool) -> Result<Units, Refusal> {
        let effects = self.physical.effects(self.f, self.root);
        // A phi's constant, which was emitted before anything was known of this block.
        if self.root.as_u32() as usize >= self.first_emitted && effects.writes.intersects(live) {
            self.spare_none(live & effects.writes)?;
        }
        if !is_replaced {
            self.preserve(effects.before(live))?;
            return Ok(effects.before(live));
        }
        self.preserve(live - effects.writes)?;
        Ok(self.emitted().fold(live, |live, inst| self.physical.effects(self.f, inst).before(live)))
    }

    /// Makes `live` the same after the instructions that were emitted for the root as before them.
    #[inline(always)]
    fn preserve(&mut self, live: Units) -> Result<(), Refusal> {
        if live.is_empty() || self.first_new == self.f.inst_capacity() {
            return Ok(());
        }
        let written: Units = self.emitted().map(|inst| self.lost_at(inst)).collect();
        if written.intersects(live) { self.save_and_restore(written & live) } else { Ok(()) }
    }

    /// What doesn't outlive `inst`. A pass that splits a block carries no physical register into the new ones.
    #[inline]
    fn lost_at(&self, inst: Inst) -> Units {
        match self.set.splitting.contains(&self.f.opcode(inst)) {
            true => Units::all(),
            false => self.physical.effects(self.f, inst).writes,
        }
    }

    #[cold]
    fn save_and_restore(&mut self, lost: Units) -> Result<(), Refusal> {
        // Nothing may follow a branch.
        if self.f.opcode(self.root).has(Traits::TERMINATOR) {
            return self.spare_none(lost);
        }
        let mut registers = Vec::new();
        for register in self.physical.readers(self.f, Some(self.root), lost) {
            let class = self.set.class_of_register(register).ok_or_else(|| overwritten(register))?;
            registers.push((self.set.class(class).bits, register));
        }
        // Writing a part may clear the rest, so the whole comes last.
        registers.sort_unstable_by_key(|&(bits, register)| (bits, register.as_str()));
        registers.dedup();
        let (start, end) = (self.emitted().last().map_or(self.position, Position::Before), self.position);
        for (_, register) in registers {
            self.position = start;
            let saved = self.get(register)?;
            self.position = end;
            self.set(register, saved)?;
        }
        Ok(())
    }

    /// Refuses the root, for the sake of a register that is read after it and has some of `lost`.
    #[cold]
    fn spare_none(&self, lost: Units) -> Result<(), Refusal> {
        let readers = self.physical.readers(self.f, self.f.next_inst(self.root), lost);
        readers.first().map_or(Ok(()), |&register| Err(overwritten(register)))
    }

    /// Notes what is `live` at the start of `block`, unless the caller supplies it.
    #[inline]
    pub(super) fn enter_block(&mut self, block: Block, live: Units) {
        if !live.is_empty() && Some(block) != self.f.entry() {
            self.inherited.push((block, live));
        }
    }

    /// Refuses a selected function if such a register is written anywhere, and so perhaps on its way to that block.
    pub(super) fn check_inherited(&self) -> Result<(), Refusal> {
        let (f, physical) = (&*self.f, self.physical);
        if self.inherited.is_empty() {
            return Ok(());
        }
        let writes = |inst: Inst| match linkage::role(f, inst) {
            Role::Call => Units::all(),
            _ => physical.effects(f, inst).writes,
        };
        let written: Units = f.insts().map(writes).collect();
        let lost = self.inherited.iter().find_map(|&(block, units)| {
            physical.readers(f, f.first_inst(block), units & written).first().copied()
        });
        lost.map_or(Ok(()), |register| {
            Err(Refusal::new(format!(
                "`${register}` is live between blocks; carry its value in a virtual register"
            )))
        })
    }
}

fn overwritten(register: Name) -> Refusal {
    Refusal::new(format!("its code overwrites `${register}`, which is read later and can't be saved"))
}
