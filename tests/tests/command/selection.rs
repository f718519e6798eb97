//! The corners of x86 selection that only a whole program shows, at each CPU level.

use xtask::execute::{self, Llc};

use crate::{GISEL, gisel, program, programs, succeed};

fn run_at_each_level(name: &str, clang_args: &[&str]) {
    for cpu in xtask::corpus::CPUS {
        let args = [&["--cpu", cpu, "--"], clang_args].concat();
        let summary = programs::run(&program(name), &args, &["-pthread"])
            .unwrap_or_else(|error| panic!("{cpu}: {error:#}"));
        assert!(summary.is_empty(), "a function was left to LLVM: {summary}");
    }
}

#[test]
fn threads_have_their_own_variables_and_share_atomics() {
    run_at_each_level("threads.c", &[]);
    run_at_each_level("threads.c", &["-fPIE"]);
}

#[test]
fn an_atomic_update_gives_the_flag_that_is_tested() {
    let source = program("tested-atomics.c");
    let [mir, _] = succeed(gisel("compile", &source).args(["--emit", "generic-mir", "-o", "-"]));
    for name in "add.cc sub.cc and.cc or.cc xor.cc bts btr btc bts.rm btr.rm btc.rm".split(' ') {
        assert!(mir.contains(&format!("intrinsic(@llvm.x86.atomic.{name})")), "LLVM made no {name}");
    }
    run_at_each_level("tested-atomics.c", &[]);
}

#[test]
fn blocks_locals_and_functions_may_have_any_name() {
    run_at_each_level("odd-names.ll", &[]);
}

#[test]
fn llc_may_merge_the_comparisons_of_fields() {
    let [mir, _] =
        succeed(gisel("compile", &program("equal-fields.cpp")).args(["--emit", "generic-mir", "-o", "-"]));
    assert!(mir.contains(".entry+"), "LLVM merged no blocks");
    run_at_each_level("equal-fields.cpp", &[]);
}

#[test]
fn variables_may_share_a_stack_slot() {
    run_at_each_level("shared-slot.ll", &[]);
}

#[test]
fn atomics_that_go_to_the_library_may_follow_one_another() {
    for cpu in xtask::corpus::CPUS {
        let args = ["--cpu", cpu, "--", "-w"];
        assert_eq!(programs::run(&program("library-atomics.c"), &args, &["-latomic"]).unwrap(), "", "{cpu}");
    }
}

#[test]
fn frames_jumps_and_tables_work() {
    run_at_each_level("frames.c", &[]);
    run_at_each_level("frames.c", &["-fstack-clash-protection"]);
}

#[test]
fn a_frame_survives_until_setjmp_returns_again() {
    run_at_each_level("returns-twice.c", &[]);
}

#[test]
fn a_switch_looks_at_every_bit_of_a_wide_value() {
    run_at_each_level("wide-switch.c", &[]);
}

#[test]
fn a_dynamic_allocation_is_aligned_on_a_loosely_aligned_stack() {
    run_at_each_level("loose-stack.c", &["-mstack-alignment=8"]);
}

#[test]
fn an_absolute_symbol_does_not_move_with_the_program() {
    run_at_each_level("absolute-symbol.ll", &[]);
}

/// From the start of `function` on, `texts` must first appear in this order.
#[track_caller]
fn assert_in_order(mir: &str, function: &str, texts: &[&str]) {
    let (_, body) = mir.split_once(&format!("name:            {function}\n")).unwrap();
    let places = texts.iter().map(|text| body.find(text).unwrap()).collect::<Vec<_>>();
    assert!(places.is_sorted(), "{texts:?} are out of order in {body}");
}

#[test]
fn a_combine_may_put_any_instruction_among_the_copies_of_arguments() {
    let (source, rules) = (program("waiting-arguments.c"), program("waiting-arguments.ron"));
    let args = ["--rules", rules.to_str().unwrap()];
    let [mir, _] = succeed(gisel("compile", &source).args(args).args(["--emit", "mir", "-o", "-"]));
    for function in ["quotient", "rest"] {
        assert_in_order(&mir, function, &["$edx = COPY", "$ecx = COPY", "DIV32r", "@check"]);
    }
    assert_eq!(programs::run(&source, &args, &[]).unwrap(), "");
}

#[test]
fn a_select_among_the_copies_of_arguments_may_become_a_branch() {
    let (source, rules) = (program("selected-arguments.c"), program("selected-arguments.ron"));
    let args = ["--rules", rules.to_str().unwrap()];
    let [mir, _] = succeed(gisel("compile", &source).args(args).args(["--emit", "mir", "-o", "-"]));
    let (copy, frame) = ("$edi = COPY", "ADJCALLSTACKDOWN64 16");
    for (function, start) in
        [("in_registers", copy), ("before_a_jump", copy), ("on_the_stack", frame), ("of_floats", copy)]
    {
        assert_in_order(&mir, function, &[start, " CMOV", "csr_64"]);
    }
    assert_eq!(execute::printed(GISEL.as_ref(), &source, &args, Llc::Eager).unwrap(), "");
}
