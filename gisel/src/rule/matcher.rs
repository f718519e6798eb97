//! Finding the rule that fires: the tree's candidates are bound and their conditions evaluated, in order.

use super::bind::{has_constant_lanes, immediate};
use super::book::{Root, Variant};
use super::eval::{BitsFact, Environment, Evaluator, Fact, Number, Question};
use super::plan::{Item, Obstacle, Plan};
use super::{
    Bindings, Case, Condition, Entry, Expr, Form, Mismatch, NodeId, Query, Rewrite, Rule, RuleBook, RuleId,
    RuleKind, Shelf, Sort, Subject, Value, Var,
};
use crate::build::Numeric;
use crate::diagnostic::Span;
use crate::mir::{Bits, Flags, Inst, Llt, Machine, MemAccess, Name, Opcode, Operand, Predicate, Reg};
use crate::semantics::Concrete;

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
        match fact {
            Fact::NeverZero => self.query.analyses.never_zero(f, reg),
            Fact::NeverPoison => self.query.analyses.never_poison(f, reg),
            Fact::OneUse => f.has_one_use(reg),
            Fact::OneLocalUse => self.query.has_one_local_use(reg),
            Fact::TestedForZero => self.query.is_tested_for_zero(reg),
            Fact::IsFloatConst => self.query.is_float_constant(reg),
            Fact::Unused => f.use_count(reg) == 0,
            Fact::IsConst => has_constant_lanes(f, reg),
            Fact::Identical(other) => reg == self.reg(other),
        }
    }

    #[inline]
    fn bits_fact(&mut self, fact: BitsFact, var: Var) -> Bits {
        let reg = self.reg(var);
        self.query.bits_fact(fact, reg)
    }

    #[inline]
    fn sign_bits(&mut self, var: Var) -> Number<Concrete> {
        let reg = self.reg(var);
        Number::Known(self.query.analyses.sign_bits(self.query.f, reg).into())
    }

    #[inline]
    fn ask(&mut self, question: Question) -> bool {
        self.query.ask(question)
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
    pub(super) leaves: Vec<u32>,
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
    /// returns the first answer with the rule and the case's number. It leaves out compiled selection patterns.
    #[inline]
    pub fn find<T>(
        &mut self,
        shelf: Shelf,
        query: &mut Query<'_>,
        subject: Subject,
        accept: impl FnMut(&mut Match<'_, '_>, &'b Case) -> Option<T>,
    ) -> Option<(RuleId, usize, T)> {
        self.book.candidates(shelf, query, subject, &mut self.leaves);
        self.try_candidates(query, subject, accept)
    }

    /// Notes the combines that may fire at `root`, and says if there are any.
    #[inline(always)]
    pub(crate) fn has_combines(&mut self, rules: &Root, query: &mut Query<'_>, root: Inst) -> bool {
        self.book.combines(rules, query, root, &mut self.leaves);
        !self.leaves.is_empty()
    }

    /// The second half of [`Self::find`], once the candidates are noted.
    #[inline(always)]
    pub(super) fn try_candidates<T>(
        &mut self,
        query: &mut Query<'_>,
        subject: Subject,
        mut accept: impl FnMut(&mut Match<'_, '_>, &'b Case) -> Option<T>,
    ) -> Option<(RuleId, usize, T)> {
        (0..self.leaves.len()).find_map(|index| self.attempt(self.leaves[index], query, subject, &mut accept))
    }

    /// As [`Self::find`], for one way round of one rule.
    #[inline(always)]
    pub(crate) fn attempt<T>(
        &mut self,
        leaf: u32,
        query: &mut Query<'_>,
        subject: Subject,
        mut accept: impl FnMut(&mut Match<'_, '_>, &'b Case) -> Option<T>,
    ) -> Option<(RuleId, usize, T)> {
        let Variant { rule: id, swaps } = self.book.variant(leaf);
        let Entry::Rule(rule) = self.book.entry(id) else { return None };
        self.bindings.bind(query.f, rule, swaps, subject).ok()?;
        let mut found = Match::new(rule, &self.bindings, query);
        found.check(&rule.when).ok()?;
        rule.cases.iter().enumerate().find_map(|(index, case)| {
            found.check(&case.when).ok()?;
            Some((id, index, accept(&mut found, case)?))
        })
    }
}
