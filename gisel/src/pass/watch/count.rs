//! Counting the cases that fire and the legality rows that decide.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cranelift_entity::EntityRef;

use crate::coverage::Coverage;
use crate::legality::Decision;
use crate::mir::{Function, Inst};
use crate::pass::{Cause, Observer, Pipeline};
use crate::rule::Entry;

/// Hit counts for one pipeline. A shared reference to it is an [`Observer`], so threads can count together.
///
/// ```
/// use gisel::pass::{Generic, Pipeline, watch::Counter};
/// use gisel::{diagnostic::Source, mir::ModuleInfo, rule::RuleSet, text};
///
/// let mut rules = RuleSet::default();
/// rules.load(&Source::new("mine.ron", r#"[Rule(name: "x_minus_x", match: G_SUB(x, x), apply: 0)]"#), None).unwrap();
/// let target = Generic::new(Default::default(), rules);
/// let pipeline = Pipeline::new(&target);
/// let counter = Counter::new(&pipeline);
/// let mut f = text::parse_function("%0:_(s32) = COPY $edi\n%1:_(s32) = G_SUB %0, %0\n$eax = COPY %1")?;
/// pipeline.run_observed(&mut f, &ModuleInfo::default(), &mut &counter)?;
/// assert_eq!(counter.coverage().records[0].instances[0].cases[0].hits, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Counter<'a> {
    pipeline: &'a Pipeline<'a>,
    /// By rule, and then by case.
    cases: Vec<Vec<AtomicU64>>,
    rows: Vec<AtomicU64>,
}

impl<'a> Counter<'a> {
    /// Zero for each rule and row of `pipeline`.
    pub fn new(pipeline: &'a Pipeline<'a>) -> Counter<'a> {
        let zeros = |count| std::iter::repeat_with(AtomicU64::default).take(count).collect();
        let entries = pipeline.book().entries();
        let cases =
            entries.map(|(_, entry)| if let Entry::Rule(rule) = entry { rule.cases.len() } else { 1 });
        let rows = pipeline.table().map_or(0, |table| table.entries().len());
        Counter { pipeline, cases: cases.map(zeros).collect(), rows: zeros(rows) }
    }

    /// The counts so far.
    pub fn coverage(&self) -> Coverage {
        Coverage::new(
            self.pipeline.book(),
            self.pipeline.table(),
            |id, case| [self.cases[id.index()][case].load(Relaxed), 0],
            |row| self.rows[row.index()].load(Relaxed),
        )
    }
}

impl Observer for &Counter<'_> {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(id, case) = cause {
            self.cases[id.index()][case].fetch_add(1, Relaxed);
        }
    }

    fn decided(&mut self, decision: Decision, _: Inst, _: &Function) {
        if let Some(row) = decision.entry {
            self.rows[row.index()].fetch_add(1, Relaxed);
        }
    }
}
