//! One refusal for each check.

use super::verify;
use crate::text::parse_function;

const VALUES: &str =
    "%b:_(s1) = COPY $a \n %x:_(s32) = COPY $b \n %p:_(p0) = COPY $c \n %v:_(<2 x s32>) = COPY $d \n";

#[test]
fn each_fault_is_named() {
    for (body, fault) in [
        ("%r = G_ADD %x", "takes 1 result and 2 arguments"),
        ("%r = G_ADD %x, $eax", "argument 2 must be a virtual register"),
        ("%r = G_ADD %x, %b", "has the type s1, where s32"),
        ("%r = G_ZEXT %b", "(%r) has no type"),
        ("%r = COPY $eax", "needs a type"),
        ("%r:_(s8) = COPY %x", "change the type"),
        ("%r = G_ICMP floatpred(oeq), %x, %x", "intpred"),
        ("%r:_(s64) = G_CONSTANT i32 1", "as wide as"),
        ("%r = G_SEXT_INREG %x, 32", "from 1 to 31"),
        ("%r:_(s8) = G_EXTRACT %x, 25", "from 0 to 24"),
        ("%r:_(<2 x s32>) = G_SHUFFLE_VECTOR %v, %v, shufflemask(0, 4)", "neither operand"),
        ("%r:_(<2 x s32>) = G_SHUFFLE_VECTOR %v, %v, shufflemask(0)", "one entry for each"),
        ("%r:_(p0) = G_FRAME_INDEX @g", "wrong kind"),
        ("%r:_(s8) = G_LOAD %p", "1 memory operand"),
        ("%r:_(s8) = G_LOAD %p :: (load (s16))", "larger than"),
        ("%r:_(s8) = G_ZEXTLOAD %p :: (load (s8))", "narrower"),
        ("G_STORE %x, %p :: (load (s32))", "a `store`"),
        ("%x = G_IMPLICIT_DEF", "more than once"),
        ("%r, %r = G_UDIVREM %x, %x", "same register"),
        ("%r = G_ADD %x, %q(s32)", "never defined"),
        ("RET 0 \n bb.1: \n %r = G_ADD %x, %r", "every path"),
        ("G_BRCOND %b, %bb.2 \n bb.1: \n %r = G_ABS %x \n bb.2: \n $a = COPY %r", "every path"),
        ("G_BRCOND %b, %bb.2 \n bb.1: \n bb.2: \n %r = G_PHI %x, %bb.0", "no value for one"),
        ("bb.1: \n %r = G_PHI %x, %bb.0, %x, %bb.1", "not a predecessor"),
        ("bb.1: \n G_TRAP \n %r = G_PHI %x, %bb.0", "come first"),
        ("G_BR %bb.0 \n G_TRAP", "follow a branch"),
        ("successors: \n G_BR %bb.0", "not among"),
        ("G_BRCOND %b, %bb.0", "falls through"),
        ("successors: %bb.2 \n bb.1: \n RET 1 \n bb.2: \n RET 0", "falls through"),
        ("bb.1: \n successors: %bb.3 \n bb.2: \n RET 1 \n bb.3: \n RET 0", "invalid bb.1"),
        ("%r = G_SMULFIX %x, %x, 33", "from 0 to 32"),
    ] {
        let error = verify(&parse_function(&format!("{VALUES}{body}")).unwrap()).expect_err(body);
        assert!(error.message().contains(fault) && error.place().is_some(), "{body}: {error}");
    }
}

#[test]
fn loops_dead_code_and_debug_uses_without_a_value_are_valid() {
    let body = "bb.1: \n %i = G_PHI %x, %bb.0, %n, %bb.1 \n DBG_VALUE %gone(s8) \n %n = G_ADD %i, %x \n G_BR %bb.1 \n\
                bb.2: \n $a = COPY %n";
    verify(&parse_function(&format!("{VALUES}{body}")).unwrap()).unwrap();
}
