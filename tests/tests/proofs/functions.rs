//! `gisel equiv` and `gisel opt --validate`, on rewrites of memory and control flow.

use gisel_tools::{Output, capture};

/// Runs `gisel` with `args`, in which each name from `files` stands for a file with that text.
pub(crate) fn gisel(args: &[&str], files: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    files.iter().for_each(|(name, text)| std::fs::write(path(name), text).unwrap());
    capture(
        args.iter()
            .map(|&arg| if files.iter().any(|file| file.0 == arg) { path(arg) } else { arg.to_owned() }),
    )
}

/// What `gisel equiv` says of two bodies that take `%p`, `%q` and `%x`, and return `%r`.
fn equiv(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|body| {
        format!("%p:_(p0) = COPY $rdi\n%q:_(p0) = COPY $rsi\n%x:_(s32) = COPY $edx\n{body}\n$eax = COPY %r\nRET 0, implicit $eax\n")
    });
    let output = gisel(&["equiv", "a.mir", "b.mir", "--no-cache"], &[("a.mir", &before), ("b.mir", &after)]);
    assert_eq!(output.status, u8::from(output.stdout.contains("refuted")), "{output:?}");
    output.stdout + &output.stderr
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text}");
}

const STORE: &str = "G_STORE %x, %q :: (store (s32))";

#[test]
fn a_lane_is_loaded_where_the_vector_was() {
    let before = format!(
        "%v:_(<4 x s32>) = G_LOAD %p :: (load (<4 x s32>))\n{STORE}
         %i:_(s64) = G_CONSTANT i64 2\n%r:_(s32) = G_EXTRACT_VECTOR_ELT %v, %i"
    );
    let load =
        "%o:_(s64) = G_CONSTANT i64 8\n%a:_(p0) = G_PTR_ADD %p, %o\n%r:_(s32) = G_LOAD %a :: (load (s32))";
    assert_has(&equiv(&before, &format!("{load}\n{STORE}")), "1 proved");
    assert_has(&equiv(&before, &format!("{STORE}\n{load}")), "1 refuted");
}

#[test]
fn a_volatile_load_is_not_repeated() {
    let load = "%l:_(s32) = G_LOAD %p :: (volatile load (s32))";
    let before = format!("{load}\n%r:_(s32) = G_SEXT_INREG %l, 8");
    let after = format!("{load}\n%r:_(s32) = G_SEXTLOAD %p :: (volatile load (s8))");
    assert_has(&equiv(&before, &after), "other volatile accesses");
    assert_has(&equiv(&before, &before), "1 tested");
}

#[test]
fn a_load_may_not_grow_past_what_was_touched() {
    let before = "%r:_(s32) = G_ZEXTLOAD %p :: (load (s8))";
    let after = "%l:_(s32) = G_LOAD %p :: (load (s32), align 1)\n%m:_(s32) = G_CONSTANT i32 255\n%r:_(s32) = G_AND %l, %m";
    assert_has(&equiv(after, before), "1 proved");
    assert_has(&equiv(before, after), "undefined behaviour");
}

#[test]
fn the_solver_finds_what_testing_misses() {
    let before = "%r:_(s32) = COPY %x";
    let after = "%k:_(s32) = G_CONSTANT i32 1234567\n%c:_(s1) = G_ICMP intpred(eq), %x, %k
                 %z:_(s32) = G_ZEXT %c\n%r:_(s32) = G_ADD %x, %z";
    assert_has(&equiv(before, after), "$edx = 1234567, it returns with 1234568");
}

#[test]
fn branches_and_stack_slots_are_proved() {
    let before = "
bb.0:
  successors: %bb.1, %bb.2
  %x:_(s32) = COPY $edi
  %zero:_(s32) = G_CONSTANT i32 0
  %slot:_(p0) = G_FRAME_INDEX %stack.0
  G_STORE %x, %slot :: (store (s32))
  %keep:_(s1) = G_ICMP intpred(sge), %x, %zero
  G_BRCOND %keep, %bb.2
bb.1:
  successors: %bb.2
  %minus:_(s32) = G_SUB %zero, %x
  G_STORE %minus, %slot :: (store (s32))
bb.2:
  %r:_(s32) = G_LOAD %slot :: (load (s32))
  $eax = COPY %r";
    let document = |body: &str| {
        let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
        format!("---\nname: f\nstack:\n  - {{ id: 0, size: 4, alignment: 4 }}\nbody: |\n{body}...\n")
    };
    let after = "bb.0:\n  %x:_(s32) = COPY $edi\n  %r:_(s32) = G_ABS %x\n  $eax = COPY %r";
    let files = [("a.mir", &*document(before.trim_start())), ("b.mir", &*document(after))];
    assert_has(&gisel(&["equiv", "a.mir", "b.mir", "--no-cache"], &files).stdout, "1 proved");
}

#[test]
fn validation_names_the_first_wrong_rewrite() {
    let rules = r#"[Rule(name: "drop_shift", match: G_ASHR(G_SHL(x, Const(n)), n), apply: x)]"#;
    let body = "%x:_(s32) = COPY $edi\n%k:_(s32) = G_CONSTANT i32 8\n%m:_(s32) = G_MUL %x, %k
                %l:_(s32) = G_SHL %x, %k\n%s:_(s32) = G_ASHR %l, %k\n%r:_(s32) = G_XOR %m, %s\n$eax = COPY %r";
    let (args, files) =
        (["opt", "f.mir", "--passes", "combine", "--validate"], [("f.mir", body), ("r.ron", rules)]);
    assert_eq!(gisel(&args, &files).status, 0);
    let output = gisel(&[&args[..], &["--rules", "r.ron"]].concat(), &files);
    assert_eq!(output.status, 1);
    assert_has(&output.stderr, "`drop_shift` changed what `f` does");
}

#[test]
fn a_saved_refutation_fails_as_a_test_and_under_equiv() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("r.ron"), r#"[Rule(name: "flip", match: G_SUB(a, b), apply: G_ADD(a, b))]"#).unwrap();
    assert_eq!(
        capture(["rules", "prove", &path("r.ron"), "--no-cache", "--save-tests", &path("out")]).status,
        1
    );
    let (before, after) = (path("out/flip_0.mir"), path("out/flip_0.after"));
    assert_eq!(capture(["equiv", &before, &after, "--no-cache"]).status, 1);
    let test = capture(["test", &before]);
    assert_has(&(test.stdout + &test.stderr), "`flip` changed what");
}

#[test]
fn a_cached_proof_does_not_outlive_its_rule() {
    let folder = tempfile::tempdir().unwrap();
    let prove = |result: &str| {
        let rules = format!(
            r#"[Define(Result(x), {result}), Rule(name: "same", match: G_AND(x, x), apply: Result(x))]"#
        );
        gisel(&["rules", "prove", "r.ron", "--cache", folder.path().to_str().unwrap()], &[("r.ron", &rules)])
            .status
    };
    assert_eq!([prove("x"), prove("x"), prove("0")], [0, 0, 1]);
    assert!(folder.path().read_dir().unwrap().count() > 0);
}

#[test]
fn a_cached_proof_does_not_outlive_a_function_that_it_calls() {
    let folder = tempfile::tempdir().unwrap();
    let prove = |declaration: &str| {
        let rule =
            r#"Rule(name: "r", match: G_UREM(x, Const(c)), when: [IsPow2(c)], apply: G_AND(x, Sub(c, 1)))"#;
        let args = ["rules", "prove", "r.ron", "--widths", "4", "--cache", folder.path().to_str().unwrap()];
        gisel(&args, &[("r.ron", &format!("[{declaration} {rule}]"))]).status
    };
    assert_eq!([prove(""), prove(r#"Extern(name: "IsPow2", params: [Number], result: Bool),"#)], [0, 3]);
}
