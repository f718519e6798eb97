//! Inserting, changing and erasing instructions, and the journal that tells a pass what happened.

use super::layout::{Links, Position};
use super::{Function, InstData, Memory};
use crate::mir::{Block, Flags, Inst, Literal, MemAccess, Opcode, Operand, Reg, RegMode, Text, Traits};

/// An instruction that is about to be inserted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InstSpec<'a> {
    /// What it does.
    pub opcode: Opcode,
    /// The operands before the `=`.
    pub results: &'a [Operand],
    /// The operands after the opcode.
    pub args: &'a [Operand],
    /// Its flags.
    pub flags: Flags,
    /// Its memory operands.
    pub accesses: &'a [MemAccess],
    /// What follows `debug-location`.
    pub debug_location: Text,
    /// The other items after the operands.
    pub annotations: Text,
}

impl<'a> InstSpec<'a> {
    /// An instruction with operands and nothing else.
    #[inline]
    pub fn new(opcode: Opcode, results: &'a [Operand], args: &'a [Operand]) -> InstSpec<'a> {
        let (debug_location, annotations) = (Text::EMPTY, Text::EMPTY);
        InstSpec { opcode, results, args, flags: Flags::empty(), accesses: &[], debug_location, annotations }
    }

    /// The same with `flags`.
    #[inline]
    #[must_use]
    pub fn flags(self, flags: Flags) -> InstSpec<'a> {
        InstSpec { flags, ..self }
    }

    /// The same with memory operands.
    #[inline]
    #[must_use]
    pub fn accesses(self, accesses: &'a [MemAccess]) -> InstSpec<'a> {
        InstSpec { accesses, ..self }
    }

    /// The same at a place in the source program.
    #[inline]
    #[must_use]
    pub fn located(self, debug_location: Text) -> InstSpec<'a> {
        InstSpec { debug_location, ..self }
    }
}

/// One entry of a function's journal. The instruction may have been erased since.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Change {
    /// The instruction is new.
    Inserted(Inst),
    /// Its opcode, operands or flags changed.
    Modified(Inst),
    /// The register has fewer uses.
    LostUse(Reg),
}

impl Function {
    /// Brings up to date what the function repeats of the operands of `inst`.
    #[inline(always)]
    pub(super) fn note(&mut self, inst: Inst, opcode: Opcode) {
        self.census.note(opcode);
        match opcode {
            Opcode::G_CONSTANT | Opcode::G_FCONSTANT => self.note_constant(inst),
            Opcode::COPY => self.note_copy(inst),
            _ => {}
        }
    }

    #[inline(never)]
    fn note_constant(&mut self, inst: Inst) {
        let literal = match *self.args(inst) {
            [Operand::Int(literal) | Operand::Float(_, literal)] => literal,
            _ => Literal::NONE,
        };
        if let [Operand::Reg(reg, _), ..] = *self.results(inst)
            && self.def(reg) == Some(inst)
        {
            self.regs[reg].literal = literal;
        }
    }

    /// Adds an instruction. It becomes the definition of its results, even of those that had one.
    pub fn insert(&mut self, position: Position, spec: InstSpec<'_>) -> Inst {
        self.insert_inline(position, spec)
    }

    /// The same, for the one caller that inserts most instructions.
    #[inline(always)]
    pub(crate) fn insert_inline(&mut self, position: Position, spec: InstSpec<'_>) -> Inst {
        let inst = self.insts.push(InstData {
            opcode: spec.opcode,
            flags: spec.flags,
            first: self.operands.len() as u32,
            defs: spec.results.len() as u32,
            args: spec.args.len() as u32,
            first_access: self.accesses.len() as u32,
            accesses: spec.accesses.len() as u32,
            memory: Memory::of(spec.accesses),
            debug_location: spec.debug_location,
            annotations: spec.annotations,
            links: Links::default(),
        });
        for access in spec.accesses {
            self.accesses.push(*access);
        }
        self.add_operands(inst, spec.opcode, spec.results, spec.args);
        self.link(inst, position);
        self.record(Change::Inserted(inst));
        inst
    }

    /// Removes `inst`. Its opcode, operands and flags can still be read.
    pub fn erase(&mut self, inst: Inst) {
        self.detach_operands(inst);
        self.unlink(inst);
        self.remember(inst);
    }

    /// The same, and erases each generic instruction that so dies. `orphans` is scratch space. `inst` is not for
    /// debugging, and no journal is being kept.
    #[inline(never)]
    pub(crate) fn erase_with_orphans(&mut self, mut inst: Inst, orphans: &mut Vec<Inst>) {
        debug_assert!(self.journal.is_none() && !self.opcode(inst).has(Traits::DEBUG));
        loop {
            self.detach_operands_into(inst, orphans);
            self.unlink(inst);
            self.remember(inst);
            inst = loop {
                let Some(orphan) = orphans.pop() else { return };
                if self.is_live(orphan) && self.is_dead(orphan) {
                    break orphan;
                }
            };
        }
    }

    /// Replaces argument `index`.
    #[inline]
    pub fn set_arg(&mut self, inst: Inst, index: usize, operand: impl Into<Operand>) {
        assert!(index < self.args(inst).len());
        self.set_operand(inst, self.insts[inst].defs + index as u32, operand.into());
    }

    /// Replaces the mode of argument `index`, if that is a physical register.
    #[inline]
    pub(crate) fn set_physical_mode(&mut self, inst: Inst, index: usize, mode: RegMode) {
        if let Operand::Phys(_, own) = &mut self.operands[self.insts[inst].arg_slots()][index] {
            *own = mode;
            self.record(Change::Modified(inst));
        }
    }

    /// Replaces result `index`.
    pub fn set_result(&mut self, inst: Inst, index: usize, operand: impl Into<Operand>) {
        assert!(index < self.results(inst).len());
        self.set_operand(inst, index as u32, operand.into());
    }

    fn set_operand(&mut self, inst: Inst, index: u32, operand: Operand) {
        let slot = self.insts[inst].first + index;
        let (opcode, is_result) = (self.opcode(inst), index < self.insts[inst].defs);
        let (old, debug) =
            (std::mem::replace(&mut self.operands[slot as usize], operand), opcode.has(Traits::DEBUG));
        if let Some((reg, _)) = self.lists().0.detach(inst, slot, &old, is_result, debug) {
            self.record(Change::LostUse(reg));
        }
        match operand {
            Operand::Reg(reg, _) if is_result => self.regs[reg].define(inst, opcode),
            _ => self.lists().0.attach(inst, opcode, slot, &operand, debug),
        }
        self.note(inst, opcode);
        self.record(Change::Modified(inst));
    }

    /// Replaces all operands, which may change their number.
    pub fn set_operands(&mut self, inst: Inst, results: &[Operand], args: &[Operand]) {
        self.detach_operands(inst);
        let data = &mut self.insts[inst];
        (data.first, data.defs, data.args) =
            (self.operands.len() as u32, results.len() as u32, args.len() as u32);
        self.add_operands(inst, self.opcode(inst), results, args);
        self.record(Change::Modified(inst));
    }

    /// Replaces the opcode. Neither may be a debug instruction's.
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self.insts[inst].opcode = opcode;
        for slot in self.insts[inst].slots() {
            if let Some(reg) = self.operands[slot].reg().filter(|&reg| self.def(reg) == Some(inst)) {
                (self.regs[reg].maker, self.regs[reg].literal) = (opcode, Literal::NONE);
            }
        }
        self.note(inst, opcode);
        self.record(Change::Modified(inst));
    }

    /// Replaces the flags.
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        if std::mem::replace(&mut self.insts[inst].flags, flags) != flags {
            self.record(Change::Modified(inst));
        }
    }

    /// Replaces the memory operands.
    pub fn set_accesses(&mut self, inst: Inst, accesses: &[MemAccess]) {
        let data = &mut self.insts[inst];
        (data.first_access, data.accesses) = (self.accesses.len() as u32, accesses.len() as u32);
        data.memory = Memory::of(accesses);
        self.accesses.extend_from_slice(accesses);
        self.record(Change::Modified(inst));
    }

    /// Moves `first` and all that follows it into a new block just after their own, and returns that.
    /// The new block takes over the outgoing edges, in phis too, and leaves the old one with none.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let (head, tail) = (self.block_of(first), self.new_block());
        self.place_block(tail, Some(head));
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            self.move_inst(inst, Position::End(tail));
        }
        let successors = std::mem::take(&mut self.block_mut(head).successors);
        for successor in &successors {
            let mut next = self.first_inst(successor.block);
            while let Some(phi) = next.filter(|&inst| self.opcode(inst).is_phi()) {
                for index in 0..self.args(phi).len() {
                    if self.args(phi)[index] == Operand::Block(head) {
                        self.set_arg(phi, index, tail);
                    }
                }
                next = self.next_inst(phi);
            }
        }
        self.block_mut(tail).successors = successors;
        tail
    }

    /// Starts the journal afresh, or stops it.
    pub fn keep_journal(&mut self, keep: bool) {
        self.journal = keep.then(|| Vec::with_capacity(32));
    }

    /// The changes that have not been taken yet, oldest first.
    #[inline]
    pub fn journal(&self) -> &[Change] {
        self.journal.as_deref().unwrap_or_default()
    }

    /// Empties the journal into `changes`, whose old contents are dropped and whose space is reused.
    #[inline]
    pub fn take_journal(&mut self, changes: &mut Vec<Change>) {
        changes.clear();
        if let Some(journal) = &mut self.journal {
            std::mem::swap(journal, changes);
        }
    }

    #[inline]
    pub(super) fn record(&mut self, change: Change) {
        if let Some(journal) = &mut self.journal {
            journal.push(change);
        }
        if let Change::Inserted(inst) | Change::Modified(inst) = change {
            self.remember(inst);
        }
    }

    /// Starts a history for an observer. Unlike the journal, no pass empties it.
    pub(crate) fn keep_history(&mut self) {
        self.history.get_or_insert_default();
    }

    /// Each instruction that has been inserted, changed or erased, once for each time.
    pub(crate) fn history(&self) -> &[Inst] {
        self.history.as_deref().unwrap_or_default()
    }

    #[inline]
    fn remember(&mut self, inst: Inst) {
        if let Some(history) = &mut self.history {
            history.push(inst);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::Llt;

    #[test]
    fn debug_uses_follow_a_replacement_but_never_count() {
        let mut f = Function::new("f");
        let end = Position::End(f.append_block());
        let [a, b, sum] = [(); 3].map(|()| f.new_reg(Llt::S8));
        let defs = [a, b].map(|reg| f.insert(end, InstSpec::new(Opcode::G_IMPLICIT_DEF, &[reg.into()], &[])));
        let add = f.insert(end, InstSpec::new(Opcode::G_ADD, &[sum.into()], &[a.into(), a.into()]));
        let debug = f.insert(end, InstSpec::new(Opcode::DBG_VALUE, &[], &[a.into()]));
        f.replace_uses(a, b);
        assert_eq!((f.use_count(a), f.use_count(b), f.arg(debug, 0)), (0, 2, b));
        f.erase(add);
        assert!(f.is_dead(defs[1]));
        f.erase(defs[1]);
        f.drop_dangling_debug_uses();
        assert_eq!(f.args(debug), [Operand::no_reg()]);
    }
}
