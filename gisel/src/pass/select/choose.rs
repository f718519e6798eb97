//! Choosing a form for each instruction of a pattern. A pattern applies only if each has one.

use std::iter::successors;

use cranelift_entity::EntityRef;

use crate::mir::{Constraint, Function, Inst, Llt, Name, Opcode, Operand, Reg, Traits};
use crate::rule::selection::{Input, InstructionSet, Key, Kinds, Limit, Options, Recipe};

/// The most instructions that a load moves past to reach the one that it folds into.
const FOLD_DISTANCE: usize = 48;
/// The most instructions between a load and the root that a pattern is taken to cover.
const FOLD_DEPTH: usize = 4;
/// The key of a site that has none.
const NO_KEY: (Llt, usize, Constraint) = (Llt::UNTYPED, 0, Constraint::None);

/// A form, and whether its first two arguments change places.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) form: u32,
    pub(super) swapped: bool,
}

/// The number that a constant operand stands for. A boolean is 0 or 1, and any other is signed.
#[inline(always)]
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
    /// Adds a choice for each instruction of `recipe` to `choices`, and says whether there is one for all.
    #[inline(always)]
    pub(super) fn choose(&self, recipe: &Recipe, inputs: &[Input], choices: &mut Vec<Choice>) -> bool {
        for site in &recipe.sites {
            let Some(choice) = self.form(site, inputs) else { return false };
            choices.push(choice);
        }
        for &input in &recipe.accesses {
            if !inputs[input].inst(self.f).is_some_and(|inst| inst == self.root || self.can_fold(inst)) {
                return false;
            }
        }
        true
    }

    /// The type that chooses among a site's forms, with its [`Llt::code`] and its register's constraint.
    #[inline(always)]
    fn key(&self, key: Key, inputs: &[Input]) -> (Llt, usize, Constraint) {
        let first_reg = |inst| self.f.operands(inst).iter().find_map(|operand| operand.reg());
        let reg = match key {
            Key::Root => first_reg(self.matched),
            Key::Input(input) => match inputs[input] {
                Input::Operand(operand) => operand.reg(),
                Input::Type(ty) => return (ty, ty.code().into(), Constraint::None),
                Input::Inst(inst) => first_reg(inst),
                Input::Computed(_) => None,
            },
        };
        match reg {
            Some(reg) => (self.f.ty(reg), self.f.type_code(reg), self.f.constraint(reg)),
            None => NO_KEY,
        }
    }

    #[inline(always)]
    fn allows(&self, constraint: Constraint, bank: Name) -> bool {
        match constraint {
            Constraint::Bank(own) => own == bank,
            Constraint::Class(name) => self.is_class_in(name, bank),
            Constraint::None => true,
        }
    }

    #[cold]
    fn is_class_in(&self, class: Name, bank: Name) -> bool {
        self.set.class_named(class).is_none_or(|class| self.set.class(class).bank == bank)
    }

    #[inline(always)]
    fn form(&self, options: &Options, inputs: &[Input]) -> Option<Choice> {
        let (ty, code, constraint) = if let Some(key) = options.key { self.key(key, inputs) } else { NO_KEY };
        let mut offered = options.kinds;
        for &(index, input) in &options.foldable {
            if let Some(maker) = inputs[input as usize].reg().map(|reg| self.f.maker(reg)) {
                let is_constant =
                    matches!(maker, Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_BUILD_VECTOR);
                let kinds = (u64::from(is_constant) * Kinds::IMMEDIATE)
                    | (u64::from(maker == Opcode::G_LOAD) * Kinds::LOAD);
                offered = offered.with(index as usize, kinds);
            }
        }
        'candidates: for candidate in options.for_code(code) {
            if !(offered.includes(candidate.kinds) & (candidate.needs & !self.features == 0))
                || candidate.bank.is_some_and(|bank| !self.allows(constraint, bank))
                || code == Llt::COMMON.len() && !candidate.key.covers(ty.to_integer())
            {
                continue;
            }
            for (input, limit) in options.limits(candidate) {
                if !self.meets(&inputs[input as usize], limit, candidate.form) {
                    continue 'candidates;
                }
            }
            return Some(Choice { form: candidate.form, swapped: candidate.swapped });
        }
        None
    }

    /// Whether an argument of the right kind is also small enough, aligned and foldable.
    #[inline(always)]
    fn meets(&self, input: &Input, limit: Limit, form: u32) -> bool {
        match (limit, *input) {
            (Limit::Immediate(bits), Input::Operand(operand)) => {
                immediate(self.f, operand).is_some_and(|value| Limit::holds(bits, value))
            }
            (Limit::Load(bits), Input::Operand(Operand::Reg(loaded, _))) => {
                self.f.has_one_use(loaded) && self.is_foldable(loaded, bits, form)
            }
            (Limit::Aligned, _) => input.inst(self.f).is_some_and(|inst| self.is_aligned(inst, form)),
            _ => false,
        }
    }

    #[inline(never)]
    fn is_aligned(&self, inst: Inst, form: u32) -> bool {
        self.f.accesses(inst).iter().all(|access| access.align() >= self.set.forms[form as usize].align)
    }

    #[inline(never)]
    fn is_foldable(&self, loaded: Reg, bits: u32, form: u32) -> bool {
        let f = self.f;
        f.ty(loaded).size() == bits
            && f.def(loaded).is_some_and(|load| {
                matches!(f.accesses(load), [access] if access.ty.size() == bits)
                    && self.is_aligned(load, form)
                    && self.can_fold(load)
            })
    }

    /// Whether `load` can be done at the root instead, and would then have no other reader.
    #[inline(never)]
    fn can_fold(&self, load: Inst) -> bool {
        let f = self.f;
        let sole_user = |&inst: &Inst| {
            let mut used = f.result_regs(inst).filter(|&reg| f.use_count(reg) > 0);
            f.users(used.next().filter(|&reg| f.has_one_use(reg) && used.next().is_none())?).next()
        };
        let mut inst = Some(load);
        let mut users = std::iter::from_fn(|| {
            inst = sole_user(&inst?);
            inst
        });
        users.by_ref().take(FOLD_DEPTH).any(|user| user == self.root) && self.can_move(load)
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
