//! The facts of a function's registers: found on demand, remembered, and kept true through edits.
//!
//! A fact depends only on the function, never on the order of the questions. That is what makes a second
//! run of the combiner find nothing new. So there is no depth limit: each register is derived once, from
//! an explicit stack. Cycles are cut at phis, which only glance at their incoming values.

use cranelift_entity::SecondaryMap;

use super::facts::{self, Facts};
use super::{FpClasses, KnownBits};
use crate::mir::{Change, Function, Inst, Machine, Opcode, Reg};

/// The most incoming values that a phi can have for anything to be known of it.
const MAX_INCOMING: usize = 16;
/// How many facts one edit may have derived again. Past that they are forgotten instead, which ends even
/// on the cycles that unreachable code can have.
const REFRESH_BUDGET: u32 = 1024;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, Debug)]
    pub(super) struct Marks: u32 {
        /// It waits on the stack for its arguments' facts.
        const OPEN = 1 << 0;
        /// The facts of some phi depend on its definition.
        const GLANCED = 1 << 1;
        /// Someone has asked what its users demand.
        const DEMANDED = 1 << 2;
    }
}

#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Entry {
    /// One more than the index of its facts; zero while it has none.
    slot: u32,
    pub(super) marks: Marks,
}

/// What an edit may have changed the answer to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    /// What is known of a value.
    Fact,
    /// What its users need of it, which only native combines ask.
    Demand,
}

/// The analyses of one function's values. After an edit, pass each entry of the function's journal to
/// [`Analyses::observe`] before asking anything more.
///
/// ```
/// use gisel::analysis::Analyses;
/// use gisel::mir::{Function, InstSpec, Llt, Machine, Opcode, Position};
/// let mut f = Function::new("f");
/// let end = Position::End(f.append_block());
/// let (byte, word) = (f.new_reg(Llt::S8), f.new_reg(Llt::S32));
/// f.insert(end, InstSpec::new(Opcode::G_IMPLICIT_DEF, &[byte.into()], &[]));
/// f.insert(end, InstSpec::new(Opcode::G_ZEXT, &[word.into()], &[byte.into()]));
/// assert_eq!(Analyses::new(Machine::default()).known_bits(&f, word).leading_zeros(), 24);
/// ```
#[derive(Clone, Debug)]
pub struct Analyses {
    machine: Machine,
    pub(super) entries: SecondaryMap<Reg, Entry>,
    facts: Vec<Facts>,
    pub(super) stack: Vec<Reg>,
    stale: Vec<Reg>,
}

impl Analyses {
    /// Analyses that know nothing yet. They allocate at the first question.
    pub fn new(machine: Machine) -> Analyses {
        Analyses {
            machine,
            entries: SecondaryMap::new(),
            facts: Vec::new(),
            stack: Vec::new(),
            stale: Vec::new(),
        }
    }

    /// The bits that are known in every lane of `reg`.
    #[inline]
    pub fn known_bits(&mut self, f: &Function, reg: Reg) -> KnownBits {
        self.facts(f, reg).bits
    }

    /// How many of the top bits of each lane equal the sign bit, itself included.
    #[inline]
    pub fn sign_bits(&mut self, f: &Function, reg: Reg) -> u32 {
        self.facts(f, reg).sign_bits
    }

    /// Whether no lane is zero.
    #[inline]
    pub fn never_zero(&mut self, f: &Function, reg: Reg) -> bool {
        self.facts(f, reg).never_zero
    }

    /// Whether no bit is ever undef or poison.
    #[inline]
    pub fn never_poison(&mut self, f: &Function, reg: Reg) -> bool {
        self.facts(f, reg).never_poison
    }

    /// The classes that a lane may be in, read as a float.
    #[inline]
    pub fn fp_classes(&mut self, f: &Function, reg: Reg) -> FpClasses {
        let facts = self.facts(f, reg);
        facts.classes & FpClasses::of_bits(facts.bits)
    }

    #[inline]
    fn cached(&self, reg: Reg) -> Option<&Facts> {
        self.facts.get((self.entries[reg].slot as usize).wrapping_sub(1))
    }

    #[inline(always)]
    fn facts(&mut self, f: &Function, reg: Reg) -> &Facts {
        if self.entries[reg].slot == 0 {
            self.compute(f, reg);
        }
        &self.facts[self.entries[reg].slot as usize - 1]
    }

    /// Derives the facts of `root` afresh, and first those of the registers below it that have none.
    #[inline(never)]
    fn compute(&mut self, f: &Function, root: Reg) {
        if self.facts.is_empty() {
            self.entries.resize(f.regs().len() + f.regs().len() / 4);
            self.facts.reserve(f.regs().len() / 4);
        }
        self.stack.push(root);
        while let Some(&reg) = self.stack.last() {
            let entry = self.entries[reg];
            if entry.slot == 0 || reg == root {
                if !entry.marks.contains(Marks::OPEN) && self.open(f, reg) {
                    continue;
                }
                let facts = self.derive(f, reg);
                let entry = &mut self.entries[reg];
                entry.marks.remove(Marks::OPEN);
                if entry.slot == 0 {
                    self.facts.push(facts);
                    entry.slot = self.facts.len() as u32;
                } else {
                    self.facts[entry.slot as usize - 1] = facts;
                }
            }
            self.stack.pop();
        }
    }

    /// Stacks the arguments that `reg` has to wait for, and says whether there are any.
    #[inline]
    fn open(&mut self, f: &Function, reg: Reg) -> bool {
        let Some(def) = f.def(reg).filter(|&def| facts::consults_args(f, def)) else { return false };
        self.entries[reg].marks.insert(Marks::OPEN);
        let (entries, before) = (&self.entries, self.stack.len());
        let is_new = |&arg: &Reg| entries[arg].slot == 0 && !entries[arg].marks.contains(Marks::OPEN);
        self.stack.extend(f.arg_regs(def).filter(is_new));
        self.stack.len() > before
    }

    fn derive(&mut self, f: &Function, reg: Reg) -> Facts {
        let unknown = |reg| Facts::unknown(f.ty(reg).width());
        match f.def(reg) {
            Some(def) if f.opcode(def) == Opcode::G_PHI => self.glance(f, reg, 2),
            Some(def) if f.ty(reg).width() > 0 => {
                let of = |arg| self.cached(arg).copied().unwrap_or_else(|| unknown(arg));
                facts::derive(&self.machine, f, def, reg, &of)
            }
            _ => unknown(reg),
        }
    }

    /// What the definition of `reg` and its constant arguments show, looking through `phis` phis.
    fn glance(&mut self, f: &Function, reg: Reg, phis: u32) -> Facts {
        let unknown = Facts::unknown(f.ty(reg).width());
        let Some(def) = f.def(reg) else { return unknown };
        if f.opcode(def) != Opcode::G_PHI {
            let of = |arg| Facts::of_constant(f, arg).unwrap_or_else(|| Facts::unknown(f.ty(arg).width()));
            return facts::derive(&self.machine, f, def, reg, &of);
        }
        if phis == 0 || f.args(def).len() > 2 * MAX_INCOMING {
            return unknown;
        }
        let mut common: Option<Facts> = None;
        for incoming in f.arg_regs(def).filter(|&incoming| incoming != reg) {
            self.entries[incoming].marks.insert(Marks::GLANCED);
            let facts = self.glance(f, incoming, phis - 1);
            common = Some(common.map_or(facts, |common| common.either(facts)));
            if common == Some(unknown) {
                break;
            }
        }
        common.unwrap_or(unknown)
    }

    /// Brings the analyses up to date with one entry of the journal, and calls `revisit` with each
    /// instruction for which an earlier answer may have changed.
    #[inline]
    pub fn observe(&mut self, f: &Function, change: Change, revisit: &mut impl FnMut(Inst)) {
        self.observe_apart(f, change, &mut |inst, _| revisit(inst));
    }

    /// The same, saying which kind of answer it was.
    #[inline]
    pub(crate) fn observe_apart(
        &mut self,
        f: &Function,
        change: Change,
        revisit: &mut impl FnMut(Inst, Answer),
    ) {
        match change {
            Change::Inserted(inst) | Change::Modified(inst) => self.refresh(f, inst, revisit),
            Change::LostUse(reg) => self.demand_changed(f, reg, &mut |inst| revisit(inst, Answer::Demand)),
        }
    }

    /// Marks as stale the phis that glanced at `reg` through at most `phis` phis.
    fn stale_phis(&mut self, f: &Function, reg: Reg, phis: u32) {
        if phis > 0 && self.entries[reg].marks.contains(Marks::GLANCED) {
            for phi in f.users(reg).filter(|&user| f.opcode(user) == Opcode::G_PHI) {
                self.stale.push(f.result(phi, 0));
                self.stale_phis(f, f.result(phi, 0), phis - 1);
            }
        }
    }

    fn refresh(&mut self, f: &Function, changed: Inst, revisit: &mut impl FnMut(Inst, Answer)) {
        if !f.is_live(changed) {
            return;
        }
        // Only an instruction with few arguments ever demands less than all of one.
        if f.args(changed).len() <= 4 {
            f.arg_regs(changed)
                .for_each(|arg| self.demand_changed(f, arg, &mut |inst| revisit(inst, Answer::Demand)));
        }
        let revisit = &mut |inst| revisit(inst, Answer::Fact);
        for result in f.result_regs(changed) {
            let entry = self.entries[result];
            if entry.slot != 0 {
                self.stale.push(result);
            }
            if entry.marks.contains(Marks::GLANCED) {
                self.stale_phis(f, result, 2);
            }
        }
        let mut budget = REFRESH_BUDGET;
        while let Some(reg) = self.stale.pop() {
            let Some(&old) = self.cached(reg) else { continue };
            if budget == 0 {
                self.entries[reg].slot = 0;
            } else {
                budget -= 1;
                self.compute(f, reg);
                if self.cached(reg) == Some(&old) {
                    continue;
                }
            }
            f.def(reg).into_iter().for_each(&mut *revisit);
            for user in f.users(reg) {
                revisit(user);
                for result in f.result_regs(user) {
                    // Rules ask about the leaves of their patterns, which reach this far.
                    f.users(result).for_each(&mut *revisit);
                    self.stale.push(result);
                }
            }
        }
    }
}
