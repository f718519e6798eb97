//! How near one rule comes to firing at one instruction, and what stops it, in words.

use indexmap::IndexSet;

use super::show;
use crate::diagnostic::Span;
use crate::mir::{Function, Operand};
use crate::rule::{
    Action, Bindings, Condition, Expr, Form, Match, Mismatch, Miss, NodeId, Query, Rule, Sort, Subject, Var,
};
use crate::text;

/// The most values shown for one condition, and the longest expression among them.
const MAX_VALUES: usize = 10;
const MAX_EXPRESSION: usize = 60;

/// How far a rule got. A greater one is nearer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Progress {
    /// The instruction was never offered to it.
    NotTried,
    /// This many variables were bound.
    Pattern(u32),
    /// This many conditions held.
    Conditions(usize),
    /// All held, but the result is impossible.
    Build,
    /// Nothing in the rule stops it.
    Ready,
}

/// The best try of one rule at one instruction.
pub(super) struct Attempt<'r> {
    pub progress: Progress,
    pub rule: &'r Rule,
    miss: Option<Miss<'r>>,
    bindings: Bindings,
}

/// What stopped a rule.
pub(super) struct Explanation {
    /// The term at fault.
    pub span: Span,
    pub problem: String,
    /// The values that bear on it.
    pub values: Vec<String>,
}

impl<'r> Attempt<'r> {
    /// The nearest of the ways round that `rule` can match, unless `subject` has another opcode altogether.
    pub(super) fn of(rule: &'r Rule, subject: Subject, query: &mut Query<'_>) -> Option<Attempt<'r>> {
        let attempts = rule.pattern.orientations().filter_map(|swaps| {
            let mut bindings = Bindings::default();
            let (progress, miss) = match bindings.bind(query.f, rule, swaps, subject) {
                Err(Mismatch::Opcode(NodeId::ROOT, inst))
                    if query.f.opcode(inst) != rule.pattern.nodes[0].opcode =>
                {
                    return None;
                }
                Err(mismatch) => (Progress::Pattern(bindings.progress()), Some(Miss::Pattern(mismatch))),
                Ok(()) => try_cases(rule, &mut Match::new(rule, &bindings, query)),
            };
            Some(Attempt { progress, rule, miss, bindings })
        });
        attempts.min_by_key(|attempt| std::cmp::Reverse(attempt.progress))
    }

    /// None if nothing in the rule stops it.
    pub(super) fn explain(&self, query: &mut Query<'_>) -> Option<Explanation> {
        let plain = |span, problem| Explanation { span, problem, values: Vec::new() };
        Some(match self.miss? {
            Miss::Pattern(mismatch) => {
                let (span, problem) = self.mismatch(mismatch, query.f);
                plain(span, problem)
            }
            Miss::Condition(condition) => self.condition(condition, query),
            Miss::Build(obstacle, span) => plain(
                span.unwrap_or(self.rule.cases[0].span),
                format!("its result is impossible: {obstacle}"),
            ),
        })
    }

    fn mismatch(&self, mismatch: Mismatch, f: &Function) -> (Span, String) {
        let pattern = &self.rule.pattern;
        let at_node = |node, inst, needed: &str| {
            (pattern.node(node).span, format!("it needs {needed}, and found `{}`", text::print_inst(f, inst)))
        };
        let at_var = |var, operand, needed: &str| {
            (
                pattern.variable(var).span,
                format!("it needs {needed}, and found `{}`", show::operand(f, operand)),
            )
        };
        match mismatch {
            Mismatch::Opcode(node, inst) if f.opcode(inst) == pattern.node(node).opcode => {
                let (results, args) = (pattern.node(node).results.len(), pattern.node(node).args.len());
                at_node(node, inst, &format!("{results} result(s) and {args} argument(s)"))
            }
            Mismatch::Opcode(node, inst) => at_node(node, inst, pattern.node(node).opcode.name()),
            Mismatch::Flags(node, inst) => {
                let missing: Vec<_> = (pattern.node(node).flags - f.flags(inst)).keywords().collect();
                at_node(node, inst, &format!("the flag {}", missing.join(" and ")))
            }
            Mismatch::NotSimple(node, inst) => {
                at_node(node, inst, "an access that is neither volatile nor atomic")
            }
            Mismatch::WideBoolean(node, inst) => {
                at_node(node, inst, "`s1` booleans, or else `wide_booleans: true`")
            }
            Mismatch::Type(var, reg) => {
                // MIR spells a pointer alike at every width.
                let ty = pattern.variable(var).ty.unwrap_or_default();
                let is_resized =
                    ty.has_pointers() && ty.width() != f.ty(reg).width() && f.ty(reg).has_pointers();
                let width = if is_resized { format!(" of {} bits", ty.width()) } else { String::new() };
                at_var(var, reg.into(), &format!("the type {ty}{width}"))
            }
            Mismatch::Repeat(var, operand) => {
                let (name, first) =
                    (show::variable(pattern, var), show::operand(f, self.bindings.operand(var)));
                at_var(var, operand, &format!("`{name}` again, which is `{first}`"))
            }
            Mismatch::Form(var, operand) => {
                let needed = match &pattern.variable(var).form {
                    Form::Result(node, 0) => format!("the result of {}", pattern.node(*node).opcode),
                    Form::Result(node, index) => {
                        format!("result {} of {}", index + 1, pattern.node(*node).opcode)
                    }
                    Form::Int(value) => format!("the constant {value}"),
                    Form::Float(value) => format!("the constant {value:?}"),
                    Form::Const => "a constant, or a splat of one".to_owned(),
                    Form::Lanes => "a constant in each lane".to_owned(),
                    Form::Splat(_) => "a splat".to_owned(),
                    Form::Imm(Some(value)) => format!("the immediate {value}"),
                    Form::Predicate(Some(predicate)) => format!("the predicate {}", predicate.keyword()),
                    Form::Any => "a virtual register".to_owned(),
                    _ => format!("`{}`", self.rule.text(pattern.variable(var).span)),
                };
                at_var(var, operand, &needed)
            }
        }
    }

    fn condition(&self, condition: &Condition, query: &mut Query<'_>) -> Explanation {
        let (pattern, f) = (&self.rule.pattern, query.f);
        let name = |var| show::variable(pattern, var);
        let mut found = Match::new(self.rule, &self.bindings, query);
        let (mut values, mut variables) = (IndexSet::new(), IndexSet::new());
        let whole = show::expression(&condition.expr, pattern, &name);
        condition.expr.any(&mut |expr| {
            let sort = match expr {
                Expr::Call(function, _) => Some(function.signature().result),
                Expr::Legal(..) | Expr::HasFlags(..) => Some(Sort::Bool),
                _ => None,
            };
            let text = show::expression(expr, pattern, &name);
            if let &Expr::Var(var) = expr {
                let is_shown = whole.split(['(', ')', '[', ']', ',', ' ']).any(|word| word == text);
                variables.extend(is_shown.then(|| self.variable(var, f)));
            } else if let Some(sort) =
                sort.filter(|_| text.len() <= MAX_EXPRESSION && text.contains('(') && text != whole)
            {
                let value =
                    found.value(expr, sort).map_or("undefined".to_owned(), |value| show::value(f, &value));
                values.insert(format!("{text} is {value}"));
            }
            false
        });
        let verdict = match found.value(&condition.expr, Sort::Bool) {
            _ if condition.per_lane => "doesn't hold in every lane",
            Some(_) => "is false",
            None => "has no value",
        };
        // The loader adds the conditions that a result implies, and they point into it.
        let written: Vec<_> = self.rule.text(condition.span).split_whitespace().collect();
        let is_implied =
            self.rule.cases.iter().any(|case| case.span.range().contains(&condition.span.range().start));
        let text = if is_implied { whole } else { written.join(" ") };
        let values = variables.into_iter().chain(values).take(MAX_VALUES).collect();
        Explanation { span: condition.span, problem: format!("`{text}` {verdict}"), values }
    }

    fn variable(&self, var: Var, f: &Function) -> String {
        let (pattern, operand) = (&self.rule.pattern, self.bindings.operand(var));
        let name = show::variable(pattern, var);
        match (&pattern.variable(var).form, operand) {
            (&Form::Instruction(node), _) => {
                format!("{name} is `{}`", text::print_inst(f, self.bindings.inst(node)))
            }
            (form, Operand::Reg(reg, _)) if !form.is_constant() => {
                format!("{name} is `{}`, with {} use(s)", show::operand(f, operand), f.use_count(reg))
            }
            _ => format!("{name} is `{}`", show::operand(f, operand)),
        }
    }
}

/// The nearest of the cases of a rule whose pattern has matched.
fn try_cases<'r>(rule: &'r Rule, found: &mut Match<'_, '_>) -> (Progress, Option<Miss<'r>>) {
    let cases = rule.cases.iter().map(|case| {
        for (held, condition) in rule.when.iter().chain(&case.when).enumerate() {
            if let Err(miss) = found.check(std::slice::from_ref(condition)) {
                return (Progress::Conditions(held), Some(miss));
            }
        }
        match &case.action {
            Action::Rewrite(rewrite) if let Err(Miss::Build(obstacle, span)) = found.plan(rewrite) => {
                (Progress::Build, Some(Miss::Build(obstacle, span.or(Some(case.span)))))
            }
            _ => (Progress::Ready, None),
        }
    });
    cases.min_by_key(|&(progress, _)| std::cmp::Reverse(progress)).unwrap_or((Progress::NotTried, None))
}
