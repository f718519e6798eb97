//! Where a new call or branch may stand: outside the sequences that pass values in physical registers.

use cranelift_entity::EntitySet;

use super::{Legalizer, Refusal, Role};
use crate::mir::{Block, Inst, Opcode, Operand, Position, Traits};
use crate::rule::selection::Units;
use crate::semantics::linkage;

impl Legalizer<'_, '_> {
    /// Makes sure that no physical register or call frame is live at `inst`, so that a call or a branch may
    /// go there.
    ///
    /// # Errors
    /// If `inst` works on a call frame, or a register that no copy can carry past it is live.
    pub fn leave_call_sequences(&mut self, inst: Inst) -> Result<(), Refusal> {
        let f = &*self.b.f;
        // A block that is made later comes of splitting one that has been gathered.
        let scattered = self.scattered.get_or_insert_with(|| {
            let mut all = EntitySet::with_capacity(f.block_capacity());
            all.extend(f.blocks());
            all
        });
        let block = f.block_of(inst);
        if scattered.remove(block) {
            self.gather_call_sequences(block);
            self.find_straddled(block);
        }
        if self.pinned.contains(&inst) || self.pinned.contains(&self.origin(inst)) {
            return Err("it needs a call or a loop in the middle of another call's frame".into());
        }
        let live = self.straddled.get(&self.origin(inst));
        match live.and_then(|&live| self.host.physical().readers(self.b.f, Some(inst), live).pop()) {
            Some(register) => {
                Err(format!("its expansion may overwrite `${register}`, which is read later").into())
            }
            None => Ok(()),
        }
    }

    /// Notes the generic instructions of `block` across which a physical register is live.
    fn find_straddled(&mut self, block: Block) {
        let (f, physical) = (&*self.b.f, self.host.physical());
        let mut live = Units::empty();
        for inst in std::iter::successors(f.last_inst(block), |&inst| f.previous_inst(inst)) {
            if !f.opcode(inst).is_generic() {
                live = physical.effects(f, inst).before(live);
            } else if !live.is_empty() {
                *self.straddled.entry(self.origin(inst)).or_default() |= live;
            }
        }
    }

    /// Moves each frame setup, and each copy of a value or a number to a physical register, down to the instruction of
    /// `block` that it prepares, and each copy from one up to the instruction that wrote it. Pins the instructions that
    /// had to move down with them, because they use the frame's address.
    fn gather_call_sequences(&mut self, block: Block) {
        let (f, pinned) = (&mut *self.b.f, &mut self.pinned);
        let (mut preparing, mut writer) = (Vec::new(), None);
        let mut next = f.first_inst(block);
        while let Some(inst) = next {
            next = f.next_inst(inst);
            let opcode = f.opcode(inst);
            if opcode.is_generic() && preparing.is_empty() && !opcode.has(Traits::TERMINATOR) {
                continue;
            }
            let role = self.runtime.role(f, inst);
            let is_physical = |index| {
                opcode == Opcode::COPY && matches!(f.operands(inst).get(index), Some(Operand::Phys(..)))
            };
            let uses_frame = !preparing.is_empty()
                && f.arg_regs(inst).any(|arg| f.def(arg).is_some_and(|def| pinned.contains(&def)));
            // A target instruction only computes if legalization built it, or if it gives a value and names no
            // physical register.
            let names_physical =
                || f.operands(inst).iter().any(|operand| matches!(operand, Operand::Phys(..)));
            let is_lowered = opcode.index().is_none()
                && self.lineage[inst].origin.is_none()
                && (names_physical() || f.results(inst).is_empty());
            match role {
                Role::ReadsStackPointer if preparing.is_empty() => {}
                Role::OpensFrame | Role::ReadsStackPointer => {
                    pinned.insert(inst);
                    preparing.push(inst);
                }
                _ if is_physical(0) && !is_physical(1) => preparing.push(inst),
                _ if is_lowered && matches!(linkage::role(f, inst), linkage::Role::MoveImmediate(..)) => {
                    preparing.push(inst);
                }
                _ if preparing.is_empty() && (role == Role::ClosesFrame || is_physical(1)) => {
                    let place = writer.map_or(f.after_phis(block), |writer| f.after(writer));
                    if place != Position::Before(inst) {
                        f.move_inst(inst, place);
                    }
                    writer = Some(inst);
                }
                _ if is_lowered || is_physical(1) || opcode.has(Traits::TERMINATOR) => {
                    preparing.drain(..).for_each(|step| f.move_inst(step, Position::Before(inst)));
                    writer = Some(inst);
                }
                _ if uses_frame => {
                    pinned.insert(inst);
                    preparing.push(inst);
                }
                _ => {}
            }
        }
        preparing.into_iter().for_each(|step| f.move_inst(step, Position::End(block)));
    }
}
