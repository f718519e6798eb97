//! Choosing a form for each instruction of a pattern. A pattern applies only if each has one.

use std::iter::successors;

use cranelift_entity::EntityRef;

use crate::mir::{Constraint, Function, Inst, Llt, Name, Opcode, Operand, Reg, Traits};
use crate::rule::selection::{Argument, Form, InstructionSet, Key, Kinds, Place, Program, Site};

/// The most instructions that a load moves past to reach the one that it folds into.
const FOLD_DISTANCE: usize = 48;
/// The most instructions between a load and the root that a pattern is taken to cover.
const FOLD_DEPTH: usize = 4;

/// The value of one of a program's inputs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    Operand(Operand),
    Inst(Inst),
    Type(Llt),
    /// Bits or a mask, which become an operand only if the pattern fires: their index among the selector's
    /// computed values, and the number that they are.
    Computed(u32, Option<i64>),
}

impl Input {
    #[inline]
    pub(super) fn reg(&self) -> Option<Reg> {
        if let Input::Operand(Operand::Reg(reg, _)) = *self { Some(reg) } else { None }
    }

    /// The instruction that it is, or that defines it.
    #[inline]
    pub(super) fn inst(&self, f: &Function) -> Option<Inst> {
        if let Input::Inst(inst) = *self { Some(inst) } else { f.def(self.reg()?) }
    }
}

/// A form, and whether its first two arguments change places.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) form: u32,
    pub(super) swapped: bool,
}

/// The number that a constant operand stands for. A boolean is 0 or 1, and any other is signed.
#[inline]
pub(super) fn immediate(f: &Function, operand: Operand) -> Option<i64> {
    let literal = match operand {
        Operand::Imm(value) => return Some(value),
        Operand::Int(literal) => literal,
        Operand::Reg(reg, _) => f.splat_literal(reg)?,
        _ => return None,
    };
    literal.to_i64().map(|value| if literal.width() == 1 { value & 1 } else { value })
}

/// The place in a function for which forms are chosen.
pub(super) struct Chooser<'a> {
    pub(super) f: &'a Function,
    pub(super) set: &'a InstructionSet,
    pub(super) features: u64,
    /// The instruction that the pattern matched.
    pub(super) matched: Inst,
    /// The instruction that is being replaced, before which the new ones go.
    pub(super) root: Inst,
    /// The index of the first instruction that the selector emitted.
    pub(super) first_emitted: usize,
}

impl Chooser<'_> {
    /// Adds a choice for each instruction of `program` to `choices`, and says whether there is one for all.
    #[inline]
    pub(super) fn choose(&self, program: &Program, inputs: &[Input], choices: &mut Vec<Choice>) -> bool {
        for site in &program.sites {
            let Some(choice) = self.form(program, site, inputs) else { return false };
            choices.push(choice);
        }
        let is_available = |inst| inst == self.root || self.can_fold(inst);
        program.accesses.iter().all(|&input| inputs[input].inst(self.f).is_some_and(is_available))
    }

    #[inline]
    fn key(&self, key: Key, inputs: &[Input]) -> (Llt, Option<Name>) {
        let first_reg = |inst| self.f.operands(inst).iter().find_map(|operand| operand.reg());
        let reg = match key {
            Key::Root => first_reg(self.matched),
            Key::Input(input) => match inputs[input] {
                Input::Type(ty) => return (ty.to_integer(), None),
                Input::Inst(inst) => first_reg(inst),
                ref other => other.reg(),
            },
        };
        let Some(reg) = reg else { return (Llt::UNTYPED, None) };
        let bank = match self.f.constraint(reg) {
            Constraint::Bank(bank) => Some(bank),
            Constraint::Class(name) => self.set.class_named(name).map(|class| self.set.class(class).bank),
            Constraint::None => None,
        };
        (self.f.ty(reg).to_integer(), bank)
    }

    #[inline]
    fn form(&self, program: &Program, site: &Site, inputs: &[Input]) -> Option<Choice> {
        let (ty, bank) = self.key(site.key, inputs);
        let (size, mut offered) = (ty.size(), site.kinds);
        for (index, argument) in site.args.iter().enumerate() {
            if let Argument::Value(input) = *argument
                && let Some(reg) = inputs[input].reg()
            {
                offered = match self.f.maker(reg) {
                    Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_BUILD_VECTOR => {
                        offered.with(index, Kinds::IMMEDIATE)
                    }
                    Opcode::G_LOAD => offered.with(index, Kinds::LOAD),
                    _ => offered,
                };
            }
        }
        let swapped = offered.swapped();
        for member in self.set.members_for(site.family, size) {
            let (as_given, when_swapped) =
                (offered.includes(member.kinds), member.commutes && swapped.includes(member.kinds));
            if (as_given || when_swapped)
                && member.key.covers(ty, size)
                && member.needs & !self.features == 0
                && member.bank.zip(bank).is_none_or(|(wanted, own)| wanted == own)
            {
                let form = &self.set.forms[member.form as usize];
                if as_given && (member.kinds.are_plain() || self.fits(program, site, inputs, form, false)) {
                    return Some(Choice { form: member.form, swapped: false });
                } else if when_swapped && self.fits(program, site, inputs, form, true) {
                    return Some(Choice { form: member.form, swapped: true });
                }
            }
        }
        None
    }

    /// Whether arguments of the right kinds are also small enough, aligned and foldable.
    #[inline]
    fn fits(&self, program: &Program, site: &Site, inputs: &[Input], form: &Form, swapped: bool) -> bool {
        let f = self.f;
        let is_aligned =
            |inst: Inst| form.align == 1 || f.accesses(inst).iter().all(|a| a.align() >= form.align);
        let fits = |value: i64, bits: u8| matches!(value >> (bits - 1), 0 | -1);
        let places = form.operands.iter().filter(|place| place.kind().is_some());
        places.enumerate().all(|(index, &place)| {
            match (place, site.args[index ^ usize::from(swapped && index < 2)]) {
                (Place::Immediate(bits), Argument::Number(value)) => fits(value, bits),
                (Place::Immediate(bits), Argument::Value(input) | Argument::Constant(input)) => match inputs
                    [input]
                {
                    Input::Operand(operand) => immediate(f, operand).is_some_and(|value| fits(value, bits)),
                    Input::Computed(_, Some(value)) => fits(value, bits),
                    _ => false,
                },
                (Place::Load(bits), Argument::Value(input)) => inputs[input].reg().is_some_and(|loaded| {
                    f.has_one_use(loaded)
                        && f.ty(loaded).size() == bits
                        && !program.shared.contains(&input)
                        && f.def(loaded).is_some_and(|load| {
                            matches!(f.accesses(load), [access] if access.ty.size() == bits)
                                && is_aligned(load)
                                && self.can_fold(load)
                        })
                }),
                (Place::Memory, Argument::Access(input)) => inputs[input].inst(f).is_some_and(is_aligned),
                _ => true,
            }
        })
    }

    /// Whether `load` can be done at the root instead, and would then have no other reader.
    #[inline(never)]
    fn can_fold(&self, load: Inst) -> bool {
        let f = self.f;
        let sole_user = |&inst: &Inst| {
            let mut users = f.result_regs(inst).flat_map(|reg| f.users(reg));
            users.next().filter(|_| users.next().is_none())
        };
        successors(sole_user(&load), sole_user).take(FOLD_DEPTH).any(|user| user == self.root)
            && self.can_move(load)
    }

    /// Whether `load` would read the same at the root.
    pub(super) fn can_move(&self, load: Inst) -> bool {
        let f = self.f;
        if f.block_of(load) != f.block_of(self.root) || f.has_effects(load) {
            return false;
        }
        let location = || crate::analysis::Location::of(f, load);
        let between = successors(f.next_inst(load), |&inst| f.next_inst(inst));
        for inst in between.filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)).take(FOLD_DISTANCE) {
            if inst == self.root {
                return true;
            }
            let is_apart = || {
                f.opcode(inst) == Opcode::G_STORE
                    && f.accesses(inst).iter().all(|access| access.is_simple())
                    && location()
                        .zip(crate::analysis::Location::of(f, inst))
                        .is_some_and(|(a, b)| !a.may_alias(&b))
            };
            let is_harmless = if inst.index() >= self.first_emitted {
                f.accesses(inst).iter().all(|access| !access.flags.contains(crate::mir::MemFlags::STORE))
            } else {
                !f.has_effects(inst) && !writes_physical_register(f, inst) || is_apart()
            };
            if !is_harmless {
                return false;
            }
        }
        false
    }
}

/// A new stack pointer can end the life of the memory that a load reads.
fn writes_physical_register(f: &Function, inst: Inst) -> bool {
    matches!(f.results(inst), [Operand::Phys(..)])
}
