//! The flags that change no value where they stand, but let a later rewrite change one. Comparing values can't
//! show that a rule has made one up.

use crate::mir::Flags;
use crate::prove::formula::{Term, Terms};
use crate::prove::matching::{Asked, Match};
use crate::rule::NodeId;
use crate::rule::plan::{Item, Plan};
use crate::semantics::{Arithmetic, Domain};

pub(in crate::prove) const LATENT: [Flags; 4] = [Flags::CONTRACT, Flags::REASSOC, Flags::ARCP, Flags::AFN];

/// Each such flag, with when a new float instruction has it and no matched one does.
pub(super) fn invented_flags(m: &Match<'_>, plan: &Plan<Terms>) -> Vec<(Flags, Term)> {
    let t = m.t;
    let invented = |flag: Flags| {
        let built = plan.steps.iter().filter_map(|step| match &step.item {
            Item::Instruction(new) if new.opcode.has_floats() => {
                let optional = new.unknown_flags.iter().filter(|(flags, _)| flags.contains(flag));
                Some(t.any(optional.map(|&(_, has)| has).chain([t.truth(new.flags.contains(flag))])))
            }
            _ => None,
        });
        let matched = m.rule.pattern.nodes.iter().zip(0..).map(|(node, id)| {
            let asked = m.answers.get(&Asked::Flag(NodeId(id), flag)).copied();
            asked.unwrap_or_else(|| t.truth(node.flags.contains(flag)))
        });
        let (built, matched) = (t.any(built), t.any(matched));
        (flag, t.and(&built, &t.not(&matched)))
    };
    LATENT.into_iter().map(invented).filter(|(_, when)| t.known_truth(when) != Some(false)).collect()
}
