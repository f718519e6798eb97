//! Which rule feeds which, and the lint `cycle`. The graph says which rules may undo each other; only a
//! function on which the pass really runs out of fuel is reported.

use indexmap::{IndexMap, IndexSet};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

use super::{Checker, Finding, Lint};
use crate::mir::{Function, Opcode, Properties};
use crate::rule::{Action, Entry, Example, Product, Records, Rule, RuleId, RuleKind, SizeGoal};
use crate::text;

/// The witnesses tried for each case, and the draws in which to find them.
const WITNESSES: usize = 6;
const DRAWS: usize = 200;
/// A pass that fails after this many rewrites of a witness is going round. The last of them are the cycle.
const WINDOW: usize = 32;

/// A node of [`Feeds`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Feeder {
    /// The rule of this name, with all its instances.
    Rule(&'static str),
    /// An opcode that some rule starts from or builds.
    Opcode(Opcode),
}

/// Which rule feeds which: an opcode leads to the rules that start from it, and a rule to the opcodes that it
/// builds. Going through opcodes keeps the graph linear in the rules.
#[derive(Debug)]
pub struct Feeds {
    graph: DiGraph<Feeder, ()>,
    on_cycle: FxHashSet<Feeder>,
}

/// The opcode and term of each instruction that `rule` can build.
pub(super) fn built(
    rule: &Rule,
) -> impl Iterator<Item = (Opcode, &crate::rule::Rewrite, &crate::rule::Step)> {
    let rewrites = rule
        .cases
        .iter()
        .filter_map(|case| if let Action::Rewrite(rewrite) = &case.action { Some(rewrite) } else { None });
    rewrites.flat_map(|rewrite| {
        rewrite.steps.iter().filter_map(move |step| match step.product {
            Product::Instruction { opcode, .. } => Some((opcode, rewrite, step)),
            Product::Splat(_) => Some((Opcode::G_BUILD_VECTOR, rewrite, step)),
            _ => None,
        })
    })
}

impl Feeds {
    /// The graph of `entries`. A native combine is taken to build the opcodes that it starts from.
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Feeds {
        let (mut graph, mut nodes) = (DiGraph::new(), IndexMap::new());
        for entry in entries {
            let (roots, products): (Vec<_>, Vec<_>) = match entry {
                Entry::Native(native) => (native.roots.to_vec(), native.roots.to_vec()),
                Entry::Rule(rule) => (
                    rule.pattern.nodes.iter().take(1).map(|root| root.opcode).collect(),
                    built(rule).map(|built| built.0).collect(),
                ),
            };
            let rule = Feeder::Rule(entry.name());
            let ins = roots.into_iter().map(|root| [Feeder::Opcode(root), rule]);
            for ends in ins.chain(products.into_iter().map(|product| [rule, Feeder::Opcode(product)])) {
                let [from, to] = ends.map(|end| *nodes.entry(end).or_insert_with(|| graph.add_node(end)));
                graph.update_edge(from, to, ());
            }
        }
        let components =
            petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1);
        Feeds { on_cycle: components.flatten().map(|node| graph[node]).collect(), graph }
    }

    /// Its nodes.
    pub fn nodes(&self) -> impl Iterator<Item = Feeder> {
        self.graph.node_weights().copied()
    }

    /// Its edges, by the places of their ends in [`Self::nodes`].
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()))
    }

    /// Whether what the rule `name` builds can lead back to it.
    pub fn is_on_cycle(&self, name: &'static str) -> bool {
        self.on_cycle.contains(&Feeder::Rule(name))
    }
}

impl Checker<'_> {
    /// A cycle through the instance `id`.
    pub(super) fn cycle(&self, id: RuleId, records: &mut Records) -> Option<Finding> {
        let rule = self.rule(id)?;
        let feeds = self.feeds.get_or_init(|| {
            let entries = self.book.entries().map(|(_, entry)| entry);
            Feeds::new(
                entries.filter(|entry| !matches!(entry, Entry::Rule(rule) if rule.kind != RuleKind::Combine)),
            )
        });
        let is_suspect = match rule.kind {
            RuleKind::Combine => feeds.is_on_cycle(rule.name.as_str()),
            // The legality table can lead from any opcode to another.
            RuleKind::Lowering => true,
            RuleKind::Pattern => false,
        };
        if !is_suspect {
            return None;
        }
        let examples =
            Example::all_of(self.book.entry(id), self.target.machine(), records).unwrap_or_default();
        let witnesses = rule.cases.iter().flat_map(|case| self.witnesses(rule, case, DRAWS).take(WITNESSES));
        let mut functions =
            examples.into_iter().map(|example| example.before).chain(witnesses.map(|witness| witness.f));
        let (f, cycle) =
            functions.find_map(|f| self.goes_round(id, rule.kind, &f).map(|cycle| (f, cycle)))?;

        let titles: Vec<_> = cycle.iter().map(|&id| format!("`{}`", self.book.entry(id).title())).collect();
        let message = match &titles[..] {
            [only] => format!("{only} keeps firing on its own result"),
            _ => format!("{} undo each other in a cycle", titles.join(" and ")),
        };
        let others = cycle.iter().filter(|&&other| other != id).filter_map(|&other| self.rule(other));
        Some(Finding::new(Lint::Cycle, message, rule, super::head(rule)).with(|report| {
            others
                .fold(report, |report, other| {
                    report.see(&other.source, super::head(other), "this is in the cycle too")
                })
                .help(format!("the rewriting of this never ends:\n{}", text::print_body(&f).trim_end()))
        }))
    }

    /// The rules that keep firing on `f`, if `id` is among them, on any CPU and at any stage.
    fn goes_round(&self, id: RuleId, kind: RuleKind, f: &Function) -> Option<IndexSet<RuleId>> {
        let best: Vec<_> = self.cpus.last().into_iter().flat_map(|cpu| cpu.features().iter()).collect();
        let stages =
            [(&[][..], Properties::empty()), (&best, Properties::empty()), (&best, Properties::LEGALIZED)];
        stages.into_iter().find_map(|(features, stage)| {
            let mut f = f.clone();
            f.header.properties |= stage;
            let trial = self.trial(kind, f, features, SizeGoal::Speed);
            let last = trial.fired.last_chunk::<WINDOW>().filter(|_| trial.result.is_err())?;
            let mut cycle: IndexSet<_> = last.iter().map(|fired| fired.0).collect();
            cycle.sort();
            cycle.contains(&id).then_some(cycle)
        })
    }
}
