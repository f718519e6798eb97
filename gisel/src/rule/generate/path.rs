//! What [`crate::rule::Bindings::bind`] does for one way round of one pattern, as tests in Rust.
//!
//! The root is `i`, and a subject is `r`. Argument 1 of the definition of `x` is `x_1`, and its result 0 is `x_d0`.

use super::nest::Test;
use crate::mir::{Arity, Llt, Predicate, Slot};
use crate::rule::checks::{self, Checks, Entry, Shape, Take};
use crate::rule::forest::CONSTANT_MAKERS;
use crate::rule::{Form, Rule};

/// The tests of one way round, and the names that they bind.
pub(super) struct Path {
    pub tests: Vec<Test>,
    /// Whether passing them is all that it takes to match.
    pub is_whole: bool,
    /// An expression for each variable, and for each node's instruction.
    pub variables: Vec<String>,
    pub nodes: Vec<String>,
    /// The tests that seldom fail, and go last.
    late: Vec<Test>,
}

/// How the code holds an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Reg,
    Predicate,
    Operand,
}

impl Holder {
    pub(super) fn of(form: &Form) -> Holder {
        match form {
            Form::Predicate(_) => Holder::Predicate,
            form if form.is_register() => Holder::Reg,
            _ => Holder::Operand,
        }
    }

    fn at(slot: Slot) -> Holder {
        match slot {
            Slot::Reg(_) => Holder::Reg,
            Slot::IntPredicate | Slot::FloatPredicate => Holder::Predicate,
            _ => Holder::Operand,
        }
    }

    fn pattern(self, name: &str) -> String {
        match self {
            Holder::Reg => format!("Operand::Reg({name}, _)"),
            Holder::Predicate => format!("Operand::Predicate({name})"),
            Holder::Operand => name.to_owned(),
        }
    }
}

pub(super) fn type_code(ty: Llt) -> String {
    format!("Llt::from_key({:#x})", ty.key())
}

pub(super) fn predicate_code(predicate: Predicate) -> String {
    match predicate {
        Predicate::Int(predicate) => format!("Predicate::Int(IntPredicate::{predicate:?})"),
        Predicate::Float(predicate) => format!("Predicate::Float(FloatPredicate::{predicate:?})"),
    }
}

fn guard(question: String) -> Test {
    Test { question, answer: None }
}

fn maker_test(reg: &str, answer: String) -> Test {
    Test { question: format!("f.maker({reg})"), answer: Some(answer) }
}

impl Path {
    pub(super) fn of(rule: &Rule, swaps: u16) -> Path {
        let names = |count| vec![String::new(); count];
        let (variables, nodes) = (names(rule.pattern.variables.len()), names(rule.pattern.nodes.len()));
        let mut path = Path { tests: Vec::new(), is_whole: true, variables, nodes, late: Vec::new() };
        path.is_whole &= path.follow(rule, swaps).is_some();
        for test in std::mem::take(&mut path.late) {
            path.add(test);
        }
        path
    }

    fn add(&mut self, test: Test) {
        if !self.tests.contains(&test) {
            self.tests.push(test);
        }
    }

    /// Stops at the first thing that only the interpreter can look into.
    fn follow(&mut self, rule: &Rule, swaps: u16) -> Option<()> {
        let checks = Checks::of(rule);
        if let Some(take) = &checks.subject {
            if rule.defines.is_none() {
                self.add(guard("let &[Operand::Reg(r, _)] = f.results(i)".to_owned()));
            }
            self.take(rule, take, &("r".to_owned(), Holder::Reg), false)?;
        }
        for stage in &checks.stages {
            let Entry::Node(via, shape) = &stage.entry else { return None };
            let via =
                via.map(|(var, index)| (self.variables[usize::from(var.0)].clone(), usize::from(index)));
            let operands = self.enter(via, shape)?;
            for take in &stage.takes {
                let is_swapped = swaps & take.swap != 0;
                self.take(rule, take, &operands[take.index[usize::from(is_swapped)] as usize], is_swapped)?;
            }
        }
        Some(())
    }

    /// Tests the root, or else the instruction that gives a register as one of its results, and names its operands.
    fn enter(&mut self, via: Option<(String, usize)>, shape: &Shape) -> Option<Vec<(String, Holder)>> {
        let info = shape.opcode.is_generic().then(|| shape.opcode.info())?;
        let (name, inst, args) = match &via {
            Some((reg, _)) => (reg.as_str(), format!("def(f, {reg})"), format!("f.def_args({reg})")),
            None => ("i", "i".to_owned(), "f.args(i)".to_owned()),
        };
        let mut operands: Vec<_> = (0..shape.results)
            .map(|index| (format!("{name}_d{index}"), Holder::at(info.def_slot(index))))
            .collect();
        operands.extend(
            (0..shape.operands - shape.results)
                .map(|index| (format!("{name}_{index}"), Holder::at(info.use_slot(index)))),
        );
        let binder = |operands: &[(String, Holder)], slice: &str| {
            let patterns: Vec<_> = operands.iter().map(|(name, holder)| holder.pattern(name)).collect();
            guard(format!("let &[{}] = {slice}", patterns.join(", ")))
        };
        self.add(binder(&operands[shape.results..], &args));
        match &via {
            Some((reg, _)) if info.arity != Arity::RepeatDefs && info.defs.len() == 1 => {
                operands[0].0 = reg.clone()
            }
            _ => {
                self.add(binder(&operands[..shape.results], &format!("f.results({inst})")));
                via.iter()
                    .for_each(|(reg, index)| self.add(guard(format!("{reg} == {}", operands[*index].0))));
            }
        }
        if !shape.flags.is_empty() {
            self.late.push(guard(format!("f.flags({inst}).bits() & {0:#x} == {0:#x}", shape.flags.bits())));
        }
        self.late.extend(shape.is_simple.then(|| guard(format!("is_simple(f, {inst})"))));
        let boolean = shape.boolean.map(|index| &operands[usize::from(index)].0);
        self.late.extend(boolean.map(|boolean| guard(format!("f.ty({boolean}).width() == 1"))));
        self.nodes[usize::from(shape.id.0)] = inst;
        Some(operands)
    }

    fn take(
        &mut self,
        rule: &Rule,
        take: &Take,
        (name, holder): &(String, Holder),
        is_swapped: bool,
    ) -> Option<()> {
        let (index, form) = (usize::from(take.var.0), &rule.pattern.variable(take.var).form);
        if *holder != Holder::of(form) {
            return None;
        }
        let value = if is_swapped && *holder == Holder::Predicate {
            format!("{name}.swapped()")
        } else {
            name.clone()
        };
        if take.test == checks::Test::Repeat {
            let mut pair = [&value, &self.variables[index]];
            pair.sort();
            self.add(guard(format!("{} == {}", pair[0], pair[1])));
            return Some(());
        }
        self.variables[index] = value;
        self.late.extend(
            (take.ty != Llt::UNTYPED).then(|| guard(format!("f.ty({name}) == {}", type_code(take.ty)))),
        );
        if form.is_constant() || matches!(form, Form::Splat(_)) {
            self.add(maker_test(name, CONSTANT_MAKERS.map(|maker| format!("Opcode::{maker}")).join(" | ")));
        }
        let literal = guard(format!("let Some({name}_k) = f.splat_literal({name})"));
        match *form {
            Form::Result(node, _) if self.nodes[usize::from(node.0)].is_empty() => {
                let opcode = Some(rule.pattern.node(node).opcode).filter(|opcode| opcode.is_generic())?;
                // A constant's arm has these too, and arms must not overlap.
                self.add(match CONSTANT_MAKERS.contains(&opcode) {
                    true => guard(format!("f.maker({name}) == Opcode::{opcode}")),
                    false => maker_test(name, format!("Opcode::{opcode}")),
                });
            }
            Form::Any | Form::Result(..) | Form::Splat(_) | Form::Opaque | Form::Predicate(None) => {}
            Form::Const => self.add(literal),
            Form::Int(number) => {
                self.add(literal);
                self.add(guard(format!("reads_as(f, {name}_k, {number})")));
            }
            Form::Lanes => self.add(guard(format!("has_constant_lanes(f, {name})"))),
            Form::Imm(None) => self.late.push(guard(format!("immediate({name}).is_some()"))),
            Form::Imm(Some(number)) => self.add(guard(format!("immediate({name}) == Some({number})"))),
            Form::Predicate(Some(wanted)) => {
                let answer = predicate_code(if is_swapped { wanted.swapped() } else { wanted });
                self.late.insert(0, Test { question: name.clone(), answer: Some(answer) });
            }
            Form::Float(_) | Form::Mask(_) | Form::Instruction(_) => self.is_whole = false,
        }
        Some(())
    }
}
