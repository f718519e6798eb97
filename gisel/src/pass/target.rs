//! The whole contract between the passes and a target.

use super::legalize::Runtime;
use super::select::SelectionTarget;
use crate::legality::Table;
use crate::mir::{Attributes, Features, Function, Machine, ModuleInfo};
use crate::rule::selection::InstructionSet;
use crate::rule::{Externs, RuleSet};

/// A machine that code is compiled for. One with only a legality table and patterns needs little else.
pub trait Target: Send + Sync {
    /// The conventions that give generic instructions their meaning.
    fn machine(&self) -> Machine;

    /// Which instructions it has. Without a table, it can only combine.
    fn legality(&self) -> Option<&Table>;

    /// Its built-in combines, lowerings and patterns.
    fn rules(&self) -> &RuleSet;

    /// The CPU features that a function with `attributes` may use.
    fn features(&self, attributes: &Attributes) -> Features {
        let listed = attributes.get("target-features").map_or("", String::as_str);
        listed.split(',').filter_map(|feature| feature.strip_prefix('+')).map(crate::mir::Name::new).collect()
    }

    /// Something that `f` or its module needs and this target's code doesn't give, such as "a split stack".
    /// A pipeline that selects asks before its first pass, and refuses the function untouched.
    fn obstacle(&self, _module: &ModuleInfo, _f: &Function) -> Option<String> {
        None
    }

    /// How it calls library routines, and its own expansions.
    fn runtime(&self) -> Option<&dyn Runtime> {
        None
    }

    /// The instructions that its patterns build.
    fn instructions(&self) -> Option<&InstructionSet> {
        None
    }

    /// The part of its selection that is code.
    fn selection(&self) -> Option<&dyn SelectionTarget> {
        None
    }

    /// The answers to the functions that its `Extern` records declare.
    fn externs(&self) -> Option<&dyn Externs> {
        None
    }
}

/// A target that selects nothing, for combining any machine's generic MIR.
#[derive(Clone, Debug, Default)]
pub struct Generic {
    machine: Machine,
    legality: Option<Table>,
    rules: RuleSet,
}

impl Generic {
    /// A target with these conventions and built-in rules, and no legality table.
    pub fn new(machine: Machine, rules: RuleSet) -> Generic {
        Generic { machine, legality: None, rules }
    }

    /// The same with a legality table, and that table's conventions.
    #[must_use]
    pub fn with_legality(self, table: Table) -> Generic {
        Generic { machine: *table.machine(), legality: Some(table), ..self }
    }
}

impl Target for Generic {
    fn machine(&self) -> Machine {
        self.machine
    }

    fn legality(&self) -> Option<&Table> {
        self.legality.as_ref()
    }

    fn rules(&self) -> &RuleSet {
        &self.rules
    }
}
