//! Other tables than x86's. Whatever action a table gives an opcode, the legalizer keeps the meaning or refuses.

use gisel::diagnostic::Source;
use gisel::legality::Table;
use gisel::mir::{Function, ModuleInfo, Opcode};
use gisel::pass::legalize::native_lowerings;
use gisel::pass::{Generic, Pipeline, Target, standard_pass};
use gisel::rule::RuleBook;
use gisel::semantics::interpret::Program;
use gisel::text::{parse_function, print_body};
use gisel::verify::verify;
use gisel_target_x86::X86;
use gisel_tests::generate::{Generator, pure_opcodes};
use rayon::prelude::*;

use crate::{bit_movers, chain, compare, rounds};

const MACHINES: [&str; 4] = [
    "",
    "scalar_booleans: ZeroOrOne, vector_booleans: ZeroOrAllOnes, shift_amount_width: 8",
    "scalar_booleans: ZeroOrAllOnes, vector_booleans: ZeroOrOne, shift_amount_width: 64",
    "endianness: Big",
];
const RETYPINGS: [(&str, &str); 7] = [
    ("Widen", "[s32, s64]"),
    ("Widen", "[s4, s20, s48, s72, s200]"),
    ("Narrow", "[s8, s32]"),
    ("Narrow", "[s5, s24]"),
    ("MoreElements", "[v8s1, v6s8, v16s8, v8s16, v6s32, v7s64, v4p0]"),
    ("FewerElements", "[v2s1, v2s8, v3s16, v3s32, v2s64, v2p0]"),
    ("Bitcast", "[v2s4, v2s8, v4s8, v8s8, v16s8, v12s8]"),
];
/// A wider float rounds these differently, which is for the table's author to weigh.
const INEXACT: [Opcode; 5] =
    [Opcode::G_FMA, Opcode::G_FMAD, Opcode::G_FPOWI, Opcode::G_FMINNUM_IEEE, Opcode::G_FMAXNUM_IEEE];

/// A table in which all is legal, but that `opcode` takes `action`.
fn table(machine: &str, opcode: &str, action: &str) -> Option<Table> {
    let groups = format!(r#"(for: [{opcode}], rows: [(do: {action})]), (for: ["G_*"], rows: [(do: Legal)])"#);
    let source =
        Source::new("table.ron", format!("Table(version: 1, machine: ({machine}), groups: [{groups}])"));
    Table::parse(&[source]).ok()
}

fn legalizer(target: &dyn Target, table: Table) -> Pipeline<'_> {
    Pipeline::with_rules(target, RuleBook::new([])).legality(table).passes(standard_pass("legalize"))
}

fn run(pipeline: &Pipeline<'_>, before: &Function) -> Result<Function, String> {
    let mut after = before.clone();
    pipeline.run(&mut after, &ModuleInfo::default()).map_err(|refusal| refusal.to_string())?;
    Ok(after)
}

fn actions() -> Vec<String> {
    let retypings =
        RETYPINGS.iter().flat_map(|(name, set)| (0..3).map(move |index| format!("{name}({index}, {set})")));
    let others =
        ["Unroll", "Libcall", "Integers(0)", "Integers(1)", "Match(0, 1)", "Match(1, 0)", "Match(2, 0)"];
    let lowerings = native_lowerings().map(|name| format!(r#"Lower("{name}")"#));
    retypings.chain(others.map(String::from)).chain(lowerings).collect()
}

/// How many functions `action` changes that could be compared, or the first that it gets wrong.
fn check(opcode: Opcode, action: &str, seed: u64) -> Result<usize, String> {
    let machine = MACHINES[seed as usize % MACHINES.len()];
    let Some(table) = table(machine, opcode.name(), action) else { return Ok(0) };
    let generic = Generic::default().with_legality(table.clone());
    let target: &dyn Target = if action == "Libcall" { &X86 } else { &generic };
    let pipeline = legalizer(target, table);
    let check = |round| {
        let mut generator = Generator::new(seed << 16 | round);
        generator.instruction(opcode);
        let body = generator.finish(usize::MAX);
        check_function(&pipeline, target, &mut generator, &body)
    };
    let changed: Result<usize, String> = (0..4 * rounds()).map(check).sum();
    changed.map_err(|problem| format!("{opcode}: {action} on ({machine}): {problem}"))
}

/// 1 if `pipeline` changes `body` and the two could be compared, or else 0. It may refuse.
fn check_function(
    pipeline: &Pipeline<'_>,
    target: &dyn Target,
    generator: &mut Generator,
    body: &str,
) -> Result<usize, String> {
    let before = parse_function(body).unwrap();
    let Ok(after) = run(pipeline, &before) else { return Ok(0) };
    let result = print_body(&after);
    let shown = |problem| format!("{problem}\n{body}\n{result}");
    verify(&after).map_err(|error| shown(error.to_string()))?;
    let is_changed = result != print_body(&before);
    Ok(usize::from(is_changed && compare(generator, target.machine(), &before, &after).map_err(shown)?))
}

/// The sum of `outcomes`, none of which may be a failure.
fn total(outcomes: Vec<Result<usize, String>>) -> usize {
    let mut failed: Vec<&String> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    failed.sort_by_key(|problem| problem.len());
    let titles: Vec<_> = failed.iter().filter_map(|problem| problem.lines().next()).collect();
    assert!(failed.is_empty(), "{titles:#?}\n{}", failed[0]);
    outcomes.into_iter().flatten().sum()
}

#[test]
fn any_action_on_any_opcode_keeps_the_meaning_or_is_refused() {
    let (opcodes, actions) = (pure_opcodes(), actions());
    let is_inexact = |opcode, action: &str| {
        INEXACT.contains(opcode) && (action.starts_with("Widen(0") || action.starts_with("Match(0"))
    };
    let pairs = opcodes.iter().flat_map(|opcode| actions.iter().map(move |action| (opcode, action)));
    let pairs: Vec<_> = pairs.filter(|&(opcode, action)| !is_inexact(opcode, action)).zip(0..).collect();
    let outcomes = pairs.into_par_iter().map(|((&opcode, action), seed)| check(opcode, action, seed));
    assert!(total(outcomes.collect()) > 1000);
}

#[test]
fn chains_keep_their_meaning_on_other_machines() {
    let (movers, everything) = (bit_movers(), [bit_movers(), pure_opcodes()].concat());
    for machine in MACHINES {
        let own = table(machine, r#"G_TRUNC, G_ANYEXT, "G_*MERGE_VALUES", G_EXTRACT"#, r#"Lower("regroup")"#)
            .unwrap();
        let target = Generic::new(*own.machine(), gisel_rules::built_in().clone());
        let passes = ["combine", "legalize", "combine"].map(|name| standard_pass(name).unwrap());
        for (table, passes, opcodes) in [
            (&own, &passes[..1], &everything),
            (&own, &passes[1..2], &movers),
            (X86.legality().unwrap(), &passes[..], &everything),
        ] {
            let pipeline = Pipeline::new(&target).legality(table.clone()).passes(passes.iter().copied());
            let check = |seed| {
                let mut generator = Generator::new(seed);
                let body = chain(&mut generator, opcodes, seed);
                check_function(&pipeline, &target, &mut generator, &body)
                    .map_err(|problem| format!("({machine}): {problem}"))
            };
            assert!(total((0..300 * rounds()).into_par_iter().map(check).collect()) > 0);
        }
    }
}

/// `instruction` after copies of `arguments`, and before a copy of its `%r`.
fn function(arguments: &[&str], instruction: &str) -> Function {
    let copies = arguments.iter().zip('a'..).map(|(ty, name)| format!("%{name}:_({ty}) = COPY ${name}\n"));
    let end = if instruction.contains("%r:") { "$r = COPY %r" } else { "" };
    parse_function(&format!("{}{instruction}\n{end}\n", String::from_iter(copies))).unwrap()
}

#[test]
fn an_operand_is_narrowed_only_as_far_as_it_matters() {
    let memset = "G_MEMSET %a, %b, %c, 0 :: (store (s8))";
    let small = format!("%n:_(s64) = G_CONSTANT i64 200\n{}", memset.replace("%c", "%n"));
    for (opcode, index, arguments, instruction, least) in [
        ("G_PTR_ADD", 1, &["p0", "s128"][..], "%r:_(p0) = G_PTR_ADD %a, %b", 64),
        ("G_PTRMASK", 1, &["p0", "s128"], "%r:_(p0) = G_PTRMASK %a, %b", 64),
        ("G_INTTOPTR", 1, &["s128"], "%r:_(p0) = G_INTTOPTR %a", 64),
        ("G_PTRTOINT", 0, &["p0"], "%r:_(s128) = G_PTRTOINT %a", 64),
        ("G_MEMSET", 2, &["p0", "s8", "s128"], memset, 64),
        ("G_MEMSET", 2, &["p0", "s8"], &small, 8),
        ("G_CTTZ", 0, &["s32"], "%r:_(s32) = G_CTTZ %a", 6),
        ("G_SHL", 1, &["s32", "s32"], "%r:_(s32) = G_SHL %a, %b", 5),
        ("G_UBFX", 1, &["s32", "s32", "s32"], "%r:_(s32) = G_UBFX %a, %b, %c", 6),
        ("G_FLDEXP", 1, &["s32", "s32"], "%r:_(s32) = G_FLDEXP %a, %b", 10),
        ("G_FFREXP", 1, &["s64"], "%f:_(s64), %r:_(s32) = G_FFREXP %a", 13),
        ("G_EXTRACT_VECTOR_ELT", 2, &["<8 x s8>", "s64"], "%r:_(s8) = G_EXTRACT_VECTOR_ELT %a, %b", 3),
    ] {
        let before = function(arguments, instruction);
        let narrow = |width: u32| {
            run(
                &legalizer(
                    &Generic::default(),
                    table("", opcode, &format!("Narrow({index}, s{width})")).unwrap(),
                ),
                &before,
            )
        };
        let refusal = narrow(least - 1).map(|after| print_body(&after)).expect_err(instruction);
        assert!(refusal.contains("can't hold"), "{refusal}");
        let tested = Program::new(Default::default()).test(&before, &narrow(least).unwrap(), 100);
        assert!(tested.is_ok_and(|comparison| comparison.complete > 0), "{instruction}");
    }
}

#[test]
fn a_poison_lane_is_not_regrouped_with_its_neighbours() {
    let table = table("", "G_EXTRACT_SUBVECTOR", r#"Lower("regroup")"#).unwrap();
    for (whole, part) in [("<6 x s32>", "<4 x s32>"), ("<8 x s8>", "<6 x s8>"), ("<10 x s16>", "<2 x s16>")] {
        let before = function(&[whole], &format!("%r:_({part}) = G_EXTRACT_SUBVECTOR %a, 0"));
        let after = run(&legalizer(&Generic::default(), table.clone()), &before).unwrap();
        verify(&after).unwrap();
        assert_eq!(Program::new(Default::default()).test(&before, &after, 100).unwrap().complete, 100);
    }
}

#[test]
fn a_big_endian_machine_has_its_first_lane_highest() {
    let table = table("endianness: Big", "G_UNMERGE_VALUES, G_INSERT", r#"Lower("regroup")"#).unwrap();
    let target = Generic::default().with_legality(table.clone());
    for (argument, body) in [
        ("<2 x s32>", "%w:_(s64) = G_BITCAST %a\n%r:_(s32), %h:_(s32) = G_UNMERGE_VALUES %w"),
        ("s32", "%u:_(s96) = G_IMPLICIT_DEF\n%r:_(s96) = G_INSERT %u, %a, 0"),
        ("s96", "%l:_(s32), %r:_(s32), %h:_(s32) = G_UNMERGE_VALUES %a"),
    ] {
        let before = function(&[argument], body);
        let after = run(&legalizer(&target, table.clone()), &before).unwrap();
        assert_eq!(Program::new(target.machine()).test(&before, &after, 20).unwrap().complete, 20);
    }
}
