//! Questions about every instruction or register of a function. Which kind comes next is hard to predict, so these
//! loops avoid branching on it.

use std::hint::select_unpredictable;

use cranelift_entity::EntityRef;

use super::{Constraint, Function};
use crate::mir::{Inst, Llt, Name, Opcode, Operand, Reg};

/// The first two types of an instruction and its type in memory, each as its [`Llt::code`].
#[derive(Clone, Copy)]
pub(crate) struct Typing(u16);

impl Typing {
    /// How many there are.
    pub(crate) const COUNT: usize = 1 << 9;

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Typing::COUNT
    }

    /// Whether each of the three is one of [`Llt::COMMON`], and so is known from its code.
    pub(crate) fn is_common(self) -> bool {
        [0, 3, 6].iter().all(|shift| usize::from(self.0 >> shift & 7) < Llt::COMMON.len())
    }
}

impl Function {
    /// The typing of `inst`. It means nothing unless [`Opcode::has_typing`].
    #[inline(always)]
    pub(crate) fn typing(&self, inst: Inst) -> Typing {
        let (data, regs) = (&self.insts[inst], self.regs.as_values_slice());
        let code = |place: u8| {
            let operand = self.operands.get(data.first as usize + usize::from(place));
            let index = operand.and_then(|operand| operand.reg()).map_or(0, Reg::index);
            regs.get(index).map_or(0, |reg| u16::from(reg.code))
        };
        let summary = data.opcode.summary();
        let [first, second] = summary.places.map(code);
        Typing((first | second << 3 | u16::from(data.memory_code) << 6) & summary.typing)
    }

    /// The types of the registers that have a definition; an uncommon one once for each register.
    pub(crate) fn types_in_use(&self) -> impl Iterator<Item = Llt> {
        let bit = |reg: &super::RegData| u32::from(reg.def.is_some()) << (reg.code % 8);
        let codes = self.regs.values().fold(0, |codes, reg| codes | bit(reg));
        let rare = Llt::COMMON.len();
        let searched = if codes >> rare == 0 { &[] } else { self.regs.as_values_slice() };
        let common = (0..rare).filter(move |code| codes >> code & 1 == 1).map(|code| Llt::COMMON[code]);
        common.chain(searched.iter().filter(move |reg| bit(reg) >> rare != 0).map(|reg| reg.ty))
    }

    /// Puts each unconstrained register whose type is one of [`Llt::COMMON`] under the constraint at the same place
    /// in `constraints`. Returns the others that have a definition and a type or a bank, and whether any register's
    /// definition has an opcode of which `is_sought` holds.
    #[inline]
    pub(crate) fn constrain_by_type(
        &mut self,
        constraints: [Constraint; Llt::COMMON.len()],
        is_sought: impl Fn(Opcode) -> bool,
    ) -> (Vec<Reg>, bool) {
        let (mut others, mut is_found) = (Vec::new(), false);
        for (reg, data) in self.regs.iter_mut() {
            is_found |= is_sought(data.maker);
            match (data.constraint, constraints.get(usize::from(data.code))) {
                (Constraint::None, Some(&constraint)) if constraint != Constraint::None => {
                    data.constraint = select_unpredictable(data.def.is_some(), constraint, Constraint::None);
                }
                _ => others.extend(data.def.map(|_| reg)),
            }
        }
        (others, is_found)
    }

    /// Takes the type from each register that has a definition, and gives it the class that `class_of` names. Returns
    /// those for which that names none, and leaves them as they are.
    #[inline]
    pub(crate) fn replace_types(&mut self, class_of: impl Fn(Reg) -> Option<Name>) -> Vec<Reg> {
        let mut others = Vec::new();
        for (reg, data) in self.regs.iter_mut() {
            let (class, is_defined) = (class_of(reg), data.def.is_some());
            if is_defined & class.is_none() {
                others.push(reg);
                continue;
            }
            let classed = (Llt::UNTYPED, 0, class.map_or(Constraint::None, Constraint::Class));
            (data.ty, data.code, data.constraint) =
                select_unpredictable(is_defined, classed, (data.ty, data.code, data.constraint));
        }
        others
    }

    /// Each physical register that a `COPY` names, and maybe some that an erased one named.
    pub(crate) fn copied_registers(&self) -> &[Name] {
        &self.copied
    }

    #[inline(never)]
    pub(super) fn note_copy(&mut self, inst: Inst) {
        for operand in &self.operands[self.insts[inst].slots()] {
            if let Operand::Phys(name, _) = operand
                && !self.copied.contains(name)
                && self.copied.len() < MAX_COPIED
            {
                self.copied.push(*name);
            }
        }
    }
}

/// More physical registers than any machine has. Past it, [`Function::copied_registers`] is incomplete.
const MAX_COPIED: usize = 1024;
