//! Running a rule's examples.

use rustc_hash::FxHashMap;

use super::combine::Combine;
use super::{Cause, Context, Failure, Observer, Pass};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    BooleanContents, Features, Function, Inst, Machine, Opcode, Operand, Properties, Reg, Traits,
};
use crate::rule::{
    Editor, Entry, Example, Expectation, Externs, Hardware, RuleBook, RuleKind, Setting, Shelf,
};
use crate::text;

/// The conventions under which the examples of combines and lowerings run.
pub fn example_machine() -> Machine {
    Machine {
        scalar_booleans: BooleanContents::ZeroOrOne,
        vector_booleans: BooleanContents::ZeroOrAllOnes,
        ..Machine::default()
    }
}

/// The cases that fired.
struct Fired(Vec<usize>);

impl Observer for Fired {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(_, case) = cause {
            self.0.push(case);
        }
    }
}

/// Runs one example of a combine or a lowering, with only that instance enabled, and returns the number of
/// each case that fired. `externs` answers the target's functions.
///
/// # Errors
/// If the rule doesn't do what the example expects.
pub fn run_example(
    entry: &Entry,
    example: &Example,
    externs: Option<&dyn Externs>,
) -> Result<Vec<usize>, Diagnostic> {
    let features: Features = example.features.iter().copied().collect();
    let hardware = if matches!(example.expectation, Expectation::Waits) {
        Hardware::Nothing
    } else {
        Hardware::Everything
    };
    let legalized = example.before.header.properties.contains(Properties::LEGALIZED);
    let setting = Setting {
        hardware,
        features: &features,
        size: example.size,
        legalized,
        externs,
        ..Setting::bare(example_machine())
    };
    let failed = |problem: String| {
        Diagnostic::error(format!("`{}` {problem}", entry.title())).at(&example.source, example.span)
    };

    let (mut actual, mut fired) = (example.before.clone(), Fired(Vec::new()));
    let book = RuleBook::in_order([entry.clone()]);
    let mut cx = Context::new(Editor::new(&mut actual, setting), &book, None, Some(&mut fired));
    if let Entry::Rule(rule) = entry
        && rule.kind == RuleKind::Lowering
    {
        for inst in cx.editor.b.f.insts().collect::<Vec<_>>() {
            let Context { editor: Editor { b, analyses, setting }, matcher, observer, .. } = &mut cx;
            if let Some(((id, case), observer)) =
                matcher.rewrite(Shelf::Lowering(rule.name), b, analyses, setting, inst).zip(observer.as_mut())
            {
                observer.rewrote(Cause::Rule(id, case), inst, b.f);
            }
        }
    }
    Combine
        .run(&mut cx)
        .map_err(|failure| failed(format!("fails on this example: {}", failure.diagnostic().message())))?;
    drop(cx);

    let gives = |f: &Function| format!("it gives:\n{}", text::print_body(f));
    match &example.expectation {
        Expectation::Rewrites(_) if fired.0.is_empty() => Err(failed("doesn't fire on this example".into())
            .help(format!("it sees:\n{}", text::print_body(&actual)))),
        Expectation::Rewrites(expected) => {
            crate::verify::verify(&actual).map_err(|error| {
                failed(format!("breaks this example: {}", error.message())).help(gives(&actual))
            })?;
            let Some(expected) = expected
                .as_deref()
                .map(|f| tidy(f.clone(), setting))
                .transpose()
                .map_err(|failure| failure.diagnostic().clone())?
            else {
                return Ok(fired.0);
            };
            let mut numbering = Numbering::default();
            if numbering.effects(&actual) == numbering.effects(&expected) {
                return Ok(fired.0);
            }
            let wanted = format!("the example expects:\n{}", text::print_body(&expected));
            Err(failed("gives another result than this example".into()).help(gives(&actual)).help(wanted))
        }
        _ if fired.0.is_empty() => Ok(fired.0),
        _ => Err(failed("fires on an example that it must leave".into()).help(gives(&actual))),
    }
}

/// `f` after the combiner's work without any rule.
fn tidy(mut f: Function, setting: Setting<'_>) -> Result<Function, Failure> {
    let mut editor = Editor::new(&mut f, setting);
    super::unreachable::prune(&mut editor.b);
    Combine.run(&mut Context::new(editor, &RuleBook::in_order([]), None, None))?;
    Ok(f)
}

/// Gives equal numbers to values that are computed alike, in any of several functions.
#[derive(Default)]
struct Numbering(FxHashMap<String, usize>);

impl Numbering {
    /// What `f` does, in order, apart from names, commutation and where its pure instructions stand.
    fn effects(&mut self, f: &Function) -> Vec<String> {
        let mut values: FxHashMap<Reg, String> = FxHashMap::default();
        let (mut effects, mut phis) = (Vec::new(), Vec::new());
        for (place, block) in f.blocks().enumerate() {
            effects.push(format!(
                "block {:?}",
                f.successors(block).map(|to| f.blocks().position(|b| b == to)).collect::<Vec<_>>()
            ));
            for inst in f.block_insts(block) {
                let opcode = f.opcode(inst);
                let mut text =
                    if opcode.is_phi() { format!("phi {}", phis.len()) } else { describe(f, inst, &values) };
                if opcode.is_phi() {
                    phis.push(inst);
                } else if f.has_effects(inst) || f.result_regs(inst).next().is_none() {
                    effects.push(text.clone());
                }
                if opcode.has(Traits::LOADS | Traits::SIDE_EFFECTS) {
                    text += &format!(" in {place} after {}", effects.len());
                }
                let count = self.0.len();
                let number = *self.0.entry(text).or_insert(count);
                values.extend(
                    f.result_regs(inst).enumerate().map(|(index, reg)| (reg, format!("{number}.{index}"))),
                );
            }
        }
        effects.extend(phis.into_iter().map(|phi| describe(f, phi, &values)));
        effects
    }
}

fn describe(f: &Function, inst: Inst, values: &FxHashMap<Reg, String>) -> String {
    let operand = |operand: &Operand| match *operand {
        Operand::Reg(reg, _) => values.get(&reg).cloned().unwrap_or_else(|| f.ty(reg).to_string()),
        Operand::Int(literal) | Operand::Float(_, literal) => format!("{:?}", f.bits(literal)),
        Operand::Block(block) => format!("{:?}", f.blocks().position(|other| other == block)),
        Operand::Symbol(_) => format!("{:?}", f.symbol(*operand)),
        Operand::Mask(mask) => format!("{:?}", f.mask(mask)),
        Operand::Opaque(text) => f.text(text).to_owned(),
        other => format!("{other:?}"),
    };
    let mut args: Vec<_> = f.args(inst).iter().map(operand).collect();
    match (f.opcode(inst), f.args(inst)) {
        (opcode, _) if opcode.has(Traits::COMMUTATIVE) => args[..2].sort(),
        (_, &[Operand::Predicate(predicate), _, _]) if args[1] > args[2] => {
            args.swap(1, 2);
            args[0] = operand(&Operand::Predicate(predicate.swapped()));
        }
        _ => {}
    }
    let opcode = if f.opcode(inst) == Opcode::G_FCONSTANT { Opcode::G_CONSTANT } else { f.opcode(inst) };
    let results: Vec<_> = f.results(inst).iter().map(operand).collect();
    let accesses: Vec<_> = f.accesses(inst).iter().map(|access| (access.ty, access.is_simple())).collect();
    format!("{results:?} = {:?} {opcode} {args:?} {accesses:?}", f.flags(inst))
}
