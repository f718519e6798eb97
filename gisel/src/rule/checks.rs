//! A pattern as a flat list of checks, an instruction at a time from the root outwards.

use std::collections::VecDeque;

use super::{Form, NodeId, Rule, RuleKind, Var};
use crate::mir::{Flags, Kind, Llt, Opcode, Slot, Traits};

/// What [`super::Bindings::bind`] runs.
#[derive(Debug)]
pub(super) struct Checks {
    /// The checks on the subject, for a pattern that starts from a value.
    pub subject: Option<Take>,
    pub stages: Box<[Stage]>,
}

/// The checks on one instruction.
#[derive(Debug)]
pub(super) struct Stage {
    pub entry: Entry,
    pub takes: Box<[Take]>,
}

/// How a stage finds its instruction.
#[derive(Debug)]
pub(super) enum Entry {
    /// It is the root, or else it gives a variable that is bound already as one of its results.
    Node(Option<(Var, u8)>, Shape),
    /// It repeats one register in every lane of this variable. That register is the stage's only operand.
    Splat(Var),
}

/// What an instruction must be, apart from its operands.
#[derive(Debug)]
pub(super) struct Shape {
    pub id: NodeId,
    pub opcode: Opcode,
    pub flags: Flags,
    pub results: usize,
    pub operands: usize,
    /// Whether it must be neither volatile nor atomic.
    pub is_simple: bool,
    /// The operand that must be an `s1`, or a vector of them.
    pub boolean: Option<u8>,
}

/// Binds one operand to its variable.
#[derive(Debug)]
pub(super) struct Take {
    pub var: Var,
    pub test: Test,
    /// The bit of its instruction among those that match the other way round, if it can.
    pub swap: u16,
    /// Its index among the results and arguments: as written, and the other way round.
    pub index: [u32; 2],
    /// The type that a register must have, unless it is [`Llt::UNTYPED`].
    pub ty: Llt,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Test {
    /// It is a register.
    Register,
    /// It is a constant or a splat.
    Constant,
    /// It is what the variable stands for already.
    Repeat,
    /// It has the variable's form, which takes more to see.
    Form,
}

impl Checks {
    pub(super) fn of(rule: &Rule) -> Checks {
        let mut compiler = Compiler { rule, bound: 0, entered: 0, waiting: VecDeque::new() };
        let subject = rule.pattern.subject.map(|var| compiler.take(var, 0, [0; 2]));
        let mut stages = Vec::new();
        if subject.is_none() {
            compiler.entered = 1;
            stages.push(compiler.node(NodeId::ROOT, None));
        }
        while let Some(var) = compiler.waiting.pop_front() {
            stages.push(match rule.pattern.variable(var).form {
                Form::Result(node, index) => compiler.node(node, Some((var, index))),
                Form::Splat(scalar) => {
                    Stage { entry: Entry::Splat(var), takes: [compiler.take(scalar, 0, [0; 2])].into() }
                }
                _ => unreachable!("only a result or a splat waits"),
            });
        }
        Checks { subject, stages: stages.into() }
    }
}

struct Compiler<'a> {
    rule: &'a Rule,
    /// The sets of variables that earlier checks bind, and of nodes that have a stage or wait for one.
    bound: u64,
    entered: u16,
    /// The variables whose definitions are yet to be checked.
    waiting: VecDeque<Var>,
}

impl Compiler<'_> {
    fn take(&mut self, var: Var, swap: u16, index: [u32; 2]) -> Take {
        let variable = self.rule.pattern.variable(var);
        let test = match variable.form {
            _ if self.bound >> var.0 & 1 == 1 => Test::Repeat,
            Form::Any => Test::Register,
            Form::Const | Form::Lanes => Test::Constant,
            Form::Result(node, _) => {
                self.waiting.extend((self.entered >> node.0 & 1 == 0).then_some(var));
                self.entered |= 1 << node.0;
                Test::Register
            }
            Form::Splat(_) => {
                self.waiting.push_back(var);
                Test::Register
            }
            _ => Test::Form,
        };
        self.bound |= 1 << var.0;
        Take { var, test, swap, index, ty: variable.ty.unwrap_or(Llt::UNTYPED) }
    }

    fn node(&mut self, id: NodeId, via: Option<(Var, u8)>) -> Stage {
        let (rule, node) = (self.rule, self.rule.pattern.node(id));
        let (info, results) = (node.opcode.info(), node.results.len());
        let commutes_at = node.commutes_at().map(|at| (results + at) as u32);
        let swap = u16::from(commutes_at.is_some()) << id.0;
        let operands = (0..)
            .zip(node.operands())
            .filter(|&(index, _)| via.is_none_or(|(_, via)| index != u32::from(via)));
        let takes = operands.map(|(index, (var, _))| {
            let swapped = match commutes_at {
                Some(at) if index == at => at + 1,
                Some(at) if index == at + 1 => at,
                _ => index,
            };
            self.take(var, swap, [index, swapped])
        });
        let takes = takes.collect();
        let is_boolean =
            |(_, slot)| matches!(slot, Slot::Reg(ty) if info.kinds[usize::from(ty)] == Kind::Bool);
        let boolean = node.operands().position(is_boolean).filter(|_| !rule.wide_booleans);
        let shape = Shape {
            id,
            opcode: node.opcode,
            flags: node.flags,
            results,
            operands: results + node.args.len(),
            is_simple: node.opcode.has(Traits::LOADS | Traits::STORES)
                && (rule.kind == RuleKind::Combine || rule.kind == RuleKind::Lowering && id != NodeId::ROOT),
            boolean: boolean.map(|index| index as u8),
        };
        Stage { entry: Entry::Node(via, shape), takes }
    }
}
