//! Finding the rule that fires: the tree's candidates are bound and their conditions evaluated, in order.

use super::bind::{has_constant_lanes, immediate};
use super::book::Variant;
use super::eval::{BitsFact, Environment, Evaluator, Fact, Number, Question};
use super::plan::{Item, Obstacle, Plan};
use super::{
    Bindings, Case, Condition, Entry, Expr, Form, Mismatch, NodeId, Rewrite, Rule, RuleBook, RuleId,
    RuleKind, Setting, Shelf, SizeGoal, Sort, Subject, Value, Var,
};
use crate::analysis::Analyses;
use crate::build::Numeric;
use crate::diagnostic::Span;
use crate::mir::{Bits, Flags, Function, Llt, Machine, MemAccess, Name, Opcode, Operand, Predicate, Reg};
use crate::semantics::Concrete;

/// A function that rules may ask about, but not change.
#[non_exhaustive]
pub struct Query<'a> {
    /// The function.
    pub f: &'a Function,
    /// What is known of its values.
    pub analyses: &'a mut Analyses,
    /// Its surroundings.
    pub setting: &'a Setting<'a>,
}

impl<'a> Query<'a> {
    /// The three together.
    #[inline]
    pub fn new(f: &'a Function, analyses: &'a mut Analyses, setting: &'a Setting<'a>) -> Query<'a> {
        Query { f, analyses, setting }
    }
}

/// Why a rule doesn't fire at one instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Miss<'r> {
    /// Its pattern doesn't match.
    Pattern(Mismatch),
    /// This condition is false, or has no value.
    Condition(&'r Condition),
    /// What it would build is impossible, at this term if one is at fault.
    Build(Obstacle, Option<Span>),
}

/// A rule whose pattern has matched.
#[non_exhaustive]
pub struct Match<'m, 'a> {
    /// The rule.
    pub rule: &'m Rule,
    /// What its variables stand for.
    pub bindings: &'m Bindings,
    /// The function.
    pub query: &'m mut Query<'a>,
}

impl<'m, 'a> Match<'m, 'a> {
    /// `rule`, which has just filled `bindings`.
    #[inline]
    pub fn new(rule: &'m Rule, bindings: &'m Bindings, query: &'m mut Query<'a>) -> Self {
        Match { rule, bindings, query }
    }

    /// Checks `conditions` in order.
    ///
    /// # Errors
    /// The first that doesn't hold.
    #[inline]
    pub fn check<'r>(&mut self, conditions: &'r [Condition]) -> Result<(), Miss<'r>> {
        if conditions.is_empty() {
            return Ok(());
        }
        self.first_false(conditions).map(Miss::Condition).map_or(Ok(()), Err)
    }

    fn first_false<'r>(&mut self, conditions: &'r [Condition]) -> Option<&'r Condition> {
        let pattern = &self.rule.pattern;
        let mut evaluator = Evaluator::new(&Concrete, self, pattern);
        conditions.iter().find(|condition| evaluator.holds(condition) != Some(true))
    }

    /// The value of one of the rule's expressions.
    #[inline]
    pub fn value(&mut self, expr: &Expr, sort: Sort) -> Option<Value> {
        let pattern = &self.rule.pattern;
        Evaluator::new(&Concrete, self, pattern).value(expr, sort)
    }

    /// Works out one of the rule's rewrites.
    ///
    /// # Errors
    /// If it is ill typed, or if a combine would build something illegal after legalization.
    pub fn plan(&mut self, rewrite: &Rewrite) -> Result<Plan<Concrete>, Miss<'static>> {
        let (rule, setting) = (self.rule, self.query.setting);
        let plan = Evaluator::new(&Concrete, self, &rule.pattern).plan(rewrite, rule.wide_booleans);
        let plan = plan.map_err(|(obstacle, span)| Miss::Build(obstacle, span))?;
        if rule.kind != RuleKind::Combine || !setting.legalized {
            return Ok(plan);
        }
        for (planned, step) in plan.steps.iter().zip(&rewrite.steps) {
            let ty = planned.results.first().copied().unwrap_or_default();
            let (opcode, ty, is_legal) = match &planned.item {
                Item::Constant(numeric, _) => {
                    let opcode =
                        if *numeric == Numeric::Float { Opcode::G_FCONSTANT } else { Opcode::G_CONSTANT };
                    (opcode, ty, setting.may_build_constant(opcode, ty))
                }
                Item::Instruction(inst) => (
                    inst.opcode,
                    inst.types[0],
                    setting.may_build(inst.opcode, &inst.types, inst.access.map(|a| a.ty)),
                ),
                Item::Splat(_) | Item::Input(_) => (Opcode::G_BUILD_VECTOR, ty, setting.may_splat(ty)),
            };
            if !is_legal {
                return Err(Miss::Build(Obstacle::Illegal(opcode, ty), Some(step.span)));
            }
        }
        Ok(plan)
    }

    #[inline]
    fn reg(&self, var: Var) -> Reg {
        self.bindings.operand(var).reg().expect("the loader checked that it is a register")
    }
}

impl Environment<Concrete> for Match<'_, '_> {
    #[inline]
    fn machine(&self) -> &Machine {
        &self.query.setting.machine
    }

    #[inline]
    fn ty(&self, var: Var) -> Llt {
        self.query.f.ty(self.reg(var))
    }

    #[inline]
    fn bits(&mut self, var: Var, lane: u32) -> Option<Bits> {
        let (f, reg) = (self.query.f, self.reg(var));
        let literal = f.literal(reg).or_else(|| {
            let lanes = f.args(f.def(reg)?);
            f.literal(lanes.get(lane as usize).or(lanes.first())?.reg()?)
        });
        Some(f.bits(literal?))
    }

    #[inline]
    fn immediate(&mut self, var: Var) -> Option<i64> {
        immediate(self.bindings.operand(var))
    }

    #[inline]
    fn predicate(&mut self, var: Var) -> Option<Predicate> {
        self.bindings.operand(var).predicate()
    }

    fn mask(&mut self, var: Var) -> Option<Vec<Option<u32>>> {
        if let Operand::Mask(mask) = self.bindings.operand(var) {
            Some(self.query.f.mask(mask).to_vec())
        } else {
            None
        }
    }

    #[inline]
    fn operand(&mut self, var: Var) -> Option<Value> {
        Some(match (&self.rule.pattern.variable(var).form, self.bindings.operand(var)) {
            (&Form::Instruction(node), _) => Value::Inst(self.bindings.inst(node)),
            (_, Operand::Reg(reg, _)) => Value::Reg(reg),
            (_, operand) => Value::Operand(operand),
        })
    }

    #[inline]
    fn has_flags(&mut self, node: NodeId, flags: Flags) -> bool {
        self.query.f.flags(self.bindings.inst(node)).contains(flags)
    }

    #[inline]
    fn access(&mut self, node: NodeId) -> Option<MemAccess> {
        self.query.f.accesses(self.bindings.inst(node)).first().copied()
    }

    #[inline]
    fn fact(&mut self, fact: Fact, var: Var) -> bool {
        let (f, reg) = (self.query.f, self.reg(var));
        let sole_user = || f.users(reg).next().filter(|_| f.has_one_use(reg));
        match fact {
            Fact::NeverZero => self.query.analyses.never_zero(f, reg),
            Fact::NeverPoison => self.query.analyses.never_poison(f, reg),
            Fact::OneUse => f.has_one_use(reg),
            Fact::OneLocalUse => {
                sole_user().zip(f.def(reg)).is_some_and(|(user, def)| f.block_of(user) == f.block_of(def))
            }
            Fact::TestedForZero => sole_user().is_some_and(|user| {
                let is_zero = |arg| f.splat_literal(arg).is_some_and(|literal| literal.to_i64() == Some(0));
                matches!(f.args(user)[0].predicate(), Some(Predicate::Int(p)) if p.is_equality())
                    && f.arg_regs(user).any(is_zero)
            }),
            Fact::IsFloatConst => {
                let lane = f.def_by(reg, Opcode::G_BUILD_VECTOR).map_or(reg, |vector| f.arg(vector, 0));
                f.def_by(lane, Opcode::G_FCONSTANT).is_some()
            }
            Fact::Unused => f.use_count(reg) == 0,
            Fact::IsConst => has_constant_lanes(f, reg),
            Fact::Identical(other) => reg == self.reg(other),
        }
    }

    #[inline]
    fn bits_fact(&mut self, fact: BitsFact, var: Var) -> Bits {
        let (f, reg) = (self.query.f, self.reg(var));
        match fact {
            BitsFact::KnownZeros => self.query.analyses.known_bits(f, reg).zeros(),
            BitsFact::KnownOnes => self.query.analyses.known_bits(f, reg).ones(),
            BitsFact::FpClasses => Bits::new(10, self.query.analyses.fp_classes(f, reg).bits().into()),
        }
    }

    #[inline]
    fn sign_bits(&mut self, var: Var) -> Number<Concrete> {
        let reg = self.reg(var);
        Number::Known(self.query.analyses.sign_bits(self.query.f, reg).into())
    }

    #[inline]
    fn ask(&mut self, question: Question) -> bool {
        let setting = self.query.setting;
        match question {
            Question::Legal(opcode, types, memory) => setting.is_legal(opcode, &types, memory),
            Question::HasLegality => setting.has_legality(),
            Question::Legalized => setting.legalized,
            Question::Feature(feature) => setting.features.has(feature),
            Question::OptSize => setting.size >= SizeGoal::Small,
            Question::MinSize => setting.size == SizeGoal::Smallest,
        }
    }

    fn external(&mut self, name: Name, args: &[Value]) -> Option<Value> {
        self.query.setting.externs?.call(name, args, self.query)
    }

    fn pin(&mut self, bits: &Bits) -> Option<Bits> {
        Some(bits.clone())
    }

    fn decide(&mut self, value: &bool) -> Option<bool> {
        Some(*value)
    }
}

/// Searches a [`RuleBook`]. It keeps its scratch space, so a search allocates nothing.
pub struct Matcher<'b> {
    book: &'b RuleBook,
    leaves: Vec<u32>,
    bindings: Bindings,
}

impl<'b> Matcher<'b> {
    /// A matcher for `book`.
    pub fn new(book: &'b RuleBook) -> Matcher<'b> {
        Matcher { book, leaves: Vec::with_capacity(16), bindings: Bindings::default() }
    }

    /// Its rules.
    #[inline]
    pub fn book(&self) -> &'b RuleBook {
        self.book
    }

    /// The bindings of the last match that [`Self::find`] accepted.
    #[inline]
    pub fn bindings(&self) -> &Bindings {
        &self.bindings
    }

    /// Offers `accept` each case on `shelf` that matches `subject` and whose conditions hold, best first, and
    /// returns the first answer with the rule and the case's number.
    #[inline]
    pub fn find<T>(
        &mut self,
        shelf: Shelf,
        query: &mut Query<'_>,
        subject: Subject,
        accept: impl FnMut(&mut Match<'_, '_>, &'b Case) -> Option<T>,
    ) -> Option<(RuleId, usize, T)> {
        if self.has_candidates(shelf, query.f, subject) {
            self.try_candidates(query, subject, accept)
        } else {
            None
        }
    }

    /// The first half of [`Self::find`]: notes the rules whose shape `subject` has, and says if there are any.
    #[inline(always)]
    pub(super) fn has_candidates(&mut self, shelf: Shelf, f: &Function, subject: Subject) -> bool {
        self.book.candidates(shelf, f, subject, &mut self.leaves);
        !self.leaves.is_empty()
    }

    /// The second half.
    #[inline(always)]
    pub(super) fn try_candidates<T>(
        &mut self,
        query: &mut Query<'_>,
        subject: Subject,
        mut accept: impl FnMut(&mut Match<'_, '_>, &'b Case) -> Option<T>,
    ) -> Option<(RuleId, usize, T)> {
        for &leaf in &self.leaves {
            let Variant { rule: id, swaps } = self.book.variant(leaf);
            let Entry::Rule(rule) = self.book.entry(id) else { continue };
            if self.bindings.bind(query.f, rule, swaps, subject).is_err() {
                continue;
            }
            let mut found = Match::new(rule, &self.bindings, query);
            if found.check(&rule.when).is_err() {
                continue;
            }
            for (index, case) in rule.cases.iter().enumerate() {
                if found.check(&case.when).is_ok()
                    && let Some(answer) = accept(&mut found, case)
                {
                    return Some((id, index, answer));
                }
            }
        }
        None
    }
}
