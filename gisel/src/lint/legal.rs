//! What the legality table says of a rule on every CPU: the lint `never_legal`, and the rules that the table
//! never leads to.

use super::cycle::built;
use super::{Checker, Finding, Lint};
use crate::mir::{Llt, MAX_TYPES, Opcode, Slot, Types};
use crate::rule::{Expr, Rule, RuleKind};

impl Checker<'_> {
    /// Whether `opcode` is legal on some CPU at some types. `fixed` holds those that are not free.
    fn is_ever_legal(&self, opcode: Opcode, fixed: [Option<Llt>; MAX_TYPES]) -> bool {
        let Some(table) = self.table() else { return true };
        let scalars = [32, 64, 8, 16, 1, 80, 128].map(Llt::scalar);
        let vectors = [128, 256, 64, 512]
            .into_iter()
            .flat_map(|size| [8, 16, 32, 64].map(|width| (size / width, width)));
        let vectors = vectors
            .filter(|&(lanes, _)| lanes > 1)
            .map(|(lanes, width)| Llt::vector(lanes, Llt::scalar(width)));
        let pool: Vec<_> = [Llt::pointer(0, table.machine().pointer_width)]
            .into_iter()
            .chain(scalars)
            .chain(vectors)
            .collect();
        let [first, second, third] =
            std::array::from_fn(|index| match (opcode.info().kinds.get(index), fixed[index]) {
                (None, _) => vec![Llt::UNTYPED],
                (_, Some(ty)) => vec![ty],
                (Some(kind), None) => pool.iter().copied().filter(|&ty| kind.accepts(ty)).collect(),
            });
        let is_legal = |types: Types| {
            self.cpus.iter().any(|cpu| {
                [None, Some(Llt::S8)].into_iter().any(|memory| cpu.is_legal(opcode, &types, memory))
            })
        };
        // A row with a `when` looks at operands, which there are none of here.
        table
            .rows(opcode)
            .iter()
            .map(|&row| table.entry(row))
            .any(|row| row.is_conditional() && row.lowering().is_none())
            || first.iter().any(|&a| second.iter().any(|&b| third.iter().any(|&c| is_legal([a, b, c]))))
    }

    /// The first matched instruction that is never legal.
    fn illegal_node<'r>(&self, rule: &'r Rule) -> Option<&'r crate::rule::Node> {
        rule.pattern.nodes.iter().find(|node| {
            let mut fixed = [None; MAX_TYPES];
            for (var, slot) in node.operands() {
                if let (Slot::Reg(index), ty @ Some(_)) = (slot, rule.pattern.variable(var).ty) {
                    fixed[usize::from(index)] = ty;
                }
            }
            !self.is_ever_legal(node.opcode, fixed)
        })
    }

    pub(super) fn illegal(&self, rule: &Rule) -> Option<Finding> {
        let (table, title) = (self.table()?, rule.title());
        match rule.kind {
            RuleKind::Lowering if table.entries().all(|(_, row)| row.lowering() != Some(rule.name)) => {
                let message =
                    format!("`{}` can never fire: no row of the legality table names it", rule.name);
                let named = table.entries().filter_map(|(_, row)| row.lowering()).map(|name| name.as_str());
                Some(
                    Finding::new(Lint::NeverMatches, message, rule, super::head(rule))
                        .with(|report| report.suggest(rule.name.as_str(), named)),
                )
            }
            RuleKind::Lowering => None,
            RuleKind::Pattern => self.illegal_node(rule).map(|node| {
                let message =
                    format!("`{title}` can never fire: this {} is not legal on any CPU", node.opcode);
                Finding::new(Lint::NeverMatches, message, rule, node.span)
            }),
            RuleKind::Combine => {
                // A rule that asks is meant for whichever target has the instruction.
                let asks = |opcode| {
                    let mut all = rule.when.iter().chain(rule.cases.iter().flat_map(|case| &case.when));
                    all.any(|condition| {
                        condition
                            .expr
                            .any(&mut |expr| matches!(expr, Expr::Legal(asked, _) if *asked == opcode))
                    })
                };
                let (opcode, _, step) = built(rule).find(|&(opcode, rewrite, step)| {
                    let written = step.results.first().map(|ty| &rewrite.types[ty.0 as usize]);
                    let result = if let Some(&Expr::Type(ty)) = written { Some(ty) } else { None };
                    !asks(opcode) && !self.is_ever_legal(opcode, [result, None, None])
                })?;
                // What is illegal already loses nothing.
                self.illegal_node(rule).is_none().then(|| {
                    let message = format!("`{}` builds a {opcode} that is never legal, on any CPU", rule.name);
                    Finding::new(Lint::NeverLegal, message, rule, step.span).with(|report| {
                        report.help(format!("the legalizer will take it apart again; `Legal({opcode}, ...)` in `when` waits for a target that has it"))
                    })
                })
            }
        }
    }
}
