//! Damages the built-in rules, and counts how often the prover objects, and how often `rules check` does too.
//!
//! A mutant that survives is proved, and most are right: a dropped `OneUse` only makes a rule less useful.
//! `GISEL_MUTANTS=all` takes every mutant, and `--nocapture` lists the survivors.

use gisel::mir::{Flags, Opcode, Traits};
use gisel::prove::{Prover, Verdict};
use gisel::rule::{Action, Argument, Builtin, ConstantValue, Expr, Product, Rule, Step};
use rayon::prelude::*;

/// Damages the `n`th place in a rule that it can, and says what it did.
type Mutation = fn(&mut Rule, usize) -> Option<String>;

/// Each mutation, with the least percentage of its mutants that must be refuted.
const MUTATIONS: [(&str, Mutation, usize); 4] = [
    ("swap operands", swap_operands, 85),
    ("drop a condition", drop_condition, 60),
    ("add a flag", add_flag, 60),
    ("shift a constant", shift_constant, 85),
];

/// The least percentage of the refuted mutants that testing must refute too.
const LEAST_BY_TESTING: usize = 98;

fn steps(rule: &mut Rule) -> impl Iterator<Item = (&mut Step, &[Expr])> {
    rule.cases.iter_mut().flat_map(|case| match &mut case.action {
        Action::Rewrite(rewrite) => rewrite.steps.iter_mut().zip(std::iter::repeat(rewrite.types.as_slice())),
        Action::Select(_) => unreachable!("the library has no selection patterns"),
    })
}

fn swap_operands(rule: &mut Rule, n: usize) -> Option<String> {
    let mut places = steps(rule).filter_map(|(step, _)| match &mut step.product {
        Product::Instruction { opcode, args, .. } if !opcode.has(Traits::COMMUTATIVE) => {
            match args.as_mut_slice() {
                [.., Argument::Reg(a), Argument::Reg(b)] if a != b => Some((*opcode, a, b)),
                _ => None,
            }
        }
        _ => None,
    });
    let (opcode, a, b) = places.nth(n)?;
    std::mem::swap(a, b);
    Some(format!("swapped in {opcode}"))
}

/// Whether `expr` only asks whether a rewrite pays, so that no proof can depend on it.
fn is_about_profit(expr: &Expr) -> bool {
    use Builtin::*;
    match expr {
        Expr::Legal(..) | Expr::Bool(_) => true,
        Expr::Call(Not | And | Or, args) => args.iter().all(is_about_profit),
        Expr::Call(builtin, _) => {
            matches!(
                builtin,
                OneUse
                    | OneLocalUse
                    | TestedForZero
                    | IsConst
                    | IsFloatConst
                    | Legalized
                    | HasLegality
                    | OptSize
                    | MinSize
            )
        }
        _ => false,
    }
}

fn drop_condition(rule: &mut Rule, n: usize) -> Option<String> {
    let conditions = rule.when.iter_mut().chain(rule.cases.iter_mut().flat_map(|case| &mut case.when));
    let condition = conditions.filter(|condition| !is_about_profit(&condition.expr)).nth(n)?;
    condition.expr = Expr::Bool(true);
    let span = condition.span;
    Some(format!("dropped {}", rule.text(span)))
}

fn add_flag(rule: &mut Rule, n: usize) -> Option<String> {
    let mut places = steps(rule).filter_map(|(step, _)| {
        let Product::Instruction { opcode, flags, .. } = &mut step.product else { return None };
        let flag = match *opcode {
            Opcode::G_ADD | Opcode::G_MUL | Opcode::G_TRUNC | Opcode::G_PTR_ADD => Flags::NUW,
            Opcode::G_SUB | Opcode::G_SHL => Flags::NSW,
            Opcode::G_LSHR | Opcode::G_ASHR | Opcode::G_UDIV | Opcode::G_SDIV => Flags::EXACT,
            Opcode::G_OR => Flags::DISJOINT,
            Opcode::G_ZEXT => Flags::NNEG,
            Opcode::G_ICMP => Flags::SAMESIGN,
            Opcode::G_FADD | Opcode::G_FMUL | Opcode::G_FNEG | Opcode::G_FMA | Opcode::G_FCMP => Flags::NINF,
            _ => return None,
        };
        (!flags.contains(flag)).then_some((*opcode, flags, flag))
    });
    let (opcode, flags, flag) = places.nth(n)?;
    *flags |= flag;
    Some(format!("added {} to {opcode}", flag.keywords().collect::<String>()))
}

fn shift_constant(rule: &mut Rule, n: usize) -> Option<String> {
    let mut places = steps(rule).filter_map(|(step, types)| match &mut step.product {
        Product::Constant { value: ConstantValue::Number(expr), .. } => {
            Some((expr, Builtin::Add, Expr::Number(1), step.span))
        }
        Product::Constant { value: ConstantValue::Bits(expr), .. } => {
            let one = Expr::call(Builtin::Wrap, [Expr::Number(1), types[step.results[0].0 as usize].clone()]);
            Some((expr, Builtin::AddBits, one, step.span))
        }
        _ => None,
    });
    let (expr, add, one, span) = places.nth(n)?;
    *expr = Expr::call(add, [expr.clone(), one]);
    drop(places);
    Some(format!("added 1 to {}", rule.text(span)))
}

/// Each mutant of the first instance of each built-in rule.
fn mutants(mutation: Mutation) -> Vec<(Rule, String)> {
    let originals = gisel_rules::built_in().rules().iter().filter(|rule| rule.instance_index == 0);
    let of = |original: &std::sync::Arc<Rule>| {
        let bytes = postcard::to_stdvec(&**original).unwrap();
        let mutant = |n| {
            let mut rule: Rule = postcard::from_bytes(&bytes).unwrap();
            (rule.source, rule.fingerprint) = (original.source.clone(), fastrand::u64(..));
            mutation(&mut rule, n).map(|what| (rule, what))
        };
        (0..).map_while(mutant).collect::<Vec<_>>()
    };
    originals.flat_map(of).collect()
}

#[test]
fn most_mutants_are_refuted() {
    let stride = if std::env::var("GISEL_MUTANTS").is_ok_and(|value| value == "all") { 1 } else { 8 };
    let prover = super::prover().widths([1, 2, 3, 4, 16]).timeout(std::time::Duration::from_millis(20));
    let mut wrong = Vec::new();
    let shares = MUTATIONS.map(|(name, mutation, least)| {
        let mutants: Vec<_> = mutants(mutation).into_iter().step_by(stride).collect();
        let verdicts: Vec<Verdict> = mutants.par_iter().map(|(rule, _)| prover.check(rule).verdict).collect();
        let count = mutants.len();
        let (mut refuted, mut fire) = (0, 0);
        for ((rule, what), verdict) in mutants.into_iter().zip(verdicts) {
            assert!(!verdict.reason().is_some_and(|why| why.contains("denies")), "{}, {what}", rule.title());
            fire += usize::from(!matches!(verdict, Verdict::Vacuous(_)));
            match verdict {
                Verdict::Refuted(_) => {
                    refuted += 1;
                    wrong.push((rule, what));
                }
                _ => println!("  {}: {}, {what}", verdict.keyword(), rule.title()),
            }
        }
        println!("{name}: {refuted} refuted of {fire} that can fire, and {} that can't", count - fire);
        (name, 100 * refuted / fire, least)
    });
    assert!(shares.iter().all(|(_, share, least)| share >= least), "{shares:?}");

    let is_missed = |rule| !matches!(Prover::hasty_tester().check(rule).verdict, Verdict::Refuted(_));
    let missed = wrong.par_iter().filter(|(rule, _)| is_missed(rule));
    let missed: Vec<_> = missed.map(|(rule, what)| format!("{}, {what}", rule.title())).collect();
    let found = wrong.len() - missed.len();
    println!("testing refutes {found} of those {}, and misses {missed:#?}", wrong.len());
    assert!(100 * found / wrong.len() >= LEAST_BY_TESTING);
}
