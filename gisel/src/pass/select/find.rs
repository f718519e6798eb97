//! Finding the best pattern that matches and whose instructions all have a form.

use super::Selector;
use super::apply::Application;
use super::choose::{Chooser, Input};
use crate::mir::{Inst, Operand, Reg};
use crate::pass::Cause;
use crate::rule::{Action, Expr, Form, Match, Query, Shelf, Sort, Subject, Value};

/// How deep matchers may call one another. A chain of carries is cut here.
const MAX_MATCHER_DEPTH: usize = 8;

#[inline]
fn input(found: &mut Match<'_, '_>, expr: &Expr, sort: Sort, computed: &mut Vec<Value>) -> Option<Input> {
    match (expr, sort) {
        (&Expr::Var(var), Sort::Value | Sort::Operand | Sort::Predicate) => {
            Some(match found.rule.pattern.variable(var).form {
                Form::Instruction(node) => Input::Inst(found.bindings.inst(node)),
                _ => Input::Operand(found.bindings.operand(var)),
            })
        }
        _ => evaluate(found, expr, sort, computed),
    }
}

#[inline(never)]
fn evaluate(found: &mut Match<'_, '_>, expr: &Expr, sort: Sort, computed: &mut Vec<Value>) -> Option<Input> {
    let mut keep = |value, number| {
        computed.push(value);
        Input::Computed(computed.len() as u32 - 1, number)
    };
    Some(match found.value(expr, sort)? {
        Value::Reg(reg) => Input::Operand(reg.into()),
        Value::Inst(inst) => Input::Inst(inst),
        Value::Bool(value) => Input::Operand(Operand::Imm(value.into())),
        Value::Number(value) => {
            let value = i64::try_from(value).or(u64::try_from(value).map(u64::cast_signed));
            Input::Operand(Operand::Imm(value.ok()?))
        }
        Value::Bits(bits) => {
            let number = bits.to_i64();
            keep(Value::Bits(bits), number)
        }
        Value::Type(ty) => Input::Type(ty),
        Value::Predicate(predicate) => Input::Operand(Operand::Predicate(predicate)),
        mask @ Value::Mask(_) => keep(mask, None),
        Value::Text(word) => Input::Operand(Operand::Keyword(word)),
        Value::Operand(operand) => Input::Operand(operand),
    })
}

impl<'a> Selector<'a> {
    /// The best pattern for `inst`.
    pub(super) fn find_for_root(&mut self, inst: Inst) -> Option<Application<'a>> {
        self.find(Shelf::Patterns, Subject::Inst(inst), inst)
    }

    pub(super) fn find_for_matcher(&mut self, matcher: usize, value: Reg) -> Option<Application<'a>> {
        let (&name, _) = self.set.matchers.get_index(matcher)?;
        self.find(Shelf::Matcher(name), Subject::Value(value), self.f.def(value)?)
    }

    fn find(&mut self, shelf: Shelf, subject: Subject, matched: Inst) -> Option<Application<'a>> {
        let (f, set, root, first_emitted) = (&*self.f, self.set, self.root, self.first_emitted);
        let chooser = Chooser { f, set, features: self.feature_bits, matched, root, first_emitted };
        let mut query = Query::new(f, self.analyses, self.setting);
        if let Some(observer) = &mut self.observer {
            observer.searching(shelf, subject, &mut query);
        }
        let may_call = self.depth < MAX_MATCHER_DEPTH;
        let Selector { inputs, choices, computed, .. } = self;
        let (first_input, first_choice) = (inputs.len(), choices.len());
        let (rule, case, program) = self.matcher.find(shelf, &mut query, subject, |found, case| {
            let Action::Select(program) = &case.action else { return None };
            inputs.truncate(first_input);
            choices.truncate(first_choice);
            for (expr, sort) in program.inputs() {
                inputs.push(input(found, expr, *sort, computed)?);
            }
            ((may_call || !program.calls_matcher) && chooser.choose(program, &inputs[first_input..], choices))
                .then_some(program)
        })?;
        if self.observer.is_some() {
            self.fired.push((Cause::Rule(rule, case), matched));
        }
        Some(Application { program, first_input, first_choice, matched })
    }

    /// Tells the observer of the patterns that have run since the last time.
    #[inline]
    pub(super) fn report(&mut self) {
        if let Some(observer) = &mut self.observer {
            self.fired.drain(..).for_each(|(cause, matched)| observer.rewrote(cause, matched, self.f));
        }
    }
}
