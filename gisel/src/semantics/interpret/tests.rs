use pretty_assertions::assert_eq;

use super::*;
use crate::mir::Bits;
use crate::text::parse_function;

const LOOP: &str = "
bb.0:
  successors: %bb.1
  %n:_(s32) = COPY $edi
  %zero:_(s32) = G_CONSTANT i32 0
  %one:_(s32) = G_CONSTANT i32 1
bb.1:
  successors: %bb.1, %bb.2
  %i:_(s32) = G_PHI %n, %bb.0, %j, %bb.1
  %s:_(s32) = G_PHI %zero, %bb.0, %t, %bb.1
  %t:_(s32) = nsw G_ADD %s, %i
  %j:_(s32) = G_SUB %i, %one
  %c:_(s1) = G_ICMP intpred(sgt), %j, %zero
  G_BRCOND %c, %bb.1
bb.2:
  $eax = COPY %t
  RET 0, implicit $eax";

fn test(before: &str, after: &str) -> Result<u32, String> {
    let [before, after] = [before, after].map(|text| parse_function(text).unwrap());
    let result = Program::new(Machine::default()).test(&before, &after, 64);
    result.map(|comparison| comparison.complete).map_err(|mismatch| mismatch.difference)
}

#[test]
fn a_loop_sums() {
    let setup = Setup::exact().register(Name::new("edi"), Datum::of(Llt::S32, &Bits::new(32, 100)));
    let run = Program::new(Machine::default()).run(&parse_function(LOOP).unwrap(), &setup);
    assert_eq!(run.results()[0].1.to_string(), "5050");
}

#[test]
fn undefined_behaviour_names_where_its_poison_arose() {
    let f = parse_function(
        "%x:_(s8) = G_CONSTANT i8 100
         %p:_(s8) = nsw G_ADD %x, %x
         %q:_(s8) = G_XOR %p, %x
         %r:_(s8) = G_UDIV %x, %q",
    )
    .unwrap();
    let run = Program::new(Machine::default()).run(&f, &Setup::exact());
    let opcode = |site: Option<Site>| f.opcode(site.unwrap().inst).name();
    assert!(matches!(run.end(), End::Undefined(_)));
    assert_eq!((opcode(run.last()), opcode(run.poison_source())), ("G_UDIV", "G_ADD"));
}

#[test]
fn unspecified_bits_may_be_refined_but_not_introduced() {
    let extend = |opcode| format!("%x:_(s8) = COPY $dil\n%y:_(s32) = {opcode} %x\n$eax = COPY %y");
    assert_eq!(test(&extend("G_ANYEXT"), &extend("G_SEXT")), Ok(64));
    assert!(test(&extend("G_ZEXT"), &extend("G_ANYEXT")).is_err());
}

#[test]
fn a_load_may_not_cross_a_call() {
    let load = "%v:_(s32) = G_LOAD %p :: (load (s32))";
    let call = "CALL64pcrel32 @g, csr_64, implicit $rsp";
    let body = |first, second| {
        format!("%p:_(p0) = COPY $rdi\n{first}\n{second}\n$eax = COPY %v\nRET 0, implicit $eax")
    };
    assert!(test(&body(load, call), &body(load, call)).unwrap() > 48);
    assert!(test(&body(load, call), &body(call, load)).unwrap_err().contains("$eax"));
}

#[test]
fn a_load_that_runs_into_the_stack_is_undefined_as_its_pieces_are() {
    let f = parse_function(
        "%p:_(p0) = COPY $rdi\n%v:_(s64) = G_LOAD %p :: (load (s64), align 1)\n$rax = COPY %v",
    )
    .unwrap();
    let end = |before_stack| {
        let address = Bits::new(64, memory::Region::Frames.base(&Machine::default()) - before_stack);
        let setup = Setup::arbitrary(0).register(Name::new("rdi"), Datum::of(Llt::S64, &address));
        Program::new(Machine::default()).run(&f, &setup).end().clone()
    };
    assert_eq!(end(8), End::Returned);
    assert!(matches!(end(7), End::Undefined(_)));
}

#[test]
fn the_arguments_of_an_unknown_instruction_may_be_refined_but_not_changed() {
    for unknown in ["G_INTRINSIC intrinsic(@llvm.x86.bmi.pext.32), %y, %y", "SUBREG_TO_REG 0, %y, 6"] {
        let body = |y| {
            format!(
                "%x:_(s8) = COPY $dil\n%w:_(s32) = COPY $esi\n%y:_(s32) = {y}\n\
                 %r:_(s32) = {unknown}\n$eax = COPY %r"
            )
        };
        for (loose, exact) in [("G_ANYEXT %x", "G_SEXT %x"), ("nsw G_ADD %w, %w", "G_ADD %w, %w")] {
            assert_eq!(test(&body(loose), &body(exact)), Ok(64));
            assert!(test(&body(exact), &body(loose)).is_err());
        }
        assert!(test(&body("G_ZEXT %x"), &body("G_SEXT %x")).is_err());
    }
}

/// Stores `stored` in a local, passes `argument` of type `ty` to a call, and returns what the local then holds.
fn passing(ty: &str, argument: &str, stored: &str) -> String {
    let cast = if ty == "p0" { "COPY" } else { "G_PTRTOINT" };
    format!(
        "%size:_(s64) = G_CONSTANT i64 4
         %object:_(p0) = G_DYN_STACKALLOC %size, 4
         %x:_(s32) = COPY $edi
         %y:_(s32) = COPY $esi
         G_STORE {stored}, %object :: (store (s32))
         %local:_({ty}) = {cast} %object
         %null:_({ty}) = G_CONSTANT i64 0
         %either:_(s1) = G_IMPLICIT_DEF
         %one:_(s1) = G_CONSTANT i1 true
         %poison:_(s1) = nuw G_ADD %one, %one
         %p:_({ty}) = {argument}
         $rdi = COPY %p
         CALL64pcrel32 @g, csr_64, implicit $rdi
         %v:_(s32) = G_LOAD %object :: (load (s32))
         $eax = COPY %v
         RET 0, implicit $eax"
    )
}

const OPEN_ARGUMENTS: [&str; 4] = [
    "G_IMPLICIT_DEF",
    "G_SELECT %either, %local, %null",
    "G_SELECT %either, %null, %local",
    "G_SELECT %poison, %local, %null",
];

#[test]
fn an_open_argument_may_become_the_address_of_a_local_or_cease_to_be() {
    for ty in ["p0", "s64"] {
        for open in OPEN_ARGUMENTS {
            for settled in ["COPY %local", "COPY %null"] {
                let [open, settled] = [open, settled].map(|argument| passing(ty, argument, "%x"));
                assert_eq!(test(&open, &settled).err(), None, "{open}\n{settled}");
                assert!(test(&settled, &open).is_err(), "{settled}\n{open}");
            }
        }
    }
}

#[test]
fn an_open_argument_hides_no_difference_if_the_callee_sees_the_same_locals() {
    for ty in ["p0", "s64"] {
        for open in OPEN_ARGUMENTS {
            assert_eq!(test(&passing(ty, open, "%x"), &passing(ty, open, "%x")), Ok(64), "{ty} {open}");
            assert!(test(&passing(ty, open, "%x"), &passing(ty, open, "%y")).is_err(), "{ty} {open}");
        }
    }
}

/// This would be quadratic if each call looked at all that the stack holds.
#[test]
fn many_calls_leave_a_large_local_alone() {
    let body = |returned| {
        format!(
            "bb.0:
               %size:_(s64) = G_CONSTANT i64 200000
               %turns:_(s64) = G_CONSTANT i64 10000
               %zero:_(s64) = G_CONSTANT i64 0
               %one:_(s64) = G_CONSTANT i64 1
               %fill:_(s8) = G_CONSTANT i8 7
               %local:_(p0) = G_DYN_STACKALLOC %size, 1
               G_MEMSET %local, %fill, %size, 0 :: (store (s8))
             bb.1:
               %left:_(s64) = G_PHI %turns, %bb.0, %fewer, %bb.1
               CALL64pcrel32 @g, csr_64
               %fewer:_(s64) = G_SUB %left, %one
               %again:_(s1) = G_ICMP intpred(ne), %fewer, %zero
               G_BRCOND %again, %bb.1
             bb.2:
               %kept:_(s8) = G_LOAD %local :: (load (s8))
               $al = COPY {returned}
               RET 0, implicit $al"
        )
    };
    let [before, after] = ["%kept", "%fill"].map(|returned| parse_function(&body(returned)).unwrap());
    let setup = Setup { fuel: 1_000_000, ..Setup::arbitrary(0) };
    assert_eq!(Program::new(Machine::default()).compare(&before, &after, &setup), Refinement::Holds);
}

#[test]
fn printf_refuses_a_format_that_it_would_get_wrong() {
    let f = parse_function(
        "%f:_(p0) = G_GLOBAL_VALUE @format
         %n:_(s32) = G_CONSTANT i32 7
         $rdi = COPY %f
         $esi = COPY %n
         CALL64pcrel32 @printf, csr_64, implicit $rdi, implicit $esi
         RET 0",
    )
    .unwrap();
    let run = |format: &str| {
        let ir = format!(r#"@format = constant [5 x i8] c"{format}\00""#);
        Program::new(Machine::default()).with_globals(&ir).run(&f, &Setup::exact())
    };
    assert_eq!(run("%03d").output(), b"007");
    assert!(matches!(run("%.3d").end(), End::Unsupported(_)));
}

#[test]
fn initializers_are_laid_out_with_padding_and_addresses() {
    let ir = r#"
        %pair = type { i8, ptr }
        @text = private constant [3 x i8] c"a\0A\00", align 1
        @table = global [2 x %pair] [%pair zeroinitializer, %pair { i8 1, ptr getelementptr inbounds (i8, ptr @text, i64 1) }]"#;
    let f = parse_function(
        "%t:_(p0) = G_GLOBAL_VALUE @table + 24
         %p:_(p0) = G_LOAD %t :: (load (p0))
         %c:_(s32) = G_ZEXTLOAD %p :: (load (s8))
         $eax = COPY %c",
    )
    .unwrap();
    let run = Program::new(Machine::default()).with_globals(ir).run(&f, &Setup::exact());
    assert_eq!(run.results()[0].1.to_string(), "10");
}
