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

/// What a function has ever held.
#[derive(Clone, Debug)]
pub(super) struct Census {
    /// By [`Opcode::row`].
    opcodes: [bool; Opcode::COUNT + 1],
    /// The physical registers that a `COPY` has named.
    copied: Vec<Name>,
}

impl Default for Census {
    fn default() -> Census {
        Census { opcodes: [false; _], copied: Vec::new() }
    }
}

impl Census {
    #[inline(always)]
    pub(super) fn note(&mut self, opcode: Opcode) {
        self.opcodes[opcode.row()] = true;
    }
}

impl Function {
    /// Whether some instruction may have `opcode`. A no is certain, and spares a walk.
    #[inline]
    pub fn may_have(&self, opcode: Opcode) -> bool {
        self.census.opcodes[opcode.row()]
    }

    /// Whether a `COPY` may name the physical register `name`. A no is certain.
    pub fn may_copy(&self, name: Name) -> bool {
        self.census.copied.len() == MAX_COPIED || self.census.copied.contains(&name)
    }

    /// The typing of `inst`. It means nothing unless [`Opcode::has_typing`].
    #[inline(always)]
    pub(crate) fn typing(&self, inst: Inst) -> Typing {
        let (data, regs) = (&self.insts[inst], self.regs.as_values_slice());
        let summary = data.opcode.summary();
        let code = |place: u8| match self.operands.get(data.first as usize + usize::from(place)) {
            Some(&Operand::Reg(reg, _)) => regs.get(reg.index()).map_or(0, |reg| u16::from(reg.code)),
            _ => 0,
        };
        let [first, second] = summary.places;
        Typing((code(first) | code(second) << 3 | u16::from(data.memory.code) << 6) & summary.typing)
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

    /// Whether some instruction may read or give a float.
    pub(crate) fn may_have_floats(&self) -> bool {
        self.census.opcodes.iter().zip(&Opcode::FLOAT_ROWS).fold(false, |any, (&held, &is)| any | (held & is))
    }

    /// Puts each unconstrained register whose type is one of [`Llt::COMMON`] under the constraint at the same place
    /// in `constraints`. Returns the others that have a definition and a type or a bank.
    #[inline]
    pub(crate) fn constrain_by_type(&mut self, constraints: [Constraint; Llt::COMMON.len()]) -> Vec<Reg> {
        let mut others = Vec::new();
        for (index, data) in self.regs.values_mut().enumerate() {
            match (data.constraint, constraints.get(usize::from(data.code))) {
                (Constraint::None, Some(&constraint)) if !matches!(constraint, Constraint::None) => {
                    data.constraint = select_unpredictable(data.def.is_some(), constraint, Constraint::None);
                }
                _ => others.extend(data.def.map(|_| Reg::new(index))),
            }
        }
        others
    }

    /// Takes the type from each register that has a definition, and gives it the class that its entry of `classes`
    /// names. Returns those for which that names none, and leaves them as they are.
    #[inline]
    pub(crate) fn replace_types(&mut self, classes: impl Iterator<Item = Option<Name>>) -> Vec<Reg> {
        let (mut others, mut spare) = (Vec::new(), (Llt::UNTYPED, 0, Constraint::None));
        for (index, (data, class)) in self.regs.values_mut().zip(classes).enumerate() {
            let is_defined = data.def.is_some();
            if is_defined & class.is_none() {
                others.push(Reg::new(index));
                continue;
            }
            *select_unpredictable(is_defined, &mut data.ty, &mut spare.0) = Llt::UNTYPED;
            *select_unpredictable(is_defined, &mut data.code, &mut spare.1) = 0;
            *select_unpredictable(is_defined, &mut data.constraint, &mut spare.2) =
                class.map_or(Constraint::None, Constraint::Class);
        }
        others
    }

    /// Each physical register that a `COPY` names, and maybe some that an erased one named.
    pub(crate) fn copied_registers(&self) -> &[Name] {
        &self.census.copied
    }

    #[inline(never)]
    pub(super) fn note_copy(&mut self, inst: Inst) {
        for operand in &self.operands[self.insts[inst].slots()] {
            if let Operand::Phys(name, _) = operand
                && !self.census.copied.contains(name)
                && self.census.copied.len() < MAX_COPIED
            {
                self.census.copied.push(*name);
            }
        }
    }
}

/// More physical registers than any machine has. Past it, [`Function::copied_registers`] is incomplete.
const MAX_COPIED: usize = 1024;
