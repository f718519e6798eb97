//! Functions that would overflow the stack, or take hours, if the legalizer recursed or were quadratic.

use std::fmt::Write;

use gisel::mir::{Llt, Opcode};
use gisel::text::parse_function;

use crate::{LEVELS, PIPELINE};

const COUNT: usize = 30_000;

/// How many instructions of `opcode` are left of `body` once it is legal.
fn count_after(body: &str, opcode: Opcode) -> usize {
    let mut f = parse_function(body).unwrap();
    PIPELINE.run(&mut f, &LEVELS[0].module).unwrap_or_else(|failure| panic!("{failure}"));
    f.insts().filter(|&inst| f.opcode(inst) == opcode).count()
}

#[test]
fn a_long_chain_of_artifacts_vanishes() {
    let mut body = "%0:_(s64) = COPY $rdi\n".to_owned();
    for last in (0..COUNT).step_by(2) {
        let (wide, next) = (last + 1, last + 2);
        writeln!(body, "%{wide}:_(s100) = G_ZEXT %{last}\n%{next}:_(s64) = G_TRUNC %{wide}").unwrap();
    }
    assert_eq!(count_after(&format!("{body}$rax = COPY %{COUNT}"), Opcode::G_TRUNC), 0);
}

#[test]
fn a_long_chain_of_wide_phis_is_split() {
    let mut body = "bb.0:\n%p:_(p0) = COPY $rdi\n%0:_(s128) = G_LOAD %p :: (load (s128))\n".to_owned();
    for (last, next) in (0..COUNT).zip(1..) {
        writeln!(body, "bb.{next}:\n%{next}:_(s128) = G_PHI %{last}, %bb.{last}").unwrap();
    }
    let end = format!("%sum:_(s128) = G_ADD %{COUNT}, %{COUNT}\nG_STORE %sum, %p :: (store (s128))");
    assert_eq!(count_after(&(body + &end), Opcode::G_PHI), 2 * COUNT);
}

#[test]
fn a_block_may_have_many_odd_phis_and_libcalls() {
    let mut body = "bb.0:\n%p:_(p0) = COPY $rdi\n%x:_(s3) = G_LOAD %p :: (load (s3))\nbb.1:\n".to_owned();
    (0..COUNT).for_each(|phi| writeln!(body, "%{phi}:_(s3) = G_PHI %x, %bb.0").unwrap());
    for phi in 0..COUNT {
        writeln!(body, "%f{phi}:_(s128) = G_SITOFP %{phi}\nG_STORE %f{phi}, %p :: (store (s128))").unwrap();
    }
    assert_eq!(count_after(&body, Opcode::named("CALL64pcrel32")), COUNT);
}

#[test]
fn a_vector_may_be_longer_than_any_scalar() {
    let ty = "<34 x s32768>";
    let body = format!(
        "%p:_(p0) = COPY $rdi\n%q:_(p0) = COPY $rsi\n%v:_({ty}) = G_LOAD %p :: (load ({ty}))\n\
         G_STORE %v, %q :: (store ({ty}))"
    );
    assert_eq!(count_after(&body, Opcode::G_LOAD), 34 * 32768 / 64);
}

#[test]
fn a_long_constant_vector_is_taken_apart() {
    let (lanes, mut body) = (Llt::MAX_LANES, "%p:_(p0) = COPY $rdi\n".to_owned());
    (0..lanes).for_each(|lane| writeln!(body, "%{lane}:_(s128) = G_CONSTANT i128 {lane}").unwrap());
    let args: Vec<_> = (0..lanes).map(|lane| format!("%{lane}")).collect();
    let ty = format!("<{lanes} x s128>");
    writeln!(body, "%v:_({ty}) = G_BUILD_VECTOR {}\nG_STORE %v, %p :: (store ({ty}))", args.join(", "))
        .unwrap();
    assert_eq!(count_after(&body, Opcode::G_STORE), 2 * lanes as usize);
}

#[test]
fn a_block_may_have_many_loops() {
    let mut body = "%p:_(p0) = COPY $rdi\n%0:_(s32) = COPY $esi\n".to_owned();
    for (last, next) in (0..COUNT).zip(1..) {
        writeln!(body, "%{next}:_(s32) = G_ATOMICRMW_NAND %p, %{last} :: (load store seq_cst (s32))")
            .unwrap();
    }
    assert_eq!(count_after(&body, Opcode::G_BRCOND), COUNT);
}
