//! A rule's examples, as functions. They are read from the rule's text on demand, so they cost a run nothing.

use std::sync::Arc;

use super::editor::Registers;
use super::eval::Evaluator;
use super::load::{self, Definitions, Fields, Sides, Values};
use super::plan::{Item, Plan};
use super::{Bindings, Entry, Fault, Match, Query, Rule, Setting, SizeGoal, Term, TermKind};
use crate::analysis::Analyses;
use crate::build::{Builder, Regs};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{Function, InstSpec, Machine, Opcode, Operand, Properties, RegFlags, RegLabel, RegMode};
use crate::semantics::Concrete;
use crate::text;

/// What a rule must do with an example.
#[derive(Debug)]
#[non_exhaustive]
pub enum Expectation {
    /// Fire, and give this function if there is one.
    Rewrites(Option<Box<Function>>),
    /// Not fire.
    Leaves,
    /// Not fire, on a target where nothing is legal.
    Waits,
}

/// One example of one instance of a rule.
#[derive(Debug)]
#[non_exhaustive]
pub struct Example {
    /// The text that it is in.
    pub source: Arc<Source>,
    /// Its term.
    pub span: Span,
    /// The input. It is legalized if the example says so.
    pub before: Function,
    /// What must happen to it.
    pub expectation: Expectation,
    /// Its preference for small code.
    pub size: SizeGoal,
    /// The CPU features that `With` gives it.
    pub features: Vec<crate::mir::Name>,
}

impl Example {
    /// The examples of `entry`, with types inferred by the conventions of `machine`. `records` remembers the
    /// file of the last call, which spares reading it for each of its rules.
    ///
    /// # Errors
    /// The first example that is malformed.
    pub fn all_of(
        entry: &Entry,
        machine: Machine,
        records: &mut Records,
    ) -> Result<Vec<Example>, Diagnostic> {
        match entry {
            Entry::Rule(rule) => {
                Example::of_rule(rule, machine, records).map_err(|error| error.in_source(&rule.source))
            }
            Entry::Native(native) => {
                let source = Source::new(format!("examples of {}", native.name), native.examples);
                let reader = Reader {
                    source: &source,
                    machine,
                    values: &Vec::new(),
                    definitions: &Definitions::default(),
                };
                let list = Term::parse(&source, source.span_of(source.text())).map_err(Error::from);
                list.and_then(|list| reader.list(&list)).map_err(|error| error.in_source(&source))
            }
        }
    }

    fn of_rule(rule: &Rule, machine: Machine, records: &mut Records) -> Result<Vec<Example>, Error> {
        if !records.source.as_ref().is_some_and(|source| Arc::ptr_eq(source, &rule.source)) {
            *records =
                Records { terms: load::records(&rule.source)?, source: Some(Arc::clone(&rule.source)) };
        }
        let mut definitions = Definitions::default();
        for record in &records.terms {
            if record.span == rule.span {
                let fields = Fields::of(record)?;
                let values = &load::instances(fields.each)?[rule.instance_index as usize];
                let reader = Reader { source: &rule.source, machine, values, definitions: &definitions };
                return fields.examples.map_or(Ok(Vec::new()), |list| reader.list(list));
            } else if load::head(record) == Some("Define") {
                definitions.define(record)?;
            }
        }
        Ok(Vec::new())
    }
}

/// The records of the rule file whose examples were last read.
#[derive(Default)]
pub struct Records {
    source: Option<Arc<Source>>,
    terms: Vec<Term>,
}

enum Error {
    Term(Fault),
    /// In the MIR of the string at a span.
    Mir(Diagnostic, Span),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::Term(fault)
    }
}

impl Error {
    fn in_source(self, source: &Arc<Source>) -> Diagnostic {
        match self {
            Error::Term(fault) => fault.in_source(source),
            Error::Mir(diagnostic, span) => diagnostic.at(source, span),
        }
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    machine: Machine,
    values: &'a Values<'a>,
    definitions: &'a Definitions,
}

impl Reader<'_> {
    fn list(&self, list: &Term) -> Result<Vec<Example>, Error> {
        list.items().iter().filter_map(|term| self.example(term).transpose()).collect()
    }

    /// None if it is only for other instances.
    fn example(&self, term: &Term) -> Result<Option<Example>, Error> {
        let modified = |inner, change: &dyn Fn(&mut Example)| {
            let mut example = self.example(inner)?;
            example.iter_mut().for_each(change);
            Ok(example)
        };
        let (expectation, sides) = match term.call().map(|(head, args)| (head.as_str(), args)) {
            Some(("Rewrites", sides @ ([_] | [_, _]))) => (Expectation::Rewrites(None), sides),
            Some(("Leaves", sides @ [_])) => (Expectation::Leaves, sides),
            Some(("Waits", sides @ [_])) => (Expectation::Waits, sides),
            Some(("Legalized", [inner])) => {
                return modified(inner, &|e| e.before.header.properties |= Properties::LEGALIZED);
            }
            Some(("MinSize", [inner])) => return modified(inner, &|e| e.size = SizeGoal::Smallest),
            Some(("With", [features, inner])) => {
                let names = features.items().iter().map(|feature| feature.text().map(crate::mir::Name::new));
                let names = names.collect::<Result<Vec<_>, _>>()?;
                return modified(inner, &|e| e.features.extend(&names));
            }
            Some(("Only", [wanted @ .., inner])) if !wanted.is_empty() => {
                let is_value = |option: &Term| {
                    self.values.iter().any(|(_, value)| value.to_string() == option.to_string())
                };
                let any_of = |options: &Term| {
                    if matches!(options.kind, TermKind::List(_)) {
                        options.items().iter().any(is_value) || is_value(options)
                    } else {
                        is_value(options)
                    }
                };
                return if wanted.iter().all(any_of) { self.example(inner) } else { Ok(None) };
            }
            _ => {
                return Err(term
                    .fault("expected `Rewrites(before, after)`, `Leaves(before)` or `Waits(before)`")
                    .into());
            }
        };
        let mut functions = if sides.iter().all(|side| matches!(side.kind, TermKind::Str(_))) {
            sides.iter().map(|side| self.parse(side)).collect::<Result<Vec<_>, _>>()?
        } else {
            let sides = sides.iter().map(|side| self.definitions.instantiate(side, self.values));
            self.build(term, &load::load_sides(&sides.collect::<Result<Vec<_>, _>>()?)?)?
        };
        let after = functions.drain(1..).next();
        let expectation = after.map_or(expectation, |after| Expectation::Rewrites(Some(Box::new(after))));
        let (source, before) = (Arc::clone(self.source), functions.remove(0));
        Ok(Some(Example {
            source,
            span: term.span,
            before,
            expectation,
            size: SizeGoal::Speed,
            features: Vec::new(),
        }))
    }

    /// A side in MIR, with the `for` values in place of the words that name them.
    fn parse(&self, side: &Term) -> Result<Function, Error> {
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '%' | '$' | '.');
        let mut body = String::new();
        for piece in side.text()?.split_inclusive(|c| !is_word(c)) {
            let word = piece.trim_end_matches(|c| !is_word(c));
            let value = self.values.iter().find(|(name, _)| name.as_str() == word);
            body += &value.map_or(word.to_owned(), |(_, value)| {
                value.text().map_or_else(|_| value.to_string(), str::to_owned)
            });
            body += &piece[word.len()..];
        }
        let verified = text::parse_function(&body).and_then(|f| crate::verify::verify(&f).map(|()| f));
        verified.map_err(|diagnostic| Error::Mir(diagnostic, side.span))
    }

    fn build(&self, term: &Term, sides: &Sides) -> Result<Vec<Function>, Fault> {
        let (empty, bindings, rule) = (Function::default(), Bindings::default(), Rule::empty());
        let (mut analyses, setting) = (Analyses::new(self.machine), Setting::bare(self.machine));
        let mut query = Query::new(&empty, &mut analyses, &setting);
        let mut nothing = Match::new(&rule, &bindings, &mut query);
        let plan = Evaluator::new(&Concrete, &mut nothing, &rule.pattern).plan(&sides.rewrite, true);
        let plan = plan.map_err(|(obstacle, span)| {
            Fault::new(span.unwrap_or(term.span), format!("this example is impossible: {obstacle}"))
        })?;
        Ok((0..sides.sides.len()).map(|side| self.function(sides, &plan, side)).collect())
    }

    /// One side as a function, with nothing folded. It has the earlier side's values too, since it may name
    /// them; those that it doesn't are dead.
    fn function(&self, sides: &Sides, plan: &Plan<Concrete>, side: usize) -> Function {
        let (own, results) = &sides.sides[side];
        let mut f = Function::new("example");
        let mut b = Builder::new(&mut f, self.machine);
        let mut registers = Registers { bindings: &Bindings::default(), built: Default::default() };
        for (index, planned) in plan.steps[..own.end].iter().enumerate() {
            let fresh =
                |b: &mut Builder<'_>| planned.results.iter().map(|&ty| b.f.new_reg(ty)).collect::<Regs>();
            let regs = match &planned.item {
                Item::Constant(numeric, lanes) => {
                    Regs::from_slice(&[b.lanes(planned.results[0], *numeric, &[lanes.first().cloned()])])
                }
                Item::Splat(scalar) => {
                    Regs::from_slice(&[b.splat(planned.results[0], registers.get(*scalar))])
                }
                Item::Input(name) => {
                    let regs = fresh(&mut b);
                    b.f.set_label(regs[0], RegLabel::Named(*name));
                    b.define(Opcode::COPY, &regs, &[Operand::phys(*name)]);
                    regs
                }
                Item::Instruction(_) if planned.results.is_empty() && !own.contains(&index) => Regs::new(),
                Item::Instruction(inst) => {
                    let (regs, args) = (fresh(&mut b), registers.args(b.f, inst));
                    let results: Vec<Operand> = regs.iter().map(|&reg| reg.into()).collect();
                    b.insert(
                        InstSpec::new(inst.opcode, &results, &args)
                            .flags(inst.flags)
                            .accesses(inst.access.as_slice()),
                    );
                    regs
                }
            };
            registers.built.push(regs);
        }
        let kept = results.iter().flatten().chain(&sides.used);
        let args: Vec<_> = kept
            .map(|&origin| Operand::Reg(registers.get(origin), RegMode::with(RegFlags::IMPLICIT)))
            .collect();
        b.define(Opcode::named("RET"), &[], &args);
        f
    }
}
