//! The places where a rule came nearest to firing, and why it didn't.

use std::cmp::Reverse;

use super::miss::{Attempt, Progress};
use crate::diagnostic::Diagnostic;
use crate::legality::{Action, Decision};
use crate::mir::{Function, Inst, Opcode};
use crate::pass::{Cause, Observer, Pipeline};
use crate::rule::{Entry, Query, Rule, RuleId, RuleKind, Shelf, Subject};
use crate::text;

/// The most misses that are kept.
const NEAREST: usize = 5;

/// What was seen of one rule, in one function or in several.
#[derive(Clone, Debug, Default)]
pub struct Misses {
    fired: u64,
    /// Nearest first.
    nearest: Vec<(Progress, Inst, Diagnostic)>,
}

impl Misses {
    /// Adds what was seen in a later function.
    pub fn add(&mut self, later: Misses) {
        self.fired += later.fired;
        self.nearest.extend(later.nearest);
        self.trim();
    }

    /// How often the rule fired.
    pub fn fired(&self) -> u64 {
        self.fired
    }

    /// A report on each of the nearest misses, with the places of the instruction and of the rule.
    pub fn nearest(&self) -> impl ExactSizeIterator<Item = &Diagnostic> {
        self.nearest.iter().map(|(_, _, report)| report)
    }

    fn trim(&mut self) {
        self.nearest.sort_by_key(|&(progress, ..)| Reverse(progress));
        self.nearest.truncate(NEAREST);
    }

    /// Whether a miss at `inst` would be kept. Only then is it worth explaining.
    fn wants(&self, progress: Progress, inst: Inst) -> bool {
        let rival = self.nearest.iter().find(|miss| miss.1 == inst).or(self.nearest.get(NEAREST - 1));
        rival.is_none_or(|rival| progress > rival.0)
    }

    fn keep(&mut self, progress: Progress, inst: Inst, report: Diagnostic) {
        self.nearest.retain(|miss| miss.1 != inst);
        self.nearest.push((progress, inst, report));
        self.trim();
    }
}

/// A search in which nothing in the rule stopped it, and whose outcome is still to be heard.
struct Contest {
    shelf: Shelf,
    id: RuleId,
    inst: Inst,
    /// The instruction's text and place, from before any rewrite.
    subject: (String, Diagnostic),
}

/// Watches one function for the near misses of one rule.
pub struct WhyNot<'a> {
    pipeline: &'a Pipeline<'a>,
    /// The rule's instances.
    ids: &'a [RuleId],
    contests: Vec<Contest>,
    misses: Misses,
}

fn shelf_of(entry: &Entry) -> Shelf {
    match entry {
        Entry::Rule(rule) if rule.kind == RuleKind::Lowering => Shelf::Lowering(rule.name),
        Entry::Rule(rule) if rule.kind == RuleKind::Pattern => {
            rule.defines.map_or(Shelf::Patterns, Shelf::Matcher)
        }
        _ => Shelf::Combines,
    }
}

fn starts_at(entry: &Entry, opcode: Opcode) -> bool {
    match entry {
        Entry::Rule(rule) => rule.pattern.nodes.first().is_some_and(|root| root.opcode == opcode),
        Entry::Native(native) => native.roots.contains(&opcode),
    }
}

/// The text of `inst` with its function, and a warning that has only its place.
fn subject(f: &Function, inst: Inst) -> (String, Diagnostic) {
    (
        format!("`{}` in `{}`", text::print_inst(f, inst), f.header.name),
        text::locate(f, inst, Diagnostic::error("")),
    )
}

fn pointing_at(report: Diagnostic, entry: &Entry, label: &str) -> Diagnostic {
    if let Entry::Rule(rule) = entry { report.see(&rule.source, root_span(rule), label) } else { report }
}

fn root_span(rule: &Rule) -> crate::diagnostic::Span {
    rule.pattern.nodes.first().map_or(rule.span, |root| root.span)
}

impl<'a> WhyNot<'a> {
    /// Watches for the instances `ids` of a rule of `pipeline`.
    pub fn new(pipeline: &'a Pipeline<'a>, ids: &'a [RuleId]) -> WhyNot<'a> {
        WhyNot { pipeline, ids, contests: Vec::new(), misses: Misses::default() }
    }

    /// What it saw.
    pub fn finish(mut self) -> Misses {
        self.settle_all();
        self.misses
    }

    fn entry(&self, id: RuleId) -> &'a Entry {
        self.pipeline.book().entry(id)
    }

    fn report(&self, id: RuleId, (text, place): &(String, Diagnostic), problem: &str) -> Diagnostic {
        let report =
            Diagnostic::error(format!("`{}` didn't fire: {problem}", self.entry(id).title())).into_warning();
        place
            .place()
            .into_iter()
            .fold(report, |report, (source, span)| report.at(source, span))
            .help(format!("at {text}"))
    }

    /// Records why the rule of `contest` lost to `winner`, or to nothing.
    fn settle(&mut self, contest: &Contest, winner: Option<RuleId>) {
        let (entry, winner) = (self.entry(contest.id), winner.filter(|&winner| winner < contest.id));
        let (progress, problem) = match (winner, entry) {
            (Some(winner), _) => {
                (Progress::Ready, format!("`{}` comes first, and fired", self.entry(winner).title()))
            }
            (None, Entry::Native(native)) => {
                (Progress::Pattern(0), format!("it declined ({})", native.summary))
            }
            (None, Entry::Rule(_)) => (
                Progress::Build,
                "an instruction in it has no form for these types, operands and CPU features".into(),
            ),
        };
        if self.misses.wants(progress, contest.inst) {
            let report =
                pointing_at(self.report(contest.id, &contest.subject, &problem), entry, "this matches");
            let report =
                winner.into_iter().fold(report, |report, id| pointing_at(report, self.entry(id), "this won"));
            self.misses.keep(progress, contest.inst, report);
        }
    }

    fn settle_all(&mut self) {
        std::mem::take(&mut self.contests).iter().for_each(|contest| self.settle(contest, None));
    }

    /// The instance that would have been tried at `inst`, if a miss there is wanted.
    fn passed_over(&self, f: &Function, inst: Inst, is_on: impl Fn(Shelf) -> bool) -> Option<RuleId> {
        let fits =
            |&id: &RuleId| starts_at(self.entry(id), f.opcode(inst)) && is_on(shelf_of(self.entry(id)));
        self.ids.iter().copied().find(fits).filter(|_| self.misses.wants(Progress::NotTried, inst))
    }
}

impl Observer for WhyNot<'_> {
    fn searching(&mut self, shelf: Shelf, start: Subject, query: &mut Query<'_>) {
        // A matcher is searched while the pattern that calls it is still to be heard of.
        if !matches!(shelf, Shelf::Matcher(_)) {
            self.settle_all();
        }
        let f = query.f;
        let inst = match start {
            Subject::Inst(inst) => inst,
            Subject::Value(reg) if let Some(def) = f.def(reg) => def,
            Subject::Value(_) => return,
        };
        let attempts = self.ids.iter().filter(|&&id| shelf_of(self.entry(id)) == shelf).filter_map(|&id| {
            match self.entry(id) {
                Entry::Rule(rule) => {
                    Attempt::of(rule, start, query).map(|found| (found.progress, id, Some(found)))
                }
                native => starts_at(native, f.opcode(inst)).then_some((Progress::Ready, id, None)),
            }
        });
        let best = attempts.min_by_key(|&(progress, ..)| Reverse(progress));
        let Some((progress, id, attempt)) = best.filter(|best| self.misses.wants(best.0, inst)) else {
            return;
        };
        match attempt.and_then(|attempt| Some((attempt.rule, attempt.explain(query)?))) {
            Some((rule, why)) => {
                let report = self.report(id, &subject(f, inst), &why.problem).see(
                    &rule.source,
                    why.span,
                    "stops here",
                );
                self.misses.keep(progress, inst, why.values.into_iter().fold(report, Diagnostic::help));
            }
            None => self.contests.push(Contest { shelf, id, inst, subject: subject(f, inst) }),
        }
    }

    fn rewrote(&mut self, cause: Cause, root: Inst, f: &Function) {
        let Cause::Rule(winner, _) = cause else {
            if let Some(id) = self.passed_over(f, root, |shelf| shelf == Shelf::Combines) {
                let problem = match cause {
                    Cause::Fold => "constant folding comes before every rule",
                    _ => "the instruction was merged with an equal one",
                };
                let report =
                    pointing_at(self.report(id, &subject(f, root), problem), self.entry(id), "not tried");
                self.misses.keep(Progress::NotTried, root, report);
            }
            return;
        };
        let shelf = shelf_of(self.entry(winner));
        let place = self.contests.iter().position(|contest| contest.inst == root && contest.shelf == shelf);
        let contest = place.map(|place| self.contests.remove(place));
        if self.ids.contains(&winner) {
            self.misses.fired += 1;
            self.misses.nearest.retain(|miss| miss.1 != root);
        } else if let Some(contest) = contest {
            self.settle(&contest, Some(winner));
        }
    }

    fn decided(&mut self, decision: Decision, inst: Inst, f: &Function) {
        let is_other =
            |shelf| matches!(shelf, Shelf::Lowering(name) if decision.action != Action::Lower(name));
        let Some(id) = self.passed_over(f, inst, is_other) else { return };
        let problem = format!("the legality table says \"{}\"", decision.action);
        let mut report =
            pointing_at(self.report(id, &subject(f, inst), &problem), self.entry(id), "not tried");
        if let Some((source, span)) =
            self.pipeline.table().zip(decision.entry).map(|(table, row)| table.place(row))
        {
            report = report.see(source, span, "this row decided");
        }
        self.misses.keep(Progress::NotTried, inst, report);
    }
}
