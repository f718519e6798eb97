//! Register classes: giving each register one, and bringing a value into the class that a reader needs.

use cranelift_entity::EntityRef;

use super::{Refusal, Selector};
use crate::mir::{Constraint, InstSpec, Llt, Name, Opcode, Operand, Reg, RegMode};
use crate::rule::selection::ClassId;

impl Selector<'_> {
    /// A new register of `class`.
    #[inline]
    pub(super) fn new_reg(&mut self, class: ClassId) -> Reg {
        let reg = self.f.new_reg(Llt::UNTYPED);
        self.set_class(reg, class);
        reg
    }

    #[inline(always)]
    pub(super) fn set_class(&mut self, reg: Reg, class: ClassId) {
        if self.classes.len() <= reg.index() {
            self.make_room_for(reg);
        }
        self.classes[reg.index()] = Some(class);
    }

    #[cold]
    fn make_room_for(&mut self, reg: Reg) {
        self.classes.resize(2 * reg.index() + 1, None);
    }

    /// The class of `reg`, unless the input gave it one that the table doesn't know.
    #[inline(always)]
    pub(super) fn known_class(&mut self, reg: Reg) -> Option<ClassId> {
        if let Some(&Some(class)) = self.classes.get(reg.index()) {
            return Some(class);
        }
        self.find_class(reg)
    }

    #[inline(never)]
    fn find_class(&mut self, reg: Reg) -> Option<ClassId> {
        if self.f.constraint(reg) == Constraint::Bank(self.set.integer_bank)
            && let Some(class) = self.common_classes[self.f.type_code(reg)]
            && let Some(known) = self.classes.get_mut(reg.index())
        {
            return Some(*known.insert(class));
        }
        self.search_class(reg)
    }

    #[inline(never)]
    fn search_class(&mut self, reg: Reg) -> Option<ClassId> {
        let class = match self.f.constraint(reg) {
            // MIR spells a class on a typed register as it does a bank.
            Constraint::Bank(name) => {
                self.set.class_for(name, self.f.ty(reg).size()).or_else(|| self.set.class_named(name))
            }
            Constraint::Class(name) => self.set.class_named(name),
            Constraint::None => None,
        }?;
        self.set_class(reg, class);
        Some(class)
    }

    #[inline]
    pub(super) fn class_of(&mut self, reg: Reg) -> Result<ClassId, Refusal> {
        self.known_class(reg).ok_or_else(|| self.homeless(reg))
    }

    #[cold]
    fn homeless(&self, reg: Reg) -> Refusal {
        Refusal::new(format!("an operand of type {} has no register bank that holds it", self.f.ty(reg)))
    }

    /// A register of the class called `class` that holds `value`. It is `value` itself where that can be.
    #[inline]
    pub fn register(&mut self, value: Reg, class: Name) -> Result<Operand, Refusal> {
        let unknown = || Refusal::new(format!("the instruction table has no class `{class}`"));
        let class = self.set.class_named(class).ok_or_else(unknown)?;
        self.place(value, class).map(Operand::from)
    }

    /// A register of `class` that holds `value`. A constant is made afresh for each reader.
    #[inline(always)]
    pub(super) fn place(&mut self, value: Reg, class: ClassId) -> Result<Reg, Refusal> {
        if self.renamed.is_empty() && !self.may_be_constant(value) && self.known_class(value) == Some(class) {
            return Ok(value);
        }
        self.bring(value, class)
    }

    #[inline(never)]
    fn bring(&mut self, value: Reg, class: ClassId) -> Result<Reg, Refusal> {
        let renamed = self.renamed.iter().find(|&&(old, _)| old == value);
        let value = renamed.map_or(value, |&(_, new)| new);
        let value = if self.is_constant(value) { self.rematerialize(value, class)? } else { value };
        self.convert(value, class, None)
    }

    /// Whether a register of class `own` can be constrained to `wanted`.
    #[inline]
    pub(super) fn is_compatible(&self, own: ClassId, wanted: ClassId) -> bool {
        own == wanted || self.set.is_within(own, wanted) || self.set.is_within(wanted, own)
    }

    /// Narrows the class of `reg` from `own` to `wanted`, if that is narrower.
    #[inline]
    pub(super) fn constrain(&mut self, reg: Reg, own: ClassId, wanted: ClassId) {
        if own != wanted && self.set.is_within(wanted, own) {
            self.set_class(reg, wanted);
        }
    }

    /// Brings `value` into `class`: its low bits if that is narrower, with unspecified upper bits if it is
    /// wider. Where that takes an instruction, the result is `into`, if given.
    #[inline(always)]
    pub(super) fn convert(&mut self, value: Reg, class: ClassId, into: Option<Reg>) -> Result<Reg, Refusal> {
        let own = self.class_of(value)?;
        if own == class { Ok(value) } else { self.transfer(value, own, class, into) }
    }

    #[inline(never)]
    fn transfer(
        &mut self,
        value: Reg,
        own: ClassId,
        class: ClassId,
        into: Option<Reg>,
    ) -> Result<Reg, Refusal> {
        if self.is_compatible(own, class) {
            self.constrain(value, own, class);
            return Ok(value);
        }
        let (from, to) = (self.set.class(own), self.set.class(class));
        if from.bank != to.bank
            && let Some(via) = from.via.or(to.via)
        {
            let between = self.convert(value, via, None)?;
            return self.convert(between, class, into);
        }
        let result = into.unwrap_or_else(|| self.new_reg(class));
        if let Some(inside) = from.inside.or(to.inside) {
            let (wide, class) = if from.bits < to.bits { (result, class) } else { (value, own) };
            let current = self.known_class(wide).unwrap_or(class);
            self.constrain(wide, current, inside);
        }
        let is_resized = from.bank == to.bank && from.sub != to.sub;
        match (from.sub, to.sub) {
            (Some(index), _) if is_resized && from.bits < to.bits => {
                let args = [self.undefined(class).into(), value.into(), Operand::SubRegIndex(index)];
                self.insert(InstSpec::new(Opcode::INSERT_SUBREG, &[result.into()], &args));
            }
            (_, sub) => {
                let mode = RegMode { sub: sub.filter(|_| is_resized), ..RegMode::PLAIN };
                self.copy(result.into(), Operand::Reg(value, mode));
            }
        }
        Ok(result)
    }

    #[inline(never)]
    pub(super) fn undefined(&mut self, class: ClassId) -> Reg {
        let reg = self.new_reg(class);
        self.insert(InstSpec::new(Opcode::IMPLICIT_DEF, &[reg.into()], &[]));
        reg
    }

    #[inline]
    pub(super) fn copy(&mut self, to: Operand, from: Operand) {
        self.insert(InstSpec::new(Opcode::COPY, &[to], &[from]));
    }

    /// Makes the generic register `result` hold `value`.
    #[inline(always)]
    pub(super) fn assign(&mut self, result: Reg, value: Reg) -> Result<(), Refusal> {
        if result == value { Ok(()) } else { self.assign_other(result, value) }
    }

    #[inline(never)]
    fn assign_other(&mut self, result: Reg, value: Reg) -> Result<(), Refusal> {
        let class = self.class_of(result)?;
        let value = if self.is_constant(value) { self.rematerialize(value, class)? } else { value };
        let value = self.convert(value, class, Some(result))?;
        // A reader that is still generic would see the wrong type on another register.
        if self.readers_are_selected {
            self.f.replace_uses(result, value);
        } else if value != result {
            self.copy(result.into(), value.into());
        }
        Ok(())
    }

    /// Replaces each register's type and bank with its class.
    pub(super) fn commit_classes(&mut self) {
        self.classes.resize(self.f.regs().len(), None);
        let names = self.set.class_names();
        let name = |class: &Option<ClassId>| names[class.map_or(0, |class| usize::from(class.0) + 1)];
        for reg in self.f.replace_types(self.classes.iter().map(name)) {
            if let Some(class) = self.known_class(reg) {
                self.f.set_constraint(reg, Constraint::Class(self.set.class(class).name));
            }
            self.f.set_ty(reg, Llt::UNTYPED);
        }
    }
}
