//! Whether a case can ever fire: the lints `never_matches` and `shadowed`.
//!
//! A condition on types, constants and predicates is *closed*: a witness decides it. Any other is *open*, and
//! taken to hold, as it may in some program. An earlier rule counts as firing on a witness only if its open
//! conditions are among the later rule's.

use indexmap::IndexSet;

use super::witness::{Sampler, Witness};
use super::{Checker, Examined, Finding, Lint};
use crate::analysis::Analyses;
use crate::build::Builder;
use crate::legality;
use crate::mir::{Function, Name, Traits};
use crate::pass::watch::show;
use crate::rule::function::Param;
use crate::rule::plan::DROPS_EDGE;
use crate::rule::{
    Action, Bindings, Builtin, Case, Condition, Entry, Example, Expr, Form, Hardware, Match, Query, Records,
    Rule, RuleId, RuleKind, Setting, SizeGoal, Sort,
};
use crate::text;

/// The draws after which a case with no witness is given up.
pub(super) const DRAWS: usize = 4000;
/// The same for a case that an example has shown to match.
const FEWER_DRAWS: usize = 200;
/// A case is shadowed if it loses on this many witnesses, or on all that the draws gave and at least on the
/// smaller number.
const CONVINCING: usize = 96;
pub(super) const LEAST_CONVINCING: usize = 8;
/// Random constants rarely satisfy a relation between more than this many.
const MAX_CONSTANTS: usize = 1;

/// What the witnesses say of one case of one instance.
enum Reach {
    /// It fires on one, or there is no telling.
    Possible,
    Never(&'static str),
    /// It is a pattern, and this family has no form at its types.
    Formless(Name),
    /// It loses on every one, to these cases. The text is the first witness.
    Shadowed(IndexSet<(RuleId, usize)>, String),
}

fn is_open(condition: &Condition) -> bool {
    condition.expr.any(&mut |expr| match expr {
        Expr::Call(function, _) => {
            let signature = function.signature();
            signature.params.iter().any(|param| matches!(param, Param::Value | Param::Access | Param::Text))
                || signature.params.is_empty() && signature.result == Sort::Bool
        }
        other => matches!(other, Expr::HasFlags(..) | Expr::Legal(..) | Expr::Extern(..)),
    })
}

fn conditions<'r>(rule: &'r Rule, case: &'r Case) -> impl Iterator<Item = &'r Condition> + Clone {
    rule.when.iter().chain(&case.when)
}

/// For each way round that `case` can fire on `witness`, its open conditions, in the witness's own terms.
fn matches(rule: &Rule, case: &Case, witness: &Witness, setting: &Setting<'_>) -> Vec<Vec<String>> {
    let mut bindings = Bindings::default();
    let one_way = |swaps| {
        bindings.bind(&witness.f, rule, swaps, witness.subject).ok()?;
        let mut analyses = Analyses::new(setting.machine);
        let mut query = Query::new(&witness.f, &mut analyses, setting);
        let mut found = Match::new(rule, &bindings, &mut query);
        let (open, closed): (Vec<_>, Vec<_>) =
            conditions(rule, case).partition(|condition| is_open(condition));
        closed.into_iter().try_for_each(|condition| found.check(std::slice::from_ref(condition))).ok()?;
        // A result may be computed from the facts that the open conditions ask for.
        if let Action::Rewrite(rewrite) = &case.action
            && (open.is_empty() || setting.legalized)
        {
            found.plan(rewrite).ok()?;
        }
        let name = |var| format!("{:?}", bindings.operand(var));
        Some(open.iter().map(|condition| show::expression(&condition.expr, &rule.pattern, &name)).collect())
    };
    rule.pattern.orientations().filter_map(one_way).collect()
}

/// Whether `case` can fire on `witness`.
pub(super) fn suits(rule: &Rule, case: &Case, witness: &Witness, setting: &Setting<'_>) -> bool {
    !matches(rule, case, witness, setting).is_empty()
}

impl Checker<'_> {
    /// Witnesses on which `case` can fire, from at most `draws` draws.
    pub(super) fn witnesses(&self, rule: &Rule, case: &Case, draws: usize) -> impl Iterator<Item = Witness> {
        let (machine, mut sampler) = (self.target.machine(), Sampler::new(rule, self.target.machine()));
        let drawn = (0..draws).filter_map(move |_| sampler.as_mut()?.draw());
        drawn.filter(move |witness| suits(rule, case, witness, &Setting::bare(machine)))
    }

    /// The findings on the instances `ids` of one record. A case that suits only some instances is no fault, so
    /// only a whole instance or a whole case is reported.
    pub(super) fn unreachable(
        &self,
        ids: &[RuleId],
        examined: &[Examined],
        records: &mut Records,
    ) -> Vec<Finding> {
        let rules =
            ids.iter().zip(examined).filter_map(|(&id, examined)| Some((id, self.rule(id)?, examined)));
        let table: Vec<(&Rule, Vec<Reach>)> = rules
            .map(|(id, rule, examined)| {
                (
                    rule,
                    (0..rule.cases.len()).map(|case| self.reach(id, rule, case, examined, records)).collect(),
                )
            })
            .collect();
        let is_dead = |reach: &Reach| !matches!(reach, Reach::Possible);
        let dead: Vec<_> = table.iter().filter(|(_, cases)| cases.iter().all(is_dead)).collect();
        if let Some((rule, cases)) = dead.first().filter(|_| dead.len() == table.len()) {
            return vec![self.finding(format!("`{}`", rule.name), rule, None, cases.iter())];
        }
        let instances = dead
            .iter()
            .map(|(rule, cases)| self.finding(format!("`{}`", rule.title()), rule, None, cases.iter()));
        let cases = table
            .first()
            .into_iter()
            .flat_map(|(rule, cases)| (0..cases.len()).map(move |case| (*rule, case)));
        let cases = cases.filter_map(|(rule, case)| {
            let column = table.iter().filter_map(move |(_, cases)| cases.get(case));
            let subject = format!("case {} of `{}`", case + 1, rule.name);
            column.clone().all(is_dead).then(|| self.finding(subject, rule, Some(case), column))
        });
        instances.chain(cases).collect()
    }

    fn finding<'r>(
        &self,
        subject: String,
        rule: &Rule,
        case: Option<usize>,
        reaches: impl Iterator<Item = &'r Reach>,
    ) -> Finding {
        let span = case.map_or(super::head(rule), |case| rule.cases[case].span);
        let (winners, witness) = match reaches.min_by_key(|reach| !matches!(reach, Reach::Shadowed(..))) {
            Some(Reach::Shadowed(winners, witness)) => (winners, witness),
            other => {
                let why = match other {
                    Some(Reach::Never(why)) => why.to_string(),
                    Some(Reach::Formless(family)) => {
                        format!("`{family}` has no form for these operands, at any type that was tried")
                    }
                    _ => String::new(),
                };
                return Finding::new(
                    Lint::NeverMatches,
                    format!("{subject} can never fire: {why}"),
                    rule,
                    span,
                );
            }
        };
        let winners = winners.iter().take(3).filter_map(|&(id, case)| Some((self.rule(id)?, case)));
        let names: IndexSet<_> = winners
            .clone()
            .map(|(winner, case)| match std::ptr::eq(winner, rule) {
                true => format!("its case {}", case + 1),
                false => format!("`{}`", winner.title()),
            })
            .collect();
        let message =
            format!("{subject} is shadowed by {}", names.into_iter().collect::<Vec<_>>().join(" and "));
        Finding::new(Lint::Shadowed, message, rule, span).with(|report| {
            winners
                .fold(report, |report, (winner, case)| {
                    report.see(&winner.source, winner.cases[case].span, "this comes first")
                })
                .help(format!("it loses on every input that was tried, such as:\n{witness}"))
                .help("to put a rule first, give it a higher `priority`")
        })
    }

    fn reach(
        &self,
        id: RuleId,
        rule: &Rule,
        index: usize,
        examined: &Examined,
        records: &mut Records,
    ) -> Reach {
        let (case, has_example) = (&rule.cases[index], examined.fired.contains(&index));
        if let Some(why) = self.impossibility(rule, case).filter(|_| !has_example) {
            return Reach::Never(why);
        }
        if !has_example && let Some(family) = self.formless(rule, case) {
            return Reach::Formless(family);
        }
        let root = |rule: &Rule| {
            rule.pattern.nodes.first().filter(|_| rule.pattern.subject.is_none()).map(|root| root.opcode)
        };
        let earlier =
            self.book.entries().take(id.index() + 1).filter_map(|(id, _)| Some((id, self.rule(id)?)));
        let rivals: Vec<_> = earlier
            .filter(|(_, rival)| {
                (rival.kind, rival.defines, root(rival)) == (rule.kind, rule.defines, root(rule))
            })
            .filter(|(_, rival)| rule.kind != RuleKind::Lowering || rival.name == rule.name)
            .flat_map(|(other, rival)| {
                (0..if other == id { index } else { rival.cases.len() }).map(move |case| (other, rival, case))
            })
            .collect();
        let (mut winners, mut lost) = (IndexSet::new(), Vec::new());
        for witness in
            self.witnesses(rule, case, if has_example { FEWER_DRAWS } else { DRAWS }).take(CONVINCING)
        {
            for setting in self.settings(rule, &witness) {
                for open in matches(rule, case, &witness, &setting) {
                    let wins = |&&(_, rival, case): &&(RuleId, &Rule, usize)| {
                        let ways = matches(rival, &rival.cases[case], &witness, &setting);
                        ways.iter().any(|needed| needed.iter().all(|condition| open.contains(condition)))
                    };
                    let Some(&(winner, _, case)) = rivals.iter().find(wins) else { return Reach::Possible };
                    winners.insert((winner, case));
                }
            }
            lost.push(witness);
        }
        match lost.len() {
            0 if !has_example && is_easy_to_sample(rule, self) => {
                Reach::Never("no types and constants that were tried suit it, and no example shows any")
            }
            LEAST_CONVINCING.. if self.really_loses(id, rule, index, &lost, &winners, records) => {
                Reach::Shadowed(winners, text::print_body(&lost[0].f).trim_end().to_owned())
            }
            _ => Reach::Possible,
        }
    }

    /// A reason that needs no witness.
    fn impossibility(&self, rule: &Rule, case: &Case) -> Option<&'static str> {
        let (pattern, all) = (&rule.pattern, conditions(rule, case));
        let negates = |a: &Expr, b: &Expr| matches!(a, Expr::Call(Builtin::Not, args) if args[0] == *b);
        if all.clone().any(|a| all.clone().any(|b| negates(&a.expr, &b.expr))) {
            return Some("it requires a condition and its opposite");
        }
        if matches!(&case.action, Action::Rewrite(rewrite) if rewrite.drops_edge(pattern)) {
            return Some(DROPS_EDGE);
        }
        let root = pattern.nodes.first().filter(|_| rule.kind == RuleKind::Combine)?;
        let mut forms = root
            .args
            .iter()
            .map(|&var| &pattern.variable(var).form)
            .filter(|form| form.is_register())
            .peekable();
        (Builder::can_fold(root.opcode) && forms.peek().is_some() && forms.all(Form::is_constant))
            .then_some("its arguments are all constants, and constant folding comes first")
    }

    /// Where a rule may meet `witness`. A combine that is shadowed before legalization may still be the only
    /// one whose result is legal after it.
    fn settings(&self, rule: &Rule, witness: &Witness) -> impl Iterator<Item = Setting<'_>> {
        let bare = Setting::bare(self.target.machine());
        let legal =
            self.cpus.iter().filter(move |cpu| rule.kind == RuleKind::Combine && is_legal(cpu, witness));
        let after = legal.map(move |cpu| Setting { hardware: Hardware::Table(cpu), legalized: true, ..bare });
        std::iter::once(bare).chain(after).collect::<Vec<_>>().into_iter()
    }

    /// Has the real passes confirm that a case loses. It must not fire on its own examples. A pattern can
    /// also give way for lack of an instruction, which only the selector knows.
    fn really_loses(
        &self,
        id: RuleId,
        rule: &Rule,
        case: usize,
        lost: &[Witness],
        winners: &IndexSet<(RuleId, usize)>,
        records: &mut Records,
    ) -> bool {
        let examples = Example::all_of(self.book.entry(id), self.target.machine(), records);
        let fires_on = |example: Example| {
            self.trial(rule.kind, example.before, &example.features, example.size).fired.contains(&(id, case))
        };
        if examples.unwrap_or_default().into_iter().any(fires_on) {
            return false;
        }
        let is_copy = |&(winner, _): &(RuleId, usize)| {
            winner != id
                && matches!(self.book.entry(winner), Entry::Rule(other) if other.fingerprint == rule.fingerprint)
        };
        if rule.kind != RuleKind::Pattern || winners.iter().all(is_copy) {
            return true;
        }
        let features: Vec<Vec<_>> = self.cpus.iter().map(|cpu| cpu.features().iter().collect()).collect();
        let inputs = self.cpus.iter().zip(&features).flat_map(|(cpu, features)| {
            lost.iter().filter(|witness| is_legal(cpu, witness)).map(|witness| (&witness.f, &features[..]))
        });
        let is_beaten = |(f, features): (&Function, _)| {
            let fired = self.trial(rule.kind, f.clone(), features, SizeGoal::Speed).fired;
            !fired.contains(&(id, case)) && fired.iter().any(|rule| winners.contains(rule))
        };
        // To lose where it has no instruction anyway shows nothing. A matcher's alternative can't be run alone.
        let could_fire = || match rule.defines {
            Some(_) => inputs.clone().next().is_some(),
            None => self.fires_alone((id, case), inputs.clone()),
        };
        inputs.clone().all(is_beaten) && could_fire()
    }
}

fn is_legal(cpu: &legality::Legality, witness: &Witness) -> bool {
    witness.f.insts().all(|inst| cpu.decide(&witness.f, inst).action == legality::Action::Legal)
}

/// Whether finding no witness is good evidence that there is none.
fn is_easy_to_sample(rule: &Rule, checker: &Checker<'_>) -> bool {
    let forms = || rule.pattern.variables.iter().map(|variable| &variable.form);
    Sampler::new(rule, checker.target.machine()).is_some()
        && forms().filter(|form| matches!(form, Form::Const | Form::Lanes | Form::Imm(None))).count()
            <= MAX_CONSTANTS
        && forms().all(|form| !matches!(form, Form::Mask(_)))
        && rule
            .pattern
            .nodes
            .iter()
            .all(|node| !node.opcode.has(Traits::LOADS | Traits::STORES) && node.operands().count() <= 4)
}
