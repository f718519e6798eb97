//! What `gisel equiv` and `--validate` observe of a function: its results, what a callee sees, and ordered accesses.

use pretty_assertions::assert_eq;

use crate::functions::gisel;

const ARGUMENTS: &str =
    "%p:_(p0) = COPY $rdi; %q:_(p0) = COPY $rsi; %x:_(s32) = COPY $edx; %y:_(s32) = COPY $ecx";
const SLOT: &str = "%s:_(p0) = G_FRAME_INDEX %stack.0";
const STACK_POINTER: &str = "implicit-def $rsp, implicit $rsp";

/// A function with [`ARGUMENTS`], in which a semicolon ends a line.
fn function(body: &str) -> String {
    format!("{ARGUMENTS};{body};").replace(';', "\n")
}

/// A call that has `room` for arguments on the stack, and is set up by `arguments`.
fn call_with(callee: &str, room: u32, arguments: &str) -> String {
    format!(
        "ADJCALLSTACKDOWN64 {room}, 0, 0, {STACK_POINTER}; {arguments}
         CALL64pcrel32 @{callee}, csr_64, implicit $rdi; ADJCALLSTACKUP64 {room}, 0, {STACK_POINTER}"
    )
}

fn call(callee: &str, argument: &str) -> String {
    call_with(callee, 0, &format!("$rdi = COPY {argument}"))
}

fn verdict_on_files(before: &str, after: &str) -> String {
    let output = gisel(&["equiv", "a.mir", "b.mir", "--no-cache"], &[("a.mir", before), ("b.mir", after)]);
    output.stdout.lines().next().and_then(|line| line.strip_prefix("f: ")).expect(&output.stderr).to_owned()
}

/// Requires that the rewrite of `old` to `new` in `body` gets a verdict that starts with `expected`.
#[track_caller]
fn judge(body: &str, old: &str, new: &str, expected: &str) {
    assert!(body.contains(old), "{body}");
    let before = function(body);
    let verdict = verdict_on_files(&before, &function(&body.replacen(old, new, 1)));
    assert!(verdict.starts_with(expected), "{verdict}");
    let unchanged = verdict_on_files(&before, &before);
    assert!(unchanged.starts_with("proved") || unchanged.starts_with("tested"), "{unchanged}");
}

#[track_caller]
fn assert_validates(body: &str) -> String {
    let args = ["opt", "f.mir", "--passes", "combine,legalize", "--validate", "--cpu", "x86-64-v3"];
    let output = gisel(&args, &[("f.mir", &function(body))]);
    assert_eq!(output.status, 0, "{}", output.stderr);
    output.stderr
}

#[test]
fn a_result_counts_however_the_function_ends() {
    for end in ["RET 0, implicit $eax", "RET 0, implicit $rax", "RET 0", "%dead:_(s32) = G_ADD %x, %y"] {
        judge(&format!("$eax = COPY %x; {end}"), "COPY %x", "COPY %y", "refuted");
    }
    judge("$r8d = COPY %y; $eax = COPY %x; RET 0, implicit $eax", "$r8d = COPY %y", "", "proved");
}

#[test]
fn the_numbers_in_a_return_or_a_callee_count() {
    judge("$eax = COPY %x; RET 0, implicit $eax", "RET 0", "RET 8", "refuted");
    judge("$eax = COPY %x; RET 8, implicit $eax", "RET 8", "RET 0", "refuted");
    let rarely =
        "%k:_(s32) = G_CONSTANT i32 7654321; %m:_(s32) = G_MUL %x, %k; %c:_(s1) = G_ICMP intpred(eq), %m, %k
                  %z:_(s32) = G_XOR %x, %y; %d:_(s1) = G_ICMP intpred(eq), %z, %k; %e:_(s1) = G_AND %c, %d
                  G_BRCOND %e, %bb.2; bb.1:; RET 0; bb.2:; RET 0, 0";
    judge(rarely, "RET 0, 0", "RET 8", "tested");
    judge(&format!("{}; RET 0", call("g", "%p")), "@g", "@g + 16", "refuted");
}

#[test]
fn a_result_that_the_formulas_miss_is_not_proved() {
    let needle = "%k:_(s32) = G_CONSTANT i32 1234567; %c:_(s1) = G_ICMP intpred(eq), %x, %k
                  %r:_(s32) = G_SELECT %c, %y, %x; $eax = COPY %r";
    judge("$eax = COPY %x; bb.1:; RET 0, implicit $eax", "$eax = COPY %x", needle, "tested");
    judge("RET 0, implicit $eax", "RET", "$eax = COPY %x; RET", "tested");
}

#[test]
fn an_argument_is_as_wide_as_its_widest_copy() {
    let body = "%low:_(s32) = COPY $xmm0; %all:_(s128) = COPY $xmm0; $xmm0 = COPY %all";
    judge(body, "%all:_(s128) = COPY $xmm0", "%all:_(s128) = G_ZEXT %low", "refuted");
}

#[test]
fn an_empty_proof_says_so() {
    let doubt = "proved, but on each input tried the old code has undefined behaviour";
    judge("%r:_(s32) = G_ADD %x, %y", "G_ADD", "G_SUB", doubt);
    let sound = function("%r:_(s32) = G_UDIV %x, %y; $eax = COPY %r");
    assert_eq!(verdict_on_files(&sound, &sound), "proved");
}

#[test]
fn a_promise_that_is_made_up_is_not_proved() {
    let sum = "%r:_(s32) = G_FADD %x, %y; $xmm0 = COPY %r";
    judge(sum, "G_FADD", "reassoc G_FADD", "tested");
    judge(&sum.replace("G_FADD", "reassoc G_FADD"), "reassoc ", "", "proved");
    for promise in ["invariant", "dereferenceable"] {
        let load = "%r:_(s32) = G_LOAD %p :: (load (s32)); $eax = COPY %r";
        let promising = format!("({promise} load");
        judge(load, "(load", &promising, "tested");
        judge(&load.replace("(load", &promising), &promising, "(load", "proved");
    }
}

#[test]
fn a_segment_is_not_taken_for_plain_memory() {
    let body = "%i:_(s64) = G_PTRTOINT %p; %gs:_(p256) = G_INTTOPTR %i
                %a:_(s32) = G_LOAD %gs :: (load (s32), addrspace 256); G_STORE %a, %q :: (store (s32))";
    judge(body, "%gs :: (load (s32), addrspace 256)", "%p :: (load (s32))", "tested");
    judge(body, "%i:", "%unused:_(s32) = G_ADD %x, %y; %i:", "proved");
}

#[test]
fn a_stack_object_loses_its_contents_with_its_lifetime() {
    let (load, end) = ("%r:_(s32) = G_LOAD %s :: (load (s32))", "LIFETIME_END %stack.0");
    let body = format!("{SLOT}; G_STORE %x, %s :: (store (s32)); {load}; {end}; $eax = COPY %r");
    judge(&body, &format!("{load}; {end}"), &format!("{end}; {load}"), "refuted");
    judge(&body, load, "%r:_(s32) = COPY %x", "proved");
    let rarely =
        "%k:_(s32) = G_CONSTANT i32 1234567; %c:_(s1) = G_ICMP intpred(ne), %x, %k; G_BRCOND %c, %bb.2";
    judge(&body, load, &format!("{rarely}; bb.1:; {end}; bb.2:; {load}"), "refuted");
}

#[test]
fn a_callee_sees_every_stack_object_that_has_escaped() {
    let store = "G_STORE %x, %s :: (store (s32))";
    let inner = "%t:_(p0) = G_FRAME_INDEX %stack.1; G_STORE %s, %t :: (store (p0))";
    let on_stack = "%sp:_(p0) = COPY $rsp; G_STORE %s, %sp :: (store (p0))";
    for (escape, verdict) in [
        (call("g", "%s"), "refuted"),
        ("G_STORE %s, %p :: (store (p0), align 1)".to_owned(), "refuted"),
        (format!("{inner}; {}", call("g", "%t")), "refuted"),
        (call_with("g", 8, on_stack), "refuted"),
        (inner.to_owned(), "tested"),
        (call("g", "%p"), "tested"),
    ] {
        let load = "%r:_(s32) = G_LOAD %s :: (load (s32))";
        let start = format!("{SLOT}; {escape}; {store}; {}", call("h", "%q"));
        judge(&format!("{start}; RET 0"), store, "", verdict);
        judge(&format!("{start}; {load}; $eax = COPY %r"), load, "%r:_(s32) = COPY %x", verdict);
    }
    let dying =
        format!("{SLOT}; {}; {store}; LIFETIME_END %stack.0; {}; RET 0", call("g", "%s"), call("h", "%q"));
    judge(&dying, store, "", "tested");
    judge(&dying, "LIFETIME_END %stack.0", "", "tested");
}

#[test]
fn a_stack_object_may_become_more_aligned() {
    let body = function(&format!("{SLOT}; {}; RET 0", call("g", "%s"))).replace('\n', "\n    ");
    let aligned = |align: u32| {
        format!(
            "---\nname: f\nstack:\n  - {{ id: 0, size: 16, alignment: {align} }}\nbody: |\n  bb.0:\n    {body}\n...\n"
        )
    };
    assert!(verdict_on_files(&aligned(4), &aligned(16)).starts_with("tested"));
}

#[test]
fn volatile_accesses_keep_their_order_and_values() {
    let [first, second] = ["%x", "%y"].map(|value| format!("G_STORE {value}, %p :: (volatile store (s32))"));
    judge(&format!("{first}; {second}"), "%x, %p", "%y, %p", "refuted");
    let load = "%r:_(s32) = G_LOAD %q :: (volatile load (s32))";
    judge(
        &format!("{load}; {first}; RET 0"),
        &format!("{load}; {first}"),
        &format!("{first}; {load}"),
        "refuted",
    );
    let halves = "%low:_(s16), %high:_(s16) = G_UNMERGE_VALUES %x; %two:_(s64) = G_CONSTANT i64 2
                  %next:_(p0) = G_PTR_ADD %p, %two; G_STORE %high, %next :: (volatile store (s16))
                  G_STORE %low, %p :: (volatile store (s16))";
    judge(&format!("{first}; {second}"), &first, halves, "tested");
    judge(&format!("{halves}; {second}"), halves, &first, "refuted");
}

#[test]
fn atomic_accesses_and_fences_may_only_get_stronger() {
    let body = "G_STORE %x, %p :: (store release (s32)); G_FENCE 5, 1; G_FENCE 5, 1
                %r:_(s32) = G_LOAD %q :: (load acquire (s32)); $eax = COPY %r";
    for (old, new, verdict) in [
        ("store release", "store", "refuted"),
        ("store release", "store monotonic", "refuted"),
        ("store release", "store seq_cst", "tested"),
        ("load acquire", "load unordered", "refuted"),
        ("G_FENCE 5, 1; G_FENCE 5, 1", "", "refuted"),
        ("G_FENCE 5, 1; G_FENCE 5, 1", "G_FENCE 4, 1", "refuted"),
        ("G_FENCE 5, 1; G_FENCE 5, 1", "G_FENCE 6, 1", "tested"),
    ] {
        judge(body, old, new, verdict);
    }
    let total = "G_STORE %x, %p :: (store seq_cst (s32)); RET 0";
    judge(total, "seq_cst (s32))", "release (s32))", "refuted");
    judge(total, "seq_cst (s32))", "release (s32)); G_FENCE 7, 1", "tested");
}

#[test]
fn what_is_not_modelled_is_compared_as_an_event() {
    judge("G_DEBUGTRAP; $eax = COPY %x", "COPY %x", "COPY %y", "refuted");
    judge(r#"INLINEASM &"nop", 1; RET 0"#, "nop", "hlt", "refuted");
    judge("%r:_(s32) = G_ABS %x; $eax = COPY %r", "G_ABS", "G_TARGET_ABS", "undecided");
}

#[test]
fn new_code_that_may_not_end_is_undecided() {
    let spin = "%f:_(s32) = G_FREEZE %x; %z:_(s32) = G_CONSTANT i32 0; %c:_(s1) = G_ICMP intpred(eq), %f, %z
                bb.1:; G_BRCOND %c, %bb.1; bb.2:; $eax";
    judge("$eax = COPY %x", "$eax", spin, "undecided, since the new code doesn't end");
}

#[test]
fn right_expansions_are_not_accused() {
    let size = |bytes: u32| format!("%n:_(s64) = G_CONSTANT i64 {bytes}");
    let volatile_copy = "G_MEMCPY %p, %q, %n, 0 :: (volatile store (s8)), (volatile load (s8))";
    let volatile_load = "%r:_(s32) = G_LOAD %q :: (volatile load (s32)); $eax = COPY %r";
    let on_stack =
        call_with("g", 8, "%sp:_(p0) = COPY $rsp; G_STORE %x, %sp :: (store (s32)); $rdi = COPY %p");
    for body in [
        format!("{}; {volatile_copy}; {volatile_load}", size(13)),
        format!("{}; {volatile_copy}; {volatile_load}", size(1000)),
        "%r:_(s32) = G_ATOMICRMW_NAND %p, %x :: (volatile load store seq_cst (s32)); $eax = COPY %r"
            .to_owned(),
        "$r8d = COPY %x; NOOP implicit $r8d; %r:_(s32) = G_FREM %x, %y; $xmm0 = COPY %r; RET 0".to_owned(),
        format!("%r:_(s32) = G_FREM %x, %y; {on_stack}; $xmm0 = COPY %r"),
    ] {
        assert_eq!(assert_validates(&body), "");
    }
    let wide =
        "%v:_(s128) = G_ZEXT %x; %r:_(s128) = G_ATOMICRMW_XCHG %p, %v :: (load store seq_cst (s128)); RET 0";
    assert!(assert_validates(wide).contains("could make 1 of 2 comparisons"));
}

#[test]
fn an_empty_copy_may_become_a_call_with_any_pointers() {
    let copy = "G_MEMCPY %bad, %q, %n, 0 :: (store (s8)), (load (s8))";
    let body = format!(
        "%n:_(s64) = G_CONSTANT i64 0; %far:_(s64) = G_CONSTANT i64 64; %poison:_(s64) = G_SHL %n, %far
         %bad:_(p0) = G_INTTOPTR %poison; {copy}; RET 0"
    );
    let library = "$rdi = COPY %bad; $rsi = COPY %q; $rdx = COPY %n
                   CALL64pcrel32 &memcpy, csr_64, implicit $rdi, implicit $rsi, implicit $rdx";
    judge(&body, copy, library, "tested");
}
