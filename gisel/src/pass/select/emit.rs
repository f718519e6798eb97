//! Emitting target instructions, and what a target's Rust code may ask of the selector.

use std::iter::successors;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::choose::{Chooser, immediate};
use super::{Refusal, Selector};
use crate::mir::{
    Features, Flags, Function, Inst, InstSpec, MemAccess, ModuleInfo, Name, Opcode, Operand, Position, Reg,
    RegFlags, RegMode, Traits,
};
use crate::rule::selection::{ClassId, Form, Place};

/// Where the arguments and memory operands of an instruction start on the selector's stacks.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) operands: usize,
    accesses: usize,
}

impl Selector<'_> {
    /// The function.
    #[inline]
    pub fn function(&self) -> &Function {
        self.f
    }

    /// The function, to add symbols and stack objects to.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        self.f
    }

    /// The module around the function.
    pub fn module(&self) -> &ModuleInfo {
        self.setting.module
    }

    /// The CPU features that the function may use.
    pub fn features(&self) -> &Features {
        self.setting.features
    }

    /// The instruction that is being replaced.
    #[inline]
    pub fn root(&self) -> Inst {
        self.root
    }

    /// The number that `operand` is, or that it holds in every lane. A boolean is 0 or 1, and any other is signed.
    #[inline]
    pub fn immediate(&self, operand: Operand) -> Option<i64> {
        immediate(self.f, operand)
    }

    /// Adds `operands` to what a native yields.
    #[inline(always)]
    pub fn give(&mut self, operands: &[Operand]) {
        self.operands.extend_from_slice(operands);
    }

    /// Describes the memory behind the address that a native yields, or that the next [`Self::emit`] takes.
    #[inline]
    pub fn describe(&mut self, access: MemAccess) {
        self.accesses.push(access);
    }

    /// Runs `native`, and takes the operands that it yields and the memory that it describes.
    pub fn capture(
        &mut self,
        native: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(SmallVec<[Operand; 5]>, Option<MemAccess>), Refusal> {
        let mark = self.mark();
        native(self)?;
        Ok((self.operands.drain(mark.operands..).collect(), self.accesses.drain(mark.accesses..).next()))
    }

    /// Whether the generic `load` may be done at the root instead.
    pub fn can_move_load(&self, load: Inst) -> bool {
        let (f, set, root, first_emitted) = (&*self.f, self.set, self.root, self.first_emitted);
        Chooser { f, set, features: self.feature_bits, matched: root, root, first_emitted }.can_move(load)
    }

    /// Emits the table's instruction `name`, or its twin, with `access` as its memory operand, and gives its
    /// results. An address among `args` is spelt out.
    pub fn emit(
        &mut self,
        name: Name,
        args: &[Operand],
        access: Option<MemAccess>,
    ) -> Result<SmallVec<[Reg; 2]>, Refusal> {
        let set = self.set;
        let members = set.family(name).map_or(&[][..], |family| set.members(family)).iter();
        let mut forms =
            members.filter(|m| m.needs & !self.feature_bits == 0).map(|m| &set.forms[m.form as usize]);
        let width = |place: &Place| match place {
            Place::Memory | Place::Load(_) => set.address.map_or(0, |(_, operands)| operands),
            _ => usize::from(place.kind().is_some()),
        };
        let form = forms.find(|form| form.operands.iter().map(width).sum::<usize>() == args.len());
        let form =
            form.ok_or_else(|| Refusal::new(format!("this CPU has no `{name}` with these operands")))?;
        let mark = self.mark();
        self.give(args);
        self.accesses.extend(access);
        self.build(form, mark, false, Flags::empty(), None)?;
        Ok(self.operands.drain(mark.operands..).filter_map(Operand::reg).collect())
    }

    /// A copy of the physical register `name`.
    pub fn get(&mut self, name: Name) -> Result<Reg, Refusal> {
        let reg = self.new_reg(self.physical_class(name)?);
        self.copy(reg.into(), Operand::phys(name));
        Ok(reg)
    }

    /// Copies `value` to the physical register `name`.
    pub fn set(&mut self, name: Name, value: Reg) -> Result<(), Refusal> {
        let value = self.place(value, self.physical_class(name)?)?;
        self.copy(Operand::phys(name), value.into());
        Ok(())
    }

    /// Makes `value` the first result of the root.
    pub fn set_result(&mut self, value: Reg) -> Result<(), Refusal> {
        match self.f.results(self.root).first().and_then(|result| result.reg()) {
            Some(result) => self.assign(result, value),
            None => Err(Refusal::new("it has no result")),
        }
    }

    fn physical_class(&self, name: Name) -> Result<ClassId, Refusal> {
        let class = self.set.class_of_register(name);
        class.ok_or_else(|| Refusal::new(format!("the instruction table has no register `${name}`")))
    }

    /// Inserts an instruction as it is, at the root's place in the source program.
    #[inline]
    pub fn insert(&mut self, spec: InstSpec<'_>) -> Inst {
        self.f.insert(self.position, spec.located(self.location))
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark { operands: self.operands.len(), accesses: self.accesses.len() }
    }

    /// Replaces the arguments above `mark` with the results of `form`, the first of them in `into` if it can be.
    /// With `folds`, the argument for a load is the loaded value.
    pub(super) fn build(
        &mut self,
        form: &Form,
        mark: Mark,
        folds: bool,
        flags: Flags,
        into: Option<Reg>,
    ) -> Result<(), Refusal> {
        let first_fixed = self.fixed.len();
        self.shape_arguments(form, mark, folds)?;
        if !form.is_plain {
            return self.build_with_fixed(form, mark, first_fixed, flags, into);
        }
        for &name in &form.writes {
            self.operands.push(implicit(name, RegFlags::DEF | RegFlags::DEAD));
        }
        for &name in &form.reads {
            self.revive(name);
            self.operands.push(implicit(name, RegFlags::empty()));
        }
        let mut own_flags = self.flags_of(form);
        let result = match *form.results {
            [Place::Register(class, _)] => {
                Some(Operand::from(self.result(class, into, flags, &mut own_flags)))
            }
            _ => None,
        };
        let spec = InstSpec::new(form.opcode, result.as_slice(), &self.operands[mark.operands..]);
        let spec = spec.flags(own_flags).located(self.location).accesses(&self.accesses[mark.accesses..]);
        self.f.insert_inline(self.position, spec);
        self.accesses.truncate(mark.accesses);
        self.operands.truncate(mark.operands);
        if let Some(result) = result {
            self.operands.push(result);
        }
        Ok(())
    }

    #[inline(always)]
    fn flags_of(&self, form: &Form) -> Flags {
        let is_strict =
            form.flags.contains(Flags::NOFPEXCEPT) && self.f.opcode(self.root).has(Traits::SIDE_EFFECTS);
        if is_strict { form.flags - Flags::NOFPEXCEPT } else { form.flags }
    }

    /// A register of `class` for a result: `into` if it can be, and the instruction then gains the `matched` flags.
    /// What holds of the matched result says nothing of a wider one that is then cut down.
    #[inline(always)]
    fn result(&mut self, class: ClassId, into: Option<Reg>, matched: Flags, flags: &mut Flags) -> Reg {
        match into {
            Some(reg)
                if let Some(own) = self.known_class(reg).filter(|&own| self.is_compatible(own, class)) =>
            {
                self.constrain(reg, own, class);
                *flags |= matched;
                reg
            }
            _ => self.new_reg(class),
        }
    }

    /// The rest of [`Self::build`] for a form that has several results, or that works on physical registers.
    #[inline(never)]
    fn build_with_fixed(
        &mut self,
        form: &Form,
        mark: Mark,
        first_fixed: usize,
        flags: Flags,
        mut into: Option<Reg>,
    ) -> Result<(), Refusal> {
        let mut explicit = 0;
        for place in &form.results {
            match *place {
                Place::Fixed(name, _) => self.operands.push(implicit(name, RegFlags::DEF)),
                _ => explicit += 1,
            }
        }
        for &name in &form.writes {
            self.operands.push(implicit(name, RegFlags::DEF | RegFlags::DEAD));
        }
        for (name, value) in self.fixed.split_off(first_fixed) {
            self.copy(Operand::phys(name), value.into());
            self.operands.push(implicit(name, RegFlags::empty()));
        }
        for &name in &form.reads {
            self.revive(name);
            self.operands.push(implicit(name, RegFlags::empty()));
        }

        let (first_result, mut own_flags) = (self.operands.len(), self.flags_of(form));
        for place in &form.results {
            let (Place::Register(class, _) | Place::Fixed(_, class)) = *place else { continue };
            let reg = self.result(class, into.take(), flags, &mut own_flags);
            self.operands.push(reg.into());
        }
        let (args, results) = self.operands[mark.operands..].split_at(first_result - mark.operands);
        let spec =
            InstSpec::new(form.opcode, &results[..explicit], args).flags(own_flags).located(self.location);
        self.f.insert(self.position, spec.accesses(&self.accesses[mark.accesses..]));
        self.accesses.truncate(mark.accesses);
        for (index, place) in form.results.iter().enumerate() {
            let result = self.operands[first_result + index];
            self.operands[mark.operands + index] = result;
            if let Place::Fixed(name, _) = *place {
                self.copy(result, Operand::phys(name));
            }
        }
        self.operands.truncate(mark.operands + form.results.len());
        Ok(())
    }

    /// Turns the arguments above `mark` into the explicit operands of `form`, where they stand. Those for physical
    /// registers go to `self.fixed` instead.
    #[inline(always)]
    fn shape_arguments(&mut self, form: &Form, mark: Mark, folds: bool) -> Result<(), Refusal> {
        let mut at = mark.operands;
        for place in &form.operands {
            at += match (place, self.operands.get(at)) {
                (&Place::Register(class, sub), Some(&Operand::Reg(reg, _))) => {
                    self.operands[at] =
                        Operand::Reg(self.place(reg, class)?, RegMode { sub, ..RegMode::PLAIN });
                    1
                }
                (Place::Immediate(_), Some(&given)) if let Some(value) = immediate(self.f, given) => {
                    self.operands[at] = Operand::Imm(value);
                    1
                }
                (Place::Any, Some(_)) => 1,
                (Place::Memory, Some(_)) => self.set.address.map_or(0, |(_, count)| count),
                _ => self.shape_rare_argument(*place, at, folds)?.ok_or_else(|| misfit(form))?,
            };
        }
        if at > self.operands.len() {
            return Err(misfit(form));
        }
        self.operands.truncate(at);
        Ok(())
    }

    /// Puts the operands for `place` at `at` on the stack, and returns their number.
    #[inline(never)]
    fn shape_rare_argument(
        &mut self,
        place: Place,
        at: usize,
        folds: bool,
    ) -> Result<Option<usize>, Refusal> {
        let end = self.operands.len();
        let operand = match (place, self.operands.get(at)) {
            _ if at > end => return Ok(None),
            (Place::Fixed(name, class), Some(&Operand::Reg(reg, _))) => {
                let placed = self.place(reg, class)?;
                self.fixed.push((name, placed));
                self.operands.remove(at);
                return Ok(Some(0));
            }
            (Place::Load(_), Some(&Operand::Reg(reg, _))) if folds && let Some(load) = self.f.def(reg) => {
                self.operands.remove(at);
                self.access(load)?;
                let count = self.operands.len() + 1 - end;
                for _ in at + 1..end {
                    let later = self.operands.remove(at);
                    self.operands.push(later);
                }
                return Ok(Some(count));
            }
            (Place::Load(_), Some(_)) => return Ok(self.set.address.map(|(_, count)| count)),
            (Place::Undefined(class), _) => self.undefined(class).into(),
            (Place::Number(value), _) => Operand::Imm(value),
            (Place::Index(index), _) => Operand::SubRegIndex(index),
            _ => return Ok(None),
        };
        self.operands.insert(at, operand);
        Ok(Some(1))
    }

    /// Pushes the address and the memory operands of the generic instruction `inst`.
    pub(super) fn access(&mut self, inst: Inst) -> Result<(), Refusal> {
        // A store's pointer follows its value, and any other access starts with its pointer.
        let pointer = self.f.args(inst).get(usize::from(self.f.opcode(inst) == Opcode::G_STORE));
        let (Some(&pointer), Some((native, _))) = (pointer, self.set.address) else {
            return Err(Refusal::new("`Mem` was given an instruction with no address"));
        };
        self.call_native(native, &[pointer])?;
        for access in self.f.accesses(inst) {
            self.accesses.push(*access);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn call_native(&mut self, index: usize, args: &[Operand]) -> Result<(), Refusal> {
        self.natives[index].ok_or_else(|| self.missing_native(index))?(self, args)
    }

    #[cold]
    fn missing_native(&self, index: usize) -> Refusal {
        let (name, _) = self.set.natives.get_index(index).expect("loading checked the name");
        Refusal::new(format!("the target has no code for the native `{name}`"))
    }

    /// The instructions that were emitted for the root and stand before the place for the next, last first.
    #[inline]
    pub(super) fn emitted(&self) -> impl Iterator<Item = Inst> {
        let last = match self.position {
            Position::Before(inst) => self.f.previous_inst(inst),
            Position::End(block) => self.f.last_inst(block),
        };
        successors(last, |&inst| self.f.previous_inst(inst)).take_while(|inst| inst.index() >= self.first_new)
    }

    /// Marks the latest emitted write of the physical register `name` as read. Every write starts out dead.
    fn revive(&mut self, name: Name) {
        let is_write = |operand: &Operand| matches!(*operand, Operand::Phys(own, mode) if own == name && mode.flags.contains(RegFlags::DEF));
        let write =
            self.emitted().find_map(|inst| Some((inst, self.f.args(inst).iter().rposition(is_write)?)));
        if let Some((inst, index)) = write {
            self.f.set_physical_mode(inst, index, RegMode::with(RegFlags::IMPLICIT | RegFlags::DEF));
        }
    }
}

#[inline(always)]
fn implicit(name: Name, flags: RegFlags) -> Operand {
    Operand::Phys(name, RegMode::with(RegFlags::IMPLICIT | flags))
}

#[cold]
fn misfit(form: &Form) -> Refusal {
    Refusal::new(format!("`{}` was given operands that its signature doesn't take", form.opcode))
}
